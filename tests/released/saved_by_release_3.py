"""Run with the third release (944a589) on the path, this wrote ``files_3``: encoders, plans and pickles."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from saved_by_release_2 import JOBS, facts, results, training_rows

from rainbow_search import PlanEncoder, RainbowEncoder, RainbowSearch, RankHotEncoder

FILES = Path(__file__).parent / "files_3"
ROWS_A_DAY = 30
FITTED_DAYS = 20
IN_TIME = ["daily", "weekly", "numbered", "never_refreshed", "search_in_time"]


def log(first_day, n_days):
    """With a trend. A job and a shop are new after the fitted days."""
    rng = np.random.default_rng(first_day)
    day = np.repeat(np.arange(first_day, first_day + n_days), ROWS_A_DAY)
    is_later = first_day >= FITTED_DAYS
    job, shop, size = rng.integers([9 + is_later, 4 + is_later, 3], size=(len(day), 3)).T
    rows = pd.DataFrame({"job": np.array([*JOBS, "chief pilot"])[job], "x": rng.normal(size=len(day))})
    rows["shop"] = np.array([None, "s1", "s2", "s3", "new"])[shop]
    rows["size"] = np.array(["S", "M", "L"])[size]
    rows["y"] = job // 3 + (shop % 2) * size + day / 10 + rng.normal(size=len(day))
    rows["day"] = day
    rows["w"] = rng.integers(1, 4, size=len(day))
    return rows


def as_given_to(name, rows):
    """Each encoder has another kind of time, or of target."""
    dates = pd.Timestamp("2024-03-20 23:30") + pd.to_timedelta(rows["day"], unit="D")
    if name == "numbered":
        return rows.assign(y=np.array(["low", "mid", "high"])[np.digitize(rows["y"], [2, 3])])
    if name == "weekly":  # in this zone the local day is not UTC's, and the clocks change on March 31
        return rows.assign(day=dates.dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo"), y=rows["y"] > 2.5)
    return rows.assign(day=dates)


def nights(name):
    return [as_given_to(name, log(FITTED_DAYS + 7 * week, 7)) for week in range(2)]


def plans():
    """The kinds of feature that this release added."""
    from rainbow_search import Plan
    from rainbow_search._plan.moving import Moving, MovingSum, Seen
    from rainbow_search._plan.order import Order
    from rainbow_search.strategies._declared import DeclaredOrder

    firsts = (Moving(("job",), net=True, with_overall=True), Moving(("shop",)))
    declared = Order(("size",), DeclaredOrder(("S", "M", "L", None)))
    added = (Seen(("job",)), Seen(("shop",), "recency"), Moving(("shop", "size")))
    summed = MovingSum(("job", "shop", "size"), joint=((1, 2),))
    return {
        "moving": Plan("regression", (*firsts, declared, *added, summed), is_time_ordered=True),
        "gap": Plan("regression", (*firsts, declared), is_time_ordered=True, gap=5),
    }


def fitted_in_time():
    unfitted = {
        "daily": PlanEncoder(plans()["moving"], refresh="1D", delay="2D", random_state=0),
        "weekly": PlanEncoder(refresh="1W", handle_unknown="nan", random_state=0),
        "numbered": PlanEncoder(refresh=2, random_state=0),
        "never_refreshed": PlanEncoder(random_state=0),
        "search_in_time": RainbowSearch(refresh="1D", random_state=0),
    }
    past = log(0, FITTED_DAYS)
    return {name: each.fit(as_given_to(name, past), "y", "w", time="day") for name, each in unfitted.items()}


def write():
    X, y = training_rows()
    transformers = fitted_in_time() | {
        "search": RainbowSearch(wide=True, orders={"size": ["S", "M", "L", "XL"]}, random_state=0).fit(X, y),
        "encoder": RainbowEncoder().fit(X),  # it sorted the sizes by the alphabet
        "rank_hot": RankHotEncoder().fit(X),
    }
    expected = {name: results(transformer) for name, transformer in transformers.items()}
    for name, value in (transformers | {"plans": plans(), "report": transformers["search_in_time"].report_}).items():
        (FILES / f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))
    for name, plan in plans().items():
        (FILES / f"{name}.plan.json").write_text(plan.to_json())
    for name in "search", "search_in_time":
        report = transformers[name].report_
        expected[f"{name} report"] = facts(report) | {"importance": report.importance}
        expected[f"{name} verdict"] = report.verdict
    for name in IN_TIME:
        transformers[name].encoder_.save(FILES / f"{name}.json")
        transformers[name].update(nights(name)[0])
        if name == "daily":
            transformers[name].encoder_.save(FILES / "daily_updated.json")
            expected["daily_updated"] = results(transformers[name])
        expected[f"{name} after two updates"] = results(transformers[name].update(nights(name)[1]))
    (FILES / "results.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    write()
