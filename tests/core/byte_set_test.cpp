// Tests of ByteSet's set operations and rounding.

#include "core/byte_set.hpp"

#include <bitset>
#include <gtest/gtest.h>
#include <random>

namespace clsim {
namespace {

using Bits = std::bitset<64>;

ByteSet toByteSet(Bits bits) {
  ByteSet set;
  for (std::uint64_t i = 0; i < bits.size(); ++i)
    if (bits[i])
      set.append({i, i + 1});
  return set;
}

TEST(ByteSet, SetOperationsMatchBitset) {
  std::mt19937_64 random(1);
  for (int iteration = 0; iteration < 2000; ++iteration) {
    const Bits a = Bits(random()) | Bits(iteration % 3 == 0 ? 0 : random());
    const Bits b = iteration % 2 == 0 ? random() : ~0ULL << random() % 64 >> random() % 64;
    ASSERT_EQ(toByteSet(a).unionWith(toByteSet(b)), toByteSet(a | b));
    ASSERT_EQ(toByteSet(a).intersectWith(toByteSet(b)), toByteSet(a & b));
    ASSERT_EQ(toByteSet(a).subtract(toByteSet(b)), toByteSet(a & ~b));
    ASSERT_EQ(toByteSet(b).subtract(toByteSet(a)), toByteSet(b & ~a));
    ASSERT_EQ(toByteSet(a).overlaps(toByteSet(b)), (a & b).any());
    ASSERT_FALSE(toByteSet(a).overlaps(toByteSet(b & ~a)));
    ASSERT_EQ(toByteSet(a).size(), a.count());
  }
}

TEST(ByteSet, RoundsInwardAndOutwardToBlocks) {
  const ByteSet set = ByteSet({3, 9}).unionWith(ByteSet({13, 14}));
  EXPECT_EQ(set.roundInward(4), ByteSet({4, 8}));
  EXPECT_EQ(set.roundOutward(4), ByteSet({0, 16}));
}

} // namespace
} // namespace clsim
