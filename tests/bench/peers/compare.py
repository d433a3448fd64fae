"""Times qnet beside its peers, and prints the results as Markdown. `run` sets this up."""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import networks
import ours
import report
import resources
import shapes
import theirs
import timing
from contests import (
    CLOSE_UP,
    CROWD,
    DATA,
    THREADS,
    YUNET,
    contest,
    fastest,
    frame,
    pixels,
)
from report import Row
from timing import Result, isolated, race

# One pass of the small network, which is the work that FaceDetectorYN does.
ONE_PASS = "model=yunet refiner=none search=once"


def summed(results):
    """A result whose least and median are the sums of theirs."""
    least, median = sum(r.least for r in results), sum(r.median for r in results)
    return Result(
        results[0].name,
        [least, median, median],
        {"exact": all(r.facts.get("exact") for r in results)},
    )


def convolutions(folder):
    listed = shapes.read(DATA / "nntest/mobilenet_v1_conv_shapes.json")
    makers = {
        "qnet": partial(ours.convolution, quantised=False),
        "qnet, full range": partial(ours.convolution, quantised=True),
        "oneDNN": theirs.onednn_convolution,
        "ONNX Runtime u8s8": partial(theirs.ort_convolution, unsigned_weights=False),
        "ONNX Runtime u8u8": partial(theirs.ort_convolution, unsigned_weights=True),
    }
    for threads in THREADS:
        races = [
            race(
                {
                    name: partial(make, shape, threads=threads)
                    for name, make in makers.items()
                }
            )
            for shape in listed
        ]
        report.table(
            [
                f"shape, {threads} thread(s)",
                *makers,
                "oneDNN / qnet",
                "qnet's error",
                "oneDNN's error",
            ],
            (
                [
                    shape.name,
                    *(f"{result.least:.4f}" for result in results),
                    f"{results[2].least / results[0].least:.2f}",
                    *(f"{results[i].facts['error']:.2%}" for i in (0, 2)),
                ]
                for shape, results in zip(listed, races, strict=True)
            ),
        )
        own, full, *peers = (summed(column) for column in zip(*races, strict=True))
        worst = min(races, key=lambda results: results[2].least / results[0].least)
        yield Row("MobileNet shapes, summed", threads, own, peers[0], 1.1)
        yield Row("MobileNet shapes, the worst", threads, worst[0], worst[2], 0.9)
        yield Row(
            "MobileNet shapes, full range",
            threads,
            full,
            fastest([p for p in peers if p.facts["exact"]]),
            1.15,
        )


def elements(folder):
    crowd, close_up = frame(CROWD, 1920, 1080, "NV12"), frame(CLOSE_UP, 640, 480, "RGB")
    for threads in THREADS:
        detect = f"qnetdetect overload=wait n-threads={threads}"
        scale = f"videoscale n-threads={threads} ! videoconvert n-threads={threads}"
        work = "1080p element less network"
        qnet, peers = contest(
            work,
            threads,
            {
                "qnet": partial(
                    ours.element,
                    f"{detect} {ONE_PASS} threshold=0.3 max-faces=8",
                    *crowd,
                    less_network=True,
                ),
                "videoscale ! videoconvert": partial(
                    ours.element,
                    f"{scale} ! capsfilter caps=video/x-raw,format=RGB,width=640,height=360",
                    *crowd,
                ),
            },
        )
        yield Row(work, threads, qnet, peers[0], 1)

        qnet, (one_pass, *peers) = contest(
            "640x480 element",
            threads,
            {
                "qnet": partial(ours.element, detect, *close_up),
                "qnet, one pass": partial(
                    ours.element, f"{detect} {ONE_PASS}", *close_up
                ),
                "FaceDetectorYN": partial(
                    theirs.face_detector_yn, YUNET, pixels(CLOSE_UP, 640, 480), threads
                ),
                "facedetect": partial(theirs.facedetect, *close_up, threads),
            },
        )
        yield Row("640x480 element, OpenCV", threads, qnet, peers[0], 5)
        yield Row("640x480 one pass, OpenCV", threads, one_pass, peers[0], 5)
        yield Row("640x480 one pass, facedetect", threads, one_pass, peers[1], 12)


