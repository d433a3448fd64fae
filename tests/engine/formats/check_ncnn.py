#!/usr/bin/env python3
"""Compares qnet with ncnn's own runtime, on made-up layers and on the models under QNET_TEST_DATA.

Needs the ncnn and numpy packages, and QNET_EXE.
"""

import itertools
import os
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import ncnn
    import numpy as np
except ImportError as missing:
    print(f"skipped: {missing}")
    sys.exit(77)

RANDOM = np.random.default_rng(1)
SHAPE = (6, 11, 14)


def floats(count, low=-1.0, high=1.0):
    return RANDOM.uniform(low, high, count).astype("<f4").tobytes()


def tagged(tag, array):
    return struct.pack("<I", tag) + array.tobytes() + bytes(-array.nbytes % 4)


def float32(count):
    return bytes(4) + floats(count)


def float16(count):
    return tagged(0x01306B47, RANDOM.uniform(-1, 1, count).astype("<f2"))


def int8(count):
    return tagged(0x000D4B38, RANDOM.integers(-127, 128, count).astype("i1"))


def run_ncnn(param, x, names):
    with ncnn.Net() as net:
        for option in ["fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage",
                       "vulkan_compute", "winograd_convolution", "packing_layout"]:  # fmt: skip
            setattr(net.opt, f"use_{option}", False)
        net.opt.num_threads = 1
        assert net.load_param(str(param)) == 0
        assert net.load_model(str(param.with_suffix(".bin"))) == 0
        assert sorted(net.output_names()) == sorted(names)
        with net.create_extractor() as extractor:
            extractor.input(net.input_names()[0], ncnn.Mat(x).clone())
            return {name: np.array(extractor.extract(name)[1]) for name in names}


