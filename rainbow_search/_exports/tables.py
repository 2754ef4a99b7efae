"""An encoder's look-up tables as frames."""

from typing import Any

import narwhals.stable.v2 as nw

from rainbow_search._encoding.encoder import RainbowEncoder
from rainbow_search._encoding.transformer import check_choice
from rainbow_search._exports._sql.tables import PREFIX, Tables


def to_tables(encoder: RainbowEncoder, prefix: str = PREFIX, *, backend: Any = "pandas") -> dict[str, Any]:
    """The tables that ``to_sql(..., stored=prefix)`` joins, by name, as "pandas", "polars" or "pyarrow" frames."""
    check_choice("backend", backend, ("pandas", "polars", "pyarrow"))
    encoding = encoder._fitted()
    encoding.check_one_type("stored")
    return {
        f"{prefix}_{table.name}": nw.from_dict(table.keys | table.values, backend=backend).to_native()
        for table in Tables(encoding).all
    }
