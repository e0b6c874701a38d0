// Tests the `explore`, `explain` and `merge` commands through the command line.

#include "tests/support/launches.hpp"

#include <nlohmann/json.hpp>

namespace clsim::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class SearchCommands : public testing::Test {
protected:
  SearchCommands() {
    workspace.runShell("cp \"$PROJECT\"/tests/cases/seeds/*.cl .");
    workspace.writeFile("tickets.cl", kAtomicCounter);
  }

  void expectSnapshot(const std::string& command, int expectedStatus, const std::string& name) const {
    const ProcessResult result = workspace.runShell(command);
    EXPECT_EQ(result.status, expectedStatus) << result.err;
    EXPECT_TRUE(matchesSnapshot(result.out, "tests/features/search/snapshots/" + name + ".txt"));
  }

  TempWorkspace workspace;
  const std::string recurrenceArgs =
      " neighbour_recurrence.cl --kernel recur --global 10 --arg in=range:10 --arg total=zeros:10";
  const std::string ticketsArgs = " tickets.cl --global 3 --local 1 --arg next=0 --arg out=zeros:3";
};

TEST_F(SearchCommands, ExploreListsOutcomes) {
  expectSnapshot("clsim explore" + ticketsArgs, 0, "explore");
  const json report = json::parse(workspace.runShell("clsim explore --format json" + ticketsArgs).out);
  EXPECT_EQ(report["exhaustive"], true);
  EXPECT_EQ(report["outcomes"].size(), 6U);
  EXPECT_EQ(report["findings"][0]["kind"], "schedule-dependent");
}

TEST_F(SearchCommands, VaryPrintsPortabilityTable) {
  expectSnapshot("clsim explore local_scalar_overwritten.cl --kernel split --global 128 --arg total=1 --runs "
                 "20 --expect out=1,1 --vary local=32,48,64,128 --vary warp=32,64",
                 1, "vary");
}

TEST_F(SearchCommands, ExplainPrintsScheduleSummary) {
  expectSnapshot("clsim explain neighbour_in_local.cl --kernel neighbour --global 10 --arg left=zeros:12 "
                 "--arg in=range:12 --arg own=zeros:12 --saw 'left=?,?,6,?,12,?,18,?,24,?,0,0'",
                 0, "explain");
}

TEST_F(SearchCommands, ExplainLoadsAndSavesRuns) {
  workspace.runShell("clsim run --local 1 --save plain.clrun" + recurrenceArgs);
  const ProcessResult explained =
      workspace.runShell("clsim explain plain.clrun --saw total=0,1,5,3,4,18,13,7,8,0 --save found.clrun");
  EXPECT_EQ(explained.status, 0) << explained.err;
  EXPECT_THAT(workspace.runShell("clsim replay found.clrun").out,
              HasSubstr("0, 1, 5, 3, 4, 18, 13, 7, 8, 0"));
  EXPECT_EQ(workspace.runShell("clsim explain plain.clrun --saw total=77 --runs 50").status, 1);
}

TEST_F(SearchCommands, RunSuggestsBarrierOnlyWithinGroup) {
  workspace.writeFile("mirror.cl", "__kernel void mirror(__global int *g) {\n"
                                   "  int other = g[7 - get_global_id(0)];\n"
                                   "  g[get_global_id(0)] = other;\n"
                                   "}\n");
  EXPECT_THAT(workspace.runShell("clsim run mirror.cl --global 8").out,
              HasSubstr("put 'barrier(CLK_GLOBAL_MEM_FENCE);'"));
  const std::string twoGroupOutput = workspace.runShell("clsim run mirror.cl --global 8 --local 4").out;
  EXPECT_THAT(twoGroupOutput, testing::Not(HasSubstr("put 'barrier")));
  EXPECT_THAT(twoGroupOutput, HasSubstr("only the end of a launch waits for all groups"));
}

TEST_F(SearchCommands, MergedShardsEqualUnshardedOutput) {
  const std::string exploreCommand =
      "clsim explore neighbour_recurrence.cl --kernel recur --global 10 --local 1 --runs 90";
  const ProcessResult shards = workspace.runShell("PARALLEL_HOME=. parallel '" + exploreCommand +
                                                  " --shard {}/3 > part{}.json' ::: 1 2 3");
  ASSERT_EQ(shards.status, 0) << shards.err;
  for (const std::string format : {" --format text", " --format json"}) {
    const ProcessResult merged = workspace.runShell("clsim merge part*.json" + format);
    EXPECT_EQ(merged.status, 1) << merged.err;
    EXPECT_EQ(merged.out, workspace.runShell(exploreCommand + format).out);
  }
}

TEST_F(SearchCommands, MergeAcceptsVersionOneShards) {
  const ProcessResult merged =
      workspace.runShell("clsim merge \"$PROJECT\"/tests/features/search/shards-v1/*.json --format json");
  ASSERT_EQ(merged.status, 1) << merged.err;
  const json report = json::parse(merged.out);
  EXPECT_EQ(report["exhaustive"], true);
  EXPECT_EQ(report["outcomes"].size(), 3U);
  EXPECT_EQ(report["findings"][0]["kind"], "data-race");
}

TEST_F(SearchCommands, RejectsInvalidOptionsWithMessage) {
  for (const auto& [command, expectedMessage] : {std::pair("explore --runs 0" + ticketsArgs, "--runs"),
                                                 {"explore --time -1" + ticketsArgs, "seconds above 0"},
                                                 {"explore --shard 1/2 --time 1" + ticketsArgs, "use --runs"},
                                                 {"explore --vary local=7" + ticketsArgs, "7"},
                                                 {"explore --expect out=1" + ticketsArgs, "--vary"},
                                                 {"explain" + ticketsArgs, "--saw"},
                                                 {"merge tickets.cl", "clsim explore --shard"}}) {
    const ProcessResult result = workspace.runShell("clsim " + command);
    EXPECT_EQ(result.status, 2) << command;
    EXPECT_THAT(result.err, HasSubstr(expectedMessage)) << command;
  }
}

} // namespace
} // namespace clsim::test
