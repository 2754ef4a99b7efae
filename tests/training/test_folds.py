import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, TimeSeriesSplit

from rainbow_search import PlanEncoder
from rainbow_search._training.folds import Folds

ROWS = np.arange(600)


def following(splits):
    return Folds.shuffled(len(ROWS), 0).following(list(splits))


def every_split(folds):
    """All that cross-fitting, trials and early stopping would use."""
    blocks = [(np.flatnonzero(folds.visible_to(b)), np.flatnonzero(folds.blocks == b)) for b in set(folds.blocks)]
    return [split for split in [*blocks, folds.held_out(3), folds.held_out(7)] if len(split[0])]


def purged(gap):
    return [(ROWS[(test[0] - gap > ROWS) | (test[-1] + gap < ROWS)], test) for _, test in KFold(5).split(ROWS)]


@pytest.mark.parametrize("gap", [0, 50])
def test_a_forward_splitters_gap_holds_in_every_split_and_within_each_fold(gap):
    folds = following(TimeSeriesSplit(3, gap=gap).split(ROWS))
    for rows in ROWS, folds.given[-1][0][::2]:
        distances = [rows[test].min() - rows[train].max() for train, test in every_split(folds.take(rows))]
        assert gap < min(distances) <= gap + 2


def test_the_gap_holds_on_unsorted_rows():
    time = np.random.default_rng(0).permutation(600)
    row_at = np.argsort(time)
    folds = following((row_at[train], row_at[test]) for train, test in TimeSeriesSplit(3, gap=50).split(ROWS))
    assert min(time[test].min() - time[train].max() for train, test in every_split(folds)) == 51


def test_the_gap_around_purged_folds_holds():
    def nearest(folds):
        return min(np.abs(train[:, None] - test).min() for train, test in every_split(folds))

    assert nearest(following(purged(20))) == 21 and nearest(following(purged(0))) == 1


def test_purged_folds_hide_a_rows_neighbours_from_it():
    X = pd.DataFrame({"burst": (ROWS // 10).astype(str)})
    y = np.random.default_rng(0).normal(size=60)[ROWS // 10]
    protected, control = (PlanEncoder(cv=cv).fit_transform(X, y)["burst"] for cv in (purged(20), None))
    assert protected.nunique() == 1 and np.corrcoef(control, y)[0, 1] > 0.9


def test_what_is_left_of_a_fold_is_parted_evenly_with_its_groups_whole():
    folds = Folds.shuffled(600, 0, groups=ROWS // 3)
    train, _ = folds.scoring_splits(5, np.zeros(600))[0]
    inner = folds.take(train)
    assert np.bincount(inner.blocks).tolist() == [48] * 10
    assert all(not set(inner.groups[a]) & set(inner.groups[b]) for a, b in every_split(inner))


def test_scoring_folds_get_equal_shares_of_each_class():
    is_rare = ROWS < 9
    assert [is_rare[test].sum() for _, test in Folds.shuffled(600, 0).scoring_splits(3, is_rare)] == [3, 3, 3]
