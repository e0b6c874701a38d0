// Tests the requirements of the Khronos ICD loader (cl_khr_icd). Debian has only ocl-icd, which is more
// lenient, so these tests load the driver directly and repeat the loader's steps.

#include "tests/support/support.hpp"

#include <CL/cl_icd.h>

#include <array>
#include <bit>
#include <cstddef>

#include <dlfcn.h>

namespace clsim {
namespace {

const cl_icd_dispatch& getDispatchTable(const void* handle) {
  return **static_cast<const cl_icd_dispatch* const*>(handle);
}

class KhronosLoader : public ::testing::Test {
protected:
  /// Like the loader, closes its first reference to the library once it has the platform.
  void SetUp() override {
    void* library = dlopen(CLSIM_ICD, RTLD_NOW);
    ASSERT_NE(library, nullptr) << dlerror();
    findFunction = reinterpret_cast<decltype(findFunction)>(dlsym(library, "clGetExtensionFunctionAddress"));
    ASSERT_NE(findFunction, nullptr);
    const auto getPlatformIds =
        reinterpret_cast<decltype(&clGetPlatformIDs)>(findFunction("clIcdGetPlatformIDsKHR"));
    ASSERT_NE(getPlatformIds, nullptr);
    cl_uint count = 0;
    ASSERT_EQ(getPlatformIds(0, nullptr, &count), CL_SUCCESS);
    ASSERT_EQ(count, 1U);
    ASSERT_EQ(getPlatformIds(count, &platform, nullptr), CL_SUCCESS);
    dlclose(library);
  }

  [[nodiscard]] std::string queryPlatformString(cl_platform_info name) const {
    std::size_t size = 0;
    EXPECT_EQ(getDispatchTable(platform).clGetPlatformInfo(platform, name, 0, nullptr, &size), CL_SUCCESS);
    std::string value(size, '?');
    EXPECT_EQ(getDispatchTable(platform).clGetPlatformInfo(platform, name, size, value.data(), nullptr),
              CL_SUCCESS);
    return value.substr(0, value.find('\0'));
  }

  void* (*findFunction)(const char*) = nullptr;
  cl_platform_id platform = nullptr;
};

TEST_F(KhronosLoader, ReadsSuffixThroughPlatformDispatchTable) {
  EXPECT_THAT(queryPlatformString(CL_PLATFORM_EXTENSIONS), testing::HasSubstr("cl_khr_icd"));
  EXPECT_EQ(queryPlatformString(CL_PLATFORM_ICD_SUFFIX_KHR), "clsim");
}

// From cl_khr_icd 2.0 on, a driver may leave dispatch to the loader. It then exports two functions, and puts
// a tag in two entries of its table. A driver that does only part of that is ignored.
TEST_F(KhronosLoader, DriverDoesNotUseLoaderManagedDispatch) {
  EXPECT_EQ(findFunction("clIcdGetFunctionAddressForPlatformKHR"), nullptr);
  EXPECT_EQ(findFunction("clIcdSetPlatformDispatchDataKHR"), nullptr);
  cl_uint count = 0;
  EXPECT_EQ(getDispatchTable(platform).clGetPlatformIDs(0, nullptr, &count), CL_SUCCESS);
  EXPECT_EQ(getDispatchTable(platform).clUnloadCompiler(), CL_SUCCESS);
  // Handles and the report at exit outlive the loader.
  EXPECT_THAT(queryPlatformString(CL_PLATFORM_EXTENSIONS),
              testing::Not(testing::HasSubstr("cl_khr_icd_unloadable")));
}

TEST_F(KhronosLoader, EveryNonWindowsDispatchEntryIsSet) {
  using Entries = std::array<const void*, sizeof(cl_icd_dispatch) / sizeof(void*)>;
  const auto entries = std::bit_cast<Entries>(getDispatchTable(platform));
  const auto isForWindows = [](std::size_t offset) {
    return (offset >= offsetof(cl_icd_dispatch, clGetDeviceIDsFromD3D10KHR) &&
            offset <= offsetof(cl_icd_dispatch, clEnqueueReleaseD3D10ObjectsKHR)) ||
           (offset >= offsetof(cl_icd_dispatch, clGetDeviceIDsFromD3D11KHR) &&
            offset <= offsetof(cl_icd_dispatch, clEnqueueReleaseDX9MediaSurfacesKHR));
  };
  for (std::size_t i = 0; i < entries.size(); ++i)
    EXPECT_TRUE(entries[i] != nullptr || isForWindows(i * sizeof(void*))) << "entry " << i;
}

TEST_F(KhronosLoader, EveryHandleStartsWithDispatchTable) {
  const cl_icd_dispatch& cl = getDispatchTable(platform);
  cl_device_id device = nullptr;
  ASSERT_EQ(cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), CL_SUCCESS);
  const char* source = "kernel void k() {}";
  cl_context context = cl.clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = cl.clCreateCommandQueue(context, device, 0, nullptr);
  cl_mem buffer = cl.clCreateBuffer(context, 0, 4, nullptr, nullptr);
  cl_sampler sampler = cl.clCreateSampler(context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, nullptr);
  cl_program program = cl.clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  ASSERT_EQ(cl.clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_SUCCESS);
  cl_kernel kernel = cl.clCreateKernel(program, "k", nullptr);
  cl_event event = nullptr;
  ASSERT_EQ(cl.clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event), CL_SUCCESS);
  ASSERT_EQ(cl.clFinish(queue), CL_SUCCESS);

  cl.clReleaseEvent(event);
  cl.clReleaseKernel(kernel);
  cl.clReleaseProgram(program);
  cl.clReleaseSampler(sampler);
  cl.clReleaseMemObject(buffer);
  cl.clReleaseCommandQueue(queue);
  cl.clReleaseContext(context);
  // Even a stale handle must dispatch to clsim, which reports its use.
  for (const void* handle :
       std::initializer_list<const void*>{device, context, queue, buffer, sampler, program, kernel, event})
    EXPECT_EQ(&getDispatchTable(handle), &cl);
}

// The Khronos loader accepts only a directory, and would list the drivers in OCL_ICD_FILENAMES first.
TEST(KhronosLoaderEnvironment, ExecSelectsOnlyClsim) {
  const ProcessResult result =
      TempWorkspace().runShell("OCL_ICD_FILENAMES=libother.so OCL_ICD_VENDORS=/absent clsim exec -- "
                               "sh -c 'echo ${OCL_ICD_FILENAMES-unset}; cat \"$OCL_ICD_VENDORS\"*.icd'");
  EXPECT_EQ(result.out, "unset\n" CLSIM_ICD "\n");
}

} // namespace
} // namespace clsim
