// Loads the SPIR-V module argv[1], as a SYCL runtime would. Exits with 0 at once if the device lacks SPIR-V.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (printf("line %d fails\n", __LINE__), exit(9)))

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void launchAndRelease(cl_kernel kernel, size_t itemCount) {
  REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &itemCount, NULL, 0, NULL, NULL) == CL_SUCCESS);
  clFinish(queue);
  clReleaseKernel(kernel);
}

static cl_mem bindNewBuffer(cl_kernel kernel, cl_uint index) {
  cl_int zero = 0;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zero, &zero, NULL);
  clSetKernelArg(kernel, index, sizeof(cl_mem), (const void*)&buffer);
  return buffer;
}

static float runFillKernel(cl_program program) {
  REQUIRE(clBuildProgram(program, 0, NULL, "", NULL, NULL) == CL_SUCCESS);
  cl_kernel kernel = clCreateKernel(program, "fill", NULL);
  cl_mem out = bindNewBuffer(kernel, 0);
  launchAndRelease(kernel, 1);
  float value = 0;
  clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL);
  return value;
}

static cl_program recreateFromBinary(cl_program program) {
  static unsigned char bytes[1 << 20];
  const unsigned char* binary = bytes;
  size_t size = 0;
  clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
  REQUIRE(size <= sizeof bytes);
  clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, (void*)&binary, NULL);
  return clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL);
}

int main(int argc, char** argv) {
  static char module[1 << 20];
  static char info[1 << 20];
  FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  REQUIRE(file != NULL);
  const size_t size = fread(module, 1, sizeof module, file);
  fclose(file);

  cl_platform_id platform = NULL;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_program program = clCreateProgramWithIL(context, module, size, NULL);
  clGetDeviceInfo(device, CL_DEVICE_IL_VERSION, sizeof info, info, NULL);
  REQUIRE((strstr(info, "SPIR-V_1.2") != NULL) == (program != NULL));
  if (program == NULL)
    return 0;
  const char* sets[4] = {""};
  clGetDeviceInfo(device, 0x12B9, sizeof sets, (void*)sets,
                  NULL); // CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS
  REQUIRE(strcmp(sets[0], "OpenCL.std") == 0);
  clGetProgramInfo(program, CL_PROGRAM_IL, sizeof info, info, NULL);
  REQUIRE(memcmp(info, module, size) == 0);

  const float scale = 42;
  REQUIRE(clSetProgramSpecializationConstant(program, 2, sizeof scale, &scale) == CL_SUCCESS);
  REQUIRE(clSetProgramSpecializationConstant(program, 9, sizeof scale, &scale) == CL_INVALID_SPEC_ID);
  REQUIRE(clSetProgramSpecializationConstant(program, 2, 1, &scale) == CL_INVALID_VALUE);
  printf("specialized: %g\n", runFillKernel(program));
  printf("from its binary: %g\n", runFillKernel(recreateFromBinary(program)));

  cl_kernel racy = clCreateKernel(program, "count", NULL);
  const cl_int step = 1;
  bindNewBuffer(racy, 0);
  bindNewBuffer(racy, 1);
  clSetKernelArg(racy, 2, sizeof step, &step);
  launchAndRelease(racy, 2);
  return 0;
}
