#pragma once

// Delays asynchronous signals, so that their handlers never run on a fiber.

#include <csignal>
#include <ctime>

namespace clsim {

/// Blocks this thread's asynchronous signals during the object's lifetime. Otherwise a handler would run on
/// the small stack of the fiber that it interrupted.
class DeferredSignals {
public:
  DeferredSignals();
  ~DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;

  /// Returns true once per tick of the coarse clock, which is every few milliseconds.
  [[nodiscard]] bool isDeliveryDue();
  /// Runs the handlers of the pending signals. Must be called on the thread's own stack.
  void deliverPending() const;

private:
  sigset_t previousMask_{};
  long lastTick_;
};

} // namespace clsim
