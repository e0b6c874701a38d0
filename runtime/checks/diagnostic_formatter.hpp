#pragma once

// Helpers that build a Finding from a violation.

#include "core/finding.hpp"
#include "core/format.hpp"
#include "core/item_set.hpp"
#include "runtime/checks/violation_log.hpp"
#include "runtime/launch_context.hpp"

#include <set>
#include <span>
#include <string>

#include <fmt/core.h>

namespace clsim {

/// Formats the work-items, objects and offsets of one launch with the names from its source.
class DiagnosticFormatter {
public:
  DiagnosticFormatter(const LaunchContext& context, const ViolationLog& log)
      : launch(context), violationLog(log) {}

  /// Formats the global id: "work-item 5", "work-item (3, 1)".
  [[nodiscard]] std::string formatItem(ItemId id) const;
  /// Formats the group id: "group 2".
  [[nodiscard]] std::string formatGroup(GroupId id) const;
  /// Formats "work-item 5 in group 2". The group is omitted if the launch has only one.
  [[nodiscard]] std::string formatItemInGroup(ItemId id) const;
  /// Formats the global ids in `set`: "work-items 3-7, 9". A long list is truncated.
  [[nodiscard]] std::string formatItems(const ItemSet& set) const;
  /// Returns the note that summarizes `set`: "this happens in 5 of 10 work-items, the first of each
  /// work-group: global ids 0, 2, 4, 6, 8".
  [[nodiscard]] std::string describeAffectedItems(const ItemSet& set) const;

  [[nodiscard]] const MemoryObject& getObject(ObjectId id) const;
  /// Returns the string that identifies a source variable in a DedupKey. A variable of a function that is
  /// inlined twice has two object ids, but one key.
  [[nodiscard]] std::string getVariableKey(ObjectId id) const;
  /// Formats the `size` bytes at `offset` in the object as an expression: "sums[2]", "tile[1][3]",
  /// "points[4].x".
  [[nodiscard]] std::string formatElement(ObjectId id, std::int64_t offset, std::uint64_t size) const;
  /// Returns the byte stride of the object's first index.
  [[nodiscard]] std::uint64_t getElementBytes(ObjectId id) const;
  /// Returns the offset of a parameter's sub-buffer within its allocation.
  [[nodiscard]] std::uint64_t getBufferOffset(ObjectId id) const;
  /// Sets the `variable`, `element`, `accessed` and `index` of `finding` from a byte range of the object.
  void setElement(Finding& finding, ObjectId id, std::int64_t offset, std::uint64_t size) const;

  [[nodiscard]] Participant makeParticipant(ItemId id, std::string action, const Site& site) const;
  /// Returns the last work-group barrier before `site`, or else the first after it. Returns null if the
  /// kernel has none.
  [[nodiscard]] const Site* findNearestBarrier(const Site& site) const;

  const LaunchContext& launch;
  const ViolationLog& violationLog;

private:
  [[nodiscard]] std::string formatId(const Size3& id) const;
  [[nodiscard]] std::string formatIdList(const ItemSet& set) const;
  [[nodiscard]] std::string describeIdPattern(const ItemSet& set) const;
};

/// Returns the source expression of `site` in quotes, or `fallback` if it has none.
std::string quoteExpression(const Site& site, std::string_view fallback);
/// Returns "barrier", "sub-group barrier" or "call of 'NAME'".
std::string getSyncPointName(const Site& site);

void addLocation(Finding& finding, const SourceRange& range);
void addNote(Finding& finding, std::string text);
void addNoteAt(Finding& finding, std::string text, const SourceRange& range, std::string label = {});
void addHelp(Finding& finding, std::string text);

template <class First, class... Rest>
void addNote(Finding& finding, fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest) {
  addNote(finding, fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...));
}

template <class First, class... Rest>
void addHelp(Finding& finding, fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest) {
  addHelp(finding, fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...));
}

/// Returns a finding whose primary location is `site`, with the default severity of `kind`.
Finding makeFindingAt(FindingKind kind, const Site& site, std::uint64_t count, std::string message,
                      std::string label = {});

} // namespace clsim
