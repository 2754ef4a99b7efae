"""The public plan, and its JSON form."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rainbow_search._input import typed_values
from rainbow_search._plan.feature import Feature, Features
from rainbow_search._public import PubliclyNamed
from rainbow_search.strategies._base import Strategy, settings_of

_FORMAT, _VERSION = "rainbow-search-plan", 1


@dataclass(frozen=True)
class Plan(metaclass=PubliclyNamed):
    """How each output column is learnt, without anything that was learnt. ``PlanEncoder`` learns it on any rows.

    Get one from ``RainbowSearch.plan_`` or ``Plan.from_json``. Plans compare by value.

    Examples
    --------
    >>> from rainbow_search import PlanEncoder
    >>> plan = PlanEncoder().fit({"shop": ["a", "b", "c"] * 20}, [3.5, 1.0, 2.0] * 20).plan_
    >>> plan
    Plan for a regression target:
      shop  order by effect beyond the other columns
    >>> PlanEncoder(plan).fit({"shop": ["a", "d"] * 20}, [3.5, 1.0] * 20).orders_
    {'shop': ['d', 'a']}
    """

    task: str
    features: Features
    is_time_ordered: bool = False
    parameter: float | None = None  # the task's Tweedie power or quantile
    gap: int = 0  # in rows, if a splitter gave the time order
    searched_with: tuple[str, ...] = field(default=(), compare=False)  # "refresh" and "delay", if they were given

    @property
    def columns(self) -> list[Hashable]:
        """The input columns that it encodes."""
        return list(dict.fromkeys(name for feature in self.features for name in feature.columns))

    def __repr__(self) -> str:
        names = [" x ".join(map(str, feature.columns)) for feature in self.features]
        width = min(max(map(len, names), default=0), 40)
        lines = [f"  {name:<{width}}  {feature.describe()}" for name, feature in zip(names, self.features, strict=True)]
        task = self.task if self.parameter is None else f"{self.task} ({self.parameter:g})"
        return "\n".join([f"Plan for a {task} target{', on rows in time order' * self.is_time_ordered}:", *lines])

    def __getstate__(self) -> dict[str, Any]:
        """The features go as in the JSON form, which names no private class. A user's objects stay as they are."""
        others: list[Any] = []
        return vars(self) | {"features": (json.dumps(_stored(self.features, others)), others)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        text, others = state["features"]
        vars(self).update(state, features=_restored(json.loads(text), others))

    def to_json(self) -> str:
        """The plan as text. A strategy of your own is stored as its class's name and its attributes.

        Returns
        -------
        str
            JSON, with a line per feature.

        Examples
        --------
        >>> from rainbow_search import PlanEncoder
        >>> plan = PlanEncoder().fit({"shop": ["a", "b", "c"] * 20}, [3.5, 1.0, 2.0] * 20).plan_
        >>> json.loads(plan.to_json())["task"]
        'regression'
        """
        head = {"format": _FORMAT, "version": _VERSION, "task": self.task, "time_ordered": self.is_time_ordered}
        head |= {} if self.parameter is None else {"parameter": self.parameter}
        head |= {"gap": self.gap} if self.gap else {}
        head |= {"searched_with": self.searched_with} if self.searched_with else {}
        lines = ",\n".join(f"  {json.dumps(_stored(feature))}" for feature in self.features)
        return f'{json.dumps(head)[:-1]}, "features": [\n{lines}\n]}}\n'

    @classmethod
    def from_json(cls, text: str | bytes) -> Plan:
        """Read what ``to_json`` wrote. Nothing is imported, so define any strategy of your own first.

        Parameters
        ----------
        text : str or bytes

        Returns
        -------
        Plan

        Examples
        --------
        >>> from rainbow_search import PlanEncoder
        >>> plan = PlanEncoder().fit({"shop": ["a", "b", "c"] * 20}, [3.5, 1.0, 2.0] * 20).plan_
        >>> Plan.from_json(plan.to_json()) == plan
        True
        """
        try:
            content = json.loads(text)
            if content["format"] != _FORMAT:
                raise ValueError(f"its format is {content['format']!r}")
            if content["version"] > _VERSION:
                raise ValueError(f"its version is {content['version']}, so upgrade rainbow-search")
            features = _restored(content["features"])
            if not all(isinstance(feature, Feature) for feature in features):
                raise ValueError("its features are not a flat list of features")
            optional = {name: content[name] for name in ("parameter", "gap") if name in content}
            optional["searched_with"] = tuple(n for n in ("refresh", "delay") if n in content.get("searched_with", ()))
            return cls(content["task"], features, content["time_ordered"], **optional)
        except RecursionError:
            raise ValueError("Can't read this text as a plan from Plan.to_json: it is nested too deeply.") from None
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise ValueError(f"Can't read this text as a plan from Plan.to_json: {error}.") from error


def renamed(features: Features, name_of: Callable[[Any], Any]) -> Features:
    return tuple(replace(feature, columns=tuple(map(name_of, feature.columns))) for feature in features)


def _kind_name(kind: type) -> str:
    """Ours go without their private modules, which may move."""
    return kind.__name__ if kind.__module__.startswith("rainbow_search.") else f"{kind.__module__}.{kind.__qualname__}"


def _kinds(base: Any) -> Iterator[Any]:
    for kind in base.__subclasses__():
        yield kind
        yield from _kinds(kind)


def _stored(value: Any, others: list[Any] | None = None) -> Any:
    if isinstance(value, Feature | Strategy) and (others is None or "." not in _kind_name(type(value))):
        settings = {name: item for name, item in settings_of(value).items() if name != "_recipe_key"}
        try:
            return {
                "kind": _kind_name(type(value)),
                "with": {name: _stored(item, others) for name, item in settings.items()},
            }
        except TypeError as error:
            raise TypeError(f"{type(value).__name__} has a setting that can't be saved: {error}") from error
    if isinstance(value, tuple):
        return [_stored(item, others) for item in value]
    if isinstance(value, dict):
        return {"dict": _stored(tuple(value.items()), others)}
    if isinstance(value, list | np.ndarray):
        return {"list" if isinstance(value, list) else "array": _stored(tuple(value), others)}
    return typed_values.to_json(value, others)


def _restored(stored: Any, others: Sequence[Any] = ()) -> Any:
    match stored:
        case list():
            return tuple(_restored(item, others) for item in stored)
        case {"kind": name, "with": settings}:
            settings = {key: _restored(item, others) for key, item in settings.items()}
            kinds = {_kind_name(kind): kind for base in (Feature, Strategy) for kind in _kinds(base)}
            if name not in kinds:
                raise ValueError(f"it uses {name}, which is not defined. Import or define that class first")
            kind = kinds[name]
            return kind(**settings) if issubclass(kind, Feature) else object.__new__(kind).with_settings(**settings)
        case {"dict": items}:
            return dict(_restored(items, others))
        case {"list": items}:
            return list(_restored(items, others))
        case {"array": items}:
            return np.array(_restored(items, others))
    return typed_values.from_json(stored, others)
