"""Assignments and control flow, and the choice among all kinds of statement."""

import declarations
import helpers
import waits
from expressions import condition, guard, spelled, target, uniform, uniform_condition, value
from scope import INPUT_SIZE, Place, braces


def assignment(s):
    if s.chance(0.1):
        return [s.pick("++{};", "{}--;").format(target(s))]
    return [f"{target(s)} {s.pick('=', '=', '+=', '+=', '^=', '-=')} {value(s)};"]


def count(s):
    if not (s.whole_block and s.counters):
        return None
    return [f"{s.pick(*s.counters)} {s.pick('+=', '^=', '=')} {uniform(s)};"]


def repoint(s):
    if not s.pointers:
        return None
    name, choices = s.pick(*s.pointers)
    return [f"{name} = &{spelled(s, s.pick(*choices))};"]


def action(s):
    return [f"{s.pick(*s.actions)}({value(s, 1)});"] if s.actions else None


def atomic(s):
    if not s.in_kernel:
        return None
    cell = s.number(0, 2)  # Each has one operation, so that the order does not matter.
    name = s.spell(
        ("atomicAdd", "atomicXor", "atomicMax"), ("atomic_add", "atomic_xor", "atomic_max")
    )
    return [f"{name[cell]}(&totals[{cell}], {value(s)});"]


def branch(s):
    if s.chance(0.35):
        test, arm = uniform_condition(s), s.inner
    else:
        test, arm = condition(s), s.divergent
    lines = braces(f"if ({test})", body(arm()))
    return lines + braces("else", body(arm())) if s.chance(0.4) else lines


def some_warps(s):
    if not s.whole_warp:
        return None
    return braces(f"if ({s.rank} < 32u)", body(s.divergent(whole_warp=True, jumps=(), leave=None)))


def switch(s):
    is_uniform = s.whole_block and s.has("waiting_switches")
    lines = []
    for label in ("case 0u:", "case 2u:", "default:")[s.number(0, 1) :]:
        arm = s.inner(jumps=()) if is_uniform else s.divergent()
        lines += braces(label, body(arm, 1), s.pick(" break;", " break;", ""))
    return braces(f"switch ({uniform(s) if is_uniform else value(s, 1)} % 4u)", lines)


def loop(s):
    name, jumps = s.name("i"), ("break", "continue")
    if s.whole_block and s.chance(0.6):
        inside = s.inner(jumps=jumps, jumps_together=True)
        inside.uniforms.append(name)
        end = s.pick("2u", "3u", f"{uniform(s)} % 4u")
    else:
        # Threads leave this loop at different times, so a return from it is never uniform.
        inside = s.divergent(jumps=jumps, jumps_together=False)
        inside.values.append(name)
        end = s.pick("3u", f"{uniform(s)} % 4u", f"{value(s, 1)} % 5u")
    lines, form = body(inside), s.number(0, 4)
    if form == 0:
        return [f"u32 {name} = 0u;", *braces(f"while ({name}++ < {end})", lines)]
    if form == 1:
        return [f"u32 {name} = 0u;", *braces("do", lines, f" while (++{name} < {end});")]
    return braces(f"for (u32 {name} = 0u; {name} < {end}; ++{name})", lines)


def range_loop(s):
    if not s.arrays:
        return declarations.array(s)
    name, kind = s.name("e"), s.pick("u32&", "auto&", "u32", "const auto&")
    inside = s.divergent(jumps=("break", "continue"), jumps_together=False)
    if kind.startswith("const"):
        inside.values.append(name)
    else:
        inside.places.append(Place(name))
    return braces(f"for ({kind} {name} : {s.pick(*s.arrays)})", body(inside))


def grid_stride(s):
    if not s.in_kernel:
        return None
    name, kind = s.name("i"), s.pick("int", "u32", "size_t")
    inside = s.divergent(jumps=("break", "continue"), jumps_together=False)
    inside.values += [f"(u32){name}", f"in[{name}]"]
    inside.places.append(Place(f"wide[{name}]", "global"))
    lines = [f"wide[{name}] += {value(inside)};", *body(inside, 1)]
    end = s.pick("n", "n * 5", str(INPUT_SIZE - 3))
    return braces(f"for ({kind} {name} = g; {name} < {end}; {name} += ALL_THREADS)", lines)


