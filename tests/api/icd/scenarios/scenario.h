// A scenario is a small host program with a buggy and a fixed variant. `scenarios NAME bug` runs the buggy
// one. A line that ends in `// blamed` must be among the finding's locations.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern cl_context context;
extern cl_command_queue queue;

#define SCENARIO(name)                                                                                       \
  static void name(bool hasBug);                                                                             \
  __attribute__((constructor)) static void add_##name(void) {                                                \
    addScenario(#name, name);                                                                                \
  }                                                                                                          \
  static void name(bool hasBug __attribute__((unused)))

/// Exits with status 9 if `condition` is false, which tells the tests that the program saw wrong results.
#define REQUIRE(condition) ((condition) ? (void)0 : failRequirement(#condition, __LINE__))
#define OK(call) REQUIRE((call) == CL_SUCCESS)
#define NO_EVENTS 0, NULL, NULL
#define LAUNCH(targetQueue, kernel, itemCount, ...)                                                          \
  OK(clEnqueueNDRangeKernel(targetQueue, kernel, 1, NULL, &(size_t){itemCount}, NULL, __VA_ARGS__))

void addScenario(const char* name, void (*run)(bool));
void failRequirement(const char* condition, int line);

cl_command_queue createQueue(cl_command_queue_properties flags);
/// Returns a buffer of `intCount` ints, initialized to 0, 1, 2 and so on.
cl_mem createIotaBuffer(size_t intCount);
cl_mem wrapHostArray(void* array, size_t bytes);
/// Returns the kernel `k` of `source`, with its first argument set to `buffer` unless that is NULL.
cl_kernel createKernel(const char* source, cl_mem buffer);
/// Returns a kernel that adds 1 to each element of `buffer`.
cl_kernel createIncrementKernel(cl_mem buffer);
int readElement(cl_mem buffer, size_t index);
