// Tests the `check` command and `--coverage` through the command line.

#include "tests/support/support.hpp"

#include <nlohmann/json.hpp>

namespace clsim::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

class CheckCommand : public testing::Test {
protected:
  CheckCommand() {
    workspace.runShell("cp \"$PROJECT\"/tests/cases/{seeds,inputs}/*.cl "
                       "\"$PROJECT\"/examples/kernel-tests/kernels/sum.cl .");
  }

  json runForJson(const std::string& command) {
    return json::parse(workspace.runShell(command + " --format json").out);
  }

  /// Returns whether `clsim run` with the `replay` options of `finding` reproduces it.
  bool isReproduced(const json& finding) {
    std::string command = "clsim run " + finding["file"].get<std::string>();
    for (const json& arg : finding["replay"])
      command += " '" + arg.get<std::string>() + "'";
    return std::ranges::any_of(runForJson(command)["findings"], [&](const json& replayed) {
      return replayed["fingerprint"] == finding["fingerprint"];
    });
  }

  TempWorkspace workspace;
  const std::string strideArgs =
      " wrong_stride.cl --require 'global.x == width && global.y == height' --arg "
      "'picture=zeros:width*height' --arg width=any:1:9 --arg height=any:1:9 --runs 200";
};

TEST_F(CheckCommand, FindsEachSeedBugWithoutOptions) {
  for (const auto& [file, kernel, kind] :
       {std::tuple("barrier_in_both_branches", "open_gap", "barrier-divergence"),
        {"barrier_is_not_global", "tally", "data-race"},
        {"local_scalar_overwritten", "split", "data-race"},
        {"neighbour_in_local", "neighbour", "uninitialized"},
        {"neighbour_recurrence", "recur", "barrier-divergence"}}) {
    bool isFound = false;
    for (const json checkReport = runForJson(std::string("clsim check ") + file + ".cl");
         const json& finding : checkReport["findings"]) {
      isFound = isFound || (finding["kernel"] == kernel && finding["kind"] == kind);
      EXPECT_TRUE(isReproduced(finding)) << finding;
      if (finding["kernel"] == "open_gap_fixed" || finding["kernel"] == "split_fixed")
        EXPECT_EQ(finding["severity"], "warning");
    }
    EXPECT_TRUE(isFound) << file;
  }
}

TEST_F(CheckCommand, OutputIsIndependentOfThreadsAndSharding) {
  const ProcessResult unsharded =
      workspace.runShell("clsim check --threads 1 --engine interpreter" + strideArgs);
  EXPECT_EQ(unsharded.status, 1);
  EXPECT_TRUE(matchesSnapshot(unsharded.out, "tests/features/check/wrong_stride.txt"));
  EXPECT_EQ(workspace.runShell("clsim check --threads 5 --engine jit" + strideArgs).out, unsharded.out);
  const ProcessResult merged =
      workspace.runShell("for i in 1 2 3; do clsim check --shard $i/3" + strideArgs +
                         " > $i.json; done; rm *.cl; clsim merge 3.json 1.json 2.json");
  EXPECT_EQ(merged.out, unsharded.out) << merged.err;
  EXPECT_THAT(workspace.runShell("clsim merge 1.json 2.json").err, HasSubstr("shard 3/3 is missing"));
}

TEST_F(CheckCommand, MergeAcceptsVersionOneShards) {
  const json merged = runForJson("clsim merge \"$PROJECT\"/tests/features/check/shards-v1/*.json");
  EXPECT_EQ(merged["runs"], 200);
  EXPECT_EQ(merged["findings"][0]["severity"], "error");
}

TEST_F(CheckCommand, ReportsReplayableWrongValueFinding) {
  const std::string sumCommand =
      "clsim check sum.cl --reference sum_serially --global 12 --arg in=any:12:0:9 --runs 100";
  const json checkReport = runForJson(sumCommand);
  ASSERT_EQ(checkReport["findings"].size(), 1U);
  EXPECT_EQ(checkReport["findings"][0]["kind"], "wrong-value");
  EXPECT_TRUE(isReproduced(checkReport["findings"][0]));
  EXPECT_EQ(workspace.runShell(sumCommand + " --require '(local & local - 1) == 0'").status, 0);
}

TEST_F(CheckCommand, AcceptsSavedRunAsSeed) {
  workspace.runShell(
      "clsim run largest_value_has_no_bin.cl --global 32 --arg in=fill:32:7 --arg bins=zeros:16 "
      "--save a.clrun");
  const json checkReport = runForJson("clsim check a.clrun");
  ASSERT_FALSE(checkReport["findings"].empty());
  EXPECT_EQ(checkReport["findings"][0]["severity"], "warning");
  EXPECT_TRUE(isReproduced(checkReport["findings"][0]));
  EXPECT_EQ(workspace.runShell("clsim check a.clrun --arg in=any:32:0:1000001 --arg bins=zeros:16").status,
            1);
}

