// Tests the counts of bank conflicts, transactions and divergent branches that `--stats` reports.

#include "features/stats/statistics.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/request/prepared_launch.hpp"
#include "tests/support/support.hpp"

#include <map>

namespace clsim {
namespace {

std::map<std::uint32_t, LineStatistics> measureLines(std::string source, std::string_view options) {
  LaunchRequest request{.units = {{.fileName = "k.cl", .text = std::move(source)}}};
  setOptions(request, splitShellArgs(options));
  PreparedLaunch prepared = prepareRequest(request);
  inferBufferSizes(prepared);
  std::map<std::uint32_t, LineStatistics> lines;
  for (const LineStatistics& line : measureStatistics(prepared.launch, request.options).lines)
    lines[line.line] = line;
  return lines;
}

TEST(Statistics, TransposeHas32WayConflictsUnlessTileIsPadded) {
  const std::string source = readFile(getProjectPath("examples/transpose.cl"));
  auto unpadded = measureLines(source, "--global 64x64 --local 32x32");
  EXPECT_EQ(unpadded[12].maxConflictWays, 1U);
  EXPECT_EQ(unpadded[14].maxConflictWays, 32U);
  EXPECT_EQ(unpadded[14].bankConflictCount, 128U * 31);
  auto padded = measureLines(source, "--global 64x64 --local 32x32 -DPAD=1");
  EXPECT_EQ(padded[14].localRequestCount, 128U);
  EXPECT_EQ(padded[14].bankConflictCount, 0U);
}

TEST(Statistics, BroadcastsAndWideAccessesDoNotConflict) {
  auto lines = measureLines(R"(kernel void k(local float4* wide, local int* narrow) {
    wide[get_local_id(0)] = 0;
    narrow[0] = 0;
    narrow[2 * get_local_id(0)] = 0; })",
                            "--global 32");
  EXPECT_EQ(lines[2].maxConflictWays, 1U);
  EXPECT_EQ(lines[3].maxConflictWays, 1U);
  EXPECT_EQ(lines[4].maxConflictWays, 2U);
}

TEST(Statistics, TransactionCountDependsOnStrideAndAlignment) {
  auto lines = measureLines(R"(kernel void k(global int* a, global int* b, global int* c) {
    a[get_global_id(0)] = 0;
    b[get_global_id(0) + 1] = 0;
    c[get_global_id(0) * 8] = 0; })",
                            "--global 32");
  EXPECT_EQ(lines[2].transactionCount, 4U);
  EXPECT_EQ(lines[3].transactionCount, 5U);
  EXPECT_EQ(lines[4].transactionCount, 32U);
  EXPECT_EQ(lines[4].minTransactionCount, 4U);
}

TEST(Statistics, BranchDivergesOnlyWithinWarp) {
  auto lines = measureLines(R"(kernel void k(global int* out) { int i = get_global_id(0), sum = 0;
    if (i < 32) out[i] = 1;
    if (i == 40) out[i] = 2;
    for (int round = 0; round < 2; round++)
      for (int j = 0; j < i % 4; j++)
        sum += j * 3;
    switch (i % 2 + i / 32) { case 0: case 1: sum++; break; default: sum--; }
    out[i] = sum; })",
                            "--global 64");
  const auto getBranchCounts = [&](std::uint32_t line) {
    return std::pair<int, int>(lines[line].divergentBranchCount, lines[line].branchCount);
  };
  EXPECT_EQ(getBranchCounts(2), std::pair(0, 2));
  EXPECT_EQ(getBranchCounts(3), std::pair(1, 2));
  EXPECT_EQ(getBranchCounts(4), std::pair(0, 2 * 3));
  EXPECT_EQ(getBranchCounts(5), std::pair(2 * 2 * 3, 2 * 2 * 4));
  EXPECT_EQ(getBranchCounts(7), std::pair(1, 2));
  EXPECT_EQ(lines[6].operationCount, 2U * 2 * 16 * (0 + 1 + 2 + 3));
}

TEST(Statistics, RendersAsTableAndJson) {
  const std::string run =
      "clsim run \"$PROJECT\"/examples/transpose.cl --global 64x64 --local 32x32 --print none --stats";
  EXPECT_THAT(TempWorkspace().runShell(run).out, testing::HasSubstr("3968 (32-way)"));
  EXPECT_THAT(TempWorkspace().runShell(run + " --format json").out, testing::HasSubstr("\"worst_ways\":32"));
}

} // namespace
} // namespace clsim
