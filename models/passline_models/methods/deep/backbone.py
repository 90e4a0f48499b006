"""The backbone: DINOv2, a vision transformer, in standard ONNX operators with 8-bit weights.

It describes each patch of 14 × 14 pixels. Its early blocks see marks and edges, and are all that a
product needs whose parts are always in the same places. The later ones bear with another pose or
look, at twice the time.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np

from passline.errors import InputError
from passline.model.model import open_session
from passline.vision.images import Image
from passline_models.graph import GraphBuilder, Operand
from passline_models.methods.deep.weights import Weights, WrongBackboneError

T = TypeVar("T")

PATCH = 14
MAX_WINDOW = 37
"""Patches along a side, as in DINOv2's training. A larger picture is read in several windows."""
HEAD_WIDTH = 64
EARLY, LATE = 5, 11
"""Blocks. The twelfth would add time, and find no more on average."""
MIDDLE_BLOCKS, LOCAL_BLOCKS = (3, 4, 5), (2, 5)
WEIGHT_LEVELS = 63
"""Of a product's constant side. With eight bits, products overflow on processors without VNNI."""
ZERO_LEVEL = 128
"""The byte that stands for 0 on its other side."""
MEAN, DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
"""Of red, green and blue in DINOv2's training."""


class PatchFeatures(NamedTuple, Generic[T]):
    """Each is patches × features, row by row."""

    middle: T
    local: T
    late: T | None = None


def whole_patches(length: float, least: float = 1) -> int:
    """The nearest number of pixels that divides into equal windows of whole patches."""
    patches = max(round(length / PATCH), math.ceil(least / PATCH))
    return PATCH * _windows(patches) * math.ceil(patches / _windows(patches))


def _windows(patches: int) -> int:
    return math.ceil(patches / MAX_WINDOW)


class Backbone:
    def __init__(self, weights: Weights, samples: Sequence[Image], blocks: int) -> None:
        """`samples` are good pictures. They show how large the values in the network grow."""
        self.weights, self.blocks = weights, blocks
        self.grid = samples[0].shape[0] // PATCH, samples[0].shape[1] // PATCH
        try:
            probe = Network(weights, self.grid, None)
            probe.add(blocks)
            session = open_session(probe.graph.model().SerializeToString())
            runs = [session.run(None, {"picture": picture[None]}) for picture in samples]
            self._peaks = {
                output.name: np.max([run[number] for run in runs], axis=0)
                for number, output in enumerate(session.get_outputs())
            }
            graph, features = self.start_graph()
            for name, source in features._asdict().items():
                if source:
                    graph.output(name, source, [math.prod(self.grid), f"{name}_features"])
            self._session = open_session(graph.model().SerializeToString())
        except InputError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise WrongBackboneError(
                f"The backbone '{weights.name}' does not run: {error}"
            ) from error

    def describe(self, picture: Image) -> PatchFeatures[Image]:
        return PatchFeatures(*self._session.run(None, {"picture": picture[None]}))

    def start_graph(self) -> tuple[GraphBuilder, PatchFeatures[str]]:
        """A graph that ends in the features, for the heads to build on."""
        network = Network(self.weights, self.grid, self._peaks)
        return network.graph, network.add(self.blocks)


