"""The same networks in the forms that the peers read."""

import logging
import struct
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def make_model(nodes, inputs, outputs, constants):
    initializers = [
        numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()
    ]
    graph = helper.make_graph(nodes, "peer", inputs, outputs, initializers)
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def with_size(path, width, height):
    """An ONNX model with fixed sizes, which lets every peer plan ahead."""
    model = onnx.version_converter.convert_version(onnx.load(path), 13)
    # Old exporters list the weights as inputs too, which would keep them from being packed.
    del model.graph.input[1:]
    model.ir_version = max(model.ir_version, 7)
    dims = model.graph.input[0].type.tensor_type.shape.dim
    dims[0].dim_value, dims[2].dim_value, dims[3].dim_value = 1, height, width
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return onnx.shape_inference.infer_shapes(model)


def taking_bytes(model):
    """A model whose input is from 0 to 1, with the division folded into its first layer."""
    first = next(node for node in model.graph.node if node.op_type == "Conv")
    weights = next(t for t in model.graph.initializer if t.name == first.input[1])
    weights.CopyFrom(
        numpy_helper.from_array(numpy_helper.to_array(weights) / 255, weights.name)
    )
    return model


def quantise(source, target, feed, inputs_only=False):
    """QDQ by ONNX Runtime's own tool: unsigned activations, and weights by channel.

    With `inputs_only` it rounds only what convolutions read, which lets OpenVINO fuse SiLU.
    """
    from onnxruntime import quantization as q

    class Reader(q.CalibrationDataReader):
        feeds = iter([{onnx.load(source).graph.input[0].name: feed}])

        def get_next(self):
            return next(self.feeds, None)

    logging.disable(logging.WARNING)
    settings = {"per_channel": True, "activation_type": q.QuantType.QUInt8}
    if inputs_only:
        settings["op_types_to_quantize"] = ["Conv"]
        settings["extra_options"] = {"OpTypesToExcludeOutputQuantization": ["Conv"]}
    q.quantize_static(source, target, Reader(), **settings)


def one_convolution(shape, layer, unsigned_weights):
    weights = (
        (layer.weights.astype(int) + 128).astype(np.uint8)
        if unsigned_weights
        else layer.weights
    )
    constants = {
        "x_scale": np.float32(1),
        "x_zero": np.uint8(0),
        "w": weights,
        "w_scale": layer.multipliers,
        "w_zero": np.full(shape.outputs, 128 * unsigned_weights, weights.dtype),
        "y_scale": np.float32(1),
        "y_zero": np.uint8(128),
        "bias": layer.bias,
    }
    node = helper.make_node(
        "QLinearConv",
        ["x", *constants],
        ["y"],
        domain="com.microsoft",
        channels_last=1,
        strides=[shape.stride] * 2,
        pads=[shape.pad] * 4,
    )
    x = helper.make_tensor_value_info("x", TensorProto.UINT8, (1, *layer.levels.shape))
    return make_model(
        [node],
        [x],
        [helper.make_tensor_value_info("y", TensorProto.UINT8, None)],
        constants,
    )


def awnn_node(kind, keys, name, constants):
    """The ONNX operator, constant inputs and attributes that stand for an AWNN layer."""
    size, step = int(keys.get("1", 1)), "3" if kind == "Convolution" else "2"
    window = {"kernel_shape": [size] * 2, "strides": [int(keys.get(step, 1))] * 2}
    if kind == "Convolution":
        outputs, count = int(keys["0"]), int(keys["6"])
        weights = np.random.default_rng(count).normal(
            0, (2 * outputs / count) ** 0.5, count
        )
        constants[f"{name}.w"] = weights.reshape(outputs, -1, size, size).astype(
            np.float32
        )
        constants[f"{name}.b"] = np.zeros(outputs, np.float32)
        return (
            "Conv",
            [f"{name}.w", f"{name}.b"],
            window | {"pads": [int(keys.get("4", 0))] * 4},
        )
    if kind == "Pooling":
        return "MaxPool", [], window | {"pads": [int(keys.get("3", 0))] * 4}
    if kind == "Interp":
        constants["twice"] = np.float32([1, 1, 2, 2])
        return (
            "Resize",
            ["", "twice"],
            {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
        )
    if kind == "Reshape":
        constants[f"{name}.shape"] = np.int64([1, -1, int(keys["0"])])
        return "Reshape", [f"{name}.shape"], {}
    return {
        "ReLU": ("Relu", [], {}),
        "PReLU": ("LeakyRelu", [], {"alpha": 0.1}),
        "Eltwise": ("Add", [], {}),
        "Concat": ("Concat", [], {"axis": 1}),
        "Permute": ("Transpose", [], {"perm": [0, 2, 3, 1]}),
        "Softmax": ("Softmax", [], {"axis": -1}),
    }[kind]


def from_awnn(path):
    """A float graph with the layers of an AWNN RetinaFace, and random weights."""
    nodes, constants, aliases = [], {}, {}
    for line in path.read_text().splitlines()[3:]:
        kind, name, n_inputs, n_outputs, *rest = line.split()
        inputs = [aliases.get(blob, blob) for blob in rest[: int(n_inputs)]]
        outputs = rest[int(n_inputs) :][: int(n_outputs)]
        if kind == "Split":
            aliases |= dict.fromkeys(outputs, inputs[0])
            continue
        keys = dict(pair.split("=") for pair in rest if "=" in pair)
        operator, extra, attributes = awnn_node(kind, keys, name, constants)
        nodes.append(
            helper.make_node(operator, inputs + extra, outputs, name, **attributes)
        )
    used = {name for node in nodes for name in node.input}
    ends = [node.output[0] for node in nodes if node.output[0] not in used]
    source = helper.make_tensor_value_info(
        nodes[0].input[0], TensorProto.FLOAT, (1, 3, 224, 224)
    )
    sinks = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ends
    ]
    return onnx.shape_inference.infer_shapes(
        make_model(nodes, [source], sinks, constants)
    )


