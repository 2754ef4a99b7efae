"""Files as people have them, and the manners of writing."""

import csv
import datetime
import gzip
import os
import re
import shlex
import signal
import stat
import struct
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from commands import QUICK, N, declare, levels, parse, read, shop_columns, write
from hypothesis import given
from hypothesis import strategies as st

from rainbow_search import RainbowEncoder
from rainbow_search._cli.arguments import make_parser
from rainbow_search._cli.column_types import ColumnType
from rainbow_search._cli.parts import Parts

ROWS = 500  # past the lines from which the separator and the header are detected
CLEAN = "a,b,c\n" + "".join(f"x,{row},z\n" for row in range(ROWS))


def rows_of(path, *options):
    parts = Parts(make_parser().parse_args(["transform", "e.json", str(path), *options]))
    return pa.Table.from_batches(parts.batches(), parts.schema).to_pydict()


def spoilt(row, line):
    return CLEAN.replace(f"\nx,{row},z\n", f"\n{line}\n")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (" \n" + spoilt(1, "   \nx,1,z"), []),
        (spoilt(400, "x,400,z,,\n\t \n") + " ", []),
        (CLEAN.replace("\n", "\r\n", 400).replace("\r\n", "\r", 9), []),
        ("\ufeff" + CLEAN.replace(",z", ', "z"'), []),
        (CLEAN.replace(",", ", "), []),
        (CLEAN.replace(",", "; ").replace("a; b; c", "a;b;c"), []),
        (CLEAN.replace(",", " "), ["--separator", " "]),
        (" " + CLEAN.replace(",", "   ").replace("\n", " \n "), ["--separator", " "]),
        ('"Title\n\n' + CLEAN, ["--skip-rows", "1"]),
    ],
    ids=[
        "early spaces",
        "late spaces",
        "line ends",
        "padded quotes",
        "padded",
        "padded rows",
        "spaces",
        "lined up",
        "title",
    ],
)
def test_untidy_text_gives_the_clean_rows(tmp_path, text, options):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert rows_of(tmp_path / "t.csv", *options) == {
        "a": ["x"] * ROWS,
        "b": list(map(str, range(ROWS))),
        "c": ["z"] * ROWS,
    }


@pytest.mark.parametrize("row", [5, 400])
@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("x,1," + "z" * 2_000_001, "starts a cell of more than 2,000,000"),
        ('x,1,"z', "has a quote that is not closed"),
        ('x,1,"say "hi" now"', "has a quote that is not closed"),
        ("x,1", "has 2 cells"),
    ],
    ids=["long cell", "open quote", "stray quote", "short line"],
)
def test_a_bad_line_is_named_by_its_number(tmp_path, row, line, fault):
    limit = csv.field_size_limit()
    (tmp_path / "t.csv").write_bytes(spoilt(row, line).replace("x,2,z\n", "x,2,z\n\n\n").encode())
    with pytest.raises(ValueError, match=f"Line {row + 4:,} of .* {fault}"):
        rows_of(tmp_path / "t.csv")
    assert csv.field_size_limit() == limit


@given(st.lists(st.lists(st.text('a ,;"\n\r\té=', max_size=4), min_size=2, max_size=2), max_size=5))
def test_any_cells_come_back_as_written(tmp_path_factory, rows):
    columns = {"n": ["1"] * len(rows), "p": [p for p, _ in rows], "two\nlines": [q for _, q in rows]}
    path = write(tmp_path_factory.getbasetemp() / "t.csv", columns)
    assert rows_of(path) == {name: [cell or None for cell in cells] for name, cells in columns.items()}


@pytest.mark.parametrize("text", [CLEAN, "a,b\nx,1\n"], ids=["long", "short"])
def test_files_that_were_joined_lose_their_repeated_headers(run, text):
    Path("t.csv").write_text(f"\ufeff{text}" * 3, encoding="utf-8")
    declare(a=["x"])
    n_rows = text.count("\n") - 1
    assert parse(run("transform", "e.json", "t.csv"))["a"] == ["0"] * 3 * n_rows
    (warning,) = run.err.splitlines()
    assert f"Line {n_rows + 2} of t.csv repeats the header" in warning
    Path("t.csv").write_text("a\nx\na\n")
    assert rows_of("t.csv") == {"a": ["x", "a"]}


