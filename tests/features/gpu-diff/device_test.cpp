// Tests device selection, and jobs that the worker process runs on PoCL through the real ICD loader.

#include "features/gpu-diff/devices/device.hpp"
#include "tests/support/tools.hpp"

#include <gmock/gmock.h>

#include <cstring>

namespace clsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Kind = DeviceArgument::Kind;

DeviceInfo getPoclDevice() {
  return selectDevice(listDevices(), "pocl");
}

DeviceArgument makeIntArgument(Kind kind, const std::vector<int>& values) {
  DeviceArgument argument{.kind = kind, .bytes = DeviceBytes(values.size() * sizeof(int))};
  std::memcpy(argument.bytes.data(), values.data(), argument.bytes.size());
  return argument;
}

std::vector<int> toInts(const DeviceBytes& bytes) {
  std::vector<int> values(bytes.size() / sizeof(int));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

DeviceJob makeSingleItemJob(std::string text,
                            std::vector<DeviceArgument> arguments = {makeIntArgument(Kind::Buffer, {0})}) {
  return {.fileName = "k.cl", .text = std::move(text), .kernel = "k", .arguments = std::move(arguments)};
}

TEST(Device, EveryLaunchStartsFromSameInputs) {
  CLSIM_NEEDS(kPocl);
  DeviceJob job = makeSingleItemJob(R"(
    kernel void k(global int* data, global int* same, global int* none, local int* scratch, int step) {
      int i = get_global_id(0) - 1;
      scratch[i] = data[i] + step + (none != 0);
      same[i] = scratch[i];
      if (i == 0) printf("step %d\n", step);
    })",
                                    {makeIntArgument(Kind::Buffer, {1, 2}),
                                     {.kind = Kind::Alias, .parameter = 0},
                                     {.kind = Kind::Null},
                                     {.kind = Kind::Local, .parameter = 8},
                                     makeIntArgument(Kind::Value, {10})});
  job.range = {.global = {2, 1, 1}, .local = {2, 1, 1}, .offset = {1, 0, 0}};
  const DeviceRun run = runOnDevice(getPoclDevice(), job, {.repeatCount = 3});
  ASSERT_EQ(run.outcomes.size(), 1U) << run.failure;
  EXPECT_EQ(run.outcomes[0].launchCount, 3U);
  EXPECT_THAT(toInts(run.outcomes[0].outputs.memory[0]), ElementsAre(11, 12));
  EXPECT_EQ(run.outcomes[0].outputs.printed, "step 10\n");
}

TEST(Device, EveryLaunchResetsProgramScopeVariables) {
  CLSIM_NEEDS(kPocl);
  DeviceJob job =
      makeSingleItemJob("global int calls = 4; kernel void k(global int* out) { *out = ++calls; }");
  job.options = {"-cl-std=CL2.0"};
  job.hasWritableGlobals = true;
  const DeviceRun run = runOnDevice(getPoclDevice(), job, {.repeatCount = 3});
  ASSERT_EQ(run.outcomes.size(), 1U) << run.failure;
  EXPECT_THAT(toInts(run.outcomes[0].outputs.memory[0]), ElementsAre(5));
}

TEST(Device, Rejects32BitDevice) {
  const DeviceInfo device32{.name = "Narrow", .addressBits = 32};
  EXPECT_THAT([&] { runOnDevice(device32, makeSingleItemJob("kernel void k(global int* out) {}")); },
              ThrowsMessage<DeviceError>(HasSubstr("'Narrow' is a 32-bit device")));
}

TEST(Device, ReportsKernelGroupSizeLimitWhenExceeded) {
  CLSIM_NEEDS(kPocl);
  DeviceJob job = makeSingleItemJob("kernel void k(global int* out) {}");
  job.range = {.dimensions = 2, .global = {4096, 2, 1}, .local = {4096, 2, 1}};
  EXPECT_THAT([&] { runOnDevice(getPoclDevice(), job); },
              ThrowsMessage<DeviceError>(HasSubstr("in groups of at most 4096 work-items, not 8192")));
}

