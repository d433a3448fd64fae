"""qnet models, inspect, run, calibrate and bench."""

import json
import os
import unittest
from pathlib import Path

import numpy as np
from media import need
from support import PORTRAIT, CommandTest

WEIGHTS = np.array([[1, 1, 1], [-0.5, 0, 0.25]], dtype="<f4")


def write_tiny():
    """A 1x1 convolution with WEIGHTS, whose output's name would lead out of a folder."""
    Path("tiny.param").write_text(
        "7767517\n2 2\nInput in 0 1 in 0=5 1=4 2=3\nConvolution c 1 1 in ../out 0=2 1=1 6=6\n"
    )
    Path("tiny.bin").write_bytes(bytes(4) + WEIGHTS.tobytes())
    return "tiny.param"


def write_param(*layers, weights=b""):
    """An ncnn model whose input, x, has no declared size."""
    lines = [
        "7767517",
        f"{len(layers) + 1} {len(layers) + 1}",
        "Input x 0 1 x",
        *layers,
    ]
    Path("net.param").write_text("\n".join(lines))
    Path("net.bin").write_bytes(weights)
    return "net.param"


def write_shapes(names, tag="tensor-conv"):
    Path("shapes.json").write_text(json.dumps({"dataset_files": names, "tags": [tag]}))
    return "shapes.json"


class Models(CommandTest):
    def test_list(self):
        output = self.qnet("models").stdout
        self.assertRegex(
            output, rf"(?m)^{os.environ['QNET_TEST_DEFAULT_MODEL']} +built in.*default\)$"
        )
        self.assertRegex(output, r"(?m)^scrfd .*non-commercial")
        self.assertNotRegex(output, r"(?m)^yunet .*non-commercial")

    def test_printed_card_loads(self):
        card = self.qnet("models", "card", os.environ["QNET_TEST_DEFAULT_MODEL"]).stdout
        Path("mine.qnet").write_text(card)
        self.assertIn("model   mine", self.qnet("inspect", "mine.qnet").stdout)

    def test_wrong_usage(self):
        for arguments in (
            ["models", "get"],
            ["inspect"],
            ["inspect", "default", "--size", "640"],
            ["inspect", "default", "--size", "0x9"],
            ["bench", "default", "--n-threads", "-1"],
            ["run", "default", PORTRAIT],
            ["run", "default", PORTRAIT, PORTRAIT, "-o", "out"],
            ["calibrate", "default", PORTRAIT, "-o", "card.txt"],
        ):
            with self.subTest(arguments):
                self.assertEqual(self.qnet(*arguments, status=2).stdout, "")


class Recognition(CommandTest):
    def write_centerface(self, **biases):
        """Its outputs, each a constant."""
        outputs = {"heat": [-9], **{name: [bias] * 2 for name, bias in biases.items()}, "points": [0] * 10}
        layers = [f"Convolution {n} 1 1 x {n} 0={len(b)} 1=1 3=4 5=1 6={3 * len(b)}" for n, b in outputs.items()]
        weights = (bytes(4 + 12 * len(b)) + np.array(b, "<f4").tobytes() for b in outputs.values())
        return write_param(*layers, weights=b"".join(weights))

    def test_centerface_s_sizes_are_told_from_its_offsets(self):
        for biases in ({"sizes": 2, "shifts": 0.1}, {"shifts": 0.1, "sizes": 2}):
            self.qnet("calibrate", self.write_centerface(**biases), PORTRAIT, "-o", "net.qnet")
            self.assertRegex(Path("net.qnet").read_text(), r"(?s)boxes=sizes\b.*offsets=shifts\b")
            Path("net.qnet").unlink()

    def test_centerface_in_doubt_is_refused_with_a_card(self):
        model = self.write_centerface(a=0, b=0)
        message = self.qnet("detect", "--model", model, PORTRAIT, status=1).stderr
        self.assertIn("which of 'a' and 'b' holds the sizes", message)
        Path("net.qnet").write_text(message[message.index("[card]") :])
        self.qnet("detect", "--model", "net.qnet", "--search=once", PORTRAIT)


