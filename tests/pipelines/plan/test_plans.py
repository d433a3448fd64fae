"""qnet plan, and qnet redact with a plan."""

import hashlib
import json
import os
import unittest
from pathlib import Path
from xml.etree import ElementTree

import media
from support import CommandTest, listing

SAMPLE = Path(__file__).absolute().with_name("version-1.plan.json")
FILL = ("--method=fill", "--quiet")
REPEATABLE = "--quality=80"  # x264's threads do not hold a bit rate the same way twice

# The middles of the two faces in a pair, and what the sample plan covers in each frame.
LEFT, RIGHT = (70, 55, 26, 33), (224, 55, 26, 33)
SPOTS = [(12, 12, 8, 8), (32, 12, 8, 8), (52, 12, 8, 8), (12, 44, 8, 8), (76, 44, 8, 8)]
SAMPLE_COVERS = {2: [0], 4: [1], 6: [2], 9: [4], 0: [], 1: [], 7: [], 8: []}


def make_pair(name="a.mp4"):
    return media.make_clip(name, filters="split[a][b];[b]hflip[c];[a][c]hstack")


def make_grey():
    """The input of the sample plan."""
    frame = b"FRAME\n" + b"\xc8" * (96 * 64) + b"\x80" * (96 * 32)
    header = b"YUV4MPEG2 W96 H64 F10:1 Ip A1:1 C420jpeg\n"
    Path("grey.y4m").write_bytes(header + frame * 10)
    return "grey.y4m"


def only_copy(folder):
    (name,) = (name for name in listing(folder) if not Path(name).name.startswith("."))
    return Path(folder, name)


def find_black(path, *boxes):
    """For each frame, the indexes of the boxes that are black."""
    frames = media.grey_frames(path, *boxes)
    return [[i for i, box in enumerate(frame) if max(box) < 32] for frame in frames]


def load(path):
    return json.loads(Path(path).read_text())


def track(number, *keyframes, hide=True):
    keyframes = [{"frame": frame, "box": box} for frame, box in keyframes]
    return {"id": number, "hide": hide, "keyframes": keyframes}


def write_plan(*tracks):
    Path("own.json").write_text(json.dumps({"version": 1, "tracks": tracks}))
    return "own.json"


class Planning(CommandTest):
    def test_plan_names_its_input_and_gives_the_plain_copy(self):
        clip = make_pair("clips/a.mp4")
        self.qnet("plan", clip, "-o", "plans")
        self.assertEqual(listing("plans"), ["a.mp4.plan.json"])
        plan = load("plans/a.mp4.plan.json")
        expected = {
            "version": 1,
            "source": "../clips/a.mp4",
            "sha256": hashlib.sha256(Path(clip).read_bytes()).hexdigest(),
            "width": 320,
            "height": 188,
            "frames": 10,
            "duration": 1,
        }
        self.assertEqual({key: plan[key] for key in expected}, expected)
        self.assertIn("yunet", plan["model"])
        self.assertIn("hold=1000", plan["settings"])
        self.assertEqual([t["seen"] for t in plan["tracks"]], [[[0, 9]]] * 2)

        self.redact(clip, "-o", "planned", "--plan", "plans", REPEATABLE)
        self.redact(clip, "-o", "plain", REPEATABLE)
        self.assertEqual(
            Path("planned/a.mp4").read_bytes(), Path("plain/a.mp4").read_bytes()
        )

    def test_keep_and_only(self):
        make_pair("clips/day/a.mp4")
        self.qnet("plan", "clips", "-o", "plans")
        cases = {
            "--keep=1": [1],
            "--only=1": [0],
            "--keep=1,2": [],
            "--only=2, 1": [0, 1],
        }
        for option, hidden in cases.items():
            self.redact("clips/day/a.mp4", "-fo", "out", "--plan=plans", option, *FILL)
            self.assertEqual(find_black("out/a.mp4", LEFT, RIGHT), [hidden] * 10)

    def test_picture(self):
        name = os.fsdecode(b'<"\xff&>.jpg')
        media.make_picture(name, "transpose=cclock")
        media.add_exif(name, 6)
        self.qnet("plan", name, "-o", "plans", "--export=cvat", "-q")
        plan = load(f"plans/{name}.plan.json")
        self.assertEqual((plan["source"], plan["orientation"]), (f"../{name}", "90r"))
        image = ElementTree.parse(f"plans/{name}.cvat.xml").find("image")
        self.assertEqual(image.get("name"), '<"\ufffd&>.jpg')
        self.assertEqual(image.get("width"), str(media.WIDTH))
        self.assertAlmostEqual(float(image[0].get("xtl")), media.FACE[0], delta=6)
        self.assertAlmostEqual(float(image[0].get("ytl")), media.FACE[1], delta=8)
        self.redact(name, "-o", "out", "--plan=plans", *FILL)
        self.assertEqual(find_black(f"out/{name}", LEFT), [[0]])

    def test_a_plan_is_not_lost_or_wrongly_kept(self):
        path = Path("plans/a.png.plan.json")
        command = ("plan", media.make_picture("a.png"), "-o", "plans")
        self.qnet(*command)
        made = path.read_text()
        added = json.dumps(track(9, (0, [1, 1, 9, 9])))
        for edited in (
            made.replace('"hide":true', '"hide":true,"edited":true'),
            made.replace('"tracks":[', f'"tracks":[{added},'),
            made.replace('"hide":true', '"hide":false'),
        ):
            path.write_text(edited)
            self.assertIn("edited", self.qnet(*command, "--force", status=1).stderr)
        self.qnet(*command, status=1)
        self.qnet(*command, "--resume", "--export=mot")
        self.assertIn(",0,-1,-1,-1", Path("plans/a.png.mot.txt").read_text())
        result = self.qnet(*command, "--resume", "--threshold=0.9", status=1)
        self.assertIn("other settings", result.stderr)
        media.make_picture("a.png", "hflip")
        self.assertIn("other bytes", self.qnet(*command, "--resume", status=1).stderr)
        self.assertEqual(path.read_text(), edited)

    def test_usage(self):
        cases = {
            "redact a --keep 1": "needs --plan",
            "redact a b --plan p --only 1": "exactly one input",
            "redact . --plan p --keep 1": "exactly one input",
            "redact a --plan p --keep 1 --only 2": "exclude each other",
            "redact a --plan p --keep 1,x": "takes the ids",
            "redact a --plan p --only=": "takes the ids",
            "plan a --export mot,yolo": "not 'yolo'",
            "plan a --plan p": "needs --export",
        }
        for command, message in cases.items():
            result = self.qnet(*command.split(), "-o", "out", status=2)
            self.assertIn(message, result.stderr)


