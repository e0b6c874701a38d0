// Tests the verdicts and mismatch causes of cross-checks. They run on PoCL, through the real ICD loader.

#include "features/gpu-diff/cross_check.hpp"
#include "features/gpu-diff/render.hpp"
#include "simulator/io/record_file.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/request/launch_options.hpp"
#include "tests/support/tools.hpp"

#include <gmock/gmock.h>

namespace clsim {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

PreparedLaunch prepareLaunch(std::string source, std::string_view options) {
  LaunchRequest request{.units = {{.fileName = "k.cl", .text = std::move(source)}}, .file = "k.cl"};
  setOptions(request, splitShellArgs(options));
  return prepareRequest(request);
}

CrossCheck crossCheckOnPocl(std::string source, std::string_view options,
                            const CrossCheckOptions& checkOptions = {}) {
  static const DeviceInfo pocl = selectDevice(listDevices(), "portable computing");
  return runCrossCheck(prepareLaunch(std::move(source), options), pocl, checkOptions);
}

constexpr const char* kSineKernel = R"(
  kernel void k(global float* data) {
    int i = get_global_id(0);
    data[i] = sin(data[i]) / 3;
    printf("%d: %f\n", i, data[i]);
  })";

TEST(CrossCheck, CorrectKernelMatchesOnEveryLaunch) {
  CLSIM_NEEDS(kPocl);
  const CrossCheck check =
      crossCheckOnPocl(kSineKernel, "--global 64 --local 16", {.device = {.repeatCount = 3}});
  EXPECT_EQ(check.verdict, DeviceVerdict::Match);
  EXPECT_EQ(getExitStatus(check.toResult()), ExitStatus::Clean);
  EXPECT_THAT(renderComparison(check), HasSubstr("agrees with itself: 3 launches"));
}

TEST(CrossCheck, ProgramScopeVariablesAreResetBetweenLaunches) {
  CLSIM_NEEDS(kPocl);
  const CrossCheck check =
      crossCheckOnPocl("global int calls; kernel void k(global int* out) { *out = ++calls; }",
                       "--global 1 --local 1 --options -cl-std=CL2.0", {.device = {.repeatCount = 2}});
  EXPECT_EQ(check.matchingLaunchCount, 2U);
}

TEST(CrossCheck, AttributesMismatchToRaceAndFindsSchedule) {
  CLSIM_NEEDS(kPocl);
  // PoCL runs a group's items in ascending order.
  const CrossCheck check = crossCheckOnPocl(R"(
    kernel void k(volatile global int* data) { int i = get_global_id(0); data[i + 1] += data[i]; })",
                                            "--global 4 --local 4 --arg data=ones:5 --schedule reverse");
  EXPECT_EQ(check.verdict, DeviceVerdict::Mismatch);
  EXPECT_EQ(check.cause, MismatchCause::Findings);
  EXPECT_EQ(getExitStatus(check.toResult()), ExitStatus::Failed);
  EXPECT_THAT(renderComparison(check), HasSubstr("pattern: every element from index 2 on"));
  EXPECT_THAT(renderComparison(check), HasSubstr("worst:   data[4] is 5 on the device, 2 in clsim"));
  ASSERT_TRUE(check.explanation && check.explanation->found);
  EXPECT_EQ(check.explanation->report.buffers[0][4].bits, 5U);
  EXPECT_THAT(check.explanation->replay, testing::Contains("--schedule=forward"));
}

TEST(CrossCheck, RaceFailsEvenIfValuesMatch) {
  CLSIM_NEEDS(kPocl);
  const CrossCheck check = crossCheckOnPocl("kernel void k(global int* out) { *out = get_global_id(0) > 0; }",
                                            "--global 2 --local 2 --arg out=zeros:1");
  EXPECT_EQ(check.verdict, DeviceVerdict::Match);
  EXPECT_EQ(getExitStatus(check.toResult()), ExitStatus::Failed);
}

TEST(CrossCheck, AttributesAtomicOrderMismatchToSchedule) {
  CLSIM_NEEDS(kPocl);
  const CrossCheck check = crossCheckOnPocl(
      "kernel void k(global int* next, global int* out) { out[atomic_inc(next)] = get_global_id(0); }",
      "--global 4 --local 4 --arg next=0 --arg out=zeros:4 --schedule reverse");
  EXPECT_EQ(check.verdict, DeviceVerdict::Mismatch);
  EXPECT_EQ(check.cause, MismatchCause::Schedule);
}

