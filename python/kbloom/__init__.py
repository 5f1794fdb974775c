# SPDX-License-Identifier: GPL-2.0
"""Bloom filters in the kernel, in files and in memory.

Items are bytes, str as UTF-8, integers and UUIDs as their text, or tuples of those. They come
singly, in iterables, or in the columns and frames of Arrow, NumPy, pandas and Polars.
"""
import errno
import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar, cast, overload

from kbloom import _columns, _exit, _items, _native
from kbloom._columns import Items

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

__all__ = ["FileFilter", "Filter", "LiveFilter", "Stats", "build", "open", "open_file"]
__version__: str = _native.version

_Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]
_Reduced = tuple[Callable[[bytes], "Filter"], tuple[bytes]]
_Self = TypeVar("_Self", bound="Filter")

# Writers that only come and go keep each other waiting for less than this.
_QUIET_SECONDS = 1.0
_RETRY_SECONDS = 0.002
# From here on, claiming() asks on a second thread.
_ROWS_FOR_A_THREAD = 100_000


class _LiveStats(TypedDict, total=False):
    """What only a filter in the kernel counts. In memory these are 0, and a file has none."""

    adds: int
    queries: int
    hits: int
    deletes: int
    suspended: bool
    bpf: bool
    refused: int
    max_bytes: int
    used_bytes: int
    checkpoint: int


class Stats(_LiveStats):
    """A filter's sizing and statistics; bloom(4) explains them."""

    kind: str
    hash: Literal["jhash", "siphash"]
    fold: Literal["none", "lower", "unicode"]
    m: int
    k: int
    n: int
    first_n: int
    layers: int
    window: int
    items: int
    bits_set: int
    bytes: int
    p: float
    fpr: float
    fill: float
    grow: bool
    full: bool
    sealed: bool
    room: int
    changes: int


def _word(name: str, value: object) -> str:
    if name == "grow" and isinstance(value, bool):
        value = int(value)
    word = f"{name}={value}"
    if word.split() != [word]:
        raise ValueError(f"{name}={value!r} has white space in it")
    return word


def _words(words: Mapping[str, object]) -> str:
    return " ".join(_word(name, value) for name, value in words.items() if value is not None)


def _from_root(path: bytes) -> bytes:
    """Unlike os.path.abspath(), this keeps what ".." means after a symbolic link."""
    return path if os.path.isabs(path) else os.path.join(os.getcwdb(), path)


def _with_lock(path: bytes, wait: bool, action: Callable[[bool], None]) -> None:
    """Call action(wait), which takes the file's lock, and say so if the wait is long."""
    quiet_until = time.monotonic() + _QUIET_SECONDS
    while True:
        try:
            return action(False)
        except BlockingIOError:
            if not wait:
                raise
        if time.monotonic() >= quiet_until:
            break
        time.sleep(_RETRY_SECONDS)
    logging.getLogger(__name__).warning("waiting for another writer of %s", os.fsdecode(path))
    action(True)


def _list_of(answers: bytearray) -> list[bool]:
    return cast("list[bool]", memoryview(answers).cast("?").tolist())


def _mask_maker() -> "Callable[[bytearray], NDArray[numpy.bool_]]":
    """Return what makes a mask of answers. If NumPy is missing, this fails before any claim."""
    import numpy

    return lambda answers: numpy.frombuffer(answers, numpy.bool_)


