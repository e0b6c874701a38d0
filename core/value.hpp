#pragma once

// The values of checked IR, the instrumented LLVM IR that both engines execute: their definedness, their
// origins, and a work-item's inputs.

#include "core/operations.hpp"

namespace clsim {

/// An origin records where an undefined value was first read from uninitialized memory. It is 0 for a defined
/// value.
///
///   63: poison | 62..43: site + 1 | 42..32: object | 31..0: offset
///
/// Two origins combine by taking the maximum, so a value with any poison input is poison.
namespace origin {
inline constexpr Word kPoison = Word{1} << 63U;
/// The origin of an uninitialized register-promoted variable, until an op::FirstLoad replaces it.
inline constexpr Word kNotYetRead = kPoison | 1U;
inline constexpr SiteId kMaxSites = (1U << 20U) - 1;
inline constexpr ObjectId kObjectLimit = 1U << 11U;

constexpr Word makeOrigin(SiteId site, ObjectId object, std::uint64_t offset, bool isPoison) {
  return (isPoison ? kPoison : 0) | Word{site + 1} << 43U | Word{object < kObjectLimit ? object : 0U} << 32U |
         (offset & 0xFFFFFFFFU);
}
constexpr bool hasSite(Word origin) {
  return (origin >> 43U & kMaxSites) != 0;
}
constexpr SiteId getSite(Word origin) {
  return static_cast<SiteId>(origin >> 43U & kMaxSites) - 1;
}
constexpr ObjectId getObject(Word origin) {
  return static_cast<ObjectId>(origin >> 32U & (kObjectLimit - 1U));
}
constexpr std::uint64_t getOffset(Word origin) {
  return origin & 0xFFFFFFFFU;
}
} // namespace origin

/// A scalar with its definedness shadow and its origin.
struct Value {
  Word bits = 0;
  Word undefinedBits = 0;
  Word origin = 0;
};

/// A use that requires a defined value.
enum class ValueUse : std::uint8_t { Branch, Address, Printed, StoredToGlobal };

/// The variants of a kernel's checked IR. Both make the same accesses under the same schedule.
enum class CodeVariant : std::uint8_t {
  /// Assumes that every value in memory is defined, and bails out at the first one that is not. Each operand
  /// and result is one word.
  AssumeDefined,
  /// Propagates definedness through every value. Each operand and result is the three words of a Value.
  TrackDefinedness,
};

constexpr unsigned getWordsPerValue(CodeVariant variant) {
  return variant == CodeVariant::TrackDefinedness ? sizeof(Value) / sizeof(Word) : 1;
}
/// The index of `undefinedBits` among the words of a Value.
inline constexpr unsigned kUndefinedWordIndex = offsetof(Value, undefinedBits) / sizeof(Word);

/// The indices of the inputs that checked IR can read for its work-item. The kernel's arguments follow, with
/// one word for each scalar, vector lane, pointer, image or sampler. A struct is passed as a pointer to its
/// bytes.
namespace input {
inline constexpr unsigned kGlobalId = 0; // Each id or size has three entries.
inline constexpr unsigned kLocalId = 3;
inline constexpr unsigned kLocalLinearId = 6;
inline constexpr unsigned kFirstGroupInput = 7; ///< Inputs from this index on are uniform in a work-group.
inline constexpr unsigned kGroupId = 7;
inline constexpr unsigned kLocalSize = 10;
inline constexpr unsigned kFirstLaunchInput = 13; ///< Inputs from this index on are uniform in a launch.
inline constexpr unsigned kGlobalSize = 13;
inline constexpr unsigned kEnqueuedLocalSize = 16;
inline constexpr unsigned kGroupCount = 19;
inline constexpr unsigned kGlobalOffset = 22;
inline constexpr unsigned kDimensions = 25;
inline constexpr unsigned kSubGroupSize = 26;
inline constexpr unsigned kArguments = 27;
} // namespace input

} // namespace clsim
