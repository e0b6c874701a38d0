#include "features/gpu-diff/devices/device.hpp"

#include "core/text.hpp"
#include "features/gpu-diff/devices/include_mirror.hpp"
#include "features/gpu-diff/devices/worker_process.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

namespace clsim {
namespace {

/// The timeout for starting a driver and building a program. The caller's timeout applies only to the kernel.
constexpr std::chrono::milliseconds kDriverTimeout = std::chrono::minutes(2);

bool containsIgnoringCase(std::string_view text, std::string_view substring) {
  return toLowerCase(text).find(toLowerCase(substring)) != std::string::npos;
}

/// Returns nullopt if the worker failed, and records the failure in `run`.
std::optional<WorkerReply> waitForReply(WorkerProcess& worker, std::string_view task,
                                        std::chrono::milliseconds timeout, DeviceRun& run) {
  std::optional<WorkerReply> reply = worker.receiveReply(timeout);
  if (!reply) {
    run.status = worker.hasTimedOut() ? DeviceRun::Status::Hung : DeviceRun::Status::Crashed;
    run.failure = worker.hasTimedOut() ? fmt::format("{} did not finish within {:g} s", task,
                                                     std::chrono::duration<double>(timeout).count())
                                       : worker.describeExitStatus();
  } else if (reply->kind == WorkerReply::Kind::Rejected) {
    throw DeviceError(reply->message);
  } else if (reply->kind == WorkerReply::Kind::KernelFailed) {
    run.status = DeviceRun::Status::Crashed;
    run.failure = reply->message;
    reply.reset();
  }
  return reply;
}

void addOutcome(DeviceRun& run, DeviceOutputs outputs) {
  const auto existing = std::ranges::find(run.outcomes, outputs, &DeviceRun::Outcome::outputs);
  if (existing == run.outcomes.end())
    run.outcomes.push_back({std::move(outputs)});
  else
    ++existing->launchCount;
}

std::vector<DeviceInfo> requestDevices(const std::string& driverFile, const WorkerRequest& request,
                                       std::string_view purpose) {
  WorkerProcess worker(driverFile);
  worker.sendRequest(request);
  DeviceRun run;
  std::optional<WorkerReply> reply = waitForReply(worker, "the driver", kDriverTimeout, run);
  if (!reply)
    throw DeviceError(fmt::format("cannot {}: {}", purpose, run.failure));
  for (DeviceInfo& device : reply->devices)
    device.driverFile = driverFile;
  return reply->devices;
}

std::vector<DeviceInfo> listDriverDevices(const std::string& driverFile) {
  return requestDevices(driverFile, {.kind = WorkerRequest::Kind::List}, "list the OpenCL devices");
}

/// Returns the `.icd` files in the ICD loader's vendor directory.
std::set<std::filesystem::path> findDriverFiles() {
  const char* directory = std::getenv(kIcdVendorsVariable);
  std::set<std::filesystem::path> files;
  std::error_code ignoredError;
  for (const auto& entry : std::filesystem::directory_iterator(
           directory != nullptr ? directory : "/etc/OpenCL/vendors", ignoredError))
    if (entry.path().extension() == ".icd")
      files.insert(entry.path());
  return files;
}

WorkerRequest makeWorkerRequest(WorkerRequest::Kind kind, const DeviceInfo& device, const DeviceJob& job,
                                const IncludeMirror& mirror) {
  if (device.addressBits != 64)
    throw DeviceError(fmt::format(
        "'{}' is a {}-bit device, and clsim simulates only 64-bit ones: 'size_t' and pointers would "
        "differ between the two",
        device.name, device.addressBits));
  return {.kind = kind, .deviceIndex = device.index, .job = job, .buildOptions = mirror.getBuildOptions()};
}

} // namespace

std::vector<DeviceInfo> listDevices() try { return listDriverDevices({}); } catch (const DeviceError&) {
  std::vector<DeviceInfo> devices;
  for (const std::filesystem::path& file : findDriverFiles())
    try {
      std::ranges::move(listDriverDevices(file), std::back_inserter(devices));
    } catch (const DeviceError&) {
      continue; // Skip the broken driver.
    }
  if (devices.empty())
    throw;
  return devices;
}

DeviceInfo inspectKernel(DeviceInfo device, const DeviceJob& job) {
  const IncludeMirror mirror(job);
  const DeviceInfo reported =
      requestDevices(device.driverFile, makeWorkerRequest(WorkerRequest::Kind::Inspect, device, job, mirror),
                     "build the program on the device")
          .at(0);
  device.subGroupSize = reported.subGroupSize;
  device.maxKernelGroupSize = reported.maxKernelGroupSize;
  return device;
}

DeviceInfo selectDevice(std::span<const DeviceInfo> devices, std::string_view nameSubstring) {
  const DeviceInfo* best = nullptr;
  std::string names;
  for (const DeviceInfo& device : devices) {
    if (containsIgnoringCase(device.platform, "clsim") && !containsIgnoringCase(nameSubstring, "clsim"))
      continue;
    names += fmt::format("{}'{}' ({})", names.empty() ? "" : ", ", device.name, device.platform);
    const bool matchesName = containsIgnoringCase(device.name, nameSubstring) ||
                             containsIgnoringCase(device.platform, nameSubstring) ||
                             containsIgnoringCase(device.version, nameSubstring);
    if (matchesName && (best == nullptr || device.type < best->type))
      best = &device;
  }
  if (names.empty())
    throw DeviceError(fmt::format("there is no OpenCL device: {}", kDeviceInstallHint));
  if (best == nullptr)
    throw InputError(
        fmt::format("no device matches '{}'; the available devices are {}", nameSubstring, names));
  return *best;
}

DeviceRun runOnDevice(const DeviceInfo& device, const DeviceJob& job, const DeviceRunOptions& options) {
  const IncludeMirror mirror(job);
  WorkerRequest request = makeWorkerRequest(WorkerRequest::Kind::Run, device, job, mirror);
  // A driver may keep program-scope variables for the lifetime of its process, even across rebuilds, so such
  // a job needs a new worker for each launch.
  request.repeatCount = job.hasWritableGlobals ? 1 : options.repeatCount;
  DeviceRun run;
  std::optional<WorkerProcess> worker;
  for (std::uint32_t launch = 0; launch < options.repeatCount; ++launch) {
    if (launch % request.repeatCount == 0) {
      worker.emplace(device.driverFile).sendRequest(request);
      if (!waitForReply(*worker, "building the program", std::max(kDriverTimeout, options.timeout), run))
        break;
    }
    std::optional<WorkerReply> reply = waitForReply(worker.value(), "the kernel", options.timeout, run);
    if (!reply)
      break;
    addOutcome(run, std::move(reply->outputs));
  }
  return run;
}

} // namespace clsim
