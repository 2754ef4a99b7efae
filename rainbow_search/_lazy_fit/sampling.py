"""The rows of a lazy table: how many there are, the hashes that sample and split them, and the sample."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search import _limits, _tuning
from rainbow_search._engines.engine import Frame
from rainbow_search._engines.table import LazyTable
from rainbow_search._input.lists import MultiHot, read_lists
from rainbow_search._input.table import Table
from rainbow_search._objectives import Task
from rainbow_search._training.target import NO_NUMBERS, check_weights, read_target, refuse_targets

_HASHES = 2**63 - 1
_BUCKETS = 2**14
_REPEATS = 1.05  # four standard errors above what distinct rows give with that many buckets
CHECKSUM = nw.col("unit") % 1024  # summed over the counted rows, it tells whether two passes saw the same ones
CHANGING = "The table changed between two passes. Save or cache one that is random or computed, and fit on that."


@dataclass(frozen=True)
class Roles:
    targets: Sequence[Hashable]
    weight: Hashable | None
    group: Hashable | None
    time: Hashable | None


class Population:
    """Creating one takes a pass over the table.

    Every random choice is made by a hash of the row's values, so no order or partitioning of the rows changes it.
    "content" covers all columns but the target, and "unit" is what must stay together: the group, or else the content.
    "row" also covers a number that tells rows of equal content apart, which would otherwise share a fold.
    """

    def __init__(self, table: LazyTable, roles: Roles, seed: int) -> None:
        self.table, self.roles, self._seed = table, roles, seed
        weight_type = nw.Float64() if roles.weight is None else table.dtype(roles.weight)
        if not (weight_type.is_numeric() or weight_type == nw.Boolean):
            raise TypeError(NO_NUMBERS)
        self.weight = nw.lit(1.0) if roles.weight is None else table.number(roles.weight)
        if roles.time is not None:  # a target that is not known yet teaches nothing
            is_unknown = nw.any_horizontal(*(table.key(name).is_null() for name in roles.targets), ignore_nulls=True)
            self.weight = nw.when(is_unknown).then(0.0).otherwise(self.weight)
        self._targets = {name: f"y{place}" for place, name in enumerate(roles.targets)}
        self.durations = {name: alias for name, alias in self._targets.items() if table.is_duration(name)}
        self._contents, self._units, self.classes = self._sums_by_bucket()
        self.n_rows, self.n_counted = int(self._total("rows")), int(self._total("counted"))
        if not self.n_rows:
            raise ValueError("X has 0 sample(s) while a minimum of 1 is required. Pass a table with data.")
        check_weights(int(self._total("bad_weight")), self.n_counted)
        self.mean_weight, self.checksum = self._total("weight") / self.n_counted, self._total("checksum")
        most = _tuning.MOST_SAMPLED_CELLS // len(table.all_names)
        self._most = min(max(most, _tuning.MOST_SCORED_ROWS), _tuning.MOST_SAMPLED_ROWS)
        self.fits_in_sample = self.n_rows <= self._most
        self.has_repeats = self.fits_in_sample or _mean_size(self._contents) > _REPEATS

    def hashed(self, frame: Frame, is_numbered: bool = False) -> Frame:
        """With the columns "content", "unit" and "row", and the targets as "y0" and so on."""
        table, roles, targets = self.table, self.roles, self._targets
        for name, alias in self.durations.items():
            frame = table.with_seconds(frame, alias, name)
        if len(targets) > len(self.durations):
            frame = frame.with_columns(table.key(n).alias(targets[n]) for n in targets if n not in self.durations)
        others = [table.alias(name) for name in table.all_names if name not in targets]
        frame = table.hashed(frame, "content", others, self._seed)
        if is_numbered:
            frame = table.numbered(frame, "copy", "content", list(targets.values()))
        else:
            frame = frame.with_columns(copy=nw.lit(1, nw.Int64))
        frame = table.hashed(frame, "row", ["content", "copy"], self._seed + 1)
        if roles.group is None:
            return frame.with_columns(unit=nw.col("content"))
        return table.hashed(frame.with_columns(group_key=table.key(roles.group)), "unit", ["group_key"], self._seed)

    def with_shuffle_keys(self, frame: Frame, copied_columns: Sequence[Hashable] = ()) -> Frame:
        """A hashed frame with each row's "shuffle_key", which it shares with its group or its copies."""
        if copied_columns:
            return self.table.hashed(frame, "shuffle_key", [*map(self.table.alias, copied_columns)], self._seed + 2)
        return frame.with_columns(shuffle_key=nw.col("row" if self.roles.group is None else "unit"))

    def counted(self, frame: Frame) -> Frame:
        """Without the rows of zero weight."""
        return frame if self.n_counted == self.n_rows else frame.filter(self.weight > 0)

    def _with_bucket_of_class(self, frame: Frame) -> Frame:
        """A target can have as many values as there are rows, so they are counted in buckets."""
        frame = self.table.hashed(frame, "class_hash", ["y0"], 0)
        return frame.with_columns(class_bucket=nw.col("class_hash") % _BUCKETS)

    def _sums_by_bucket(self) -> list[nw.DataFrame[Any]]:
        """Three tables, by the hash of the content, of the unit and of the first target."""
        frame = self._with_bucket_of_class(self.hashed(self.table.frame))
        schema, counted, is_bad = frame.collect_schema(), (self.weight > 0).fill_null(False), nw.lit(False)
        for name in self._targets.values():
            is_bad |= _is_not_finite(nw.col(name)) if schema[name].is_float() else nw.col(name).is_null()
        summands = {
            "counted": counted,
            "bad_target": counted & is_bad,
            "bad_weight": _is_not_finite(self.weight) | (self.weight < 0),
            "weight": self.weight,
            "checksum": CHECKSUM * counted.cast(nw.Int64),
        }
        frame = frame.select(
            "class_bucket",
            y0=nw.when(counted).then(nw.col("y0")),
            content_bucket=nw.col("content") % _BUCKETS,
            unit_bucket=nw.col("unit") % _BUCKETS,
            **{name: value.cast(nw.Float64) for name, value in summands.items()},
        )
        sums = {name: nw.col(name).sum() for name in summands}
        sums |= {"rows": nw.len(), "lowest": nw.col("y0").min(), "highest": nw.col("y0").max()}
        return self.table.tally(frame, [["content_bucket"], ["unit_bucket"], ["class_bucket"]], [], **sums)

    def _total(self, name: str) -> float:
        return self._contents[name].sum()

    def sampled(self, task: str) -> Frame:
        """The sample's rows, hashed, each with its relative "chance" of being in the sample."""
        frame = self.hashed(self.table.frame, self.has_repeats)
        if self.fits_in_sample:
            return frame.with_columns(chance=nw.lit(1.0))
        refuse_targets(int(self._total("bad_target")), "missing or infinite")
        # Units are taken whole, unless they are so large that few would fit. Then more are taken, in part.
        share = min(1.0, self._most / self.n_counted)
        most_rows = _tuning.SAMPLED_COPIES if self.roles.group is None else _tuning.SAMPLED_GROUP_ROWS
        unit_share = min(1.0, share * max(1.0, _mean_size(self._units) / most_rows))
        is_sampled, chance = _is_among("unit", unit_share) & _is_among("row", share / unit_share), nw.lit(1.0)
        if rare := self._rare_classes(task, share):
            frame = self.table.hashed(self._with_bucket_of_class(frame), "second_draw", ["row"], self._seed)
            extra = nw.col("class_bucket").replace_strict(rare, default=0.0, return_dtype=nw.Float64)
            is_sampled |= nw.col("second_draw").cast(nw.Float64) < extra * float(_HASHES)
            chance = 1 - (1 - share) * (1 - extra)
        return self.counted(frame).filter(is_sampled).with_columns(chance=chance)

    def _rare_classes(self, task: str, share: float) -> dict[int, float]:
        """By bucket, the further share of a class's rows to sample, so that the search has enough of them."""
        classes = self.classes.filter(nw.col("counted") > 0)
        if len(self.roles.targets) > 1 or not 2 <= len(classes) <= _limits.MAX_CLASSES:
            return {}
        rows = classes["counted"].to_numpy()
        like_target = classes["lowest"][np.repeat(np.arange(len(rows)), np.ceil(rows * share).astype(int))]
        if not read_target(like_target, Task(task), len(like_target), slice(None))[0].has_classes:
            return {}
        wanted = self._most * min(_tuning.LEAST_CLASS_SHARE, 0.5 / len(rows))
        shares = zip(classes["class_bucket"].to_list(), np.minimum(wanted / rows, 1.0).tolist(), strict=True)
        return {bucket: (needed - share) / (1 - share) for bucket, needed in shares if needed > share}


