"""The four kinds of classifier, each with hyperparameters drawn at random.

All take rows of bytes and give a score from 0 to 1, where a half or more is a vote to reject.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from onnx.helper import get_attribute_value
from scipy.linalg import block_diag
from scipy.special import expit
from skl2onnx import to_onnx
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC

from passline_models.graph import ML_OPSET, OPSET, GraphBuilder
from passline_models.methods.vial.parameters import ClassifierName

Array = NDArray[Any]


class ByteClassifier(ABC):
    budget: ClassVar[int]
    """The most bytes that it learns from. This bounds training time, file size and latency."""
    input_share: ClassVar[float] = 1.0
    """Of `max_inputs`."""

    @abstractmethod
    def __init__(self, rows: Array, defective: Array, rng: np.random.Generator) -> None: ...

    @abstractmethod
    def predict(self, rows: Array) -> Array: ...

    @classmethod
    @abstractmethod
    def add_all(cls, classifiers: Sequence[Self], graph: GraphBuilder, rows: str) -> list[str]:
        """Their `predict` as ONNX, in matrices that side by side are rows × classifiers."""


class TreeClassifier(ByteClassifier):
    estimator: Any

    def predict(self, rows: Array) -> Array:
        shares: Array = self.estimator.predict_proba(rows.astype(np.float64))
        return shares[:, 1]

    @classmethod
    def add_all(cls, classifiers: Sequence[Self], graph: GraphBuilder, rows: str) -> list[str]:
        return [one._add_trees(graph, rows) for one in classifiers]

    def _add_trees(self, graph: GraphBuilder, rows: str) -> str:
        converted = to_onnx(
            self.estimator,
            np.zeros((1, self.estimator.n_features_in_), np.float32),
            options={"zipmap": False},
            target_opset={"": OPSET, "ai.onnx.ml": ML_OPSET},
        )
        [trees] = [node for node in converted.graph.node if node.domain == "ai.onnx.ml"]
        attributes = {
            attribute.name: get_attribute_value(attribute)
            for attribute in trees.attribute
            if attribute.name not in ("nodes_hitrates", "nodes_missing_value_tracks_true")
        }
        _, shares = graph.op_with_outputs(
            2, trees.op_type, graph.cast(rows, np.float32), domain=trees.domain, **attributes
        )
        return graph.op("Gather", shares, np.array([1]), axis=1)


class Forest(TreeClassifier):
    budget = 3_000_000

    def __init__(self, rows: Array, defective: Array, rng: np.random.Generator) -> None:
        self.estimator = RandomForestClassifier(
            n_estimators=41,  # odd, so that the trees cannot tie
            max_leaf_nodes=int(rng.choice([128, 256])),
            class_weight="balanced",
            random_state=int(rng.integers(2**31)),
        ).fit(rows, defective.astype(int))


class Boosting(TreeClassifier):
    budget = 5_000_000
    input_share = 0.25

    def __init__(self, rows: Array, defective: Array, rng: np.random.Generator) -> None:
        self.estimator = HistGradientBoostingClassifier(
            max_iter=int(np.clip(len(rows) // 10, 30, 120)),
            learning_rate=rng.uniform(0.1, 0.2),
            max_leaf_nodes=int(rng.choice([8, 16])),
            min_samples_leaf=int(np.clip(len(rows) // 20, 1, 20)),
            max_features=rng.uniform(0.1, 0.3),
            max_bins=63,
            l2_regularization=1.0,
            early_stopping=False,
            random_state=int(rng.integers(2**31)),
        ).fit(rows, defective.astype(int))


class Svm(ByteClassifier):
    budget = 4_500_000
    STEEPNESS = 2.0
    """Puts the margins at scores of 0.12 and 0.88."""

    def __init__(self, rows: Array, defective: Array, rng: np.random.Generator) -> None:
        spread = max(float(rows.var(axis=0).sum()), 1)
        # A low C with a wide kernel is too smooth to tell touching drops from cracks.
        self.estimator = SVC(
            C=2 ** rng.uniform(3, 5),
            gamma=2 ** rng.uniform(0.3, 1.5) / spread,
            class_weight="balanced",
        ).fit(rows, defective)

    def predict(self, rows: Array) -> Array:
        # `decision_function`, as one matrix product: many times quicker than libsvm's loop.
        svm = self.estimator
        kernel = rbf_kernel(rows.astype(np.float64), svm.support_vectors_, svm.gamma)
        scores: Array = expit(self.STEEPNESS * (kernel @ svm.dual_coef_[0] + svm.intercept_))
        return scores

    @classmethod
    def add_all(cls, classifiers: Sequence[Self], graph: GraphBuilder, rows: str) -> list[str]:
        """As one, because after a pause a node costs more to reach than to run."""
        svms = [one.estimator for one in classifiers]
        vectors = np.vstack([svm.support_vectors_ for svm in svms])
        gammas = np.concatenate([np.full(len(svm.support_), svm.gamma) for svm in svms])
        weights = block_diag(*(svm.dual_coef_.T for svm in svms))
        intercepts = np.concatenate([svm.intercept_ for svm in svms])
        distances = graph.cast(add_squared_distances(graph, rows, vectors), np.float32)
        kernel = graph.op("Exp", graph.op("Mul", distances, -gammas))
        odds = graph.op("Gemm", kernel, cls.STEEPNESS * weights, cls.STEEPNESS * intercepts)
        return [graph.op("Sigmoid", odds)]


class Neighbours(ByteClassifier):
    """Of the 2m - 1 nearest, most are defective just when the m-th nearest defective row is nearer
    than the m-th nearest good one. Comparing those two distances keeps the vote, and is continuous.
    """

    budget = 400_000

    def __init__(self, rows: Array, defective: Array, rng: np.random.Generator) -> None:
        self._classes = rows[~defective], rows[defective]
        self._rank = min(int(rng.integers(2, 5)), min(map(len, self._classes)) // 4 + 1)
        self._indexes = [
            NearestNeighbors(n_neighbors=self._rank, metric="sqeuclidean").fit(stored.astype(float))
            for stored in self._classes
        ]

    def predict(self, rows: Array) -> Array:
        good, bad = (index.kneighbors(rows.astype(float))[0][:, -1] + 1 for index in self._indexes)
        scores: Array = good / (good + bad)
        return scores

    @classmethod
    def add_all(cls, classifiers: Sequence[Self], graph: GraphBuilder, rows: str) -> list[str]:
        return [one._add_score(graph, rows) for one in classifiers]

    def _add_score(self, graph: GraphBuilder, rows: str) -> str:
        good, bad = (self._add_distance(graph, rows, stored) for stored in self._classes)
        return graph.op("Div", good, graph.op("Add", good, bad))

    def _add_distance(self, graph: GraphBuilder, rows: str, stored: Array) -> str:
        distances = graph.cast(add_squared_distances(graph, rows, stored), np.float32)
        nearest, _ = graph.op_with_outputs(2, "TopK", distances, np.array([self._rank]), largest=0)
        return graph.op("Add", graph.op("ReduceMax", nearest, np.array([1])), 1.0)


CLASSIFIERS: dict[ClassifierName, type[ByteClassifier]] = {
    "forest": Forest,
    "boosting": Boosting,
    "svm": Svm,
    "knn": Neighbours,
}


def add_squared_distances(graph: GraphBuilder, rows: str, stored: Array) -> str:
    """From each row to each stored row, exactly, in 32-bit integers.

    Both factors are unsigned. Unsigned by signed bytes would be summed in 16 bits, and saturate,
    on processors without VNNI; unsigned by unsigned is widened first on all of them.
    """
    products = graph.op("MatMulInteger", rows, stored.T.astype(np.uint8))
    own = graph.op("ReduceSumSquare", graph.cast(rows, np.int32), np.array([1]))
    theirs = np.square(stored.astype(np.int32)).sum(axis=1, dtype=np.int32)
    return graph.op("Add", graph.op("Sub", own, products), graph.op("Sub", theirs, products))
