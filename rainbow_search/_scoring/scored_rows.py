"""Which rows are scored, and the validation splits among them. They are drawn once per search."""

from __future__ import annotations

from typing import Any

import numpy as np

from rainbow_search._messages import Argument, Message
from rainbow_search._training.sample import Dataset
from rainbow_search._training.splits import Split, as_mask, deal_rows, row_hashes
from rainbow_search._tuning import FEWEST_SCORED_ROWS, MOST_SCORED_CLASS_CELLS, MOST_SCORED_ROWS


def scored_rows(dataset: Dataset, cv: Any, splits: list[Split] | None, seed: int) -> tuple[Dataset, list[Split]]:
    """The rows to score on, at most a subsample, and the splits among them."""
    rng = np.random.default_rng([seed, 1])
    most = max(min(MOST_SCORED_ROWS, MOST_SCORED_CLASS_CELLS // dataset.objective.n_scores), FEWEST_SCORED_ROWS)
    rows = _content_order(dataset)
    if len(rows) > most:
        rows = rows[np.sort(rng.choice(len(rows), most, replace=False))]
    scored, kept = dataset.take(rows), []
    if splits is None:
        return scored, draw_splits(scored, cv, rng)
    for split in splits:
        train, test = (np.flatnonzero(as_mask(side, len(dataset))[rows]) for side in split)
        if len(train) and len(test):
            kept.append((train, test))
    if not kept:
        raise ValueError(f"cv's folds are too small to survive sampling {most:,} rows for scoring. Use larger folds.")
    groups = scored.groups if scored.time is None else None
    if groups is not None and any(np.isin(groups[test], groups[train]).any() for train, test in kept):
        raise ValueError(
            "cv puts rows of one group on both sides of a fold. Pass a number of folds, or a splitter that "
            "takes groups, such as GroupKFold."
        )
    return scored, kept


def draw_splits(dataset: Dataset, n_folds: int, rng: np.random.Generator) -> list[Split]:
    """Shuffled folds: of whole groups if there are any, and otherwise stratified."""
    if dataset.groups is not None:
        fold = deal_rows(dataset, n_folds, rng)
        if fold.max() < n_folds - 1:
            cause = f"There are {fold.max() + 1} groups, too few for {n_folds} folds."
            raise ValueError(Message(f"{cause} Lower ", Argument("cv"), ", or add groups."))
    else:
        order = rng.permutation(len(dataset))
        order = order[np.argsort(dataset.objective.strata(dataset.y)[order], kind="stable")]
        fold = np.empty(len(dataset), dtype=int)
        fold[order] = np.arange(len(dataset)) % n_folds
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds)]


def _content_order(dataset: Dataset) -> np.ndarray:
    """An order of the rows that does not depend on how the user happened to sort them."""
    if dataset.time is not None and dataset.time[-1] == len(dataset) - 1:
        return dataset.time
    return np.argsort(row_hashes(dataset))
