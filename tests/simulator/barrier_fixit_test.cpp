// Tests where the fix-it for a data race inserts a barrier, and when none is offered.

#include "simulator/triage/triage.hpp"

#include "simulator/fixits/editable_source.hpp"
#include "tests/support/launches.hpp"

#include <gmock/gmock.h>

namespace clsim::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kKernelPrefix =
    "__kernel void f(__global int *g) {\n__local int l[8];\nint i = get_global_id(0);\n";

CommandResult triageKernel(const std::string& body, std::string_view options = "--global 8 --local 8") {
  CommandResult result = runAndFinalize(prepareSource(kKernelPrefix + body + "}\n", options));
  EXPECT_TRUE(containsError(result.findings));
  return result;
}

/// Returns the barrier fix-its for the launch's races, as "LINE: TEXT".
std::vector<std::string> getBarrierFixIts(const std::string& body,
                                          std::string_view options = "--global 8 --local 8") {
  const CommandResult result = triageKernel(body, options);
  std::vector<std::string> fixIts;
  for (const Finding& finding : result.findings)
    for (const Note& note : finding.notes)
      if (finding.kind == FindingKind::DataRace && note.text.starts_with("put 'barrier") && note.source)
        fixIts.push_back(std::to_string(note.source->range.line) + ": " + note.text);
  return fixIts;
}

TEST(BarrierFixIt, IsInsertedBetweenWriteAndRead) {
  EXPECT_THAT(getBarrierFixIts("l[i] = i;\ng[i] = l[7 - i];\n"),
              ElementsAre(HasSubstr("5: put 'barrier(CLK_LOCAL_MEM_FENCE);'")));
}

TEST(BarrierFixIt, IsInsertedOutsideBranch) {
  EXPECT_THAT(getBarrierFixIts("l[i] = i;\nif (i == 7) {\n  g[0] = l[0];\n}\n"),
              ElementsAre(HasSubstr("5: ")));
  EXPECT_THAT(getBarrierFixIts("l[i] = i;\nif (i == 7)\n  g[0] = l[0];\n"), ElementsAre(HasSubstr("5: ")));
}

TEST(BarrierFixIt, SeparatesLoopIterations) {
  EXPECT_THAT(getBarrierFixIts("for (int t = 0; t < 3; t++) {\n  l[i] = t;\n  barrier(CLK_LOCAL_MEM_FENCE);\n"
                               "  g[i] += l[7 - i];\n}\n"),
              ElementsAre(HasSubstr("7: put 'barrier(CLK_LOCAL_MEM_FENCE);' after this line")));
}

TEST(BarrierFixIt, NamesStatementWhenLineHasSeveral) {
  EXPECT_THAT(getBarrierFixIts("l[i] = i; g[i] = l[7 - i];\n"),
              ElementsAre(HasSubstr("before this statement")));
  EXPECT_THAT(getBarrierFixIts("for (int s = 4; s > 0; s /= 2) { if (i < s) g[i] += g[i + s]; }\n"),
              ElementsAre(HasSubstr("after this statement")));
}

TEST(BarrierFixIt, AddsBracesToUnbracedLoopBody) {
  const std::string loop = "for (int s = 4; s > 0; s /= 2)";
  const auto applyFixIt = [&](const std::string& body) {
    EXPECT_THAT(getBarrierFixIts(loop + body),
                ElementsAre(HasSubstr("inside new braces around the loop's body")));
    const Edits edits = triageKernel(loop + body).findings.at(0).fixIt.edits;
    const std::string start = kKernelPrefix + loop;
    return applyEdits(edits.at(0).file, start + body, edits).substr(start.size());
  };
  EXPECT_EQ(
      applyFixIt(" // halve\n  if (i < s)\n    g[i] += g[i + s]; // add\n"),
      " // halve\n{\n  if (i < s)\n    g[i] += g[i + s]; // add\n  barrier(CLK_GLOBAL_MEM_FENCE);\n}\n");
  EXPECT_EQ(applyFixIt(" if (i < s) g[i] += g[i + s];\n"),
            " { if (i < s) g[i] += g[i + s]; barrier(CLK_GLOBAL_MEM_FENCE); }\n");
}

TEST(BarrierFixIt, IsOmittedWhenNoBarrierFixesRace) {
  EXPECT_THAT(getBarrierFixIts("g[i] = g[i + 1];\n"), ElementsAre());
  EXPECT_THAT(getBarrierFixIts("if (i > 5) return;\nl[i] = i;\ng[i] = l[5 - i];\n"), ElementsAre());
  EXPECT_THAT(getBarrierFixIts("int next = g[i + 1];\ng[i] = next;\n", "--global 8 --local 4"),
              ElementsAre());
}

} // namespace
} // namespace clsim::test
