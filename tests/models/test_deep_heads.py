import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import logsumexp

from passline.model.model import open_session
from passline_models.evaluation import auroc
from passline_models.float16 import narrowed, widened
from passline_models.graph import GraphBuilder
from passline_models.methods.deep import classifier
from passline_models.methods.deep.backbone import PatchFeatures
from passline_models.methods.deep.heads import KNOWN, TEMPLATE, Scoring
from passline_models.methods.deep.novelty import PatchMemory, Template


@settings(max_examples=15)
@given(st.integers(1, 4), st.integers(1, 4), st.sampled_from([8, 60]), st.integers(0, 99))
def test_each_distance_is_the_same_in_onnx(rows, columns, count, seed):
    rng = np.random.default_rng(seed)
    patches, *good = rng.normal(size=(count, rows * columns, 40)).astype(np.float32)
    for measure in Template.learn(good), PatchMemory.learn(good, (rows, columns)):
        graph = GraphBuilder("test")
        graph.output("d", measure.add_to(graph, graph.input("x", patches.shape)), [len(patches)])
        [found] = open_session(graph.model().SerializeToString()).run(None, {"x": patches})
        np.testing.assert_allclose(found, measure(patches), rtol=1e-3, atol=1e-3)


def test_a_part_of_another_variant_is_in_the_memory_but_does_not_fit_the_template():
    rng = np.random.default_rng(0)
    variants = 3 * rng.normal(size=(2, 16, 4)) @ rng.normal(size=(4, 32))
    one, other, *good = np.float32(variants[[0, 1] * 20] + rng.normal(size=(40, 16, 32)))
    template, memory = Template.learn(good), PatchMemory.learn(good, (4, 4))
    mixed = np.vstack([other[:1], one[1:]])
    assert template(mixed)[0] > 3 * template(one).max()
    assert memory(mixed)[0] == pytest.approx(memory(other)[0])


def test_the_memory_bears_a_shift_of_one_patch_and_no_more():
    rng = np.random.default_rng(0)
    layout = 3 * rng.normal(size=(36, 6)) @ rng.normal(size=(6, 32))
    usual, *good = np.float32(layout + rng.normal(size=(21, 36, 32)))
    memory, inner = PatchMemory.learn(good, (6, 6)), np.s_[12:]
    assert memory(np.roll(usual, 6, axis=0))[inner].max() < 1.5 * memory(usual).max()
    assert np.median(memory(np.roll(usual, 12, axis=0))[inner]) > 3 * memory(usual).max()


@settings(max_examples=15)
@given(st.sampled_from([0, 1e-3, 1]), st.sampled_from([0.1, 1, 100]), st.integers(0, 99))
def test_the_memory_in_bytes_keeps_the_distance_of_a_far_patch(spread, shift, seed):
    rng = np.random.default_rng(seed)
    good = np.float32(spread * rng.normal(size=(20, 1, 8)) @ rng.normal(size=(8, 32)))
    patch = np.float32(good[0] + shift * rng.normal(size=8) @ np.linalg.svd(good[:, 0]).Vh[:8])
    exact = np.square(good - patch).sum(axis=2).min()
    assert PatchMemory.learn(good, (1, 1))(patch)[0] >= exact / 2


def test_a_defect_that_is_not_novel_is_learned_from_photo_labels_and_located():
    rng = np.random.default_rng(0)

    def photo(defective):
        middle, place = rng.normal(size=(64, 6)), rng.integers(64)
        middle[place][:2] += 4 * defective
        return PatchFeatures(middle, rng.normal(size=(64, 3))), rng.uniform(size=64), place

    bags = ([classifier.Bag.of(*photo(bad)[:2], rng) for _ in range(80)] for bad in (False, True))
    rate = classifier.Classifier.learn(*bags, rng)
    good, defective = ([photo(flag) for _ in range(50)] for flag in (False, True))
    assert auroc(*([rate(*one[:2]).max() for one in side] for side in (good, defective))) > 0.9
    assert sum(rate(*one[:2]).argmax() == one[2] for one in defective) > 40


def test_the_gradients_are_those_of_the_loss():
    rng = np.random.default_rng(0)
    features, novelty = rng.normal(size=(4, 6, 3)), rng.uniform(0, 0.2, (4, 6))
    labels = np.array([0, 0, 1, 1])

    def unpacked(flat):
        return [flat[:6].reshape(3, 2), flat[6:8], flat[8:10], flat[10]]

    def loss(flat):
        hidden, bias, output, offset = unpacked(flat)
        ratings = (features @ hidden + bias).clip(0) @ output + offset
        logits = logsumexp(ratings + classifier.NOVELTY_WEIGHT * novelty, axis=1)
        return np.mean(np.logaddexp(0, logits) - labels * logits)

    flat = rng.normal(size=11)
    slopes = classifier.gradients(unpacked(flat), features, novelty, labels)
    found = np.concatenate([np.ravel(slope) for slope in slopes])
    np.testing.assert_allclose(found, approx_fprime(flat, loss), atol=1e-5)


@given(st.lists(st.tuples(st.floats(0, 9), st.floats(-50, 50)), min_size=1), st.floats(-99, 99))
def test_the_known_defects_head_can_only_raise_a_score(good, rating):
    scoring = Scoring.around([{TEMPLATE: novelty, KNOWN: known} for novelty, known in good])
    assert scoring.score({TEMPLATE: 3, KNOWN: rating}) >= scoring.score({TEMPLATE: 3})
    assert all(line.gain > 0 for line in scoring.scales.values())


@pytest.mark.parametrize("shape", [(1,), (4, 1), (30, 20, 7)])
def test_features_are_converted_exactly_as_numpy_does(shape):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=shape) * 10.0 ** rng.integers(-8, 4, shape)).astype(np.float32)
    short = values.astype(np.float16)
    np.testing.assert_array_equal(narrowed(values), short, strict=True)
    np.testing.assert_array_equal(widened(short), short.astype(np.float32), strict=True)
