"""Runs qnetdetect for the accuracy and tracking benchmarks."""

import json
import os
import sys
import time
from pathlib import Path

import gi
import numpy as np

gi.require_version("Gst", "1.0")
from gi.repository import Gst

Gst.init(None)


def data(name):
    """The path of `name` under QNET_TEST_DATA."""
    path = Path(os.environ.get("QNET_TEST_DATA", ""), name)
    if not path.exists():
        sys.exit(f"QNET_TEST_DATA must name a folder that has {name}")
    return path


def overlaps(box, boxes, extra=0):
    """The IoU of a box with each of `boxes`, counting sides `extra` pixels longer."""
    box, boxes = np.asarray(box, float), np.asarray(boxes, float).reshape(-1, 4)
    size, sizes = box[2:] + extra, boxes[:, 2:] + extra
    ends = np.minimum(box[:2] + size, boxes[:, :2] + sizes)
    shared = (ends - np.maximum(box[:2], boxes[:, :2])).clip(0).prod(axis=1)
    return shared / (size.prod() + sizes.prod(axis=1) - shared)


def samples(pipeline):
    """Plays a pipeline to its end, and yields what reaches its appsink `sink`."""
    sink, bus = pipeline.get_by_name("sink"), pipeline.get_bus()
    pipeline.set_state(Gst.State.PLAYING)
    try:
        while True:
            if message := bus.pop_filtered(Gst.MessageType.ERROR):
                sys.exit(f"{message.src.name}: {message.parse_error()[0].message}")
            if sample := sink.emit("try-pull-sample", Gst.SECOND // 10):
                yield sample
            elif sink.props.eos:
                return
    finally:
        pipeline.set_state(Gst.State.NULL)


def contents(sample):
    buffer = sample.get_buffer()
    return buffer.extract_dup(0, buffer.get_size())


def clip(path, rest):
    """A pipeline that decodes a file's video into `rest`."""
    pipeline = Gst.parse_launch(f"filesrc name=file ! decodebin ! video/x-raw ! {rest}")
    pipeline.get_by_name("file").props.location = str(path)
    return pipeline


def feed(payloads, caps, rest):
    """A pipeline that sends byte strings into `rest`, 30 to the second."""
    pipeline = Gst.parse_launch(f"appsrc name=source format=time ! {rest}")
    source, numbered = pipeline.get_by_name("source"), enumerate(payloads)

    def push(*_):
        index, payload = next(numbered, (None, None))
        if payload is None:
            source.emit("end-of-stream")
            return
        buffer = Gst.Buffer.new_wrapped(payload)
        buffer.pts = index * Gst.SECOND // 30
        source.emit("push-buffer", buffer)

    source.props.caps = Gst.Caps.from_string(f"{caps},framerate=30/1")
    source.connect("need-data", push)
    return pipeline


DETECT = "qnetdetect name=detect draw=none ! qnetjson ! appsink name=sink sync=false"


def detect(pipeline, **properties):
    """Each frame's faces, from a pipeline that ends in DETECT."""
    element = pipeline.get_by_name("detect")
    for name, value in properties.items():
        element.set_property(name, value)
    return [json.loads(contents(sample))["faces"] for sample in samples(pipeline)]


def detect_timed(pipeline, **properties):
    """The same on one thread, with the element's CPU seconds after the frame that sets it up."""
    element, marks = pipeline.get_by_name("detect"), []

    def mark(*_):
        marks.append(time.thread_time())
        return Gst.PadProbeReturn.OK

    for pad in element.pads:
        pad.add_probe(Gst.PadProbeType.BUFFER, mark)
    frames = detect(pipeline, n_threads=1, **properties)
    return frames, sum(marks[3::2]) - sum(marks[2::2])