@pytest.mark.parametrize("cell", ['"Big" shop', '"12 inch'])
def test_a_tsv_file_may_have_no_quoting(run, cell):
    cells = ['"plain"'] * ROWS + [cell]
    Path("t.tsv").write_text("n\tshop\n" + "".join(f"1\t{each}\n" for each in cells))
    assert rows_of("t.tsv")["shop"] == cells
    cells.append("two\tcells\non three\nlines")
    assert rows_of(write("t.tsv", {"n": [1] * len(cells), "shop": cells}, delimiter="\t"))["shop"] == cells


def test_spaces_that_are_no_padding_are_kept(run):
    Path("t.csv").write_text("a,b,c\nx, y,1\nx,y,2\n")
    assert rows_of("t.csv")["b"] == [" y", "y"]


def test_a_padded_file_finds_levels_that_were_fitted_with_their_spaces(run):
    declare(b=[" x", " y"])
    Path("t.csv").write_text("a, b\n1, y\n")
    assert run("transform", "e.json", "t.csv") == "a,b\n1,1\n"


@pytest.mark.parametrize(
    "text",
    [
        "a,A, a ,,a_1\n1,2,3,4,5\n",
        "x,1\ny,2\n",
        "a,b\nx,y\n",
        "no,b\n1,x\n2,y\n",
        "yes;x\nno;y\n",
        "2024-01-31|x\n2024-02-01|y\n",
        "1\t" * 10 + "1\n",
        "a\n" + "x\n" * 20,
    ],
)
def test_columns_are_named_as_duckdb_names_them(run, text):
    Path("t.csv").write_text(text)
    assert list(rows_of("t.csv")) == duckdb.connect().read_csv("t.csv").columns


def test_a_blank_or_a_marker_says_nothing_about_the_header(run):
    Path("t.csv").write_text(",city,missing\n0,x,1\n1,y,2\n")
    assert list(rows_of("t.csv")) == ["column0", "city", "missing"]
    Path("t.csv").write_text("?,x,1\n1,y,?\n2,y,3\n")
    assert rows_of("t.csv")["column1"] == ["x", "y", "y"]


@pytest.mark.parametrize("separator", ",\t")
def test_a_header_that_leaves_out_the_row_labels_is_refused(run, separator):
    pd.DataFrame(shop_columns()).to_csv("t.csv", index_label=False, sep=separator)
    assert "row labels" in run.fails("fit", "t.csv", "--target", "sales")
    Path("t.csv").write_bytes(separator.encode() + Path("t.csv").read_bytes())
    run.fit("t.csv")
    assert list(levels()) == ["city", "code", "member"]


