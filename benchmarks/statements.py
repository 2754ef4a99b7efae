"""How often does the report make each kind of statement, where it is false and where it is true?

Each function simulates a table, fits a search, and tells whether the statement was made. false_claims.py tries the
verdict "Better" on harder tables.
"""

from __future__ import annotations

import argparse
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from rainbow_search import RainbowSearch

ROWS = 1200
Rng = np.random.Generator
STATEMENTS: dict[str, Callable[[Rng, bool], bool]] = {}


def statement(simulate: Callable[[Rng, bool], bool]) -> Callable[[Rng, bool], bool]:
    STATEMENTS[simulate.__name__] = simulate
    return simulate


def column(rng: Rng, n_levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's code, and its level. The names give nothing away."""
    codes = rng.integers(n_levels, size=ROWS)
    names = ["".join(letters) for letters in rng.choice(list("bcdfghjklmnpqrstvwxz"), (n_levels, 6))]
    return codes, np.array(names)[codes]


def report_on(rng: Rng, columns: dict[str, Any], signal: Any, **settings: Any) -> Any:
    """The target is the signal, plus noise, plus a number that always matters."""
    x = rng.normal(size=ROWS)
    return fitted(rng, {**columns, "x": x}, signal + x + rng.normal(size=ROWS), **settings)


def fitted(rng: Rng, columns: dict[str, Any], y: np.ndarray, **settings: Any) -> Any:
    search = RainbowSearch(random_state=int(rng.integers(1000)), n_trials=0, verbose=0, **settings)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return search.fit(pd.DataFrame(columns), y).report_


@statement
def better_than_one_hot(rng: Rng, is_true: bool) -> bool:
    """With two levels, an order and one-hot are the same to a tree."""
    codes, levels = column(rng, 120 if is_true else 2)
    return report_on(rng, {"c": levels}, np.linspace(-2, 2, 120)[codes] if is_true else 2 * codes).outcome == "better"


@statement
def worse_than_one_hot(rng: Rng, is_true: bool) -> bool:
    codes, levels = column(rng, 20 if is_true else 2)
    settings = {"strategies": ["natural"], "estimator": Ridge(), "output": "order"}
    return report_on(rng, {"c": levels}, rng.normal(size=20)[codes], **settings).outcome == "worse"


@statement
def no_signal(rng: Rng, is_true: bool) -> bool:
    codes, levels = column(rng, 20)
    y = rng.normal(size=ROWS) + (not is_true) * np.linspace(-1, 1, 20)[codes]
    return "found no signal" in fitted(rng, {"c": levels}, y).verdict


@statement
def fewer_splits(rng: Rng, is_true: bool) -> bool:
    codes, levels = column(rng, 60 if is_true else 2)
    text = str(report_on(rng, {"c": levels}, 2 * rng.normal(size=60)[codes]))
    counts = re.search(r"needed ([\d,]+) splits?, and ([\d,]+) with", text)
    return bool(counts) and 1.25 * int(counts[1].replace(",", "")) < int(counts[2].replace(",", ""))


@statement
def a_column_matters(rng: Rng, is_true: bool) -> bool:
    codes, levels = column(rng, 100)
    return report_on(rng, {"c": levels}, is_true * rng.normal(size=100)[codes]).importance.get("c", 0) > 0


@statement
def a_number_matters(rng: Rng, is_true: bool) -> bool:
    (codes, levels), number = column(rng, 5), rng.normal(size=ROWS)
    return report_on(rng, {"c": levels, "n": number}, codes / 2 + is_true * number / 2).importance.get("n", 0) > 0


@statement
def a_level_raises_the_target(rng: Rng, is_true: bool) -> bool:
    """Two levels of 30 always matter, one each way. The statement is about any other."""
    codes, levels = column(rng, 30)
    effects = np.r_[-3, 3, 3 * is_true, -3 * is_true, np.zeros(26)]
    text = str(report_on(rng, {"c": levels}, effects[codes]))
    return any(f"'{level}'" in text for level in np.unique(levels[codes > 1]))


@statement
def higher_values_raise_it(rng: Rng, is_true: bool) -> bool:
    (codes, levels), number = column(rng, 5), rng.normal(size=ROWS)
    text = str(report_on(rng, {"c": levels, "n": number}, codes / 2 + (number if is_true else 2 * np.abs(number))))
    return bool(re.search("n: the prediction is .* by higher values", text))


@statement
def no_steady_direction(rng: Rng, is_true: bool) -> bool:
    (codes, levels), number = column(rng, 5), rng.normal(size=ROWS)
    signal = codes / 2 + (2 * np.abs(number) if is_true else number / 2)
    return "n: no steady direction" in str(report_on(rng, {"c": levels, "n": number}, signal))


def titles(rng: Rng, words_matter: bool) -> tuple[dict[str, Any], np.ndarray]:
    """The levels have effects either way."""
    codes, levels = column(rng, 150)
    words = np.array(["chief ", "senior ", "junior ", "night ", "acting "])[codes % 5]
    effects = np.linspace(2, -2, 5)[np.arange(150) % 5] if words_matter else 1.5 * rng.normal(size=150)
    return {"title": np.char.add(words, levels)}, effects[codes]


@statement
def words_matter(rng: Rng, is_true: bool) -> bool:
    return "Words in a level's name matter" in str(report_on(rng, *titles(rng, is_true), wide=True))


@statement
def levels_spelt_alike_act_alike(rng: Rng, is_true: bool) -> bool:
    return "spelt alike" in str(report_on(rng, *titles(rng, is_true)))


@statement
def two_columns_act_together(rng: Rng, is_true: bool) -> bool:
    (a, first), (b, second) = column(rng, 6), column(rng, 6)
    signal = a / 2 + b / 2 + is_true * rng.normal(size=(6, 6))[a, b]
    return "act together" in str(report_on(rng, {"a": first, "b": second}, signal))


@statement
def a_column_can_be_dropped(rng: Rng, is_true: bool) -> bool:
    """Where it is false, one column has a weak effect, one repeats that, and two only act together."""
    (weak, levels), (a, first), (b, second) = column(rng, 40), column(rng, 6), column(rng, 6)
    columns = {"weak": levels, "repeat": np.char.upper(levels), "a": first, "b": second}
    signal = (not is_true) * (np.linspace(-0.7, 0.7, 40)[weak] + 2 * ((a + b) % 2))
    return bool(report_on(rng, columns, signal).uninformative)


@statement
def a_column_shows_something(rng: Rng, is_true: bool) -> bool:
    codes, levels = column(rng, int(rng.choice([2, 20, 300])))
    return not report_on(rng, {"c": levels}, is_true * (codes % 2) * 2).uninformative


@statement
def more_than_two_groups(rng: Rng, is_true: bool) -> bool:
    codes, levels = column(rng, 24)
    report = report_on(rng, {"c": levels}, 2 * (codes % (3 if is_true else 2)))
    return report.to_frame("c")["group"].nunique() > 2


@statement
def the_order_is_stable(rng: Rng, is_true: bool) -> bool:
    codes, levels = column(rng, 40)
    return report_on(rng, {"c": levels}, is_true * codes / 10)._column("c").stability > 0.4


@statement
def the_chart_rises(rng: Rng, is_true: bool) -> bool:
    """Its upper half lies above its lower half, by more than their intervals allow."""
    codes, levels = column(rng, 200)
    chart = report_on(rng, {"c": levels}, is_true * rng.normal(size=200)[codes])._column("c").chart
    middle = len(chart.levels) // 2
    low, high = chart.band(0, middle), chart.band(middle, len(chart.levels))
    return high.effect - low.effect > 1.96 * np.hypot(low.error, high.error)


@statement
def an_interval_leaves_out_zero(rng: Rng, is_true: bool) -> bool:
    """That of the chart's last band, which was picked for being the highest."""
    codes, levels = column(rng, 200)
    last = report_on(rng, {"c": levels}, is_true * 2 * rng.normal(size=200)[codes])._column("c").chart.bands(30)[-1]
    return last.effect > 1.96 * last.error


@statement
def numbers_look_like_codes(rng: Rng, is_true: bool) -> bool:
    (codes, _), (_, levels) = column(rng, 30), column(rng, 3)
    effects = 1.5 * rng.normal(size=30) if is_true else 2 * np.sin(np.arange(30) / 5)
    return "look like codes" in str(report_on(rng, {"c": levels, "n": codes}, effects[codes]))


@statement
def a_column_looks_like_an_id(rng: Rng, is_true: bool) -> bool:
    return "looks like an ID" in str(report_on(rng, {"c": column(rng, 30_000 if is_true else 600)[1]}, 0))


@statement
def a_target_is_stray(rng: Rng, is_true: bool) -> bool:
    """Where it is false, the target has a long tail."""
    codes, levels = column(rng, 10)
    signal = 500 * (np.arange(ROWS) == 7) if is_true else rng.lognormal(0, 1.5, ROWS)
    return "with a stray target" in str(report_on(rng, {"c": levels}, codes / 3 + signal))


@statement
def rows_are_copies(rng: Rng, is_true: bool) -> bool:
    (codes, levels), x = column(rng, 300), rng.normal(size=ROWS).round(1)
    y = (rng.normal(size=300)[codes] + x + rng.normal(size=ROWS)).round()
    rows = rng.integers(ROWS // 2, size=ROWS) if is_true else np.arange(ROWS)
    return "copies" in str(fitted(rng, {"c": levels[rows], "x": x[rows]}, y[rows]))


def times_made(name: str, is_true: bool, seeds: range) -> int:
    return sum(bool(STATEMENTS[name](np.random.default_rng(seed), is_true)) for seed in seeds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=60, help="where it is false; a sixth as many where it is true")
    parser.add_argument("--only", nargs="+", choices=STATEMENTS, default=list(STATEMENTS))
    args = parser.parse_args()
    for name in args.only:
        wrongly, rightly = times_made(name, False, range(args.runs)), times_made(name, True, range(args.runs // 6))
        print(f"{name:30} false: {wrongly} of {args.runs}   true: {rightly} of {args.runs // 6}", flush=True)


if __name__ == "__main__":
    main()
