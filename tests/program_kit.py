"""Launches as an interceptor stores them, and a program that only hands those over."""

import json
import shutil
from dataclasses import dataclass, field

import numpy as np

FIRST_ADDRESS = 0x7F00_0000_0000


@dataclass(eq=False)
class Memory:
    """An allocation or a variable, before and after the launch."""

    before: np.ndarray
    after: np.ndarray | None = None
    address: int = 0
    is_kept: bool = True

    def store(self, folder, file):
        if self.is_kept:
            (folder / f"{file}.before").write_bytes(self.before.tobytes())
        if self.is_kept and self.after is not None:
            after = self.after.astype(self.before.dtype)
            (folder / f"{file}.after").write_bytes(after.tobytes())
        return {"bytes": self.before.nbytes, "file": file}


@dataclass
class Launch:
    """An argument is a Memory, an int, a float, bytes, or a tuple of those for a structure."""

    name: str
    grid: tuple = (1,)
    block: tuple = (1,)
    arguments: tuple = ()
    shared_bytes: int = 0
    variables: dict = field(default_factory=dict)
    reached: tuple = ()
    others: tuple = ()  # The grids and arguments of the kernel's other launches.
    summary: dict = field(default_factory=dict)  # In place of the usual entries.


def in_three(extents):
    return [*extents, 1, 1][:3]


def packed(argument, allocations):
    if isinstance(argument, tuple):
        return b"".join(packed(part, allocations) for part in argument)
    if isinstance(argument, Memory):
        if argument not in allocations:
            allocations.append(argument)
        argument.address = argument.address or FIRST_ADDRESS + (len(allocations) << 28)
        return argument.address.to_bytes(8, "little")
    if isinstance(argument, bytes):
        return argument
    return (np.int32 if isinstance(argument, int) else np.float32)(argument).tobytes()


def store_launch(folder, launch):
    """Returns its entry in the summary."""
    folder.mkdir()
    allocations = list(launch.reached)

    def sample(grid, arguments):
        digits = [packed(each, allocations).hex() for each in arguments]
        return {"grid": in_three(grid), "block": in_three(launch.block), "arguments": digits}

    own = sample(launch.grid, launch.arguments)
    described = own | {
        "backend": "cuda",
        "model": "A GPU",
        "shared_bytes": launch.shared_bytes,
        "cluster": [0, 0, 0],
        "cooperative": False,
        "overlap": False,
        "code_bytes": 0,
        "allocations": [
            {"address": each.address} | each.store(folder, f"{each.address:x}")
            for each in allocations
        ],
        "variables": [
            {"name": name} | each.store(folder, name) for name, each in launch.variables.items()
        ],
    }
    (folder / "launch.json").write_text(json.dumps(described))
    return {
        "name": launch.name,
        "library": "",
        "launches": 1 + len(launch.others),
        "graph_launches": 0,
        "time_ms": 1.0,
        "cache_config": 0,
        "stored": folder.name,
        "failure": "",
        "needed_bytes": 0,
        "samples": [own, *(sample(*other) for other in launch.others)],
    } | launch.summary


def program(box, *launches, script="", error=""):
    """The command of a program that has made these launches, and then runs the shell's script."""
    folder = box.path / ".stored/process"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    kernels = [store_launch(folder / str(i), launch) for i, launch in enumerate(launches)]
    (folder / "summary.json").write_text(json.dumps({"error": error, "kernels": kernels}))
    return ["sh", "-c", f'cp -r "$0" "$KTUNE_INTERCEPT_DIR"; {script}', folder]


def capture(box, *launches, options=(), **keys):
    """The report's kernels, by name."""
    command = ["capture", "--json", "--from", "src", *options, "--", *program(box, *launches)]
    report = json.loads(box.ktune(*command, **keys).stdout)
    assert report["errors"] == []
    return {kernel["name"]: kernel for kernel in report["kernels"]}


def captures(box):
    return sorted(path.name for path in box.path.glob("*.ktcap"))


def advise(box, *options):
    """The advice for all the captures, by kernel."""
    return {each["kernel"]: each for each in box.json("tune", *captures(box), *options)["advice"]}


def follow(box, advice):
    """Makes the changes that come as whole lines."""
    for change in advice["changes"]:
        if change["replacement"]:
            path = box.path / change["file"]
            lines = path.read_text().split("\n")
            assert lines[change["line"] - 1] in (change["text"], change["replacement"])
            lines[change["line"] - 1] = change["replacement"]
            path.write_text("\n".join(lines))
