#pragma once

// A violation is the raw data on an error at one site. A finding is the diagnostic for all violations with
// one cause.
//
// Each type of violation derives from Violation, is defined in the file of its check, and has two functions:
//
//   DedupKey getDedupKey(const DiagnosticFormatter&) const;
//   static Finding buildFinding(const DiagnosticFormatter&, ViolationGroup<Derived>);
//
// It stores the data of one occurrence, the example. To accumulate data from the other occurrences, it also
// defines `void mergeOccurrence(const Derived& other)`. ViolationSet holds all types, so no list of them is
// needed.

#include "core/finding.hpp"
#include "core/item_set.hpp"
#include "core/site.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <typeindex>
#include <vector>

namespace clsim {

class DiagnosticFormatter;

/// How often a violation occurred, and in which work-items.
struct OccurrenceCount {
  std::uint64_t count = 0;
  ItemSet items;
  ItemId example; ///< The lowest id, so that the example depends little on the schedule.

  /// Counts an occurrence in `item`. Returns whether it becomes the example.
  bool add(ItemId item) {
    items.insert(item);
    const bool isExample = count++ == 0 || item < example;
    example = isExample ? item : example;
    return isExample;
  }
};

struct Violation {
  FindingKind kind;
  const Site* site;
  OccurrenceCount occurrences;
};

/// Violations of one type that share a link, directly or transitively, are merged into one finding.
struct DedupKey {
  struct Link {
    SourceRange location;
    std::string variable;
    int subkind = 0;

    friend auto operator<=>(const Link&, const Link&) = default;
  };

  /// A suppression applies if it is at any of these sites, or at a call on their stacks.
  std::vector<const Site*> sites;
  std::vector<Link> links;
};

/// The violations that make up one finding. Never empty.
template <class Kind>
using ViolationGroup = std::span<const Kind* const>;

template <class Kind>
OccurrenceCount sumOccurrences(ViolationGroup<Kind> violations) {
  OccurrenceCount total;
  for (const Kind* violation : violations) {
    total.count += violation->occurrences.count;
    total.items.insertAll(violation->occurrences.items);
  }
  return total;
}

/// Selects the writes to log for a diagnostic: all writes to an object by one of `groups`, and all writes to
/// `offsets`. A violation type fills it in `void requestWriteLog(const DiagnosticFormatter&,
/// WriteLogRequest&) const`, and the launch is then executed again.
struct WriteLogRequest {
  std::set<std::pair<ObjectId, GroupId>> groups;
  std::set<std::pair<ObjectId, std::uint64_t>> offsets;
};

/// A type-erased violation.
class AnyViolation {
public:
  virtual ~AnyViolation() = default;
  [[nodiscard]] virtual const Violation& getBase() const = 0;
  [[nodiscard]] virtual DedupKey getDedupKey(const DiagnosticFormatter& formatter) const = 0;
  /// All members of `group` must have the same dynamic type as this.
  [[nodiscard]] virtual Finding buildFinding(const DiagnosticFormatter& formatter,
                                             ViolationGroup<AnyViolation> group) const = 0;
  virtual void requestWriteLog(const DiagnosticFormatter& formatter,
                               WriteLogRequest& writeLogRequest) const = 0;
};

/// Occurrences of one type at one site are the same violation if their keys are equal.
using ViolationKey = std::array<std::uint64_t, 4>;

/// All violations of an execution, ordered by type, site and key.
class ViolationSet {
public:
  [[nodiscard]] bool empty() const { return violations_.empty(); }
  /// Returns whether `predicate` is true for the FindingKind of every violation.
  template <class Predicate>
  [[nodiscard]] bool allOf(Predicate predicate) const {
    return std::ranges::all_of(violations_,
                               [&](const auto& entry) { return predicate(entry.second->getBase().kind); });
  }

  /// Records `occurrence`. If it becomes the example, returns the stored violation so that the caller can add
  /// data that is expensive to collect. Otherwise returns null.
  template <class Kind>
  Kind* recordOccurrence(ItemId item, Kind occurrence, const ViolationKey& key = {}) {
    std::unique_ptr<AnyViolation>& slot = violations_[{typeid(Kind), occurrence.site->id, key}];
    if (!slot)
      slot = std::make_unique<TypedViolation<Kind>>(occurrence);
    Kind& violation = static_cast<TypedViolation<Kind>&>(*slot).violation;
    const bool isExample = violation.occurrences.add(item);
    if (isExample) {
      std::swap(violation, occurrence);
      std::swap(violation.occurrences, occurrence.occurrences);
    }
    if constexpr (requires { violation.mergeOccurrence(occurrence); })
      violation.mergeOccurrence(occurrence);
    return isExample ? &violation : nullptr;
  }

  /// Calls `visit` once for each violation type, with all violations of that type.
  template <class Visit>
  void forEachType(Visit visit) const {
    std::map<std::type_index, std::vector<const AnyViolation*>> lists;
    for (const auto& [key, violation] : violations_)
      lists[std::get<std::type_index>(key)].push_back(violation.get());
    for (const auto& [type, list] : lists)
      visit(ViolationGroup<AnyViolation>(list));
  }

private:
  template <class Kind>
  struct TypedViolation final : AnyViolation {
    explicit TypedViolation(Kind first) : violation(std::move(first)) {}

    [[nodiscard]] const Violation& getBase() const override { return violation; }
    [[nodiscard]] DedupKey getDedupKey(const DiagnosticFormatter& formatter) const override {
      return violation.getDedupKey(formatter);
    }
    [[nodiscard]] Finding buildFinding(const DiagnosticFormatter& formatter,
                                       ViolationGroup<AnyViolation> group) const override {
      std::vector<const Kind*> typedGroup;
      for (const AnyViolation* other : group)
        typedGroup.push_back(&static_cast<const TypedViolation*>(other)->violation);
      return Kind::buildFinding(formatter, typedGroup);
    }
    void requestWriteLog(const DiagnosticFormatter& formatter,
                         WriteLogRequest& writeLogRequest) const override {
      if constexpr (requires { violation.requestWriteLog(formatter, writeLogRequest); })
        violation.requestWriteLog(formatter, writeLogRequest);
    }

    Kind violation;
  };

  std::map<std::tuple<std::type_index, SiteId, ViolationKey>, std::unique_ptr<AnyViolation>> violations_;
};

} // namespace clsim
