# SPDX-License-Identifier: GPL-2.0
"""What is an item, what is a null, and what is neither.

The C part knows bytes, str and plain integers of 64 bits by itself, and asks here about the rest.
"""
import math
import operator
import sys
from numbers import Integral
from typing import TYPE_CHECKING, NoReturn, SupportsIndex, Union

if TYPE_CHECKING:
    from uuid import UUID

Field = Union[bytes, str, SupportsIndex, "UUID"]
Item = Union[Field, tuple[Field, ...]]
Row = Union[Field, tuple[Union[Field, None], ...], None]

_FLOAT = "a float has no one text: cast to integers (with nulls in pandas, 'Int64') or to strings"
_BOOL = "a bool is usually a mask, given in place of the column: if not, cast it to an integer"
_OTHER = "convert it to one of those first"


def refuse(what: str, kind: str = "") -> NoReturn:
    """Raise TypeError for a type that is no item. `kind` is NumPy's letter for that type."""
    advice = {"f": _FLOAT, "b": _BOOL}.get(kind, _OTHER)
    raise TypeError(f"an item is bytes, str, an integer or a UUID, not {what}; {advice}")


def refuse_arrow(format: str) -> NoReturn:
    if format in ("e", "f", "g"):
        refuse("float", "f")
    if format == "b":
        refuse("bool", "b")
    names = {"t": "a date or a time", "d": "a decimal", "+": "a nested type"}
    refuse(f"{names.get(format[:1], 'this type')} (Arrow's format {format!r})")


def refuse_extension(name: str) -> NoReturn:
    raise TypeError(f"the values of Arrow's extension type {name!r} have no text here;"
                    " cast it to strings where it is made, or to its storage type to use that")


def item(value: object) -> bytes:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return b"%d" % operator.index(value)
    # Whoever has a UUID has imported that module.
    if isinstance(value, getattr(sys.modules.get("uuid"), "UUID", ())):
        return str(value).encode()
    name = type(value).__name__
    if name.startswith("float"):
        refuse(name, "f")
    if name.startswith("bool"):
        refuse(name, "b")
    refuse(name)


def item_or_null(value: object) -> bytes | None:
    """Return the item, or None for NaN and NA, by which pandas marks a missing string."""
    if isinstance(value, float) and math.isnan(value):
        return None
    if value is getattr(sys.modules.get("pandas"), "NA", None):
        return None
    return item(value)