def jump(s):
    if not s.jumps:
        return None
    return [
        f"if ({uniform_condition(s) if s.jumps_together else condition(s)}) {s.pick(*s.jumps)};"
    ]


def early_return(s):
    if not s.leave:
        return None
    if s.leaves_together:
        return [f"if ({uniform_condition(s)} && {uniform_condition(s)}) {s.leave(s)}"]
    test = f"{guard(s)} && {condition(s, 0)}" if s.in_kernel else condition(s)
    return [f"if ({test}) {s.leave(s)}"]


def shadow(s):
    """A block that declares a name again."""
    names = [place.text for place in s.places if place.is_variable]
    if not names:
        return None
    start = s.name("c")
    lines = [f"u32 {s.pick(*names)} = {start};", *body(s.inner(pointers=[]))]
    return [f"const u32 {start} = {value(s)};", *braces("", lines)]


def call(s):
    return helpers.call(s, body)


def closure(s):
    return helpers.closure(s, body)


# Each kind of statement, with its weight and the feature that a kernel needs for it.
SIMPLE = [
    (assignment, 8, None),
    (count, 2, None),
    (action, 6, None),
    (jump, 5, None),
    (early_return, 2, None),
    (repoint, 2, None),
    (atomic, 2, "atomics"),
    (declarations.variable, 3, None),
    (declarations.named_value, 4, None),
    (declarations.counter, 1, None),
    (declarations.other_width, 1, None),
    (declarations.array, 2, "aggregates"),
    (declarations.structure, 2, "aggregates"),
    (declarations.structure, 2, "members"),
    (declarations.local_type, 3, "local_types"),
    (declarations.pointer, 3, "pointers"),
    (declarations.bytes_of, 1, "pointers"),
    (declarations.reference, 4, "references"),
    (declarations.holder, 1, "references"),
    (declarations.macro, 2, "macros"),
    (declarations.vector_variable, 3, "vectors"),
    (declarations.vector_assignment, 6, "vectors"),
    (waits.barrier, 3, "barriers"),
    (waits.through_shared, 4, "barriers"),
    (waits.through_global, 1, "barriers"),
    (waits.reduction, 1, "barriers"),
    (waits.broadcast, 1, "barriers"),
    (waits.block_vote, 1, "barriers"),
    (waits.shuffle, 4, "warps"),
    (waits.warp_vote, 2, "warps"),
    (waits.warp_sum, 1, "warps"),
    (waits.half_warp, 1, "warps"),
    (waits.through_warp, 1, "warps"),
]
NESTING = [
    (branch, 5, None),
    (loop, 4, "loops"),
    (switch, 2, "switches"),
    (shadow, 1, None),
    (range_loop, 4, "ranges"),
    (grid_stride, 3, "strides"),
    (some_warps, 1, "warps"),
    (call, 9, "helpers"),
    (closure, 5, "lambdas"),
]


def statement(s):
    s.draft.budget -= 1
    kinds = SIMPLE + NESTING * (s.depth < 3 and s.draft.budget > 0)
    kinds = [(write, weight) for write, weight, feature in kinds if not feature or s.has(feature)]
    while True:
        (write,) = s.draft.random.choices(*zip(*kinds, strict=True))
        if lines := write(s):
            return lines


def body(s, most=3):
    """The statements of a nested scope. What it declares goes into an outer place, to be seen."""
    outer, known = s.inner(), len(s.values)
    lines = [line for _ in range(s.number(1, most)) for line in statement(s)]
    news = [spelled(s, place) for place in s.places[len(outer.places) :]] + s.values[known:]
    if news:
        lines.append(f"{target(outer)} += {' ^ '.join(dict.fromkeys(news))};")
    return lines
