"""Elements' types and alignments, addresses, and the types of macros."""

import ctypes
import json

import pytest

ktune = pytest.importorskip("ktune")
np = pytest.importorskip("numpy")

ONE = ktune.Grid(1), ktune.Block(1)

SOURCE = """
struct Point { float x, y; };
struct Body { char tag; Point path[2]; double mass; union { int i; float f; } either; };
struct alignas(16) Padded { float x, y, z; };
struct alignas(64) Wide { float v[16]; };
struct alignas(512) Page { float v[128]; };
struct __nv_fp8_e4m3 { unsigned char bits; };
struct __nv_fp8x2_e4m3 { unsigned short bits; };
__constant__ float weights[4];
__device__ Point corners[2];

__global__ void points(const Point* p, double* out) { *out = p[1].x + 10 * p[1].y; }
__global__ void bodies(const Body* b, Body one, double* out) { *out = b[1].path[1].y + one.mass; }
__global__ void triples(const float3* p, const Padded* q, double* out) { *out = p[1].x + q[1].x; }
__global__ void weigh(double* out) { *out = weights[1] + corners[1].y; }
__global__ void small(const __nv_fp8_e4m3* p, const __nv_fp8x2_e4m3* q, double* out) {
  *out = p->bits + q->bits;
}
__global__ void wide(Wide* w, float* f, const Page* page, long* out) {
  out[0] = (long)w % 64, out[1] = (long)page % 512, out[2] = (char*)f - (char*)w;
  w->v[1] += page->v[0], f[0] *= 2;
}
__global__ void two_wide(Wide* a, const Wide* b) {}
__global__ void poke(void* p, float* f) { *(double*)p = 42; if (f) *f = 7; }
"""

POINT = np.dtype([("x", "f4"), ("y", "f4")], align=True)


def body(**changed):
    fields = {"tag": "i1", "path": (POINT, 2), "mass": "f8", "either": "f4"} | changed
    return np.dtype(list(fields.items()), align=True)


class Point(ctypes.Structure):
    _fields_ = [("x", ctypes.c_float), ("y", ctypes.c_float)]


class Body(ctypes.Structure):
    _fields_ = [
        ("tag", ctypes.c_char),
        ("path", Point * 2),
        ("mass", ctypes.c_double),
        ("either", ctypes.c_int),
    ]


class Whole(ctypes.Structure):
    _fields_ = [("x", ctypes.c_float), ("y", ctypes.c_int)]


@pytest.fixture(scope="module")
def get(session):
    return lambda name: session.get(ktune.Kernel.from_source(SOURCE, name), "host")


def result(function, *arguments):
    out = np.zeros(1)
    function.launch(*ONE, *arguments, out)
    return out[0]


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def placed(count, remainder, alignment=1024):
    """Ones, at an address with that remainder."""
    room = np.zeros(4 * count + alignment, np.uint8)
    array = room[(remainder - room.ctypes.data) % alignment :][: 4 * count].view(np.float32)
    array[:] = 1
    return array


def test_every_spelling_of_a_structure_array(get):
    plain = floats(2, 2)
    for given in [
        plain,
        plain.view(POINT),
        plain.view([("both", "f4", 2)]),
        plain.view(np.complex64),
        plain.view(np.uint8),
        plain.view("V8"),
        plain.tobytes(),
        memoryview(plain.view(POINT)),
        (Point * 2).from_buffer(plain),
        ktune.Buffer("host", plain.view(POINT)),
    ]:
        assert result(get("points"), given) == 32


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (np.zeros(2), r"float64, where the kernel has float32 at byte 0 \(x\)"),
        (np.zeros(4, np.int32), "int32"),
        (np.zeros(2, "f4,i4"), r"int32 at byte 4 \(f1\), where the kernel has float32 .* \(y\)"),
        (np.zeros(2, [("y", "f4"), ("x", "f4")]), "x at byte 4, where the kernel has it at byte 0"),
        (np.zeros(2, "f4,f4,f4"), "structures of 12 bytes, not 8"),
        (np.zeros(2, {"names": ["x"], "formats": ["f4"], "itemsize": 8}), "nothing at byte 4"),
        (memoryview(np.zeros(2, "f4,i4")), "int32"),
        ((Whole * 2)(), "int32"),
    ],
    ids=range(8),
)
def test_a_structure_array_is_compared_by_field(get, given, words):
    for _ in range(2):
        with pytest.raises(ktune.InputError, match=f'"p".*{words}'):
            result(get("points"), given)


