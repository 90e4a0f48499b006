"""docs/methods/vial.md, plainly, for members that are SVMs or boosted trees on all of `spots`."""

import numpy as np
from scipy import ndimage, signal
from scipy.special import expit
from skimage.transform import AffineTransform, downscale_local_mean, resize, warp

from tests.bench.plain.learned import Learned, boosting, svm
from tests.bench.plain.model import PlainModel, Verdict
from tests.bench.plain.pictures import binomial, grey, rounded, sample, sobel

SHRINK, SPOTS = 4, 8
RADII = (1, 2, 3, 4, 5, 6, 7.5, 9, 11)
ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
RANKS = np.r_[0:12, 12:48:3, 48:169:12]


class Plain(PlainModel):
    def __init__(self, path):
        learned = Learned(path)
        super().__init__(learned)
        self.settings = learned.settings
        self.aligner = Aligner(**learned.settings["template"])
        self.columns = slice(*np.ravel(learned.constants(learned.places("Slice")[0])[:2]))
        self.mean, components, norms, self.deviation = learned.after(0, "Sub", "Cast", "Div", "Div")
        self.components, self.norms = components.astype(np.float32), norms.ravel()
        self.members = [*_svms(learned), *_boosters(learned)]
        [self.strange] = learned.after(learned.places("ReduceMin")[-1], "Div")

    def judge(self, image):
        picture = grey(image)
        gain = 255 * self.settings["grey_mean"] / max(picture.mean(), 1)
        picture = self.aligner.aligned(np.rint(gain * picture).clip(0, 255))
        size = np.round(np.array(picture.shape) * self.settings["pixel_scale"])
        pixels = rounded(resize(picture, size, anti_aliasing=False))
        change = (pixels[:, self.columns] - self.mean).ravel().astype(np.float32)
        left = change - (self.components @ change / self.norms) @ self.components
        departure = left.reshape(self.mean.shape) / self.deviation
        overall = abs(departure).mean()
        spots = self.spots(departure - departure.mean(axis=0), overall)
        scores = [expit(member.decision_function(spots)).max() for member in self.members]
        sizes = np.array([overall, worst_block(abs(departure))])
        return Verdict(np.median(scores) + max((sizes / self.strange).max() - 1, 0))

    def spots(self, field, overall):
        energy = ndimage.gaussian_filter(field**2, 1.5, mode="constant", radius=6)
        peaks = np.argwhere(energy == ndimage.maximum_filter(energy, 7))
        height, width = field.shape
        rows = []
        for y, x in peaks[np.argsort(-energy[tuple(peaks.T)])[:SPOTS]]:
            sizes = np.log(np.array([energy[y, x], self.deviation[y, x], overall]) + 0.1) - 2
            place = abs(x - (width - 1) / 2) * 4 / width, y * 3 / height
            rows.append(np.concatenate([*describe(field, x, y), sizes, place]))
        return np.rint(36 * np.array(rows) + 128).clip(0, 255)


def worst_block(size):
    tall, wide = (-(-side // 5) for side in size.shape)
    tops = np.linspace(0, size.shape[0] - tall, 9).round().astype(int)
    lefts = np.linspace(0, size.shape[1] - wide, 9).round().astype(int)
    return max(size[y : y + tall, x : x + wide].mean() for y in tops for x in lefts)


def describe(field, x, y):
    dy, dx = np.mgrid[-6:7, -6:7]
    window = sample(field, x + dx, y + dy, "grid-constant")
    weights = window**2 * np.exp(-(dx**2 + dy**2) / 72)
    x, y = x + np.average(dx, weights=weights), y + np.average(dy, weights=weights)
    x, y = x + np.outer(RADII, np.cos(ANGLES)), y + np.outer(RADII, np.sin(ANGLES))
    rings = np.arcsinh(sample(field, x, y, "grid-constant") / 4)
    harmonics = abs(np.fft.rfft(rings, norm="ortho")[:, 1:4])
    return np.sort(rings).ravel(), harmonics.ravel(), np.arcsinh(np.sort(window, None)[RANKS] / 4)


class Aligner:
    def __init__(self, grey, weight):
        self.template = template = np.array(grey, float)
        height, width = template.shape
        self.reach = across, down = round(0.13 * width), round(0.04 * height)
        core = template[down:-down, across:-across]
        self.core = core - core.mean()
        self.limits = np.array([across + 1, down + 1, 0.04, 0.03])
        y, x = np.mgrid[:height, :width] - np.array([height - 1, width - 1])[:, None, None] / 2
        dx, dy = (slope / 8 for slope in sobel(template))
        motion = [dx, dy, x * dy - y * dx, x * dx + y * dy]
        lighting = [np.ones_like(x), template, x * template, y * template]
        effects = (np.array(motion + lighting) * weight).reshape(8, -1)
        self.solver = np.linalg.pinv(effects.T)[:4] * np.ravel(weight)

    def aligned(self, picture):
        height, width = SHRINK * np.array(self.template.shape)
        small = binomial(np.rint(downscale_local_mean(picture[:height, :width], SHRINK)), 3)
        match = signal.correlate(small, self.core, "valid")
        y, x = np.unravel_index(match.argmax(), match.shape)
        pose = np.array([x - self.reach[0], y - self.reach[1], 0, 0])
        for _ in range(3):
            pose = pose - self.solver @ (moved(small, *pose) - self.template).ravel()
            pose = pose.clip(-self.limits, self.limits)
        return rounded(moved(picture, *(pose * [SHRINK, SHRINK, 1, 1])))


def moved(picture, x, y, tilt, growth):
    linear = np.array([[1 + growth, -tilt], [tilt, 1 + growth]])
    middle = (np.array(picture.shape[::-1]) - 1) / 2
    matrix = np.vstack([np.c_[linear, middle + np.array([x, y]) - linear @ middle], [0, 0, 1]])
    return warp(picture, AffineTransform(matrix), mode="edge", clip=False)


def _svms(learned):
    for place in learned.places("MatMulInteger"):
        vectors, gammas = learned.after(place, "MatMulInteger", "Mul")
        sums = next(one for one in learned.places("Gemm") if one > place)
        weights, intercepts = learned.constants(sums)
        for own, intercept in zip(weights.T, intercepts, strict=True):
            yield svm(vectors.T, own, intercept, gamma=-gammas[own != 0][0].item())


def _boosters(learned):
    inputs = len(RADII) * (len(ANGLES) + 3) + len(RANKS) + 5
    for place in learned.places("TreeEnsembleClassifier"):
        yield boosting(learned.attributes(place), inputs)
