"""Makes clips and pictures from the portrait, and measures them, with FFmpeg."""

import contextlib
import functools
import http.server
import json
import struct
import subprocess
import threading
import unittest
from pathlib import Path

from support import PORTRAIT

WIDTH, HEIGHT = 160, 188
FACE = (57, 38, 53, 66)  # x, y, width and height at that size
SCALE = f"scale={WIDTH}:{HEIGHT},setsar=1"
RATE = 10


@functools.cache
def has_element(name):
    return (
        subprocess.run(["gst-inspect-1.0", "--exists", name], check=False).returncode
        == 0
    )


def need(*elements):
    for name in elements:
        if not has_element(name):
            raise unittest.SkipTest(f"GStreamer has no {name}")


def ffmpeg(*arguments):
    command = ["ffmpeg", "-v", "fatal", "-nostdin", "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def make_clip(path, *options, filters=None, seconds=1, sound=False):
    """H.264 where the container takes it. `options` are FFmpeg's, for the output."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    graph = f"{SCALE},format=yuv420p,loop=-1:1" + (f",{filters}" if filters else "")
    tone = ["-f", "lavfi", "-i", "sine"] if sound else []
    video = ["-framerate", RATE, "-i", PORTRAIT]
    ffmpeg(
        *video, *tone, "-t", seconds, "-vf", graph, "-color_range", "tv", *options, path
    )
    return path


def make_long_clip(path, *options):
    """Four seconds whose bytes are spread evenly, so that half of the file is about half."""
    return make_clip(path, "-g", "1", *options, seconds=4, sound=True)


def turn_clip(stored, degrees, path):
    """Copies a clip with a tag that turns it anticlockwise."""
    if b"display_rotation" in ffmpeg("-h", "full"):
        ffmpeg("-display_rotation", degrees, "-i", stored, "-c", "copy", path)
    else:
        ffmpeg("-i", stored, "-c", "copy", "-metadata:s:v", f"rotate={degrees}", path)


def make_picture(path, filters="null"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    ffmpeg("-i", PORTRAIT, "-map_metadata", "-1", "-vf", f"{SCALE},{filters}", path)
    return path


def jpeg_segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def make_exif(orientation, extra=b""):
    """`extra` stands for a thumbnail or a position."""
    entry = struct.pack(">HHIHH", 0x0112, 3, 1, orientation, 0)
    return b"MM\0*" + struct.pack(">IH", 8, 1) + entry + bytes(4) + extra


def add_exif(path, orientation, extra=b""):
    """Puts an EXIF segment into a JPEG."""
    exif = b"Exif\0\0" + make_exif(orientation, extra)
    jpeg = Path(path).read_bytes()
    Path(path).write_bytes(jpeg[:2] + jpeg_segment(0xE1, exif) + jpeg[2:])


def probe(path):
    """All that ffprobe knows. Starting it is slow, so it runs once for each file."""
    return probe_version(Path(path).absolute(), Path(path).stat().st_mtime_ns)


@functools.cache
def probe_version(path, _):
    entries = "format:stream:stream_side_data:frame=stream_index,pts_time:packet=stream_index,data_hash"
    command = [
        "ffprobe",
        "-v",
        "fatal",
        "-of",
        "json",
        "-show_data_hash",
        "md5",
        "-show_entries",
    ]
    return json.loads(subprocess.check_output([*command, entries, path]))


def items(path, item_type, kind):
    """The packets or frames of the first track of that kind."""
    indexes = [stream["index"] for stream in streams(path, kind)[:1]]
    every = probe(path)["packets_and_frames"]
    return [
        item
        for item in every
        if item["type"] == item_type and item["stream_index"] in indexes
    ]


def streams(path, kind):
    return [s for s in probe(path)["streams"] if s["codec_type"] == kind]


def container(path):
    """Its name and, since FFmpeg gives these two the same, whether it is QuickTime and not MP4."""
    name = probe(path)["format"]["format_name"]
    return name, b"ftypqt" in Path(path).read_bytes()[:12]


def duration(path):
    """In seconds; None for a bare stream."""
    seconds = probe(path)["format"].get("duration")
    return seconds and float(seconds)


def rotation(path):
    side_data = streams(path, "video")[0].get("side_data_list", [])
    return next((item["rotation"] for item in side_data if "rotation" in item), 0)


def frame_times(path):
    return [
        float(frame.get("pts_time", "nan")) for frame in items(path, "frame", "video")
    ]


def sound_packets(path):
    """A checksum for each packet of the first sound track."""
    return [packet["data_hash"] for packet in items(path, "packet", "audio")]


def count_lost_packets(original, copy):
    """How many are missing from the ends; None unless the rest are the same."""
    lost = len(original) - len(copy)
    starts = range(lost + 1)
    return lost if any(original[i : i + len(copy)] == copy for i in starts) else None


def grey_frames(path, *boxes, filters="null"):
    """For each frame as a player shows it, the pixels in each box. The last box is the lowest."""
    width = max(x + w for x, _, w, _ in boxes)
    height = boxes[-1][1] + boxes[-1][3]
    graph = f"{filters},format=gray,crop={width}:{height}:0:0"
    pixels = ffmpeg(
        "-i", path, "-vsync", "passthrough", "-vf", graph, "-f", "rawvideo", "-"
    )

    def cut(start, x, y, w, h):
        rows = range(start + y * width + x, start + (y + h) * width, width)
        return b"".join(pixels[row : row + w] for row in rows)

    starts = range(0, len(pixels), width * height)
    return [[cut(start, *box) for box in boxes] for start in starts]


def count_magenta(path):
    pixels = ffmpeg("-i", path, "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
    colours = zip(pixels[0::3], pixels[1::3], pixels[2::3], strict=True)
    return sum(red > 200 and green < 80 and blue > 200 for red, green, blue in colours)


def difference(a, b):
    return sum(abs(p - q) for p, q in zip(a, b, strict=True)) / len(a)


def detail(pixels):
    """The mean step between neighbours."""
    return difference(pixels[1:], pixels[:-1])


@contextlib.contextmanager
def served(path, stall=False):
    """The file's URI on a loopback server, which with `stall` goes silent half way through."""
    content = Path(path).read_bytes()
    over = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if "/absent" in self.path:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Accept-Ranges", "none")
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if stall else content)
            if stall:
                over.wait()

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{Path(path).name}"
        finally:
            over.set()
            server.shutdown()
