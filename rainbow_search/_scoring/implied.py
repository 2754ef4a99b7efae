"""What a user's model or scorer says about the task."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from rainbow_search._objectives import Task
from rainbow_search._training.target import FOR_SURVIVAL

# As XGBoost, LightGBM, CatBoost and scikit-learn spell them.
_LOSS_SETTINGS = ("objective", "loss_function", "loss", "criterion", "objective_type", "application", "app")
_POWER_SETTINGS = ("tweedie_variance_power", "variance_power", "power")
_ALPHA_SETTINGS = ("quantile_alpha", "quantile", "alpha")
# In the name of a model's class, or of its loss.
_SURVIVAL = re.compile(r"^sksurv\.|^lifelines\.|^xgbse\.|\.Cox|(?i:^cox|^survival)|Survival\w*$")
_RANKING = re.compile(r"Ranker\w*$|^(?i:rank[:_]|lambda(rank|mart)|xe_?ndcg)|^(Yeti|Pair|Query|Group|Stochastic)[A-Z]")


def layers(estimator: Any) -> Iterator[Any]:
    """An estimator, and those that it wraps down to the model that predicts."""
    yield estimator
    if isinstance(estimator, Pipeline):
        yield from layers(estimator[-1])
    else:
        settings = estimator.get_params(deep=False)
        inner = settings.get("regressor", settings.get("estimator"))
        if hasattr(inner, "get_params"):
            yield from layers(inner)


def members(estimator: Any) -> list[Any]:
    """The models of a vote or a stack, which all get its input."""
    named = estimator.get_params(deep=False).get("estimators") or ()
    return [member for _, member in named if hasattr(member, "get_params")]


def library_of(estimator: Any) -> str:
    """That of the nearest class that is not the user's own."""
    packages = (base.__module__.partition(".")[0] for base in type(estimator).__mro__)
    return next((name for name in packages if name in ("xgboost", "lightgbm", "catboost", "sklearn")), "")


def refuse_survival_and_ranking(estimator: Any) -> None:
    """Both may call themselves regressors, but their predictions are no estimates of the target."""
    is_model = hasattr(estimator, "get_params") and not isinstance(estimator, type)
    for layer in layers(estimator) if is_model else [estimator]:
        settings = layer.get_params(deep=False) if is_model else {}
        losses = [settings[name] for name in _LOSS_SETTINGS if isinstance(settings.get(name), str)]
        classes = [f"{base.__module__}.{base.__name__}" for base in type(layer).__mro__]
        for name in losses + classes:
            what = name if name in losses else type(layer).__name__
            if _SURVIVAL.search(name):
                raise ValueError(f"estimator is a survival model ({what}), which can't judge orders. {FOR_SURVIVAL}")
            if _RANKING.search(name):
                raise ValueError(
                    f"estimator is a ranking model ({what}), which can't judge orders. Leave estimator out, fit the "
                    "encoder on the relevance with groups= the query, and train the ranker on its output."
                )
        for member in members(layer) if is_model else []:
            refuse_survival_and_ranking(member)


def all_take_weights(estimator: Any, scorers: Iterable[Any]) -> bool:
    """Whether the user's judge and scoring functions can be given ``sample_weight``."""
    functions = [getattr(scorer, "_score_func", scorer) for scorer in scorers if callable(scorer)]
    if not all("sample_weight" in inspect.signature(function).parameters for function in functions):
        return False
    if estimator is None:
        return True
    return any(has_fit_parameter(layer, "sample_weight") or members(layer) for layer in layers(estimator))


def regressors_task(estimator: Any) -> Task:
    *_, model = layers(estimator)
    settings = model.get_params(deep=False)
    loss = next((settings[name] for name in _LOSS_SETTINGS if settings.get(name)), None)
    if loss is None:
        loss = " ".join(base.__name__ for base in type(model).__mro__ if base.__module__.startswith("sklearn."))
    inline = dict(re.findall(r"[:;](\w+)=([^;]*)", str(loss)))  # as in "Tweedie:variance_power=1.3"
    if library_of(model) == "lightgbm":
        settings.setdefault("alpha", 0.9)
    return _named_task(loss.lower() if isinstance(loss, str) else "", settings | inline, power=1.5)


def scorers_task(scorer: Any) -> Task:
    """It is "auto" unless the scorer's name says what it is for, or its function is one of scikit-learn's."""
    if isinstance(scorer, str):
        is_regression = scorer in ("r2", "explained_variance") or scorer.endswith(
            ("error", "deviance", "error_score", "pinball_loss")
        )
        return _named_task(scorer, {}, power=1.5) if is_regression else Task("classification")
    name, settings = scoring_function(scorer)
    if any(word in name for word in ("poisson", "gamma_dev", "tweedie", "pinball")):
        return _named_task(name, settings, power=0.0)
    module = getattr(getattr(scorer, "_score_func", None), "__module__", "")
    if getattr(scorer, "_response_method", "predict") != "predict" or module == "sklearn.metrics._classification":
        return Task("classification")
    return Task("regression" if module == "sklearn.metrics._regression" else "auto")


def scoring_function(scorer: Any) -> tuple[str, dict[str, Any]]:
    """The name and the arguments of the function that ``make_scorer`` was given."""
    function, settings = getattr(scorer, "_score_func", scorer), getattr(scorer, "_kwargs", {})
    if isinstance(function, partial):
        settings, function = function.keywords | settings, function.func
    return getattr(function, "__name__", ""), settings


def _named_task(loss: str, settings: dict[str, Any], power: float) -> Task:
    def first(names: tuple[str, ...], default: float) -> float:
        found: Any = next((settings[name] for name in names if settings.get(name) is not None), default)
        if hasattr(found, "__len__") and not isinstance(found, str):
            if len(found) != 1:
                raise ValueError(f"estimator predicts {len(found)} quantiles at once. Pass one that predicts just one.")
            found = found[0]
        return float(found)

    if "quantile" in loss or "pinball" in loss:
        return Task("quantile", first(_ALPHA_SETTINGS, 0.5))
    if "tweedie" in loss and (power := first(_POWER_SETTINGS, power)) >= 1:
        return {1.0: Task("poisson"), 2.0: Task("gamma")}.get(power, Task("tweedie", power))
    return Task(next((name for name in ("poisson", "gamma") if name in loss), "regression"))