TEST(Device, TransfersImagesAndSamplers) {
  CLSIM_NEEDS(kPocl);
  DeviceArgument image = makeIntArgument(Kind::Image, {1, 2, 3, 4});
  image.layout = {.format = {ChannelOrder::RGBA, ChannelType::SignedInt32}, .rowPitch = 16, .slicePitch = 16};
  const DeviceRun run = runOnDevice(
      getPoclDevice(),
      makeSingleItemJob(R"(
    kernel void k(read_only image2d_t from, write_only image2d_t to, sampler_t edge) {
      write_imagei(to, (int2)(0), read_imagei(from, edge, (int2)(5)).wzyx);
    })",
                        {image, image, {.kind = Kind::Sampler, .parameter = Sampler{}.toBits()}}));
  ASSERT_EQ(run.outcomes.size(), 1U) << run.failure;
  EXPECT_THAT(toInts(run.outcomes[0].outputs.memory[1]), ElementsAre(4, 3, 2, 1));
}

TEST(Device, BuildsWithIncludedFilesThatAreNotOnDisk) {
  CLSIM_NEEDS(kPocl);
  DeviceJob job = makeSingleItemJob("#include \"near.h\"\n#include \"far.h\"\n"
                                    "kernel void k(global int* out) { *out = NEAR + FAR + MACRO; }");
  job.fileName = "gone/k.cl";
  job.includes = {{"gone/near.h", "#define NEAR 1\n"}, {"../my headers/far.h", "#define FAR 20\n"}};
  job.options = {"-I", "../my headers", "-DMACRO=300"};
  const DeviceRun run = runOnDevice(getPoclDevice(), job);
  ASSERT_EQ(run.outcomes.size(), 1U) << run.failure;
  EXPECT_THAT(toInts(run.outcomes[0].outputs.memory[0]), ElementsAre(321));
}

TEST(Device, BuildErrorIncludesDriverLog) {
  CLSIM_NEEDS(kPocl);
  EXPECT_THAT(
      [] {
        runOnDevice(getPoclDevice(), makeSingleItemJob("kernel void k(global int* out) { *out = missing; }"));
      },
      ThrowsMessage<DeviceError>(HasSubstr("undeclared identifier 'missing'")));
}

TEST(Device, KernelCrashTerminatesOnlyWorker) {
  CLSIM_NEEDS(kPocl);
  setenv("ASAN_OPTIONS", "handle_segv=0", 1); // Otherwise a sanitized worker reports the crash and exits.
  const DeviceRun run =
      runOnDevice(getPoclDevice(), makeSingleItemJob("kernel void k(volatile global int* out) { *out = 1; }",
                                                     {{.kind = Kind::Null}}));
  EXPECT_EQ(run.status, DeviceRun::Status::Crashed);
  EXPECT_THAT(run.failure, HasSubstr("Segmentation fault"));
}

TEST(SelectDevice, PrefersGpuAndSkipsClsimPlatform) {
  const std::vector<DeviceInfo> devices = {
      {.name = "simulated", .platform = "clsim", .type = DeviceType::Gpu},
      {.name = "pthread", .platform = "PoCL", .type = DeviceType::Cpu},
      {.name = "H100", .platform = "NVIDIA CUDA", .type = DeviceType::Gpu}};
  EXPECT_EQ(selectDevice(devices).name, "H100");
  EXPECT_EQ(selectDevice(devices, "pocl").name, "pthread");
  EXPECT_EQ(selectDevice(devices, "clsim").name, "simulated");
  EXPECT_THAT([&] { selectDevice(devices, "radeon"); }, ThrowsMessage<InputError>(HasSubstr("'H100'")));
  EXPECT_THAT([] { selectDevice({}); }, ThrowsMessage<DeviceError>(HasSubstr("pocl-opencl-icd")));
}

} // namespace
} // namespace clsim
