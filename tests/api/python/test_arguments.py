"""Conversion of Python values to kernel arguments, and of buffers back to arrays."""

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_array_equal
from pyopencl import cltypes

import clsim

PARTICLE = """
typedef struct { float x, y; } Point;
typedef struct { char tag; double mass; Point path[2]; float3 speed; } Particle;
"""
POINT = np.dtype([("x", "f4"), ("y", "f4")])
PARTICLE_FIELDS = [("tag", "i1"), ("mass", "f8"), ("path", POINT, (2,)), ("speed", cltypes.float3)]


@pytest.fixture
def run_doubling(write_kernel):
    def run(element, value, item_count):
        source = f"kernel void twice(global {element}* p) {{ p[get_global_id(0)] *= ({element})2; }}"
        report = clsim.run(write_kernel(source), global_size=item_count, args={"p": value})
        report.assert_clean()
        return report.buffers["p"]

    return run


@pytest.fixture
def round_trip(write_kernel):
    def run(element, value):
        source = f"{PARTICLE} kernel void store(global {element}* out, {element} value) {{ *out = value; }}"
        args = {"out": "zeros:1", "value": value}
        return clsim.run(write_kernel(source), global_size=1, args=args).buffers["out"][0]

    return run


@pytest.mark.parametrize("element, dtype", [("uchar", "u1"), ("long", "i8"), ("double", "f8")])
def test_array_keeps_shape_and_input_is_unmodified(run_doubling, element, dtype):
    array = np.arange(6, dtype=dtype).reshape(2, 3)
    assert_array_equal(run_doubling(element, array, 6), array * 2, strict=True)
    assert array.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_converts_dtype_and_memory_order(run_doubling):
    array = np.arange(12).reshape(3, 4)
    for variant in (array, array.T, array[::-1, ::2], array.astype(">i2"), array.tolist()):
        result = run_doubling("float", variant, np.size(variant))
        assert_array_equal(result, np.float32(variant) * 2, strict=True)


def test_rejects_unrepresentable_value(run_doubling):
    with pytest.raises(clsim.InputError, match="^--arg p: at index 1: '2.5' is not an integer"):
        run_doubling("int", np.array([1, 2.5]), 2)


