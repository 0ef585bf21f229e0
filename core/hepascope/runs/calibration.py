"""Rescaling of a network's scores, fitted on validation patients."""

from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy.special import expit, logit

EDGE = 1e-4  # keeps a logit finite
LEAST_SLOPE = 0.05  # a model that validates badly is flattened, never turned round


class Calibration(BaseModel):
    """A line on a number, or on the logits with one slope for all thresholds, which keeps them in order."""

    slope: float
    intercepts: tuple[float, ...]
    probabilities: bool

    @classmethod
    def fit(cls, scores: np.ndarray, truth: np.ndarray, groups: np.ndarray, *, probabilities: bool) -> Self | None:
        """`scores` and `truth` are (scans, tasks). Each patient weighs the same. None if a class is missing."""
        from sklearn.linear_model import LinearRegression, LogisticRegression

        _, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        weights = 1 / sizes[member]
        if not probabilities:
            line = LinearRegression().fit(scores, truth[:, 0], weights)
            slope = max(float(line.coef_[0]), LEAST_SLOPE)
            intercept = np.average(truth[:, 0] - slope * scores[:, 0], weights=weights)
            return cls(slope=slope, intercepts=(float(intercept),), probabilities=False)
        if (truth.min(0) == truth.max(0)).any():
            return None
        tasks = scores.shape[1]
        design = np.column_stack([np.repeat(_severity(scores), tasks), np.tile(np.eye(tasks), (len(scores), 1))])
        # The intercepts' columns are scaled up, so that the penalty falls on the slope alone.
        scale = np.array([1.0] + [100.0] * tasks)
        fitted = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
        fitted.fit(design * scale, truth.ravel(), np.repeat(weights, tasks))
        slope, *intercepts = fitted.coef_[0] * scale
        if slope < LEAST_SLOPE:
            slope = LEAST_SLOPE
            intercepts = logit(np.average(truth, 0, weights)) - slope * np.average(_severity(scores), weights=weights)
        return cls(slope=slope, intercepts=tuple(np.minimum.accumulate(intercepts)), probabilities=True)

    def apply(self, scores: np.ndarray) -> np.ndarray:
        if self.probabilities:
            return expit(self.slope * _severity(scores)[:, None] + np.array(self.intercepts))
        return self.slope * scores + self.intercepts[0]


def _severity(probabilities: np.ndarray) -> np.ndarray:
    return logit(probabilities.clip(EDGE, 1 - EDGE)).mean(1)
