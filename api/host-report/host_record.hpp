#pragma once

// The in-memory aggregate of a journal, from which the report for a host program is built.

#include "api/host-report/host_options.hpp"
#include "api/host-report/journal.hpp"
#include "simulator/verdict/deduplication.hpp"

#include <map>
#include <set>

namespace clsim {

/// The prefix of the message of every GapKind::Unmonitored gap.
inline constexpr std::string_view kUnmonitoredPrefix = "could not watch ";

/// The state accumulated from the entries of a journal.
struct HostRecord {
  /// All occurrences of findings that have the same cause.
  struct FindingGroup {
    Finding finding; /// The first most severe finding, with the counts, locations and identities of all.
    LaunchInfo launch;
    std::uint64_t launchCount = 0; ///< For a host finding, the number of calls.
    std::uint64_t rerunCount = 0;  ///< The number of those launches that triage reran.
    std::uint64_t captureCount = 0;
    bool isPrinted = false;
  };
  struct Process {
    std::string name;
    bool hasExitedCleanly = false;
    pid_t runningPid = 0;
  };

  void applyEntry(const JournalEntry& entry);
  /// Returns the group with the same cause as `finding`, or null. `finding` needs its context keys unless it
  /// matches by fingerprint.
  [[nodiscard]] const FindingGroup* findGroup(const Finding& finding,
                                              MatchScope scope = MatchScope::Program) const;
  /// Returns the findings, in the order of `groups`, and the gaps for unchecked kernels and lost processes.
  [[nodiscard]] CommandResult toResult(const HostOptions& options) const;

  std::vector<FindingGroup> groups; ///< In order of first occurrence.
  std::map<std::string, ProgressCounter> launchCounters;
  std::map<std::string, std::uint64_t> suppressedCounts; ///< Per kernel, the maximum over its launches.
  std::set<std::string> usedSuppressions;
  std::vector<Finding> baselineFindings;
  std::vector<Gap> gaps;
  RunStatus status = RunStatus::Completed;
  Coverage coverage;
  std::vector<std::string> runViews; ///< Serialized views of launches, for the HTML report.
  SourceFiles sources;
  std::set<std::string> hostFileNames;
  std::vector<Process> processes;
  std::uint64_t numberedProcessCount = 0; ///< The number of process numbers allocated so far.

private:
  void addFinding(const JournalEntry& entry);
};

} // namespace clsim
