// Tests of the fiber pool's stack overflow detection.

#include "scheduler/fiber.hpp"

#include <algorithm>

#include <gtest/gtest.h>

namespace clsim {
namespace {

/// Overwrites a fiber's stack, except for its lowest `unusedBytes`.
void fillStack(std::size_t unusedBytes) {
  FiberPool pool([](void*) {}, nullptr, 0, 0, false);
  const Fiber& fiber = pool.acquire();
  std::fill(fiber.stack + unusedBytes, fiber.stack + fiber.stackBytes, std::byte{0});
}

TEST(FiberPoolDeathTest, DetectsStackOverflow) {
  fillStack(64);
  EXPECT_DEATH(fillStack(0), "overflowed its fiber's stack");
}

} // namespace
} // namespace clsim
