"""Every public name explains itself where people look, and docs/api.md agrees with it."""

import inspect
import re
from pathlib import Path

import pytest

import rainbow_search
from rainbow_search import plots, strategies, theory
from rainbow_search._report.report import Report

API = (Path(__file__).parent.parent / "docs" / "api.md").read_text(encoding="utf-8")
MODULES = rainbow_search, strategies, theory, plots
NAMED = [getattr(module, name) for module in MODULES for name in module.__all__]
PUBLIC = [Report, *(each for each in NAMED if not inspect.ismodule(each))]
MADE_FOR_YOU = Report, rainbow_search.Plan, strategies.Sample


def methods(kind):
    """Those that it has from this package. One that overrides another is described there."""
    found = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("rainbow_search"):
            for name, member in vars(base).items():
                member = inspect.unwrap(getattr(member, "__func__", member))
                is_ours = inspect.isfunction(member) and member.__module__.startswith("rainbow_search")
                if is_ours and not name.startswith("_"):
                    found.setdefault(name, member)
    return found


def arguments(thing):
    if thing in MADE_FOR_YOU or (inspect.isclass(thing) and issubclass(thing, Warning)):
        return []
    return [name for name in inspect.signature(thing).parameters if name not in ("self", "cls")]


# A strategy's hooks and a sample's members are for those who write one, whom docs/writing-a-strategy.md serves.
USED = [kind for kind in filter(inspect.isclass, PUBLIC) if kind.__name__ not in strategies.__all__]
METHODS = list(dict.fromkeys(method for kind in USED for method in methods(kind).values()))
METHODS += [strategies.Strategy.scores, strategies.Strategy.with_settings]


@pytest.mark.parametrize("thing", PUBLIC + METHODS, ids=lambda thing: thing.__qualname__)
def test_docstring_has_the_arguments_the_result_and_an_example(thing):
    text = inspect.cleandoc(thing.__doc__)
    described = re.findall(r"\w+", " ".join(re.findall(r"^(\w[\w, ]*) : ", text, re.M)))
    assert set(arguments(thing)) <= set(described)
    assert "Examples\n--------\n>>> " in text
    if inspect.isfunction(thing) and thing.__annotations__["return"] not in (None, "None"):
        assert "Returns\n-------\n" in text


@pytest.mark.parametrize("thing", PUBLIC[1:] + METHODS[:-2], ids=lambda thing: thing.__qualname__)
def test_api_page_names_it_and_its_arguments(thing):
    in_code = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", API))))
    assert {thing.__name__, *arguments(thing)} <= in_code


def test_api_page_lists_no_argument_that_is_gone():
    for kind in rainbow_search.RainbowSearch, rainbow_search.PlanEncoder:
        table = re.search(rf"## {kind.__name__}\n.*?\| Argument.*?\n\n", API, re.S)[0]
        listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (.*?) \|", table, re.M)))
        assert sorted(listed) == sorted(arguments(kind))
