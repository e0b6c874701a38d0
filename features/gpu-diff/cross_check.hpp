#pragma once

// Runs one launch in clsim and on a real device, compares the outputs, and determines the cause of a
// mismatch. The device's outputs come from a worker process or a recording. They are compared within the
// accuracy that OpenCL allows; for a larger difference, the schedule search looks for a schedule that
// reproduces it.

#include "features/gpu-diff/comparison.hpp"
#include "features/gpu-diff/devices/device.hpp"
#include "features/gpu-diff/recording.hpp"
#include "features/search/explain.hpp"
#include "simulator/request/prepared_launch.hpp"
#include "simulator/verdict/command_result.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace clsim {

enum class DeviceVerdict : std::uint8_t {
  Match,
  Mismatch,
  DeviceHung,
  DeviceCrashed,
  NotSent, ///< clsim found a bug that could harm the device, or was interrupted.
};

enum class MismatchCause : std::uint8_t {
  None,
  Findings,    ///< The kernel has findings, so its results are undefined.
  Schedule,    ///< The kernel has no findings, but its results depend on the schedule.
  Contraction, ///< clsim and the device contract `a * b + c` differently.
  Unexplained, ///< The driver or clsim has a bug.
};

struct CrossCheck;

struct CrossCheckOptions {
  DeviceRunOptions device;
  FloatTolerance tolerance; ///< Only `ulps` and `absolute` are read; the rest is derived from the launch.
  bool force = false;       ///< Sends the kernel even if it could hang the device or corrupt its memory.
  ExplainOptions explain;
  /// Called once the comparison and the recording are available, before the potentially long schedule search.
  std::function<void(const CrossCheck&)> beforeSearch;
};

/// The comparison of one device outcome with one clsim run.
struct OutputComparison {
  std::vector<BufferComparison> buffers;
  PrintedComparison printed;

  [[nodiscard]] bool areBuffersEqual() const;
  [[nodiscard]] bool matches() const { return areBuffersEqual() && printed.matches(); }
};

/// The result of runCrossCheck().
struct CrossCheck {
  DeviceVerdict verdict = DeviceVerdict::NotSent;
  /// The cause of a mismatch. It is Contraction for a match whose floats agree only after allowing for
  /// contraction.
  MismatchCause cause = MismatchCause::None;
  PreparedLaunch inputs; ///< Has not run. Its options include the defaults taken from the device.
  LaunchReport report;
  std::string hazard; ///< The reason why the kernel was not sent.
  DeviceRecording recording;
  FloatTolerance tolerance;
  OutputComparison comparison;           ///< For the first mismatching outcome, or else the first outcome.
  std::uint32_t launchCount = 0;         ///< Launches that the device completed.
  std::uint32_t distinctResultCount = 0; ///< Ignores the order of `printf` lines.
  std::uint32_t matchingLaunchCount = 0;
  std::optional<Explanation> explanation; ///< The result of the schedule search, if there was one.

  /// Returns the findings and the verdict as a CommandResult, to which the caller must apply
  /// finalizeFindings().
  [[nodiscard]] CommandResult toResult() const;
};

/// Compares `launch`, which must not have run, with `device`. Throws InputError, Unsupported or DeviceError.
CrossCheck runCrossCheck(PreparedLaunch launch, const DeviceInfo& device,
                         const CrossCheckOptions& options = {});
/// Compares `launch` with `recording`. Throws InputError if the recording is of a different launch.
CrossCheck runCrossCheck(PreparedLaunch launch, DeviceRecording recording, const std::string& recordingName,
                         const CrossCheckOptions& options = {});

} // namespace clsim
