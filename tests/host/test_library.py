"""The host's stand-ins for CUDA's library. A GPU must give the same answers with CUDA's own."""

import cmath
import math
import operator
from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import product
from statistics import NormalDist

import numpy as np
import pytest

ktune = pytest.importorskip("ktune")

PI = Decimal("3.141592653589793238462643383279502884197169399375105820974944592")
# The bits of a significand, and the least and largest exponents.
FORMATS = {
    "float": (24, -126, 127),
    "double": (53, -1022, 1023),
    "half": (11, -14, 15),
    "bfloat16": (8, -126, 127),
}
TYPES = {"float": np.float32, "double": np.float64, "unsigned": np.uint32}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    cache = tmp_path_factory.mktemp("library") / "cache.db"
    return ktune.Session(cache=cache, bundles=[], compile=True)


@pytest.fixture(params=["host", "cuda:0"])
def evaluate(request, session):
    """Gives each expression's value for each row, whose items are x, y and z."""
    if request.param not in [device.id for device in ktune.devices()]:
        pytest.skip("there is no CUDA device")

    def run(kind, expressions, rows, head="", language="cuda"):
        stores = "".join(f"*out++ = {each};\n" for each in expressions)
        source = f"""{head}
            __global__ void k(const {kind}* in, {kind}* out) {{
              const {kind} x = in[3 * blockIdx.x], y = in[3 * blockIdx.x + 1];
              const {kind} z = in[3 * blockIdx.x + 2];
              out += {len(expressions)} * blockIdx.x;
              {stores}
            }}"""
        given = np.array([(*row, 0, 0)[:3] for row in rows], TYPES[kind])
        out = np.zeros((len(rows), len(expressions)), TYPES[kind])
        kernel = ktune.Kernel.from_source(source, "k", language=language)
        session.get(kernel, request.param).launch(ktune.Grid(len(rows)), ktune.Block(1), given, out)
        return {name: out[:, column].tolist() for column, name in enumerate(expressions)}

    run.device = request.param
    return run


def rounded(value, name, mode):
    digits, least, most = FORMATS[name]
    size = abs(Fraction(value))
    if size == 0:
        return 0.0
    top = size.numerator.bit_length() - size.denominator.bit_length()
    top -= size < Fraction(2) ** top
    step = Fraction(2) ** (max(top, least) - digits + 1)
    is_outward = mode == ("rd" if value < 0 else "ru")
    size = (round if mode == "rn" else math.ceil if is_outward else math.floor)(size / step) * step
    largest = (2**digits - 1) * Fraction(2) ** (most - digits + 1)
    if size > largest:
        size = math.inf if is_outward or mode == "rn" else largest
    return -float(size) if value < 0 else float(size)


