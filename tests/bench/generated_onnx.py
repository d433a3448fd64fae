"""A small ONNX classifier, in float and in each form that ONNX Runtime's quantiser writes."""

import itertools
import logging

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

SHAPE = (2, 3, 24, 20)


def classifier(random):
    shapes = {
        "w1": (8, 3, 3, 3),
        "b1": (8,),
        "w2": (8, 2, 3, 2),
        "w3": (12, 16),
        "b3": (12,),
        "w4": (12, 6),
    }
    weights = [
        numpy_helper.from_array(random.normal(0, 0.4, shape).astype(np.float32), name)
        for name, shape in shapes.items()
    ]
    weights.append(numpy_helper.from_array(np.float32([1, 1, 2, 2]), "twice"))
    node = helper.make_node
    nodes = [
        node("Conv", ["x", "w1", "b1"], ["a"], strides=[2, 2], auto_pad="SAME_LOWER"),
        node("Relu", ["a"], ["b"]),
        node("Conv", ["b", "w2"], ["c"], group=4, dilations=[1, 2], pads=[1, 1, 1, 1]),
        node("LeakyRelu", ["c"], ["d"], alpha=0.2),
        node("MaxPool", ["d"], ["e"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Resize", ["e", "", "twice"], ["f"]),
        node("Add", ["f", "b"], ["g"]),
        node("Sigmoid", ["c"], ["h"]),
        node("Mul", ["h", "d"], ["i"]),
        node("Concat", ["g", "i"], ["j"], axis=1),
        node("AveragePool", ["j"], ["features"], kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
        node("GlobalAveragePool", ["features"], ["k"]),
        node("Flatten", ["k"], ["l"]),
        node("Gemm", ["l", "w3", "b3"], ["m"], transB=1),
        node("Relu", ["m"], ["n"]),
        node("MatMul", ["n", "w4"], ["logits"]),
        node("Softmax", ["logits"], ["scores"]),
    ]

    def port(name, shape=None):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    outputs = [port("features"), port("logits"), port("scores")]
    graph = helper.make_graph(nodes, "classifier", [port("x", SHAPE)], outputs, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)


def exporters(random):
    """What the standard's cases lack. Each result is an output."""
    nodes, weights = [], []

    def stored(*shape):
        name = f"w{len(weights)}"
        values = random.normal(0, 0.4, shape).astype(np.float32)
        weights.append(numpy_helper.from_array(values, name))
        return name

    def add(kind, *inputs, **attributes):
        nodes.append(helper.make_node(kind, inputs, [f"y{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    for side, attributes in (
        (2, {"strides": [2, 2]}),
        (4, {"strides": [2, 2], "pads": [1, 1, 1, 1]}),
        (3, {"strides": [2, 2], "pads": [1, 1, 1, 1], "output_padding": [1, 0]}),
        (3, {"strides": [3, 3], "pads": [5, 0, 1, 7], "dilations": [2, 1]}),
        (1, {"strides": [2, 2]}),
        (3, {"strides": [2, 2], "auto_pad": "SAME_LOWER"}),
    ):
        add("ConvTranspose", "x", stored(3, 5, side, side), stored(5), **attributes)
    add("ConvTranspose", "x", stored(3, 2, 4, 4), strides=[2, 2], group=3)

    runtime = {"domain": "com.microsoft"}
    for activation, parameters in (
        ("Relu", None),
        ("LeakyRelu", [0.2]),
        ("Clip", [-0.5, 1.0]),
        ("HardSigmoid", [0.2, 0.4]),
        ("Sigmoid", None),
        ("Tanh", None),
    ):
        inputs = "x", stored(3, 3, 1, 1), stored(3), "x"
        add("FusedConv", *inputs, activation=activation, activation_params=parameters, **runtime)
    add("FusedGemm", add("Flatten", "x"), stored(1440, 4), stored(4), activation="Relu", **runtime)
    add("QuickGelu", "x", alpha=1.0, **runtime)
    add("FusedMatMul", "x", "x", transA=1, alpha=0.2, **runtime)
    add("FusedMatMul", "x", "x", transB=1, **runtime)
    add("FusedMatMul", "x", stored(20, 7), alpha=3.0, **runtime)
    add("Gelu", "x", **runtime)
    add("BiasGelu", "x", stored(20), **runtime)
    add("FastGelu", "x", stored(20), **runtime)
    add("Elu", "x", alpha=0.7)
    add("Erf", "x")
    add("Softplus", "x")
    add("MatMul", "x", add("Transpose", "x", perm=[0, 1, 3, 2]))
    add("MatMul", stored(3, 5, 24), "x")
    add("MatMul", "x", stored(20))
    add("Pow", add("Exp", "x"), stored(20))

    def port(name, shape=None):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    outputs = [port(node.output[0]) for node in nodes]
    graph = helper.make_graph(nodes, "exporters", [port("x", SHAPE)], outputs, weights)
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


class OneBatch:
    def __init__(self, x):
        self.batches = iter([{"x": x}])

    def get_next(self):
        return next(self.batches, None)


def cases(folder):
    """Yields each model's path with an input for it."""
    random = np.random.default_rng(1)
    x = random.normal(0, 1, SHAPE).astype(np.float32)
    source = folder / "classifier.onnx"
    onnx.save(classifier(random), source)
    yield source, x

    path = folder / "exporters.onnx"
    onnx.save(exporters(random), path, save_as_external_data=True, size_threshold=0)
    yield path, x

    logging.disable(logging.WARNING)
    for form, kind, per_channel in itertools.product(
        QuantFormat, (QuantType.QUInt8, QuantType.QInt8), (False, True)
    ):
        scales = "channel" if per_channel else "tensor"
        path = folder / f"classifier-{form.name}-{kind.name[1:].lower()}-{scales}.onnx"
        quantize_static(
            source, path, OneBatch(x), form, per_channel=per_channel, activation_type=kind
        )
        yield path, x
