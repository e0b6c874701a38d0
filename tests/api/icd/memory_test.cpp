// Tests buffers, images and shared virtual memory through the OpenCL API, including their initialization
// state.

#include "tests/api/icd/opencl_fixture.hpp"

#include <array>
#include <numeric>

#include <sys/mman.h>

namespace clsim::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Size3Array = std::array<std::size_t, 3>;

class MemoryObjects : public OpenClFixture {
protected:
  /// Returns whether a kernel finds each element of `buffer` initialized. Each cause is reported only once,
  /// so every probe uses a distinct source line.
  std::vector<bool> getInitializedElements(cl_mem buffer, int count) {
    static int probeCount = 0;
    std::vector<bool> initialized;
    for (int i = 0; i < count; ++i) {
      const std::string source = "kernel void k(global int* in, global int* out) { *out = in[" +
                                 std::to_string(i) + "]; } // " + std::to_string(++probeCount);
      EXPECT_EQ(launchKernel(buildKernel(source.c_str()), 1, {buffer, createUninitializedBuffer(1)}),
                CL_SUCCESS);
      initialized.push_back(takeFindings().find("[uninitialized]") == std::string::npos);
    }
    return initialized;
  }

  cl_int* mapBuffer(cl_mem buffer, cl_map_flags flags, std::size_t elementCount) {
    return static_cast<cl_int*>(
        clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, 4 * elementCount, 0, nullptr, nullptr, &status));
  }
  void unmapBuffer(cl_mem buffer, void* pointer) {
    ASSERT_CL(clEnqueueUnmapMemObject(queue, buffer, pointer, 0, nullptr, nullptr));
  }
};

TEST_F(MemoryObjects, DefinednessPropagatesThroughWritesFillsCopiesAndLaunches) {
  cl_mem first = createUninitializedBuffer(4);
  cl_mem second = createBuffer({1, 2, 3, 4});
  const cl_int seven = 7;
  ASSERT_CL(clEnqueueWriteBuffer(queue, first, CL_FALSE, 0, 4, &seven, 0, nullptr, nullptr));
  ASSERT_CL(clEnqueueFillBuffer(queue, first, &seven, 4, 4, 4, 0, nullptr, nullptr));
  ASSERT_CL(launchKernel(buildKernel("kernel void k(global int* a) { a[3] = 7; }"), 1, {first}));
  ASSERT_CL(clEnqueueCopyBuffer(queue, first, second, 0, 0, 16, 0, nullptr, nullptr));
  EXPECT_THAT(getInitializedElements(second, 4), ElementsAre(true, true, false, true));
  ASSERT_CL(clFinish(queue));
}

TEST_F(MemoryObjects, MapInitializesOnlyWordsThatHostWrites) {
  cl_mem buffer = createUninitializedBuffer(3);
  cl_int* mapped = mapBuffer(buffer, CL_MAP_WRITE, 3);
  mapped[0] = 0;
  mapped[2] = 5;
  unmapBuffer(buffer, mapped);
  unmapBuffer(buffer, mapBuffer(buffer, CL_MAP_READ, 3));
  EXPECT_THAT(getInitializedElements(buffer, 3), ElementsAre(true, false, true));
}

TEST_F(MemoryObjects, InvalidatingMapDiscardsOldContents) {
  cl_mem buffer = createBuffer({1, 2});
  cl_int* mapped = mapBuffer(buffer, CL_MAP_WRITE_INVALIDATE_REGION, 2);
  mapped[1] = 2;
  unmapBuffer(buffer, mapped);
  EXPECT_THAT(getInitializedElements(buffer, 2), ElementsAre(false, true));
}

TEST_F(MemoryObjects, UninitializedWordsStayUninitializedAfterHostRoundTrip) {
  Ints values = readBuffer(createUninitializedBuffer(2));
  const cl_int poison = values[1];
  values[0] = 1;
  cl_mem buffer = createUninitializedBuffer(2);
  ASSERT_CL(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 8, values.data(), 0, nullptr, nullptr));
  EXPECT_THAT(getInitializedElements(buffer, 2), ElementsAre(true, false));
  ASSERT_CL(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 4, 4, &poison, 0, nullptr, nullptr));
  EXPECT_THAT(getInitializedElements(buffer, 2), ElementsAre(true, true))
      << "from another host address, the pattern is an ordinary value";
}

