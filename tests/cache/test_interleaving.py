"""Seeded sequences of all that touches a cache, against a model of its records.

STEPS sets their length, and STEP_SEEDS how many there are.
"""

import contextlib
import fcntl
import json
import os
import random
import shutil
import signal

import pytest
from cache_kit import App, faulty, kernel, variant, write_records, write_tunable

from sandbox import KTUNE, records

STEPS = int(os.environ.get("STEPS", "45"))
SEEDS = int(os.environ.get("STEP_SEEDS", "1"))
RESERVED_BYTE = 0x40000001  # SQLite's writers lock it.


def name_of(record):
    return record["source"], record["size"].get("n")


class World:
    """One cache, two services on it, a file of records, and backups."""

    def __init__(self, box, chance, stack):
        self.box, self.chance, self.stack = box, chance, stack
        self.stored = set()
        self.exported = set()
        self.backups = []
        self.services = [None, None]
        self.count = 0
        self.was_cut_short = False  # A killed writer may leave the file in need of its log.
        box.write("k.cu", kernel("N"))
        self.build()

    def number(self):
        self.count += 1
        return self.count

    def new_records(self):
        first = 100 * self.number()
        numbers = range(first, first + self.chance.randint(1, 60))
        return write_records(self.box, "new.json", numbers), {(f"{n}.cu", None) for n in numbers}

    def service(self):
        which = self.chance.randrange(2)
        if self.services[which] is None:
            self.services[which] = self.stack.enter_context(App(self.box))
        return which, self.services[which]

    def build(self):
        self.box.ktune("build", "k.cu", f"-DN={self.chance.randrange(3)}")

    def serve(self):
        number = self.chance.randrange(6)
        assert self.service()[1].ask(variant(number)) == str(number)

    def tune(self):
        size = self.number()
        write_tunable(self.box, size)
        self.box.ktune("tune", "tuned")
        self.stored.add(("t.cu", size))

    def import_new(self):
        file, names = self.new_records()
        if self.chance.randrange(2):
            self.box.ktune("cache", "import", file)
        else:
            assert self.service()[1].ask(("import", file)) == str(len(names))
        self.stored |= names

    def import_killed(self):
        """All of its records arrive, or none."""
        file, names = self.new_records()
        self.was_cut_short = True
        env = {"KILL_AT_WRITE": self.chance.randint(1, 30)}
        done = self.box.run(KTUNE, "cache", "import", file, env=env, status=None)
        assert done.returncode in (0, -signal.SIGKILL), done.stderr
        if done.returncode == 0 or names & self.found():
            self.stored |= names

    def kill_in_a_write(self):
        command = self.chance.choice([("build", "k.cu", f"-DN={self.number()}"), ("cache", "gc")])
        self.was_cut_short = True
        env = {"KILL_AT_WRITE": self.chance.randint(1, 25)}
        self.box.run(KTUNE, *command, env=env, status=None)

    def export(self):
        if self.stored:
            self.box.ktune("cache", "export", "tuning.json", "--all")
            self.exported |= self.stored
            text = json.loads((self.box.path / "tuning.json").read_text())
            assert set(map(name_of, text["records"])) == self.exported

    def import_exported(self):
        if self.exported:
            self.box.ktune("cache", "import", "tuning.json")
            self.stored |= self.exported

    def collect(self):
        options = [("gc", "--older-than", "1ms"), ("gc", "--max-size", "1K"), ("clear",)]
        self.box.ktune("cache", *self.chance.choice(options))

    def stop_a_service(self):
        which, service = self.service()
        how = self.chance.choice([signal.SIGTERM, signal.SIGKILL, None])
        if how is None:
            assert service.finish().log == ""
        else:
            self.was_cut_short = True
            service.process.send_signal(how)
            service.process.wait()
        self.services[which] = None

    @contextlib.contextmanager
    def between_commits(self):
        """With a rollback journal, a commit writes to the file itself, and would tear any copy."""
        with self.box.cache.open("r+b") as file:
            fcntl.lockf(file, fcntl.LOCK_EX, 1, RESERVED_BYTE)
            yield

    def back_up(self):
        path = self.box.path / f"backup{self.number()}.db"
        if self.was_cut_short:
            self.box.ktune("cache", "gc")
            self.was_cut_short = False
        with self.between_commits():
            shutil.copy(self.box.cache, path)
        self.backups.append((path, set(self.stored)))

    def replace(self):
        if self.backups and self.chance.randrange(2):
            path, names = self.backups.pop(self.chance.randrange(len(self.backups)))
        else:
            path = self.box.path / f"other{self.number()}/cache.db"
            file, names = self.new_records()
            self.box.ktune("cache", "import", file, env={"KTUNE_CACHE": path})
        with self.between_commits():
            self.chance.choice([shutil.copyfile, shutil.move])(path, self.box.cache)
        self.stored = names

    def found(self):
        return set(map(name_of, records(self.box)))


ACTIONS = [
    World.build, World.serve, World.serve, World.tune, World.import_new, World.import_killed,
    World.kill_in_a_write, World.export, World.import_exported, World.collect,
    World.stop_a_service, World.back_up, World.replace, World.replace,
]  # fmt: skip


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("file_system", ["local", "nfs"])
def test_no_record_is_lost(box, file_system, seed):
    box.env |= faulty(box, file_system) | {"TMPDIR": box.path / "home"}
    chance = random.Random(f"{file_system} {seed}")
    with contextlib.ExitStack() as stack:
        world = World(box, chance, stack)
        done = []
        for _ in range(STEPS):
            action = chance.choice(ACTIONS)
            done.append(action.__name__)
            action(world)
            # A look would also tidy up what a kill has left, so it does not follow every step.
            if chance.randrange(2) or action is World.replace:
                assert world.found() == world.stored, done
        assert world.found() == world.stored, done
    assert box.json("cache", "verify")["ok"]
    assert not list(box.cache.parent.glob("*.damaged*"))
