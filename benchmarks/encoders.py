"""The encoders under comparison. Each returns a matrix for training, stopping and testing."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.model_selection import KFold
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder
from tables import Problem

from rainbow_search import PlanEncoder, RainbowSearch


def text_parts(problem: Problem) -> list[pd.DataFrame]:
    return [X[problem.categories].astype(object).fillna("(missing)").reset_index(drop=True) for X, _ in problem.parts]


def number_parts(problem: Problem) -> list[np.ndarray]:
    return [X.drop(columns=problem.categories).to_numpy(np.float32) for X, _ in problem.parts]


def _encode(encoder: Any, problem: Problem, y: np.ndarray) -> list[Any]:
    train, *others = text_parts(problem)
    return [encoder.fit_transform(train, y), *map(encoder.transform, others)]


def _with_numbers(problem: Problem, *encodings: list[Any]) -> list[np.ndarray]:
    return [np.hstack(pieces).astype(np.float32) for pieces in zip(*encodings, number_parts(problem), strict=True)]


def one_hot(problem: Problem, seed: int) -> list[Any]:
    """Sparse. Numeric zeros are stored, since XGBoost reads an absent cell as missing."""
    matrices = []
    indicators = _encode(OneHotEncoder(handle_unknown="ignore"), problem, problem.train.y)
    for encoded, numbers in zip(indicators, number_parts(problem), strict=True):
        rows, columns = np.indices(numbers.shape).reshape(2, -1)
        matrices.append(sp.hstack([encoded, sp.csr_matrix((numbers.ravel(), (rows, columns)), numbers.shape)], "csr"))
    return matrices


def ordinal(problem: Problem, seed: int) -> list[Any]:
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    return _with_numbers(problem, _encode(encoder, problem, problem.train.y))


def target_encoder(problem: Problem, seed: int) -> list[Any]:
    target_type = "continuous" if problem.task == "regression" else problem.task
    encoder = TargetEncoder(target_type=target_type, cv=KFold(5, shuffle=True, random_state=seed))
    return _with_numbers(problem, _encode(encoder, problem, problem.train.y))


def native(problem: Problem, seed: int) -> list[Any]:
    """Category columns, for the model's own partition splits."""
    text = text_parts(problem)
    levels = [pd.Index(sorted(set(values))) for _, values in text[0].items()]
    frames = []
    for part, numbers in zip(text, number_parts(problem), strict=True):
        columns = [
            pd.Categorical.from_codes(known.get_indexer(part.iloc[:, i]), known) for i, known in enumerate(levels)
        ]
        frames.append(pd.DataFrame({f"f{i}": column for i, column in enumerate([*columns, *numbers.T])}))
    return frames


def from_category_encoders(name: str, problem: Problem, seed: int) -> list[Any]:
    """These take one target, so a multiclass table gets an encoding for each class but the first."""
    import category_encoders

    y = problem.train.y
    targets = [1.0 * (y == k) for k in range(1, y.max() + 1)] if problem.task == "multiclass" else [y]
    make = getattr(category_encoders, name)
    # The Gaussian mixed model, also for classes, so that each class can be encoded alike.
    settings = {"binomial_target": False} if name == "GLMMEncoder" else {}
    return _with_numbers(problem, *(_encode(make(**settings), problem, target) for target in targets))


def skrub(problem: Problem, seed: int) -> list[Any]:
    """TableVectorizer: one-hot for up to 40 levels, and 30 axes of character n-grams for more."""
    from skrub import StringEncoder, TableVectorizer

    encoder = TableVectorizer(high_cardinality=StringEncoder(random_state=seed))
    return _with_numbers(problem, _encode(encoder, problem, problem.train.y))


def encoded_by(encoder: Any, problem: Problem) -> list[np.ndarray]:
    frames = encoder.fit_transform(*problem.train), encoder.transform(problem.stop.X), encoder.transform(problem.test.X)
    return [frame.to_numpy(np.float32) for frame in frames]


def plan_encoder(problem: Problem, seed: int, **params: Any) -> list[Any]:
    return encoded_by(PlanEncoder(random_state=seed, **params), problem)


def fitted_search(problem: Problem, seed: int, **params: Any) -> tuple[RainbowSearch, list[Any]]:
    search = RainbowSearch(random_state=seed, verbose=0, **params)
    return search, encoded_by(search, problem)


def rainbow(problem: Problem, seed: int, **params: Any) -> list[Any]:
    return fitted_search(problem, seed, **params)[1]


def rainbow_in_duckdb(problem: Problem, seed: int, **params: Any) -> list[Any]:
    search, connection = RainbowSearch(random_state=seed, verbose=0, **params), duckdb.connect(config={"threads": 1})
    train, *others = (connection.from_df(part.X.assign(target=part.y).reset_index(drop=True)) for part in problem.parts)
    relations = search.fit_transform(train, "target"), *map(search.transform, others)
    return [each.df().drop(columns="target").to_numpy(np.float32, na_value=np.nan) for each in relations]


ENCODERS: dict[str, Callable[[Problem, int], list[Any]]] = {
    "one_hot": one_hot,
    "rainbow": rainbow,
    "rainbow_wide": partial(rainbow, wide=True),
    "plan_encoder": plan_encoder,
    "plan_encoder_wide": partial(plan_encoder, wide=True),
    "skrub": skrub,
    "rainbow_duckdb": rainbow_in_duckdb,
    "rainbow_wide_duckdb": partial(rainbow_in_duckdb, wide=True),
    "ordinal": ordinal,
    "target_encoder": target_encoder,
    "native": native,
    "glmm": partial(from_category_encoders, "GLMMEncoder"),
    "catboost_encoder": partial(from_category_encoders, "CatBoostEncoder"),
}
