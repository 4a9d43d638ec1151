"""bfloat16 and the 8-bit floats, which NumPy lacks, as float32, which holds each exactly."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.typing import NDArray

KINDS = ("bfloat16", "e4m3", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0")


def _values_of(kind: str) -> NDArray[Any]:
    """What each of the codes stands for."""
    if kind == "bfloat16":
        return (numpy.arange(2**16, dtype="u4") << 16).astype("u4").view("f4")
    codes, exponent_bits, digits = numpy.arange(256), int(kind[1]), int(kind[3])
    exponent, fraction = (codes >> digits) % 2**exponent_bits, codes % 2**digits / 2**digits
    bias = 2 ** (exponent_bits - 1) - (not kind.endswith("fnuz"))
    if kind == "e8m0":
        values = numpy.where(codes == 255, numpy.nan, 2.0 ** (exponent - bias))
    else:
        values = ((exponent > 0) + fraction) * 2.0 ** (numpy.maximum(exponent, 1) - bias)
        if kind == "e5m2":
            values[exponent == 31] = [numpy.inf, numpy.nan, numpy.nan, numpy.nan] * 2
        else:
            values[[127, 255] if kind == "e4m3" else [128]] = numpy.nan
        values[128:] *= -1
    return numpy.asarray(values, "f4")


def widened(codes: NDArray[Any], kind: str) -> NDArray[Any]:
    return numpy.asarray(_values_of(kind)[codes])


def narrowed(reals: NDArray[Any], kind: str) -> NDArray[Any]:
    """The codes of the nearest values, and the even one on a tie."""
    values = _values_of(kind)
    is_nan = numpy.isnan(values)
    codes = numpy.flatnonzero(~is_nan)
    codes = codes[numpy.lexsort((~numpy.signbit(values[codes]), values[codes]))]
    ordered = values[codes].astype("f8")
    above = numpy.searchsorted(ordered, reals, "right").clip(1, len(codes) - 1)
    middle = (ordered[above - 1] + ordered[above]) / 2
    goes_up = (reals > middle) | ((reals == middle) & (codes[above] % 2 == 0))
    goes_up |= reals == ordered[above]
    nearest = numpy.where(numpy.isnan(reals), is_nan.argmax(), codes[above - 1 + goes_up])
    return numpy.asarray(nearest, "u2" if kind == "bfloat16" else "u1")
