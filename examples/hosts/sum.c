/* Adds up 256 numbers on the first OpenCL device. It is an ordinary host program, and knows nothing of clsim.
 *
 *   cc sum.c -o sum -lOpenCL
 *   clsim exec -- ./sum
 *   clsim exec -- ./sum -DFORGET_BARRIER      (its argument is the kernel's build options)
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <stdio.h>
#include <stdlib.h>

enum { kCount = 256, kGroupSize = 64, kGroups = kCount / kGroupSize };

static const char* const kSource =
    "__kernel void sum(__global const int* in, __global int* sums, __local int* partial) {\n"
    "    size_t i = get_local_id(0);\n"
    "    partial[i] = in[get_global_id(0)];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {\n"
    "        if (i < step)\n"
    "            partial[i] += partial[i + step];\n"
    "#ifndef FORGET_BARRIER\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "#endif\n"
    "    }\n"
    "    if (i == 0)\n"
    "        sums[get_group_id(0)] = partial[0];\n"
    "}\n";

static void check(cl_int status, const char* step) {
  if (status != CL_SUCCESS) {
    fprintf(stderr, "%s: OpenCL error %d\n", step, status);
    exit(EXIT_FAILURE);
  }
}

int main(int argc, char** argv) {
  cl_int status = CL_SUCCESS;
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL), "finding a device");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "making a context");
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
  check(status, "making a queue");

  const char* source = kSource;
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  check(status, "making the program");
  check(clBuildProgram(program, 1, &device, argc > 1 ? argv[1] : "", NULL, NULL), "building the program");
  cl_kernel kernel = clCreateKernel(program, "sum", &status);
  check(status, "making the kernel");

  cl_int numbers[kCount];
  cl_int sums[kGroups];
  for (int i = 0; i < kCount; ++i)
    numbers[i] = i;
  cl_mem in =
      clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, &status);
  check(status, "making the input");
  cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof sums, NULL, &status);
  check(status, "making the output");
  check(clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void*)&in), "setting 'in'");
  check(clSetKernelArg(kernel, 1, sizeof(cl_mem), (const void*)&out), "setting 'sums'");
  check(clSetKernelArg(kernel, 2, kGroupSize * sizeof(cl_int), NULL), "setting 'partial'");

  const size_t global = kCount;
  const size_t local = kGroupSize;
  check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL), "launching");
  check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL), "reading the sums");
  int total = 0;
  for (int group = 0; group < kGroups; ++group)
    total += sums[group];
  printf("sum = %d\n", total);

  clReleaseMemObject(out);
  clReleaseMemObject(in);
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return EXIT_SUCCESS;
}
