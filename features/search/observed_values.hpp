#pragma once

// The values that were observed on a device, and the distance of a simulated run from them.

#include "simulator/report/buffer_view.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

struct SearchRun;

/// The observed values of a prefix of a buffer, one for each component.
struct ObservedBuffer {
  std::string name;
  TypeRef type; ///< The element type: the parameter's, unless the user views the buffer as another.
  std::vector<ExpectedValue> values;

  /// Returns the member of `buffers` called `name`, viewed as `type`. Throws InputError if there is none.
  [[nodiscard]] BufferView findView(std::span<const BufferView> buffers) const;
};

/// Converts every value of `deviceResult`. Poison becomes a wildcard.
ObservedBuffer toObservedBuffer(const BufferView& deviceResult);

/// Parses `NAME=VALUES` for one of `buffers`: numbers, `*` for any value and `?` for poison. A float with six
/// decimals or six digits, as `%f` and `%g` print it, matches any value that rounds to it. Throws InputError.
ObservedBuffer parseObservedBuffer(std::string_view text, std::span<const BufferView> buffers);

/// The distance of a run from the observed values. Compared lexicographically; smaller is better.
struct Distance {
  std::uint64_t mismatchCount = 0;
  std::uint64_t uninitializedCount = 0; ///< Values that match only because they are poison in the run.
  bool isIncomplete = false;            ///< The run did not complete, unlike the launch on the device.

  friend auto operator<=>(const Distance&, const Distance&) = default;
};

inline constexpr Distance kMaxDistance{~std::uint64_t{0}};

/// A value of a run that does not exactly match the observed one.
struct ValueMismatch {
  std::size_t buffer = 0; ///< An index into Comparison::buffers.
  std::uint64_t index = 0;
  const ExpectedValue* observed = nullptr;
  ExpectedValue::MatchKind match = ExpectedValue::MatchKind::Mismatch;
};

struct Comparison {
  Distance distance;
  std::vector<BufferView> buffers; ///< The run's buffer for each observed one.
  std::vector<ValueMismatch> mismatches;
};

/// Compares the final buffers of `searchRun` with `observed`. Each element of `observed` must name a buffer
/// of `searchRun`, and must not be longer than it.
Comparison compareWithObserved(const SearchRun& searchRun, std::span<const ObservedBuffer> observed);

} // namespace clsim
