"""Models whose X is their predictions, so that any scikit-learn scorer can read predictions that were already made."""

from __future__ import annotations

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin


class StoredRegressor(RegressorMixin, BaseEstimator):
    """``is_positive`` is for metrics that refuse the negative predictions that a judge may make."""

    def __init__(self, is_positive: bool = False) -> None:
        self.is_positive = is_positive

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.where(X > 0, X, 1e-3 * (np.abs(X).mean() or 1.0)) if self.is_positive else X


class StoredClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, classes: np.ndarray, has_probabilities: bool = True) -> None:
        self.classes = self.classes_ = classes
        self.has_probabilities = has_probabilities

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[X.argmax(axis=1)]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return X

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        scores = logit(X.astype(float)).clip(-1e3, 1e3) if self.has_probabilities else X
        return scores[:, 1] if len(self.classes_) == 2 else scores


class StoredLabeller(ClassifierMixin, BaseEstimator):
    def __init__(self, n_labels: int) -> None:
        self.n_labels, self.classes_ = n_labels, [np.arange(2)] * n_labels

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (X > 0.5).astype(int)

    def predict_proba(self, X: np.ndarray) -> list[np.ndarray]:
        return [np.column_stack([1 - label, label]) for label in X.T]
