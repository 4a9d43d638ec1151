"""Expressions of the type u32, and conditions. None has a side effect."""

from scope import INPUT_SIZE


def constant(s):
    return f"{s.pick(0, 1, 2, 3, s.number(4, 40), s.number(4, 40), s.number(0, 2**32 - 1))}u"


def uniform(s, depth=1):
    """One that is the same in all threads of a block."""
    if depth > 0 and s.chance(0.5):
        return f"({uniform(s, depth - 1)} {s.pick(*'+-*^')} {uniform(s, depth - 1)})"
    if s.uniforms and s.chance(0.6):
        return s.pick(*s.uniforms)
    return s.pick(constant(s), constant(s), s.block(s.pick(*"xxyz")), s.block_size("x"))


def uniform_condition(s):
    return f"({uniform(s)} + {s.pick(*s.uniforms or ['1u'])}) % 3u {s.pick('==', '!=', '!=')} 1u"


def spelled(s, place):
    """A place's text, with an index where it needs one."""
    if "#" not in place.text:
        return place.text
    variables = [each.text for each in s.places if each.is_variable] + s.values + s.uniforms
    is_fixed = s.chance(0.6) or not variables
    return place.text.replace(
        "#", str(s.number(0, 3)) if is_fixed else f"({s.pick(*variables)} & 3u)"
    )


def target(s):
    # The newest places are the likeliest, so that aliases are used while they are in scope.
    return spelled(s, s.pick(*s.places, *s.places[-4:], *s.places[-2:]))


def neighbour(s):
    """An index near x that is kept inside the input."""
    step = s.number(1, 3)
    return s.pick(
        f"min((int)x + {step}, n - 1)",
        f"max((int)x - {step}, 0)",
        f"min(max((int)x - {step}, 0), n - 1)",
        f"min((u32)x - {step}u, (u32)n)",
        f"x >= {step} ? x - {step} : 0",
        f"x + {step} < n ? x + {step} : n - 1",
        "x == 0 ? n - 1 : x - 1",
        f"(x + {step}) % n",
        f"y * 8 + min((int)x + {step}, n - 1)",
    )


def leaf(s):
    kind = s.number(0, 9)
    if kind < 4 and s.places:
        place = s.pick(*s.places, *s.places[-3:])
        return spelled(s, place) if place.space else f"(u32){spelled(s, place)}"
    if kind < 6 and s.values:
        return s.pick(*s.values)
    if kind < 8 and s.in_kernel:
        return f"in[{s.pick('g', 'x', neighbour(s), neighbour(s))}]"
    return s.pick(uniform(s, 0), uniform(s, 0), s.thread(s.pick(*"xxxyz")), s.rank)


def built_in(s, a, b):
    both = [f"min({a}, {b})", f"max({a}, {b})", f"MIX({a}, {b})"]
    cuda = [f"(u32)__popc({a})", f"__umulhi({a}, {b})", f"__brev({a})"]
    opencl = [f"{name}({a}, {b})" for name in ("rotate", "mul_hi", "add_sat", "hadd", "abs_diff")]
    opencl += [f"popcount({a})", f"clz({a})", f"(u32)convert_uchar_sat({a})", f"({a} << {b})"]
    return s.pick(*both, *s.spell(cuda, opencl))


def row_reader(s):
    """A call of a function that reads memory, and is named like a built-in that does not."""
    rows = [(name, "private") for name in s.arrays] + [("mine", "global")] * s.in_kernel
    if not rows:
        return leaf(s)
    row, space = s.pick(*rows)
    stride = "step" if row == "mine" else "1"
    name = s.spell(s.pick("max", "abs", "floor"), "maxf" if space == "global" else "minf")
    return f"{name}({row}, {stride})"


def value(s, depth=2):
    if depth == 0 or s.chance(0.2):
        return leaf(s)
    a, b = value(s, depth - 1), value(s, depth - 1)
    kind = s.number(0, 13)
    if kind == 0:
        return f"({condition(s, depth - 1)} ? {a} : {b})"
    if kind == 1:
        return s.pick(f"({a} >> ({b} & 31u))", f"({a} << {s.number(1, 9)})", f"(~{a})")
    if kind == 2:
        return f"({a} {s.pick(*'/%')} ({b} | 1u))"
    if kind == 3:
        return built_in(s, a, b)
    if kind == 4 and s.in_kernel:
        return f"in[{a} & {INPUT_SIZE - 1}u]"
    if kind in (5, 6) and s.functions:
        return f"{s.pick(*s.functions)}({a})"
    if kind in (7, 8) and s.has("overloads"):
        return row_reader(s)
    return f"({a} {s.pick(*'+++--**^^|&')} {b})"


def guard(s):
    """A test of the thread's position, such as the loops move into their bounds."""
    step, order = s.number(1, 5), s.pick("<", "<", "<=", ">", ">=")
    return s.pick(
        f"x {order} n",
        f"n {order} x",
        f"x + {step} {order} n",
        f"x - {step} {order} n",
        f"(u32)x - {step}u {order} (u32)n",
        f"{step} * x {order} n",
        f"n - x {order} {step}",
        f"x {s.pick('==', '!=', order)} {step - 1}",
        f"(unsigned char)(x * 8) {order} n",
        f"y {order} {step}",
        f"{s.thread('x')} {order} {step * 3}u",
        f"{s.rank} {order} {uniform(s)} % 40u",
    )


def condition(s, depth=1):
    words = s.has("words")
    if depth > 0 and s.chance(0.35):
        joint = s.pick("and", "or") if words else s.pick("&&", "&&", "||")
        return f"({condition(s, depth - 1)} {joint} {condition(s, depth - 1)})"
    if s.chance(0.1):
        return f"{'not ' if words else '!'}({condition(s, 0)})"
    if s.in_kernel and s.chance(0.5):
        return guard(s)
    return s.pick(f"{leaf(s)} % 3u == 1u", f"({leaf(s)} & 2u) != 0u", f"{leaf(s)} < {leaf(s)}")
