"""Damage costs one warning and a compile, and never a wrong result or a tuning record."""

import random

import pytest
from cache_kit import (
    App,
    contents,
    damage_payload,
    database,
    expect,
    flip,
    kernel,
    probe,
    together,
    tune,
    variant,
    why,
)

from sandbox import records


def cut_in_half(data):
    return data[: len(data) // 2]


def zero_header(data):
    return bytes(100) + data[100:]


def zero_first_page(data):
    return bytes(4096) + data[4096:]


def garble_schema(data):
    return data.replace(b"CREATE TABLE binaries", b"CREATE TABLE b1naries")


def garble_column(data):
    return data.replace(b"compile_seconds", b"compile_sec0nds")


def test_flipped_byte_in_a_binary(box):
    box.write("k.cu", kernel("N"))
    probe(box, variant(1), variant(2))
    damage_payload(box, "binaries")
    assert "is damaged" in box.json("cache", "verify", status=1)["problems"][0]
    assert "it is damaged" in why(box, "k.cu", "-DN=1")
    expect(box, 1, compiled=1, warnings=1, command=variant(1))
    expect(box, 1, compiled=0, command=variant(1))
    expect(box, 2, compiled=0, command=variant(2))
    assert box.json("cache", "verify")["ok"]


@pytest.mark.parametrize("place", [bytes.index, bytes.rindex], ids=["table", "index"])
def test_flipped_byte_in_a_compilers_name(box, place):
    box.write("k.cu", kernel(1))
    expect(box, 1, compiled=1)
    name = box.json("cache", "list")["entries"][0]["compiler"]
    flip(box.cache, place(box.cache.read_bytes(), name.encode()))
    outcome = probe(box, "k.cu")
    assert outcome.answers == ["1"] and len(outcome.warnings) <= 1
    expect(box, 1, compiled=0)


@pytest.mark.parametrize(
    "harm", [cut_in_half, zero_header, zero_first_page, garble_schema, garble_column]
)
def test_damaged_file_is_set_aside_and_its_records_are_saved(box, harm):
    tuned = tune(box)
    box.write("k.cu", kernel(1))
    expect(box, 1, compiled=1)
    damaged = harm(box.cache.read_bytes())
    box.cache.write_bytes(damaged)
    assert not box.json("cache", "verify", status=1)["ok"]
    assert box.cache.read_bytes() == damaged
    assert "cache.db.damaged" in expect(box, 1, compiled=1, warnings=1).log
    expect(box, 1, compiled=0)
    assert box.cache.with_name("cache.db.damaged").read_bytes() == damaged
    assert records(box) == tuned
    assert box.json("cache", "verify")["ok"]


def test_earlier_damaged_file_is_kept(box):
    box.write("k.cu", kernel(1))
    for junk in (b"first" * 1000, b"second" * 1000):
        box.write("cache/cache.db", junk).chmod(0o600)
        expect(box, 1, compiled=1, warnings=1)
    files = contents(box.cache.parent)
    assert files["cache.db.damaged"].startswith(b"first")
    assert files["cache.db.damaged-2"].startswith(b"second")


def test_many_processes_meet_the_same_damage(box):
    tuned = tune(box)
    box.write("k.cu", kernel("N"))
    box.cache.write_bytes(cut_in_half(box.cache.read_bytes()))
    outcomes = together(box, [[variant(i % 2)] for i in range(16)])
    assert [outcome.answers for outcome in outcomes] == [[str(i % 2)] for i in range(16)]
    assert max(len(outcome.warnings) for outcome in outcomes) == 1
    aside = {path.name.removesuffix("-wal") for path in box.cache.parent.glob("*.damaged*")}
    assert aside == {"cache.db.damaged"}
    assert records(box) == tuned
    assert probe(box, variant(0), variant(1)).compiled == 0


def test_flips_at_random_places(box):
    box.write("k.cu", kernel(1))
    expect(box, 1, compiled=1)
    sound = box.cache.read_bytes()
    # Most bytes are padding or payload, so aim at the rest: the pages' headers and small rows.
    used = [at for at, byte in enumerate(sound) if byte and not 64 <= at % 4096 < 3968]
    for offset in random.Random(1).sample([at for at in used if at >= 100], 25):
        for path in box.cache.parent.glob("cache.db?*"):
            path.unlink()
        box.cache.write_bytes(sound)
        flip(box.cache, offset)
        # Damage that is met only after a hit puts the rebuild off until the second run.
        runs = [probe(box, "k.cu") for _ in range(3)]
        assert [run.answers for run in runs] == [["1"]] * 3, (offset, runs)
        assert sum(len(run.warnings) for run in runs) <= 1, (offset, runs)
        assert sum(run.compiled for run in runs) <= 1, (offset, runs)
        assert (runs[2].compiled, runs[2].log) == (0, ""), (offset, runs)


def test_damaged_record_is_passed_over_until_gc_removes_it(box):
    tune(box)
    damage_payload(box, "records")
    outcome = expect(box, 5, compiled=0, warnings=1, command="tuned/t.cu")
    assert "ktune cache gc" in outcome.log
    assert box.json("cache", "gc")["removed"]["records"] == 1
    expect(box, 5, compiled=0, command="tuned/t.cu")


def test_cache_deleted_under_a_running_process(box):
    box.write("k.cu", kernel("N"))
    with App(box) as app:
        assert app.ask(variant(1)) == "1"
        for path in box.cache.parent.iterdir():
            path.unlink()
        box.cache.parent.rmdir()
        assert app.ask(variant(2)) == "2"
        assert app.finish().warnings == []
    expect(box, 2, compiled=0, command=variant(2))


@pytest.mark.parametrize(
    ("change", "message"),
    [("user_version=2", "from a newer ktune"), ("application_id=7", "not one of ktune's")],
)
def test_newer_or_foreign_database_is_left_untouched(box, change, message):
    box.write("k.cu", kernel(1))
    expect(box, 1, compiled=1)
    with database(box.cache) as connection:
        connection.execute(f"PRAGMA {change}")
    before = contents(box.cache.parent)
    assert message in expect(box, 1, compiled=1, warnings=1).log
    for command in (["build", "k.cu"], ["cache", "gc"], ["cache", "clear", "--records"]):
        assert message in box.ktune(*command, status=1).stderr
    assert contents(box.cache.parent) == before
