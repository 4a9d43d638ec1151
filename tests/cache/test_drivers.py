"""An OpenCL driver is its own compiler."""

from pathlib import Path

import pytest

OCLGRIND = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
BUILD_ID_NOTE = b"\x04\0\0\0\x14\0\0\0\x03\0\0\0GNU\0"


@pytest.mark.skipif(not OCLGRIND.exists(), reason="Oclgrind is not installed")
def test_another_build_of_the_driver_at_the_same_path_is_a_miss(box, needs):
    needs("opencl")
    library = bytearray(OCLGRIND.read_bytes())
    driver = box.write("driver/libdriver.so", bytes(library))
    box.write("vendors/driver.icd", f"{driver}\n")
    box.env |= {"OCL_ICD_VENDORS": f"{box.path}/vendors/", "KTUNE_DEVICE": "opencl"}
    box.env.pop("OCL_ICD_FILENAMES", None)
    box.write("k.cl", "kernel void k(global int* x) { *x = 1; }")
    assert [box.json("build", "k.cl")["compiled"] for _ in range(2)] == [1, 0]

    library[library.index(BUILD_ID_NOTE) + len(BUILD_ID_NOTE)] ^= 0xFF
    driver.write_bytes(library)
    (result,) = box.json("explain", "k.cl")["results"]
    assert not result["hit"] and "the compiler is" in result["reason"]
    assert "Oclgrind" in result["reason"]
    assert box.json("build", "k.cl")["compiled"] == 1
