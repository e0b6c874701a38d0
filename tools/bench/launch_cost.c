/* Measures the launch overhead that a host program sees on the default OpenCL device.
 *
 *   cc -O2 tools/bench/launch_cost.c -o launch_cost -lOpenCL
 *   ./launch_cost; clsim exec -- ./launch_cost
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kRoundCount = 200, kLaunchesPerRound = 50 };

static double getMicroseconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

/* Returns the mean microseconds to enqueue a launch and wait for it, in the fastest round. */
static double measureLaunchTime(cl_command_queue queue, cl_kernel kernel, size_t itemCount) {
  double best = 1e99;
  for (int round = 0; round < kRoundCount; ++round) {
    const double start = getMicroseconds();
    for (int i = 0; i < kLaunchesPerRound; ++i)
      if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &itemCount, &itemCount, 0, NULL, NULL) ||
          clFinish(queue))
        exit(EXIT_FAILURE);
    const double mean = (getMicroseconds() - start) / kLaunchesPerRound;
    best = mean < best ? mean : best;
  }
  return best;
}

int main(void) {
  const char* source =
      "kernel void nothing() {} kernel void touch(global int* a) { a[get_global_id(0)] += 1; }";
  cl_device_id device = NULL;
  clGetDeviceIDs(NULL, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, "", NULL, NULL);
  printf("empty kernel        %8.1f us\n",
         measureLaunchTime(queue, clCreateKernel(program, "nothing", NULL), 1));

  cl_kernel touch = clCreateKernel(program, "touch", NULL);
  for (size_t kibibytes = 4; kibibytes <= 262144; kibibytes *= 256) {
    const cl_int zero = 0;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 1024 * kibibytes, NULL, NULL);
    clEnqueueFillBuffer(queue, buffer, &zero, sizeof zero, 0, 1024 * kibibytes, 0, NULL, NULL);
    clSetKernelArg(touch, 0, sizeof(cl_mem), (const void*)&buffer);
    printf("64 items, %6zu KiB %7.1f us\n", kibibytes, measureLaunchTime(queue, touch, 64));
    clReleaseMemObject(buffer);
  }
  return EXIT_SUCCESS;
}
