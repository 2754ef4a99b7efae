import os
import shutil
import socket
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

# Idle OpenMP threads spin by default, and starve the other test process. This must precede the imports.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

import numpy as np
import pandas as pd
import polars as pl
import pytest
from commands import Command, shop_columns, write
from engines import any_engine, either_size, engine, small_sample  # noqa: F401
from hypothesis import settings

from rainbow_search import RainbowSearch

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

FRAMES = {
    "pandas": pd.DataFrame,
    "nullable": lambda data: pd.DataFrame(data).convert_dtypes(),
    "polars": lambda data: pl.DataFrame(data, strict=False),
}


@pytest.fixture(params=FRAMES)
def frame(request):
    """Makes a frame of each flavour from a dict of lists."""
    return FRAMES[request.param]


@pytest.fixture(scope="session")
def shops():
    """Sales that depend on a city, a shop with a long tail, a pair of columns, and a number."""
    rng, n = np.random.default_rng(0), 1800
    city, shop = rng.integers(12, size=n), rng.zipf(1.3, n) % 300
    day, colour, size = rng.integers(7, size=n), rng.integers(9, size=n), rng.normal(size=n)
    y = rng.normal(size=12)[city] + rng.normal(size=300)[shop] + 1.5 * rng.normal(size=(7, 9))[day, colour] + size
    X = pd.DataFrame(
        {
            "city": [None if c == 0 else f"city {c}" for c in city],
            "size": size,
            "shop": [f"s{s}" for s in shop],
            "day": [f"d{d}" for d in day],
            "colour": [f"c{c}" for c in colour],
        }
    )
    return X, y + 0.3 * rng.normal(size=n)


@pytest.fixture(scope="session")
def new_shops(shops):
    """Known rows, then rows with unseen levels and with missing values that the fit never had."""
    odd = {"city": ["Atlantis", None, "city 3"], "shop": ["s1", "new", None], "day": ["d9", "d1", None]}
    return pd.concat([shops[0].head(60), pd.DataFrame(odd | {"size": 0.0, "colour": "c2"})], ignore_index=True)


@pytest.fixture(scope="session")
def default_search(shops):
    return RainbowSearch(random_state=0, verbose=0).fit(*shops)


@pytest.fixture(scope="session")
def wide_search(shops):
    return RainbowSearch(max_orders=3, max_pairs=2, random_state=0, verbose=0).fit(*shops)


def require(is_installed, what):
    """CI sets REQUIRE_ENGINES, so that nothing is skipped there."""
    if not is_installed:
        (pytest.fail if os.environ.get("REQUIRE_ENGINES") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    require(find_spec("pyspark") and shutil.which("java"), "Java and the extra 'test-engines'")
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    options = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # short queries never repay more compiling
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with SparkSession.builder.master("local[2]").config(map=options).getOrCreate() as session:
        yield session


@pytest.fixture(scope="session")
def postgres():
    """A connection to a server of our own, whose text sorts by the rules of English."""
    programs = [*Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), shutil.which("pg_ctl")]
    require(find_spec("psycopg") and programs[0], "PostgreSQL and the extra 'test-engines'")
    import psycopg

    user = "postgres" if os.name == "posix" and os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        free.close()
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [programs[0], "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        control("init", "-o", "-U test -A trust -E UTF8 --no-sync --locale=C --locale-provider=icu --icu-locale=en-US")
        control("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F -c jit=off")
        try:
            with psycopg.connect(host="127.0.0.1", port=port, user="test", dbname="postgres", autocommit=True) as own:
                yield own
        finally:
            control("stop", "-m", "immediate")


@pytest.fixture(scope="session")
def bigquery():
    """Gives the rows of a query in ZetaSQL, the open implementation of BigQuery's language."""
    require(find_spec("zetasql"), "the extra 'test-engines'")
    import wasmtime
    from zetasql import api, types

    def quick_to_start():
        """It is WebAssembly, and compiling it takes most of a minute. So keep the result between runs."""
        config = wasmtime.Config()
        config.cranelift_opt_level, config.cache = "none", True
        return config

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("zetasql.core.wasm_client.Config", quick_to_start)
        language = types.LanguageOptions.maximum_features()
    collation = [
        each for each in types.LanguageFeature if each.name.endswith(("COLLATION_SUPPORT", "ANNOTATION_FRAMEWORK"))
    ]
    language.enabled_language_features = [*language.enabled_language_features, *collation]
    language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
    functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
    catalog = api.CatalogBuilder("empty").with_builtin_functions(functions).build()

    def execute(query):
        builder = api.PreparedQuery.builder().set_sql(query).set_catalog(catalog)
        with builder.set_analyzer_options(types.AnalyzerOptions(language_options=language)).prepare() as prepared:
            rows = prepared.execute().to_proto().content.table_data.row
            values = [[next((value for _, value in cell.ListFields()), None) for cell in row.cell] for row in rows]
            return pl.DataFrame(values, [c.name for c in prepared.columns], orient="row", infer_schema_length=None)

    return execute


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command line in a folder that holds shop.csv."""
    monkeypatch.chdir(tmp_path)
    write("shop.csv", shop_columns())
    return Command(capsys)
