// Tests the workflows for large host programs: baselines, suppressions, source mapping, captures and
// shrinking.

#include "tests/support/support.hpp"

#include <nlohmann/json.hpp>

namespace clsim {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class LargePrograms : public testing::Test {
protected:
  ProcessResult runExec(const std::string& options, const std::string& kernels) {
    return workspace.runShell("XDG_CACHE_HOME=$PWD/cache clsim exec " + options +
                              " -- python3 \"$PROJECT/tests/api/icd/hosts/variants.py\" " + kernels);
  }

  json runAndParseLog(const std::string& options, const std::string& kernels) {
    runExec("--log log " + options, kernels);
    return json::parse(workspace.readFile("log"));
  }

  TempWorkspace workspace;
};

TEST_F(LargePrograms, BaselineMatchesMovedCodeButNotNewFindings) {
  runExec("--write-baseline base", "known");
  EXPECT_TRUE(matchesSnapshot(workspace.readFile("base"), "tests/api/icd/samples/format-1.baseline"));
  EXPECT_EQ(runExec("--baseline base", "clean known:moved").status, 0);
  const ProcessResult newFindingRun = runExec("--baseline base", "known fresh");
  EXPECT_EQ(newFindingRun.status, 1);
  EXPECT_THAT(newFindingRun.err, AllOf(HasSubstr("kernel 'fresh'"), Not(HasSubstr("kernel 'known'")),
                                       HasSubstr("1 in the baseline")));
  EXPECT_THAT(runExec("--baseline base", "clean").err,
              HasSubstr("1 entry of the baseline no longer matches"));
  workspace.writeFile("bad", "clsim-baseline 1\n<<<<<<< HEAD\n");
  EXPECT_THAT(runExec("--baseline bad", "clean").err, HasSubstr("bad:2: "));
}

TEST_F(LargePrograms, PathsFromAppliesToLaterOptions) {
  runExec("--write-baseline base", "known");
  workspace.writeFile("ci/settings/known", workspace.readFile("base"));
  const ProcessResult result =
      runExec("--html here.html --paths-from ci --log log --paths-from settings --baseline known "
              "--stop-on-error -D A -D B",
              "known");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(workspace.readFile("ci/log"), HasSubstr("1 in the baseline"));
  EXPECT_THAT(workspace.readFile("here.html"), HasSubstr("<html"));
}

TEST_F(LargePrograms, SuppressionMatchesByKernelName) {
  EXPECT_EQ(runExec("--ignore data-race:@known", "clean known").status, 0);
  const ProcessResult newFindingRun = runExec("--ignore data-race:@known", "fresh");
  EXPECT_EQ(newFindingRun.status, 1);
  EXPECT_THAT(newFindingRun.err, HasSubstr("'data-race:@known' matched nothing"));
}

TEST_F(LargePrograms, ProgramVariantsShareOneFindingAndCaptureLimit) {
  const json report = runAndParseLog("--format json --capture runs --capture-limit 2",
                                     "flags:int flags:float flags:int flags:float");
  ASSERT_EQ(report["findings"].size(), 1U);
  EXPECT_EQ(report["findings"][0]["launches"], 4);
  EXPECT_EQ(report["launches"]["flags"], 4);
  EXPECT_EQ(workspace.runShell("ls runs").out, "flags-1.clrun\nflags-2.clrun\n");
}

TEST_F(LargePrograms, FindingsAndPatchesReferToProjectFiles) {
  workspace.writeFile(
      "src/my flags.cl",
      "/* Its licence. */\r\nkernel void flags(global int *p) {\r\n\tint i = get_local_id(0);\r\n"
      "\tp[i] = 1; // each its own\r\n\tbarrier(CLK_LOCAL_MEM_FENCE);\r\n\tif (i == 0) p[8] = p[7];\r\n}");
  const json result =
      runAndParseLog("--format sarif --sources src --patch fix", "flags:int")["runs"][0]["results"][0];
  EXPECT_EQ(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "src/my%20flags.cl");
  EXPECT_EQ(result["locations"][0]["physicalLocation"]["region"]["startLine"], 6);
  EXPECT_EQ(result["partialFingerprints"]["clsim/v1"].get<std::string>().size(), 16U);
  EXPECT_EQ(workspace.runShell("patch --binary -p0 --fuzz=0 < fix").status, 0) << workspace.readFile("fix");
  EXPECT_THAT(workspace.readFile("src/my flags.cl"),
              HasSubstr("CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\r\n"));
}

TEST_F(LargePrograms, TooFewLaunchesOrUnwritableLogIsNotClean) {
  EXPECT_EQ(runExec("--min-launches 2", "clean clean").status, 0);
  EXPECT_EQ(runExec("--min-launches 3 --format sarif --log log", "clean clean").status, 3);
  EXPECT_EQ(json::parse(workspace.readFile("log"))["runs"][0]["invocations"][0]["executionSuccessful"],
            false);
  EXPECT_EQ(runExec("--log /dev/full", "clean").status, 2);
}

TEST_F(LargePrograms, ShrunkLaunchKeepsPartialWorkGroupAndUnpacksToTest) {
  workspace.writeFile("inc/one.h", "#define ONE 1.0f\n");
  workspace.writeFile("k.cl",
                      "#include <one.h>\nkernel void k(global float* a, global int* unused, int n) {\n  "
                      "a[get_global_id(0)] += ONE;\n}\n");
  const ProcessResult shrunk =
      workspace.runShell("clsim shrink k.cl -I inc --global 100032 --local 64 --arg a=range:100000 "
                         "--arg unused=zeros:99999 --arg n=100000 --save small.clrun");
  EXPECT_THAT(shrunk.out, AllOf(HasSubstr(" in 1 group, "), HasSubstr("[out-of-bounds]")));
  EXPECT_EQ(workspace.runShell("rm -r inc k.cl; clsim unpack small.clrun bug && clsim test bug").status, 1);
  EXPECT_EQ(workspace.runShell("clsim unpack small.clrun bug").status, 2);
  workspace.runShell("sed -i 's/  a\\[/  if (get_global_id(0) < n) a[/' bug/k.cl");
  const ProcessResult fixed =
      workspace.runShell("clsim test bug && clsim replay small.clrun --source bug/k.cl");
  EXPECT_EQ(fixed.status, 0) << fixed.out << fixed.err;
}

TEST_F(LargePrograms, StructsRoundTripThroughNumPy) {
  workspace.writeFile(
      "k.cl", "typedef struct { char shape; float2 at; short w[2000]; } R;\n"
              "kernel void k(global R* r) { r[1].shape += 3; r[1].at.y += 0.5f; r[1].w[1999] -= 7; }\n");
  const ProcessResult result =
      workspace.runShell("clsim run k.cl --global 1 --arg r=zeros:2 --out r=a.npy --print none &&\n"
                         "clsim run k.cl --global 1 --arg r=@a.npy --out r=b.npy --print none &&\n"
                         "python3 -c \"import numpy; r = numpy.load('b.npy')[1]; "
                         "print(r['shape'], r['at'][1], r['w'][1999])\"");
  EXPECT_THAT(result.out, HasSubstr("6 1.0 -14\n")) << result.err;
}

} // namespace
} // namespace clsim
