// Tests the `--choices` notation, the PCT (probabilistic concurrency testing) and adversarial schedules, and
// schedule shrinking.

#include "clsim/error.hpp"
#include "features/search/shrink.hpp"
#include "scheduler/schedule_prefix.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "tests/support/launches.hpp"

#include <set>

#include <gmock/gmock.h>

namespace clsim::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kFourItemOptions = "--global 4 --local 2 --arg next=0 --arg out=zeros:4";

std::string replayValues(const PreparedLaunch& launch, const std::string& options, std::string_view buffer) {
  return formatBufferValues(replayLaunch(launch, splitShellArgs(options)).getBuffers(), buffer);
}

TEST(ScheduleNotation, VersionOneParsesAndReplays) {
  const SchedulePrefix prefix{{GroupId{2}, GroupId{0}}, {{{GroupId{2}, 0}, 3}, {{GroupId{0}, 1}}}};
  EXPECT_EQ(parseSchedulePrefix("v1:2,0:2x3,0.1"), prefix);
  EXPECT_EQ(formatSchedulePrefix(prefix), "v1:2,0:2x3,0.1");
  EXPECT_TRUE(parseSchedulePrefix("v1::").empty());

  const PreparedLaunch launch = prepareSource(kAtomicCounter, kFourItemOptions);
  EXPECT_EQ(replayValues(launch, "--choices v1::1.1x1,0.1", "out"), "3,1,0,2");
  EXPECT_EQ(replayValues(launch, "--choices v1::0 --schedule reverse", "out"), "0,3,2,1");
  EXPECT_EQ(replayValues(launch, "--choices v1:1: --resident-groups 1", "out"), "2,3,0,1");
}

TEST(ScheduleNotation, RejectsInvalidTextWithMessage) {
  const PreparedLaunch launch = prepareSource(kAtomicCounter, kFourItemOptions);
  for (const auto& [text, expectedMessage] : {std::pair("v3::0", "version 3"),
                                              {"0,1", "expected 'v' at character 1"},
                                              {"v1::0,", "at character 7"},
                                              {"v1::0x0", "a count above 0"},
                                              {"v1::99999999999", "32-bit"},
                                              {"v1:1,1:", "group 1 twice"},
                                              {"v1::2", "group 2, and this launch has only 2"},
                                              {"v1::0.2", "work-item 2, and a group has only 2"}})
    EXPECT_THAT(([&] { replayLaunch(launch, {std::string("--choices=") + text}); }),
                ThrowsMessage<InputError>(HasSubstr(expectedMessage)));
}

TEST(Pct, LosesUpdateOnlyWithPriorityChange) {
  const PreparedLaunch launch =
      prepareSource(kLostUpdate, "--global 2 --local 2 --arg count=0 --schedule pct");
  std::set<std::string> depthZeroValues;
  std::set<std::string> depthOneValues;
  for (int seed = 0; seed < 40; ++seed) {
    depthZeroValues.insert(replayValues(launch, "--depth 0 --seed " + std::to_string(seed), "count"));
    depthOneValues.insert(replayValues(launch, "--depth 1 --seed " + std::to_string(seed), "count"));
  }
  EXPECT_THAT(depthZeroValues, testing::ElementsAre("2"));
  EXPECT_THAT(depthOneValues, testing::ElementsAre("1", "2"));
}

TEST(Pct, ReachesEveryWarpOrder) {
  const PreparedLaunch launch =
      prepareSource(kAtomicCounter, std::string(kFourItemOptions) + " --schedule pct");
  std::set<std::string> orders;
  for (int seed = 0; seed < 300; ++seed)
    orders.insert(replayValues(launch, "--seed " + std::to_string(seed), "out"));
  EXPECT_EQ(orders.size(), 24U);
}

TEST(Adversarial, SplitsEachReadFromItsWrite) {
  const PreparedLaunch launch = prepareSource(kLostUpdate, "--global 64 --local 16 --arg count=0");
  EXPECT_EQ(replayValues(launch, "", "count"), "64");
  EXPECT_EQ(replayValues(launch, "--schedule adversarial", "count"), "1");
}

TEST(Adversarial, ReversesReadAndLaterWrite) {
  const PreparedLaunch launch = prepareSource(R"(__kernel void shift(__global int *data) {
    data[get_global_id(0)] = data[get_global_id(0) + 1];
  })",
                                              "--global 4 --local 4");
  EXPECT_EQ(replayValues(launch, "", "data"), "1,2,3,4,4");
  EXPECT_EQ(replayValues(launch, "--schedule adversarial", "data"), "4,4,4,4,4");
}

TEST(Shrinking, KeepsOnlySwitchThatLosesUpdate) {
  const PreparedLaunch launch = prepareSource(R"(__kernel void busy(__global int *count, __global int *own) {
    for (int k = 0; k < 8; k++)
      own[get_global_id(0)] += k;
    *count = *count + 1;
  })",
                                              "--global 6 --local 1 --arg count=0 --arg own=zeros:6");
  const ScheduleRunner runner(launch.launch, launch.request.options);
  const auto losesOneUpdate = [](const SearchRun& searchRun) {
    return formatBufferValues(searchRun.getBuffers(), "count") == "5";
  };
  int shrunkCount = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const RunOptions randomSchedule = runner.withSchedule(Schedule::Random, seed);
    if (!losesOneUpdate(runner.run(randomSchedule)))
      continue;
    Trace trace;
    EXPECT_TRUE(losesOneUpdate(
        runner.run(shrinkSchedule(runner, randomSchedule, losesOneUpdate, 1'000'000), &trace)));
    EXPECT_EQ(trace.getPrefix().segments.size(), 6 + 1U);
    ++shrunkCount;
  }
  EXPECT_GT(shrunkCount, 2);
}

} // namespace
} // namespace clsim::test
