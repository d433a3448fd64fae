"""qnet watch: cameras, files and RTSP, on a virtual screen."""

import contextlib
import os
import re
import subprocess
import unittest
from pathlib import Path

import media
import rig
from network_camera import NetworkCamera
from support import PORTRAIT, QNET, CommandTest, wait_until

RAW = "videotestsrc is-live=true num-buffers=4"
SHOW_TIMES = {"GST_DEBUG": "qnetdetect:6", "GST_DEBUG_NO_COLOR": "1"}
YUY2 = "video/x-raw,format=YUY2"


def mode(kind, size, rates):
    width, height = size.split("x")
    return f"{kind},width={width},height={height},framerate={rates}"


class Watch(CommandTest):
    def test_window_shows_the_marked_face(self):
        with rig.screen() as env:
            command = [QNET, "watch", PORTRAIT, "--color=0xffff00ff"]
            with subprocess.Popen(command, env=os.environ | env) as process:
                try:
                    wait_until(lambda: media.count_magenta("Xvfb_screen0") > 500)
                finally:
                    process.terminate()

    def test_file_plays_upright_to_its_end(self):
        media.turn_clip(
            media.make_clip("a.mp4", filters="transpose=clock", sound=True), 90, "b.mp4"
        )
        with rig.screen() as env:
            self.assertRegex(
                self.qnet("watch", "b.mp4", env=env).stderr, r"of 160x188 at .* fps"
            )

    def test_files_without_good_times_play_at_their_pace(self):
        media.need("avdemux_gif")
        media.make_clip("a.mp4")
        for name in ("a.gif", "a.mjpeg"):
            with self.subTest(name):
                media.ffmpeg("-i", "a.mp4", name)
                log = self.qnet("watch", name, "--sink=fakesink", env=SHOW_TIMES).stderr
                times = re.findall(r"frame at (\S+):", log)
                self.assertEqual(len(times), 10)
                self.assertEqual(times, sorted(set(times)))

    def test_sound_only(self):
        media.ffmpeg("-f", "lavfi", "-i", "sine=d=1", "a.wav")
        result = self.qnet("watch", "a.wav", "--sink=fakesink", status=1)
        self.assertIn("has no video", result.stderr)

    def test_rtsp(self):
        with (
            rig.rtsp_server(media.make_clip("a.mp4", seconds=2)) as uri,
            rig.screen() as env,
        ):
            shown = re.search(
                r"(\d+) frames of 160x188", self.qnet("watch", uri, env=env).stderr
            )
            self.assertGreaterEqual(int(shown[1]), 19)
            self.assertIn(
                uri, self.qnet("watch", uri + "-absent", env=env, status=1).stderr
            )

    def test_camera_modes(self):
        jpeg = f"{RAW} ! jpegenc"
        cases = [
            ("large raw modes are slow", jpeg, "1280x720", [
                mode(YUY2, "1920x1080", "6/1"), mode(YUY2, "1280x720", "10/1"),
                mode(YUY2, "640x480", "30/1"), mode("image/jpeg", "1920x1080", "30/1"),
                mode("image/jpeg", "1280x720", "{60/1,30/1,5/1}")]),
            ("raw only", RAW, "640x480", [
                mode(YUY2, "1280x720", "10/1"), mode(YUY2, "640x480", "{30/1,15/1}"),
                mode(YUY2, "160x120", "30/1")]),
            ("raw needs no decoding", RAW, "320x240", [
                mode("image/jpeg", "320x240", "30/1"), mode(YUY2, "320x240", "30/1")]),
            ("all are slow", RAW, "320x240", [
                mode(YUY2, "1280x720", "5/1"), mode(YUY2, "320x240", "15/1")]),
            ("a little slow is better than tiny", RAW, "640x480", [
                mode(YUY2, "160x120", "30/1"), mode(YUY2, "640x480", "20/1")]),
            ("grey, in ranges", RAW, "400x300", [
                mode("video/x-raw,format=GRAY8", "[16,400]x[16,300]", "[1/1,90/1]")]),
        ]  # fmt: skip
        with rig.screen() as screen:
            for name, source, size, modes in cases:
                with self.subTest(name):
                    env = rig.camera(";".join(modes), source) | screen
                    self.assertIn(
                        f"4 frames of {size}", self.qnet("watch", env=env).stderr
                    )

    def test_lowest_numbered_colour_camera(self):
        cameras = {
            "/dev/video10": mode(YUY2, "160x120", "30/1"),
            "/dev/video0": mode("video/x-raw,format=GRAY8", "640x360", "30/1"),
            "/dev/video2": mode(YUY2, "320x240", "30/1"),
            "/dev/video4": mode(YUY2, "352x288", "30/1"),
        }
        env = rig.camera("|".join(cameras.values()), RAW)
        env["MOCK_CAMERA_PATHS"] = "|".join(cameras)
        self.assertIn("of 320x240", self.qnet("watch", "--sink=fakesink", env=env).stderr)

    @contextlib.contextmanager
    def watching(self, *arguments):
        """Runs it in the background, with its messages and the detector's log in the file `log`."""
        command = [QNET, "watch", "--sink=fakesink", *arguments]
        env = os.environ | {"GST_DEBUG": "qnetframe:6", "GST_DEBUG_NO_COLOR": "1"}
        with open("log", "w") as log, subprocess.Popen(command, stderr=log, env=env) as process:
            try:
                yield process
            finally:
                process.kill()

    def wait_for(self, words, count=1):
        wait_until(lambda: Path("log").read_text().count(words) >= count)

    def test_picture_on_the_web_stays(self):
        media.need("souphttpsrc")
        with media.served(PORTRAIT) as uri, self.watching(uri, "--frame"):
            self.wait_for("showing", 10)

    def test_http_camera_is_shown_at_once(self):
        """The server sends half its frames, and then neither goes on nor closes."""
        media.need("souphttpsrc", "multipartdemux")
        media.make_clip("a.mp4", seconds=2)
        media.ffmpeg("-i", "a.mp4", "-f", "mpjpeg", "camera")
        with media.served("camera", stall=True) as uri, self.watching(uri, "--frame"):
            self.wait_for("showing", 3)

    def test_reconnects(self):
        media.need("rtspsrc")
        with NetworkCamera() as camera, self.watching(camera.uri + "?token=sesame", "--frame"):
            self.wait_for("showing")
            camera.unplug()
            self.wait_for("connection is lost")
            camera.plug_in()
            self.wait_for("connected again")
            with camera.frozen():
                self.wait_for("connection is lost", 2)
            self.wait_for("connected again", 2)
            self.wait_for("showing", Path("log").read_text().count("showing") + 3)
        self.assertNotRegex(Path("log").read_text(), "sesame|CRITICAL")

    def test_gives_up_on_a_camera_that_stays_away(self):
        media.need("rtspsrc")
        with NetworkCamera() as camera, self.watching(camera.uri, "--frame", "--timeout=8") as run:
            self.wait_for("showing")
            camera.unplug()
            self.assertEqual(run.wait(), 1)
        self.assertIn("no progress for 8 s", Path("log").read_text())

    def test_redacts(self):
        """An option of the redactor turns it on."""
        with rig.screen() as env:
            command = [QNET, "watch", PORTRAIT, "--method=fill", "--draw=box", "--color=0xffff00ff"]
            with subprocess.Popen(command, env=os.environ | env) as process:
                try:
                    wait_until(lambda: media.count_magenta("Xvfb_screen0") > 500)
                    screen = Path("Xvfb_screen0").read_bytes()[-640 * 640 * 4 :]
                finally:
                    process.terminate()
        row = screen[4 * (640 * 200 + 210) : 4 * (640 * 200 + 320)]
        self.assertEqual(len({row[i : i + 3] for i in range(0, len(row), 4)}), 1)

    def test_no_camera(self):
        result = self.qnet("watch", "--sink=fakesink", env=rig.BARE_MACHINE, status=1)
        self.assertIn("no camera was found", result.stderr)

    def test_device_that_is_no_camera(self):
        media.need("v4l2src")
        result = self.qnet("watch", "/dev/null", "--sink=fakesink", status=1)
        self.assertIn("/dev/null", result.stderr)

    def test_no_display(self):
        """With every sink that the machine has, and also with a display that has gone."""
        with rig.screen() as screen:
            gone = screen["DISPLAY"]
        for display in ("", gone):
            env = {"DISPLAY": display, "WAYLAND_DISPLAY": ""}
            result = self.qnet("watch", PORTRAIT, env=env, status=1)
            self.assertIn("there is no display", result.stderr)


if __name__ == "__main__":
    unittest.main()
