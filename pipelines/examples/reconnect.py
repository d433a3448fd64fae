#!/usr/bin/python3
"""Prints a network camera's faces as JSON Lines, and connects again whenever the camera drops.

./reconnect.py rtsp://camera.local/stream
"""

import sys
import time

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst

Gst.init(None)
while True:
    # A pulled cable gives no error, only silence, which the watchdog turns into one.
    pipeline = Gst.parse_launch(
        "uridecodebin name=camera ! watchdog timeout=10000"
        " ! qnetdetect draw=none ! qnetjson ! fdsink sync=false"
    )
    pipeline.get_by_name("camera").set_property("uri", sys.argv[1])
    pipeline.set_state(Gst.State.PLAYING)
    while not pipeline.get_bus().timed_pop_filtered(
        Gst.SECOND, Gst.MessageType.ERROR | Gst.MessageType.EOS
    ):
        pass  # Python hears of Ctrl-C only between calls
    pipeline.set_state(Gst.State.NULL)
    print("The camera is away; trying again.", file=sys.stderr)
    time.sleep(1)
