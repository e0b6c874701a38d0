#include "api/icd/event.hpp"

#include "api/icd/command.hpp"
#include "api/icd/entry.hpp"
#include "api/icd/host/deferred_callbacks.hpp"
#include "api/icd/reporter.hpp"

#include <chrono>

namespace clsim::icd {
namespace {

cl_event createUserEvent(cl_context context) {
  const auto event = std::make_shared<Event>();
  event->context = Context::fromHandle(context).getSharedPtr();
  event->setStatus(CL_SUBMITTED);
  return event->retainForHost();
}

void setUserEventStatus(cl_event handle, cl_int status) {
  Event& event = Event::fromHandle(handle);
  if (event.type != CL_COMMAND_USER)
    throwInvalidUsage(CLSIM_CODE(INVALID_EVENT), "the event is a command's, not a user event");
  if (status > CL_COMPLETE)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "the status must be CL_COMPLETE or negative, not {}",
                      status);
  if (event.state->hasFinished())
    throwInvalidUsage(CLSIM_CODE(INVALID_OPERATION), "the event's status has already been set");
  event.setStatus(status);
  unblockSuccessors(*event.state);
  runReadyCommands();
  releaseDeferredCallbacks();
}

void waitForEvents(cl_uint count, const cl_event* events) {
  requireNonEmptyList(count, events, "event_list");
  const std::shared_ptr<Context> context = Event::fromHandle(events[0]).context;
  const CommandStateList awaitedCommands =
      getCommandStates({events, count}, *context, Event::kKind.invalidCode);
  for (const CommandStateRef& command : awaitedCommands)
    if (command->queue)
      command->queue->flush();
  waitForCommands(awaitedCommands, *context);
  requireNoFailure(awaitedCommands);
}

void setEventCallback(cl_event handle, cl_int triggerStatus, void (*callback)(cl_event, cl_int, void*),
                      void* userData) {
  Event& event = Event::fromHandle(handle);
  requireCallback(callback);
  if (triggerStatus != CL_SUBMITTED && triggerStatus != CL_RUNNING && triggerStatus != CL_COMPLETE)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "a callback cannot wait for the status {}", triggerStatus);
  // Status values decrease as a command advances, and callbacks must run in that order.
  const auto position = std::ranges::upper_bound(event.callbacks, triggerStatus, std::greater(),
                                                 &Event::Callback::triggerStatus);
  event.callbacks.insert(position, {triggerStatus, callback, userData});
  event.setStatus(event.state->status);
}

void getProfilingInfo(cl_event handle, cl_uint name, std::size_t capacity, void* value, std::size_t* size) {
  const Event& event = Event::fromHandle(handle);
  const ErrorCode unavailableCode = CLSIM_CODE(PROFILING_INFO_NOT_AVAILABLE);
  if (!event.queue || (event.queue->flags & CL_QUEUE_PROFILING_ENABLE) == 0)
    throwRuntimeFailure(unavailableCode, "the event is not from a queue with CL_QUEUE_PROFILING_ENABLE");
  if (event.pollStatus() != CL_COMPLETE)
    throwRuntimeFailure(unavailableCode, "the command has not completed; wait for its event first");
  const Query query(name, capacity, value, size);
  switch (name) {
  case CL_PROFILING_COMMAND_QUEUED:
  case CL_PROFILING_COMMAND_SUBMIT:
    return query.writeValue<cl_ulong>(event.queuedTime);
  case CL_PROFILING_COMMAND_START:
    return query.writeValue<cl_ulong>(event.startTime);
  case CL_PROFILING_COMMAND_END:
  case CL_PROFILING_COMMAND_COMPLETE:
    return query.writeValue<cl_ulong>(event.endTime);
  default:
    query.rejectUnknownName();
  }
}