class Network:
    def __init__(
        self, weights: Weights, grid: tuple[int, int], peaks: Mapping[str, Image] | None
    ) -> None:
        """Without `peaks` it computes in float32, and outputs the peaks of each layer's input."""
        self.graph, self._tensor, self._peaks = GraphBuilder("deep"), weights.tensor, peaks
        self._grid, self._windows = grid, tuple(map(_windows, grid))
        self._window = grid[0] // self._windows[0], grid[1] // self._windows[1]
        self._prefix = weights.prefix_tokens()
        self._width = self._prefix.shape[1]

    def add(self, blocks: int) -> PatchFeatures[str]:
        op, states = self.graph.op, self.add_blocks(blocks)
        after = cache(lambda block: self.unit_patches(states[block]))
        return PatchFeatures(
            op("Mean", *map(after, MIDDLE_BLOCKS)),
            op("Concat", *map(after, LOCAL_BLOCKS), axis=1),
            after(LATE) if blocks == LATE else None,
        )

    def add_blocks(self, count: int) -> list[str]:
        """The tokens before the first block, and after each."""
        op, states = self.graph.op, [self._tokens()]
        for number in range(count):
            # ONNX Runtime would fuse an Add with the next normalisation, which is ten times slower.
            x = op("Sum", states[-1], self._attention(states[-1], f"blocks.{number}"))
            states.append(op("Sum", x, self._perceptron(x, f"blocks.{number}")))
        return states

    def unit_patches(self, tokens: str) -> str:
        """Patches × features, each of length 1."""
        op, bounds = self.graph.op, np.array([[len(self._prefix)], [2**31], [1]])
        unit = op("LayerNormalization", tokens, np.full(self._width, self._width**-0.5))
        return self.graph.rearranged(
            op("Slice", unit, *bounds),
            [*self._windows, self._window[0], -1],
            [0, 2, 1, 3],
            [math.prod(self._grid), -1],
        )

    def _tokens(self) -> str:
        """Windows × tokens × features."""
        graph, (down, across), (rows, columns) = self.graph, self._windows, self._window
        shape = [1, PATCH * self._grid[0], PATCH * self._grid[1], 3]
        pixels = graph.rearranged(
            graph.input("picture", shape, np.uint8),
            [down, rows, PATCH, across, columns, 3 * PATCH],
            [0, 3, 1, 4, 2, 5],
            [down * across, rows * columns, -1],
        )
        kernel = self._tensor("patch_embed.proj.weight").transpose(2, 3, 1, 0) / DEVIATION[:, None]
        bias = self._tensor("patch_embed.proj.bias") - (kernel * MEAN[:, None]).sum(axis=(0, 1, 2))
        from_bgr = kernel[:, :, ::-1].reshape(-1, self._width)
        if self._peaks is None:
            embedded = graph.op("MatMul", graph.cast(pixels, np.float32), from_bgr)
        else:  # from mid-grey, or the weights' rounding would count the brightness too
            bias = bias + ZERO_LEVEL * from_bgr.sum(axis=0)
            embedded = self._product(pixels, 1.0, graph.constant(ZERO_LEVEL, np.uint8), from_bgr)
        patches = graph.op("Add", embedded, self._positions() + bias)
        return graph.op("Concat", np.stack([self._prefix] * (down * across)), patches, axis=1)

    def _positions(self) -> Image:
        stored = self._tensor("pos_embed")[0]
        side = math.isqrt(len(stored))
        planes = stored[-side * side :].T.reshape(-1, side, side)
        size = self._window[::-1]
        resized = [cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in planes]
        return np.reshape(resized, (self._width, -1)).T

    def _attention(self, x: str, block: str) -> str:
        op, width = self.graph.op, self._width
        weight, bias = self._layer(f"{block}.attn.qkv")
        merging, merging_bias = self._layer(f"{block}.attn.proj", f"{block}.ls1.gamma")
        evening = self._evening(f"{block}.merge", merging)
        gains = np.r_[np.full(width, HEAD_WIDTH**-0.5), np.ones(width), 1 / evening]
        mixed = self._normed_linear(x, f"{block}.norm1", weight * gains, bias * gains)
        count = 3 * width // HEAD_WIDTH
        parts = self.graph.op_with_outputs(count, "Split", mixed, num_outputs=count, axis=2)
        heads = []
        # Head by head, so that the shares stay in the cache and nothing is transposed in memory.
        for query, key, value in zip(*np.reshape(parts, (3, -1)).tolist(), strict=True):
            shares = op("Softmax", op("MatMul", query, op("Transpose", key, perm=[0, 2, 1])))
            heads.append(op("MatMul", shares, value))
        attended = op("Concat", *heads, axis=2)
        return self._linear(attended, f"{block}.merge", merging * evening[:, None], merging_bias)

    def _perceptron(self, x: str, block: str) -> str:
        op = self.graph.op
        hidden = self._normed_linear(x, f"{block}.norm2", *self._layer(f"{block}.mlp.fc1"))
        # Written as ONNX Runtime expects GELU, which it then runs as one step.
        step = op("Add", op("Erf", op("Div", hidden, math.sqrt(2))), 1.0)
        active = op("Mul", op("Mul", hidden, step), 0.5)
        weight, bias = self._layer(f"{block}.mlp.fc2", f"{block}.ls2.gamma")
        evening = self._evening(f"{block}.fc2", weight)
        evened = op("Mul", active, 1 / evening)
        return self._linear(evened, f"{block}.fc2", weight * evening[:, None], bias)

    def _layer(self, name: str, layer_scale: str | None = None) -> tuple[Image, Image]:
        gain = self._tensor(layer_scale) if layer_scale else 1
        return self._tensor(f"{name}.weight").T * gain, self._tensor(f"{name}.bias") * gain

    def _evening(self, name: str, weight: Image) -> Image:
        """A few inputs are a hundred times the rest, and would leave them no levels of 8 bits.

        Dividing the inputs by this and multiplying the weights shares that out (SmoothQuant).
        """
        if self._peaks is None:
            return np.ones(len(weight))
        evening: Image = np.sqrt((self._peaks[name] + 1e-3) / (np.abs(weight).max(axis=1) + 1e-6))
        return evening

    def _normed_linear(self, x: str, norm: str, weight: Image, bias: Image) -> str:
        evening = self._evening(norm, weight)
        gain, offset = (self._tensor(f"{norm}.{part}") / evening for part in ("weight", "bias"))
        normed = self.graph.op("LayerNormalization", x, gain, offset, epsilon=1e-6)
        return self._linear(normed, norm, weight * evening[:, None], bias)

    def _linear(self, x: str, name: str, weight: Image, bias: Image) -> str:
        graph, op = self.graph, self.graph.op
        if self._peaks is None:
            peaks = op("ReduceMax", op("Abs", x), np.array([0, 1]), keepdims=0)
            graph.output(name, peaks, [len(weight)])
            return op("Add", op("MatMul", x, weight), bias)
        levels, step, zero = graph.op_with_outputs(3, "DynamicQuantizeLinear", x)
        return op("Add", self._product(levels, step, zero, weight), bias)

    def _product(self, levels: str, step: Operand, zero: str, weight: Image) -> str:
        op, steps = self.graph.op, np.abs(weight).max(axis=0) / WEIGHT_LEVELS + 1e-12
        products = op("MatMulInteger", levels, np.rint(weight / steps).astype(np.int8), zero)
        return op("Mul", self.graph.cast(products, np.float32), op("Mul", step, steps))
