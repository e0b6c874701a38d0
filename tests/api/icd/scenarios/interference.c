// Correct programs that access monitoring could break: signal handlers, fork, system calls and threads.
#include "scenario.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kIntCount = 1 << 14 };
static int result[kIntCount];
static volatile sig_atomic_t signalCount;

static void startLongRead(void) {
  OK(clEnqueueReadBuffer(queue, createIotaBuffer(kIntCount), CL_FALSE, 0, sizeof result, result, NO_EVENTS));
}

static void finishLongRead(void) {
  OK(clFinish(queue));
  REQUIRE(result[kIntCount / 2] == kIntCount / 2);
}

static void unprotectPage(int signalNumber, siginfo_t* info, void* unused) {
  (void)signalNumber, (void)unused;
  ++signalCount;
  mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
}

static void countSignal(int signalNumber) {
  (void)signalNumber;
  ++signalCount;
}

static void touchProtectedPage(void) {
  *(volatile char*)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

SCENARIO(hostSignalHandlersArePreserved) {
  const struct sigaction action = {.sa_sigaction = unprotectPage, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, NULL);
  signal(SIGURG, countSignal);
  startLongRead();
  touchProtectedPage();
  raise(SIGURG);
  finishLongRead();
  struct sigaction current;
  sigaction(SIGSEGV, NULL, &current);
  REQUIRE(signalCount == 2 && current.sa_sigaction == unprotectPage);
}

SCENARIO(handlerInstalledDuringTransfer) {
  startLongRead();
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = unprotectPage, .sa_flags = SA_SIGINFO}, NULL);
  finishLongRead();
  startLongRead();
  touchProtectedPage();
  finishLongRead();
  REQUIRE(signalCount == 1);
}

static void useLargeStack(int signalNumber) {
  volatile char frame[200 << 10];
  for (size_t i = 0; i < sizeof frame; i += 512)
    frame[i] = (char)signalNumber;
  ++signalCount;
}

SCENARIO(largeStackHandlerInterruptsKernels) {
  cl_mem buffer = createIotaBuffer(64);
  cl_kernel kernel = createKernel("kernel void k(global int* a) {\n"
                                  "  int value = a[get_global_id(0)];\n"
                                  "  for (int i = 0; i < 20000; ++i) { value ^= 1; sub_group_barrier(0); }\n"
                                  "  a[get_global_id(0)] = value;\n"
                                  "}",
                                  buffer);
  signal(SIGALRM, useLargeStack);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
  for (int round = 0; round < 3; ++round)
    LAUNCH(queue, kernel, 64, NO_EVENTS);
  while (signalCount == 0)
    pause();
  REQUIRE(readElement(buffer, 63) == 63);
}

SCENARIO(forkDuringTransfer) {
  startLongRead();
  const pid_t child = fork();
  if (child == 0) {
    memset(result, 0, sizeof result);
    exit(0);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
  finishLongRead();
}

SCENARIO(systemCallsAdjacentToTransfer) {
  char* block = aligned_alloc(4096, 4 * 4096);
  memset(block, 1, 4 * 4096);
  int pipeFds[2];
  REQUIRE(pipe(pipeFds) == 0);
  OK(clEnqueueWriteBuffer(queue, createIotaBuffer(kIntCount), CL_FALSE, 0, 3 * 4096, block + 100, NO_EVENTS));
  REQUIRE(write(pipeFds[1], block + 5000, 200) == 200);
  REQUIRE(read(pipeFds[0], block, 100) == 100 && read(pipeFds[0], block + 100 + 3 * 4096, 100) == 100);
  OK(clFinish(queue));
  free(block);
}

static void* buildKernel(void* unused) {
  OK(clReleaseKernel(createIncrementKernel(NULL)));
  return unused;
}

SCENARIO(buildsOnManyThreadsUnderALimit) {
  setrlimit(RLIMIT_DATA, &(struct rlimit){4000000000, 4000000000});
  pthread_t threads[32];
  for (int i = 0; i < 32; ++i)
    REQUIRE(pthread_create(&threads[i], NULL, buildKernel, NULL) == 0);
  for (int i = 0; i < 32; ++i)
    pthread_join(threads[i], NULL);
}
