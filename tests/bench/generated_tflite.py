"""Small TFLite models that between them use every operator that qnet reads."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

TYPES = {"float32": 0, "int32": 2, "uint8": 3, "int8": 9}
SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6 = 1, 2, 3
SHAPE = (1, 9, 12, 4)
UNARY = (
    "ABS",
    "CEIL",
    "ELU",
    "FLOOR",
    "GELU",
    "HARD_SWISH",
    "LOGISTIC",
    "NEG",
    "RELU",
    "RELU6",
    "RELU_N1_TO_1",
    "TANH",
)


def make(kind, **fields):
    table = getattr(schema, f"{kind}T")()
    vars(table).update(fields)
    return table


class Model:
    """The result of every layer is also an output, so that each is compared."""

    def __init__(self, random, dtype, scale=None, zero=0, shape=SHAPE):
        self.random = random
        self.buffers, self.codes = [make("Buffer")], []
        self.graph = make("SubGraph", tensors=[], inputs=[0], outputs=[], operators=[])
        self.tensor(shape, dtype, scale, zero)

    def tensor(self, shape, dtype, scale=None, zero=0, axis=0, buffer=0):
        tensors = self.graph.tensors
        tensor = make("Tensor", name=f"t{len(tensors)}", shape=list(shape), type=TYPES[dtype])
        tensor.buffer = buffer
        if scale is not None:
            scales = np.atleast_1d(scale).tolist()
            tensor.quantization = make(
                "QuantizationParameters",
                scale=scales,
                zeroPoint=[zero] * len(scales),
                quantizedDimension=axis,
            )
        tensors.append(tensor)
        return len(tensors) - 1

    def constant(self, array, scale=None, axis=0):
        self.buffers.append(make("Buffer", data=np.frombuffer(array.tobytes(), np.uint8)))
        return self.tensor(array.shape, array.dtype.name, scale, 0, axis, len(self.buffers) - 1)

    def ints(self, numbers):
        return self.constant(np.array(numbers, np.int32))

    def reals(self, *shape):
        return self.constant(self.random.normal(0, 0.3, shape).astype(np.float32))

    def filters(self, shape, axis, input_scale):
        """Int8 weights with a scale for each output, and their bias."""
        scales = self.random.uniform(0.001, 0.003, shape[axis]).astype(np.float32)
        weights = self.random.integers(-127, 128, shape, np.int8)
        bias = self.random.integers(-3000, 3000, shape[axis], np.int32)
        return self.constant(weights, scales, axis), self.constant(bias, scales * input_scale)

    def layer(self, name, inputs, shape, options=None, kind=("float32",), **fields):
        code = getattr(schema.BuiltinOperator, name)
        self.codes.append(
            make("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127))
        )
        output = self.tensor(shape, *kind)
        operator = make("Operator", opcodeIndex=len(self.codes) - 1, inputs=inputs)
        operator.outputs = [output]
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = make(f"{options}Options", **fields)
        self.graph.operators.append(operator)
        self.graph.outputs.append(output)
        return output

    def save(self, path):
        model = make("Model", version=3, operatorCodes=self.codes, subgraphs=[self.graph])
        model.buffers = self.buffers
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return path


def arithmetic(m):
    for name in UNARY:
        m.layer(name, [0], SHAPE)
    positive = m.layer("EXP", [0], SHAPE)
    m.layer("SQRT", [positive], SHAPE)
    m.layer("LEAKY_RELU", [0], SHAPE, "LeakyRelu", alpha=0.3)
    m.layer("GELU", [0], SHAPE, "Gelu", approximate=True)
    m.layer("SOFTMAX", [0], SHAPE, "Softmax", beta=0.7)
    m.layer("ADD", [0, m.reals(4)], SHAPE, "Add", fusedActivationFunction=RELU)
    m.layer("SUB", [m.reals(12, 1), 0], SHAPE, "Sub", fusedActivationFunction=RELU_N1_TO_1)
    m.layer("MUL", [0, m.reals()], SHAPE, "Mul")
    m.layer("DIV", [0, positive], SHAPE, "Div")
    for name in ("MAXIMUM", "MINIMUM", "PRELU"):
        m.layer(name, [0, m.reals(1, 1, 4)], SHAPE)
    for name in ("MEAN", "SUM", "REDUCE_MAX"):
        m.layer(name, [0, m.ints([1, 2])], (1, 4), "Reducer")
        m.layer(name, [0, m.ints([1, 2])], (1, 1, 1, 4), "Reducer", keepDims=True)
        m.layer(name, [0, m.ints([-1])], (1, 9, 12), "Reducer")


def windows(m):
    window = {"strideH": 2, "strideW": 1, "fusedActivationFunction": RELU6}
    dilated = {"dilationHFactor": 1, "dilationWFactor": 2, **window}
    m.layer("CONV_2D", [0, m.reals(6, 2, 3, 4), m.reals(6)], (1, 5, 12, 6), "Conv2D", **dilated)
    m.layer("CONV_2D", [0, m.reals(6, 3, 3, 2), m.reals(6)], (1, 5, 12, 6), "Conv2D", **window)
    inputs = [0, m.reals(1, 3, 2, 8), m.reals(8)]
    depthwise = {"depthMultiplier": 2, "padding": VALID, **dilated}
    m.layer("DEPTHWISE_CONV_2D", inputs, (1, 4, 10, 8), "DepthwiseConv2D", **depthwise)
    for name in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
        m.layer(name, [0], (1, 5, 12, 4), "Pool2D", filterHeight=3, filterWidth=2, **window)
    m.layer("FULLY_CONNECTED", [0, m.reals(5, 48), m.reals(5)], (9, 5), "FullyConnected")
    inputs = [0, m.reals(5, 4), -1]
    m.layer("FULLY_CONNECTED", inputs, (1, 9, 12, 5), "FullyConnected", keepNumDims=True)


def movement(m):
    for name, options in (("BILINEAR", "Bilinear"), ("NEAREST_NEIGHBOR", "NearestNeighbor")):
        for flags in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
            inputs = [0, m.ints([20, 7])]
            m.layer(f"RESIZE_{name}", inputs, (1, 20, 7, 4), f"Resize{options}", **flags)
    pads = m.ints([[0, 0], [1, 2], [0, 3], [4, 0]])
    m.layer("PAD", [0, pads], (1, 12, 15, 8))
    m.layer("PADV2", [0, pads, m.reals(1)], (1, 12, 15, 8))
    deep = m.layer("CONCATENATION", [0, m.reals(*SHAPE)], (1, 9, 12, 8), "Concatenation", axis=-1)
    m.layer("CONCATENATION", [0, 0], (1, 18, 12, 4), "Concatenation", axis=1)
    m.layer("DEPTH_TO_SPACE", [deep], (1, 18, 24, 2), "DepthToSpace", blockSize=2)
    m.layer("TRANSPOSE", [deep, m.ints([0, 2, 1, 3])], (1, 12, 9, 8))
    squeezed = m.layer("SQUEEZE", [0], SHAPE[1:], "Squeeze", squeezeDims=[0])
    m.layer("EXPAND_DIMS", [squeezed, m.ints(-1)], (9, 12, 4, 1))
    bounds = [m.ints([0, -2, 3, 0]), m.ints([1, 0, 0, 3]), m.ints([1, 1, -1, 2])]
    masks = {"beginMask": 8, "endMask": 4, "shrinkAxisMask": 2}
    m.layer("STRIDED_SLICE", [0, *bounds], (1, 4, 2), "StridedSlice", **masks)

    integer = ("int32",)
    sizes = m.layer("SHAPE", [deep], (4,), "Shape", integer, outType=TYPES["int32"])
    inputs = [sizes, m.ints([1]), m.ints([2]), m.ints([1])]
    height = m.layer("STRIDED_SLICE", inputs, (), "StridedSlice", integer, shrinkAxisMask=1)
    shape = m.layer("PACK", [height, m.ints(-1)], (2,), "Pack", integer, valuesCount=2)
    m.layer("RESHAPE", [deep, shape], (9, 96))


def exporters(m):
    integer = ("int32",)
    difference = m.layer("SQUARED_DIFFERENCE", [0, m.reals(4)], SHAPE)
    positive = m.layer("EXP", [0], SHAPE)
    m.layer("RSQRT", [positive], SHAPE)
    m.layer("SQUARE", [difference], SHAPE)
    m.layer("POW", [positive, m.reals(4)], SHAPE)
    m.layer("CAST", [m.layer("CAST", [0], SHAPE, None, integer)], SHAPE)
    for axis, shape in ((-1, (1, 9, 12)), (1, (1, 12, 4))):
        m.layer("ARG_MAX", [0, m.ints(axis)], shape, "ArgMax", integer, outputType=TYPES["int32"])

    def more_outputs(*shapes):
        outputs = [m.tensor(shape, "float32") for shape in shapes]
        m.graph.operators[-1].outputs += outputs
        m.graph.outputs += outputs

    m.layer("SPLIT", [m.ints(3), 0], (1, 9, 12, 2), "Split", numSplits=2)
    more_outputs((1, 9, 12, 2))
    m.layer("SPLIT_V", [0, m.ints([2, -1, 3]), m.ints(-2)], (1, 9, 2, 4), "SplitV", numSplits=3)
    more_outputs((1, 9, 7, 4), (1, 9, 3, 4))
    m.layer("SPACE_TO_DEPTH", [0], (1, 3, 4, 36), "SpaceToDepth", blockSize=3)
    for padding, side, size in (
        (SAME, 4, (18, 24)),
        (SAME, 3, (17, 24)),
        (VALID, 3, (19, 26)),
        (VALID, 2, (18, 24)),
    ):
        shape = (1, *size, 5)
        inputs = [m.ints(shape), m.reals(5, side, side, 4), 0, m.reals(5)]
        window = {"padding": padding, "strideH": 2, "strideW": 2}
        m.layer("TRANSPOSE_CONV", inputs, shape, "TransposeConv", **window)


def integer_network(m):
    """The scales are in no simple ratio, which would make ties common."""
    point = {"strideH": 1, "strideW": 1}
    x = m.layer("QUANTIZE", [0], SHAPE, None, ("int8", 0.02, -8))
    inputs = [x, *m.filters((8, 3, 3, 4), 0, 0.02)]
    shape = (1, 9, 12, 8)
    relu6 = {"fusedActivationFunction": RELU6, **point}
    a = m.layer("CONV_2D", inputs, shape, "Conv2D", ("int8", 0.0213, -100), **relu6)
    inputs = [a, *m.filters((1, 3, 3, 8), 3, 0.0213)]
    kind = ("int8", 0.0317, 5)
    b = m.layer(
        "DEPTHWISE_CONV_2D", inputs, shape, "DepthwiseConv2D", kind, depthMultiplier=1, **point
    )
    kind = ("int8", 0.0439, -20)
    c = m.layer("ADD", [a, b], shape, "Add", kind)
    d = m.layer("PAD", [c, m.ints([[0, 0], [1, 0], [0, 0], [0, 0]])], (1, 10, 12, 8), None, kind)
    halve = {"strideH": 2, "strideW": 2, "filterHeight": 2, "filterWidth": 2}
    e = m.layer("MAX_POOL_2D", [d], (1, 5, 6, 8), "Pool2D", kind, **halve)
    f = m.layer("MEAN", [e, m.ints([1, 2])], (1, 8), "Reducer", ("int8", 0.0191, -128))
    inputs = [f, *m.filters((5, 8), 0, 0.0191)]
    g = m.layer("FULLY_CONNECTED", inputs, (1, 5), "FullyConnected", ("int8", 0.01, 0))
    h = m.layer("LOGISTIC", [g], (1, 5), None, ("int8", 1 / 256, -128))
    m.layer("DEQUANTIZE", [h], (1, 5))
    m.layer("CAST", [x], SHAPE)


class EfficientNet(Model):
    """B0's layers at 224x224, full-integer, as the converter writes them. The weights are random."""

    # Expansion, window, stride, outputs and repeats.
    STAGES = (
        (1, 3, 1, 16, 1),
        (6, 3, 2, 24, 2),
        (6, 5, 2, 40, 2),
        (6, 3, 2, 80, 3),
        (6, 5, 1, 112, 3),
        (6, 5, 2, 192, 4),
        (6, 3, 1, 320, 1),
    )
    SIGNED, ACTIVE, GATE = (("int8", 0.0473, 3), ("int8", 0.0251, -117), ("int8", 1 / 256, -128))

    def __init__(self):
        super().__init__(np.random.default_rng(1), "int8", 1 / 64, shape=(1, 224, 224, 3))
        x = self.silu(self.convolve(0, 32, 3, 2))
        for expansion, window, stride, outputs, repeats in self.STAGES:
            for i in range(repeats):
                x = self.block(x, expansion, window, 1 if i else stride, outputs)
        x = self.silu(self.convolve(x, 1280))
        self.graph.outputs = [self.convolve(self.pool(x), 1000)]

    def shape(self, x):
        return self.graph.tensors[x].shape

    def convolve(self, x, outputs, window=1, stride=1, depthwise=False):
        _, side, _, inputs = self.shape(x)
        shape = (1, window, window, inputs) if depthwise else (outputs, window, window, inputs)
        scales = np.full(outputs, 0.02 / window / (1 if depthwise else inputs) ** 0.5, np.float32)
        weights = self.random.integers(-127, 128, shape, np.int8)
        bias = self.random.integers(-300, 300, outputs, np.int32)
        step = self.graph.tensors[x].quantization.scale[0]
        operands = [
            x,
            self.constant(weights, scales, 3 * depthwise),
            self.constant(bias, scales * step),
        ]
        name, options = (
            ("DEPTHWISE_CONV_2D", "DepthwiseConv2D") if depthwise else ("CONV_2D", "Conv2D")
        )
        result = (1, side // stride, side // stride, outputs)
        fields = {"strideH": stride, "strideW": stride, "depthMultiplier": 1}
        return self.layer(name, operands, result, options, self.SIGNED, **fields)

    def gate(self, x, source):
        gate = self.layer("LOGISTIC", [source], self.shape(source), None, self.GATE)
        return self.layer("MUL", [x, gate], self.shape(x), "Mul", self.ACTIVE)

    def silu(self, x):
        return self.gate(x, x)

    def pool(self, x):
        shape = (1, 1, 1, self.shape(x)[3])
        return self.layer(
            "MEAN", [x, self.ints([1, 2])], shape, "Reducer", self.ACTIVE, keepDims=True
        )

    def block(self, x, expansion, window, stride, outputs):
        inputs = self.shape(x)[3]
        y = self.silu(self.convolve(x, inputs * expansion)) if expansion > 1 else x
        y = self.silu(self.convolve(y, inputs * expansion, window, stride, depthwise=True))
        squeezed = self.silu(self.convolve(self.pool(y), inputs // 4))
        y = self.convolve(self.gate(y, self.convolve(squeezed, inputs * expansion)), outputs)
        if self.shape(y) != self.shape(x):
            return y
        return self.layer("ADD", [x, y], self.shape(y), "Add", self.SIGNED)


def cases(folder):
    """Yields each model's path with an input for it."""
    random = np.random.default_rng(1)
    reals = random.normal(0, 3, SHAPE).astype(np.float32)
    for build in (arithmetic, windows, movement, exporters):
        model = Model(random, "float32")
        build(model)
        yield model.save(folder / f"{build.__name__}.tflite"), reals

    levels = random.integers(0, 256, SHAPE, np.uint8)
    for x, grid in ((reals, ()), (levels, (0.02, 120))):
        model = Model(random, x.dtype.name, *grid)
        integer_network(model)
        yield model.save(folder / f"int8-from-{x.dtype.name}.tflite"), x
