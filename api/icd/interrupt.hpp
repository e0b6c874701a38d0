#pragma once

// SIGINT handling while the host is blocked in an OpenCL call.

#include <atomic>
#include <span>
#include <string>
#include <string_view>

namespace clsim::icd {

/// Catches SIGINT for the lifetime of the object. A host such as Python only records the signal and acts on
/// it when OpenCL returns, which never happens if a kernel does not terminate. Constructed and destroyed
/// under the API lock.
class ScopedInterruptHandler {
public:
  ScopedInterruptHandler();
  /// Raises SIGINT again for the host if it arrived too late to interrupt anything.
  ~ScopedInterruptHandler();
  ScopedInterruptHandler(const ScopedInterruptHandler&) = delete;
  ScopedInterruptHandler& operator=(const ScopedInterruptHandler&) = delete;

  /// Returns the flag that is set when SIGINT arrives.
  static const std::atomic<bool>& getFlag();
};

/// Prints `activity` and `groupStates`, finishes the report, and terminates the process with SIGINT.
[[noreturn]] void exitAfterInterrupt(std::string_view activity, std::span<const std::string> groupStates);

} // namespace clsim::icd
