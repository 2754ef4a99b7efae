"""Where the encoded columns stand among a file's own."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Container, Hashable, Mapping, Sequence

import pyarrow as pa

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._input.levels import listing


class Layout:
    """The file's columns in their order, each encoded one replaced by its outputs, and then the pairs."""

    def __init__(self, encoding: Encoding, name_in_file: Mapping[Hashable, str], schema: pa.Schema) -> None:
        outputs = [out for out in encoding.named_outputs([name_in_file[n] for n in encoding.names]) if out.mapping]
        self.encoded_names = [str(out.name) for out in outputs]
        # A name of ours must not start a formula. The encoder keeps its own, on which saved models depend.
        self._written = [
            f"_{n}" if n.startswith(("+", "-")) and n not in schema.names else n for n in self.encoded_names
        ]
        replacements: dict[str | None, list[pa.Field]] = {}
        for out, name in zip(outputs, self._written, strict=True):
            replaced = None if out.mapping and len(out.mapping.columns) > 1 else name_in_file[out.source]
            replacements.setdefault(replaced, []).append(pa.field(name, pa.float32()))
        fields = [new for field in schema for new in replacements.get(field.name, [field])]
        self.schema = pa.schema(fields + replacements.get(None, []), _index_metadata(schema, replacements))
        if repeated := [name for name, count in Counter(self.schema.names).items() if count > 1]:
            raise ValueError(f"The output would have two columns named {listing(repeated)}. Rename it in the table.")

    def fill(self, rows: pa.Table, encoded: Sequence[pa.Array]) -> pa.Table:
        """``encoded`` stands in the order of ``encoded_names``."""
        new = dict(zip(self._written, encoded, strict=True))
        return pa.table([new[name] if name in new else rows[name] for name in self.schema.names], schema=self.schema)


def _index_metadata(schema: pa.Schema, replaced: Container[str | None]) -> dict[str, str] | None:
    """What tells pandas that a stored index is still one, and no feature."""
    stored = schema.pandas_metadata or {}
    index = [name for name in stored.get("index_columns", []) if name in schema.names and name not in replaced]
    columns = [column for column in stored.get("columns", []) if column.get("field_name") in index]
    return {"pandas": json.dumps({"index_columns": index, "columns": columns})} if index else None