TEST_F(CheckCommand, EmitsFirstFindingAsTest) {
  workspace.runShell("clsim check --emit-test found.toml --save found.clrun" + strideArgs);
  EXPECT_EQ(workspace.runShell("clsim test found.toml").out, "1 passed, 0 failed\n");
  EXPECT_EQ(workspace.runShell("clsim replay found.clrun").status, 1);
}

TEST_F(CheckCommand, PropertyTestUsesReferenceAndExpectations) {
  workspace.writeFile("sum.toml", R"(source = "sum.cl"
kernel = "sum"
global = 6
args = { in = "any:6:0:9", out = "zeros:groups", partial = "local:local" }
[[test]]
name = "any group"
reference = "sum_serially"
[[test]]
name = "groups of two"
reference = "sum_serially"
local = 2
[[test]]
name = "always zero"
local = 2
expect = { out = [0, "*", "*"] })");
  const ProcessResult result = workspace.runShell("clsim test sum.toml");
  EXPECT_THAT(result.out,
              AllOf(HasSubstr("FAIL sum: any group"), HasSubstr("--local=3"),
                    HasSubstr("FAIL sum: always zero"), HasSubstr("does not compute what is expected"),
                    HasSubstr("1 passed, 2 failed")));
}

TEST_F(CheckCommand, HasNoVerdictIfNoLaunchCompletes) {
  workspace.writeFile("long.cl",
                      "kernel void k(global uint *a) { for (uint i = 0; i != 1; i += 2) *a += 1; }");
  const ProcessResult result =
      workspace.runShell("clsim check long.cl --global 1 --arg a=0 --max-steps 1000");
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.out, HasSubstr("no launch of 'k' completed"));
}

class CoverageFile : public testing::Test {
protected:
  CoverageFile() {
    workspace.writeFile("k.cl", R"(int twice(int x) {
  return 2 * x;
}
kernel void k(global int *a) {
  int i = get_global_id(0);
  if (i < 3)
    a[i] = twice(i) + twice(1);
  else if (i > 9)
    a[i] = 0;
}
kernel void idle(global int *a) {
  *a = 1;
})");
  }

  TempWorkspace workspace;
  const std::string expected =
      "TN:\nSF:k.cl\nBRDA:6,0,0,3\nBRDA:6,0,1,1\nBRDA:8,0,0,0\nBRDA:8,0,1,1\nBRF:4\nBRH:3\n"
      "DA:2,6\nDA:5,4\nDA:6,4\nDA:7,3\nDA:8,1\nDA:9,0\nDA:12,0\nLF:7\nLH:5\nend_of_record\n";
};

TEST_F(CoverageFile, IsWrittenByRun) {
  for (const std::string engine : {"interpreter", "jit"}) {
    workspace.runShell("clsim run k.cl --kernel k --global 4 --coverage k.info --engine " + engine);
    EXPECT_EQ(workspace.readFile("k.info"), expected);
  }
  EXPECT_THAT(workspace.runShell("clsim run k.cl --kernel k --global 4 --coverage k.cl").err,
              HasSubstr("is an input"));
}

TEST_F(CoverageFile, IsWrittenByTest) {
  workspace.writeFile(
      "k.toml", "source = 'k.cl'\nkernel = 'k'\n[[test]]\nglobal = 3\n[[test]]\nglobal = 1\noffset = 3\n");
  workspace.runShell("clsim test k.toml --coverage k.info");
  EXPECT_EQ(workspace.readFile("k.info"), expected);
}

TEST_F(CoverageFile, MergesAllProcessesOfExec) {
  workspace.writeFile("host.py", R"(import sys, pyopencl as cl
context = cl.create_some_context(False)
queue = cl.CommandQueue(context)
program = cl.Program(context, open("k.cl").read()).build()
program.k(queue, (int(sys.argv[1]),), None, cl.Buffer(context, 0, 64), global_offset=(int(sys.argv[2]),)).wait())");
  const ProcessResult result = workspace.runShell(
      "XDG_CACHE_HOME=$PWD/cache PYOPENCL_NO_CACHE=1 clsim exec --sources . --coverage k.info -- "
      "sh -c 'python3 host.py 3 0; python3 host.py 1 3'");
  EXPECT_EQ(workspace.readFile("k.info"), expected) << result.err;
}

} // namespace
} // namespace clsim::test
