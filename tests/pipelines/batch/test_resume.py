"""--resume keeps only what is proved, and an input that changes fails."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path

from media import make_clip, make_picture
from support import PATIENCE, QNET, CommandTest, listing

QUICK = ("-o", "out", "--search=once")


class Resume(CommandTest):
    def setUp(self):
        super().setUp()
        self.redact(make_picture("a.png"), *QUICK)

    def assert_refused(self, *options, cause="has changed since it was made"):
        before = Path("out/a.png").read_bytes()
        self.assertIn(cause, self.redact("a.png", *QUICK, "--resume", *options, status=1).stderr)
        self.assertEqual(Path("out/a.png").read_bytes(), before)

    def test_proved_copy_is_kept_wherever_the_files_are(self):
        proof, copy = listing("out")
        self.assertEqual(copy, "a.png")
        self.assertRegex(Path("out", proof).read_text(), r"^[0-9a-f]{64}\n$")
        os.renames("a.png", "moved/a.png")
        os.rename("out", "moved/out")
        result = self.redact("a.png", *QUICK, "--resume", "--jobs=3", "--n-threads=1", cwd="moved")
        self.assertIn("1 done before", result.stderr)

    def test_other_settings(self):
        for option in ("--margin=0.3", "--threshold=0.9", "--quality=50", "--model=yunet",
                       "--exclude-regions=<<0,0,9,9>>"):  # fmt: skip
            with self.subTest(option):
                self.assert_refused(option)

    def test_other_input(self):
        make_picture("a.png", "hflip")
        self.assert_refused()

    def test_clear_file_in_the_copy_s_place(self):
        shutil.copy("a.png", "out/a.png")
        self.assert_refused()
        os.remove(Path("out", listing("out")[0]))
        self.assert_refused(cause="nothing proves that it is a redacted copy")
        self.redact("a.png", *QUICK, "--force")
        self.assertIn("1 done before", self.redact("a.png", *QUICK, "--resume").stderr)

    def test_annotated_copy_in_its_place(self):
        self.qnet("detect", "a.png", *QUICK, "--annotate", "--force")
        self.assert_refused()


class ChangingInput(CommandTest):
    def test_input_that_grows_fails(self):
        """The records overfill the pipe, so the run cannot end before they are read."""
        make_clip("a.ts", "-c:v", "libx264", "-preset", "ultrafast", seconds=60)
        command = [QNET, "detect", "a.ts", "--interval=100"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
            run.stdout.readline()
            with open("a.ts", "ab") as file:
                file.write(b"\x47\x1f\xff\x10".ljust(188, b"\xff"))
            _, messages = run.communicate(timeout=PATIENCE)
        self.assertEqual(run.returncode, 1)
        self.assertIn(b"a.ts: it changed while it was read", messages)


if __name__ == "__main__":
    unittest.main()
