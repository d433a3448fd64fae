#!/usr/bin/python3
"""Measures what `qnetdetect ! qnetredact` hides of labelled faces, in pictures and clips.

Run it under `meson devenv`. docs/covers.md has the method.
"""

import argparse
import json
from collections import deque

import numpy as np
from element import clip, contents, data, feed, samples

# A labelled box also holds corners of background, and whatever is in front of the face.
HIDDEN_SHARE = 0.75


def redactor(properties):
    return (
        f"qnetdetect draw=none {properties} ! videoconvert ! video/x-raw,format=RGBx,"
        "colorimetry=sRGB ! qnetredact method=fill ! appsink name=sink sync=false max-buffers=4"
    )


def masks(pipeline):
    """Each frame's black pixels."""
    for sample in samples(pipeline):
        height = sample.get_caps().get_structure(0).get_value("height")
        pixels = np.frombuffer(contents(sample), "<u4").reshape(height, -1)
        yield pixels & 0xFFFFFF == 0


def is_hidden(mask, box):
    x, y, width, height = (round(number) for number in box)
    face = mask[max(y, 0) : y + height, max(x, 0) : x + width]
    return face.size > 0 and face.mean() >= HIDDEN_SHARE


def report_pictures(properties):
    """Each picture has a pipeline of its own, so that no cover is held from the one before."""
    verdicts, shares = [], []
    for line in data("wider/dev.labels.jsonl").read_text().splitlines():
        label = json.loads(line)
        picture = data(f"wider/dev/{label['file']}").read_bytes()
        (mask,) = masks(
            feed(
                [picture], "image/jpeg,parsed=true", f"jpegdec ! {redactor(properties)}"
            )
        )
        verdicts += [is_hidden(mask, label["boxes"][index]) for index in label["hard"]]
        shares.append(mask.mean())
    print(
        f"wider     {np.mean(verdicts):.1%} of hard faces hidden, {np.mean(shares):.1%} black"
    )


def report_clip(name, properties):
    boxes = np.loadtxt(data(f"video/{name}.gt.txt"), delimiter=",")
    every_frame = masks(clip(data(f"video/{name}.webm"), redactor(properties)))
    frames = deque(
        every_frame, maxlen=len(boxes)
    )  # the labels are for a clip's last frames
    results = [(is_hidden(mask, box), mask.mean()) for mask, box in zip(frames, boxes)]
    shown = [index for index, (hidden, _) in enumerate(results) if not hidden]
    black = np.mean([share for _, share in results])
    print(
        f"{name:9} {len(shown)} of {len(results)} frames show the face, {black:.1%} black",
        *shown,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sets", nargs="*", default=["wider", "faceocc2", "david"], metavar="SET"
    )
    parser.add_argument(
        "--detect", default="", help="properties, such as threshold=0.3"
    )
    arguments = parser.parse_args()

    for name in arguments.sets:
        if name == "wider":
            report_pictures(arguments.detect)
        else:
            report_clip(name, arguments.detect)


if __name__ == "__main__":
    main()
