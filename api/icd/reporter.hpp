#pragma once

// The options of this process, and its contribution to the report. Every function requires the API lock.

#include "api/host-report/host_options.hpp"
#include "api/host-report/host_report.hpp"
#include "api/icd/host_call.hpp"

namespace clsim::icd {

/// Returns the options in CLSIM_OPTIONS. If they are invalid, the first call prints the error and exits the
/// process.
const HostOptions& getHostOptions();

/// Makes `number` unique across the processes under `clsim exec`: "3" in the first process, and "2.3" in the
/// second.
std::string formatUniqueNumber(std::uint64_t number);

/// Makes the host location of `stack` the primary location of `finding`. Must be called before addHostNote().
void setPrimaryLocation(Finding& finding, const HostStack& stack, std::string label = {});
/// Adds a note with `text` at the host location of `stack`.
void addHostNote(Finding& finding, const HostStack& stack, const std::string& text);

HostReport& getReport();
/// Adds the final result of a launch that the current call enqueued.
void reportLaunch(const LaunchInfo& launch, CommandResult result,
                  std::span<const std::size_t> usedSuppressions);
/// Adds to `sources` the host source files that `findings` refer to.
void addHostSources(std::span<const Finding> findings, SourceFiles& sources);
/// Exits the process if `--stop-on-error` is set and an error has been reported.
void stopIfRequested();
/// Reports a `finding` in the host program. Findings with the same kind, `cause` and host source lines are
/// merged. If `origin` is not null, only its line is compared. `cause` is hashed into the fingerprint, so it
/// must not be reworded; `previousCause` gives the fingerprint in older baselines.
void reportHostFinding(const Finding& finding, const std::string& cause, const HostStack* origin = nullptr,
                       const std::string& previousCause = {});
/// Reports an `api` finding for the current call. `message` and `detail` are hashed into its fingerprint.
void reportApiFinding(Severity severity, const std::string& message, const std::string& detail);
/// Records a gap whose message is kUnmonitoredPrefix followed by `description`.
void reportUnmonitored(const std::string& description);
/// Records that the program needs a feature that clsim does not support.
void reportNoVerdict(const std::string& reason);
/// Marks a clean exit in the journal, and writes the summary unless `clsim exec` will.
void finishReport();

} // namespace clsim::icd
