#include "api/icd/command.hpp"

#include "api/icd/entry.hpp"
#include "api/icd/host/deferred_callbacks.hpp"
#include "api/icd/interrupt.hpp"
#include "api/icd/reporter.hpp"

namespace clsim::icd {

/// A command that is enqueued but has not run yet.
struct PendingCommand {
  std::shared_ptr<Event> event;
  CommandStateList waitList; ///< If one of these fails, the command fails too.
  CommandAction action;
  std::size_t pendingDependencyCount = 0;
};

namespace {

struct CommandScheduler {
  std::uint64_t enqueuedCount = 0;
  std::map<std::uint64_t, std::shared_ptr<PendingCommand>> readyCommands; ///< Keyed by serial number.
  bool isExecutingCommand = false;
};

CommandScheduler& getCommandScheduler() {
  return getSingleton<CommandScheduler>();
}

void executeCommand(const PendingCommand& pending) {
  Event& event = *pending.event;
  const CurrentCall call(event.state->call);
  cl_int status = CL_COMPLETE;
  event.startTime = getTimestamp();
  getCommandScheduler().isExecutingCommand = true;
  try {
    RunningCommand command(event.state);
    requireNoFailure(pending.waitList);
    event.setStatus(CL_RUNNING);
    if (pending.action)
      pending.action(command);
  } catch (...) {
    status = reportCurrentException(event.state->call->function);
  }
  getCommandScheduler().isExecutingCommand = false;
  event.endTime = getTimestamp();
  event.setStatus(status);
  unblockSuccessors(*event.state);
}

/// Appends `command` to `queue`, and returns the commands of that queue that it depends on.
CommandStateList appendToQueue(Queue& queue, const Event& command, bool hasWaitList) {
  const bool isBarrier = command.type == CL_COMMAND_BARRIER;
  const bool dependsOnAll =
      queue.isInOrder() || (!hasWaitList && (isBarrier || command.type == CL_COMMAND_MARKER));
  CommandStateList predecessors;
  if (dependsOnAll)
    predecessors.swap(queue.frontier);
  if (queue.lastBarrier)
    predecessors.push_back(queue.lastBarrier);
  if (isBarrier)
    queue.lastBarrier = command.state;
  // An out-of-order queue may never get a barrier, so its frontier is pruned each time it doubles.
  if (queue.frontier.size() > 2 * queue.prunedSize) {
    std::erase_if(queue.frontier, [](const CommandStateRef& state) { return state->isHostSynchronized(); });
    queue.prunedSize = queue.frontier.size();
  }
  queue.frontier.push_back(command.state);
  queue.state->lastSerial = command.state->serial;
  return predecessors;
}

void blockUntilFinished(const CommandStateList& awaitedCommands) {
  auto next = std::ranges::find_if_not(awaitedCommands, &CommandState::hasFinished);
  if (next == awaitedCommands.end())
    return;
  const ScopedInterruptHandler interruptHandler;
  for (;;) {
    // A callback may be the code that sets the awaited user event.
    releaseDeferredCallbacks();
    runPendingCallbacks();
    next = std::ranges::find_if_not(next, awaitedCommands.end(), &CommandState::hasFinished);
    if (next == awaitedCommands.end())
      return;
    if (ScopedInterruptHandler::getFlag() && !getCommandScheduler().isExecutingCommand)
      exitAfterInterrupt("while the host waited for a user event whose status was never set", {});
    waitForNotification();
  }
}

/// Waits up to 30 ms for other host threads to become idle, during a thread's first kMaxYieldCount waits. A
/// host-synchronized command precedes all that any thread enqueues later, which could hide a race. Yielding
/// lets a command that does not depend on this wait be enqueued first.
void yieldToOtherThreads() {
  using namespace std::chrono_literals;
  constexpr unsigned kMaxYieldCount = 8;
  thread_local unsigned waitCount = 0;
  if (++waitCount > kMaxYieldCount)
    return;
  const ScopedApiUnlock unlocked;
  const auto deadline = std::chrono::steady_clock::now() + 30ms;
  while (isAnotherThreadRunnable() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(200us);
}

} // namespace

Submission::Submission(cl_command_queue queue, cl_uint waitCount, const cl_event* waitList, cl_event* event)
    : queue_(Queue::fromHandle(queue).getSharedPtr()), event_(event) {
  const ErrorCode invalidCode = CLSIM_CODE(INVALID_EVENT_WAIT_LIST);
  requireConsistentList(waitCount, static_cast<const void*>(waitList), "event_wait_list", invalidCode);
  waitList_ = getCommandStates({waitList, waitCount}, getContext(), invalidCode);
}

void Submission::submitCommand(cl_command_type type, cl_bool blocking, CommandAction action) {
  const auto event = std::make_shared<Event>();
  event->context = queue_->context;
  event->queue = queue_;
  event->type = type;
  CommandState& state = *event->state;
  state.queue = queue_->state;
  state.serial = ++getCommandScheduler().enqueuedCount;
  state.call = CurrentCall::getCall();
  state.name = state.call->function;
  state.isBlocking = blocking != CL_FALSE;
  state.predecessors = appendToQueue(*queue_, *event, !waitList_.empty());
  state.predecessors.insert(state.predecessors.end(), waitList_.begin(), waitList_.end());

  auto pending =
      std::make_shared<PendingCommand>(PendingCommand{event, std::move(waitList_), std::move(action)});
  for (const CommandStateRef& predecessor : state.predecessors)
    if (!predecessor->hasFinished()) {
      predecessor->successors.push_back(pending);
      ++pending->pendingDependencyCount;
    }
  if (pending->pendingDependencyCount == 0)
    getCommandScheduler().readyCommands.emplace(state.serial, std::move(pending));
  runReadyCommands();
  if (state.isBlocking) {
    queue_->state->flush();
    waitForCommands({event->state}, getContext());
    requireNoFailure({event->state});
  }
  if (event_ != nullptr)
    *event_ = event->retainForHost();
}

void unblockSuccessors(CommandState& finishedCommand) {
  for (const std::shared_ptr<PendingCommand>& successor : std::exchange(finishedCommand.successors, {}))
    if (--successor->pendingDependencyCount == 0)
      getCommandScheduler().readyCommands.emplace(successor->event->state->serial, successor);
}

void runReadyCommands() {
  // If another thread is executing a command, that thread continues this loop afterwards.
  while (!getCommandScheduler().isExecutingCommand && !getCommandScheduler().readyCommands.empty())
    executeCommand(
        *getCommandScheduler().readyCommands.extract(getCommandScheduler().readyCommands.begin()).mapped());
}

void waitForCommands(const CommandStateList& awaitedCommands, const Context& context) {
  blockUntilFinished(awaitedCommands);
  if (context.parallelism > 1 && getHostOptions().monitorsHost() &&
      !std::ranges::all_of(awaitedCommands, &CommandState::isHostSynchronized))
    yieldToOtherThreads();
  synchronizeAfterWait(awaitedCommands);
}

void requireNoFailure(const CommandStateList& awaitedCommands) {
  if (std::ranges::any_of(awaitedCommands, &CommandState::hasFailed))
    throwErrorCode(CLSIM_CODE(EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
}

} // namespace clsim::icd
