"""The photos as the backbone sees them, each computed once and kept in a temporary file."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import cv2
import numpy as np

from passline.vision.images import Image
from passline.vision.masks import SENSITIVITY
from passline.vision.methods import deep
from passline_models.dataset import Dataset
from passline_models.float16 import narrowed
from passline_models.image_store import ImageStore
from passline_models.methods.deep.backbone import Backbone, PatchFeatures
from passline_models.parallel import map_to_dict
from passline_models.photos import Photo
from passline_models.zones import of_cells

T = TypeVar("T")

MAX_BYTES = 6 * 2**30
RELIGHTING = 0.12
SHIFT = 0.02
"""Of the region's width and height."""


class FeatureCache:
    def __init__(self, dataset: Dataset, settings: deep.Settings, backbone: Backbone, seed: int):
        self.dataset, self.backbone, self._seed = dataset, backbone, seed
        self._extractor = deep.Features(settings, dataset.format.region_shape)
        self._numbers = {photo: number for number, photo in enumerate(dataset.photos)}
        self._store = ImageStore(MAX_BYTES)

    def of(self, photo: Photo, drifted: bool = False) -> PatchFeatures[Image]:
        """As the edge would find them, or as they might have been on another day."""
        if (stored := self._store.get((photo, drifted))) is None:
            found = self.exact(photo, drifted)
            stored = narrowed(np.hstack([part for part in found if part is not None]))
            self._store.put((photo, drifted), stored)
        width = self.backbone.weights.width
        late = stored[:, 3 * width :]
        return PatchFeatures(
            stored[:, :width], stored[:, width : 3 * width], late if late.size else None
        )

    def exact(self, photo: Photo, drifted: bool = False) -> PatchFeatures[Image]:
        """Computed anew, and not rounded to the 16 bits in which they are kept."""
        region = self.dataset.region(photo)
        if drifted:
            rng = np.random.default_rng([self._seed, self._numbers[photo]])
            region = self.dataset.format.covered(_drifted(region, rng))
        return self.backbone.describe(self._extractor.extract(region).inputs["picture"][0])

    def sensitivity(self, photo: Photo) -> Image | None:
        """Of each patch, as the container lies in this photo. None without zones."""
        if self._extractor.settings.zones is None:
            return None
        inputs = self._extractor.extract(self.dataset.region(photo)).inputs
        return of_cells(inputs[SENSITIVITY], self.backbone.grid)

    def map(
        self, work: Callable[[Photo], T], photos: Iterable[Photo], description: str
    ) -> dict[Photo, T]:
        return map_to_dict(work, photos, description, self.dataset.progress)


def _drifted(region: Image, rng: np.random.Generator) -> Image:
    """One hour's photos are too alike: a slightly dimmer lamp would reject every container."""
    height, width = region.shape[:2]
    # Whole pixels add no blur, and a mirrored border no streaks that would excuse a scratch.
    dx, dy = np.rint(rng.uniform(-SHIFT, SHIFT, 2) * (width, height))
    shift = np.array([[1, 0, dx], [0, 1, dy]])
    moved = cv2.warpAffine(region, shift, (width, height), borderMode=cv2.BORDER_REFLECT)
    return cv2.convertScaleAbs(moved, alpha=rng.uniform(1 - RELIGHTING, 1 + RELIGHTING))
