"""What the tests of the cache share: kernels with known values, and ways to run them."""

import contextlib
import json
import sqlite3
from dataclasses import dataclass
from subprocess import PIPE

from sandbox import BUILD, records

PROBE = BUILD / "bin/ktune_probe"


def kernel(expression, before=""):
    return f"{before}\n__global__ void value(double* out) {{ *out = {expression}; }}\n"


@dataclass
class Outcome:
    answers: list
    compiled: int
    log: str

    @property
    def warnings(self):
        return [line for line in self.log.splitlines() if line.startswith("ktune: warning")]


class App:
    """A running probe. A command is a tuple of words, or the name of a source to run."""

    def __init__(self, box, *commands, prefix=(), **options):
        self.process = box.start(*prefix, PROBE, stdin=PIPE, encoding="utf-8", **options)
        self.send(*commands)

    def send(self, *commands):
        for command in commands:
            words = command if isinstance(command, tuple) else ("run", command)
            self.process.stdin.write("\t".join(map(str, words)) + "\n")
        self.process.stdin.flush()

    def ask(self, command):
        self.send(command)
        return self.process.stdout.readline().rstrip("\n")

    def finish(self):
        with self:
            out, log = self.process.communicate("compiled\n", timeout=120)
        assert self.process.returncode == 0, f"exit {self.process.returncode}\n{out}\n{log}"
        *answers, compiled = out.splitlines()
        return Outcome(answers, int(compiled), log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


def probe(box, *commands, **options):
    return App(box, *commands, **options).finish()


def expect(box, value, *, compiled, warnings=0, command="k.cu", **options):
    """Runs one kernel in a new process, and checks all that can be seen of that."""
    outcome = probe(box, command, **options)
    seen = (outcome.answers, outcome.compiled, len(outcome.warnings))
    assert seen == ([str(value)], compiled, warnings), f"{seen}\n{outcome.log}"
    return outcome


def together(box, scripts, **options):
    """Starts a process for each script, and lets them all go at one moment."""
    with contextlib.ExitStack() as stack:
        apps = [stack.enter_context(App(box, **options)) for _ in scripts]
        for app in apps:
            assert app.ask(("compiled",)) == "0"
        for app, script in zip(apps, scripts, strict=True):
            app.send(*script)
        return [app.finish() for app in apps]


def variant(number):
    """The command that runs kernel("N") with this N."""
    return ("run", "k.cu", f"N={number}")


def why(box, *arguments, **options):
    """What `ktune explain` says of the one kernel, which must be a miss."""
    (result,) = box.json("explain", *arguments, status=None, **options)["results"]
    assert not result["hit"], result
    return result["reason"]


def write_tunable(box, size=1):
    box.write("tuned/t.cu", kernel(5))
    box.write(
        "tuned/ktune.toml",
        f"""
        [kernel.value]
        source = "t.cu"
        sizes = [{{ n = {size} }}]
        range = ["n"]
        tune = {{ block_size_x = [1, 2] }}
        args = {{ out = {{ count = 1 }} }}
        """,
    )


def write_records(box, name, numbers):
    """Records as text, of kernels that are named for the numbers."""
    common = {"kernel": "k", "variant": {}, "model": "M", "target": "host:x86-64", "range": [64]}
    common |= {"size": {}, "config": {"block_size_x": 64}, "time_ms": 1, "default_ms": 2}
    common |= {"trials": 3, "samples": 41, "source_digest": "0" * 32, "space_digest": ""}
    rows = [common | {"source": f"{n}.cu", "job": f"{n + 1:032x}"} for n in numbers]
    return box.write(name, json.dumps({"ktune_records": 1, "records": rows}))


def tune(box):
    """Leaves one tuning record, of tuned/t.cu, and returns the records as ktune shows them."""
    write_tunable(box)
    box.ktune("tune", "tuned")
    found = records(box)
    assert len(found) == 1
    return found


def compiler(box, before="", options=""):
    """Makes the box compile through a script. `before` runs ahead of each real compile."""
    script = box.write(
        "tools/compiler",
        f'#!/bin/sh\ncase "$*" in *--version*) ;; *) {before or ":"} ;; esac\n'
        f'exec c++ {options} "$@"\n',
    )
    script.chmod(0o755)
    box.env["KTUNE_CXX"] = str(script)


def faulty(box, fault):
    """The environment in which the cache's folder has one of the faults of faults.c."""
    return {
        "LD_PRELOAD": next(BUILD.glob("lib*/libktune_faults.so")),
        "FAULT": fault,
        "FAULT_FOLDER": box.cache.parent.resolve(),
    }


def database(path):
    return contextlib.closing(sqlite3.connect(path, isolation_level=None))


def select(path, sql):
    with database(path) as connection:
        return connection.execute(sql).fetchall()


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x55
    path.write_bytes(data)


def damage_payload(box, table):
    """Flips a byte of the table's first payload, behind SQLite's back."""
    payload = select(box.cache, f"SELECT payload FROM {table}")[0][0]
    data = box.cache.read_bytes()
    # A long payload is spread over pages, so any one piece of it may straddle two.
    pieces = (payload[at : at + 24] for at in range(24, len(payload), 24))
    flip(box.cache, next(data.index(piece) for piece in pieces if data.count(piece) == 1))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}
