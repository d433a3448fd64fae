"""Single convolutions from an NNTest list, with data drawn as qnet draws its own."""

import json
from dataclasses import dataclass

import numpy as np


@dataclass
class Layer:
    """A convolution in the usual int8 scheme, with channels last."""

    levels: np.ndarray
    weights: np.ndarray  # O, I, H, W
    bias: np.ndarray
    multipliers: np.ndarray
    step: float  # of the output
    reference: np.ndarray  # in float
    exact: np.ndarray  # the levels that exact sums give

    def judge(self, levels):
        return {
            "error": Shape.error(levels * self.step, self.reference),
            "exact": bool(np.abs(levels - self.exact).max() <= 1),
        }


@dataclass(frozen=True)
class Shape:
    name: str
    input: tuple  # C, H, W
    kernel: int
    outputs: int
    stride: int
    pad: int

    @property
    def output(self):
        sides = (
            (side + 2 * self.pad - self.kernel) // self.stride + 1
            for side in self.input[1:]
        )
        return (self.outputs, *sides)

    def values(self):
        return np.random.default_rng(1).uniform(-1, 1, self.input).astype(np.float32)

    @staticmethod
    def error(result, reference):
        """Root mean square, relative to the reference's."""
        return float(np.linalg.norm(result - reference) / np.linalg.norm(reference))

    def convolve(self, values, weights):
        padded = np.pad(values, ((0, 0), (self.pad,) * 2, (self.pad,) * 2))
        windows = np.lib.stride_tricks.sliding_window_view(
            padded, weights.shape[2:], (1, 2)
        )
        return np.tensordot(
            windows[:, :: self.stride, :: self.stride], weights, ((0, 3, 4), (1, 2, 3))
        )

    def quantise(self):
        random = np.random.default_rng(2)
        weights = random.uniform(
            -1, 1, (self.outputs, self.input[0], self.kernel, self.kernel)
        )
        reference = self.convolve(self.values(), weights)
        # qnet's own rule for the output's range: five deviations of the widest channel.
        step = 5 * np.sqrt((weights**2).sum(axis=(1, 2, 3)).max() / 3) / 127
        scales = np.abs(weights).max(axis=(1, 2, 3)) / 127
        integers = np.rint(weights / scales[:, None, None, None])
        signed = np.rint(self.values() * 127)
        multipliers = scales / 127 / step
        return Layer(
            levels=np.ascontiguousarray((signed + 128).transpose(1, 2, 0), np.uint8),
            weights=integers.astype(np.int8),
            # The input's zero point goes into the bias, which is the peers' fastest case.
            bias=(-128 * integers.sum(axis=(1, 2, 3))).astype(np.int32),
            multipliers=multipliers.astype(np.float32),
            step=step,
            reference=reference,
            exact=np.rint(self.convolve(signed, integers) * multipliers).clip(
                -128, 127
            ),
        )


def read(path):
    shapes = []
    for name in json.loads(path.read_text())["dataset_files"]:
        channels, height, width, *rest = map(int, name.split("-")[1:])
        shapes.append(
            Shape(name.removeprefix("shape-"), (channels, height, width), *rest)
        )
    return shapes