class CrossCheck(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def compare(self, param, x, options=("--float",)):
        np.save(self.folder / "x.npy", x[None])
        with tempfile.TemporaryDirectory() as out:
            command = [os.environ["QNET_EXE"], "run", param, self.folder / "x.npy", "-o", out]
            done = subprocess.run([*command, *options], check=False, capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stderr)
            found = {path.stem: np.load(path) for path in Path(out).iterdir()}
        for name, expected in run_ncnn(param, x, found).items():
            self.assertEqual(found[name].shape, (1, *expected.shape))
            np.testing.assert_allclose(found[name][0], expected, rtol=1e-4, atol=2e-4)

    def check(self, layers, weights=b"", options=("--float",)):
        """The layers, which ';' separates, start from the blob x."""
        lines = ["Input x 0 1 x", *layers.split(";"), "MemoryData unused 0 1 unused 0=1"]
        n_blobs = sum(int(line.split()[3]) for line in lines)
        param = self.folder / "model.param"
        param.write_text("\n".join(["7767517", f"{len(lines)} {n_blobs}", *lines, ""]))
        param.with_suffix(".bin").write_bytes(weights + floats(1))
        with self.subTest(layers):
            self.compare(param, RANDOM.uniform(-2, 2, SHAPE).astype("f4"), options)

    def test_convolution(self):
        for keys in [
            "", "2=2 12=1", "3=2 13=3", "4=1", "4=1 15=0 14=2 16=3", "3=2 4=-233", "3=3 4=-234",
            "9=1", "9=2 -23310=1,0.1", "9=3 -23310=2,-0.5,1.5", "9=4", "9=5", "9=6 -23310=2,0.2,0.5",
        ]:  # fmt: skip
            self.check(f"Convolution l 1 1 x y 0=5 1=3 11=2 5=1 6=180 {keys}", float32(180) + floats(5))
        self.check("Convolution l 1 1 x y 0=5 1=1 11=3 6=90", float16(90))
        self.check("ConvolutionDepthWise l 1 1 x y 0=6 1=3 4=1 6=54 7=6", float16(54))
        self.check("ConvolutionDepthWise l 1 1 x y 0=9 1=3 3=2 6=162 7=3", float32(162))
        self.check("Pooling p 1 1 x p 4=1;Convolution l 1 1 p y 0=5 1=1 6=30", float32(30))

    def test_deconvolution(self):
        for keys in ["", "3=2", "3=2 4=1 18=1", "3=3 2=2 4=2 15=0 14=1 16=3 9=1", "3=4 18=2 19=0"]:
            self.check(f"Deconvolution l 1 1 x y 0=5 1=3 11=2 5=1 6=180 {keys}", float32(180) + floats(5))
        self.check("DeconvolutionDepthWise l 1 1 x y 0=9 1=4 3=2 4=1 6=288 7=3", float32(288))

    def test_expressions(self):
        for sizes in ["-1", "*(0w,0h),0c", "2,//(0w,2),-1", "0w,-(0h,+(4,6)),max(0d,2),/(*(0c,0h),2)"]:
            self.check(f'Reshape l 1 1 x y 6="{sizes}"')
        pool = "Split s 1 2 x a b;Pooling p 1 1 b p 1=2 2=2"
        self.check(f'{pool};Reshape l 2 1 a p y 6="1w,-1"')
        self.check(f'{pool};Interp l 2 1 p a y 0=1 9="1w,ceil(*(0h,1.5))"')

    def test_inner_product(self):
        self.check("InnerProduct l 1 1 x y 0=3 1=1 2=2772 9=1", float32(2772) + floats(3))
        self.check("Reshape r 1 1 x r 0=14 1=-1;InnerProduct l 1 1 r y 0=3 2=42", float16(42))

    def test_int8(self):
        def scales(n_weights, *blobs):
            return floats(n_weights, 100, 300) + np.array(blobs, "<f4").tobytes()

        dense = "Convolution a 1 1 x a 0=8 1=3 4=1 5=1 6=432"
        depthwise = "ConvolutionDepthWise l 1 1 x y 0=6 1=3 3=2 6=54 7=6"
        for options in [("--float",), ()]:
            self.check(f"{dense} 8=2 9=1", int8(432) + floats(8) + scales(8, 70), options)
            self.check(f"{dense} 8=2", float32(432) + floats(8) + scales(8, 50), options)
            self.check(f"{depthwise} 8=1", int8(54) + scales(6, 60), options)
            self.check(f"{depthwise} 8=2", int8(54) + scales(1, 60), options)
            self.check("InnerProduct l 1 1 x y 0=3 2=2772 8=2", int8(2772) + scales(3, 60), options)
            # No bias: the kernels round it to a step of the sum, which can move a later level.
            self.check(
                "Convolution a 1 1 x a 0=8 1=3 6=432 8=102 9=1;"
                "ConvolutionDepthWise b 1 1 a b 0=8 1=3 6=72 7=8 8=101 9=1;"
                "Convolution c 1 1 b y 0=4 1=1 6=32 8=2",
                int8(432) + scales(8, 60, 12) + int8(72) + scales(8, 12, 15)
                + int8(32) + scales(4, 15),
                options,
            )  # fmt: skip

    def test_pooling(self):
        windows = ["1=2 2=2", "1=3 2=2 3=1", "1=4 11=3 2=3 12=2 3=1 14=0 13=0 15=1"]
        for kind, window, mode in itertools.product(["0=0", "0=1", "0=1 6=1"], windows, range(4)):
            if mode < 2 or window == windows[0]:
                self.check(f"Pooling l 1 1 x y {kind} {window} 5={mode}")
        self.check("Pooling l 1 1 x y 0=1 4=1")

    def test_arithmetic(self):
        for layer in [
            "ReLU", "ReLU 0=0.2", "Clip 0=-1.0 1=0.5", "Sigmoid", "Swish", "TanH", "HardSigmoid",
            "HardSwish 0=0.16 1=0.4", "Dropout 0=0.5", "Noop", "Softmax", "Softmax 0=1 1=1",
            "Softmax 0=-1 1=1", "ELU", "ELU 0=1.5", "Erf", "GELU", "GELU 0=1", "Mish", "Softplus",
            *(f"BinaryOp 0={op} 1=1 2=0.7" for op in (0, 1, 2, 3, 4, 5, 7, 8, 9)),
        ]:  # fmt: skip
            kind, _, keys = layer.partition(" ")
            self.check(f"{kind} l 1 1 x y {keys}")
        for exponent in ("2.0", "0.7"):
            self.check(f"Sigmoid s 1 1 x s;BinaryOp l 1 1 s y 0=6 1=1 2={exponent}")
        self.check("PReLU l 1 1 x y 0=6", floats(6))
        self.check("PReLU l 1 1 x y 0=1", floats(1))
        self.check("BatchNorm l 1 1 x y 0=6 1=0.01", floats(12) + floats(6, 0.1, 2) + floats(6))
        self.check("Scale l 1 1 x y 0=6 1=1", floats(12))

    def test_two_inputs(self):
        fork = "Split s 1 2 x a b"
        for keys in ["0=0", "0=1", "0=2", "0=1 -23301=2,0.5,-2.0"]:
            self.check(f"{fork};TanH t 1 1 b t;Eltwise l 2 1 a t y {keys}")
        self.check(f"{fork};Pooling p 1 1 b p 4=1;BinaryOp l 2 1 p a y 0=1")
        self.check(f"{fork};Pooling p 1 1 b p 4=1;Scale l 2 1 a p y 0=-233")
        self.check("MemoryData m 0 1 m 0=11 1=6;BinaryOp l 2 1 x m y 0=2", floats(66))
        self.check(f"{fork};Pooling p 1 1 b p 1=2 2=2;Crop l 2 1 a p y 0=2 1=1")
        self.check(f"{fork};Pooling p 1 1 b p 1=2 2=2;Interp l 2 1 p a y 0=2 5=1")
        for axis in range(-1, 3):
            self.check(f"{fork};ReLU r 1 1 b r;Concat l 2 1 a r y 0={axis}")

    def test_interp(self):
        for kind, size in itertools.product(
            ["0=1", "0=2", "0=2 6=1"], ["1=2.0 2=2.0", "1=1.5 2=0.6", "3=17 4=5"]
        ):
            self.check(f"Interp l 1 1 x y {kind} {size}")

    def test_layout(self):
        for order in range(6):
            self.check(f"Permute l 1 1 x y 0={order}")
        for order in range(0, 24, 5):
            self.check(f"Reshape r 1 1 x r 0=0 1=0 11=2 2=3;Permute l 1 1 r y 0={order}")
        for keys in ["0=-1", "0=0 1=-1", "0=-1 1=0", "0=0 1=-1 2=2", "0=2 1=1 2=-1"]:
            self.check(f"Reshape l 1 1 x y {keys}")
        for keys in [
            "0=1 1=2 2=3 3=4 4=5 5=2",
            "0=1 3=-233 4=-233 5=-233 6=2 7=3 8=1",
            "-23309=2,1,-5 -23310=2,2147483647,-1 -23311=2,0,-1",
        ]:
            self.check(f"Crop l 1 1 x y {keys}")
        self.check("Slice l 1 3 x a b c -23300=3,2,-233,-233 1=1")
        self.check("Padding l 1 1 x y 0=1 1=2 2=3 3=4 5=0.5 7=1 8=2")
        self.check("ShuffleChannel l 1 1 x y 0=2")
        self.check("ShuffleChannel l 1 1 x y 0=2 1=1")
        for keys in ["0=2", "0=2 1=1", "0=3"]:
            self.check(f"Crop c 1 1 x c 3=12 4=6 5=6;Reorg l 1 1 c y {keys}")
        self.check("Flatten l 1 1 x y")
        self.check("Reshape r 1 1 x r 0=2 1=1 2=-1;Squeeze l 1 1 r y 1=1")
        self.check("Reshape r 1 1 x r 0=2 1=-1 2=1;Squeeze l 1 1 r y -23303=1,0")

    def test_real_models(self):
        models = sorted(Path(os.environ.get("QNET_TEST_DATA", ""), "models").glob("*/*.param"))
        if not models:
            self.skipTest("needs models under QNET_TEST_DATA")
        for param in models:
            # SCRFD adds feature maps that only match at multiples of 32.
            for size in [(96, 160), (128, 64) if "scrfd" in param.name else (101, 75)]:
                with self.subTest(param.name, size=size):
                    self.compare(param, RANDOM.uniform(-1, 1, (3, *size)).astype("f4"))


if __name__ == "__main__":
    unittest.main()
