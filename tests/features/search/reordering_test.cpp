// Tests the search, diagnostics and replay of weak-memory reorderings.

#include "features/search/explain.hpp"
#include "features/search/explore.hpp"
#include "tests/features/search/litmus.hpp"
#include "tests/support/launches.hpp"
#include "tests/support/support.hpp"

#include <fmt/core.h>

namespace clsim::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

Exploration exploreWithDefaults(const PreparedLaunch& launch) {
  return explore(launch.launch, launch.request.options);
}

litmus::Values flattenValues(const std::vector<BufferView>& buffers) {
  litmus::Values values;
  for (const BufferView& buffer : buffers)
    for (std::uint64_t index = 0; index < buffer.size(); ++index)
      values.push_back(static_cast<int>(buffer[index].bits));
  return values;
}

TEST(Reordering, ExploreMatchesAxiomaticChecker) {
  const std::uint64_t firstSeed = getEnvironmentNumber("CLSIM_SEED", 0);
  const std::uint64_t count = getEnvironmentNumber("CLSIM_LITMUS_TESTS", 300);
  std::uint64_t reorderingCount = 0;
  for (std::uint64_t seed = firstSeed; seed < firstSeed + count; ++seed) {
    const litmus::Litmus program = litmus::Litmus::generate(seed);
    SCOPED_TRACE(fmt::format("seed {}: {}\n{}", seed, program.formatLaunchOptions(), program.toSource()));
    const PreparedLaunch launch =
        prepareSource(program.toSource(), program.formatLaunchOptions() + " --memory weak");
    const Exploration exploration = exploreWithDefaults(launch);
    ASSERT_TRUE(exploration.exhaustive);
    std::set<litmus::Values> outcomes;
    for (const Outcome& outcome : exploration.outcomes) {
      outcomes.insert(flattenValues(outcome.buffers));
      ASSERT_EQ(flattenValues(replayLaunch(launch, outcome.replay).getBuffers()),
                flattenValues(outcome.buffers));
    }
    ASSERT_EQ(outcomes, litmus::computeAllowedOutcomes(program));
    reorderingCount += std::ranges::count(exploration.findings, FindingKind::Reordering,
                                          [](const SearchFinding& found) { return found.finding.kind; });
  }
  EXPECT_GT(reorderingCount, count / 10);
}

/// Returns a launch of two work-items, which run `first` on line 3 and `second` on line 5.
PreparedLaunch makePairLaunch(std::string_view first, std::string_view second,
                              std::string_view options = "--local 1", std::string_view type = "int") {
  return prepareSource(
      fmt::format("kernel void k(global {} *g, global int *seen) {{\n  if (get_global_id(0) == 0) {{\n"
                  "    {}\n  }} else {{\n    {}\n  }}\n}}\n",
                  type, first, second),
      fmt::format("--global 2 --memory weak --options -cl-std=CL2.0 --arg g=zeros:2 --arg seen=zeros:2 {}",
                  options));
}

std::set<std::string> collectObservedValues(const PreparedLaunch& launch) {
  const Exploration exploration = exploreWithDefaults(launch);
  EXPECT_TRUE(exploration.exhaustive);
  std::set<std::string> observed;
  for (const Outcome& outcome : exploration.outcomes)
    observed.insert(formatBufferValues(outcome.buffers, "seen"));
  return observed;
}

std::vector<std::string> collectReorderingNotes(const PreparedLaunch& launch) {
  std::vector<std::string> notes;
  for (const SearchFinding& found : exploreWithDefaults(launch).findings)
    for (const Note& note : found.finding.notes)
      if (found.finding.kind == FindingKind::Reordering)
        notes.push_back(note.text);
  return notes;
}

PreparedLaunch makeMessagePassingLaunch(const std::string& synchronization,
                                        std::string_view options = "--local 1") {
  return makePairLaunch(
      "atomic_xchg(&g[0], 1); " + synchronization + "; atomic_xchg(&g[1], 1);",
      "seen[0] = atomic_or(&g[1], 0); " + synchronization + "; seen[1] = atomic_or(&g[0], 0);", options);
}

