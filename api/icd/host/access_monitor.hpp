#pragma once

// Monitors ranges of host memory with the traps of trap.hpp, to detect `host-race` findings.

#include "api/icd/host/trap.hpp"

#include <functional>

namespace clsim::icd {

/// Detects the host's first access to a set of bytes, using page protection and hardware watchpoints, until
/// it is destroyed.
class AccessMonitor {
public:
  /// Called under the API lock, possibly from the monitor's destructor.
  using ViolationHandler = std::function<void(const AccessViolation&)>;

  explicit AccessMonitor(ViolationHandler onViolation);
  ~AccessMonitor();
  AccessMonitor(const AccessMonitor&) = delete;
  AccessMonitor& operator=(const AccessMonitor&) = delete;

  /// Protects `pages`, which must be page-aligned.
  void monitorPages(const ByteSet& pages, MonitoredAccess monitoredAccess);
  /// Monitors host memory whose adjacent bytes must stay accessible. Pages fully inside `bytes` are
  /// protected, and a few other words get watchpoints.
  void monitorHostMemory(const ByteSet& bytes, MonitoredAccess monitoredAccess);

  /// Reports the access of each triggered trap, and disarms its monitor.
  static void reportViolations();
  /// Called at process exit and in a forked child.
  static void disarmAll();

private:
  void monitorWord(std::uint64_t address, const ByteSet& bytes, MonitoredAccess monitoredAccess,
                   int priority);
  void disarm();

  ViolationHandler onViolation_;
};

} // namespace clsim::icd
