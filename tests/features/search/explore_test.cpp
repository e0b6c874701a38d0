// Tests explore(), the merging of its shards, and `--vary`.

#include "features/search/explore.hpp"

#include "clsim/error.hpp"
#include "features/search/portability.hpp"
#include "features/search/render.hpp"
#include "features/search/shard.hpp"
#include "tests/support/launches.hpp"

#include <gmock/gmock.h>

namespace clsim::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

PreparedLaunch makeRecurrenceLaunch(const std::string& options = "") {
  return prepareCase("seeds/neighbour_recurrence.cl",
                     "--kernel recur --global 10 --local 1 --arg in=range:10 --arg total=zeros:10 " +
                         options);
}

Exploration exploreLaunch(const PreparedLaunch& launch, std::optional<std::uint64_t> runCount = {}) {
  return explore(launch.launch, launch.request.options, {.maxRunCount = runCount});
}

std::string renderExploration(const Exploration& exploration) {
  std::string text = renderOutcomes(exploration, exploration.outcomes[0].buffers, false);
  for (const SearchFinding& found : exploration.findings)
    text += found.finding.message + joinShellArgs(found.replay) + "\n";
  return text;
}

std::vector<EncodedShard> encodeShards(const PreparedLaunch& launch, std::uint64_t shardCount,
                                       std::uint64_t runCount) {
  std::vector<EncodedShard> shards;
  const ScheduleRunner runner(launch.launch, launch.request.options);
  for (Shard shard{0, shardCount}; shard.index < shardCount; ++shard.index)
    shards.push_back(
        {"part" + std::to_string(shard.index + 1),
         encodeShard(launch, runCount, shard, exploreSchedules(runner, {.maxRunCount = runCount}, shard))});
  return shards;
}

Exploration mergeAndMinimize(std::span<const EncodedShard> shards) {
  const MergedShards merged = mergeShards(shards);
  return minimizeResults(ScheduleRunner(prepareRequest(merged.request).launch, merged.request.options),
                         merged.results);
}

TEST(Explore, ReplayReproducesEveryOutcome) {
  for (const char* options :
       {"", "--like nvidia --depth 5", "--schedule random --seed 3", "--choices v1::4x2"}) {
    const PreparedLaunch launch = makeRecurrenceLaunch(options);
    const Exploration exploration = exploreLaunch(launch, 60);
    EXPECT_GT(exploration.outcomes.size(), 10U);
    EXPECT_TRUE(exploration.outcomes[0].replay.empty());
    for (const Outcome& outcome : exploration.outcomes)
      EXPECT_EQ(formatBufferValues(replayLaunch(launch, outcome.replay).getBuffers(), "total"),
                formatBufferValues(outcome.buffers, "total"))
          << options << " " << joinShellArgs(outcome.replay);
  }
}

TEST(Explore, IsIndependentOfThreadCount) {
  EXPECT_EQ(renderExploration(exploreLaunch(makeRecurrenceLaunch("--threads 1"), 100)),
            renderExploration(exploreLaunch(makeRecurrenceLaunch("--threads 4"), 100)));
  EXPECT_EQ(renderExploration(exploreLaunch(makeRecurrenceLaunch("--engine jit --threads 1"), 100)),
            renderExploration(exploreLaunch(makeRecurrenceLaunch("--engine jit --threads 4"), 100)));
}

TEST(Explore, WarnsWhenResultDependsOnAtomicOrder) {
  const Exploration exploration =
      exploreLaunch(prepareSource(kAtomicCounter, "--global 3 --local 1 --arg next=0 --arg out=zeros:3"));
  EXPECT_TRUE(exploration.exhaustive);
  EXPECT_EQ(exploration.outcomes.size(), 6U);
  ASSERT_EQ(exploration.findings.size(), 1U);
  const Finding& finding = exploration.findings[0].finding;
  EXPECT_EQ(finding.kind, FindingKind::ScheduleDependent);
  EXPECT_EQ(finding.severity, Severity::Warning);
  EXPECT_EQ(finding.variable, "out");
  EXPECT_EQ(finding.locations.at(0).line, 2U);
}

TEST(Explore, SuppressesAllowedScheduleDependence) {
  const PreparedLaunch launch = prepareSource(R"(__kernel void tickets(__global int *g) {
    g[1 + atomic_inc(g)] = get_global_id(0); // clsim: allow(schedule-dependent) any order will do
  })",
                                              "--global 2 --local 1 --arg g=zeros:3");
  const Exploration exploration = exploreLaunch(launch);
  EXPECT_EQ(exploration.outcomes.size(), 2U);
  CommandResult result;
  addExploration(result, launch, exploration);
  finalizeFindings(result);
  EXPECT_TRUE(result.findings.empty());
  EXPECT_EQ(result.suppressedCount, 1U);
}

