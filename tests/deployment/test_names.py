"""A kernel that is asked for by name, after its files were edited."""

import shutil
import sqlite3
from contextlib import closing

from shipping import constant, contents, entries, only, refusal, serve, write_project

from sandbox import NEVER


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def ramp(box, *macros, **options):
    ran = serve(box, "ramp", *macros, cwd=box.path / "home", **options)
    return ran["first"], ran["step"]


def test_a_name_follows_its_source_headers_and_manifest(box):
    project = write_project(box)
    box.ktune("build", "kernels", "--kernel=ramp")
    assert ramp(box, env=NEVER) == (10, 3)
    edit(project / "include/base.h", "10", "20")
    edit(project / "ramp.cu", "BASE +", "1 + BASE +")
    assert ramp(box, "STEP=9") == (21, 9)
    edit(project / "ktune.toml", "STEP = 3", "STEP = 4")
    assert ramp(box) == (21, 4)
    edit(project / "ktune.toml", "STEP = 4", "STEP =")
    assert "ktune.toml:5" in refusal(box, "ramp")
    shutil.rmtree(project)
    assert ramp(box, env=NEVER) == (21, 4)


def test_a_name_keeps_the_macros_and_folders_of_its_build(box):
    header = box.write("elsewhere/base.h", "#define BASE 10")
    box.write("k/ramp.cu", '#include "base.h"\n' + constant("ramp", "BASE + STEP * i"))
    box.ktune("build", "k", "-DSTEP=5", "-Ielsewhere")
    assert ramp(box, env=NEVER) == (10, 5)
    edit(header, "10", "20")
    assert ramp(box) == (20, 5)


def test_a_name_that_was_stored_with_no_word_on_its_build_follows_too(shipped, box):
    # A bundle's rows are like those of the first release.
    project = write_project(box)
    box.ktune("cache", "import", shipped.full)
    with closing(sqlite3.connect(box.cache)) as database:
        database.execute("ATTACH ? AS bundle", [str(shipped.full)])
        database.execute("DELETE FROM kernels")
        columns = "name, ? || origin, source_digest, checksum, payload"
        database.execute(
            f"INSERT INTO kernels SELECT {columns} FROM bundle.kernels", [f"{project}/"]
        )
        database.commit()
    assert ramp(box, env=NEVER) == (10, 3)
    edit(project / "include/base.h", "10", "20")
    assert ramp(box) == (20, 3)


def test_copies_of_a_project_are_one_kernel_until_they_differ(box):
    first, second = write_project(box, "first"), write_project(box, "second")
    for project in (first, second):
        box.ktune("build", project, "--kernel=ramp")
    assert ramp(box) == (10, 3)
    edit(second / "include/base.h", "10", "20")
    assert "ambiguous" in refusal(box, "ramp")


def test_a_bundles_kernel_does_not_follow(shipped, box):
    project = write_project(box)
    edit(project / "include/base.h", "10", "20")
    assert ramp(box, env={"KTUNE_BUNDLES": shipped.full} | NEVER) == (10, 3)


def shipped_ramp(box, folder, *macros):
    box.ktune("cache", "export", "app.ktune", cwd=folder)
    return ramp(box, *macros, env=only(folder / "app.ktune") | NEVER)


def test_a_bundle_has_the_version_and_the_options_that_are_on_disk(box):
    project = write_project(box)
    box.ktune("build", "kernels")
    for old, new, first in [("10", "20", 20), ("20", "10", 10)]:
        edit(project / "include/base.h", old, new)
        assert ramp(box) == (first, 3)
    assert shipped_ramp(box, project) == (10, 3)
    edit(project / "include/base.h", "10", "30")
    assert "has been edited since" in box.ktune("cache", "export", "b.ktune", cwd=project).stderr


def test_a_name_follows_a_renamed_source_and_a_deleted_one_is_not_shipped(box):
    project = write_project(box)
    box.ktune("build", "kernels")
    (project / "seven.cu").unlink()
    (project / "ramp.cu").rename(project / "slope.cu")
    edit(project / "slope.cu", "BASE +", "1 + BASE +")
    edit(project / "ktune.toml", "ramp.cu", "slope.cu")
    assert ramp(box) == (11, 3)
    box.ktune("build", "kernels")
    assert shipped_ramp(box, project) == (11, 3)
    assert {source for source, _ in contents(box, project / "app.ktune")} == {"slope.cu"}


def test_projects_that_share_a_source_each_ship_their_own_tables(box):
    box.write("common/ramp.cu", constant("ramp", "BASE + i"))
    table = '[kernel.{}]\nentry = "ramp"\nsource = "../common/ramp.cu"\ndefines = {{ BASE = {} }}\n'
    for name, base in [("a", 1), ("b", 2)]:
        box.write(f"{name}/ktune.toml", table.format("ramp", base) + table.format("client", 9))
        box.ktune("build", name)
    box.write("b/ktune.toml", table.format("ramp", 2))
    assert shipped_ramp(box, box.path / "b") == (2, 1)
    assert "9" not in [entry["macros"]["BASE"] for entry in entries(box, box.path / "b/app.ktune")]
    assert shipped_ramp(box, box.path / "a") == (1, 1)


def test_a_header_that_only_a_forbidden_configuration_reads_is_left_out(box):
    box.write("k/inner.h", "#define INNER 5")
    box.write("k/ramp.cu", '#if T == 2\n#include "inner.h"\n#endif\n' + constant("ramp", "T"))
    table = '[kernel.ramp]\nsource = "ramp.cu"\ntune = { T = [1, 2] }\n'
    box.write("k/ktune.toml", table + 'where = ["T != 2 or OPEN"]\ndefines = { OPEN = 0 }')
    box.ktune("build", "k")
    assert shipped_ramp(box, box.path / "k") == (1, 0)
    assert "inner.h" in refusal(box, "ramp", "T=2", "OPEN=1", env=only(box.path / "k/app.ktune"))
