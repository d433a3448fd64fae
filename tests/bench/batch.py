#!/usr/bin/python3
"""Checks qnet detect and qnet redact on real pictures and clips.

Run it under `meson devenv`. The exit status is 1 if a check falls short.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from element import contents, data, feed, samples

sys.path.append(str(Path(__file__).resolve().parents[1] / "pipelines/support"))
import media
from support import PORTRAIT, QNET

CLIP_SUFFIXES = (".264", ".gif", ".mkv", ".mov", ".mp4", ".webm")
# The cover is the same for every method, and a black one can be told from the picture.
FILL = ("--method=fill", "--quality=100")
BLACK = 10


def qnet(*arguments):
    subprocess.run([QNET, *map(str, arguments), "--quiet", "--force"], check=True)


def find_changes(source, copy):
    times, new_times = media.frame_times(source), media.frame_times(copy)
    changes = [] if len(times) == len(new_times) else [f"{len(new_times)} frames"]
    if media.rotation(source) != media.rotation(copy):
        changes.append(f"rotation {media.rotation(copy)}")
    if media.duration(source):
        if abs(media.duration(source) - media.duration(copy)) > np.diff(times).mean():
            changes.append(f"duration {media.duration(copy)}")
        if not changes and np.abs(np.subtract(times, new_times)).max() > 0.001:
            changes.append("timestamps")
    lost = media.count_lost_packets(
        media.sound_packets(source), media.sound_packets(copy)
    )
    return changes if lost in range(4) else [*changes, f"sound: {lost} packets lost"]


def check_clips():
    """Every clip keeps its frames, times, rotation and sound."""
    passed = True
    for clip in sorted(p for p in data("video").iterdir() if p.suffix in CLIP_SUFFIXES):
        qnet("detect", clip, "--annotate", "-o", "annotated")
        qnet("redact", clip, "-o", "redacted")
        n_frames = len(media.frame_times(clip))
        n_lines = len(Path("annotated", f"{clip.name}.jsonl").read_text().splitlines())
        changes = [] if n_lines == n_frames else [f"{n_lines} lines"]
        for folder in ("annotated", "redacted"):
            copy = Path(folder, clip.name)
            changes += [f"{folder}: {change}" for change in find_changes(clip, copy)]
        size = copy.stat().st_size / clip.stat().st_size
        verdict = "; ".join(changes) or "kept"
        print(
            f"{clip.name:34} {n_frames:5} frames  {size:4.1f}x the size  {verdict}",
            flush=True,
        )
        passed &= not changes
    return passed


def luma(path):
    video = media.streams(path, "video")[0]
    raw = ["-vsync", "passthrough", "-pix_fmt", "gray", "-f", "rawvideo", "-"]
    pixels = np.frombuffer(media.ffmpeg("-noautorotate", "-i", path, *raw), np.uint8)
    return pixels.reshape(-1, video["height"], video["width"])


def black_masks(path):
    """For each frame, which of its pixels are black."""
    return luma(path) < BLACK


def block_ssim(a, b):
    """The structural similarity of each 8x8 block."""
    a, b = (p[: len(p) // 8 * 8].reshape(len(p) // 8, 8, -1, 8).astype(float) for p in (a, b))
    m, n, aa, bb, ab = (p.mean(axis=(1, 3)) for p in (a, b, a * a, b * b, a * b))
    c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    spread = aa + bb - m * m - n * n
    return (2 * m * n + c1) * (2 * (ab - m * n) + c2) / ((m * m + n * n + c1) * (spread + c2))


def blocks_away_from(tracks, frame, shape):
    away = np.ones(shape, bool)
    for track in tracks:
        frames, boxes = zip(*((k["frame"], k["box"]) for k in track["keyframes"]), strict=True)
        if frames[0] <= frame <= frames[-1]:
            x, y, w, h = (np.interp(frame, frames, side) / 8 for side in zip(*boxes, strict=True))
            top, left = max(0, int(y - h / 2 - 1)), max(0, int(x - w / 2 - 1))
            away[top : max(0, int(y + 1.5 * h + 2)), left : max(0, int(x + 1.5 * w + 2))] = False
    return away


def check_size():
    """A default copy is at most 1.15 times its input, with an SSIM of 0.985 away from the covers."""
    passed = True
    for name in ("street_crossing_1080p.mp4", "classroom_group_720p.mp4"):
        clip = data(f"video/{name}")
        qnet("plan", clip, "-o", "plans")
        qnet("redact", clip, "--plan", "plans", "-o", ".")
        tracks = json.loads(Path(f"plans/{name}.plan.json").read_text())["tracks"]
        scores = []
        for frame, pair in enumerate(zip(luma(clip), luma(name), strict=True)):
            blocks = block_ssim(*pair)
            scores.append(blocks[blocks_away_from(tracks, frame, blocks.shape)].mean())
        size = Path(name).stat().st_size / clip.stat().st_size
        print(f"{name:26} {size:.2f}x the size, luma SSIM {np.mean(scores):.4f}")
        passed &= size <= 1.15 and np.mean(scores) >= 0.985
    return passed


def picture_masks(paths):
    """The same for many JPEG files, without a process for each."""
    decode = "jpegdec ! videoconvert ! video/x-raw,format=RGBx ! appsink name=sink sync=false max-buffers=2"
    files = (Path(path).read_bytes() for path in paths)
    for sample in samples(feed(files, "image/jpeg,parsed=true", decode)):
        width = sample.get_caps().get_structure(0).get_value("width")
        pixels = np.frombuffer(contents(sample), np.uint8).reshape(-1, width, 4)
        yield pixels[..., :3] @ np.float32([0.299, 0.587, 0.114]) < BLACK


def is_covered(mask, box):
    """Whether all of the box's central half is black."""
    x, y, width, height = box
    rows = slice(max(0, int(y + height / 4)), int(np.ceil(y + height * 3 / 4)))
    columns = slice(max(0, int(x + width / 4)), int(np.ceil(x + width * 3 / 4)))
    return mask[rows, columns].size > 0 and mask[rows, columns].all()


