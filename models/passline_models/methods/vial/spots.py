"""Spots: the few places where a photo departs most from good, each described by a row of bytes.

A block feature has to meet a defect in every block before it knows it there. A spot is centred
on its blemish and described without regard to direction, so one crack teaches all cracks. The
description is written once, as ONNX, and training runs that same graph.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy import ndimage
from sklearn.utils.extmath import randomized_svd

from passline.model.model import open_session
from passline.vision.images import Image
from passline_models.graph import GraphBuilder

MAX_MARGIN = 0.2
"""The share of the width, on each side, that may be left out as background."""
PHOTOS_PER_COMPONENT = 8
OUTLIER = 3.0
"""A photo with this many times the usual squared error is taken for mislabelled."""
MIN_DEVIATION = 0.5
"""Grey levels. Keeps a saturated or noiseless background from dividing by zero."""


SMOOTHING, SPACING, WINDOW = 1.5, 7, 13
"""Pixels: the blur before peaks are sought, their least distance, and the square around each."""
RADII = (1, 2, 3, 4, 5, 6, 7.5, 9, 11)
ANGLES = 16
HARMONICS = (1, 2, 3)
RANKS = (*range(12), *range(12, 48, 3), *range(48, WINDOW**2, 12))
"""Which of a window's pixels are kept, darkest first. Most blemishes are dark."""
KNEE = 4.0
"""Deviations. Larger ones are compressed, so that a gross defect still fits a byte."""
BLOCKS = 5
"""Each way. A gross fault fills one; a water drop does not."""
BYTE_STEP = 1 / 36
LANES = 16
"""The channels that ONNX Runtime convolves at once, however few it is given."""


