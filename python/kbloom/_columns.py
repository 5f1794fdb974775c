# SPDX-License-Identifier: GPL-2.0
"""Finds the fastest way to read many rows: through Arrow, through NumPy, or by iteration.

Whoever has a library's column has imported that library, so it is looked for in sys.modules.
"""
import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, Protocol, TypeVar

from kbloom._items import Item, refuse, refuse_frame
from kbloom._native import Handle


class ArrowArray(Protocol):
    def __arrow_c_array__(self) -> object: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


Items = Iterable[Item | None] | ArrowArray | ArrowStream
_Answers = TypeVar("_Answers")

# Polars exports objects as their addresses, and these integers in a format of its own.
_NOT_IN_ARROW = ("Object", "Int128", "UInt128")


def change(handle: Handle, op: str, items: Items) -> None:
    try:
        _run(handle, op, items, None)
    except BaseException as error:
        _tell_progress(error, 0)
        raise


def answer(handle: Handle, op: str, items: Items,
           convert: Callable[[bytearray], _Answers]) -> _Answers:
    answers = bytearray()
    try:
        _run(handle, op, items, answers)
        return convert(answers)
    except BaseException as error:
        done = _tell_progress(error, len(answers))
        vars(error)["answers"] = convert(answers[:done])
        raise


def _tell_progress(error: BaseException, default: int) -> int:
    """Return how many rows were done before the error, and note that on it.

    The C part sets `done` on what it raises. An error from outside it, as from a signal's
    handler, gets the default.
    """
    done: int = vars(error).setdefault("done", default)
    if done and sys.version_info >= (3, 11):
        error.add_note(f"Rows that were done before this: {done}")
    return done


def _is(value: object, module: str, *classes: str) -> bool:
    found = sys.modules.get(module)
    return found is not None and any(isinstance(value, getattr(found, c, ())) for c in classes)


def _run(handle: Handle, op: str, rows: Any, answers: bytearray | None) -> None:
    if type(rows) in (list, tuple):
        return handle._run(op, iter(rows), answers)
    if isinstance(rows, (str, bytes, bytearray, memoryview)):
        raise TypeError("this takes a column or an iterable of items, not one item")
    sort = type(rows)
    if hasattr(sort, "columns") and hasattr(sort, "dtypes") and not hasattr(sort, "dtype"):
        refuse_frame()
    if _is(rows, "pandas", "Series", "Index") or _is(rows, "pandas.api.extensions",
                                                     "ExtensionArray"):
        rows = _from_pandas(rows)
    if _is(rows, "numpy", "ndarray"):
        _run_numpy(handle, op, rows, answers)
    elif _is(rows, "polars", "Series") and _is(rows.dtype, "polars", *_NOT_IN_ARROW):
        handle._run(op, iter(rows), answers)
    elif hasattr(rows, "__arrow_c_array__"):
        handle._run_arrow(op, rows.__arrow_c_array__(), answers)
    elif hasattr(rows, "__arrow_c_stream__"):
        handle._run_stream(op, rows.__arrow_c_stream__(), answers)
    elif _is(rows, "pyarrow", "Array", "ChunkedArray"):
        # pyarrow has capsules for arrays from release 14, and for chunked ones from 16.
        handle._run_pyarrow(op, getattr(rows, "chunks", [rows]), answers)
    else:
        handle._run(op, iter(rows), answers)


def _converts_exactly(dtype: Any) -> bool:
    """Whether pyarrow keeps each value. Of mixed objects, it would make a bool an integer."""
    if _is(dtype, "pandas", "CategoricalDtype"):
        categories = dtype.categories
        return categories.dtype != object or categories.inferred_type in ("string", "bytes")
    return _is(dtype, "pandas", "ArrowDtype", "StringDtype")


def _from_pandas(column: Any) -> Any:
    """Return a pandas column as an array of NumPy's or Arrow's, or else as an iterator.

    pandas's own export to Arrow needs pyarrow, is missing from an Index, and refuses mixed items.
    """
    numpy, dtype = sys.modules["numpy"], column.dtype
    if isinstance(dtype, numpy.dtype) or _is(column, "pandas.arrays", "NumpyExtensionArray"):
        return numpy.asarray(column)
    array = getattr(column, "array", column)
    if _is(array, "pandas.arrays", "IntegerArray"):
        return numpy.ma.array(array.to_numpy(dtype.numpy_dtype, na_value=0), mask=array.isna())
    if dtype.kind in "fb":
        refuse(str(dtype), dtype.kind)
    if _converts_exactly(dtype):
        try:
            return import_module("pyarrow").array(array)
        except (ImportError, OverflowError, TypeError, ValueError):
            pass
    return iter(array)


def _run_numpy(handle: Handle, op: str, array: Any, answers: bytearray | None) -> None:
    numpy, dtype = sys.modules["numpy"], array.dtype
    if array.ndim > 1 or dtype.names:
        refuse_frame()
    masked = _is(array, "numpy.ma", "MaskedArray")
    # An empty array is not refused for its type, as numpy.array([]) has floats.
    if dtype.kind in "OUT" or not len(array):
        return handle._run(op, iter(array.tolist() if masked else array), answers)
    # Other packages' types, such as bfloat16, have the kind V too, but are not plain bytes.
    if dtype.kind not in "iuS" and dtype.type is not numpy.void:
        refuse(str(dtype), dtype.kind)
    validity = None
    if masked:
        validity = numpy.packbits(~numpy.ma.getmaskarray(array), bitorder="little").tobytes()
    # The buffer protocol is not in the stable ABI of Python 3.10.
    address = array.__array_interface__["data"][0]
    handle._run_numpy(op, (address, len(array), array.strides[0], dtype.kind, dtype.itemsize,
                           not dtype.isnative, validity), answers)
