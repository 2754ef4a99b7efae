"""Where trees cut the final orders."""

from __future__ import annotations

import re
from collections import Counter, defaultdict

import numpy as np

from rainbow_search._scoring.judges import BoosterJudge, Rows
from rainbow_search._training.sample import Dataset

_MOST_ROWS = 10_000
_ROUNDS = 15
_MOST_CUTS = 7
_COVERED_GAIN = 0.9
_LEAST_GAIN = 0.002  # of the whole model's
_SPLIT = re.compile(r"\[f(\d+)<([^\]]+)\].*?gain=([^,]+)")


class TreeCuts:
    """The splits of a small XGBoost model on the encoded training rows."""

    def __init__(self, dataset: Dataset, encoded: np.ndarray) -> None:
        most = _MOST_ROWS * 10 // max(len(dataset.objective.classes), 10)
        rows = np.arange(0, len(dataset), len(dataset) // most + 1)
        sample = dataset.take(rows)
        train = Rows.of(sample, np.column_stack([encoded[rows], *sample.numbers]))
        booster, matrix = BoosterJudge(depth=4, rate=0.3).booster(train, [])
        for done in range(_ROUNDS):
            booster.update(matrix, done)
        self._gains: dict[int, Counter[float]] = defaultdict(Counter)
        for output, threshold, gain in _SPLIT.findall("".join(booster.get_dump(with_stats=True))):
            self._gains[int(output)][float(threshold)] += float(gain)  # type: ignore[assignment]
        self._total = sum(sum(gains.values()) for gains in self._gains.values()) or 1.0

    def share(self, outputs: list[int]) -> float:
        """Of the model's gain."""
        return sum(sum(self._gains[output].values()) for output in outputs) / self._total

    def cuts(self, output: int, positions: np.ndarray) -> list[int]:
        """The few cuts that hold most of an order's gain, each as the number of levels below it."""
        gains: Counter[int] = Counter()
        for threshold, gain in self._gains[output].items():
            gains[int(np.searchsorted(positions, np.float32(threshold)))] += gain
        inner = [(place, gain) for place, gain in gains.most_common() if 0 < place < len(positions)]
        cuts, left = [], _COVERED_GAIN * sum(gain for _, gain in inner)
        for place, gain in inner[:_MOST_CUTS]:
            if left > 0 and gain >= _LEAST_GAIN * self._total:
                cuts.append(place)
                left -= gain
        return sorted(cuts)