constexpr const char* kLegacyFence = "mem_fence(CLK_GLOBAL_MEM_FENCE)";
constexpr const char* kDeviceFence =
    "atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device)";

TEST(Reordering, FenceOrdersOnlyItsScopeAndAddressSpace) {
  EXPECT_THAT(collectObservedValues(makeMessagePassingLaunch("")), Contains("1,0"));
  EXPECT_THAT(collectObservedValues(makeMessagePassingLaunch(kLegacyFence)), Contains("1,0"));
  EXPECT_THAT(collectObservedValues(makeMessagePassingLaunch(kLegacyFence, "--local 2")),
              Not(Contains("1,0")));
  EXPECT_THAT(collectObservedValues(makeMessagePassingLaunch("mem_fence(CLK_LOCAL_MEM_FENCE)", "--local 2")),
              Contains("1,0"));
  EXPECT_THAT(collectObservedValues(makeMessagePassingLaunch(kDeviceFence)), Not(Contains("1,0")));
  EXPECT_THAT(collectObservedValues(makeMessagePassingLaunch("", "--local 1 --memory coherent")),
              Not(Contains("1,0")));
}

TEST(Reordering, WarningSuggestsWeakestSufficientOrder) {
  EXPECT_THAT(
      collectReorderingNotes(makeMessagePassingLaunch("")),
      ElementsAre(HasSubstr("'g[0]'"),
                  HasSubstr("'memory_order_release' on line 3 and 'memory_order_acquire' on line 5")));
  EXPECT_THAT(collectReorderingNotes(makeMessagePassingLaunch(kLegacyFence)),
              Contains(HasSubstr("'mem_fence' reaches no further than the work-group")));
  EXPECT_THAT(
      collectReorderingNotes(makePairLaunch("atomic_store_explicit(&g[0], 1, memory_order_release);"
                                            "seen[0] = atomic_load_explicit(&g[1], memory_order_acquire);",
                                            "atomic_store_explicit(&g[1], 1, memory_order_release);"
                                            "seen[1] = atomic_load_explicit(&g[0], memory_order_acquire);",
                                            "--local 1", "atomic_int")),
      Contains(HasSubstr("'memory_order_seq_cst' on lines 3 and 5")));
  EXPECT_THAT(collectReorderingNotes(makeMessagePassingLaunch(kDeviceFence)), IsEmpty());
}

TEST(Reordering, VolatileOrdersAccessesOnlyWithinGroup) {
  const auto makeLaunch = [](std::string_view options, std::string_view type) {
    return makePairLaunch("g[0] = 1; g[1] = 1;", "seen[0] = g[1]; seen[1] = g[0];", options, type);
  };
  EXPECT_THAT(collectReorderingNotes(makeLaunch("--local 2", "int")),
              Contains("'volatile' or a barrier forbids that"));
  EXPECT_THAT(collectObservedValues(makeLaunch("--local 2", "volatile int")), Not(Contains("1,0")));
  EXPECT_THAT(collectObservedValues(makeLaunch("--local 1", "volatile int")), Contains("1,0"));
}

TEST(Reordering, ForbidsOutOfThinAirValues) {
  EXPECT_THAT(
      collectObservedValues(makePairLaunch("seen[0] = g[0]; g[1] = 1;", "if ((seen[1] = g[1])) g[0] = 1;")),
      Contains("1,1"));
  EXPECT_THAT(collectObservedValues(
                  makePairLaunch("if ((seen[0] = g[0])) g[1] = 1;", "if ((seen[1] = g[1])) g[0] = 1;")),
              ElementsAre("0,0"));
  // Each store would justify the other.
  const auto launch = makePairLaunch("if ((seen[0] = g[0])) g[1] = 1;", "if ((seen[1] = g[1])) g[0] = 1;");
  EXPECT_EQ(formatBufferValues(replayLaunch(launch, {"--choices=v2::0:0.0@0=1"}).getBuffers(), "seen"),
            "0,0");
}

