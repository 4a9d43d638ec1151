"""The types of arrays' elements, whichever library names them, as the numbers at each offset."""

from __future__ import annotations

import ctypes
import functools
import itertools
import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from ktune.errors import InputError

RAW = "raw"  # Bytes with no type, which suit any.
LANES_OF = {
    "complex32": ("float16", 2),
    "complex64": ("float32", 2),
    "complex128": ("float64", 2),
    "float128": ("longdouble", 1),
    "complex256": ("longdouble", 2),
}
# A kernel's e4m3 has no infinities, which the libraries mark with "fn".
FORMATS_OF = {"e4m3fn": "e4m3", "e4m3": "e4m3 with infinities", "e8m0fnu": "e8m0"}
DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
DLPACK_FORMATS = dict(
    enumerate(
        ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
        + ("e2m3fn", "e3m2fn", "e2m1fn"),
        7,
    )
)
CTYPES_ADDRESSES = (ctypes._Pointer, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_wchar_p)
CTYPES_DATA = (ctypes._SimpleCData, ctypes.Array, ctypes.Structure, ctypes.Union)


class Run(NamedTuple):
    """Numbers of one kind, one after the other."""

    start: int
    end: int
    kind: str  # "float32", a format such as "e4m3", or RAW.
    width: int
    path: str = ""  # Of the field that they are: ".position.x".


class Element(NamedTuple):
    scalar: str  # That of its lanes. The binding knows only those that C++ has.
    size: int
    name: str
    runs: tuple[Run, ...]
    is_structure: bool = False


# The binding tells elements apart by their addresses, and holds no reference to them.
_known: dict[Element, Element] = {}


def _keep(element: Element) -> Element:
    return _known.setdefault(element, element)


def placed(runs: Iterable[Run], offset: int, name: str) -> list[Run]:
    """Those of a field, as part of its structure."""
    prefix = f".{name}" if name else ""
    return [Run(r.start + offset, r.end + offset, r.kind, r.width, prefix + r.path) for r in runs]


def repeated(runs: list[Run], size: int, count: int) -> list[Run]:
    """Those of an array whose elements have these runs and this size."""
    if not runs or count == 0:
        return []
    if len(runs) == 1 and runs[0].end - runs[0].start == size:
        return [runs[0]._replace(end=size * count)]
    return [
        Run(run.start + i * size, run.end + i * size, run.kind, run.width, f"[{i}]{run.path}")
        for i in range(count)
        for run in runs
    ]


@functools.cache
def _number(name: str, size: int) -> Element:
    name = "bool" if name == "bool8" else name
    kind, lanes = LANES_OF.get(name, (name, 1))
    if small := re.fullmatch(r"float([468])_(e\dm\d\w*?)(_x2)?", name):
        format = small[2] if small[1] == "8" else small[2].removesuffix("fn")
        kind = FORMATS_OF.get(format, format)
    elif not re.fullmatch(r"bool|longdouble|(u?int|b?float)\d+", kind):
        kind = RAW
    return _keep(Element(kind, size, name, (Run(0, size, kind, size // lanes),)))


def _structure(runs: list[Run], size: int) -> Element:
    runs = sorted(runs)
    if any(a.end > b.start for a, b in itertools.pairwise(runs)):
        return _number(RAW, size)  # Fields that overlap are a union.
    return _keep(Element("other", size, "structures", tuple(runs), True))


def _runs_of_dtype(dtype: Any) -> list[Run]:
    if dtype.subdtype:
        base, shape = dtype.subdtype
        return repeated(_runs_of_dtype(base), base.itemsize, math.prod(shape))
    if dtype.names:
        fields = ((name, *dtype.fields[name][:2]) for name in dtype.names)
        return [run for name, own, at in fields for run in placed(_runs_of_dtype(own), at, name)]
    _require_native(dtype)
    return list(_number(str(dtype), dtype.itemsize).runs)


def _require_native(dtype: Any) -> None:
    if getattr(dtype, "hasobject", False):
        raise InputError("its elements are Python objects")
    if not getattr(dtype, "isnative", True):
        raise InputError("its elements are not in this machine's byte order")


def element_of(dtype: Any) -> Element:
    """Of a NumPy or PyTorch dtype."""
    _require_native(dtype)
    if getattr(dtype, "kind", "") in ("U", "M", "m"):
        raise InputError(f"its elements are {dtype}, not numbers")
    if getattr(dtype, "names", None):
        return _structure(_runs_of_dtype(dtype), dtype.itemsize)
    return _number(str(dtype).removeprefix("torch."), dtype.itemsize)


def _runs_of_ctype(cls: Any) -> list[Run]:
    if issubclass(cls, ctypes.Array):
        return repeated(_runs_of_ctype(cls._type_), ctypes.sizeof(cls._type_), cls._length_)
    return list(element_of_ctype(cls).runs)


def element_of_ctype(cls: Any) -> Element:
    """Its buffer's format will not do, since that leaves out the padding."""
    import numpy

    while issubclass(cls, ctypes.Array):
        cls = cls._type_
    size = ctypes.sizeof(cls)
    if issubclass(cls, CTYPES_ADDRESSES):
        return _number("uint64", size)
    if issubclass(cls, ctypes.c_char):
        return _number("uint8", size)
    if issubclass(cls, ctypes._SimpleCData) and not issubclass(cls, ctypes.c_wchar):
        return element_of(numpy.dtype(cls))
    if not issubclass(cls, ctypes.Structure):
        return _number(RAW, size)
    runs: list[Run] = []
    bit_fields: set[Run] = set()  # Several share their bytes.
    for owner in cls.__mro__:
        for name, own, *bits in vars(owner).get("_fields_", ()):
            offset = getattr(owner, name).offset
            if bits:
                bit_fields.add(Run(offset, offset + ctypes.sizeof(own), RAW, 1))
            else:
                runs += placed(_runs_of_ctype(own), offset, name)
    return _structure([*runs, *bit_fields], size)


def element_of_buffer(exporter: Any) -> Element:
    """Of any other object with the buffer protocol."""
    import numpy

    with memoryview(exporter) as view:
        if isinstance(view.obj, CTYPES_DATA) and view.format.startswith("T{"):
            return element_of_ctype(type(view.obj))
        if view.format.endswith("c"):
            return _number("uint8", 1)
        try:
            return element_of(numpy.asarray(view).dtype)
        except InputError:
            raise
        except (ValueError, RuntimeError, NotImplementedError):
            return _number(RAW, view.itemsize)  # NumPy does not know its format.


def element_of_dlpack(code: int, bits: int, lanes: int) -> Element:
    if bits * lanes % 8:
        raise InputError("its elements are not whole bytes")
    if code in DLPACK_FORMATS:
        lane = _number(f"float{bits}_{DLPACK_FORMATS[code]}", 1)
    else:
        lane = _number(f"{DLPACK_KINDS.get(code)}{bits}", max(bits // 8, 1))
    size = bits * lanes // 8
    return _keep(lane._replace(size=size, runs=(lane.runs[0]._replace(end=size),)))
