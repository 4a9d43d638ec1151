"""Each folder includes only those below it, as docs/architecture.md lists them."""

import re
from pathlib import PurePosixPath

import pytest

from sandbox import ROOT

LIBRARY = ["base", "core", "cache", "compile", "tuner", "jit", "project"]
# What each folder may include besides itself and the public headers.
MAY_INCLUDE = {folder: LIBRARY[:place] for place, folder in enumerate(LIBRARY)} | {
    "frontend": ["base", "core"],
    "worker": [*LIBRARY[: LIBRARY.index("jit")], "frontend"],
    "cli": ["base"],
    "python": [],
    "c": [],
    "include": [],
    "plugins": ["base"],
}


def includes(folder):
    """Each file of the folder, with each header of the repository that it includes."""
    for file in sorted((ROOT / folder).rglob("*.[ch]*")):
        if file.suffix not in (".c", ".h", ".cpp", ".hpp"):
            continue
        for name in re.findall(r'^\s*#\s*include ["<](.*)[">]', file.read_text(), re.MULTILINE):
            for base in ROOT, file.parent:
                if (header := (base / name).resolve()).is_file() and header.is_relative_to(ROOT):
                    yield file.relative_to(ROOT), PurePosixPath(header.relative_to(ROOT))


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_nothing_is_included_from_above_or_from_a_plugin(folder):
    allowed = {folder, "include", *MAY_INCLUDE[folder]}
    found = list(includes(folder))
    assert found or folder == "include"
    assert [f"{file}: {name}" for file, name in found if name.parts[0] not in allowed] == []


def test_what_describes_the_work_does_not_include_what_runs_it():
    found = includes("core/work")
    assert [f"{file}: {name}" for file, name in found if name.is_relative_to("core/runtime")] == []


def test_no_sql_type_leaves_the_cache():
    found = [pair for folder in MAY_INCLUDE for pair in includes(folder)]
    users = {file for file, name in found if name.is_relative_to("cache/sql")}
    assert users
    # Other folders include the cache's headers, so those must do without it too.
    assert [
        str(file)
        for file in users
        if file.parts[0] != "cache" or (file.suffix == ".hpp" and file.parts[1] != "sql")
    ] == []
