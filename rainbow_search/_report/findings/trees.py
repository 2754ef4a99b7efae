"""What a small model finds, as far as held-out rows bear it out: which inputs matter, how, and where it cuts."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable

import numpy as np
from scipy.stats import rankdata

from rainbow_search._encoding.encoding import Encoding, Output
from rainbow_search._encoding.expressions import Cells
from rainbow_search._inspection.attribution import Contributions, by_input
from rainbow_search._plan.feature import Feature
from rainbow_search._plan.members import member_matrix, member_names
from rainbow_search._report.evidence import Driver
from rainbow_search._report.findings.held_out import CONFIRMED, HeldOut
from rainbow_search._report.wording import quoted

_MOST_ROWS = 10_000
_MOST_EXPLAINED_ROWS, _FEWEST_EXPLAINED_ROWS = 3_000, 600  # the first over all dimensions of the target
_ROUNDS = 15
_SETTINGS = {"max_depth": 4, "eta": 0.3, "min_child_weight": 3, "base_score": 0.0, "nthread": 1}
_MOST_NAMED = 3
_LEAST_PULL = 0.2  # of the strongest level's
_STEADY = 0.5  # the correlation of a number's rank with its contribution
_MOST_CUTS = 7
_COVERED_GAIN = 0.9
_LEAST_GAIN = 0.002  # of the whole model's
_SPLIT = re.compile(r"\[f(\d+)<([^\]]+)\].*?gain=([^,]+)")


class SmallModel:
    """A few shallow XGBoost trees on the training rows. ``z_score`` says how surely each input helps on the others."""

    def __init__(self, held_out: HeldOut) -> None:
        import xgboost

        self._held_out = held_out
        train_matrix, test_matrix = held_out.fold.matrices(held_out.plan)
        train_target, test_target = held_out.targets
        rows, weights = _evenly(train_target.shape[1], _MOST_ROWS), held_out.train.weights
        labels = (train_target - np.average(train_target, axis=1, weights=weights)[:, None]) / (train_target.std() or 1)
        matrix = xgboost.DMatrix(
            train_matrix[rows], labels[:, rows].T, weight=weights if weights is None else weights[rows], nthread=1
        )
        self._booster = xgboost.train(_SETTINGS, matrix, _ROUNDS)
        self._gains: dict[int, Counter[float]] = defaultdict(Counter)
        for output, threshold, gain in _SPLIT.findall("".join(self._booster.get_dump(with_stats=True))):
            self._gains[int(output)][float(threshold)] += float(gain)  # type: ignore[assignment]

        self._rows = _evenly(test_target.shape[1], max(_MOST_EXPLAINED_ROWS // len(labels), _FEWEST_EXPLAINED_ROWS))
        values = self._booster.predict(xgboost.DMatrix(test_matrix[self._rows], nthread=1), pred_contribs=True)
        values = values.reshape(len(self._rows), len(labels), -1).transpose(1, 0, 2) * (train_target.std() or 1)
        self._residuals = held_out.centred(test_target[:, self._rows] - values.sum(axis=2), self._rows)
        self._credits = {name: held_out.centred(credit, self._rows) for name, credit in self._by_input(values).items()}
        self.z_score = {
            name: held_out.z_score((credit * (self._residuals + credit)).sum(axis=0), self._rows)
            for name, credit in self._credits.items()
        }

    def _by_input(self, values: np.ndarray) -> dict[Hashable, np.ndarray]:
        """SHAP values, split as ``attribute`` splits them. Those of the time and the bias are left out."""
        dataset, mappings = self._held_out.test.dataset, self._held_out.fold.mappings(self._held_out.plan)
        header, names = dataset.header, [levels.column for levels in dataset.levels]
        outputs = [Output(None, names[m.columns[0]], m, expression) for m in mappings for expression in m.expressions]
        outputs += [Output(name, name) for name in header.numeric]
        counts = [self._held_out.train.counts(column) for column in range(len(names))]
        encoding = Encoding([*names, *header.numeric], True, list(dataset.levels), mappings, level_rows=counts)
        cells = Cells([codes[self._rows] for codes in dataset.codes])
        return by_input(encoding, cells, Contributions(values[..., : len(outputs)], outputs, is_by_class=True))

    def drivers(self, uninformative: list[Hashable]) -> list[Driver]:
        """The inputs by falling share. There are none if the held-out rows confirm none."""
        drivers = []
        for place, name in enumerate(self._credits):
            is_confirmed = self.z_score[name] > CONFIRMED and name not in uninformative
            drivers.append(self._driver(place, name) if is_confirmed else Driver(name, 0.0, ""))
        total = sum(driver.share for driver in drivers)
        drivers.sort(key=lambda driver: -driver.share)
        return [driver._replace(share=driver.share / total) for driver in drivers] if total else []

    def _driver(self, place: int, name: Hashable) -> Driver:
        test, credit = self._held_out.test, self._credits[name]
        weights = None if test.weights is None else test.weights[self._rows]
        found = self._residuals + credit  # what the other inputs leave to explain
        borne_out = np.average(found * credit, axis=1, weights=weights).sum()
        borne_out /= np.average(credit**2, axis=1, weights=weights).sum()
        sizes = np.average(np.abs(credit), axis=1, weights=weights)
        leading = int(sizes.argmax())
        direction = self._of_levels if place < test.n_columns else self._of_numbers
        words = direction(place, credit[leading], found[leading], self._subject(leading))
        return Driver(name, float(sizes.sum() * min(borne_out, 1.0)), words)

    def _subject(self, dimension: int) -> str:
        if classes := self._held_out.classes:
            return f"the chance of {quoted(classes[dimension])}"
        n_targets = self._held_out.test.n_scores
        return (
            f"the prediction for target {dimension + 1}" if 1 < n_targets == len(self._residuals) else "the prediction"
        )

    def _of_levels(self, column: int, credit: np.ndarray, found: np.ndarray, subject: str) -> str:
        """The model picks the levels, where a common one counts for more. Their held-out targets must agree."""
        names = member_names(self._held_out.test, column)
        holds = member_matrix(self._held_out.test, column)[self._rows].tocsc()
        pulls = holds.T @ credit / np.sqrt(holds.getnnz(axis=0).clip(min=1))
        clauses = []
        for sign, verb in (1, "raised"), (-1, "lowered"):
            named = []
            for code in np.argsort(-sign * pulls)[:_MOST_NAMED]:
                rows = holds[:, code].indices
                is_strong = sign * pulls[code] > _LEAST_PULL * np.abs(pulls).max()
                if is_strong and self._held_out.z_score(sign * found[rows], self._rows[rows]) > CONFIRMED:
                    named.append(quoted(names[code]))
            if named:
                clauses.append(f"{verb} by {', '.join(named)}")
        return f"{subject} is {'; '.join(clauses)}" if clauses else ""

    def _of_numbers(self, place: int, credit: np.ndarray, found: np.ndarray, subject: str) -> str:
        test = self._held_out.test
        numbers = test.numbers[place - test.n_columns][self._rows]
        known = ~np.isnan(numbers)
        if not (known.any() and np.ptp(credit[known]) and np.ptp(numbers[known])):
            return ""
        ranks = rankdata(numbers[known]) - (known.sum() + 1) / 2
        trend = np.corrcoef(ranks, credit[known])[0, 1]
        if abs(trend) < _STEADY:
            return "no steady direction"
        if self._held_out.z_score(np.sign(trend) * ranks * found[known], self._rows[known]) <= CONFIRMED:
            return ""
        return f"{subject} is {'raised' if trend > 0 else 'lowered'} by higher values"

    def cuts(self, feature: Feature, positions: np.ndarray) -> list[int]:
        """The few cuts that hold most of an order's gain, each as the number of ``positions`` below it."""
        plan = self._held_out.plan
        output = sum(mapping.width for mapping in self._held_out.fold.mappings(plan)[: plan.index(feature)])
        gains: Counter[int] = Counter()
        for threshold, gain in self._gains[output].items():
            gains[int(np.searchsorted(positions, np.float32(threshold)))] += gain
        inner = [(place, gain) for place, gain in gains.most_common() if 0 < place < len(positions)]
        least = _LEAST_GAIN * sum(each.total() for each in self._gains.values())
        cuts, left = [], _COVERED_GAIN * sum(gain for _, gain in inner)
        for place, gain in inner[:_MOST_CUTS]:
            if left > 0 and gain >= least:
                cuts.append(place)
                left -= gain
        return sorted(cuts)


def _evenly(n_rows: int, most: int) -> np.ndarray:
    return np.unique(np.linspace(0, n_rows - 1, min(n_rows, most)).astype(int))
