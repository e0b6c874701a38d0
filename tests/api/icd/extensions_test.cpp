// Tests of the API extensions, most of which are core features in OpenCL 3.1.

#include "tests/api/icd/opencl_fixture.hpp"

#include <CL/cl_icd.h>
#include <cstddef>

namespace clsim::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Extensions : public OpenClFixture {
protected:
  cl_mem createImageOver(cl_mem parent, cl_image_format format, std::size_t height, std::size_t rowPitch) {
    cl_image_desc description{CL_MEM_OBJECT_IMAGE2D, 2, height, 1, 0, rowPitch};
    description.mem_object = parent;
    return clCreateImage(context, 0, &format, &description, nullptr, &status);
  }
};

TEST_F(Extensions, SuggestedLocalSizeMatchesLaunchDefault) {
  cl_platform_id platform = nullptr;
  ASSERT_CL(clGetPlatformIDs(1, &platform, nullptr));
  void* address = clGetExtensionFunctionAddressForPlatform(platform, "clGetKernelSuggestedLocalWorkSizeKHR");
  const auto suggestLocalSize = reinterpret_cast<clGetKernelSuggestedLocalWorkSizeKHR_fn>(address);
  cl_kernel kernel =
      buildKernel("kernel void k(global int* o) { if (!get_global_id(0)) *o = get_local_size(0); }");
  const std::size_t global = 96;
  std::size_t local = 0;
  EXPECT_EQ(suggestLocalSize(queue, kernel, 1, nullptr, &global, &local), CL_INVALID_KERNEL_ARGS);
  EXPECT_THAT(takeFindings(), HasSubstr("has not been set"));
  cl_mem out = createUninitializedBuffer(1);
  ASSERT_CL(launchKernel(kernel, global, {out}));
  ASSERT_CL(suggestLocalSize(queue, kernel, 1, nullptr, &global, &local));
  EXPECT_THAT(readBuffer(out), ElementsAre(local));

  // An OpenCL 3.1 loader reads it from this dispatch table entry.
  void* const* table = *reinterpret_cast<void* const* const*>(kernel);
  EXPECT_EQ(table[offsetof(cl_icd_dispatch, clSetContextDestructorCallback) / sizeof(void*) + 1], address);
}

TEST_F(Extensions, LocalArgumentMayHaveZeroSize) {
  cl_kernel kernel =
      buildKernel("kernel void k(global int* o, local int* spare) { if (*o) *spare = 1; *o = 7; }");
  ASSERT_CL(clSetKernelArg(kernel, 1, 0, nullptr));
  cl_mem out = createBuffer({0});
  ASSERT_CL(launchKernel(kernel, 1, {out}));
  EXPECT_THAT(readBuffer(out), ElementsAre(7));
  EXPECT_EQ(takeFindings(), "");
  ASSERT_CL(launchKernel(kernel, 1, {out}));
  ASSERT_CL(clFinish(queue));
  EXPECT_THAT(takeFindings(), HasSubstr("[out-of-bounds]"));
}

TEST_F(Extensions, Image2DSharesMemoryWithParentBuffer) {
  cl_mem buffer = createBuffer({1, 2, 3, 4, 5, 6});
  cl_mem image = createImageOver(buffer, {CL_R, CL_SIGNED_INT32}, 2, 12);
  ASSERT_CL(status);
  ASSERT_CL(launchKernel(buildKernel(R"(kernel void k(read_write image2d_t image) {
    int2 at = (int2)(1, get_global_id(0));
    write_imagei(image, at, 10 * read_imagei(image, at));
  })",
                                     "-cl-std=CL3.0"),
                         2, {image}));
  EXPECT_THAT(readBuffer(buffer), ElementsAre(1, 20, 3, 4, 50, 6));

  ASSERT_CL(launchKernel(buildKernel(R"(kernel void k(read_only image2d_t image, global int* same) {
    same[get_global_id(0)] = read_imagei(image, (int2)(0, 1)).x;
  })"),
                         4, {image, buffer}));
  ASSERT_CL(clFinish(queue));
  EXPECT_THAT(takeFindings(), HasSubstr("[data-race]"));

  EXPECT_EQ(createImageOver(buffer, {CL_R, CL_SIGNED_INT32}, 2, 16), nullptr);
  EXPECT_THAT(takeFindings(), HasSubstr("2 rows of 16 bytes do not fit in a buffer of 24"));
}

TEST_F(Extensions, ImageOverImageUsesItsOwnFormat) {
  cl_mem linearImage = createImageOver(createBuffer({0, 0x80}), {CL_RGBA, CL_UNORM_INT8}, 1, 0);
  cl_mem out = createUninitializedBuffer(1);
  ASSERT_CL(launchKernel(buildKernel("kernel void k(read_only image2d_t image, global int* o) {"
                                     "  *o = 1000 * read_imagef(image, (int2)(1, 0)).x; }"),
                         1, {createImageOver(linearImage, {CL_sRGBA, CL_UNORM_INT8}, 1, 0), out}));
  EXPECT_THAT(readBuffer(out), ElementsAre(215));
  EXPECT_EQ(createImageOver(linearImage, {CL_R, CL_FLOAT}, 1, 0), nullptr);
  EXPECT_THAT(takeFindings(), HasSubstr("CL_INVALID_IMAGE_FORMAT_DESCRIPTOR"));
}

TEST_F(Extensions, QueryReturnsRequiredSubGroupSize) {
  std::size_t size = 0;
  ASSERT_CL(clGetKernelSubGroupInfo(
      buildKernel("__attribute__((intel_reqd_sub_group_size(16))) kernel void k() {}"), device,
      CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, 0, nullptr, sizeof size, &size, nullptr));
  EXPECT_EQ(size, 16U);
}

} // namespace
} // namespace clsim::test
