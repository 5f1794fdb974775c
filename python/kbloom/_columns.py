# SPDX-License-Identifier: GPL-2.0
"""Finds the fastest way to read many rows: through Arrow, through NumPy, or by iteration.

Whoever has a library's column has imported that library, so it is looked for in sys.modules.
"""
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from itertools import compress
from typing import Any, Protocol, TypeVar

from kbloom._items import Row, refuse
from kbloom._native import Handle


class ArrowArray(Protocol):
    def __arrow_c_array__(self) -> object: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


Items = Iterable[Row] | ArrowArray | ArrowStream
_Answers = TypeVar("_Answers")
# A bytearray gets the answers. For a change, bytes choose the rows.
_Bytes = bytearray | bytes | None

# Polars exports objects as their addresses, and these integers in a format of its own.
_NOT_IN_ARROW = ("Object", "Int128", "UInt128")


def change(handle: Handle, op: str, items: Items, chosen: bytes | None = None) -> None:
    try:
        _run(handle, op, items, chosen)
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


def snapshot(rows: Any) -> Any:
    """Return rows that have a len(), can be read again, and stay as they are if these change."""
    if _is(rows, "polars", "Series", "DataFrame"):
        return rows.clone()
    if _is(rows, "numpy", "ndarray") or _is(rows, "pandas", "DataFrame") or _is_of_pandas(rows):
        return rows.copy()
    if _is(rows, "pyarrow", "Array", "ChunkedArray", "RecordBatch", "Table"):
        return rows
    if hasattr(rows, "__arrow_c_array__") or hasattr(rows, "__arrow_c_stream__"):
        return import_module("pyarrow").chunked_array(rows)
    return list(_iterate(rows))


def twin(rows: Any) -> Any:
    """Return a snapshot's rows for another thread. Exporting a Polars frame may rechunk it."""
    return rows.clone() if _is(rows, "polars", "Series", "DataFrame") else rows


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


def _is_of_pandas(column: object) -> bool:
    return _is(column, "pandas", "Series", "Index") or _is(column, "pandas.api.extensions",
                                                           "ExtensionArray")


def _iterate(rows: Any) -> Iterator[object]:
    if isinstance(rows, (str, bytes, bytearray, memoryview)):
        raise TypeError("this takes a column or an iterable of items, not one item")
    sort = type(rows)
    # Iterating over a frame would give the names of its columns.
    if hasattr(sort, "columns") and hasattr(sort, "dtypes") and not hasattr(sort, "dtype"):
        raise TypeError(f"the rows of a {sort.__name__} cannot be read:"
                        " give a frame of Polars, pandas or Arrow that is in memory")
    return iter(rows)


def _run(handle: Handle, op: str, rows: Any, answers: _Bytes) -> None:
    if type(rows) in (list, tuple):
        return handle._run(op, iter(rows), answers)
    if _is(rows, "pandas", "DataFrame"):
        fields = [_from_pandas(column) for _, column in rows.items()]
        return _run_fields(handle, op, fields, answers)
    if _is_of_pandas(rows):
        rows = _from_pandas(rows)
    if _is(rows, "numpy", "ndarray"):
        _run_numpy(handle, op, rows, answers)
    elif _is(rows, "polars", "DataFrame") and any(
            _is(dtype, "polars", *_NOT_IN_ARROW) for dtype in rows.dtypes):
        handle._run(op, rows.iter_rows(), answers)
    elif _is(rows, "polars", "Series") and _is(rows.dtype, "polars", *_NOT_IN_ARROW):
        handle._run(op, iter(rows), answers)
    elif hasattr(rows, "__arrow_c_array__"):
        handle._run_arrow(op, rows.__arrow_c_array__(), answers)
    elif hasattr(rows, "__arrow_c_stream__"):
        handle._run_stream(op, rows.__arrow_c_stream__(), answers)
    elif _is(rows, "pyarrow", "Array", "ChunkedArray"):
        # pyarrow has capsules for arrays from release 14, and for chunked ones from 16.
        handle._run_pyarrow(op, getattr(rows, "chunks", [rows]), answers)
    elif _is(rows, "pyarrow", "Table", "RecordBatch"):
        batches = rows.to_batches() if hasattr(rows, "to_batches") else [rows]
        handle._run_pyarrow(op, batches, answers)
    else:
        handle._run(op, _iterate(rows), answers)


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


def _describe(array: Any) -> object:
    """Return how the C part finds the values of a NumPy array, or None if they are objects."""
    numpy, dtype = sys.modules["numpy"], array.dtype
    if array.ndim != 1:
        raise TypeError(f"this takes a column or a frame, not an array of {array.ndim} dimensions")
    # An empty array is not refused for its type, as numpy.array([]) has floats.
    if dtype.kind in "OUT" or not len(array):
        return None
    # Other packages' types, such as bfloat16, have the kind V too, but are not plain bytes.
    if dtype.names or (dtype.kind not in "iuS" and dtype.type is not numpy.void):
        refuse(str(dtype), dtype.kind)
    validity = None
    if _is(array, "numpy.ma", "MaskedArray"):
        validity = numpy.packbits(~numpy.ma.getmaskarray(array), bitorder="little").tobytes()
    # The buffer protocol is not in the stable ABI of Python 3.10.
    address = array.__array_interface__["data"][0]
    return (address, len(array), array.strides[0], dtype.kind, dtype.itemsize,
            not dtype.isnative, validity)


def _objects(column: Any) -> Any:
    """Return an iterator over what _from_pandas() has given, with None for a null."""
    if _is(column, "pyarrow", "Array", "ChunkedArray"):
        return iter(column.to_pylist())
    if _is(column, "numpy", "ndarray") and column.dtype.kind not in "OUT":
        return iter(column.tolist())
    return iter(column.tolist() if _is(column, "numpy.ma", "MaskedArray") else column)


def _run_numpy(handle: Handle, op: str, array: Any, answers: _Bytes) -> None:
    if array.dtype.names:
        _run_fields(handle, op, [array[name] for name in array.dtype.names], answers)
    elif described := _describe(array):
        handle._run_numpy(op, [described], answers)
    else:
        handle._run(op, _objects(array), answers)


def _suits_arrow(field: Any) -> bool:
    if _is(field, "numpy", "ndarray"):
        return bool(field.dtype.kind in "iu" and field.dtype.isnative)
    return _is(field, "pyarrow", "Array", "ChunkedArray")


def _run_fields(handle: Handle, op: str, fields: list[Any], answers: _Bytes) -> None:
    """Do the keys whose fields lie in these arrays of NumPy's or Arrow's, or iterators."""
    described = [_describe(field) if _is(field, "numpy", "ndarray") else None for field in fields]
    if all(described):
        return handle._run_numpy(op, described, answers)
    in_arrow = [_is(field, "pyarrow", "Array", "ChunkedArray") for field in fields]
    if any(in_arrow) and all(map(_suits_arrow, fields)):
        names = [str(number) for number in range(len(fields))]
        return _run(handle, op, sys.modules["pyarrow"].table(fields, names), answers)
    # As objects, the stored values of an extension type could pass for items.
    for field in compress(fields, in_arrow):
        _run(handle, "?", field[:0], bytearray())
    handle._run(op, zip(*map(_objects, fields)), answers)