class Inspect(CommandTest):
    def report(self, *arguments):
        return json.loads(self.qnet("inspect", "--json", *arguments).stdout)

    def test_counts(self):
        report = self.report(write_tiny(), "--shape", "1x3x7x9")
        self.assertEqual(report["outputs"], [{"name": "../out", "shape": [1, 2, 7, 9]}])
        self.assertEqual(report["multiply_adds"], 6 * 7 * 9)

    def test_default_model_runs_on_integers(self):
        self.assertGreaterEqual(self.report("default")["integer_share"], 0.95)
        self.assertEqual(self.report("default", "--float")["integer_share"], 0)

    def test_names_the_float_steps_and_their_time(self):
        write_param(
            "Convolution c 1 1 x c 0=2 1=1 6=6",
            "Softmax s 1 1 c y 0=2 1=1",
            weights=bytes(4) + WEIGHTS.tobytes(),
        )
        model = "net.qnet"
        self.assertIn("qnet calibrate", self.report("net.param")["advice"][0])
        self.qnet("calibrate", "net.param", PORTRAIT, "-o", model)
        report = self.report(model)
        floats = [step for step in report["steps"] if not step["integer"]]
        self.assertIn("float Softmax", [step["kernel"] for step in floats])
        self.assertAlmostEqual(sum(step["time_share"] for step in report["steps"]), 1)
        self.assertAlmostEqual(
            sum(step["time_share"] for step in floats), report["float_time_share"]
        )
        self.assertRegex(report["advice"][0], "^Softmax has no integer kernel")
        self.assertRegex(
            self.qnet("inspect", model).stdout,
            rf"{len(floats)} of the \d+ steps are float, and take [\d.]+% of it",
        )

    def test_activations_fuse_into_their_convolution(self):
        conv = "Convolution {0} 1 1 {1} {0} 0=3 1=1 6=9"
        weights = bytes(4) + (np.array([[1, -1, 0], [0, 1, -1], [-1, 0, 1]], "<f4") / 32).tobytes()
        for kind, keys in (("ELU", ""), ("Erf", ""), ("GELU", ""), ("GELU", "0=1"), ("Mish", ""), ("Softplus", "")):
            layers = conv.format("a", "x"), f"{kind} l 1 1 a m {keys}", conv.format("y", "m")
            steps = self.report(write_param(*layers, weights=2 * weights), "--size=64x64")["steps"]
            (step,) = (step for step in steps if "l" in step["layers"].split(" + "))
            self.assertRegex(step["kernel"], r"^conv\+(curve|lookup)", kind)

    def test_conversions_are_charged_to_the_file_s_layer(self):
        conv = "Convolution {0} 1 1 {1} {0} 0=3 1=1 6=9"
        layers = conv.format("a", "x"), "Pooling mean 1 1 a m 0=1 1=3 3=1", conv.format("y", "m")
        write_param(*layers, weights=2 * (bytes(4) + np.eye(3, dtype="<f4").tobytes()))
        self.qnet("calibrate", "net.param", PORTRAIT, "-o", "net.qnet")
        report = self.report("net.qnet")
        kernels = [step["kernel"] for step in report["steps"]]
        pool = kernels.index("float AveragePool")
        end = max(i for i, kernel in enumerate(kernels) if kernel.startswith("conv"))
        share = sum(step["time_share"] for step in report["steps"][pool - 1 : end])
        self.assertEqual(kernels[pool - 1 : pool + 2 : 2], ["export", "import"])
        self.assertRegex(report["advice"][0], rf"^Pooling has no integer kernel.*'mean'.* {100 * share:.0f}% ")

    def test_no_scale_is_told_from_no_kernel(self):
        """ncnn's int8 convolutions give out floats."""
        conv = "Convolution {0} 1 1 {1} {0} 0=3 1=1 6=9 8=2"
        weights = bytes(4) + np.array([*np.eye(3).flat, 100, 100, 100, 50], "<f4").tobytes()
        for layer, advice in (
            ("Pooling l 1 1 a m 0=1 1=3", "'l' .Pooling.* no scale.*quantise all"),
            ("Softmax l 1 1 a m 0=2 1=1", "^Softmax has no integer kernel"),
        ):
            model = write_param(conv.format("a", "x"), layer, conv.format("y", "m"), weights=2 * weights)
            (line,) = self.report(model)["advice"]
            self.assertRegex(line, advice)

    def test_finds_a_size_that_the_file_does_not_declare(self):
        conv = "Convolution c 1 1 x c 0=2 1=1 6=6", bytes(4) + WEIGHTS.tobytes()
        dense = "InnerProduct d 1 1 x c 0=1 2=784", bytes(4 + 4 * 784)
        for (first, weights), reshape, shape in (
            (conv, "0=50176 1=2", [1, 3, 224, 224]),
            (conv, "0=1369 1=2", [1, 3, 37, 37]),
            (dense, "0=1", [1, 1, 28, 28]),
        ):
            model = write_param(first, f"Reshape r 1 1 c y {reshape}", weights=weights)
            self.assertEqual(self.report(model)["inputs"][0]["shape"], shape)

    def test_pnnx_expressions(self):
        def write(sizes):
            return write_param(
                "Convolution c 1 1 x c 0=2 1=1 6=6",
                f'Reshape r 1 1 c y 6="{sizes}"',
                weights=bytes(4) + WEIGHTS.tobytes(),
            )

        report = self.report(write("*(0w,//(0h,2)),-1,0c"), "--size", "7x6")
        self.assertEqual(report["outputs"][0]["shape"], [1, 2, 2, 21])
        for sizes in ("1w", "*(0w", "sin(2)", "1,1,1,1,1", "abs(" * 1000):
            result = self.qnet("inspect", write(sizes), status=1)
            self.assertRegex(result.stderr, "line 5, Reshape 'r': .*expression")


