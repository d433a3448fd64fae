"""Measures qnetframe: its cost beside `videocrop ! videoscale`, and its path on real clips.

    framing.py cost
    framing.py path CLIP PLOT.svg [PROPERTY=VALUE...]

Run it with Debian's Python, inside `meson devenv`.
"""

import json
import sys
import time
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst

PORTRAIT = "/usr/share/matplotlib/mpl-data/sample_data/grace_hopper.jpg"
FRAME_TIME = 10**9 // 30


def samples(description):
    pipeline = Gst.parse_launch(f"{description} ! appsink name=end sync=false max-buffers=2")
    pipeline.set_state(Gst.State.PLAYING)
    while sample := pipeline.get_by_name("end").emit("pull-sample"):
        yield sample
    pipeline.set_state(Gst.State.NULL)


def start_filter(description, caps):
    """A function that takes a buffer through the description, at the same size."""
    pipeline = Gst.parse_launch(
        f"appsrc name=start format=time ! {description} ! appsink name=end sync=false"
    )
    start, end = pipeline.get_by_name("start"), pipeline.get_by_name("end")
    start.props.caps = end.props.caps = caps
    pipeline.set_state(Gst.State.PLAYING)

    def run(buffer, keep_alive=pipeline):
        start.emit("push-buffer", buffer)
        return end.emit("pull-sample").get_buffer()

    return run


def cost():
    """The camera is in mid-move, its dearer state, and passes the same zoom of 1.5."""
    for pixels in ("I420", "NV12", "YUY2", "BGRx"):
        (sample,) = samples(
            f"filesrc location={PORTRAIT} ! jpegdec ! videobox left=-900 right=-508 top=-240"
            f" bottom=-240 ! videoconvert ! video/x-raw,format={pixels} ! qnetdetect draw=none"
        )
        caps = sample.get_caps()
        crop = "videocrop left=320 right=320 top=180 bottom=180 ! videoscale"
        filters = [start_filter(text, caps) for text in ("qnetframe settle-time=3000", crop)]
        times = [[], []]
        for index in range(80):
            for run, taken in zip(filters, times):
                buffer = sample.get_buffer().copy()
                buffer.pts = index * FRAME_TIME
                start = time.perf_counter()
                run(buffer)
                taken.append(time.perf_counter() - start)
        ours, theirs = (1000 * sorted(taken[40:])[20] for taken in times)
        print(f"{pixels}: {ours:.2f} ms against {theirs:.2f} ms, {ours / theirs:.2f} of it")


def faces_of(buffer):
    text = buffer.get_custom_meta("QnetFacesMeta").get_structure().get_string("json")
    return json.loads(text)


def centre(face):
    x, y, width, height = face["box"]
    return x + width / 2, y + height / 2


def path(clip, plot, *properties):
    """A face is framed from when it has been in the output for half a second."""
    source = f"uridecodebin uri={Path(clip).resolve().as_uri()} ! qnetdetect draw=none"
    shown_for, points, n_framed, n_left = {}, [], 0, 0
    for index, sample in enumerate(samples(source)):
        if index == 0:
            run = start_filter(" ".join(["qnetframe", *properties]), sample.get_caps())
        before = faces_of(sample.get_buffer())
        after = faces_of(run(sample.get_buffer().copy()))
        moved = {face["id"]: face for face in after["faces"]}
        width, height = before["width"], before["height"]
        for face in before["faces"]:
            x, y = centre(face)
            twin = moved.get(face["id"])
            u, v = centre(twin) if twin else (-1, -1)
            inside = 0 <= u <= width and 0 <= v <= height
            if shown_for.get(face["id"], 0) >= 15 and 0 <= x <= width and 0 <= y <= height:
                n_framed += 1
                n_left += not inside
            shown_for[face["id"]] = shown_for.get(face["id"], 0) + 1 if inside else 0
            points.append((index, x / width, "#d55e00"))
            if twin:
                size = face["box"][2] / twin["box"][2]
                left = (x - u * size) / width
                points += [(index, left, "#0072b2"), (index, left + size, "#0072b2")]
    dots = "".join(
        f'<circle cx="{1000 * i / index:.1f}" cy="{400 * y:.1f}" r="1.2" fill="{colour}"/>'
        for i, y, colour in points
    )
    Path(plot).write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="1000" height="400">{dots}</svg>'
    )
    print(f"{n_left} of {n_framed} framed faces' centres were outside the output")


if __name__ == "__main__":
    Gst.init(None)
    {"cost": cost, "path": path}[sys.argv[1]](*sys.argv[2:])
