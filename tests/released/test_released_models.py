"""Model files as released versions wrote them. They never change, and must always open.

models-1 is from 0.2.0, and models-2 from 0.3.0. A file's name starts with its method.
"""

import json
from pathlib import Path

import pytest

import passline
from passline.model.selftest import run_probes
from passline.vision.images import read_image

FILES = sorted(Path(__file__).parent.glob("models-*/*.onnx"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_model_opens_whole_and_scores_as_it_did(path):
    model = passline.load(path)
    stored = [probe.score for probe in model.card.self_test]
    assert [probe.score for probe in run_probes(model)] == pytest.approx(stored, rel=2e-3, abs=1e-3)
    assert json.loads(model.card.model_dump_json())["method"] == path.stem.partition("-")[0]


@pytest.mark.parametrize("file", sorted(Path(__file__).parent.glob("models-*/verdicts.json")))
def test_released_models_give_the_verdicts_that_their_release_gave(file):
    for name, photos in json.loads(file.read_text()).items():
        model = passline.load(file.with_name(name))
        for photo, verdict in photos.items():
            result = model.inspect(read_image(file.parent / "photos" / photo))
            found = {
                "score": pytest.approx(result.score, abs=2e-3),
                "accept": result.accept,
                "kind": result.kind,
                "measurements": pytest.approx(result.measurements, abs=0.01),
            }
            assert {key: found[key] for key in verdict} == verdict, (name, photo)
