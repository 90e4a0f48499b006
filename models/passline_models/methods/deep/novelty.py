"""Two ways to measure, from good photos alone, how unusual each patch is.

Each gives a squared distance for each patch, in NumPy for training and in ONNX for the edge.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import scipy.fft

from passline.vision.images import Image
from passline_models.float16 import narrowed, widened
from passline_models.graph import GraphBuilder
from passline_models.methods.deep.backbone import WEIGHT_LEVELS, ZERO_LEVEL

COMPONENTS = 24
PICTURES_PER_COMPONENT = 4
VARIANCE_FLOOR = 0.05
"""Of the mean variance. No direction counts as steadier than this, whatever the photos showed."""
EXEMPLARS = 48
KEPT_SHARE = 0.25
"""Of the features. The others vary little, and are compared only with their mean."""
LEAST_STEP = 1e-4
"""For good photos that are all the same."""
SAMPLED_PATCHES = 20_000
AT_ONCE = 32
"""Pictures or places. All at once would take twice the memory, and miss the cache."""


@dataclass(frozen=True)
class Template:
    """The mean container, and the main ways in which whole containers differ from it.

    What these do not explain is the residual. Its Mahalanobis distance shows a fine mark, a part
    that is missing or out of place, and a part that belongs to another variant of the product.
    """

    mean: Image
    components: Image
    """Principal components of all patches together: components × (patches · features)."""
    whitening: Image

    @classmethod
    def learn(cls, pictures: Sequence[Image]) -> Self:
        rows = widened(np.array(pictures)).reshape(len(pictures), -1)
        mean = rows.mean(axis=0)
        rows -= mean
        count = int(np.clip(len(rows) // PICTURES_PER_COMPONENT, 1, COMPONENTS))
        variances, mixtures = np.linalg.eigh(rows @ rows.T)
        mixtures = mixtures[:, -count:] / np.sqrt(np.abs(variances[-count:]) + 1e-6)
        components = widened(narrowed(mixtures.T @ rows))  # as stored
        for some in _batches(rows):
            some -= some @ components.T @ components
        residuals = _sampled(rows.reshape(-1, pictures[0].shape[1]))
        covariance = (residuals.T @ residuals).astype(np.float64) / len(residuals)
        floor = VARIANCE_FLOOR * covariance.diagonal().mean() + 1e-9
        root = np.linalg.cholesky(covariance + floor * np.eye(len(covariance)))
        whitening = np.ascontiguousarray(np.linalg.inv(root).T, np.float32)
        return cls(mean.reshape(pictures[0].shape), components, whitening)

    def __call__(self, patches: Image) -> Image:
        centred = (widened(patches) - self.mean).ravel()
        residual = centred - self.components @ centred @ self.components
        white = residual.reshape(patches.shape) @ self.whitening
        distances: Image = np.vecdot(white, white)
        return distances

    def add_to(self, graph: GraphBuilder, patches: str) -> str:
        stored = graph.constant(self.components, np.float16)  # halves its share of the file
        op, components = graph.op, graph.cast(stored, np.float32)
        centred = op("Reshape", op("Sub", patches, self.mean), np.array([1, -1]))
        explained = op("MatMul", op("Gemm", centred, components, transB=1), components)
        residual = op("Reshape", op("Sub", centred, explained), np.array(self.mean.shape))
        white = op("MatMul", residual, self.whitening)
        return _dot(graph, white, white)


@dataclass(frozen=True)
class PatchMemory:
    """A few dozen good patches for each place. A patch is compared with those of its own place
    and the eight around it, which bears with glare and with many looks of one product."""

    grid: tuple[int, int]
    mean: Image
    projection: Image
    step: float
    """The projected features are compared in whole steps, as 8-bit products are far quicker."""
    exemplars: Image
    """Patches × projected features × exemplars, in steps."""

    @classmethod
    def learn(cls, pictures: Sequence[Image], grid: tuple[int, int]) -> Self:
        share = max(len(pictures) * len(pictures[0]) // SAMPLED_PATCHES, 1)
        drawn = [one[number % share :: share] for number, one in enumerate(pictures)]
        sample = widened(np.concatenate(drawn))
        mean = sample.mean(axis=0)
        sample -= mean
        kept = max(int(KEPT_SHARE * len(mean)), 1)
        projection = np.linalg.eigh(sample.T @ sample).eigenvectors[:, -kept:] @ _mixing(kept)
        places = np.stack([(widened(one) - mean) @ projection for one in pictures], axis=1)
        exemplars = np.concatenate([_exemplars(some) for some in _batches(places)])
        step = max(float(np.abs(exemplars).max()) / WEIGHT_LEVELS, LEAST_STEP)
        return cls(grid, mean, projection / step, step, np.rint(exemplars.mT / step, order="C"))

    def __call__(self, patches: Image) -> Image:
        centred = widened(patches) - self.mean
        guests, hosts = _neighbours(self.grid)
        exact = centred @ self.projection
        levels = np.rint(exact).clip(-ZERO_LEVEL, ZERO_LEVEL - 1)
        gains = levels[guests] @ self.exemplars - self._half_lengths
        best = gains.max(axis=2).ravel()[hosts].max(axis=1)
        # This makes it the square to the rounded patch plus the square from there. Rounding then
        # hardly counts, and a patch too far off for a byte keeps at least half of its distance.
        best -= np.vecdot(levels, levels - exact)
        distances: Image = np.abs(np.vecdot(centred, centred) - 2 * self.step**2 * best)
        return distances

    def add_to(self, graph: GraphBuilder, patches: str) -> str:
        op, last, zero = graph.op, np.array([-1]), graph.constant(ZERO_LEVEL, np.uint8)
        centred = op("Sub", patches, self.mean)
        guests, hosts = _neighbours(self.grid)
        exact = op("MatMul", centred, self.projection)
        rounded = op("QuantizeLinear", exact, 1.0, zero)
        exemplars = self.exemplars.astype(np.int8)
        products = op("MatMulInteger", op("Gather", rounded, guests), exemplars, zero)
        gains = op("Sub", graph.cast(products, np.float32), self._half_lengths)
        pairs = op("Reshape", op("ReduceMax", gains, last), last)
        best = op("ReduceMax", op("Gather", pairs, hosts), last, keepdims=0)
        levels = op("Sub", graph.cast(rounded, np.float32), float(ZERO_LEVEL))
        best = op("Sub", best, _dot(graph, levels, op("Sub", levels, exact)))
        explained = op("Mul", best, 2 * self.step**2)
        return op("Abs", op("Sub", _dot(graph, centred, centred), explained))

    @cached_property
    def _half_lengths(self) -> Image:
        halves: Image = np.square(self.exemplars).sum(axis=1, keepdims=True) / 2
        return halves


@cache
def _mixing(count: int) -> Image:
    """A rotation, which changes no distance. It shares the few strong features out among all, so
    that the steps can be fine."""
    rotation: Image = scipy.fft.dct(np.eye(count, dtype=np.float32), type=4, norm="ortho")
    return rotation


@cache
def _neighbours(grid: tuple[int, int]) -> tuple[Image, Image]:
    """For each place the nine patches that are compared with it, and for each patch where its
    nine results then lie. So each place's exemplars are read from memory only once."""
    row, column = np.indices(grid).reshape(2, -1, 1)
    down, across = np.indices((3, 3)).reshape(2, -1) - 1
    guests = (row + down).clip(0, grid[0] - 1) * grid[1] + (column + across).clip(0, grid[1] - 1)
    # Clipping names a border patch more than once, so that every patch appears nine times.
    return guests, np.argsort(guests, axis=None, kind="stable").reshape(-1, 9)


