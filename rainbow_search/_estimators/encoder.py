"""The fitted mapping that goes to production."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Self

import narwhals.stable.v2 as nw

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.mappings import Mapping, order_mapping
from rainbow_search._estimators.declared import DeclaredTransformer, rank_positions
from rainbow_search._estimators.fitted import check_choice
from rainbow_search._estimators.updatable import UpdatableTransformer
from rainbow_search._storage import storage

_PREFIX = "rainbow"


class RainbowEncoder(DeclaredTransformer, UpdatableTransformer):
    """Replace each level by its position in an order.

    A search's ``encoder_`` is one of these, already fitted. Used alone, it takes the orders that
    you declare, and the positions are 0, 1, 2 and so on.

    Parameters
    ----------
    orders : dict, optional
        For each column to encode, its levels in order, or ``"natural"``. By default the text,
        category and boolean columns (all columns if there are none) get their natural order.
        Missing is the last level, unless the order lists ``None``.
    handle_unknown : {"neutral", "nan", "error"}, default "neutral"
        An unseen level gets a position of its own in the middle, gives NaN, or is refused.

    Examples
    --------
    >>> from rainbow_search import RainbowEncoder
    >>> encoder = RainbowEncoder({"size": ["S", "M", "L"]}).fit({"size": ["L", "S"]})
    >>> encoder.transform({"size": ["L", "XXL"]}).tolist()
    [[2.0], [1.5]]
    """

    def __init__(self, orders: Any = None, *, handle_unknown: str = "neutral") -> None:
        self.orders = orders
        self.handle_unknown = handle_unknown

    def _mapping(self, column: int, n_levels: int) -> Mapping:
        return order_mapping(column, rank_positions(n_levels))

    @classmethod
    def _from_encoding(cls, encoding: Encoding) -> Self:
        encoder = cls(handle_unknown=encoding.handle_unknown)
        encoder._adopt(encoding)
        encoder.orders = encoder.orders_
        return encoder

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the encoder as JSON. The file appears whole or not at all.

        Parameters
        ----------
        path : str or path
            The file to write or replace.

        Examples
        --------
        >>> encoder = RainbowEncoder().fit({"size": ["S", "L"]})
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     encoder.save(pathlib.Path(folder, "encoder.json"))
        """
        storage.save(self._fitted(), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what ``save`` wrote, in this release or an earlier one. No code in the file is run.

        Parameters
        ----------
        path : str or path
            The file to read.

        Returns
        -------
        RainbowEncoder
            Fitted.

        Examples
        --------
        >>> encoder = RainbowEncoder().fit({"size": ["S", "L"]})
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     encoder.save(pathlib.Path(folder, "encoder.json"))
        ...     RainbowEncoder.load(pathlib.Path(folder, "encoder.json")).orders_
        {'size': ['S', 'L']}
        """
        return cls._from_encoding(storage.load(path))

    def to_dict(self) -> dict[Hashable, dict[str, Any]]:
        """The encoder as plain data.

        Returns
        -------
        dict
            For each encoded output column, its input ``columns``, its ``values`` by level, and for any other level
            ``unseen``, or the ``parts`` to add up.

        Examples
        --------
        >>> encoder = RainbowEncoder().fit({"size": ["S", "L"]})
        >>> encoder.to_dict()["size"]
        {'columns': ['size'], 'values': {'S': 0.0, 'L': 1.0}, 'unseen': 0.5}
        """
        from rainbow_search._exports.dicts import entry

        encoding = self._fitted()
        return {out.name: entry(encoding, out.expression) for out in encoding.outputs if out.expression}

    def to_polars(self) -> list[Any]:
        """The encoder as polars expressions, which run no Python.

        Returns
        -------
        list of polars.Expr
            One per output column, for ``select`` on a DataFrame or LazyFrame.

        Examples
        --------
        >>> encoder = RainbowEncoder().fit({"size": ["S", "L"]})
        >>> import polars as pl
        >>> pl.DataFrame({"size": ["S", "XL"]}).select(encoder.to_polars())["size"].to_list()
        [0.0, 0.5]
        """
        from rainbow_search._exports.polars import expressions

        return expressions(self._fitted())

    def to_sql(
        self,
        table: str | tuple[str, ...],
        dialect: str = "duckdb",
        *,
        keep: str | Sequence[str] = (),
        stored: bool | str | tuple[str, ...] = False,
        exact_names: bool = False,
    ) -> str:
        """The encoder as one query.

        Parameters
        ----------
        table : str or tuple of str
            The table to encode: a name, or a tuple such as (schema, name).
        dialect : {"duckdb", "sqlite", "postgres", "spark", "bigquery", "snowflake"}, default "duckdb"
        keep : str or list of str, optional
            Further columns, such as an ID, to select first.
        stored : bool, str or tuple of str, default False
            Join the tables of ``to_tables`` in place of inline values. Pass True, their prefix, or (schema, prefix).
        exact_names : bool, default False
            For Snowflake: ``city`` means a column or table that was created in quotes, and not ``CITY``.

        Returns
        -------
        str
            A ``SELECT`` of the output columns.

        Examples
        --------
        >>> encoder = RainbowEncoder().fit({"size": ["S", "L"]})
        >>> import sqlite3
        >>> database = sqlite3.connect(":memory:")
        >>> _ = database.execute("CREATE TABLE shirts AS SELECT 'S' AS size")
        >>> database.execute(encoder.to_sql("shirts", "sqlite")).fetchall()
        [(0.0,)]
        >>> database.close()
        """
        from rainbow_search._exports.sql_dialects import DIALECTS
        from rainbow_search._exports.sql_query import Query

        check_choice("dialect", dialect, list(DIALECTS))
        rules = replace(DIALECTS[dialect], stored_name=str) if exact_names else DIALECTS[dialect]
        prefix = _PREFIX if stored is True else stored or ()
        return Query(self._fitted(), rules, _parts(table), _parts(keep), _parts(prefix)).sql()

    def to_tables(self, prefix: str = _PREFIX, *, backend: Any = "pandas") -> dict[str, Any]:
        """The look-up tables that ``to_sql(..., stored=prefix)`` joins.

        Parameters
        ----------
        prefix : str, default "rainbow"
            The start of each table's name.
        backend : {"pandas", "polars", "pyarrow"}, default "pandas"

        Returns
        -------
        dict
            Frames, by the name under which to store them.

        Examples
        --------
        >>> encoder = RainbowEncoder().fit({"size": ["S", "L"]})
        >>> encoder.to_tables()["rainbow_1_size"].to_dict("list")
        {'level': ['S', 'L'], 'value_1': [0.0, 1.0]}
        """
        from rainbow_search._exports.sql_tables import LookupTables

        check_choice("backend", backend, ("pandas", "polars", "pyarrow"))
        encoding = self._fitted()
        encoding.check_one_type("stored")
        return {
            f"{prefix}_{table.name}": nw.from_dict(table.keys | table.values, backend=backend).to_native()
            for table in LookupTables(encoding).all
        }

    def to_onnx(self, *, missing: str = "", skip_spelling: bool = False) -> Any:
        """The encoder as an ONNX model of standard operators.

        Parameters
        ----------
        missing : str, default ""
            What a text input takes for a missing value. A floating-point input takes NaN.
        skip_spelling : bool, default False
            Give an unseen level the neutral position, whatever its text. The model is much smaller.

        Returns
        -------
        onnx.ModelProto
            With an [N, 1] input per input column, and the float32 matrix of ``transform`` as its output.

        Examples
        --------
        >>> encoder = RainbowEncoder().fit({"size": ["S", "L"]})
        >>> [given.name for given in encoder.to_onnx().graph.input]
        ['size']
        """
        from rainbow_search._exports.onnx_graph import model

        return model(self._fitted(), missing, skip_spelling)


def _parts(name: str | Sequence[str]) -> tuple[str, ...]:
    return (name,) if isinstance(name, str) else tuple(name)