def ncnn_convolution(attributes, weights, bias, relu, int8, feeds_convolution):
    """Its keys and its data. Only the time matters, so the activations' scales are all 1."""
    groups = attributes.get("group", 1)
    keys = f"0={len(weights)} 1={weights.shape[2]} 3={attributes['strides'][0]} 4={attributes['pads'][0]}"
    keys += f" 5=1 6={weights.size} 9={int(relu)}" + (
        f" 7={groups}" if groups > 1 else ""
    )
    if not int8:
        return keys, bytes(4) + weights.tobytes() + bias.tobytes()
    scales = 127 / np.abs(weights).max(axis=(1, 2, 3)).clip(1e-9)
    levels = np.rint(weights * scales[:, None, None, None]).astype(np.int8).tobytes()
    data = struct.pack("<I", 0x000D4B38) + levels + bytes(-len(levels) % 4)
    data += (
        bias.tobytes()
        + scales.tobytes()
        + struct.pack("<f", 1) * (1 + feeds_convolution)
    )
    return f"{keys} 8={(1 if groups > 1 else 2) + 100 * feeds_convolution}", data


def to_ncnn(model, stem, int8):
    """Up to the heads' convolutions, fused as ncnn's optimiser would. The rest is spared it."""
    constants = {
        tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer
    }
    source = model.graph.input[0].name
    layers, data, known = [("Input", [], source, "")], b"", {source}
    for node in model.graph.node:
        inputs, output = [name for name in node.input if name in known], node.output[0]
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        if not inputs or output in known or node.op_type in ("Transpose", "Shape"):
            continue
        if node.op_type == "Conv":
            readers = [n for n in model.graph.node if output in n.input]
            relu = [n.op_type for n in readers] == ["Relu"]
            output = readers[0].output[0] if relu else output
            direct = [n.op_type for n in model.graph.node if output in n.input] == [
                "Conv"
            ]
            keys, weights = ncnn_convolution(
                attributes,
                *(constants[name] for name in node.input[1:]),
                relu,
                int8,
                direct,
            )
            kind, data = (
                "ConvolutionDepthWise" if " 7=" in keys else "Convolution",
                data + weights,
            )
        elif node.op_type == "MaxPool":
            kind, keys = (
                "Pooling",
                "1={kernel_shape[0]} 2={strides[0]} 3={pads[0]} 5=1".format(
                    **attributes
                ),
            )
        else:
            kind, keys = {
                "Relu": ("ReLU", ""),
                "LeakyRelu": ("ReLU", "0=0.1"),
                "Add": ("BinaryOp", ""),
                "Concat": ("Concat", ""),
                "Resize": ("Interp", "0=1 1=2.0 2=2.0"),
            }[node.op_type]
        layers.append((kind, inputs, output, keys))
        known.add(output)
    Path(f"{stem}.param").write_text(ncnn_param(layers))
    Path(f"{stem}.bin").write_bytes(data)


def ncnn_param(layers):
    """ncnn lets each blob be read once, so others go through a Split."""
    uses, taken = Counter(name for layer in layers for name in layer[1]), Counter()
    lines, n_blobs = [], len(layers)
    for kind, inputs, output, keys in layers:
        names = [f"{name}_{taken[name]}" if uses[name] > 1 else name for name in inputs]
        taken.update(inputs)
        lines.append(
            " ".join([kind, output, str(len(names)), "1", *names, output, keys])
        )
        if uses[output] > 1:
            copies = [f"{output}_{i}" for i in range(uses[output])]
            lines.append(
                " ".join(
                    ["Split", f"{output}_", "1", str(len(copies)), output, *copies]
                )
            )
            n_blobs += len(copies)
    return "\n".join(["7767517", f"{len(lines)} {n_blobs}", *lines, ""])
