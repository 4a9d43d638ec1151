"""What goes into a bundle."""

import shutil

import pytest
from shipping import (
    NO_COMPILERS,
    constant,
    contents,
    only,
    refusal,
    serve,
    tiles,
    winner,
    write_project,
    write_records,
)

from sandbox import KTUNE, Sandbox, records

TARGETS = ["cuda:compute_80", "cuda:sm_90", "hip:gfx90a", "host:x86-64"]


def flags(targets):
    return [f"--target={target}" for target in targets]


@pytest.fixture(scope="module")
def many(tmp_path_factory, needs):
    """A sandbox whose cache has the project for all the targets, exported as all.ktune."""
    needs("cuda", "hip")
    box = Sandbox(tmp_path_factory.mktemp("many"))
    box.ktune("build", write_project(box), "-j1", *flags(TARGETS))
    box.ktune("cache", "export", "all.ktune")
    return box


def test_one_bundle_serves_several_targets_with_no_compiler(many, box):
    bundle = many.path / "all.ktune"
    assert contents(box, bundle) == [(s, t) for s in ("ramp.cu", "seven.cu") for t in TARGETS]
    env = only(bundle) | NO_COMPILERS
    report = box.json("build", write_project(box), "--check", *flags(TARGETS), env=env)
    assert (report["cached"], report["compiled"]) == (8, 0)


def test_cold_builds_give_the_same_bytes_anywhere(many, box):
    project = write_project(box, "some/other place/gpu")
    elsewhere = {"env": {"TMPDIR": box.path / "some", "LC_ALL": "C"}, "cwd": project}
    box.ktune("build", ".", "-j4", *flags(reversed(TARGETS)), **elsewhere)
    for target in TARGETS:
        box.ktune("cache", "export", "here.ktune", "--target", target)
        many.ktune("cache", "export", box.path / "there.ktune", "--target", target)
        here, there = (box.path / name for name in ("here.ktune", "there.ktune"))
        assert here.read_bytes() == there.read_bytes(), target
    box.ktune("cache", "export", "all.ktune")
    assert (box.path / "all.ktune").read_bytes() == (many.path / "all.ktune").read_bytes()


def test_use_and_import_do_not_change_the_bytes(many, box):
    serve(many, "ramp")
    many.ktune("cache", "export", box.path / "used.ktune")
    box.ktune("cache", "import", many.path / "all.ktune")
    box.ktune("cache", "export", "again.ktune")
    for name in ("used.ktune", "again.ktune"):
        assert (box.path / name).read_bytes() == (many.path / "all.ktune").read_bytes()


@pytest.mark.parametrize(
    ("options", "sources", "targets"),
    [
        (["--kernel=seven"], ["seven.cu"], TARGETS),
        (["--from=kernels/ramp.cu"], ["ramp.cu"], TARGETS),
        (["--target=cuda"], ["ramp.cu", "seven.cu"], TARGETS[:2]),
        (["-kramp.cu:ramp", "-thip:gfx90a", "-tcuda:sm_90"], ["ramp.cu"], TARGETS[1:3]),
        (["--device=host"], ["ramp.cu", "seven.cu"], ["host:x86-64"]),
    ],
)
def test_filters(many, box, options, sources, targets):
    many.ktune("cache", "export", box.path / "part.ktune", *options)
    assert contents(box, "part.ktune") == [(s, t) for s in sources for t in targets]


@pytest.mark.parametrize(
    ("option", "says"),
    [
        ("--kernel=rump", 'did you mean "ramp"'),
        ("--target=cuda:sm_80", "nothing to export for cuda:sm_80"),
        ("--device=Voodoo", "Voodoo"),
        ("--from=home", "nothing built from home"),
    ],
)
def test_a_filter_that_matches_nothing_leaves_the_old_file(many, box, option, says):
    before = (many.path / "all.ktune").read_bytes()
    old = box.write("out/app.ktune", before)
    assert says in many.ktune("cache", "export", old, option, status=2).stderr
    assert [file.read_bytes() for file in old.parent.iterdir()] == [before]


def test_a_model_picks_its_records_and_their_target(shipped, box):
    two = [winner(2, model="Alpha 1", target="host:x86-64"), winner(4, model="Beta 2")]
    box.ktune("cache", "import", shipped.full)
    box.ktune("cache", "import", shipped.tuned)
    box.ktune("cache", "import", write_records(box, "two.json", shipped.records, *two))
    box.ktune("cache", "export", "alpha.ktune", "--device", "alpha")
    assert [record["model"] for record in records(box, only("alpha.ktune"))] == ["Alpha 1"]
    assert {target for _, target in contents(box, "alpha.ktune")} == {"host:x86-64"}


