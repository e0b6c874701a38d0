#pragma once

// The fixture for tests that call the OpenCL API in the test process.

#include <CL/cl.h>
#include <gmock/gmock.h>

#include <string>
#include <vector>

namespace clsim::test {

/// A context and a queue on clsim, accessed through the system's ICD loader like any host program.
class OpenClFixture : public testing::Test {
protected:
  using Ints = std::vector<cl_int>;

  OpenClFixture();
  /// A test must consume every finding that it causes with takeFindings().
  ~OpenClFixture() override { EXPECT_EQ(takeFindings(), ""); }

  /// Returns the text of the findings reported since the last call.
  static std::string takeFindings();

  cl_command_queue createQueue(cl_command_queue_properties flags = 0);
  cl_mem createUninitializedBuffer(std::size_t elementCount, cl_mem_flags flags = 0);
  cl_mem createBuffer(Ints values, cl_mem_flags flags = 0);
  Ints readBuffer(cl_mem buffer);

  cl_program createProgram(const char* source);
  /// Builds `source`, and returns its kernel named `k`.
  cl_kernel buildKernel(const char* source, const char* options = "");
  /// Sets the leading arguments to `buffers`, and enqueues a one-dimensional launch.
  cl_int launchKernel(cl_kernel kernel, std::size_t global, const std::vector<cl_mem>& buffers,
                      cl_event* event = nullptr);
  static cl_int getEventStatus(cl_event event);

  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  cl_int status = CL_SUCCESS;
};

#define ASSERT_CL(call) ASSERT_EQ((call), CL_SUCCESS)

} // namespace clsim::test
