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
from rainbow_search._input.table import Table
from rainbow_search._messages import Argument, Message
from rainbow_search._objectives import Task
from rainbow_search._training.target import read_target

_HASHES = 2**63 - 1
_BUCKETS = 2**14
CHECKSUM = nw.col("unit") % 1024  # summed over the counted rows, it tells whether two passes saw the same ones
CHANGING = "The table changed between two passes. Save or cache one that is random or computed, and fit on that."
_REPEATS = 1.05  # four standard errors above what distinct rows give with that many buckets


@dataclass(frozen=True)
class Roles:
    targets: Sequence[Hashable]
    weight: Hashable | None
    group: Hashable | None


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
            raise TypeError(Message(Argument("sample_weight"), " holds values that are not numbers. Convert them."))
        self.weight = nw.lit(1.0) if roles.weight is None else table.number(roles.weight)
        self._contents, self._units, self._classes = self._census()
        self.n_rows, self.n_counted = (int(self._contents[name].sum()) for name in ("rows", "counted"))
        if not self.n_rows:
            raise ValueError("X has 0 sample(s) while a minimum of 1 is required. Pass a table with data.")
        self.total_weight, self.checksum = (self._contents[name].sum() for name in ("weight", "checksum"))
        most = _tuning.MOST_SAMPLED_CELLS // len(table.all_names)
        self._most = min(max(most, _tuning.MOST_SCORED_ROWS), _tuning.MOST_SAMPLED_ROWS)
        self.fits_in_sample = self.n_rows <= self._most
        self.has_repeats = self.fits_in_sample or _mean_size(self._contents) > _REPEATS

    def hashed(self, frame: Frame, is_numbered: bool = False) -> Frame:
        """With the columns "content", "unit" and "row", and the targets' keys as "y0" and so on."""
        table, roles = self.table, self.roles
        targets = {f"y{place}": table.key(name) for place, name in enumerate(roles.targets)}
        others = [table.alias(name) for name in table.all_names if name not in roles.targets]
        frame = table.hashed(frame.with_columns(**targets), "content", others, self._seed)
        if is_numbered:
            frame = table.numbered(frame, "copy", "content", list(targets))
        else:
            frame = frame.with_columns(copy=nw.lit(1, nw.Int64))
        frame = table.hashed(frame, "row", ["content", "copy"], self._seed + 1)
        if roles.group is None:
            return frame.with_columns(unit=nw.col("content"))
        return table.hashed(frame.with_columns(group_key=table.key(roles.group)), "unit", ["group_key"], self._seed)

    def counted(self, frame: Frame) -> Frame:
        """Without the rows of zero weight."""
        return frame if self.roles.weight is None else frame.filter(self.weight > 0)

    def _with_bucket_of_class(self, frame: Frame) -> Frame:
        """A target can have as many values as there are rows, so they are counted in buckets."""
        frame = self.table.hashed(frame, "class_hash", ["y0"], 0)
        return frame.with_columns(class_bucket=nw.col("class_hash") % _BUCKETS)

    def _census(self) -> list[nw.DataFrame[Any]]:
        table, counted = self.table, (self.weight > 0).fill_null(False)
        bad_targets = (
            _is_not_finite(table.number(name)) if table.dtype(name).is_float() else table.key(name).is_null()
            for name in self.roles.targets
        )
        summands = {
            "counted": counted,
            "bad_target": counted & nw.any_horizontal(*bad_targets, ignore_nulls=True),
            "bad_weight": _is_not_finite(self.weight) | (self.weight < 0),
            "weight": self.weight,
            "checksum": CHECKSUM * counted.cast(nw.Int64),
        }
        frame = self._with_bucket_of_class(self.hashed(table.frame)).select(
            "class_bucket",
            y0=nw.when(counted).then(nw.col("y0")),
            content_bucket=nw.col("content") % _BUCKETS,
            unit_bucket=nw.col("unit") % _BUCKETS,
            **{name: value.cast(nw.Float64) for name, value in summands.items()},
        )
        buckets = [["content_bucket"], ["unit_bucket"], ["class_bucket"]]
        sums = {name: nw.col(name).sum() for name in summands}
        return table.tally(frame, buckets, [], rows=nw.len(), value=nw.col("y0").min(), **sums)

    @property
    def lowest_targets(self) -> np.ndarray:
        """That of each bucket, for a target of numbers. The sample may have missed one that the task refuses."""
        return self._classes["value"].drop_nulls().cast(nw.Float64).to_numpy()

    def _check(self) -> None:
        """A table that is collected whole gets these checks in memory."""
        if bad := int(self._contents["bad_weight"].sum()):
            cause = f" is missing, infinite or negative in {bad:,} rows. Use 0 to ignore a row."
            raise ValueError(Message(Argument("sample_weight"), cause))
        if not self.n_counted:
            raise ValueError("Every sample weight is zero. Give at least some rows a positive weight.")
        if bad := int(self._contents["bad_target"].sum()):
            raise ValueError(f"The target is missing or infinite in {bad:,} rows. Drop or fill those rows.")

    def draw(self, task: str) -> tuple[nw.DataFrame[Any], nw.DataFrame[Any]]:
        """A second pass, for the sample's rows and their hashes, in the order of those."""
        frame, share, chance = self.hashed(self.table.frame, self.has_repeats), 1.0, nw.lit(1.0)
        if not self.fits_in_sample:
            self._check()
            # Units are taken whole, unless they are so large that few would fit. Then more are taken, in part.
            share = min(1.0, self._most / self.n_counted)
            most_rows = _tuning.SAMPLED_COPIES if self.roles.group is None else _tuning.SAMPLED_GROUP_ROWS
            unit_share = min(1.0, share * max(1.0, _mean_size(self._units) / most_rows))
            is_drawn = _is_among("unit", unit_share) & _is_among("row", share / unit_share)
            if rare := self._rare_classes(task, share):
                frame = self.table.hashed(self._with_bucket_of_class(frame), "lot", ["row"], self._seed)
                extra = nw.col("class_bucket").replace_strict(rare, default=0.0, return_dtype=nw.Float64)
                is_drawn |= nw.col("lot").cast(nw.Float64) < extra * float(_HASHES)
                chance = 1 - (1 - share) * (1 - extra)
            frame = self.counted(frame).filter(is_drawn)
        aliases = [*map(self.table.alias, self.table.scalar_names)]
        rows = self.table.collect(frame.select(*aliases, "row", "unit", "content", "copy", chance=chance)).sort("row")
        return rows.select(aliases), rows.drop(aliases)

    def _rare_classes(self, task: str, share: float) -> dict[int, float]:
        """By bucket, the further share of a class's rows to draw, so that the search has enough of them."""
        classes = self._classes.filter(nw.col("counted") > 0)
        if len(self.roles.targets) > 1 or not 2 <= len(classes) <= _limits.MAX_CLASSES:
            return {}
        rows = classes["counted"].to_numpy()
        like_target = classes["value"][np.repeat(np.arange(len(rows)), np.ceil(rows * share).astype(int))]
        if not read_target(like_target, Task(task), len(like_target), slice(None))[0].has_classes:
            return {}
        wanted = self._most * min(_tuning.LEAST_CLASS_SHARE, 0.5 / len(rows))
        shares = zip(classes["class_bucket"].to_list(), np.minimum(wanted / rows, 1.0).tolist(), strict=True)
        return {bucket: (own - share) / (1 - share) for bucket, own in shares if own > share}


