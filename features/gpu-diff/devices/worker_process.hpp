#pragma once

// Starts clsim-device, the child process that loads OpenCL drivers, and exchanges messages with it.

#include "core/paths.hpp"
#include "features/gpu-diff/devices/protocol.hpp"

#include <chrono>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include <sys/types.h>

namespace clsim {

/// The environment variable for the ICD loader's vendor directory.
inline constexpr const char* kIcdVendorsVariable = "OCL_ICD_VENDORS";

/// A running worker process, which the destructor kills.
class WorkerProcess {
public:
  /// If `driverFile` is set, the worker loads only that driver. Throws DeviceError if it cannot be started.
  explicit WorkerProcess(const std::string& driverFile = {});
  ~WorkerProcess();
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  void sendRequest(const WorkerRequest& request) const;
  /// Returns nullopt if the worker has exited or sends nothing within `timeout`.
  std::optional<WorkerReply> receiveReply(std::chrono::milliseconds timeout);

  /// After receiveReply() failed, returns whether the cause was the timeout rather than the worker's exit.
  [[nodiscard]] bool hasTimedOut() const { return hasTimedOut_; }
  /// Returns the exit status of a terminated worker, with the tail of its standard error.
  std::string describeExitStatus();

private:
  bool readExactly(void* destination, std::size_t size, std::chrono::milliseconds timeout);
  /// Returns the wait status, or nullopt if the process is stuck in the operating system.
  std::optional<int> waitForExit();

  std::optional<TempDirectory> vendorDirectory_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stderrFile_;
  int socket_ = -1;
  pid_t pid_ = 0;
  bool hasTimedOut_ = false;
};

} // namespace clsim
