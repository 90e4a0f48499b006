"""The photos that stand for a station's containers, and what the active models make of them."""

import pkgutil
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from pathlib import Path
from random import Random

from rich.console import Console

import passline
from passline.cameras.folder import container_photos
from passline.config.schema import LineConfig, Station
from passline.errors import InputError, PasslineError
from passline.line.messages import Slot
from passline.model.model import Model
from passline.store.active_models import read_active_models, read_configured
from passline.store.recipe_file import RecipeFile
from passline.store.registry import read_histories
from passline.store.site_db import reading
from passline.vision.gauges.values import ANY_BATCH
from passline.vision.images import read_image
from passline_models.photos import list_photos
from passline_sim import render
from passline_sim.belt import SimulatedContainer
from passline_sim.camera import port_and_photos
from passline_sim.machine import Passage
from passline_sim.synth import synthesise
from passline_sim.valve import HEAD, DriftingValve

RENDERED_PHOTOS = 120
DEFECTIVE_SHARE = 0.15
UNSEEN_SEED = 2**31
"""Added to the run's seed, so that no shipped model was trained on these renders."""


def render_photos(product: str, folder: Path, seed: int, stations: int = 1) -> Path:
    """Uncompressed. A station decodes each at first sight, and PNG would make a fast line late."""
    count, seed = RENDERED_PHOTOS // stations, UNSEEN_SEED + seed
    return synthesise(product, folder, count, DEFECTIVE_SHARE, seed, masks=False, suffix=".bmp")


class ImageSet:
    def __init__(self, station: Station, folder: Path, seed: int) -> None:
        self.station = station
        self.paths = container_photos(folder)
        if not self.paths:
            raise InputError(f"There are no PNG, JPEG, BMP or TIFF photos in {folder}.")
        try:
            photos = list_photos(folder)
        except InputError:
            photos = []
        self.defective = {photo.path: photo.defective for photo in photos}
        """By class folder. Empty for a folder without classes."""
        self.model_file, self.threshold = station.model, station.threshold
        self.model_known = True
        """False once someone may have changed the running edge's model or threshold."""
        self._order = Random(seed).sample(self.paths, len(self.paths))
        self._verdicts: dict[Path, bool] = {}
        self._valve: DriftingValve | None = None

    def add_valve(self, valve: DriftingValve) -> None:
        self._valve = valve
        self.defective |= valve.defective

    def photo_of(self, container: SimulatedContainer | None, picture: int = 0) -> Path:
        """What a `sim` camera shows for it."""
        serial = container.serial if container else 0
        if self._valve and container and container.provenance.head == HEAD:
            return self._valve.photo_of(serial)
        return self._order[(serial * self.station.pictures + picture) % len(self._order)]

    def own_photos(self, passage: Passage) -> list[Path]:
        if self.station.camera.kind == "folder" and passage.ids:
            return [self.paths[(passage.ids[0] - 1) % len(self.paths)]]
        return [self.photo_of(passage.container, n) for n in range(self.station.pictures)]

    def shows_defect(self, passage: Passage) -> bool:
        return any(map(self.defective.get, self.own_photos(passage)))

    def model_accepts(self, path: Path) -> bool:
        if self._model is None:
            return False
        if path not in self._verdicts:
            try:
                image = read_image(path, self._model.card.image.bits)
                result = self._model.inspect(image, self.threshold, batch_text=ANY_BATCH)
                self._verdicts[path] = result.accept
            except InputError:  # the line gets no frame from a damaged file
                self._verdicts[path] = False
        return self._verdicts[path]

    @cached_property
    def _model(self) -> Model | None:
        return passline.load(self.model_file) if self.model_file else None


def open_image_sets(
    stations: list[Station], scratch: Path, seed: int, heads: int = 0
) -> dict[int, ImageSet]:
    """An image set for each station whose pictures the simulator knows, by the station's index."""
    products = [module.name for module in pkgutil.iter_modules(render.__path__)]
    image_sets = {}
    for index, station in enumerate(stations):
        if station.camera.kind == "folder":
            image_sets[index] = ImageSet(station, station.camera.path, seed + index)
        elif station.camera.kind == "sim":
            _, photos = port_and_photos(station.camera)
            folder = photos.path
            if photos.target in products:
                folder = render_photos(
                    photos.target, scratch / str(index), seed + index, len(stations)
                )
            image_sets[index] = ImageSet(station, folder, seed + index)
            if photos.target == "filled" and heads >= HEAD:
                valve = DriftingValve(scratch / f"{index}-valve", heads, UNSEEN_SEED + seed)
                image_sets[index].add_valve(valve)
    return image_sets


@asynccontextmanager
async def follow_active_models(
    config: LineConfig, image_sets: Iterable[ImageSet], console: Console
) -> AsyncIterator[None]:
    """Where the state folder cannot be read, as on another PC, line.toml's models stand."""
    before = _changed_at(config)
    yield
    after = _changed_at(config)
    with suppress(PasslineError):
        configured, model_store = read_configured(config)
        active_models = read_active_models(config, configured, model_store)
        recipe = RecipeFile(config.state).number
        for image_set in image_sets:
            if not (model_ref := active_models.get(slot := Slot(recipe, image_set.station.name))):
                continue
            sha256, image_set.threshold = model_ref.model, model_ref.threshold
            file = model_store.configured.get(sha256) or model_store.path(sha256)
            image_set.model_file = file if sha256 else None
            # A new edge notes line.toml's models only once its services are up.
            if before.get(slot) != after.get(slot) if before else model_ref != configured[slot]:
                image_set.model_known = False
                console.print(f"{slot.station}'s model changed: verdicts are not held against it.")


def _changed_at(config: LineConfig) -> dict[Slot, float]:
    with suppress(PasslineError), reading(config.state) as connection:
        return {slot: history.since for slot, history in read_histories(connection).items()}
    return {}
