"""Copies of pictures, as ImageMagick, FFmpeg and libheif see them."""

import os
import struct
import subprocess
import unittest
import zlib
from pathlib import Path

import media
import numpy as np
from media import FACE, HEIGHT, WIDTH, make_picture
from support import PATIENCE, PORTRAIT, QNET, CommandTest, json_lines

CORE = np.s_[55:88, 70:96]
MIRRORED_CORE = np.s_[55:88, WIDTH - 96 : WIDTH - 70]
CHEST = np.s_[150:, :]
# How a picture is stored under each of EXIF's orientations.
STORED = ("null", "hflip", "hflip,vflip", "vflip", "transpose=cclock_flip",
          "transpose=cclock", "transpose=clock_flip", "transpose=clock")  # fmt: skip


def run(*arguments):
    return subprocess.run(list(map(str, arguments)), check=True, capture_output=True).stdout


def facts(path, escapes="%m %wx%h %z %[channels]"):
    """A line for each page."""
    return run("identify", "-format", escapes + "\n", path).decode().splitlines()


def pages(path, *operators, size=(HEIGHT, WIDTH)):
    """Each page upright, as 16-bit RGBA."""
    raw = ("-colorspace", "sRGB", "-depth", "16", "-endian", "LSB", "rgba:-")
    pixels = run("convert", path, "-coalesce", "-auto-orient", *operators, *raw)
    return np.frombuffer(pixels, "<u2").reshape(-1, *size, 4).astype(int)


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def add_png_exif(path, orientation):
    png, chunk = Path(path).read_bytes(), png_chunk(b"eXIf", media.make_exif(orientation, b"secret"))
    Path(path).write_bytes(png[:33] + chunk + png[33:])


def grey_tiff(*depths_and_tags):
    """Pages of 16x16 that share one ramp of bytes."""
    content = b"II*\0" + struct.pack("<I", 264) + bytes(range(256))
    for number, (depth, more) in enumerate(depths_and_tags, 1):
        tags = {256: 16, 257: 16, 258: depth, 259: 1, 262: 1, 273: 8, 279: 32 * depth} | more
        content += struct.pack("<H", len(tags))
        content += b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
        content += struct.pack("<I", len(content) + 4 if number < len(depths_and_tags) else 0)
    return content


