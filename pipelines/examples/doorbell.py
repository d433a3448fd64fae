#!/usr/bin/python3
"""Rings for each visitor, and saves their best shot when they leave.

./doorbell.py
./doorbell.py 'filesrc location=clip.mp4 ! decodebin'
"""

import sys
import time
from pathlib import Path

import gi

gi.require_versions({"Gst": "1.0", "GstVideo": "1.0"})
from gi.repository import Gst, GstVideo


def on_message(_bus: Gst.Bus, message: Gst.Message) -> None:
    event = message.get_structure()
    if event.has_name("qnet-face-entered"):
        print(f"Ding dong! {event.get_value('present')} at the door", flush=True)
    elif event.has_name("qnet-face-left"):
        shot, caps = event.get_value("best-shot"), Gst.Caps.from_string("image/jpeg")
        jpeg = GstVideo.video_convert_sample(shot, caps, Gst.CLOCK_TIME_NONE).get_buffer()
        path = Path(f"{time.strftime('%F-%H%M%S')}-visitor-{event.get_value('id')}.jpg")
        path.write_bytes(jpeg.extract_dup(0, jpeg.get_size()))
        print(f"Saved {path}", flush=True)


def main(source: str = "v4l2src") -> None:
    Gst.init(None)
    pipeline = Gst.parse_launch(f"{source} ! qnetdetect events=true draw=none ! fakesink")
    bus = pipeline.get_bus()
    bus.enable_sync_message_emission()  # so that we hear of the visits that a stop ends
    bus.connect("sync-message::element", on_message)
    pipeline.set_state(Gst.State.PLAYING)
    try:
        ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
        while not (end := bus.timed_pop_filtered(Gst.SECOND // 10, ends)):
            pass  # Short waits let Ctrl-C through.
        if end.type == Gst.MessageType.ERROR:
            sys.exit(end.parse_error()[0].message)
    except KeyboardInterrupt:
        pass
    finally:
        pipeline.set_state(Gst.State.NULL)


if __name__ == "__main__":
    main(*sys.argv[1:2])
