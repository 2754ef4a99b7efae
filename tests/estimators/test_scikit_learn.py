import numpy as np
import pytest
from helpers import planted, quick
from sklearn import config_context
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import estimator_checks as checks

from rainbow_search import PlanEncoder, RainbowEncoder, RainbowSearch, RankHotEncoder

pytestmark = pytest.mark.filterwarnings("ignore:columns='auto' found", "ignore:transform was given", "ignore:Too few")

CROSS_FITTED = "fit_transform is cross-fitted, so it may differ from fit().transform() on purpose"
WEIGHTS = "a weight is importance, not repetition: one heavy row is no more evidence about its level than a light one"


def expected_failures(estimator):
    if not isinstance(estimator, RainbowSearch | PlanEncoder) or estimator.columns == "auto":
        return {}
    failures = {"check_sample_weight_equivalence_on_dense_data": WEIGHTS}
    if estimator.cross_fit:
        failures |= dict.fromkeys(["check_transformer_general", "check_transformer_data_not_an_array"], CROSS_FITTED)
    return failures


ESTIMATORS = [
    RainbowSearch(),
    RainbowSearch(columns=[0]),
    quick(columns=[0]),
    quick(columns=[0], cross_fit=False),
    PlanEncoder(),
    PlanEncoder(columns=[0], cross_fit=False),
    RainbowEncoder(),
    RankHotEncoder(),
]


@checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X has no column names")
@pytest.mark.parametrize("estimator", [quick(columns=[0]), PlanEncoder(columns=[0], random_state=0), RainbowEncoder()])
@pytest.mark.parametrize(
    "check",
    [
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
        checks.check_set_output_transform_polars,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_get_feature_names_out_error,
    ],
)
def test_output_and_name_checks(estimator, check):
    check(type(estimator).__name__, estimator)


def test_inside_column_transformer_pipeline_and_grid_search():
    X, y, order = planted(n_levels=16)
    columns = ColumnTransformer([("rainbow", quick(), ["c"])])
    grid = {"columntransformer__rainbow__strategies": [["natural"], ["target_mean"]]}
    tuned = GridSearchCV(make_pipeline(columns, DecisionTreeRegressor(max_depth=3)), grid, cv=2).fit(X, y)
    assert tuned.best_estimator_[0].named_transformers_["rainbow"].orders_["c"] == order
    assert list(tuned.best_estimator_[:-1].get_feature_names_out()) == ["rainbow__c"] and tuned.best_score_ > 0.95


def test_groups_reach_the_search_through_a_pipeline():
    X, y, _ = planted()
    groups = np.arange(len(y)) % 50
    plain = make_pipeline(quick(), DecisionTreeRegressor()).fit(X, y, rainbowsearch__groups=groups)
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(quick(), DecisionTreeRegressor()).fit(X, y, groups=groups)
    assert all("keep groups whole" in str(pipeline[0].report_) for pipeline in (plain, routed))
