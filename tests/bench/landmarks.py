#!/usr/bin/python3
"""Measures the default refiner: its error, its shake, and its cost in a live crowd.

Run it under `meson devenv`. The exit status is 1 if a figure misses its limit.
"""

import json
import sys

import numpy as np
from accuracy import BORDER, landmark_error
from element import DETECT, Gst, data, detect, feed, samples
from tracking import read_still, shake

PORTRAIT = "/usr/share/matplotlib/mpl-data/sample_data/grace_hopper.jpg"


def measure_error(**properties):
    """Each crop goes through an element of its own, as a picture does."""
    sides = " ".join(f"{side}=-{BORDER}" for side in ("left", "right", "top", "bottom"))
    rgb = "video/x-raw,format=RGBx"
    steps = f"jpegdec ! videoconvert ! {rgb} ! videobox {sides} ! {rgb} ! {DETECT}"
    errors = []
    for line in data("mtfl/dev.labels.jsonl").read_text().splitlines():
        label = json.loads(line)
        picture = data(f"mtfl/dev/{label['file']}").read_bytes()
        (faces,) = detect(feed([picture], "image/jpeg,parsed=true", steps), **properties)
        errors.append(landmark_error(label, faces))
    return np.median(errors)


def measure_cost(columns, rows):
    """The refiner's milliseconds a frame, in a live stream of a grid of portraits."""
    cells = [(128 * x, 150 * y) for x in range(columns) for y in range(rows)]
    places = " ".join(f"sink_{i}::xpos={x} sink_{i}::ypos={y}" for i, (x, y) in enumerate(cells))
    pipeline = Gst.parse_launch(
        f"compositor name=grid {places} ! video/x-raw,format=NV12"
        " ! imagefreeze is-live=true num-buffers=60 ! video/x-raw,framerate=60/1"
        " ! qnetdetect name=detect draw=none n-threads=1 overload=wait ! appsink name=sink"
        f" filesrc location={PORTRAIT} ! jpegdec ! videoscale ! video/x-raw,width=128,height=150"
        " ! tee name=copies" + " copies. ! queue ! grid." * len(cells)
    )
    for _ in samples(pipeline):
        pass
    return pipeline.get_by_name("detect").props.stats.get_value("refine-ms")


def report(name, value, limit=np.inf):
    print(f"{name:44} {value:6.2f}" + (f"  (at most {limit})" if limit < np.inf else ""))
    return value <= limit


def main():
    still = read_still()
    passed = [
        report("MTFL: landmark error in percent", measure_error(), 7),
        report("the same with refiner=none", measure_error(refiner="none")),
        report("noisy still: deviation in pixels", shake(still), 0.17),
        report("the same with refiner=none", shake(still, refiner="none")),
        report(
            "live: twenty faces' refining over one's", measure_cost(5, 4) / measure_cost(1, 1), 4
        ),
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
