"""Makes the kernel of one configuration, which has no tuning parameters and so gets no record.

Its macros are written in front of the source, since ktune's own would also replace the source's
constants. But if the source includes a library, they are ktune's variants wherever that means the
same, so that each worker reads the library's headers only once.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ktune import Block, Kernel
from ktune.kernel_tuner import _host_function
from ktune.kernel_tuner._compiler_options import translate
from ktune.kernel_tuner._devices import LANGUAGES, Language
from ktune.kernel_tuner._formulas import BLOCK_NAMES, GRID_NAMES, WORD, Params, Shape, fill_in

_MAY_HIDE_NAMES = re.compile(r"#\s*include|##")
_QUOTED_INCLUDE = re.compile(r"#\s*include\s*[^<\s]")
_KTUNES_NAMES = {
    *BLOCK_NAMES,
    *("cache_config", "shared_carveout", "max_registers", "compiler_options", "precision"),
}
_HOST_COMPILERS = (None, "g++", "gcc", "c++", "cc")


@dataclass(frozen=True)
class Unit:
    """What decides a binary."""

    text: str
    entry: str
    variants: tuple[tuple[str, str], ...] = ()
    block: Block | None = None


def _path_of(source: object) -> Path | None:
    if isinstance(source, os.PathLike):
        return Path(source)
    if not isinstance(source, str):
        raise TypeError(f"kernel_source must be code, a file's name or a function, not {source!r}")
    return None if re.search(r"[{;\n]", source) else Path(source)


def _language_of(text: str) -> str:
    return "CUDA" if "__global__" in text else "OPENCL" if "__kernel" in text else "C"


class Source:
    def __init__(
        self,
        name: str,
        sources: Any,
        lang: str | None,
        defines: Mapping[str, Any] | None,
        compiler: str | None,
        compiler_options: Sequence[str] | None,
        tune_params: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        first, *others = sources if isinstance(sources, list | tuple) else [sources]
        self.name, self._defines, self._tune_params = name, defines, tune_params or {}
        self._generator = first if callable(first) else None
        self._file = None if self._generator else _path_of(first)
        self._text = self._file.read_text(errors="replace") if self._file else first
        if lang is None and self._generator:
            raise TypeError("a code generator needs `lang`")
        self.lang = (lang or _language_of(self._text)).upper()
        if self.lang not in LANGUAGES:
            raise NotImplementedError(f"ktune has no equivalent of lang={lang!r}")
        self.language: Language = LANGUAGES[self.lang]
        if self.language == "c++":
            self._refuse_other_compilers(compiler)
        self._options = translate(compiler_options, self.language == "cuda")
        # The first file includes the others, which thus see its macros.
        headers = [_path_of(each) for each in others]
        if None in headers:
            raise ValueError("after its first item, kernel_source must have the names of files")
        self._folders = [file.parent for file in (self._file, *headers) if file]

    def _refuse_other_compilers(self, compiler: str | None) -> None:
        if compiler not in _HOST_COMPILERS:
            raise NotImplementedError(f"ktune has no equivalent of compiler={compiler!r}")
        is_cuda = not self._generator and re.search(r"<<<|#include <cuda|cudaMemcpy", self._text)
        if is_cuda or (self._file and self._file.suffix == ".cu"):
            raise NotImplementedError(
                'ktune has no equivalent of lang="C" for host code that calls CUDA; tune its '
                "kernels, alone or as a ktune.step"
            )

    def unit(
        self, params: Params, shape: Shape, block_names: Sequence[str], arguments: Sequence[Any]
    ) -> Unit:
        text = self._generator(dict(params)) if self._generator else self._text
        if not isinstance(text, str):
            raise TypeError(f"the code generator must return a string, not {text!r}")
        macros = self._macros(params, shape, block_names)
        everything = "\n".join([*self._options.directives, *macros.values(), text, self.name])
        words = set(WORD.findall(everything))
        own = dict(zip(BLOCK_NAMES, map(str, shape.block), strict=True), cache_config="")
        # Configurations that differ only in what the source does not name share a binary.
        if not _MAY_HIDE_NAMES.search(everything):
            macros = {name: value for name, value in macros.items() if name in words}
        lines, variants = list(self._options.directives), []
        shares_headers = self._has_only_library_headers(everything)
        for name, value in macros.items():
            if "loop_unroll_factor" in name:
                if value == "0":
                    text = re.sub(rf"(?m)^[ \t]*#[ \t]*pragma[ \t]+unroll[ \t]+{name}\b", "", text)
                is_constant = self.lang in ("CUDA", "HIP")
                form = "constexpr int {} = {};" if is_constant else "#define {} {}"
                lines.append(form.format(name, value))
            elif shares_headers and (
                name not in words and name not in params or own.get(name) == value
            ):
                continue  # No library reads it, or ktune defines it.
            elif shares_headers and name in words and self._can_be_variant(name, value, text):
                variants.append((name, value))
            else:
                lines.append(f"#define {name} {value}")
        file = re.sub(r'["\\]', "/", str(self._file or "<source>"))
        text = "\n".join([*lines, f'#line 1 "{file}"', text])
        # ktune would give these names its own values.
        for name in words & own.keys():
            if macros.get(name) != own[name]:
                text = re.sub(rf"\b{name}\b", f"{name}_", text)
        if _QUOTED_INCLUDE.search(everything):  # A header must not see them either.
            text = "".join(f"#undef {n}\n" for n in BLOCK_NAMES if macros.get(n) != own[n]) + text
        entry = fill_in(self.name, params)
        if self.language == "c++":
            return Unit(text + _host_function.wrapper(entry, arguments), _host_function.ENTRY)
        # The block may be a macro that the text does not show.
        return Unit(text, entry, tuple(variants), shape.block if shares_headers else None)

    def _has_only_library_headers(self, text: str) -> bool:
        may_have_others = self._options.folders or _QUOTED_INCLUDE.search(text) or "##" in text
        is_plain = self._defines is None and self.language in ("cuda", "hip")
        return is_plain and "#include" in text and not may_have_others

    def _can_be_variant(self, name: str, value: str, text: str) -> bool:
        is_set = re.search(rf"#\s*(define|undef)\s+{name}\b", text)
        is_guarded = re.search(rf"#\s*ifndef\s+{name}\s+#\s*define\s+{name}\b", text)
        return name not in _KTUNES_NAMES and "\n" not in value and bool(is_guarded or not is_set)

    def _macros(self, params: Params, shape: Shape, block_names: Sequence[str]) -> dict[str, str]:
        given = self._defines
        if given is None:
            sizes = zip([*GRID_NAMES, *block_names], [*shape.grid, *shape.block], strict=True)
            given = {**dict(sizes), **params, "kernel_tuner": 1}
        macros = {}
        for name, value in given.items():
            if not name.isidentifier():
                raise ValueError(f"{name!r} cannot be the name of a macro")
            text = str(value(params)) if callable(value) else fill_in(str(value), params)
            macros[name] = text.replace("\n", "\\\n")
        return macros

    def kernel(self, unit: Unit, block: Block, backend: str, compiler: Sequence[str]) -> Kernel:
        near = [*self._folders, Path()] if _QUOTED_INCLUDE.search(unit.text) else []
        # Options for a GPU's compiler mean nothing to the one that stands in for it on the host.
        is_foreign = backend == "host" and self.language != "c++"
        return Kernel.from_source(
            unit.text,
            unit.entry,
            language=self.language,
            include=[*near, *self._options.folders],
            options={backend: [] if is_foreign else self._options.flags},
            block=[] if self.language == "c++" else list(block),
            compiler=compiler,
            # The first value is the one that is built. The others tell ktune what will vary.
            variants={
                name: [value, *map(str, self._tune_params.get(name, ()))]
                for name, value in unit.variants
            },
        )
