#pragma once

#include <chrono>
#include <optional>

namespace clsim {

/// A deadline `seconds` after construction. It never expires if `seconds` is unset.
class Deadline {
public:
  explicit Deadline(std::optional<double> seconds) : seconds_(seconds) {}

  /// Returns whether `fraction` of the time limit has elapsed.
  [[nodiscard]] bool hasElapsed(double fraction = 1) const {
    return seconds_ && std::chrono::duration<double>(Clock::now() - start_).count() >= *seconds_ * fraction;
  }
  /// Returns the elapsed part of the time limit in thousandths, or 0 if there is no limit.
  [[nodiscard]] unsigned getElapsedPermille() const {
    const double elapsedFraction =
        seconds_ ? std::chrono::duration<double>(Clock::now() - start_).count() / *seconds_ : 0;
    return elapsedFraction < 1 ? static_cast<unsigned>(elapsedFraction * 1000) : 1000;
  }

private:
  using Clock = std::chrono::steady_clock;

  std::optional<double> seconds_;
  Clock::time_point start_ = Clock::now();
};

} // namespace clsim
