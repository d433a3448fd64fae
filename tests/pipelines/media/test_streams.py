"""Pipes, servers and cameras."""

import contextlib
import signal
import subprocess
import unittest
from pathlib import Path

import media
from half_mute_camera import half_mute_camera
from media import make_clip, make_picture
from network_camera import NetworkCamera
from support import PATIENCE, QNET, CommandTest, json_lines, listing, wait_until

CORE = (70, 55, 26, 33)
QUICK = ("--method=fill", "--search=once")


@contextlib.contextmanager
def started(*arguments, **options):
    with subprocess.Popen(
        [QNET, *arguments],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
        **options,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_records():
    wait_until(lambda: any(b'"frame":5' in p.read_bytes() for p in Path("out").glob(".qnet-*.part")))


class Streams(CommandTest):
    def assert_hidden(self, path, n_frames):
        frames = media.grey_frames(path, CORE)
        self.assertEqual([max(core) < 24 for (core,) in frames], [True] * n_frames)

    def test_face_in_the_alpha_of_a_piped_recording(self):
        """It is white, so on white there is nothing to blur."""
        shape = "format=gray,split[a][b];[a]format=rgb24,lutrgb=255:255:255[a];[a][b]alphamerge"
        make_clip("a.mkv", "-c:v", "ffv1", "-pix_fmt", "bgra", filters=shape, seconds=0.2)
        with subprocess.Popen(["cat", "a.mkv"], stdout=subprocess.PIPE) as cat:
            self.redact("-", "-o", "out", "--search=once", stdin=cat.stdout)
        alphas = media.grey_frames("out/0", CORE, filters="alphaextract")
        self.assertEqual([min(core) for (core,) in alphas], [255, 255])

    def test_pipes(self):
        inputs = {"-": make_clip("a.avi", sound=True), "fd://0": make_clip("a.mkv"),
                  "/dev/stdin": make_picture("a.png")}  # fmt: skip
        for pipe, name in inputs.items():
            with self.subTest(pipe), subprocess.Popen(["cat", name], stdout=subprocess.PIPE) as cat:
                result = self.redact(pipe, "-fo", "out", *QUICK, stdin=cat.stdout)
                self.assertNotIn("truncated", result.stderr)
                Path("out/0").rename(f"out/{name}")
                self.assert_hidden(f"out/{name}", len(media.frame_times(name)))
                self.assertEqual(media.sound_packets(f"out/{name}"), media.sound_packets(name))

    def test_pipe_is_never_resumed(self):
        with open(make_clip("a.mkv", seconds=0.3), "rb") as clip:
            for command in ("detect", "redact"):
                self.qnet(command, "fd://0", "-o", command, stdin=clip)
                again = self.qnet(command, "fd://0", "-o", command, "--resume", stdin=clip, status=1)
                self.assertIn("never resumed", again.stderr)

    def test_no_secret_of_a_uri_is_written(self):
        with media.served(make_picture("a.jpg")) as uri:
            secret = uri.replace("://", "://sesame1:sesame2@")
            bare = secret.removesuffix("/a.jpg")
            ends = (f"{secret}?token=sesame3#sesame4", f"{bare}?sesame5@x", f"{secret}/absent?sesame6")
            messages = self.qnet("detect", *ends, "-o", "out", status=1).stderr
            messages += self.redact(*ends, "-o", "out", status=1).stderr
        self.assertIn(f"{uri}/absent: cannot be read: Server returned 404", messages)
        self.assertEqual(json_lines(Path("out/a.jpg.jsonl").read_text())[0]["source"], uri)
        self.assert_hidden_secret(messages)

    def assert_hidden_secret(self, messages):
        self.assertNotIn("sesame", messages + str(listing("out")))
        for name in listing("out"):
            self.assertNotIn(b"sesame", Path("out", name).read_bytes())

    def test_unescaped_password_is_not_written(self):
        passwords = ("ses@me", "ses#me", "ses/me", "ses:me", "ses me", "ses?me")
        uris = [f"nonesuch://me:{password}@host/a?b@c" for password in passwords]
        messages = self.qnet("detect", *uris, "--quiet", status=1).stderr
        self.assertEqual(messages, "qnet: nonesuch://host/a: qnet has no reader for nonesuch\n" * 6)

    def test_interrupt_finishes_a_camera_s_recording(self):
        with NetworkCamera() as camera, started("detect", camera.uri, "--annotate", "-o", "out") as run:
            wait_for_records()
            run.send_signal(signal.SIGINT)
            self.assertEqual(run.wait(PATIENCE), 0, run.stderr.read())
        self.assertEqual(listing("out"), ["stream.jsonl", "stream.mp4"])
        records = json_lines(Path("out/stream.jsonl").read_text())
        self.assertEqual(len(media.frame_times("out/stream.mp4")), len(records))

    def test_interrupt_finishes_an_endless_pipe_s_copy(self):
        clip = Path(make_clip("a.ts", "-c:v", "libx264", "-bf", "0", seconds=8)).read_bytes()
        with started("redact", "-", "-o", "out", *QUICK, stdin=subprocess.PIPE) as run:
            run.stdin.write(clip)
            run.stdin.flush()
            wait_until(lambda: listing("out"))
            run.send_signal(signal.SIGINT)
            self.assertEqual(run.wait(PATIENCE), 0)
        n_frames = len(media.frame_times("out/0"))
        self.assertGreater(n_frames, 40)
        self.assert_hidden("out/0", n_frames)

    def test_camera_that_stalls_fails_but_loses_nothing(self):
        with NetworkCamera() as camera, started("detect", camera.uri, "--timeout=5", "-o", "out") as run:
            wait_for_records()
            with camera.frozen():
                self.assertEqual(run.wait(PATIENCE), 1)
            self.assertIn(b"no progress for 5 s; what came before is kept", run.stderr.read())
        self.assertGreater(len(json_lines(Path("out/stream.jsonl").read_text())), 5)

    def test_camera_whose_sound_never_comes(self):
        with half_mute_camera(make_clip("a.264", "-bf", "0", seconds=3)) as uri:
            self.redact(uri, "-o", "out", *QUICK)
        self.assert_hidden("out/stream.mp4", 30)


if __name__ == "__main__":
    unittest.main()
