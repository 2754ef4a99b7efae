"""A growing list of ONNX nodes."""

from typing import Any

import numpy as np
from onnx import helper, numpy_helper

ML = "ai.onnx.ml"


class Nodes:
    """``nodes``, whose names start with ``prefix``, and the lowest ``opsets`` that will do, for older runtimes."""

    def __init__(self, prefix: str) -> None:
        self.nodes: list[Any] = []
        self.opsets = {"": 13, ML: 2}
        self._prefix = prefix

    def add(self, operator: str, *inputs: Any, n_outputs: int = 1, **attributes: Any) -> str:
        """Add a node, and name its first output; a second has one more underscore. An input is a name or a constant."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        name, domain = f"{self._prefix}{len(self.nodes)}", ML if operator == "LabelEncoder" else ""
        outputs = [name + "_" * place for place in range(n_outputs)]
        self.nodes.append(helper.make_node(operator, names, outputs, name, domain=domain, **attributes))
        return name

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        return self.add(
            "Constant", value=numpy_helper.from_array(array.astype(np.int64) if array.dtype.kind == "i" else array)
        )


def texts(*values: str) -> np.ndarray:
    """Of objects, since NumPy's own text type drops a trailing NUL."""
    return np.array(values, dtype=object)
