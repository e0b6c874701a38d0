// Tests that the use of an unsupported feature is reported as such, and not as a compile error.

#include "clsim/error.hpp"
#include "simulator/program.hpp"
#include "simulator/verdict/command_result.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace clsim {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

/// Returns the exit status and error message of compiling `text`, or "accepted".
std::string getCompileError(const std::string& text, const std::string& option = "-w") {
  try {
    static_cast<void>(Program::compile({"k.cl", text, {option}}).getExecutable("k"));
  } catch (const Error& error) {
    return fmt::format("{} {}", static_cast<int>(getExitStatus(makeCommandResult(error))), error.what());
  }
  return "accepted";
}

std::string makeKernel(const std::string& statements) {
  return "kernel void k(global int* o, local int* l, read_only image2d_t image) {\n" + statements + ";\n}";
}

auto isUnsupportedError(const std::string& feature) {
  return testing::AllOf(StartsWith("3 "), EndsWith("clsim does not simulate " + feature));
}

TEST(UnsupportedFeatures, ReportsEveryFormOfInlineAssembly) {
  for (const char* statement :
       {R"(asm("mov.u32 %0, %%laneid;" : "=r"(*o)))", R"(asm volatile("mov.u32 %0, %laneid;" : "=r"(*o)))",
        R"(__asm__("mov.u32 %0, %%laneid;" : "=r"(*o)))", R"(__asm__("mov.u32 %0, %warpid;" : "=r"(*o)))",
        R"(float x; __asm volatile("ex2.approx.f32 %0, %1;" : "=f"(x) : "f"(1.0f)))",
        "#define FENCE asm(\"membar.gl;\")\nFENCE"})
    for (const char* version : {"-cl-std=CL1.2", "-cl-std=CLC++2021"})
      EXPECT_THAT(getCompileError(makeKernel(statement), version),
                  isUnsupportedError("inline assembly, such as PTX"))
          << version;
}

TEST(UnsupportedFeatures, ReportsPipesAndEnqueueInEveryLanguageVersion) {
  for (const std::string version : {"CL1.2", "CL2.0", "CL3.0", "CL3.1", "CLC++2021"}) {
    EXPECT_THAT(getCompileError("kernel void k(read_only pipe int p) { int x; read_pipe(p, &x); }",
                                "-cl-std=" + version),
                isUnsupportedError("pipes"));
    EXPECT_THAT(
        getCompileError(makeKernel("enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ *o = 1; })"),
                        "-cl-std=" + version),
        testing::AllOf(StartsWith("3 "), HasSubstr("device-side enqueue")));
  }
}

TEST(UnsupportedFeatures, ReportsExtensionOfUnsupportedBuiltin) {
  EXPECT_THAT(getCompileError(makeKernel("*o = work_group_reduce_mul(*o)"), "-cl-std=CL2.0"),
              isUnsupportedError("'work_group_reduce_mul', of cl_khr_work_group_uniform_arithmetic"));
  EXPECT_THAT(getCompileError(makeKernel("async_work_group_copy_2D2D(l, 0, o, 0, 4, 1, 1, 1, 1, 0)")),
              isUnsupportedError("'async_work_group_copy_2D2D', of cl_khr_extended_async_copies"));
  EXPECT_THAT(getCompileError(makeKernel("*o = arm_dot((char4)1, (char4)2)")),
              isUnsupportedError("'arm_dot', of cl_arm_integer_dot_product"));
  EXPECT_THAT(getCompileError(makeKernel("*o = __builtin_amdgcn_readfirstlane(1)")),
              isUnsupportedError("'__builtin_amdgcn_readfirstlane', of AMD's compiler"));
  EXPECT_THAT(getCompileError(makeKernel("*o = intel_sub_group_i8_i8_matrix_mad_k32(1, (int8)1, 0)")),
              isUnsupportedError("'intel_sub_group_i8_i8_matrix_mad_k32', of Intel's extensions"));
  EXPECT_THAT(getCompileError(
                  "#pragma OPENCL EXTENSION cl_khr_mipmap_image : enable\nconstant sampler_t s = 0x11;\n" +
                  makeKernel("*o = read_imagei(image, s, (float2)0, 1.0f).x")),
              isUnsupportedError("mipmaps (cl_khr_mipmap_image)"));
}

TEST(UnsupportedFeatures, SuggestsHowToEnableDisabledExtension) {
  const std::string text = makeKernel("*o = amd_bfm(1u, 2u)");
  EXPECT_THAT(getCompileError(text),
              testing::AllOf(StartsWith("3 "), HasSubstr("'amd_bfm' needs cl_amd_media_ops2, "
                                                         "which is off: use --like amd-gcn")));
  EXPECT_EQ(getCompileError(text, "-cl-ext=+cl_amd_media_ops2"), "accepted");
  EXPECT_EQ(getCompileError(text, "-cl-ext=+cl_khr_kernel_clock"),
            "3 clsim cannot turn on 'cl_khr_kernel_clock'");
  EXPECT_THAT(getCompileError(text, "-cl-ext=cl_amd_media_ops2"), StartsWith("2 each name"));
}

TEST(UnsupportedFeatures, TreatsUnknownExtensionPragmaAsWarning) {
  const std::string knownPragma = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
  const std::string text = knownPragma + "#pragma OPENCL EXTENSION made_up : enable\nkernel void k() {}";
  EXPECT_EQ(getCompileError(text), "accepted");
  EXPECT_THAT(getCompileError(text, "-Werror"), StartsWith("2 k.cl:2:"));
  EXPECT_EQ(getCompileError(knownPragma + "kernel void k() {}", "-Werror"), "accepted");
}

TEST(UnsupportedFeatures, KeepsOrdinaryErrorsAsCompileErrors) {
  for (const char* statement : {"*o = pipe", "*o = work_group_reduce_ad(1)", "*o = arm_length(1)",
                                "*o = missing; // Not 'queue_t' or asm.\n",
                                "int intel_count = 0; *o = intel_cuont", "read_imagei(image, 1.0f, 1, 2)"})
    EXPECT_THAT(getCompileError(makeKernel(statement)), StartsWith("2 k.cl:")) << statement;
}

TEST(UnsupportedFeatures, AllowsLoopInProgramScopeConstructorOnlyIfConstexpr) {
  const std::string definition = " Sum(int n) { while (n) total += n--; } int total = 0; };\nSum sum(3);\n" +
                                 makeKernel("*o = sum.total");
  EXPECT_THAT(getCompileError("struct Sum {" + definition, "-cl-std=CLC++2021"),
              StartsWith("3 clsim does not simulate a variable at program scope"));
  EXPECT_EQ(getCompileError("struct Sum { constexpr" + definition, "-cl-std=CLC++2021"), "accepted");
}

} // namespace
} // namespace clsim
