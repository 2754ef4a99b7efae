import numpy as np
import pytest
import scipy.sparse as sp
from helpers import quick
from sklearn.metrics import get_scorer

from rainbow_search._input.levels import Levels
from rainbow_search._objectives.classes import Multiclass
from rainbow_search._objectives.regression import Regression
from rainbow_search._plan.order import OneHot, Order
from rainbow_search._proposals.proposal import Proposal
from rainbow_search._scoring import metrics
from rainbow_search._scoring.judges import BoosterJudge, Outcome, Rows
from rainbow_search._scoring.scorer import CONSTANT, Rules, Scorer, fixed
from rainbow_search._scoring.validation import ValidationFold
from rainbow_search._search.selector import Selection, select
from rainbow_search._training.folds import Folds
from rainbow_search._training.sample import Dataset
from rainbow_search._training.sums import Grouping
from rainbow_search.strategies import Frequency, Natural, TargetMean

MEAN, NATURAL, FREQUENCY = (fixed((Order((0,), recipe),)) for recipe in (TargetMean(), Natural(), Frequency()))


def make_scorer(judge=None, groups=None, offset=0.0):
    rng = np.random.default_rng(0)
    codes, number = rng.integers(40, size=1200), rng.integers(2, size=1200).astype(np.float32)
    y = rng.normal(size=40)[codes] * (1 + offset) + rng.normal(size=1200)
    dataset = Dataset(
        [Levels("c", list(range(40)))], [codes], [number], Regression(), y, Folds.shuffled(1200, 0, groups)
    )
    rules = Rules(judge or BoosterJudge(depth=2, most_rounds=5), metrics.make_metrics({}, Regression(), True))
    return Scorer(dataset, dataset.folds.scoring_splits(3, np.zeros(1200)), rules)


class Spy(BoosterJudge):
    def __init__(self):
        object.__setattr__(self, "seen", [])

    def judge(self, train, test, half):
        self.seen.append((train, test))
        return Outcome(np.zeros(len(half)), None)


def test_plans_share_folds_and_nothing_is_trained_twice():
    scorer = make_scorer(spy := Spy())
    for _ in range(2):
        scorer.run([MEAN, scorer.one_hot, MEAN], scorer.all_folds)
    assert len(spy.seen) == 6
    for (_, ours), (train, theirs) in zip(spy.seen[:3], spy.seen[3:], strict=True):
        assert np.array_equal(ours.y, theirs.y)
        assert train.X.shape == (800, 2) and train.n_coded == 1
    indicators = scorer.folds[0].matrices(scorer.plan(scorer.one_hot))[0]
    assert sp.issparse(indicators) and indicators.shape == (800, 41) and indicators.nnz == 1600  # zeros are stored


def test_orders_are_learnt_from_the_training_rows_alone():
    def held_out_matrix(spoiled_side):
        scorer = make_scorer()
        if spoiled_side:
            getattr(scorer.folds[0], spoiled_side).y[:] *= -1
        return scorer.folds[0].matrices(scorer.plan(MEAN))[1]

    assert np.array_equal(held_out_matrix("test"), held_out_matrix(None))
    assert not np.array_equal(held_out_matrix("train"), held_out_matrix(None))


def test_no_row_picks_its_own_number_of_rounds():
    rng = np.random.default_rng(0)
    X, half = rng.normal(size=(400, 1)), np.arange(400) % 2 == 0
    train = Rows(X, X[:, 0], None, Regression())
    honest, spoiled = (
        BoosterJudge().judge(train, Rows(X, y, None, Regression()), half).predictions
        for y in (X[:, 0], np.where(half, -X[:, 0], X[:, 0]))
    )
    assert np.array_equal(honest[half], spoiled[half]) and not np.array_equal(honest[~half], spoiled[~half])


def test_paired_error_matches_the_textbook_formula():
    scorer = make_scorer()
    scorer.run([MEAN], scorer.all_folds)
    gaps = np.concatenate(
        [
            (fold.test.y - scorer.outcomes[CONSTANT][i].predictions) ** 2
            - (fold.test.y - scorer.outcomes[MEAN][i].predictions) ** 2
            for i, fold in enumerate(scorer.folds)
        ]
    )
    difference = scorer.difference(MEAN, CONSTANT, scorer.all_folds)
    assert difference.mean == pytest.approx(gaps.mean())
    assert difference.error == pytest.approx(gaps.std() / np.sqrt(1200), rel=0.15)


def test_groups_stay_whole_and_widen_the_interval():
    plain = make_scorer()
    groups = np.argsort(np.argsort(plain.dataset.y)) // 40  # of rows that are alike
    grouped = make_scorer(groups=groups)
    assert all(not set(fold.train.folds.groups) & set(fold.test.folds.groups) for fold in grouped.folds)
    errors = [s.replicates(CONSTANT, s.all_folds)[1:].std() for s in (plain, grouped)]
    assert errors[1] > 3 * errors[0]


