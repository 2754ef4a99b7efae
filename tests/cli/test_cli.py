import csv
import datetime
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import QUICK, N, declare, levels, numbers, parse, read, shop_columns, write

from rainbow_search import PlanEncoder, RainbowEncoder, RainbowSearch
from rainbow_search._cli import fit as fit_command
from rainbow_search._cli import reading
from rainbow_search._cli.main import main


def test_fit_gives_the_librarys_result_and_keeps_other_columns_as_spelled(run):
    shop = shop_columns()
    report = run.search("shop.csv", "--output", "out.csv", "--report", "r.html")
    X = pa.table(
        {
            "city": [city or None for city in shop["city"]],
            "code": shop["code"],
            "price": list(map(float, shop["price"])),
            "member": shop["member"],
            "floor": list(map(int, shop["floor"])),
        }
    )
    search = RainbowSearch(strategies="target_mean", output="order", cv=2, random_state=0, n_jobs=1)
    expected, out = search.fit_transform(X, list(map(float, shop["sales"]))), read("out.csv")
    assert list(out) == list(shop)
    for name in shop:
        assert numbers(out[name]) == expected[name].to_pylist() if name in search.orders_ else out[name] == shop[name]
    assert RainbowEncoder.load("e.json").orders_ == search.orders_
    assert search.orders_["code"] == ["007", "070", "700"]
    assert "Task: regression, 120 rows" in report
    assert "Zürich" in Path("r.html").read_text(encoding="utf-8")
    assert run.err == ""


