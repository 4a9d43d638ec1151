"""Values of macros that Python has no type for."""


class Single(float):
    """A configuration's value that the kernel gets as a float. Passed back, it is one again."""

    __slots__ = ()
    dtype = "float32"
