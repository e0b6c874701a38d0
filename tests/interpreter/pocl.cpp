#include "tests/interpreter/pocl.hpp"

#include "features/gpu-diff/worker/bindings.hpp"
#include "tests/interpreter/kernel_generator.hpp"

#include <cstdlib>
#include <optional>

namespace clsim {
namespace {

std::optional<cl::Device> findPoclDevice() {
  // Vectorizing the work-item loops would dominate the test's time, and a kernel cache would only fill the
  // disk.
  setenv("POCL_WORK_GROUP_METHOD", "loops", 0);
  setenv("POCL_KERNEL_CACHE", "0", 0);
  cl_uint platformCount = 0;
  if (clGetPlatformIDs(0, nullptr, &platformCount) != CL_SUCCESS)
    return std::nullopt;
  cl::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl::Platform& platform : platforms) {
    cl::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_CPU, &devices);
    if (platform.getInfo<CL_PLATFORM_NAME>() == "Portable Computing Language" && !devices.empty())
      return devices.front();
  }
  return std::nullopt;
}

} // namespace

struct PoclProgram::Impl {
  cl::Context context{findPoclDevice().value()};
  cl::CommandQueue queue{context};
  cl::Program program;
};

PoclProgram::PoclProgram(const std::string& text) : impl_(std::make_unique<Impl>()) {
  impl_->program = cl::Program(impl_->context, text);
  // PoCL 3.1 crashes on some loops with two entries.
  impl_->program.build("-w -cl-opt-disable -DSINGLE_ENTRY_LOOPS");
}

PoclProgram::~PoclProgram() = default;

std::vector<std::uint64_t> PoclProgram::runKernel(const std::string& kernel,
                                                  std::span<std::uint64_t> inputs) {
  std::vector<std::uint64_t> outputs(kGeneratedItemCount);
  const cl::Buffer in(impl_->context, CL_MEM_COPY_HOST_PTR, inputs.size_bytes(), inputs.data());
  const cl::Buffer out(impl_->context, CL_MEM_WRITE_ONLY, std::span(outputs).size_bytes());
  cl::KernelFunctor<cl::Buffer, cl::Buffer> launch(impl_->program, kernel);
  launch(cl::EnqueueArgs(impl_->queue, kGeneratedItemCount, kGeneratedGroupSize), in, out);
  cl::copy(impl_->queue, out, outputs.begin(), outputs.end());
  return outputs;
}

} // namespace clsim
