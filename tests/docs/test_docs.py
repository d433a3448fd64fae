"""Runs the commands in the manual, and checks that the man page has every option.

A block fenced as `sh` in README.md or docs/ is run if each of its commands starts with one of
PROGRAMS, so blocks that build, install or benchmark are not; nor are those that would reach the
outside world. Fence a block as `console` to keep it from running.

Each starts in a folder with FIXTURES. Cameras, the screen and rtsp:// addresses are stand-ins.
"""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import media
import rig
from support import PATIENCE, QNET, CommandTest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ("qnet", "gst-launch-1.0", "gst-inspect-1.0", "parallel", "find")
FIXTURES = {
    "clip": ["clip.mp4", "videos/a.mp4", "videos/trip/a.mp4"],
    "picture": ["photo.jpg", "photos/a.jpg"],
}
MODEL_FILES = {
    "my-retinaface.onnx": "models/retinaface_mobile025_onnx/retinaface_mbnet0.25.onnx"
}
OUTSIDE_WORLD = (
    r"models get|libcamerasrc|pipewiresrc|udp|tcp|--sshlogin |\s-S|\b(?!rtsp)\w+://"
)
CAMERA = "filesrc location=clip.mp4 ! decodebin ! videoconvert ! videoscale"
CAMERA_MODES = f"video/x-raw,width={media.WIDTH},height={media.HEIGHT}"


def runnable_blocks():
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")]):
        for block in re.findall(
            r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL
        ):
            lines = re.sub(
                r"(?<=[\\|])\n|^#.*", "", block, flags=re.MULTILINE
            ).splitlines()
            programs = [
                re.sub(r"^(\w+=\S+ )*", "", line).split()[0] for line in lines if line
            ]
            if all(program in PROGRAMS for program in programs) and not re.search(
                OUTSIDE_WORLD, block
            ):
                yield page.name, block


def with_stand_ins(block):
    block = re.sub(
        r"v4l2src( device=\S+)? ! (?=image/jpeg)", f"{CAMERA} ! jpegenc ! ", block
    )
    block = re.sub(r"v4l2src( device=\S+)?", CAMERA, block)
    return re.sub(r"/dev/video\d", "clip.mp4", block)


class Manual(CommandTest):
    def run_block(self, block, env):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        shutil.copytree("fixtures", folder, dirs_exist_ok=True)
        for name, source in MODEL_FILES.items():
            if name in block:
                shutil.copy(self.data(source), Path(folder, name))
        if "parallel" in block and not shutil.which("parallel"):
            self.skipTest("GNU Parallel is not installed")

        with contextlib.ExitStack() as stack:
            if "rtsp://" in block:
                uri = stack.enter_context(rig.rtsp_server("fixtures/clip.mp4"))
                block = re.sub(r"rtsp://\S+", uri, block)
            result = subprocess.run(
                ["bash", "-e", "-o", "pipefail", "-c", with_stand_ins(block)],
                cwd=folder,
                env=env | {"PARALLEL_HOME": folder},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=PATIENCE,
                check=False,
            )
        if result.returncode != 0 and "qnet models get" in result.stderr:
            self.skipTest("the weights are not here")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertNotRegex(result.stderr, "CRITICAL|WARNING")
        if "parallel" in block:
            self.assertEqual(len(list(Path(folder).glob("redacted/**/a.mp4"))), 2)

    def test_commands(self):
        media.need("x264enc")
        media.make_clip("clip.mp4", "-g", "1", seconds=0.5)
        media.make_picture("picture.jpg")
        for kind, names in FIXTURES.items():
            for name in names:
                Path("fixtures", name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(kind + Path(name).suffix, Path("fixtures", name))
        Path("fixtures/hosts").write_text(":\n")

        blocks = list(runnable_blocks())
        self.assertGreater(len(blocks), 10)
        camera = rig.camera(CAMERA_MODES, "videotestsrc is-live=true num-buffers=3")
        path = {"PATH": f"{Path(QNET).parent}:{os.environ['PATH']}"}
        with rig.screen() as screen:
            for page, block in blocks:
                with self.subTest(page=page, block=block):
                    self.run_block(block, os.environ | camera | screen | path)

    def test_man_page_has_every_command_and_option(self):
        page = (ROOT / "pipelines/qnet/qnet.1").read_text().replace("\\-", "-")
        commands = re.findall(r"^  (\w+)", self.qnet("--help").stdout, re.MULTILINE)
        self.assertIn("redact", commands)
        for command in commands:
            self.assertIn(f"qnet {command}", page)
            text = self.qnet(command, "--help").stdout
            for option in re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE):
                self.assertRegex(
                    page, rf"{option}(?![\w-])", f"qnet {command} {option}"
                )


if __name__ == "__main__":
    unittest.main()