def reals(name, count):
    """Rows from the whole range, rows near 1, and rows that cancel."""
    digits, least, most = FORMATS[name]
    numbers = np.random.default_rng(1)

    def one(low, high):
        size = math.ldexp(numbers.uniform(0.5, 0.99), int(numbers.integers(low, high)))
        return rounded(size * numbers.choice([-1, 1]), name, "rn")

    rows = [[one(least - digits + 3, most + 2) for _ in range(3)] for _ in range(count)]
    rows += [[one(-3, 3) for _ in range(3)] for _ in range(count)]
    rows += [[x, y, rounded(-x * y, name, "rn")] for x, y, _ in rows[-count // 2 :]]
    largest = rounded(Fraction(2) ** (most + 1), name, "rz")
    return [*rows, [largest, largest, 1.0], [4.0, 2.0, 1.0], [1.0, 2.0**least, -1.0]]


def erfcx(x):
    with localcontext(prec=60):
        x = Decimal(x)
        if x > 3:  # A continued fraction.
            rest = x
            for k in range(400, 0, -1):
                rest = x + Decimal(k) / 2 / rest
            return 1 / (rest * PI.sqrt())
        term = total = x
        for k in range(1, 500):
            term *= 2 * x * x / (2 * k + 1)
            total += term
        return (x * x).exp() - 2 * total / PI.sqrt()


def erfcinv(y):
    with localcontext(prec=60):
        y = Decimal(y)
        if y > 1:
            return -erfcinv(2 - y)
        x = (-y.ln()).sqrt()
        for _ in range(9):
            x += (erfcx(x).ln() - x * x - y.ln()) * erfcx(x) * PI.sqrt() / 2
        return x


def bessel_i(order, x):
    with localcontext(prec=60):
        term = total = Decimal(x) / 2 if order else Decimal(1)
        for k in range(1, 1000):
            term *= Decimal(x) ** 2 / (4 * k * (k + order))
            total += term
        return total


@pytest.mark.parametrize("kind", ["float", "double"])
def test_special_functions(evaluate, kind):
    xs = [-8.5, -2.25, -0.3, 1e-9, 0.47, 1.0, 3.5, 12.0, 19.9, 20.5, 29.5, 30.5, 85.0]
    ys = [1e-37, 1e-20, 1e-7, 0.01, 0.2, 0.49, 0.5, 0.51, 0.75, 0.9, 0.999, 0.999999, 0.3]
    if kind == "double":
        xs, ys = [*xs, 700.0, -10.0], [*ys, 1e-300, 1e-170]
    rows = np.array([xs, ys], TYPES[kind]).T.tolist()
    cases = {  # With CUDA's bound in ulps.
        "erfcx(x)": (lambda x, y: erfcx(x), 4),
        "erfinv(-y)": (
            lambda x, y: -y * math.pi**0.5 / 2 if y < 1e-15 else -erfcinv(1 - Decimal(y)),
            5,
        ),
        "erfcinv(y)": (lambda x, y: erfcinv(y), 6),
        "erfcinv(1 + y / 2)": (lambda x, y: erfcinv(float(TYPES[kind](1 + y / 2))), 6),
        "normcdfinv(y)": (lambda x, y: NormalDist().inv_cdf(y), 8),
        "cyl_bessel_i0(x)": (lambda x, y: bessel_i(0, x), 6),
        "cyl_bessel_i1(x)": (lambda x, y: bessel_i(1, x), 6),
        "norm4d(x, y, x, y)": (lambda x, y: math.hypot(x, y, x, y), 3),
        "rnorm4d(x, y, x, y)": (lambda x, y: 1 / math.hypot(x, y, x, y), 3),
    }
    f = "f" * (kind == "float")
    fixed = {
        f"erfinv{f}(1 + z)": math.inf,
        f"erfcinv{f}(2 + z)": -math.inf,
        f"normcdfinv{f}(z)": -math.inf,
        f"isnan(erfinv{f}(2 + z))": 1,
        f"erfcx{f}(z - 30)": math.inf,
        f"erfcx{f}(1 / z)": 0,
        f"cyl_bessel_i1{f}(-1 / z)": -math.inf,
        f"norm{f}(2, in + 3 * blockIdx.x + 1) / y": 1,
        f"rnorm{f}(2, in + 3 * blockIdx.x + 1) * y": 1,
        f"jn{f}(2, 1 + z)": 0.11490348493190048,
        f"yn{f}(2, 1 + z)": -1.6506826068162543,
    }
    got = evaluate(kind, [*cases, *fixed], rows)
    for name, (reference, ulps) in cases.items():
        for row, value in zip(rows, got[name], strict=True):
            wanted = TYPES[kind](float(reference(*row)))
            assert abs(value - float(wanted)) <= ulps * np.spacing(abs(wanted)), (name, row)
    for name, wanted in fixed.items():
        assert got[name] == pytest.approx([wanted] * len(rows), rel=2e-6), name


def root(x):
    """Near enough to round as the true one does, and exact where that is a fraction."""
    return Fraction(math.isqrt(int(x * 4**1200)), 2**1200)


@pytest.mark.parametrize("kind", ["float", "double"])
def test_directed_rounding(evaluate, kind):
    letter, whole = kind[0], "(long long)(fmin(fabs(1.0 * x), 2.0) * 0x1p61) + 1"
    cases = {
        f"__{letter}add_@(x, y)": lambda x, y, z: x + y,
        f"__{letter}sub_@(x, y)": lambda x, y, z: x - y,
        f"__{letter}mul_@(x, y)": lambda x, y, z: x * y,
        f"__{letter}div_@(x, y)": lambda x, y, z: x / y,
        f"__{letter}rcp_@(x)": lambda x, y, z: 1 / x,
        f"__{letter}sqrt_@(fabs(x))": lambda x, y, z: root(abs(x)),
        f"__fma{'f' * (kind == 'float')}_@(x, y, z)": lambda x, y, z: x * y + z,
        f"__ll2{kind}_@(-({whole}))": lambda x, y, z: -int(min(abs(x), 2) * 2**61) - 1,
        f"__ull2{kind}_@(~0ULL)": lambda x, y, z: 2**64 - 1,
        "__double2float_@(x)": lambda x, y, z: x,
        "__int2float_@(-16777217)": lambda x, y, z: -16777217,
        "__uint2float_@(~0U)": lambda x, y, z: 2**32 - 1,
    }
    modes, rows = ["rn", "rz", "ru", "rd"], reals(kind, 60)
    zeros = {f"1 / __{letter}sub_{mode}(x, x)": mode for mode in modes}
    names = [name.replace("@", mode) for name, mode in product(cases, modes)]
    got = evaluate(kind, [*names, *zeros], rows)
    for (name, exact), mode in product(cases.items(), modes):
        result = "float" if "2float" in name else kind
        wanted = [rounded(exact(*map(Fraction, row)), result, mode) for row in rows]
        assert got[name.replace("@", mode)] == wanted, (name, mode)
    for name, mode in zeros.items():
        assert set(got[name]) == {-math.inf if mode == "rd" else math.inf}, name


def lanes(word, count, is_signed):
    bits = 32 // count
    parts = [word >> bits * i & 2**bits - 1 for i in range(count)]
    return [part - (part >> bits - 1 << bits) * is_signed for part in parts]


def by_lanes(count, is_signed, function, saturates=False):
    bits = 32 // count
    least = -(2 ** (bits - 1)) * is_signed

    def reference(*words):
        values = map(function, *(lanes(word, count, is_signed) for word in words))
        if saturates:
            values = (min(max(value, least), least + 2**bits - 1) for value in values)
        return sum(value % 2**bits << bits * i for i, value in enumerate(values))

    return reference


def packed_cases():
    cases = {}
    for n, (s, sign) in product([2, 4], [(True, "s"), (False, "u")]):
        table = {
            f"absdiff{sign}": lambda a, b, c: abs(a - b),
            f"avg{sign}": lambda a, b, c: int(math.copysign((abs(a + b) + 1) // 2, a + b)),
            f"max{sign}": lambda a, b, c: max(a, b),
            f"min{sign}": lambda a, b, c: min(a, b),
            "add" if s else "sub": (lambda a, b, c: a + b) if s else (lambda a, b, c: a - b),
        }
        for name in ["ge", "gt", "le", "lt", "eq" if s else "ne"]:
            test, suffix = getattr(operator, name), sign * (name[0] in "gl")
            table[f"set{name}{suffix}"] = lambda a, b, c, test=test: test(a, b)
            table[f"cmp{name}{suffix}"] = lambda a, b, c, test=test: -test(a, b)
        cases |= {f"__v{name}{n}(x, y)": by_lanes(n, s, f) for name, f in table.items()}
        cases[f"__vadd{sign}s{n}(x, y)"] = by_lanes(n, s, lambda a, b, c: a + b, True)
        cases[f"__vsub{sign}s{n}(x, y)"] = by_lanes(n, s, lambda a, b, c: a - b, True)
        cases[f"__vabs{'ss' * s}{n}(x)"] = by_lanes(n, True, lambda a, b, c: abs(a), s)
        cases[f"__vneg{'ss' * s}{n}(x)"] = by_lanes(n, True, lambda a, b, c: -a, s)
        cases[f"__vhaddu{n}(x, y)"] = by_lanes(n, False, lambda a, b, c: (a + b) // 2)
        cases[f"__vsad{sign}{n}(x, y)"] = lambda x, y, z, n=n, s=s: sum(
            abs(a - b) for a, b in zip(lanes(x, n, s), lanes(y, n, s), strict=True)
        )
        cast, name = "(int)" * s, "__dp4a" if n == 4 else "__dp2a_hi"
        cases[f"{name}({cast}x, {cast}y, {cast}z)"] = lambda x, y, z, n=n, s=s: (
            z + sum(map(operator.mul, lanes(x, n, s), lanes(y, 4, s)[-n:]))
        )
    return cases


def test_integer_intrinsics(evaluate):
    def nth_bit(x, base, offset):
        bits = range(base, 32) if offset > 0 else range(base, -1, -1)
        return ([bit for bit in bits if x >> bit & 1] + [-1] * 4)[abs(offset) - 1]

    cases = packed_cases() | {
        "__vimax3_s16x2(x, y, z)": by_lanes(2, True, max),
        "__vimin3_u32(x, y, z)": min,
        "__vimin3_s32_relu(x, y, z)": by_lanes(1, True, lambda *all: max(min(all), 0)),
        "__viaddmin_u16x2(x, y, z)": by_lanes(2, False, lambda a, b, c: min((a + b) % 2**16, c)),
        "__fns(x, y & 31, 3)": lambda x, y, z: nth_bit(x, y & 31, 3),
        "__fns(x, y & 31, -2)": lambda x, y, z: nth_bit(x, y & 31, -2),
        "__fns(x, y & 31, 0)": lambda x, y, z: y & 31 if x >> (y & 31) & 1 else -1,
        "__funnelshift_lc(x, y, z & 63)": lambda x, y, z: (y << 32 | x) << min(z & 63, 32) >> 32,
        "__funnelshift_rc(x, y, z & 63)": lambda x, y, z: (y << 32 | x) >> min(z & 63, 32),
        "rises()": lambda x, y, z: 1,
    }
    head = """__device__ bool rises() {
        const long long start = clock64();
        __nanosleep(10);
        return clock64() >= start && start != 0;
    }"""
    rows = np.random.default_rng(1).integers(2**32, size=(40, 3)).tolist()
    rows += [[x, y, 7] for x, y in product([0, 0x80008080, 0x7FFF7F7F, 2**32 - 1], repeat=2)]
    got = evaluate("unsigned", list(cases), rows, head)
    for name, reference in cases.items():
        assert got[name] == [reference(*row) % 2**32 for row in rows], name


@pytest.mark.parametrize(
    ("name", "kind", "header"),
    [("half", "__half", "cuda_fp16.h"), ("bfloat16", "__nv_bfloat16", "cuda_bf16.h")],
)
def test_16_bit_reals(evaluate, name, kind, header):
    head = f"""#include <{header}>
        #define H(v) __double2{name}(v)
        #define P(u, v) __halves2{name}2(H(u), H(v))"""
    nearest = {
        "H(x) + H(y)": lambda x, y, z: x + y,
        "__hsub_rn(H(x), H(y))": lambda x, y, z: x - y,
        "(P(z, x) * P(z, y)).y": lambda x, y, z: x * y,
        "__hfma(H(x), H(y), H(z))": lambda x, y, z: x * y + z,
        "__hfma2_relu(P(x, z), P(y, z), P(z, z)).x": lambda x, y, z: max(x * y + z, 0),
        "__hadd_sat(H(x), H(y))": lambda x, y, z: min(max(x + y, 0), 1),
        "__hmax2(P(x, y), P(z, z)).y": lambda x, y, z: max(y, z),
        "__hmin_nan(H(x), H(y))": lambda x, y, z: min(x, y),
        "__habs(-H(x))": lambda x, y, z: abs(x),
        "__hlt2(P(x, y), P(y, x)).y": lambda x, y, z: y < x,
        "__hbgeu2(P(x, y), P(z, z))": lambda x, y, z: x >= z and y >= z,
        "__hle2_mask(P(x, y), P(y, x)) == 0xffff": lambda x, y, z: x < y,
        "__lowhigh2highlow(P(x, y)).x": lambda x, y, z: y,
        "hfloor(H(x))": lambda x, y, z: math.floor(x),
        f"__hisinf({kind}(-1 / (z - z))) == -1": lambda x, y, z: 1,
        f"H(1 + 0x1p-{FORMATS[name][0]} + 0x1p-40)": lambda x, y, z: (
            1 + Fraction(1, 2 ** FORMATS[name][0]) + Fraction(1, 2**40)
        ),
    }
    cases = {text: (exact, "rn") for text, exact in nearest.items()}
    for mode in ["rn", "rz", "ru", "rd"]:
        cases[f"__float2{name}_{mode}(x * 0x1.9p-1)"] = (lambda x, y, z: x * 25 / 32, mode)
        cases[f"__int2{name}_{mode}(-70001)"] = (lambda x, y, z: -70001, mode)
    rows = reals(name, 40)
    whole = f"__{name}2short_ru(H(x))"
    got = evaluate("double", [f"float({text})" for text in [*cases, whole]], rows, head)
    for text, (exact, mode) in cases.items():
        wanted = [rounded(exact(*map(Fraction, row)), name, mode) for row in rows]
        assert got[f"float({text})"] == wanted, text
    assert got[f"float({whole})"] == [min(max(math.ceil(x), -32768), 32767) for x, _, _ in rows]


def test_complex_numbers_and_constants(evaluate):
    head = """#include <cuComplex.h>
        #include <math_constants.h>
        #define A make_cuDoubleComplex(x, y)
        #define B make_cuDoubleComplex(z, x)"""
    cases = {
        "cuCadd(A, cuConj(B))": lambda a, b: a + b.conjugate(),
        "cuCsub(A, B)": operator.sub,
        "cuCdiv(A, B)": operator.truediv,
        "cuCfma(cuCdiv(A, B), A, B)": lambda a, b: a / b * a + b,
        "make_cuDoubleComplex(cuCabs(A), CUDART_PI)": lambda a, b: complex(abs(a), math.pi),
        "cuComplexFloatToDouble(cuCmulf(make_cuComplex(1, 2), make_cuFloatComplex(3, 4)))": (
            lambda a, b: -5 + 10j
        ),
    }
    constants = {
        "CUDART_INF_F": math.inf,
        "CUDART_SQRT_2OPI": 0.7978845608028654,
        "CUDART_PI_LO": math.sin(math.pi),
        "CUDART_LN2_F": float(np.float32(math.log(2))),
        "CUDART_MIN_DENORM": 5e-324,
    }
    rows = [[3, -4, 0.5], [1e200, 2e200, -3e200], [1e-200, 0, 1e-201]]
    parts = [f"{part}({name})" for name in cases for part in ("cuCreal", "cuCimag")]
    got = evaluate("double", [*parts, *constants], rows, head)
    for name, reference in cases.items():
        for (x, y, z), *value in zip(
            rows, got[f"cuCreal({name})"], got[f"cuCimag({name})"], strict=True
        ):
            wanted = reference(complex(x, y), complex(z, x))
            assert cmath.isclose(complex(*value), wanted, rel_tol=1e-14), name
    assert {name: got[name][0] for name in constants} == constants


def test_hips_names_and_a_sources_own_functions(evaluate):
    if evaluate.device != "host":
        pytest.skip("only the host has both")
    head = """#include <hip/hip_bf16.h>
        #include <hip/hip_bfloat16.h>
        #include <hip/hip_complex.h>
        __device__ float erfinv(float) { return 7; }
        __device__ int __dp4a(int, int, int) { return 8; }"""
    cases = {
        "hipCsqabsf(hipCmulf(make_hipComplex(x, y), make_hipComplex(0, 1)))": 25,
        "hip_bfloat16(x) / hip_bfloat16(9 * y)": rounded(Fraction(1, 12), "bfloat16", "rn"),
        "hip_bfloat16(1 / x, hip_bfloat16::truncate)": rounded(Fraction(1, 3), "bfloat16", "rz"),
        "__bfloat162float(__hip_bfloat16(x) * __float2bfloat16(y))": 12,
        "erfinv(x) + __dp4a(1, 2, 3)": 15,
    }
    got = evaluate("float", list(cases), [[3, 4]], head, language="hip")
    assert {name: values[0] for name, values in got.items()} == cases
