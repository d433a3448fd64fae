#!/usr/bin/python3
"""Scores qnetdetect's boxes on WIDER FACE pictures and its landmarks on MTFL crops.

Run it under `meson devenv`. QNET_FLOAT=1 scores the float models instead. The exit status is 1 if
a model falls short of its reference. docs/accuracy.md has the method.

The pictures are in wider/dev and mtfl/dev under QNET_TEST_DATA. Beside each folder is
dev.labels.jsonl, with lines such as:

{"file":"a.jpg","boxes":[[739,381,34,44],[928,622,10,12]],"easy":[],"medium":[0],"hard":[0,1]}
{"file":"b.jpg","landmarks":[[57,43],[101,58],[80,70],[44,86],[93,104]]}
"""

import argparse
import json
import sys

import numpy as np
from element import DETECT, data, detect, feed, overlaps

LEVELS = ("easy", "medium", "hard")
POINTS = ("right_eye", "left_eye", "nose", "mouth_right", "mouth_left")
SETTINGS = {
    "threshold": 0.1414,
    "nms_threshold": 0.45,
    "track": False,
    "refiner": "none",
}
BORDER = 53

# The float models in ONNX Runtime, and by how much the engine may fall short of them.
REFERENCE_AP = {
    ("yunet", 0): (0.858, 0.843, 0.748),
    ("yunet", 640): (0.852, 0.803, 0.557),
    ("yunet-n", 0): (0.860, 0.856, 0.798),
    ("yunet-n", 640): (0.872, 0.836, 0.659),
}
REFERENCE_ERROR = {"yunet": 15.8, "yunet-n": 11.8}
AP_MARGIN, ERROR_MARGIN = 0.01, 0.5


def detect_set(name, decode, **properties):
    """Each picture's label, with its faces."""
    lines = data(f"{name}/dev.labels.jsonl").read_text().splitlines()
    labels = [json.loads(line) for line in lines]
    files = (data(f"{name}/dev/{label['file']}").read_bytes() for label in labels)
    pipeline = feed(files, "image/jpeg,parsed=true", f"{decode} ! {DETECT}")
    return list(zip(labels, detect(pipeline, **SETTINGS, **properties), strict=True))


def pair(face, boxes):
    """The index of the labelled box that a detection is of, or None."""
    ious = overlaps(face["box"], boxes, extra=1)
    return int(ious.argmax()) if ious.max(initial=0) >= 0.5 else None


def average_precision(pictures, level):
    """`pictures` has each label with its detections' scores and pairings, best first."""
    verdicts = []
    for label, detections in pictures:
        counted = set(label[level])
        free = set(counted)
        for score, box in detections:
            if box is None or box in counted:
                verdicts.append((score, box in free))
                free.discard(box)
    verdicts.sort(key=lambda verdict: -verdict[0])

    true = np.array([verdict[1] for verdict in verdicts], bool)
    precision = true.cumsum() / np.arange(1, len(true) + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return envelope[true].sum() / sum(len(label[level]) for label, _ in pictures)


def score_boxes(**properties):
    pictures = [
        (label, [(face["score"], pair(face, label["boxes"])) for face in faces])
        for label, faces in detect_set("wider", "jpegdec", **properties)
    ]
    return [average_precision(pictures, level) for level in LEVELS]


def landmark_error(label, faces):
    """In percent of the distance between the eyes, over the points that the model has."""
    if not faces:
        return np.inf
    truth = dict(zip(POINTS, np.array(label["landmarks"]) + BORDER))
    found = faces[0]["landmarks"]
    errors = [
        np.linalg.norm(found[name] - truth[name]) for name in POINTS if name in found
    ]
    eyes = np.linalg.norm(truth["right_eye"] - truth["left_eye"])
    return 100 * np.mean(errors) / eyes if errors else np.nan


def score_landmarks(model):
    sides = " ".join(f"{side}=-{BORDER}" for side in ("left", "right", "top", "bottom"))
    decode = f"jpegdec ! videoconvert ! video/x-raw,format=RGBx ! videobox {sides}"
    pictures = detect_set(
        "mtfl", f"{decode} ! video/x-raw,format=RGBx", model=model, max_faces=1
    )
    return np.median([landmark_error(*picture) for picture in pictures])


def report_boxes(model, size, extra_size):
    scores = score_boxes(model=model, inference_size=size, extra_size=extra_size)
    reference = None if extra_size else REFERENCE_AP.get((model, size))
    changes = np.subtract(scores, reference) if reference else []
    text = "  ".join(f"{level} {score:.4f}" for level, score in zip(LEVELS, scores))
    against = "".join(f" {change:+.4f}" for change in changes)
    print(f"{model:12} size {size:4}  AP {text} {against}", flush=True)
    return all(change >= -AP_MARGIN for change in changes)


def report_thorough(model):
    scores = score_boxes(model=model, search="thorough")
    text = "  ".join(f"{level} {score:.4f}" for level, score in zip(LEVELS, scores))
    print(f"{model:12} thorough   AP {text}", flush=True)


def report_landmarks(model):
    error, reference = score_landmarks(model), REFERENCE_ERROR.get(model)
    against = f"  {error - reference:+.2f}" if reference else ""
    text = (
        "no landmarks" if np.isnan(error) else f"landmark error {error:.2f}%{against}"
    )
    print(f"{model:12} {text}", flush=True)
    return not reference or error <= reference + ERROR_MARGIN


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", nargs="*", default=["yunet", "yunet-n"], metavar="MODEL"
    )
    parser.add_argument(
        "--sizes",
        nargs="*",
        type=int,
        default=[0, 640],
        help="values of inference-size",
    )
    parser.add_argument("--extra-size", type=int, default=0)
    parser.add_argument(
        "--thorough", action="store_true", help="also score search=thorough"
    )
    arguments = parser.parse_args()

    passed = []
    for model in arguments.models:
        passed += [
            report_boxes(model, size, arguments.extra_size) for size in arguments.sizes
        ]
        if arguments.thorough:
            report_thorough(model)
        passed.append(report_landmarks(model))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