@dataclass(frozen=True)
class Appearance:
    """How a good container looks, pixel by pixel, and how far a photo departs from that.

    Principal components absorb what good photos vary in: mould, tint, focus, what alignment left
    over. The rest is counted in each pixel's own deviations.
    """

    columns: slice
    mean: Image
    components: Image
    """Signed bytes, a component to a row: a quarter of the size in the file."""
    deviation: Image

    @classmethod
    def learn(cls, good: Image, columns: slice, components: int) -> Self:
        """From the aligned `pixels` of good photos: photos × height × width."""
        photos = good[:, :, columns].astype(np.float32)
        count = max(1, min(components, len(photos) // PHOTOS_PER_COMPONENT, photos[0].size))
        error = np.square(photos - np.median(photos[:200], axis=0)).mean(axis=(1, 2))
        usual = photos[error <= OUTLIER**2 * np.median(error)]
        error = np.square(_decompose(usual, count)[2]).mean(axis=(1, 2))
        mean, basis, left = _decompose(usual[error <= OUTLIER * np.median(error)], count)
        deviation = cv2.GaussianBlur(left.std(axis=0), (0, 0), 1)
        floor = max(0.7 * float(np.median(deviation)), MIN_DEVIATION)
        return cls(columns, mean, basis, np.hypot(deviation, floor))

    def add_departure(self, graph: GraphBuilder, pixels: str) -> str:
        """From the `pixels` input to its departure in deviations, shaped as `self.mean`."""
        height, width = self.mean.shape
        image = graph.op("Reshape", pixels, np.array([height, -1]))
        bounds = np.array([[self.columns.start], [self.columns.stop], [1]])
        levels = graph.cast(graph.op("Slice", image, *bounds), np.float32)
        change = graph.op("Reshape", graph.op("Sub", levels, self.mean), np.array([-1, 1]))
        # As the second factor, ONNX Runtime would keep a copy of it for each product to read.
        basis = graph.cast(self.components, np.float32)
        amounts = graph.op(
            "Div", graph.op("MatMul", basis, change), _norms(self.components)[:, None]
        )
        usual = graph.op("Gemm", basis, amounts, transA=1)
        left = graph.op("Reshape", graph.op("Sub", change, usual), np.array([height, width]))
        return graph.op("Div", left, self.deviation)


def container_columns(good: Image) -> slice:
    """Without the plain background at the sides, where neighbours come and go."""
    typical = np.median(good[:200], axis=0)
    edges = np.abs(np.gradient(typical, axis=1)).mean(axis=0)
    strong = np.flatnonzero(edges >= edges.max() / 4)
    margin = int(MAX_MARGIN * len(edges))
    return slice(min(int(strong[0]), margin), max(int(strong[-1]) + 1, len(edges) - margin))


def _decompose(photos: Image, count: int) -> tuple[Image, Image, Image]:
    """The mean, the components, and what they leave of each photo."""
    mean = photos.mean(axis=0)
    change = (photos - mean).reshape(len(photos), -1)
    basis = randomized_svd(change, count, n_iter=2, random_state=0)[2]
    basis = np.rint(127 * basis / np.abs(basis).max(axis=1, keepdims=True))
    left = change - (change @ basis.T / _norms(basis)) @ basis
    return mean, basis.astype(np.int8), left.reshape(photos.shape)


def _norms(basis: Image) -> Image:
    squared: Image = np.square(basis, dtype=np.float32).sum(axis=1)
    return squared


class SpotFinder:
    def __init__(self, appearance: Appearance, count: int) -> None:
        self.appearance = appearance
        self.count = count

    def add_to(self, graph: GraphBuilder, pixels: str) -> tuple[str, str, str]:
        """Returns a row for each spot, the mean departure of the whole and the worst block, and
        each spot's (x, y) in `pixels`.
        """
        height, width = self.appearance.mean.shape
        departure = self.appearance.add_departure(graph, pixels)
        size = graph.op("Abs", departure)
        mean_size = graph.op("ReduceMean", size)
        # A mould seam darkens a whole column, and would take every spot.
        upright = graph.op("MatMul", np.full((1, height), 1 / height), departure)
        field = graph.op("Unsqueeze", graph.op("Sub", departure, upright), np.array([0, 1]))
        energy, index = self._add_peaks(graph, field)

        steps = graph.op("Div", index, np.array([1, width]))
        peak = graph.cast(graph.op("Mod", steps, np.array([width, height])), np.float32)
        square = np.indices((WINDOW, WINDOW)).reshape(2, -1).T - WINDOW // 2
        window = self._add_samples(graph, field, peak, square, "nearest")
        centre = graph.op("Add", peak, _add_centroid(graph, window, square))
        ranked = graph.op("Gather", _add_sort(graph, window, len(square)), np.array(RANKS), axis=1)

        deviation = graph.op("Reshape", self.appearance.deviation, np.array([-1]))
        overall = graph.op("Expand", mean_size, np.array([self.count, 1]))
        sizes = graph.op("Concat", energy, graph.op("Gather", deviation, index), overall, axis=1)
        place = graph.op("Abs", graph.op("Sub", peak, np.array([(width - 1) / 2, 0])))
        description = graph.op(
            "Concat",
            *self._add_rings(graph, field, centre),
            _add_compression(graph, ranked),
            graph.op("Sub", graph.op("Log", graph.op("Add", sizes, 0.1)), 2.0),
            graph.op("Mul", place, np.array([4 / width, 3 / height])),
            axis=1,
        )
        spots = graph.op("QuantizeLinear", description, BYTE_STEP, np.array(128, np.uint8))
        both = graph.op("Concat", mean_size, self._add_worst_block(graph, size), axis=1)
        centres = graph.op("Add", centre, np.array([self.appearance.columns.start, 0.0]))
        return spots, graph.op("Reshape", both, np.array([2])), centres

    def find(self, pixels: Image) -> tuple[Image, Image, Image]:
        """What `add_to` gives for each of many photos."""
        graph = GraphBuilder("spots")
        spots, overall, centres = self.add_to(
            graph, graph.input("pixels", pixels.shape[1:], np.uint8)
        )
        graph.output("spots", spots, [self.count, "inputs"], np.uint8)
        graph.output("overall", overall, [2])
        graph.output("centres", centres, [self.count, 2])
        session = open_session(graph.model().SerializeToString())
        found = [session.run(None, {"pixels": photo}) for photo in pixels]
        rows, sizes, places = map(np.array, zip(*found, strict=True))
        return rows, sizes, places

    def _add_worst_block(self, graph: GraphBuilder, size: str) -> str:
        """The highest mean among blocks that overlap by half, as two small matrix products."""
        down, across = (_block_means(side) for side in self.appearance.mean.shape)
        return graph.op("ReduceMax", graph.op("MatMul", graph.op("MatMul", down, size), across.T))

    def _add_peaks(self, graph: GraphBuilder, field: str) -> tuple[str, str]:
        """The highest local maxima of the smoothed square: their heights and indices."""
        energy = _add_blur(graph, graph.op("Mul", field, field), *self.appearance.mean.shape)
        highest = graph.op(
            "MaxPool", energy, kernel_shape=(SPACING, SPACING), auto_pad="SAME_UPPER"
        )
        peaks = graph.op("Mul", energy, graph.cast(graph.op("Equal", energy, highest), np.float32))
        flat = graph.op("Reshape", peaks, np.array([-1, 1]))
        heights, indices = graph.op_with_outputs(2, "TopK", flat, np.array([self.count]), axis=0)
        return heights, indices

    def _add_rings(self, graph: GraphBuilder, field: str, centre: str) -> list[str]:
        """Each ring's sorted values and the sizes of its harmonics: neither changes with a turn."""
        angles = np.linspace(0, 2 * np.pi, ANGLES, endpoint=False)
        offsets = np.multiply.outer(RADII, _directions(angles)).reshape(-1, 2)
        samples = _add_compression(graph, self._add_samples(graph, field, centre, offsets))
        rings = graph.op("Reshape", samples, np.array([self.count, -1, ANGLES]))
        waves = _directions(np.outer(angles, HARMONICS)).reshape(ANGLES, -1) / np.sqrt(ANGLES)
        pairs = graph.op("Reshape", graph.op("MatMul", rings, waves), np.array([self.count, -1, 2]))
        return [
            graph.op("Flatten", _add_sort(graph, rings, ANGLES)),
            graph.op("ReduceL2", pairs, np.array([2]), keepdims=0),
        ]

    def _add_samples(
        self, graph: GraphBuilder, field: str, centres: str, offsets: Image, mode: str = "bilinear"
    ) -> str:
        """The field at each (x, y) offset from each centre: spots × offsets."""
        pixel = 2 / np.array(self.appearance.mean.shape[::-1])
        # One product: broadcasting over pairs is several times slower.
        scales, shifts = np.tile(np.diag(pixel), len(offsets)), (offsets + 0.5) * pixel - 1
        points = graph.op("Gemm", centres, scales, shifts.ravel())
        grid = graph.op("Reshape", points, np.array([1, self.count, -1, 2]))
        return graph.op("Squeeze", graph.op("GridSample", field, grid, mode=mode), np.array([0, 1]))


def _block_means(side: int) -> Image:
    """Blocks × pixels: the weights that average each block along one axis."""
    length = -(-side // BLOCKS)
    starts = np.linspace(0, side - length, 2 * BLOCKS - 1).round()[:, None]
    weights: Image = ((starts <= np.arange(side)) & (np.arange(side) < starts + length)) / length
    return weights


def _add_blur(graph: GraphBuilder, picture: str, height: int, width: int) -> str:
    """A Gaussian. Down the picture, each channel computes one of `LANES` neighbouring rows.

    Across it, where a container is narrow, one matrix product is quicker.
    """
    gaussian = cv2.getGaussianKernel(WINDOW, SMOOTHING).ravel()
    kernels = np.array([np.pad(gaussian, (lane, LANES - 1 - lane)) for lane in range(LANES)])
    lanes = graph.op(
        "Conv",
        picture,
        kernels[:, None, :, None],
        pads=[WINDOW // 2, 0, WINDOW // 2 + -height % LANES, 0],
        strides=[LANES, 1],
    )
    woven = graph.op("Transpose", lanes, perm=(0, 2, 1, 3))
    padded = graph.op("Reshape", woven, np.array([1, 1, -1, width]))
    down = graph.op("Slice", padded, *np.array([[0], [height], [2]]))
    return graph.op("MatMul", down, ndimage.correlate1d(np.eye(width), gaussian, mode="constant"))


def _add_centroid(graph: GraphBuilder, window: str, offsets: Image) -> str:
    """Where a window's energy is centred: the middle of a drop, not a point on its rim."""
    nearness = np.exp(-np.square(offsets).sum(axis=1, keepdims=True) / (2 * (WINDOW // 2) ** 2))
    energy = graph.op("Mul", window, window)
    total = graph.op("Add", graph.op("MatMul", energy, nearness), 1e-6)
    return graph.op("Div", graph.op("MatMul", energy, nearness * offsets), total)


def _add_sort(graph: GraphBuilder, values: str, length: int) -> str:
    return graph.op_with_outputs(2, "TopK", values, np.array([length]), largest=0)[0]


def _add_compression(graph: GraphBuilder, values: str) -> str:
    return graph.op("Asinh", graph.op("Div", values, KNEE))


def _directions(angles: Image) -> Image:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)
