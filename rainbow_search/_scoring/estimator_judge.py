"""The user's own model as the judge."""

from __future__ import annotations

import re
from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from rainbow_search._scoring.implied import layers, library_of, members
from rainbow_search._scoring.judges import Judge, Outcome, Rows
from rainbow_search._scoring.layout import CATEGORICAL, column_settings
from rainbow_search._training.sample import Dataset
from rainbow_search._tuning import LINEAR_PENALTIES, MOST_SCORED_ROWS

_BOOSTERS = ("xgboost", "lightgbm", "catboost")
_OVERRIDES = dict.fromkeys(("n_jobs", "nthread", "num_threads"), 1) | {"decision_function_shape": "ovr"}
_STOPPING = re.compile("early_stopping(_rounds?)?|n_iter_no_change|od_wait|od_pval|use_best_model|callbacks")
_CATBOOST_LOGS = ("verbose", "silent", "logging_level", "verbose_eval")


class EstimatorJudge(Judge):
    """Any scikit-learn classifier or regressor. It gets the user's labels, and the columns that ``transform`` gives."""

    def __init__(self, estimator: Any, seed: int) -> None:
        self._estimator = _unfitted(estimator)
        parts = _parts(self._estimator)
        for part in parts:
            _make_quiet_and_repeatable(part, seed)
        *wrappers, final = layers(self._estimator)
        steps = [step for layer in wrappers if isinstance(layer, Pipeline) for _, step in layer.steps[:-1]]
        readers = [step for step in [*steps, final] if hasattr(step, "fit") and library_of(step) not in _BOOSTERS]
        tags = [get_tags(step).input_tags for step in readers]
        self.name = type(final).__name__
        self.is_linear = (
            any(".linear_model" in base.__module__ for base in type(final).__mro__) or self.name == "LinearSVR"
        )
        self.has_probabilities = hasattr(estimator, "predict_proba")
        pointers = [name for _, name, _ in column_settings(self._estimator)]
        self.points_at_columns = bool(pointers)
        self.category_setting = next((name for name in pointers if name in CATEGORICAL), None)
        picks_columns = any(isinstance(step, ColumnTransformer) for step in steps)
        self.takes_nan = all(
            tag.allow_nan or isinstance(step, ColumnTransformer) for step, tag in zip(readers, tags, strict=True)
        )
        self._takes_sparse, self._is_booster = all(tag.sparse for tag in tags) and not picks_columns, not readers
        self._stops_early = bool(_stopping(final)) and all(isinstance(layer, Pipeline) for layer in wrappers)
        for part in parts:
            if not (part is final and self._stops_early):  # no rows to stop on can be passed through a wrapper
                part.set_params(**dict.fromkeys(_stopping(part)))
        # XGBoost takes only class numbers, as LightGBM does to stop on, and most ensembles weigh classes by them.
        is_ensemble = any(type(part).__module__.startswith("sklearn.ensemble") for part in parts)
        self._numbers_classes = (
            any(library_of(part) == "xgboost" for part in parts)
            or (self._stops_early and library_of(final) == "lightgbm")
            or (is_ensemble and any(map(_class_weights, parts)))
        )

    def __repr__(self) -> str:
        return re.sub(r" at 0x\w+", "", repr(sorted((k, repr(v)) for k, v in self._estimator.get_params().items())))

    def takes_sparse(self, has_nan: bool) -> bool:
        return self._takes_sparse and (self._is_booster or not (has_nan and self.takes_nan))

    def judge(self, train: Rows, test: Rows, half: np.ndarray) -> Outcome:
        output = "default" if sp.issparse(train.X) else None  # a step can't make a frame of a sparse matrix
        # The limit again, since it is each thread's own.
        with threadpool_limits(1, "openmp"), config_context(transform_output=output):
            try:
                return self._judge(train, test)
            except Exception as error:
                error.add_note(
                    f"Raised by the estimator, {self.name}, on {train.X.shape[1]:,} numeric columns. Check that it "
                    "can be fitted on this target and on the encoder's output, or leave estimator out."
                )
                raise

    def _judge(self, train: Rows, test: Rows) -> Outcome:
        model, classes, y = _unfitted(self._estimator), train.objective.classes, train.y
        if train.layout:
            train.layout.point(model)
        if classes:
            present, y = np.unique(y, return_inverse=True)
            if len(present) == 1:
                return Outcome(np.eye(len(classes))[np.repeat(present, len(test.y))], 0)
            present_classes = [classes[code] for code in present]
            labels = self._labels(present_classes)
            y = labels[y]
            _relabel_class_weights(model, classes, dict(zip(labels.tolist(), present_classes, strict=True)))
        model, X = self._fit(model, train._replace(y=y), test.X)
        splits = _count_splits(model)
        options = {"thread_count": 1} if library_of(model) == "catboost" else {}
        if not train.objective.has_classes:
            return Outcome(np.reshape(model.predict(X, **options), test.y.shape), splits)
        if not classes:
            return Outcome(_label_scores(model, X, options), splits)
        predictions = np.full((len(test.y), len(classes)), 0.0 if self.has_probabilities else -1e30)
        predictions[:, present] = _class_scores(model, X, labels, options)
        return Outcome(predictions, splits)

    def _labels(self, classes: list[Any]) -> np.ndarray:
        """The user's own, which a model's settings may name, or else numbers without gaps."""
        classes = [int(each) if isinstance(each, float) and each.is_integer() else each for each in classes]
        kinds = set(map(type, classes))
        is_usable = not self._numbers_classes and len(kinds) == 1 and kinds <= {str, int, bool}
        return np.array(classes) if is_usable else np.arange(len(classes))

    def _fit(self, model: Any, train: Rows, new: Any) -> tuple[Any, Any]:
        """The model at the end of any pipelines, fitted, and the new rows as it takes them."""
        X, y, weights, options = train.X, train.y, train.weights, dict[str, Any]()
        while isinstance(model, Pipeline):
            if len(model) > 1:
                head = model[:-1]
                X, new = head.fit_transform(X, y), head.transform(new)
            model = model[-1]
        if self._stops_early and train.stopping is not None:
            rest, stop = train.stopping
            if train.objective.classes:  # the model must learn every class
                is_known = np.isin(y[stop], y[rest])
                rest, stop = np.union1d(rest, stop[~is_known]), stop[is_known]
            held = _safe_indexing(X, stop), y[stop]
            is_newer = has_fit_parameter(model, "eval_X")  # LightGBM has deprecated eval_set
            options |= {"eval_X": held[0], "eval_y": held[1]} if is_newer else {"eval_set": [held]}
            if library_of(model) == "xgboost":
                options |= {"verbose": False, "sample_weight_eval_set": None if weights is None else [weights[stop]]}
            elif library_of(model) == "lightgbm" and weights is not None:
                options["eval_sample_weight"] = [weights[stop]]
            X, y, weights = _safe_indexing(X, rest), y[rest], None if weights is None else weights[rest]
        model.fit(X, y, **options, **({} if weights is None else {_weight_argument(model): weights}))
        return model, new


