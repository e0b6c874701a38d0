// Tests pixel encoding and decoding, and the sampler's addressing and filter modes.

#include "builtins/image_format.hpp"
#include "builtins/image_sampling.hpp"
#include "core/random.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <map>

namespace clsim {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

Texel makeColor(float red, float green, float blue, float alpha) {
  return std::bit_cast<Texel>(std::array{red, green, blue, alpha});
}

Word encodeToWord(ImageFormat format, const Texel& texel) {
  Word bits = 0;
  encodeTexel(format, texel, reinterpret_cast<std::byte*>(&bits));
  return bits;
}

Texel decodeFromWord(ImageFormat format, Word bits) {
  return decodeTexel(format, reinterpret_cast<const std::byte*>(&bits));
}

TEST(ImageFormat, EncodesWithRoundingAndSaturation) {
  const Texel texel = makeColor(1.5F, 0.5F, -0.25F, NAN);
  EXPECT_EQ(encodeToWord({ChannelOrder::RGBA, ChannelType::UnormInt8}, texel), 0x000080FFU);
  EXPECT_EQ(encodeToWord({ChannelOrder::BGRA, ChannelType::SnormInt8}, texel), 0x007F40E0U);
  EXPECT_EQ(encodeToWord({ChannelOrder::RG, ChannelType::HalfFloat}, texel), 0x38003E00U);
  EXPECT_EQ(encodeToWord({ChannelOrder::RGB, ChannelType::UnormShort565}, texel), 0xFC00U);
  EXPECT_EQ(encodeToWord({ChannelOrder::SRGBA, ChannelType::UnormInt8}, makeColor(0.5F, 0, 1, 0.5F)),
            0x80FF00BCU);
  EXPECT_EQ(encodeToWord({ChannelOrder::RA, ChannelType::SignedInt8}, {300, 0, 0, ~299U}), 0x807FU);
}

TEST(ImageFormat, FillsMissingChannelsWithDefaults) {
  EXPECT_EQ(decodeFromWord({ChannelOrder::R, ChannelType::SnormInt8}, 0x80), makeColor(-1, 0, 0, 1));
  EXPECT_EQ(decodeFromWord({ChannelOrder::A, ChannelType::UnormInt16}, 0xFFFF), makeColor(0, 0, 0, 1));
  EXPECT_EQ(decodeFromWord({ChannelOrder::Intensity, ChannelType::HalfFloat}, 0x4000), makeColor(2, 2, 2, 2));
  EXPECT_EQ(decodeFromWord({ChannelOrder::Luminance, ChannelType::HalfFloat}, 0x4000), makeColor(2, 2, 2, 1));
  EXPECT_EQ(decodeFromWord({ChannelOrder::RG, ChannelType::SignedInt16}, 0x5FFFF), (Texel{~0U, 5, 0, 1}));
  EXPECT_EQ(getBorderColor({ChannelOrder::R, ChannelType::Float}), makeColor(0, 0, 0, 1));
  EXPECT_EQ(getBorderColor({ChannelOrder::RGBA, ChannelType::Float}), makeColor(0, 0, 0, 0));
}

TEST(ImageFormat, DecodeEncodeRoundTripsInEveryFormat) {
  Random random(1);
  for (const ImageFormat format : getSupportedImageFormats()) {
    for (int iteration = 0; iteration < 50; ++iteration) {
      const std::array<Word, 2> bits = {random.drawBits(), random.drawBits()};
      const Texel texel = decodeTexel(format, reinterpret_cast<const std::byte*>(bits.data()));
      std::array<std::byte, kMaxPixelBytes> pixel{};
      encodeTexel(format, texel, pixel.data());
      ASSERT_EQ(decodeTexel(format, pixel.data()), texel)
          << getChannelInfo(format.order).name << " " << getChannelInfo(format.type).name;
    }
  }
}

TEST(ImageFormat, RejectsCombinationsThatApiForbids) {
  EXPECT_TRUE(isSupported({ChannelOrder::BGRA, ChannelType::UnormInt8}));
  EXPECT_FALSE(isSupported({ChannelOrder::BGRA, ChannelType::Float}));
  EXPECT_FALSE(isSupported({ChannelOrder::RGB, ChannelType::UnormInt8}));
  EXPECT_FALSE(isSupported({ChannelOrder{7}, ChannelType{7}}));
}

/// Returns the weight of each column when a row of four pixels is sampled at `x`.
std::map<std::int64_t, double> getColumnWeights(Sampler sampler, double x) {
  const SampledPixels sampled =
      computeSampledPixels({.shape = ImageShape::Image1D, .width = 4}, sampler, std::array{x});
  std::map<std::int64_t, double> weights;
  for (const SampledPixels::Tap& tap : std::span(sampled.taps).first(sampled.count))
    weights[tap.pixel[0]] += tap.weight;
  return weights;
}

TEST(ImageSampling, FollowsEachAddressingMode) {
  using enum Addressing;
  EXPECT_THAT(getColumnWeights({false, ClampToEdge, false}, -3), ElementsAre(Pair(0, 1)));
  EXPECT_THAT(getColumnWeights({false, ClampToEdge, true}, HUGE_VAL), ElementsAre(Pair(3, 1)));
  EXPECT_THAT(getColumnWeights({false, Clamp, true}, 0.25), ElementsAre(Pair(-1, 0.25), Pair(0, 0.75)));
  EXPECT_THAT(getColumnWeights({true, Repeat, false}, -0.125), ElementsAre(Pair(3, 1)));
  EXPECT_THAT(getColumnWeights({true, Repeat, true}, 2), ElementsAre(Pair(0, 0.5), Pair(3, 0.5)));
  EXPECT_THAT(getColumnWeights({true, MirroredRepeat, false}, 1.375), ElementsAre(Pair(2, 1)));
  EXPECT_THAT(getColumnWeights({true, MirroredRepeat, true}, 1), ElementsAre(Pair(3, 1)));
  EXPECT_THAT(getColumnWeights({false, None, true}, 3.5), ElementsAre(Pair(3, 1)));
}

TEST(ImageSampling, BlendsEightPixelsOfAVolumeAndOneLayerOfAnArray) {
  ImageLayout layout{.shape = ImageShape::Image3D, .width = 4, .height = 4, .depth = 4};
  const Sampler linear{false, Addressing::ClampToEdge, true};
  const SampledPixels volume = computeSampledPixels(layout, linear, std::array{1.0, 2.0, 2.75});
  ASSERT_EQ(volume.count, 8U);
  EXPECT_EQ(volume.taps[7].pixel, (PixelIndex{1, 2, 3}));
  EXPECT_EQ(volume.taps[7].weight, 0.0625);

  layout.shape = ImageShape::Image2DArray;
  const SampledPixels layered = computeSampledPixels(layout, linear, std::array{1.0, 2.0, 2.75});
  ASSERT_EQ(layered.count, 4U);
  EXPECT_EQ(layered.taps[0].pixel, (PixelIndex{0, 1, 3}));
}

} // namespace
} // namespace clsim