class Run(CommandTest):
    def test_every_kind_of_array(self):
        x = np.random.default_rng(1).integers(-100, 100, (1, 3, 4, 5))
        kinds = [x.astype(t) for t in ("<f4", ">f8", "i1", "<i2", ">i4", "<i8")]
        for array in [*kinds, abs(x).astype("u1"), x > 0, np.asfortranarray(x), x[0]]:
            with self.subTest(array.dtype):
                np.save("x.npy", array)
                self.qnet("run", write_tiny(), "x.npy", "-o", "a/b", "--float")
                output = np.load("a/b/.._out.npy")
                self.assertEqual(output.dtype, np.float32)
                wanted = np.einsum("oc,nchw->nohw", WEIGHTS, array.reshape(x.shape))
                np.testing.assert_array_equal(output, wanted)

    def test_an_input_is_never_overwritten(self):
        np.save(".._out.npy", np.ones((1, 3, 4, 5)))
        result = self.qnet("run", write_tiny(), ".._out.npy", "-o", ".", status=1)
        self.assertIn("is an input", result.stderr)
        np.testing.assert_array_equal(np.load(".._out.npy"), np.ones((1, 3, 4, 5)))

    def test_bad_arrays(self):
        np.save("x.npy", np.zeros((1, 3, 4, 5)))
        Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-1])
        Path("text.npy").write_text("1, 2, 3, 4, 5, 6")
        np.save("complex.npy", np.zeros(3, complex))
        np.save("empty.npy", np.zeros((0, 3)))
        np.save("channels.npy", np.zeros((1, 4, 5, 3)))
        for name, cause in {
            "cut": "cut short",
            "text": "not a .npy",
            "complex": "must hold",
            "empty": "is empty",
            "channels": "4 channels",
            "missing": "missing.npy",
        }.items():
            result = self.qnet(
                "run", write_tiny(), f"{name}.npy", "-o", "out", status=1
            )
            self.assertIn(cause, result.stderr)
        self.assertFalse(Path("out").exists())

    def test_a_float_model_must_be_told_how_it_is_fed(self):
        Path("flat.ppm").write_bytes(b"P6 5 4 255\n" + bytes([200, 100, 40]) * 20)
        command = ["run", write_tiny(), "flat.ppm", "-o", "out", "--float"]
        self.assertRegex(self.qnet(*command, status=2).stderr, "card, or --mean")
        self.assertFalse(Path("out").exists())
        for options, fed in (
            ("--scale=1", [200, 100, 40]),
            ("--channels=bgr", [40, 100, 200]),
            ("--mean=100,0,20 --scale=1/4", [25, 25, 5]),
        ):
            self.qnet(*command, *options.split())
            np.testing.assert_allclose(
                np.load("out/.._out.npy")[0, :, 0, 0], WEIGHTS @ fed
            )
        for option in ("--mean=0,5", "--scale=0", "--scale=1/0", "--channels=yuv"):
            self.qnet(*command, option, status=2)
        result = self.qnet("run", "default", PORTRAIT, "-o", "x", "--mean=1", status=1)
        self.assertIn("its card says how it is fed", result.stderr)

    def test_classifier_on_pictures(self):
        """The classes are those that LiteRT gives after OpenCV's area scaling."""
        need("avdec_bmp")
        folder = self.data("models/mobilenet_v1_quant")
        labels = (folder / "imagenet_labels.txt").read_text().splitlines()
        model = folder / "mobilenet_v1_0.25_128_quant.tflite"
        for picture, label in (
            ("cat", "Egyptian cat"),
            ("grace_hopper", "academic gown"),
        ):
            self.qnet("run", model, folder / f"{picture}.bmp", "-o", picture)
            (output,) = Path(picture).iterdir()
            self.assertIn(label, labels[np.load(output).argmax()])

    def test_bytes_are_a_quantised_inputs_levels(self):
        model = self.data(
            "models/mobilenet_v1_quant/mobilenet_v1_0.25_128_quant.tflite"
        )
        levels = np.random.default_rng(1).integers(0, 256, (1, 128, 128, 3), dtype="u1")
        outputs = []
        for name, array in ("levels", levels), ("real", levels / 128 - 1):
            np.save(name, array)
            self.qnet("run", model, f"{name}.npy", "-o", name)
            outputs += [np.load(path) for path in Path(name).iterdir()]
        np.testing.assert_array_equal(*outputs)


