import pytest

from sandbox import BUILD


@pytest.fixture(autouse=True)
def needs_interceptor():
    if not (BUILD / "lib/ktune/ktune-intercept-cuda.so").exists():
        pytest.skip("it needs a build with CUDA and CUPTI")
