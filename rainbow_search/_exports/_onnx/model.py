"""An encoding as a model of its own."""

import json

from onnx import ModelProto, TensorProto, helper

from rainbow_search._encoding.encoding import Encoding
from rainbow_search._exports._onnx.graph import Graph, Tensor
from rainbow_search._exports._sql.keys import fits_double
from rainbow_search._input.levels import Levels


def model(encoding: Encoding, missing: str, skip_spelling: bool) -> ModelProto:
    encoding.check_one_type("ONNX")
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


def _input_type(levels: Levels) -> int:
    """The plainest type that holds every level, the missing one too."""
    if levels.kinds != {"number"}:
        return TensorProto.STRING
    if all(isinstance(level, int) and abs(level) < 2**63 for level in levels.values):
        return TensorProto.INT64
    return TensorProto.DOUBLE if all(v is None or fits_double(v) for v in levels.values) else TensorProto.STRING