class Applying(CommandTest):
    def assert_sample_covers(self, path):
        black = find_black(path, *SPOTS)
        self.assertEqual({i: black[i] for i in SAMPLE_COVERS}, SAMPLE_COVERS)

    def refuse(self, *options):
        message = self.redact(make_grey(), "-o", "out", *options, status=1).stderr
        self.assertEqual(listing("out"), [])
        return message

    def test_stored_version_1_however_it_was_saved(self):
        text = SAMPLE.read_text()
        forms = [
            text.encode(),
            text.replace("\n", "\r\n").encode("utf-8-sig"),
            json.dumps(load(SAMPLE), sort_keys=True, indent="\t").encode("utf-16"),
        ]
        for form in forms:
            Path("p.json").write_bytes(form)
            self.redact(make_grey(), "-fo", "out", "--plan=p.json", *FILL)
            self.assert_sample_covers(only_copy("out"))

    def test_no_model_runs(self):
        options = ("--plan", SAMPLE, "--model=absent")
        result = self.redact(make_grey(), "-o", "out", *options)
        self.assertIn("--model has no effect", result.stderr)

    def test_a_cover_wins_over_a_spared_track(self):
        box = [8, 8, 16, 16]
        plan = write_plan(track(1, (0, box)), track(2, (0, box), (9, box), hide=False))
        self.redact(make_grey(), "-o", "out", "--plan", plan, *FILL)
        self.assertEqual(find_black(only_copy("out"), SPOTS[0]), [[0]] + [[]] * 9)

    def test_feather(self):
        clip = make_pair()
        plan = write_plan(track(1, (0, [60, 40, 50, 60]), (9, [60, 40, 50, 60])))
        copies = []
        for options in ([], ["--feather=0.04"], ["--feather=0"]):
            self.redact(clip, "-fo", "out", "--plan", plan, REPEATABLE, *options)
            copies.append(media.grey_frames("out/a.mp4", (30, 10, 110, 120)))
        self.assertEqual(copies[0], copies[1])
        self.assertNotEqual(copies[0], copies[2])
        for command in ("redact", "plan", "review"):
            help_text = self.qnet(command, "--help").stdout
            self.assertRegex(help_text, r"--feather=.*\[0\.04\]")

    def test_resume_notices_another_choice(self):
        command = (make_grey(), "-o", "out", "--plan", SAMPLE, "--resume")
        self.redact(*command, "--keep=1")
        self.redact(*command, "--keep=1")
        self.redact(*command, status=1)

    def test_wrong_plans(self):
        cases = [
            ('"version":1', '"version":2', "1:12: the plan has version 2"),
            ('"hide":false', '"hide":"no"', '16:18: track 2: "hide" must be true or'),
            ('"hide":false', '"hidden":false', '16:3: track 2: a track needs "hide"'),
            ('"id":2', '"id":1', "16:9: two tracks have the id 1"),
            ('"id":2', '"id":2,"id":3', '16:11: track 2: "id" is given twice'),
            ('"frame":6', '"frame":1', "15:4: track 1: frame 1 comes after frame 2"),
            ('"frame":6', '"frame":6.5', '15:13: track 1: "frame" must be a whole'),
            ('"frame":9', '"frame":10', "20:4: track 7: there is no frame 10"),
            ('"frame":9', '"time":9', '20:5: track 7: a keyframe has no key "time"'),
            ("72.5,", "72,5,", '20:21: track 7: "box" must be four numbers'),
            ("72.5,", "NaN,", "20:22: track 7: a box's x must be a number"),
            ("72.5,", "1e999,", "20:22: track 7: a box's x must be at most"),
            ("72.5,", "720,", "20:4: track 7: every box is outside the picture"),
            ("16.0,20.0", "-16.0,20.0", "15:31: track 1: a box's width, in pixels,"),
            ("]}\n ]}", "]},\n ]}", "20:45: JSON allows no comma before ']'"),
            ("\n ]}\n", "", "20:45: the file ends too soon"),
            ("[3]", "[" * 10000, "11:77: values are nested more than 64 deep"),
        ]
        for old, new, message in cases:
            with self.subTest(new[:20]):
                Path("p.json").write_text(SAMPLE.read_text().replace(old, new))
                self.assertIn(f"p.json:{message}", self.refuse("--plan=p.json"))

    def test_plans_for_something_else(self):
        self.assertIn("no plan", self.refuse("--plan=."))
        self.assertIn("id 3", self.refuse("--plan", SAMPLE, "--keep=1,3"))
        late = write_plan(track(1, (10, [8, 8, 16, 16])))
        self.assertIn("no frame 10", self.refuse("--plan", late))
        Path("p.json").write_text(json.dumps(load(SAMPLE) | {"sha256": "0" * 64}))
        self.assertIn("other bytes", self.refuse("--plan=p.json"))

    def test_exports(self):
        options = ("--export=mot,cvat", "--export=matte", "--plan", SAMPLE)
        self.qnet("plan", make_grey(), "-o", "out", *options)
        rows = Path("out/grey.y4m.mot.txt").read_text().splitlines()
        self.assertEqual(len(rows), 8)
        self.assertEqual(rows[0], "1,2,9.0,41.0,16.0,16.0,0,-1,-1,-1")
        self.assertEqual(rows[4], "5,1,29.0,9.0,16.0,18.0,1,-1,-1,-1")

        root = ElementTree.parse("out/grey.y4m.cvat.xml")
        self.assertEqual(root.findtext("meta/task/size"), "10")
        first, spared, drawn = root.findall("track")
        self.assertEqual(
            [
                box.get("frame") + box.get("keyframe") + box.get("outside")
                for box in first
            ],
            ["210", "300", "400", "500", "610", "711"],
        )
        self.assertEqual(first[2].get("xbr"), "44.0")
        self.assertEqual(spared.findtext("box/attribute"), "false")
        self.assertEqual((drawn.get("source"), len(drawn)), ("manual", 1))

        frames = media.grey_frames("out/grey.y4m.matte.mp4", *SPOTS)
        for index, covered in SAMPLE_COVERS.items():
            for spot, pixels in enumerate(frames[index]):
                level = 255 if spot in covered else 0
                self.assertLess(max(abs(pixel - level) for pixel in pixels), 24)

    def test_export_of_a_plan_that_has_only_tracks(self):
        plan = write_plan(track(1, (8, [8, 8, 16, 16])))
        self.qnet("plan", make_grey(), "-o", "out", "--export=cvat", "--plan", plan)
        root = ElementTree.parse("out/grey.y4m.cvat.xml")
        self.assertEqual(root.findtext("meta/task/original_size/width"), "96")
        self.assertEqual([box.get("frame") for box in root.iter("box")], ["8", "9"])


if __name__ == "__main__":
    unittest.main()
