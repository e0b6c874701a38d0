// Tests explain() and the parsing of observed values.

#include "features/search/explain.hpp"

#include "clsim/error.hpp"
#include "features/search/render.hpp"
#include "tests/support/launches.hpp"

#include <gmock/gmock.h>

namespace clsim::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kRecurrenceOptions =
    "--kernel recur --global 10 --arg in=range:10 --arg total=zeros:10 ";

Explanation explainObserved(const PreparedLaunch& launch, const std::string& observedText,
                            const ExplainOptions& options = {}) {
  return explain(launch, std::vector{parseObservedBuffer(observedText, makeBufferViews(launch.launch))},
                 options);
}

/// Explains `values`, and checks that the replay reproduces them exactly.
Explanation expectExplained(const PreparedLaunch& launch, const std::string& name,
                            const std::string& values) {
  Explanation explanation = explainObserved(launch, name + "=" + values);
  EXPECT_TRUE(explanation.found);
  EXPECT_EQ(formatBufferValues(replayLaunch(launch, explanation.replay).getBuffers(), name), values);
  return explanation;
}

PreparedLaunch makeNeighborLaunch(const std::string& options = "") {
  return prepareCase(
      "seeds/neighbour_in_local.cl",
      "--kernel neighbour --global 10 --arg left=zeros:12 --arg in=range:12 --arg own=zeros:12 " + options);
}

TEST(Explain, FindsGroupOrderForRecurrence) {
  const Explanation explanation = expectExplained(
      prepareCase("seeds/neighbour_recurrence.cl", kRecurrenceOptions), "total", "0,1,5,3,4,18,13,7,8,0");
  EXPECT_EQ(explanation.report.result.status, RunStatus::Completed);
}

TEST(Explain, FindsStaleLocalMemoryWithSingleItemGroups) {
  const Explanation explanation = expectExplained(makeNeighborLaunch(), "left", "?,?,6,?,12,?,18,?,24,?,0,0");
  EXPECT_THAT(explanation.replay, testing::IsSupersetOf({"--local=1", "--local-init=stale"}));
  EXPECT_THAT(explanation.summary,
              Contains(HasSubstr("group 2 ran after group 1 and read its stale local memory")));
}

TEST(Explain, FindsPreemptionInsideLoop) {
  expectExplained(prepareCase("seeds/barrier_is_not_global.cl",
                              "--kernel tally --global 2 --local 1 --arg rounds=4 "
                              "--arg counts=zeros:2 --arg seen=zeros:8"),
                  "seen", "500,500,500,15,500,28,500,500");
}

TEST(Explain, PrefersScheduleWithFewestUninitializedValues) {
  const Explanation explanation =
      explainObserved(makeNeighborLaunch("--local 2"), "left=1e-45,3,6,9,12,15,18,21,24,27,0,0");
  EXPECT_TRUE(explanation.found);
  EXPECT_EQ(explanation.uninitializedCount, 1U);
  EXPECT_THAT(explanation.replay, ElementsAre("--resident-groups=1", "--local-init=stale"));
}

TEST(Explain, AddsNoOptionsWhenBaselineRunMatches) {
  const PreparedLaunch launch = prepareSource(kLostUpdate, "--global 8 --arg count=0");
  EXPECT_THAT(expectExplained(launch, "count", "8").replay, ElementsAre());
}

TEST(Explain, KeepsUserOptions) {
  const PreparedLaunch launch =
      prepareSource(kLostUpdate, "--global 64 --local 64 --schedule forward --arg count=0");
  EXPECT_THAT(expectExplained(launch, "count", "2").replay, ElementsAre("--warp=32"));
  EXPECT_FALSE(explainObserved(launch, "count=63").found);
}

TEST(Explain, TriesContraction) {
  const PreparedLaunch launch = prepareSource(
      "__kernel void f(__global float *x) { x[0] = x[0] * x[0] - 2; }", "--global 1 --arg x=1.4142135");
  const std::string fused = formatBufferValues(replayLaunch(launch, {"--fp-contract=on"}).getBuffers(), "x");
  EXPECT_THAT(expectExplained(launch, "x", fused).replay, ElementsAre("--fp-contract=on"));
  EXPECT_FALSE(explainObserved(launch, "x=" + fused, {.searchContraction = false}).found);
}

TEST(Explain, TriesWeakMemory) {
  const PreparedLaunch launch = prepareSource(R"(__kernel void pass(__global int *g) {
    if (get_global_id(0) == 1) {
      g[0] = 7;
      atomic_xchg(&g[1], 1);
    } else {
      int before = g[0];
      while (atomic_or(&g[1], 0) == 0) {}
      g[2] = 100 + before + g[0];
    }
  })",
                                              "--global 2 --local 1 --arg g=zeros:3");
  EXPECT_THAT(expectExplained(launch, "g", "7,1,100").replay, ElementsAre("--memory=weak"));
}

TEST(Explain, ReturnsClosestRunWhenNoneMatches) {
  const Explanation explanation =
      explainObserved(prepareCase("seeds/neighbour_recurrence.cl", kRecurrenceOptions),
                      "total=0,1,2,3,4,5,6,7,8,99", {.limits = {.maxRunCount = 300}});
  EXPECT_FALSE(explanation.found);
  EXPECT_EQ(explanation.mismatchCount, 1U);
  EXPECT_THAT(renderExplanation(explanation), HasSubstr("'total[9]' is 0 in that run, but 99 was observed"));
}

TEST(Explain, IsIndependentOfThreadCount) {
  const auto renderWithThreads = [](const std::string& threads) {
    return renderExplanation(
        explainObserved(prepareCase("seeds/neighbour_recurrence.cl", kRecurrenceOptions + threads),
                        "total=0,1,5,3,4,18,13,7,8,0"));
  };
  EXPECT_EQ(renderWithThreads("--threads 1"), renderWithThreads("--threads 4"));
}

TEST(ObservedValues, AcceptsCommonListAndFloatFormats) {
  const PreparedLaunch launch =
      prepareSource("__kernel void f(__global float *x) { x[get_global_id(0)] /= 3; }", "--global 3");
  for (const char* observedText : {"x=[0, 0.333333, *]", "x=0 3.333333e-01 0.666667", "x=0,0.33333334,"})
    EXPECT_TRUE(explainObserved(launch, observedText).found) << observedText;
  for (const char* observedText : {"x=0,0.3", "x=0,0.333334", "x=?"})
    EXPECT_FALSE(explainObserved(launch, observedText).found) << observedText;
}

TEST(ObservedValues, RejectsInvalidValuesWithMessage) {
  const PreparedLaunch launch = prepareSource(kLostUpdate, "--global 2 --arg count=0");
  for (const auto& [observedText, expectedMessage] : {std::pair("1,2", "NAME=VALUES"),
                                                      {"cont=1", "no buffer 'cont'"},
                                                      {"count=1,,2", "missing"},
                                                      {"count=one", "'one'"},
                                                      {"count=1,2", "has only 1"}})
    EXPECT_THAT(([&] { explainObserved(launch, observedText); }),
                ThrowsMessage<InputError>(HasSubstr(expectedMessage)));
}

} // namespace
} // namespace clsim::test
