"""The names that a build offers and the manual shows. As a script, prints interface.txt."""

import re
import subprocess

from sandbox import BUILD, KTUNE, ROOT

# The pages about ktune's insides promise nothing.
INSIDES = {"architecture.md", "performance.md"}


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def exports(library):
    """Each symbol's kind, as nm gives it, and its name."""
    listed = output("nm", "--dynamic", "--defined-only", "--demangle", library)
    listed = listed.replace("[abi:cxx11]", "")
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
            bases = [each for each in item.__mro__ if each.__module__.startswith("ktune")]
            members = {member for each in bases for member in vars(each)}
            for member in {*members, *getattr(item, "__annotations__", ())}:
                if not member.startswith("_"):
                    print(f"{module.__name__}.{name}.{member}")
"""
    return output(ROOT / "build/venv/bin/python", "-I", "-c", script).split()


def functions():
    """By name alone: a program is compiled again for each release, so parameters may be added."""
    # Which weak symbols there are is the compiler's choice.
    strong = [name for kind, name in exports(BUILD / "lib/libktune.so") if kind == "T"]
    return [name.partition("(")[0] for name in strong if not re.search("detail::|~|operator", name)]


def shown(names):
    """Those whose last part is a word of the manual's code: in a block, or between backticks."""
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    text = "\n".join(page.read_text() for page in pages if page.name not in INSIDES)
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))
    words = set(re.findall(r"\w+", code)) | set(re.findall(r"(?<![\w-])-[\w-]+", code))

    def is_shown(name):
        *owner, last = re.split(r"::|[. ]", name)
        # A table of keywords is only a type, so the manual shows its keys and not its name.
        return last in words and (owner != ["ktune", "options"])

    return sorted(set(filter(is_shown, names)))


if __name__ == "__main__":
    for offered in functions, commands, python_names:
        print(*shown(offered()), sep="\n")
