// The order of commands: queues, events and callbacks.
#include "scenario.h"

#include <semaphore.h>
#include <stdatomic.h>

static cl_int getEventStatus(cl_event event) {
  cl_int status = CL_QUEUED;
  clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
  return status;
}

SCENARIO(twoQueuesShareAnAllocation) {
  int* shared = clSVMAlloc(context, 0, 64 * sizeof(int), 0);
  cl_kernel kernel = createKernel("kernel void k(global int* a) { a[2 * get_global_id(0)] = 1; }", NULL);
  cl_command_queue other = createQueue(0);
  OK(clSetKernelArgSVMPointer(kernel, 0, shared));
  LAUNCH(other, kernel, 16, NO_EVENTS); // blamed
  OK(clSetKernelArgSVMPointer(kernel, 0, shared + (hasBug ? 30 : 1)));
  LAUNCH(queue, kernel, 16, NO_EVENTS); // blamed
  OK(clFinish(other));
}

SCENARIO(twoQueuesCountInOneVariable) {
  cl_kernel kernel = createKernel(hasBug ? "int total; kernel void k() { ++total; }"
                                         : "int total; kernel void k() { atomic_inc(&total); }",
                                  NULL);
  cl_command_queue other = createQueue(0);
  LAUNCH(other, kernel, 1, NO_EVENTS); // blamed
  LAUNCH(queue, kernel, 1, NO_EVENTS); // blamed
  OK(clFinish(other));
}

SCENARIO(twoQueuesShareALargeBuffer) {
  enum { kHalf = 1 << 17 };
  cl_command_queue other = createQueue(0);
  cl_kernel kernel = createIncrementKernel(createIotaBuffer(2 * kHalf));
  LAUNCH(other, kernel, kHalf, NO_EVENTS); // blamed
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, &(size_t){kHalf - hasBug}, &(size_t){kHalf}, NULL,
                            NO_EVENTS)); // blamed
  OK(clFinish(other));
}

static void postSemaphore(cl_event event, cl_int status, void* semaphore) {
  (void)event, (void)status;
  sem_post(semaphore);
}

SCENARIO(callbackOrdersOnlyItsWaiters) {
  static sem_t done;
  sem_init(&done, 0, 0);
  cl_mem buffer = createIotaBuffer(4);
  cl_command_queue other = createQueue(0);
  cl_event event;
  LAUNCH(other, createIncrementKernel(buffer), 4, 0, NULL, &event); // blamed
  OK(clSetEventCallback(event, CL_COMPLETE, postSemaphore, &done));
  OK(clFlush(other));
  if (!hasBug)
    sem_wait(&done);
  REQUIRE(readElement(buffer, 3) == 4);
  OK(clFinish(other));
}

static atomic_int publishedResult;

static void publishResult(cl_event event, cl_int status, void* result) {
  (void)event, (void)status;
  publishedResult = *(int*)result;
}

SCENARIO(spinUntilACallbackHasTheResult) {
  static int result;
  cl_event event;
  OK(clEnqueueReadBuffer(queue, createIotaBuffer(8), CL_FALSE, 28, 4, &result, 0, NULL, &event));
  OK(clSetEventCallback(event, CL_COMPLETE, publishResult, &result));
  OK(clFlush(queue));
  while (publishedResult == 0) {
  }
  REQUIRE(publishedResult == 7 && result == 7);
}

static void setUserEventStatus(cl_event event, cl_int status, void* userEvent) {
  (void)event;
  OK(clSetUserEventStatus(userEvent, status));
}

SCENARIO(callbackCompletesUserEvent) {
  cl_mem buffer = createIotaBuffer(4);
  cl_event userEvent = clCreateUserEvent(context, NULL);
  cl_command_queue other = createQueue(0);
  cl_event event;
  LAUNCH(other, createIncrementKernel(buffer), 4, 0, NULL, &event);
  OK(clSetEventCallback(event, CL_COMPLETE, setUserEventStatus, userEvent));
  OK(clFlush(other));
  LAUNCH(queue, createIncrementKernel(buffer), 4, 1, &userEvent, NULL);
  REQUIRE(readElement(buffer, 0) == 2);
}

SCENARIO(waitOnAnUnflushedQueue) {
  cl_command_queue other = createQueue(0);
  cl_event event;
  OK(clEnqueueMarkerWithWaitList(other, 0, NULL, &event));  // blamed
  OK(clEnqueueBarrierWithWaitList(queue, 1, &event, NULL)); // blamed
  if (!hasBug)
    OK(clFlush(other));
  OK(clFinish(queue)); // blamed
}

SCENARIO(pollWithoutAFlush) {
  static int result;
  cl_event event;
  OK(clEnqueueReadBuffer(queue, createIotaBuffer(2), CL_FALSE, 4, 4, &result, 0, NULL, &event)); // blamed
  if (!hasBug)
    OK(clFlush(queue));
  while (getEventStatus(event) != CL_COMPLETE) {
  }
  REQUIRE(result == 1);
}

SCENARIO(longQueuesWithoutWaits) {
  enum { kCommandCount = 30000 };
  static const int seven = 7;
  cl_mem buffer = createIotaBuffer(kCommandCount);
  cl_command_queue unordered = createQueue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  for (size_t i = 0; i < kCommandCount; ++i)
    OK(clEnqueueWriteBuffer(unordered, buffer, CL_FALSE, 4 * i, 4, &seven, NO_EVENTS));
  OK(clFinish(unordered));
  REQUIRE(readElement(buffer, kCommandCount - 1) == 7);
  cl_command_queue unflushed = createQueue(0);
  for (size_t i = 0; i < 10 * kCommandCount; ++i)
    OK(clEnqueueMarkerWithWaitList(unflushed, NO_EVENTS));
  OK(clReleaseCommandQueue(unflushed));
}
