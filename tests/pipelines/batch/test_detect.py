"""qnet detect: its records, its inputs, and how it shares out the work."""

import csv
import io
import os
import pty
import shutil
import subprocess
import unittest
from pathlib import Path

import media
from media import FACE, make_clip, make_picture
from support import PORTRAIT, QNET, CommandTest, json_lines, listing

HOSTILE_NAMES = [
    "two words.jpg",
    'it\'s "quoted", too.jpg',
    "a ! fakesink name=b.jpg",
    "100%s%n%20.jpg",
    "-dash.jpg",
    "=cmd().jpg",
    "line\nbreak\\#?.jpg",
    "Zoë 顔.jpg",
    os.fsdecode(b"bad\xff\xfe.jpg"),
    "n" * 240 + ".jpg",
]


class Detect(CommandTest):
    def assert_face_at(self, record, box):
        (face,) = record["faces"]
        x, y, width, height = face["box"]
        self.assertAlmostEqual(x + width / 2, box[0] + box[2] / 2, delta=box[2] / 4)
        self.assertAlmostEqual(y + height / 2, box[1] + box[3] / 2, delta=box[3] / 4)

    def sources(self, *arguments, **options):
        lines = json_lines(self.qnet("detect", *arguments, **options).stdout)
        return [line["source"] for line in lines]

    def test_portrait(self):
        result = self.qnet("detect", PORTRAIT)
        (record,) = json_lines(result.stdout)
        self.assertEqual(record["source"], str(PORTRAIT))
        self.assertEqual(
            (record["frame"], record["width"], record["height"]), (0, 512, 600)
        )
        self.assert_face_at(record, (183, 120, 170, 212))
        self.assertTrue(result.stderr.endswith("1 file, 1 frame, 1 face, 0 failures\n"))

    def test_a_line_for_every_frame_with_faces_or_without(self):
        make_clip("a.mp4", filters="drawbox=c=gray:t=fill:enable='gte(n,4)'")
        records = json_lines(self.qnet("detect", "a.mp4", "--track=false").stdout)
        self.assertEqual([r["frame"] for r in records], list(range(10)))
        self.assertEqual([r["pts"] for r in records], [n * 10**8 for n in range(10)])
        self.assertEqual([len(r["faces"]) for r in records], [1] * 4 + [0] * 6)
        self.assertIsNone(records[0]["faces"][0]["id"])

    def test_output_folder_holds_what_would_be_printed(self):
        make_clip("a.mp4")
        self.assertEqual(self.qnet("detect", "a.mp4", "-o", "out/new").stdout, "")
        self.assertEqual(listing("out"), ["new/a.mp4.jsonl"])
        printed = self.qnet("detect", "a.mp4").stdout
        self.assertEqual(Path("out/new/a.mp4.jsonl").read_text(), printed)

    def test_properties_are_options(self):
        for options in (
            ["--threshold", "1"],
            ["--min-size=500"],
            ["--regions=<<0,0,50,50>>"],
        ):
            (record,) = json_lines(self.qnet("detect", PORTRAIT, *options).stdout)
            self.assertEqual(record["faces"], [], options)

    def test_csv_agrees_with_json(self):
        make_clip("a.mp4")
        make_picture("b.png")
        records = json_lines(self.qnet("detect", "a.mp4", "b.png").stdout)
        table = self.qnet("detect", "a.mp4", "b.png", "--format", "csv").stdout
        rows = list(csv.DictReader(io.StringIO(table)))
        self.assertEqual(len(rows), 11)
        for record, row in zip(records, rows, strict=True):
            face = record["faces"][0]
            self.assertEqual(
                (row["source"], int(row["frame"])), (record["source"], record["frame"])
            )
            self.assertEqual(
                [float(row[k]) for k in ("x", "y", "width", "height")], face["box"]
            )
            self.assertEqual(
                [float(row["nose_x"]), float(row["nose_y"])], face["landmarks"]["nose"]
            )
        self.assertEqual(float(rows[9]["time"]), 0.9)

    def test_csv_keeps_names_as_text(self):
        names = [
            "=1+1.jpg",
            "+a.jpg",
            "-a.jpg",
            "@a.jpg",
            "1.50",
            'a,"b"\n.jpg',
            "001.jpg",
        ]
        for name in names:
            shutil.copy(make_picture("p.jpg"), name)
        table = self.qnet("detect", "--format=csv", "--", *names).stdout
        cells = [row["source"] for row in csv.DictReader(io.StringIO(table))]
        self.assertEqual(cells, ["./" + name for name in names[:5]] + names[5:])

    def test_track_outlives_a_late_start(self):
        make_clip("a.mkv", "-c:a", "aac", sound=True)
        self.assertEqual(
            len(json_lines(self.qnet("detect", "a.mkv", "--summary").stdout)), 1
        )

    def test_summary(self):
        make_clip("a.mp4")
        scores = [
            r["faces"][0]["score"]
            for r in json_lines(self.qnet("detect", "a.mp4").stdout)
        ]
        (track,) = json_lines(self.qnet("detect", "a.mp4", "--summary").stdout)
        times = {
            "first_frame": 0,
            "first_pts": 0,
            "last_frame": 9,
            "last_pts": 9 * 10**8,
        }
        rest = {
            "version": 1,
            "source": "a.mp4",
            "id": 1,
            "frames": 10,
            "best_score": max(scores),
        }
        self.assertEqual(track, times | rest)

        self.qnet("detect", "a.mp4", "--summary", "--format=csv", "-o", "out")
        self.assertEqual(
            Path("out/a.mp4.summary.csv").read_text().splitlines(),
            [
                "source,id,first_frame,first_time,last_frame,last_time,frames,best_score",
                f'"a.mp4",1,0,0.000000,9,0.900000,10,{max(scores):.3f}',
            ],
        )

    def test_annotate(self):
        make_picture("a.png")
        self.qnet("detect", "a.png", "--annotate", "--color=0xffff00ff", "-o", "marked")
        self.assertEqual(listing("marked"), ["a.png", "a.png.jsonl"])
        self.assertGreater(media.count_magenta("marked/a.png"), 100)
        self.qnet("detect", "a.png", "--annotate", "--draw=none", "-o", "plain")
        self.assertEqual(
            media.grey_frames("plain/a.png", FACE), media.grey_frames("a.png", FACE)
        )

    def test_crops_are_aligned_and_unmarked(self):
        make_picture("in/upright.jpg")
        make_picture("in/shifted.jpg", "pad=224:220:64:32")
        media.add_exif(make_picture("in/mirrored.jpg", "transpose=cclock_flip"), 5)
        make_clip("in/squeezed.mp4", filters="scale=80:188")
        self.qnet(
            "detect", "in", "--crops", "--annotate", "--color=0xffff00ff", "-o", "out"
        )

        def shrink(name, filters="null"):
            path = f"out/{name}.faces/1.png"
            return media.grey_frames(
                path, (0, 0, 28, 28), filters=f"{filters},scale=28:28"
            )[0]

        (upright,) = shrink("upright.jpg")
        self.assertEqual(media.count_magenta("out/upright.jpg.faces/1.png"), 0)
        (record,) = json_lines(self.qnet("detect", "out/upright.jpg.faces").stdout)
        x, y = record["faces"][0]["landmarks"]["right_eye"]
        self.assertLess(abs(x - 77) + abs(y - 103), 20)
        (flipped,) = shrink("upright.jpg", "hflip")
        for name in ("shifted.jpg", "mirrored.jpg", "squeezed.mp4"):
            (crop,) = shrink(name)
            self.assertLess(
                media.difference(crop, upright), media.difference(crop, flipped) / 2
            )

    def test_exif_orientations(self):
        """Each is stored so that its tag makes it upright. Boxes are in the stored picture."""
        x, y, w, h = FACE
        mx, my = media.WIDTH - x - w, media.HEIGHT - y - h
        cases = [
            ("null", (x, y, w, h)),
            ("hflip", (mx, y, w, h)),
            ("hflip,vflip", (mx, my, w, h)),
            ("vflip", (x, my, w, h)),
            ("transpose=cclock_flip", (y, x, h, w)),
            ("transpose=cclock", (y, mx, h, w)),
            ("transpose=clock_flip", (my, mx, h, w)),
            ("transpose=clock", (my, x, h, w)),
        ]
        for number, (filters, _) in enumerate(cases, 1):
            media.add_exif(make_picture(f"in/{number}.jpg", filters), number)
        records = json_lines(self.qnet("detect", "in").stdout)
        for record, (filters, box) in zip(records, cases, strict=True):
            with self.subTest(filters):
                self.assert_face_at(record, box)
                self.assertAlmostEqual(
                    record["faces"][0]["score"],
                    records[0]["faces"][0]["score"],
                    delta=0.05,
                )

    def test_each_picture_is_a_stream_of_one_frame(self):
        jpeg = Path(make_picture("a.jpg")).read_bytes()
        Path("b.jpg").write_bytes(jpeg + PORTRAIT.read_bytes())
        Path("c.mjpeg").write_bytes(jpeg * 3)
        records = json_lines(self.qnet("detect", ".").stdout)
        self.assertEqual([r["frame"] for r in records], [0, 0, 0, 1, 2])
        self.assertEqual(records[0]["faces"], records[1]["faces"])

    def test_folders(self):
        for name in ("in/b.PNG", "in/a/z.jpg", "in/.hidden/c.jpg", "in/out/old.jpg"):
            make_picture(name)
        Path("in/notes.txt").write_text("no picture")
        Path("in/a/loop").symlink_to("..")
        self.assertEqual(
            self.sources("in", "in/b.PNG"), ["in/a/z.jpg", "in/b.PNG", "in/out/old.jpg"]
        )
        self.assertIn(
            "passing over 1 file", self.qnet("detect", "in", "-o", "in/out").stderr
        )
        self.assertEqual(listing("in/out"), ["a/z.jpg.jsonl", "b.PNG.jsonl", "old.jpg"])

    def test_uris(self):
        uri = Path(make_picture("a b.jpg")).absolute().as_uri()
        self.assertEqual(self.sources(uri), [uri])
        with media.served(make_clip("c.mkv")) as uri:
            self.qnet("detect", uri + "?t=../1", "-o", "out")
        self.assertEqual(len(Path("out/c.mkv.jsonl").read_text().splitlines()), 10)

    def test_hostile_names(self):
        for name in HOSTILE_NAMES:
            shutil.copy(
                make_picture("p.jpg") if name == HOSTILE_NAMES[0] else "p.jpg", name
            )
        readable = [
            os.fsencode(name).decode(errors="replace") for name in HOSTILE_NAMES
        ]
        self.assertEqual(
            self.sources("--", *HOSTILE_NAMES, env={"LC_ALL": "C"}), readable
        )
        folder = os.fsdecode(b"out \xff!%")
        self.qnet("detect", "--annotate", "-o", folder, "--", *HOSTILE_NAMES)
        expected = HOSTILE_NAMES + [name + ".jsonl" for name in HOSTILE_NAMES]
        self.assertEqual(listing(folder), sorted(expected))

    def test_jobs_do_not_change_the_output(self):
        make_clip("in/a.mp4", seconds=2)
        for name in "bcde":
            make_clip(f"in/{name}.mp4", seconds=0.3)
        Path("in/bb.mp4").touch()
        outputs = {
            self.qnet("detect", "in", "-j", n, status=1).stdout for n in ("1", "2", "9")
        }
        self.assertEqual([len(output.splitlines()) for output in outputs], [32])

    def test_shards_cover_the_list_once_in_any_order(self):
        names = [make_picture(f"{name}.jpg") for name in "aBcDe"]
        shards = [self.sources(*names, f"--shard={i}/3") for i in (1, 2, 3)]
        self.assertEqual(shards, [["B.jpg", "c.jpg"], ["D.jpg", "e.jpg"], ["a.jpg"]])
        self.assertEqual(
            self.sources(*reversed(names), "--shard=1/3"), ["c.jpg", "B.jpg"]
        )
        self.assertEqual(self.sources(*names, "--shard=6/6"), [])

    def test_progress_is_plain_lines_unless_on_a_terminal(self):
        make_clip("a.mp4")
        plain = self.qnet("detect", "a.mp4").stderr
        self.assertIn("[1/1] a.mp4: 10 frames, 10 faces\n", plain)
        self.assertNotIn("\033", plain)
        self.assertEqual(self.qnet("detect", "a.mp4", "--quiet").stderr, "")

        ours, theirs = pty.openpty()
        with media.served(media.make_long_clip("b.mkv"), stall=True) as uri:
            command = [QNET, "detect", "a.mp4", uri, "-j1", "--timeout=2", "-o", "out"]
            subprocess.run(command, stderr=theirs, check=False, timeout=300)
        self.assertRegex(
            os.read(ours, 65536).decode(), r"\r\[#+ *\] .* fps, \d+:\d\d:\d\d left"
        )
        os.close(ours)
        os.close(theirs)

    def test_decimal_comma_locale(self):
        made = subprocess.run(
            ["localedef", "-i", "de_DE", "-f", "UTF-8", "./de"], check=False
        )
        if made.returncode != 0:
            self.skipTest("the package locales is not installed")
        command = [
            "detect",
            make_picture("a.jpg"),
            "--threshold",
            "0.5",
            "--format=csv",
        ]
        german = self.qnet(*command, env={"LOCPATH": os.getcwd(), "LC_ALL": "de"})
        self.assertEqual(german.stdout, self.qnet(*command).stdout)

    def test_plugin_is_found_without_a_search_path(self):
        env = {"GST_PLUGIN_PATH": "", "GST_REGISTRY": os.path.abspath("registry.bin")}
        self.assertEqual(self.sources(PORTRAIT, env=env), [str(PORTRAIT)])


if __name__ == "__main__":
    unittest.main()
