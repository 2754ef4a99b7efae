"""A Kalman filter for every level: its effect is a random walk, seen through the noise of its rows.

Variances are in units of that noise, and time is in periods. A fit runs all candidate settings side by side, and in
each period uses those that have predicted best so far. So not even a setting tells a row of later targets.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rainbow_search._time.entries import KEY_BASE, Columns, Entries, keys_of

# The candidates: the variance of a new level's effect, and the share of it that a period adds. The first wins ties.
_PRIORS = 4.0 ** np.array([-2, -4, -3, -1, 0, 1, 2])
_PACES = (0, 2**-11, 2**-8, 2**-5, 2**-2)
_OVERALL_SETTINGS = np.array([(1e6, drift) for drift in (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 0)])
_SWEEPS = 3  # over the terms of a net filter, in each period
_COUNT_KEPT = 0.8  # of a level's recent rows, from one period to the next


@dataclass(eq=False)
class Track:
    """One term's state. Arrays have a row per key, and ``mean`` and ``variance`` a column per candidate."""

    columns: Columns
    settings: np.ndarray
    keys: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    last: np.ndarray  # the period in which the level's latest target came in
    rows: np.ndarray  # its recent weight, as of then
    losses: Any = field(default=0.0, repr=False)
    best: int = 0
    leaders: set[int] = field(default_factory=set)  # the candidates that were the best at some time of a replay

    @classmethod
    def blank(cls, columns: Columns, settings: np.ndarray) -> Track:
        by_candidate = np.empty((0, len(settings)))
        return cls(columns, settings, np.empty(0, np.int64), by_candidate, by_candidate, np.empty(0), np.empty(0))

    @property
    def codes(self) -> tuple[np.ndarray, ...]:
        """For each column, the code that goes with each key."""
        return np.divmod(self.keys, KEY_BASE)[2 - len(self.columns) :]

    def describe(self) -> dict[str, Any]:
        prior, drift = self.settings[self.best].tolist()
        state = {name: getattr(self, name).ravel().tolist() for name in ("mean", "variance", "last", "rows")}
        if len(self.settings) > 1:
            state |= {"candidates": self.settings.tolist(), "losses": (self.losses + 0 * self.settings[:, 0]).tolist()}
        codes = [column_codes.tolist() for column_codes in self.codes]
        return {"columns": list(map(int, self.columns)), "prior": prior, "drift": drift, "codes": codes, **state}

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Track:
        settings = np.array(stored.get("candidates", [[stored["prior"], stored["drift"]]]), float)
        losses = np.array(stored.get("losses", [0.0]), float).reshape(len(settings))
        last, rows = np.array([stored["last"], stored["rows"]], float)
        mean, variance = (np.array(stored[n], float).reshape(len(last), len(settings)) for n in ("mean", "variance"))
        keys = keys_of(np.reshape(stored["codes"], (len(stored["columns"]), len(last))), len(last))
        return cls(tuple(stored["columns"]), settings, keys, mean, variance, last, rows, losses, int(losses.argmin()))

    def including(self, keys: np.ndarray) -> Track:
        """A copy with room for these keys."""
        new = np.unique(keys)
        places = np.searchsorted(self.keys, new)
        is_new = np.append(self.keys, -1)[places] != new
        at_first = {"keys": new[is_new], "mean": 0.0, "variance": self.settings[:, 0], "last": -np.inf, "rows": 0.0}
        grown: dict[str, Any] = {
            name: np.insert(getattr(self, name), places[is_new], value, axis=0) for name, value in at_first.items()
        }
        return replace(self, leaders={self.best}, **grown)

    def take(self, slots: np.ndarray) -> Track:
        return replace(self, **{n: getattr(self, n)[slots] for n in ("keys", "mean", "variance", "last", "rows")})

    def narrowed(self, candidates: list[int]) -> Track:
        """With these candidates alone. The best is among them."""
        mean, variance = self.mean[:, candidates], self.variance[:, candidates]
        losses = np.broadcast_to(self.losses, len(self.settings))[candidates]
        settings, best = self.settings[candidates], candidates.index(self.best)
        return replace(self, settings=settings, mean=mean, variance=variance, losses=losses, best=best)

    def without_levels(self, column: int, is_kept: np.ndarray) -> Track:
        if column not in self.columns:
            return self
        place = self.columns.index(column)
        track = self.take(is_kept[self.codes[place]])
        codes = list(track.codes)
        codes[place] = (np.cumsum(is_kept) - 1)[codes[place]]
        return replace(track, keys=keys_of(codes, len(track.keys)))

    def read(self, quantity: str, slots: Any, now: float) -> np.ndarray:
        """Each is 0 for a level without a known target."""
        if quantity == "effect":
            return self.mean[slots, self.best]
        idle = now - self.last[slots]
        return self.rows[slots] * _COUNT_KEPT**idle if quantity == "count" else 1 / (1 + idle)


