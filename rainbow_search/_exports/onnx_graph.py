"""The operators that compute an encoding's output from tensors of shape [N, 1]."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._encoding.expressions import Add, Compare, Constant, Expression, Lookup, WordSum
from rainbow_search._exports.cuttings import Cutting, cuttings
from rainbow_search._exports.onnx_nodes import ML, MOST_CHARACTERS, Nodes, Pieces, alphabet, cut, texts
from rainbow_search._input.levels import Levels
from rainbow_search._input.matching import fits_double
from rainbow_search._messages import Argument, Message

# isort: split
from onnx import ModelProto, TensorProto, helper, numpy_helper

_DOUBLE_KEYS_OPSET = 4


class Tensor(NamedTuple):
    name: str
    type: int


class Graph(Nodes):
    def __init__(self, encoding: Encoding, prefix: str, missing: str, skip_spelling: bool) -> None:
        super().__init__(prefix)
        encoding.check_one_type("ONNX")
        encoding.refuse_lists("ONNX")
        self._encoding, self._missing = encoding, missing
        self._cuttings = {} if skip_spelling else cuttings(encoding)
        self._pieces: dict[Cutting, Pieces] = {}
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
        if tensor.type == TensorProto.STRING:
            return self._text_codes(tensor, levels)
        if levels.kinds - {"number"}:
            raise TypeError(f"Column {levels.column!r} had no numbers at fit. Give its input a string type.")
        if tensor.type in (TensorProto.FLOAT, TensorProto.DOUBLE):
            missing_code = [levels.code_of.get(None, len(levels))]
            return self.add("Where", self.add("IsNaN", tensor.name), missing_code, self._float_codes(tensor, levels))
        keys = _present(levels.keys_as(nw.Int64())) or {0: len(levels)}  # the operator wants a key
        return self._label(self._cast(tensor, TensorProto.INT64), levels, keys.values(), keys_int64s=list(keys))

    def _text_codes(self, tensor: Tensor, levels: Levels) -> str:
        """A text is its own key. Any other level is written as ``str`` does, and a number in each of its types."""
        keys: dict[str, int] = {}
        if levels.kinds == {"number"}:
            for dtype in nw.Float64(), nw.Int128(), nw.Boolean():
                keys |= {str(key): code for key, code in _present(levels.keys_as(dtype)).items()}
        keys |= {key if isinstance(key, str) else str(key): code for key, code in _present(levels.keys).items()}
        if self._missing in keys:
            text = f"Column {levels.column!r} has the level {self._missing!r}, which would stand for missing. "
            raise ValueError(Message(text, "Choose another text, as in ", Argument("missing", "<missing>"), "."))
        keys[self._missing] = levels.code_of.get(None, len(levels))
        return self._label(tensor.name, levels, keys.values(), keys_strings=list(keys))

    def _float_codes(self, tensor: Tensor, levels: Levels) -> str:
        """64-bit keys take an opset that skl2onnx lacks. So if it can, this finds a float32 and checks the match."""
        doubles = np.array(levels.values, dtype=np.float64)  # missing becomes NaN
        with np.errstate(over="ignore"):
            singles = doubles.astype(np.float32)
        keys = _present(levels.keys_as(nw.Float64()))
        if len(np.unique(singles)) == len(levels):
            single = self._cast(tensor, TensorProto.FLOAT)
            found = self._label(single, levels, range(len(levels)), keys_floats=singles.tolist())
            return self._if_exact(tensor, found, keys, len(levels)) if tensor.type == TensorProto.DOUBLE else found
        if tensor.type != TensorProto.DOUBLE or len(np.unique(doubles)) < len(levels):
            raise TypeError(
                f"Column {levels.column!r} has levels that its input's floats make equal. Use int64 or text."
            )
        self.opsets[ML] = _DOUBLE_KEYS_OPSET
        stored = numpy_helper.from_array(np.array(list(keys)))
        return self._label(tensor.name, levels, keys.values(), keys_tensor=stored)

    def _if_exact(self, tensor: Tensor, found: str, keys: dict[float, int], unseen: int) -> str:
        """The code that was ``found``, where the value is one of its keys. A level has at most two."""
        checks = []
        for pick in np.fmin, np.fmax:
            by_code = np.full(unseen + 1, np.nan)
            pick.at(by_code, list(keys.values()), list(keys))
            checks.append(self.add("Equal", self.add("Gather", by_code, found), tensor.name))
        return self.add("Where", self.add("Or", *checks), found, [unseen])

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

    def _cut(self, cutting: Cutting) -> Pieces:
        levels, column = self._encoding.levels[cutting.column], self._inputs[cutting.column].name
        size = len(alphabet(cutting))
        if size > MOST_CHARACTERS:
            text = (
                f"Column {levels.column!r} places unseen levels by runs of {size:,} different characters, and in ONNX "
                f"the limit is {MOST_CHARACTERS}. To give unseen levels the neutral position, pass "
            )
            raise ValueError(Message(text, Argument("skip_spelling", True), "."))
        is_skipped = self.add("Equal", column, texts(self._missing))
        if cutting.known:
            is_skipped = self.add("Or", is_skipped, self.add("Less", self._codes[cutting.column], len(levels)))
        return cut(self, cutting, self.add("Where", is_skipped, texts(""), column))


def model(encoding: Encoding, missing: str, skip_spelling: bool) -> ModelProto:
    types = {levels.column: _input_type(levels) for levels in encoding.levels}
    inputs = [Tensor(text, types.get(name, TensorProto.FLOAT)) for name, text in encoding.text_names.items()]
    if not all(tensor.name for tensor in inputs):
        raise ValueError("A column's name is empty, and an ONNX input needs one. Name it, and fit again.")
    output = "encoded"
    while any(tensor.name.startswith(output) for tensor in inputs):
        output += "_"
    graph = Graph(encoding, output, missing, skip_spelling)
    graph.encode(inputs, output)
    body = helper.make_graph(
        graph.nodes,
        "RainbowEncoder",
        [helper.make_tensor_value_info(*tensor, ["N", 1]) for tensor in inputs],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["N", len(encoding.outputs)])],
    )
    opsets = [helper.make_opsetid(*opset) for opset in graph.opsets.items()]
    made = helper.make_model_gen_version(body, opset_imports=opsets, producer_name="rainbow-search")
    helper.set_model_props(made, {"missing": missing, "columns": json.dumps([str(o.name) for o in encoding.outputs])})
    return made


def _present(keys: dict[Any, int]) -> dict[Any, int]:
    return {key: code for key, code in keys.items() if key is not None}


def _input_type(levels: Levels) -> int:
    """The plainest type that holds every level, the missing one too."""
    if levels.kinds != {"number"}:
        return TensorProto.STRING
    if all(isinstance(level, int) and abs(level) < 2**63 for level in levels.values):
        return TensorProto.INT64
    return TensorProto.DOUBLE if all(v is None or fits_double(v) for v in levels.values) else TensorProto.STRING
