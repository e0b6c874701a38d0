#pragma once

// The table of finding kinds, and internal helpers for the Finding type of the public API.

#include "clsim/error.hpp"
#include "clsim/finding.hpp"
#include "core/nd_range.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace clsim {

struct FindingKindInfo {
  FindingKind kind;
  std::string_view name;
  Severity severity; ///< The default severity. Some races are only warnings.
  std::string_view summary;
  bool isInAll = true; ///< If false, the kind is checked only if `--checks` names it explicitly.
};

inline constexpr std::array<FindingKindInfo, 22> kFindingKinds = {{
    {FindingKind::DataRace, "data-race", Severity::Error,
     "Two work-items access one memory location without synchronization, and at least one writes"},
    {FindingKind::BarrierDivergence, "barrier-divergence", Severity::Error,
     "The work-items of a group do not all reach the same barrier"},
    {FindingKind::Deadlock, "deadlock", Severity::Error,
     "A loop waits for a condition that cannot become true"},
    {FindingKind::OutOfBounds, "out-of-bounds", Severity::Error,
     "An access lies outside its buffer or array"},
    {FindingKind::Uninitialized, "uninitialized", Severity::Error, "An uninitialized value is used"},
    {FindingKind::Misaligned, "misaligned", Severity::Error, "An address is not aligned for its type"},
    {FindingKind::AccessMode, "access-mode", Severity::Error,
     "A read-only object is written, or a write-only one is read"},
    {FindingKind::AsyncCopy, "async-copy", Severity::Error, "An asynchronous copy is misused"},
    {FindingKind::Arithmetic, "arithmetic", Severity::Warning, "An operation has no defined result"},
    {FindingKind::StepLimit, "step-limit", Severity::Error,
     "A work-item ran more loop iterations than allowed"},
    {FindingKind::ScheduleDependent, "schedule-dependent", Severity::Warning,
     "There is no race, yet the results differ between schedules"},
    {FindingKind::Api, "api", Severity::Error, "The host makes a call that the specification forbids"},
    {FindingKind::QueueRace, "queue-race", Severity::Error,
     "Two commands use the same bytes, one of them writes, and no event or queue orders them"},
    {FindingKind::Assumption, "assumption", Severity::Error,
     "A condition that the compiler was told to assume is false"},
    {FindingKind::HostRace, "host-race", Severity::Error,
     "The host uses memory that a command or the device owns, or a command uses memory that is mapped"},
    {FindingKind::ArgumentLayout, "argument-layout", Severity::Error,
     "The host and the kernel disagree on the size of a type"},
    {FindingKind::Leak, "leak", Severity::Warning, "OpenCL objects accumulate and are never released"},
    {FindingKind::UndefinedBehaviour, "undefined-behaviour", Severity::Error,
     "An expired variable or a missing return value is used, or a built-in gets an invalid argument"},
    {FindingKind::Aliasing, "aliasing", Severity::Error,
     "A memory access violates 'restrict' or strict aliasing"},
    {FindingKind::NotANumber, "not-a-number", Severity::Warning,
     "An operation produces a NaN that is then stored", false},
    {FindingKind::WrongValue, "wrong-value", Severity::Error,
     "A result differs from that of a reference kernel, or from what is expected"},
    {FindingKind::Reordering, "reordering", Severity::Warning,
     "Some results occur only if accesses take effect out of program order"},
}};

constexpr const FindingKindInfo& getKindInfo(FindingKind kind) {
  return kFindingKinds[static_cast<std::size_t>(kind)];
}

constexpr std::optional<FindingKind> findKindByName(std::string_view name) {
  for (const FindingKindInfo& row : kFindingKinds)
    if (row.name == name)
      return row.kind;
  return std::nullopt;
}

inline bool isOnSameLine(const SourceRange& a, const SourceRange& b) {
  return a.line == b.line && a.file == b.file;
}

/// Returns whether a single execution reports findings of `kind`. The other kinds come from comparing runs,
/// or from the host.
constexpr bool isFoundByExecution(FindingKind kind) {
  using enum FindingKind;
  constexpr std::array kOtherKinds = {ScheduleDependent, Reordering,     WrongValue, Api,
                                      QueueRace,         ArgumentLayout, HostRace,   Leak};
  return std::ranges::count(kOtherKinds, kind) == 0;
}

/// Returns the `Details` of `finding`, or default values if it has details of another type.
template <class Details>
const Details& getDetails(const Finding& finding) {
  static const Details kDefault;
  const Details* details = std::get_if<Details>(&finding.details);
  return details != nullptr ? *details : kDefault;
}

/// Returns the `Details` of `finding`. Details of another type are first replaced by default values.
template <class Details>
Details& getMutableDetails(Finding& finding) {
  Details* details = std::get_if<Details>(&finding.details);
  return details != nullptr ? *details : finding.details.emplace<Details>();
}

inline bool hasLocationOnLine(const Finding& finding, const SourceRange& line) {
  return std::ranges::any_of(finding.locations,
                             [&](const SourceRange& location) { return isOnSameLine(location, line); });
}

void addNoteBeforeHelp(Finding& finding, Note note);

/// Return the names used in JSON output.
std::string_view getName(GapKind kind);
std::string_view getName(RunStatus status);
std::string_view getName(Severity severity);
std::string_view getName(Effect effect);

} // namespace clsim
