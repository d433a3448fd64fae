"""Runs the commands in the manual, and checks its links and the man page's options.

Each shell block in README.md or docs/ starts in a folder with FIXTURES. Cameras, the screen and
rtsp:// addresses are stand-ins. Blocks that build or install are left to packaging/check.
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
# How a block starts, and what shows that packaging/check does the same.
CHECKED_BY_INSTALLING = {
    "pipelines/demo": "pipelines/demo",
    "packaging/build-debs": "packaging/build-debs",
    "meson setup": "meson install",
    "cd pipelines/examples": "camera_app.py",
    "cc app.c": "--cflags --libs qnet",
}
FIXTURES = {
    "clip": ["clip.mp4", "videos/a.mp4", "videos/trip/a.mp4", "footage/a.mp4"],
    "picture": ["photo.jpg", "photos/a.jpg"],
}
MODEL_FILES = {
    "my-retinaface.onnx": "models/retinaface_mobile025_onnx/retinaface_mbnet0.25.onnx"
}
# Found under QNET_MODEL_DIR, so that nothing is downloaded.
KNOWN_MODELS = {"scrfd": "models/scrfd_onnx/scrfd_500m_bnkps.onnx"}
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
UNTIL_IT_SERVES = " --no-browser >address & until [ -s address ]; do kill -0 $!; sleep 0.1; done; kill $!; wait $!"
CAMERA = "filesrc location=clip.mp4 ! decodebin ! videoconvert ! videoscale"
CAMERA_MODES = f"video/x-raw,width={media.WIDTH},height={media.HEIGHT}"


def shell_blocks():
    for page in PAGES:
        text = page.read_text()
        for block in re.findall(r"^```(?:sh|console)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            yield page.name, block


def with_stand_ins(block):
    block = re.sub(
        r"v4l2src( device=\S+)? ! (?=image/jpeg)", f"{CAMERA} ! jpegenc ! ", block
    )
    block = re.sub(r"v4l2src( device=\S+)?", CAMERA, block)
    block = re.sub(r"(qnet review [^#\n]*)", rf"\1{UNTIL_IT_SERVES}", block)
    return re.sub(r"/dev/video\d", "clip.mp4", block)


class Manual(CommandTest):
    def run_block(self, block, env):
        for start, proof in CHECKED_BY_INSTALLING.items():
            if block.startswith(start):
                self.assertIn(proof, (ROOT / "packaging/check").read_text())
                return
        for name in re.findall(r"models get (\S+)", block):
            self.data(KNOWN_MODELS[name])
            env = env | {"QNET_MODEL_DIR": str(self.data("models"))}
        folder = self.enterContext(tempfile.TemporaryDirectory())
        shutil.copytree("fixtures", folder, dirs_exist_ok=True)
        for name, source in MODEL_FILES.items():
            if name in block:
                shutil.copy(self.data(source), Path(folder, name))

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

        blocks = list(shell_blocks())
        self.assertGreater(len(blocks), 10)
        camera = rig.camera(CAMERA_MODES, "videotestsrc is-live=true num-buffers=3")
        path = {"PATH": f"{Path(QNET).parent}:{os.environ['PATH']}"}
        with rig.screen() as screen:
            for page, block in blocks:
                with self.subTest(page=page, block=block):
                    self.run_block(block, os.environ | camera | screen | path)

    def test_links(self):
        for page in [*PAGES, ROOT / "CHANGELOG.md"]:
            for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                with self.subTest(page=page.name, link=f"{target}#{anchor}"):
                    linked = page.parent / target if target else page
                    self.assertTrue(linked.exists())
                    if anchor:
                        titles = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
                        slugs = [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]
                        self.assertIn(anchor, slugs)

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
