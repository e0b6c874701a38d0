#pragma once

#include "core/paths.hpp"
#include "features/gpu-diff/devices/device_job.hpp"

#include <optional>
#include <string>

namespace clsim {

/// A temporary copy of the files that a job includes, so that the driver compiles the same text as clsim,
/// even if it came from a saved run.
class IncludeMirror {
public:
  explicit IncludeMirror(const DeviceJob& job);

  /// Returns the job's build options as one string, with each `-I` pointing into the copy.
  [[nodiscard]] const std::string& getBuildOptions() const { return options_; }

private:
  std::optional<TempDirectory> directory_;
  std::string options_;
};

} // namespace clsim