def test_nested_structures_by_pointer_and_by_value(get):
    function, bodies = get("bodies"), np.zeros(2, body())
    bodies["path"]["y"], bodies["mass"] = 3, 0.5
    mirror = (Body * 2).from_buffer(bodies)
    for many, one in (
        (bodies, bodies[0]),
        (mirror, mirror[0]),
        (memoryview(mirror), bytes(mirror[0])),
    ):
        assert result(function, many, one) == 3.5
    for wrong, words in (body(mass="i8"), "mass"), (body(path=("f4,i4", 2)), r"path\[0\].y"):
        with pytest.raises(ktune.InputError, match=f'"b".*{words}'):
            result(function, np.zeros(2, wrong), bodies[0])
        with pytest.raises(ktune.InputError, match=f'"one".*{words}'):
            result(function, bodies, np.zeros(1, wrong)[0])


def test_a_structure_follows_the_precision(session):
    source = """
        struct Step { void* u; double dt; };
        __global__ void k(Step s, dbl* out) { *out = s.dt; }"""
    function = session.get(ktune.Kernel.from_source(source, "k").with_precision("single"), "host")

    def step(real):
        return np.array((0, 0.25), np.dtype([("u", "u8"), ("dt", real)], align=True))[()]

    assert result(function, step("f4")) == 0.25
    with pytest.raises(ktune.InputError, match=r'"s".*float64 .*\(dt\), where .* has float32'):
        result(function, step("f8"))


def test_triples_take_their_own_room(get):
    function = get("triples")
    assert result(function, floats(4, 3), floats(3, 4)) == 7
    assert result(function, floats(12), floats(12)) == 7
    for p, q, words in [
        (floats(3, 4), floats(3, 4), r'"p".*rows of 4 .*\(n, 3\)'),
        (ktune.Buffer("host", floats(3, 4)), floats(3, 4), '"p".*rows of 4'),
        (floats(8), floats(3, 4), '"p".*8 numbers'),
        (floats(4, 3), floats(4, 3), r'"q".*rows of 3 .*\(n, 4\)'),
    ]:
        with pytest.raises(ktune.InputError, match=words):
            result(function, p, q)


@pytest.mark.parametrize("on_pocl", [False, True])
def test_opencl_triples_have_room_for_four(session, request, on_pocl):
    source = (
        "kernel void k(global float3* p, float3 v, global double* out) { *out = p[1].x + v.z; }"
    )
    device = request.getfixturevalue("pocl") if on_pocl else "host"
    function = session.get(ktune.Kernel.from_source(source, "k", language="opencl"), device)
    for v in (0, 1, 2), (0, 1, 2, 3), floats(3), floats(4):
        assert result(function, floats(3, 4), v) == 6
    with pytest.raises(ktune.InputError, match=r'"p".*rows of 3 .*\(n, 4\)'):
        result(function, floats(4, 3), (0, 0, 0))


def test_variables_have_types(get):
    function = get("weigh")
    function.write_variable("weights", floats(2))
    for given in floats(2, 2), floats(4).view(POINT), floats(4).tobytes():
        function.write_variable("corners", given)
        assert result(function) == 4
    corners = (Point * 2)()
    function.read_variable("corners", corners)
    assert corners[1].x == 2
    for copy in function.write_variable, function.read_variable:
        with pytest.raises(ktune.InputError, match=r'"weights", of type .*float.*float64'):
            copy("weights", np.zeros(2))
        with pytest.raises(ktune.InputError, match='"corners".*int32'):
            copy("corners", (Whole * 2)())
    with pytest.raises(ktune.InputError, match="read-only"):
        function.read_variable("weights", bytes(4))


