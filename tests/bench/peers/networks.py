"""The parts that time whole networks. Each writes its files to its folder, unless they are there."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import graphs
import onnx
import ours
import theirs
from contests import (
    CLOSE_UP,
    CROWD,
    DATA,
    THREADS,
    YUNET,
    contest,
    fastest,
    pixels,
    with_threads,
)
from report import Row
from timing import isolated, with_environment

YUNET_N = YUNET.with_name("yunet_n_640_640.onnx")
YOLOV8 = DATA / "models/yolov8_face/yolov8-lite-t.onnx"
CENTERFACE = DATA / "models/centerface/centerface_bnmerged.onnx"
CARDS = Path(__file__).parents[3] / "models"


def write_for_peers(make_model, picture, folder, with_ncnn):
    model = make_model()
    folder.mkdir(exist_ok=True)
    onnx.save(model, folder / "float.onnx")
    for kind in ("float", "int8") if with_ncnn else ():
        graphs.to_ncnn(model, folder / kind, kind == "int8")
    for name, inputs_only in (("int8 inputs", True), ("int8", False)):
        graphs.quantise(
            folder / "float.onnx",
            folder / f"{name}.onnx",
            theirs.planar(picture),
            inputs_only,
        )


def network_peers(make_model, picture, folder, with_ncnn=True):
    """Returns functions of the thread count. Our converter for ncnn knows only some layers."""
    if not (folder / "int8.onnx").exists():
        isolated(write_for_peers, make_model, picture, folder, with_ncnn)
    peers = {}
    for kind in ("float", "int8"):
        path = folder / f"{kind}.onnx"
        peers |= {
            f"OpenVINO {kind}": partial(
                theirs.openvino, path, picture, precision="f32"
            ),
            f"OpenVINO {kind}, bf16": partial(
                theirs.openvino, path, picture, precision="bf16"
            ),
            f"ONNX Runtime {kind}": partial(theirs.onnxruntime, path, picture),
        }
    peers["OpenVINO int8 inputs"] = partial(
        theirs.openvino, folder / "int8 inputs.onnx", picture, precision="f32"
    )
    if with_ncnn:
        peers |= {
            "ncnn float": partial(theirs.ncnn, folder / "float", picture),
            "ncnn float, bf16": partial(
                theirs.ncnn, folder / "float", picture, bfloat16=True
            ),
            "ncnn int8": partial(theirs.ncnn, folder / "int8", picture),
        }
    return peers


def against_fastest(work, makers, target, *words):
    for threads in THREADS:
        qnet, peers = contest(work, threads, with_threads(makers, threads))
        yield Row(work, threads, qnet, fastest(peers, *words), target)


def yunet_makers(name, path, width, height, folder):
    picture = pixels(CROWD, width, height)
    model = partial(graphs.with_size, path, width, height)
    peers = network_peers(model, picture, folder / f"{name}-{width}")
    return {"qnet": partial(ours.network, name, picture)} | peers


def yunet_rows(name, path, target, folder):
    for width, height in ((320, 320), (640, 384)):
        makers = yunet_makers(name, path, width, height, folder)
        yield from against_fastest(f"{name}, {width}x{height}", makers, target)


def yunet(folder):
    return yunet_rows("yunet", YUNET, 2.5, folder)


def yunet_n(folder):
    return yunet_rows("yunet-n", YUNET_N, 3, folder)


def avx2(folder):
    """Of the peers, only OpenVINO can be held to an instruction set."""
    makers = {
        name: with_environment(make, QNET_CPU="avx2", ONEDNN_MAX_CPU_ISA="AVX2")
        for name, make in yunet_makers("yunet-n", YUNET_N, 640, 384, folder).items()
        if name.startswith(("qnet", "OpenVINO")) and "bf16" not in name
    }
    return against_fastest("yunet-n, 640x384, AVX2", makers, 2.5)


def awnn(folder):
    param, picture = DATA / "awnn/retinaface_r10_int8.param", pixels(CLOSE_UP, 224, 224)
    subprocess.run(
        [f"{ours.BUILD}/tests/support/awnn-weights", param, folder],
        check=True,
        capture_output=True,
    )
    makers = {"qnet": partial(ours.network, folder / param.name, picture)}
    makers |= network_peers(partial(graphs.from_awnn, param), picture, folder / "awnn")
    return against_fastest("AWNN RetinaFace", makers, 1.4, "int8")


def without_ranges(card, folder):
    """A copy of a known model's card. The bare file would be recognised, and given its ranges."""
    bare = folder / f"bare-{card.name}"
    bare.write_text(card.read_text().partition("\n[ranges]")[0])
    return bare


