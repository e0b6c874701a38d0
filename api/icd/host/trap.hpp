#pragma once

// Catches the host's accesses to memory, by page protection (page_trap.cpp) or watchpoint (watchpoint.cpp).

#include "api/icd/host_call.hpp"
#include "core/byte_set.hpp"

#include <atomic>

namespace clsim::icd {

enum class MonitoredAccess : std::uint8_t { WritesOnly, AnyAccess };

/// A host access to memory that the host did not own at the time.
struct AccessViolation {
  std::uint64_t address = 0;
  bool writes = false;
  HostStack stack;
};

/// A mechanism that catches an access to a range of bytes. A signal handler triggers it; everything else
/// happens under the API lock. Traps are stored in static arrays and reused, so a handler never accesses
/// freed memory.
class Trap {
public:
  /// Makes the bytes accessible again, and frees the trap.
  virtual void disarm() = 0;

  [[nodiscard]] bool isFree() const { return state_ == State::Free; }
  /// Returns the access that triggered the trap, or null.
  [[nodiscard]] const AccessViolation* getViolation() const {
    return state_ == State::Triggered ? &violation_ : nullptr;
  }
  /// Returns whether any trap has been triggered since the last call.
  static bool consumeTriggerFlag();

protected:
  enum class State : std::uint8_t { Free, Armed, Triggering, Triggered };

  ~Trap() = default;
  /// Claims the armed trap for a signal handler. Returns false if another thread triggered it first.
  [[nodiscard]] bool beginTrigger();
  /// Stores `violation` and wakes the monitor thread, from a signal handler. Waits up to about 2 s for the
  /// finding to be written, since the host may be about to crash.
  void finishTrigger(const AccessViolation& violation);
  /// Waits until no signal handler is using the trap, and prevents any from starting.
  void excludeHandlers();

  std::atomic<State> state_ = State::Free;

private:
  AccessViolation violation_;
};

std::uint64_t getPageSize();
/// Sets a trap on `pages`, which must be readable and writable. It catches the first access from any thread,
/// but makes system calls on those pages fail. Returns null on failure.
Trap* protectPages(ByteRange pages, MonitoredAccess monitoredAccess);

/// The number of hardware debug registers.
inline constexpr std::size_t kWatchpointCount = 4;
/// Sets a hardware watchpoint, for this thread only, on an aligned `word` of 1, 2, 4 or 8 bytes inside
/// `monitoredRange`. Returns null if none is free or the system allows none.
Trap* setWatchpoint(ByteRange word, ByteRange monitoredRange, MonitoredAccess monitoredAccess);

/// Returns the instruction pointer in the signal `context`.
std::uintptr_t getInterruptedAddress(const void* context);

} // namespace clsim::icd
