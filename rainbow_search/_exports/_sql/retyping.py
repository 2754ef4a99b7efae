"""Text levels in a column that the engine's CSV reader took for numbers, booleans or dates.

The level's spelling is restored where only one can be meant. Otherwise the query fails: it never matches nothing
in silence.
"""

import re

from sqlglot import exp

from rainbow_search._exports._sql.dialects import Dialect
from rainbow_search._exports._sql.keys import EXACT_DOUBLES, Keys, is_plain_integer
from rainbow_search._exports._sql.syntax import Sql, fill, idiom, literal
from rainbow_search._input.matching import TRUTH

# The first four letters of every engine's names for these types.
_FLOATS = "'doub', 'floa', 'real'"
_NUMBERS = _FLOATS + ", 'int', 'int6', 'inte', 'tiny', 'smal', 'bigi', 'huge', 'deci', 'nume', 'bign', "
_NUMBERS += "'utin', 'usma', 'uint', 'ubig', 'uhug'"
_MOMENT = re.compile(r"\d{1,4}([-/. ])\d\d?\1\d{1,4}([ T].*)?|\d{4}-\d\d|\d\d?:\d\d.*")
_AS_ENGINES_PRINT = ("0000-00-00", "00:00:00", "0000-00-00 00:00:00")


def type_of(dialect: Dialect, column: Sql) -> Sql:
    return fill("SUBSTRING(LOWER(name), 1, 4)", name=idiom(dialect, "type", x=column))


def as_number(dialect: Dialect, column: Sql) -> Sql:
    """NULL unless the column is numeric. Through text, since PostgreSQL checks a cast that never runs."""
    template = f"CASE WHEN type IN ({_NUMBERS}) THEN CAST(CAST(x AS TEXT) AS DOUBLE) END"
    return fill(template, type=type_of(dialect, column), x=column)


def spelling(dialect: Dialect, keys: Keys, column: Sql, number: Sql, respelt: Sql | None) -> Sql:
    """The level that ``column`` stands for, given it ``as_number`` and that number's respelling."""
    text = idiom(dialect, "text", x=column)
    message = f"Column {keys.column!r} was text at fit. Load it as text, since its level can't be told from: "
    parts = {"type": type_of(dialect, column), "text": text, "number": number, "respelt": respelt}
    parts["fail"] = idiom(dialect, "fail", message=literal(dialect, message), x=exp.paren(text))
    cases = []
    if respelt:
        cases += ["WHEN respelt = '' THEN fail WHEN respelt <> '' THEN respelt"]
    if keys.by_number:
        cases += [
            f"""WHEN ABS(number) < {EXACT_DOUBLES} THEN
            CASE WHEN number = CAST(number AS BIGINT) THEN CAST(CAST(number AS BIGINT) AS TEXT) ELSE text END"""
        ]
    if huge := [text for number, texts in keys.by_number.items() if abs(number) >= EXACT_DOUBLES for text in texts]:
        lossy = _FLOATS if all(map(is_plain_integer, huge)) else _NUMBERS
        cases += [f"WHEN ABS(number) >= {EXACT_DOUBLES} AND type IN ({lossy}) THEN fail"]
    for truth in (True, False):
        if words := [text for text in keys.texts if TRUTH.get(text.lower()) is truth]:
            parts[f"{truth}_word"] = literal(dialect, words[0]) if len(words) == 1 else parts["fail"]
            cases += [f"WHEN type = 'bool' AND text = '{str(truth).lower()}' THEN {truth}_word"]
    if shapes := {re.sub(r"\d", "0", text) for text in filter(_MOMENT.fullmatch, keys.texts)}:
        length = len(min(shapes)) if len(shapes) == 1 and min(shapes) in _AS_ENGINES_PRINT else 0
        cases += [f"WHEN type IN ('date', 'time') AND LENGTH(text) <> {length} THEN fail"]
    return idiom(dialect, "text", x=fill(f"CASE {' '.join(cases)} ELSE text END", **parts)) if cases else text
