"""The words of ``scales.toml``, and how to find them in a text."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any


class Phrases:
    """Phrases with a meaning each. A key of ``meanings`` lists phrases that mean the same, with commas between."""

    def __init__(self, meanings: Mapping[str, Any]) -> None:
        pairs = [(phrase.strip(), meaning) for phrases, meaning in meanings.items() for phrase in phrases.split(",")]
        self._meanings = {phrase.replace(" ", ""): meaning for phrase, meaning in pairs}
        longest_first = sorted((phrase for phrase, _ in pairs), key=len, reverse=True)
        choices = "|".join(re.escape(phrase).replace(r"\ ", " ?") for phrase in longest_first)
        self._pattern = re.compile(rf"(?<!\w)(?:{choices})(?!\w)")

    def get(self, phrase: str) -> Any:
        return self._meanings.get(phrase.replace(" ", ""))

    def take(self, text: str) -> tuple[list[Any], str]:
        """The meanings of the phrases in the text, and the text without them."""
        found = self._pattern.findall(text)
        return [self.get(phrase) for phrase in found], self._pattern.sub("", text) if found else text

    def replace(self, text: str) -> str:
        return self._pattern.sub(lambda match: self.get(match[0]), text)


@cache
def vocabulary() -> dict[str, Any]:
    words = tomllib.loads(files(__package__).joinpath("scales.toml").read_text(encoding="utf-8"))
    for name in "bounds", "numbers":
        words[name] = Phrases({phrases: meaning for meaning, phrases in words[name].items()})
    for name in "stress", "shifts":
        words[name] = Phrases(words[name])
    return words | {"units": list(map(Phrases, words["units"])), "outside": Phrases({words["outside"]: True})}