def _unfitted(model: Any) -> Any:
    """As ``clone``, which refuses a CatBoost model with a list or a dict among its settings."""
    if isinstance(model, Pipeline):
        return copy(model).set_params(steps=[(name, _unfitted(step)) for name, step in model.steps], memory=None)
    return type(model)(**model.get_params()) if library_of(model) == "catboost" else clone(model, safe=False)


def _parts(model: Any) -> list[Any]:
    """It, and every estimator within it."""
    inner = model.get_params().values()
    return [model, *(part for part in inner if hasattr(part, "get_params") and not isinstance(part, type))]


def _stopping(model: Any) -> list[str]:
    """A booster's settings that need rows to stop on."""
    given = model.get_params(deep=False) if library_of(model) in _BOOSTERS else {}
    return [name for name, value in given.items() if _STOPPING.fullmatch(name) and value]


def _class_weights(model: Any) -> Mapping[Any, float]:
    given = model.get_params(deep=False).get("class_weight")
    return given if isinstance(given, Mapping) else {}


def _relabel_class_weights(model: Any, classes: tuple[Any, ...], class_of_label: dict[Any, Any]) -> None:
    """From the user's classes to the labels that the model is trained on."""
    for part in _parts(model):
        given = _class_weights(part)
        if given and (set(given) <= set(classes) or set(classes) <= set(given)):
            part.set_params(class_weight={label: given.get(name, 1) for label, name in class_of_label.items()})