TEST(Explore, ReportsRaceInsteadOfScheduleDependence) {
  const Exploration exploration =
      exploreLaunch(prepareSource(kLostUpdate, "--global 3 --local 3 --arg count=0"));
  EXPECT_EQ(exploration.outcomes.size(), 3U);
  ASSERT_EQ(exploration.findings.size(), 1U);
  EXPECT_EQ(exploration.findings[0].finding.kind, FindingKind::DataRace);
}

TEST(Explore, FindsBugOnScheduleDependentPath) {
  const PreparedLaunch launch = prepareSource(R"(__kernel void rare(__global int *g) {
    if (atomic_inc(g) == 0 && get_global_id(0) == 2)
      g[9] = 1;
  })",
                                              "--global 4 --local 1 --arg g=zeros:2");
  EXPECT_TRUE(replayLaunch(launch, {}).result.findings.empty());
  const Exploration exploration = exploreLaunch(launch);
  ASSERT_EQ(exploration.findings.size(), 1U);
  EXPECT_THAT(exploration.findings[0].replay, ElementsAre("--choices=v1::2"));
  EXPECT_EQ(replayLaunch(launch, exploration.findings[0].replay).result.findings.at(0).kind,
            FindingKind::OutOfBounds);
}

TEST(Shards, MergeEqualsUnshardedSearch) {
  for (const PreparedLaunch& launch :
       {makeRecurrenceLaunch(),
        prepareSource(kAtomicCounter, "--global 4 --local 2 --arg next=0 --arg out=zeros:4")}) {
    std::vector<EncodedShard> shards = encodeShards(launch, 3, 80);
    std::ranges::reverse(shards);
    EXPECT_EQ(renderExploration(mergeAndMinimize(shards)), renderExploration(exploreLaunch(launch, 80)));
  }
}

TEST(Shards, RejectsMissingDuplicateMismatchedOrDamagedShards) {
  const std::vector<EncodedShard> shards = encodeShards(makeRecurrenceLaunch(), 2, 10);
  const auto expectRejected = [](std::vector<EncodedShard> input, const char* expectedMessage) {
    EXPECT_THAT([&] { mergeShards(input); }, ThrowsMessage<InputError>(HasSubstr(expectedMessage)));
  };
  expectRejected({shards[0]}, "shard 2/2 is missing");
  expectRejected({shards[0], shards[0]}, "both shard 1/2");
  expectRejected({shards[0], encodeShards(makeRecurrenceLaunch("--seed 1"), 2, 10)[1]}, "different searches");
  expectRejected({shards[0], encodeShards(makeRecurrenceLaunch(), 2, 12)[1]}, "--runs");
  expectRejected({shards[0], {"cut", shards[1].text.substr(0, 200)}}, "damaged");
  expectRejected({shards[0], {"text", "hello"}}, "damaged");
}

std::vector<std::string_view> getVerdictNames(const PortabilityTable& table) {
  std::vector<std::string_view> verdicts;
  for (const Variant& variant : table.variants)
    verdicts.push_back(getName(variant.verdict));
  return verdicts;
}

TEST(Vary, ReportsRightHangingAndRejectedVariants) {
  const PreparedLaunch launch = prepareSource(R"(__kernel void meet(__global int *arrived) {
    if (get_local_id(0) == 0) {
      atomic_add(arrived, get_local_size(0));
      while (atomic_or(arrived, 0) < get_global_size(0)) {}
    }
  })",
                                              "--global 4 --arg arrived=0");
  const PortabilityTable table = exploreVariants(
      launch.request, {parseAxis("local=1,2,3"), parseAxis("resident-groups=2,4")}, {}, {.maxRunCount = 20});
  EXPECT_THAT(getVerdictNames(table), ElementsAre("hangs", "right", "right", "right", "refused", "refused"));
  EXPECT_THAT(renderTable(table), HasSubstr("local   resident-groups=2   resident-groups=4\n"
                                            "1       hangs (deadlock)    right\n"));
}

TEST(Vary, ComparesWithExpectedValues) {
  const PreparedLaunch launch = prepareSource(kLostUpdate, "--global 2 --local 2 --arg count=0");
  const std::vector<std::string> expected = {"count=2"};
  EXPECT_THAT(getVerdictNames(exploreVariants(launch.request, {parseAxis("warp=1,32")}, expected)),
              ElementsAre("varies", "wrong"));
}

TEST(Vary, ParsesValuesContainingSeparators) {
  EXPECT_THAT(parseAxis("arg=n=4,8").values, ElementsAre("n=4", "n=8"));
  EXPECT_THAT(parseAxis("local=8,8;16,4").values, ElementsAre("8,8", "16,4"));
  EXPECT_THROW(parseAxis("warp=3"), InputError);
  EXPECT_THROW(parseAxis("wrap=32"), InputError);
}

} // namespace
} // namespace clsim::test
