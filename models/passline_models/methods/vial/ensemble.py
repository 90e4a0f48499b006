"""The trained model: from the edge's features to a score, in NumPy and as one ONNX graph.

The score is the members' median score, so it reaches a half exactly when the majority votes
to reject. Classifiers say anything at all about a picture unlike those they learned from, so
strangeness beyond its limit is added: such a picture is rejected whatever they vote. It is measured
over the whole picture and in its worst block, because a foreign patch hardly moves the mean.

A zone multiplies the odds that a spot in it is a defect. It does not weigh the strangeness.
"""

from collections.abc import Mapping

import numpy as np
import onnx
from sklearn.linear_model import LogisticRegression

from passline.vision.masks import SENSITIVITY
from passline_models.graph import GraphBuilder
from passline_models.methods.vial.classifiers import Array
from passline_models.methods.vial.members import REJECT, Member, Table, TrainingSet, add_members
from passline_models.methods.vial.parameters import Parameters
from passline_models.methods.vial.search import MemberSearch, SearchResult
from passline_models.methods.vial.spots import Appearance, SpotFinder, container_columns
from passline_models.progress import Progress, no_progress
from passline_models.splits import row_splits

APPEARANCE_PHOTOS = 1200
APPEARANCE_FOLDS = 4
USUAL_PERCENTILE = 90
"""Of the good photos' departures. Low enough that mislabelled ones do not set it."""
MAX_KIND_PHOTOS = 4000
MIN_SPREAD = 8.0
"""Keeps an input that hardly varied in a few photos from counting for much."""


