from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passline.errors import InputError
from passline.model.model import open_session
from passline_models.graph import GraphBuilder
from passline_models.methods.vial import Parameters
from passline_models.methods.vial.classifiers import CLASSIFIERS, add_squared_distances
from passline_models.methods.vial.members import MemberSpec, TrainingSet
from passline_models.methods.vial.parameters import MAX_EXACT_INPUTS
from passline_models.methods.vial.search import MemberSearch, dependence, select_members
from passline_models.progress import no_progress


def run_graph(add, rows, shape, dtype):
    graph = GraphBuilder("test")
    graph.output("out", add(graph, graph.input("rows", rows.shape, np.uint8)), shape, dtype)
    return open_session(graph.model().SerializeToString()).run(None, {"rows": rows})[0]


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_graph_gives_its_classifiers_scores(name):
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 256, (300, 6), np.uint8)
    kind, labels = CLASSIFIERS[name], (rows[:, :2] > rows[:, 1:3])
    both = [kind(rows[:150], defective, rng) for defective in labels[:150].T]
    expected = np.transpose([one.predict(rows[150:]) for one in both])
    assert ((expected >= 0.5) == labels[150:]).mean() > 0.8

    def add(graph, given):
        return graph.op("Concat", *kind.add_all(both, graph, given), axis=1)

    found = run_graph(add, rows[150:], [150, 2], np.float32)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_distances_are_exact_at_the_largest_bytes_and_length():
    rows = np.repeat(np.array([[0], [255]], np.uint8), MAX_EXACT_INPUTS, axis=1)
    found = run_graph(lambda g, x: add_squared_distances(g, x, rows), rows, [2, 2], np.int32)
    farthest = MAX_EXACT_INPUTS * 255**2
    assert found.tolist() == [[0, farthest], [farthest, 0]]


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=2))
def test_dependence_is_twice_the_size_of_the_errors_covariance(pairs):
    a, b = np.array(pairs).T
    assert dependence(a, b) == pytest.approx(2 * abs(np.cov(a, b, bias=True)[0, 1]))


def candidate(seed, error):
    wrong = np.random.default_rng(seed).random(2000) < error
    defective = np.arange(2000) % 2 == 0
    return SimpleNamespace(
        spec=MemberSpec("greys", "svm", seed),
        wrong=wrong,
        error=wrong.mean(),
        defective=defective,
        scores=(wrong != defective) * 1.0,
    )


def selected_seeds(candidates, **chosen):
    selection = select_members(
        candidates, Parameters(members=3, **chosen), np.random.default_rng(0)
    )
    return [member.spec.seed for member in selection.members]


def test_independent_candidates_beat_more_accurate_copies():
    copies = [candidate(0, 0.1) for _ in range(3)]
    assert selected_seeds([*copies, candidate(1, 0.12), candidate(2, 0.14)]) == [0, 1, 2]


def test_too_few_members_says_which_test_they_failed():
    copies = [candidate(0, 0.1) for _ in range(3)]
    with pytest.raises(InputError, match="1 passed the independence test"):
        selected_seeds(copies, independence=0.01)
    with pytest.raises(InputError, match="0 of 3 candidates have an error"):
        selected_seeds(copies, max_error=0.05)


def test_wrong_labels_are_left_out_but_never_a_whole_kind_of_defect():
    labels = np.repeat([0, 1, 2], [600, 580, 20])
    looks_defective = labels == 1  # kind 2 cannot be seen at all
    looks_defective[:10] = True
    rows = (
        np.random.default_rng(0).integers(0, 50, (1200, 1, 4))
        + 150 * looks_defective[:, None, None]
    )
    parameters = Parameters(features=("greys",), classifiers=("svm",), members=1, candidates=1)
    training_set = TrainingSet({"greys": rows.astype(np.uint8)}, labels > 0, parameters)
    trusted = MemberSearch(training_set, 0, no_progress).run(labels).trusted
    left_out = set(range(1200)) - set(trusted)
    assert left_out <= set(range(10))
    assert len(left_out) >= 8
