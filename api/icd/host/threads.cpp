#include "api/icd/host/threads.hpp"

#include <filesystem>
#include <fstream>
#include <pthread.h>
#include <string>
#include <sys/syscall.h>
#include <unistd.h>

namespace clsim::icd {
namespace {

bool isTaskRunnable(const std::filesystem::path& taskPath) {
  std::string line;
  std::getline(std::ifstream(taskPath / "stat"), line);
  // The state follows the thread's name, which is in parentheses. `R` is running, and `D` is waiting for I/O.
  const std::size_t state = line.rfind(')') + 2;
  return state < line.size() && (line[state] == 'R' || line[state] == 'D');
}

const char* const kTaskDirectory = "/proc/self/task";

} // namespace

pid_t getThreadId() {
  return static_cast<pid_t>(syscall(SYS_gettid)); // glibc has gettid() only from 2.30 on.
}

HostThread::HostThread() : threadId_(getThreadId()) {
  pthread_getcpuclockid(pthread_self(), &cpuClock_);
}

const std::shared_ptr<HostThread>& HostThread::getCurrent() {
  // A thread_local object would not work: hosts call OpenCL from destructors that run after those are
  // destroyed.
  static const pthread_key_t key = [] {
    pthread_key_t newKey{};
    pthread_key_create(&newKey, [](void* value) { delete static_cast<std::shared_ptr<HostThread>*>(value); });
    return newKey;
  }();
  if (pthread_getspecific(key) == nullptr)
    pthread_setspecific(key, new std::shared_ptr<HostThread>(new HostThread));
  return *static_cast<std::shared_ptr<HostThread>*>(pthread_getspecific(key));
}

HostThread::ThreadSnapshot HostThread::takeSnapshot() const {
  const std::uint64_t initialCount = transitionCount_;
  const bool isRunnable = isTaskRunnable(std::filesystem::path(kTaskDirectory) / std::to_string(threadId_));
  timespec cpuTime{};
  clock_gettime(cpuClock_, &cpuTime);
  return {callDepth_ != 0 || transitionCount_ != initialCount, isRunnable, initialCount,
          std::chrono::seconds(cpuTime.tv_sec) + std::chrono::nanoseconds(cpuTime.tv_nsec)};
}

ByteRange HostThread::getStackRange() {
  pthread_attr_t attributes;
  if (stackRange_.size() == 0 && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* stackBase = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &stackBase, &size);
    pthread_attr_destroy(&attributes);
    stackRange_ = {reinterpret_cast<std::uintptr_t>(stackBase),
                   reinterpret_cast<std::uintptr_t>(stackBase) + size};
  }
  return stackRange_;
}

bool isAnotherThreadRunnable() {
  std::error_code ignoredError;
  const std::string currentId = std::to_string(getThreadId());
  for (const auto& task : std::filesystem::directory_iterator(kTaskDirectory, ignoredError))
    if (task.path().filename() != currentId && isTaskRunnable(task))
      return true;
  return false;
}

} // namespace clsim::icd
