// Leaks, and the sizes and kinds of arguments.
#include "scenario.h"

SCENARIO(buffersLeakInLoop) {
  for (int i = 0; i < 200; ++i) {
    cl_mem buffer = clCreateBuffer(context, 0, 100, NULL, NULL); // blamed
    if (!hasBug && i > 3)
      OK(clReleaseMemObject(buffer));
  }
}

static cl_mem pool[200];

__attribute__((destructor)) static void releasePool(void) {
  for (int i = 0; i < 200 && pool[i] != NULL; ++i)
    clReleaseMemObject(pool[i]);
}

SCENARIO(poolReleasedAtExit) {
  for (int i = 0; i < 200; ++i)
    pool[i] = createIotaBuffer(1);
}

SCENARIO(hostStructLacksPadding) {
  cl_mem buffer = createIotaBuffer(10 * (hasBug ? 5 : 8));
  cl_kernel kernel = createKernel("typedef struct { int id; float4 color; } Point;\n"
                                  "kernel void k(global Point* p) { p[get_global_id(0)].id = 1; }",
                                  NULL);
  OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer)); // blamed
  LAUNCH(queue, kernel, 10, NO_EVENTS);                  // blamed
}

SCENARIO(hostInt3LacksPadding) {
  cl_mem buffer = createIotaBuffer(64 * (hasBug ? 3 : 4));
  cl_kernel kernel = createKernel("kernel void k(global int3* p) { p[get_global_id(0)] = 1; }", buffer);
  LAUNCH(queue, kernel, 64, NO_EVENTS); // blamed
}

SCENARIO(tooManyItemsForTheStructs) {
  cl_kernel kernel = createKernel("typedef struct { int a, b; } Pair;\n"
                                  "kernel void k(global Pair* p) { p[get_global_id(0)].b = 1; }",
                                  createIotaBuffer(2 * 32));
  LAUNCH(queue, kernel, hasBug ? 64 : 32, NO_EVENTS); // blamed
}

SCENARIO(localSizeInElements) {
  cl_kernel kernel = createKernel("kernel void k(global int* a, local int* tile) {\n"
                                  "  tile[get_local_id(0)] = 1;\n"
                                  "  a[get_global_id(0)] = tile[get_local_id(0)];\n"
                                  "}",
                                  createIotaBuffer(16));
  OK(clSetKernelArg(kernel, 1, hasBug ? 16 : 16 * sizeof(int), NULL)); // blamed
  LAUNCH(queue, kernel, 16, NO_EVENTS);                                // blamed
}

SCENARIO(oneImageReadAndWritten) {
  const cl_image_format format = {CL_R, CL_FLOAT};
  const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE1D, .image_width = 1};
  cl_mem in = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, &(float){1}, NULL);
  cl_mem out = hasBug ? in : clCreateImage(context, 0, &format, &shape, NULL, NULL);
  cl_kernel kernel = createKernel(
      "kernel void k(image1d_t in, write_only image1d_t out) { write_imagef(out, 0, read_imagef(in, 0)); }",
      in);
  OK(clSetKernelArg(kernel, 1, sizeof out, &out));
  LAUNCH(queue, kernel, 1, NO_EVENTS); // blamed
}
