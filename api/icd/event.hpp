#pragma once

// The object behind a `cl_event`.

#include "api/icd/queue.hpp"

#include <span>

namespace clsim::icd {

/// Returns the time in nanoseconds on the clock that host and device share.
cl_ulong getTimestamp();

struct Event : TypedObject<Event, cl_event> {
  static constexpr ObjectKind kKind{"event", CLSIM_CODE(INVALID_EVENT), "clReleaseEvent"};

  struct Callback {
    cl_int triggerStatus;
    void (*function)(cl_event, cl_int, void*);
    void* userData;
  };

  void answerQuery(const Query& query) const;
  /// Sets the status, and schedules the callbacks that it triggers.
  void setStatus(cl_int status);
  /// Returns the status to report to the host. The first query of a finished command that is not
  /// host-synchronized reports it as unfinished.
  [[nodiscard]] cl_int pollStatus() const;

  std::shared_ptr<Context> context;
  std::shared_ptr<Queue> queue; ///< Null for a user event.
  cl_command_type type = CL_COMMAND_USER;
  CommandStateRef state = std::make_shared<CommandState>();
  std::vector<Callback> callbacks;
  cl_ulong queuedTime = getTimestamp();
  cl_ulong startTime = 0;
  cl_ulong endTime = 0;
  mutable unsigned pollCount = 0; ///< Queries since the command finished.
  mutable cl_ulong firstPollTime = 0;
};

/// Returns the states of `events`. Throws ApiError unless all are live and belong to `context`.
CommandStateList getCommandStates(std::span<const cl_event> events, const Context& context,
                                  ErrorCode invalidCode);

} // namespace clsim::icd