class Ensemble:
    def __init__(
        self,
        table: Table,
        pixels_shape: tuple[int, int],
        labels: Array,
        parameters: Parameters,
        seed: int,
        progress: Progress = no_progress,
        groups: Array | None = None,
    ) -> None:
        """Learn from the edge's features of each photo and its class number, 0 for good."""
        rng = np.random.default_rng(seed)
        pixels = table["pixels"]
        images = pixels.reshape(-1, *pixels_shape)
        good = rng.permutation(np.flatnonzero(labels == 0))[:APPEARANCE_PHOTOS]
        columns = container_columns(images[good])

        def finder(photos: Array) -> SpotFinder:
            appearance = Appearance.learn(images[photos], columns, parameters.components)
            return SpotFinder(appearance, parameters.spots)

        self._finder = finder(good)
        spots, overall, centres = self._finder.find(pixels)
        # A photo departs too little from an appearance that was learned from it. Members taught
        # with such spots would reject every new good container.
        groups = np.arange(len(labels)) if groups is None else groups
        folds = [good[held] for _, held in row_splits(labels[good], groups[good], APPEARANCE_FOLDS)]
        for fold in progress(folds, "Learning the good appearance", len(folds)):
            others = finder(good[~np.isin(good, fold)])
            spots[fold], overall[fold], centres[fold] = others.find(pixels[fold])
        usual = np.maximum(np.percentile(overall[good], USUAL_PERCENTILE, axis=0), 1)
        self._strange = parameters.strangeness_limit * usual

        training_set = TrainingSet({**table, "spots": spots}, labels > 0, parameters, groups)
        self.result = MemberSearch(training_set, seed, progress).run(labels)
        self.members = self.result.members
        selection = self.result.selection
        weights = _spot_weights(table, centres)[selection.photos]
        votes = [_weighed(one.row_scores, weights).max(axis=1) for one in selection.members]
        strangeness = self._strangeness(overall[selection.photos])
        self.held_out = _score(np.median(votes, axis=0), strangeness)
        """The scores of the selection's photos, from members that had not learned from them."""
        rejected = _score(selection.vote, strangeness) >= REJECT
        self.caught = selection.photos[selection.defective & rejected]
        self.missed = selection.photos[selection.defective & ~rejected]
        """The defective ones among these photos, as judged before zones are weighed."""
        self._kinds = KindClassifier(self.result, labels, rng)
        used = {"pixels", SENSITIVITY, *(member.spec.feature for member in self.members)}
        self.input_shapes = {name: rows.shape[1:] for name, rows in table.items() if name in used}

    def member_scores(self, table: Table) -> tuple[Array, Array]:
        """Each member's score for each photo, and each photo's strangeness."""
        spots, overall, centres = self._finder.find(table["pixels"])
        table, photos = {**table, "spots": spots}, np.arange(len(spots))
        weights = _spot_weights(table, centres)
        by_member = [
            _weighed(member.row_scores(table, photos), weights).max(axis=1)
            for member in self.members
        ]
        return np.array(by_member), self._strangeness(overall)

    def scores(self, table: Table) -> Array:
        by_member, strangeness = self.member_scores(table)
        return _score(np.median(by_member, axis=0), strangeness)

    def _strangeness(self, overall: Array) -> Array:
        strangeness: Array = (overall / self._strange).max(axis=1)
        return strangeness

    def graph(self) -> onnx.ModelProto:
        graph = GraphBuilder("vial")
        features: dict[str, str] = {
            name: graph.input(name, shape, np.float32 if name == SENSITIVITY else np.uint8)
            for name, shape in self.input_shapes.items()
        }
        features["spots"], overall, centres = self._finder.add_to(graph, features["pixels"])
        weights = None
        if SENSITIVITY in features:
            weights = _add_spot_weights(
                graph, features[SENSITIVITY], centres, self.input_shapes[SENSITIVITY]
            )
        scores: dict[str, str] = {}
        columns: dict[Member, int] = {}
        for name in dict.fromkeys(member.spec.feature for member in self.members):
            readers = [member for member in self.members if member.spec.feature == name]
            readers, matrix = add_members(graph, readers, features[name])
            scores[name] = _add_weighed(graph, matrix, weights) if weights else matrix
            columns |= {member: column for column, member in enumerate(readers)}
        worst = (graph.op("ReduceMax", one, np.array([0]), keepdims=0) for one in scores.values())
        member_scores = graph.op("Concat", *worst, axis=0)
        majority = np.array([len(self.members) // 2 + 1])
        highest, _ = graph.op_with_outputs(2, "TopK", member_scores, majority)
        median = graph.op("ReduceMin", highest)
        strangeness = graph.op("ReduceMax", graph.op("Div", overall, self._strange), keepdims=0)
        excess = graph.op("Relu", graph.op("Sub", strangeness, 1.0))
        graph.output("score", graph.op("Add", median, excess), [1])

        votes = graph.cast(graph.op("GreaterOrEqual", member_scores, REJECT), np.float32)
        graph.output("votes", graph.op("ReduceSum", votes), [1])
        graph.output("strangeness", strangeness, [])
        voted_out = graph.op("GreaterOrEqual", median, REJECT)
        kind = self._kinds.add_to(graph, features, scores, columns)
        graph.output("kind", graph.op("Where", voted_out, kind, np.array(0)), [1], np.int64)
        if "spots" in scores:
            blame = graph.op("ReduceMean", scores["spots"], np.array([1]))
            places = graph.op("Concat", centres, blame, axis=1)
            graph.output("places", places, [self._finder.count, 3])
        return graph.model()


def _spot_weights(table: Table, centres: Array) -> Array:
    """Photos × spots: the sensitivity at each. Without zones, a column of ones."""
    if (maps := table.get(SENSITIVITY)) is None:
        return np.ones((len(centres), 1), np.float32)
    x, y = np.rint(centres).clip(0, np.array(maps.shape[:0:-1]) - 1).astype(int).transpose(2, 0, 1)
    weights: Array = maps[np.arange(len(maps))[:, None], y, x]
    return weights


def _add_spot_weights(graph: GraphBuilder, zones: str, centres: str, shape: tuple[int, ...]) -> str:
    within = graph.op("Min", graph.op("Relu", centres), np.array(shape[::-1], np.float32) - 1)
    places = graph.cast(graph.op("Round", within), np.int64)
    weights = graph.op("GatherND", graph.op("Transpose", zones), places)
    return graph.op("Unsqueeze", weights, np.array([1]))


def _weighed(scores: Array, weights: Array) -> Array:
    weighed: Array = scores * weights / (1 + scores * (weights - 1))
    return weighed


def _add_weighed(graph: GraphBuilder, scores: str, weights: str) -> str:
    op = graph.op
    below = op("Add", op("Mul", scores, op("Sub", weights, 1.0)), 1.0)
    return op("Div", op("Mul", scores, weights), below)


def _score(vote: Array, strangeness: Array) -> Array:
    scores: Array = vote + np.maximum(strangeness - 1, 0)
    return scores


class KindClassifier:
    """Names the kind of defect: a linear classifier over the features that the members use."""

    def __init__(self, result: SearchResult, labels: Array, rng: np.random.Generator) -> None:
        by_feature = {member.spec.feature: member for member in reversed(result.members)}
        self._readers = list(by_feature.values())
        photos = rng.permutation(result.trusted[labels[result.trusted] > 0])[:MAX_KIND_PHOTOS]
        rows = np.hstack(
            [
                result.training_set.table[member.spec.feature][:, 0][np.ix_(photos, member.inputs)]
                for member in self._readers
            ]
        )
        self._kinds = np.unique(labels[photos])
        self._weights = np.zeros((rows.shape[1], len(self._kinds)))
        self._offsets = np.zeros(len(self._kinds))
        if len(self._kinds) > 1:
            mean, spread = rows.mean(axis=0), np.hypot(rows.std(axis=0), MIN_SPREAD)
            linear = LogisticRegression(max_iter=1000).fit((rows - mean) / spread, labels[photos])
            fitted = len(linear.intercept_)  # of two kinds, only the second gets weights
            self._weights[:, -fitted:] = (linear.coef_ / spread).T
            self._offsets[-fitted:] = linear.intercept_ - linear.coef_ @ (mean / spread)

    def add_to(
        self,
        graph: GraphBuilder,
        features: Mapping[str, str],
        scores: Mapping[str, str],
        columns: Mapping[Member, int],
    ) -> str:
        """The number of the class, judged from each feature's highest-scoring row.

        `scores` holds rows × members for each feature, and `columns` each member's place in them.
        """
        rows = []
        for member in self._readers:
            own = graph.op("Gather", scores[member.spec.feature], np.array(columns[member]), axis=1)
            worst = graph.op("ArgMax", own)
            row = graph.op("Gather", features[member.spec.feature], worst)
            rows.append(member.add_inputs(graph, row))
        inputs = graph.cast(graph.op("Concat", *rows, axis=1), np.float32)
        evidence = graph.op("Gemm", inputs, self._weights, self._offsets)
        return graph.op("Gather", self._kinds, graph.op("ArgMax", evidence, axis=1, keepdims=0))
