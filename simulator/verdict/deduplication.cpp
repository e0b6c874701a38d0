#include "simulator/verdict/deduplication.hpp"

#include "core/format.hpp"

#include <fmt/core.h>

#include <set>

namespace clsim {
namespace {

template <class T>
void addMissing(std::vector<T>& list, const std::vector<T>& others) {
  for (const T& other : others)
    if (std::ranges::find(list, other) == list.end())
      list.push_back(other);
}

bool haveSameFixIt(const Finding& left, const Finding& right) {
  return !left.fixIt.edits.empty() && left.fixIt.edits == right.fixIt.edits;
}

bool haveCommonKey(std::span<const std::uint64_t> left, std::span<const std::uint64_t> right) {
  return std::ranges::find_first_of(left, right) != left.end();
}

/// Whether `left` and `right` share a line. Without a variable the exact location must match, since one line
/// may have several unrelated operations.
bool haveCommonLocation(const Finding& left, const Finding& right) {
  return std::ranges::any_of(right.locations, [&](const SourceRange& location) {
    return left.variable.empty() ? std::ranges::count(left.locations, location) > 0
                                 : hasLocationOnLine(left, location);
  });
}

void addIdentities(Finding& finding, const std::vector<Identity>& identities) {
  for (const Identity& identity : identities)
    if (std::ranges::count(finding.identities, identity.fingerprint, &Identity::fingerprint) == 0)
      finding.identities.push_back(identity);
  std::ranges::sort(finding.identities, {}, [](const Identity& identity) {
    return std::tie(identity.secondaryKind, identity.kernel, identity.fingerprint);
  });
}

void mergeEffect(Finding& finding, const Finding& other) {
  if (other.wasRerun && (!finding.wasRerun || other.effect < finding.effect)) {
    finding.effect = other.effect;
    std::erase_if(finding.notes, [](const Note& note) { return note.topic == Note::Topic::Effect; });
    for (const Note& note : other.notes)
      if (note.topic == Note::Topic::Effect)
        addNoteBeforeHelp(finding, note);
  }
  finding.wasRerun |= other.wasRerun;
  addMissing(finding.changedBuffers, other.changedBuffers);
}

void describeCopies(Finding& finding, std::span<const Finding* const> copies) {
  std::set<std::uint32_t> lines;
  std::vector<std::string> variables;
  for (const Finding* copy : copies) {
    if (!copy->locations.empty())
      lines.insert(copy->locations[0].line);
    if (copy->variable != finding.variable)
      addMissing(variables, {copy->variable});
  }
  addNoteBeforeHelp(finding,
                    {.text = fmt::format("the same bug occurs{} on {}",
                                         variables.empty() ? " again" : " in " + formatQuotedList(variables),
                                         formatLineList(lines))});
}

/// Whether `finding` follows from `cause`. For example, a read that races with the first write is
/// uninitialized only because the barrier is missing.
bool isConsequence(const Finding& finding, const Finding& cause) {
  if (finding.kind == cause.kind || cause.severity < finding.severity ||
      (cause.kind != FindingKind::DataRace && cause.kind != FindingKind::BarrierDivergence))
    return false;
  const bool readsTooEarly = finding.kind == FindingKind::Uninitialized &&
                             cause.kind == FindingKind::DataRace && finding.variable == cause.variable &&
                             getDetails<UninitializedDetails>(finding).isWrittenLater &&
                             std::ranges::count(cause.locations, finding.locations.at(0)) > 0;
  return readsTooEarly || haveSameFixIt(finding, cause);
}

} // namespace

bool haveSameCause(const Finding& left, const Finding& right, MatchScope scope) {
  const bool haveCommonFingerprint =
      std::ranges::find_first_of(left.identities, right.identities, {}, &Identity::fingerprint,
                                 &Identity::fingerprint) != left.identities.end();
  // A finding has the fingerprints of its secondary findings, and keeps its own if its kind is refined.
  if (left.kind != right.kind)
    return haveCommonFingerprint;
  switch (scope) {
  case MatchScope::Fingerprint:
    break;
  case MatchScope::Launch:
    return haveSameFixIt(left, right) ||
           (left.severity == right.severity &&
            (haveCommonFingerprint || haveCommonKey(left.copyKeys, right.copyKeys)));
  case MatchScope::Search:
    return haveCommonFingerprint || (left.variable == right.variable && haveCommonLocation(left, right));
  case MatchScope::Program:
    // The fingerprint of a host finding hashes only the first of its lines.
    return (haveCommonFingerprint && !left.identities[0].kernel.empty()) ||
           haveCommonKey(left.contextKeys, right.contextKeys);
  case MatchScope::EditedSource:
    return haveCommonFingerprint || left.variable == right.variable;
  }
  return haveCommonFingerprint;
}

bool containsFinding(std::span<const Finding> findings, const Finding& finding) {
  return std::ranges::any_of(
      findings, [&](const Finding& other) { return haveSameCause(other, finding, MatchScope::Fingerprint); });
}

void mergeInto(Finding& finding, const Finding& copy) {
  finding.count += copy.kind == finding.kind ? copy.count : 0;
  mergeEffect(finding, copy);
  addMissing(finding.locations, copy.locations);
  addMissing(finding.taintedParameters, copy.taintedParameters);
  addMissing(finding.copyKeys, copy.copyKeys);
  addMissing(finding.contextKeys, copy.contextKeys);
  addIdentities(finding, copy.identities);
  const std::optional<Overrun>& other = getDetails<BoundsDetails>(copy).overrun;
  if (auto* details = std::get_if<BoundsDetails>(&finding.details);
      details != nullptr && details->overrun && other && details->overrun->parameter == other->parameter)
    details->overrun->requiredBytes = std::max(details->overrun->requiredBytes, other->requiredBytes);
  if (copy.fixIt.isVerified && !finding.fixIt.isVerified)
    finding.fixIt = copy.fixIt;
  else if (copy.fixIt.isVerified)
    addMissing(finding.fixIt.edits, copy.fixIt.edits);
}

void addVariantLocations(Finding& finding, const Finding& variant) {
  for (const SourceRange& location : variant.locations)
    if (!hasLocationOnLine(finding, location))
      finding.locations.push_back(location);
}

void deduplicateFindings(std::vector<Finding>& findings) {
  std::vector<Finding> merged;
  std::vector<std::vector<const Finding*>> copies;
  for (const Finding& finding : findings) {
    const auto isCopy = [&](const Finding& existing) {
      return haveSameCause(existing, finding, MatchScope::Launch);
    };
    const auto index = static_cast<std::size_t>(std::ranges::find_if(merged, isCopy) - merged.begin());
    if (index == merged.size()) {
      merged.push_back(finding);
      copies.emplace_back();
      continue;
    }
    // A copy that has a different fix-it keeps its help note.
    if (!finding.fixIt.edits.empty() && !haveSameFixIt(merged[index], finding))
      merged[index].notes.push_back(finding.notes.back());
    mergeInto(merged[index], finding);
    copies[index].push_back(&finding);
  }
  for (std::size_t i = 0; i < merged.size(); ++i)
    if (!copies[i].empty())
      describeCopies(merged[i], copies[i]);
  findings = std::move(merged);
}

void foldSecondaryFindings(std::vector<Finding>& findings) {
  for (auto finding = findings.begin(); finding != findings.end();) {
    const auto cause = std::ranges::find_if(
        findings, [&](const Finding& candidate) { return isConsequence(*finding, candidate); });
    if (cause == findings.end()) {
      ++finding;
      continue;
    }
    addNoteBeforeHelp(
        *cause, {.text = "it follows that " + finding->message, .source = Label{finding->locations.at(0)}});
    addMissing(cause->taintedParameters, finding->taintedParameters);
    if (finding->effect == Effect::ChangesResults)
      mergeEffect(*cause, *finding);
    for (Identity& identity : finding->identities)
      identity.secondaryKind = identity.secondaryKind.value_or(finding->kind);
    addIdentities(*cause, finding->identities);
    finding = findings.erase(finding);
  }
}

} // namespace clsim