def test_eight_bit_floats_have_formats(get):
    function, bits = get("small"), np.ones(2, np.uint8)
    assert result(function, bits, bits) == 258
    with pytest.raises(ktune.InputError, match='"q".*float16, where the kernel has e4m3'):
        result(function, bits, np.ones(1, np.float16))
    types = pytest.importorskip("ml_dtypes")
    right = bits.view(types.float8_e4m3fn)
    assert result(function, right, right) == 258
    for other in types.float8_e5m2, types.float8_e4m3fnuz, types.float8_e4m3:
        with pytest.raises(ktune.InputError, match='"p".*where the kernel has e4m3'):
            result(function, bits.view(other), right)


@pytest.mark.parametrize("remainder", [0, 1, 4, 16, 32])
def test_misaligned_host_arrays_are_copied_with_their_overlaps(get, remainder):
    function, out = get("wide"), np.zeros(3, np.int64)
    for launch in function.plan(*ONE).launch, lambda *given: function.launch(*ONE, *given):
        room, page = placed(20, remainder), placed(128, remainder)
        page.flags.writeable = False
        launch(room[:16], room[1:], page, out)
        assert out.tolist() == [0, 0, 4]
        assert room.tolist() == [1, 4] + [1] * 18


def test_an_overlap_that_no_copy_can_keep(get):
    room = placed(32, 0)
    with pytest.raises(ktune.InputError, match='"b".*overlaps part of "a".*both be aligned'):
        get("two_wide").launch(*ONE, room[:16], room[4:20])


def test_a_configuration_with_wider_vectors_than_the_default(session):
    source = """
        struct alignas(4 * LANES) Pack { float v[LANES]; };
        __global__ void k(Pack* p) {
          for (volatile int i = 0; LANES == 1 && i < 3000000; i = i + 1) continue;
          p->v[0] = (long)p % alignof(Pack) + 5;
        }"""
    kernel = ktune.Kernel.from_source(source, "k", tune={"LANES": [1, 16]}, block=[1])
    function, array = session.get(kernel, "host"), placed(16, 16)
    assert function.tune(1, array).best.config["LANES"] == 16
    function.launch(1, array)
    assert array[0] == 5


def test_a_ctypes_pointer_is_not_taken_for_an_array_that_holds_it(get):
    real, single = np.zeros(1), ctypes.c_float()
    for address in (ctypes.c_void_p(real.ctypes.data), ctypes.pointer(single)):
        with pytest.raises(ktune.InputError, match=r'"f".*a bare address'):
            get("poke").launch(*ONE, real, address)
    get("poke").launch(*ONE, real, single)
    assert (real[0], single.value) == (42, 7)


def test_a_buffer_reads_into_an_array_of_its_type():
    buffer, out = ktune.Buffer("host", floats(4)), np.zeros((2, 2), np.float32)
    assert buffer.read(out) is out and out[1, 1] == 3
    for wrong, words in (np.zeros(2), "float64"), (floats(3), "12 bytes"):
        with pytest.raises(ktune.InputError, match=words):
            buffer.read(wrong)


@pytest.mark.parametrize(
    ("value", "size"),
    [(np.float32(0.1), 4), (np.float32(-1e20), 4), (np.float16(2), 4), (np.float64(0.1), 8)],
)
def test_a_macro_keeps_its_floating_type(session, value, size):
    source = "void k(double* out) { out[0] = sizeof(STEP), out[1] = STEP; }"
    bare = ktune.Kernel.from_source(source, "k", language="c")
    tuned = ktune.Kernel.from_source(source, "k", language="c", tune={"STEP": np.array([value])})
    config = session.get(tuned, "host").plan(1).config
    assert json.loads(json.dumps(config)) == {"STEP": float(value)}
    defined = ktune.Kernel.from_source(source, "k", language="c", defines={"STEP": value})
    for kernel in tuned, defined, bare.with_macros(STEP=value), bare.with_macros(**config):
        out = np.zeros(2)
        session.get(kernel, "host").launch(1, out)
        assert out.tolist() == [size, float(value)]


def test_a_float32_parameter_is_still_a_number(session):
    steps = np.float32([0.05, 0.1, 0.2])
    for own, where in ("#define STEP 0.1f", []), ("", "0.07 < STEP < 0.15"):
        source = f"{own}\nvoid k(double* out) {{ *out = STEP; }}"
        kernel = ktune.Kernel.from_source(
            source, "k", language="c", tune={"STEP": steps}, where=where
        )
        assert session.get(kernel, "host").plan(1).config == {"STEP": float(steps[1])}
