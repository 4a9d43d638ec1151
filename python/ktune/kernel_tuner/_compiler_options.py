"""Turns the options of nvcc and other compilers into what ktune takes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

# Each of these has a value, which may be the next word.
_FOLDERS = {"-I", "--include-path", "-isystem", "--system-include"}
_DIRECTIVES = {
    "-D": "#define",
    "--define-macro": "#define",
    "-U": "#undef",
    "--undefine-macro": "#undef",
    "-include": "#include",
    "--pre-include": "#include",
}
# The target is the device's own, and nvcc neither compiles nor links any host code.
_NEEDLESS = {
    *("-arch", "--gpu-architecture", "-code", "--gpu-code", "-gencode", "--generate-code"),
    *("--offload-arch", "-Xcompiler", "--compiler-options", "-ccbin", "--compiler-bindir"),
    *("-Xlinker", "--linker-options", "--optimize", "--threads", "-cudart", "--cudart"),
}
_PTXAS = {"-Xptxas", "--ptxas-options"}
_JOINED = {
    *("-std", "--std", "-maxrregcount", "--maxrregcount", "-ftz", "--ftz", "-fmad", "--fmad"),
    *("-prec-div", "--prec-div", "-prec-sqrt", "--prec-sqrt", "-diag-suppress", "--diag-suppress"),
}
_WITH_VALUE = {*_FOLDERS, *_DIRECTIVES, *_NEEDLESS, *_PTXAS, *_JOINED}

# What ktune does anyway. Its standard is C++17.
_IMPLIED = re.compile(r"-m64|-march=native|-fPIC|-shared|--?std=c\+\+(03|11|14|17)")
_FOR_NVCC_ALONE = re.compile(
    r"-O\d|-g|-[lL].+|-Wall|-Wno-deprecated-gpu-targets|--?(expt-)?extended-lambda"
    r"|--?expt-relaxed-constexpr|-default-device|--device-as-default-execution-space"
    r"|-Xptxas=(-v|--verbose)"  # Nothing shows what it prints, which would displace an error.
)


@dataclass
class CompilerOptions:
    flags: list[str] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    directives: list[str] = field(default_factory=list)  # They go in front of the source.


def _words(options: Iterable[str]) -> Iterator[str]:
    for option in (str(each).strip() for each in options):
        # A macro's value or a folder's name may have blanks.
        is_one = option.startswith(("-D", "-I")) and " -" not in option
        yield from [option] if is_one else option.split()


def _pairs(options: Iterable[str]) -> Iterator[tuple[str, str | None]]:
    words = _words(options)
    for word in words:
        name, _, value = word.partition("=")
        if word[:2] in ("-D", "-U", "-I"):
            name, value = word[:2], word[2:].strip()
        if name not in _WITH_VALUE:
            yield word, None
        elif value := value or next(words, ""):
            yield name, value
        else:
            raise ValueError(f"compiler_options has {word}, which needs a value")


def _directive(keyword: str, value: str) -> str:
    if keyword == "#include":
        return f'#include "{value}"'
    name, equals, text = value.partition("=")
    return f"#undef {name}" if keyword == "#undef" else f"#define {name} {text if equals else 1}"


def translate(options: Iterable[str] | str | None, is_cuda: bool) -> CompilerOptions:
    made = CompilerOptions()
    for name, value in _pairs([options] if isinstance(options, str) else options or []):
        if value is None:
            made.flags.append(name)
        elif name in _DIRECTIVES:
            made.directives.append(_directive(_DIRECTIVES[name], value))
        elif name in _FOLDERS:
            made.folders.append(Path(value))
        elif name in _PTXAS:
            made.flags += [f"-Xptxas={each}" for each in value.strip("\"'").split(",")]
        elif name in _JOINED:
            made.flags.append(f"{name}={value}")
    made.flags = [
        flag
        for flag in made.flags
        if not _IMPLIED.fullmatch(flag) and not (is_cuda and _FOR_NVCC_ALONE.fullmatch(flag))
    ]
    # The toolkit's headers must be those of the compiler that ktune has chosen.
    made.folders = [
        folder
        for folder in made.folders
        if not any((each / "cuda_runtime.h").exists() for each in (folder, folder.parent))
    ]
    return made