def _make_quiet_and_repeatable(model: Any, seed: int) -> None:
    given = model.get_params(deep=False)
    is_booster = library_of(model) in _BOOSTERS  # only to those does None mean all cores
    changes: dict[str, Any] = {
        name: value for name, value in _OVERRIDES.items() if name in given and (given[name] or is_booster)
    }
    if given.get("random_state", 0) is None:
        changes["random_state"] = seed
    if library_of(model) == "lightgbm" and not {"verbose", "verbosity"} & set(given):
        changes["verbose"] = -1
    if library_of(model) == "catboost":
        log = next((name for name in _CATBOOST_LOGS if name in given), "silent")
        changes |= {log: {"silent": True, "logging_level": "Silent"}.get(log, False)}
        changes |= {"thread_count": 1, "allow_writing_files": False}
    model.set_params(**changes)


def _weight_argument(model: Any) -> str:
    """Wrappers hand on what they don't know, and a pipeline within them wants its last step named."""
    prefix = ""
    for layer in layers(model):
        if has_fit_parameter(layer, "sample_weight") or members(layer):
            return ("" if get_config()["enable_metadata_routing"] else prefix) + "sample_weight"
        prefix += f"{layer.steps[-1][0]}__" if isinstance(layer, Pipeline) else ""
    raise TypeError(
        f"{type(layer).__name__}.fit takes no sample_weight. Choose another estimator, or drop the weights."
    )


def _class_scores(model: Any, X: Any, labels: np.ndarray, options: dict[str, Any]) -> np.ndarray:
    """With a column for each of the labels, in their order."""
    if hasattr(model, "predict_proba"):
        scores = model.predict_proba(X, **options)
    elif hasattr(model, "decision_function"):
        scores = model.decision_function(X)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    else:
        return model.predict(X)[:, None] == labels
    known = np.asarray(getattr(model, "classes_", np.sort(labels))).tolist()
    return scores[:, [known.index(label) for label in labels.tolist()]]


def _label_scores(model: Any, X: Any, options: dict[str, Any]) -> np.ndarray:
    scores = model.predict_proba(X, **options) if hasattr(model, "predict_proba") else model.predict(X)
    if not isinstance(scores, list):
        return scores
    return np.column_stack([by_class @ known for by_class, known in zip(scores, model.classes_, strict=True)])


def _count_splits(model: Any) -> int | None:
    if hasattr(model, "tree_"):
        return int(model.tree_.node_count // 2)
    if hasattr(model, "get_booster"):
        return int(sum(model.get_booster().get_score(importance_type="weight").values()))
    if hasattr(model, "booster_"):
        return int(model.booster_.feature_importance("split").sum())
    if hasattr(model, "_predictors"):  # HistGradientBoosting has no public way to its trees
        return sum(len(tree.nodes) // 2 for trees in model._predictors for tree in trees)
    inner = getattr(model, "estimators_", [])  # gradient boosting has an array, with a column for each class
    counts = [_count_splits(member) for member in (inner.flat if isinstance(inner, np.ndarray) else inner)]
    return sum(filter(None, counts)) if counts and None not in counts else None


class LinearJudge(EstimatorJudge):
    """Ridge or logistic regression. One penalty would favour one coding, so each half picks it for the other."""

    standardises = True

    def __init__(self, dataset: Dataset, seed: int) -> None:
        models = [
            dataset.objective.linear_model(penalty, min(len(dataset), MOST_SCORED_ROWS)) for penalty in LINEAR_PENALTIES
        ]
        super().__init__(models[0], seed)
        self._judges = [EstimatorJudge(model, seed) for model in models]

    def judge(self, train: Rows, test: Rows, half: np.ndarray) -> Outcome:
        # Under a log link, a penalty's strength depends on the target's unit.
        objective, has_unit = train.objective, train.objective.weighs_exposure
        scaled = train._replace(y=objective.to_booster(train.y, train.y)) if has_unit else train
        predictions = np.array([judge.judge(scaled, test, half).predictions for judge in self._judges])
        predictions = objective.from_booster(predictions, train.y) if has_unit else predictions
        losses = np.array([test.objective.row_losses(test.y, each) for each in predictions])
        weights = np.ones(len(half)) if test.weights is None else test.weights
        best = [np.argmin(losses @ (weights * side)) for side in (half, ~half)]
        return Outcome(predictions[np.where(half, best[1], best[0]), np.arange(len(half))], None)
