"""The judge's columns as ``transform`` will give them, and the settings of a model that point at columns."""

from __future__ import annotations

import json
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from rainbow_search._encoding.encoding import Encoding, Output
from rainbow_search._encoding.mappings import Mapping as ColumnMapping
from rainbow_search._scoring.implied import layers, library_of, members
from rainbow_search._training.sample import Dataset

_MONOTONE = ("monotone_constraints", "monotone_constraint", "monotonic_cst", "mc")
_INTERACTION = ("interaction_constraints", "interaction_cst")
_IGNORED = ("ignored_features",)
_PER_COLUMN = ("feature_weights", "feature_contri", "max_bin_by_feature")
CATEGORICAL = ("categorical_features", "cat_features", "feature_types")


@dataclass(frozen=True)
class Layout:
    """``order`` takes a matrix of the mappings' columns, then the numeric ones, to the ``outputs``."""

    inputs: Sequence[Hashable]
    outputs: Sequence[Output]
    order: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, mappings: list[ColumnMapping]) -> Layout:
        header = dataset.header
        encoding = Encoding(list(header.names), header.library is not None, list(dataset.levels), mappings)
        starts = np.cumsum([0, *(mapping.width for mapping in mappings)]).tolist()
        encoded = {mapping: count(start) for mapping, start in zip(mappings, starts, strict=False)}
        numeric = {name: starts[-1] + place for place, name in enumerate(header.numeric)}
        outputs = [out for out in encoding.outputs if out.mapping or out.source in numeric]
        order = [next(encoded[out.mapping]) if out.mapping else numeric[out.source] for out in outputs]
        if dataset.times is not None:
            name = "time" + "_" * max(len(str(out.name)) for out in outputs)  # longer than any other, so it is free
            outputs.append(Output(name, name))
            order.append(starts[-1] + len(numeric))
        return cls(header.names, outputs, np.array(order))

    def places(self, column: Any) -> list[int]:
        """Where the outputs are of an input column, given by name or by position."""
        is_position = isinstance(column, int | np.integer) and -len(self.inputs) <= column < len(self.inputs)
        name = self.inputs[column] if is_position else column
        if name not in self.inputs:
            raise ValueError(f"estimator refers to column {column!r}, which X lacks. Use X's own names or positions.")
        return [place for place, out in enumerate(self.outputs) if out.source == name and not out.is_joint]

    def signs(self, given: Any) -> list[int]:
        """A constraint on an encoded column holds for its first order, and for no other output."""
        if isinstance(given, str):
            named = re.findall(r"([^,:]+):\s*(-?\d)", given)
            given = {int(k) if k.strip().isdigit() else k.strip(): v for k, v in named} or re.findall(r"-?\d", given)
        signs = [0] * len(self.outputs)
        for column, sign in given.items() if isinstance(given, Mapping) else enumerate(given):
            for place in self.places(column)[:1]:
                mapping = self.outputs[place].mapping
                signs[place] = int(sign) if mapping is None or mapping.form == "order" else 0
        return signs

    def spread(self, columns: Any) -> list[int]:
        return [place for column in columns for place in self.places(column)]

    def point(self, model: Any) -> None:
        """Make a model's constraints and column selections follow their columns."""
        for step, name, given in column_settings(model):
            new: Any
            if name in _MONOTONE:
                new = tuple(self.signs(given)) if library_of(step) == "xgboost" else self.signs(given)
            elif name in _INTERACTION:
                new = [self.spread(group) for group in _interaction_groups(given)]
                new = json.dumps(new) if library_of(step) == "xgboost" else new
            elif name in _IGNORED:
                new = self.spread(given)
            elif name in _PER_COLUMN:
                new = [given[self.inputs.index(out.source)] for out in self.outputs]
            elif name == "categorical_features":
                listed = self.spread(given if _lists_columns(list(given)) else np.flatnonzero(given))
                new = [place for place in listed if not self.outputs[place].mapping] or None
            elif name in CATEGORICAL:  # these libraries take no categories in a column of floats
                new = None
            else:
                new = [
                    (label, part, self.spread(selection) if _lists_columns(selection) else selection)
                    for label, part, selection in given
                ]
            step.set_params(**{name: new})


def column_settings(model: Any) -> list[tuple[Any, str, Any]]:
    """Those that point at the model's input, as (estimator, name, value). Past a step that rearranges it, none do."""
    found = []
    for layer in layers(model):
        steps = [step for _, step in layer.steps[:-1]] if isinstance(layer, Pipeline) else []
        for step in steps:
            if isinstance(step, ColumnTransformer):
                return [(step, "transformers", step.transformers)]
            if not isinstance(step, OneToOneFeatureMixin | SimpleImputer | str | None):
                return []
        found += [setting for member in members(layer) for setting in column_settings(member)]
        for name, given in layer.get_params(deep=False).items():
            is_word = isinstance(given, str) and not re.search(r"\d", given)
            is_list = isinstance(given, list | tuple | np.ndarray) and len(given) > 0
            if (name in _MONOTONE + _INTERACTION and given is not None and not is_word) or (
                name in _IGNORED + _PER_COLUMN + CATEGORICAL and is_list
            ):
                found.append((layer, name, given))
    return found


def _interaction_groups(given: Any) -> Any:
    """As text, XGBoost has brackets around the groups and LightGBM has none."""
    if not isinstance(given, str):
        return given
    return json.loads(f"[{given}]".replace("[[[", "[[").replace("]]]", "]]"))


def _lists_columns(selection: Any) -> bool:
    return isinstance(selection, list | tuple) and not any(isinstance(each, bool | np.bool_) for each in selection)
