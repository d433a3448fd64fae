"""What qnet detect takes from the refiner and from visits: poses, summaries and crops."""

import csv
import io
import re
import subprocess
import unittest
from pathlib import Path

import media
from media import make_clip, make_picture
from support import QNET, CommandTest, json_lines, listing

DETAILS = ("yaw", "pitch", "roll", "right_eye_open", "left_eye_open")
needs_refiner = unittest.skipIf(
    b"qnet models get"
    in subprocess.run([QNET, "inspect", "face-mesh"], capture_output=True, check=False).stderr,
    "the refiner's weights are not on this machine",
)


class Visits(CommandTest):
    def details_in_csv(self, *options):
        table = self.qnet("detect", "a.png", "--format=csv", *options).stdout
        (row,) = csv.DictReader(io.StringIO(table))
        return [row[column] for column in DETAILS]

    @needs_refiner
    def test_csv_has_the_pose(self):
        make_picture("a.png", "rotate=0.2")
        (record,) = json_lines(self.qnet("detect", "a.png").stdout)
        pose, eyes = record["faces"][0]["pose"], record["faces"][0]["eyes_open"]
        self.assertEqual(
            [float(cell) for cell in self.details_in_csv()],
            [pose["yaw"], pose["pitch"], pose["roll"], eyes["right"], eyes["left"]],
        )
        self.assertEqual(self.details_in_csv("--refiner=none"), [""] * len(DETAILS))

    @needs_refiner
    def test_annotate_draws_the_mesh(self):
        make_picture("a.png")
        self.qnet("detect", "a.png", "--annotate", "--draw=mesh", "--color=0xff00ff", "-o", "out")
        self.assertGreater(media.count_magenta("out/a.png"), 20)

    @needs_refiner
    def test_mirror_negates_yaw(self):
        clip = self.data("video/classroom_group_720p.mp4")
        media.ffmpeg("-ss", 7, "-i", clip, "-frames:v", 1, "-vf", "crop=320:320:0:60", "a.png")
        media.ffmpeg("-i", "a.png", "-vf", "hflip", "b.png")
        records = json_lines(self.qnet("detect", "a.png", "b.png").stdout)
        yaws = [
            max((f["pose"]["yaw"] for f in r["faces"] if "pose" in f), key=abs) for r in records
        ]
        self.assertGreater(yaws[0], 25)
        self.assertAlmostEqual(yaws[1], -yaws[0], delta=6)

    def test_detector_as_refiner_is_refused_once(self):
        make_picture("a.png")
        make_picture("b.png")
        result = self.qnet("detect", "a.png", "b.png", "--refiner=yunet", status=1)
        self.assertEqual(result.stderr.count("not a refiner"), 1)

    def test_crop_is_the_sharpest(self):
        make_clip("sharp.mp4")
        make_clip("once.mp4", "-qp", "10", filters="gblur=sigma=1.5:enable='not(eq(n,6))'")
        make_clip("never.mp4", filters="gblur=sigma=1.5")
        self.qnet("detect", "sharp.mp4", "once.mp4", "never.mp4", "--crops", "-o", "out")
        sharp, once, never = (
            media.detail(media.grey_frames(f"out/{name}.mp4.faces/1.png", (56, 76, 112, 128))[0][0])
            for name in ("sharp", "once", "never")
        )
        self.assertGreater(once, (sharp + never) / 2)

    def test_summary_agrees_with_events(self):
        """Two visits, and between them a face of one frame."""
        absent = "between(n,10,34)+between(n,36,59)+between(n,66,70)"
        make_clip("a.mp4", filters=f"drawbox=t=fill:c=gray:enable='{absent}'", seconds=8)
        self.qnet("detect", "a.mp4", "--summary", "--crops", "-o", "out")
        rows = json_lines(Path("out/a.mp4.summary.jsonl").read_text())
        self.assertEqual([row["first_frame"] for row in rows], [0, 60])
        self.assertEqual(listing("out/a.mp4.faces"), [f"{row['id']}.png" for row in rows])

        pipeline = (
            "filesrc location=a.mp4 ! decodebin ! qnetdetect events=true updates=none ! fakesink"
        )
        log = subprocess.check_output(["gst-launch-1.0", "-m", *pipeline.split()], text=True)
        events = re.findall(
            r"qnet-face-(\w+), id=\(guint64\)(\d+), timestamp=\(guint64\)(\d+)", log
        )
        self.assertEqual(
            [(kind, int(number), int(time)) for kind, number, time in events],
            [
                (kind, row["id"], row[key])
                for row in rows
                for kind, key in (("entered", "first_pts"), ("left", "last_pts"))
            ],
        )

    def test_face_on_a_vast_page(self):
        make_picture("a.png", "pad=17000:ih:16700:0")
        make_picture("b.png")
        self.qnet("detect", "a.png", "b.png", "--crops", "-o", "out")
        far, near = (
            media.grey_frames(f"out/{name}.png.faces/1.png", (56, 76, 112, 128))[0][0]
            for name in "ab"
        )
        self.assertLess(media.difference(far, near), 15)


if __name__ == "__main__":
    unittest.main()