class _Arrival:
    """The targets that come in for one track in one period."""

    def __init__(self, track: Track, slots: np.ndarray, weights: np.ndarray, period: int) -> None:
        self.track, self.weights, self.period = track, weights, period
        self.slots, self.place = np.unique(slots, return_inverse=True)
        self.mass = np.bincount(self.place, weights)[:, None]
        self.before = track.mean[self.slots]
        last = track.last[self.slots]
        self.elapsed = np.where(np.isfinite(last), period - last, 0.0)[:, None]
        drift = track.settings[:, 1]
        doubt = track.variance[self.slots] + drift * self.elapsed.clip(min=0)
        noise = 1 / self.mass
        if self.elapsed.min() < 0:  # the effect has moved on since these rows, so they tell less
            noise = noise - drift * self.elapsed.clip(max=0)
        self.gain = doubt / (doubt + noise)
        self.variance = self.gain * noise
        self.seen = np.zeros(len(self.slots))

    def fit(self, left_over: np.ndarray) -> np.ndarray:
        """Take in what the other terms leave of each entry's target, and return this term's new part of it."""
        self.seen = np.bincount(self.place, self.weights * left_over) / self.mass[:, 0]
        before, gain = self.before[:, self.track.best], self.gain[:, self.track.best]
        return (before + gain * (self.seen - before))[self.place]

    def commit(self, tunes: bool) -> None:
        track, slots = self.track, self.slots
        surprise = self.seen[:, None] - self.before
        track.mean[slots] = self.before + self.gain * surprise
        track.variance[slots] = self.variance
        elapsed = self.elapsed[:, 0]
        arrived = self.mass[:, 0] * _COUNT_KEPT ** (-elapsed).clip(min=0)
        track.rows[slots] = track.rows[slots] * _COUNT_KEPT ** elapsed.clip(min=0) + arrived
        track.last[slots] = np.maximum(track.last[slots], self.period)
        if tunes and len(track.settings) > 1:
            track.losses = track.losses + (self.mass * surprise**2).sum(axis=0)
            track.best = int(track.losses.argmin())
            track.leaders.add(track.best)


