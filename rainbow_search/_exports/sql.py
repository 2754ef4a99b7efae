"""An encoder as one SQL query."""

from collections.abc import Sequence

from rainbow_search._encoding.encoder import RainbowEncoder
from rainbow_search._encoding.transformer import check_choice
from rainbow_search._exports._sql.dialects import DIALECTS
from rainbow_search._exports._sql.tables import PREFIX

Name = str | tuple[str, ...]


def to_sql(
    encoder: RainbowEncoder,
    table: Name,
    dialect: str = "duckdb",
    *,
    keep: str | Sequence[str] = (),
    stored: bool | Name = False,
) -> str:
    """A query for the output columns of ``table``: a name, or a tuple such as (schema, name).

    ``dialect`` is "duckdb", "sqlite", "postgres", "spark", "bigquery" or "snowflake". The columns in
    ``keep``, such as an ID, come first. With ``stored`` the query joins the tables of ``to_tables``
    in place of inline values: pass True, their prefix, or a tuple such as (schema, prefix).
    """
    from rainbow_search._exports._sql.query import Query

    check_choice("dialect", dialect, list(DIALECTS))
    prefix = _parts(PREFIX if stored is True else stored or ())
    return Query(encoder._fitted(), DIALECTS[dialect], _parts(table), _parts(keep), prefix).sql()


def _parts(name: str | Sequence[str]) -> tuple[str, ...]:
    return (name,) if isinstance(name, str) else tuple(name)
