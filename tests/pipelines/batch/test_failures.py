"""Bad input fails alone and with its cause, and no accident loses data or fakes an output."""

import contextlib
import os
import random
import resource
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

import media
from media import make_clip, make_long_clip, make_picture
from support import (
    PORTRAIT,
    QNET,
    CommandTest,
    json_lines,
    listing,
    outputs,
    started,
    wait_until,
)


class BadInput(CommandTest):
    def test_each_fails_alone_with_its_cause(self):
        Path("empty.mp4").touch()
        Path("noise.mp4").write_bytes(random.Random(1).randbytes(20000))
        Path("headless.mp4").write_bytes(
            Path(make_clip("whole.mp4")).read_bytes()[:3000]
        )
        Path("cut.png").write_bytes(Path(make_picture("whole.png")).read_bytes()[:3000])
        media.ffmpeg("-f", "lavfi", "-i", "sine=d=1", "sound.mp4")
        media.ffmpeg("-f", "lavfi", "-i", "sine=d=1", "sound.wav")
        Path("cut.jpg").write_bytes(PORTRAIT.read_bytes()[:400])
        os.mkfifo("pipe.mp4")
        os.mkdir("bare")
        causes = {
            "empty.mp4": "the file is empty",
            "noise.mp4": "cannot be decoded",
            "headless.mp4": "cannot be decoded",
            "cut.png": "cannot be decoded",
            "cut.jpg": "cannot be decoded",
            "sound.mp4": "has sound but no video",
            "sound.wav": "has sound but no video",
            "pipe.mp4": "not a regular file",
            "absent.mp4": "No such file",
            "bare": "the folder holds no pictures",
            "nonesuch://a": "qnet has no reader for nonesuch",
        }
        messages = self.redact(*causes, "whole.png", "-o", "out", status=1).stderr
        for name, cause in causes.items():
            self.assertIn(f"qnet: {name}: {cause}", messages)
        self.assertRegex(messages, r"12 files, 1 frame, \d+ faces?, 11 failures\n$")
        self.assertEqual(outputs("out"), ["whole.png"])

    def test_missing_decoder_names_its_package(self):
        content = Path(make_clip("a.avi", "-c:v", "ffv1")).read_bytes()
        Path("a.avi").write_bytes(content.replace(b"FFV1", b"QQQQ"))
        result = self.qnet("detect", "a.avi", PORTRAIT, status=1)
        self.assertIn("no decoder for QQQQ in FFmpeg's package libavcodec", result.stderr)
        self.assertEqual(len(json_lines(result.stdout)), 1)

    def test_bad_model_fails_once(self):
        result = self.qnet(
            "detect", PORTRAIT, "--model=absent.onnx", "-o", "out", status=1
        )
        self.assertEqual(result.stderr.count("qnet: "), 1)
        self.assertIn("absent.onnx", result.stderr)

    def test_truncated_recordings_give_their_frames_and_a_warning(self):
        cases = {
            "indexed.mp4": ["-movflags", "faststart"],
            "fragmented.mp4": ["-movflags", "frag_keyframe+empty_moov"],
            "finished.mkv": [],
            "live.mkv": ["-live", "1"],
            "a.ts": ["-c:v", "libx264"],
            "a.avi": ["-c:v", "libx264"],
        }
        for name, options in cases.items():
            content = Path(make_long_clip(f"whole/{name}", *options)).read_bytes()
            Path(name).write_bytes(content[: len(content) // 3 | 1])
        self.assertEqual(
            self.qnet("detect", "whole", "--interval=40", "--quiet").stderr, ""
        )
        messages = self.qnet("detect", *cases, "--annotate", "-o", "out").stderr
        for name in cases:
            self.assertIn(f"qnet: {name}: truncated", messages)
            n_lines = len(Path(f"out/{name}.jsonl").read_text().splitlines())
            self.assertIn(n_lines, range(7, 20), name)
            self.assertGreaterEqual(
                len(media.frame_times(f"out/{name}")), n_lines, name
            )

    def test_lost_frames_are_counted(self):
        """What a power cut leaves: the right length, but zeros."""
        content = Path(make_long_clip("a.mp4", "-movflags", "faststart")).read_bytes()
        Path("a.mp4").write_bytes(
            content[: len(content) // 2].ljust(len(content), b"\0")
        )
        result = self.qnet("detect", "a.mp4")
        n_lost = 40 - len(json_lines(result.stdout))
        self.assertRegex(
            result.stderr, rf"a.mp4: damaged: ({n_lost}|{n_lost + 1}) frame"
        )

    def test_frames_hidden_by_an_edit_are_no_damage(self):
        media.ffmpeg(
            "-ss",
            "0.55",
            "-i",
            make_clip("a.mp4", "-g", "4", seconds=2),
            "-c",
            "copy",
            "b.mp4",
        )
        self.assertEqual(self.qnet("detect", "b.mp4", "--quiet").stderr, "")

    def test_sound_that_outlasts_the_video_is_no_truncation(self):
        media.ffmpeg("-i", make_clip("a.mp4"), "-f", "lavfi", "-i", "sine=d=4", "b.mp4")
        self.assertEqual(self.redact("b.mp4", "-o", "out", "--quiet").stderr, "")
        self.assertAlmostEqual(media.duration("out/b.mp4"), 4, delta=0.1)

    def test_damaged_files_never_crash_or_hang(self):
        dice = random.Random(2)
        os.mkdir("in")
        clips = [
            make_clip(f"a.{e}", seconds=0.5, sound=True) for e in ("mp4", "mkv", "avi")
        ]
        media.add_exif(make_picture("a.jpg"), 6)
        for name in (*clips, "a.jpg"):
            for i in range(4):
                content = bytearray(Path(name).read_bytes())
                for _ in range(20):
                    content[dice.randrange(len(content))] = dice.randrange(256)
                Path(f"in/{i}{name}").write_bytes(content)
        Path("in/sure-to-fail.mp4").touch()
        result = self.qnet(
            "detect", "in", "--annotate", "--timeout=10", "-o", "out", status=1
        )
        self.assertIn("17 files", result.stderr)

    def test_frame_that_claims_too_many_bytes_is_the_only_one_lost(self):
        mp4 = bytearray(Path(make_clip("a.mp4", seconds=0.5)).read_bytes())
        mp4[mp4.rindex(b"stsz") + 12 + 4 * 5] = 0x16
        Path("a.mp4").write_bytes(mp4)
        result = self.qnet("detect", "a.mp4")
        self.assertIn("a.mp4: damaged: 1 frame(s)", result.stderr)
        self.assertEqual(len(json_lines(result.stdout)), 4)

    def test_stalled_source_is_given_up(self):
        with media.served(make_long_clip("a.mkv"), stall=True) as uri:
            result = self.qnet(
                "detect", uri, PORTRAIT, "--timeout=3", "-j1", "-o", "out", status=1
            )
        self.assertIn("no progress for 3 s", result.stderr)
        self.assertEqual(listing("out"), [PORTRAIT.name + ".jsonl"])


class NothingLost(CommandTest):
    def test_existing_output_needs_force(self):
        make_picture("a.png")
        os.mkdir("out")
        Path("out/a.png").write_text("precious")
        self.assertIn("--force", self.redact("a.png", "-o", "out", status=1).stderr)
        self.assertEqual(Path("out/a.png").read_text(), "precious")
        self.redact("a.png", "-o", "out", "--force")
        self.assertEqual(len(media.frame_times("out/a.png")), 1)

    def test_failure_leaves_the_old_output_even_with_force(self):
        Path("a.png").write_bytes(Path(make_picture("out/a.png")).read_bytes()[:3000])
        before = Path("out/a.png").read_bytes()
        self.redact("a.png", "-o", "out", "--force", status=1)
        self.assertEqual(Path("out/a.png").read_bytes(), before)

    def test_input_is_never_overwritten(self):
        before = Path(make_picture("in/a.png")).read_bytes()
        os.symlink("in", "alias")
        for folder, option in (
            ("in", "--force"),
            ("alias", "--force"),
            ("in", "--resume"),
        ):
            result = self.redact("in", "-o", folder, option, status=1)
            self.assertIn("is an input", result.stderr)
        self.assertEqual(Path("in/a.png").read_bytes(), before)
        self.assertEqual(listing("in"), ["a.png"])

    def test_equal_names_do_not_collide(self):
        names = [
            make_picture(n) for n in ("a/x/1.png", "b/x/1.png", "c/1.png", "c/2.png")
        ]
        self.redact(*names, "-o", "files")
        self.assertEqual(
            outputs("files"), ["2.png", "a/x/1.png", "b/x/1.png", "c/1.png"]
        )
        for shard in ("1/2", "2/2"):
            self.redact("a", "b", "-o", "folders", "--shard", shard)
        self.assertEqual(outputs("folders"), ["a/x/1.png", "b/x/1.png"])

    def test_changed_extension_does_not_collide(self):
        """What a web camera sends is no format for a file."""
        frame = Path(make_picture("frame.jpg")).read_bytes()
        Path("a.cgi").write_bytes((b"--a\r\nContent-Type: image/jpeg\r\n\r\n" + frame + b"\r\n") * 3)
        names = ["a.cgi", make_clip("a.cgi.mp4", seconds=0.3)]
        self.assertIn("name ends in .mp4", self.redact(*names, "-o", "out").stderr)
        self.assertEqual(outputs("out"), ["a.cgi.mp4", "a.cgi.mp4.mp4"])
        self.assertIn("2 done before", self.redact(*names, "-o", "out", "--resume").stderr)

    def test_resume_makes_only_what_is_missing(self):
        command = ["detect", make_picture("a.png"), "-o", "out"]
        self.qnet(*command)
        Path("out/a.png.jsonl").write_text("kept")
        self.qnet(*command, "--annotate", "--crops", "--resume")
        self.assertEqual(listing("out"), ["a.png", "a.png.faces/1.png", "a.png.jsonl"])
        self.assertEqual(Path("out/a.png.jsonl").read_text(), "kept")
        Path("out/a.png.faces/7.png").touch()
        self.qnet(*command, "--crops", "--force")
        self.assertEqual(listing("out/a.png.faces"), ["1.png"])

    @contextlib.contextmanager
    def half_way(self, *options, **keywords):
        """A run that has done first.jpg and is stuck in the middle of a.mkv."""
        inputs = [make_picture("first.jpg")]
        with media.served(make_long_clip("a.mkv"), stall=True) as uri:
            arguments = (*inputs, uri, "-j1", "--timeout=600", "--quiet", *options)
            with started("detect", *arguments, **keywords) as process:
                yield process

    def wait_for_parts(self):
        wait_until(lambda: Path("out/first.jpg").exists() and Path("out/first.jpg.jsonl").exists())
        wait_until(
            lambda: any(p.stat().st_size > 500 for p in Path("out").glob(".qnet-*"))
        )

    def test_interrupt_removes_unfinished_outputs(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            with self.half_way("--annotate", "-o", "out") as process:
                self.wait_for_parts()
                process.send_signal(number)
                self.assertEqual(process.wait(), -number)
            self.assertEqual(listing("out"), ["first.jpg", "first.jpg.jsonl"])
            shutil.rmtree("out")

    def test_interrupted_standard_output_is_whole_lines(self):
        with self.half_way(stdout=subprocess.PIPE, text=True) as process:
            text = process.stdout.readline() + process.stdout.readline()
            process.send_signal(signal.SIGINT)
            self.assertGreaterEqual(len(json_lines(text + process.stdout.read())), 2)

    def test_kill_leaves_nothing_that_looks_finished(self):
        options = ["--annotate", "-o", "out", "--resume"]
        with self.half_way(*options):
            self.wait_for_parts()
            rival = self.qnet("detect", "a.mkv", *options, status=1)
            self.assertIn("another run is writing", rival.stderr)
        visible = [name for name in listing("out") if not name.startswith(".")]
        self.assertEqual(visible, ["first.jpg", "first.jpg.jsonl"])
        result = self.qnet("detect", "first.jpg", "a.mkv", *options)
        self.assertIn("2 files (1 done before), 40 frames", result.stderr)
        self.assertEqual(listing("out"), ["a.mkv", "a.mkv.jsonl", *visible])

    def test_full_disk(self):

        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        make_long_clip("a.mp4")
        self.qnet(
            "detect", PORTRAIT
        )  # GStreamer's registry must not be written under the limit
        result = self.qnet(
            "detect", "a.mp4", PORTRAIT, "-o", "out", status=1, preexec_fn=limit_files
        )
        self.assertIn("cannot write out/a.mp4.jsonl: File too large", result.stderr)
        result = self.redact("a.mp4", "-o", "out", status=1, preexec_fn=limit_files)
        self.assertRegex(result.stderr, "a.mp4: cannot write: .*File too large")
        self.assertEqual(listing("out"), [PORTRAIT.name + ".jsonl"])

    def test_full_standard_output(self):
        with open("/dev/full", "wb") as full:
            command = [QNET, "detect", PORTRAIT]
            result = subprocess.run(
                command, stdout=full, stderr=subprocess.PIPE, check=False
            )
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"No space left", result.stderr)

    def test_output_folder_that_cannot_be_made(self):
        Path("file").touch()
        result = self.qnet("detect", PORTRAIT, "-o", "file/out", status=1)
        self.assertIn("cannot write file/out: Not a directory", result.stderr)


if __name__ == "__main__":
    unittest.main()
