"""The plans that qnet makes of real footage. Each test needs QNET_TEST_DATA."""

import bisect
import json
import math
import unittest
from pathlib import Path

from support import CommandTest

COVER_SIZE = 1.5  # the default margin on each side


def get_box(track, frame):
    keyframes = track["keyframes"]
    if not keyframes[0]["frame"] <= frame <= keyframes[-1]["frame"]:
        return None
    index = bisect.bisect_left(keyframes, frame, key=lambda k: k["frame"])
    before, after = keyframes[max(index - 1, 0)], keyframes[index]
    share = (frame - before["frame"]) / max(after["frame"] - before["frame"], 1)
    pairs = zip(before["box"], after["box"], strict=True)
    return [a + (b - a) * share for a, b in pairs]


def get_boxes(plan, frame):
    return [box for track in plan["tracks"] if (box := get_box(track, frame))]


def covers(box, x, y):
    left, top, width, height = box
    distance = math.hypot((x - left) / width - 0.5, (y - top) / height - 0.5)
    return distance <= COVER_SIZE / 2


def find_ids(plan, frame, x, y):
    """Of the tracks that were sighted in that frame, over that point."""
    return {
        track["id"]
        for track in plan["tracks"]
        if any(first <= frame <= last for first, last in track["seen"])
        and covers(get_box(track, frame), x, y)
    }


class Footage(CommandTest):
    def plan(self, name):
        self.qnet("plan", self.data(f"video/{name}"), "-o", ".")
        return json.loads(Path(f"{name}.plan.json").read_text())

    def assert_labels_covered(self, name, first_frame):
        """The middle half of the labelled face, on every frame."""
        plan = self.plan(f"{name}.webm")
        labels = self.data(f"video/{name}.gt.txt").read_text().split()
        for frame, label in enumerate(labels, first_frame):
            x, y, width, height = map(int, label.split(","))
            for across, down in ((1, 1), (1, 3), (3, 1), (3, 3)):
                corner = x + width * across / 4, y + height * down / 4
                boxes = get_boxes(plan, frame)
                self.assertTrue(any(covers(box, *corner) for box in boxes), frame)
        self.assertLessEqual(len(plan["tracks"]), 2)

    def test_a_face_that_turns_in_changing_light(self):
        self.assert_labels_covered("david", 299)

    def test_a_face_behind_a_book_and_a_hat(self):
        self.assert_labels_covered("faceocc2", 0)

    def test_a_street(self):
        plan = self.plan("street_crossing_1080p.mp4")
        points = [(x, y) for x in range(20, 1920, 40) for y in range(20, 1080, 40)]
        frames = [get_boxes(plan, frame) for frame in range(plan["frames"])]
        n_hidden = sum(
            any(covers(box, *point) for box in boxes)
            for boxes in frames
            for point in points
        )
        self.assertLess(n_hidden / len(points) / len(frames), 0.06)

        # One man passes in front of another, and the detector's box slides across.
        behind, in_front = find_ids(plan, 18, 1121, 670), find_ids(plan, 72, 1188, 727)
        self.assertTrue(behind and in_front and not behind & in_front)
        # A woman turns away, and the box goes from her face to her hair.
        self.assertTrue(find_ids(plan, 30, 949, 712) & find_ids(plan, 40, 938, 719))

    def test_no_track_passes_a_cut(self):
        plan = self.plan("face_noface.mov")
        self.assertEqual(plan["cuts"], [73])  # 72 is black, and so no cut
        self.assertTrue(get_boxes(plan, 71))
        for track in plan["tracks"]:
            self.assertFalse(get_box(track, 71) and get_box(track, 73))


if __name__ == "__main__":
    unittest.main()
