#pragma once

// The value range of one scalar input of `check`, and its boundary values.

#include "core/scalar.hpp"

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace clsim {

/// Represents any OpenCL scalar exactly.
using Real = long double;

/// Returns the value of the scalar of `type` whose bit pattern is `bits`.
Real decodeReal(Scalar type, Word bits);

/// The set of values that a search may give one scalar.
struct Domain {
  Scalar type = Scalar::Int;
  std::optional<std::pair<Real, Real>> bounds; ///< A half-open interval.

  [[nodiscard]] bool isFloat() const { return getScalarInfo(type).isFloat; }
  /// The minimum and maximum are finite and belong to the domain.
  [[nodiscard]] Real getMin() const;
  [[nodiscard]] Real getMax() const;
  [[nodiscard]] Real clamp(Real value) const;

  /// Returns the bit pattern of `value`, rounded, and wrapped if `type` is an integer. Returns nothing if the
  /// result is outside `bounds`.
  [[nodiscard]] std::optional<Word> encode(Real value) const;
  /// Formats `value` in command-line syntax.
  [[nodiscard]] std::string format(Real value) const;

  /// Returns the values most likely to expose bugs, likeliest first, including the neighbors of
  /// `nearbySizes`.
  [[nodiscard]] std::vector<Real> getBoundaryValues(const std::vector<Real>& nearbySizes = {}) const;
};

} // namespace clsim
