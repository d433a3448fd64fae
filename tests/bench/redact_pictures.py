#!/usr/bin/python3
"""Measures what `qnet redact` hides of WIDER FACE pictures: alone, turned, and on large sheets.

Run it under `meson devenv`. docs/accuracy.md has the method.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from element import contents, data, feed, samples

HIDDEN_SHARES = (0.5, 0.9)  # of a labelled box
LARGE = 64  # pixels high
SHEET_SIDE = 7000


def read_picture(label):
    """With no black pixel, so that only a cover is black."""
    jpeg = data(f"wider/dev/{label['file']}").read_bytes()
    rest = "jpegdec ! videoconvert ! video/x-raw,format=RGBx ! appsink name=sink sync=false"
    (sample,) = samples(feed([jpeg], "image/jpeg,parsed=true", rest))
    width = sample.get_caps().get_structure(0).get_value("width")
    return (
        np.frombuffer(contents(sample), np.uint8).reshape(-1, width, 4)[..., :3].clip(1)
    )


def redact(pictures):
    """Yields each picture's hidden pixels."""
    with tempfile.TemporaryDirectory() as folder:
        shapes, copies = {}, Path(folder, "copies")
        for index, pixels in enumerate(pictures):
            path = Path(folder, f"{index}.ppm")
            path.write_bytes(b"P6 %d %d 255\n" % pixels.shape[1::-1] + pixels.tobytes())
            shapes[path] = pixels.shape
        subprocess.run(
            ["qnet", "redact", "-q", "--method=fill", "-o", copies, *shapes], check=True
        )
        for path, shape in shapes.items():
            copy = np.fromfile(copies / path.name, np.uint8)[-np.prod(shape) :]
            yield copy.reshape(shape)[..., 1] == 0


def report(name, labels, masks):
    faces, strays = [], []
    for label, mask in zip(labels, masks, strict=True):
        near = np.zeros_like(mask)
        for index, (x, y, width, height) in enumerate(label["boxes"]):
            top, left = max(y - height // 2, 0), max(x - width // 2, 0)
            near[top : y + height * 3 // 2, left : x + width * 3 // 2] = True
            face = mask[y : y + height, x : x + width]
            if index in label["hard"] and face.size:
                faces.append((face.mean(), height))
        strays.append((mask & ~near).mean())

    shares, heights = np.transpose(faces)
    hard = " / ".join(f"{np.mean(shares >= least):.1%}" for least in HIDDEN_SHARES)
    large = " / ".join(
        f"{np.mean(shares[heights >= LARGE] >= least):.1%}" for least in HIDDEN_SHARES
    )
    print(
        f"{name:22} hard {hard}, large {large}, elsewhere {np.mean(strays):.1%}",
        flush=True,
    )


def make_sheet(pictures):
    """Fills columns for as long as there is room. Returns the sheet and each picture's place."""
    sheet, places = np.full((SHEET_SIDE, SHEET_SIDE, 3), 128, np.uint8), []
    left = top = 0
    for pixels in pictures:
        height, width = pixels.shape[:2]
        if top + height > SHEET_SIDE:
            left, top = left + width, 0
        if left + width > SHEET_SIDE:
            break
        places.append(np.s_[top : top + height, left : left + width])
        sheet[places[-1]] = pixels
        top += height
    return sheet, places


def redact_on_sheets(pictures):
    """Yields each picture's hidden pixels."""
    while pictures:
        sheet, places = make_sheet(pictures)
        (hidden,) = redact([sheet])
        yield from (hidden[place] for place in places)
        pictures = pictures[len(places) :]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--every", type=int, default=5, help="turn every Nth picture; 0 is none"
    )
    every = parser.parse_args().every

    labels = [
        json.loads(line)
        for line in data("wider/dev.labels.jsonl").read_text().splitlines()
    ]
    pictures = [read_picture(label) for label in labels]
    masks = list(redact(pictures))
    report("all", labels, masks)
    report("on 49-megapixel sheets", labels, redact_on_sheets(pictures))
    if not every:
        return

    labels, masks, pictures = labels[::every], masks[::every], pictures[::every]
    report("those to be turned", labels, masks)
    for quarters in (1, 2, 3):
        turned = redact(np.rot90(pixels, -quarters) for pixels in pictures)
        report(
            f"turned by {90 * quarters}",
            labels,
            (np.rot90(mask, quarters) for mask in turned),
        )


if __name__ == "__main__":
    main()
