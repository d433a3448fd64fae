"""qnet redact: what a copy hides, what it keeps, and what it leaves behind."""

import unittest
from pathlib import Path

import media
from media import FACE, make_clip, make_picture
from support import PORTRAIT, CommandTest

CORE = (70, 55, 26, 33)  # the middle of the face
CHEST = (0, 150, 160, 38)
GAPS = "select='not(between(n,3,28))*not(eq(n,32))'"


class Redact(CommandTest):
    def copy(self, source, *options):
        """Redacts, checks that only the face has gone from every frame, and gives the messages."""
        messages = self.redact(source, "-o", "out", "--quiet", *options).stderr
        copy = f"out/{source}"
        frames = [media.grey_frames(path, CORE, CHEST) for path in (source, copy)]
        for (face, chest), (new_face, new_chest) in zip(*frames, strict=True):
            self.assertLess(media.detail(new_face), media.detail(face) / 3)
            self.assertLess(media.difference(new_chest, chest), 4)
        return messages

    def assert_kept(self, source, *keys):
        """The copy is like the source in timing, in sound, and in these facts of the video."""
        self.assertEqual(self.copy(source), "")
        copy = f"out/{source}"
        for before, after in zip(
            media.frame_times(source), media.frame_times(copy), strict=True
        ):
            self.assertAlmostEqual(before, after, delta=0.0011)
        self.assertAlmostEqual(
            media.duration(source), media.duration(copy), delta=1 / media.RATE
        )
        self.assertEqual(media.rotation(source), media.rotation(copy))
        lost = media.count_lost_packets(
            media.sound_packets(source), media.sound_packets(copy)
        )
        self.assertIn(lost, range(4))
        (before,), (after,) = (
            media.streams(source, "video"),
            media.streams(copy, "video"),
        )
        for key in ("codec_name", "width", "height", "pix_fmt", *keys):
            self.assertEqual(before[key], after[key], key)
        self.assertEqual(media.container(source), media.container(copy))

    def test_containers_with_sound(self):
        cases = {
            "a.mp4": [],
            "a.mov": ["-c:a", "pcm_s16le"],
            "a.mkv": ["-c:a", "flac"],
            "a.flv": ["-c:v", "libx264", "-bf", "0", "-c:a", "aac"],
            "vp8.webm": ["-c:v", "libvpx", "-c:a", "libvorbis"],
            "vp9.webm": ["-cpu-used", "8"],
        }
        for name, options in cases.items():
            with self.subTest(name):
                self.assert_kept(make_clip(name, *options, sound=True))

    def test_containers_with_their_own_clock(self):
        for name in ("a.ts", "a.avi", "a.264"):
            with self.subTest(name):
                self.assertEqual(
                    self.copy(make_clip(name, "-c:v", "libx264", "-bf", "0")), ""
                )
                self.assertEqual(media.container(name), media.container(f"out/{name}"))

    def test_variable_rate(self):
        for name in ("a.mp4", "a.mkv"):
            with self.subTest(name):
                options = ["-vsync", "vfr", "-c:a", "aac"]
                self.assert_kept(
                    make_clip(name, *options, filters=GAPS, seconds=3.5, sound=True)
                )

    def test_ten_bits_colour_and_pixel_aspect(self):
        hlg = [
            "-color_primaries",
            "bt2020",
            "-color_trc",
            "arib-std-b67",
            "-colorspace",
            "bt2020nc",
        ]
        keys = [
            "color_primaries",
            "color_transfer",
            "color_space",
            "sample_aspect_ratio",
        ]
        codecs = {
            "x264enc": ["libx264"],
            "x265enc": ["libx265", "-x265-params", "log-level=none"],
        }
        for encoder, codec in codecs.items():
            with self.subTest(encoder):
                filters = "format=yuv420p10le,setsar=16/15"
                self.assert_kept(
                    make_clip(f"{encoder}.mp4", *hlg, "-c:v", *codec, filters=filters),
                    *keys,
                )

    def test_size_that_changes(self):
        parts = [
            make_clip(
                f"{n}.ts",
                "-c:v",
                "libx264",
                "-bf",
                "0",
                filters=f"scale={n}*iw:-2",
                seconds=0.5,
            )
            for n in (1, 2)
        ]
        Path("parts").write_text("".join(f"file {part}\n" for part in parts))
        media.ffmpeg("-f", "concat", "-i", "parts", "-c", "copy", "a.mkv")
        result = self.redact("a.mkv", "-o", "out", "--method=fill")
        self.assertIn("scaled to the first, 160x188", result.stderr)
        frames = media.grey_frames("out/a.mkv", CORE)
        self.assertEqual([max(core) < 16 for (core,) in frames], [True] * 10)

    def test_full_range(self):
        self.assert_kept(
            make_clip("a.mkv", "-color_range", "pc", filters="format=yuvj420p")
        )

    def test_rotation(self):
        turns = {90: "transpose=clock", 180: "hflip,vflip", 270: "transpose=cclock"}
        for degrees, filters in turns.items():
            with self.subTest(degrees):
                name = f"{degrees}.mov" if degrees == 180 else f"{degrees}.mp4"
                stored = make_clip(
                    "stored.mp4", filters=filters, seconds=0.3, sound=True
                )
                media.turn_clip(stored, degrees, name)
                self.assertNotEqual(media.rotation(name), 0)
                self.assert_kept(name)

    def test_no_location_cover_or_second_video(self):
        make_clip("plain.mp4", sound=True)
        tags = [
            "-metadata",
            "location=+48.8577+002.2950/",
            "-metadata",
            "comment=secret",
        ]
        two_videos = [
            "-i",
            "plain.mp4",
            "-map",
            "0",
            "-map",
            "0:v",
            "-c",
            "copy",
            *tags,
        ]
        media.ffmpeg(
            "-i", PORTRAIT, "-i", "plain.mp4", "-map", "1", "-map", "1:v", "-map", "0", "-c",
            "copy", "-disposition:v:2", "attached_pic", *tags, "a.mp4",
        )  # fmt: skip
        media.ffmpeg(
            *two_videos,
            "-attach",
            PORTRAIT,
            "-metadata:s:t",
            "mimetype=image/jpeg",
            "a.mkv",
        )
        for name in ("a.mp4", "a.mkv"):
            with self.subTest(name):
                self.assertEqual(len(media.streams(name, "video")), 3)
                messages = self.redact(name, "-o", "out").stderr
                self.assertIn("leaves out 1 further video", messages)
                kinds = media.probe(f"out/{name}")["streams"]
                self.assertEqual([s["codec_type"] for s in kinds], ["video", "audio"])
                for path, present in ((name, True), (f"out/{name}", False)):
                    content = Path(path).read_bytes()
                    self.assertEqual(b"secret" in content, present)
                    self.assertEqual(
                        PORTRAIT.read_bytes()[2000:2100] in content, present
                    )
                    self.assertEqual("48.85" in str(media.probe(path)), present)

    def test_no_tags_in_the_headers_of_sound(self):
        for codec in ("libvorbis", "libopus", "flac", "libspeex"):
            with self.subTest(codec):
                options = [
                    "-c:v",
                    "libtheora",
                    "-c:a",
                    codec,
                    "-metadata",
                    "location=secret",
                ]
                name = make_clip(f"{codec}.ogv", *options, sound=True)
                self.assertEqual(Path(name).read_bytes().count(b"secret"), 2)
                self.redact(name, "-o", "out")
                self.assertNotIn(b"secret", Path("out", name).read_bytes())
                lost = media.count_lost_packets(
                    media.sound_packets(name), media.sound_packets(f"out/{name}")
                )
                self.assertIn(lost, range(4))

    def test_jpeg_keeps_its_orientation_and_nothing_else(self):
        thumbnail = Path(make_picture("thumbnail.jpg")).read_bytes()
        make_picture("a.jpg", "transpose=cclock")
        media.add_exif("a.jpg", 6, b"GPS secret" + thumbnail)
        with open("a.jpg", "ab") as file:
            file.write(thumbnail)
        self.assertEqual(self.copy("a.jpg"), "")
        content = Path("out/a.jpg").read_bytes()
        self.assertEqual(content.count(b"\xff\xd8\xff"), 1)
        self.assertNotIn(b"secret", content)
        self.assertEqual(media.streams("out/a.jpg", "video")[0]["width"], media.HEIGHT)

    def test_png_is_exact_outside_the_cover(self):
        self.copy(make_picture("a.png", "crop=159:187:0:0,pad=161:189"))
        self.assertEqual(
            media.grey_frames("a.png", CHEST), media.grey_frames("out/a.png", CHEST)
        )

    def test_gif_at_a_variable_rate(self):
        make_clip("a.gif", "-vsync", "vfr", filters=f"format=rgb24,pad=161:189,{GAPS},noise=alls=4:allf=t", seconds=3.5)
        self.assertEqual(self.copy("a.gif"), "")
        self.assertEqual(media.frame_times("a.gif"), media.frame_times("out/a.gif"))

    def test_video_with_alpha_keeps_it(self):
        options = ["-c:v", "libvpx", "-auto-alt-ref", "0", "-pix_fmt", "yuva420p"]
        self.assertEqual(self.copy(make_clip("a.webm", *options)), "")
        tags = media.streams("out/a.webm", "video")[0]["tags"]
        self.assertIn(("alpha_mode", "1"), [(key.lower(), value) for key, value in tags.items()])

    def test_options(self):
        make_picture("a.jpg")
        self.redact(
            "a.jpg", "-o", "fill", "--method=fill", "--shape=box", "--quality=100"
        )
        self.assertLess(max(media.grey_frames("fill/a.jpg", FACE)[0][0]), 8)
        self.redact(
            "a.jpg", "-o", "poor", "--method=fill", "--shape=box", "--quality=20"
        )
        self.assertLess(
            Path("poor/a.jpg").stat().st_size * 3, Path("fill/a.jpg").stat().st_size
        )

    def test_regions_are_in_square_pixels(self):
        """The face is on the right, which is beyond the stored width."""
        make_clip("a.mp4", filters="pad=320:ih:160,scale=160:ih,setsar=2")
        core = (CORE[0] // 2 + 80, CORE[1], CORE[2] // 2, CORE[3])
        for option in ("--regions=<<170,0,150,188>>", "--exclude-regions=<<0,0,160,188>>"):
            self.redact("a.mp4", "-fo", "out", "--method=fill", option)
            frames = media.grey_frames("out/a.mp4", core)
            self.assertEqual([max(core) < 16 for (core,) in frames], [True] * 10)

    def test_regions_that_miss_the_picture(self):
        command = ("redact", make_picture("a.png"), "-o", "out")
        result = self.qnet(*command, "--regions=<<500,0,90,90>>", status=1)
        self.assertIn("outside the picture", result.stderr)
        self.assertFalse(Path("out/a.png").exists())

    def test_only_once_reduces_a_pictures_search(self):
        make_picture("a.png", "pad=1600:1200")
        for search in ("auto", "sweep", "deep-sweep"):
            options = (f"--search={search}", "--inference-size=32", "--method=fill")
            self.redact("a.png", "-fo", "out", *options)
            ((core,),) = media.grey_frames("out/a.png", CORE)
            self.assertLess(max(core), 16)

    def test_missed_frames_stay_covered(self):
        """The face is blanked in frames 0 to 4 and 10 to 14, so no detector can see it there."""
        x, y, width, height = FACE
        blank = f"drawbox={x}:{y}:{width}:{height}:white:fill:enable='lt(mod(n,10),5)'"
        make_clip("a.mp4", filters=blank, seconds=2)
        self.redact("a.mp4", "-o", "out", "--method=fill")
        frames = media.grey_frames("out/a.mp4", CORE)
        self.assertEqual([max(core) < 16 for (core,) in frames], [True] * 20)


if __name__ == "__main__":
    unittest.main()
