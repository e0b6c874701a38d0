// Tests the parsing and execution of TOML kernel tests.

#include "features/kernel-tests/test_file.hpp"
#include "features/kernel-tests/test_runner.hpp"
#include "tests/support/support.hpp"

namespace clsim {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kKernels = R"(
kernel void twice(global float *out, global const float *in) { out[get_global_id(0)] = 2 * in[get_global_id(0)]; }
kernel void thrice(global float *out, global const float *in) { out[get_global_id(0)] = 3 * in[get_global_id(0)]; }
kernel void racy(global float *out, global const float *in) { out[0] += in[get_global_id(0)]; }
kernel void ticket(global int *out, global int *in) { out[get_global_id(0)] = atomic_inc(in); }
kernel void greet(global float *out, global const float *in) { if (get_global_id(0) == 0) printf("hi\n"); }
)";

constexpr const char* kDefaults = R"(source = "k.cl"
kernel = "twice"
global = 2
args = { out = "zeros:2", in = [0.05, 2] }
[[test]]
)";

class TestFile : public ::testing::Test {
protected:
  TestFile() { workspace.writeFile("k.cl", kKernels); }

  [[nodiscard]] std::vector<TestCase> parse(const std::string& keys) const {
    return parseTestFile(kDefaults + keys, workspace.getPath("t.toml"));
  }
  [[nodiscard]] std::string getErrorMessage(const std::string& keys) const {
    return getInputErrorMessage([&] { return parse(keys); });
  }
  /// Returns the failure details, or "passed".
  [[nodiscard]] std::string runAndDescribe(const std::string& keys) const {
    const TestVerdict verdict = TestRunner().runTest(parse(keys).at(0));
    return verdict.hasFailed() ? verdict.getDetails() : "passed";
  }

  TempWorkspace workspace;
};

TEST_F(TestFile, ErrorsIncludeLineAndSuggestion) {
  EXPECT_THAT(getErrorMessage("expcet = {}"),
              HasSubstr("t.toml:6: there is no key 'expcet' here; did you mean 'expect'?"));
  EXPECT_THAT(getErrorMessage("local_init = 'zero'"), HasSubstr("did you mean 'local-init'?"));
  EXPECT_THAT(getErrorMessage("findings = [{ kind = 'data-race', line = 3 }]"), HasSubstr("'lines'"));
  EXPECT_THAT(getErrorMessage("findings = [{ lines = [3] }]"), HasSubstr("needs a 'kind'"));
  EXPECT_THAT(getErrorMessage("allow = ['race']"), HasSubstr("no kind of finding 'race'"));
  EXPECT_THAT(getErrorMessage("\nwarp = 3"), HasSubstr("t.toml:7: warp: 3 is not a power of two"));
  EXPECT_THAT(getErrorMessage("expect = { out = [1, 'x'] }"), HasSubstr("'x' is not a number"));
  EXPECT_THAT(getErrorMessage("name = "), HasSubstr("t.toml:6:"));
  EXPECT_THAT(getInputErrorMessage([] { parseTestFile("source = 'k.cl'", "t.toml"); }),
              HasSubstr("no [[test]]"));
  EXPECT_THAT(getInputErrorMessage([] { parseTestFile("schema = 2\nnew = 1", "t.toml"); }),
              HasSubstr("newer clsim"));
}

TEST_F(TestFile, EmptyChecksListDisablesAllChecks) {
  EXPECT_THAT(runAndDescribe("kernel = 'racy'"), HasSubstr("data-race"));
  EXPECT_EQ(runAndDescribe("kernel = 'racy'\nchecks = []"), "passed");
  EXPECT_THAT(getErrorMessage("checks = ''"), HasSubstr("to check nothing, give 'none'"));
}

TEST_F(TestFile, RejectsDirectoryWithoutTests) {
  workspace.writeFile("pyproject.toml", "[project]\nname = 'x'");
  EXPECT_THAT(getInputErrorMessage([&] { loadTests(std::vector{workspace.getPath()}); }),
              HasSubstr("there are no tests"));
}

TEST_F(TestFile, ComparesValuesInBufferType) {
  EXPECT_EQ(runAndDescribe("expect = { out = [0.1, 4] }"), "passed");
  EXPECT_EQ(runAndDescribe("expect = { out = ['*', 4.003] }\ntolerance = 1e-3"), "passed");
  EXPECT_EQ(runAndDescribe("expect = { out = 'range:2:0.1:3.9' }"), "passed");
  EXPECT_THAT(runAndDescribe("expect = { out = ['*', 4.005] }\ntolerance = 1e-3"),
              AllOf(HasSubstr("out[1]: expected 4.005, actual 4\n"), HasSubstr("to reproduce: clsim run ")));
  EXPECT_THAT(runAndDescribe("expect = { out = [0.1] }"),
              HasSubstr("'out' has 2 values, but 1 was expected"));
  EXPECT_THAT(runAndDescribe("expect = { oot = [1] }"), HasSubstr("there is no buffer 'oot'"));
  EXPECT_THAT(
      runAndDescribe("args = { in = 'uninit:2' }\nallow = ['uninitialized']\nexpect = { out = [0, 0] }"),
      HasSubstr("expected 0, actual ?"));
}

