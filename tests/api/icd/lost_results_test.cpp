// Tests that the report for a host program loses no finding, and overwrites none of the user's existing data.

#include "tests/support/support.hpp"

#include <nlohmann/json.hpp>

namespace clsim {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

class HostReport : public testing::Test, protected TempWorkspace {
protected:
  /// Runs `command`, in which `sum` is the example host, and $HOSTS is the directory of the others.
  ProcessResult runWithHosts(const std::string& command) const {
    return runShell("HOSTS=$PROJECT/tests/api/icd/hosts PATH=$PWD:$PATH; ln -sf '" CLSIM_SUM_HOST "' sum\n" +
                    command);
  }
};

TEST_F(HostReport, LostJournalIsNotClean) {
  for (const std::string mode : {"no-descriptors", "deleted-journal", "full-disk"}) {
    writeFile("known", "clsim-baseline 1\nracy data-race error 0123456789abcdef\n");
    const ProcessResult result =
        runWithHosts("clsim exec --write-baseline known -- python3 $HOSTS/lose_results.py " + mode);
    EXPECT_THAT(result.status, testing::AnyOf(1, 3)) << mode;
    EXPECT_THAT(result.err, Not(HasSubstr("no findings"))) << mode;
    EXPECT_THAT(readFile("known"), HasSubstr("racy data-race")) << mode;
  }
}

TEST_F(HostReport, UnfinishedProcessGivesNoVerdict) {
  for (const std::string mode : {"killed-in-launch", "killed-worker", "detached-worker"}) {
    const ProcessResult result = runWithHosts(
        "clsim exec --max-steps 1000000000000 -- sh -c \"python3 $HOSTS/lose_results.py " + mode +
        "; true\" > worker\n"
        "status=$?; xargs -r kill < worker; exit $status");
    EXPECT_EQ(result.status, 3) << mode;
    EXPECT_THAT(result.err, HasSubstr("no verdict")) << mode;
  }
}

TEST_F(HostReport, FailingHostGivesNoVerdict) {
  const ProcessResult result = runWithHosts("clsim exec -- sh -c 'sum; exit 7'");
  EXPECT_EQ(result.status, 7);
  EXPECT_THAT(result.err, EndsWith("no verdict\n"));
}

TEST_F(HostReport, UnwritableReportIsError) {
  for (const std::string output :
       {"--log /dev/full", "--format json --log /dev/full", "--html /dev/full", "--write-baseline /dev/full"})
    EXPECT_EQ(runWithHosts("clsim exec " + output + " -- sum").status, 2) << output;
  EXPECT_EQ(runWithHosts("clsim exec --format json -- sum 2> /dev/full").status, 2);
}

TEST_F(HostReport, DetectsEffectThatOnlyLaterLaunchesHave) {
  runWithHosts("clsim exec --format json --log log -- python3 $HOSTS/lose_results.py later-effect");
  EXPECT_EQ(json::parse(readFile("log"))["findings"][0]["effect"], "changes-results");
}

TEST_F(HostReport, ProcessesAppendToSharedLogAndBaseline) {
  runWithHosts("export OCL_ICD_VENDORS='" CLSIM_VENDORS "' CLSIM_OPTIONS='--log log --write-baseline known'\n"
               "sum -DFORGET_BARRIER; sum # Without clsim exec.");
  EXPECT_THAT(readFile("log"), HasSubstr("[data-race]"));
  EXPECT_THAT(readFile("known"), HasSubstr("sum data-race"));
}

TEST_F(HostReport, LogIsUnchangedIfProgramCannotStart) {
  writeFile("log", "previous");
  EXPECT_EQ(runWithHosts("clsim exec --format sarif --log log -- ./absent").status, 2);
  EXPECT_EQ(readFile("log"), "previous");
}

TEST_F(HostReport, LaterRunKeepsEarlierCaptures) {
  runWithHosts(
      "clsim exec --capture runs -- sum -DFORGET_BARRIER; clsim exec --capture runs --capture-all -- sum");
  EXPECT_EQ(runWithHosts("clsim replay runs/sum-1.clrun").status, 1);
  EXPECT_EQ(runWithHosts("clsim replay runs/sum-1-2.clrun").status, 0);
}

TEST_F(HostReport, IncludesOnlyHostLinesThatFindingsReference) {
  runWithHosts(
      "{ echo '// UNRELATED'; cat \"$PROJECT/examples/hosts/sum.c\"; } > app.c; ${CC:-cc} -g app.c -o "
      "app -lOpenCL");
  EXPECT_EQ(runWithHosts("clsim exec --format json --log log --html page -- ./app -DFORGET_BARRIER").status,
            1);
  for (const char* output : {"log", "page"})
    EXPECT_THAT(readFile(output), AllOf(HasSubstr("clEnqueueNDRangeKernel"), Not(HasSubstr("UNRELATED"))))
        << output;
}

TEST_F(HostReport, FailedBuildFingerprintIsIndependentOfBuildOrder) {
  runWithHosts("clsim exec --write-baseline known -- python3 $HOSTS/probe_feature.py 0");
  EXPECT_THAT(readFile("known"), HasSubstr("# clBuildProgram"));
  EXPECT_THAT(runWithHosts("clsim exec --baseline known -- python3 $HOSTS/probe_feature.py 2").err,
              HasSubstr("no findings, 1 in the baseline"));
}

class ProgramBinary : public HostReport {
protected:
  ProgramBinary() {
    writeFile("kernels/fill.cl",
              "#include \"value.h\"\nkernel void fill(global int *out) { *out = VALUE; }\n");
    writeFile("kernels/value.h", "#define VALUE 1\n");
  }
};

TEST_F(ProgramBinary, ReloadsChangedHeaderFromClsimIncludeDirectory) {
  const std::string command = "clsim exec -I kernels -- python3 $HOSTS/cache_binary.py";
  EXPECT_EQ(runWithHosts(command).out, "1\n");
  writeFile("kernels/value.h", "#define VALUE 2\n");
  EXPECT_EQ(runWithHosts(command).out, "2\n");
}

TEST_F(ProgramBinary, SavedWithSourcesOptionLoadsWithoutIt) {
  const std::string host = " -- python3 $HOSTS/cache_binary.py -I$PWD/kernels";
  EXPECT_EQ(runWithHosts("clsim exec --sources kernels" + host).out, "1\n");
  EXPECT_EQ(runWithHosts("clsim exec" + host).out, "1\n");
}

} // namespace
} // namespace clsim
