// Tests the public C++ API and its GoogleTest matchers.

#include "clsim/gtest.hpp"
#include "tests/support/support.hpp"

#include <array>

namespace clsim {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

Kernel makeShiftKernel() {
  return Kernel::fromSource(R"(kernel void shift(global float *out, global const float *in, float add) {
  out[get_global_id(0)] = in[(get_global_id(0) + 1) % get_global_size(0)] + add;
})")
      .global({3})
      .local({1});
}

TEST(Library, EachRunRereadsBoundMemory) {
  std::array<float, 3> in = {1, 2, 3};
  std::vector<float> out(3);
  Kernel kernel = makeShiftKernel().bind("out", out).bind("in", std::span<const float>(in)).arg("add", 10.0F);
  EXPECT_THAT(kernel.run(), IsClean());
  EXPECT_THAT(out, ElementsAre(12, 13, 11));
  in[0] = 5;
  EXPECT_THAT(kernel.arg("add", "0").set("warp", 32).explore(), HasOneOutcome());
  EXPECT_THAT(out, ElementsAre(12, 13, 11));
  kernel.run();
  EXPECT_THAT(out, ElementsAre(2, 3, 5));
}

TEST(Library, ChangingPresetRebuildsProgram) {
  std::array<int, 1> out{};
  Kernel kernel = Kernel::fromSource(R"(kernel void k(global int *out) {
#ifdef cl_nv_pragma_unroll
  *out = 2;
#else
  *out = 1;
#endif
})")
                      .global({1})
                      .bind("out", out);
  kernel.run();
  EXPECT_EQ(out[0], 1);
  kernel.set("like", "nvidia").run();
  EXPECT_EQ(out[0], 2);
}

TEST(Library, UnfinishedLaunchIsNotClean) {
  const Report report = Kernel::fromSource("kernel void k(volatile global int *flag) { while (!*flag) {} }")
                            .global({1})
                            .arg("flag", "0")
                            .set("checks", "data-race")
                            .run();
  EXPECT_THAT(report.result.findings, ::testing::IsEmpty());
  EXPECT_THAT(report, Not(IsClean()));
}

TEST(Library, MemoryBoundTwiceIsOneBuffer) {
  std::vector<float> data = {1, 2, 3};
  Kernel kernel = makeShiftKernel().bind("out", data).bind("in", data);
  EXPECT_THAT(kernel.explore(), ::testing::AllOf(HasFinding(FindingKind::DataRace), Not(HasOneOutcome())));
  const Report report = kernel.run();
  EXPECT_THAT(report, HasFinding(FindingKind::DataRace, 2));
  EXPECT_THAT(report, Not(HasFinding(FindingKind::DataRace, 1)));
  EXPECT_THAT(report, Not(HasFinding(FindingKind::Deadlock)));
  EXPECT_THROW(kernel.bind("in", std::span(data).subspan(1)).run(), Unsupported);
}

TEST(Library, ChecksAgainstReferenceKernel) {
  const std::string source = getProjectPath("examples/kernel-tests/kernels/sum.cl");
  std::vector<int> in = {1, 2, 3, 4, 5, 6};
  Kernel sum = Kernel::fromFile(source, "sum").global({6}).bind("in", in);
  const Oracle serialReference = Kernel::fromFile(source, "sum_serially").asReference();
  EXPECT_THAT(sum.check({.runs = 50}), IsClean());
  EXPECT_THAT(sum.check({.runs = 50}, serialReference), HasFinding(FindingKind::WrongValue));
  EXPECT_THAT(sum.set("require", "local <= 2").check({.runs = 50}, serialReference), IsClean());
  EXPECT_THAT(in, ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(Library, FailedMatcherPrintsDiagnostic) {
  const Report report = makeShiftKernel().arg("out", "zeros:2").run();
  const ::testing::AssertionResult result =
      ::testing::internal::MakePredicateFormatterFromMatcher(IsClean())("run()", report);
  EXPECT_FALSE(result);
  EXPECT_THAT(result.message(), HasSubstr("[out-of-bounds]\n    2 |   out[get_global_id(0)] ="));
}

TEST(Library, RejectsMismatchedHostType) {
  std::vector<int> integers(3);
  EXPECT_EQ(getInputErrorMessage([&] { makeShiftKernel().bind("out", integers).run(); }),
            "'out': the kernel takes 'float', but the host gives 'int'");
  EXPECT_THAT(getInputErrorMessage([&] { makeShiftKernel().arg("add", 1.0).run(); }),
              HasSubstr("the host gives 'double'"));
  EXPECT_THAT(getInputErrorMessage([&] { makeShiftKernel().bind("add", integers).run(); }),
              HasSubstr("cannot take the host's memory"));
  EXPECT_THROW(Kernel::fromSource("kernel void k() { oops; }").global({1}).run(), CompileError);
}

} // namespace
} // namespace clsim