TEST_F(TestFile, ChecksFindingsStatusAndPrintf) {
  EXPECT_EQ(runAndDescribe("kernel = 'racy'\nfindings = [{ kind = 'data-race', lines = [4] }]"), "passed");
  EXPECT_THAT(runAndDescribe("kernel = 'racy'"),
              AllOf(HasSubstr("unexpected data-race"), HasSubstr("k.cl:4:")));
  EXPECT_THAT(runAndDescribe("kernel = 'racy'\nfindings = [{ kind = 'data-race', lines = [4, 5] }]"),
              HasSubstr("on lines 4, 5 was not reported"));
  EXPECT_THAT(runAndDescribe("kernel = 'racy'\nfindings = [{ kind = 'data-race', severity = 'warning' }]"),
              HasSubstr("unexpected data-race"));
  EXPECT_THAT(runAndDescribe("status = 'deadlock'"), HasSubstr("expected deadlock, actual completed"));
  EXPECT_EQ(runAndDescribe("kernel = 'greet'\nprintf = \"hi\\n\""), "passed");
  EXPECT_THAT(runAndDescribe("kernel = 'greet'\nprintf = 'hi'"), HasSubstr("printf differs"));
}

TEST_F(TestFile, RunsUnderSeveralSchedulesByDefault) {
  const std::string atomicCounterKeys = "kernel = 'ticket'\nargs = { in = [0] }\nexpect = { out = [0, 1] }\n";
  EXPECT_THAT(runAndDescribe(atomicCounterKeys),
              AllOf(HasSubstr("under the reverse schedule"), HasSubstr("--schedule=reverse")));
  EXPECT_EQ(runAndDescribe(atomicCounterKeys + "schedule = 'forward'"), "passed");
}

TEST_F(TestFile, MatrixExpandsToOneTestPerCell) {
  std::vector<std::string> labels;
  for (const TestCase& test : parse("name = 'n'\nmatrix = { local = [1, [2, 1]], warp = [1, 32] }"))
    labels.push_back(test.getLabel());
  EXPECT_THAT(labels, ElementsAre("t: n, local=1, warp=1", "t: n, local=1, warp=32",
                                  "t: n, local=2,1, warp=1", "t: n, local=2,1, warp=32"));
}

TEST_F(TestFile, LaunchesShareBuffersByName) {
  EXPECT_EQ(
      runAndDescribe("expect = { out = ['*', 24], in = ['*', 12] }\n"
                     "launch = [{}, { kernel = 'thrice', args = { in = 'same:out', out = 'same:in' } }, {}]"),
      "passed");
  EXPECT_THAT(runAndDescribe("args = { spare = 1 }\nlaunch = [{}, {}]"),
              HasSubstr("no launch has a parameter 'spare'"));
}

TEST_F(TestFile, ComparesWithReferenceKernel) {
  EXPECT_EQ(
      runAndDescribe("reference = { kernel = 'thrice', args = { in = [0, 2] } }\nargs = { in = [0, 3] }"),
      "passed");
  EXPECT_THAT(runAndDescribe("reference = 'thrice'"), HasSubstr("out[1]: expected 6, actual 4"));
  EXPECT_THAT(runAndDescribe("reference = 'racy'"), HasSubstr("the reference 'racy' has an error"));
  EXPECT_THAT(runAndDescribe("reference = 'greet'"), HasSubstr("wrote no buffer"));
}

TEST_F(TestFile, UpdateWritesFilesOnlyFromCleanRuns) {
  const std::string keys = "expect = { out = '@out.csv' }\n";
  EXPECT_THAT(runAndDescribe(keys), HasSubstr("--update"));
  EXPECT_THAT(TestRunner().updateExpectedFiles(parse(keys + "kernel = 'racy'")), ElementsAre());
  EXPECT_THAT(TestRunner().updateExpectedFiles(parse(keys)), ElementsAre(workspace.getPath("out.csv")));
  EXPECT_EQ(workspace.readFile("out.csv"), "0.1\n4\n");
  EXPECT_EQ(runAndDescribe(keys), "passed");
  EXPECT_THAT(runAndDescribe(keys + "kernel = 'thrice'"), HasSubstr("differs in 2 of 2"));
}

} // namespace
} // namespace clsim
