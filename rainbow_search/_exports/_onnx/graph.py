"""The operators that compute an encoding's output from tensors of shape [N, 1]."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, numpy_helper

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Add, Compare, Constant, Expression, Lookup, WordSum
from rainbow_search._exports._onnx import pieces
from rainbow_search._exports._onnx.nodes import ML, Nodes, texts
from rainbow_search._exports._spelling import Cutting, cuttings
from rainbow_search._input.levels import Levels
from rainbow_search._messages import Argument, Message

_DOUBLE_KEYS_OPSET = 4


class Tensor(NamedTuple):
    name: str
    type: int


class Graph(Nodes):
    def __init__(self, encoding: Encoding, prefix: str, missing: str, skip_spelling: bool) -> None:
        super().__init__(prefix)
        self._encoding, self._missing = encoding, missing
        self._cuttings = {} if skip_spelling else cuttings(encoding)
        self._pieces: dict[Cutting, pieces.Pieces] = {}
        self._rendered: dict[Expression, str] = {}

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
            keys = {v if isinstance(v, str) else str(v): code for v, code in levels.code_of.items() if v is not None}
            if self._missing in keys:
                text = f"Column {levels.column!r} has the level {self._missing!r}, which would stand for missing. "
                raise ValueError(Message(text, "Choose another text, as in ", Argument("missing", "<missing>"), "."))
            keys[self._missing] = levels.code_of.get(None, len(levels))
            return self._label(tensor.name, levels, keys.values(), keys_strings=list(keys))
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
                found = self.add("Where", is_exact, found, [len(levels)])
        elif tensor.type == TensorProto.DOUBLE and len(np.unique(doubles)) == len(levels):
            self.opsets[ML] = _DOUBLE_KEYS_OPSET
            found = self._label(tensor.name, levels, codes, keys_tensor=numpy_helper.from_array(doubles))
        else:
            raise TypeError(
                f"Column {levels.column!r} has levels that its input's floats make equal. Use int64 or text."
            )
        missing_code = [levels.code_of.get(None, len(levels))]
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
                return self._word_sum(node) if node in self._cuttings else self._render(Constant(0))
            case Lookup():
                return self._look_up(node) if len(node.keys) else self._render(node.fallback)

    def _look_up(self, node: Lookup) -> str:
        key = self._codes[node.columns[0]]
        for column, size in zip(node.columns[1:], node.sizes[1:], strict=True):
            key = self.add("Add", self.add("Mul", key, [size + 1]), self._codes[column])
        # Faster than Gather, since onnxruntime fuses it with the step that finds the code.
        stored: Any = {"keys_int64s": node.keys.tolist(), "values_floats": node.values.tolist()}
        found = self.add("LabelEncoder", key, **stored, default_float=float(node.default))
        if isinstance(node.fallback, Constant):
            return found
        return self.add("Where", self.add("IsNaN", found), self._render(node.fallback), found)

    def _word_sum(self, node: WordSum) -> str:
        if (cutting := self._cuttings[node]) not in self._pieces:
            self._pieces[cutting] = self._cut(cutting)
        found, rows = self._pieces[cutting]
        stored: Any = {"keys_strings": list(node.pieces), "values_floats": list(node.pieces.values())}
        values = self.add("LabelEncoder", found, **stored, default_float=0.0)
        zeros = self.add("Reshape", self._render(Constant(0)), [-1])
        return self.add("Unsqueeze", self.add("ScatterElements", zeros, rows, values, reduction="add"), [1])

    def _cut(self, cutting: Cutting) -> pieces.Pieces:
        levels, column = self._encoding.levels[cutting.column], self._inputs[cutting.column].name
        if (size := len(pieces.alphabet(cutting))) > pieces.MOST_CHARACTERS:
            text = (
                f"Column {levels.column!r} places unseen levels by runs of {size:,} different characters, and in ONNX "
                f"the limit is {pieces.MOST_CHARACTERS}. To give unseen levels the neutral position, pass "
            )
            raise ValueError(Message(text, Argument("skip_spelling", True), "."))
        is_skipped = self.add("Equal", column, texts(self._missing))
        if cutting.known:
            is_skipped = self.add("Or", is_skipped, self.add("Less", self._codes[cutting.column], len(levels)))
        return pieces.cut(self, cutting, self.add("Where", is_skipped, texts(""), column))