void reportUnflushedPolling(const CommandState& command) {
  Finding finding{.kind = FindingKind::Api,
                  .message = fmt::format(
                      "the host keeps asking whether {} has completed, but nothing has flushed queue {}",
                      command.name, command.queue->number)};
  setPrimaryLocation(finding, CurrentCall::getCall()->stack);
  addHostNote(finding, command.call->stack, fmt::format("{} returns the event", command.call->function));
  finding.notes.push_back(
      {.text = "querying an event does not flush its queue, so on some drivers the loop never ends"});
  finding.notes.push_back({Note::Kind::Help, "call clFlush before the loop"});
  reportHostFinding(finding, "polling " + command.name);
}

} // namespace

cl_ulong getTimestamp() {
  return static_cast<cl_ulong>(
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
}

void Event::answerQuery(const Query& query) const {
  switch (query.getName()) {
  case CL_EVENT_COMMAND_QUEUE:
    return query.writeValue<cl_command_queue>(queue ? queue->getHandle() : nullptr);
  case CL_EVENT_CONTEXT:
    return query.writeValue<cl_context>(context->getHandle());
  case CL_EVENT_COMMAND_TYPE:
    return query.writeValue<cl_command_type>(type);
  case CL_EVENT_REFERENCE_COUNT:
    return query.writeValue<cl_uint>(getHostReferenceCount());
  case CL_EVENT_COMMAND_EXECUTION_STATUS:
    return query.writeValue<cl_int>(pollStatus());
  default:
    query.rejectUnknownName();
  }
}

void Event::setStatus(cl_int status) {
  state->status = status;
  std::erase_if(callbacks, [&](const Callback& callback) {
    if (status > callback.triggerStatus)
      return false;
    const auto invokeCallback = [event = getSharedPtr(), callback, status] {
      callback.function(event->getHandle(), status < 0 ? status : callback.triggerStatus, callback.userData);
    };
    if (callback.triggerStatus == CL_COMPLETE && queue && !state->isHostSynchronized())
      deferCallback(state, reinterpret_cast<const void*>(callback.function), invokeCallback);
    else
      postHostCallback(invokeCallback);
    return true;
  });
  if (state->hasFinished())
    notifyWaiters();
}

cl_int Event::pollStatus() const {
  constexpr unsigned kMaxPollCount = 1000;
  constexpr cl_ulong kPollTimeoutNanoseconds = 2'000'000'000;
  if (!state->hasFinished()) {
    releaseDeferredCallbacks();
    return state->status;
  }
  if (queue && !state->isHostSynchronized() && getHostOptions().defersCompletion()) {
    if (++pollCount == 1) {
      firstPollTime = getTimestamp();
      return state->isFlushed() ? CL_RUNNING : CL_QUEUED;
    }
    if (!state->isFlushed() && pollCount < kMaxPollCount &&
        getTimestamp() - firstPollTime < kPollTimeoutNanoseconds)
      return CL_QUEUED;
    if (!state->isFlushed() && pollCount >= kMaxPollCount &&
        state->call->thread == std::this_thread::get_id())
      reportUnflushedPolling(*state);
  }
  markHostSynchronized({state});
  return state->status;
}

CommandStateList getCommandStates(std::span<const cl_event> events, const Context& context,
                                  ErrorCode invalidCode) {
  CommandStateList list;
  for (cl_event handle : events) {
    const Event& event = Event::fromHandle(handle, invalidCode);
    context.requireSameContext(*event.context, "an event in the list");
    list.push_back(event.state);
  }
  return list;
}

void addEventEntries(cl_icd_dispatch& table) {
  CLSIM_ENTRY(clCreateUserEvent, createUserEvent);
  CLSIM_ENTRY(clSetUserEventStatus, setUserEventStatus);
  CLSIM_ENTRY(clWaitForEvents, waitForEvents);
  CLSIM_ENTRY(clSetEventCallback, setEventCallback);
  CLSIM_ENTRY(clRetainEvent, Event::retainHandle);
  CLSIM_ENTRY(clReleaseEvent, Event::releaseHandle);
  CLSIM_ENTRY(clGetEventInfo, getInfo<Event>);
  CLSIM_ENTRY(clGetEventProfilingInfo, getProfilingInfo);
}

} // namespace clsim::icd
