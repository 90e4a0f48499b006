"""Deciding what the network reads: the container in one pose, and how finely."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from passline.vision.alignment import SAMPLE, Matcher, scaling
from passline.vision.images import Image, halvings_within
from passline.vision.methods.deep import (
    MAX_SIDE,
    SQUEEZE,
    AxisParts,
    Settings,
    View,
    container_motion,
    tilt,
)
from passline_models.alignment import Alignment, learn_alignment
from passline_models.methods.deep.backbone import PATCH, whole_patches

USUAL_PITCH = 4
USUAL_DETAIL = (224, 644)
"""Smaller photos are scaled up, or a patch would be larger than their defects."""
LEAST_GAIN = 1.4
LAST_SHRINK = 1.5
"""Left to do after halving. With less, the two steps would blur more than one does."""
SURVEY_SIDE = 256
EDGE_SHARE = 0.08
"""Of the strongest edges' contrast. What has less in most good photos is background."""
BORDER = 0.05
"""Of the container's size. So much around it is still read in full detail."""
RIGID_LIKENESS = 0.85
"""Photos as alike as this are aligned even if none has moved, or the first shift would reject."""
TILT_MARGIN = math.radians(3)
LEAST_AREA = 0.1
"""Of the region. What is smaller than this is a mark on a plain container, not the container."""


@dataclass(frozen=True)
class Framing:
    region: tuple[int, int]
    """Height and width."""
    alignment: Alignment
    centre: tuple[float, float]
    size: tuple[float, float]
    angle: float
    """These three are the container's box in the region: X, Y, width, height and radians."""
    max_tilt: float = math.pi

    @classmethod
    def learn(cls, pictures: Sequence[Image], region: tuple[int, ...]) -> Self:
        """`pictures` are good photos, scaled down from the shape `region`."""
        (height, width), alignment = region[:2], learn_alignment(pictures)
        if alignment.shape == "fixed" and alignment.least_likeness > RIGID_LIKENESS:
            alignment = learn_alignment(pictures, "upright")
        edges, most_tilted = _usual_edges(pictures, alignment)
        max_tilt = 2 * most_tilted + TILT_MARGIN if alignment.angles == 1 else math.pi
        middle = width / 2, height / 2
        whole = cls((height, width), alignment, middle, (width, height), 0, max_tilt)
        floor, strong = np.quantile(edges, [0.1, 0.995])
        points = np.argwhere(edges > floor + EDGE_SHARE * (strong - floor))[:, ::-1] + 0.5
        if alignment.shape == "texture" or not len(points):
            return whole
        points = (points * (width / edges.shape[1], height / edges.shape[0])).astype(np.float32)
        if alignment.angles > 1:
            (x, y), sides, degrees = cv2.minAreaRect(points)
            size = np.add(sides, 2 * BORDER * math.sqrt(math.prod(sides)))
        else:
            border = BORDER * math.sqrt(np.ptp(points, axis=0).prod())
            low = np.maximum(points.min(axis=0) - border, 0)
            high = np.minimum(points.max(axis=0) + border, (width, height))
            (x, y), size, degrees = ((low + high) / 2).tolist(), high - low, 0
        if size.prod() < LEAST_AREA * height * width / (4 if alignment.angles > 1 else 1):
            return whole
        return replace(whole, centre=(x, y), size=tuple(size.tolist()), angle=math.radians(degrees))

    @property
    def usual_detail(self) -> int:
        return int(np.clip(math.sqrt(math.prod(self.size)) / USUAL_PITCH, *USUAL_DETAIL))

    def pitch(self, detail: int) -> float:
        """Pixels of the photo to one of the network's."""
        return math.sqrt(math.prod(self.size)) / detail

    def finer(self, detail: int) -> int | None:
        """Up to twice the detail, unless the photos or the time allowed leave little to gain."""
        more = int(min(min(2, self.pitch(detail)) * detail, USUAL_DETAIL[1]))
        return more if more >= LEAST_GAIN * detail else None

    def settings(self, detail: int) -> Settings:
        pitch = max(self.pitch(detail), 1.1 * max(*self.region, *self.size) / MAX_SIDE)
        height, width = self.region
        if self.size == (width, height) and not self.alignment.pattern:
            rows, columns = whole_patches(height / pitch), whole_patches(width / pitch)
            view = None
        else:
            rows, columns = (max(round(side / pitch), 4) for side in self.region)
            view = self._view(pitch, scaling(self.region, (rows, columns)))
        halvings = halvings_within(self.region, LAST_SHRINK * rows, LAST_SHRINK * columns)
        return Settings(rows=rows, columns=columns, halvings=halvings, view=view)

    def _view(self, pitch: float, to_scaled: Image) -> View:
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        turn = np.array([[cos, -sin], [sin, cos]])
        # The view reaches as far from the container as the region does, in the container's axes.
        sides = np.array(self.region[::-1])
        reach = sides if not self.angle else np.full(2, sides.max())
        middle = (sides / 2 - self.centre) @ turn
        axes, corner, steps = [], [], []
        for size, offset, length in zip(self.size, middle, reach, strict=True):
            before, after = (
                math.ceil(max((length - size) / 2 + side * offset, 0) / pitch / SQUEEZE - 0.01)
                for side in (-1, 1)
            )
            total = whole_patches(before + size / pitch + after, before + after + PATCH / 2)
            axes.append(AxisParts(before=before, container=total - before - after, after=after))
            # Whole patches stretch the container a little, and the background with it.
            steps.append(size / axes[-1].container)
            corner.append(-size / 2 + (0.5 - SQUEEZE * before) * steps[-1])
        to_region = np.eye(3)
        to_region[:2, :2], to_region[:2, 2] = turn * steps, self.centre + turn @ corner - 0.5
        return View(
            across=axes[0],
            down=axes[1],
            to_region=tuple((to_scaled @ to_region)[:2].ravel().tolist()),
            pattern=self.alignment.pattern,
            angles=self.alignment.angles,
            max_tilt=self.max_tilt,
        )


def _usual_edges(pictures: Sequence[Image], alignment: Alignment) -> tuple[Image, float]:
    """The contrast that a quarter of the aligned pictures reach at each place, and the most that
    one of them had to be turned."""
    matcher = Matcher(alignment.pattern.values(), alignment.angles) if alignment.pattern else None
    scale = SURVEY_SIDE / math.sqrt(pictures[0].shape[0] * pictures[0].shape[1])
    maps, tilts = [], [0.0]
    for picture in pictures:
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        smooth = cv2.GaussianBlur(small, (0, 0), 1)
        edges = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((3, 3)))
        edges = np.atleast_3d(edges).max(axis=2)
        if matcher:
            motion = container_motion(matcher, small)[:2]
            tilts.append(tilt(motion))
            edges = cv2.warpAffine(edges, motion, edges.shape[::-1], flags=SAMPLE)
        maps.append(edges)
    usual: Image = cv2.blur(np.quantile(maps, 0.75, axis=0).astype(np.float32), (3, 3))
    return usual, max(tilts)
