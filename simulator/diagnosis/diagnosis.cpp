// Each cause gives one finding. A violation's deduplication key has links, such as a variable and a source
// location. Violations that share a link are grouped with union-find, and reported together.

#include "simulator/diagnosis/diagnosis.hpp"

#include "runtime/checks/diagnostic_formatter.hpp"
#include "simulator/diagnosis/suppressions.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace clsim {
namespace {

/// Groups `violations`, which all have the same type, and adds one finding per unsuppressed group to
/// `result`.
void addFindings(const DiagnosticFormatter& formatter, ViolationGroup<AnyViolation> violations,
                 std::span<const Suppression> inlineSuppressions, RunResult& result) {
  std::vector<std::size_t> parent(violations.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto findRoot = [&](std::size_t i) {
    while (parent[i] != i)
      i = parent[i] = parent[parent[i]];
    return i;
  };
  std::vector<bool> isSuppressedByIndex(violations.size());
  std::map<std::pair<bool, DedupKey::Link>, std::size_t> firstIndexByLink;
  for (std::size_t i = 0; i < violations.size(); ++i) {
    DedupKey dedupKey = violations[i]->getDedupKey(formatter);
    std::vector<SourceRange> locations;
    for (const Site* site : dedupKey.sites)
      std::ranges::transform(site->stack, std::back_inserter(locations), &StackFrame::where);
    // Suppressing before grouping keeps a suppressed line from hiding another line's violation.
    isSuppressedByIndex[i] =
        isSuppressed(formatter.launch.options.suppressions, inlineSuppressions, violations[i]->getBase().kind,
                     formatter.launch.kernel.signature.name, locations, result.usedSuppressionIndices);
    for (DedupKey::Link& link : dedupKey.links)
      parent[findRoot(i)] =
          findRoot(firstIndexByLink.try_emplace({isSuppressedByIndex[i], std::move(link)}, i).first->second);
  }
  std::map<std::size_t, std::vector<const AnyViolation*>> groups;
  for (std::size_t i = 0; i < violations.size(); ++i)
    groups[findRoot(i)].push_back(violations[i]);
  for (const auto& [root, group] : groups) {
    if (isSuppressedByIndex[root])
      ++result.suppressedCount;
    else
      result.findings.push_back(group.front()->buildFinding(formatter, group));
  }
}

/// Removes each finding about an overrun of a subobject (an array row or a struct member) if another finding
/// at that location overruns the entire object, or is more severe.
void removeSubobjectOverruns(std::vector<Finding>& findings) {
  for (auto finding = findings.begin(); finding != findings.end();) {
    const auto subsumes = [&](const Finding& other) {
      return other.kind == finding->kind &&
             (!getDetails<BoundsDetails>(other).exceedsSubobjectOnly || other.severity > finding->severity) &&
             std::ranges::count(other.locations, finding->locations.front()) > 0;
    };
    finding =
        getDetails<BoundsDetails>(*finding).exceedsSubobjectOnly && std::ranges::any_of(findings, subsumes)
            ? findings.erase(finding)
            : std::next(finding);
  }
}

} // namespace

WriteLogRequest findWritesOfInterest(const ViolationLog& violationLog, const LaunchContext& launch) {
  const DiagnosticFormatter formatter(launch, violationLog);
  WriteLogRequest writeLogRequest;
  violationLog.violations.forEachType([&](ViolationGroup<AnyViolation> violations) {
    for (const AnyViolation* violation : violations)
      violation->requestWriteLog(formatter, writeLogRequest);
  });
  return writeLogRequest;
}

void diagnoseViolations(const ViolationLog& violationLog, const LaunchContext& launch,
                        std::span<const Suppression> inlineSuppressions, RunResult& result) {
  const DiagnosticFormatter formatter(launch, violationLog);
  violationLog.violations.forEachType([&](ViolationGroup<AnyViolation> violations) {
    addFindings(formatter, violations, inlineSuppressions, result);
  });
  removeSubobjectOverruns(result.findings);
}

bool precedesInReport(const Finding& a, const Finding& b) {
  return std::tie(b.severity, a.locations, a.kind, a.message) <
         std::tie(a.severity, b.locations, b.kind, b.message);
}

} // namespace clsim
