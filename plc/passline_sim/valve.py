"""A filling valve that drifts, for a simulated camera that shows rendered filled bottles."""

from pathlib import Path

import numpy as np

from passline.vision.images import write_image
from passline_sim.render import filled

HEAD = 5
DRIFT_MM = -3.2
DRIFT_TURNS = 8
"""It takes so many turns of the filler to drift that far, and then stays there."""
DRIFTED_PHOTOS = 12
LEAST_FILL_MM = 148
"""A bottle with less is defective."""


class DriftingValve:
    def __init__(self, folder: Path, heads: int, seed: int) -> None:
        self._heads = heads
        self.defective: dict[Path, bool] = {}
        for turn in range(DRIFT_TURNS + DRIFTED_PHOTOS):
            error = DRIFT_MM * min(turn / DRIFT_TURNS, 1)
            bottle = filled.render(np.random.default_rng([seed, HEAD, turn]), None, error)
            write_image(path := folder / f"{turn:02}.bmp", bottle.image)
            self.defective[path] = bottle.truth["fill_mm"] < LEAST_FILL_MM
        self._photos = list(self.defective)

    def photo_of(self, serial: int) -> Path:
        turn = serial // self._heads
        if turn >= DRIFT_TURNS:
            turn = DRIFT_TURNS + (turn - DRIFT_TURNS) % DRIFTED_PHOTOS
        return self._photos[turn]
