"""fit on several files, and on tables that are streamed through DuckDB."""

import errno
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import QUICK, declare, levels, numbers, parse, read, shop_columns, write

from rainbow_search._cli import fit, reading, streaming
from rainbow_search._cli.main import main

STREAMED = ["--memory-limit", "300MB"]


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    shop = rng.integers(50, size=3000)
    return {"row": list(range(3000)), "shop": [f"s{s}" for s in shop], "sales": (shop + rng.random(3000)).tolist()}


@pytest.fixture
def scratch(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("scratch")))
    return Path(tempfile.tempdir)


def test_streaming_reads_and_writes_as_loading_does(run, scratch):
    run.fit("shop.csv", "--output", "loaded.csv")
    expected, loaded = levels(), read("loaded.csv")
    run.fit("shop.csv", "--output", "streamed.csv", *STREAMED)
    streamed = read("streamed.csv")
    assert levels() == expected and list(streamed) == list(loaded)
    assert all(streamed[name] == cells for name, cells in shop_columns().items() if name not in expected)
    assert np.corrcoef(numbers(streamed["city"]), numbers(loaded["city"]))[0, 1] > 0.99
    assert "Reading" in run.err and "Writing" in run.err and not list(scratch.iterdir())
    run.fit("shop.csv", "--quiet", *STREAMED)
    assert run.out == run.err == ""


@pytest.mark.parametrize("name", ["shop.csv.gz", "shop.csv.bz2", "shop.csv.zst"])
def test_a_compressed_file_is_streamed_at_a_smaller_size(run, monkeypatch, name):
    with pa.output_stream(name) as file:
        file.write(Path("shop.csv").read_bytes())
    monkeypatch.setattr(streaming, "_MOST_LOADED_CELLS", Path(name).stat().st_size // 2)
    run.fit(name)
    assert "Reading" in run.err


@pytest.mark.parametrize("table", ["parts", "parts/**/*.parquet"])
@pytest.mark.parametrize("is_partitioned", [False, True])
def test_a_large_folder_is_streamed_in_order(run, small_sample, visits, monkeypatch, table, is_partitioned):
    monkeypatch.setattr(streaming, "_MOST_LOADED_CELLS", 5000)
    for part in range(3):
        (folder := Path("parts", f"site={'abc'[part]}" if is_partitioned else "[1]")).mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(visits).slice(1000 * part, 1000), folder / f"{part}.parquet")
    Path("parts/_SUCCESS").write_text("done")
    assert "3,000 rows" in run.search(table, "--output", "out.parquet") and "Writing" in run.err
    out = pq.read_table("out.parquet").to_pydict()
    assert out["row"] == visits["row"] and np.corrcoef(out["shop"], visits["sales"])[0, 1] > 0.99
    assert levels().get("site") == (set("abc") if is_partitioned else None)
    run("transform", "e.json", table, "--output", "new.parquet")
    new = pq.read_table("new.parquet").to_pydict()
    assert list(new) == list(out) and new["row"] == visits["row"] and np.corrcoef(new["shop"], out["shop"])[0, 1] > 0.99


@pytest.mark.parametrize("options", [[], STREAMED])
def test_files_are_read_in_types_that_hold_them_all(run, visits, options):
    table = pa.table(visits)
    pq.write_table(table[:50].append_column("note", pa.nulls(50)).append_column("n", [[1] * 50]), "1.parquet")
    pq.write_table(table[50:99].append_column("n", [[1.5] * 49]).append_column("note", [["x"] * 49]), "2.parquet")
    run.fit("?.parquet", "--output", "out.parquet", *options)
    assert levels()["note"] == {"x", None} and set(pq.read_table("out.parquet")["n"].to_pylist()) == {1, 1.5}


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize(
    ("odd", "level", "is_told"),
    [
        (pa.array([7, 7]), "7", True),
        (pa.array([7.0, None]), "7", True),
        (pa.array([np.nan, None]), None, False),
        (pa.array([None, None], pa.int64()), None, False),
        (pa.array(["x", "x"]).dictionary_encode(), "x", False),
    ],
)
def test_text_in_one_part_keeps_its_spelling_whatever_the_others_hold(run, order, odd, level, is_told):
    declare(a=["007", "07", level])
    for place, cells in zip(order, [odd, ["007", "07"]], strict=True):
        pq.write_table(pa.table({"a": cells}), f"{place}.parquet")
    assert {"0", "1", "2"} <= set(parse(run("transform", "e.json", "?.parquet"))["a"])
    assert ("Column 'a' is" in run.err) == is_told


