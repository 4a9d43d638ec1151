"""Functions and lambdas with generated bodies. `body` writes the statements of a scope."""

from dataclasses import dataclass

from declarations import addressable
from expressions import spelled, uniform, value
from scope import Place, Scope, braces

# How a helper can be handed a place: the parameter, the argument, and the place inside. In these, @
# is the parameter's name, $ the caller's place, and ~ the type of a pointer to it.
BY_POINTER = [("~ @", "&$", "(*@)"), ("~ const @", "&$", "@[0]"), ("Pointer_% @", "&$", "(*@)")]
IN_CUDA = [
    ("u32& @", "$", "@"),
    ("Reference @", "$", "@"),
    ("const u32& @", "$", "const_cast<u32&>(@)"),
    ("const u32& @", "$", "((u32&)@)"),
    ("const u32* @", "&$", "(*const_cast<u32*>(@))"),
    ("const Pointer_% @", "&$", "(*@)"),
    ("T@ @", "&$", "(*@)"),
    ("T@&& @", "$", "@"),
    ("Holder<const u32> @", "Holder<const u32>{&$}", "(*@.to)"),
    ("const Holder<u32>& @", "Holder<u32>{&$}", "(*@.to)"),
    ("u64 @", "(u64)&$", "(*(u32*)@)"),
]


@dataclass
class Helper:
    name: str
    arguments: list[tuple[str, str]]  # A kind or an address space, and a pattern.
    has_result: bool
    waits: bool


def parameters_for(s, inside):
    """Declares parameters in the helper's scope. Gives them, and the patterns of the arguments."""
    parameters, arguments = [], []
    for _ in range(s.number(0, 2) if addressable(s) else 0):
        name, space = s.name("m"), s.pick(*addressable(s)).space
        parameter, argument, place = s.pick(*BY_POINTER, *s.spell(IN_CUDA, []))
        parameter = parameter.replace("~", s.pointer_to(space)).replace("%", space)
        parameters.append(parameter.replace("@", name))
        arguments.append((space, argument))
        inside.places.append(Place(place.replace("@", name), space))
    if s.draft.is_cuda and addressable(s) and s.chance(0.3):
        name = s.name("m")  # It may change under the helper, through another parameter.
        parameters.append(f"const u32& {name}")
        arguments.append((s.pick(*addressable(s)).space, "$"))
        inside.values.append(name)
    if inside.whole_block and s.shared:
        inside.shared = "cells"
        parameters.append(f"{s.pointer_to('local')} cells")
        arguments.append(("shared", "$"))
    own, same = s.name("v"), s.name("u")
    inside.places.insert(0, Place(own, is_variable=True))
    inside.uniforms.append(same)
    return [*parameters, f"u32 {own}", f"u32 {same}"], [
        *arguments,
        ("value", "$"),
        ("uniform", "$"),
    ]


def define(s, body):
    waits = s.whole_block and s.has("waiting_helpers") and s.chance(0.6)
    has_result = s.chance(0.6)
    inside = Scope(s.draft, whole_block=waits, whole_warp=waits and s.whole_warp, depth=s.depth + 1)
    if not waits or s.has("waiting_returns"):
        inside.leave = lambda at: f"return {value(at)};" if has_result else "return;"
        inside.leaves_together = waits
    parameters, arguments = parameters_for(s, inside)
    lines = body(inside)
    lines += [f"{spelled(inside, place)} += {value(inside, 1)};" for place in inside.places[1:3]]
    lines += [f"return {value(inside)};"] * has_result

    name = s.global_name("f")
    types = [f"class {each.split()[0].rstrip('&')}" for each in parameters if each[0] == "T"]
    head = f"template <{', '.join(types)}> " if types else ""
    is_member = s.has("members") and not waits and s.chance(0.3)
    head += s.spell(s.pick("__device__ ", "static __device__ ", "__device__ inline "), "")
    text = braces(f"{head}{'u32' if has_result else 'void'} {name}({', '.join(parameters)})", lines)
    if is_member:
        kind = s.global_name("Class")
        text, name = braces(f"struct {kind}", text, ";"), f"{kind}().{name}"
    elif s.has("namespaces") and s.chance(0.5):
        space = s.global_name("space")
        text, name = braces(f"namespace {space}", text), f"{space}::{name}"
    s.draft.definitions += text
    s.draft.helpers.append(Helper(name, arguments, has_result, waits))
    return s.draft.helpers[-1]


def can_call(s, helper):
    if helper.waits and not (s.whole_block and s.whole_warp == s.has("warps")):
        return False
    kinds = {"value", "uniform", *["shared"] * bool(s.shared), *(place.space for place in s.places)}
    return all(kind in kinds for kind, _ in helper.arguments)


def call(s, body):
    known = [helper for helper in s.draft.helpers if can_call(s, helper)]
    helper = s.pick(*known) if known and s.chance(0.4) else define(s, body)

    def argument(kind):
        if kind in ("value", "uniform"):
            return value(s, 1) if kind == "value" else uniform(s)
        return s.shared if kind == "shared" else spelled(s, s.pick(*addressable(s, kind)))

    arguments = ", ".join(
        pattern.replace("$", argument(kind)) for kind, pattern in helper.arguments
    )
    if not helper.has_result:
        return [f"{helper.name}({arguments});"]
    name = s.name("v")
    s.places.append(Place(name, is_variable=True))
    return [f"u32 {name} = {helper.name}({arguments});"]


def closure(s, body):
    name, parameter, capture = s.name("l"), s.name("c"), s.pick("&", "=")
    inside = s.divergent(jumps=(), leave=None, pointers=[])
    inside.values.append(parameter)
    if capture == "=":
        # A copy is const, or else the lambda's own. Either way its members are not all callable.
        inside.functions, inside.actions = [], []
    if s.chance(0.5):
        result = value(inside)
        s.functions.append(name)
        return [f"auto {name} = [{capture}](u32 {parameter}) -> u32 {{ return {result}; }};"]
    inside.leave, inside.leaves_together = lambda _: "return;", False
    lines = body(inside)
    s.actions.append(name)
    head = f"auto {name} = [{capture}](u32 {parameter}){' mutable' * (capture == '=')}"
    return [*braces(head, lines, ";"), *[f"{name}({value(s, 1)});"] * s.number(0, 1)]
