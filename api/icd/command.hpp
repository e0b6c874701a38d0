#pragma once

// Commands run one at a time, as soon as their dependencies have finished, on the host thread that made them
// ready. A launch needs no thread switch, and a single-threaded host always gets the same order. Missing
// synchronization is detected from the happens-before order (command_state.hpp), not from timing.

#include "api/icd/event.hpp"
#include "api/icd/running_command.hpp"

#include <functional>

namespace clsim::icd {

/// The effect of a command. It throws, like an entry point, to fail the command.
using CommandAction = std::function<void(RunningCommand&)>;

/// The parameters that all `clEnqueue…` functions share: the queue, the wait list and the output event.
class Submission {
public:
  Submission(cl_command_queue queue, cl_uint waitCount, const cl_event* waitList, cl_event* event);

  [[nodiscard]] Context& getContext() const { return *queue_->context; }
  [[nodiscard]] cl_command_queue getQueueHandle() const { return queue_->getHandle(); }
  /// Enqueues a command that executes `action`, which may be null. If `blocking` is set, waits for it.
  void submitCommand(cl_command_type type, cl_bool blocking, CommandAction action);

private:
  std::shared_ptr<Queue> queue_;
  CommandStateList waitList_;
  cl_event* event_;
};

/// Gives `function` the signature of a `clEnqueue…` call, by building its Submission from the shared
/// parameters.
template <auto function>
struct EnqueueAdapter;

template <class Result, class... Args, Result (*function)(Submission&, Args...)>
struct EnqueueAdapter<function> {
  static Result call(cl_command_queue queue, Args... args, cl_uint waitCount, const cl_event* waitList,
                     cl_event* event) {
    Submission submission(queue, waitCount, waitList, event);
    return function(submission, args...);
  }
};

#define CLSIM_COMMAND(name, ...) CLSIM_ENTRY(name, EnqueueAdapter<&__VA_ARGS__>::call)

/// Marks as ready each command whose last unfinished dependency was `finishedCommand`.
void unblockSuccessors(CommandState& finishedCommand);
void runReadyCommands();
/// Blocks until all of `awaitedCommands` have finished, and marks them host-synchronized.
void waitForCommands(const CommandStateList& awaitedCommands, const Context& context);
void requireNoFailure(const CommandStateList& awaitedCommands);

} // namespace clsim::icd
