// Tests the SPIR-V instructions that have no equivalent in OpenCL C.
#include "tests/frontend/spirv/toolchain.hpp"

namespace clsim {
namespace {

using ::testing::HasSubstr;

class SpirvInstructions : public SpirvToolchainTest {
protected:
  /// Runs `buildCommand`, and then k.spv with `arguments`. Expects both engines to print the same `out`, and
  /// returns it.
  std::string runOnBothEngines(const std::string& buildCommand, const std::string& arguments) {
    const std::string runCommand = "clsim run k.spv --global 1 --print out " + arguments;
    const ProcessResult interpreted = runShell(buildCommand + " && " + runCommand + " --engine interpreter");
    EXPECT_EQ(interpreted.status, 0) << interpreted.err;
    EXPECT_EQ(runShell(runCommand + " --engine jit").out, interpreted.out);
    return interpreted.out;
  }
};

TEST_F(SpirvInstructions, EvaluatesOptimizerGeneratedIntrinsics) {
  workspace.writeFile("k.cl", R"(
    __kernel void k(__global uint *out, uint a, uint b) {
      uint product;
      out[0] = __builtin_bswap32(a);
      out[1] = __builtin_bitreverse32(a);
      out[2] = __builtin_rotateleft32(a, b);
      out[3] = __builtin_rotateright32(a, b);
      out[4] = __builtin_rotateleft32(a, b - 4);
      out[5] = __builtin_mul_overflow(a, b, &product);
      out[6] = __builtin_mul_overflow(a, b * b, &product);
      out[7] = product;
    })");
  EXPECT_THAT(runOnBothEngines("spirv k -O2 -fno-discard-value-names",
                               "--arg out=zeros:8 --arg a=0x12345678 --arg b=4 --show-as out=hex"),
              ::testing::AllOf(HasSubstr("0x78563412  0x1e6a2c48  0x23456781  0x81234567"),
                               HasSubstr("0x12345678  0x00000000  0x00000001  0x23456780")));
}

TEST_F(SpirvInstructions, SupportsStructsAndArraysAsValues) {
  workspace.writeFile("k.ll", R"(
    target triple = "spir64-unknown-unknown"
    ; As in SYCL, the source is not OpenCL C.
    !spirv.Source = !{!0}
    !0 = !{i32 4, i32 100000}
    %pair = type { i32, [2 x i32] }

    define spir_func %pair @stepped(%pair %old) {
      %first = extractvalue %pair %old, 0
      %rest = extractvalue %pair %old, 1
      %last = extractvalue [2 x i32] %rest, 1
      %sum = add i32 %first, %last
      %swapped = insertvalue %pair %old, i32 %first, 1, 1
      %new = insertvalue %pair %swapped, i32 %sum, 0
      ret %pair %new
    }

    define spir_kernel void @k(%pair addrspace(1)* %out, i32 %steps) {
    entry:
      %start = load %pair, %pair addrspace(1)* %out
      br label %loop
    loop:
      %state = phi %pair [%start, %entry], [%next, %loop]
      %done = phi i32 [0, %entry], [%more, %loop]
      %next = call spir_func %pair @stepped(%pair %state)
      %more = add i32 %done, 1
      %goes = icmp slt i32 %more, %steps
      br i1 %goes, label %loop, label %end
    end:
      store %pair %next, %pair addrspace(1)* %out
      %second = getelementptr %pair, %pair addrspace(1)* %out, i64 1
      store %pair { i32 4, [2 x i32] [i32 5, i32 6] }, %pair addrspace(1)* %second
      ret void
    })");
  EXPECT_THAT(runOnBothEngines("compile k.ll -O0 -o k.bc && translate k.bc",
                               "--arg out=1,7,1,0,0,0 --arg steps=5 --show-as out=int"),
              HasSubstr("13, 7, 8, 4, 5, 6"));
}

TEST_F(SpirvInstructions, ComputesPackedDotProducts) {
  workspace.writeFile("k.cl", R"(
    uint __attribute__((overloadable)) __spirv_UDotKHR(uchar4 a, uchar4 b);
    int __attribute__((overloadable)) __spirv_SUDotKHR(char4 a, uchar4 b);
    int __attribute__((overloadable)) __spirv_SDotAccSatKHR(char4 a, char4 b, int sum);
    __kernel void k(__global int *out, uchar4 a) {
      out[0] = __spirv_UDotKHR(a, a);
      out[1] = __spirv_SUDotKHR(as_char4(a), a);
      out[2] = __spirv_SDotAccSatKHR(as_char4(a), as_char4(a), INT_MAX - 16);
      out[3] = __spirv_SDotAccSatKHR(as_char4(a), as_char4(a), INT_MAX - 14);
    })");
  EXPECT_THAT(runOnBothEngines("spirv k -O0 -g", "--arg out=zeros:4 --arg a=255,1,2,3"),
              HasSubstr("65039, -241, 2147483646, 2147483647"));
}

} // namespace
} // namespace clsim
