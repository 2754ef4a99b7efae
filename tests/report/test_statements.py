"""Quick, seeded runs of the simulations in benchmarks/statements.py."""

import runpy
from pathlib import Path

import pytest

SIMULATIONS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "statements.py"))


@pytest.mark.parametrize("name", SIMULATIONS["STATEMENTS"])
def test_a_statement_is_made_where_it_is_true_and_not_where_it_is_false(name):
    assert SIMULATIONS["times_made"](name, True, range(1)) == 1
    assert SIMULATIONS["times_made"](name, False, range(2)) == 0
