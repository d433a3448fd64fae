"""Runs the example apps and the recipes, with the portrait in the camera's place."""

import os
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

import media
import rig
from network_camera import NetworkCamera
from support import PATIENCE, PORTRAIT, CommandTest, json_lines, wait_until

EXAMPLES = Path(__file__).resolve().parents[3] / "pipelines/examples"
C_APP = Path(os.environ["QNET_BUILD_DIR"], "pipelines/examples/camera-app")
LIBRARY_APP = C_APP.with_name("find-faces")
FRAMES = 5
CAMERA = (
    f"filesrc location={PORTRAIT} ! jpegdec ! imagefreeze num-buffers={FRAMES} ! videoconvert"
    " ! videoscale ! video/x-raw,format=YUY2,width=1280,height=720,pixel-aspect-ratio=1/1,"
    "framerate=30/1"
)
needs_system_gstreamer = unittest.skipUnless(
    shutil.which("gst-launch-1.0") == "/usr/bin/gst-launch-1.0",
    "the system's PyGObject does not load this GStreamer",
)


def recipe(title):
    text = (EXAMPLES / "recipes.md").read_text()
    return re.search(rf"## {title}\n.*?```sh\n(.*?)```", text, re.DOTALL)[1]


class Examples(CommandTest):
    def run_program(self, *command, status=0):
        result = subprocess.run(
            command, capture_output=True, encoding="utf-8", timeout=PATIENCE, check=False
        )
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def check_app(self, *app):
        lines = self.run_program(*app, CAMERA).stdout.splitlines()
        self.assertEqual(len(lines), FRAMES)
        for line in lines:
            numbers = re.fullmatch(r"face 1: (\d+)x(\d+) at (\d+),(\d+), nose at (\d+),(\d+)", line)
            width, height, x, y, nose_x, nose_y = map(int, numbers.groups())
            self.assertTrue(x < nose_x < x + width and y < nose_y < y + height, line)
            self.assertAlmostEqual(nose_x, 653, delta=15)
        failure = self.run_program(*app, "filesrc location=lost.mp4 ! decodebin", status=1)
        self.assertRegex(failure.stderr, "not found")

    def test_c_app(self):
        self.check_app(C_APP)

    def test_library_app(self):
        video = f"ffmpeg -v error -loop 1 -i {PORTRAIT} -frames:v 3 -pix_fmt rgb24 -f rawvideo -"
        result = self.run_program("sh", "-c", f'{video} | "$0" 512 600', LIBRARY_APP)
        found = re.findall(r"frame (\d): face 1 at (\d+),(\d+)\n", result.stdout)
        self.assertEqual([frame for frame, _, _ in found], ["0", "1", "2"])
        for _, x, y in found:
            self.assertAlmostEqual(int(x), 268, delta=15)
            self.assertAlmostEqual(int(y), 235, delta=15)  # YuNet 227, BlazeFace 243
        self.run_program(LIBRARY_APP, "0", "600", status=1)

    @needs_system_gstreamer
    def test_python_app(self):
        self.check_app("/usr/bin/python3", EXAMPLES / "camera_app.py")

    @needs_system_gstreamer
    def test_doorbell(self):
        """Ctrl-C comes while the visitor is still at the door."""
        camera = f"filesrc location={PORTRAIT} ! jpegdec ! imagefreeze is-live=true"
        with subprocess.Popen(
            [EXAMPLES / "doorbell.py", camera], stdout=subprocess.PIPE, encoding="utf-8"
        ) as app:
            try:
                self.assertEqual(app.stdout.readline(), "Ding dong! 1 at the door\n")
                app.send_signal(signal.SIGINT)
                rest = app.communicate(timeout=PATIENCE)[0]
            finally:
                app.kill()
        (shot,) = Path().glob("*-visitor-1.jpg")
        self.assertEqual((app.returncode, rest), (0, f"Saved {shot}\n"))
        (record,) = json_lines(self.qnet("detect", shot).stdout)
        self.assertEqual((record["width"], len(record["faces"])), (224, 1))
        failure = self.run_program(
            EXAMPLES / "doorbell.py", "filesrc location=lost ! decodebin", status=1
        )
        self.assertRegex(failure.stderr, "not found")

    @needs_system_gstreamer
    def test_reconnecting(self):
        def wait_for(words, count):
            wait_until(lambda: Path("log").read_text().count(words) >= count)

        with NetworkCamera() as camera, open("log", "w") as log:
            command = [EXAMPLES / "reconnect.py", camera.uri]
            with subprocess.Popen(command, stdout=log, stderr=log) as app:
                try:
                    wait_for('"nose"', 1)
                    camera.unplug()
                    wait_for("trying again", 2)
                    n_before = Path("log").read_text().count('"nose"')
                    camera.plug_in()
                    wait_for('"nose"', n_before + 3)
                    self.assertIsNone(app.poll())
                finally:
                    app.kill()

    def run_recipe(self, command, camera=CAMERA):
        """Each window becomes a file of the JSON lines of what it would show."""
        windows = [Path(f"window-{i}.jsonl") for i in range(command.count("autovideosink"))]
        command = re.sub(r"v4l2src( device=\S+)?", camera, command)
        for window in windows:
            sink = f"video/x-raw,format=BGRx ! qnetjson ! filesink location={window}"
            command = command.replace("autovideosink", sink, 1)
        result = self.run_program("sh", "-c", command)
        for window in windows:
            self.assert_faces(window.read_text())
        return result

    def assert_faces(self, text):
        self.assertEqual([len(line["faces"]) for line in json_lines(text)], [1] * FRAMES)

    def test_camera(self):
        self.run_recipe(recipe("A camera"))

    def test_mjpeg_camera(self):
        self.run_recipe(recipe("An MJPEG camera"), CAMERA + " ! jpegenc")

    def test_network_camera(self):
        with rig.rtsp_server(media.make_clip("clip.mp4", seconds=2)) as uri:
            command = recipe("A network camera").replace("rtsp://camera.local/stream", uri)
            self.assertIn(uri, command)
            command = command.replace("autovideosink", "qnetjson ! filesink location=shown.jsonl")
            self.run_program("sh", "-c", command)
        counts = [len(line["faces"]) for line in json_lines(Path("shown.jsonl").read_text())]
        self.assertGreaterEqual(len(counts), 15)
        self.assertEqual(set(counts), {1})

    def test_automatic_framing(self):
        self.run_recipe(recipe("Automatic framing"))

    def test_virtual_webcam(self):
        """The sink is a stand-in that takes what v4l2loopback takes."""
        sink = "video/x-raw,format=YUY2 ! qnetjson ! filesink location=sent.jsonl"
        command, n_sinks = re.subn(r"v4l2sink .*", sink, recipe("A virtual webcam"))
        self.assertEqual(n_sinks, 1)
        self.run_recipe(command)
        self.assert_faces(Path("sent.jsonl").read_text())

    def test_several_cameras(self):
        self.run_recipe(recipe("Several cameras"))

    def test_recording(self):
        if subprocess.run(["gst-inspect-1.0", "--exists", "vp8enc"], check=False).returncode:
            self.skipTest("needs vp8enc")
        self.run_recipe(recipe("Record while detecting"))
        self.assert_faces(Path("recording.jsonl").read_text())
        replay = "filesrc location=recording.webm ! decodebin"
        self.assert_faces(self.run_recipe(recipe("Faces as JSON Lines"), replay).stdout)

    def test_json_lines(self):
        self.assert_faces(self.run_recipe(recipe("Faces as JSON Lines")).stdout)


if __name__ == "__main__":
    unittest.main()
