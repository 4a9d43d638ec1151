"""Writers are killed at seeded random moments. KILLS sets how many, and KILL_SEED the seed."""

import collections
import os
import random
import signal
import time

import pytest
from cache_kit import App, faulty, kernel, probe, tune, variant

from sandbox import KTUNE, records

KILLS = int(os.environ.get("KILLS", "24"))
SEED = int(os.environ.get("KILL_SEED", "1"))


class Ordeal:
    def __init__(self, box, file_system, chance):
        self.box = box
        self.env = faulty(box, file_system)
        self.chance = chance
        self.committed = set()
        self.next = 0
        self.kills = collections.Counter()

    def at_a_write(self, most):
        """Writing takes too little of a writer's time for a timer to land in it often."""
        return self.env | {"KILL_AT_WRITE": self.chance.randint(1, most)}

    def kill_applications(self):
        """Two compile the same new variants. An answer means that the binary was committed."""
        numbers = range(self.next, self.next + 4)
        with (
            App(self.box, *map(variant, numbers), env=self.env) as timed,
            App(self.box, *map(variant, numbers[::-1]), env=self.at_a_write(50)) as torn,
        ):
            # The moment is a share of this machine's own pace, so that any load gives a mixture.
            start = time.monotonic()
            first = timed.process.stdout.readline()
            time.sleep(self.chance.random() * (time.monotonic() - start))
            timed.process.kill()
            self.account(timed, first, numbers, "application by the clock")
            self.account(torn, "", numbers[::-1], "application in a write")
        self.next += len(numbers)

    def account(self, app, heard, numbers, kind):
        app.process.stdin.close()
        answers = (heard + app.process.stdout.read()).splitlines()
        assert app.process.stderr.read() == ""
        assert app.process.wait() in (0, -signal.SIGKILL)
        assert answers == [str(number) for number in numbers[: len(answers)]]
        self.committed.update(numbers[: len(answers)])
        # One that had answered everything was no longer a writer.
        if len(answers) < len(numbers):
            self.kills[kind] += 1

    def kill_command(self):
        build = ("build", "k.cu", f"-DN={self.next}")
        command, most = self.chance.choice([(build, 50), (build, 50), (("cache", "gc"), 10)])
        result = self.box.run(KTUNE, *command, env=self.at_a_write(most), status=None)
        assert result.returncode in (0, -signal.SIGKILL) and "warning" not in result.stderr, result
        if result.returncode != 0:
            self.kills["command in a write"] += 1
        elif command is build:
            self.committed.add(self.next)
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
    assert ordeal.committed and records(box) == tuned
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