def _exemplars(places: Image) -> Image:
    """Of places × pictures × features. Each new exemplar is the patch furthest from those so far,
    since a good photo's rarest patch decides its score. It then moves to the mean of the patches
    that it stands for, which averages out their noise."""
    if places.shape[1] <= EXEMPLARS:
        return places
    lengths, every = np.vecdot(places, places), np.arange(len(places))
    distances = places @ places.mT
    distances *= -2
    distances += lengths[:, None]
    distances += lengths[..., None]
    chosen = [distances.sum(axis=2).argmin(axis=1)]
    nearest = distances[every, chosen[0]]
    for _ in range(EXEMPLARS - 1):
        chosen.append(nearest.argmax(axis=1))
        nearest = np.minimum(nearest, distances[every, chosen[-1]])
    numbers = np.stack(chosen, axis=1)
    owners = distances[every[:, None], numbers].argmin(axis=1)
    members = (owners[:, None] == np.arange(EXEMPLARS)[:, None]).astype(np.float32)
    members[every[:, None], np.arange(EXEMPLARS), numbers] = 1
    means: Image = members @ places / members.sum(axis=2, keepdims=True)
    return means


def _batches(rows: Image) -> list[Image]:
    return [rows[first : first + AT_ONCE] for first in range(0, len(rows), AT_ONCE)]


def _sampled(patches: Image) -> Image:
    order = np.random.default_rng(0).permutation(len(patches))
    return patches[order[:SAMPLED_PATCHES]]


def _dot(graph: GraphBuilder, vectors: str, others: str) -> str:
    return graph.op("ReduceSum", graph.op("Mul", vectors, others), np.array([-1]), keepdims=0)
