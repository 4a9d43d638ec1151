"""Typing a page's commands, in one folder and with the variables that earlier ones set."""

import os
import re

from sandbox import BUILD

# What differs between machines in the output that a page shows, and what may stand there.
VARYING = {
    r"\s*\.\.\.\s*": r"(?s:.*?)",
    r"\s+": r"\s+",
    r"AMD EPYC": r".+?",
    r"x86-64-v3": r"\S+",
    r"\d+\.\d+|(?<==)\d+": r"[\d.e-]+",
}


def as_pattern(shown):
    parts = re.split(f"({'|'.join(VARYING)})", shown.strip())
    for index, part in enumerate(parts):
        if index % 2 == 0:
            parts[index] = re.escape(part)
        elif part.isdigit():  # A parameter's value. The split has cut off the = before it.
            parts[index] = r"\d+"
        else:
            parts[index] = next(to for what, to in VARYING.items() if re.fullmatch(what, part))
    return "".join(parts)


class Terminal:
    def __init__(self, box):
        self.box = box
        self.state = box.write("home/terminal", "")
        box.env["PATH"] = f"{BUILD}/bin:{os.environ['PATH']}"

    def run(self, script, status=0):
        # -e would pass over a failure to the left of &&.
        lines = script.replace(" && ", "\n")
        keep = """{ export -p; printf 'cd %q' "$PWD"; } >"$0" """
        whole = f'exec 2>&1; source "$0"\n{lines}\n{keep}'
        done = self.box.run("bash", "-euo", "pipefail", "-c", whole, self.state, status=status)
        return done.stdout.strip()

    def follow(self, block):
        """Each command must print what the block shows. It fails only if that has a failed row."""
        for script, shown in block.steps:
            fails = shown and re.search(r"^\S+ +failed ", shown, re.MULTILINE)
            # tests/cluster/ runs such jobs, with fewer ranks.
            script = re.sub("^mpirun .*", "", script, flags=re.MULTILINE)
            output = self.run(script, status=1 if fails else 0)
            if shown:
                assert re.fullmatch(as_pattern(shown), output), f"{block}: {script}\n{output}"
