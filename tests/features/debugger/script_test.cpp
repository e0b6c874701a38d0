// Tests `clsim debug` end to end, with command scripts and standard input.

#include "tests/support/support.hpp"

namespace clsim {
namespace {

using ::testing::HasSubstr;

/// Runs the debugger script of `seed`, and compares the output with its snapshot.
std::string runSeedScript(const std::string& seed, const std::string& launch) {
  const ProcessResult result =
      TempWorkspace().runShell("cd \"$PROJECT/tests/cases/seeds\" && clsim debug " + seed + ".cl " + launch +
                               " --script ../../features/debugger/scripts/" + seed + ".commands");
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.err, "");
  EXPECT_TRUE(matchesSnapshot(result.out, "tests/features/debugger/scripts/" + seed + ".txt"));
  return result.out;
}

TEST(Script, WhyTracesUninitializedLocalReadToItsGroup) {
  const std::string out = runSeedScript(
      "neighbour_in_local",
      "--kernel neighbour --global 10 --local 2 --arg left=zeros:12 --arg in=range:12 --arg own=zeros:12");
  EXPECT_THAT(out, HasSubstr("sums[2] = ?\n      uninitialized: nothing had written it in group 1's copy"));
  EXPECT_THAT(out, HasSubstr("{?, 3, ?, 9, ?, 15, ?, 21, ?, 27, 0, 0}"));
}

TEST(Script, InfoItemsListsWorkItemsAtEachBarrier) {
  const std::string out = runSeedScript(
      "barrier_in_both_branches",
      "--kernel open_gap --global 8 --local 8 --arg out=zeros:8 --arg list=local:9 --arg position=2");
  EXPECT_THAT(out, HasSubstr("work-items 0 to 2: waiting at 'barrier' on line 13"));
  EXPECT_THAT(out, HasSubstr("work-items 3 to 7: waiting at 'barrier' on line 10"));
}

TEST(Script, WatchpointStopsAtWarpThatOverwritesScalar) {
  const std::string out =
      runSeedScript("local_scalar_overwritten",
                    "--kernel split --global 256 --local 128 --warp 64 --arg out=zeros:2 --arg total=1");
  EXPECT_THAT(out, HasSubstr("work-item 127 writes share = 0, which was 1"));
  EXPECT_THAT(out, HasSubstr("{1, 0}"));
}

TEST(Script, OpensSavedRunAndReadsCommandsFromStdin) {
  const TempWorkspace workspace;
  workspace.writeFile("k.cl", "__kernel void k(__global int *out) { out[get_global_id(0)] = 7; }\n");
  const ProcessResult result = workspace.runShell(
      "clsim run k.cl --global 2 --save k.clrun >/dev/null && rm k.cl && "
      "printf '\\xEF\\xBB\\xBFcontinue # to the end\\r\\n\\r\\nprint out' | clsim debug k.clrun");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("{7, 7}"));
}

TEST(Script, AcceptsCarriageReturnLineEndings) {
  const TempWorkspace workspace;
  workspace.writeFile("k.cl", "__kernel void k(__global int *out) { *out = 7; }\n");
  workspace.writeFile("a.commands", "# a comment\r  continue \rprint out[0]\r");
  EXPECT_THAT(workspace.runShell("clsim debug k.cl --global 1 --script a.commands").out,
              HasSubstr("out[0] = 7"));
}

TEST(Script, StopsAtFirstInvalidCommand) {
  const TempWorkspace workspace;
  workspace.writeFile("k.cl", "__kernel void k(__global int *out) { *out = 7; }\n");
  workspace.writeFile("bad.commands", "# a comment\nprnt out\nhelp\n");
  const ProcessResult result = workspace.runShell("clsim debug k.cl --global 1 --script bad.commands");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("bad.commands:2: there is no command 'prnt'; did you mean 'print'?"));
  EXPECT_THAT(result.out, ::testing::Not(HasSubstr("help")));
}

} // namespace
} // namespace clsim
