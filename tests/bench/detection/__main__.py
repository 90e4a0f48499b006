"""Plain `passline train` on every real set, beside its peers: `python tasks.py detection`.

No test photo has a part in a model or a threshold. Each model is timed on one core at cadence,
taking turns with PaDiM-128. The first run installs anomalib, in the folder that
PASSLINE_BENCH_CACHE names.
"""

import sys
import time
from functools import partial
from typing import NamedTuple

import click
import cv2
import numpy as np

import passline
from passline.vision.images import read_image
from passline_models.evaluation import auroc
from passline_models.photos import list_photos
from passline_models.splits import spread
from passline_models.training import train
from tests.bench.detection.baselines import PEERS, trained_peer
from tests.bench.detection.constants import leave_one_out
from tests.bench.detection.sets import GOOD_ONLY, SETS
from tests.bench.peers import BOTTLES
from tests.bench.peers.peer import Peer
from tests.bench.rows import Spread, side_by_side

COLUMNS = "Photos", "Model", "AUROC", "False rejects", "Escapes", "Time", "Times PaDiM's"
TIMED = 40


class Result(NamedTuple):
    auroc: float
    rejected: np.ndarray
    passed: np.ndarray
    time: Spread
    padim: Spread

    @property
    def ratio(self):
        return self.time.p50 / self.padim.p50


def judged(folder, padim, score, threshold):
    photos, scores = list_photos(folder), ([], [])
    for photo in photos:
        scores[photo.defective].append(score(read_image(photo.path)))
    good, bad = map(np.array, scores)
    times = side_by_side((score, padim), [read_image(one.path) for one in spread(photos, TIMED)])
    return Result(auroc(good, bad), good >= threshold, bad < threshold, *times)


def ours(folder, photo_set):
    file, start = folder.with_suffix(".onnx"), time.process_time()
    print(train(folder, file, group_by=photo_set.group_by), file=sys.stderr)
    print(f"Trained in {time.process_time() - start:.0f} s of processor time.", file=sys.stderr)
    model = passline.load(file)
    methods = model.card.parameters if model.card.method == "combined" else [model.card.method]
    return "+".join(methods), lambda image: model.inspect(image).score, model.card.threshold


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def summarise(model, found):
    """The middle row has the mean of the detection figures, and the median of the times."""
    areas, ratios = [one.auroc for one in found], [one.ratio for one in found]
    shares = [(one.rejected.mean(), one.passed.mean()) for one in found]
    for title, area, errors, ratio in [
        ("Mean", np.mean(areas), np.mean(shares, axis=0), f"median {np.median(ratios):.2f}"),
        ("Worst", min(areas), np.max(shares, axis=0), f"{max(ratios):.2f}"),
    ]:
        percents = (f"{100 * share:.1f} %" for share in errors)
        row(f"{title}, good only", model, f"{area:.3f}", *percents, "", ratio)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SETS)))
@click.option("--only", multiple=True, type=click.Choice(["Passline", *PEERS]))
@click.option("--constants", is_flag=True, help="Choose deep's constants with each set left out.")
def main(names, only, constants):
    cv2.setNumThreads(1)
    if constants:
        return leave_one_out(GOOD_ONLY)
    # Its time does not depend on what it has learned. It gets its quickest resizing.
    padim = partial(Peer("padim", 128, BOTTLES).score, resizing="linear")
    results = {model: [] for model in only or ["Passline", *PEERS]}
    row(*COLUMNS)
    row(*["---"] * len(COLUMNS))
    for name in names or SETS:
        folder = SETS[name].folder(name)
        for model, found in results.items():
            if model == "Passline":
                method, *scorer = ours(folder, SETS[name])
                label, result = f"Passline, `{method}`", judged(folder, padim, *scorer)
            elif name in GOOD_ONLY:
                label, result = model, judged(folder, padim, *trained_peer(PEERS[model], folder))
            else:
                continue
            counts = (f"{side.sum()} of {len(side)}" for side in result[1:3])
            ratio = f"{result.ratio:.2f} ({result.padim.p50:.1f} ms)"
            row(name, label, f"{result.auroc:.3f}", *counts, str(result.time), ratio)
            if name in GOOD_ONLY:
                found.append(result)
    for model, found in results.items():
        if found:
            summarise(model, found)
    return None


if __name__ == "__main__":
    main()