def check_cover():
    """The labelled face is covered in nearly all frames, and most of the picture is not."""
    passed = True
    for name, first, least in (("david", 299, 1), ("faceocc2", 0, 0.98)):
        clip = data(f"video/{name}.webm")
        boxes = np.loadtxt(data(f"video/{name}.gt.txt"), delimiter=",")
        qnet("redact", clip, *FILL, "-o", ".")
        before, after = black_masks(clip), black_masks(clip.name)
        control, covered = (
            np.mean(
                [is_covered(*pair) for pair in zip(masks[first:], boxes, strict=True)]
            )
            for masks in (before, after)
        )
        hidden = after[~before].mean()
        print(
            f"{name:9} covered in {covered:.2%} of frames ({control:.0%} before); "
            f"{hidden:.1%} of the picture hidden"
        )
        passed &= covered >= least and hidden < 0.5
    return passed


def check_4k():
    """In 3840x2160, a face as high as the frame and one of 40 pixels are both covered."""
    x, y, width, height = 183, 120, 170, 212  # in the portrait
    large, small = 2160 / height, 40 / height
    graph = (
        f"split[a][b];[a]scale=iw*{large}:-2,crop=2600:2160:{x * large - 400}:{y * large},"
        f"pad=3840:2160:color=gray[a];[b]scale=iw*{small}:-2[b];[a][b]overlay=3200:1000,"
        "format=yuv420p,loop=2:1"
    )
    media.ffmpeg(
        "-i", PORTRAIT, "-filter_complex", graph, "-preset", "ultrafast", "4k.mp4"
    )
    qnet("redact", "4k.mp4", *FILL, "-o", "out")
    boxes = {
        "frame-filling": (400, 0, width * large, 2160),
        "40-pixel": (3200 + x * small, 1000 + y * small, width * small, 40),
    }
    masks = black_masks("out/4k.mp4")
    covered = {
        name: all(is_covered(mask, box) for mask in masks)
        for name, box in boxes.items()
    }
    print("covered in 4K:", covered)
    return all(covered.values())


