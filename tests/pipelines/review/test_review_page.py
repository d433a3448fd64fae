"""The review page, in Chromium."""

import json
import shutil
import subprocess
import unittest
from pathlib import Path

import numpy as np
from browser import chromium, review
from PIL import Image, ImageOps
from selenium.webdriver import Keys
from support import PORTRAIT, CommandTest, listing, wait_until

WIDTH, HEIGHT, N_FRAMES = 400, 256, 16
LEFT_FACE, RIGHT_FACE = (67, 50, 34, 44), (287, 50, 34, 44)


def tag_at(frame):
    return 100 + 4 * frame, 204, 48, 32


def make_clip(path):
    """Two faces that stay, and a name tag that moves."""
    portrait = Image.open(PORTRAIT).resize((160, 188))
    noise = np.random.default_rng(1).integers(0, 2, (8, 12), np.uint8) * 255
    tag = Image.fromarray(noise).resize((48, 32), Image.NEAREST)
    frames = []
    for frame in range(N_FRAMES):
        picture = Image.new("RGB", (WIDTH, HEIGHT), "grey")
        picture.paste(portrait, (0, 0))
        picture.paste(portrait, (220, 0))
        picture.paste(tag, tag_at(frame)[:2])
        frames.append(picture.tobytes())
    source = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r 10 -i -"
    command = f"ffmpeg -v error {source} -pix_fmt yuv420p -crf 12 {path}"
    subprocess.run(command.split(), input=b"".join(frames), check=True)


def read_clip(path):
    command = f"ffmpeg -v error -i {path} -pix_fmt gray -f rawvideo -"
    pixels = subprocess.check_output(command.split())
    return np.frombuffer(pixels, np.uint8).reshape(-1, HEIGHT, WIDTH)


def detail_left(original, copy, box):
    """The share of the original's edges in the box that the copy still has."""
    x, y, width, height = box
    before, after = (
        np.diff(np.asarray(picture, float)[y : y + height, x : x + width])
        for picture in (original, copy)
    )
    return (before * after).sum() / (before * before).sum()


def plan(name="clip.mp4"):
    return json.loads(Path(f"plans/{name}.plan.json").read_text())


def spans():
    return {
        track["id"]: (track["keyframes"][0]["frame"], track["keyframes"][-1]["frame"])
        for track in plan()["tracks"]
    }


def track_with(track_id):
    return next(track for track in plan()["tracks"] if track["id"] == track_id)


