// Tests the image built-ins, and the findings for invalid image accesses.

#include "builtins/image_format.hpp"
#include "tests/frontend/kernel_body.hpp"

#include <gmock/gmock.h>

#include <numeric>

namespace clsim {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr ImageFormat kFloatFormat{ChannelOrder::R, ChannelType::Float};
constexpr ImageFormat kByteFormat{ChannelOrder::RGBA, ChannelType::UnsignedInt8};

const std::string kSamplers = "const sampler_t nearest = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;"
                              "const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;"
                              "const sampler_t none = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;"
                              "const sampler_t linear = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;";

/// Returns an uninitialized image that is four pixels wide.
ImageArgument makeUninitializedImage(ImageShape shape, ImageFormat format, std::uint64_t height = 1,
                                     std::uint64_t depth = 1) {
  const std::uint64_t rowPitch = std::uint64_t{4} * getPixelBytes(format);
  return {{Allocation::createUninitialized(rowPitch * height * depth)},
          {shape, format, 4, height, depth, rowPitch, rowPitch * height}};
}

/// Returns an image whose pixels are 0, 1, 2 and so on.
ImageArgument makeSequentialImage(ImageShape shape, std::uint64_t height = 1, std::uint64_t depth = 1) {
  std::vector<float> pixels(4 * height * depth);
  std::iota(pixels.begin(), pixels.end(), 0.0F);
  ImageArgument image = makeUninitializedImage(shape, kFloatFormat, height, depth);
  image.pixels.memory = Allocation::createFromBytes(std::as_bytes(std::span(pixels)));
  return image;
}

TEST(Images, SamplesEveryImageShape) {
  expectTrue(
      kSamplers,
      {
          "read_imagef(row, linear, 1.75f) == (float4)(1.25f, 0, 0, 1)",
          "read_imagef(row, argument, -0.1f).x == 3",
          "read_imagef(buffer, 2).x == 2",
          "read_imagef(rows, linear, (float2)(1, 0.6f)).x == 4.5f",
          "read_imagef(plane, nearest, (int2)(9, -9)).x == 3",
          "read_imagef(plane, border, (int2)(4, 1)) == (float4)(0, 0, 0, 1)",
          "read_imageh(plane, linear, (float2)(1, 1)).x == 2.5h",
          "read_imagef(planes, (int4)(1, 1, 2, 0)).x == 21",
          "read_imagef(volume, linear, (float4)(1, 1, 1, 0)).x == 6.5f",
          "get_image_dim(volume) == (int4)(4, 2, 3, 0)",
          "get_image_array_size(rows) == 2 && get_image_width(buffer) == 4 && get_image_height(planes) == 2",
          "get_image_channel_order(plane) == CLK_R && get_image_channel_data_type(row) == CLK_FLOAT",
      },
      "image1d_t row, image1d_buffer_t buffer, image1d_array_t rows, image2d_t plane, image2d_array_t planes,"
      "image3d_t volume, sampler_t argument",
      {makeSequentialImage(ImageShape::Image1D), makeSequentialImage(ImageShape::Image1DBuffer),
       makeSequentialImage(ImageShape::Image1DArray, 1, 2), makeSequentialImage(ImageShape::Image2D, 2),
       makeSequentialImage(ImageShape::Image2DArray, 2, 3), makeSequentialImage(ImageShape::Image3D, 2, 3),
       Sampler{true, Addressing::Repeat, false}});
}

TEST(Images, WritesConvertToChannelFormat) {
  expectTrue("write_imageui(bytes, (int4)(3, 1, 1, 0), (uint4)(1, 2, 300, 4)); write_imagef(depths, "
             "(int2)(1, 0), 0.2f);"
             "barrier(CLK_IMAGE_MEM_FENCE);",
             {"read_imageui(bytes, (int4)(3, 1, 1, 0)) == (uint4)(1, 2, 255, 4)",
              "read_imagef(depths, (int2)(1, 0)) == 0.2f"},
             "read_write image3d_t bytes, read_write image2d_depth_t depths",
             {makeUninitializedImage(ImageShape::Image3D, kByteFormat, 2, 2),
              makeUninitializedImage(ImageShape::Image2D, {ChannelOrder::Depth, ChannelType::UnormInt16})});
}

RunResult runOnImages(const std::string& body, std::uint64_t itemCount = 1) {
  return runKernelBody("image2d_t in, image2d_t uninitialized, write_only image2d_t out",
                       kSamplers + "int2 at = (int2)(get_global_id(0), 0);" + body,
                       {makeSequentialImage(ImageShape::Image2D, 2),
                        makeUninitializedImage(ImageShape::Image2D, kFloatFormat),
                        makeUninitializedImage(ImageShape::Image2D, kFloatFormat)},
                       itemCount);
}

TEST(Images, ReportsOutOfBoundsCoordinatesWithoutAddressingMode) {
  EXPECT_THAT(getFindingKinds(runOnImages("write_imagef(out, at, read_imagef(in, nearest, at + 1));", 4)),
              IsEmpty());
  EXPECT_THAT(getFindingKinds(runOnImages("write_imagef(out, at, 1);", 5)),
              ElementsAre(FindingKind::OutOfBounds));
  EXPECT_THAT(getFindingKinds(runOnImages("read_imagef(in, none, (float2)(-0.5f));")),
              ElementsAre(FindingKind::OutOfBounds));

  // Column 4 of row 0 is within the image's memory.
  const RunResult result = runOnImages("read_imagef(in, at);", 6);
  ASSERT_THAT(getFindingKinds(result), ElementsAre(FindingKind::OutOfBounds));
  EXPECT_EQ(result.findings[0].count, 2U);
  EXPECT_THAT(result.findings[0].message, HasSubstr("(4, 0)"));
}

TEST(Images, ReportsRacesAndUninitializedValues) {
  EXPECT_THAT(getFindingKinds(runOnImages("write_imagef(out, (int2)(0), at.x);", 2)),
              ElementsAre(FindingKind::DataRace));
  EXPECT_THAT(
      getFindingKinds(runOnImages("write_imagef(out, at, read_imagef(uninitialized, linear, (float2)(1)));")),
      ElementsAre(FindingKind::Uninitialized));
  EXPECT_THAT(getFindingKinds(runOnImages("int2 p; p.x = 0; read_imagef(in, nearest, p);")),
              ElementsAre(FindingKind::Uninitialized));
}

TEST(Images, ChannelsMissingFromFormatAreAlwaysDefined) {
  EXPECT_THAT(getFindingKinds(
                  runOnImages("float4 c; c.x = read_imagef(uninitialized, at).w; write_imagef(out, at, c);")),
              IsEmpty());
}

TEST(Images, ReportsAccessesThatOpenClLeavesUndefined) {
  for (const char* body :
       {"read_imageui(in, at);", "write_imagei(out, at, 1);", "read_imagef(in, linear, at);",
        "const sampler_t s = CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST; read_imagef(in, s, (float2)(0));"})
    EXPECT_THAT(getFindingKinds(runOnImages(body)), ElementsAre(FindingKind::AccessMode)) << body;
}

} // namespace
} // namespace clsim
