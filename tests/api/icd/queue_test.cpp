// Tests command ordering, events and callbacks, and the detection of `queue-race` findings.

#include "tests/api/icd/opencl_fixture.hpp"

#include <thread>

namespace clsim::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Queues : public OpenClFixture {
protected:
  static cl_event enqueueFill(cl_command_queue targetQueue, cl_mem buffer, std::size_t index, cl_int value,
                              cl_event dependency = nullptr) {
    cl_event event = nullptr;
    EXPECT_EQ(clEnqueueFillBuffer(targetQueue, buffer, &value, 4, 4 * index, 4, dependency != nullptr ? 1 : 0,
                                  dependency != nullptr ? &dependency : nullptr, &event),
              CL_SUCCESS);
    return event;
  }
};

TEST_F(Queues, UserEventBlocksLaterCommandsOnlyInInOrderQueue) {
  cl_command_queue outOfOrderQueue = createQueue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_mem buffer = createUninitializedBuffer(4);
  cl_event userEvent = clCreateUserEvent(context, nullptr);
  enqueueFill(queue, buffer, 0, 1, userEvent);
  enqueueFill(outOfOrderQueue, buffer, 1, 2, userEvent);
  cl_event blockedEvent = enqueueFill(queue, buffer, 2, 3);
  cl_event independentEvent = enqueueFill(outOfOrderQueue, buffer, 3, 4);
  ASSERT_CL(clWaitForEvents(1, &independentEvent));
  EXPECT_EQ(getEventStatus(blockedEvent), CL_QUEUED);

  std::thread signalingThread([&] { clSetUserEventStatus(userEvent, CL_COMPLETE); });
  EXPECT_EQ(clFinish(outOfOrderQueue), CL_SUCCESS);
  EXPECT_THAT(readBuffer(buffer), ElementsAre(1, 2, 3, 4));
  signalingThread.join();
}

TEST_F(Queues, FailedEventFailsDependentCommands) {
  cl_mem buffer = createBuffer({1});
  cl_event userEvent = clCreateUserEvent(context, nullptr);
  cl_event command = enqueueFill(queue, buffer, 0, 2, userEvent);
  ASSERT_CL(clSetUserEventStatus(userEvent, -1));
  EXPECT_EQ(clWaitForEvents(1, &command), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_THAT(readBuffer(buffer), ElementsAre(1));
}

TEST_F(Queues, DeadlockedKernelFailsItsCommand) {
  cl_event event = nullptr;
  ASSERT_CL(
      launchKernel(buildKernel("kernel void k(global int* flag) { while (atomic_or(flag, 0) == 0) {} }"), 1,
                   {createBuffer({0})}, &event));
  EXPECT_EQ(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_EQ(getEventStatus(event), CL_OUT_OF_RESOURCES);
  EXPECT_THAT(takeFindings(), HasSubstr("[deadlock]"));
}

TEST_F(Queues, CallbacksRunInStatusOrderAndMayCallOpenCl) {
  cl_event userEvent = clCreateUserEvent(context, nullptr);
  cl_event command = enqueueFill(queue, createUninitializedBuffer(1), 0, 0, userEvent);
  Ints observedStatuses;
  const auto recordStatus = [](cl_event event, cl_int trigger, void* list) {
    EXPECT_LE(getEventStatus(event), trigger);
    static_cast<Ints*>(list)->push_back(trigger);
  };
  for (const cl_int trigger : {CL_COMPLETE, CL_RUNNING, CL_SUBMITTED})
    ASSERT_CL(clSetEventCallback(command, trigger, recordStatus, &observedStatuses));
  ASSERT_CL(clReleaseEvent(command));
  EXPECT_THAT(observedStatuses, ElementsAre());
  ASSERT_CL(clSetUserEventStatus(userEvent, CL_COMPLETE));
  EXPECT_THAT(observedStatuses, ElementsAre(CL_SUBMITTED, CL_RUNNING, CL_COMPLETE));
}

TEST_F(Queues, ProfilingTimestampsAreMonotonic) {
  cl_event event = enqueueFill(createQueue(CL_QUEUE_PROFILING_ENABLE), createUninitializedBuffer(1), 0, 0);
  cl_ulong previous = 1;
  EXPECT_EQ(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof previous, &previous, nullptr),
            CL_PROFILING_INFO_NOT_AVAILABLE);
  EXPECT_THAT(takeFindings(), HasSubstr("wait for its event first"));
  ASSERT_CL(clWaitForEvents(1, &event));
  for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_COMPLETE; ++name) {
    cl_ulong time = 0;
    ASSERT_CL(clGetEventProfilingInfo(event, name, sizeof time, &time, nullptr));
    EXPECT_GE(time, previous);
    previous = time;
  }
}