TEST(Reordering, ReadsOfOneLocationAreCoherent) {
  EXPECT_THAT(collectObservedValues(makePairLaunch("g[0] = 1;", "seen[0] = g[0]; seen[1] = g[0];")),
              UnorderedElementsAre("0,0", "0,1", "1,1"));
}

TEST(Reordering, ReadAfterSpinLoopMayBeStaleWithoutFence) {
  const auto makeLaunch = [](const std::string& synchronization) {
    return makePairLaunch("atomic_xchg(&g[0], 1); " + synchronization + "; atomic_xchg(&g[1], 1);",
                          "while (!atomic_or(&g[1], 0)) {} " + synchronization +
                              "; seen[1] = atomic_or(&g[0], 0);");
  };
  EXPECT_THAT(collectObservedValues(makeLaunch("")), UnorderedElementsAre("0,0", "0,1"));
  EXPECT_THAT(collectObservedValues(makeLaunch(kDeviceFence)), ElementsAre("0,1"));
}

TEST(Reordering, InterleavedLanesAtTwoCountersAreNotReported) {
  const PreparedLaunch launch =
      prepareSource("kernel void k(global int *g, global int *seen) { int i = get_global_id(0); seen[i] = "
                    "atomic_inc(&g[i % 2]);"
                    "barrier(CLK_LOCAL_MEM_FENCE); if (i == 0) atomic_inc(&g[0]); }",
                    "--global 4 --local 2 --warp 2 --memory weak --arg g=zeros:2 --arg seen=zeros:4");
  EXPECT_THAT(collectObservedValues(launch), Contains("0,1,1,0"));
  EXPECT_THAT(collectReorderingNotes(launch), IsEmpty());
}

TEST(Reordering, AcquiringStaleValueReportsNoFalseRace) {
  const PreparedLaunch launch = makePairLaunch(
      "seen[0] = 5; atomic_store_explicit(&g[0], 1, memory_order_release); atomic_store_explicit(&g[1], "
      "1, memory_order_relaxed);",
      "if (get_global_id(0) == 1) atomic_store_explicit(&g[0], 2, memory_order_relaxed); "
      "else if (atomic_load_explicit(&g[0], memory_order_acquire) == 1) seen[1] = seen[0];",
      "--global 3 --local 1", "atomic_int");
  const SearchRun searchRun = replayLaunch(launch, {"--choices=v2::0,1,2:2.0@0=1"});
  EXPECT_EQ(formatBufferValues(searchRun.getBuffers(), "seen"), "5,5");
  EXPECT_THAT(searchRun.result.findings, IsEmpty());
}

TEST(Reordering, ReplayOfBugPassesAfterFix) {
  const Exploration buggy = exploreWithDefaults(makeMessagePassingLaunch(""));
  const std::vector<std::string>& replay = buggy.outcomes.back().replay;
  EXPECT_EQ(formatBufferValues(replayLaunch(makeMessagePassingLaunch(""), replay).getBuffers(), "seen"),
            "1,0");
  EXPECT_NE(
      formatBufferValues(replayLaunch(makeMessagePassingLaunch(kDeviceFence), replay).getBuffers(), "seen"),
      "1,0");
}

TEST(Reordering, LongRunAllowsOnlyUnorderedStaleValues) {
  const auto replayOutput = [](std::string_view synchronization, const std::string& prefix) {
    const PreparedLaunch launch = prepareSource(
        fmt::format("kernel void k(global int *g, global int *out) {{ int i = get_global_id(0);"
                    "g[i] = 7; {}; int v = g[(i + 255) % 256]; g[256 + i % 2] += 1; if (i == 1) *out = v; }}",
                    synchronization),
        "--global 256 --local 256 --arg g=zeros:258 --arg out=5,");
    return formatBufferValues(replayLaunch(launch, {prefix}).getBuffers(), "out");
  };
  EXPECT_EQ(replayOutput("", "--choices=v2::0:0.1@1=0"), "0");
  EXPECT_EQ(replayOutput("", "--choices=v2::0:0.1@1=9"), "7");
  EXPECT_EQ(replayOutput("barrier(CLK_GLOBAL_MEM_FENCE)", "--choices=v2::0:0.1@1=0"), "7");
}

