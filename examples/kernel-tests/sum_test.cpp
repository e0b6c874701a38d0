#include <clsim/gtest.hpp>

#include <vector>

namespace {

using clsim::FindingKind;
using testing::ElementsAre;

class Sum : public testing::Test {
protected:
  Sum() { kernel.global({8}).local({4}).bind("in", in).bind("out", out).arg("partial", "local:4"); }

  const std::vector<int> in = {0, 1, 2, 3, 4, 5, 6, 7};
  std::vector<int> out = {0, 0};
  clsim::Kernel kernel = clsim::Kernel::fromFile("kernels/sum.cl", "sum");
};

TEST_F(Sum, AddsUpEachGroup) {
  EXPECT_THAT(kernel.run(), clsim::IsClean());
  EXPECT_THAT(out, ElementsAre(6, 22));
}

TEST_F(Sum, DoesNotDependOnTheSchedule) {
  EXPECT_THAT(kernel.explore({.runs = 100}), clsim::HasOneOutcome());
}

TEST_F(Sum, NeedsItsBarrier) {
  EXPECT_THAT(kernel.set("D", "FORGET_BARRIER").run(), clsim::HasFinding(FindingKind::DataRace, 12));
}

} // namespace
