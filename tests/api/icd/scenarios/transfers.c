// Host accesses to the memory of non-blocking transfers.
#include "scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

enum { kLargeCount = 1 << 16 };

SCENARIO(largeResultReadEarly) {
  int* result = malloc(kLargeCount * sizeof(int));
  OK(clEnqueueReadBuffer(queue, createIotaBuffer(kLargeCount), CL_FALSE, 0, kLargeCount * sizeof(int), result,
                         NO_EVENTS)); // blamed
  OK(hasBug ? clFlush(queue) : clFinish(queue));
  if (result[12345] != 12345) // blamed
    abort();
  free(result);
}

SCENARIO(smallResultComparedEarly) {
  static int result[3];
  static const int expected[3] = {0, 1, 2};
  int (*volatile compare)(const void*, const void*, size_t) = memcmp;
  OK(clEnqueueReadBuffer(queue, createIotaBuffer(3), !hasBug, 0, sizeof result, result, NO_EVENTS)); // blamed
  REQUIRE(compare(result, expected, sizeof result) == 0);                                            // blamed
}

SCENARIO(waitForTheWrongEvent) {
  static int result[2];
  cl_event events[2];
  cl_mem buffer = createIotaBuffer(2);
  OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, &result[0], 0, NULL, &events[0]));
  OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 4, 4, &result[1], 0, NULL, &events[1])); // blamed
  OK(clWaitForEvents(1, &events[hasBug ? 0 : 1]));
  REQUIRE(result[0] == 0);
  REQUIRE(result[1] == 1); // blamed
}

SCENARIO(queueReleaseDoesNotWait) {
  static int result;
  cl_command_queue otherQueue = createQueue(0);
  OK(clEnqueueReadBuffer(otherQueue, createIotaBuffer(2), !hasBug, 4, 4, &result, NO_EVENTS)); // blamed
  OK(clReleaseCommandQueue(otherQueue));
  REQUIRE(result == 1); // blamed
}

static void* readMiddle(void* result) {
  return (void*)(size_t)((int*)result)[kLargeCount / 2];
}

SCENARIO(anotherThreadReadsEarly) {
  static int result[kLargeCount];
  OK(clEnqueueReadBuffer(queue, createIotaBuffer(kLargeCount), !hasBug, 0, sizeof result, result,
                         NO_EVENTS)); // blamed
  pthread_t reader;
  void* middle = NULL;
  pthread_create(&reader, NULL, readMiddle, result);
  pthread_join(reader, &middle);
  REQUIRE((size_t)middle == kLargeCount / 2);
}

SCENARIO(sourceChangedInTheMiddle) {
  static int source[100];
  cl_mem buffer = createIotaBuffer(100);
  OK(clEnqueueWriteBuffer(queue, buffer, !hasBug, 0, sizeof source, source, NO_EVENTS)); // blamed
  source[37] = 1;
  REQUIRE(readElement(buffer, 37) == 0);
}

SCENARIO(sourceRefilledByASystemCall) {
  int* source = aligned_alloc(4096, kLargeCount);
  memset(source, 1, kLargeCount);
  OK(clEnqueueWriteBuffer(queue, createIotaBuffer(kLargeCount), !hasBug, 0, kLargeCount, source,
                          NO_EVENTS)); // blamed
  REQUIRE(read(open("/dev/zero", O_RDONLY), source, kLargeCount) > 0);
  OK(clFinish(queue));
  free(source);
}

SCENARIO(hostWritesBetweenRectRows) {
  static int grid[4][4];
  const size_t origin[3] = {0};
  const size_t twoColumns[3] = {8, 4, 1};
  OK(clEnqueueReadBufferRect(queue, createIotaBuffer(8), CL_FALSE, origin, origin, twoColumns, 0, 0, 16, 0,
                             grid, // blamed
                             NO_EVENTS));
  grid[2][hasBug ? 1 : 2] = -1;
  OK(clFinish(queue));
  REQUIRE(grid[3][1] == 7);
}

SCENARIO(relayThroughTheHost) {
  static int relay[kLargeCount];
  cl_mem target = clCreateBuffer(context, 0, sizeof relay, NULL, NULL);
  cl_command_queue second = hasBug ? createQueue(0) : queue;
  OK(clEnqueueReadBuffer(queue, createIotaBuffer(kLargeCount), CL_FALSE, 0, sizeof relay, relay,
                         NO_EVENTS));                                                    // blamed
  OK(clEnqueueWriteBuffer(second, target, CL_FALSE, 0, sizeof relay, relay, NO_EVENTS)); // blamed
  OK(clFinish(second));
  REQUIRE(readElement(target, 777) == 777 && relay[778] == 778);
}

SCENARIO(sourceFilledBeforeUserEvent) {
  static int source;
  cl_mem buffer = createIotaBuffer(1);
  cl_event userEvent = clCreateUserEvent(context, NULL);
  OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, &source, 1, &userEvent, NULL));
  source = 5;
  OK(clSetUserEventStatus(userEvent, CL_COMPLETE));
  REQUIRE(readElement(buffer, 0) == 5);
}

SCENARIO(stringFunctionsOverreadAdjacentData) {
  static _Alignas(64) struct {
    char text[8];
    int result[4];
    char after[8];
  } record = {"abc", {0}, "xyz"};
  size_t (*volatile getLength)(const char*) = strlen;
  int (*volatile compare)(const void*, const void*, size_t) = memcmp;
  void* (*volatile fill)(void*, int, size_t) = memset;
  OK(clEnqueueReadBuffer(queue, createIotaBuffer(4), CL_FALSE, 0, sizeof record.result, record.result,
                         NO_EVENTS));
  REQUIRE(getLength(record.text) == 3 && getLength(record.after) == 3 && compare(record.text, "abc", 4) == 0);
  fill(record.text, 0, sizeof record.text);
  OK(clFinish(queue));
  REQUIRE(record.result[3] == 3);
}
