"""An encoder as an ONNX model."""

from typing import Any

from rainbow_search._encoding.encoder import RainbowEncoder


def to_onnx(encoder: RainbowEncoder, *, missing: str = "", skip_spelling: bool = False) -> Any:
    """An ``onnx.ModelProto`` with an [N, 1] input per input column, and the float32 matrix of ``transform`` as output.

    A text input takes ``missing`` for a missing value, and a floating-point one takes NaN. With
    ``skip_spelling`` an unseen level gets the neutral position, whatever its text.
    """
    from rainbow_search._exports._onnx.model import model

    return model(encoder._fitted(), missing, skip_spelling)
