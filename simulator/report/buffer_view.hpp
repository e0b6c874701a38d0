#pragma once

// Formats the values of a buffer, and compares them with expected values.

#include "clsim/buffer.hpp"
#include "core/data_type.hpp"
#include "core/image.hpp"

#include <optional>

namespace clsim {

/// Returns the shortest text that parses back to `number`: `3`, `0.1`, `nan`, `-inf`; `?` for poison.
std::string formatNumber(const ScalarValue& number);

/// The value that a test, a reference kernel or a device expects for one scalar.
struct ExpectedValue {
  enum class MatchKind : std::uint8_t {
    Exact,
    Undefined, ///< The actual value is poison, so a device may give any number.
    Mismatch,
  };

  std::optional<ScalarValue> number; ///< Unset matches anything. Poison matches only poison.
  double absoluteTolerance = 0;

  /// Returns an expectation of `number` within `tolerance`, which is relative, or absolute for a magnitude
  /// below 1.
  static ExpectedValue withTolerance(const ScalarValue& number, double tolerance);
  [[nodiscard]] MatchKind compareWith(const ScalarValue& actual) const;
};

/// Returns lines that list the mismatches between `actual` and `expectedCount` values; empty if there are
/// none.
std::string describeMismatches(const BufferView& actual, std::uint64_t expectedCount,
                               const std::function<ExpectedValue(std::uint64_t index)>& getExpected);

} // namespace clsim
