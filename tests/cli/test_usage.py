"""Help, the version and wrong usage."""

import unittest

from support import CommandTest


class Usage(CommandTest):
    def test_version(self):
        self.assertRegex(self.qnet("--version").stdout, r"^qnet \d+\.\d+\.\d+\n$")

    def test_help_goes_to_standard_output(self):
        self.assertIn("Commands:", self.qnet("--help").stdout)

    def test_no_command(self):
        result = self.qnet(status=2)
        self.assertEqual(result.stdout, "")
        self.assertIn("Commands:", result.stderr)

    def test_unknown_command(self):
        self.assertIn("no command 'detcet'", self.qnet("detcet", status=2).stderr)


if __name__ == "__main__":
    unittest.main()