def scaling(folder):
    picture = pixels(CROWD, 640, 384)
    makers = {
        f"qnet, {n} thread(s)": partial(ours.network, "yunet", picture, n)
        for n in (2, 1)
    }
    two, (one,) = contest("yunet, 640x384", "1 and 2", makers)
    yield Row("yunet, two threads over one", 2, two, one, 1.75)

    own_size = (
        f"qnetdetect {ONE_PASS} overload=wait inference-size=0 n-threads=1 draw=none"
    )
    sizes = ((320, 240), (640, 480), (1280, 720), (1920, 1080), (3840, 2160))
    frames = [frame(CROWD, *size, "NV12") for size in sizes]
    results = race(
        {caps: partial(ours.element, own_size, caps, raw) for caps, raw in frames}
    )
    rows = []
    for (width, height), result, source in zip(sizes, results, frames, strict=True):
        megapixels, memory = (
            width * height / 1e6,
            isolated(resources.stream_mb, own_size, *source, 2)[1],
        )
        rows.append(
            [
                f"{width}x{height}",
                *(
                    f"{value:.2f}"
                    for value in (
                        result.least,
                        result.least / megapixels,
                        memory,
                        memory / megapixels,
                    )
                ),
            ]
        )
    report.table(
        ["inference-size=0", "ms", "ms a megapixel", "MB", "MB a megapixel"], rows
    )


def measure_costs(settings, crowd):
    """Yields each cost's name and figure."""
    detect = f"qnetdetect overload=wait {settings}"
    for threads in THREADS:
        flat_out, slow, idle = isolated(
            resources.cpu_ms, f"{detect} n-threads={threads}", *crowd
        )
        yield (
            f"CPU ms a frame flat out / at 5 fps, {threads} thread(s)",
            f"{flat_out:.2f} / {slow:.2f} ({slow / flat_out:.2f}x)",
        )
        yield f"CPU ms in an idle second, {threads} thread(s)", f"{idle:.2f}"
    first, *further = isolated(resources.stream_mb, detect, *crowd, 5)
    yield (
        "MB for the first stream / each further one",
        f"{first:.1f} / {max(further):.1f}",
    )
    yield "ms to the first result", f"{isolated(resources.start_ms, detect, *crowd):.1f}"


def costs(folder):
    crowd = frame(CROWD, 1920, 1080, "NV12")
    default, one_pass = (dict(measure_costs(s, crowd)) for s in ("", ONE_PASS))
    report.table(
        ["1080p NV12", "defaults", "one pass"],
        ([name, default[name], one_pass[name]] for name in default),
    )
    return []


def main():
    parts = {
        part.__name__: part
        for part in (*networks.PARTS, convolutions, elements, scaling, costs)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="qnet's build folder")
    parser.add_argument("--chart", type=Path, help="where to draw the ratios")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--threads", nargs="+", type=int, default=THREADS)
    parser.add_argument(
        "--rounds", type=int, default=timing.ROUNDS, help="turns for each contender"
    )
    parser.add_argument(
        "--keep",
        type=Path,
        help="a folder that keeps the converted models for later runs",
    )
    options = parser.parse_args()
    THREADS[:], timing.ROUNDS = options.threads, options.rounds
    if not YUNET.exists():
        sys.exit(
            f"QNET_TEST_DATA must name the folder of real models and clips: no {YUNET}"
        )
    ours.BUILD = options.build.resolve()
    os.environ["QNET_MODEL_DIR"] = str(DATA / "models")

    print(f"qnet uses {isolated(ours.cpu_name)}")
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {
            "GST_PLUGIN_PATH": f"{ours.BUILD}/gst",
            "GST_REGISTRY": f"{folder}/registry",
        }
        files = (options.keep or Path(folder)).resolve()
        files.mkdir(exist_ok=True)
        rows = [row for name in options.only for row in parts[name](files)]
    report.targets(rows)
    if options.chart:
        report.chart(rows, options.chart)


if __name__ == "__main__":
    main()