def test_no_search_gives_the_plan_encoders_result_without_xgboost(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    shop = {name: shop_columns()[name] for name in ("code", "member", "sales")}
    assert "'code', 'member' with no search" in run.fit(write("t.csv", shop), "--output", "out.parquet")
    X = pa.table(shop | {"sales": list(map(float, shop["sales"]))})
    expected = PlanEncoder(random_state=0).fit_transform(X, "sales")
    assert pq.read_table("out.parquet").drop_columns("sales").equals(expected.drop_columns("sales"))


@pytest.mark.parametrize("given", ["--cv 3", "--n-trials 0", "--form auto", "--strategies random", "--report r.html"])
def test_no_search_refuses_the_searchs_options(run, given):
    run("fit", "shop.csv", "--target", "sales", "--no-search", *given.split(), status=2)
    assert f"{given.split()[0]} needs the search" in run.err


def test_drift_has_an_exit_status_of_its_own(run):
    run.fit("shop.csv")
    assert "yes" not in run("drift", "e.json", "shop.csv")
    outage = write("t.csv", shop_columns() | {"code": [""] * N})
    header, city, code, _ = (line.split() for line in run("drift", "e.json", outage, status=3).splitlines())
    assert (city[:2], code[:2], code[header.index("missing_now")]) == (["city", "no"], ["code", "yes"], "100.0%")
    run("drift", "e.json", write("t.csv", {name: [] for name in shop_columns()}), status=1)


def test_drift_is_judged_on_the_whole_table_and_not_on_its_sorted_parts(run):
    for level in "xy":
        write(f"{level}.csv", {"a": level * 200, "sales": range(200)})
    run.fit("?.csv")
    run("drift", "e.json", "?.csv")
    run("transform", "e.json", "?.csv")
    assert run.err == ""
    run("drift", "e.json", "x.csv", status=3)


def test_the_report_names_options(run):
    assert "Raise --max-seconds" in run.search("shop.csv", "--max-seconds", "0", "--report", "r.html")
    assert "Raise --max-seconds" in Path("r.html").read_text(encoding="utf-8")


def test_also_encode_adds_to_the_choice(run):
    run.fit("shop.csv", "--also-encode", "floor,day")
    assert list(levels()) == ["city", "code", "member", "day", "floor"]
    run.fit("shop.csv", "--columns", "city", "--also-encode", "floor", "city")
    assert list(levels()) == ["city", "floor"]
    assert "both --target and --also-encode" in run.fails("fit", "shop.csv", "--target", "day", "--also-encode", "day")


@pytest.mark.parametrize(
    ("target", "options", "task"), [("sales,price", [], "multioutput"), ("floor", ["--task", "poisson"], "poisson")]
)
def test_other_targets(run, target, options, task):
    assert f"Task: {task}" in run.fit("shop.csv", *options, "--output", "out.csv", target=target)
    assert not set(target.split(",")) & set(RainbowEncoder.load("e.json").feature_names_in_)
    assert list(read("out.csv")) == list(shop_columns())


def test_a_wide_encoder_reads_the_spelling_of_unseen_cells(run):
    rng = np.random.default_rng(0)
    ranks = rng.integers(3, size=600)
    titles = [f"{['junior', 'senior', 'chief'][rank]} clerk {rng.integers(500)}" for rank in ranks]
    run.fit(write("t.csv", {"title": titles, "sales": ranks + 0.1 * rng.normal(size=600)}), "--wide")
    new = {"title": ["junior cook", "chief cook", titles[0]]}
    out = parse(run("transform", "e.json", write("new.csv", new)))
    expected = RainbowEncoder.load("e.json").transform(pa.table(new)).to_pydict()
    assert {name: numbers(cells) for name, cells in out.items()} == expected
    assert any(cells[0] != cells[1] for cells in out.values())


def test_roles_are_not_features_and_names_may_hold_commas(run):
    extra = {"a, b": ["u", "v"] * 60, "shop id": [f"s{row // 10}" for row in range(N)], "w": ["1", "2", "3"] * 40}
    write("t.csv", shop_columns() | extra)
    roles = ["--groups", "shop id", "--weights", "w", "--drop", "price,day", "--drop", "member"]
    assert run.fit("t.csv", *roles, "--columns", "a, b,floor", "city", "--output", "out.tsv", "--quiet") == ""
    out = read("out.tsv", delimiter="\t")
    assert list(RainbowEncoder.load("e.json").feature_names_in_) == ["city", "code", "floor", "a, b"]
    assert list(levels()) == ["city", "floor", "a, b"]
    assert levels()["floor"] == {0, 1, 2}
    assert list(out) == ["city", "code", "sales", "floor", "a, b", "shop id", "w"]
    assert (out["shop id"], out["w"], out["code"]) == (extra["shop id"], extra["w"], shop_columns()["code"])


@pytest.mark.parametrize(
    ("saved", "options"),
    [
        ({"delimiter": "\t"}, []),
        ({"delimiter": ";", "quoting": csv.QUOTE_ALL, "encoding": "utf-8-sig"}, []),
        ({"delimiter": "~"}, ["--separator", "~"]),
        ({"encoding": "cp1252"}, ["--encoding", "cp1252"]),
        ({"encoding": "utf-16", "delimiter": "\t"}, ["--encoding", "utf-16", "--separator", "tab"]),
    ],
)
def test_other_dialects_give_the_same_rows(run, saved, options):
    declare(city=["Oslo, N", "Zürich", 'the "Hub"', None])
    out = parse(run("transform", "e.json", write("t.csv", shop_columns(), **saved), *options))
    place = {"Oslo, N": "0", "Zürich": "1", 'the "Hub"': "2", "": "3"}
    assert out == shop_columns() | {"city": [place[city] for city in shop_columns()["city"]]}


def test_decimal_commas_markers_and_title_rows_give_the_clean_encoder(run):
    shop = shop_columns()
    shop["price"][3] = ""
    run.fit(write("clean.csv", shop))
    clean = Path("e.json").read_text(encoding="utf-8")
    shop |= {name: [cell.replace(".", ",") or "?" for cell in shop[name]] for name in ("sales", "price", "city")}
    text = Path(write("t.csv", shop, delimiter=";")).read_bytes()
    Path("t.csv").write_bytes(b"Sales\r\n\r\n" + text + b";;;;;;\r\n")
    command = ["fit", "t.csv", "--target", "sales"]
    assert "--skip-rows 2" in run.fails(*command)
    run.fit("t.csv", "--skip-rows", "2", "--decimal", ",", "--missing", "?", "--output", "out.csv")
    assert run.err == "rainbow-search: warning: Left out 1 empty row of t.csv.\n"
    assert Path("e.json").read_text(encoding="utf-8") == clean
    assert read("out.csv")["price"] == shop["price"]


@pytest.mark.parametrize(
    ("column", "cells", "advice"),
    [
        ("price", ["1.5", "?", "NA"], "Pass --missing '?' --missing NA."),
        ("price", ["1,5", "2", "NA"], "Pass --decimal ',' --missing NA"),
        ("sales", ["1,5", "2,5", "3"], "Pass --decimal ','"),
        ("sales", ["1", "2", "?"], "Pass --missing '?'"),
        ("sales", ["$1,200", "$5", "$70"], "--thousands ','"),
    ],
)
def test_numbers_do_not_become_text_silently(run, column, cells, advice):
    message = run.fails("fit", write("t.csv", shop_columns() | {column: cells * 40}), "--target", "sales")
    assert repr(column) in message
    assert advice in message


def test_doubtful_columns_get_a_warning_each(run):
    odd = {"age": ["about 30", *map(str, range(1, N))], "sum": ["59", "1.787"] * 60, "tea": ["green", "Green "] * 60}
    odd |= {"qty": ["05", *map(str, range(1, N))], "zip": [f"{97 * row:05}" for row in range(N)]}
    run.fit(write("t.csv", shop_columns() | odd | {"doors": ["2", "4", "5more"] * 40}))
    assert [line.split("'")[1] for line in run.err.splitlines()] == ["age", "sum", "qty", "tea"]
    assert levels()["doors"] == {"2", "4", "5more"}


@pytest.mark.parametrize(("cells", "task"), [(["1", "2", "3"], "multiclass"), (["1.0", "2.0", "3.0"], "regression")])
def test_an_integer_target_stays_integer(run, cells, task):
    assert f"Task: {task}" in run.fit(write("t.csv", shop_columns() | {"sales": cells * 40}))


@pytest.mark.parametrize(
    ("cells", "task", "is_told"),
    [
        (["05", *map(str, range(1, N))], "regression", True),
        (["05.5", "12.5", "30.5"] * 40, "regression", True),
        ([f"{code:02}" for code in range(12)] * 10, "multiclass", True),
        (["007", "070", "700"] * 40, "multiclass", False),
        (["01a", "2", "3"] * 40, "multiclass", False),
    ],
)
def test_a_leading_zero_never_changes_the_task_in_silence(run, cells, task, is_told):
    assert f"Task: {task}" in run.fit(write("t.csv", shop_columns() | {"sales": cells}))
    assert (f"'sales' has {cells[0]!r}" in run.err) == is_told


def test_names_and_levels_reach_the_terminal_as_text(run):
    name, cells = "é\x1b[2J\x9b\r\nx", ["a\x1b]0;\x07", "b\u202e", "c"] * 40
    table = write("t.csv", {name: cells, "sales": [0.5, 2.5, 4.5] * 40})
    printed = run.search(table) + run.err + run("drift", "e.json", table)
    assert len(run.out.splitlines()) == 2 and "é\\x1b[2J" in run.out
    printed += run.fails("fit", "\x1b[2J.csv", "--target", "sales")
    assert not set(printed) & set("\x1b\x9b\r\x07\u202e")


def test_a_file_without_a_header(run):
    shop = shop_columns()
    run.fit(write("t.csv", shop, header=False), target="column2")
    assert levels()["column1"] == {"007", "070", "700"}
    assert len(parse(run("transform", "e.json", "t.csv"))["column0"]) == N
    del shop["sales"]
    assert "may have moved" in run.fails("transform", "e.json", write("new.csv", shop, header=False))


def test_csv_parquet_and_sql_agree(run):
    run.fit("shop.csv", "--columns", "city,code,member,day,floor,price")
    encoded = parse(run("transform", "e.json", "shop.csv"))
    database = duckdb.connect()
    database.sql("CREATE SCHEMA s; CREATE TABLE s.shop AS FROM 'shop.csv'; COPY s.shop TO 'shop.parquet'")
    by_sql = database.sql(run("sql", "e.json", "--table", "s.shop")).fetchnumpy()
    run("transform", "e.json", "shop.parquet", "--output", "out.parquet")
    by_parquet = pq.read_table("out.parquet")
    for name, known in levels().items():
        assert len(set(encoded[name])) == len(known)
        assert numbers(encoded[name]) == by_sql[name].tolist() == by_parquet[name].to_pylist()


@pytest.mark.parametrize(
    ("order", "cells"),
    [
        ([7, 2**60 + 1], ["7.0", str(2**60 + 1), str(2**60)]),
        ([0.1, 2.5], ["0.10", " 25e-1", "big"]),
        ([Decimal("0.1"), Decimal("2.5")], ["0.10", "2.5", "3"]),
        ([False, True], ["0", "Yes", "maybe"]),
        ([datetime.date(2024, 1, 2), datetime.date(2024, 2, 1)], ["2024-01-02", "2024-02-01 00:00", "01/02/2024"]),
        ([datetime.datetime(2024, 1, 2), datetime.datetime(2024, 1, 2, 9)], ["2024-01-02", "2024-01-02T09:00", "1"]),
        (["007", "7"], ["007", "7", "07"]),
        (["007", "12"], pa.array([7, 12, 5])),
        (["1", "2"], pa.array([1.0, 2.0, 2.5])),
        (["2024-01-01", "2024-01-02"], pa.array([datetime.date(2024, 1, day) for day in (1, 2, 3)])),
        ([1, 2], pa.array(["1", "2", "x"]).dictionary_encode()),
    ],
)
def test_a_cell_finds_its_level_whatever_the_rest_of_the_file_holds(run, order, cells):
    expected = [0, 1, declare(a=order)["a"]]
    for rows in (slice(0, 3), slice(0, 1), slice(2, 3)):
        if isinstance(cells, list):
            table = write("t.csv", {"a": cells[rows]})
        else:
            pq.write_table(pa.table({"a": cells[rows]}), table := "t.parquet")
        assert numbers(parse(run("transform", "e.json", table))["a"]) == expected[rows]


def test_parquet_keeps_its_types(run):
    kept = {
        "at": pa.array(range(N), pa.timestamp("ns", "Asia/Tokyo")),
        "small": pa.array(range(N), pa.uint8()),
        "tags": pa.array([[1, 2]] * N),
        "money": pa.array([Decimal("1.50")] * N),
        "sales": pa.array(map(float, shop_columns()["sales"])),
    }
    pq.write_table(pa.table({"code": pa.array(shop_columns()["code"]).dictionary_encode(), **kept}), "t.parquet")
    run.fit("t.parquet", "--output", "train.parquet")
    run("transform", "e.json", "t.parquet", "--output", "new.parquet")
    for name in ("train.parquet", "new.parquet"):
        out = pq.read_table(name)
        assert out["code"].type == pa.float32()
        assert out.drop_columns("code").equals(pq.read_table("t.parquet").drop_columns("code"))
    assert parse(run("transform", "e.json", "t.parquet"))["money"] == ["1.50"] * N


def test_extra_outputs_stand_where_the_library_puts_them(run):
    rng = np.random.default_rng(0)
    a, b = rng.integers(4, size=(2, 400))
    X = pa.table({"a": [f"a{i}" for i in a], "b": [f"b{i}" for i in b]})
    search = RainbowSearch(strategies="target_mean", output="rank_hot", cv=2, random_state=0).fit(X, a + b / 2)
    search.encoder_.save("e.json")
    out = parse(run("transform", "e.json", write("t.csv", {"id": range(400), **X.to_pydict()})))
    assert out.pop("id") == list(map(str, range(400)))
    assert len(out) > 2
    assert [(name, numbers(out[name])) for name in out] == list(search.encoder_.transform(X).to_pydict().items())
    clash = write("t.csv", {next(iter(out)): range(400), **X.to_pydict()})
    assert "two columns named" in run.fails("transform", "e.json", clash)


def test_an_encoder_fitted_on_an_array_matches_by_position(run):
    RainbowEncoder({1: ["b", "a"]}).fit(np.array([[1, "a"], [2, "b"]], dtype=object)).save("e.json")
    assert run("transform", "e.json", write("t.csv", {"n": ["01", "2"], "c": "ab"})) == "n,c\n01,1\n2,0\n"
    assert "same order" in run.fails("transform", "e.json", "shop.csv")


def test_batches_keep_every_row_and_warn_once(run, monkeypatch):
    run.fit("shop.csv", "--columns", "code,city")
    monkeypatch.setattr(reading, "_BATCH_CELLS", 1)
    notes = ["plain"] * 24_996 + ["# no comment", "'quoted'", 'late, "quote"', "line\rbreak"]
    new = {"note": notes, "city": ["Atlantis"] * 25_000, "code": (shop_columns()["code"] * 250)[:25_000]}
    run("transform", "e.json", write("t.csv", new), "--output", "out.csv")
    assert read("out.csv")["note"] == notes
    (warning,) = run.err.splitlines()
    assert warning.startswith("rainbow-search: warning: Column 'city' has an unseen level")
    with open("t.csv", "a", newline="") as file:
        file.write("one,too,many,cells\r\n")
    declare(code=["007"])
    assert "Line 25,003 of t.csv" in run.fails("transform", "e.json", "t.csv", "--output", "out.csv")


def test_transform_points_out_likely_misreadings(run):
    unseen = declare(a=["x", None], b=["Oslo", "Rome"])
    table = write("t.csv", {"a": ["?", "x"], "b": ["oslo", "Rome"]})
    assert numbers(parse(run("transform", "e.json", table))["a"]) == [unseen["a"], 0]
    assert "--missing '?'" in run.err
    assert "the level 'Oslo'" in run.err
    assert parse(run("transform", "e.json", table, "--missing", "?"))["a"] == ["1", "0"]


def test_an_encoder_that_refuses_unseen_levels(run):
    RainbowEncoder({"a": [1, 2]}, handle_unknown="error").fit(pa.table({"a": [1, 2]})).save("e.json")
    assert "not seen at fit: 3." in run.fails("transform", "e.json", write("t.csv", {"a": "123"}), "--output", "o.csv")


def test_a_header_alone_gives_a_header(run):
    declare(a=["x"])
    assert run("transform", "e.json", write("t.csv", {"a": [], "b": []})) == "a,b\n"


@pytest.mark.skipif(os.name == "nt", reason="Windows forbids these names")
def test_a_file_name_is_no_pattern(run):
    declare(a=["x", "y"])
    os.mkdir("k=v")
    write("k=v/it's 1 b.csv", {"a": "x", "b": "1"})
    assert run("transform", "e.json", write("k=v/it's [1] *.csv", {"a": "y", "b": "2"})) == "a,b\n1,2\n"


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"", "is empty"),
        (b"a,sales\n", "no rows"),
        (b"a,sales\n\xe9,1\n", "--encoding"),
        (b"a,sales\nx,1\ny,2,3\nz,4\n", "Line 3 of t.csv"),
        (b"a,sales\nx,1\ny,2\nz,4,5\n", "Line 4 of t.csv"),
        (b"a,sales\n1,1\n2,2\n", "--columns"),
        (b"x,1\ny,2\n", "--header"),
    ],
)
def test_bad_files(run, content, advice):
    Path("t.csv").write_bytes(content)
    assert advice in run.fails("fit", "t.csv", "--target", "sales")


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--target", "Sale"], "Did you mean 'sales'?"),
        (["--drop", "price,membr"], "Did you mean 'member'?"),
        (["--columns", "sales"], "both --target and --columns"),
        (["--strategies", "targetmean"], "Did you mean 'target_mean'?"),
        (["--task", "binary", "--target", "floor"], "--task multiclass"),
        (["--weights", "city"], "'city' must hold numbers"),
        (["--cv", "1"], "--cv: must be at least 2"),
        (["--encoding", "klingon"], "no text encoding"),
        (["--encoding", "ascii"], "is not ascii text"),
    ],
)
def test_bad_options(run, options, advice):
    assert advice in run.fails("fit", "shop.csv", "--target", "sales", *options)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--output", "./shop.csv"], "overwrite the input"),
        (["--encoder", "link.csv"], "overwrite the input"),
        (["--encoder", "x", "--report", "x"], "overwrite the --encoder file"),
        (["--report", "absent/r.html"], "does not exist"),
        (["--report", "."], "not a regular file"),
        (["--output", "out.xlsx"], ".parquet"),
    ],
)
def test_outputs_are_checked_before_the_search(run, monkeypatch, options, advice):
    os.link("shop.csv", "link.csv")
    monkeypatch.delattr(fit_command, "RainbowSearch")
    assert advice in run.fails("fit", "shop.csv", "--target", "sales", *options)


