"""Running the command line on small files."""

import csv
import io
from pathlib import Path

import numpy as np
import pyarrow as pa

from rainbow_search import RainbowEncoder
from rainbow_search._cli.main import main

QUICK = ["--strategies", "target_mean", "--form", "order", "--cv", "2", "--n-jobs", "1"]
N = 120


def shop_columns():
    rng = np.random.default_rng(0)
    city, code = rng.integers(4, size=N), rng.integers(3, size=N)
    return {
        "city": [["Zürich", "Oslo, N", 'the "Hub"', ""][c] for c in city],
        "code": [["007", "070", "700"][c] for c in code],
        "sales": [f"{value:.2f}" for value in 10 * city + 3 * code + rng.normal(size=N)],
        "price": [f"{1 + row % 7}.50" for row in range(N)],
        "member": [["yes", "no"][row % 2] for row in range(N)],
        "day": [f"2024-01-0{1 + row % 5}" for row in range(N)],
        "floor": [str(row % 3) for row in range(N)],
    }


def write(name, columns, encoding="utf-8", header=True, **dialect):
    with open(name, "w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows([list(columns)] * header + list(zip(*columns.values(), strict=True)))
    return name


def parse(text, **dialect):
    header, *rows = csv.reader(io.StringIO(text, newline=""), **dialect)
    return {name: [row[place] for row in rows] for place, name in enumerate(header)}


def read(name, **dialect):
    return parse(Path(name).read_bytes().decode(), **dialect)


def numbers(cells):
    return np.array(cells, dtype=np.float32).tolist()


def levels(path="e.json"):
    return {name: set(order) for name, order in RainbowEncoder.load(path).orders_.items()}


def declare(**orders):
    """Save an encoder in which a level's position is its place in its list."""
    RainbowEncoder(orders).fit(pa.table(orders)).save("e.json")
    return {name: entry["unseen"] for name, entry in RainbowEncoder.load("e.json").to_dict().items()}


def contents():
    """Of the files in this folder, but for the encoder's lock."""
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file() and path.name != ".e.json.lock"}


class Command:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments, status=0):
        returned = main(arguments)
        self.out, self.err = self._capsys.readouterr()
        assert returned == status, self.err
        return self.out

    def fit(self, table, *arguments, target="sales"):
        return self("fit", table, "--target", target, "--encoder", "e.json", "--no-search", "--n-jobs=1", *arguments)

    def search(self, table, *arguments, target="sales"):
        return self("fit", table, "--target", target, "--encoder", "e.json", *QUICK, *arguments)

    def fails(self, *arguments):
        before = contents()
        assert main(arguments) in (1, 2)
        (line,) = self._capsys.readouterr().err.splitlines()
        assert line.startswith("rainbow-search: error: ")
        assert contents() == before
        return line