TEST(CrossCheck, AttributesUnexplainedMismatchToDriverOrClsim) {
  CLSIM_NEEDS(kPocl);
  const CrossCheck check =
      crossCheckOnPocl("kernel void k(global int* out) { *out = __clang_major__; }", "--global 1");
  EXPECT_EQ(check.cause, MismatchCause::Unexplained);
  EXPECT_THAT(renderVerdict(check), HasSubstr("the driver or clsim is at fault"));
}

TEST(CrossCheck, DoesNotAttributeVendorMacroBranchToContraction) {
  CLSIM_NEEDS(kPocl);
  const std::string source = R"(kernel void k(global float* out) {
#ifdef cl_nv_pragma_unroll
  *out = 0;
#else
  *out = 1;
#endif
})";
  DeviceRecording recording = crossCheckOnPocl(source, "--global 1").recording;
  recording.device.preset = DevicePreset::Nvidia;
  std::ranges::fill(recording.run.outcomes.at(0).outputs.memory.at(0), DeviceBytes::value_type{});
  const CrossCheck check = runCrossCheck(prepareLaunch(source, "--global 1"), recording, "r");
  EXPECT_EQ(check.verdict, DeviceVerdict::Mismatch);
  EXPECT_EQ(check.cause, MismatchCause::Unexplained);
  EXPECT_EQ(runCrossCheck(prepareLaunch(source, "--global 1 --like nvidia"), recording, "r").verdict,
            DeviceVerdict::Match);
}

constexpr const char* kInfiniteLoopKernel =
    "kernel void k(volatile global int* flag) { while (*flag == 0); }";

TEST(CrossCheck, DoesNotSendHazardousKernel) {
  CLSIM_NEEDS(kPocl);
  EXPECT_EQ(crossCheckOnPocl(kInfiniteLoopKernel, "--global 1 --arg flag=0").hazard, "a deadlock");
  EXPECT_EQ(crossCheckOnPocl("kernel void k() { if (get_local_id(0)) barrier(0); }", "--global 2").hazard,
            "a divergent barrier");
  const CrossCheck unchecked =
      crossCheckOnPocl("kernel void k(global int* p) { p[9] = 1; }", "--global 1 --arg p=0 --checks none");
  EXPECT_EQ(unchecked.hazard, "an out-of-bounds write");
  EXPECT_EQ(unchecked.verdict, DeviceVerdict::NotSent);
  EXPECT_EQ(getExitStatus(unchecked.toResult()), ExitStatus::NoVerdict);
}

TEST(CrossCheck, ReportsHungDeviceAsVerdict) {
  CLSIM_NEEDS(kPocl);
  const CrossCheck check = crossCheckOnPocl(kInfiniteLoopKernel, "--global 1 --arg flag=0",
                                            {.device = {.timeout = std::chrono::seconds(1)}, .force = true});
  EXPECT_EQ(check.verdict, DeviceVerdict::DeviceHung);
  EXPECT_THAT(renderVerdict(check), HasSubstr("did not finish within 1 s"));
}

TEST(DeviceRecording, RejectsOtherLaunchOrDamagedFile) {
  CLSIM_NEEDS(kPocl);
  const std::string bytes =
      encodeRecording(crossCheckOnPocl(kSineKernel, "--global 64 --local 16").recording);
  const auto compareWithRecording = [&](const std::string& source, std::string_view options) {
    return runCrossCheck(prepareLaunch(source, options), decodeRecording(bytes, "r"), "r").verdict;
  };
  EXPECT_EQ(
      compareWithRecording(std::string("\r") + kSineKernel, "--global 64 --local 16 --schedule reverse"),
      DeviceVerdict::Match);
  EXPECT_THAT([&] { compareWithRecording(kSineKernel, "--global 64 --local 8"); },
              ThrowsMessage<InputError>(HasSubstr("its sizes")));
  EXPECT_THAT([&] { compareWithRecording(kSineKernel, "--global 64 --local 16 --arg data=ones:64"); },
              ThrowsMessage<InputError>(HasSubstr("its arguments")));
  EXPECT_THAT([&] { compareWithRecording(kSineKernel + std::string(";"), "--global 64 --local 16"); },
              ThrowsMessage<InputError>(HasSubstr("its source")));
  EXPECT_THROW(decodeRecording(bytes.substr(0, bytes.size() - 3), "r"), InputError);
}

TEST(DeviceRecording, RejectsInvalidOutcomeCount) {
  for (const char* count : {"8e24", "-1", "1.5", "4294967296"}) {
    const std::string bytes =
        RecordFormat{"clsim-recording", "file"}.encode(std::vector<Record>{{"outcome", count}});
    EXPECT_THAT([&] { decodeRecording(bytes, "r"); }, ThrowsMessage<InputError>(HasSubstr("'r' is damaged")));
  }
}

} // namespace
} // namespace clsim
