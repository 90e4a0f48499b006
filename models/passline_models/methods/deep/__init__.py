"""`deep`: a pretrained network describes each patch of the photo, and heads judge the patches.

`layout` decides what the network reads, `weights` and `backbone` rebuild it in ONNX, `novelty`
learns from good photos and `classifier` from defective ones, and `heads` joins them.
docs/methods/deep.md tells the whole.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from joblib import parallel_config
from pydantic import Field
from threadpoolctl import threadpool_limits

from passline.model.card import GOOD
from passline.vision.images import Image
from passline.vision.methods import deep
from passline_models.alignment import sample_pictures
from passline_models.calibration import Calibration
from passline_models.cross_validation import FOLDS, CrossValidation
from passline_models.dataset import Dataset
from passline_models.held_out import Figures
from passline_models.methods import Fitted, MethodParameters
from passline_models.methods.deep.backbone import EARLY, LATE, PATCH, Backbone
from passline_models.methods.deep.classifier import Bag, Classifier
from passline_models.methods.deep.feature_cache import FeatureCache
from passline_models.methods.deep.heads import (
    KNOWN,
    Distances,
    Heads,
    Maps,
    Normaliser,
    Peaks,
    Scoring,
    peaks_of,
)
from passline_models.methods.deep.layout import USUAL_PITCH, Framing
from passline_models.methods.deep.novelty import Template
from passline_models.methods.deep.weights import BackboneUnavailableError, Weights, load_weights
from passline_models.parallel import map_in_threads
from passline_models.photos import Photo
from passline_models.splits import require_groups, spread

__all__ = ["BackboneUnavailableError", "Parameters", "fit"]

MIN_GOOD = 10
PARITY_PHOTOS = 24
RANGE_PHOTOS = 3
FINER_ESCAPES = 2 / 3
"""Finer detail takes up to four times as long, so it must leave at most this share of escapes."""
MAX_PLACE_VARIANCE = 0.35
"""Of all variance. Where more is left within each place, the later blocks are added."""
MAX_LATE_PATCHES = 1100
"""Beyond this the later blocks are too slow for a line."""
# These three bound memory and time, whatever the photos' size and number.
MAX_LEARNED_PHOTOS = 300
MAX_LEARNED_PATCHES = 120_000
MAX_CLASSIFIED_PHOTOS = 1000
"""Of the good, and as many of the defective."""
NOVELTY_WEIGHTS = (1, 0.7, 0.5)
"""Tried beside a classifier. The least still rejects a plain defect of a kind that it never saw."""


class Parameters(MethodParameters):
    backbone: str | None = Field(default=None, min_length=1)
    """A DINOv2 model: its name on Hugging Face, or a folder that holds it."""
    detail: int | None = Field(default=None, ge=64, le=2048)
    """The side of a square with as many pixels as the network reads of the container."""


def fit(dataset: Dataset, parameters: Parameters, seed: int) -> Fitted:
    dataset.require("deep", good=MIN_GOOD)
    require_groups(dataset.good, FOLDS, GOOD)
    weights = load_weights(parameters.backbone)
    # Threads, even beside a cluster: they share the features. More inside them would only spin.
    with parallel_config("threading"), threadpool_limits(1):
        layout = Framing.learn(sample_pictures(dataset), dataset.format.region_shape)
        detail = parameters.detail or layout.usual_detail
        fitted = _fit_at(detail, layout, dataset, weights, seed)
        escapes = Figures.of(fitted).escapes.count
        if parameters.detail or not escapes or not (finer := layout.finer(detail)):
            return fitted
        rival = _fit_at(finer, layout, dataset, weights, seed)
    fewer = Figures.of(rival).escapes.count
    chosen = rival if fewer <= FINER_ESCAPES * escapes else fitted
    note = f"At detail {detail}, {escapes} known defects passed. At detail {finer}, {fewer} did."
    return replace(chosen, notes=[note, *chosen.notes])


def _fit_at(detail: int, layout: Framing, dataset: Dataset, weights: Weights, seed: int) -> Fitted:
    settings = layout.settings(detail).model_copy(update={"zones": dataset.format.zones})
    backbone = _backbone(weights, dataset, settings)
    cache = FeatureCache(dataset, settings, backbone, seed)
    heads, scores, misfiled, learned = _learn(cache, np.random.default_rng(seed))
    checked = spread(dataset.photos, PARITY_PHOTOS)
    return Fitted(
        graph=heads.graph(backbone, settings.zones is not None),
        settings=settings,
        threshold=Calibration.of(scores, misfiled).threshold(),
        reference_scores=cache.map(
            lambda p: heads.score(cache.exact(p), cache.sensitivity(p)), checked, "Scoring"
        ),
        held_out=scores,
        misfiled=misfiled,
        validation={
            "backbone": weights.name,
            "backbone_sha256": weights.sha256,
            "blocks": backbone.blocks,
            "detail": detail,
            "learned_from": learned,
            "shape": layout.alignment.shape,
        },
        notes=list(_notes(layout, detail, backbone, heads)),
    )


def _backbone(weights: Weights, dataset: Dataset, settings: deep.Settings) -> Backbone:
    """As deep as the product needs."""
    extractor = deep.Features(settings, dataset.format.region_shape)
    pictures = dataset.map(
        lambda region: extractor.extract(region).inputs["picture"][0],
        spread(dataset.good, PARITY_PHOTOS),
        "Preparing the network",
    )
    samples = pictures[:: math.ceil(len(pictures) / RANGE_PHOTOS)]
    early = Backbone(weights, samples, EARLY)
    if math.prod(early.grid) > MAX_LATE_PATCHES:
        return early
    found = map_in_threads(early.describe, pictures, "Preparing the network", dataset.progress)
    middle = np.array([one.middle for one in found])
    within_places = middle.var(axis=0).mean() / (middle.var(axis=(0, 1)).mean() + 1e-12)
    return Backbone(weights, samples, LATE) if within_places > MAX_PLACE_VARIANCE else early


def _learn(
    cache: FeatureCache, rng: np.random.Generator
) -> tuple[Heads, dict[Photo, float], list[Photo], int]:
    """The heads, each photo's score from heads that never saw it, the misfiled photos, and how
    many good ones were learned from."""
    dataset, grid = cache.dataset, cache.backbone.grid
    validation = CrossValidation(dataset, rng)
    room = int(np.clip(MAX_LEARNED_PATCHES // math.prod(grid), MIN_GOOD, MAX_LEARNED_PHOTOS))
    plain = cache.map(cache.of, spread(dataset.good, room), "Describing photos")
    misfiled = validation.find_outliers(
        {photo: features.middle for photo, features in plain.items()},
        lambda photos, _: Template.learn([plain[photo].middle for photo in photos]),
        lambda template, photo: math.sqrt(np.sort(template(plain[photo].middle))[-2:].mean()),
    )
    learned = [photo for photo in plain if photo not in misfiled]
    drifted = cache.map(lambda p: cache.of(p, True), spread(learned, room // 2), "Varying photos")

    def learn(photos: Sequence[Photo], _: object = None) -> Distances:
        views = [view[photo] for view in (plain, drifted) for photo in photos if photo in view]
        return Distances.learn(views, grid)

    drafts = validation.models(learn, learned, "Learning the good photos")
    distances = cache.map(
        lambda photo: drafts[validation.fold[photo]](cache.of(photo)), dataset.photos, "Scoring"
    )
    normaliser = Normaliser.learn([distances[photo] for photo in learned], grid)
    maps = {photo: normaliser(one) for photo, one in distances.items()}
    maps |= {photo: normaliser.without(distances[photo])(distances[photo]) for photo in learned}
    classifier = _classify(cache, validation, maps, misfiled, rng) if dataset.defective else None
    peaks = {photo: peaks_of(one) for photo, one in maps.items()}
    scoring = _best_scoring(peaks, misfiled, NOVELTY_WEIGHTS if classifier else [1])
    scores = {photo: scoring.of_maps(one, cache.sensitivity(photo)) for photo, one in maps.items()}
    misfiled = list(Calibration.of(scores, misfiled).misfiled)
    learned = [photo for photo in learned if photo not in misfiled]
    return Heads(learn(learned), normaliser, classifier, scoring), scores, misfiled, len(learned)


def _classify(
    cache: FeatureCache,
    validation: CrossValidation,
    maps: Mapping[Photo, Maps],
    misfiled: Sequence[Photo],
    rng: np.random.Generator,
) -> Classifier:
    """Learn the known defects, and add to `maps` what a classifier that never saw each one says."""
    good = [photo for photo in cache.dataset.good if photo not in misfiled]
    sides = (spread(side, MAX_CLASSIFIED_PHOTOS) for side in (good, cache.dataset.defective))
    novelty: dict[Photo, Image] = {photo: np.add(*one.values()) for photo, one in maps.items()}
    bags = {photo: Bag.of(cache.of(photo), novelty[photo], rng) for s in sides for photo in s}

    def learn(photos: Sequence[Photo], rng: np.random.Generator) -> Classifier | None:
        good, defective = ([bags[p] for p in photos if p.defective == bad] for bad in (0, 1))
        return Classifier.learn(good, defective, rng) if defective else None

    drafts = validation.models(learn, bags, "Learning the defects")

    def rate(photo: Photo) -> None:
        if draft := drafts[validation.fold[photo]]:
            maps[photo][KNOWN] = draft(cache.of(photo), novelty[photo])

    cache.map(rate, maps, "Scoring")
    # Not a new one from all photos: its ratings would be on a scale that nothing has measured.
    return Classifier.mean_of([draft for draft in drafts if draft])


def _best_scoring(
    peaks: Mapping[Photo, Peaks], misfiled: Sequence[Photo], weights: Sequence[float]
) -> Scoring:
    """Novelty loses weight only if the known defects show that this clearly saves mistakes."""
    good = [one for photo, one in peaks.items() if not photo.defective and photo not in misfiled]
    scorings = [Scoring.around(good, weight) for weight in weights]
    mistakes = [
        Calibration.of({p: scoring.score(one) for p, one in peaks.items()}, misfiled).mistakes()
        for scoring in scorings
    ]
    bar = min(mistakes) + math.sqrt(min(mistakes) + 1)
    return next(one for one, count in zip(scorings, mistakes, strict=True) if count <= bar)


def _notes(layout: Framing, detail: int, backbone: Backbone, heads: Heads) -> Iterator[str]:
    (rows, columns), pitch = backbone.grid, layout.pitch(detail)
    aligned = "aligned " if layout.alignment.pattern else ""
    yield (
        f"The network reads the {aligned}photos at {PATCH * columns}×{PATCH * rows} pixels. "
        f"It is {backbone.weights.name}."
    )
    if round(pitch) > USUAL_PITCH:
        yield (
            f"Each of these pixels is the mean of about {pitch:.0f}×{pitch:.0f}. For faint defects "
            f"smaller than that, give a closer --roi, or --param detail above {detail}."
        )
    if heads.classifier:
        yield "It rejects what is like the known defects, and what is clearly unlike good photos."
