#pragma once

// Stores a real device's results in a file, so that a launch can be compared with them without the device.

#include "features/gpu-diff/devices/device_info.hpp"
#include "features/gpu-diff/devices/device_job.hpp"
#include "simulator/report/json.hpp"

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace clsim {

/// One hash for each aspect of a launch, so that an error message can name the aspect that differs.
using LaunchHashes = std::map<std::string, std::string>;

/// Hashes the source, options, kernel name, sizes and arguments of `job`. Ignores file names, `-I`
/// directories and line endings, so that a recording stays valid in another checkout.
LaunchHashes hashLaunch(const DeviceJob& job);

/// The results of one launch on a real device.
struct DeviceRecording {
  DeviceInfo device;
  LaunchHashes launchHashes;
  DeviceRun run;
  /// The outputs of an extra launch with contraction disabled, if one was needed to explain a mismatch.
  std::optional<DeviceOutputs> unfusedOutputs;
};

std::string encodeRecording(const DeviceRecording& recording);
/// Parses the contents of a recording file. Throws InputError, which mentions the file `name`, if it is
/// damaged or has a newer version.
DeviceRecording decodeRecording(std::string_view bytes, const std::string& name);

/// Throws InputError unless `recording` was made from `job`.
void checkRecordingMatchesJob(const DeviceRecording& recording, const DeviceJob& job,
                              const std::string& name);

Json toJson(const DeviceInfo& device);
/// Returns "gpu", "accelerator", "cpu" or "other".
std::string toString(DeviceType type);

} // namespace clsim
