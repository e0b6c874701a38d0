// Tests `printf` in kernels: formatting, return value, invalid arguments and the output limit.

#include "builtins/printf_format.hpp"
#include "tests/frontend/kernel_body.hpp"
#include "tests/support/support.hpp"

#include <gmock/gmock.h>

namespace clsim {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;

TEST(Printf, FormatsEveryArgumentType) {
  const RunResult result = runKernelBody("", R"(
      printf("%d %s %c %.1f %.1f|", get_global_id(0), get_global_id(0) ? "odd" : "even", 'x', 1.5f, (half)2);
      printf("%v3hhd %.1v2hlf %v2lx\n", (char3)(-1, 2, 3), (float2)(0.5f, 4), (ulong2)(1UL << 40, 1));)",
                                         {}, 2);
  EXPECT_EQ(result.printfOutput, "0 even x 1.5 2.0|-1,2,3 0.5,4.0 10000000000,1\n"
                                 "1 odd x 1.5 2.0|-1,2,3 0.5,4.0 10000000000,1\n");
  EXPECT_TRUE(result.findings.empty());
}

TEST(Printf, ReturnsZeroOnSuccessAndMinusOneOnError) {
  EXPECT_EQ(
      runKernelBody("", R"(int good = printf("a"), bad = printf("%f", 1); printf(" %d %d", good, bad);)")
          .printfOutput,
      "a%f 0 -1");
}

TEST(Printf, WidestFieldFitsOnWorkItemStack) {
  EXPECT_EQ(runKernelBody("", R"(printf("%1024.1024f", -DBL_MAX);)").printfOutput.size(),
            1 + 309 + 1 + 1024U);
}

TEST(Printf, ReportsUninitializedArgumentAndUnterminatedString) {
  EXPECT_THAT(getFindingKinds(runKernelBody("", R"(int2 v; v.x = 1; printf("%v2hld", v);)")),
              ElementsAre(FindingKind::Uninitialized));
  const std::array unterminated = {std::byte{'h'}, std::byte{'i'}};
  const RunResult result = runKernelBody("constant char* text", R"(printf("%s", text);)",
                                         {BufferArgument{Allocation::createFromBytes(unterminated)}});
  EXPECT_THAT(getFindingKinds(result), ElementsAre(FindingKind::OutOfBounds));
  EXPECT_EQ(result.printfOutput, "hi");
}

TEST(Printf, ReportsUnterminatedConstantStringOnce) {
  const TempWorkspace workspace;
  workspace.writeFile(
      "k.cl", R"(constant char text[2] = "hi"; kernel void k(global int* o) { printf("%s", text); })");
  EXPECT_THAT(workspace.runShell("clsim run k.cl --global 1").out, ::testing::HasSubstr("1 error"));
}

TEST(Printf, TruncatesUnboundedOutputWithNotice) {
  const RunResult result = runKernelBody("", R"(for (int i = 0; printf("%1000d\n", i) == 0; ++i) {})");
  EXPECT_EQ(result.status, RunStatus::Completed);
  EXPECT_LT(result.printfOutput.size(), kMaxPrintedBytes + 100);
  EXPECT_THAT(result.printfOutput.substr(kMaxPrintedBytes), EndsWith("one launch may print 16 MiB]\n"));
}

} // namespace
} // namespace clsim
