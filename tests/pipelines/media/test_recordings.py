"""Copies of recordings, as FFmpeg's own programs see them."""

import os
import re
import struct
import unittest
from pathlib import Path

import media
from media import make_clip
from support import CommandTest, json_lines, listing

CORE = (70, 55, 26, 33)
CHEST = (0, 150, 160, 38)
X264 = ("-c:v", "libx264")


def hash_sounds(path):
    """For each sound track, its codec and a checksum of each packet."""
    packets = [item for item in media.probe(path)["packets_and_frames"] if item["type"] == "packet"]
    return [
        (track["codec_name"], [p["data_hash"] for p in packets if p["stream_index"] == track["index"]])
        for track in media.streams(path, "audio")
    ]


def video(path):
    return media.streams(path, "video")[0]


class Recordings(CommandTest):
    def copy(self, *names):
        options = ("--method=fill", "--search=once", "--quiet")
        return self.redact(*names, "-o", "out", *options).stderr

    def assert_only_face_gone(self, name, copy=None):
        before, after = (media.grey_frames(p, CORE, CHEST) for p in (name, copy or f"out/{name}"))
        for (_, chest), (core, new_chest) in zip(before, after, strict=True):
            self.assertLess(max(core), 24)
            self.assertLess(media.difference(chest, new_chest), 4)

    def test_containers_codecs_and_sound_stay(self):
        cases = {
            "pcm32.mov": ("-c:a", "pcm_s32le"),
            "latm.ts": (*X264, "-c:a", "aac", "-mpegts_flags", "latm"),
            "mp3-48k.flv": (*X264, "-c:a", "libmp3lame", "-ar", "48000"),
            "prores.mov": ("-c:v", "prores_ks", "-pix_fmt", "yuv422p10le", "-timecode", "01:00:00:00"),
            "av1.mp4": ("-c:v", "libaom-av1", "-cpu-used", "8", "-c:a", "libopus"),
            "lossless.mkv": ("-c:v", "ffv1", "-pix_fmt", "gbrp16le", "-c:a", "flac"),
            "raw.avi": ("-c:v", "rawvideo", "-pix_fmt", "bgr24"),
            "a.wmv": ("-q:v", "2"),
            "a.mpg": ("-r", "25", "-q:v", "2"),
        }
        first = make_clip("first.nut", "-c:v", "ffv1", "-c:a", "flac", seconds=0.5, sound=True)
        media.ffmpeg("-i", first, *(word for name, options in cases.items() for word in (*options, name)))
        self.assertEqual(self.copy(*cases), "")
        for name in cases:
            with self.subTest(name):
                copy = f"out/{name}"
                self.assert_only_face_gone(name)
                self.assertEqual(media.container(copy), media.container(name))
                self.assertEqual(hash_sounds(copy), hash_sounds(name))
                for key in ("codec_name", "pix_fmt"):
                    self.assertEqual(video(copy)[key], video(name)[key])
        self.assertEqual(*(video(path)["tags"]["timecode"] for path in ("prores.mov", "out/prores.mov")))
        content = Path("out/av1.mp4").read_bytes()
        self.assertLess(content.index(b"moov"), content.index(b"mdat"))

    def test_dnxhr_keeps_its_profile(self):
        codec = ("-c:v", "dnxhd", "-profile:v", "dnxhr_lb", "-pix_fmt", "yuv422p")
        self.copy(make_clip("a.mov", *codec, filters="pad=256:188", seconds=0.3))
        self.assert_only_face_gone("a.mov")
        self.assertEqual(video("out/a.mov")["profile"], "DNXHR LB")

    def test_packed_frames_are_all_kept(self):
        make_clip("a.avi", "-c:v", "libxvid", "-q:v", "3", "-bf", "2")
        self.assertIn("the copy is h264, not mpeg4", self.copy("a.avi"))
        self.assert_only_face_gone("a.avi")

    def test_bare_stream_keeps_its_rate(self):
        self.copy(make_clip("a.264"))
        self.assertEqual(video("out/a.264")["r_frame_rate"], video("a.264")["r_frame_rate"])

    def test_what_an_edit_list_hides_is_dropped(self):
        make_clip("whole.mp4", "-g", "100", seconds=4, sound=True)
        media.ffmpeg("-ss", "2", "-i", "whole.mp4", "-t", "1.5", "-c", "copy", "a.mp4")
        self.assertEqual(self.copy("a.mp4"), "")
        self.assertEqual(media.frame_times("out/a.mp4"), media.frame_times("a.mp4"))
        self.assertEqual(int(video("out/a.mp4")["nb_frames"]), len(media.frame_times("a.mp4")))
        heard, copied = (media.ffmpeg("-i", p, "-f", "s16le", "-") for p in ("a.mp4", "out/a.mp4"))
        self.assertEqual(len(copied), len(heard))
        self.assertLess(media.difference(copied[1::2], heard[1::2]), 2)
        stored = media.ffmpeg("-ignore_editlist", "1", "-i", "out/a.mp4", "-f", "s16le", "-")
        self.assertLessEqual(len(stored) - len(heard), 2 * 3 * 1024)

    def test_short_and_late_sound_tracks(self):
        make_clip("plain.mp4", "-r", "2", seconds=12, sound=True)
        inputs = ("-i", "plain.mp4", "-itsoffset", "10", "-f", "lavfi", "-i", "sine=880:d=1")
        tracks = ("-map", "0", "-map", "1", "-c:v", "copy", "-c:a", "aac", "-metadata:s:a:1", "language=fra")  # fmt: skip
        media.ffmpeg(*inputs, *tracks, "a.mp4", *tracks, "a.ts")
        self.assertEqual(self.copy("a.mp4", "a.ts"), "")
        for name in ("a.mp4", "a.ts"):
            self.assertEqual(hash_sounds(f"out/{name}"), hash_sounds(name))
            self.assertEqual(media.streams(f"out/{name}", "audio")[1]["tags"]["language"], "fra")

    def test_sound_that_the_container_cannot_take_is_encoded_in_step(self):
        """Cameras write plain samples into MP4, which FFmpeg 5 reads but does not write."""
        beep = ("-af", "volume=0:enable='lt(t,0.5)'", "-c:a", "pcm_mulaw")
        content = Path(make_clip("a.mov", *beep, sound=True)).read_bytes()
        Path("a.mp4").write_bytes(content.replace(b"ftypqt  ", b"ftypisom", 1))
        self.assertIn("is encoded as AAC", self.copy("a.mp4"))
        sounds = [media.ffmpeg("-i", path, "-f", "s8", "-") for path in ("a.mp4", "out/a.mp4")]
        before, after = (re.search(rb"[\x05-\x7f]", sound).start() for sound in sounds)
        self.assertAlmostEqual(after, before, delta=44)
        self.assertIn(len(sounds[1]) - len(sounds[0]), range(1025))

    def test_range_and_hdr_tags(self):
        make_clip("full.mp4", "-color_range", "pc", filters="format=yuvj420p", seconds=0.3)
        display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)"
        x265 = f"log-level=none:master-display={display}:max-cll=1000,400"
        make_clip("hdr.mp4", "-c:v", "libx265", "-x265-params", x265, "-pix_fmt", "yuv420p10le",
                  "-color_trc", "smpte2084", seconds=0.3)  # fmt: skip
        self.copy("full.mp4", "hdr.mp4")
        self.assert_only_face_gone("full.mp4")
        self.assertEqual(video("out/full.mp4")["color_range"], "pc")
        self.assertEqual(video("out/hdr.mp4")["color_transfer"], "smpte2084")
        copy = Path("out/hdr.mp4").read_bytes()
        self.assertIn(struct.pack(">8H", 13250, 34500, 7500, 3000, 34000, 16000, 15635, 16450), copy)
        self.assertIn(struct.pack(">HH", 1000, 400), copy)

    def test_mirroring_matrix(self):
        movie = bytearray(Path(make_clip("a.mp4", filters="vflip", seconds=0.3)).read_bytes())
        struct.pack_into(">i", movie, movie.index(b"tkhd") + 60, -0x10000)
        Path("a.mp4").write_bytes(movie)
        self.copy("a.mp4")
        self.assertEqual(video("out/a.mp4")["side_data_list"], video("a.mp4")["side_data_list"])
        record = json_lines(self.qnet("detect", "a.mp4", "--search=once").stdout)[0]
        self.assertEqual((record["orientation"], len(record["faces"])), ("vert", 1))

    def test_rotation_that_no_tag_can_keep(self):
        rotate = "h264_metadata=display_orientation=insert:rotate=90"
        make_clip("a.ts", *X264, "-bsf:v", rotate, filters="transpose=clock", seconds=0.3)
        self.assertIn("turned upright", self.copy("a.ts"))
        self.assert_only_face_gone(make_clip("upright.mp4", seconds=0.3), "out/a.ts")

    def test_captions_are_dropped(self):
        captions = b"\xb5\x00\x31GA94\x03\x41\xff\xfc\xc1\xc2\xff"
        message = b"\x00\x00\x01\x06\x04" + bytes([len(captions)]) + captions + b"\x80"
        plain = Path(make_clip("a.264", "-bf", "0", seconds=0.3)).read_bytes()
        Path("a.264").write_bytes(re.sub(rb"(?=\x00\x00\x01[\x41\x61\x65])", lambda _: message, plain))
        media.ffmpeg("-i", "a.264", "-c", "copy", "a.mp4", "-r", "25", "a.vob")
        self.copy("a.mp4", "a.vob")
        for name in ("a.mp4", "a.vob"):
            self.assertIn(b"GA94", Path(name).read_bytes())
            self.assertNotIn(b"GA94", Path("out", name).read_bytes())

    def test_tags_inside_vorbis_are_dropped(self):
        """The encoder's name stands for them, since FFmpeg puts no other there."""
        make_clip("a.mkv", "-c:a", "libvorbis", seconds=0.3, sound=True)
        self.assertIn(b"encoder=Lavc", Path("a.mkv").read_bytes())
        self.copy("a.mkv")
        self.assertNotIn(b"encoder=Lavc", Path("out/a.mkv").read_bytes())
        self.assertEqual(*(media.ffmpeg("-i", p, "-f", "s16le", "-") for p in ("a.mkv", "out/a.mkv")))

    def test_recordings_joined_end_to_end(self):
        part = Path(make_clip("part.ts", *X264, sound=True)).read_bytes()
        Path("a.ts").write_bytes(part * 2)
        self.copy("a.ts")
        times = media.frame_times("out/a.ts")
        self.assertEqual((len(times), times), (20, sorted(set(times))))
        self.assertAlmostEqual(times[-1] - times[0], 2, delta=0.2)

    def test_copy_is_about_the_input_s_size(self):
        media.ffmpeg("-f", "lavfi", "-i", "testsrc2=320x180:d=4", "-crf", "22", "a.mp4")
        self.copy("a.mp4")
        self.assertAlmostEqual(os.path.getsize("out/a.mp4") / os.path.getsize("a.mp4"), 1, delta=0.15)

    def test_large_frames_keep_their_codec_and_depth(self):
        """Their encoders are set up apart, to save memory."""
        large = "pad=2560:1600,format=yuv420p10le"
        for name, codec in (("a.mp4", "libx264"), ("b.mp4", "libx265")):
            options = ("-c:v", codec, "-preset", "ultrafast", "-x265-params", "log-level=none")
            make_clip(name, *options, filters=large, seconds=0.2)
            self.assertEqual(self.copy(name), "")
            self.assertEqual(media.frame_times(f"out/{name}"), media.frame_times(name))

    def test_limit(self):
        wide = ("-f", "lavfi", "-i", "color=size=16400x16:d=0.1")
        media.ffmpeg(*wide, "-c:v", "ffv1", "a.mkv", "-c:v", "mjpeg", "a.mjpeg")
        Path("a.y4m").write_bytes(b"YUV4MPEG2 W30000 H20000 F25:1\nFRAME\n" + bytes(9000))
        messages = self.qnet("detect", "a.mkv", "a.mjpeg", "a.y4m", status=1).stderr
        self.assertEqual(messages.count("16400x16 is past the limit of 16384"), 2, messages)
        self.assertIn("30000x20000 is past the limit of 16384", messages)

    def test_larger_than_8k_with_the_size_only_in_the_container(self):
        large = ("-f", "lavfi", "-i", "color=white:size=8202x4700:r=10:d=0.3,fade=in:0:3,format=gray")
        # The animation must be too long for FFmpeg to read it all while it probes.
        media.ffmpeg(*large, "-c:v", "ffv1", "a.mkv", "a.y4m", "-compression_level", "0", "a.apng")
        for name in ("a.mkv", "a.y4m", "a.apng"):
            with self.subTest(name):
                result = self.qnet("detect", name, "--search=once", "--quiet")
                self.assertEqual(result.stderr, "")
                self.assertEqual([record["width"] for record in json_lines(result.stdout)], [8202] * 3)

    def test_file_opens_no_other(self):
        make_clip("private.ts", *X264, seconds=0.3)
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nprivate.ts\n#EXT-X-ENDLIST\n"
        Path("hls.mp4").write_text(playlist)
        Path("concat.mp4").write_text("ffconcat version 1.0\nfile private.ts\n")
        messages = self.redact("hls.mp4", "concat.mp4", "-o", "out", status=1).stderr
        self.assertEqual(messages.count("cannot be decoded"), 2)
        self.assertEqual(listing("out"), [])


if __name__ == "__main__":
    unittest.main()
