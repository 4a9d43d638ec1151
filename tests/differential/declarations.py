"""Statements that declare something. Each returns its lines, or None where it cannot be written."""

from expressions import condition, constant, spelled, target, uniform, value
from scope import Place, braces


def initial(s):
    # A variable that starts the same in all threads tempts the loops to keep one copy of it.
    return s.pick(constant, uniform, value, value)(s)


def addressable(s, space=None):
    return [place for place in s.places if place.space and space in (None, place.space)]


def variable(s):
    name, start = s.name("v"), initial(s)
    s.places.append(Place(name, is_variable=True))
    forms = [f"u32 {name} = {start};", f"u32 {name}; {name} = {start};"]
    forms += s.spell([f"auto {name} = {start};", f"u32 {name}{{{start}}};"], [])
    return [s.pick(forms[0], *forms)]


def other_width(s):
    name, start = s.name("w"), initial(s)
    s.places.append(Place(name, None))
    return [f"{s.pick('unsigned char', 'unsigned short', 'u64')} {name} = {start};"]


def named_value(s):
    name, start = s.name("c"), value(s, s.number(0, 2))
    s.values += [name, name]
    return [f"const u32 {name} = {start};"]


def counter(s):
    if not s.whole_block:
        return None
    name, start = s.name("u"), uniform(s)
    s.uniforms.append(name)
    s.counters.append(name)
    return [f"u32 {name} = {start};"]


def array(s):
    name, items = s.name("a"), ", ".join(initial(s) for _ in range(s.pick(1, 4, 4)))
    s.places.append(Place(f"{name}[#]"))
    s.arrays.append(name)
    return [f"u32 {name}[4] = {{{items}}};"]


def structure(s):
    name, first, second = s.name("s"), initial(s), initial(s)
    s.places += [Place(f"{name}.a"), Place(f"{name}.b[#]")]
    s.arrays.append(f"{name}.b")
    if s.has("members"):
        s.functions.append(f"{name}.get")
        s.actions += [f"{name}.add", name]
    return [f"Record {name} = {{{first}, {{{second}, 1u, 2u, 3u}}}};"]


def local_type(s):
    kind, name, first, second = s.name("Local"), s.name("s"), initial(s), initial(s)
    s.places += [Place(f"{name}.a"), Place(f"{name}.b")]
    members = ["u32 a, b;"]
    if s.has("members"):
        members.append(f"__device__ void turn(u32 by) {{ a += b ^ by; b += {s.thread('x')}; }}")
        s.actions.append(f"{name}.turn")
    return [
        *braces(f"struct {kind}", members, ";"),
        f"struct {kind} {name} = {{{first}, {second}}};",
    ]


def pointer(s):
    if not addressable(s):
        return None
    space = s.pick(*addressable(s)).space
    choices = addressable(s, space)
    name, first, second = s.name("p"), *(spelled(s, s.pick(*choices)) for _ in range(2))
    start = s.pick(f"&{first}", f"{condition(s)} ? &{first} : &{second}")
    s.pointers.append((name, choices))
    s.places.append(Place(s.pick(f"(*{name})", f"{name}[0]"), space))
    return [f"{s.pointer_to(space)} {name} = {start};"]


def reference(s):
    if not addressable(s):
        return None
    name, place = s.name("r"), s.pick(*addressable(s))
    text, other = spelled(s, place), spelled(s, s.pick(*addressable(s)))
    if s.chance(0.25):
        s.values += [name, name]
        return [f"const u32& {name} = {text};"]
    start = s.pick(text, text, f"{condition(s)} ? {text} : {other}", f"itself({text})")
    s.places.append(Place(name, place.space))
    return [f"{s.pick('u32&', 'auto&', 'auto&&', 'Reference')} {name} = {start};"]


def holder(s):
    """A structure through which a place can be written, though its type has `const` in it."""
    if not addressable(s):
        return None
    name, place = s.name("h"), s.pick(*addressable(s))
    text = spelled(s, place)
    s.places.append(Place(f"(*{name}.to)", place.space))
    return [f"const Holder<const u32> {name} = {{&{text}}};"]


def vector(s, depth=2):
    """An expression of OpenCL's type uint4."""
    if depth == 0:
        made = [
            f"(uint4)({value(s, 1)})",
            f"(uint4)({value(s, 0)}, (uint2)({value(s, 0)}, 5u), {value(s, 0)})",
        ]
        return s.pick(*made, *s.vectors, *s.vectors, *[f"vload4({s.rank}, in)"] * s.in_kernel)
    a, b = vector(s, depth - 1), vector(s, s.number(0, depth - 1))
    return s.pick(
        f"({a} {s.pick(*'+-*^&|', '<<', '>>')} {s.pick(b, value(s, 0))})",
        f"({a}).{''.join(s.pick(*'xyzw') for _ in range(4))}",
        f"(uint4)(({a}).{s.pick('lo', 'hi', 'even', 'odd')}, ({b}).s31)",
        f"(uint4)(({a}).zyx + ({b}).s012, {value(s, 0)})",
        f"((uint8)({a}, {b})).{s.pick('even', 'odd', 's7250')}",
        f"as_uint4({a} {s.pick('<', '==', '>=', '&&')} {b})",
        f"({a} > {b} ? {vector(s, 0)} : {vector(s, 0)})",
        f"select({a}, {b}, {vector(s, 0)})",
        f"convert_uint4(convert_{s.pick('uchar4', 'ushort4_sat', 'char4_sat', 'ulong4')}({a}))",
        f"convert_uint4(as_uchar4({value(s, 1)}))",
        f"as_uint4(as_ushort8({a}).s12345670)",
        f"{s.pick('min', 'max', 'rotate', 'sub_sat', 'mul_hi', 'shuffle')}({a}, {b})",
        f"(uint4)((u32){s.pick('any', 'all')}({a} < {b}))",
    )


def vector_variable(s):
    name, start = s.name("q"), vector(s)
    s.vectors.append(name)
    s.places += [Place(f"{name}.{lane}", None) for lane in ("x", "s1", "hi.x", "w")]
    return [f"uint4 {name} = {start};"]


def vector_assignment(s):
    if not s.vectors:
        return vector_variable(s)
    part, source = s.pick(
        ("", ""), (".wzyx", ""), (".xz", ".hi"), (".odd", ".yx"), (".s310", ".xyz")
    )
    return [f"{s.pick(*s.vectors)}{part} {s.pick('=', '+=', '^=')} ({vector(s)}){source};"]


def bytes_of(s):
    """A store to one byte of a place."""
    if not addressable(s):
        return None
    place = s.pick(*addressable(s))
    kind = s.spell("unsigned char*", f"{place.space} uchar*")
    return [f"(({kind})&{spelled(s, place)})[{s.number(0, 3)}] ^= {value(s)};"]


def macro(s):
    name = s.global_name("M").upper()
    s.draft.definitions += [
        f"#if {s.number(0, 9)} * 2 > 9 && defined(MIX)",
        f"#define {name}(to, ...) to += MIX(__VA_ARGS__)",
        "#else",
        f"#define {name}(to, a, b) do {{ to ^= (a) + (b) * JOIN({s.number(1, 9)}, u); }} while (0)",
        "#endif",
    ]
    if not s.draft.is_cuda:  # OpenCL C 1.2 has no variadic macros.
        s.draft.definitions[-4] = f"#define {name}(to, a, b) to += MIX(a, b)"
    return [f"{name}({target(s)}, {value(s, 1)}, {value(s, 1)});"]
