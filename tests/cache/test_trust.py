"""The cache holds code, so it is private, and one that others could change is not loaded."""

import os

import pytest
from cache_kit import App, contents, expect, kernel

TRUST = {"KTUNE_TRUST_CACHE": "1"}
STRANGER = 54321


@pytest.fixture
def filled(box):
    box.write("k.cu", kernel(1))
    expect(box, 1, compiled=1)
    return box


def expect_refusal(box):
    before = contents(box.cache.parent)
    assert "KTUNE_TRUST_CACHE" in expect(box, 1, compiled=1, warnings=1).log
    assert "KTUNE_TRUST_CACHE" in box.ktune("build", "k.cu", status=1).stderr
    assert contents(box.cache.parent) == before
    expect(box, 1, compiled=0, env=TRUST)


def test_created_private_whatever_the_umask(box):
    box.write("k.cu", kernel(1))
    with App(box, env={"KTUNE_CACHE": "a/b/cache.db"}, umask=0) as app:
        assert app.ask("k.cu") == "1"
        modes = {path.name: path.stat().st_mode & 0o777 for path in box.path.glob("a/**/*")}
    files = [f"cache.db{suffix}" for suffix in ("", "-wal", "-shm", "-lock")]
    assert modes == {"b": 0o700} | dict.fromkeys(files, 0o600)
    assert (box.path / "a").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("name", "mode"),
    [("cache.db", 0o606), ("cache.db", 0o660), ("cache.db-wal", 0o666), (".", 0o777)],
)
def test_writable_by_others(filled, name, mode):
    path = filled.cache.parent / name
    path.touch()
    path.chmod(mode)
    expect_refusal(filled)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("name", ["cache.db", "."])
def test_owned_by_another_user(filled, name):
    os.chown(filled.cache.parent / name, STRANGER, STRANGER)
    expect_refusal(filled)


def test_link_into_a_folder_that_others_can_write(filled):
    filled.cache.parent.chmod(0o777)
    link = filled.path / "home/link.db"
    link.symlink_to(filled.cache)
    filled.env["KTUNE_CACHE"] = str(link)
    expect_refusal(filled)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_link_of_another_user(filled):
    link = filled.path / "home/link.db"
    link.symlink_to(filled.cache)
    os.lchown(link, STRANGER, STRANGER)
    filled.env["KTUNE_CACHE"] = str(link)
    expect_refusal(filled)


def test_link_to_a_cache_that_does_not_exist_yet(box):
    box.write("k.cu", kernel(1))
    (box.path / "link.db").symlink_to("cache/cache.db")
    expect(box, 1, compiled=1, env={"KTUNE_CACHE": "link.db"})
    expect(box, 1, compiled=0)


def test_nothing_is_created_in_a_folder_that_others_can_write(box):
    box.write("k.cu", kernel(1))
    box.cache.parent.mkdir()
    box.cache.parent.chmod(0o777)
    assert "KTUNE_TRUST_CACHE" in expect(box, 1, compiled=1, warnings=1).log
    assert contents(box.cache.parent) == {}


def test_readable_or_sticky_is_fine(filled):
    filled.cache.chmod(0o644)
    filled.cache.parent.chmod(0o1777)
    expect(filled, 1, compiled=0)


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs root and another user")
def test_roots_cache_serves_an_ordinary_user(filled, user_box):
    user_box.write("k.cu", kernel(1))
    user_box.cache.parent.mkdir(0o755)
    user_box.cache.write_bytes(filled.cache.read_bytes())
    user_box.cache.chmod(0o644)
    expect(user_box, 1, compiled=0)
