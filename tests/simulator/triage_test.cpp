// Tests the fix-its, effects, fingerprints and deduplication of findings.

#include "simulator/fixits/editable_source.hpp"
#include "tests/support/launches.hpp"

#include <gmock/gmock.h>
#include <set>

namespace clsim::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view kEightItemLaunch = "--global 8 --local 8 --arg g=range:8 --arg n=8";

std::string makeKernelSource(const std::string& body) {
  return "__kernel void f(__global int *g, int n) {\n  __local int l[8];\n  int i = get_global_id(0);\n" +
         body + "}\n";
}

std::vector<Finding> getFindings(const std::string& source, std::string_view options = kEightItemLaunch) {
  return runAndFinalize(prepareSource(source, options)).findings;
}

/// Returns the kernel with its verified fix-its applied, and expects it to be clean. Empty if there are none.
std::string applyVerifiedFixIts(const std::string& body, std::string_view options = kEightItemLaunch) {
  const std::string source = makeKernelSource(body);
  std::set<SourceEdit> edits;
  for (const Finding& finding : getFindings(source, options))
    if (finding.fixIt.isVerified)
      edits.insert(finding.fixIt.edits.begin(), finding.fixIt.edits.end());
  if (edits.empty())
    return "";
  std::string text = applyEdits(edits.begin()->file, source, {edits.begin(), edits.end()});
  EXPECT_TRUE(getFindings(text, options).empty()) << text;
  return text;
}

TEST(FixIts, WidenBarrierFlags) {
  EXPECT_THAT(applyVerifiedFixIts("  l[i] = g[7 - i];\n  barrier(CLK_LOCAL_MEM_FENCE);\n  g[i] = l[i];\n"),
              HasSubstr("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"));
}

TEST(FixIts, MoveBarrierOutOfBranch) {
  EXPECT_THAT(
      applyVerifiedFixIts(
          "  if (i < 4) {\n    l[i] = i;\n    barrier(CLK_LOCAL_MEM_FENCE);\n    g[i] = l[3 - i];\n  }\n"),
      HasSubstr("    l[i] = i;\n  }\n  barrier(CLK_LOCAL_MEM_FENCE);\n  if (i < 4) {\n    g[i] = l[3 - i];"));
  EXPECT_EQ(applyVerifiedFixIts(
                "  if (i < 4) {\n    i += 4;\n    barrier(CLK_LOCAL_MEM_FENCE);\n    g[i] = 1;\n  }\n"),
            "")
      << "the condition would not hold a second time";
}

TEST(FixIts, MakeSumAtomicInLargeLaunch) {
  EXPECT_THAT(
      applyVerifiedFixIts("  g[0] += i % 3;\n", "--global 262144 --local 64 --arg g=zeros:1 --arg n=0"),
      HasSubstr("atomic_add(&g[0], i % 3);"));
}

TEST(FixIts, AddBoundsGuardForPartialWorkGroup) {
  const std::string_view partialGroupLaunch = "--global 16384 --local 8 --arg g=zeros:16381 --arg n=16381";
  EXPECT_THAT(applyVerifiedFixIts("  g[i] = 1;\n", partialGroupLaunch),
              HasSubstr("if (get_global_id(0) >= n) return;"));
  EXPECT_THAT(applyVerifiedFixIts("  barrier(CLK_LOCAL_MEM_FENCE);\n  g[i] = 1;\n", partialGroupLaunch),
              HasSubstr("if (i < n) g[i] = 1;"));
}

TEST(FixIts, ZeroOnlyAccumulators) {
  EXPECT_THAT(applyVerifiedFixIts("  int sum;\n  sum += g[i];\n  g[i] = sum;\n"), HasSubstr("int sum = 0;"));
  EXPECT_THAT(
      applyVerifiedFixIts("  atomic_inc(&l[i / 2]);\n  barrier(CLK_LOCAL_MEM_FENCE);\n  g[i] = l[i / 2];\n"),
      HasSubstr("l[cell] = 0;"));
  EXPECT_EQ(applyVerifiedFixIts("  g[i] = l[i];\n"), "");
}

TEST(FixIts, AreNotVerifiedWhileAnotherErrorRemains) {
  EXPECT_EQ(applyVerifiedFixIts("  l[i] = i;\n  g[i] = l[7 - i];\n  g[i + 100] = 0;\n"), "");
}

TEST(Effects, DistinguishFindingsThatChangeResults) {
  const auto getEffect = [](const std::string& body) {
    return getFindings(makeKernelSource(body)).at(0).effect;
  };
  EXPECT_EQ(getEffect("  g[0] = i;\n"), Effect::ChangesResults);
  EXPECT_EQ(getEffect("  l[0] = i;\n  g[i] = 1;\n"), Effect::NoneSeen);
  EXPECT_EQ(getEffect("  if (l[i] > 0) g[i] = -1;\n"), Effect::ChangesResults);
  EXPECT_EQ(getEffect("  if (l[i] > 0) l[i] = 0;\n"), Effect::NoneSeen);
  EXPECT_EQ(getEffect("  g[i] += g[i + 8];\n"), Effect::ChangesResults);
  EXPECT_EQ(getEffect("  l[i] = g[i + 1];\n"), Effect::NoneSeen);
  EXPECT_EQ(getEffect("  g[i + 8] = 0;\n"), Effect::Unknown);
}

TEST(Fingerprints, AreStableUnderUnrelatedEditsAndDifferBetweenKernels) {
  const std::string source = makeKernelSource("  g[0] = i;\n");
  const std::string fingerprint = getFindings(source).at(0).fingerprint();
  EXPECT_EQ(
      getFindings("\n\nint unused() { return 1; }\n" + makeKernelSource("  n++; // more\n\tg[0]=i; // why\n"))
          .at(0)
          .fingerprint(),
      fingerprint);
  EXPECT_NE(getFindings(std::string(source).replace(source.find("f("), 1, "h")).at(0).fingerprint(),
            fingerprint);
  EXPECT_NE(getFindings(makeKernelSource("  g[1] = i;\n")).at(0).fingerprint(), fingerprint);
}

TEST(Deduplication, UnrolledCopiesAreOneFinding) {
  const std::vector<Finding> findings = getFindings(
      makeKernelSource("  g[i + 8] = 0;\n  g[i + 16] = 0;\n  g[i + 24] = 0;\n  g[-i - 1] = n;\n"));
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(findings[0].identities.size(), 3U);
  EXPECT_EQ(findings[0].count, 24U);
}

} // namespace
} // namespace clsim::test
