// A command is *finished* when the simulated device has run it, which happens as early as possible. It is
// *host-synchronized* once the host has observed that through a wait, a query or a callback. Only then do its
// results reach host memory.
//
// Happens-before between commands uses vector clocks over chains. Each command extends a chain whose last
// command it depends on, or starts a new one, so an in-order queue uses one chain. A host-synchronized
// command precedes every command that starts afterwards. That applies across host threads too, since they may
// synchronize outside OpenCL.
#pragma once

#include "api/icd/api_error.hpp"
#include "api/icd/host_call.hpp"
#include "memory-model/vector_clock.hpp"

#include <functional>
#include <memory>
#include <vector>

namespace clsim::icd {

struct CommandState;
struct PendingCommand;
using CommandStateRef = std::shared_ptr<CommandState>;
using CommandStateList = std::vector<CommandStateRef>;

/// The part of a queue's state that its commands refer to. It may outlive the queue.
struct QueueState {
  std::uint64_t number = 0;        ///< Identifies the queue in findings.
  std::uint64_t flushedSerial = 0; ///< The serial number of the last flushed command.
  std::uint64_t lastSerial = 0;

  void flush() { flushedSerial = lastSerial; }
};

/// The execution state of a command or user event. Unlike an Event, it does not keep a queue or context
/// alive.
struct CommandState {
  CommandState() = default;
  ~CommandState();
  CommandState(const CommandState&) = delete;
  CommandState& operator=(const CommandState&) = delete;

  [[nodiscard]] bool hasFinished() const { return status <= CL_COMPLETE; }
  [[nodiscard]] bool hasFailed() const { return status < CL_COMPLETE; }
  [[nodiscard]] bool isHostSynchronized() const { return firstStartAfterSync != 0; }
  [[nodiscard]] bool isFlushed() const { return !queue || serial <= queue->flushedSerial; }
  /// Returns whether the command was host-synchronized before the most recent command started.
  [[nodiscard]] bool isRetired() const;
  /// Returns whether this command happens before `runningCommand`.
  [[nodiscard]] bool precedes(const CommandState& runningCommand) const;

  /// Assigns the chain, start number and vector clock. Called just before the command runs.
  void assignClock();

  cl_int status = CL_QUEUED;
  std::shared_ptr<QueueState> queue; ///< Null for a user event.
  std::uint64_t serial = 0;          ///< Commands are numbered in enqueue order.
  CallRef call;                      ///< The call that enqueued the command.
  std::string name;                  ///< "clEnqueueReadBuffer" or "kernel 'scan'". Hashed into fingerprints.
  bool isBlocking = false;
  CommandStateList predecessors; ///< Cleared when the command becomes host-synchronized.
  std::vector<std::shared_ptr<PendingCommand>> successors;
  std::vector<std::function<void()>> syncActions; ///< Run when the command becomes host-synchronized.

  // The position in the happens-before order, maintained by command_state.cpp.
  std::uint64_t chainIndex = 0;
  std::uint64_t startNumber = 0;         ///< 1-based, in execution order; 0 until the command starts.
  std::uint64_t firstStartAfterSync = 0; /// The next start number at host synchronization, or 0 before.
  VectorClock clock;
};

/// Marks `finishedCommands` and their transitive predecessors as host-synchronized, and runs their
/// `syncActions`.
void markHostSynchronized(const CommandStateList& finishedCommands);
/// Like markHostSynchronized(), after a blocking wait. Also reports each dependency on an unflushed queue,
/// which a driver need never complete.
void synchronizeAfterWait(const CommandStateList& finishedCommands);

} // namespace clsim::icd
