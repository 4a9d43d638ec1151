"""What the generator knows at one point of a kernel, so that all that it writes there is defined.

Three rules keep a kernel's result the same on every device. Expressions have no side effects. A
thread writes only its own cells. It reads another's only between two barriers that enclose no store
to memory.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

INPUT_SIZE = 2048  # A power of two, and more than the threads of any launch.
CELLS = 4  # Of the buffer `out`, for each thread.


@dataclass
class Draft:
    """What all parts of one kernel share."""

    name: str
    random: random.Random
    is_cuda: bool
    features: set[str]
    threads: int  # In a block.
    budget: int  # Statements that may still be written.
    definitions: list[str] = field(default_factory=list)  # What must come before the kernel.
    helpers: list = field(default_factory=list)
    names: int = 0


@dataclass(frozen=True)
class Place:
    """An unsigned integer that only this thread uses. A # in its text stands for any index to 3."""

    text: str
    space: str | None = "private"  # Its address space, or None if no u32* may point to it.
    is_variable: bool = False  # It is a plain local u32, and so no name for memory.


@dataclass
class Scope:
    draft: Draft
    places: list[Place] = field(default_factory=list)
    values: list[str] = field(default_factory=list)  # Not to be written.
    uniforms: list[str] = field(default_factory=list)  # The same in all threads of a block.
    counters: list[str] = field(default_factory=list)  # Uniforms that may be written.
    arrays: list[str] = field(default_factory=list)  # Local, of four u32.
    vectors: list[str] = field(default_factory=list)  # OpenCL's uint4.
    functions: list[str] = field(default_factory=list)  # They take a u32, and change nothing.
    actions: list[str] = field(default_factory=list)  # They take a u32, and give nothing.
    pointers: list[tuple[str, list[Place]]] = field(
        default_factory=list
    )  # With what outlives each.
    shared: str | None = None  # An array with a cell for each thread of the block.
    rank: str = "rank()"  # The thread's number in its block.
    in_kernel: bool = False  # The kernel's parameters and indices can be named.
    whole_block: bool = False  # All threads of the block that are left come here together.
    whole_warp: bool = False
    jumps: tuple[str, ...] = ()  # Which of break and continue may be written here.
    jumps_together: bool = False  # The loop waits, so all threads must take the same jumps.
    leave: Callable[["Scope"], str] | None = None  # Writes a return.
    leaves_together: bool = False
    depth: int = 0

    def inner(self, **changes):
        """A nested scope, whose declarations do not reach this one."""
        lists = {name: list(value) for name, value in vars(self).items() if isinstance(value, list)}
        return replace(self, **(lists | {"depth": self.depth + 1} | changes))

    def divergent(self, **changes):
        """A nested scope that only some threads may enter."""
        apart = {"whole_block": False, "whole_warp": False}
        if self.jumps_together:
            apart["jumps"] = ()
        if self.leaves_together:
            apart["leave"] = None
        return self.inner(**(apart | changes))

    def has(self, feature):
        return feature in self.draft.features

    def pick(self, *choices):
        return self.draft.random.choice(choices)

    def chance(self, probability):
        return self.draft.random.random() < probability

    def number(self, least, most):
        return self.draft.random.randint(least, most)

    def name(self, stem):
        self.draft.names += 1
        name = f"{stem}{self.draft.names}"
        return name + "_" if name == "u32" else name

    def global_name(self, stem):
        return f"{self.draft.name}_{self.name(stem)}"

    def spell(self, cuda, opencl):
        return cuda if self.draft.is_cuda else opencl

    def pointer_to(self, space):
        return self.spell("u32*", f"{space} u32*")

    def thread(self, axis):
        return self.spell(f"threadIdx.{axis}", f"(u32)get_local_id({'xyz'.index(axis)})")

    def block(self, axis):
        return self.spell(f"blockIdx.{axis}", f"(u32)get_group_id({'xyz'.index(axis)})")

    def block_size(self, axis):
        return self.spell(f"blockDim.{axis}", f"(u32)get_local_size({'xyz'.index(axis)})")

    def grid_size(self, axis):
        return self.spell(f"gridDim.{axis}", f"(u32)get_num_groups({'xyz'.index(axis)})")

    def barrier(self):
        return self.spell(
            "__syncthreads();", "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
        )


def braces(head, lines, tail=""):
    return [f"{head} {{".lstrip(), *(f"  {line}" for line in lines), f"}}{tail}"]
