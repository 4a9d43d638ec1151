"""stats, list, verify, gc, clear and the size cap."""

import time

from cache_kit import damage_payload, database, expect, kernel, probe, select, tune, variant

from sandbox import records


def stored(box):
    """The N of each variant in the cache."""
    entries = box.json("cache", "list")["entries"]
    return sorted(int(entry["macros"]["N"]) for entry in entries if "N" in entry["macros"])


def fill(box, count, **options):
    """Stores variants whose binaries hold 40 KB that do not compress."""
    table = ",".join(str(pow(7, i, 2**63 - 25)) for i in range(5000))
    box.write("k.cu", kernel("N", f"__device__ unsigned long long ballast[] = {{{table}}};"))
    assert probe(box, *map(variant, range(count)), **options).answers == [*map(str, range(count))]


def test_upkeep_of_no_cache_creates_none(box):
    assert box.json("cache", "stats")["binaries"] == 0
    assert box.json("cache", "list")["entries"] == []
    assert box.json("cache", "verify")["ok"]
    assert box.json("cache", "gc")["removed"]["binaries"] == 0
    assert box.json("cache", "clear")["removed"]["binaries"] == 0
    assert not box.cache.parent.exists()


def test_stats_and_list(box):
    box.write("k.cu", kernel("N"))
    probe(box, variant(1), variant(2))
    for _ in range(3):
        expect(box, 1, compiled=0, command=variant(1))
    stats = box.json("cache", "stats")
    assert (stats["binaries"], stats["hits"], stats["misses"]) == (2, 3, 2)
    assert (stats["path"], stats["bytes"]) == (str(box.cache), box.cache.stat().st_size)
    ((took,),) = select(box.cache, "SELECT compile_seconds FROM binaries ORDER BY id LIMIT 1")
    assert took > 0 and abs(stats["saved_seconds"] - 3 * took) < 1e-6
    entries = {int(entry["macros"]["N"]): entry for entry in box.json("cache", "list")["entries"]}
    assert {n: entry["hits"] for n, entry in entries.items()} == {1: 3, 2: 0}
    assert (entries[1]["source"], entries[1]["kernels"]) == ("k.cu", ["value"])
    assert abs(entries[1]["last_used"] - time.time()) < 600
    assert "k.cu" in box.ktune("cache", "list").stdout
    assert str(box.cache) in box.ktune("cache", "stats").stdout


def test_looking_is_not_a_hit(box):
    box.write("k.cu", kernel(1))
    box.ktune("build", "k.cu")
    box.ktune("explain", "k.cu")
    box.ktune("cache", "list")
    stats = box.json("cache", "stats")
    assert (stats["hits"], stats["misses"], stats["saved_seconds"]) == (0, 1, 0)


def test_gc_removes_what_is_damaged_or_old(box):
    box.write("k.cu", kernel("N"))
    probe(box, *map(variant, range(3)))
    assert box.json("cache", "verify")["checked"]["binaries"] == 3
    damage_payload(box, "binaries")
    assert box.json("cache", "gc")["removed"]["binaries"] == 1
    assert box.json("cache", "verify")["ok"]
    with database(box.cache) as connection:
        connection.execute("UPDATE usage SET last_used = last_used - 40 * 86400 * 1000000")
    expect(box, 2, compiled=0, command=variant(2))
    assert box.json("cache", "gc", "--older-than", "50d")["removed"]["binaries"] == 0
    assert box.json("cache", "gc", "--older-than", "30d")["removed"]["binaries"] == 1
    assert stored(box) == [2]


def test_gc_mends_a_damaged_file(box):
    tuned = tune(box)
    box.cache.write_bytes(box.cache.read_bytes()[:-4096])
    assert "set aside" in box.ktune("cache", "gc").stderr
    assert box.json("cache", "verify")["ok"]
    assert records(box) == tuned


def test_cap_evicts_the_least_recently_used(box):
    tuned = tune(box)
    fill(box, 4)
    cap = box.cache.stat().st_size + 20_000
    expect(box, 0, compiled=0, command=variant(0))
    expect(box, 4, compiled=1, command=variant(4), env={"KTUNE_CACHE_SIZE": cap})
    left = stored(box)
    assert 1 not in left and {0, 3, 4} <= set(left)
    assert box.cache.stat().st_size <= cap
    assert records(box) == tuned


def test_cap_smaller_than_one_binary(box):
    tuned = tune(box)
    fill(box, 2, env={"KTUNE_CACHE_SIZE": "1K"})
    assert stored(box) == [] and records(box) == tuned
    build = box.ktune("build", "k.cu", "-DN=1", env={"KTUNE_CACHE_SIZE": "1K"}, status=None)
    assert "KTUNE_CACHE_SIZE" in build.stderr


def test_thousands_of_variants(box):
    box.write("k.cu", kernel("N"))
    expect(box, 0, compiled=1, command=variant(0))
    files = sorted(box.cache.parent.iterdir())
    # Compiling them would take minutes, and eviction does not look inside an entry.
    with database(box.cache) as connection:
        connection.executescript("""
            WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
            INSERT INTO binaries SELECT i, randomblob(16), compiler, target, source, source_digest,
                imported, stamp, compile_seconds, checksum, recipe, payload FROM n, binaries;
            INSERT INTO usage SELECT id, id, 0, 0 FROM binaries WHERE id > 1;
        """)
    cap = 1 << 20
    assert box.cache.stat().st_size > 10 * cap
    for number in range(1, 4):
        expect(box, number, compiled=1, command=variant(number), env={"KTUNE_CACHE_SIZE": cap})
        assert sorted(box.cache.parent.iterdir()) == files
        assert cap / 2 < box.cache.stat().st_size <= cap
    assert probe(box, *map(variant, range(4))).compiled == 0


def test_gc_and_clear_shrink_the_file_and_keep_records(box):
    tuned = tune(box)
    fill(box, 4)
    full = box.cache.stat().st_size
    removed = box.json("cache", "gc", "--max-size", full - 60_000)["removed"]
    assert removed["bytes"] == full - box.cache.stat().st_size >= 60_000
    assert 0 not in stored(box) and 3 in stored(box)
    assert box.json("cache", "clear")["removed"]["records"] == 0
    assert box.json("cache", "list")["entries"] == []
    assert box.cache.stat().st_size < full - 160_000
    assert records(box) == tuned
    assert box.json("run", "tuned", "--kernel", "value")["tuned"]
    assert box.json("cache", "clear", "--records")["removed"]["records"] == 1
    assert records(box) == []


def test_meaningless_settings_are_named(box):
    for variable in ("KTUNE_CACHE_SIZE", "KTUNE_TRUST_CACHE", "KTUNE_COMPILE"):
        assert variable in box.ktune("cache", "stats", env={variable: "maybe"}, status=2).stderr