class LazySample(Table):
    """The sample, in memory and in the order of its ``hashes``. Creating one takes a pass over the table."""

    def __init__(self, population: Population, task: str) -> None:
        lazy = population.table
        self.population, self._sampled = population, population.sampled(task)
        self._collected = {name: lazy.alias(name) for name in lazy.scalar_names} | population.durations
        hashes = ["row", "unit", "shuffle_key", "copy", "chance"]
        frame = population.with_shuffle_keys(self._sampled)
        rows = lazy.collect(frame.select(*self._collected.values(), *hashes)).sort("row")
        self.hashes = rows.select(hashes)
        names = {alias: str(name) for name, alias in self._collected.items()}
        super().__init__(rows.drop(hashes).rename(names).to_native())
        self.names, self.all_names, self._place = lazy.names, lazy.all_names, lazy._place

    def column(self, name: Hashable) -> Any:
        """A column that was not collected reads as neither levels nor numbers. Groups are then read as hashes."""
        if name in self._collected:
            return self.data[name]
        return self.hashes["unit"] if name == self.population.roles.group else np.empty(self.n_rows, "V0")

    def factorize(self, name: Hashable) -> Any:
        if name not in self._collected:
            dtype = self.population.table.dtype(name)
            raise TypeError(f"Column {name!r} is of type {dtype}, which can't hold levels. Join or cast it to text.")
        return super().factorize(name)

    def holds_lists(self, name: Hashable) -> bool:
        return self.population.table.dtype(name) in (nw.List, nw.Array)

    def lists(self, name: Hashable) -> MultiHot:
        """Lists are collected only if they are to be encoded."""
        return read_lists(name, self._further_column(self._sampled, self.population.table.list_key(name)))

    def shuffle_keys(self, copied_columns: Sequence[Hashable]) -> np.ndarray:
        """The keys that the engine gives these rows. Those of copies take a pass, since copies are found later."""
        if not copied_columns:
            return self.hashes["shuffle_key"].to_numpy()
        frame = self.population.with_shuffle_keys(self._sampled, copied_columns)
        return self._further_column(frame, nw.col("shuffle_key")).to_numpy()

    def _further_column(self, sampled: Frame, values: nw.Expr) -> nw.Series[Any]:
        """For the sample's rows. It takes another pass over the table."""
        rows = self.population.table.collect(sampled.select("row", further=values)).sort("row")
        if len(rows) != self.n_rows:
            raise ValueError(CHANGING)
        return rows["further"]

    def weights_for_table(self, weights: np.ndarray | None) -> np.ndarray:
        """Inverse-probability weights, since rare classes have more than their share of the sample."""
        return (1.0 if weights is None else weights) / self.hashes["chance"].to_numpy()

    def even_rows(self) -> np.ndarray:
        """As a mask, a part of the sample in which each class has its share."""
        chances = self.hashes["chance"].to_numpy()
        return np.random.default_rng(0).random(len(chances)) * chances <= chances.min()

    def targets_beyond(self, y: np.ndarray) -> np.ndarray:
        """Values of the table's target that lie outside the range of the sample's: each bucket's most extreme."""
        ends = [self.population.classes[end].drop_nulls().cast(nw.Float64).to_numpy() for end in ("lowest", "highest")]
        return np.append(ends[0][ends[0] < y.min()], ends[1][ends[1] > y.max()])


def _is_not_finite(numbers: nw.Expr) -> nw.Expr:
    return ~numbers.is_finite().fill_null(False)


def _is_among(hashes: str, share: float) -> nw.Expr:
    return nw.col(hashes) <= min(int(share * _HASHES), _HASHES)


def _mean_size(buckets: nw.DataFrame[Any]) -> float:
    """How many rows share a row's hash, on average. Counts by bucket vary that many times more than by chance."""
    rows = np.pad(buckets["counted"].to_numpy(), (0, _BUCKETS - len(buckets)))
    return float(rows.var() / max(rows.mean(), 1 / _BUCKETS))
