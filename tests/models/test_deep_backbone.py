import os
import socket
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import erf, softmax

from passline.errors import InputError
from passline.vision.methods.deep import Features, Settings
from passline_models.alignment import Alignment
from passline_models.methods.deep import backbone
from passline_models.methods.deep.backbone import EARLY, LATE, PATCH, Backbone
from passline_models.methods.deep.layout import Framing
from passline_models.methods.deep.weights import DEFAULTS, load_weights
from tests.models.golden_products import shoot
from tests.models.tiny_backbones import transformer, write_backbone

PICTURE = np.random.default_rng(0).integers(256, size=(4 * PATCH, 6 * PATCH, 3), dtype=np.uint8)


def backbone_in(folder, blocks=EARLY):
    return Backbone(load_weights(str(folder)), [PICTURE], blocks)


def normed(x):
    return (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)


def plain_transformer(tensors, picture):
    """Without ONNX, in float64, and with nothing folded. Gives the patches after each block."""

    def layer(name, x):
        return x @ tensors[f"{name}.weight"].T + tensors[f"{name}.bias"]

    def norm(name, x):
        return normed(x) * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    rgb = (picture[..., ::-1] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    rows, columns = (side // PATCH for side in picture.shape[:2])
    patches = rgb.reshape(rows, PATCH, columns, PATCH, 3)
    x = np.einsum("yaxbc,ocab->yxo", patches, tensors["patch_embed.proj.weight"])
    planes = tensors["pos_embed"][0].T.reshape(-1, 5, 5)
    x += np.dstack([cv2.resize(p, (columns, rows), interpolation=cv2.INTER_AREA) for p in planes])
    x = x.reshape(rows * columns, -1) + tensors["patch_embed.proj.bias"]
    x = np.vstack([tensors["cls_token"][0], tensors["reg_token"][0], x])
    for block in (f"blocks.{number}" for number in range(LATE)):
        mixed = layer(f"{block}.attn.qkv", norm(f"{block}.norm1", x))
        query, key, value = mixed.reshape(len(x), 3, -1, 64).transpose(1, 2, 0, 3)
        attended = np.hstack(softmax(query @ key.mT / 8, axis=2) @ value)
        x = x + tensors[f"{block}.ls1.gamma"] * layer(f"{block}.attn.proj", attended)
        hidden = layer(f"{block}.mlp.fc1", norm(f"{block}.norm2", x))
        active = hidden * (1 + erf(hidden / np.sqrt(2))) / 2
        x = x + tensors[f"{block}.ls2.gamma"] * layer(f"{block}.mlp.fc2", active)
        yield normed(x[3:]) / np.sqrt(x.shape[1])


def test_the_network_in_8_bits_computes_what_its_weights_say(tmp_path):
    tensors = transformer(width=128)
    found = backbone_in(write_backbone(tmp_path, tensors), LATE).describe(PICTURE)
    after = [None, *plain_transformer(tensors, PICTURE)]
    wanted = np.mean(after[3:6], axis=0), np.hstack([after[2], after[5]]), after[11]
    for one, other in zip(found, wanted, strict=True):
        assert np.linalg.norm(one - other, axis=1).max() < 0.03


def test_a_large_picture_is_read_in_windows_that_keep_their_places(tmp_path, monkeypatch):
    monkeypatch.setattr(backbone, "MAX_WINDOW", 3)
    tensors = transformer()
    found = backbone_in(write_backbone(tmp_path, tensors), LATE).describe(PICTURE).late
    *_, wanted = plain_transformer(tensors, PICTURE[2 * PATCH :, : 3 * PATCH])
    np.testing.assert_allclose(found.reshape(4, 6, -1)[2:, :3].reshape(6, -1), wanted, atol=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("name", DEFAULTS)
def test_each_default_tells_a_foreign_patch_from_its_surroundings(name):
    try:
        weights = load_weights(name)
    except InputError as error:
        pytest.skip(str(error))
    clean = cv2.resize(shoot(np.random.default_rng(0), "fixed")[0], (10 * PATCH,) * 2)
    marked = cv2.circle(clean.copy(), (6 * PATCH + 7, 4 * PATCH + 7), 4, (0, 0, 0), -1)
    network = Backbone(weights, [clean], EARLY)
    change = network.describe(marked).middle - network.describe(clean).middle
    assert np.linalg.norm(change, axis=1).argmax() == 46


def cut_short(file):
    file.write_bytes(file.read_bytes()[:-100])


def changed(name, value):
    return lambda folder: write_backbone(folder, transformer() | {name: value})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "model.safetensors").unlink(), "model.safetensors: No such"),
        (lambda folder: cut_short(folder / "model.safetensors"), "cut short or damaged"),
        (lambda folder: write_backbone(folder, {"conv1.weight": np.ones(3)}), "not a DINOv2"),
        (changed("blocks.0.norm1.bias", np.zeros(3)), "does not run"),
        (changed("blocks.3.ls1.gamma", np.full(64, np.nan)), "not finite"),
    ],
)
def test_a_wrong_backbone_folder_is_explained(tmp_path, damage, message):
    damage(write_backbone(tmp_path))
    with pytest.raises(InputError, match=message):
        backbone_in(tmp_path)


