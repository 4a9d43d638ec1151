"""Caches on file systems that are remote, lockless, full, read-only or not there."""

import pytest
from cache_kit import (
    App,
    contents,
    expect,
    faulty,
    kernel,
    probe,
    select,
    together,
    variant,
    write_records,
)

from sandbox import records


def journal_mode(box):
    return select(box.cache, "PRAGMA journal_mode")[0][0]


@pytest.mark.parametrize("fault", ["nfs", "weka", "no-mappings"])
@pytest.mark.parametrize("origin", ["new", "copied from a local disk"])
def test_network_file_system_gets_no_wal(box, fault, origin):
    box.write("k.cu", kernel("N"))
    if origin != "new":
        expect(box, 1, compiled=1, command=variant(1))
        assert journal_mode(box) == "wal"
    outcomes = together(box, [[variant(1), variant(2)]] * 8, env=faulty(box, fault))
    assert [(o.answers, o.log) for o in outcomes] == [(["1", "2"], "")] * 8
    assert sum(outcome.compiled for outcome in outcomes) == (2 if origin == "new" else 1)
    assert set(contents(box.cache.parent)) == {"cache.db", "cache.db-lock"}
    assert journal_mode(box) == "delete"


@pytest.mark.parametrize("fault", ["no-locks", "lustre"])
@pytest.mark.parametrize("filled", [False, True], ids=["new", "filled"])
def test_without_locks_a_private_cache_stands_in(box, fault, filled):
    box.write("k.cu", kernel("N"))
    if filled:
        expect(box, 1, compiled=1, command=variant(1))
    before = box.cache.read_bytes() if filled else b""
    env = faulty(box, fault) | {"TMPDIR": box.path}
    outcome = probe(box, variant(1), variant(2), variant(3), env=env)
    assert (outcome.answers, outcome.compiled) == (["1", "2", "3"], 2 if filled else 3)
    (warning,) = outcome.warnings
    assert "without locks" in warning and "KTUNE_CACHE" in warning
    expect(box, 2, compiled=0, command=variant(2), env=env)
    assert box.cache.read_bytes() == before
    (private,) = box.path.glob("ktune-cache-*/*.db")
    assert box.json("cache", "stats", env=env)["path"] == str(private)
    assert private.parent.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("home", ["unset", "missing", "read-only"])
def test_useless_home(user_box, home):
    box = user_box
    box.write("k.cu", kernel("N"))
    (box.path / "home").chmod(0o500)
    places = {"unset": None, "missing": box.path / "missing", "read-only": box.path / "home"}
    env = {"KTUNE_CACHE": None, "HOME": places[home]}
    outcome = probe(box, variant(1), variant(2), variant(1), env=env)
    assert (outcome.answers, outcome.compiled) == (["1", "2", "1"], 2)
    (warning,) = outcome.warnings
    assert "KTUNE_CACHE" in warning
    assert not places["missing"].exists()
    assert "not stored" in box.ktune("build", "k.cu", "-DN=1", env=env, status=1).stderr


def test_default_places_and_off(box):
    box.write("k.cu", kernel(1))
    expect(box, 1, compiled=1, env={"KTUNE_CACHE": "off"})
    assert not list(box.path.rglob("*.db")) and not (box.path / "off").exists()
    expect(box, 1, compiled=1, env={"KTUNE_CACHE": None})
    assert (box.path / "home/.cache/ktune/cache.db").exists()
    expect(box, 1, compiled=1, env={"KTUNE_CACHE": None, "XDG_CACHE_HOME": box.path / "xdg"})
    assert (box.path / "xdg/ktune/cache.db").exists()


@pytest.mark.parametrize("writer", ["exited", "killed"])
def test_read_only_cache(user_box, writer):
    box = user_box
    box.write("k.cu", kernel("N"))
    with App(box) as app:
        assert app.ask(variant(1)) == "1"
        if writer == "exited":
            app.finish()
    assert box.cache.with_name("cache.db-wal").exists() == (writer == "killed")
    for path in box.cache.parent.iterdir():
        path.chmod(0o400)
    box.cache.parent.chmod(0o500)
    before = contents(box.cache.parent)
    expect(box, 1, compiled=0, command=variant(1))
    assert box.json("build", "k.cu", "-DN=1")["cached"] == 1
    outcome = probe(box, variant(2), variant(3), variant(2))
    assert (outcome.answers, outcome.compiled, len(outcome.warnings)) == (["2", "3", "2"], 2, 1)
    assert "read-only" in box.ktune("build", "k.cu", "-DN=2", status=1).stderr
    assert contents(box.cache.parent) == before


@pytest.mark.parametrize("fault", ["full", "quota"])
@pytest.mark.parametrize("state", ["closed", "in use", "on nfs"])
def test_full_disk(box, fault, state):
    box.write("k.cu", kernel("N"))
    with App(box, env=faulty(box, "nfs" if state == "on nfs" else "")) as first:
        assert first.ask(variant(1)) == "1"
        if state != "in use":
            first.finish()
        env = faulty(box, fault)
        outcome = probe(box, variant(1), variant(2), variant(3), env=env)
        assert (outcome.answers, outcome.compiled, len(outcome.warnings)) == (list("123"), 2, 1)
        assert "not stored" in box.ktune("build", "k.cu", "-DN=2", env=env, status=1).stderr
    expect(box, 1, compiled=0, command=variant(1))
    assert box.json("cache", "verify")["ok"]


def test_build_fails_each_time_that_it_cannot_store(box):
    box.write("k.cu", kernel(1))
    target = box.json("explain", "k.cu", status=None)["results"][0]["target"]
    build = ("build", "k.cu", target)
    outcome = probe(box, "k.cu", build, build, env=faulty(box, "full"))
    assert (outcome.answers[0], outcome.compiled) == ("1", 1)
    assert ["not stored" in answer for answer in outcome.answers[1:]] == [True, True]


def test_temporary_folder_on_the_same_full_disk(box, mounted):
    box.write("k.cu", kernel(1))
    prefix = mounted(box.cache.parent, "size=64k,mode=700", 'head -c 64k /dev/zero >"$0/filler"')
    expect(box, 1, compiled=1, warnings=1, prefix=prefix, env={"TMPDIR": box.cache.parent})


def test_noexec_temporary_folder(box, mounted):
    box.write("k.cu", kernel(1))
    options = {"prefix": mounted(box.path / "tmp", "noexec"), "env": {"TMPDIR": box.path / "tmp"}}
    expect(box, 1, compiled=1, **options)
    expect(box, 1, compiled=0, **options)


def test_cache_that_is_a_folder(box):
    box.write("k.cu", kernel(1))
    box.cache.mkdir(parents=True)
    assert "not a file" in expect(box, 1, compiled=1, warnings=1).log


def test_a_limit_on_file_sizes_is_one_warning(box):
    box.write("k.cu", kernel("N"))
    expect(box, 0, compiled=1, command=variant(0))
    box.ktune("cache", "import", write_records(box, "many.json", range(2000)))
    limit = ("prlimit", "--fsize=262144")
    outcome = probe(box, *map(variant, range(12)), prefix=limit)
    assert (outcome.answers, len(outcome.warnings)) == ([str(n) for n in range(12)], 1)
    assert len(records(box)) == 2000
