"""Statements in which threads meet. Each returns its lines, or None where it cannot be written."""

from expressions import condition, target, uniform, value
from scope import Place, braces

ALL_LANES = "0xffffffffu"


def received(s, expression):
    """Keeps a value in a local variable, since other threads may be reading memory."""
    variables = [place.text for place in s.places if place.is_variable]
    if variables and s.chance(0.6):
        return f"{s.pick(*variables)} {s.pick('=', '+=', '^=')} {expression};"
    name = s.name("v")
    s.places.append(Place(name, is_variable=True))
    return f"u32 {name} = {expression};"


def other_rank(s):
    threads, step = s.draft.threads, s.number(1, 9)
    return s.pick(
        f"({s.rank} + {step}u) % {threads}u",
        f"{threads - 1}u - {s.rank}",
        f"min({s.rank} + {step}u, {threads - 1}u)",
        f"{s.rank} > 0u ? {s.rank} - 1u : 0u",
        f"{uniform(s)} % {threads}u",
    )


def barrier(s):
    return [s.barrier()] if s.whole_block else None


def through_shared(s):
    if not (s.whole_block and s.shared):
        return None
    store = f"{s.shared}[{s.rank}] {s.pick('=', '+=')} {value(s)};"
    return [store, s.barrier(), received(s, f"{s.shared}[{other_rank(s)}]"), s.barrier()]


def through_global(s):
    if not (s.whole_block and s.in_kernel):
        return None
    x = s.thread("x")
    cell = f"out[(g - {x} + ({x} + {s.number(1, 5)}u) % {s.block_size('x')}) * pitch]"
    return [f"mine[0] += {value(s)};", s.barrier(), received(s, cell), s.barrier()]


def reduction(s):
    if not (s.whole_block and s.shared):
        return None
    step, cells, rank = s.name("d"), s.shared, s.rank
    body = [
        f"if ({rank} < {step} && {rank} + {step} < {s.draft.threads}u)",
        f"  {cells}[{rank}] += {cells}[{rank} + {step}];",
        s.barrier(),
    ]
    loop = braces(f"for (u32 {step} = {s.pick(4, 16, 64)}u; {step} > 0u; {step} >>= 1)", body)
    return [s.barrier(), *loop, received(s, f"{cells}[0]"), s.barrier()]


def broadcast(s):
    """Through a shared variable of its own, which a helper may declare too."""
    if not (s.whole_block and s.draft.is_cuda) or s.has("exits"):
        return None
    name = s.name("one")
    store = f"if ({s.rank} == {s.number(0, s.draft.threads - 1)}u) {name} = {value(s)};"
    return [f"__shared__ u32 {name};", store, s.barrier(), received(s, name), s.barrier()]


def block_vote(s):
    if not (s.whole_block and s.draft.is_cuda) or s.has("exits"):
        return None
    vote = f"__syncthreads_{s.pick('count', 'and', 'or')}({condition(s)})"
    return [received(s, f"(u32){vote}" if "_count" in vote else f"(u32)({vote} != 0)")]


def shuffle(s):
    if not s.whole_warp:
        return None
    kind, width = s.pick("", "_up", "_down", "_xor"), s.pick(32, 32, 16, 4)
    lane = f"(int)({value(s, 1)} & 31u)" if kind == "" else s.number(1, width - 1)
    call = f"__shfl{kind}_sync({ALL_LANES}, {value(s, 1)}, {lane}, {width})"
    return [s.pick(f"{target(s)} += {call};", f"{target(s)} = {value(s, 1)} ^ {call};")]


def warp_vote(s):
    if not s.whole_warp:
        return None
    kind = s.pick("ballot", "any", "all")
    call = f"__{kind}_sync({ALL_LANES}, {condition(s)})"
    return [received(s, call if kind == "ballot" else f"(u32)({call} != 0)")]


def warp_sum(s):
    if not s.whole_warp:
        return None
    name, step, start = s.name("v"), s.name("d"), value(s)
    s.places.append(Place(name, is_variable=True))
    return [
        f"u32 {name} = {start};",
        f"for (int {step} = 16; {step} > 0; {step} /= 2)",
        f"  {name} += __shfl_{s.pick('down', 'xor')}_sync({ALL_LANES}, {name}, {step});",
    ]


def half_warp(s):
    if not s.whole_warp:
        return None
    call = f"__shfl_xor_sync(0xffffu, {value(s, 1)}, {s.number(1, 15)})"
    return [f"if ({s.rank} % 32u < 16u) {target(s)} += {call};"]


def through_warp(s):
    if not (s.whole_warp and s.shared):
        return None
    store = f"{s.shared}[{s.rank}] = {value(s)};"
    load = received(s, f"{s.shared}[{s.rank} ^ {s.number(1, 31)}u]")
    return [store, "__syncwarp();", load, "__syncwarp();"]
