"""Telling when a step's function has changed."""

import ast
import hashlib
import inspect
import types
from collections.abc import Callable

# What does not change what a function does, and what only some versions of Python have.
_LEFT_OUT = {
    "annotation",
    "ctx",
    "decorator_list",
    "kind",
    "returns",
    "type_comment",
    "type_params",
}


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _spell(node: object) -> str:
    if isinstance(node, ast.JoinedStr):
        # Some versions put empty strings among them.
        parts = [part for part in node.values if getattr(part, "value", None) != ""]
        return f"JoinedStr{_spell(parts)}"
    if isinstance(node, list):
        return f"[{','.join(_spell(item) for item in node if not _is_docstring(item))}]"
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = (
        f"{name}={_spell(value)}"
        for name, value in sorted(ast.iter_fields(node))
        if name not in _LEFT_OUT and value is not None and value != []
    )
    return f"{type(node).__name__}({','.join(fields)})"


def _spell_code(code: object) -> str:
    if isinstance(code, frozenset):
        return ascii(sorted(map(ascii, code)))
    if not isinstance(code, types.CodeType):
        return ascii(code)
    return ascii((code.co_code, code.co_names, [_spell_code(each) for each in code.co_consts]))


def version_of(function: Callable[..., object]) -> str:
    """A hash of its syntax tree, or if its source cannot be had, of this Python's bytecode."""
    function = inspect.unwrap(function)
    if hasattr(function, "func"):  # A functools.partial.
        return version_of(function.func)
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    text = _spell_code(code)
    try:
        source = inspect.getsource(code) if code and code.co_name != "<lambda>" else ""
        tree = ast.parse(f"if 1:\n{source}" if source[:1].isspace() else source)
    except (OSError, SyntaxError):
        tree = ast.Module([], [])
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            text = _spell([node.args, node.body])
            break
    return hashlib.sha256(text.encode()).hexdigest()[:16]
