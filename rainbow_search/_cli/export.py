"""The sql and onnx commands."""

import sys
from argparse import Namespace

from rainbow_search._estimators.encoder import RainbowEncoder
from rainbow_search._files import replacing


def sql(options: Namespace) -> None:
    encoder = RainbowEncoder.load(options.encoder)
    table = tuple(options.table.split("."))
    query = encoder.to_sql(table, options.dialect, keep=options.keep, exact_names=options.exact_names)
    sys.stdout.buffer.write(f"{query}\n".encode())  # an escaped level would match nothing


def onnx(options: Namespace) -> None:
    encoder = RainbowEncoder.load(options.encoder)
    if options.output.exists() and options.output.samefile(options.encoder):
        raise ValueError(f"--output {options.output} would overwrite the encoder. Choose another name.")
    model = encoder.to_onnx(missing=options.missing, skip_spelling=options.skip_spelling)
    with replacing(options.output) as scratch:
        scratch.write_bytes(model.SerializeToString())
