#pragma once

// Runs a launch with tracing, and logs every event of its work-items for the debugger.

#include "core/finding.hpp"
#include "core/run_options.hpp"
#include "features/debugger/objects.hpp"
#include "simulator/run.hpp"
#include "simulator/run_result.hpp"

#include <deque>
#include <set>

namespace clsim::debugger {

/// An index into EventLog::events. The state at an index is the state just after that event.
using EventIndex = std::uint32_t;

struct Event {
  enum class Kind : std::uint8_t {
    Line, ///< The work-item is about to run a source line.
    Read,
    Write,
    Declare, ///< A declaration resets a variable to uninitialized.
    Arrive,  ///< The work-item starts to wait at a barrier or a collective function.
    Release, ///< That wait ends.
    Poll,    ///< The work-item reaches the latch of a spin loop.
    Violation,
    End,
  };

  Kind kind;
  bool isReturnFromCall = false; ///< For Line: a call returns to the middle of the line.
  bool isRacy = false;           ///< For Read and Write: it races with an earlier access.
  FindingKind findingKind{};
  ItemId item;
  SiteId site = 0;
  Extent extent;                    ///< For Read, Write and Declare.
  std::uint32_t firstByteIndex = 0; ///< Into EventLog::bytes.
  /// Into EventLog::dependencies. The range ends where the next event's starts.
  std::uint32_t firstDependencyIndex = 0;
};

struct LoggedByte {
  std::uint8_t value = 0;
  bool isInitialized = false;

  friend bool operator==(const LoggedByte&, const LoggedByte&) = default;
};

/// Selects the events of a run that are logged.
struct RecordingFilter {
  /// Empty selects all groups. For other groups, only violations and writes to global memory are logged.
  std::set<GroupId> groups;
  std::uint32_t maxEventCount = 8'000'000;
  RunControl control; ///< An interrupt truncates the log.

  [[nodiscard]] bool includesGroup(GroupId group) const { return groups.empty() || groups.contains(group); }
};

/// The events of one run, in execution order.
struct EventLog {
  std::deque<Event> events;
  std::deque<LoggedByte> bytes;
  std::deque<EventIndex> dependencies; ///< For each write, the reads that its value was computed from.
  RunResult result;
  bool isTruncated = false; ///< Whether the log became full, which ended the run.
};

/// Runs a copy of `launch` under `options` and logs its events. The program must be instrumented for tracing.
EventLog recordEvents(const Launch& launch, const ObjectTable& objects, const RunOptions& options,
                      const RecordingFilter& filter);

} // namespace clsim::debugger
