"""Runs clang-tidy on every file of a compilation database, each once, on all cores."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main(program: str, build: Path) -> int:
    commands = json.loads((build / "compile_commands.json").read_text())
    # A file that is built twice would be checked twice. Its first command is the product's.
    first = {command["file"]: command for command in reversed(commands)}
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(first.values())))

    def passes(file: str) -> bool:
        # The compiler's own warnings are checked by the build.
        command = [program, "--quiet", "-p", str(database), "--extra-arg=-w", file]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    largest_first = sorted(first, key=os.path.getsize, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(passes, largest_first))
    print(f"clang-tidy: {sum(verdicts)} of {len(verdicts)} files are clean")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
