#!/usr/bin/python3
"""Prints the faces that a camera sees, with plain PyGObject.

./camera_app.py
./camera_app.py 'filesrc location=clip.mp4 ! decodebin'
"""

import json
import sys

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst


def on_sample(sink: Gst.Element) -> Gst.FlowReturn:
    """Runs on the streaming thread. The sample's buffer holds the frame's pixels too."""
    sample = sink.emit("pull-sample")
    if sample is None:
        return Gst.FlowReturn.FLUSHING
    meta = sample.get_buffer().get_custom_meta("QnetFacesMeta")
    for face in json.loads(meta.get_structure().get_string("json"))["faces"]:
        x, y, width, height = face["box"]
        line = f"face {face['id']}: {width:.0f}x{height:.0f} at {x:.0f},{y:.0f}"
        if nose := face["landmarks"].get("nose"):
            line += f", nose at {nose[0]:.0f},{nose[1]:.0f}"
        print(line)
    return Gst.FlowReturn.OK


def main(source: str = "v4l2src") -> None:
    Gst.init(None)
    pipeline = Gst.parse_launch(
        f"{source} ! qnetdetect draw=none ! appsink name=sink sync=false emit-signals=true"
    )
    pipeline.get_by_name("sink").connect("new-sample", on_sample)
    pipeline.set_state(Gst.State.PLAYING)
    try:
        end = None
        while end is None:  # Short waits let Ctrl-C through.
            end = pipeline.get_bus().timed_pop_filtered(
                Gst.SECOND // 10, Gst.MessageType.EOS | Gst.MessageType.ERROR
            )
    finally:
        pipeline.set_state(Gst.State.NULL)
    if end.type == Gst.MessageType.ERROR:
        sys.exit(end.parse_error()[0].message)


if __name__ == "__main__":
    main(*sys.argv[1:2])
