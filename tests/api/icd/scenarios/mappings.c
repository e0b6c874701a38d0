// Maps, CL_MEM_USE_HOST_PTR and shared virtual memory.
#include "scenario.h"

#define MAP(buffer, blocking, flags, first, intCount)                                                        \
  clEnqueueMapBuffer(queue, buffer, blocking, flags, 4 * (first), 4 * (intCount), NO_EVENTS, NULL)
#define UNMAP(buffer, pointer) OK(clEnqueueUnmapMemObject(queue, buffer, pointer, NO_EVENTS))

SCENARIO(mapUsedBeforeItCompletes) {
  const int* mapped = MAP(createIotaBuffer(8), !hasBug, CL_MAP_READ, 0, 8); // blamed
  REQUIRE(mapped[5] == 5);                                                  // blamed
}

SCENARIO(writeThroughAMapForReading) {
  cl_mem buffer = createIotaBuffer(8);
  int* mapped = MAP(buffer, CL_TRUE, hasBug ? CL_MAP_READ : CL_MAP_WRITE, 0, 8); // blamed
  mapped[3] = -3;                                                                // blamed
  UNMAP(buffer, mapped);
  REQUIRE(readElement(buffer, 3) == -3 && readElement(buffer, 4) == 4);
}

SCENARIO(pointerUsedAfterUnmap) {
  cl_mem buffer = createIotaBuffer(8);
  int* mapped = MAP(buffer, CL_TRUE, CL_MAP_READ, 0, 8);
  const int valueWhileMapped = mapped[2];
  UNMAP(buffer, mapped); // blamed
  OK(clFinish(queue));
  OK(clReleaseMemObject(buffer));
  REQUIRE((hasBug ? mapped[2] : valueWhileMapped) == 2); // blamed
}

SCENARIO(kernelOverlapsMappedRange) {
  cl_mem buffer = createIotaBuffer(64);
  int* mapped = MAP(buffer, CL_TRUE, CL_MAP_WRITE, 32, 32);                  // blamed
  LAUNCH(queue, createIncrementKernel(buffer), hasBug ? 33 : 32, NO_EVENTS); // blamed
  mapped[1] = -1;
  UNMAP(buffer, mapped);
  REQUIRE(readElement(buffer, 31) == 32 && readElement(buffer, 33) == -1);
}

SCENARIO(copyFromAMappedSubBuffer) {
  cl_mem parent = createIotaBuffer(64);
  cl_mem subBuffer =
      clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){128, 128}, NULL);
  MAP(subBuffer, CL_TRUE, hasBug ? CL_MAP_WRITE : CL_MAP_READ, 0, 32);                // blamed
  OK(clEnqueueCopyBuffer(queue, parent, createIotaBuffer(64), 0, 0, 256, NO_EVENTS)); // blamed
}

SCENARIO(readIntoAMappingThenUnmap) {
  cl_mem pinned = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, 40000, NULL, NULL);
  int* mapped = MAP(pinned, CL_TRUE, CL_MAP_WRITE, 0, 10000);
  OK(clEnqueueReadBuffer(queue, createIotaBuffer(10000), CL_FALSE, 0, 40000, mapped, NO_EVENTS));
  UNMAP(pinned, mapped);
  REQUIRE(readElement(pinned, 5000) == 5000);
}

SCENARIO(hostArrayReadWithoutAMap) {
  static int array[10000];
  cl_mem buffer = wrapHostArray(array, sizeof array);
  LAUNCH(queue, createIncrementKernel(buffer), 10000, NO_EVENTS); // blamed
  OK(hasBug ? clFinish(queue)
            : clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof array, array, NO_EVENTS));
  REQUIRE(array[4321] == 1); // blamed
}

SCENARIO(hostArrayChangedWithoutAMap) {
  static int array[8];
  cl_mem buffer = wrapHostArray(array, sizeof array);
  array[6] = 10;
  if (!hasBug)
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof array, array, NO_EVENTS));
  LAUNCH(queue, createIncrementKernel(buffer), 8, NO_EVENTS); // blamed
  REQUIRE(MAP(buffer, CL_TRUE, CL_MAP_READ, 0, 8) == array && array[6] == 11);
}

SCENARIO(hostArrayChangedDuringKernel) {
  static int array[8];
  cl_mem out = createIotaBuffer(1);
  cl_kernel kernel = createKernel("kernel void k(global int* in, global int* out) { *out = in[4]; }",
                                  wrapHostArray(array, sizeof array));
  OK(clSetKernelArg(kernel, 1, sizeof out, &out));
  LAUNCH(queue, kernel, 1, NO_EVENTS); // blamed
  OK(hasBug ? clFlush(queue) : clFinish(queue));
  array[4] = 1;
}

SCENARIO(hostArrayInputStaysReadable) {
  static int array[2048];
  cl_mem buffer = wrapHostArray(array, sizeof array);
  cl_kernel kernel = createKernel(
      "kernel void k(global int* a) { a[1024 + get_global_id(0)] = a[get_global_id(0)] + 1; }", buffer);
  for (int round = 0; round < 100; ++round) {
    LAUNCH(queue, kernel, 1024, NO_EVENTS);
    REQUIRE(array[0] == round && array[1023] == 0);
    MAP(buffer, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 0, 2048);
    OK(clFinish(queue));
    array[0] = array[1024];
    UNMAP(buffer, array);
  }
}

SCENARIO(sharedMemoryUsedWithoutAMap) {
  int* shared = clSVMAlloc(context, 0, 4, 0); // blamed
  if (!hasBug)
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, shared, 4, NO_EVENTS));
  *shared = 1; // blamed
}

SCENARIO(sharedMemoryFreedDuringKernel) {
  int* shared = clSVMAlloc(context, 0, 32, 0);
  OK(clEnqueueReadBuffer(queue, createIotaBuffer(8), CL_FALSE, 0, 32, shared, NO_EVENTS));
  cl_kernel kernel = createIncrementKernel(NULL);
  OK(clSetKernelArgSVMPointer(kernel, 0, shared));
  LAUNCH(queue, kernel, 8, NO_EVENTS); // blamed
  if (hasBug)
    clSVMFree(context, shared); // blamed
  else
    OK(clEnqueueSVMFree(queue, 1, (void*[]){shared}, NULL, NULL, NO_EVENTS));
}

SCENARIO(bufferWrappingSvmKeepsAddress) {
  void** shared = clSVMAlloc(context, 0, 16, 0);
  cl_mem buffer = wrapHostArray(shared, 16);
  LAUNCH(queue, createKernel("kernel void k(global ulong* p) { *p = (ulong)(p + 1); }", buffer), 1,
         NO_EVENTS);
  REQUIRE(MAP(buffer, CL_TRUE, CL_MAP_READ, 0, 4) == shared && shared[0] == shared + 1);
}
