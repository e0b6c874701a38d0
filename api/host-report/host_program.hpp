#pragma once

// The implementation of `clsim exec`.

#include "api/host-report/host_options.hpp"
#include "core/paths.hpp"

#include <span>
#include <string>
#include <vector>

namespace clsim {

/// Runs a program and its child processes in an environment where clsim is the only OpenCL platform. The
/// files of that environment are in a temporary directory.
class HostProgram {
public:
  /// `args` are the options for the ICD. Throws InputError, or Unsupported if the ICD is not installed with
  /// the library.
  explicit HostProgram(std::span<const std::string> args);

  /// Runs `command`, forwards termination signals to it, and writes the report. Throws InputError if it
  /// cannot be started.
  [[nodiscard]] CommandResult runCommand(std::vector<std::string> command) const;

private:
  [[nodiscard]] std::string getJournalPath() const { return tempDirectory_.getPath() + "/journal"; }

  HostOptions options_;
  TempDirectory tempDirectory_;
  std::vector<std::string> environment_;
};

} // namespace clsim