def check_recall():
    """The share of WIDER FACE's labelled faces that the defaults cover. It has no target."""
    qnet("redact", data("wider/dev"), *FILL, "-o", ".")
    faces, n_clean = [], 0
    lines = data("wider/dev.labels.jsonl").read_text().splitlines()
    labels = [json.loads(line) for line in lines]
    for label, mask in zip(
        labels, picture_masks(label["file"] for label in labels), strict=True
    ):
        found = [
            (label["boxes"][i][3], is_covered(mask, label["boxes"][i]))
            for i in label["hard"]
        ]
        faces += found
        n_clean += all(covered for _, covered in found)
    heights, covered = np.array(faces).T
    for low, high in (
        (0, 16),
        (16, 32),
        (32, 64),
        (64, 128),
        (128, np.inf),
        (0, np.inf),
    ):
        chosen = covered[(heights >= low) & (heights < high)]
        print(
            f"{low:3} to {high:3} pixels high: {chosen.mean():.1%} of {len(chosen)} covered"
        )
    print(
        f"no face missed in {n_clean} of {len(labels)} pictures"
    )
    return True


def check_loads():
    """The model's file is opened as often for 404 pictures as for one."""
    counts = []
    for source in (PORTRAIT, data("wider/dev")):
        trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=openat", "-o", "trace"]
        subprocess.run(
            [*trace, QNET, "detect", source, "--model=yunet-n", "-qo", "."], check=True
        )
        counts.append(Path("trace").read_text().count('.onnx"'))
    print(f"opened {counts[0]} time(s) for one picture and {counts[1]} for the folder")
    return counts[0] == counts[1] > 0


def check_memory():
    """Ten minutes take no more memory than one, but for the muxer's index."""
    media.make_clip("piece.mkv", "-c:a", "aac", "-bf", "0", seconds=6, sound=True)
    passed = True
    for command in ("detect", "redact"):
        peaks = []
        for minutes in (1, 10):
            media.ffmpeg(
                "-stream_loop",
                minutes * 10 - 1,
                "-i",
                "piece.mkv",
                "-c",
                "copy",
                "a.mp4",
            )
            # Through a small process, because a child's peak starts at its parent's.
            timed = ["time", "-f", "%M", "-o", "peak", QNET, command, "a.mp4", "-qfo", "out"]
            subprocess.run(timed, check=True)
            peaks.append(int(Path("peak").read_text()) / 1024)
        print(f"{command}: {peaks[0]:.1f} MB for 1 minute, {peaks[1]:.1f} MB for 10")
        passed &= peaks[1] < 1.1 * peaks[0]
    return passed


def best_time(command):
    times = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return min(times)


def check_speed():
    """qnet detect takes at most 1.5 times as long as decoding plus the forward passes."""
    os.symlink(data("video/street_crossing_1080p.mp4").absolute(), "a.mp4")
    pipeline = "filesrc location=a.mp4 ! qtdemux ! h264parse ! avdec_h264 ! fakevideosink sync=false"
    decoding = best_time(["gst-launch-1.0", "-q", *pipeline.split()])
    bench = json.loads(subprocess.check_output([QNET, "bench", "default", "--json"]))
    passes = bench["min_ms"] / 1000 * len(media.frame_times("a.mp4"))
    whole = best_time([QNET, "detect", "a.mp4", "--quiet"])
    ratio = whole / (decoding + passes)
    print(
        f"detect {whole:.3f} s; decoding {decoding:.3f} s, passes {passes:.3f} s: {ratio:.2f}x"
    )
    return ratio <= 1.5


CHECKS = {
    check.__name__.removeprefix("check_"): check
    for check in (
        check_clips,
        check_size,
        check_cover,
        check_4k,
        check_recall,
        check_loads,
        check_memory,
        check_speed,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=CHECKS)
    names = parser.parse_args().checks
    os.environ["QNET_TEST_DATA"] = str(data("").absolute())
    failed = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            if not CHECKS[name]():
                failed.append(name)
    return f"fell short: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