class Filter(_native.Handle):
    """A private filter in memory, sized by the words of bloom(4), as in Filter(n="1M", p=1e-6)."""

    # The C part calls these.
    _item = staticmethod(_items.item)
    _item_or_null = staticmethod(_items.item_or_null)
    _refuse_arrow = staticmethod(_items.refuse_arrow)
    _refuse_extension = staticmethod(_items.refuse_extension)

    def __init__(
        self,
        *,
        n: float | str | None = None,
        p: float | str | None = None,
        m: float | str | None = None,
        k: int | None = None,
        kind: Literal["bloom", "fingerprint"] | None = None,
        grow: bool | None = None,
        window: int | str | None = None,
        hash: Literal["jhash", "siphash"] | None = None,
        seed: int | None = None,
        fold: Literal["none", "lower", "unicode"] | None = None,
    ) -> None:
        if n is not None and p is None and m is None and kind is None:
            p = 1e-6
        self._new(_words(dict(n=n, p=p, m=m, k=k, kind=kind, grow=grow, window=window, hash=hash,
                              seed=seed, fold=fold)))

    def _do_key(self, op: str, key: tuple[object, ...]) -> bool:
        """For the C part: do one key, which may have no null, and return whether it was seen."""
        fields = tuple(x if isinstance(x, (bytes, str)) else _items.item(x) for x in key)
        answers = bytearray() if op in "?@" else None
        self._run(op, iter([fields]), answers)
        # A claim answers whether it has won, and a question whether the key is there.
        return answers == (b"\0" if op == "@" else b"\1")

    @staticmethod
    def from_bytes(snapshot: bytes) -> "Filter":
        """Make a private filter from what to_bytes() gave, or from a file's bytes."""
        made = Filter.__new__(Filter)
        made._from_bytes(snapshot)
        return made

    def copy(self) -> "Filter":
        """Return a private filter in memory with the same sizing, seed and items, unsealed."""
        made = Filter.from_bytes(self.to_bytes())
        made.seal(False)
        return made

    def update(self, *iterables: Items) -> None:
        """Add the items of columns or iterables."""
        for items in iterables:
            _columns.change(self, "+", items)

    def discard_many(self, items: Items) -> None:
        """Delete the items of a column or an iterable."""
        _columns.change(self, "-", items)

    def contains_many(self, items: Items) -> list[bool]:
        """Return for each item what `in` would."""
        return _columns.answer(self, "?", items, _list_of)

    def claim_many(self, items: Items) -> list[bool]:
        """Return for each item what claim() would.

        If this fails part of the way, the exception's `answers` has those so far.
        """
        return _columns.answer(self, "@", items, _list_of)

    def contains_column(self, column: Items) -> "NDArray[numpy.bool_]":
        """Return a NumPy mask of the rows whose item is present. A null is not."""
        return _columns.answer(self, "?", column, _mask_maker())

    def claim_column(self, column: Items) -> "NDArray[numpy.bool_]":
        """Claim each row's item, and return a NumPy mask of the rows that are new or null.

        If this fails part of the way, the exception's `answers` has the mask so far.
        """
        return _columns.answer(self, "@", column, _mask_maker())

    @overload
    def claiming(self, items: list[Any]) -> AbstractContextManager[list[bool]]: ...

    @overload
    def claiming(self, items: Items) -> "AbstractContextManager[NDArray[numpy.bool_]]": ...

    @contextmanager
    def claiming(self, items: Items) -> Iterator[Any]:
        """Give the mask that claim_column() would, or a list for a list, to a `with` block.

        The new items are added only if the block ends without an exception.
        """
        stats = self._stats()
        self._check_writable()
        if stats["kind"] == "static":
            raise OSError(errno.EROFS, "the filter is static, and takes no change: build it again")
        if stats["sealed"]:
            raise OSError(errno.EROFS, "the filter is sealed")
        # Past its room, a filter may take more new items for old ones than p allows.
        if not stats["room"]:
            raise OSError(errno.ENOSPC, "the filter is full, and would refuse claims")
        rows = _columns.snapshot(items)
        # Claims in this private filter tell which rows repeat earlier ones.
        with Filter(kind="fingerprint", n=max(len(rows), 1), hash=stats["hash"],
                    fold=stats["fold"]) as scratch:
            if isinstance(items, list):
                answers = zip(scratch.claim_many(rows), self.contains_many(rows))
                new = [is_first and not is_present for is_first, is_present in answers]
            else:
                new = self._mask_new(rows, scratch)
        chosen = bytes(new)
        yield new
        _columns.change(self, "+", rows, chosen)

    def _mask_new(self, rows: Any, scratch: "Filter") -> Any:
        if len(rows) < _ROWS_FOR_A_THREAD:
            return scratch.claim_column(rows) & ~self.contains_column(rows)
        # Importing this takes longer than importing all else.
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as pool:
            present = pool.submit(self.contains_column, _columns.twin(rows))
            return scratch.claim_column(rows) & ~present.result()

    def merge(self, other: "Filter", *, force: bool = False) -> None:
        """Add all items of a filter of the same sizing, fold and seed; with force, even past p."""
        self._merge(other, bool(force))

    def seal(self, sealed: bool = True) -> None:
        """Refuse all changes, or allow them again."""
        self._seal(bool(sealed))

    def save(self, path: _Path, *, replace: bool = True, wait: bool = True) -> None:
        """Write a snapshot to a file, in one step."""
        name = os.fsencode(path)
        _with_lock(name, wait, lambda wait: self._save(name, replace, wait))

    def stats(self) -> Stats:
        """Return the sizing and the statistics."""
        return self._stats()

    def __len__(self) -> int:
        """Return the statistic `items`, which is an estimate."""
        return self._stats()["items"]

    def __bool__(self) -> bool:
        return True

    def __or__(self, other: "Filter") -> "Filter":
        if not isinstance(other, Filter):
            return NotImplemented
        union = self.copy()
        union.merge(other)
        return union

    def __ior__(self: _Self, other: "Filter") -> _Self:
        if not isinstance(other, Filter):
            return NotImplemented
        self.merge(other)
        return self

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> _Reduced:
        return Filter.from_bytes, (self.to_bytes(),)

    def _check_open(self) -> None:
        if self.closed:
            raise ValueError("the filter is closed")


