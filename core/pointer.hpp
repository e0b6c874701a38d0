#pragma once

#include "core/operations.hpp"

namespace clsim {

// A kernel pointer has an object id in its top 16 bits and a biased offset in the other 48. With the bias, a
// pointer just before an object keeps that object's id and compares correctly. Object 0 contains null and the
// host addresses of shared virtual memory.

inline constexpr unsigned kObjectShift = 48;
inline constexpr Word kOffsetBias = Word{1} << 47U;

constexpr Word makePointer(ObjectId object, std::uint64_t offset = 0) {
  return (Word{object} << kObjectShift) + kOffsetBias + offset;
}

constexpr ObjectId getObjectId(Word pointer) {
  return static_cast<ObjectId>(pointer >> kObjectShift);
}

/// Returns the offset of `base + displacement` in the object of `base`. No `displacement` can carry into the
/// object id.
constexpr std::uint64_t getObjectOffset(Word base, Word displacement = 0) {
  return (base & (2 * kOffsetBias - 1)) - kOffsetBias + displacement;
}

} // namespace clsim