class Calibrate(CommandTest):
    def test_default_model(self):
        self.qnet("calibrate", "default", PORTRAIT, "-o", "mine.qnet")
        self.qnet("run", "mine.qnet", PORTRAIT, "-o", "int8")
        self.qnet("run", "default", PORTRAIT, "-o", "float", "--float")
        largest = max(Path("float").iterdir(), key=lambda path: path.stat().st_size)
        wanted, got = np.load(largest), np.load(Path("int8", largest.name))
        self.assertLess(np.linalg.norm(got - wanted) / np.linalg.norm(wanted), 0.2)
        self.assertFalse(np.array_equal(got, wanted))

    def test_says_what_it_assumed(self):
        command = ["calibrate", write_tiny(), PORTRAIT, "-o", "tiny.qnet"]
        self.assertIn("assumed", self.qnet(*command).stderr)
        self.assertRegex(
            Path("tiny.qnet").read_text(), r"# Assumed.*\n#.*from 0 to 255"
        )
        self.qnet("run", "tiny.qnet", PORTRAIT, "-o", "out")

        self.assertNotIn("assumed", self.qnet(*command, "--scale=1/4").stderr)
        self.assertNotIn("Assumed", Path("tiny.qnet").read_text())
        self.assertIn("scale=0.25;", Path("tiny.qnet").read_text())

    def test_replaces_ranges_that_do_not_fit(self):
        self.qnet("calibrate", write_tiny(), PORTRAIT, "-o", "tiny.qnet")
        good = Path("tiny.qnet").read_text()
        Path("tiny.qnet").write_text(good + "gone=0 1 0.5\n")
        self.assertIn(
            "qnet calibrate", self.qnet("inspect", "tiny.qnet", status=1).stderr
        )
        self.qnet("calibrate", "tiny.qnet", PORTRAIT, "-o", "tiny.qnet")
        self.assertEqual(Path("tiny.qnet").read_text().split(), good.split())

    def test_failure_leaves_the_card_alone(self):
        Path("tiny.qnet").write_text("precious")
        result = self.qnet(
            "calibrate", write_tiny(), PORTRAIT, "x.jpg", "-o", "tiny.qnet", status=1
        )
        self.assertIn("x.jpg", result.stderr)
        self.assertEqual(Path("tiny.qnet").read_text(), "precious")


class Bench(CommandTest):
    def report(self, *arguments):
        return json.loads(
            self.qnet("bench", "--json", "--runs", "3", *arguments).stdout
        )

    def test_model(self):
        report = self.report("default", "--size", "128x128", "--n-threads", "1")
        self.assertLessEqual(report["min_ms"], report["median_ms"])
        self.assertEqual(report["inputs"][0]["shape"].count(128), 2)
        self.assertEqual(
            sum(s["multiply_adds"] for s in report["steps"]), report["multiply_adds"]
        )

    def test_shapes(self):
        for tag, sizes in (
            (
                "tensor-conv",
                {"shape-3-9-12-3-5-2-0": 4 * 5 * 27 * 5, "shape-20-4-4-1-7-1-0": 2240},
            ),
            ("tensor-depthwiseconv", {"shape-18-6-7-2-1": 3 * 4 * 9 * 18}),
        ):
            for options in [], ["--quantised"]:
                shapes = self.report(write_shapes(list(sizes), tag), *options)["shapes"]
                self.assertEqual({s["name"]: s["multiply_adds"] for s in shapes}, sizes)
                for shape in shapes:
                    self.assertTrue(shape["correct"])
                    self.assertGreater(shape["relative_rms_error"], 0)

    def test_sample(self):
        report = self.report(self.data("nntest/mobilenet_v1_conv_shapes.json"))
        self.assertEqual([shape["correct"] for shape in report["shapes"]], [True] * 11)
        self.assertEqual(report["multiply_adds"], 345_641_824)

    def test_bad_lists(self):
        for names, cause in (
            ([], "not an NNTest dataset"),
            ([7], "entry 1"),
            (["shape-8-4-4-1-8-1-0", "shape-1024-7-7-7-1"], "entry 2"),
            (["shape-1-2-2-5-1-1-0"], "shape-1-2-2-5-1-1-0: "),
            (["shape-65536-9-9-9-65536-1-0"], "weights"),
        ):
            self.assertIn(
                cause, self.qnet("bench", write_shapes(names), status=1).stderr
            )
        for text, cause in (
            ("{", "shapes.json: "),
            ("", "not an NNTest"),
            ("[" * 99999, "nested"),
        ):
            Path("shapes.json").write_text(text)
            self.assertIn(cause, self.qnet("bench", "shapes.json", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