@dataclass(frozen=True, eq=False)
class Filter:
    """The overall level as track 0, and then the terms. If there are several, each effect is net of the others.

    It follows one number per row: the class's entry in ``direction``, or the target's columns, held within
    ``bounds`` and weighed by it. The overall level is counted from ``origin``, which is the mean of the first targets.
    """

    tracks: Sequence[Track]
    direction: np.ndarray
    bounds: np.ndarray
    quantity: str = "effect"  # what a row is told of its level; or "count" or "recency"
    origin: float | None = None
    usual_level: float = 0.0  # the overall level that the training rows were served, on average
    tuned_until: float = np.inf  # the last period whose targets help to choose among the candidates

    @classmethod
    def blank(
        cls, terms: Sequence[Columns], direction: np.ndarray, bounds: np.ndarray, quantity: str, is_refreshed: bool
    ) -> Filter:
        # Without a refresh, served values will outlast any training period, so the quickest pace is left out.
        paces = _PACES if is_refreshed else _PACES[:-1]
        candidates = [(prior, prior * pace) for prior in _PRIORS for pace in paces]
        settings = np.array(candidates if quantity == "effect" else candidates[:1])
        tracks = [Track.blank((), _OVERALL_SETTINGS), *(Track.blank(columns, settings) for columns in terms)]
        return cls(tracks, direction, bounds, quantity)

    def forgotten(self, is_refreshed: bool) -> Filter:
        terms = [track.columns for track in self.tracks[1:]]
        return self.blank(terms, self.direction, self.bounds, self.quantity, is_refreshed)

    def describe(self) -> dict[str, Any]:
        head = {"quantity": self.quantity, "direction": self.direction.tolist(), "bounds": self.bounds.tolist()}
        tracks = [track.describe() for track in self.tracks]
        head |= {"tuned_until": self.tuned_until} if self.tuned_until < np.inf else {}
        return head | {"origin": self.origin, "usual_level": self.usual_level, "tracks": tracks}

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Filter:
        tracks = [Track.restore(track) for track in stored["tracks"]]
        direction, bounds = np.array(stored["direction"], float), np.array(stored["bounds"], float)
        numbers = map(float, (stored["origin"], stored["usual_level"], stored.get("tuned_until", np.inf)))
        return cls(tracks, direction, bounds, stored["quantity"], *numbers)

    def without_levels(self, column: int, is_kept: np.ndarray) -> Filter:
        return replace(self, tracks=[track.without_levels(column, is_kept) for track in self.tracks])

    @property
    def columns(self) -> Columns:
        return tuple(sorted({column for track in self.tracks for column in track.columns}))

    @property
    def now(self) -> float:
        """The period in which the latest target came in."""
        return float(self.tracks[0].last.max(initial=np.iinfo(np.int64).min))

    def bounded(self, y: np.ndarray) -> np.ndarray:
        return y.reshape(len(y), self.bounds.shape[1]).clip(*self.bounds)

    def followed(self, y: np.ndarray) -> np.ndarray:
        """The one number of each row's target."""
        is_class = y.ndim == 1 and y.dtype.kind != "f"
        return self.direction[y] if is_class else self.bounded(y) @ self.direction

    def marks(self, y: np.ndarray) -> np.ndarray:
        """For a checksum, a positive number that tells targets apart. That of a mean target is the mean of them."""
        if y.ndim == 1:
            return np.sqrt(2.0 + y)
        low, high = self.bounds
        return (1 + (y - low) / (high - low)) @ np.sqrt(2.0 + np.arange(len(low)))

    def checksum(self, entries: Entries) -> float:
        """A sum over the rows, in which each counts by an arbitrary function of its levels and its period."""
        marks = np.sin(entries.period + sum(np.sqrt(2 + c) * entries.codes[c] for c in self.columns))
        return float((entries.weights * (2 + marks) * (np.pi + self.followed(entries.y))).sum())

    def replay(self, entries: Entries, keeps_candidates: bool = False) -> tuple[Filter, np.ndarray]:
        """The filter after these entries, and for each track what every entry was served in its period.

        That is NaN where the level had no known target yet. Fit, scoring and updates all come here.
        """
        keys = [entries.keys(track.columns) for track in self.tracks]
        tracks = [track.including(asked) for track, asked in zip(self.tracks, keys, strict=True)]
        slots = [np.searchsorted(track.keys, asked) for track, asked in zip(tracks, keys, strict=True)]
        y = self.followed(entries.y)
        served = np.zeros((len(tracks), len(y)), dtype=np.float32)
        origin, now = self.origin, self.now
        for asking, arriving in entries.turns:
            for track, slot_of, values in zip(tracks, slots, served, strict=True):
                asked = slot_of[asking]
                values[asking] = np.where(track.last[asked] > -np.inf, track.read(self.quantity, asked, now), np.nan)
            if len(arriving):
                weights, period = entries.weights[arriving], int(entries.known_from[arriving[0]])
                origin = float(np.average(y[arriving], weights=weights)) if origin is None else origin
                arrivals = [
                    _Arrival(t, slot_of[arriving], weights, period) for t, slot_of in zip(tracks, slots, strict=True)
                ]
                _share_out(y[arriving] - origin, arrivals)
                for arrival in arrivals:
                    arrival.commit(tunes=period <= self.tuned_until)
                now = max(now, period)
        if not keeps_candidates:
            tracks = [track.narrowed([track.best]) if len(track.settings) > 1 else track for track in tracks]
        tracks = [track.take(np.isfinite(track.last)) if np.isinf(track.last).any() else track for track in tracks]
        learnt = replace(self, tracks=tracks, origin=origin)
        if self.origin is None and origin is not None:
            learnt = replace(learnt, usual_level=float(np.average(np.nan_to_num(served[0]), weights=entries.weights)))
        return learnt, served


def _share_out(targets: np.ndarray, arrivals: Sequence[_Arrival]) -> None:
    """Backfit one period. Coarse terms go first, so that a fine one is left with what they can't explain."""
    arrivals = sorted(arrivals, key=lambda arrival: len(arrival.slots))
    is_net = len(arrivals) > 2
    # Beside a single term, the overall level is that of the targets themselves, and so is the same for all columns.
    parts = [each.before[each.place, each.track.best] if is_net else 0.0 for each in arrivals]
    residual = targets - sum(parts)
    for _ in range(_SWEEPS if is_net else 1):
        for term, arrival in enumerate(arrivals):
            residual += parts[term]
            parts[term] = arrival.fit(residual)
            residual -= parts[term]
