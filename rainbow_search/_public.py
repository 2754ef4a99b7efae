"""Gives a public class its public module."""

import sys
from abc import ABCMeta
from typing import Any

_SOURCE_READERS = ("inspect", "dataclasses", "typing")


class PubliclyNamed(ABCMeta):
    """Pickles and skops record a class's ``__module__``, and private modules may move, so they get the public one.

    Setting that attribute would not do: the standard library reads it too, to find the class's source.
    """

    def __getattribute__(cls, name: str) -> Any:
        value = super().__getattribute__(name)
        if name != "__module__" or sys._getframe(1).f_globals.get("__name__") in _SOURCE_READERS:
            return value
        package = value.partition("._")[0]
        is_ours = package.partition(".")[0] == __package__
        return package if is_ours and cls.__name__ in getattr(sys.modules[package], "__all__", ()) else value
