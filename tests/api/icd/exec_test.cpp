// End-to-end tests of `clsim exec` with C and PyOpenCL host programs.

#include "tests/support/support.hpp"

#include <nlohmann/json.hpp>

namespace clsim {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

class Exec : public testing::Test {
protected:
  /// Runs `command`, in which `sum` and `smooth` are the two example hosts, and $HOSTS is the directory of
  /// the others.
  ProcessResult runShell(const std::string& command) {
    return workspace.runShell(
        "export XDG_CACHE_HOME=$PWD/cache HOSTS=$PROJECT/tests/api/icd/hosts PATH=$PWD:$PATH\n"
        "ln -sf '" CLSIM_SUM_HOST "' sum; ln -sf \"$PROJECT/examples/hosts/smooth.py\" smooth\n" +
        command);
  }

  /// Sends SIGINT to `clsim exec` once its program has reached the OpenCL call that never returns.
  ProcessResult runAndInterrupt(const std::string& arguments) {
    return runShell(
        "set -m; clsim exec --max-steps 1000000000000 -- python3 \"$HOSTS/endless.py\" " + arguments +
        " > pid & until [ -s pid ]; do sleep 0.05; done\n"
        // The program does not catch SIGINT, so this shows that the ICD has installed its handler.
        "until grep -q '^SigCgt:.*[2367abef]$' /proc/$(cat pid)/status; do sleep 0.05; done\n"
        "kill -INT $!; wait $!");
  }

  TempWorkspace workspace;
};

TEST_F(Exec, ClinfoReportsOneGpuConfiguredByOptions) {
  // With --raw, clinfo overruns a buffer of its own on any platform, which ASan stops.
  const ProcessResult result = runShell("clsim exec --like nvidia -- clinfo | tr -s ' '");
  EXPECT_THAT(result.out, AllOf(HasSubstr("Number of platforms 1\n"), HasSubstr("Device Type GPU\n"),
                                HasSubstr("Local memory size 49152 "), Not(HasSubstr("error"))));
  EXPECT_EQ(result.err, "clsim: gap: the program launched no kernel\n"
                        "clsim: checked 0 kernels: no findings, but not everything was checked\n");
}

TEST_F(Exec, PresetReportsVendorSpecificProperties) {
  const auto runClinfo = [&](const std::string& preset) {
    const ProcessResult result = runShell("clsim exec --like " + preset + " -- clinfo | tr -s ' '");
    EXPECT_THAT(result.out, AllOf(HasSubstr("Device UUID"), Not(HasSubstr("error")))) << preset;
    return result.out;
  };
  EXPECT_THAT(runClinfo("nvidia-pascal"),
              AllOf(HasSubstr("Device Vendor NVIDIA Corporation\n"),
                    HasSubstr("Compute Capability (NV) 6.1\n"), Not(HasSubstr("cl_amd"))));
  EXPECT_THAT(runClinfo("amd-gcn"),
              AllOf(HasSubstr("Device Name gfx900\n"), HasSubstr("Wavefront width (AMD) 64\n"),
                    HasSubstr(" cl_amd_media_ops2")));
  EXPECT_THAT(runClinfo("intel"), AllOf(HasSubstr("Device Vendor ID 0x8086\n"),
                                        HasSubstr("Sub-group sizes (Intel) 8, 16, 32\n")));
  EXPECT_THAT(runClinfo("cpu"), AllOf(HasSubstr("Device Vendor clsim\n"), Not(HasSubstr("cl_intel"))));
}

TEST_F(Exec, UnsupportedBuildGivesNoVerdictEvenIfHostFallsBack) {
  const auto runWithStatement = [&](const std::string& statement) {
    return runShell("clsim exec --like amd-gcn -- python3 \"$HOSTS/fallback.py\" '" + statement + "'");
  };
  const ProcessResult unsupported = runWithStatement(R"(asm("v_nop"))");
  EXPECT_EQ(unsupported.out, "1\n");
  EXPECT_THAT(unsupported.err, HasSubstr("clsim does not simulate inline assembly"));
  EXPECT_EQ(unsupported.status, 3);
  // The second time, PyOpenCL loads its cached binary.
  for (int iteration = 0; iteration < 2; ++iteration) {
    const ProcessResult supported = runWithStatement("*o = amd_bfm(2u, 4u)");
    EXPECT_EQ(supported.out, "48\n");
    EXPECT_EQ(supported.status, 0) << supported.err;
  }
}

TEST_F(Exec, CorrectHostIsClean) {
  const ProcessResult result = runShell("clsim exec -- sum");
  EXPECT_EQ(result.out, "sum = 32640\n");
  EXPECT_THAT(result.err,
              testing::MatchesRegex(
                  "clsim:   [a-z]+ +[15] launch(es)? +[0-9.]+ s\nclsim: checked 1 kernel: no findings\n"));
  EXPECT_EQ(result.status, 0);
}

TEST_F(Exec, FindingIncludesSourceLineAndLaunch) {
  const ProcessResult result = runShell("clsim exec -- sum -DFORGET_BARRIER");
  EXPECT_THAT(result.err, AllOf(HasSubstr("program-1.cl:7:"), HasSubstr("partial[i] += partial[i + step];"),
                                HasSubstr("launch 1: kernel 'sum', global size 256, local size 64\n")));
  EXPECT_EQ(result.status, 1);
}

TEST_F(Exec, CommandLineOverridesEnvironmentOptions) {
  const ProcessResult result =
      runShell("CLSIM_OPTIONS='-D FORGET_BARRIER --warp=2 --assume-lockstep' clsim exec --warp 64 -- sum");
  EXPECT_EQ(result.out, "sum = 32640\n");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(runShell("CLSIM_OPTIONS='-D FORGET_BARRIER' clsim exec -- sum").status, 1);
}

TEST_F(Exec, ChildProcessesShareReportEvenIfProgramCrashes) {
  const ProcessResult result =
      runShell("clsim exec --log log.json --format json -DFORGET_BARRIER -- sh -c 'cd /; sum & sum; "
               "wait; kill -9 $$'");
  EXPECT_EQ(result.status, 128 + 9);
  const json findings = json::parse(workspace.readFile("log.json"))["findings"];
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0]["kind"], "data-race");
  EXPECT_EQ(findings[0]["launches"], 2);
  EXPECT_EQ(findings[0]["launch"],
            json::parse(R"({"kernel":"sum", "number":1, "global":[256], "local":[64], "offset":[0]})"));
}