def test_whole_numbers_that_floats_would_merge_are_refused(run):
    declare(a=[2**60, 2**60 + 1])
    pq.write_table(pa.table({"a": [2**60 + 1]}), "1.parquet")
    pq.write_table(pa.table({"a": [0.5]}), "2.parquet")
    assert "Column 'a' has another type in 1.parquet" in run.fails("transform", "e.json", "?.parquet")


@pytest.mark.parametrize(
    ("log", "kind"), [("_delta_log/0.json", "Delta"), (".hoodie/1", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_a_table_with_a_log_of_deleted_rows_is_refused(run, log, kind):
    declare(a=["x"])
    for path in Path("t", log), Path("t/day=1/0.parquet"):
        path.parent.mkdir(parents=True)
        pq.write_table(pa.table({"a": ["x"]}), path)
    for table in "t", "t/day=1", "t/*/*.parquet":
        assert kind in run.fails("transform", "e.json", table)
    assert run("transform", "e.json", "t/day=1/0.parquet") == "a\n0\n"


@pytest.mark.parametrize("target_type", [pa.float64(), pa.string()])
def test_streamed_parquet_is_read_as_loaded_parquet_is(run, visits, target_type):
    table = pa.table(visits)[:90]
    more = {"SHOP": ["a", "b", "c"] * 30, "user": pa.array([b"a" * 16, b"b" * 16] * 45, pa.uuid())}
    pq.write_table(pa.table({"shop": table["shop"], "sales": table["sales"].cast(target_type)} | more), "in.parquet")
    for name, options in ("loaded.parquet", []), ("streamed.parquet", STREAMED):
        assert "regression" in run.fit("in.parquet", "--also-encode", "user", "--output", name, *options)
        assert levels()["SHOP"] == set("abc") and len(levels()["user"]) == 2
    assert pq.read_schema("loaded.parquet") == pq.read_schema("streamed.parquet")


def test_small_files_are_loaded_together_and_must_agree(run):
    write("more.csv", dict(reversed(shop_columns().items())))
    assert "240 rows" in run("fit", "shop.csv", "more.csv", "--target", "sales", *QUICK) and "Reading" not in run.err
    assert "would overwrite the input" in run.fails("fit", ".", "--target", "sales", "--output", "shop.csv")
    write("more.csv", {"city": ["Oslo"], "sales": [1]})
    assert "Only one of more.csv and shop.csv has column 'code'" in run.fails("fit", "*.csv", "--target", "sales")
    assert "no CSV, TSV or Parquet file" in run.fails("fit", "*.tsv", "--target", "sales")
    assert "a size such as" in run.fails("fit", "shop.csv", "--target", "sales", "--memory-limit", "4")


def test_late_cells_decide_a_type_too(run, visits, monkeypatch):
    monkeypatch.setattr(reading, "_BATCH_CELLS", 1)
    late = {
        "code": ["1", "2"] * 1499 + ["007", "1"],
        "size": ["1", "2"] * 1499 + ["2.5", ""],
        "note": [""] * 2999 + ["x"],
    }
    run.fit(write("late.csv", visits | late), "--encoding", "utf-8", *STREAMED)
    assert {name: own for name, own in levels().items() if name != "shop"} == {
        "code": {"1", "2", "007"},
        "note": {"x", None},
    }


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [(OSError(errno.ENOSPC, "No space left on device"), 1, "disk is full"), (KeyboardInterrupt(), 130, "Interrupted")],
)
def test_a_failure_leaves_nothing_behind(run, scratch, monkeypatch, capsys, fault, status, message):
    def fail(file, schema, parts, options):
        file.write(str(next(parts)).encode())
        raise fault

    monkeypatch.setattr(fit, "write_table", fail)
    before = set(Path().iterdir())
    outputs = ["--output", "out.csv", "--encoder", "new.json", "--quiet"]
    assert main(["fit", "shop.csv", "--target", "sales", *QUICK, *STREAMED, *outputs]) == status
    assert message in capsys.readouterr().err
    assert set(Path().iterdir()) == before and not list(scratch.iterdir())
