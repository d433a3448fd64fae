#!/usr/bin/python3
"""Sets qnetdetect's sweep beside a full-size pass on every frame, on 1080p pans over WIDER FACE.

Run it under `meson devenv`. The exit status is 1 if the sweep finds under 90% of the other's faces,
has more false boxes, or takes over a third of its CPU time. docs/accuracy.md has the method.
"""

import argparse
import itertools
import json
import sys

import numpy as np
from element import DETECT, contents, data, detect_timed, feed, overlaps, samples

WIDTH, HEIGHT = 1920, 1080
N_FRAMES = 60  # of each scene
STEP_X, STEP_Y = 4, 2  # of the pan, in pixels a frame
SCENE_WIDTH, SCENE_HEIGHT = WIDTH + STEP_X * N_FRAMES, HEIGHT + STEP_Y * N_FRAMES
CAPS = f"video/x-raw,format=I420,width={WIDTH},height={HEIGHT}"
FULL_SIZE = {"inference_size": 0, "track": False}


def read_picture(label, width):
    """The picture's Y, U and V at a width, and its boxes."""
    jpeg = data(f"wider/dev/{label['file']}").read_bytes()
    caps = f"video/x-raw,format=AYUV,colorimetry=bt709,pixel-aspect-ratio=1/1,width={width}"
    rest = (
        f"jpegdec ! videoconvert ! videoscale ! {caps} ! appsink name=sink sync=false"
    )
    (sample,) = samples(feed([jpeg], "image/jpeg,parsed=true", rest))
    pixels = np.frombuffer(contents(sample), np.uint8).reshape(-1, width, 4)[..., 1:]
    return pixels, np.reshape(label["boxes"], (-1, 4)) * width / 1024


def make_scene(labels, n_columns):
    """Stacks the next pictures in columns."""
    width = SCENE_WIDTH // n_columns
    scene, boxes = np.empty((SCENE_HEIGHT, SCENE_WIDTH, 3), np.uint8), []
    for left in range(0, SCENE_WIDTH, width):
        top = 0
        while top < SCENE_HEIGHT:
            pixels, own = read_picture(next(labels), width)
            scene[top : top + len(pixels), left : left + width] = pixels[
                : SCENE_HEIGHT - top
            ]
            boxes.append(own + np.array([left, top, 0, 0]))
            top += len(pixels)
    return scene, np.concatenate(boxes)


def pan(scenes):
    for scene, _ in scenes:
        luma, chroma = (
            scene[..., 0].copy(),
            scene[::2, ::2, 1:].transpose(2, 0, 1).copy(),
        )
        for index in range(N_FRAMES):
            x, y = STEP_X * index, STEP_Y * index
            yield (
                luma[y : y + HEIGHT, x : x + WIDTH].tobytes()
                + chroma[
                    :, y // 2 : (y + HEIGHT) // 2, x // 2 : (x + WIDTH) // 2
                ].tobytes()
            )


def measure(scenes, **properties):
    """The labelled faces found, each with its frame; the count of false boxes; the CPU time."""
    frames, seconds = detect_timed(
        feed(pan(scenes), CAPS, DETECT), refiner="none", **properties
    )
    found, n_false = set(), 0
    for index, faces in enumerate(frames):
        scene, step = divmod(index, N_FRAMES)
        boxes = scenes[scene][1] - np.array([STEP_X * step, STEP_Y * step, 0, 0])
        for face in faces:
            ious = overlaps(face["box"], boxes)
            if ious.max(initial=0) >= 0.3:
                found.add((index, ious.argmax()))
            else:
                n_false += 1
    return found, n_false, seconds


def compare(name, scenes):
    full, full_false, full_seconds = measure(scenes, **FULL_SIZE)
    swept, n_false, seconds = measure(scenes)
    shared = len(swept & full) / len(full)
    print(
        f"{name}: {len(swept)} faces for {len(full)}, and {shared:.1%} of the same ones; "
        f"{n_false} false boxes for {full_false}; {seconds / full_seconds:.2f} of the CPU time"
    )
    return shared >= 0.9 and n_false <= full_false and seconds <= full_seconds / 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=8, help="of each kind")
    parser.add_argument(
        "--first", type=int, default=0, help="the picture to start from"
    )
    arguments = parser.parse_args()

    lines = data("wider/dev.labels.jsonl").read_text().splitlines()[arguments.first :]
    labels = itertools.cycle([json.loads(line) for line in lines[::5]])
    passed = [
        compare(name, [make_scene(labels, n_columns) for _ in range(arguments.scenes)])
        for name, n_columns in (("side by side", 2), ("enlarged", 1))
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
