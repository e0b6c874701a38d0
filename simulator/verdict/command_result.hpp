#pragma once

// Every command and interface produces one CommandResult: its findings, and its gaps, which describe what was
// not checked. Text, JSON, SARIF, JUnit, HTML, Python and C++ only render that result.

#include "simulator/request/prepared_launch.hpp"
#include "simulator/verdict/baseline.hpp"

namespace clsim {

/// A launch that reproduces findings.
struct Witness {
  std::optional<PreparedLaunch> inputs; ///< Before the run. Unset if neither triage nor an output needs it.
  RunStatus status = RunStatus::Completed;
  /// Set by a search: the options with which `clsim run` reproduces this launch.
  std::optional<std::vector<std::string>> replay;
  std::string replayNote; ///< Appended as a note to each of its findings, unless it is empty.
  std::vector<std::uint64_t> inferredSizes; ///< The sizes that the auto-sized arguments get after triage.
};

struct BaselineMatch {
  std::vector<Finding> knownFindings; ///< The findings that matched `entries`.
  const Baseline* entries = nullptr;
};

struct CommandResult {
  std::string kernel;                      ///< Empty unless the command is about one kernel.
  RunStatus status = RunStatus::Completed; ///< The worst status of its launches.
  std::vector<Finding> findings;
  std::vector<Gap> gaps;
  std::string failure; ///< A failure that is not a finding: a mismatch with a device, a failed test.
  std::uint64_t suppressedCount = 0;
  std::optional<BaselineMatch> baseline;
  std::vector<Witness> witnesses; ///< Indexed by Finding::witnessIndex.
  SourceFiles sources;
  bool isQuery = false;  ///< Whether findings are the requested output, and so not a failure.
  int programStatus = 0; ///< The exit status of a host program, as a shell reports it.

  /// Merges the result of a later launch.
  void add(CommandResult later);
  /// Adds a gap, unless an equal one exists.
  void addGap(GapKind kind, std::string message);
  /// Adds a gap unless `launchStatus` is Completed.
  void addLaunchStatus(std::string_view launchKernel, RunStatus launchStatus);
  /// Adds a gap for the auto-sized `parameters`, whose upper bounds were not checked.
  void addInferredSizeGap(std::span<const std::string> parameters);
  void addDisabledChecks(CheckSet checks);
  /// Adds the sources of `program`, and the gaps that come from how it was built.
  void addProgram(const Program& program);

  /// Adds `finding` under the existing witness that has the file, kernel and `replay` of `witness`, or else
  /// adds `witness` too.
  void addFinding(Finding finding, Witness witness);

  [[nodiscard]] bool hasVerdict() const { return std::ranges::none_of(gaps, &Gap::losesVerdict); }
  /// Returns the new findings, and those that matched the baseline.
  [[nodiscard]] std::vector<Finding> getAllFindings() const;
  /// Returns the lines of the baseline that match no finding. Without a verdict, none is known to be stale.
  [[nodiscard]] std::vector<std::string> findStaleEntries() const;
};

/// Returns the result of one launch of `prepared`, which is its only witness. It still needs
/// finalizeFindings().
CommandResult makeCommandResult(const PreparedLaunch& prepared, const LaunchReport& report);

/// Returns the result of a command that failed with `error`.
CommandResult makeCommandResult(const std::exception& error);

enum class ExitStatus : std::uint8_t { Clean = 0, Failed = 1, InvalidInput = 2, NoVerdict = 3 };

/// Returns the exit status for `result`. No other function decides whether a result is clean. A host
/// program's non-zero status takes precedence.
ExitStatus getExitStatus(const CommandResult& result);

} // namespace clsim