def test_a_mistyped_folder_is_not_looked_for_on_the_hub(tmp_path):
    with pytest.raises(InputError, match="neither a folder nor a name"):
        load_weights(str(tmp_path / "missing"))


def load_with_the_hub_down(cache):
    """In a new process, since the hub's client reads its settings on import."""
    script = """
from passline_models.methods import deep
try:
    print(deep.load_weights(None).name)
except deep.BackboneUnavailableError as error:
    print(error)
import huggingface_hub
print("telemetry off:", huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY)
"""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}",
            "HF_HOME": str(cache),
            "no_proxy": "127.0.0.1",
        }
        command = [sys.executable, "-c", script]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def test_offline_it_says_how_to_give_a_folder_and_does_not_retry(tmp_path):
    run = load_with_the_hub_down(tmp_path)
    assert "--param backbone=FOLDER" in run.stdout
    assert "telemetry off: True" in run.stdout
    assert "Retrying" not in run.stderr


def test_offline_it_takes_a_default_from_the_cache(tmp_path):
    cached = tmp_path / "hub" / "models--facebook--dinov2-small"
    write_backbone(cached / "snapshots" / ("0" * 40))
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text("0" * 40)
    assert load_with_the_hub_down(tmp_path).stdout.startswith("facebook/dinov2-small\n")


def layout_of(height, width, share=1.0, angle=0.0):
    unaligned = Alignment("fixed", None, 1, (128, 128), 1)
    centre, size = (width / 2, height / 2), (share * width, share * height)
    return Framing((height, width), unaligned, centre, size, angle)


sides = st.integers(16, 9000)


@given(sides, sides, st.integers(64, 2048), st.sampled_from([0.4, 0.9, 1]), st.floats(0, 3))
def test_any_region_divides_into_whole_windows_of_patches(height, width, detail, share, angle):
    for side in layout_of(height, width, share, angle).settings(detail).picture_shape:
        assert side == backbone.whole_patches(side)


def test_larger_photos_are_read_in_more_detail():
    small, medium, large = (layout_of(*one) for one in [(128, 128), (1500, 1500), (3000, 4000)])
    assert small.usual_detail < medium.usual_detail < large.usual_detail
    assert small.finer(small.usual_detail) is large.finer(large.usual_detail) is None
    assert medium.finer(medium.usual_detail) > medium.usual_detail


@given(sides, sides)
def test_halving_stops_well_before_the_size_that_is_read(height, width):
    layout = layout_of(height, width)
    size = layout.settings(layout.usual_detail)
    left = min(height / size.rows, width / size.columns) / 2**size.halvings
    assert left < 3 and (left >= 1.5 or not size.halvings)


@settings(max_examples=40)
@given(st.integers(0, 392), st.integers(0, 292), st.sampled_from([0.4, 0.7]))
def test_a_mark_far_from_the_container_is_still_read_and_shown_in_its_place(x, y, share):
    region = np.zeros((300, 400), np.uint8)
    region[y : y + 8, x : x + 8] = 255
    extractor = Features(layout_of(300, 400, share).settings(140), region.shape)
    extraction = extractor.extract(region)
    picture = extraction.inputs["picture"][0, ..., 0].astype(np.float32)
    assert picture.max() > 30
    peak = cv2.minMaxLoc(extractor.heat_map(extraction, {"heat": picture}))[3]
    assert np.abs(np.subtract(peak, (x + 4, y + 4))).max() < 12


@given(st.integers(0, 299), st.sampled_from([16, 64, 450]), st.integers(0, 1))
def test_scaling_never_steps_over_a_line_one_pixel_wide(column, height, halvings):
    region = np.zeros((height, 300), np.uint8)
    region[:, column] = 255
    extractor = Features(Settings(rows=64, columns=64, halvings=halvings), region.shape)
    [picture] = extractor.extract(region).inputs["picture"]
    assert picture[32, :, 0].sum() == pytest.approx(255 * 64 / 300, abs=2)
