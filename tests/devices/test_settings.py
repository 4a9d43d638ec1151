"""A mistyped environment variable is pointed out."""


def test_a_misspelt_back_end_to_disable(box):
    warnings = box.ktune("devices", env={"KTUNE_DISABLE": "hostt,metal"}).stderr
    assert warnings.count('no back end "hostt" (did you mean "host"?)') == 1
    assert "metal" not in warnings


def test_a_misspelt_level_is_no_part_of_the_log_files_name(box):
    box.write("k.cu", "__global__ void k() {}")
    warnings = box.ktune("build", "k.cu", env={"KTUNE_LOG_FILE": "dbug:log.txt"}).stderr
    assert warnings.count("KTUNE_LOG_FILE=dbug is none of") == 1
    assert "k.cu" in (box.path / "log.txt").read_text()
