// Every command and interface gives a launch the same fingerprints and the same exit status, in every format.
// CLSIM_FIRST_SEED selects other kernels.

#include "clsim/clsim.hpp"
#include "tests/support/seeded_bugs.hpp"
#include "tests/support/support.hpp"

#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace clsim::test {
namespace {

using nlohmann::json;
using testing::IsSupersetOf;

struct Verdict {
  int exitStatus = 0;
  std::set<std::string> fingerprints;

  friend bool operator==(const Verdict&, const Verdict&) = default;
  friend void PrintTo(const Verdict& verdict, std::ostream* stream) {
    *stream << "status " << verdict.exitStatus << ", " << testing::PrintToString(verdict.fingerprints);
  }
};

Verdict readJson(int exitStatus, const std::string& text) {
  const json report = json::parse(text);
  EXPECT_EQ(report["exit-status"], exitStatus);
  Verdict verdict{exitStatus};
  for (const json& finding : report["findings"])
    verdict.fingerprints.insert(finding["fingerprint"]);
  return verdict;
}

Verdict readSarif(int exitStatus, const std::string& text) {
  const json run = json::parse(text)["runs"][0];
  if (exitStatus != 1)
    EXPECT_EQ(run["invocations"][0]["executionSuccessful"], exitStatus == 0);
  Verdict verdict{exitStatus};
  for (const json& result : run["results"])
    verdict.fingerprints.insert(result["partialFingerprints"]["clsim/v1"]);
  return verdict;
}

class EveryInterface : public testing::TestWithParam<SeededBug>, protected TempWorkspace {
protected:
  EveryInterface() {
    const SeededBug& bug = *std::ranges::find(getSeededBugs(), GetParam().name, &SeededBug::name);
    launch =
        generateLaunch(getEnvironmentNumber("CLSIM_FIRST_SEED", 0) + (&bug - getSeededBugs().data()), bug);
    writeFile("k.cl", launch.source);
    const ProcessResult process = runShell("clsim run k.cl --save k.clrun --format json " + launch.options);
    expected = readJson(process.status, process.out);
  }

  /// Runs `command` in each format, and requires that they agree.
  Verdict runInEveryFormat(const std::string& command, const std::string& operands) {
    const auto runWithFormat = [&](const std::string& format) {
      SCOPED_TRACE(command);
      const bool usesLog = command.starts_with("exec");
      ProcessResult process = runShell(
          fmt::format("clsim {} --format {} {} {}", command, format, usesLog ? "--log log" : "", operands));
      return usesLog ? ProcessResult{process.status, readFile("log")} : process;
    };
    const ProcessResult asJson = runWithFormat("json");
    const ProcessResult asSarif = runWithFormat("sarif");
    const ProcessResult asText = runWithFormat("text");
    Verdict verdict = readJson(asJson.status, asJson.out);
    EXPECT_EQ(readSarif(asSarif.status, asSarif.out), verdict) << command;
    EXPECT_EQ(asText.status, verdict.exitStatus) << command;
    EXPECT_EQ(asText.out.find("no findings") != std::string::npos, verdict == Verdict()) << asText.out;
    return verdict;
  }

  GeneratedLaunch launch;
  Verdict expected;
};

TEST_P(EveryInterface, GivesSameVerdict) {
  SCOPED_TRACE(launch.options + "\n" + launch.source);
  ASSERT_EQ(expected.fingerprints.empty(), !GetParam().kind);
  EXPECT_EQ(runInEveryFormat("replay", "k.clrun"), expected);
  EXPECT_EQ(runInEveryFormat("exec " + launch.device,
                             "-- python3 \"$PROJECT/tests/simulator/verdict/launch_seeded.py\" k.cl " +
                                 launch.range),
            expected);

  // A search starts with that launch, and may find more.
  for (const char* command : {"explore --runs 3", "check --runs 3"}) {
    const Verdict verdict = runInEveryFormat(command, "k.cl " + launch.options);
    // `check` cannot distinguish an infinite loop from a large input, so it has no verdict.
    if (GetParam().kind == FindingKind::StepLimit && verdict == Verdict{3})
      continue;
    EXPECT_THAT(verdict.fingerprints, IsSupersetOf(expected.fingerprints)) << command;
    EXPECT_EQ(verdict.exitStatus, expected.exitStatus) << command;
  }

  const ProcessResult testProcess =
      runShell("clsim unpack k.clrun unpacked && clsim test unpacked --junit tests.xml");
  EXPECT_EQ(testProcess.status, expected.exitStatus) << testProcess.out << testProcess.err;
  EXPECT_EQ(readFile("tests.xml").find(R"(failures="0" errors="0")") != std::string::npos,
            testProcess.status == 0);

  const Report report = Kernel::fromFile(getPath("k.clrun")).run();
  std::set<std::string> fingerprints;
  for (const Finding& finding : report.result.findings)
    fingerprints.insert(finding.fingerprint());
  EXPECT_EQ(fingerprints, expected.fingerprints);
  EXPECT_EQ(report.isClean, expected.exitStatus == 0);

  writeFile("run.py",
            "import clsim, json\n"
            "report = clsim.run('k.clrun')\n"
            "print(json.dumps([report.is_clean, sorted({f.fingerprint for f in report.findings})]))\n");
  const ProcessResult python = runShell("PYTHONPATH=$PROJECT/api/python python3 -B run.py");
  EXPECT_EQ(json::parse(python.out), json({expected.exitStatus == 0, expected.fingerprints})) << python.err;
}

INSTANTIATE_TEST_SUITE_P(Seeded, EveryInterface,
                         testing::ValuesIn(getSeededBugs().begin(), getSeededBugs().end()),
                         testing::PrintToStringParamName());

} // namespace
} // namespace clsim::test
