"""Importing this teaches skl2onnx to convert our transformers, also inside a ``Pipeline``.

Their options are those of ``to_onnx``: ``options={RainbowSearch: {"missing": "?", "skip_spelling": True}}``.
"""

from typing import Any

from sklearn import linear_model
from sklearn.frozen import FrozenEstimator

from rainbow_search._estimators.encoder import RainbowEncoder
from rainbow_search._estimators.plan_encoder import PlanEncoder
from rainbow_search._estimators.rank_hot import RankHotEncoder
from rainbow_search._estimators.search import RainbowSearch
from rainbow_search._exports.onnx_graph import Graph, Tensor

# isort: split
from onnx import helper

# skl2onnx 1.20 imports two classes that scikit-learn 1.10 has dropped. They have stand-ins while it does.
_dropped = {"PassiveAggressiveClassifier", "PassiveAggressiveRegressor"} - set(dir(linear_model))
for _name in _dropped:
    setattr(linear_model, _name, type(_name, (), {}))
try:
    from skl2onnx import update_registered_converter, update_registered_parser
    from skl2onnx._parse import _parse_sklearn
    from skl2onnx.common.data_types import FloatTensorType, guess_proto_type
finally:
    for _name in _dropped:
        delattr(linear_model, _name)

__all__: list[str] = []


def _shape(operator: Any) -> None:
    width = len(operator.raw_operator._fitted().outputs)
    operator.outputs[0].type = FloatTensorType([operator.inputs[0].get_first_dimension(), width])


def _convert(scope: Any, operator: Any, container: Any) -> None:
    transformer = operator.raw_operator
    if getattr(transformer, "sparse_output", False):
        raise ValueError("ONNX output is dense, which a model may read differently. Fit with sparse_output=False.")
    encoding = transformer._fitted()
    options = container.get_options(transformer, {"missing": "", "skip_spelling": False})
    prefix = scope.get_unique_variable_name("rainbow") + "_"
    graph = Graph(encoding, prefix, options["missing"], options["skip_spelling"])
    columns = _columns(graph, _unmerged(operator.inputs), list(encoding.text_names.values()))
    graph.encode(columns, operator.outputs[0].full_name)
    for node in graph.nodes:
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        where = {"name": node.name, "op_domain": node.domain, "op_version": graph.opsets[node.domain]}
        container.add_node(node.op_type, list(node.input), list(node.output), **where, **attributes)


def _unmerged(inputs: list[Any]) -> list[Any]:
    """A ``ColumnTransformer`` casts its columns to the type of the first, and merges them. These are as they came."""
    merger = inputs[0]._parent
    is_merged = len(inputs) == 1 and merger is not None and merger.type == "SklearnConcat"
    return list(merger.inputs) if is_merged else inputs


def _columns(graph: Graph, inputs: list[Any], names: list[str]) -> list[Tensor]:
    """A tensor per input column: by name if the inputs have the columns' names, and else by position."""
    by_name = {variable.raw_name: variable for variable in inputs}
    if set(names) <= set(by_name):
        inputs = [by_name[name] for name in names]
    columns = []
    for variable in inputs:
        name, width = variable.full_name, len(names) if len(inputs) == 1 else variable.type.shape[1] or 1
        parts = [name] if width == 1 else [graph.add("Gather", name, [i], axis=1) for i in range(width)]
        columns += [Tensor(part, guess_proto_type(variable.type)) for part in parts]
    if len(columns) != len(names):
        raise ValueError(f"The encoder was fitted on {len(names)} columns, and the inputs have {len(columns)}.")
    return columns


def _parse_frozen(scope: Any, frozen: FrozenEstimator, inputs: list[Any], custom_parsers: Any = None) -> Any:
    """Freezing is how a fitted encoder joins a pipeline, and skl2onnx doesn't know it."""
    return _parse_sklearn(scope, frozen.estimator, inputs, custom_parsers)


update_registered_parser(FrozenEstimator, _parse_frozen)
for _kind in RainbowSearch, PlanEncoder, RainbowEncoder, RankHotEncoder:
    _options = {"missing": None, "skip_spelling": [False, True]}
    update_registered_converter(_kind, f"Rainbow{_kind.__name__}", _shape, _convert, options=_options)