def detector_rows(name, calibrated, bare, make_model, picture, folder):
    makers = {
        "qnet": partial(ours.network, calibrated, picture),
        "qnet, bare": partial(ours.network, bare, picture),
    }
    makers |= network_peers(make_model, picture, folder / name, with_ncnn=False)
    for threads in THREADS:
        qnet, (uncalibrated, *peers) = contest(
            name, threads, with_threads(makers, threads)
        )
        yield Row(name, threads, qnet, fastest(peers), 2)
        yield Row(
            f"{name}, bare",
            threads,
            uncalibrated,
            fastest(peers, "ONNX Runtime float"),
            1.2,
        )


def yolov8_for_peers():
    return graphs.taking_bytes(graphs.with_size(YOLOV8, 640, 640))


def yolov8(folder):
    card = folder / "yolov8.qnet"
    if not card.exists():
        pictures = sorted((DATA / "wider/calibration").glob("*.jpg"))[::12]
        command = [
            f"{ours.BUILD}/pipelines/qnet/qnet",
            "calibrate",
            YOLOV8,
            *pictures,
            "-o",
            card,
        ]
        subprocess.run(command, check=True, capture_output=True)
    return detector_rows(
        "yolov8-lite-t", card, YOLOV8, yolov8_for_peers, pixels(CROWD, 640, 640), folder
    )


def centerface(folder):
    bare = without_ranges(CARDS / "centerface.qnet", folder)
    model = partial(graphs.with_size, CENTERFACE, 640, 384)
    return detector_rows(
        "centerface", "centerface", bare, model, pixels(CROWD, 640, 384), folder
    )


def no_ranges(folder):
    """Every known model that has ranges, and whose weights are here, against itself."""
    picture = pixels(CROWD, 640, 384)
    cards = [
        card
        for card in sorted(CARDS.glob("*.qnet"))
        if "\n[ranges]" in card.read_text()
    ]
    cards = [card for card in cards if isolated(ours.loads, card.stem)]
    for threads in THREADS:
        rows = []
        for card in cards:
            makers = {
                f"qnet, bare {card.stem}": partial(
                    ours.network, without_ranges(card, folder), picture
                ),
                f"{card.stem} with ranges": partial(ours.network, card.stem, picture),
            }
            bare, (calibrated,) = contest(
                card.stem, threads, with_threads(makers, threads)
            )
            rows.append(Row("no ranges, the worst", threads, bare, calibrated, 0.5))
        yield min(rows, key=lambda row: row.ratio)


def against_litert(work, name, path, side, target):
    picture = pixels(CLOSE_UP, side, side)
    makers = {
        "qnet": partial(ours.network, name, picture),
        "LiteRT": partial(theirs.litert, path, picture),
    }
    return against_fastest(work, makers, target)


def mobilenet(folder):
    path = DATA / "models/mobilenet_v1_quant/mobilenet_v1_0.25_128_quant.tflite"
    return against_litert("int8 MobileNet v1", path, path, 128, 1.2)


def write_efficientnet(path):
    sys.path.append(str(Path(__file__).parents[1]))
    import generated_tflite

    generated_tflite.EfficientNet().save(path)


def efficientnet(folder):
    path = folder / "efficientnet.tflite"
    if not path.exists():
        isolated(write_efficientnet, path)
    return against_litert("int8 EfficientNet-B0", path, path, 224, 1.2)


def mesh(folder):
    path = DATA / "models/face_mesh/face_landmark.tflite"
    return against_litert("face-mesh", "face-mesh", path, 192, 2)


PARTS = (
    yunet,
    yunet_n,
    avx2,
    yolov8,
    centerface,
    no_ranges,
    mesh,
    awnn,
    mobilenet,
    efficientnet,
)
