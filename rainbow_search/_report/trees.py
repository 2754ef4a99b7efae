"""What a small model makes of the encoded training rows: which inputs matter, in which direction, and where it cuts."""

from __future__ import annotations

import re
from collections import Counter, defaultdict

import numpy as np
from scipy.stats import rankdata

from rainbow_search._encoding.attribution import Contributions, by_input
from rainbow_search._encoding.encoding import Encoding, Output
from rainbow_search._encoding.expressions import Cells
from rainbow_search._input.levels import Levels
from rainbow_search._input.lists import Lists
from rainbow_search._objectives import Objective
from rainbow_search._plan.ridge import indicators
from rainbow_search._report.evidence import Driver
from rainbow_search._report.wording import quoted
from rainbow_search._scoring.judges import BoosterJudge, Rows
from rainbow_search._training.sample import Dataset

_MOST_ROWS = 10_000
_MOST_EXPLAINED_ROWS = 2_000  # over all classes
_ROUNDS = 15
_MOST_CUTS = 7
_COVERED_GAIN = 0.9
_LEAST_GAIN = 0.002  # of the whole model's
_SPLIT = re.compile(r"\[f(\d+)<([^\]]+)\].*?gain=([^,]+)")


class SmallModel:
    """A few shallow XGBoost trees."""

    def __init__(self, dataset: Dataset, encoded: np.ndarray) -> None:
        most = _MOST_ROWS * 10 // max(len(dataset.objective.classes), 10)
        rows = np.arange(0, len(dataset), len(dataset) // most + 1)
        self._dataset, self._encoded = dataset.take(rows), encoded[rows]
        train = Rows.of(self._dataset, np.column_stack([self._encoded, *self._dataset.numbers]))
        self._booster, matrix = BoosterJudge(depth=4, rate=0.3).booster(train, [])
        for done in range(_ROUNDS):
            self._booster.update(matrix, done)
        self._gains: dict[int, Counter[float]] = defaultdict(Counter)
        for output, threshold, gain in _SPLIT.findall("".join(self._booster.get_dump(with_stats=True))):
            self._gains[int(output)][float(threshold)] += float(gain)  # type: ignore[assignment]
        self._total_gain = sum(gains.total() for gains in self._gains.values())

    def cuts(self, output: int, positions: np.ndarray) -> list[int]:
        """The few cuts that hold most of an order's gain, each as the number of levels below it."""
        gains: Counter[int] = Counter()
        for threshold, gain in self._gains[output].items():
            gains[int(np.searchsorted(positions, np.float32(threshold)))] += gain
        inner = [(place, gain) for place, gain in gains.most_common() if 0 < place < len(positions)]
        cuts, left = [], _COVERED_GAIN * sum(gain for _, gain in inner)
        for place, gain in inner[:_MOST_CUTS]:
            if left > 0 and gain >= _LEAST_GAIN * self._total_gain:
                cuts.append(place)
                left -= gain
        return sorted(cuts)

    def drivers(self, encoding: Encoding) -> list[Driver]:
        """The inputs by falling share of the model's SHAP values, which are split as ``attribute`` splits them."""
        objective, numeric = self._dataset.objective, self._dataset.header.numeric
        n_rows = min(max(_MOST_EXPLAINED_ROWS // objective.n_scores, 50), len(self._dataset))
        rows = np.random.default_rng(0).choice(len(self._dataset), n_rows, replace=False)
        sample = self._dataset.take(rows)
        credited = by_input(encoding, Cells(sample.codes), self._contributions(encoding, rows))

        drivers = []
        names = [*(levels.column for levels in sample.levels), *numeric]
        for place, (name, column) in enumerate(zip(names, [*sample.codes, *sample.numbers], strict=True)):
            size_by_class = np.average(np.abs(credited[name]), axis=1, weights=sample.weights)
            leading = int(size_by_class.argmax())
            contributions, subject = credited[name][leading], _subject(objective, leading)
            if place < len(sample.levels):
                direction = _direction_of_levels(contributions, sample.levels[place], column, subject)
            else:
                direction = _direction_of_numbers(contributions, column, subject)
            drivers.append(Driver(name, float(size_by_class.sum()), direction))
        total = sum(driver.share for driver in drivers) or 1.0
        drivers.sort(key=lambda driver: -driver.share)
        return [driver._replace(share=driver.share / total) for driver in drivers]

    def _contributions(self, encoding: Encoding, rows: np.ndarray) -> Contributions:
        """In time order the rows are all served today, since the encoding has only today's terms to split by."""
        from xgboost import DMatrix

        sample, in_time_order = self._dataset.take(rows), self._dataset.folds.in_time_order
        encoded = encoding.encode(Cells(sample.codes), len(rows)) if in_time_order else self._encoded[rows]
        outputs = [out for out in encoding.outputs if out.mapping]
        outputs += [Output(name, name) for name in sample.header.numeric]
        matrix = DMatrix(np.column_stack([encoded, *sample.numbers]), nthread=1)
        values = self._booster.predict(matrix, pred_contribs=True)
        values = values.reshape(len(rows), -1, len(outputs) + 1).transpose(1, 0, 2)
        return Contributions(values, outputs, is_by_class=True)


def _subject(objective: Objective, score: int) -> str:
    if objective.task == "binary":
        return f"the chance of {quoted(objective.classes[1])}"
    if objective.task == "multiclass":
        return f"the chance of {quoted(objective.classes[score])}"
    return "the prediction" if objective.n_scores == 1 else f"the prediction for target {score + 1}"


def _direction_of_levels(contributions: np.ndarray, levels: Levels, codes: np.ndarray, subject: str) -> str:
    """Names the levels or items that move the most, where a common one counts for more."""
    lists = levels.multi_hot if isinstance(levels, Lists) else None
    names, holds = (lists.values, lists.matrix[codes]) if lists else (levels.values, indicators(codes, len(levels)))
    pulls = holds.T @ contributions / np.sqrt(holds.getnnz(axis=0).clip(min=1))
    clauses = []
    for sign, verb in (1, "raised"), (-1, "lowered"):
        strongest = np.argsort(-sign * pulls)[:3]
        strongest = strongest[sign * pulls[strongest] > 0.2 * np.abs(pulls).max(initial=0)]
        if len(strongest):
            clauses.append(f"{verb} by {', '.join(quoted(names[code]) for code in strongest)}")
    return f"{subject} is {'; '.join(clauses)}" if clauses else ""


def _direction_of_numbers(contributions: np.ndarray, numbers: np.ndarray, subject: str) -> str:
    known = ~np.isnan(numbers)
    if not (contributions[known].any() and np.ptp(contributions[known]) and np.ptp(numbers[known])):
        return ""
    trend = np.corrcoef(rankdata(numbers[known]), contributions[known])[0, 1]
    if abs(trend) < 0.5:
        return "no steady direction"
    return f"{subject} is {'raised' if trend > 0 else 'lowered'} by higher values"