TEST_F(MemoryObjects, LaunchOnMappedBufferReportsOnlyHostRace) {
  cl_mem buffer = createUninitializedBuffer(1);
  *mapBuffer(buffer, CL_MAP_WRITE, 1) = 4;
  ASSERT_CL(launchKernel(buildKernel("kernel void k(global int* a, global int* b) { *b = *a; }"), 1,
                         {buffer, createUninitializedBuffer(1)}));
  EXPECT_THAT(takeFindings(),
              AllOf(HasSubstr("mapped for writing [host-race]"), testing::Not(HasSubstr("[uninitialized]"))));
}

TEST_F(MemoryObjects, ZeroSizeTransferIsValidButZeroSizeMapIsNot) {
  cl_mem buffer = createBuffer({1});
  cl_int value = 2;
  ASSERT_CL(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 0, &value, 0, nullptr, nullptr));
  ASSERT_CL(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 4, 0, &value, 0, nullptr, nullptr));
  ASSERT_CL(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 0, 0, 0, nullptr, nullptr));
  EXPECT_EQ(value, 2);
  EXPECT_THAT(readBuffer(buffer), ElementsAre(1));
  EXPECT_EQ(mapBuffer(buffer, CL_MAP_READ, 0), nullptr);
  EXPECT_THAT(takeFindings(), HasSubstr("the size is 0"));
}

TEST_F(MemoryObjects, SubBufferSharesParentMemoryWithSeparateBounds) {
  cl_mem parent = createBuffer(Ints(64));
  const cl_buffer_region region{128, 8};
  cl_mem subBuffer = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
  ASSERT_CL(launchKernel(buildKernel("kernel void k(global int* part) { part[get_global_id(0)] = 9; }"), 3,
                         {subBuffer}));
  EXPECT_THAT(takeFindings(), HasSubstr("[out-of-bounds]"));
  Ints expected(64);
  expected[32] = expected[33] = 9;
  EXPECT_EQ(readBuffer(parent), expected);
}

TEST_F(MemoryObjects, HostPointerIsInUseUntilDestructorCallback) {
  Ints hostArray{1, 2};
  cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 8, hostArray.data(), &status);
  const auto appendMarker = [](cl_mem, void* vector) { static_cast<Ints*>(vector)->push_back(-1); };
  ASSERT_CL(clSetMemObjectDestructorCallback(buffer, appendMarker, &hostArray));
  EXPECT_EQ(mapBuffer(buffer, CL_MAP_READ, 2), hostArray.data());
  unmapBuffer(buffer, hostArray.data());

  cl_event userEvent = clCreateUserEvent(context, nullptr);
  ASSERT_CL(clEnqueueBarrierWithWaitList(queue, 1, &userEvent, nullptr));
  ASSERT_CL(
      launchKernel(buildKernel("kernel void k(global int* a) { a[get_global_id(0)] *= 10; }"), 2, {buffer}));
  ASSERT_CL(clReleaseMemObject(buffer));
  EXPECT_THAT(hostArray, ElementsAre(1, 2));
  ASSERT_CL(clSetUserEventStatus(userEvent, CL_COMPLETE));
  EXPECT_THAT(hostArray, ElementsAre(1, 2, -1));
  EXPECT_THAT(takeFindings(),
              HasSubstr("what kernel 'k' wrote never reached its CL_MEM_USE_HOST_PTR memory"));
}

TEST_F(MemoryObjects, RectCopyAllowsInterleavingButNotOverlap) {
  Ints grid(12);
  std::iota(grid.begin(), grid.end(), 0);
  cl_mem buffer = createBuffer(grid);
  const auto copyTwoColumnsTo = [&](std::size_t column) {
    return clEnqueueCopyBufferRect(queue, buffer, buffer, Size3Array{}.data(), Size3Array{4 * column}.data(),
                                   Size3Array{8, 3, 1}.data(), 16, 0, 16, 0, 0, nullptr, nullptr);
  };
  ASSERT_CL(copyTwoColumnsTo(2));
  EXPECT_THAT(readBuffer(buffer), ElementsAre(0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 8, 9));
  EXPECT_EQ(copyTwoColumnsTo(1), CL_MEM_COPY_OVERLAP);
  EXPECT_THAT(takeFindings(), HasSubstr("the source and the destination overlap"));

  Ints subRectangle(3, -1);
  ASSERT_CL(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, Size3Array{12, 1}.data(), Size3Array{}.data(),
                                    Size3Array{4, 2, 1}.data(), 16, 0, 8, 0, subRectangle.data(), 0, nullptr,
                                    nullptr));
  EXPECT_THAT(subRectangle, ElementsAre(5, -1, 9));
}

