"""How many inputs are worked on at once, on a machine whose memory is made up."""

import os
import time
import unittest
from pathlib import Path

from media import make_clip
from support import CommandTest, listing, started


class Jobs(CommandTest):
    def most_at_once(self, megabytes, size, *options):
        """The most unfinished outputs that the folder was seen to hold."""
        Path("meminfo").write_text(f"MemAvailable: {megabytes * 1024} kB\n")
        names = [make_clip(f"{name}.mp4", filters=f"scale={size}", seconds=2) for name in "ab"]
        preload = f"{os.environ.get('LD_PRELOAD', '')} {os.environ['MOCK_MEMORY_LIBRARY']}"
        env = os.environ | {"LD_PRELOAD": preload}
        most = 0
        with started("detect", *names, "-o", "out", "--quiet", *options, env=env) as run:
            while run.poll() is None:
                most = max(most, len(list(Path("out").glob(".qnet-*.part"))))
                time.sleep(0.005)
            self.assertEqual(run.returncode, 0, run.stderr.read())
        self.assertEqual(listing("out"), [f"{name}.jsonl" for name in names])
        return most

    def test_small_machine_takes_one_at_a_time(self):
        self.assertEqual(self.most_at_once(200, "320:240"), 1)

    def test_large_frames_wait_for_each_other(self):
        self.assertEqual(self.most_at_once(300, "1280:720"), 1)

    def test_user_s_number_stands(self):
        self.assertEqual(self.most_at_once(200, "1280:720", "--jobs=2"), 2)


if __name__ == "__main__":
    unittest.main()
