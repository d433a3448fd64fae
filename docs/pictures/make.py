#!/usr/bin/python3
"""Makes the README's pictures from qnet's real output: meson devenv -C build $PWD/docs/pictures/make.py

It needs the packages that the tests need. The page looks best with fonts-inter installed.
"""

import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

from people import draw_scene

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "tests/pipelines/support"))
from browser import chromium, review

RATE = 15
SECONDS = 4


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True)


def film() -> None:
    for frame in range(RATE * SECONDS):
        Path(f"{frame}.svg").write_text(draw_scene(frame / RATE))
    run("ffmpeg", "-v", "error", "-r", RATE, "-i", "%d.svg", "-pix_fmt", "yuv420p", "group.mp4")


def make_overlay(folder: Path) -> None:
    run("vips", "flatten", f"{RATE}.svg", "group.png")
    marks = "box+label+pose+mesh"
    run("qnet", "detect", "group.png", "--annotate", "--draw", marks, "-o", "marked")
    run("vips", "copy", "marked/group.png", f"{folder}/overlay.webp[Q=90]")


def make_review(folder: Path) -> None:
    run("qnet", "plan", "group.mp4", "-o", "plans")
    with review("plans", "-o", "copies") as address, chromium(1440, 780) as page:
        page.open(address)
        page.wait_for_faces()
        page.click("#cards .card:nth-child(1) .face")
        page.seek(RATE)
        page.driver.save_screenshot("page.png")
    run("vips", "copy", "page.png", f"{folder}/review.webp[Q=90]")


with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
    film()
    make_overlay(HERE)
    make_review(HERE)
