#pragma once

#include "features/search/deadline.hpp"

#include <atomic>
#include <optional>
#include <thread>

namespace clsim {

/// A Deadline with a cancellation flag for RunControl, which is set when `interrupt` is set or `seconds` have
/// elapsed. The flag stops a run in progress; a Deadline alone can only be checked between runs.
class CancellationTimer : public Deadline {
public:
  CancellationTimer(const std::atomic<bool>* interrupt, std::optional<double> seconds)
      : Deadline(seconds), interrupt_(interrupt) {
    if (seconds)
      pollThread_ = std::jthread([this](const std::stop_token& stop) {
        while (!stop.stop_requested() && !hasElapsed() && (interrupt_ == nullptr || !*interrupt_))
          std::this_thread::sleep_for(std::chrono::milliseconds(5));
        isCancelled_ = true;
      });
  }

  [[nodiscard]] const std::atomic<bool>* getFlag() const {
    return pollThread_.joinable() ? &isCancelled_ : interrupt_;
  }
  [[nodiscard]] bool isCancelled() const { return getFlag() != nullptr && *getFlag(); }

private:
  const std::atomic<bool>* interrupt_;
  std::atomic<bool> isCancelled_ = false;
  std::jthread pollThread_;
};

/// Returns the timeout in seconds for each post-processing task of a search whose time limit is `seconds`.
inline std::optional<double> getPostProcessingTimeout(std::optional<double> seconds) {
  return seconds ? std::optional(0.3) : std::nullopt;
}

} // namespace clsim
