"""MDA/ML: TD-DNA features, a Fisher projection, and quadratic discriminant analysis."""

from dataclasses import dataclass

import numpy as np
import onnx
from scipy import linalg
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

from ..errors import RffError
from ..identity.graphs import Graph
from ..identity.inputs import TD_DNA_LENGTH
from ..words import channel_list
from .examples import Examples


@dataclass
class Mda:
    centre: np.ndarray
    projection: np.ndarray
    qda: QuadraticDiscriminantAnalysis

    @property
    def parameter_count(self) -> int:
        """As the paper counts: the projection and the class means."""
        return int(self.projection.size + self.qda.means_.size)

    def log_probabilities(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(self.qda.predict_log_proba((features - self.centre) @ self.projection))

    def export(self) -> onnx.ModelProto:
        class_count, size = self.qda.means_.shape
        whitening = np.array(
            [r / np.sqrt(s) for r, s in zip(self.qda.rotations_, self.qda.scalings_, strict=True)]
        )
        g = Graph()
        projected = g("MatMul", g("Sub", g.input("td_dna"), self.centre), self.projection)
        whitened = g("MatMul", projected, np.hstack(list(whitening)))
        offsets = g("Sub", whitened, np.einsum("ki,kij->kj", self.qda.means_, whitening).ravel())
        squares = g("Reshape", g("Mul", offsets, offsets), [-1, class_count, size])
        likelihoods = g(
            "Sub",
            g("MatMul", squares, np.full(size, -0.5)),
            0.5 * np.log(self.qda.scalings_).sum(1),
        )
        g("LogSoftmax", likelihoods, name="scores", axis=1)
        return g.finish(scores=2)


def fit_mda(training: Examples) -> Mda:
    classes = training.classes(training.identities)
    counts = np.bincount(classes)
    size = min(len(counts) - 1, TD_DNA_LENGTH)
    if counts.min() <= size:
        raise RffError(
            f"MDA/ML needs over {size} training bursts from each of {len(counts)} devices, but "
            f"{training.identities[counts.argmin()]} has {counts.min()} on channels "
            f"{channel_list(np.unique(training.label('channel')).tolist())}"
        )
    # The scatter matrices are summed batch by batch, which scikit-learn's LDA cannot do.
    sums, products = np.zeros((len(counts), TD_DNA_LENGTH)), np.zeros((TD_DNA_LENGTH,) * 2)
    for batch in training.batches():
        features = training.inputs("td_dna", batch).astype(float)
        np.add.at(sums, classes[batch], features)
        products += features.T @ features
    means = sums / counts[:, None]
    within = (products - sums.T @ means) / len(classes)
    # Shrunk towards its diagonal, the more so the fewer bursts there are.
    within += np.diag(np.diag(within) * max(10 / len(classes), 1e-4) + 1e-14)
    centre = means.mean(0)
    projection = linalg.eigh((means - centre).T @ (means - centre), within)[1][:, : -size - 1 : -1]

    projected = np.vstack(
        [(training.inputs("td_dna", batch) - centre) @ projection for batch in training.batches()]
    )
    regularisation = min(TD_DNA_LENGTH / len(classes), 1) ** 2
    qda = QuadraticDiscriminantAnalysis(
        priors=np.full(len(counts), 1 / len(counts)), reg_param=regularisation, tol=0
    )
    return Mda(centre, projection, qda.fit(projected, classes))