TEST_F(MemoryObjects, KernelSamplesImageFilledAndWrittenByHost) {
  const cl_image_format format{CL_R, CL_SIGNED_INT32};
  const cl_image_desc description{CL_MEM_OBJECT_IMAGE1D_ARRAY, 2, 0, 0, 2};
  cl_mem image = clCreateImage(context, 0, &format, &description, nullptr, &status);
  const Ints color{3, 0, 0, 0};
  const cl_int eight = 8;
  ASSERT_CL(clEnqueueFillImage(queue, image, color.data(), Size3Array{}.data(), Size3Array{2, 2, 1}.data(), 0,
                               nullptr, nullptr));
  ASSERT_CL(clEnqueueWriteImage(queue, image, CL_FALSE, Size3Array{1, 1}.data(), Size3Array{1, 1, 1}.data(),
                                0, 0, &eight, 0, nullptr, nullptr));

  cl_kernel kernel =
      buildKernel("kernel void k(image1d_array_t image, global int* out, sampler_t sampler) {"
                  "  int x = get_global_id(0); out[x] = read_imagei(image, sampler, (int2)(x, 1)).x; }");
  cl_sampler sampler = clCreateSamplerWithProperties(
      context, std::vector<cl_sampler_properties>{CL_SAMPLER_NORMALIZED_COORDS, CL_FALSE, 0}.data(), &status);
  ASSERT_CL(clSetKernelArg(kernel, 2, sizeof(cl_sampler), static_cast<void*>(&sampler)));
  cl_mem out = createUninitializedBuffer(3);
  ASSERT_CL(launchKernel(kernel, 3, {image, out}));
  EXPECT_THAT(readBuffer(out), ElementsAre(3, 8, 0));

  cl_mem copy = createUninitializedBuffer(4);
  ASSERT_CL(clEnqueueCopyImageToBuffer(queue, image, copy, Size3Array{}.data(), Size3Array{2, 2, 1}.data(), 0,
                                       0, nullptr, nullptr));
  EXPECT_THAT(readBuffer(copy), ElementsAre(3, 3, 3, 8));
}

TEST_F(MemoryObjects, KernelDereferencesPointerStoredInSvm) {
  auto* numbers = static_cast<cl_int*>(clSVMAlloc(context, 0, 8, 0));
  void* holder = clSVMAlloc(context, 0, sizeof(void*), 0);
  const cl_int five = 5;
  ASSERT_CL(clEnqueueSVMMemFill(queue, numbers, &five, 4, 8, 0, nullptr, nullptr));
  ASSERT_CL(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, holder, sizeof(void*), 0, nullptr, nullptr));
  *static_cast<cl_int**>(holder) = numbers + 1;
  ASSERT_CL(clEnqueueSVMUnmap(queue, holder, 0, nullptr, nullptr));

  cl_kernel kernel =
      buildKernel("typedef struct { global int* p; } Holder; kernel void k(global Holder* h) { ++*h->p; }",
                  "-cl-std=CL2.0");
  ASSERT_CL(clSetKernelArgSVMPointer(kernel, 0, holder));
  ASSERT_CL(
      clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof(void*), static_cast<void*>(&numbers)));
  ASSERT_CL(launchKernel(kernel, 1, {}));
  Ints result(2);
  ASSERT_CL(clEnqueueSVMMemcpy(queue, CL_TRUE, result.data(), numbers, 8, 0, nullptr, nullptr));
  EXPECT_THAT(result, ElementsAre(5, 6));

  clSVMFree(context, holder);
  EXPECT_EQ(launchKernel(kernel, 1, {}), CL_INVALID_KERNEL_ARGS);
  EXPECT_THAT(takeFindings(), HasSubstr("argument 0 ('h') of 'k' is not in a live allocation"));
}

TEST_F(MemoryObjects, WriteToReadOnlyBufferTakesEffectUnlessHostPageIsReadOnly) {
  constexpr std::size_t kPageSize = 4096;
  auto* pages = static_cast<cl_int*>(
      mmap(nullptr, 2 * kPageSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  cl_int* readOnlyPage = pages + kPageSize / sizeof(cl_int);
  ASSERT_EQ(mprotect(readOnlyPage, kPageSize, PROT_READ), 0);
  cl_kernel kernel = buildKernel("kernel void k(global int *p) { *p = 7; }");
  for (cl_int* hostPointer : {pages, readOnlyPage}) {
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, 4, hostPointer, &status);
    ASSERT_CL(launchKernel(kernel, 1, {buffer}));
    EXPECT_EQ(*mapBuffer(buffer, CL_MAP_READ, 1), hostPointer == readOnlyPage ? 0 : 7);
    clReleaseMemObject(buffer);
  }
  EXPECT_THAT(takeFindings(), testing::HasSubstr("[access-mode]"));
  munmap(pages, 2 * kPageSize);
}

} // namespace
} // namespace clsim::test
