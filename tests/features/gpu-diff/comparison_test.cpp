// Tests the comparison of device and simulated outputs, and the description of mismatch patterns.

#include "features/gpu-diff/comparison.hpp"
#include "features/gpu-diff/pattern.hpp"

#include <gmock/gmock.h>

#include <cfloat>
#include <cmath>

namespace clsim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

template <class T>
BufferView makeBufferView(const std::vector<T>& values, TypeRef type) {
  const std::span bytes = std::as_bytes(std::span(values));
  return BufferView::fromBytes("out", std::move(type), {bytes.begin(), bytes.end()});
}

BufferView makeFloatBuffer(const std::vector<float>& values) {
  return makeBufferView(values, makeScalarType(Scalar::Float));
}

std::vector<std::uint64_t> findMismatches(const std::vector<float>& device,
                                          const std::vector<float>& simulated,
                                          const FloatTolerance& tolerance = {}) {
  return compareBuffers(makeFloatBuffer(device), makeFloatBuffer(simulated), tolerance).mismatchIndices;
}

TEST(Comparison, ComparesIntegersExactlyAtAnyMagnitude) {
  const TypeRef type = makeScalarType(Scalar::Long);
  const BufferComparison comparison =
      compareBuffers(makeBufferView<long>({1, (1L << 60) + 1, 9000}, type),
                     makeBufferView<long>({1, 1L << 60, 2}, type), {.absolute = 1e9});
  EXPECT_THAT(comparison.mismatchIndices, ElementsAre(1, 2));
  EXPECT_EQ(comparison.worstIndex, 2U);
}

TEST(Comparison, AcceptsFloatsWithinUlpOrAbsoluteTolerance) {
  EXPECT_THAT(findMismatches({1 + 64 * FLT_EPSILON, 1 + 65 * FLT_EPSILON}, {1, 1}), ElementsAre(1));
  EXPECT_THAT(findMismatches({1 + FLT_EPSILON, -0.0F, 1e-40F}, {1, 0, 0}, {.ulps = 0}), ElementsAre(0, 2));
  EXPECT_THAT(findMismatches({1.4F, 2.6F}, {1, 2}, {.absolute = 0.5}), ElementsAre(1));
}

TEST(Comparison, NanMatchesOnlyNanAndInfinityOnlyItself) {
  EXPECT_THAT(
      findMismatches({-NAN, NAN, INFINITY, INFINITY, FLT_MAX}, {NAN, 1, INFINITY, -INFINITY, INFINITY}),
      ElementsAre(1, 3, 4));
}

TEST(Comparison, AcceptsFlushedDenormals) {
  EXPECT_THAT(findMismatches({0, 0}, {1e-39F, 1e-37F}), ElementsAre(1));
}

TEST(Comparison, ScalesToleranceNearZeroByTypicalMagnitude) {
  EXPECT_THAT(findMismatches({100, -200, 0.00101F, 300}, {100, -200, 0.00103F, 300}), IsEmpty());
  EXPECT_THAT(findMismatches({100, -200, 0.1F, 300}, {100, -200, 0.2F, 300}), ElementsAre(2));
}

TEST(Comparison, DistinguishesCancellationFromSmallValues) {
  EXPECT_THAT(findMismatches({FLT_EPSILON, 0}, {0, -FLT_EPSILON / 2}), IsEmpty());
  EXPECT_THAT(findMismatches({1e-7F, 0}, {2e-7F, 3e-7F}), ElementsAre(0, 1));
  EXPECT_THAT(findMismatches({3}, {4}, {.inputScale = 1e6}), ElementsAre(0));
}

TEST(Comparison, HugeSentinelDoesNotHideMismatch) {
  EXPECT_THAT(findMismatches({FLT_MAX, FLT_MAX, FLT_MAX, 3}, {FLT_MAX, FLT_MAX, FLT_MAX, 4}), ElementsAre(3));
}

TEST(Comparison, RelaxedMathRequiresTenAccurateBits) {
  EXPECT_THAT(findMismatches({1.0005F, 1.01F}, {1, 1}, {.relaxedMath = true}), ElementsAre(1));
}

TEST(Comparison, PoisonIsMaskedAndCounted) {
  BufferView simulated = makeFloatBuffer({0, 2});
  simulated.anyPoison = [](std::uint64_t offset, std::uint64_t) { return offset == 0; };
  const BufferComparison comparison = compareBuffers(makeFloatBuffer({77, 2}), simulated, {});
  EXPECT_THAT(comparison.mismatchIndices, IsEmpty());
  EXPECT_EQ(comparison.maskedCount, 1U);
}

TEST(Comparison, PrintfComparisonIgnoresLineOrderAndRounding) {
  EXPECT_TRUE(comparePrinted("b 0.841471\na 1\n", "a 1\nb 0.841470\n", {}).matches());
  EXPECT_FALSE(comparePrinted("0.2\n", "0.1\n", {}).matches());
  EXPECT_FALSE(comparePrinted("item 1000001\n", "item 1000000\n", {}).matches());
  EXPECT_THAT(comparePrinted("a\na\n", "a\n", {}).onlyDevice, ElementsAre("a"));
}

std::string describeIndices(const std::vector<std::uint64_t>& indices, unsigned laneCount = 1) {
  const TypeRef type =
      laneCount == 1 ? makeScalarType(Scalar::Float) : makeVectorType(Scalar::Float, laneCount);
  return describePattern(indices, makeBufferView(std::vector<float>(std::size_t{16} * laneCount), type),
                         {.global = {16, 1, 1}, .local = {8, 1, 1}});
}

TEST(Pattern, DescribesRegularMismatches) {
  EXPECT_EQ(describeIndices({12, 13, 14, 15}), "every element from index 12 on");
  EXPECT_EQ(describeIndices({2, 3, 4}), "every element from index 2 to 4");
  EXPECT_EQ(describeIndices({1, 3, 5, 7, 9, 11, 13, 15}), "every second element, from index 1");
  EXPECT_EQ(describeIndices({0, 8}), "at group edges: the first element of a work-group");
  EXPECT_EQ(describeIndices({0, 7, 8, 15}), "at group edges");
  EXPECT_EQ(describeIndices({4, 5, 6, 12, 13, 14}), "local ids 4 to 6 of each work-group");
  EXPECT_EQ(describeIndices({3, 7, 11}, 4), "every element from index 0 to 2; only '.w'");
}

TEST(Pattern, IsEmptyForIrregularMismatches) {
  EXPECT_EQ(describeIndices({5}), "");
  EXPECT_EQ(describeIndices({1, 2, 6, 11}), "");
}

} // namespace
} // namespace clsim