def test_transform_errors(run):
    declare(cities=["x"])
    assert "Did you mean 'city'?" in run.fails("transform", "e.json", "shop.csv")
    assert "not a saved encoder" in run.fails("transform", "shop.csv", "e.json")
    assert "absent.csv does not exist" in run.fails("transform", "e.json", "absent.csv")
    assert "absent.json: No such file" in run.fails("sql", "absent.json", "--table", "t")
    assert "not a Parquet file" in run.fails("transform", "e.json", write("t.parquet", shop_columns()))


@pytest.mark.parametrize(("error", "status"), [(OSError("Disk full."), 1), (KeyboardInterrupt(), 130)])
def test_a_late_failure_leaves_no_output(run, monkeypatch, capsys, error, status):
    def fail(file, *_):
        file.write(b"half")
        raise error

    monkeypatch.setattr(fit_command, "write_table", fail)
    outputs = ["--encoder", "e.json", "--report", "r.html", "--output", "out.csv"]
    assert main(["fit", "shop.csv", "--target", "sales", *QUICK, *outputs]) == status
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert os.listdir() == ["shop.csv"]


@pytest.mark.parametrize(
    ("order", "spelt"),
    [
        (["a", "b, c", "-d", None], ["b, c", "-d", ""]),
        (["a", "", "007"], ["", "007"]),
        ([1, 7, -2], ["007", "-2.0"]),
        ([datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)], ["2024-01-02"]),
    ],
)
def test_forget_deletes_levels_as_a_file_spells_them(run, order, spelt):
    declare(c=order)
    run("forget", "e.json", "c", "--output", "new.json", "--", *spelt)
    assert levels() == {"c": set(order)} and levels("new.json") == {"c": {order[0]}} and run.err == ""
    run("forget", "e.json", "c", "--", *spelt)
    assert Path("e.json").read_bytes() == Path("new.json").read_bytes()
    run("forget", "e.json", "c", "--", *spelt)
    assert "has no level" in run.err and levels() == {"c": {order[0]}}
    assert "Name one of 'c'" in run.fails("forget", "e.json", "d", "x")


def test_exact_names(run):
    declare(city=["x"])
    command = ["sql", "e.json", "--table", "shops", "--dialect", "snowflake"]
    assert '"shops"' in run(*command, "--exact-names") and '"shops"' not in run(*command)


def test_without_the_extra(run, monkeypatch):
    declare(a=["x"])
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert "pip install" in run.fails("transform", "e.json", "shop.csv")
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t AS SELECT 'x' AS a")
        assert database.execute(run("sql", "e.json", "--table", "t", "--dialect", "sqlite")).fetchall() == [(0,)]


def test_transform_and_sql_need_no_search_or_frame_library_and_survive_a_closed_pipe(run):
    declare(a=["x"])
    write("t.csv", {"a": "x" * 100_000, "b": range(100_000)})
    script = """
import runpy, sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("xgboost", "optuna", "pandas", "polars"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
from rainbow_search._cli.main import main
assert main(["sql", "e.json", "--table", "t"]) == 0
sys.argv[1:] = ["transform", "e.json", "t.csv"]
runpy.run_module("rainbow_search", run_name="__main__")
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"0,5\n" in iter(process.stdout.readline, b"")
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141
