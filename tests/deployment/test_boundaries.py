"""What an export must leave alone: other files, and other projects' work."""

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