class Drawn(Table):
    """The sample, in memory. ``hashes`` also has each row's relative ``chance`` of having been drawn."""

    def __init__(self, population: Population, task: str) -> None:
        lazy, (rows, hashes) = population.table, population.draw(task)
        super().__init__(rows.rename(dict(zip(rows.columns, map(str, lazy.scalar_names), strict=True))).to_native())
        self.population, self.hashes = population, hashes
        self.names, self.all_names, self._place = lazy.names, lazy.all_names, lazy._place

    def column(self, name: Hashable) -> Any:
        """One that was not collected reads as neither levels nor numbers. For groups, their hashes will do."""
        if name in self.population.table.scalar_names:
            return self.data[name]
        return self.hashes["unit"] if name == self.population.roles.group else np.empty(self.n_rows, "V0")

    def factorize(self, name: Hashable) -> Any:
        if name not in (lazy := self.population.table).scalar_names:
            raise TypeError(f"Column {name!r} is of type {lazy.dtype(name)}, which can't hold levels. Cast it to text.")
        return super().factorize(name)


def _is_not_finite(numbers: nw.Expr) -> nw.Expr:
    return ~numbers.is_finite().fill_null(False)


def _is_among(hashes: str, share: float) -> nw.Expr:
    return nw.col(hashes) <= min(int(share * _HASHES), _HASHES)


def _mean_size(buckets: nw.DataFrame[Any]) -> float:
    """How many rows share a row's hash, on average. Counts by bucket vary that many times more than by chance."""
    rows = np.pad(buckets["counted"].to_numpy(), (0, _BUCKETS - len(buckets)))
    return float(rows.var() / max(rows.mean(), 1 / _BUCKETS))
