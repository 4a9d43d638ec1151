"""The explicit shape of a launch."""

from typing import Self


class _Extent(tuple[int, ...]):
    """A count in one to three dimensions. It is 1 beyond those given."""

    __slots__ = ()

    def __new__(cls, *counts: int) -> Self:
        return super().__new__(cls, counts)

    def __getnewargs__(self) -> tuple[int, ...]:
        return tuple(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(str, self))})"

    @property
    def x(self) -> int:
        return self[0]

    @property
    def y(self) -> int:
        return self[1] if len(self) > 1 else 1

    @property
    def z(self) -> int:
        return self[2] if len(self) > 2 else 1


class Grid(_Extent):
    """Blocks in a launch: `Grid(64, 64)`."""

    __slots__ = ()


class Block(_Extent):
    """Threads in a block: `Block(16, 16)`."""

    __slots__ = ()
