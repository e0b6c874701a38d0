#include "tests/api/icd/opencl_fixture.hpp"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <unistd.h>

namespace clsim::test {
namespace {

/// Returns the path of an anonymous temporary file, which is deleted when the process exits.
const std::string& getLogPath() {
  static const std::string path = "/proc/self/fd/" + std::to_string(fileno(std::tmpfile()));
  return path;
}

} // namespace

OpenClFixture::OpenClFixture() {
  setenv("OCL_ICD_VENDORS", CLSIM_VENDORS, 1);
  setenv("CLSIM_OPTIONS", ("--log " + getLogPath()).c_str(), 1);
  cl_platform_id platform = nullptr;
  EXPECT_EQ(clGetPlatformIDs(1, &platform, nullptr), CL_SUCCESS);
  EXPECT_EQ(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr), CL_SUCCESS);
  context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  queue = createQueue();
  // The first device query makes the ICD read its options. The variable is then unset so that other tests'
  // child processes do not inherit it.
  EXPECT_EQ(clGetDeviceInfo(device, CL_DEVICE_NAME, 0, nullptr, nullptr), CL_SUCCESS);
  unsetenv("CLSIM_OPTIONS");
}

std::string OpenClFixture::takeFindings() {
  std::ifstream log(getLogPath());
  std::string text(std::istreambuf_iterator<char>(log), {});
  EXPECT_EQ(truncate(getLogPath().c_str(), 0), 0);
  return text;
}

cl_command_queue OpenClFixture::createQueue(cl_command_queue_properties flags) {
  const std::vector<cl_queue_properties> properties{CL_QUEUE_PROPERTIES, flags, 0};
  return clCreateCommandQueueWithProperties(context, device, properties.data(), nullptr);
}

cl_mem OpenClFixture::createUninitializedBuffer(std::size_t elementCount, cl_mem_flags flags) {
  return clCreateBuffer(context, flags, elementCount * sizeof(cl_int), nullptr, nullptr);
}

cl_mem OpenClFixture::createBuffer(Ints values, cl_mem_flags flags) {
  return clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, values.size() * sizeof(cl_int), values.data(),
                        nullptr);
}

OpenClFixture::Ints OpenClFixture::readBuffer(cl_mem buffer) {
  std::size_t size = 0;
  clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, nullptr);
  Ints values(size / sizeof(cl_int));
  EXPECT_EQ(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, values.data(), 0, nullptr, nullptr),
            CL_SUCCESS);
  return values;
}

cl_program OpenClFixture::createProgram(const char* source) {
  return clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
}

cl_kernel OpenClFixture::buildKernel(const char* source, const char* options) {
  cl_program program = createProgram(source);
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr), CL_SUCCESS);
  cl_kernel kernel = clCreateKernel(program, "k", nullptr);
  clReleaseProgram(program);
  return kernel;
}

cl_int OpenClFixture::launchKernel(cl_kernel kernel, std::size_t global, const std::vector<cl_mem>& buffers,
                                   cl_event* event) {
  for (cl_uint i = 0; i < buffers.size(); ++i)
    EXPECT_EQ(clSetKernelArg(kernel, i, sizeof(cl_mem), static_cast<const void*>(&buffers[i])), CL_SUCCESS);
  return clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &global, nullptr, 0, nullptr, event);
}

cl_int OpenClFixture::getEventStatus(cl_event event) {
  cl_int value = CL_QUEUED;
  EXPECT_EQ(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof value, &value, nullptr),
            CL_SUCCESS);
  return value;
}

} // namespace clsim::test