class Pictures(CommandTest):
    def setUp(self):
        super().setUp()
        make_picture("face.png", "format=rgb24")
        os.mkdir("in")

    def convert(self, name, *operators, coder=""):
        run("convert", "face.png", *operators, f"{coder}in/{name}")

    def copy_all(self, *options):
        result = self.redact("in", "-o", "out", "--method=fill", "--quiet", *options)
        self.assertEqual(result.stderr, "")
        return sorted(os.listdir("in"))

    def assert_copied(self, name, error, cores=(CORE,)):
        """Each page has a black face, and a chest within `error` of 255 levels on average."""
        # Animations use transparency for what stays as it was.
        kept = "%m %wx%h" if name in ("a.gif", "a.webp") else "%m %wx%h %z %[channels]"
        self.assertEqual(facts(f"out/{name}", kept), facts(f"in/{name}", kept))
        for before, after, core in zip(pages(f"in/{name}"), pages(f"out/{name}"), cores, strict=True):
            self.assertGreater(before[core][..., :3].mean(), 64 * 257)
            self.assertLess(after[core][..., :3].max(), 24 * 257)
            self.assertLessEqual(np.abs(after - before)[CHEST].mean() / 257, error)

    def test_lossless_formats_are_exact_outside_the_cover(self):
        deep = ("-depth", "16", "-gamma", "1.01")
        self.convert("deep.png", *deep, coder="PNG48:")
        self.convert("grey4.png", "-colorspace", "gray", "-depth", "4")
        self.convert("deep.tif", *deep)
        self.convert("planar.tif", "-interlace", "plane", "-define", "tiff:endian=msb")
        self.convert("float.tif", "-depth", "32", "-define", "quantum:format=floating-point", "-compress", "zip")  # fmt: skip
        self.convert("lossless.webp", "-define", "webp:lossless=true")
        self.convert("a.bmp", coder="BMP3:")
        self.convert("a.ppm")
        run("vips", "copy", "face.png", "in/tiled.tif[tile]")
        for name in self.copy_all():
            with self.subTest(name):
                self.assert_copied(name, 0)

    def test_lossy_formats_keep_their_colours_and_size(self):
        for sampling in ("4x1", "2x1", "2x2", "1x1"):
            self.convert(f"{sampling}.jpg", "-sampling-factor", sampling, "-quality", "80")
        self.convert("cmyk.jpg", "-colorspace", "CMYK")
        self.convert("a.webp", "-quality", "80")
        self.convert("a.gif")
        run("vips", "copy", "face.png", "in/jpeg-inside.tif[compression=jpeg]")
        run("heif-enc", "-q", "60", "face.png", "-o", "in/a.heic")
        run("heif-enc", "-A", "-q", "70", "face.png", "-o", "in/a.avif")
        for name in self.copy_all():
            with self.subTest(name):
                self.assert_copied(name, 3)
                self.assertLess(os.path.getsize(f"out/{name}"), 1.3 * os.path.getsize(f"in/{name}"))
        samplings = [facts(f"out/{s}.jpg", "%[jpeg:sampling-factor]") for s in ("2x2", "4x1", "1x1")]
        self.assertEqual(samplings, [["2x2,1x1,1x1"], ["1x1,1x1,1x1"], ["1x1,1x1,1x1"]])
        self.assertIn(b"ftypavif", Path("out/a.avif").read_bytes()[:16])

    def test_every_page_and_frame(self):
        mirrored = ("(", "face.png", "-flop", ")")
        self.convert("two.tif", *mirrored)
        for name in ("a.webp", "a.gif"):
            self.convert(name, *mirrored, "-set", "delay", "%[fx:30+20*t]", "-loop", "3")
        for name in self.copy_all():
            with self.subTest(name):
                self.assert_copied(name, 3, (CORE, MIRRORED_CORE))
                self.assertEqual(facts(f"out/{name}", "%T"), facts(f"in/{name}", "%T"))

    def test_animated_png(self):
        media.make_clip("in/a.png", "-f", "apng", "-plays", "3", filters="format=rgb24", seconds=0.3)
        self.copy_all()
        self.assertEqual(media.frame_times("out/a.png"), media.frame_times("in/a.png"))
        self.assertIn(b"acTL" + struct.pack(">II", 3, 3), Path("out/a.png").read_bytes())
        for (core,) in media.grey_frames("out/a.png", (70, 55, 26, 33)):
            self.assertEqual(max(core), 0)

    def test_animated_png_is_turned_as_its_tag_says(self):
        media.make_clip("in/a.png", "-f", "apng", filters=f"{STORED[5]},format=rgb24", seconds=0.2)
        add_png_exif("in/a.png", 6)
        self.redact("in", "-o", "out", "--method=fill")
        self.assertEqual(facts("out/a.png", "%wx%h"), [f"{WIDTH}x{HEIGHT}"])
        self.assertEqual(pages("out/a.png")[0][CORE][..., :3].max(), 0)
        self.assertNotIn(b"secret", Path("out/a.png").read_bytes())

    def test_animated_webp_keeps_its_orientation(self):
        self.convert("a.webp", "(", "face.png", "-flop", ")")
        webp, exif = bytearray(Path("in/a.webp").read_bytes()), media.make_exif(3)
        webp += b"EXIF" + struct.pack("<I", len(exif)) + exif
        struct.pack_into("<I", webp, 4, len(webp) - 8)
        webp[20] |= 8
        Path("in/a.webp").write_bytes(webp)
        self.copy_all("--search=once")
        self.assertEqual(run("vipsheader", "-f", "orientation", "out/a.webp"), b"3\n")

    def test_pages_that_differ(self):
        self.convert("a.tif", "(", "face.png", "-scale", "200%", "-colorspace", "gray", ")")
        self.copy_all()
        self.assertEqual(facts("out/a.tif"), facts("in/a.tif"))
        for page in ("out/a.tif[0]", "out/a.tif[1]"):
            self.assertEqual(pages(page, "-scale", f"{WIDTH}x{HEIGHT}")[0][CORE][..., :3].max(), 0)
        ids = [line["faces"][0]["id"] for line in json_lines(self.qnet("detect", "in").stdout)]
        self.assertEqual(ids, [1, 2])

    def test_each_page_keeps_its_own_depth(self):
        Path("in/a.tif").write_bytes(grey_tiff((1, {}), (8, {})))
        self.copy_all()
        np.testing.assert_array_equal(*(pages(f"{d}/a.tif", size=(16, 16)) for d in ("in", "out")))

    def test_reduced_versions_of_a_page_are_dropped(self):
        run("vips", "copy", "face.png", "in/a.tif[pyramid,tile,tile-width=32,tile-height=32]")
        self.copy_all()
        self.assertEqual(facts("out/a.tif"), facts("in/a.tif")[:1])

    def test_raw_file_is_not_taken_for_its_preview(self):
        Path("a.dng").write_bytes(grey_tiff((8, {50706: 0x401})))
        self.assertIn("camera's raw file", self.redact("a.dng", "-o", "out", status=1).stderr)

    def test_samples_that_fill_little_of_their_range(self):
        """Ten bits low in sixteen, and floats with a highlight."""
        grey = pages("face.png")[0][..., 1] / 65535
        lit = grey.astype("f4")
        lit[0, 0] = 500
        cases = {"ushort": (grey * 1023).astype("u2"), "float": lit}
        for kind, samples in cases.items():
            samples.tofile("raw")
            shape = ("--format", kind, "--interpretation", "grey16" if kind == "ushort" else "b-w")
            run("vips", "rawload", "raw", f"in/{kind}.tif", WIDTH, HEIGHT, 1, *shape)
        for name in self.copy_all():
            self.assertGreater(pages(f"in/{name}")[0][CORE][..., :3].max(), 0)
            self.assertEqual(pages(f"out/{name}")[0][CORE][..., :3].max(), 0, name)

    def test_faces_that_only_a_backdrop_shows(self):
        grey = ("-colorspace", "gray")
        self.convert("on-white.png", *grey, "-negate", "-background", "black", "-alpha", "shape", coder="PNG32:")  # fmt: skip
        self.convert("on-black.png", *grey, "-background", "white", "-alpha", "shape", coder="PNG32:")
        self.convert("faint.png", "-alpha", "set", "-channel", "A", "-evaluate", "set", "1%", coder="PNG32:")  # fmt: skip
        for name in self.copy_all():
            with self.subTest(name):
                (before,), (after,) = pages(f"in/{name}"), pages(f"out/{name}")
                self.assertTrue((after[CORE] == [0, 0, 0, 65535]).all())
                np.testing.assert_array_equal(after[CHEST][..., 3], before[CHEST][..., 3])

    def test_colour_under_transparency_is_cleared(self):
        clear = ("-alpha", "set", "-region", "40x40+0+0", "-alpha", "transparent", "+region")
        self.convert("a.png", *clear, coder="PNG32:")
        self.convert("a.webp", *clear, "-define", "webp:lossless=true")
        self.assertGreater(pages("in/a.png")[0][:40, :40].max(), 0)
        for name in self.copy_all():
            self.assert_copied(name, 0)
            self.assertEqual(pages(f"out/{name}")[0][:40, :40, 3].max(), 0)
        self.assertEqual(pages("out/a.png")[0][:40, :40].max(), 0)

    def test_profile_and_orientation_stay_and_nothing_else(self):
        make_picture("a.jpg", "transpose=cclock")
        media.add_exif("a.jpg", 6, b"secret")
        # JPEG allows a fill byte before any marker.
        jpeg = Path("a.jpg").read_bytes()
        Path("in/fill.jpg").write_bytes(jpeg[:2] + b"\xff" + jpeg[2:] + PORTRAIT.read_bytes())
        for name in ("p3.jpg", "p3.png", "p3.tif", "p3.webp", "p3.heic"):
            run("vips", "icc_transform", "face.png", f"in/{name}", "p3", "--input-profile", "srgb")
        self.convert("turned.tif", "-rotate", "90", "-orient", "LeftBottom", "-set", "comment", "secret")  # fmt: skip
        self.convert("comment.png", "-set", "comment", "secret")
        run("heif-enc", "-t", "64", "face.png", "-o", "in/thumbnail.heic")
        for name in self.copy_all():
            with self.subTest(name):
                self.assertEqual(facts(f"out/{name}", "%wx%h"), facts(f"in/{name}", "%wx%h"))
                if name.startswith("p3"):
                    profiles = (run("vipsheader", "-f", "icc-profile-data", f"{d}/{name}") for d in ("in", "out"))
                    self.assertEqual(*profiles)
                self.assertLess(pages(f"out/{name}")[0][CORE][..., :3].max(), 24 * 257)
                self.assertNotRegex(Path("out", name).read_bytes(), rb"secret|thmb")
        self.assertEqual(Path("out/fill.jpg").read_bytes().count(b"\xff\xd8\xff"), 1)

    def test_every_orientation_in_every_format(self):
        for number, filters in enumerate(STORED, 1):
            media.add_exif(make_picture(f"in/{number}.jpg", filters), number, b"secret")
            add_png_exif(make_picture(f"in/{number}.png", f"{filters},format=rgb24"), number)
            for extension in ("tif", "webp"):
                run("vips", "copy", f"in/{number}.jpg", f"in/{number}.{extension}")
        for name in self.copy_all("--search=once"):
            with self.subTest(name):
                run("vips", "autorot", f"out/{name}", "upright.png")
                (after,), (before,) = pages("upright.png"), pages("face.png")
                self.assertLess(after[CORE][..., :3].max(), 24 * 257)
                self.assertLess(np.abs(after - before)[CHEST].mean() / 257, 6)
                self.assertNotIn(b"secret", Path("out", name).read_bytes())

    def test_regions_are_in_the_picture_as_displayed(self):
        """The face is at the top left of what is displayed, however it is stored."""
        for number, filters in enumerate(STORED, 1):
            media.add_exif(make_picture(f"in/{number}.jpg", f"pad=400:300,{filters}"), number)
        corner = f"<<0,0,{WIDTH},{HEIGHT - 60}>>"
        for option, n_faces in (("--regions", 1), ("--exclude-regions", 0)):
            records = json_lines(self.qnet("detect", "in", "--search=once", option, corner).stdout)
            self.assertEqual([len(record["faces"]) for record in records], [n_faces] * 8)
        turns = [None, "horiz", "180", "vert", "ul-lr", "90r", "ur-ll", "90l"]
        self.assertEqual([record.get("orientation") for record in records], turns)

    def test_wider_than_the_engine_takes(self):
        """One face is where two tiles meet, and one in the second."""
        starts = (15800, 16900)
        run("vips", "embed", "face.png", "one.v", starts[0], 0, 17100, HEIGHT)
        run("vips", "insert", "one.v", "face.png", "in/a.png", starts[1], 0)
        options = ("--search=once", "--inference-size=0")
        (record,) = json_lines(self.qnet("detect", "in", *options).stdout)
        faces = sorted(record["faces"], key=lambda face: face["box"])
        self.assertEqual((record["width"], sorted(f["id"] for f in faces)), (17100, [1, 2]))
        self.copy_all(*options)
        for start, face in zip(starts, faces, strict=True):
            self.assertAlmostEqual(face["box"][0], start + FACE[0], delta=10)
            run("vips", "crop", "out/a.png", "part.png", start, 0, WIDTH, HEIGHT)
            self.assertEqual(pages("part.png")[0][CORE][..., :3].max(), 0)

    def test_limit_is_checked_from_the_header(self):
        def claim(name, offset, layout, *size):
            self.convert(name)
            content = bytearray(Path("in", name).read_bytes())
            struct.pack_into(layout, content, offset(content), *size)
            Path("in", name).write_bytes(content)

        claim("a.jpg", lambda jpeg: jpeg.index(b"\xff\xc0") + 5, ">HH", 20000, 30000)
        claim("a.gif", lambda _: 6, "<HH", 30000, 20000)
        claim("a.bmp", lambda _: 18, "<II", 30000, 20000)
        header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", 400_000_000, 1, 8, 0, 0, 0, 0))
        Path("in/a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", b""))
        messages = self.redact("in", "-o", "out", status=1).stderr
        self.assertEqual(messages.count("30000x20000 is past the limit of 300 megapixels"), 3, messages)
        self.assertIn("400000000x1 is past the limit", messages)

    def test_picture_past_the_limit_is_not_read_first(self):
        bmp = struct.pack("<IIIIiiHH", 1_800_000_054, 0, 54, 40, 30000, 20000, 1, 24)
        png = png_chunk(b"IHDR", struct.pack(">IIBBBBB", 30000, 20000, 8, 0, 0, 0, 0))
        jpeg = media.jpeg_segment(0xC0, struct.pack(">BHHB", 8, 20000, 30000, 1))
        for header, message in (
            (b"\xff\xd8" + jpeg, "30000x20000 is past the limit of 300 megapixels"),
            (b"\x89PNG\r\n\x1a\n" + png, "30000x20000 is past the limit of 300 megapixels"),
            (b"BM" + bmp, "30000x20000 is past the limit of 300 megapixels"),
            (b"P6\n30000 20000\n255\n", "30000x20000 is past the limit of 300 megapixels"),
            (b"P5\n17000 17000\n255\n", "17000x17000 is past FFmpeg's limit"),
        ):
            pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
            with self.subTest(header), subprocess.Popen([QNET, "detect", "-"], **pipes) as qnet:
                with self.assertRaises(BrokenPipeError):
                    for piece in (header, *[bytes(1 << 20)] * 32):
                        qnet.stdin.write(piece)
                self.assertIn(message, qnet.communicate(timeout=PATIENCE)[1].decode())

    def test_netpbm_picture_larger_than_8k(self):
        run("convert", "face.png", "-colorspace", "gray", "-resize", "1200%", "large.pgm")
        run("vips", "embed", "large.pgm", "a.pgm", 0, 0, 7000, 5500)
        (record,) = json_lines(self.qnet("detect", "a.pgm", "--search=once").stdout)
        self.assertEqual((record["width"], len(record["faces"])), (7000, 1))

    def test_jpeg_2000_loses_nothing(self):
        self.convert("a.jp2")
        self.copy_all()
        (before,), (after,) = pages("in/a.jp2"), pages("out/a.jp2")
        self.assertEqual(after[CORE][..., :3].max(), 0)
        np.testing.assert_array_equal(after[CHEST], before[CHEST])

    def test_truncated_jpeg_gives_its_top_and_a_warning(self):
        content = PORTRAIT.read_bytes()
        Path("a.jpg").write_bytes(content[: len(content) * 4 // 5])
        result = self.qnet("detect", "a.jpg", "--search=once")
        self.assertIn("a.jpg: truncated", result.stderr)
        self.assertEqual(len(json_lines(result.stdout)[0]["faces"]), 1)

    def test_truncated_animation_gives_its_frames_and_a_warning(self):
        self.convert("a.gif", "(", "face.png", "-flop", ")", "face.png")
        Path("a.gif").write_bytes(Path("in/a.gif").read_bytes()[:-3000])
        self.assertIn("a.gif: truncated", self.redact("a.gif", "-o", "out", "--search=once").stderr)
        self.assertGreaterEqual(len(facts("out/a.gif")), 2)

    def test_ycbcr_tiff_keeps_its_colours(self):
        ycbcr = ("-colorspace", "YCbCr", "-sampling-factor", "1x1")
        self.convert("tiled.tif", *ycbcr, "-define", "tiff:tile-geometry=64x64")
        self.convert("deep.tif", *ycbcr, "-depth", "16")
        self.convert("pages.tif", "face.png", *ycbcr, coder="TIFF64:")
        self.convert("turned.tif", "-rotate", "270", "-orient", "RightTop", *ycbcr)
        media.ffmpeg("-i", "face.png", "-pix_fmt", "yuv444p", "in/video-range.tif")
        (face,) = pages("face.png")
        for name in self.copy_all():
            with self.subTest(name):
                copies = pages(f"out/{name}")
                self.assertEqual(len(copies), len(facts(f"in/{name}")))
                for copy in copies:
                    self.assertEqual(copy[CORE][..., :3].max(), 0)
                    self.assertLessEqual(abs(copy[CHEST] - face[CHEST]).max(), 3 * 257)

    def test_ycbcr_tiff_in_planes_is_refused(self):
        # ImageMagick writes planes only for RGB, so two entries are rewritten.
        self.convert("a.tif", "-interlace", "plane", "-define", "tiff:endian=lsb")
        rgb, ycbcr = (262, 3, 1, 2, 0), (262, 3, 1, 6, 0)
        page_number, no_subsampling = (297, 3, 2, 0, 1), (530, 3, 2, 1, 1)
        tiff = Path("in/a.tif")
        for old, new in ((rgb, ycbcr), (page_number, no_subsampling)):
            tiff.write_bytes(tiff.read_bytes().replace(struct.pack("<HHIHH", *old), struct.pack("<HHIHH", *new)))
        self.assertIn("separate planes", self.redact("in", "-o", "out", status=1).stderr)

    def test_subsampled_tiff_of_a_video_frame(self):
        make_picture("in/a.tif", "format=yuv420p")
        self.copy_all()
        for folder in ("in", "out"):
            media.ffmpeg("-i", f"{folder}/a.tif", f"{folder}.png")
        (before,), (after,) = pages("in.png"), pages("out.png")
        self.assertEqual(facts("out/a.tif", "%m"), ["TIFF"])
        self.assertLess(after[CORE][..., :3].max(), 3 * 257)
        np.testing.assert_array_equal(after[CHEST], before[CHEST])

    def test_padded_gif_is_not_called_truncated(self):
        self.convert("a.gif")
        Path("in/a.gif").write_bytes(Path("in/a.gif").read_bytes() + bytes(16))
        self.copy_all("--search=once")
        self.assertEqual(len(facts("out/a.gif")), 1)

    def test_joined_pictures_that_cannot_be_parted_are_refused(self):
        make_picture("in/ffmpeg.tif")
        self.convert("pages.tif", "face.png", "-define", "tiff:endian=msb")
        self.convert("a.gif", "(", "face.png", "-flop", ")")
        run("vips", "copy", "face.png", "in/big.tif[bigtiff]")
        run("vips", "copy", "face.png", "in/pyramid.tif[tile,pyramid,subifd]")
        run("heif-enc", "face.png", "-o", "in/a.heic")
        self.convert("a.webp", "(", "face.png", "-flop", ")")
        whole = {name: Path("in", name).read_bytes() for name in self.copy_all("--search=once")}
        joined = {name: content * 2 for name, content in whole.items() if name != "a.webp"}
        animation = whole["a.webp"][: 8 + struct.unpack_from("<I", whole["a.webp"], 4)[0]]
        jpeg, png = PORTRAIT.read_bytes(), Path("face.png").read_bytes()
        joined |= {"a.webp": animation * 2, "jpeg-png": jpeg + png, "png-heic": png + whole["a.heic"]}
        joined["padded.gif"] = whole["a.gif"] + bytes(9) + whole["a.gif"]
        frames = ("-loop", 1, "-i", "face.png", "-frames", 3)
        joined["piped.gif"] = media.ffmpeg(*frames, "-f", "image2pipe", "-c:v", "gif", "-")
        for name, content in joined.items():
            with self.subTest(name):
                Path(name).write_bytes(content)
                self.assertIn("joined end to end", self.redact(name, "-o", "none", status=1).stderr)

    def test_marks_are_drawn_in_the_picture_s_own_depth(self):
        self.convert("a.png", "-depth", "16", "-gamma", "1.01", coder="PNG48:")
        self.qnet("detect", "in", "--annotate", "--color=0xffff00ff", "-o", "out")
        (before,), (after,) = pages("in/a.png"), pages("out/a.png")
        self.assertGreater((after == [65535, 0, 65535, 65535]).all(axis=2).sum(), 100)
        np.testing.assert_array_equal(after[CHEST], before[CHEST])


if __name__ == "__main__":
    unittest.main()
