// No command reports a clean verdict, or a finding without effect, unless its runs established that.

#include "tests/support/support.hpp"
#include "tests/support/tools.hpp"

#include <nlohmann/json.hpp>

namespace clsim {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kKernels = R"(
kernel void wrong(global int *out) { out[get_global_id(0)] = 1; }
kernel void right(global int *out) { out[get_global_id(0)] = 2; }
kernel void overrun(global int *out) { out[get_global_id(0)] = 2; out[get_global_id(0) + 4] = 2; }
kernel void spin(global volatile int *flag) { while (flag[0] == 0) {} }
kernel void race_in_later_groups(global int *out) {
  local int tile[64];
  int i = get_local_id(0);
  tile[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  tile[i] = i;
  int value = tile[63 - i];
  out[get_global_id(0)] = get_group_id(0) >= 2 ? value : 0;
}
kernel void diverge(global int *out) {
  if (get_local_id(0) == 0)
    return;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = 1;
}
kernel void find_minimum(global uint *out) { atomic_min(out, get_global_id(0) == 3 ? 0 : get_global_id(0)); }
kernel void add_misaligned(global char *out) { atomic_add((global int *)(out + get_global_id(0) % 2), 0x7fffff80); }
)";

const std::string kWrongLaunch = " k.cl --kernel wrong --global 4 --arg out=zeros:4 ";
const std::string kRacyLaunch = " k.cl --kernel race_in_later_groups --local 64 ";

class Gaps : public testing::Test, protected TempWorkspace {
protected:
  Gaps() { writeFile("k.cl", kKernels); }

  [[nodiscard]] json runJson(const std::string& command) const {
    const ProcessResult process = runShell("clsim " + command + " --format json");
    json report = json::parse(process.out);
    EXPECT_EQ(report["exit-status"], process.status);
    return report;
  }
};

std::vector<std::string> getGapKinds(const json& report) {
  std::vector<std::string> kinds;
  for (const json& gap : report["gaps"])
    kinds.push_back(gap["kind"]);
  return kinds;
}

TEST_F(Gaps, FullyCheckedLaunchHasNone) {
  EXPECT_THAT(getGapKinds(runJson("run" + kWrongLaunch)), IsEmpty());
}

TEST_F(Gaps, FaultyReferenceGivesNoVerdict) {
  for (const std::string command : {"run", "check"}) {
    const json report = runJson(command + kWrongLaunch + "--reference overrun");
    EXPECT_THAT(getGapKinds(report), Contains("faulty-reference")) << command;
    EXPECT_EQ(report["exit-status"], 3) << command;
  }
}

TEST_F(Gaps, UnfinishedLaunchGivesNoVerdictWithAnyChecks) {
  for (const std::string command : {"run", "explore", "check"})
    EXPECT_EQ(runJson(command +
                      " k.cl --kernel spin --global 1 --arg flag=zeros:1 --checks data-race")["exit-status"],
              3)
        << command;
}

TEST_F(Gaps, InferredSizesQualifyCleanVerdict) {
  for (const std::string command : {"run", "explore", "check"}) {
    const std::string launch = command + " k.cl --kernel right --global 4";
    const json report = runJson(launch);
    EXPECT_THAT(getGapKinds(report), Contains("guessed-length")) << command;
    EXPECT_EQ(report["exit-status"], 0);
    EXPECT_THAT(runShell("clsim " + launch).out,
                testing::EndsWith("no findings, but not everything was checked\n"));
  }
}

TEST_F(Gaps, RunWithoutVerdictLeavesBaselineUnchanged) {
  const std::string baseline = "clsim-baseline 1\nspin data-race error 0123456789abcdef\n";
  writeFile("known", baseline);
  EXPECT_EQ(runShell("clsim run k.cl --kernel spin --global 1 --arg flag=zeros:1 --checks data-race "
                     "--write-baseline known")
                .status,
            3);
  EXPECT_EQ(readFile("known"), baseline);
}

TEST_F(Gaps, SarifIsWrittenForAnUnsupportedKernel) {
  writeFile("assembly.cl", "kernel void k(void) { asm(\"exit;\"); }");
  const ProcessResult process = runShell("clsim run assembly.cl --global 1 --format sarif");
  EXPECT_EQ(process.status, 3);
  EXPECT_EQ(json::parse(process.out)["runs"][0]["invocations"][0]["executionSuccessful"], false);
}

TEST_F(Gaps, WrongValueCanBeIgnoredAndEmittedAsTest) {
  const std::string launch = kWrongLaunch + "--reference right ";
  EXPECT_EQ(runJson("run" + launch + "--ignore wrong-value")["exit-status"], 0);
  for (const std::string command : {"run", "check"}) {
    EXPECT_EQ(runJson(command + launch + "--emit-test " + command + ".toml")["exit-status"], 1);
    EXPECT_THAT(readFile(command + ".toml"), AllOf(HasSubstr("reference"), HasSubstr("wrong-value")));
    EXPECT_EQ(runShell("clsim test " + command + ".toml").status, 0);
  }
}

TEST_F(Gaps, DiffAppliesTheBaselineAndWritesThePatch) {
  CLSIM_NEEDS(kPocl);
  const std::string launch = kRacyLaunch + "--global 64 --arg out=zeros:64 ";
  runShell("clsim run" + launch + "--patch run.patch; clsim run" + launch + "--write-baseline known");
  EXPECT_EQ(runShell("clsim diff" + launch + "--device portable --baseline known").status, 0);
  EXPECT_EQ(runShell("clsim diff" + launch + "--device portable --patch diff.patch").status, 1);
  EXPECT_THAT(readFile("diff.patch"), AllOf(HasSubstr("barrier"), readFile("run.patch")));
}

using Effects = Gaps;

TEST_F(Effects, AreMeasuredOnEveryGroup) {
  EXPECT_EQ(runJson("run" + kRacyLaunch + "--global 1024 --arg out=zeros:1024")["findings"][0]["effect"],
            "changes-results");
  EXPECT_EQ(runJson("run" + kRacyLaunch + "--global 128 --arg out=zeros:128")["findings"][0]["effect"],
            "none-seen");
}

TEST_F(Effects, AreUnknownIfTheLaunchDoesNotFinish) {
  EXPECT_EQ(runJson("run k.cl --kernel diverge --global 16 --local 4")["findings"][0]["effect"], "unknown");
}

TEST_F(Effects, DoNotDependOnTheEngine) {
  for (const std::string kernel :
       {"diverge", "find_minimum --arg out=uninit:1", "add_misaligned --arg out=zeros:8"}) {
    const std::string command = "run k.cl --global 16 --local 4 --schedule reverse --kernel " + kernel;
    EXPECT_EQ(runJson(command + " --engine jit"), runJson(command + " --engine interpreter")) << kernel;
  }
}

TEST_F(Effects, FixItNoteStatesWhetherFullLaunchWasVerified) {
  const auto getText = [&](const std::string& size) {
    return runShell("clsim run" + kRacyLaunch + "--print none --global " + size + " --arg out=zeros:" + size)
        .out;
  };
  EXPECT_THAT(getText("1024"), HasSubstr("with that, the launch is clean under three schedules"));
  EXPECT_THAT(getText("131072"), HasSubstr("with that, a part of the launch is clean under three schedules"));
}

} // namespace
} // namespace clsim
