#include "scenario.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

cl_context context;
cl_command_queue queue;
static cl_device_id device;

static struct {
  const char* name;
  void (*run)(bool);
} scenarios[128];
static size_t scenarioCount;

void addScenario(const char* name, void (*run)(bool)) {
  scenarios[scenarioCount].name = name;
  scenarios[scenarioCount++].run = run;
}

void failRequirement(const char* condition, int line) {
  fprintf(stderr, "line %d: requirement failed: %s\n", line, condition);
  exit(9);
}

cl_command_queue createQueue(cl_command_queue_properties flags) {
  return clCreateCommandQueueWithProperties(context, device, (cl_ulong[]){CL_QUEUE_PROPERTIES, flags, 0},
                                            NULL);
}

cl_mem createIotaBuffer(size_t intCount) {
  int* values = malloc(intCount * sizeof(int));
  for (size_t i = 0; i < intCount; ++i)
    values[i] = (int)i;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, intCount * sizeof(int), values, NULL);
  free(values);
  return buffer;
}

cl_mem wrapHostArray(void* array, size_t bytes) {
  return clCreateBuffer(context, CL_MEM_USE_HOST_PTR, bytes, array, NULL);
}

cl_kernel createKernel(const char* source, cl_mem buffer) {
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  OK(clBuildProgram(program, 0, NULL, "-cl-std=CL2.0", NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, "k", NULL);
  OK(clReleaseProgram(program));
  if (buffer != NULL)
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  return kernel;
}

cl_kernel createIncrementKernel(cl_mem buffer) {
  return createKernel("kernel void k(global int* a) { a[get_global_id(0)] += 1; }", buffer);
}

int readElement(cl_mem buffer, size_t index) {
  int value = 0;
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, index * sizeof value, sizeof value, &value, NO_EVENTS));
  return value;
}

/// Makes perf_event_open fail with EPERM, as many containers do.
static void blockWatchpoints(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
}

int main(int argc, char** argv) {
  REQUIRE(argc >= 3);
  if (argc > 3 && strcmp(argv[3], "no-watchpoints") == 0)
    blockWatchpoints();
  cl_platform_id platform = NULL;
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = createQueue(0);
  for (size_t i = 0; i < scenarioCount; ++i)
    if (strcmp(scenarios[i].name, argv[1]) == 0) {
      scenarios[i].run(strcmp(argv[2], "bug") == 0);
      return clFinish(queue);
    }
  return 2;
}