TEST_F(Exec, SarifIsOnlyOutputOnStandardError) {
  const json result =
      json::parse(runShell("clsim exec --format sarif -- sum -DFORGET_BARRIER").err)["runs"][0]["results"][0];
  EXPECT_EQ(result["ruleId"], "data-race");
}

TEST_F(Exec, ProgramExitStatusTakesPrecedence) {
  EXPECT_EQ(runShell("clsim exec -- sh -c 'sum -DFORGET_BARRIER; exit 7'").status, 7);
}

TEST_F(Exec, StopOnErrorTerminatesAtFirstError) {
  const ProcessResult result = runShell("clsim exec --stop-on-error -- sum -DFORGET_BARRIER");
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(result.err, HasSubstr("checked 1 kernel: 1 error"));
  EXPECT_EQ(result.status, 1);
}

TEST_F(Exec, MisspelledOnlyKernelGivesNoVerdict) {
  const ProcessResult result = runShell("clsim exec --only-kernel summ -- sum -DFORGET_BARRIER");
  EXPECT_THAT(result.err,
              AllOf(HasSubstr("never launched 'summ'; the only one is 'sum'"), Not(HasSubstr("data-race"))));
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(runShell("clsim exec --only-kernel sum -- sum -DFORGET_BARRIER").status, 1);
}

TEST_F(Exec, CapturedLaunchReplaysWithoutHostProgram) {
  runShell("clsim exec --capture bad -- sum -DFORGET_BARRIER; clsim exec --capture none -- sum;"
           "clsim exec --capture all --capture-all -- sum");
  EXPECT_FALSE(workspace.hasFile("none/sum-1.clrun"));
  EXPECT_EQ(json::parse(runShell("clsim replay bad/sum-1.clrun --format json").out)["findings"][0]["kind"],
            "data-race");
  EXPECT_EQ(
      json::parse(runShell("clsim replay all/sum-1.clrun --format json").out)["buffers"]["sums"]["values"],
      json::parse("[2016, 6112, 10208, 14304]"));
}

