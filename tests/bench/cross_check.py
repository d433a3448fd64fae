#!/usr/bin/env python3
"""Compares `qnet run` with each format's own runtime.

It runs every model under QNET_TEST_DATA/models on a real picture, and small generated models for
the operators and attributes that those lack. Run it under `meson devenv`, with numpy, onnx,
onnxruntime, ai-edge-litert, ncnn and opencv-python-headless from PyPI. Arguments choose cases by a
part of their name. The exit status is 1 if a case differs by more than its tolerance.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import generated_onnx
import generated_tflite
import ncnn
import numpy as np
import onnx
import onnxruntime
from ai_edge_litert.interpreter import Interpreter, OpResolverType

# Of the largest difference, relative to the output's largest magnitude.
FLOAT_TOLERANCE = 1e-4
# Of the root-mean-square difference, relative to the same. Runtimes break ties between two levels
# in different ways, and a deep network spreads each such difference.
QUANTISED_TOLERANCE = 0.01

# The mean and the scale of a pixel, by the model's folder.
NORMALISATION = {
    "blazeface": (127.5, 1 / 127.5),
    "face_mesh": (0, 1 / 255),
    "facedetector_1mb_ncnn": (115, 1),
    "retinaface_mobile025_onnx": (115, 1),
    "scrfd_ncnn": (127.5, 1 / 128),
    "scrfd_onnx": (127.5, 1 / 128),
    "ultraface": (127, 1 / 128),
    "yolov8_face": (0, 1 / 255),
}


def run_qnet(model, source, *options):
    """The outputs by file name, for a picture's path or an array."""
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(source, np.ndarray):
            np.save(f"{folder}/input.npy", source)
            source = f"{folder}/input.npy"
        command = ["qnet", "run", model, source, "-o", f"{folder}/out", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return {path.stem: np.load(path) for path in Path(folder, "out").iterdir()}


def run_onnx(model, x):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Without VNNI its uint8 kernels saturate partial sums. The cure fails on int8 activations.
    if "uint8" in model.name or "RFB" in model.name:
        options.add_session_config_entry("session.x64quantprecision", "1")
    source = onnx.load(model)
    if "centerface" in model.name:
        # It declares a batch of ten small pictures, which its users override.
        for port in (source.graph.input[0], *source.graph.output):
            port.type.tensor_type.ClearField("shape")
    session = onnxruntime.InferenceSession(source.SerializeToString(), options)
    results = session.run(None, {session.get_inputs()[0].name: x})
    return {port.name: y for port, y in zip(session.get_outputs(), results, strict=True)}


def run_tflite(model, x):
    kernels = OpResolverType.BUILTIN_REF
    interpreter = Interpreter(str(model), experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    outputs = {}
    for port in interpreter.get_output_details():
        scale, zero = port["quantization"]
        y = interpreter.get_tensor(port["index"]).astype(np.float32)
        outputs[port["name"]] = (y - zero) * scale if scale else y
    return outputs


def run_ncnn(model, x):
    net = ncnn.Net()
    net.opt.use_fp16_storage = net.opt.use_fp16_packed = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_storage = net.opt.use_winograd_convolution = False
    net.load_param(str(model))
    net.load_model(str(model.with_suffix(".bin")))
    with net.create_extractor() as extractor:
        extractor.input(net.input_names()[0], ncnn.Mat(x[0]).clone())
        return {name: np.array(extractor.extract(name)[1])[None] for name in net.output_names()}


RUNTIMES = {".onnx": run_onnx, ".tflite": run_tflite, ".param": run_ncnn}


def picture_for(model, picture, interpolation=cv2.INTER_LINEAR):
    """The picture as the model's input: at its declared size if it has one, or else at 352x256."""
    dtype, (height, width) = np.float32, (256, 352)
    if model.suffix == ".tflite":
        port = Interpreter(str(model)).get_input_details()[0]
        dtype, (height, width) = port["dtype"], port["shape"][1:3]
    elif "RFB-320" in model.name:
        height, width = 240, 320
    elif any(part in model.name for part in ("2023mar", "640_640", "yolov8")):
        height, width = 640, 640
    mean, scale = NORMALISATION.get(model.parent.name, (0, 1))
    pixels = cv2.resize(picture, (width, height), interpolation=interpolation)
    x = (pixels.astype(np.float32) - mean) * scale
    x = x if model.suffix == ".tflite" else x.transpose(2, 0, 1)
    return np.ascontiguousarray(x[None], dtype)


def difference(ours, theirs, quantised):
    worst = 0.0
    for name, expected in theirs.items():
        actual = ours[name.replace("/", "_")]
        if actual.shape != expected.shape:
            print(f"{name} is {actual.shape}, not {expected.shape}")
            return np.inf
        errors = np.abs(actual - expected) / np.abs(expected).max()
        worst = np.maximum(worst, np.sqrt(np.mean(errors**2)) if quantised else errors.max())
    return worst


def report(passed, name, figures):
    print(f"{'ok  ' if passed else 'FAIL'} {name:48} {figures}", flush=True)
    return passed


def check(model, x):
    """Quantised models keep their integers, so their kernels are checked as well as the reference."""
    quantised = "int8" in model.stem or "quant" in model.stem
    tolerance = QUANTISED_TOLERANCE if quantised else FLOAT_TOLERANCE
    theirs = RUNTIMES[model.suffix](model, x)
    paths = {"reference": ["--float"], "kernels": []} if quantised else {"reference": ["--float"]}
    errors = {
        path: difference(run_qnet(model, x, *options), theirs, quantised)
        for path, options in paths.items()
    }
    passed = all(error <= tolerance for error in errors.values())
    figures = "  ".join(f"{path} {error:.1e}" for path, error in errors.items())
    return report(passed, model.name, figures)


def check_top_class(model, path):
    """The filter that scales a picture can change its class, so both runtimes get the same pixels.

    Given the file, qnet scales it by averaging areas.
    """
    picture = cv2.imread(str(path))[..., ::-1]
    bilinear = picture_for(model, picture, cv2.INTER_LINEAR)
    area = picture_for(model, picture, cv2.INTER_AREA)
    passed = True
    for name, x, source in (
        ("bilinear", bilinear, bilinear),
        ("area", area, area),
        ("file", area, path),
    ):
        (theirs,) = run_tflite(model, x).values()
        (ours,) = run_qnet(model, source).values()
        figures = f"LiteRT {theirs.argmax()}  kernels {ours.argmax()}"
        passed &= report(
            theirs.argmax() == ours.argmax(), f"top class of {path.name}, {name}", figures
        )
    return passed


def real_cases(models):
    picture = cv2.imread(str(models / "mobilenet_v1_quant/grace_hopper.bmp"))[..., ::-1]
    for model in sorted(models.glob("*/*")):
        if model.suffix in RUNTIMES:
            yield model, picture_for(model, picture)


def main():
    models = Path(os.environ["QNET_TEST_DATA"], "models")
    chosen = sys.argv[1:] or [""]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = [
            *real_cases(models),
            *generated_onnx.cases(folder),
            *generated_tflite.cases(folder),
        ]
        results = [check(model, x) for model, x in cases if any(c in model.name for c in chosen)]
    for model in models.glob("mobilenet_v1_quant/*.tflite"):
        results += [check_top_class(model, path) for path in sorted(model.parent.glob("*.bmp"))]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
