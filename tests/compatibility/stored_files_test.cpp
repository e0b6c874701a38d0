// Files that a release wrote must give the same results in every later release. Each directory has the output
// of one release: 0.1.0/ of commit 398aec1, and 45eaf82/ of that commit. Never regenerate them.

#include "tests/support/support.hpp"
#include "tests/support/tools.hpp"

#include <nlohmann/json.hpp>

namespace clsim {
namespace {

using nlohmann::json;

class StoredFiles : public testing::Test {
protected:
  explicit StoredFiles(std::string release = "0.1.0") : release_(std::move(release)) {}

  ProcessResult runShell(const std::string& command) const {
    return workspace.runShell("cp \"$PROJECT\"/tests/compatibility/" + release_ + "/* . && " + command);
  }

  /// Expects the JSON output of `command` to match `expectedFile`, ignoring added keys and the text of
  /// messages and notes.
  void expectJson(const std::string& command, const std::string& expectedFile) const {
    const ProcessResult result = runShell(command + " --format json");
    ASSERT_EQ(result.err, "");
    const json actual = json::parse(result.out).flatten();
    const json expected = json::parse(workspace.readFile(expectedFile)).flatten();
    for (const auto& [key, value] : expected.items())
      if (key.find("/notes") == key.npos && !key.ends_with("/message"))
        EXPECT_EQ(actual.value(key, json("missing")), value) << key;
  }

  TempWorkspace workspace;

private:
  std::string release_;
};

TEST_F(StoredFiles, SavedRunsReplay) {
  expectJson("clsim replay weigh.clrun", "weigh.json");
  expectJson("clsim replay recur.clrun", "recur.json");
}

TEST_F(StoredFiles, DiffReadsRecording) {
  expectJson("clsim diff kernels.cl --kernel square --global 4 --local 2 --arg data=range:4:1 "
             "--against square.clrec",
             "square.json");
}

TEST_F(StoredFiles, ShardsMerge) {
  expectJson("clsim merge shard-1.json shard-2.json", "merged.json");
}

TEST_F(StoredFiles, ChoicesReplayTheirSchedule) {
  expectJson("clsim run kernels.cl --kernel recur --global 3 --local 1 --arg data=range:4:1 "
             "--choices v1:2,0,1:1x2,0x3,2",
             "choices.json");
}

TEST_F(StoredFiles, TestFilePasses) {
  const ProcessResult result = runShell("clsim test recur.toml");
  EXPECT_EQ(result.status, 0) << result.out;
  EXPECT_THAT(result.out, testing::HasSubstr("1 passed"));
}

TEST_F(StoredFiles, ProgramBinaryRuns) {
  workspace.writeFile("load.py", R"(
import numpy, pyopencl as cl, pyopencl.array
context = cl.create_some_context(False)
queue = cl.CommandQueue(context)
data = cl.array.arange(queue, 4, dtype=numpy.int32)
program = cl.Program(context, context.devices, [open("kernels.clbin", "rb").read()]).build()
program.square(queue, (4,), None, data.data)
print(data.get())
)");
  const ProcessResult result = runShell("PYOPENCL_NO_CACHE=1 clsim exec -- python3 load.py");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, "[0 1 4 9]\n");
}

class SecondRelease : public StoredFiles {
protected:
  SecondRelease() : StoredFiles("45eaf82") {}

  /// Expects the baseline to match `knownCount` findings, with no new finding and no stale entry.
  void expectBaselineMatches(const std::string& command, int knownCount) const {
    const ProcessResult result = runShell(command);
    EXPECT_EQ(result.status, 0) << result.err;
    const json report = json::parse(result.out);
    EXPECT_EQ(report["findings"], json::array());
    EXPECT_EQ(report["baseline"], json({{"known", knownCount}, {"stale", json::array()}}));
  }

  const std::string manyBugsCommand =
      "clsim run kernels.cl --kernel many_bugs --global 4 --local 4 --arg out=zeros:4 "
      "--arg table=zeros:4 --arg shared=zeros:4 --read-only table --barriers counting";
  const std::string messageArgs = " kernels.cl --kernel message --global 2 --local 1 --arg box=zeros:2 "
                                  "--arg out=zeros:1 --memory weak";
};

TEST_F(SecondRelease, FingerprintsAreUnchanged) {
  expectJson(manyBugsCommand, "run.json");
}

TEST_F(SecondRelease, BaselineOfRunMatches) {
  expectBaselineMatches(manyBugsCommand + " --baseline run.baseline --format json", 6);
}

TEST_F(SecondRelease, BaselinesOfExploreMatch) {
  expectBaselineMatches("clsim explore" + messageArgs + " --baseline message.baseline --format json", 2);
  expectBaselineMatches("clsim explore kernels.cl --kernel tickets --global 2 --local 1 --arg next=zeros:1 "
                        "--arg out=zeros:2 --baseline tickets.baseline --format json",
                        1);
  expectBaselineMatches("clsim merge explore-shard-?.json --baseline explore.baseline --format json", 1);
}

TEST_F(SecondRelease, BaselineOfCheckMatches) {
  expectBaselineMatches("clsim merge check-shard-?.json --baseline check.baseline --format json", 3);
}

TEST_F(SecondRelease, BaselineOfExecMatches) {
  expectBaselineMatches("PYOPENCL_NO_CACHE=1 clsim exec --baseline exec.baseline --format json --log "
                        "log.json -- python3 host.py "
                        "&& cat log.json",
                        4);
}

TEST_F(SecondRelease, ShardsOfExploreMerge) {
  expectJson("clsim merge explore-shard-?.json", "explore.json");
}

TEST_F(SecondRelease, ShardsOfCheckMerge) {
  expectJson("clsim merge check-shard-?.json", "check.json");
}

TEST_F(SecondRelease, ChoicesVersion2ReplayTheirReordering) {
  expectJson("clsim run" + messageArgs + " --choices=v2::0,1:0.0@0+1", "choices.json");
}

TEST_F(SecondRelease, SavedRunKeepsItsAdversarialSchedule) {
  expectJson("clsim replay adversarial.clrun", "adversarial.json");
}

TEST_F(SecondRelease, SavedRunOfSpirvReplays) {
  constexpr Tool kTranslator{"llvm-spirv", "compgen -c llvm-spirv"};
  CLSIM_NEEDS(kTranslator);
  expectJson("clsim replay module.clrun", "module.json");
}

} // namespace
} // namespace clsim