TEST_F(Queues, ThreadsShareProgramAndQueue) {
  cl_kernel original = buildKernel("kernel void k(global int* total) { atomic_inc(total); }");
  cl_mem total = createBuffer({0});
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads)
    thread = std::thread([&] {
      cl_kernel kernel = clCloneKernel(original, nullptr);
      for (int i = 0; i < 50; ++i) {
        ASSERT_CL(launchKernel(kernel, 8, {total}));
        ASSERT_CL(clFinish(queue));
      }
    });
  for (std::thread& thread : threads)
    thread.join();
  EXPECT_THAT(readBuffer(total), ElementsAre(4 * 50 * 8));
}

TEST_F(Queues, ThreadsBuildAndRunSeparatePrograms) {
  const auto buildAndRun = [&](int number) {
    const char* source = "kernel void k(global int* out) { out[get_global_id(0)] = N; }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    const std::string options = "-DN=" + std::to_string(number);
    ASSERT_CL(clBuildProgram(program, 0, nullptr, options.c_str(), nullptr, nullptr));
    cl_kernel kernel = clCreateKernel(program, "k", nullptr);
    cl_command_queue threadQueue = createQueue();
    cl_mem out = createUninitializedBuffer(2);
    const std::size_t global = 2;
    ASSERT_CL(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<const void*>(&out)));
    ASSERT_CL(clEnqueueNDRangeKernel(threadQueue, kernel, 1, nullptr, &global, nullptr, 0, nullptr, nullptr));
    ASSERT_CL(clFinish(threadQueue));
    EXPECT_THAT(readBuffer(out), ElementsAre(number, number));
    clReleaseMemObject(out);
    clReleaseCommandQueue(threadQueue);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
  };
  std::vector<std::jthread> threads(4);
  for (int number = 0; std::jthread & thread : threads)
    thread = std::jthread(buildAndRun, number++);
}

using QueueRaces = Queues;

TEST_F(QueueRaces, ReportsMissingEventBetweenQueues) {
  cl_mem buffer = createUninitializedBuffer(1);
  enqueueFill(createQueue(), buffer, 0, 1);
  ASSERT_CL(launchKernel(buildKernel("kernel void k(global int* in, global int* out) { *out = *in; }"), 1,
                         {buffer, createUninitializedBuffer(1)}));
  EXPECT_THAT(takeFindings(), AllOf(HasSubstr("error: kernel 'k' reads buffer"),
                                    HasSubstr("which clEnqueueFillBuffer writes"), HasSubstr("[queue-race]"),
                                    HasSubstr("reads bytes 0 to 3 as 'in'")));
}

TEST_F(QueueRaces, OutOfOrderQueueIsOrderedOnlyByBarriersAndMarkers) {
  queue = createQueue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_mem buffer = createUninitializedBuffer(1);
  enqueueFill(queue, buffer, 0, 1);
  ASSERT_CL(clEnqueueBarrierWithWaitList(queue, 0, nullptr, nullptr));
  enqueueFill(queue, buffer, 0, 2);
  cl_event marker = nullptr;
  ASSERT_CL(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker));
  enqueueFill(queue, buffer, 0, 3, marker);
  EXPECT_EQ(takeFindings(), "");
  readBuffer(buffer);
  EXPECT_THAT(takeFindings(), HasSubstr("the queue is out-of-order"));
}

TEST_F(QueueRaces, EventsAndHostWaitsOrderTransitively) {
  cl_command_queue otherQueue = createQueue();
  cl_mem buffer = createUninitializedBuffer(1);
  enqueueFill(otherQueue, buffer, 0, 1);
  enqueueFill(queue, buffer, 0, 2, enqueueFill(otherQueue, createUninitializedBuffer(1), 0, 0));
  ASSERT_CL(clFlush(otherQueue));
  ASSERT_CL(clFinish(queue));
  cl_event thirdFill = enqueueFill(otherQueue, buffer, 0, 3);

  // Enqueued before the host waits, but blocked until after the wait.
  cl_event userEvent = clCreateUserEvent(context, nullptr);
  enqueueFill(queue, buffer, 0, 4, userEvent);
  ASSERT_CL(clWaitForEvents(1, &thirdFill));
  ASSERT_CL(clSetUserEventStatus(userEvent, CL_COMPLETE));
  EXPECT_THAT(readBuffer(buffer), ElementsAre(4));
}

TEST_F(QueueRaces, ReadOnlyKernelsDoNotRace) {
  cl_kernel kernel = buildKernel("kernel void k(global int* in, global int* out) { *out = *in + 1; }");
  cl_mem shared = createBuffer({1});
  ASSERT_CL(launchKernel(kernel, 1, {shared, createUninitializedBuffer(1)}));
  queue = createQueue();
  cl_mem out = createUninitializedBuffer(1);
  ASSERT_CL(launchKernel(kernel, 1, {shared, out}));
  EXPECT_THAT(readBuffer(out), ElementsAre(2));
}

} // namespace
} // namespace clsim::test
