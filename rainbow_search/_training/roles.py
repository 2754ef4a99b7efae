"""The target, the weights, the groups and the time, given as names of the table's own columns."""

from __future__ import annotations

from typing import Any

import numpy as np

from rainbow_search._input.table import Table


def names_in(given: Any, table: Table) -> list[Any]:
    """The columns that an argument names: one, a list for a target of several, or none if it holds values."""
    if isinstance(given, str):
        return [given]
    is_short_list = isinstance(given, list) and len(given) != table.n_rows and len(given) <= len(table.all_names)
    return given if is_short_list and all(isinstance(name, str) and name in table.all_names for name in given) else []


def check_named(table: Table, roles: dict[str, Any]) -> None:
    """A lazy table's rows have no order to match values by."""
    for role, given in roles.items():
        if (given is not None or role == "y") and not names_in(given, table):
            raise TypeError(f"X is a lazy table, so {role} must be the name of one of its columns; got {given!r:.60}.")


def set_roles_aside(table: Table, **roles: Any) -> None:
    """Take the columns that the arguments name out of the features."""
    table.set_aside([table.resolve(name, role) for role, given in roles.items() for name in names_in(given, table)])
    if not table.names:
        raise ValueError(
            "X has no column besides the target, the weights, the groups and the time. Add some to encode."
        )


def values_of(given: Any, table: Table) -> Any:
    """An argument's values, whether it holds or names them."""
    names = names_in(given, table)
    if len(names) > 1:
        return table.rebuild([(name, table.column(name)) for name in names], np.empty((table.n_rows, 0)))
    return table.column(names[0]) if names else given
