"""Writers are killed at seeded random moments. KILLS sets how many, and KILL_SEED the seed."""

import collections
import os
import random
import signal
import time

import pytest
from cache_kit import App, faulty, kernel, probe, records, tune, variant

from sandbox import KTUNE

KILLS = int(os.environ.get("KILLS", "24"))
SEED = int(os.environ.get("KILL_SEED", "1"))


class Ordeal:
    def __init__(self, box, file_system, chance):
        self.box = box
        self.env = faulty(box, file_system)
        self.chance = chance
        self.committed = []
        self.next = 0
        self.kills = collections.Counter()

    def at_a_write(self, most):
        """Writing takes too little of a writer's time for a timer to land in it often."""
        return self.env | {"KILL_AT_WRITE": self.chance.randint(1, most)}

    def kill_applications(self):
        """Two compile the same new variants. An answer means that the binary was committed."""
        numbers = range(self.next, self.next + 4)
        timed = App(self.box, *map(variant, numbers), env=self.env)
        torn = App(self.box, *map(variant, reversed(numbers)), env=self.at_a_write(60))
        time.sleep(self.chance.uniform(0, 0.8))
        for app in (timed, torn):
            kind = "in a write" if app.process.poll() is not None else "by the clock"
            app.process.kill()
            out, log = app.process.communicate()
            assert (app.process.returncode, log) == (-signal.SIGKILL, "")
            order = numbers if app is timed else numbers[::-1]
            done = order[: len(out.splitlines())]
            assert out.splitlines() == [str(number) for number in done]
            self.committed += set(done) - set(self.committed)
            # One that had answered everything was no longer a writer.
            if len(done) < len(numbers):
                self.kills[f"application {kind}"] += 1
        self.next += len(numbers)

    def kill_command(self):
        build = ("build", "k.cu", f"-DN={self.next}")
        command, most = self.chance.choice([(build, 50), (build, 50), (("cache", "gc"), 10)])
        result = self.box.run(KTUNE, *command, env=self.at_a_write(most), status=None)
        assert result.returncode in (0, -signal.SIGKILL) and "warning" not in result.stderr, result
        if result.returncode != 0:
            self.kills["command in a write"] += 1
        elif command is build:
            self.committed.append(self.next)
        self.next += 1

    def check(self):
        """All that was committed is a hit, and whatever else is there is right."""
        env = self.env | {"KTUNE_COMPILE": "never"}
        recent = range(max(0, self.next - 5), self.next)
        numbers = sorted({*self.committed, *recent})
        outcome = probe(self.box, *map(variant, numbers), env=env)
        assert outcome.log == ""
        for number, answer in zip(numbers, outcome.answers, strict=True):
            missed = number not in self.committed and "has no binary" in answer
            assert answer == str(number) or missed
        assert self.box.json("cache", "verify", env=self.env)["ok"]


@pytest.mark.parametrize("file_system", ["local", "nfs"])
def test_killed_writers_lose_nothing(box, file_system):
    tuned = tune(box)
    box.write("k.cu", kernel("N"))
    # What a killed process leaves in the temporary folder goes with the box.
    box.env["TMPDIR"] = str(box.path / "home")
    ordeal = Ordeal(box, file_system, random.Random(f"{SEED} {file_system}"))
    while ordeal.kills.total() < KILLS / 2:
        ordeal.chance.choice([ordeal.kill_applications, ordeal.kill_command])()
        ordeal.check()
    assert records(box) == tuned
    assert not list(box.cache.parent.glob("*.damaged*"))
    print(f"{file_system}: {dict(ordeal.kills)}; {len(ordeal.committed)} entries committed")


@pytest.mark.parametrize("file_system", ["local", "nfs"])
def test_killed_while_creating_the_cache(box, file_system):
    box.write("k.cu", kernel(1))
    for write in (1, 2, 3, 5, 8, 13, 21):
        env = faulty(box, file_system) | {"KTUNE_CACHE": box.cache.with_name(f"{write}.db")}
        box.ktune("build", "k.cu", env=env | {"KILL_AT_WRITE": write}, status=-signal.SIGKILL)
        outcome = probe(box, "k.cu", env=env)
        assert (outcome.answers, outcome.log) == (["1"], ""), write
        assert box.json("cache", "stats", env=env)["binaries"] == 1
