// Tests the built-ins that compute values: their results, and the findings for invalid arguments.

#include "tests/frontend/kernel_body.hpp"

#include <gmock/gmock.h>

namespace clsim {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(ValueBuiltins, ComputesMathFunctions) {
  expectTrue("", {
                     "pow(V((float3)(2, 3, 4)), (float3)(10, 2, 0.5f)) == (float3)(1024, 9, 2)",
                     "sin(V(1.0)) == 0.8414709848078965",
                     "exp(V((half)1)) == (half)2.71875",
                     "native_log2(V(8.0f)) == 3 && half_recip(V(4.0f)) == 0.25f",
                     "native_divide(V(1.0f), 8.0f) == 0.125f",
                     "ldexp(V((double2)(1, 3)), 4) == (double2)(16, 48)",
                     "pown(V((half2)(2, -2)), (int2)(-1, 3)) == (half2)(0.5h, -8)",
                     "ilogb(V((double2)(0, 9))) == (int2)(FP_ILOGB0, 3)",
                     "fmax(V((float2)(NAN, 5)), 2.0f) == (float2)(2, 5)",
                     "fmin(V(1.0f), NAN) == 1",
                     "fma(V(0x1.001p0f), 0x1.001p0f, -1.0f) == 0x1.0008p-11f",
                     "fma(V((half)48.5), (half)43, (half)0x1p-24) == (half)2086",
                     "mad(V(0x1.001p0f), 0x1.001p0f, -1.0f) == 0x1p-11f",
                     "copysign(V((half2)(2, -3)), (half2)(-0.0h, 1)) == (half2)(-2, 3)",
                     "rsqrt(V(16.0f)) == 0.25f && rsqrt(V((half)4)) == 0.5h && sqrt(V(2.25)) == 1.5",
                     "as_uint(sqrt(V(-1.0f))) == 0x7FC00000 && as_uint(acos(V(2.0f))) == 0x7FC00000",
                     "isnan(nan(V((ulong2)(1))))",
                 });
}

TEST(ValueBuiltins, ComputesMathFunctionsWithTwoResults) {
  expectTrue("float3 integral; int2 exponent; local double cosine; int quotient; int sign; half part;",
             {
                 "fract(V((float3)(1.25f, -1.25f, 2)), &integral) == (float3)(0.25f, 0.75f, 0)",
                 "integral == (float3)(1, -2, 2)",
                 "frexp(V((double2)(8, 0.375)), &exponent) == (double2)(0.5, 0.75)",
                 "exponent == (int2)(4, -1)",
                 "sincos(V(0.0), &cosine) == 0 && cosine == 1",
                 "remquo(V(-200.0f), 3.0f, &quotient) == 1 && quotient == -67",
                 "lgamma_r(V(-0.5f), &sign) > 1.26f && sign == -1",
                 "modf(V((half)-2.5), &part) == -0.5h && part == -2",
             });
}

TEST(ValueBuiltins, ComputesIntegerFunctions) {
  expectTrue("", {
                     "abs(V((char2)(-128, 5))) == (uchar2)(128, 5)",
                     "abs_diff(V(INT_MIN), INT_MAX) == UINT_MAX",
                     "clamp(V((short3)(-9, 3, 9)), (short)-1, (short)4) == (short3)(-1, 3, 4)",
                     "min(V(0x80000000u), 1u) == 1 && min(V(INT_MIN), 1) == INT_MIN",
                     "rotate(V((uchar3)(0x81)), (uchar3)(0, 1, 255)) == (uchar3)(0x81, 0x03, 0xC0)",
                     "upsample(V((char)-1), (uchar)0x80) == -128 && upsample(V(1u), 2u) == 0x100000002",
                     "mad24(V(-3), 4, 5) == -7 && mul24(V(0xFFFFFFu), 2u) == 0x1FFFFFE",
                     "add_sat(V((char2)(100, -100)), (char2)(100, -100)) == (char2)(127, -128)",
                     "mul_hi(V(ULONG_MAX), ULONG_MAX) == ULONG_MAX - 1",
                     "clz(V((short)-1)) == 0 && popcount(V((char)-1)) == 8 && ctz(V(8L)) == 3",
                 });
}

TEST(ValueBuiltins, ComputesCommonAndGeometricFunctions) {
  expectTrue("", {
                     "mix(V((float2)(1, 10)), (float2)(3, 20), 0.25f) == (float2)(1.5f, 12.5f)",
                     "step(2.0f, V((float3)(1, 2, 3))) == (float3)(0, 1, 1)",
                     "smoothstep(0.0, 4.0, V((double3)(-1, 1, 5))) == (double3)(0, 0.15625, 1)",
                     "smoothstep((half)0, (half)4, V((half)2)) == 0.5h",
                     "degrees(V(M_PI_F)) == 180 && sign(V(-3.0)) == -1",
                     "dot(V((float4)(1, 2, 3, 4)), (float4)(5, 6, 7, 8)) == 70",
                     "cross(V((float4)(1, 2, 3, 9)), (float4)(4, 5, 6, 9)) == (float4)(-3, 6, -3, 0)",
                     "length(V((float2)(0x3p100f, 0x4p100f))) == 0x5p100f && length(V(-2.0)) == 2",
                     "fast_distance(V((float3)(3, 4, 7)), (float3)(1, 1, 1)) == 7",
                     "normalize(V((double2)(-3, 4))) == (double2)(-0.6, 0.8)",
                 });
}

TEST(ValueBuiltins, ComputesRelationalFunctions) {
  expectTrue("",
             {
                 "isless(V(1.0), 2.0) == 1",
                 "isless(V((double2)(1, NAN)), (double2)(2)) == (long2)(-1, 0)",
                 "isnotequal(V(NAN), NAN) && !islessgreater(V(NAN), 1.0f) && isunordered(V(1.0f), NAN)",
                 "isnormal(V((half4)(0, 0x1p-20h, 1, INFINITY))) == (short4)(0, 0, -1, 0)",
                 "isfinite(V((float3)(FLT_MAX, -INFINITY, NAN))) == (int3)(-1, 0, 0)",
                 "isinf(V(-INFINITY)) == 1 && signbit(V(-0.0)) == 1",
                 "any(V((char2)(1, -1))) == 1 && all(V((long2)(1, -1))) == 0 && any(V(1)) == 0",
                 "select(V(1), 2, 1) == 2",
                 "select(V((float2)(1)), (float2)(2), (uint2)(1, 0x80000000)) == (float2)(1, 2)",
                 "bitselect(V(1.0f), -8.0f, -0.0f) == -1",
                 "shuffle(V((int4)(5, 6, 7, 8)), V((uint2)(7, 1))) == (int2)(8, 6)",
                 "shuffle2(V((half2)(1, 2)), (half2)(3, 4), V((ushort4)(3, 0, 6, 1))) == (half4)(4, 1, 3, 2)",
             });
}

TEST(ValueBuiltins, ConvertsWithRoundingAndSaturation) {
  expectTrue("",
             {
                 "convert_int4_rte(V((float4)(0.5f, 1.5f, -2.5f, 2.6f))) == (int4)(0, 2, -2, 3)",
                 "convert_long_rtn(V(-0.1)) == -1 && convert_uint_rtp(V((half)0.1)) == 1",
                 "convert_int(V(-1.9f)) == -1",
                 "convert_uchar3_sat(V((float3)(-5, 300, NAN))) == (uchar3)(0, 255, 0)",
                 "convert_char2_sat(V((uint2)(200, UINT_MAX))) == (char2)(127)",
                 "convert_ulong_sat(V((char)-1)) == 0 && convert_ulong(V((char)-1)) == ULONG_MAX",
                 "convert_float_rtz(V(INT_MAX)) == 0x1.fffffep30f && convert_float(V(ULONG_MAX)) == 0x1p64f",
                 "convert_float_rtp(V(1e-300)) == 0x1p-149f && convert_half_rtz(V(1e9f)) == HALF_MAX",
                 "convert_half(V(0x1.0020000001p0)) == 0x1.004p0h",
             });
}

TEST(ValueBuiltins, ReinterpretsConstants) {
  expectTrue("",
             {"as_uint((uchar4)(1, 2, 3, 4)) == V(0x04030201u)", "as_short2(0x50004) == V((short2)(4, 5))",
              "as_float2((ushort4)(0, 0x3F80, 0, 0x4000)) == V((float2)(1, 2))"});
}

TEST(ValueBuiltins, ComputesWithReinterpretedConstants) {
  expectTrue("constant int table[2] = {6, 7};"
             "short2 pairs[2] = {as_short2(0x90008), as_short2(0x10000)};"
             "short2 v = ~as_short2(0x50004); for (int i = 0; i < V(2); ++i) v += (short2)(1);"
             "short w = as_short2(0x50004).y;"
             "switch (V(1)) { case 0: w = 0; case 1: case 2: break; default: ++w; }",
             {"v == (short2)(-3, -4)", "w == 5", "as_short2(0x50004).x + V(1) == 5",
              "pairs[V(0)] == (short2)(8, 9)", "table[as_short2(0x10000).y] == 7"});
}

TEST(ValueBuiltins, ComputesWithArrayAddresses) {
  expectTrue("local int cells[4]; cells[1] = 7; cells[2] = 8;"
             "ulong2 pair = (ulong2)((ulong)cells + 4, 1); ulong word = (ulong)cells;"
             "for (int i = 0; i < V(2); ++i) word += 4;",
             {"*(local int*)pair.x == 7", "*(local int*)word == 8"});
}

TEST(ValueBuiltins, LoadsAndStoresVectors) {
  expectTrue(
      "int ints[8] = {0, 1, 2, 3, 4, 5, 6, 7}; local half8 storage; local half* halves = (local "
      "half*)&storage;"
      "storage = (half8)(9); vstore2((int2)(-1, -2), 3, ints); vstorea_half3_rtp((double3)(1, 2, 2049), 1, "
      "halves);"
      "vstore_half(0.1f, 1, halves);",
      {
          "vload3(1, ints + 2) == (int3)(5, -1, -2)",
          "vload_half4(1, halves) == (float4)(1, 2, 2050, 9)",
          "vload_half3(1, halves) == (float3)(9, 1, 2)",
          "vloada_half3(1, halves) == (float3)(1, 2, 2050)",
          "vload_half(1, halves) == 0x1.998p-4f",
      });
}

std::vector<FindingKind> runAndGetFindingKinds(const std::string& body) {
  return getFindingKinds(
      runKernelBody("global int* out", body, {BufferArgument{Allocation::createZeroed(6 * sizeof(int))}}));
}

TEST(ValueBuiltins, ChecksBoundsAndAlignmentOfAccesses) {
  EXPECT_THAT(runAndGetFindingKinds("vstore3((int3)(1), 1, out);"), IsEmpty());
  EXPECT_THAT(runAndGetFindingKinds("vstore4((int4)(1), 1, out);"), ElementsAre(FindingKind::OutOfBounds));
  EXPECT_THAT(runAndGetFindingKinds("frexp(V(1.0f), out + 6);"), ElementsAre(FindingKind::OutOfBounds));
  EXPECT_THAT(runAndGetFindingKinds("vstore_half2((float2)(1), 0, (global half*)out + 1);"), IsEmpty());
  EXPECT_THAT(runAndGetFindingKinds("vstorea_half2((float2)(1), 0, (global half*)out + 1);"),
              ElementsAre(FindingKind::Misaligned));
}

TEST(ValueBuiltins, ReportsOverflowOnlyForNonSaturatingConversion) {
  EXPECT_THAT(runAndGetFindingKinds("*out = convert_uchar_rtp(V(255.5f));"),
              ElementsAre(FindingKind::Arithmetic));
  EXPECT_THAT(runAndGetFindingKinds("*out = convert_uchar(V(255.5f)) + convert_uchar_sat(V(1e9f));"),
              IsEmpty());
}

TEST(ValueBuiltins, ReportsUndefinedLanesOnlyIfTheyAffectResult) {
  const std::string partlyInitialized = "int4 v; v.x = V(-1); v.y = 2; float4 f = as_float4(v); ";
  for (const char* use : {"shuffle(v, V((uint2)(1, 0))).x", "select(v, (int4)(0), V((int4)(0, 0, -1, -1))).w",
                          "any(v)", "bitselect(v.z, 5, V(-1))", "as_int(sin(f).y)", "clamp(v, 0, 9).y"})
    EXPECT_THAT(runAndGetFindingKinds(partlyInitialized + "*out = " + use + ";"), IsEmpty()) << use;
  for (const char* use :
       {"shuffle(v, V((uint2)(2, 0))).x", "min(v.z, 1)", "as_int(sin(f).z)", "as_int(length(f))"})
    EXPECT_THAT(runAndGetFindingKinds(partlyInitialized + "*out = " + use + ";"),
                ElementsAre(FindingKind::Uninitialized))
        << use;
}

} // namespace
} // namespace clsim
