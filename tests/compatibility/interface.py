"""The names that a build offers. As a script, prints them for interface.txt."""

import re
import subprocess

from sandbox import BUILD, KTUNE, ROOT


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def exports(library):
    """Each symbol's kind, as nm gives it, and its name."""
    listed = output("nm", "--dynamic", "--defined-only", "--demangle", library)
    for old, new in [
        (
            "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
            "string",
        ),
        ("std::basic_string_view<char, std::char_traits<char> >", "string_view"),
        ("std::filesystem::__cxx11::", ""),
        ("[abi:cxx11]", ""),
    ]:
        listed = listed.replace(old, new)
    return [tuple(line.split(maxsplit=2)[1:]) for line in listed.splitlines()]


def commands():
    for name in re.findall(r"^  ((?:cache )?\w+) ", output(KTUNE, "--help"), re.MULTILINE):
        text = output(KTUNE, *name.split(), "--help")
        for short, long in re.findall(r"^  (?:(-\w) \[ )?(--[\w-]+)", text, re.MULTILINE):
            yield from (f"ktune {name} {option}" for option in (short, long) if option)


def python_names():
    """The package's names, and the members of its classes and of its tables of keywords."""
    script = """
import ktune, ktune.options, ktune.results
for module in ktune, ktune.options, ktune.results:
    for name in getattr(module, "__all__", None) or vars(module):
        item = getattr(module, name)
        if module is not ktune and getattr(item, "__module__", "") != module.__name__:
            continue
        print(f"{module.__name__}.{name}")
        if isinstance(item, type) and (module is not ktune or not hasattr(ktune.results, name)):
            for member in {*vars(item), *getattr(item, "__annotations__", ())}:
                if not member.startswith("_"):
                    print(f"{module.__name__}.{name}.{member}")
"""
    return output(ROOT / "build/venv/bin/python", "-I", "-c", script).split()


def functions():
    # Which weak symbols there are is the compiler's choice.
    return [name for kind, name in exports(BUILD / "lib/libktune.so") if kind == "T"]


if __name__ == "__main__":
    for names in functions(), commands(), python_names():
        print(*sorted(set(names)), sep="\n")
