"""What differs between engines, as templates in which ``x`` and ``message`` stand for expressions."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from rainbow_search._input.matching import TRUTH

_YES, _NO = (", ".join(repr(word) for word in TRUTH if TRUTH[word] is truth) for truth in (True, False))
# In sqlglot's own dialect. The first ones turn a column, however it is typed, into the key for a kind of level.
COMMON = {
    "text": "CAST(x AS TEXT)",
    "number": "NULLIF(CAST(x AS DOUBLE), CAST('NaN' AS DOUBLE))",
    "truth": f"""CASE WHEN LOWER(CAST(x AS TEXT)) IN ({_YES}, '1') OR RTRIM(CAST(x AS TEXT), '0') = '1.' THEN 1
        WHEN LOWER(CAST(x AS TEXT)) IN ({_NO}, '0', '-0') OR RTRIM(CAST(x AS TEXT), '0') IN ('0.', '-0.') THEN 0
        WHEN LOWER(CAST(x AS TEXT)) NOT IN ('', 'nan') THEN -1 END""",
    "date": "CAST(x AS TIMESTAMP)",
    "zoned date": "CAST(x AS TIMESTAMPTZ)",
    "time": "CAST(x AS TIME)",
    "bytes": "LOWER(HEX(x))",
    "loaded number": "CAST(CAST(x AS TEXT) AS DOUBLE)",  # through text, since PostgreSQL checks a cast that never runs
    "infinity": "CAST('Infinity' AS DOUBLE)",
    "type": "TYPEOF(x)",
    "fail": "CAST(CAST(message || x AS INT) AS TEXT)",  # the engine's complaint quotes the message
}


@dataclass(frozen=True)
class Dialect:
    """``templates`` are in the engine's own SQL; None marks a kind of level that it can't match.

    The template "places" has a row of ``_texts`` for each character of its ``_text``, counted from 1 in ``_place``.
    "items" has a row for each item of its list, in ``_item``.
    """

    name: str
    templates: dict[str, str | None] = field(default_factory=dict)
    casts_booleans: bool = False  # to floats
    ignores_case_of_names: bool = True
    longest_name: int | None = None  # in bytes
    longest_query: int | None = None  # in characters
    stored_name: Callable[[str], str] = str  # what the engine calls a column or table that was made with this name
    column_name: Callable[[str], str] = str  # the nearest name that a column can have


def _as_if_unquoted(name: str) -> str:
    return name.upper() if re.fullmatch(r"[a-z_][a-z0-9_$]*", name) else name


def _without_punctuation(name: str) -> str:
    return re.sub(r"""[\x00-\x1f!"$()*,./;?@[\\\]^`{}~]""", "_", name)


_ALL = [
    Dialect(
        "duckdb",
        {
            "text": 'CAST(x AS TEXT) COLLATE "binary"',
            "fail": "ERROR(message || x)",
            "row": "CAST(ROW_NUMBER() OVER () AS UINTEGER)",  # sorts faster than 64 bits
            "places": "SELECT *, UNNEST(GENERATE_SERIES(1, LENGTH(_text))) AS _place FROM _texts",
            "list": "CAST(x AS TEXT[])",
            "items": "SELECT _text, UNNEST(_text) AS _item FROM _texts",
        },
        casts_booleans=True,
    ),
    Dialect(
        "sqlite",
        {
            "text": "CAST(x AS TEXT) COLLATE BINARY",
            # A cast turns any text into a number. The shell's .import stores a missing value as ''.
            "number": "CASE WHEN CAST(x AS REAL) = x THEN CAST(x AS REAL) ELSE NULLIF(x, '') END",
            "date": "NULLIF(REPLACE(x, 'T', ' '), '') || SUBSTR('0000-00-00 00:00:00.000000', LENGTH(x) + 1)",
            "zoned date": None,
            "time": "NULLIF(x, '') || SUBSTR('00:00:00.000000', LENGTH(x) + 1)",
            "bytes": "CASE WHEN x IS NOT NULL THEN LOWER(HEX(x)) END",
            "mixed": "COALESCE(x, NULL) COLLATE BINARY",  # drops the column's affinity
            "loaded number": "CAST(x AS REAL)",  # its text has only 15 digits
            "infinity": "9e999",
            "fail": "JSON_TYPE('{}', message || x)",
            "places": """SELECT _text, _words, key + 1 AS _place
                FROM _texts, JSON_EACH('[0' || REPLACE(HEX(ZEROBLOB(LENGTH(_text) - 1)), '00', ',0') || ']')""",
        },
    ),
    Dialect(
        "postgres",
        {
            "text": 'CAST(x AS TEXT) COLLATE "C"',
            # A cast drops the padding of char(n), which a driver hands to Python.
            "padded text": 'CASE WHEN x IS NOT NULL THEN CONCAT(x) COLLATE "C" END',
            "bytes": "ENCODE(x, 'hex')",
            "type": "CAST(PG_TYPEOF(x) AS TEXT)",
            "row": "ROW_NUMBER() OVER ()",
            "places": "SELECT *, GENERATE_SERIES(1, LENGTH(_text)) AS _place FROM _texts",
            "list": 'CAST(x AS TEXT[]) COLLATE "C"',
            "items": "SELECT _text, _item FROM _texts, UNNEST(_text) AS _items(_item)",
        },
        ignores_case_of_names=False,
        longest_name=63,
    ),
    Dialect(
        "spark",
        {
            "date": "CAST(x AS TIMESTAMP_NTZ)",
            "zoned date": "CAST(x AS TIMESTAMP_LTZ)",  # what plain TIMESTAMP means depends on a setting
            "time": None,
            "fail": "RAISE_ERROR(message || x)",
            "row": "MONOTONICALLY_INCREASING_ID()",
            "places": "SELECT *, EXPLODE(SEQUENCE(1, LENGTH(_text))) AS _place FROM _texts",
            "list": "CAST(x AS ARRAY<STRING>)",
            "items": "SELECT _text, EXPLODE(_text) AS _item FROM _texts",
        },
        casts_booleans=True,
    ),
    Dialect(
        "bigquery",
        {
            "text": "COLLATE(CAST(x AS STRING), '')",
            "number": "IF(IS_NAN(CAST(x AS FLOAT64)), NULL, CAST(x AS FLOAT64))",
            "bytes": "TO_HEX(x)",
            "fail": "ERROR(message || x)",
            "places": "SELECT * FROM _texts, UNNEST(GENERATE_ARRAY(1, LENGTH(_text))) AS _place",
        },
        longest_name=300,
        longest_query=1_024_000,
        column_name=_without_punctuation,
    ),
    Dialect(
        "snowflake",
        {
            "text": "COLLATE(CAST(x AS VARCHAR), '')",
            "date": "CAST(x AS TIMESTAMP_NTZ)",
            "bytes": "HEX_ENCODE(x, 0)",
            "type": "TYPEOF(TO_VARIANT(x))",
            "places": """SELECT _text, _words, index + 1 AS _place
                FROM _texts, LATERAL FLATTEN(INPUT => ARRAY_GENERATE_RANGE(0, LENGTH(_text)))""",
        },
        ignores_case_of_names=False,
        stored_name=_as_if_unquoted,
    ),
]
DIALECTS = {dialect.name: dialect for dialect in _ALL}
