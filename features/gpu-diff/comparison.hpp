#pragma once

// Compares a device's outputs with clsim's, within floating-point tolerances.

#include "simulator/report/buffer_view.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// The permitted error of a device's floats. Unset limits are derived from the buffer's values.
struct FloatTolerance {
  /// If set, only this and `absolute` apply: all derived tolerances are disabled.
  std::optional<std::uint64_t> ulps;
  std::optional<double> absolute;
  bool relaxedMath = false; ///< Whether the kernel uses reduced-accuracy math, such as `native_sin`.
  double inputScale = 1; ///< The typical magnitude of the kernel's inputs, which bounds cancellation error.
};

/// A FloatTolerance resolved for one floating-point type in one buffer.
struct ResolvedTolerance {
  Scalar scalar = Scalar::Float;
  std::uint64_t ulps = 0;
  double absolute = 0;
  double cancellation = 0; ///< Replaces `absolute` when both values show catastrophic cancellation.

  [[nodiscard]] bool accepts(const ScalarValue& device, const ScalarValue& simulated) const;
  /// Returns the largest permitted absolute difference from `value`.
  [[nodiscard]] double getMaxAbsoluteError(double value) const;
};

struct BufferComparison {
  BufferView device;
  BufferView simulated;
  std::vector<ResolvedTolerance> tolerances; ///< One for each floating-point type in the buffer.
  std::uint64_t maskedCount = 0;    ///< Values that are poison in clsim, so any device value is valid.
  std::uint64_t roundedCount = 0;   ///< Values that differ, but within the tolerance.
  std::uint64_t maxRoundedUlps = 0; ///< The largest ULP distance among those values.
  std::vector<std::uint64_t> mismatchIndices; ///< Values beyond the tolerance, in ascending order.
  std::uint64_t worstIndex = 0;               ///< The mismatch with the largest absolute difference.
  bool hasIntegerMismatch = false;

  [[nodiscard]] const ResolvedTolerance* findTolerance(Scalar scalar) const;
};

/// Compares each value of `device` with that of `simulated`, which must have the same type and size.
BufferComparison compareBuffers(BufferView device, BufferView simulated, const FloatTolerance& tolerance);

/// The lines that only one side printed, sorted.
struct PrintedComparison {
  std::vector<std::string> onlyDevice;
  std::vector<std::string> onlySimulated;

  [[nodiscard]] bool matches() const { return onlyDevice.empty() && onlySimulated.empty(); }
};

/// Compares `printf` output, ignoring line order. Numbers with a decimal point may differ within `tolerance`.
PrintedComparison comparePrinted(std::string_view device, std::string_view simulated,
                                 const FloatTolerance& tolerance);

/// Returns the distance in ULPs between two floats of the same type. Neither may be NaN.
std::uint64_t computeUlpDistance(const ScalarValue& left, const ScalarValue& right);

/// Returns the median of the distinct magnitudes of the floats in `buffer`, excluding zeros, infinities and
/// NaNs; 0 if there are none. Duplicates are removed so that a buffer full of a huge sentinel does not hide
/// errors in other values.
double computeTypicalMagnitude(const BufferView& buffer);

} // namespace clsim
