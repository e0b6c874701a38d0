// Tests against recordings from an NVIDIA GPU. They are also the samples of version 1 of the recording
// format.

#include "simulator/parsing/parse_utils.hpp"
#include "tests/support/support.hpp"
#include "tests/support/tools.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace clsim {
namespace {

using testing::AllOf;
using testing::HasSubstr;

ProcessResult runDiff(const std::string& recording, const std::string& launch) {
  return TempWorkspace().runShell(
      "cd \"$PROJECT\"/tests/features/gpu-diff/recordings; clsim diff --against " + recording + ".clrec " +
      launch);
}

void expectMatch(const std::string& recording, const std::string& launch) {
  const ProcessResult result = runDiff(recording, launch);
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_THAT(result.out,
              AllOf(HasSubstr("device: NVIDIA"), HasSubstr("within rounding"), HasSubstr("\nmatch: ")));
}

TEST(GpuRecordings, MathBuiltinsMatch) {
  expectMatch("math_float", "math.cl -DT=float --global 32 --arg xs=random:32:-10:10");
  expectMatch("math_double", "math.cl -DT=double --global 32 --arg xs=random:32:-10:10");
  expectMatch("native_math", "native_math.cl --global 32 --arg xs=random:32:-4:4");
}

void expectExplained(const std::string& recording, const std::string& launch) {
  const ProcessResult result = runDiff(recording, "../../../cases/seeds/" + launch + " --format json");
  EXPECT_EQ(result.status, 1) << result.err;
  EXPECT_THAT(result.out,
              AllOf(HasSubstr(R"("verdict":"mismatch","cause":"findings")"), HasSubstr(R"("found":true)")));
}

TEST(GpuRecordings, ExplainsValuesOfBuggyKernels) {
  expectExplained("tally", "barrier_is_not_global.cl --kernel tally --global 2 --local 1 "
                           "--arg counts=zeros:2 --arg seen=zeros:8 --arg rounds=4");
  expectExplained("publish", "barrier_in_both_branches.cl --kernel publish --global 64 --local 64 "
                             "--arg out=zeros:64 --arg value=local:1 --arg busy=32");
}

struct RecordedBug {
  const char* kernel;
  const char* arguments;
  const char* expectedText;
  const char* file = "bugs.cl";
};

class WideGpuRecordings : public testing::TestWithParam<RecordedBug> {};

TEST_P(WideGpuRecordings, ExplanationReplaysDeviceValues) {
  const std::string launch =
      fmt::format("\"$PROJECT\"/tests/features/gpu-diff/at-size/{} --kernel {} --global 2048 "
                  "--local 256 {} --format json",
                  GetParam().file, GetParam().kernel, GetParam().arguments);
  const auto runDiffWithThreads = [&](std::string_view threads) {
    return TempWorkspace()
        .runShell(fmt::format(
            "clsim diff {} --against \"$PROJECT\"/tests/features/gpu-diff/at-size/{}.clrec --threads {}",
            launch, GetParam().kernel, threads))
        .out;
  };
  const std::string report = runDiffWithThreads("1");
  EXPECT_EQ(report, runDiffWithThreads("3"));
  const nlohmann::json diffReport = nlohmann::json::parse(report);
  ASSERT_EQ(diffReport["found"], true);
  EXPECT_THAT(diffReport["story"].dump(), HasSubstr(GetParam().expectedText));
  const std::vector<std::string> replay = diffReport["replay"];
  const nlohmann::json replayReport = nlohmann::json::parse(
      TempWorkspace().runShell("clsim run " + launch + " " + joinShellArgs(replay)).out);
  for (const auto& [name, buffer] : diffReport["device_buffers"].items())
    EXPECT_EQ(replayReport["buffers"][name]["values"], buffer["values"]) << name;
}

INSTANTIATE_TEST_SUITE_P(
    , WideGpuRecordings,
    testing::Values(
        RecordedBug{"largest_no_barrier", "--arg in=random:2048 --arg largest=zeros:8",
                    "before the previous iteration's store"},
        RecordedBug{"reverse_tile", "--arg in=random:2048 --arg out=zeros:2048", "reads 'tile' on line 49"},
        RecordedBug{"differences", "--arg data=random:2048", "reads of 'data' on line 57"},
        RecordedBug{"relax", "--arg heat=random:2048", "reads of 'heat' on line 65"},
        RecordedBug{"weigh", "--arg in=random:2048 --arg totals=zeros:32", "32 elements of 'totals'"},
        RecordedBug{"scatter", "--arg in=random:2048 --arg owner=zeros:1024", "only the last store stays"},
        RecordedBug{"test_then_set", "--arg in=random:2048 --arg largest=zeros:1",
                    "only the last store stays"},
        RecordedBug{"number_in_order", "--arg next=zeros:1 --arg ticket=zeros:2048",
                    "an order that is the device's choice"},
        RecordedBug{"local_histogram", "--arg in=random:2048 --arg out=zeros:128", "elements of 'bins'"},
        RecordedBug{"link_up", "--arg head=zeros:1 --arg next=zeros:2048", "the atomic on line 43",
                    "more.cl"},
        RecordedBug{"reserve", "--arg in=random:2048 --arg used=zeros:1 --arg kept=zeros:2048",
                    "the atomic on line 58", "more.cl"},
        RecordedBug{"buckets", "--arg in=random:2048 --arg used=zeros:4 --arg kept=zeros:8192",
                    "the atomic on line 68", "more.cl"},
        RecordedBug{"mirror", "--arg data=range:2048", "reads of 'data' on line 75", "more.cl"},
        RecordedBug{"add_up", "--arg in=random:2048 --arg total=zeros:1", "only the last store stays",
                    "more.cl"}),
    [](const auto& row) { return row.param.kernel; });

TEST(GpuRecordings, RaceFailsEvenIfDeviceValuesMatch) {
  const ProcessResult result =
      runDiff("../at-size/dot_trusts_the_warp",
              "../at-size/bugs.cl --kernel dot_trusts_the_warp --global 2048 --local 256 --arg "
              "a=range:2048 --arg dots=zeros:8 --format json");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, AllOf(HasSubstr(R"("verdict":"match")"), HasSubstr("data-race")));
}

