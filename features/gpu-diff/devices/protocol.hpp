#pragma once

// The messages between clsim and its worker process: one request, then replies until the worker exits. Both
// sides come from the same build, so the protocol has no version.

#include "features/gpu-diff/devices/device_info.hpp"
#include "features/gpu-diff/devices/device_job.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace clsim {

/// The file descriptor of the worker's socket. Its standard streams are left to the driver.
inline constexpr int kWorkerSocket = 3;

/// Each message is preceded by its size.
using MessageSize = std::uint64_t;

struct WorkerRequest {
  enum class Kind : std::uint8_t {
    List,
    Run,
    Inspect, ///< Builds the kernel, and returns the device with the kernel's limits.
  };

  Kind kind = Kind::List;
  std::uint32_t deviceIndex = 0;
  std::uint32_t repeatCount = 1;
  DeviceJob job; ///< Only `text`, `kernel`, `range` and `arguments` are sent.
  std::string buildOptions;
};

struct WorkerReply {
  enum class Kind : std::uint8_t {
    Devices,
    Built,
    Outputs,
    Rejected,     ///< The driver failed to build or start the kernel.
    KernelFailed, ///< The kernel started, and the driver then reported an error.
  };

  Kind kind = Kind::Rejected;
  std::vector<DeviceInfo> devices;
  DeviceOutputs outputs;
  std::string message;
};

DeviceBytes encodeMessage(const WorkerRequest& request);
DeviceBytes encodeMessage(const WorkerReply& reply);
WorkerRequest decodeRequest(const DeviceBytes& bytes);
WorkerReply decodeReply(const DeviceBytes& bytes);

} // namespace clsim
