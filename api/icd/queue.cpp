#include "api/icd/queue.hpp"

#include "api/icd/command.hpp"
#include "api/icd/entry.hpp"
#include "api/icd/platform.hpp"

namespace clsim::icd {
namespace {

cl_command_queue createQueue(cl_context context, cl_device_id device, cl_command_queue_properties flags) {
  static std::uint64_t queueCount = 0;
  const auto queue = std::make_shared<Queue>();
  queue->context = Context::fromHandle(context).getSharedPtr();
  requireDevice(device);
  constexpr cl_command_queue_properties kOnDeviceFlags = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
  requireKnownFlags(flags,
                    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE | kOnDeviceFlags,
                    "properties");
  if ((flags & kOnDeviceFlags) != 0)
    throwRuntimeFailure(CLSIM_CODE(INVALID_QUEUE_PROPERTIES),
                        "the device does not support queues on the device");
  queue->flags = flags;
  queue->state->number = ++queueCount;
  queue->context->parallelism += queue->isInOrder() ? 1 : 2;
  return queue->retainForHost();
}

cl_command_queue createQueueWithProperties(cl_context context, cl_device_id device,
                                           const cl_queue_properties* list) {
  std::vector<cl_queue_properties> properties = copyProperties(list);
  cl_command_queue_properties flags = 0;
  for (std::size_t i = 0; i + 1 < properties.size(); i += 2) {
    if (properties[i] == CL_QUEUE_PROPERTIES)
      flags = properties[i + 1];
    else if (properties[i] != CL_QUEUE_SIZE)
      throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "{:#x} is not a property that this device's queues have",
                        properties[i]);
  }
  cl_command_queue queue = createQueue(context, device, flags);
  Queue::fromHandle(queue).properties = std::move(properties);
  return queue;
}

void flushQueue(cl_command_queue queue) {
  Queue::fromHandle(queue).state->flush();
}

void finishQueue(cl_command_queue handle) {
  const std::shared_ptr<Queue> queue = Queue::fromHandle(handle).getSharedPtr();
  queue->state->flush();
  // Copy the frontier, since other threads may enqueue during the wait.
  waitForCommands(CommandStateList(queue->frontier), *queue->context);
}

/// Releasing a queue flushes it, but does not wait for it.
void releaseQueue(cl_command_queue handle) {
  Queue& queue = Queue::fromHandle(handle);
  queue.state->flush();
  queue.release();
}

template <cl_command_type type>
void enqueueSynchronization(cl_command_queue queue, cl_uint waitCount, const cl_event* waitList,
                            cl_event* event) {
  Submission(queue, waitCount, waitList, event).submitCommand(type, false, nullptr);
}

void enqueueMarker(cl_command_queue queue, cl_event* event) {
  Queue::fromHandle(queue);
  requireNotNull(static_cast<const void*>(event), "event");
  enqueueSynchronization<CL_COMMAND_MARKER>(queue, 0, nullptr, event);
}

void enqueueBarrier(cl_command_queue queue) {
  enqueueSynchronization<CL_COMMAND_BARRIER>(queue, 0, nullptr, nullptr);
}

void enqueueWaitForEvents(cl_command_queue queue, cl_uint count, const cl_event* events) {
  const Context& context = *Queue::fromHandle(queue).context;
  requireNonEmptyList(count, static_cast<const void*>(events), "event_list");
  getCommandStates({events, count}, context, Event::kKind.invalidCode);
  enqueueSynchronization<CL_COMMAND_BARRIER>(queue, count, events, nullptr);
}

} // namespace

void Queue::answerQuery(const Query& query) const {
  switch (query.getName()) {
  case CL_QUEUE_CONTEXT:
    return query.writeValue<cl_context>(context->getHandle());
  case CL_QUEUE_DEVICE:
    return query.writeValue<cl_device_id>(getDevice());
  case CL_QUEUE_REFERENCE_COUNT:
    return query.writeValue<cl_uint>(getHostReferenceCount());
  case CL_QUEUE_PROPERTIES:
    return query.writeValue<cl_command_queue_properties>(flags);
  case CL_QUEUE_PROPERTIES_ARRAY:
    return query.writeList(properties);
  case CL_QUEUE_DEVICE_DEFAULT:
    return query.writeValue<cl_command_queue>(nullptr);
  case CL_QUEUE_SIZE:
    throwRuntimeFailure(kKind.invalidCode, "only a queue on the device has a size");
  default:
    query.rejectUnknownName();
  }
}

void addQueueEntries(cl_icd_dispatch& table) {
  CLSIM_ENTRY(clCreateCommandQueue, createQueue);
  CLSIM_ENTRY(clCreateCommandQueueWithProperties, createQueueWithProperties);
  CLSIM_ENTRY(clRetainCommandQueue, Queue::retainHandle);
  CLSIM_ENTRY(clReleaseCommandQueue, releaseQueue);
  CLSIM_ENTRY(clGetCommandQueueInfo, getInfo<Queue>);
  CLSIM_ENTRY(clFlush, flushQueue);
  CLSIM_ENTRY(clFinish, finishQueue);
  CLSIM_ENTRY(clEnqueueMarkerWithWaitList, enqueueSynchronization<CL_COMMAND_MARKER>);
  CLSIM_ENTRY(clEnqueueBarrierWithWaitList, enqueueSynchronization<CL_COMMAND_BARRIER>);
  CLSIM_ENTRY(clEnqueueMarker, enqueueMarker);
  CLSIM_ENTRY(clEnqueueBarrier, enqueueBarrier);
  CLSIM_ENTRY(clEnqueueWaitForEvents, enqueueWaitForEvents);
}

} // namespace clsim::icd
