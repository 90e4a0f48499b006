"""`passline synth`: a photo folder of rendered containers, with masks and a table of the truth."""

import csv
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from passline.errors import InputError, cannot_write
from passline.model.card import GOOD
from passline.vision.images import write_image
from passline_sim.render import renderer


def write_photos(
    product: str,
    folder: Path,
    count: int,
    defective: float = 0.5,
    seed: int = 0,
    masks: bool = True,
    suffix: str = ".png",
) -> Iterator[Path]:
    """Render `count` photos, yielding each file as it is done."""
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Rendered photos need a folder of their own.")
    source = renderer(product)
    defect_count = round(count * defective)

    def write_photo(number: int) -> dict[str, object]:
        kind = source.DEFECTS[number % len(source.DEFECTS)] if number < defect_count else None
        rendering = source.render(np.random.default_rng([seed, number]), kind)
        name = f"{kind or GOOD}/{number:06}"
        write_image(folder / (name + suffix), rendering.image)
        if kind and masks:
            write_image(folder / f"ground_truth/{name}_mask.png", rendering.mask)
        return {"file": name + suffix, "class": kind or GOOD, **rendering.truth}

    rows = []
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        for row in pool.map(write_photo, range(count)):
            rows.append(row)
            yield folder / str(row["file"])
    except OSError as error:
        raise cannot_write(folder, error) from error
    finally:
        pool.shutdown(cancel_futures=True)
    with (folder / "truth.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)


def synthesise(
    product: str,
    folder: Path,
    count: int,
    defective: float = 0.5,
    seed: int = 0,
    masks: bool = True,
    suffix: str = ".png",
) -> Path:
    """`write_photos` to its end."""
    for _ in write_photos(product, folder, count, defective, seed, masks, suffix):
        pass
    return folder
