"""The operators that compute an encoding's output from tensors of shape [N, 1]."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from rainbow_search._encoding.cuts import Words
from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Add, Compare, Constant, Expression, Lookup, WordSum
from rainbow_search._input.levels import Levels
from rainbow_search._messages import Argument, Message

ML = "ai.onnx.ml"
# The lowest opsets that will do, so that older runtimes load the model.
_USUAL_OPSETS = {"": 13, ML: 2}
_TEXT_OPSET = 20
_DOUBLE_KEYS_OPSET = 4


class Tensor(NamedTuple):
    name: str
    type: int


class Graph:
    """``nodes``, whose names start with ``prefix``, and the ``opsets`` that they need."""

    def __init__(self, encoding: Encoding, prefix: str, missing: str, skip_spelling: bool) -> None:
        self.nodes: list[Any] = []
        self.opsets = dict(_USUAL_OPSETS)
        self._encoding, self._prefix, self._missing, self._skip_spelling = encoding, prefix, missing, skip_spelling
        self._rendered: dict[Expression, str] = {}

    def add(self, operator: str, *inputs: Any, n_outputs: int = 1, **attributes: Any) -> str:
        """Add a node, and name its first output. An input is a name, or an array for a constant."""
        names = [x if isinstance(x, str) else self.add("Constant", value=numpy_helper.from_array(x)) for x in inputs]
        name, domain = f"{self._prefix}{len(self.nodes)}", ML if operator == "LabelEncoder" else ""
        outputs = [name + "_" * place for place in range(n_outputs)]
        self.nodes.append(helper.make_node(operator, names, outputs, name, domain=domain, **attributes))
        return name

    def encode(self, inputs: Sequence[Tensor], output: str) -> None:
        """From a tensor per input column, in order."""
        encoding = self._encoding
        if not encoding.outputs:
            raise ValueError("The encoder has no output column, which an ONNX model needs. Fit it on more levels.")
        by_name = dict(zip(encoding.names, inputs, strict=True))
        self._inputs = [by_name[levels.column] for levels in encoding.levels]
        self._codes = list(map(self._level_codes, self._inputs, encoding.levels))
        columns = []
        for out in encoding.outputs:
            if out.expression:
                columns.append(self._render(out.expression))
            elif by_name[out.source].type != TensorProto.STRING:
                columns.append(self._cast(by_name[out.source], TensorProto.FLOAT))
            else:
                raise TypeError(f"Column {out.source!r} is text and not encoded. Encode it or drop it, and fit again.")
        self.add("Concat", *columns, axis=1)
        self.nodes[-1].output[0] = output

    def _cast(self, tensor: Tensor, to: int) -> str:
        return tensor.name if tensor.type == to else self.add("Cast", tensor.name, to=to)

    def _level_codes(self, tensor: Tensor, levels: Levels) -> str:
        """The code of each row. A text is its own key, and any other level is written as ``str`` does."""
        if tensor.type == TensorProto.STRING:
            texts = {v if isinstance(v, str) else str(v): code for v, code in levels.code_of.items() if v is not None}
            if self._missing in texts:
                text = f"Column {levels.column!r} has the level {self._missing!r}, which would stand for missing. "
                raise ValueError(Message(text, "Choose another text, as in ", Argument("missing", "<missing>"), "."))
            texts[self._missing] = levels.code_of.get(None, len(levels))
            return self._label(tensor.name, levels, texts.values(), keys_strings=list(texts))
        if levels.kinds - {"number"}:
            raise TypeError(f"Column {levels.column!r} had no numbers at fit. Give its input a string type.")
        if tensor.type in (TensorProto.FLOAT, TensorProto.DOUBLE):
            return self._float_codes(tensor, levels)
        whole = {int(v): code for v, code in levels.code_of.items() if v is not None and abs(v) < 2**63 and v % 1 == 0}
        whole = whole or {0: len(levels)}  # the operator wants a key
        return self._label(self._cast(tensor, TensorProto.INT64), levels, whole.values(), keys_int64s=list(whole))

    def _float_codes(self, tensor: Tensor, levels: Levels) -> str:
        doubles, codes = np.array(levels.values, dtype=np.float64), range(len(levels))  # missing becomes NaN
        with np.errstate(over="ignore"):
            singles = doubles.astype(np.float32)
        if len(np.unique(singles)) == len(levels):
            found = self._label(self._cast(tensor, TensorProto.FLOAT), levels, codes, keys_floats=singles.tolist())
            if tensor.type == TensorProto.DOUBLE:  # 64-bit keys take an opset that skl2onnx lacks, so check the match
                is_exact = self.add("Equal", self.add("Gather", np.append(doubles, np.nan), found), tensor.name)
                found = self.add("Where", is_exact, found, np.array([len(levels)], np.int64))
        elif tensor.type == TensorProto.DOUBLE and len(np.unique(doubles)) == len(levels):
            self.opsets[ML] = _DOUBLE_KEYS_OPSET
            found = self._label(tensor.name, levels, codes, keys_tensor=numpy_helper.from_array(doubles))
        else:
            raise TypeError(
                f"Column {levels.column!r} has levels that its input's floats make equal. Use int64 or text."
            )
        missing_code = np.array([levels.code_of.get(None, len(levels))], np.int64)
        return self.add("Where", self.add("IsNaN", tensor.name), missing_code, found)

    def _label(self, name: str, levels: Levels, codes: Iterable[int], **keys: Any) -> str:
        return self.add("LabelEncoder", name, **keys, values_int64s=list(codes), default_int64=len(levels))

    def _render(self, node: Expression) -> str:
        if node not in self._rendered:
            self._rendered[node] = self._render_anew(node)
        return self._rendered[node]

    def _render_anew(self, node: Expression) -> str:
        match node:
            case Constant():
                return self.add("Expand", np.array([node.value], np.float32), self.add("Shape", self._codes[0]))
            case Add():
                return self.add("Sum", *map(self._render, node.terms or [Constant(0)]))
            case Compare():
                test = "Equal" if node.test is np.equal else "GreaterOrEqual"
                holds = self.add(test, self._render(node.operand), np.array([node.threshold], np.float32))
                return self.add("Cast", holds, to=TensorProto.FLOAT)
            case WordSum():
                return self._render(Constant(0)) if self._skip_spelling or not node.pieces else self._word_sum(node)
            case Lookup():
                return self._look_up(node) if len(node.keys) else self._render(node.fallback)

    def _look_up(self, node: Lookup) -> str:
        key = self._codes[node.columns[0]]
        for column, size in zip(node.columns[1:], node.sizes[1:], strict=True):
            key = self.add("Add", self.add("Mul", key, np.array([size + 1], np.int64)), self._codes[column])
        # Faster than Gather, since onnxruntime fuses it with the step that finds the code.
        stored: Any = {"keys_int64s": node.keys.tolist(), "values_floats": node.values.tolist()}
        found = self.add("LabelEncoder", key, **stored, default_float=float(node.default))
        if isinstance(node.fallback, Constant):
            return found
        return self.add("Where", self.add("IsNaN", found), self._render(node.fallback), found)

    def _word_sum(self, node: WordSum) -> str:
        if not isinstance(node.cut, Words):
            text = (
                f"Column {self._encoding.levels[node.column].column!r} places unseen levels by parts of their "
                "text, which ONNX can only cut at separators. To give them the neutral position, pass "
            )
            raise ValueError(Message(text, Argument("skip_spelling", True), "."))
        self.opsets[""] = _TEXT_OPSET
        zeros, flat, nothing = self._render(Constant(0)), np.array([-1], np.int64), np.array([""], dtype=object)
        texts = self._inputs[node.column].name
        texts = self.add("Where", self.add("Equal", texts, np.array([self._missing], dtype=object)), nothing, texts)
        n_rows = self.add("Size", zeros)
        start = (
            self.add("Reshape", texts, flat),
            self.add("Range", np.array(0, np.int64), n_rows, np.array(1, np.int64)),
        )

        def split(words_and_rows: tuple[str, str], separator: str) -> tuple[str, str]:
            """Kept flat, with each word's row, since padding would multiply with every separator."""
            words, rows = words_and_rows
            padded = self.add("StringSplit", words, n_outputs=2, delimiter=separator)
            places = self.add("Transpose", self.add("NonZero", self.add("Not", self.add("Equal", padded, nothing))))
            sources = self.add("Gather", places, np.array(0, np.int64), axis=1)
            return self.add("GatherND", padded, places), self.add("Gather", rows, sources)

        words, rows = reduce(split, node.cut.separators, start)
        stored: Any = {"keys_strings": list(node.pieces), "values_floats": list(node.pieces.values())}
        values = self.add("LabelEncoder", words, **stored, default_float=0.0)
        sums = self.add("ScatterElements", self.add("Reshape", zeros, flat), rows, values, reduction="add")
        return self.add("Unsqueeze", sums, np.array([1], np.int64))