class ReviewPage(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.page = cls.enterClassContext(chromium())

    def open(self, *inputs):
        self.qnet("plan", *inputs, "-o", "plans")
        self.page.open(self.enterContext(review("plans", "-o", "out")))
        self.page.errors()

    def open_clip(self):
        """Gives the ids of the left face and the right."""
        make_clip("clip.mp4")
        self.open("clip.mp4")
        tracks = sorted(plan()["tracks"], key=lambda t: t["keyframes"][0]["box"][0])
        self.assertEqual(len(tracks), 2)
        return [track["id"] for track in tracks]

    def test_the_copy_has_what_was_spared_hidden_and_drawn(self):
        page = self.page
        left, right = self.open_clip()
        page.wait_for_faces()
        page.click(f'#cards [data-id="{left}"] .face')
        page.seek(8)
        x, y, width, height = tag_at(8)
        page.drag((x / WIDTH, y / HEIGHT), ((x + width) / WIDTH, (y + height) / HEIGHT))

        page.reload()
        self.assertEqual(
            sorted(page.texts("#cards .badge")), ["Hidden", "Hidden", "Spared"]
        )
        self.assertIn("Wrote 1 copy", page.write_copies())

        original, copy = read_clip("clip.mp4"), read_clip("out/clip.mp4")
        self.assertEqual(len(copy), N_FRAMES)
        for frame, pair in enumerate(zip(original, copy, strict=True)):
            with self.subTest(frame=frame):
                self.assertGreater(detail_left(*pair, LEFT_FACE), 0.8)
                self.assertLess(detail_left(*pair, RIGHT_FACE), 0.1)
                self.assertLess(detail_left(*pair, tag_at(frame)), 0.1)
        untouched = [t["id"] for t in plan()["tracks"] if not t.get("edited")]
        self.assertEqual(untouched, [right])
        files = [name for name in listing(".") if not name.endswith(".proof")]
        self.assertEqual(
            files, ["clip.mp4", "out/clip.mp4", "plans/clip.mp4.plan.json"]
        )
        self.assertEqual(page.errors(), [])

    def test_keys_trim_split_move_and_undo(self):
        page = self.page
        left, right = self.open_clip()
        before = plan()
        page.click(f'#boxes [data-id="{left}"]')
        page.press("h" + 3 * Keys.RIGHT + "i" + Keys.END + Keys.LEFT + "o")
        self.assertEqual(spans(), {left: (3, 14), right: (0, 15)})

        page.press(4 * Keys.LEFT + "x")
        (rest,) = spans().keys() - {left, right}
        self.assertEqual((spans()[left], spans()[rest]), ((3, 9), (10, 14)))
        self.assertEqual([track_with(i)["hide"] for i in (left, rest)], [False, True])

        x, y, width, height = track_with(rest)["keyframes"][0]["box"]
        page.press("d")
        self.assertGreater(track_with(rest)["keyframes"][0]["box"][0], x)
        page.press("z", holding=Keys.CONTROL)
        centre = (x + width / 2) / WIDTH, (y + height / 2) / HEIGHT
        page.drag(centre, (centre[0], centre[1] + 20 / HEIGHT))
        moved = track_with(rest)["keyframes"][0]["box"]
        np.testing.assert_allclose(moved, (x, y + 20, width, height), atol=1)

        after = plan()
        page.press("z" * 5, holding=Keys.CONTROL)
        self.assertEqual(plan(), before)
        page.press("y" * 5, holding=Keys.CONTROL)
        self.assertEqual(plan(), after)

        page.press(Keys.HOME + " ")
        page.wait_for(f'#picture[data-frame="{N_FRAMES - 1}"]')
        self.assertEqual(page.errors(), [])

    def test_a_track_is_trimmed_on_the_timeline_and_followed_back(self):
        page = self.page
        first = min(self.open_clip())
        page.press(Keys.DOWN)
        size = page.find("#timeline").size
        lane = 44 / size["height"]
        page.drag((1 - 16 / size["width"], lane), (0.47, lane), "#timeline")
        self.assertEqual(spans()[first], (0, 7))
        page.press("f")
        self.assertEqual(spans()[first], (0, 15))

        page.press("b", holding=Keys.SHIFT)
        self.assertEqual(len(spans()), 3)
        page.press(Keys.DELETE + Keys.DOWN + Keys.DELETE)
        self.assertEqual(len(spans()), 2)

    def test_every_face_of_a_crowd_can_be_reached(self):
        page = self.page
        self.open(shutil.copy(PORTRAIT, "a.jpg"))
        keyframes = [{"frame": 0, "box": [9, 9, 40, 40]}]
        tracks = [{"id": i, "hide": True, "keyframes": keyframes} for i in range(501)]
        Path("plans/a.jpg.plan.json").write_text(
            json.dumps(plan("a.jpg") | {"tracks": tracks})
        )
        page.reload()
        page.press("g")
        page.click("#sheet-pager > :last-child")
        page.click("#groups .face")
        page.click("#filters > :nth-child(3)")
        self.assertEqual(page.texts("#groups .card b"), ["Box 500"])

    def test_the_queue_leads_to_doubts_and_remembers_those_checked(self):
        def track(track_id, first, last, xs, **more):
            keyframes = [
                {"frame": frame, "box": [x, 50 * track_id, 40, 40]}
                for frame, x in zip((first, last), xs, strict=True)
            ]
            return (
                {"id": track_id, "hide": True, "score": 0.9}
                | more
                | {"keyframes": keyframes}
            )

        page = self.page
        self.open_clip()
        crossing = track(1, 0, 15, (300, 0), hide=False) | {"id": 5}
        tracks = [
            track(1, 0, 15, (0, 300), seen=[[0, 1], [10, 15]]),
            track(2, 4, 11, (100, 390)),
            track(3, 12, 14, (100, 100), score=0.4, best=13),
            crossing,
        ]
        path = Path("plans/clip.mp4.plan.json")
        path.write_text(json.dumps(plan() | {"tracks": tracks}))
        page.reload()

        visited = []
        page.press("n")
        while page.texts("#moments button"):
            title = page.find("#moments [aria-current=true] div").text.split("\n")[0]
            visited.append((title, page.find("#picture").get_attribute("data-frame")))
            page.press("k")
        expected = [
            ("Face 5 crosses face 1", "8"),
            ("Face 2 appears mid-picture", "3"),
            ("Face 1 is lost for 0.8 s", "5"),
            ("Face 3 is a weak sighting", "13"),
        ]
        self.assertEqual(visited, expected)
        page.reload()
        self.assertEqual(page.texts("#checked-count"), ["4 of 4 checked"])

    def test_a_box_lands_where_it_was_drawn_in_every_orientation(self):
        page = self.page
        noise = np.random.default_rng(1).integers(0, 256, (90, 120), np.uint8)
        Path("photos").mkdir()
        for orientation in range(1, 9):
            exif = Image.Exif()
            exif[0x0112] = orientation
            Image.fromarray(noise).save(f"photos/{orientation}.jpg", exif=exif)
        self.open("photos")
        page.press("v")
        for _ in range(8):
            page.drag((0.1, 0.2), (0.3, 0.4))
            page.press(Keys.PAGE_DOWN)
        self.assertIn("Wrote 8 copies", page.write_copies())

        for name in listing("photos"):
            with self.subTest(name):
                pair = [
                    ImageOps.exif_transpose(Image.open(f"{folder}/{name}")).convert("L")
                    for folder in ("photos", "out")
                ]
                width, height = pair[0].size
                drawn, other = (
                    (int(x * width), int(0.23 * height), 12, 12) for x in (0.13, 0.73)
                )
                self.assertLess(detail_left(*pair, drawn), 0.1)
                self.assertGreater(detail_left(*pair, other), 0.8)

    def test_names_stay_text_and_others_files_stay_until_replaced(self):
        page = self.page
        name = '<img src=x onerror=alert(1)> "é" & #1?.jpg'
        for folder in "photos", "out":
            Path(folder).mkdir()
        Image.open(PORTRAIT).reduce(3).save(f"photos/{name}")
        shutil.copy(f"photos/{name}", "photos/b.jpg")
        Path("out/b.jpg").write_text("mine")
        self.open("photos")
        page.wait_for_faces()
        self.assertEqual(page.texts(".group bdi"), [name, "b.jpg"])

        self.assertIn("Wrote 1 of 2 copies", page.write_copies())
        self.assertEqual(Path("out/b.jpg").read_text(), "mine")
        page.find("#copies-replace").click()
        page.wait_for("#copies[data-state=done]")
        self.assertEqual(Path("out/b.jpg").read_bytes(), Path("out", name).read_bytes())
        self.assertEqual(page.errors(), [])

    def test_a_plan_that_was_changed_elsewhere_is_not_overwritten(self):
        page = self.page
        self.open(shutil.copy(PORTRAIT, "a.jpg"))
        theirs = plan("a.jpg") | {"note": "theirs"}
        Path("plans/a.jpg.plan.json").write_text(json.dumps(theirs))
        page.find("#cards .face").click()
        wait_until(lambda: "changed outside this page" in page.find("#alert").text)
        self.assertEqual(plan("a.jpg"), theirs)

        page.find("#alert-action").click()
        page.settle()
        self.assertEqual(set(page.texts("#cards .badge")), {"Hidden"})


if __name__ == "__main__":
    unittest.main()
