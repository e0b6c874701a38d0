// Tests the report of an interrupted launch.

#include "simulator/parsing/parse_utils.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/request/prepared_launch.hpp"
#include "simulator/run.hpp"
#include "tests/support/support.hpp"

namespace clsim {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

TEST(Interrupt, ReportsCurrentLoopOfEachGroup) {
  const TempWorkspace workspace;
  LaunchRequest request = openRequest(workspace.writeFile("k.cl", R"(kernel void k(global ulong *n) {
  if (get_group_id(0) == 0)
    for (*n = 1; *n != 0; ++*n) {}
})"));
  setOptions(request,
             splitShellArgs("--global 64 --local 1 --schedule forward --resident-groups 2 --threads 1"));
  const PreparedLaunch prepared = prepareRequest(request);
  // Group 0 yields after a long run of iterations. The other groups then end one at a time.
  std::atomic<bool> interrupt = false;
  const RunResult result = run(
      prepared.launch, request.options,
      {.control = {&interrupt, [&](std::uint64_t /*ended*/, std::uint64_t /*total*/) { interrupt = true; }}});
  EXPECT_EQ(result.status, RunStatus::Interrupted);
  EXPECT_THAT(result.groupStates,
              Contains(AllOf(StartsWith("group 0: "), HasSubstr(" the loop at "), EndsWith("k.cl:3"))));
}

} // namespace
} // namespace clsim
