"""Pipes, servers and cameras."""

import signal
import subprocess
import unittest
from pathlib import Path

import media
from half_mute_camera import half_mute_camera
from media import make_clip, make_picture
from network_camera import NetworkCamera
from support import PATIENCE, CommandTest, json_lines, listing, started, wait_until

CORE = (70, 55, 26, 33)
QUICK = ("--method=fill", "--search=once")


def wait_for_records():
    wait_until(lambda: any(b'"frame":5' in p.read_bytes() for p in Path("out").glob(".qnet-*.part")))


class Streams(CommandTest):
    def assert_hidden(self, path, n_frames):
        frames = media.grey_frames(path, CORE)
        self.assertEqual([max(core) < 24 for (core,) in frames], [True] * n_frames)

    def piped(self, data, *arguments):
        Path("piped").write_bytes(data)
        with subprocess.Popen(["cat", "piped"], stdout=subprocess.PIPE) as cat:
            return self.qnet(*arguments, "-", stdin=cat.stdout)

    def test_face_in_the_alpha_of_a_piped_recording(self):
        """It is white, so on white there is nothing to blur."""
        shape = "format=gray,split[a][b];[a]format=rgb24,lutrgb=255:255:255[a];[a][b]alphamerge"
        make_clip("a.mkv", "-c:v", "ffv1", "-pix_fmt", "bgra", filters=shape, seconds=0.2)
        self.piped(Path("a.mkv").read_bytes(), "redact", "-o", "out", "--search=once")
        alphas = media.grey_frames("out/stdin.mkv", CORE, filters="alphaextract")
        self.assertEqual([min(core) for (core,) in alphas], [255, 255])

    def test_piped_picture_is_searched_as_its_file_is(self):
        """It is also wider than any video may be."""
        for name in ("a.bmp", "a.jpg"):
            with self.subTest(name):
                picture = Path(make_picture(name, "pad=16400:ih"))
                (by_name,) = json_lines(self.qnet("detect", picture).stdout)
                (piped,) = json_lines(self.piped(picture.read_bytes(), "detect").stdout)
                self.assertEqual(len(piped["faces"]), 1)
                self.assertEqual(piped["faces"], by_name["faces"])

    def test_every_picture_of_a_piped_series_is_copied(self):
        """The JPEG has no encoder's mark, and is padded as a webcam's frames are."""
        jpeg = Path(make_picture("a.jpg")).read_bytes().replace(b"Lavc", b"none") + bytes(3)
        others = [Path(make_picture(f"a.{kind}")).read_bytes() for kind in ("png", "webp", "ppm")]
        for number, picture in enumerate([jpeg, *others]):
            with self.subTest(picture[:4]):
                self.piped(picture * 3, "redact", "-o", str(number), *QUICK)
                (copy,) = Path(str(number)).glob("stdin*")
                self.assertEqual(len(json_lines(self.qnet("detect", copy).stdout)), 3)
                self.assert_hidden(copy.rename("copy"), 3)

    def test_piped_series_is_read_before_it_ends(self):
        arguments = ("detect", "-", "-fo", "out", "--search=once")
        for name in ("a.jpg", "a.png"):
            picture = Path(make_picture(name)).read_bytes().replace(b"Lavc", b"none")
            with self.subTest(name), started(*arguments, stdin=subprocess.PIPE) as run:
                run.stdin.write(picture * 100)
                run.stdin.flush()
                wait_for_records()
                run.send_signal(signal.SIGINT)
                self.assertEqual(run.wait(PATIENCE), 0)

    def test_piped_photo_s_previews_are_no_frames(self):
        photo = Path(make_picture("a.jpg")).read_bytes()
        small = Path(make_picture("b.jpg", "scale=64:64")).read_bytes()
        listed = photo[:2] + media.jpeg_segment(0xE2, b"MPF\0") + photo[2:]
        for data in (photo + small, listed + photo):
            result = self.piped(data, "detect")
            self.assertEqual(len(json_lines(result.stdout)), 1)
            self.assertIn("taken for its previews", result.stderr)

    def test_pipes(self):
        """Each input has the name that its copy should get."""
        inputs = (("-", make_clip("stdin.avi", sound=True)), ("fd://0", make_clip("0.mkv")),
                  ("/dev/stdin", make_picture("stdin.png")), ("-", make_picture("stdin.bmp")))  # fmt: skip
        for pipe, name in inputs:
            with self.subTest(name), subprocess.Popen(["cat", name], stdout=subprocess.PIPE) as cat:
                result = self.redact(pipe, "-fo", "out", *QUICK, stdin=cat.stdout)
                self.assertNotIn("truncated", result.stderr)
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
        n_frames = len(media.frame_times("out/stdin.ts"))
        self.assertGreater(n_frames, 40)
        self.assert_hidden("out/stdin.ts", n_frames)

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
