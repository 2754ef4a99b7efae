"""An encoding as standard ONNX operators."""

from importlib.util import find_spec

if not (find_spec("onnx") and find_spec("skl2onnx")):
    raise ModuleNotFoundError("ONNX export needs the extra 'onnx' of rainbow-search. Run: pip install onnx skl2onnx")
