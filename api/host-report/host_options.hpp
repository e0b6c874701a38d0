#pragma once

// The options of `clsim exec`, which reach the OpenCL driver (the ICD) through an environment variable.

#include "simulator/request/launch_options.hpp"
#include "simulator/verdict/report_options.hpp"

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

inline constexpr const char* kHostOptionsVariable = "CLSIM_OPTIONS";

/// When a command's results reach host memory: once the host synchronizes with it (Late), or at once (Eager).
enum class CommandTiming : std::uint8_t { Late, Eager };

/// The options for checking a host program. `clsim exec` and the ICD parse the same arguments into it.
struct HostOptions {
  LaunchRequest launch; ///< Only the build options and RunOptions are used.
  ReportOptions report{.baseline = Baseline()};
  OutputFiles outputs;
  std::string logPath;                  ///< Empty for standard error.
  std::string eventStreamPath;          ///< The `--feed` file, or empty.
  std::vector<std::string> onlyKernels; ///< The kernels to check. If empty, all are checked.
  bool stopsOnError = false;
  std::string captureDirectory;
  bool capturesAllLaunches = false;
  std::optional<CommandTiming> commandTiming;
  std::uint64_t captureLimit = 10; ///< The maximum number of captures per finding group.
  std::uint64_t minLaunchCount = 0;
  std::vector<std::string> sourceDirectories;

  [[nodiscard]] bool isChecked(std::string_view kernel) const;
  [[nodiscard]] bool isChecked(FindingKind kind) const { return launch.options.checks.contains(kind); }
  /// Returns whether results are withheld until the host synchronizes. By default they are only if
  /// `host-race` is checked, since no other finding would explain the missing data.
  [[nodiscard]] bool defersCompletion() const {
    return commandTiming ? commandTiming == CommandTiming::Late : isChecked(FindingKind::HostRace);
  }
  /// Returns whether the host's own memory accesses are monitored for `host-race` findings.
  [[nodiscard]] bool monitorsHost() const { return defersCompletion() && isChecked(FindingKind::HostRace); }
};

/// Adds the options of `clsim exec` to `table`, whose parser then applies them to `options`.
void declareHostOptions(OptionTable& table, HostOptions& options);

/// Returns the arguments in CLSIM_OPTIONS. Throws InputError.
std::vector<std::string> getHostArgsFromEnvironment();
/// Parses the options of `clsim exec`, and applies the default device limits. Throws InputError.
HostOptions parseHostOptions(std::span<const std::string> args);

/// Validates the output paths and creates the capture directory before the program runs. Throws InputError.
void prepareOutputs(const HostOptions& options);

} // namespace clsim
