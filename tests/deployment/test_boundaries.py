"""What an export must leave alone: other files, and other projects' work."""

import shutil

from shipping import entries, only


def project(box, folder, secret):
    box.write(f"{folder}/f.c", "void f(int* x) { *x = SECRET; }")
    manifest = f"""
        defines = {{ SECRET = {secret} }}
        [kernel.f]
        source = "f.c"
        args = {{ x = {{ count = 1 }} }}
    """
    box.write(f"{folder}/ktune.toml", manifest)


def test_only_an_earlier_export_is_replaced(box):
    project(box, "a", 1)
    box.ktune("build", "a", "--tune")
    for name in ["a/f.c", "a/ktune.toml", "a"]:
        assert "neither a bundle nor" in box.ktune("cache", "export", name, status=2).stderr
    nowhere = box.ktune("cache", "export", "absent/app.ktune", status=1).stderr
    assert nowhere.startswith("ktune: error: cannot write absent/app.ktune")
    assert (box.path / "a/f.c").read_text().startswith("void f")
    for name in ["app.ktune", "tuning.json"] * 2:
        assert box.json("cache", "export", name)["exported"]["records"] == 1


def test_a_project_with_the_same_sources_and_other_macros_is_left_out(box):
    project(box, "a", 1)
    project(box, "b", 42)
    box.ktune("build", ".", "--tune")
    assert len(box.json("show", "a")["records"]) == 1
    assert box.json("cache", "export", "a.ktune", "--from", "a")["exported"]["records"] == 1
    assert [entry["macros"] for entry in entries(box, "a.ktune")] == [{"SECRET": "1"}]
    box.ktune("build", "a", "--check", env=only("a.ktune"))


def test_an_export_takes_and_lists_what_is_under_the_current_folder(box):
    project(box, "a", 1)
    project(box, "b", 42)
    box.write("b/f.c", "void f(int* x) { *x = -SECRET; }")
    box.ktune("build", ".", "--tune")
    (box.path / "link").symlink_to("a")

    def export(*words, cwd="a", **options):
        return box.ktune("cache", "export", *words, cwd=box.path / cwd, **options)

    assert export("app.ktune", cwd="link").stdout.startswith("f.c:f\nExported 1 binary")
    assert [entry["macros"] for entry in entries(box, "a/app.ktune")] == [{"SECRET": "1"}]
    assert "1 tuning record " in export("tuning.json").stdout
    assert export("all.ktune", "--all").stdout.startswith(f"{box.path}/b/f.c:f\nf.c:f\n")
    assert "--all" in export("none.ktune", cwd="home", status=1).stderr
    assert "--all" in export("none.ktune", "--kernel=f", cwd="home", status=2).stderr


def test_an_import_belongs_to_the_folder_where_it_was_made(shipped, box):
    (box.path / "a").mkdir()
    box.ktune("cache", "import", shipped.full, cwd=box.path / "a")
    box.ktune("cache", "export", "app.ktune", cwd=box.path / "home", status=1)
    taken = box.json("cache", "export", "app.ktune", cwd=box.path / "a")["taken"]
    assert taken == ["ramp.cu:ramp", "seven.cu:seven"]


def test_results_replace_nothing_that_ktune_stored(shipped, box):
    project(box, "a", 1)
    box.ktune("cache", "import", shipped.records)
    shutil.copy(shipped.records, box.path / "records.json")
    shutil.copy(shipped.tuned, box.path / "bundle.csv")
    shutil.copy(box.cache, box.path / "cache.html")
    box.write("wide.json", shipped.records.read_text().encode("utf-16"))
    box.write("capture.csv", b"ktunecap\1\0\0\0")
    for name in ["records.json", "bundle.csv", "cache.html", "wide.json", "capture.csv"]:
        before = (box.path / name).read_bytes()
        for command in ("tune", "report"):
            assert "would be lost" in box.ktune(command, "a", "-o", name, status=2).stderr
        assert (box.path / name).read_bytes() == before
    assert box.json("cache", "stats")["binaries"] == 0