def test_dates_in_any_spelling_are_no_levels_unless_named(run):
    days = pd.date_range("2022-01-01 09:30", periods=N)
    spellings = ["%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a, %d %b %Y %H:%M:%S GMT", "%m/%d/%Y %I:%M %p", "%d.%m.%Y"]
    spellings += ["%d%b%Y", "%a %b %d %H:%M:%S %Y", "%d/%b/%Y:%H:%M:%S +0000"]
    dates = {f"day{place}": days.strftime(spelling) for place, spelling in enumerate(spellings)}
    no_dates = {"month": days.strftime("%B"), "part": ["45-13-77", "12-11-10"] * (N // 2)}
    run.fit(write("t.csv", {"sales": shop_columns()["sales"]} | dates | no_dates), "--also-encode", "day0")
    assert list(levels()) == ["day0", "month", "part"]


def test_formulas_without_values_are_pointed_out(run):
    declare(a=["x"])
    book = openpyxl.Workbook()
    for row in ["a", "b"], ["x", "one_x000D_two"], ["x", None]:
        book.active.append(row)
    book.save("t.xlsx")
    assert parse(run("transform", "e.json", "t.xlsx"))["b"] == ["one\rtwo", ""] and run.err == ""
    book.active.append(["x", "=1+1"])
    book.save("t.xlsx")
    run("transform", "e.json", "t.xlsx")
    (warning,) = run.err.splitlines()
    assert "formulas that were never computed, such as in B4" in warning


@pytest.mark.parametrize("name", ["t.csv.gz", "T.CSV.GZ"])
def test_compressed_and_truncated_files(tmp_path, name):
    path, packed = tmp_path / name, gzip.compress(CLEAN.encode(), 1)
    path.write_bytes(packed)
    assert len(rows_of(path)["a"]) == ROWS
    path.write_bytes(packed[:-100])
    with pytest.raises(ValueError, match="Can't read"):
        rows_of(path)


def test_a_blank_line_is_a_row_of_a_single_column(run):
    declare(a=["x", None])
    Path("t.csv").write_text("a\nx\n\nx\n")
    assert run("transform", "e.json", "t.csv") == "a\n0\n1\n0\n"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.replace(",", " "),
        lambda text: "Sales in May,,\n,,\n" + text,
        lambda text: "sep=,\n" + text,
        lambda text: re.sub(r",(\d)(\d{3}),", r',"\1,\2",', text),
    ],
    ids=["spaces", "padded title", "sep line", "thousands"],
)
def test_a_refusals_advice_works(run, spoil):
    text = "city,size,sales\n" + "".join(f"c{row % 3},{1000 + 37 * row},{row % 3 + row / 500}\n" for row in range(N))
    Path("t.csv").write_text(text)
    run.fit("t.csv")
    clean = Path("e.json").read_text()
    Path("t.csv").write_text(spoil(text))
    advice = re.findall(r"--[a-z-]+ (?:'.'|\d+)", run.fails("fit", "t.csv", "--target", "sales"))[-1]
    run.fit("t.csv", *shlex.split(advice))
    assert Path("e.json").read_text() == clean and run.err == ""


@pytest.mark.parametrize(
    ("cells", "decimal", "values"),
    [
        (["−5", "(5)", "5-", "+5", " ", "–7"], ".", [-5, -5, -5, 5, None, -7]),
        (["6,300", "1,234,567", "1,00,000"], ".", [6300, 1234567, 100000]),
        (["$6,300.50", "($5)", "-$5", "$-.5", "1e−3"], ".", [6300.5, -5, -5, -0.5, 0.001]),
        (["1\u202f234,5 €", "1.234,5", "12 %", "1'000"], ",", [1234.5, 1234.5, 12, 1000]),
    ],
)
def test_formatted_numbers_are_numbers_unless_named(cells, decimal, values):
    options = make_parser().parse_args(["fit", "t.csv", "--target", "y", "--decimal", decimal])
    for kind, expected in ("feature", values), ("target", values), ("levels", cells):
        assert ColumnType("x", kind, options).read(pa.array(cells)).to_pylist() == expected


@pytest.mark.parametrize("ids", [[2**63 - 1, 2**63 - 2], [10**20 - 1, 10**20 - 2], [10**19 + 1, 10**19, "1.0"]])
def test_long_ids_stay_distinct(run, ids):
    cells = (list(map(str, ids)) * N)[:N]
    run.fit(write("t.csv", shop_columns() | {"id": cells}), "--columns", "id")
    assert len(set(parse(run("transform", "e.json", "t.csv"))["id"])) == len(levels()["id"]) == len(ids)
    assert "regression" not in run.fit("t.csv", "--task", "classification", target="id")


