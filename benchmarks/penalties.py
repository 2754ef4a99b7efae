"""Would Optuna set the penalties of a sum of effects better than the built-in updates do?

Both get the training rows. Optuna's trials are scored on 30% of them, and both results on the test rows.
"""

from __future__ import annotations

import time
from itertools import combinations

import numpy as np
import optuna
import pandas as pd
import tables

from rainbow_search._plan.ridge import Ridge, Term


def compare(problem: tables.Problem, n_trials: int) -> dict[str, float]:
    X, y = pd.concat([problem.train.X, problem.test.X]), np.r_[problem.train.y, problem.test.y]
    train = np.arange(len(y)) < len(problem.train.y)
    targets = y[:, None] if problem.task == "regression" else np.eye(y.max() + 1)[y]
    targets = (targets - targets[train].mean(axis=0)) / targets[train].std()
    groups = [*zip(problem.categories), *combinations(problem.categories[:4], 2)]
    cells = [X.groupby(list(group), dropna=False).ngroup().to_numpy() for group in groups]
    ridge, seen = (Ridge([Term(each[rows], each.max() + 1) for each in cells]) for rows in (slice(None), train))
    inner = train & (np.random.default_rng(0).random(len(y)) < 0.7)

    def loss(penalties: np.ndarray, fitted: np.ndarray, scored: np.ndarray) -> float:
        return float(np.mean((targets - ridge.predict(ridge.solve(targets, 1.0 * fitted, penalties)))[scored] ** 2))

    def drawn(trial: optuna.trial.BaseTrial) -> np.ndarray:
        return np.tile([trial.suggest_float(str(n), 0.1, 1e4, log=True) for n in range(len(cells))], 2)

    start = time.process_time()
    ours, middle = (
        seen.tune(targets[train], np.ones(train.sum()), np.full(2 * len(cells), 20.0))[0],
        time.process_time(),
    )
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(lambda trial: loss(drawn(trial), inner, train & ~inner), n_trials)
    cost = (time.process_time() - middle) / (middle - start)
    return {
        "loss, %": 100 * (loss(drawn(study.best_trial), train, ~train) / loss(ours, train, ~train) - 1),
        "time": cost,
    }


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--trials", type=int, default=50)
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    names = tables.table_names(args)
    results = pd.DataFrame(
        [compare(tables.load(args.tables, name, args.seeds[0]), args.trials) for name in names], names
    )
    print("Optuna's test loss against that of the built-in updates, and its time over theirs")
    print(pd.concat([results, results.agg(["mean", "median"])]).round(1).to_string())


if __name__ == "__main__":
    main()
