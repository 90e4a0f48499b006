"""A member is one classifier on one feature. A candidate is a member tried on held-out photos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from passline_models.graph import GraphBuilder
from passline_models.methods.vial.classifiers import CLASSIFIERS, Array
from passline_models.methods.vial.parameters import ClassifierName, FeatureName, Parameters
from passline_models.splits import row_splits

Table = Mapping[str, Array]
"""For each feature, bytes shaped photos × rows × inputs. Only `spots` has more than one row."""
Split = tuple[Array, Array]
"""The numbers of the photos to learn from, and of those held out."""

REJECT = 0.5
BATCH = 500


class MemberSpec(NamedTuple):
    feature: FeatureName
    classifier: ClassifierName
    seed: int

    def __str__(self) -> str:
        return f"{self.classifier} on {self.feature}"


@dataclass(frozen=True)
class TrainingSet:
    """All that members are trained from. They learn from each photo's first row."""

    table: Table
    defective: Array
    parameters: Parameters
    groups: Array | None = None
    """Each photo's group number. Without it each stands alone."""

    def splits(self, photos: Array) -> list[Split]:
        labels = self.defective[photos].astype(np.intp)
        groups = photos if self.groups is None else self.groups[photos]
        count = min(self.parameters.folds, int(np.bincount(labels).min()))
        return [(photos[learn], photos[held]) for learn, held in row_splits(labels, groups, count)]

    def sample(
        self, photos: Array, limit: int, rng: np.random.Generator, share: float = 1
    ) -> Array:
        """A share of each class. The limit takes from the commoner class first."""
        classes = [rng.permutation(photos[self.defective[photos] == label]) for label in (0, 1)]
        rare, common = sorted((c[: int(np.ceil(share * len(c)))] for c in classes), key=len)
        rare = rare[: limit // 2]
        return np.sort(np.concatenate([rare, common[: limit - len(rare)]]))


class Member:
    def __init__(self, spec: MemberSpec, training_set: TrainingSet, photos: Array) -> None:
        self.spec = spec
        kind, parameters = CLASSIFIERS[spec.classifier], training_set.parameters
        draws, sampling = np.random.default_rng(spec.seed).spawn(2)
        rows = training_set.table[spec.feature][:, 0]
        limit = int(kind.input_share * parameters.max_inputs)
        self.inputs = np.sort(draws.permutation(rows.shape[1])[:limit])
        self._sees_all = limit >= rows.shape[1]
        photos = training_set.sample(
            photos, kind.budget // len(self.inputs), sampling, parameters.train_share
        )
        self.classifier = kind(
            rows[np.ix_(photos, self.inputs)], training_set.defective[photos], draws
        )

    def row_scores(self, table: Table, photos: Array) -> Array:
        """Photos × rows."""
        feature = table[self.spec.feature]
        batches = (feature[photos[at : at + BATCH]] for at in range(0, len(photos), BATCH))
        scores = [
            self.classifier.predict(batch[..., self.inputs].reshape(-1, len(self.inputs)))
            for batch in batches
        ]
        return np.concatenate(scores).reshape(len(photos), -1)

    def add_inputs(self, graph: GraphBuilder, feature: str) -> str:
        if self._sees_all:
            return feature
        return graph.op("Gather", feature, self.inputs.astype(np.int32), axis=1)


def add_members(
    graph: GraphBuilder, members: Sequence[Member], feature: str
) -> tuple[list[Member], str]:
    """The `row_scores` of one photo as ONNX, for members that share a feature.

    Returns the members in the order of their columns, and the matrix of rows × members.
    """
    alike: dict[tuple[ClassifierName, bytes], list[Member]] = {}
    for member in members:
        alike.setdefault((member.spec.classifier, member.inputs.tobytes()), []).append(member)
    columns = []
    for (name, _), group in alike.items():
        rows = group[0].add_inputs(graph, feature)
        columns += CLASSIFIERS[name].add_all([member.classifier for member in group], graph, rows)
    ordered = [member for group in alike.values() for member in group]
    return ordered, graph.op("Concat", *columns, axis=1)


class Candidate:
    def __init__(
        self, spec: MemberSpec, training_set: TrainingSet, splits: Sequence[Split]
    ) -> None:
        self.spec = spec
        with threadpool_limits(1, "openmp"):  # each core already has a candidate
            self.row_scores = np.concatenate(
                [
                    Member(spec, training_set, learn).row_scores(training_set.table, held)
                    for learn, held in splits
                ]
            )
        self.photos = np.concatenate([held for _, held in splits])
        self.defective: Array = training_set.defective[self.photos]
        self.scores: Array = self.row_scores.max(axis=1)
        self.wrong: Array = (self.scores >= REJECT) != self.defective
        self.error = balanced_mean(self.wrong, self.defective)


def balanced_mean(values: Array, defective: Array) -> float:
    """Both classes count alike, or accepting everything would look good when defects are rare."""
    return float(values[defective].mean() + values[~defective].mean()) / 2