TEST(GpuRecordings, ReportsPartialExplanation) {
  const ProcessResult result = runDiff(
      "../at-size/scan_no_barrier", "../at-size/more.cl --kernel scan_no_barrier --global 2048 --local 256 "
                                    "--arg in=random:2048 --arg out=zeros:2048 --runs 1");
  EXPECT_THAT(result.out, AllOf(HasSubstr("not explained"),
                                testing::ContainsRegex("that run gives [0-9]+ of the 2048 values")));
}

TEST(GpuRecordings, AttributesEdgePixelMismatchToContraction) {
  const ProcessResult result =
      runDiff("mandelbrot", "mandelbrot.cl --global 256x256 --local 16x16 --arg steps=zeros:65536 "
                            "--arg width=256 --arg height=256 --arg limit=256");
  EXPECT_EQ(result.status, 1) << result.err;
  EXPECT_THAT(result.out,
              AllOf(HasSubstr("66 of 65536 values differ"), HasSubstr("the cause is contraction")));
}

TEST(GpuRecordings, RejectsRecordingOfAnotherLaunch) {
  const ProcessResult result = runDiff("math_float", "math.cl -DT=float --global 32 --arg xs=ones:32");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("a recording of another launch: it differs in its arguments"));
}

TEST(Devices, PrintsInstallHintIfThereIsNoDevice) {
  CLSIM_NEEDS(kPocl);
  const TempWorkspace workspace;
  workspace.writeFile("k.cl", "kernel void k() {}");
  EXPECT_THAT(workspace.runShell("clsim devices").out, HasSubstr("Portable Computing Language"));
  const ProcessResult result = workspace.runShell("OCL_ICD_VENDORS=$PWD clsim diff k.cl --global 1");
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("apt install pocl-opencl-icd"));
}

TEST(Devices, CrashingDriverDoesNotHideOthers) {
  CLSIM_NEEDS(kPocl);
  const TempWorkspace workspace;
  workspace.writeFile("k.cl", "kernel void k(global int *out) { *out = 1; }");
  workspace.writeFile("broken.c",
                      "void abort(void); __attribute__((constructor)) static void start(void) { abort(); }");
  const ProcessResult result = workspace.runShell(
      "${CC:-cc} -shared -fPIC broken.c -o broken.so && echo $PWD/broken.so > broken.icd && "
      "cp ${OCL_ICD_VENDORS:-/etc/OpenCL/vendors}/pocl.icd . && "
      "OCL_ICD_VENDORS=$PWD clsim diff k.cl --global 1");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("Portable Computing Language"));
}

TEST(Devices, UsesSubGroupSizeAndKernelLimitOfDevice) {
  const TempWorkspace workspace;
  workspace.writeFile("k.cl",
                      "kernel void k(global int *out) { out[get_global_id(0)] = get_max_sub_group_size() + "
                      "get_local_size(0); }");
  // clsim's own driver acts as a device whose limits differ from the defaults.
  const ProcessResult result = workspace.runShell(
      "clsim exec --sub-group-size 8 --limits 32,65536,65536 -- "
      "clsim diff k.cl --options -cl-std=CL2.0 --global 64 --device clsim --record k.clrec && "
      "clsim diff k.cl --options -cl-std=CL2.0 --global 64 --against k.clrec --print out");
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_THAT(result.out, AllOf(HasSubstr("\nmatch: "), HasSubstr("40  40")));
}

TEST(Devices, NvidiaLimitsThirdLocalDimensionTo64) {
  const TempWorkspace workspace;
  workspace.writeFile("k.cl", "kernel void k(global int *out) { atomic_max(out, get_local_size(2)); }");
  const std::string launch = "clsim run k.cl --arg out=zeros:1 --global 1,1,128 ";
  EXPECT_THAT(workspace.runShell(launch + "--like nvidia --local 1,1,128").err,
              HasSubstr("third dimension may be at most 64"));
  EXPECT_THAT(workspace.runShell(launch + "--like nvidia").out, HasSubstr("= 64"));
  EXPECT_THAT(workspace.runShell(launch).out, HasSubstr("= 128"));
}

} // namespace
} // namespace clsim