def rival(draft, margin, slot="all"):
    return Proposal("", draft[0].change, slot, margin)


def test_selector_drops_a_hopeless_plan_and_finds_the_best():
    scorer, start = make_scorer(offset=2), Selection(MEAN, ())
    hopeless = rival(FREQUENCY, 1)
    assert select(scorer, start, [hopeless]).best == MEAN and scorer.scored_folds((hopeless,)) == (2,)
    best = rival(MEAN, 1)
    assert select(scorer, Selection(NATURAL, ()), [hopeless, best]).best == (best,)
    assert select(scorer, Selection(NATURAL, ()), [rival(MEAN, 1000)]).best == NATURAL


def test_winners_of_different_slots_add_up():
    def adding(recipe):
        return Proposal("", lambda sample, plan: (*plan, Order((0,), recipe)), slot=recipe.name, margin=-1000)

    scorer = make_scorer()
    best = select(scorer, Selection(NATURAL, ()), [adding(TargetMean()), adding(Frequency())]).best
    assert [feature.recipe.name for feature in scorer.plan(best)] == ["natural", "target_mean", "frequency"]


def test_a_screen_never_sees_the_rows_that_vouch_for_it():
    scorer, screened = make_scorer(), []

    def screen(sample, plan):
        screened.append(set(sample.y))
        return scorer.plan(MEAN)

    draft = (Proposal("", screen, "all"),)
    scorer.run([draft], scorer.all_folds)
    assert [len(seen & set(fold.test.y)) for seen, fold in zip(screened, scorer.folds, strict=True)] == [0, 0, 0]
    scorer.plan(draft)  # what is delivered is screened on all rows
    assert screened[-1] >= set(scorer.folds[0].test.y)


@pytest.mark.parametrize(
    ("name", "n_classes"),
    [(name, 0) for name in [*metrics._REGRESSION, "neg_median_absolute_error"]]
    + [(name, 3) for name in [*metrics._CLASSIFICATION, "neg_log_loss", "roc_auc_ovr"]]
    + [("f1", 2), ("roc_auc", 2), ("average_precision", 2)],
)
def test_metrics_and_their_replicates_equal_scikit_learns(name, n_classes):
    rng = np.random.default_rng(0)
    if n_classes:
        y, predictions = rng.integers(n_classes, size=200), rng.integers(1, 5, (200, n_classes)).astype(float)
        predictions /= predictions.sum(axis=1, keepdims=True)
        model = metrics.StoredClassifier(np.arange(n_classes))
    else:
        y, predictions, model = rng.normal(size=200), rng.normal(size=200), metrics.StoredRegressor()
    weights, blocks, draws = rng.random(200), np.arange(200) % 4, np.array([[1.0, 1, 1, 1], [2, 0, 1, 1]])
    [metric] = metrics.make_metrics(
        {name: name}, Multiclass(tuple(range(n_classes))) if n_classes else Regression(), True
    )
    values = metric.formula(metrics.Predictions(y, predictions, weights, blocks), draws)
    for value, draw, tolerance in zip(values, draws, (1e-9, 0.02), strict=True):
        rows = np.repeat(np.arange(200), draw.astype(int)[blocks])
        expected = get_scorer(name)(model, predictions[rows], y[rows], sample_weight=weights[rows])
        assert value == pytest.approx(expected, rel=tolerance)


def test_shrinkage_finds_the_true_ratio_of_variances():
    rng = np.random.default_rng(0)
    codes = rng.integers(2000, size=20_000)
    values = (rng.normal(size=2000)[codes] + 2 * rng.normal(size=20_000))[None]
    for weights in None, rng.exponential(size=20_000):
        assert Grouping(codes, 2000, weights).effects(values).prior_rows == pytest.approx(4, rel=0.15)


def test_the_default_judge_grows_the_trees_of_a_one_hot_matrix_from_codes(shops, monkeypatch):
    outcomes = []

    def both_ways(fold, plan):
        outcome = run(fold, plan)
        if all(isinstance(feature, OneHot) for feature in plan):
            train, test = map(Rows.of, (fold.train, fold.test), fold.matrices(plan))
            outcomes.append(
                (outcome, train.X.shape[1], BoosterJudge().judge(train, test, fold.test.folds.parts(2) == 0))
            )
        return outcome

    run = ValidationFold.run
    monkeypatch.setattr(ValidationFold, "run", both_ways)
    quick().fit(*shops)
    assert len(outcomes) == 3
    for outcome, width, from_matrix in outcomes:
        assert outcome.width == width and np.corrcoef(outcome.predictions, from_matrix.predictions)[0, 1] > 0.999
