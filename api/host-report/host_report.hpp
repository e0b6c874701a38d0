#pragma once

// The report for a host program. The ICD in each process appends findings to a shared journal file as they
// occur, and `clsim exec` aggregates the journal at the end. Each cause is reported once, regardless of the
// number of launches that have it.

#include "api/host-report/host_record.hpp"
#include "simulator/report/text.hpp"
#include "simulator/triage/triage.hpp"

#include <chrono>

namespace clsim {

/// Returns text such as "launch 3: kernel 'scan', global size 64, local size 8".
std::string describeLaunch(const LaunchInfo& launch);

/// Collects the findings of a host program, one per cause. In text format each is printed at its first
/// occurrence, except that a finding with no observed effect is deferred to the summary.
class HostReport {
public:
  /// Reports with the same journal share their findings. If `journalPath` is empty or cannot be opened, this
  /// process reports on its own, and appends to the log and the baseline. `options` must outlive the report.
  HostReport(const HostOptions& options, const std::string& journalPath);

  [[nodiscard]] bool isShared() const { return journal_.isOpen(); }

  // For `clsim exec`:

  /// Calls `spawn`. If it returns true, truncates the log and the event stream before any process can write
  /// to them.
  void spawnProgram(const std::function<bool()>& spawn);
  /// Reads the full journal, after a short wait for processes that are about to exit.
  void readAllProcesses();

  // For the processes of the program:

  /// Records this process in the journal, once. A forked child is registered when it first uses the report.
  void registerProcess();
  /// Returns this process's number. Processes are numbered from 1, in the order of their first call.
  std::uint64_t getProcessNumber();
  /// Returns the counter for launches of `kernel`. The caller increments `startedCount` before a launch runs,
  /// and `finishedCount` after it is reported.
  ProgressCounter& getLaunchCounter(const std::string& kernel);
  /// Adds the final result of one launch or API call. Suppressed findings are counted once per `subject`.
  /// `hostFileNames` lists the entries of `result.sources` that are host source files.
  void addResult(const std::string& subject, const CommandResult& result,
                 std::span<const std::size_t> usedSuppressions, const LaunchInfo& launch,
                 const std::vector<std::string>& hostFileNames = {});
  void addGap(const Gap& gap, RunStatus status = RunStatus::Completed);
  /// Buffers `coverage`, with `sources` for the HTML report. It is flushed periodically, and by
  /// markCleanExit().
  void addCoverage(const Coverage& coverage, const SourceFiles& sources);
  /// Stores the serialized `runView`, and returns the index for LaunchInfo::runViewIndex.
  std::size_t addRunView(const std::string& runView);
  /// Flushes the coverage, and records that this process exited normally. Must be its last call.
  void markCleanExit();

  // These take a finding of a launch that has not been passed to addResult() yet.
  void addContextKeys(Finding& finding, const SourceFiles& sources) const;
  [[nodiscard]] TriageLevel getTriageLevel(const Finding& finding, const SourceFiles& sources) const;
  [[nodiscard]] bool shouldCapture(const Finding& finding, const SourceFiles& sources) const;
  [[nodiscard]] bool shouldCreateRunView(const Finding& finding, const SourceFiles& sources) const;

  /// Writes the output files, and the text summary or the JSON or SARIF report. `program` is the name of the
  /// host program, and `exitResult` has its exit status and gaps.
  CommandResult finishReport(const std::string& program, const CommandResult& exitResult = {});

private:
  /// Appends the entry that `makeEntry` returns, and returns its counter or null. `makeEntry` runs under the
  /// journal lock, after the entries of other processes have been applied to `record_`.
  ProgressCounter* appendEntry(const std::function<JournalEntry()>& makeEntry);
  void recordFinding(Finding finding, const LaunchInfo& launch, const SourceFiles& sources,
                     const std::vector<std::string>& hostFileNames);
  [[nodiscard]] const HostRecord::FindingGroup* findGroup(Finding finding, const SourceFiles& sources) const;
  [[nodiscard]] SourceFiles selectNewSources(const SourceFiles& sources) const;
  void flushCoverage();
  void writeReport(const CommandResult& result, const std::string& program,
                   std::span<const std::string> notes) const;
  /// Appends to the log, or to standard error if there is no log. Returns false on failure.
  [[nodiscard]] bool appendText(std::string_view text) const;
  [[nodiscard]] bool hasEventStream() const { return !options_.eventStreamPath.empty(); }
  [[nodiscard]] bool printsImmediately(bool isStreamed) const;
  [[nodiscard]] TextStyle getStyle() const;

  /// The state that a forked child resets instead of inheriting.
  struct ProcessState {
    pid_t pid = 0;
    std::uint64_t number = 0;
    ProgressCounter* counter = nullptr; ///< Belongs to this process's entry; finished on a clean exit.
    std::map<std::string, ProgressCounter*> launchCounters;
    JournalEntry pendingCoverage{JournalEntry::Kind::CoverageData};
    std::chrono::steady_clock::time_point coverageFlushTime;
  };

  const HostOptions& options_;
  Journal journal_;
  HostRecord record_;
  ProcessState process_;
};

} // namespace clsim