@pytest.mark.parametrize("name", [None, "customer"])
def test_a_stored_index_is_no_feature_and_stays_an_index(run, name):
    frame = pd.read_csv("shop.csv").set_axis(pd.Index([f"r{row}" for row in range(N)], name=name))
    frame.to_parquet("t.parquet")
    run.fit("t.parquet", "--output", "train.parquet")
    assert set(RainbowEncoder.load("e.json").feature_names_in_) == set(frame) - {"sales"}
    out = pd.read_parquet("train.parquet")
    assert list(out) == list(frame) and out.index.equals(frame.index) and out["city"].dtype == np.float32
    assert list(parse(run("transform", "e.json", "t.parquet"))) == [*frame, *filter(None, [name])]


def test_row_labels_in_a_text_file_are_no_feature(run):
    run.fit(write("t.csv", {"": range(N)} | shop_columns()), "--output", "out.csv")
    assert "column0" not in Path("e.json").read_text(encoding="utf-8") and len(read("out.csv")["column0"]) == N


def test_a_separator_at_the_end_of_each_line_adds_no_feature(run):
    run.fit(write("t.csv", shop_columns() | {"": [""] * N}))
    assert list(levels()) == ["city", "code", "member"]


def test_a_workbook_gives_what_its_csv_gives(run):
    shop = shop_columns() | {"price": [repr(1e-12 * row) for row in range(N)], "note": [""] * (N - 1) + ["last"]}
    run.fit(write("t.csv", shop), "--output", "expected.csv")
    expected = Path("e.json").read_text(encoding="utf-8")
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data 2024")
    types = {"sales": float, "price": float, "floor": int, "day": datetime.date.fromisoformat}
    cells = [[types.get(name, str)(cell) if cell else None for cell in shop[name]] for name in shop]
    for row in [["Sales"], [], list(shop), *zip(*cells, strict=True), []]:
        sheet.append(row)
    book.save("t.xlsx")
    command = ["fit", "t.xlsx", "--target", "sales"]
    assert "'Read me'" in run.fails(*command) and "Did you mean 'Data 2024'?" in run.fails(*command, "--sheet", "data")
    assert "--skip-rows 2" in run.fails(*command, "--sheet", "Data 2024")
    run.fit("t.xlsx", "--sheet", "Data 2024", "--skip-rows", "2", "--output", "out.csv")
    assert Path("e.json").read_text(encoding="utf-8") == expected
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), pd.read_csv("expected.csv"), atol=0)
    Path("t.xlsx").write_bytes(Path("t.xlsx").read_bytes()[:999])
    assert "damaged" in run.fails(*command)


def test_formulas_are_kept_with_one_warning_or_escaped(run):
    declare(a=["x"])
    risky, safe = ["=1+1", "@SUM(A1)", "+A1", "-2+3", "\t=1"], ["-5", "+1,5", "-", "-$5", "-1e-3"]
    write("t.csv", {"a": "x" * 25_000, "note": risky * 5000, "=n": safe * 5000})
    assert parse(run("transform", "e.json", "t.csv"))["note"] == risky * 5000
    assert [line.split("'")[1] for line in run.err.splitlines() if "--escape-formulas" in line] == ["=n", "note"]
    out = parse(run("transform", "e.json", "t.csv", "--escape-formulas"))
    assert (out["note"][-5:], out["'=n"][-5:], run.err) == (["'" + cell for cell in risky], safe, "")


@pytest.mark.parametrize("sign", "=+-@")
def test_a_generated_name_starts_no_formula(run, sign):
    pd.DataFrame({f"{sign}c": list("abc") * 20, "y": [1.0, 2, 4] * 20}).to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "y", *QUICK, "--form", "rank_hot", "--output", "o.csv", "--quiet")
    assert [name[0] for name in pd.read_csv("o.csv")] == ["_", "_", "y"]


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400])
def test_replaced_files_keep_their_permissions(run, mode):
    for name in "e.json", "r.html", "out.csv":
        Path(name).touch()
        Path(name).chmod(mode)
    run.search("shop.csv", "--report", "r.html", "--output", "out.csv")
    assert {stat.S_IMODE(os.stat(name).st_mode) for name in ("e.json", "r.html", "out.csv")} == {mode}
    RainbowEncoder.load("e.json").save("n" * 250)
    assert os.stat("n" * 250).st_mode == os.stat("shop.csv").st_mode


