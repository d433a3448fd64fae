"""What the benchmark's parts share: their pictures, and one race with its report."""

import os
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import report
from timing import race

DATA = Path(os.environ.get("QNET_TEST_DATA", ""))
YUNET = DATA / "models/yunet/face_detection_yunet_2023mar.onnx"
CROWD = DATA / "video/street_crossing_1080p.mp4"
CLOSE_UP = DATA / "video/WolfgangLanger_Pexels.mp4"
THREADS = [1, 2]  # compare.py may change it


def frame(clip, width, height, layout):
    """The caps and the bytes of a clip's first frame."""
    names = {"RGB": "rgb24", "NV12": "nv12"}
    command = [
        "ffmpeg",
        "-v",
        "error",
        "-i",
        clip,
        "-frames:v",
        "1",
        "-s",
        f"{width}x{height}",
    ]
    raw = subprocess.check_output(
        [*command, "-pix_fmt", names[layout], "-f", "rawvideo", "-"]
    )
    return f"format={layout},width={width},height={height}", raw


def pixels(clip, width, height):
    return (
        np.frombuffer(frame(clip, width, height, "RGB")[1], np.uint8)
        .reshape(height, width, 3)
        .copy()
    )


def contest(work, threads, makers):
    """Returns qnet's result, which comes first, and those of the peers that ran."""
    results = race(makers)
    report.contenders(f"{work}, {threads} thread(s)", results)
    return results[0], [result for result in results[1:] if not result.failure]


def fastest(results, *words):
    return min(
        (r for r in results if all(w in r.name for w in words)), key=lambda r: r.least
    )


def with_threads(makers, threads):
    return {name: partial(make, threads=threads) for name, make in makers.items()}
