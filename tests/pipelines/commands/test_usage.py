"""Help, the version and wrong usage."""

import unittest

from support import CommandTest


class Usage(CommandTest):
    def test_version(self):
        self.assertRegex(self.qnet("--version").stdout, r"^qnet \d+\.\d+\.\d+\n$")

    def test_help_goes_to_standard_output(self):
        self.assertIn("Commands:", self.qnet("--help").stdout)

    def test_help_says_what_resume_keeps(self):
        self.assertRegex(self.qnet("redact", "--help").stdout, "--resume .*proof")

    def test_no_command(self):
        result = self.qnet(status=2)
        self.assertEqual(result.stdout, "")
        self.assertIn("Commands:", result.stderr)

    def test_unknown_command(self):
        self.assertIn("no command 'detcet'", self.qnet("detcet", status=2).stderr)

    def test_help_lists_properties(self):
        for command, option in (
            ("watch", "draw"),
            ("detect", "threshold"),
            ("redact", "method"),
        ):
            text = self.qnet("help", command).stdout
            self.assertIn(f"--{option}=", text)
            self.assertNotIn("--qos", text)

    def test_wrong_usage(self):
        cases = {
            "detect": "name a file",
            "detect a --nonesuch": "--nonesuch",
            "detect a --threshold 0,5": "--threshold",
            "detect a --threshold 2": "--threshold",
            "detect a --threshold nan": "--threshold",
            "detect a --threshold=": "--threshold",
            "detect a --max-faces -1": "--max-faces",
            "detect a --track=perhaps": "true|false",
            "detect a --draw=circles": "box",
            "detect a --regions=<<1,2>>": "--regions",
            "detect a --format=xml": "--format",
            "detect a --annotate": "need -o",
            "detect a --resume": "needs -o",
            "detect a --summary --track=false": "tracking",
            "detect a --shard=0/2": "--shard",
            "detect a --shard=3/2": "--shard",
            "detect a --jobs=-1": "--jobs",
            "redact a": "-o",
            "redact a -o b --force --resume": "exclude",
            "redact a -o b --quality=0": "--quality",
            "redact a -o b --method=smudge": "blur|pixelate|fill",
            "redact a -o b --interval=2": "--allow-predicted",
            "watch a b": "one source",
        }
        for line, hint in cases.items():
            with self.subTest(line):
                result = self.qnet(*line.split(), status=2)
                self.assertIn(hint, result.stderr)
                self.assertEqual(result.stdout, "")


if __name__ == "__main__":
    unittest.main()
