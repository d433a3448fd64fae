#!/usr/bin/python3
"""Measures qnetdetect's tracking on real clips, beside its raw detections.

Run it under `meson devenv`. The exit status is 1 if a figure misses its target. docs/tracking.md
has the method.
"""

import operator
import sys

import numpy as np
from element import (
    DETECT,
    clip,
    contents,
    data,
    detect,
    detect_timed,
    feed,
    overlaps,
    samples,
)

DAVID_LABELS = slice(299, None)
CUT = 72  # the first frame of face_noface.mov's second shot
COMPARISONS = {"=": operator.eq, ">": operator.gt, ">=": operator.ge, "<=": operator.le}


def report(what, value, comparison=None, target=None):
    passed = not comparison or COMPARISONS[comparison](value, target)
    verdict = (
        f"{'met' if passed else 'MISSED'}: {comparison} {target:.3g}"
        if comparison
        else ""
    )
    print(f"{what:62} {value:7.3f}  {verdict}", flush=True)
    return passed


def detect_clip(name, **properties):
    return detect(clip(data(f"video/{name}"), DETECT), refiner="none", **properties)


def detect_frames(frames, shape, **properties):
    caps = f"video/x-raw,format=RGB,width={shape[1]},height={shape[0]}"
    return detect(
        feed((frame.tobytes() for frame in frames), caps, DETECT),
        refiner="none",
        **properties,
    )


def read_labels(name):
    return np.loadtxt(data(f"video/{name}"), delimiter=",")


def nearest(faces, box):
    """The face that overlaps a box most, with its IoU; None and 0 without faces."""
    ious = overlaps(box, [face["box"] for face in faces])
    return (faces[ious.argmax()], ious.max()) if faces else (None, 0)


def find_labelled(frames, labels):
    """Each frame's labelled face, or None."""
    pairs = (nearest(faces, box) for faces, box in zip(frames, labels, strict=True))
    return [face if iou >= 0.3 else None for face, iou in pairs]


def count_ids(faces):
    return len({face["id"] for face in faces if face})


def share_found(faces):
    return np.mean([face is not None for face in faces])


def mean_overlap(frames, raw):
    """With the best raw detection, over the frames that have one."""
    return np.mean(
        [nearest(faces, best[0]["box"])[1] for faces, best in zip(frames, raw) if best]
    )


def measure_david():
    faces = find_labelled(
        detect_clip("david.webm")[DAVID_LABELS], read_labels("david.gt.txt")
    )
    yield report(
        "david: share of labelled frames with the face", share_found(faces), "=", 1
    )
    yield report("david: ids", count_ids(faces), "=", 1)


def measure_interval():
    raw, sparse = (
        detect_clip("david.webm", track=False),
        detect_clip("david.webm", interval=3),
    )
    repeated = [raw[index - index % 3] for index in range(len(raw))]
    for name, part in (("labelled", DAVID_LABELS), ("all", slice(None))):
        baseline = mean_overlap(repeated[part], raw[part])
        tracked = mean_overlap(sparse[part], raw[part])
        yield report(
            f"david, interval=3, {name} frames: IoU of a repeated box", baseline
        )
        yield report(
            f"david, interval=3, {name} frames: IoU tracked", tracked, ">", baseline
        )

    path = data("video/david.webm")
    turns = [
        [
            detect_timed(clip(path, DETECT), refiner="none", interval=n)[1]
            for n in (1, 3)
        ]
        for _ in range(10)
    ]
    every, third = np.min(turns, axis=0)
    yield report(
        "david, interval=3: share of the element's CPU time", third / every, "<=", 0.5
    )


def measure_occlusion():
    labels = read_labels("faceocc2.gt.txt")
    raw = find_labelled(detect_clip("faceocc2.webm", track=False), labels)
    tracked = find_labelled(detect_clip("faceocc2.webm"), labels)
    yield report("faceocc2: share of frames with the face, raw", share_found(raw))
    yield report("faceocc2: the same, tracked", share_found(tracked), ">=", 0.88)
    yield report("faceocc2: ids", count_ids(tracked))


def measure_cut():
    frames = detect_clip("face_noface.mov")
    before = {face["id"] for face in frames[CUT - 1]}
    ghosts = sum(any(face["id"] in before for face in faces) for faces in frames[CUT:])
    yield report("face_noface: faces before the cut", len(before), "=", 1)
    yield report("face_noface: frames that a box outlives the cut by", ghosts, "<=", 3)
    yield report("face_noface: later frames with any box", sum(map(bool, frames[CUT:])))


def read_still():
    rest = "videoconvert ! video/x-raw,format=RGB ! appsink name=sink sync=false max-buffers=1"
    sample = next(samples(clip(data("video/WolfgangLanger_Pexels.mp4"), rest)))
    return np.frombuffer(contents(sample), np.uint8).reshape(360, 640, 3)


def shake(still, **properties):
    random = np.random.default_rng(1)
    noisy = (still + random.normal(0, 4, still.shape) for _ in range(150))
    frames = (frame.round().clip(0, 255).astype(np.uint8) for frame in noisy)
    found = detect_frames(frames, still.shape, **properties)
    return np.std(
        [list(faces[0]["landmarks"].values()) for faces in found], axis=0
    ).mean()


def measure_shake():
    still = read_still()
    raw, tracked = shake(still, track=False), shake(still)
    yield report("noisy still: landmark deviation in pixels, raw", raw)
    yield report("noisy still: the same, tracked", tracked)
    yield report("noisy still: ratio", tracked / raw, "<=", 1 / 3)


def measure_lag():
    """The face rests, crosses the frame, and comes straight back."""
    still = read_still()
    width = detect_frames([still], still.shape)[0][0]["box"][2]
    steps = [0] * 10 + list(range(30)) + list(range(30, -1, -1))
    shifts = [round(step * width / 10) for step in steps]
    frames = [
        np.pad(still, ((0, 0), (x, 1280 - x), (0, 0)), "edge")[:, :1600] for x in shifts
    ]
    raw = detect_frames(frames, frames[0].shape, track=False)
    tracked = detect_frames(frames, frames[0].shape)
    least = min(nearest(faces, best[0]["box"])[1] for faces, best in zip(tracked, raw))
    yield report("a tenth of its width a frame: least IoU with raw", least, ">=", 0.85)


def measure_rotation():
    upright = detect_clip("asl_walk.mkv")
    stored = detect_clip("asl_walk_rot90cw_DERIVED.mp4")
    unequal = sum(len(a) != len(b) for a, b in zip(upright, stored, strict=True))
    ious = []
    for faces, sideways in zip(upright, stored):
        for x, y, width, height in (face["box"] for face in faces):
            ious.append(nearest(sideways, [y, 640 - x - width, height, width])[1])
    yield report("rotated clip: frames with another number of faces", unequal, "=", 0)
    yield report(
        "rotated clip: mean IoU with the upright clip", np.mean(ious), ">=", 0.9
    )
    yield report("rotated clip: least IoU", min(ious))


def main():
    measures = (
        measure_david,
        measure_interval,
        measure_occlusion,
        measure_cut,
        measure_shake,
        measure_lag,
        measure_rotation,
    )
    passed = [result for measure in measures for result in measure()]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
