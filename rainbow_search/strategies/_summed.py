"""The effects that target-based strategies share, from sums by level in place of rows."""

from __future__ import annotations

import numpy as np

from rainbow_search._training.sums import NeedsRows, Summed
from rainbow_search.strategies._effects import Effects, Grouping, class_spread, level_grouping, mean_effects
from rainbow_search.strategies._residual import Term, additive_model


class _SummedGrouping(Grouping):
    """With a log link, the target and the residual are shrunk by their exposure, as ``refined`` does."""

    def __init__(self, sample: Summed, column: int, quantity: str | None = None) -> None:
        self._sample, self._column, self._quantity = sample, column, quantity
        if quantity in ("target", "residual") and sample.dataset.objective.weighs_exposure:
            mass = sample.weight_sums(column) if quantity == "target" else sample.sums(column, "information")[0]
            self._weigh(mass, mass)
            self._within_dof = sample.counts(column).sum() - np.count_nonzero(mass)
        else:
            mass = sample.weight_sums(column)
            self._weigh(mass, mass if sample.weights is None else sample.sums(column, "weight_squared")[0])

    def moments(self) -> tuple[np.ndarray, float]:
        """The level means and the sum of squares, centred, and without the column's own part of the additive model."""
        sample, quantity, own = self._sample, str(self._quantity), self._sample.totals.effects[self._column]
        means = sample.sums(self._column, quantity) / self._divisor
        within = sample.sum_of_squares(self._column, quantity) - (means**2 * self.mass).sum()
        if quantity == "effects":
            means = means - own
        else:
            means = sample.dataset.objective.step(means) + (own if quantity == "residual" else 0.0)
        means -= np.average(means, axis=1, weights=self.mass)[:, None]
        return means, max(within, 0.0) + (means**2 * self.mass).sum()


@level_grouping.register
def _(sample: Summed, column: int) -> Grouping:
    return _SummedGrouping(sample, column)


def level_moments(sample: Summed, column: int, quantity: str) -> tuple[Grouping, np.ndarray, float]:
    grouping = _SummedGrouping(sample, column, quantity)
    return grouping, *grouping.moments()


def _effects(sample: Summed, column: int, quantity: str) -> Effects:
    objective = sample.dataset.objective
    if objective.refinements and not objective.weighs_exposure:  # a quantile is no function of sums
        raise NeedsRows
    grouping, means, squares = level_moments(sample, column, quantity)
    return grouping.shrink(means, squares)


@mean_effects.register
def _(sample: Summed, column: int) -> Effects:
    return sample.cached(("mean effects", column), lambda: _effects(sample, column, "target"))


@class_spread.register
def _(sample: Summed) -> np.ndarray:
    return sample.totals.spread


@additive_model.register
def _(sample: Summed) -> list[Term]:
    """One more sweep of the model that the sample gave, for all columns at once."""

    def term(column: int) -> Term:
        return Term(_effects(sample, column, "residual"), _effects(sample, column, "effects").values)

    return sample.cached("additive model", lambda: [term(column) for column in range(sample.n_columns)])
