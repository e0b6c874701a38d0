// Tests of verdicts that a TOML test file cannot express.

#include "tests/support/support.hpp"

#include <nlohmann/json.hpp>

namespace clsim {
namespace {

using testing::HasSubstr;
using testing::Not;

ProcessResult runInVerdictsDirectory(const std::string& command) {
  return TempWorkspace().runShell("cd \"$PROJECT\"/tests/cases/verdicts && " + command);
}

std::string summarizeExploration(const std::string& kernel) {
  const auto json =
      nlohmann::json::parse(runInVerdictsDirectory("clsim explore exchange_reads_stale_local.cl --global 2 "
                                                   "--local 1 --local-init stale --resident-groups 1 "
                                                   "--arg out=zeros:2 --format json --kernel " +
                                                   kernel)
                                .out);
  std::string text = json["exhaustive"] ? "exhaustive" : "sampled";
  for (const auto& outcome : json["outcomes"])
    text += " " + outcome["buffers"]["out"]["values"].dump();
  for (const auto& finding : json["findings"])
    text += " " + finding["kind"].get<std::string>();
  return text;
}

TEST(Verdicts, ExploreTriesEveryGroupOrderWithStaleLocalMemory) {
  EXPECT_EQ(summarizeExploration("swap_in"), "exhaustive [null,1] [2,null] uninitialized schedule-dependent");
  EXPECT_EQ(summarizeExploration("read_then_write"), summarizeExploration("swap_in"));
  EXPECT_EQ(summarizeExploration("swap_in_fixed"), "exhaustive [-1,-1]");
}

TEST(Verdicts, RejectsUndefinedExternVariable) {
  const ProcessResult constantResult = runInVerdictsDirectory("clsim run extern_constant.cl --global 4");
  EXPECT_EQ(constantResult.status, 2);
  EXPECT_THAT(constantResult.err, HasSubstr("extern_constant.cl:8:16: 'weights' is used, but never defined"));
  const ProcessResult globalResult =
      runInVerdictsDirectory("clsim run extern_global.cl --options -cl-std=CL2.0 --global 4");
  EXPECT_EQ(globalResult.status, 2);
  EXPECT_THAT(globalResult.err, HasSubstr("'bias'"));
}

TEST(Verdicts, RejectsOnlyKernelThatUsesUndefinedVariable) {
  const TempWorkspace workspace;
  workspace.writeFile("k.cl", "extern constant int far; constant int *constant near = &far;\n"
                              "kernel void reaches(global int *p) { *p = *near; }\n"
                              "kernel void apart(global int *p) { *p = 1; }");
  EXPECT_THAT(workspace.runShell("clsim run k.cl --global 1 --kernel reaches").err,
              HasSubstr("'far' is used"));
  EXPECT_EQ(workspace.runShell("clsim run k.cl --global 1 --kernel apart").status, 0);
}

TEST(Verdicts, AcceptsEmptyBuffer) {
  const TempWorkspace workspace;
  workspace.writeFile(
      "k.cl",
      "kernel void k(global int *result, global int *spare, int use) { *result = use ? *spare : 5; }");
  workspace.writeFile("k.sim", "k.cl\nk\n1 1 1\n1 1 1\n<size=4 fill=0 dump>\n<size=0 fill=0>\n<size=4> 0\n");
  const ProcessResult result = workspace.runShell(
      "clsim run k.sim --save k.clrun --html k.html --emit-test k.toml && clsim replay k.clrun "
      "--print all && clsim test k.toml");
  EXPECT_EQ(result.status, 0) << result.err << result.out;
  EXPECT_THAT(result.out, HasSubstr("result: int[1] = 5"));
  EXPECT_THAT(result.out, HasSubstr("spare: int[0]"));
  EXPECT_THAT(workspace.runShell("clsim run k.cl --global 1 --arg spare=empty --arg use=1").out,
              HasSubstr("'spare' has only 0 elements"));
}

TEST(Verdicts, RejectsTomlKeyWithTooManyParts) {
  const TempWorkspace workspace;
  std::string key = "a";
  for (int part = 0; part < 100'000; ++part)
    key += part % 2 == 0 ? ".a" : " . ',='";
  for (const std::string& line :
       {key + " = 1", "[" + key + "]", "t = { s = \"\"\"\n\"\"\", " + key + " = 1 }"}) {
    workspace.writeFile("deep.toml", line);
    const ProcessResult result = workspace.runShell("clsim test deep.toml");
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("at most 32 parts"));
  }
  workspace.writeFile("dots.toml", "# " + key + "\nsource = \"" + std::string(99, '.') + "\"");
  EXPECT_THAT(workspace.runShell("clsim test dots.toml").err, Not(HasSubstr("parts")));
}

TEST(Verdicts, FailedTestPrintsVerifiedFixIt) {
  const TempWorkspace workspace;
  workspace.writeFile("k.cl", "kernel void k(global int *p) {\n  p[get_global_id(0)] = 1;\n  printf(\"%d\", "
                              "p[get_global_id(0) ^ 1]);\n}\n");
  workspace.writeFile("k.toml", "[[test]]\nname = 'k'\nsource = 'k.cl'\nglobal = 2\nargs = { p = [0, 0] }\n");
  EXPECT_THAT(workspace.runShell("clsim test k.toml").out,
              HasSubstr("with that, the launch is clean under three schedules"));
}

} // namespace
} // namespace clsim
