// Tests check(): the input search, shrinking, requirements and launch expressions.

#include "features/check/check.hpp"

#include "simulator/parsing/parse_utils.hpp"
#include "simulator/request/launch_options.hpp"
#include "tests/support/launches.hpp"

namespace clsim::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::SizeIs;

struct CheckOutput : CommandResult, KernelCheckResult {
  [[nodiscard]] bool hasErrors() const { return containsError(findings); }
  [[nodiscard]] std::vector<std::string> getReplay() const {
    return witnesses.at(findings.at(0).witnessIndex).replay.value();
  }
};

CheckOutput checkSource(const std::string& source, std::string_view options,
                        const SearchBudget& limits = {}) {
  LaunchRequest request{.units = {{.fileName = "k.cl", .text = source}}};
  setOptions(request, splitShellArgs(options));
  CommandResult result;
  const KernelCheckResult checkResult = check(request, compileRequest(request), limits, {}, result);
  finalizeFindings(result);
  return {result, checkResult};
}

std::string joinNotes(const Finding& finding) {
  std::string text;
  for (const Note& note : finding.notes)
    text += note.text + "\n";
  return text;
}

constexpr const char* kEarlyReturnKernel = R"(kernel void k(global int *data, int n) {
  if (get_global_id(0) >= n) return;
  barrier(CLK_LOCAL_MEM_FENCE);
})";

TEST(Check, ShrinksFindingAndReportsItsCondition) {
  const CheckOutput output = checkSource(kEarlyReturnKernel, "--global 64 --local 16 --arg n=any:2:65");
  ASSERT_THAT(output.findings, SizeIs(1));
  EXPECT_EQ(output.findings[0].severity, Severity::Error);
  EXPECT_THAT(output.getReplay(), IsSupersetOf({"--global=64", "--local=16", "--arg=n=2"}));
  EXPECT_THAT(joinNotes(output.findings[0]),
              AllOf(HasSubstr("fails with n = 2"), HasSubstr("every multiple of 16")));
}

TEST(Check, SuggestedRequirementRemovesWarning) {
  const CheckOutput output = checkSource(kEarlyReturnKernel, "--global 64 --local 16");
  ASSERT_THAT(output.findings, SizeIs(1));
  EXPECT_EQ(output.findings[0].severity, Severity::Warning);
  const std::string notes = joinNotes(output.findings[0]);
  const std::size_t start = notes.find("--require");
  const std::string suggestedOption = notes.substr(start, notes.find('\n', start) - start);
  EXPECT_THAT(checkSource(kEarlyReturnKernel, "--global 64 --local 16 " + suggestedOption).findings,
              IsEmpty())
      << suggestedOption;
  EXPECT_TRUE(checkSource(kEarlyReturnKernel, "--global 64 --local 16 --require 'n <= global'").hasErrors());
}

TEST(Check, RunsOnlyLaunchesThatSatisfyRequirements) {
  const CheckOutput output = checkSource(R"(kernel void k(int w, int h, uint n) {
    __builtin_assume(w > 0 && h > 0 && (long)w * h == get_global_size(0) && n % 7 == 3 && n < 100 && get_local_size(0) % 3 == 0);
  })",
                                         "--require 'w > 0 && h > 0 && w * h == global' "
                                         "--require 'n % 7 == 3 && n < 100 && local % 3 == 0'",
                                         {.maxRunCount = 400});
  EXPECT_THAT(output.findings, IsEmpty());
  EXPECT_EQ(output.runCount, 400);
  EXPECT_GT(output.runCount, 2 * output.truncatedCount);
}

TEST(Check, SolvesComparisonsAndIndices) {
  for (const char* body :
       {"if (in[1] * 3 + 11 == 370379) out[9] = 0;", "if (in[0] >> 12 == 0x1234) out[9] = 0;",
        "switch (in[2]) { case 48879: out[9] = 0; }",
        "if (in[0] > 70000 && in[0] < 70010 && in[3] == in[0] - 5) out[9] = 0;"}) {
    const CheckOutput output =
        checkSource(std::string("kernel void k(global uint *in, global int *out) {") + body + "}",
                    "--global 1 --arg in=any:4 --arg out=zeros:1");
    EXPECT_TRUE(output.hasErrors()) << body;
  }
}

TEST(Check, ReplaysLargeBufferAsSparseChanges) {
  const CheckOutput output =
      checkSource("kernel void k(global int *in) { if (in[70000] == 4242) in[-1] = 0; }",
                  "--global 1 --arg in=any:100000");
  ASSERT_THAT(output.findings, SizeIs(1));
  EXPECT_THAT(output.getReplay(),
              Contains(testing::AnyOf("--arg=in=zeros:100000,[70000]=4242", "--arg=in=fill:100000:4242")));
}