def test_vector_buffer_accepts_flat_2d_complex_and_cltypes_arrays(run_doubling):
    flat = np.arange(12, dtype="f4")
    for element, array in [("float4", flat), ("float3", flat.reshape(4, 3)), ("float2", flat.view("c8"))]:
        assert_array_equal(run_doubling(element, array, 12 // int(element[-1])), array * 2, strict=True)
    assert_array_equal(run_doubling("float2", np.array([1 + 2j]), 1), np.complex64([2 + 4j]), strict=True)

    records = run_doubling("float3", flat.view(cltypes.float3), 3)
    assert records.dtype == cltypes.float3
    assert records["z"].tolist() == [4, 12, 20]


def test_rejects_mismatched_vector_width(run_doubling):
    with pytest.raises(clsim.InputError, match="it has 4 columns, and a 'float3' takes 3"):
        run_doubling("float3", np.zeros((3, 4), "f4"), 3)
    with pytest.raises(clsim.InputError, match="its records hold 2 numbers each, and a 'float3' takes 3"):
        run_doubling("float3", np.zeros(3, POINT), 2)


def test_rejects_mismatched_field_order(write_kernel):
    source = write_kernel(PARTICLE + "kernel void k(global Point* p) { p->x = p->y; }")
    with pytest.raises(clsim.InputError, match="the field 'y' where a 'Point' has 'x'"):
        clsim.run(source, global_size=1, args={"p": np.zeros(1, [("y", "f4"), ("x", "f4")])})


def test_accepts_npy_file_with_field_titles(run_doubling, tmp_path):
    np.save(tmp_path / "in.npy", np.array([1, 2], "f4").view(cltypes.float2))
    assert run_doubling("float2", f"@{tmp_path}/in.npy", 1).ravel().tolist() == [2, 4]


@pytest.mark.parametrize("align", [False, True])
def test_records_keep_dtype_with_any_padding(write_kernel, align):
    source = PARTICLE + """kernel void move(global Particle* all) {
        global Particle* p = all + get_global_id(0);
        p->path[1].x = p->path[0].y + p->speed.z * p->tag;
    }"""
    particles = np.zeros(2, np.dtype(PARTICLE_FIELDS, align=align))
    particles["tag"], particles["mass"] = [2, -3], 0.1
    particles["path"]["y"][:, 0], particles["speed"]["z"] = [100, 200], 5
    moved = clsim.run(write_kernel(source), global_size=2, args={"all": particles}).buffers["all"]
    particles["path"]["x"][:, 1] = [110, 185]
    assert_array_equal(moved, particles, strict=True)


@pytest.mark.parametrize(
    "element, value, expected",
    [
        ("int", -7, -7),
        ("int", True, 1),
        ("int", np.True_, 1),
        ("ulong", 2**64 - 1, 2**64 - 1),
        ("double", 0.1, 0.1),
        ("double", np.float32(0.1), float(np.float32(0.1))),
        ("float", -np.inf, -np.inf),
        ("int4", 3, [3, 3, 3, 3]),
        ("ulong2", (1, 2**63 + 1), [1, 2**63 + 1]),
        ("float2", 1 - 2j, [1, -2]),
        ("float3", cltypes.make_float3(1, 2, 3), [1, 2, 3]),
        ("Point", {"y": 2.5}, [0, 2.5]),
        ("Point", np.array([(1, 2)], POINT)[0], [1, 2]),
    ],
)
def test_value_argument_round_trips_exactly(round_trip, element, value, expected):
    assert round_trip(element, value).tolist() == expected


def test_struct_argument_accepts_dict(round_trip):
    particle = round_trip("Particle", {"tag": 1, "path": [{"y": 2}, (3, 4)], "speed": np.arange(3)})
    assert particle["path"].tolist() == [(0, 2), (3, 4)]
    assert particle["speed"].tolist() == [0, 1, 2]


def test_buffer_accepts_bytes_path_and_command_line_value(run_doubling, tmp_path):
    (tmp_path / "a b.csv").write_text("1,2,3\n")
    for value in (np.int32([1, 2, 3]).tobytes(), tmp_path / "a b.csv", "range:3:1"):
        assert run_doubling("int", value, 3).tolist() == [2, 4, 6]


def test_local_null_and_empty_buffers(write_kernel):
    file = write_kernel("""kernel void k(global int* out, local int* tile, global int* none, global int* e) {
        tile[get_local_id(0)] = none == 0;
        out[get_global_id(0)] = tile[get_local_id(0)];
    }""")
    args = {"out": np.zeros(4, "i4"), "none": None, "e": np.zeros((0, 2), "i4")}
    report = clsim.run(file, global_size=4, local_size=4, args={**args, "tile": clsim.Local("local")})
    assert report.is_clean and report.buffers["out"].tolist() == [1, 1, 1, 1]
    assert report.buffers["e"].shape == (0, 2)
    report = clsim.run(file, global_size=4, local_size=4, args={**args, "tile": clsim.Local(3)})
    assert {finding.kind for finding in report.errors} == {"out-of-bounds"}


def test_images(write_kernel):
    file = write_kernel("""kernel void flip(read_only image2d_t in, write_only image2d_t out, sampler_t s) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(out, at, read_imagef(in, s, (int2)(get_image_width(in) - 1 - at.x, at.y)));
    }""")
    pixels = np.arange(24, dtype="u1").reshape(2, 3, 4)
    args = {"in": clsim.Image(pixels, "rgba-unorm_int8"), "out": np.zeros((2, 3, 4), "f4"), "s": "nearest"}
    report = clsim.run(file, global_size=(3, 2), args=args)
    report.assert_clean()
    np.testing.assert_allclose(report.buffers["out"], pixels[:, ::-1] / 255, rtol=1e-6)


@pytest.mark.parametrize(
    "value, message",
    [
        (object(), "must be a number or an array of numbers"),
        (np.ma.masked_less([1, 2], 2), "masked entries"),
        (cl.LocalMemory(16), "clsim.Local"),
        (np.array(["a"]), "no kind of number"),
    ],
)
def test_rejects_non_numeric_argument(run_doubling, value, message):
    with pytest.raises(clsim.InputError, match=message):
        run_doubling("int", value, 1)