Filter._adopt()


class LiveFilter(Filter):
    """A filter in the kernel, as open() gives it."""

    def __init__(self, name: _Path) -> None:
        name = os.fsencode(name)
        self._open(name)
        self._name = _from_root(name) if b"/" in name else name

    def __reduce__(self) -> _Reduced:
        self._check_open()
        return open, (self._name,)


class FileFilter(Filter):
    """A filter in a file, as open_file() gives it."""

    def __init__(self, path: _Path, *, write: bool | None, wait: bool,
                 create: bool | Mapping[str, object] = False) -> None:
        name = os.fsencode(path)
        self._path = _from_root(name)
        self._write = write
        self._wait = wait
        if isinstance(create, Mapping):
            self._ensure_file(name, _words(create))
        elif create is True:
            self._ensure_file(name, "")
        elif create is not False:
            raise TypeError("create takes True, False or a dict of sizing words")
        if write:
            _with_lock(name, wait, lambda wait: self._open_file(name, 1, wait))
            _exit.writers.add(self)
        else:
            self._open_file(name, -1 if write is None else 0, wait)

    def stats(self) -> Stats:
        """Return the sizing and the statistics. A file keeps no count of its traffic."""
        figures = self._stats().items()
        return cast(Stats, {k: v for k, v in figures if k not in _LiveStats.__annotations__})

    def __reduce__(self) -> _Reduced:
        self._check_open()
        if self._write:
            raise TypeError("a file that is open with write=True has one writer, and cannot be"
                            " pickled: open it without, or send its copy()")
        return partial(open_file, write=self._write, wait=self._wait), (self._path,)

    def _begin_writing(self) -> None:
        _with_lock(self._path, self._wait, self._join)
        _exit.writers.add(self)


def build(
    *lists: Items,
    p: float | str,
    hash: Literal["jhash", "siphash"] | None = None,
    seed: int | None = None,
    fold: Literal["none", "lower", "unicode"] | None = None,
    directory: _Path | None = None,
) -> Filter:
    """Make the smallest filter that has the items of columns or iterables. It takes no change.

    The hashes of a long list wait in `directory`, which by default is $TMPDIR or /var/tmp.
    """
    made = Filter.__new__(Filter)
    words = _words(dict(p=p, hash=hash, seed=seed, fold=fold))
    if directory is None:
        made._gather(words)
    else:
        made._gather(words, os.fsencode(directory))
    try:
        made.update(*lists)
        made._build()
    except BaseException:
        # A traceback would keep the list's file for as long as it lasts.
        made.abandon()
        raise
    return made


def open(name: _Path = "") -> LiveFilter:
    """Open a filter in the kernel, by its name or its node. "" is the default filter."""
    return LiveFilter(name)


def open_file(path: _Path, *, write: bool | None = None, wait: bool = True,
              create: bool | Mapping[str, object] = False) -> FileFilter:
    """Open a filter in a file, which any number of processes may share.

    create=True makes a missing file, of fingerprints. A dict of sizing words there sizes it.
    write=True has it alone, and changes it in one step when it is closed. write=False refuses
    changes. With wait=False, having to wait for such a writer is a BlockingIOError.
    """
    return FileFilter(path, write=write, wait=wait, create=create)