TEST_F(Exec, RejectsInvalidInputBeforeProgramStarts) {
  for (const auto& [command, reason] : std::map<std::string, std::string>{
           {"clsim exec -- ./absent", "cannot run './absent': No such file"},
           {"clsim exec --log absent/log -- sum", "cannot write"},
           {"clsim exec --capture-all -- sum", "--capture-all needs --capture DIR"},
           {"CLSIM_OPTIONS='--global 4' clsim exec -- sum", "the host program sets it"},
           {"CLSIM_OPTIONS=--wrap=32 OCL_ICD_VENDORS='" CLSIM_VENDORS "' sum",
            "CLSIM_OPTIONS: there is no option '--wrap'"}}) {
    const ProcessResult result = runShell(command);
    EXPECT_THAT(result.err, HasSubstr(reason));
    EXPECT_EQ(result.out, "");
    EXPECT_EQ(result.status, 2) << command;
  }
}

TEST_F(Exec, StandaloneIcdWritesSummary) {
  const ProcessResult result =
      runShell("OCL_ICD_VENDORS='" CLSIM_VENDORS "' CLSIM_OPTIONS='--ignore data-race' sum -DFORGET_BARRIER");
  EXPECT_THAT(result.err, EndsWith("no findings, 1 suppressed\n"));
}

TEST_F(Exec, CorrectPyOpenClHostIsClean) {
  const ProcessResult result = runShell("clsim exec -- smooth");
  EXPECT_EQ(result.out, "0 0 0 1 0 5 0 10 0 10 0 5 0 1 0 0\n");
  EXPECT_THAT(result.err,
              testing::MatchesRegex(
                  "clsim:   [a-z]+ +[15] launch(es)? +[0-9.]+ s\nclsim: checked 1 kernel: no findings\n"));
}

TEST_F(Exec, PyOpenClFindingIsUnchangedWithCachedBinary) {
  const ProcessResult first = runShell("clsim exec -- smooth --in-place");
  EXPECT_THAT(first.err, AllOf(HasSubstr("[data-race]"), HasSubstr("in 5 launches, and changes results\n")));
  EXPECT_EQ(first.status, 1);
  const auto stripTimings = [](const std::string& text) { return text.substr(0, text.find("clsim:   ")); };
  EXPECT_EQ(stripTimings(runShell("clsim exec -- smooth --in-place").err), stripTimings(first.err));
}

TEST_F(Exec, PyOpenClAlgorithmsMatchNumPy) {
  const ProcessResult result =
      runShell("clsim exec --format json --log log -- python3 \"$HOSTS/algorithms.py\"");
  EXPECT_EQ(result.out, "all agree\n");
  // PyOpenCL's scan orders global memory accesses with a barrier that fences only local memory. Its second
  // level gets one buffer twice, once as `restrict`, and writes it.
  const json findings = json::parse(workspace.readFile("log"))["findings"];
  ASSERT_EQ(findings.size(), 2U);
  for (const json& finding : findings)
    EXPECT_THAT(finding.dump(),
                AllOf(HasSubstr("scan_lev"),
                      HasSubstr(finding["kind"] == "aliasing" ? "psc_partial_scan_buffer' is 'restrict'"
                                                              : "CLK_GLOBAL_MEM_FENCE")));
}

TEST_F(Exec, SigintStopsKernelUnderPython) {
  const ProcessResult result = runAndInterrupt("");
  EXPECT_THAT(result.err,
              AllOf(HasSubstr("interrupted in launch 1: kernel 'count'"), HasSubstr("\n  group 0: ")));
  EXPECT_EQ(result.status, 130);
}

TEST_F(Exec, SigintStopsWaitForUnsetUserEvent) {
  const ProcessResult result = runAndInterrupt("wait");
  EXPECT_THAT(result.err, HasSubstr("a user event whose status was never set"));
  EXPECT_EQ(result.status, 130);
}

} // namespace
} // namespace clsim