std::string makeSumSource(std::string_view qualifier) {
  return fmt::format(R"(kernel void sum(global const int *in, global int *out) {{
  {} local int part[4];
  int me = get_local_id(0);
  part[me] = in[me];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int half_width = 2; half_width > 0; half_width /= 2)
    if (me < half_width)
      part[me] += part[me + half_width];
  if (me == 0) *out = part[0];
}})",
                     qualifier);
}

TEST(Reordering, LoadIsHoistedUnlessVolatile) {
  const auto explainSum = [](std::string_view qualifier) {
    const PreparedLaunch launch = prepareSource(
        makeSumSource(qualifier), "--global 4 --local 4 --warp 4 --arg in=1,2,4,8 --arg out=zeros:1");
    return explain(launch, std::array{parseObservedBuffer("out=7", makeBufferViews(launch.launch))});
  };
  const Explanation nonVolatile = explainSum("");
  EXPECT_TRUE(nonVolatile.found);
  EXPECT_THAT(nonVolatile.summary,
              Contains("the load on line 8 was made before the previous iteration's store; 'volatile' or a "
                       "barrier forbids that"));
  EXPECT_FALSE(explainSum("volatile").found);
}

TEST(Reordering, ExplainFindsOutcomeThatNoInterleavingProduces) {
  const PreparedLaunch launch = makeMessagePassingLaunch(kLegacyFence);
  const Explanation explanation =
      explain(launch, std::array{parseObservedBuffer("seen=1,0", makeBufferViews(launch.launch))});
  ASSERT_TRUE(explanation.found);
  EXPECT_THAT(explanation.summary,
              AllOf(Contains(HasSubstr("'g[0]'")), Contains(HasSubstr("atomic_work_item_fence"))));
  EXPECT_EQ(formatBufferValues(replayLaunch(launch, explanation.replay).getBuffers(), "seen"), "1,0");
}

TEST(ScheduleNotationOfVersion2, RoundTripsSample) {
  constexpr std::string_view kSample = "v2:1,0:1x2,0.3:L12.25,L14.9x3,0.1@0=u,0.1@2=ff+2,1.0@4+1";
  const SchedulePrefix prefix = parseSchedulePrefix(kSample);
  EXPECT_EQ(prefix.reorderings, (Reorderings{{{12, 25, 1}, {14, 9, 3}},
                                             {{{{GroupId{0}, 1}, 0}, ShadowedValue{0, false}},
                                              {{{GroupId{0}, 1}, 2}, ShadowedValue{255}, 2},
                                              {{{GroupId{1}, 0}, 4}, {}, 1}}}));
  EXPECT_EQ(formatSchedulePrefix(prefix), kSample);
  EXPECT_EQ(parseSchedulePrefix("v2::2-3+7/1x2/0"), parseSchedulePrefix("v1::2.1x2,2,3.1x2,3,7.1x2,7"));
  EXPECT_EQ(formatSchedulePrefix(parseSchedulePrefix("v2::0-999+1001/1x2/0,5/0")),
            "v2::0-999+1001/1x2/0,5/0");
}

TEST(ScheduleNotationOfVersion2, RejectsMalformedText) {
  const auto getParseError = [](std::string_view text) {
    return getInputErrorMessage([&] { parseSchedulePrefix(text); });
  };
  EXPECT_THAT(getParseError("v1::0:"), HasSubstr("expected ','"));
  EXPECT_THAT(getParseError("v2:::0.0@1"), HasSubstr("expected '=' or '+'"));
  EXPECT_THAT(getParseError("v2:::0.0@1=1,0.0@1=2"), HasSubstr("one access twice"));
  EXPECT_THAT(getParseError("v2::3-1/0"), HasSubstr("an ascending range"));
  EXPECT_THAT(getParseError("v2::0-4294967295/0"), HasSubstr("more than 16777216 segments"));
}

} // namespace
} // namespace clsim::test