def test_the_losers_of_a_search_are_left_out(shipped, box):
    (record,) = records(box, only(shipped.tuned))
    assert record["trials"] == 3
    assert tiles(box, shipped.tuned) == sorted({1, record["config"]["TILE"]})
    ran = serve(box, "ramp", env=only(shipped.tuned) | NO_COMPILERS)
    assert (ran["tuned"], ran["compiled"]) == (True, 0)


def test_a_build_with_no_device_compiles_the_winners_of_records_as_text(shipped, box):
    text = write_records(box, "tuning.json", shipped.records, winner(4, target="host:x86-64"))
    box.ktune("cache", "import", text)
    box.ktune("build", write_project(box), "--kernel=ramp", "--target=host:x86-64")
    box.ktune("cache", "export", "app.ktune")
    assert tiles(box, "app.ktune") == [1, 4]
    ran = serve(box, "ramp", env=only("app.ktune") | NO_COMPILERS)
    assert (ran["config"], ran["tuned"], ran["step"]) == ("TILE=4 block_size_x=64", True, 3)


def test_records_as_text_survive_a_round_trip(shipped, box):
    box.ktune("cache", "import", shipped.records)
    box.ktune("cache", "export", "again.json", "--all")
    assert (box.path / "again.json").read_text() == shipped.records.read_text()


def test_an_edit_retires_the_old_binary_and_records(shipped, box):
    box.ktune("cache", "import", shipped.tuned)
    project = write_project(box)
    box.write("kernels/include/base.h", "#define BASE 20\n")
    box.ktune("build", project, "--kernel=ramp")
    counts = box.json("cache", "export", "app.ktune")["exported"]
    assert (counts["binaries"], counts["kernels"], counts["records"]) == (1, 1, 0)
    assert serve(box, "ramp.cu:ramp", env=only("app.ktune"))["first"] == 20


def test_retired_records_are_left_out_of_the_text(shipped, box):
    box.ktune("cache", "import", shipped.records)
    project = write_project(box)
    box.write("kernels/include/base.h", "#define BASE 20\n")
    box.ktune("build", project, "--kernel=ramp")
    assert "nothing to export" in box.ktune("cache", "export", "new.json", status=1).stderr


def test_a_file_that_was_imported_and_then_edited_ships_once(shipped, box):
    box.ktune("cache", "import", shipped.full)
    box.write("kernels/seven.cu", constant("seven", 77))
    box.ktune("build", "kernels", "--target=host:x86-64")
    box.ktune("cache", "export", "app.ktune")
    assert [source for source, _ in contents(box, "app.ktune")] == ["ramp.cu", "seven.cu"]
    assert serve(box, "seven", env=only("app.ktune"))["first"] == 77


def test_export_warns_that_it_leaves_out_other_bundles(shipped, box):
    box.ktune("cache", "import", shipped.tuned)
    done = box.ktune("cache", "export", "app.ktune", env={"KTUNE_BUNDLES": shipped.full})
    assert "full.ktune" in done.stderr and "import" in done.stderr


def test_a_name_in_two_files_needs_its_file(box):
    box.write("kernels/a/fill.cu", constant("fill", 1))
    box.write("kernels/b/fill.cu", constant("fill", 2))
    box.ktune("build", "kernels")
    box.ktune("cache", "export", "app.ktune")
    shutil.rmtree(box.path / "kernels")
    env = only("app.ktune")
    for name in ("fill", "fill.cu:fill"):
        assert "use one of a/fill.cu:fill, b/fill.cu:fill" in refusal(box, name, env=env)
    assert serve(box, "a/fill.cu:fill", env=env)["first"] == 1
    assert serve(box, "b/fill.cu:fill", env=env)["first"] == 2
    assert 'did you mean "fill"' in refusal(box, "fil", env=env)


def test_tuning_after_an_edit_to_the_manifest_ships_the_edited_kernel(box):
    manifest = write_project(box) / "ktune.toml"
    box.ktune("build", "kernels")
    manifest.write_text(manifest.read_text().replace("STEP = 3", "STEP = 4"))
    box.ktune("tune", "kernels")
    box.ktune("cache", "export", "app.ktune", "--from", "kernels")
    assert serve(box, "ramp", env=only("app.ktune"))["step"] == 4


def test_no_room_for_the_bundle_is_not_blamed_on_the_cache(box):
    box.write("k.cu", "__global__ void k(int* x) { *x = 1; }")
    box.ktune("build", "k.cu")
    failed = box.run("prlimit", "--fsize=33000", KTUNE, "cache", "export", "app.ktune", status=1)
    assert "cannot write app.ktune" in failed.stderr
    assert list(box.path.glob("app.ktune*")) == []