TEST(Check, CombinesInputsWithSchedules) {
  const CheckOutput output =
      checkSource(R"(kernel void k(global int *next, global int *out, int n) {
    int ticket = atomic_inc(next);
    if (n == 5 && ticket != get_global_id(0)) out[4] = 1;
  })",
                  "--global 2 --local 1 --arg next=0 --arg out=zeros:1 --arg n=any:0:9");
  ASSERT_TRUE(output.hasErrors());
  EXPECT_THAT(output.getReplay(), AllOf(Contains("--arg=n=5"), Contains(HasSubstr("--schedule="))));
}

TEST(Check, TruncatesInfiniteLoopsAndHugeBuffers) {
  const CheckOutput output =
      checkSource(R"(kernel void k(global uint *out, global uint *open, uint n, uint step) {
    for (uint i = 0; i < n; i += step) out[0] += open[step];
  })",
                  "--global 1 --arg n=any --arg step=any --arg out=zeros:n");
  EXPECT_THAT(output.findings, IsEmpty());
  EXPECT_GT(output.truncatedCount, 0);
  EXPECT_TRUE(output.hasVerdict());
}

TEST(Check, ReportsDeadlockCausedByLocalSize) {
  const CheckOutput output = checkSource(R"(kernel void k(volatile global int *arrived) {
    atomic_inc(arrived);
    while (atomic_add(arrived, 0) < get_global_size(0)) {}
  })",
                                         "--global 32 --arg arrived=0", {.maxRunCount = 40});
  ASSERT_TRUE(output.hasErrors());
  EXPECT_EQ(output.findings[0].kind, FindingKind::Deadlock);
}

TEST(Check, ReportsUnreachedLines) {
  const CheckOutput output = checkSource("kernel void k(global int *out, int n) {\n"
                                         "  if (n < 0)\n"
                                         "    *out = 1;\n"
                                         "  *out = 2;\n"
                                         "}",
                                         "--global 1 --arg n=any:0:10");
  EXPECT_EQ(output.reached.size(), 2);
  EXPECT_THAT(output.unreached, testing::ElementsAre(SourceRange{"k.cl", 3, 1}));
}

TEST(Check, RejectsInvalidOptionsWithMessage) {
  for (const auto& [options, expectedMessage] : {std::pair("--arg data=any", "any:N"),
                                                 {"--arg n=any:5", "any:LO:HI"},
                                                 {"--arg n=any:5:5", "no range"},
                                                 {"--arg data=any:m", "'m' is neither a size nor"},
                                                 {"--require 'data > 0'", "'data' is neither"},
                                                 {"--require 'n = 4'", "write '=='"},
                                                 {"--require 'n < 3 && n > 5'", "found no launch"},
                                                 {"--global 10 --local 4", "does not divide"}})
    EXPECT_THAT(getInputErrorMessage([&, &args = options] { checkSource(kEarlyReturnKernel, args); }),
                HasSubstr(expectedMessage))
        << options;
}

TEST(Values, LengthsAcceptLaunchExpressions) {
  constexpr const char* kSource = "kernel void k(global int *a, local int *b, int2 size, uint n) {}";
  const auto makeLaunch = [&](const std::string& options) {
    return prepareSource(kSource, "--global 8,6 --local 4,2 --arg size=3,5 --arg n=4294967295 " + options)
        .launch;
  };
  const Launch launch = makeLaunch("--arg 'a=range:size.x*size.y+groups,[1]=9' --arg b=local:local.x+1");
  EXPECT_THAT(formatBufferValues(makeBufferViews(launch), "a"),
              AllOf(testing::StartsWith("0,9,2,"), testing::EndsWith(",20")));
  EXPECT_EQ(std::get<LocalArgument>(launch.arguments[1]).bytes, 20);
  EXPECT_EQ(getInputErrorMessage([&] { makeLaunch("--require 'n * n * n > n && -1 < global'"); }),
            "accepted");
  EXPECT_THAT(getInputErrorMessage([&] { makeLaunch("--require 'n <= global'"); }),
              HasSubstr("does not hold"));
  EXPECT_THAT(getInputErrorMessage([&] { makeLaunch("--arg a=zeros:size.x-3"); }),
              HasSubstr("evaluates to 0"));
  EXPECT_THAT(getInputErrorMessage([&] { makeLaunch("--arg a=zeros:2,[2]=1"); }), HasSubstr("past the end"));
  EXPECT_THAT(getInputErrorMessage([&] { makeLaunch("--arg a=any:4"); }), HasSubstr("clsim check"));
}

} // namespace
} // namespace clsim::test
