# SPDX-License-Identifier: GPL-2.0
"""Arrow arrays that need no library, in which each buffer ends just before an unreadable page."""
import ctypes
import itertools
import mmap
import struct
from ctypes import c_char_p, c_int64, c_size_t, c_void_p

INTEGERS = dict(c="b", C="B", s="h", S="H", i="i", I="I", l="q", L="Q")  # noqa: E741

new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi))


class Schema(ctypes.Structure):
    _fields_ = [("format", c_char_p), ("name", c_char_p), ("metadata", c_char_p),
                ("flags", c_int64), ("n_children", c_int64), ("children", c_void_p),
                ("dictionary", c_void_p), ("release", c_void_p), ("private_data", c_void_p)]


class Data(ctypes.Structure):
    _fields_ = [("length", c_int64), ("null_count", c_int64), ("offset", c_int64),
                ("n_buffers", c_int64), ("n_children", c_int64),
                ("buffers", ctypes.POINTER(c_void_p)), ("children", c_void_p),
                ("dictionary", c_void_p), ("release", c_void_p), ("private_data", c_void_p)]


def guarded(data):
    """A copy of data, as an array of ctypes."""
    room = len(data) + -len(data) % mmap.PAGESIZE
    memory = mmap.mmap(-1, room + mmap.PAGESIZE)
    memory[room - len(data):room] = data
    copy = (ctypes.c_char * len(data)).from_buffer(memory, room - len(data))
    end = c_void_p(ctypes.addressof(copy) + len(data))
    assert ctypes.CDLL(None).mprotect(end, c_size_t(mmap.PAGESIZE), 0) == 0
    return copy


def pack(code, values):
    return struct.pack(f"={len(values)}{code}", *values)


def views(items):
    """The long items take turns at two buffers."""
    made, buffers = bytearray(), [bytearray(), bytearray()]
    for i, item in enumerate(items):
        if len(item) <= 12:
            made += struct.pack("=i12s", len(item), item)
        else:
            made += struct.pack("=i4sii", len(item), item, i % 2, len(buffers[i % 2]))
            buffers[i % 2] += item
    return [made, *buffers, pack("q", [len(buffer) for buffer in buffers])]


def buffers_of(format, rows):
    if format in INTEGERS:
        return [pack(INTEGERS[format], [99 if row is None else row for row in rows])]
    items = [b"nul" if row is None else row for row in rows]
    if format == "w:3":
        return [b"".join(items)]
    if format in ("vu", "vz"):
        return views(items)
    offsets = list(itertools.accumulate(map(len, items), initial=0))
    return [pack("i" if format.islower() else "q", offsets), b"".join(items)]


def metadata_of(pairs):
    texts = [text.encode() for pair in pairs.items() for text in pair]
    return pack("i", [len(pairs)]) + b"".join(pack("i", [len(text)]) + text for text in texts)


class Array:
    """Has rows[offset:], where None is a null."""

    def __init__(self, format, rows, offset=0, dictionary=None, metadata=None):
        bits = int("".join("01"[row is not None] for row in reversed(rows)) or "0", 2)
        validity = bits.to_bytes((len(rows) + 7) // 8, "little")
        self.buffers = [guarded(data) for data in (validity, *buffers_of(format, rows))]
        self.dictionary = dictionary
        # An empty buffer may be NULL. Nothing calls release, as these capsules have no destructor.
        addresses = [ctypes.addressof(buffer) if len(buffer) else None for buffer in self.buffers]
        self.schema = Schema(format.encode(), release=1)
        self.data = Data(len(rows) - offset, -(None in rows), offset, len(addresses), 0,
                         (c_void_p * len(addresses))(*addresses), release=1)
        if metadata is not None:
            self.metadata = guarded(metadata_of(metadata))
            self.schema.metadata = ctypes.addressof(self.metadata)
        if dictionary:
            self.schema.dictionary = ctypes.addressof(dictionary.schema)
            self.data.dictionary = ctypes.addressof(dictionary.data)

    def __arrow_c_array__(self):
        return (new_capsule(ctypes.addressof(self.schema), b"arrow_schema", None),
                new_capsule(ctypes.addressof(self.data), b"arrow_array", None))