@pytest.mark.parametrize(("holder", "kind"), [("e.json", "access"), (".", "default")])
def test_a_replaced_file_keeps_its_acl_and_gets_none_from_its_folder(run, holder, kind):
    def access():
        return os.stat("e.json").st_mode, {name: os.getxattr("e.json", name) for name in os.listxattr("e.json")}

    Path("e.json").touch(0o640)
    os.utime("e.json", (0, 0))
    anyone = 0xFFFFFFFF  # user::rw- user:12345:r-- group::--- mask::r-- other::---
    entries = [(1, 6, anyone), (2, 4, 12345), (4, 0, anyone), (16, 4, anyone), (32, 0, anyone)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(holder, f"system.posix_acl_{kind}", acl)
    except (OSError, AttributeError):
        pytest.skip("needs POSIX ACLs")
    before = access()
    run.fit("shop.csv")
    assert access() == before and os.stat("e.json").st_mtime > 0


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="only root can give a file to any group")
def test_a_group_that_cannot_be_kept_hands_its_access_to_no_other(run, monkeypatch):
    Path("e.json").touch(0o640)
    os.chown("e.json", -1, 12345)
    monkeypatch.delattr(os, "chown")
    declare(a=["x"])
    assert stat.S_IMODE(os.stat("e.json").st_mode) == 0o600


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_earlier_file_and_no_other(run, number):
    declare(a=["x"])
    Path("t.csv").write_text(CLEAN + CLEAN[6:] * 6000)
    Path("out.csv").write_text("earlier")
    before = set(os.listdir())
    command = [sys.executable, "-m", "rainbow_search", "transform", "e.json", "t.csv", "--output", "out.csv"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not any(os.path.getsize(name) for name in set(os.listdir()) - before):
            time.sleep(0.01)
        process.send_signal(number)
        assert process.stderr.read() == b"rainbow-search: error: Interrupted.\n"
    assert process.returncode == 128 + number
    assert set(os.listdir()) == before and Path("out.csv").read_text() == "earlier"


def test_a_fraction_is_one_level_in_files_of_either_precision(run):
    for name, dtype in ("1.parquet", "f4"), ("2.parquet", "f8"):
        pd.DataFrame({"rate": np.resize([0.1, 0.2], N).astype(dtype), "sales": np.arange(N) / 7}).to_parquet(name)
    run.fit("?.parquet", "--also-encode", "rate")
    assert levels()["rate"] == {0.1, 0.2}


def test_timestamps_with_a_zone_are_refused_if_the_fit_had_none(run):
    declare(at=[pd.Timestamp("2024-01-01 09:00").to_pydatetime()])
    assert "time zone" in run.fails(
        "transform", "e.json", write("t.csv", {"at": ["2024-01-01 09:00+00:00"]}), "--header"
    )


def test_an_unseen_code_is_placed_by_its_spelling_whatever_type_the_file_gives_it(run):
    rng = np.random.default_rng(0)
    region, branch = rng.integers(4, size=2000), rng.integers(400, size=2000)
    codes = [f"{a}{a}{b:03}" for a, b in zip(region, branch, strict=True)]
    run.fit(write("t.csv", {"zip": codes, "sales": region % 2 * 5 + rng.normal(size=2000)}), "--wide")
    pd.DataFrame({"zip": [11999, 22999]}).to_parquet("new.parquet")
    from_text = parse(run("transform", "e.json", write("new.csv", {"zip": ["11999", "22999"]})))
    assert any(first != second for first, second in from_text.values())
    assert parse(run("transform", "e.json", "new.parquet")) == from_text


def test_one_mark_is_not_both_the_decimal_and_the_thousands(run):
    assert "can't be both marks" in run.fails("fit", "shop.csv", "--target", "sales", "--thousands", ".")
