"""Runs clang-tidy on a unity build's compilation database, on all cores.

Most of its time goes to parsing the standard headers, so a unity file costs little more than one of
its sources. Usage: tidy.py CLANG_TIDY BUILD[:BUILD...] SOURCE...
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def sources_in(file: str) -> set[Path]:
    path = Path(file)
    if path.parent.name != "Unity":
        return {path.resolve()}
    return {Path(name).resolve() for name in re.findall(r'#include "(.*)"', path.read_text())}


def main(program: str, builds: list[Path], wanted: set[Path]) -> int:
    # A source that is built twice would be checked twice. Its first command is the product's.
    commands, sizes = [], {}
    unchecked = set(wanted)
    lists = (json.loads((build / "compile_commands.json").read_text()) for build in builds)
    for command in chain.from_iterable(lists):
        sources = sources_in(command["file"])
        if sources & unchecked:
            unchecked -= sources
            commands.append(command)
            sizes[command["file"]] = sum(source.stat().st_size for source in sources)
    database = builds[0] / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(commands))

    # With huge pages for its heap, clang-tidy takes up to a third less time.
    environment = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1", **os.environ}

    def passes(file: str) -> bool:
        # The compiler's own warnings are checked by the build.
        options = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}", "--extra-arg=-w"]
        command = [program, *options, "-p", str(database), file]
        result = subprocess.run(command, capture_output=True, text=True, env=environment)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    largest_first = sorted(sizes, key=sizes.__getitem__, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(passes, largest_first))
    print(f"clang-tidy: {sum(verdicts)} of {len(verdicts)} units are clean")
    for source in sorted(unchecked):
        print(f"clang-tidy: {source.relative_to(ROOT)} is not in this build, so it is not checked")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    folders = [Path(name) for name in sys.argv[2].split(":")]
    sys.exit(main(sys.argv[1], folders, {Path(name).resolve() for name in sys.argv[3:]}))
