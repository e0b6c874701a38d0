#include "core/finding.hpp"

namespace clsim {

bool Gap::losesVerdict() const {
  return kind < GapKind::GuessedLength;
}

std::string Finding::fingerprint() const {
  return identities.empty() ? "" : identities[0].fingerprint;
}

std::vector<std::string> Finding::fingerprints() const {
  std::vector<std::string> result(identities.size());
  std::ranges::transform(identities, result.begin(), &Identity::fingerprint);
  return result;
}

bool containsError(std::span<const Finding> findings) {
  return std::ranges::count(findings, Severity::Error, &Finding::severity) > 0;
}

void addNoteBeforeHelp(Finding& finding, Note note) {
  finding.notes.insert(std::ranges::find(finding.notes, Note::Kind::Help, &Note::kind), std::move(note));
}

std::string_view getName(FindingKind kind) {
  return getKindInfo(kind).name;
}

std::string_view getName(GapKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"invalid-input", "output-error", "unsupported", "interrupted", "unfinished-launch", "faulty-reference",
       "device-failure", "lost-process", "program-failure", "too-few-launches", "guessed-length",
       "disabled-check", "unchecked-kernel", "unreached-code", "partial-search", "unmonitored"});
  static_assert(kNames.size() == static_cast<std::size_t>(GapKind::Unmonitored) + 1);
  return kNames[static_cast<std::size_t>(kind)];
}

std::string_view getName(RunStatus status) {
  constexpr std::array<std::string_view, 4> kNames = {"completed", "deadlock", "step-limit", "interrupted"};
  return kNames[static_cast<std::size_t>(status)];
}

std::string_view getName(Severity severity) {
  return severity == Severity::Error ? "error" : "warning";
}

std::string_view getName(Effect effect) {
  constexpr std::array<std::string_view, 3> kNames = {"changes-results", "unknown", "none-seen"};
  return kNames[static_cast<std::size_t>(effect)];
}

} // namespace clsim
