#pragma once

// A CodeCheck inserts its conditions into a kernel as ordinary IR, and builds the finding when one fails. The
// engines need no knowledge of it. Each check is one source file; assumptions.cpp is a short example.

#include "runtime/checks/violation_log.hpp"

#include <functional>
#include <string_view>

namespace llvm {
class Value;
} // namespace llvm

namespace clsim {

class IrEmitter;
struct Lowering;
enum class CheckStage : std::uint8_t;

/// A failed condition of a CodeCheck.
struct FailedCheck : Violation {
  std::array<Word, 2> details{}; ///< The values that the example occurrence passed to the check.

  [[nodiscard]] const op::Check& getCheckSite() const { return site->as<op::Check>(); }
  template <class Data>
  [[nodiscard]] const Data& getData() const {
    return std::any_cast<const Data&>(getCheckSite().staticData);
  }
  /// Returns the site that the finding points at. That is the check's own site or, if `reportsOtherSite` is
  /// set, the site whose id is `details[0]`.
  [[nodiscard]] const Site& getReportedSite(const DiagnosticFormatter& formatter) const;
  /// Returns a finding at getReportedSite(), with the example as its participant and a note that lists the
  /// work-items in `total`.
  [[nodiscard]] Finding makeFinding(const DiagnosticFormatter& formatter, const OccurrenceCount& total,
                                    std::string action, std::string message, std::string label) const;

  [[nodiscard]] DedupKey getDedupKey(const DiagnosticFormatter& formatter) const;
  static Finding buildFinding(const DiagnosticFormatter& formatter, ViolationGroup<FailedCheck> violations);
};

/// Registers a check. Define one at namespace scope; nothing else needs to list it.
struct CodeCheck {
  using InsertFunction = void (*)(Lowering& lowering, const CodeCheck& self);
  /// Builds the finding. `total` counts the occurrences of all of the check's conditions at the same source
  /// location.
  using ExplainFunction = Finding (*)(const DiagnosticFormatter& formatter, const FailedCheck& example,
                                      const OccurrenceCount& total);

  /// `inserter` runs at `insertionStage`. At the default stage, the IR still has Clang's loads, stores and
  /// built-in calls.
  CodeCheck(std::string_view uniqueName, FindingKind findingKind, InsertFunction inserter,
            ExplainFunction explainer, CheckStage insertionStage = {});

  /// Emits a check that fails when the i1 `failed` is true. `subkind` becomes the site's `testIndex`, and
  /// `details` are up to two scalars for the message. Returns the new site, so that the caller can add data
  /// to it.
  op::Check& emitTest(IrEmitter& ir, llvm::Value* failed, std::uint8_t subkind = 0,
                      std::initializer_list<llvm::Value*> details = {}) const;

  std::string_view name;
  FindingKind kind;
  InsertFunction insert;
  ExplainFunction explain;
  CheckStage stage;
};

/// Returns the frontend pass of each registered check, ordered by name.
std::vector<std::function<void(Lowering&)>> getCodeCheckPasses();

/// Reports a FailedCheck if `operands.failed` is defined and true.
void performCheck(ViolationReporter& reporter, ItemId item, const op::Check& site,
                  const op::Check::Operands<Value>& operands);

} // namespace clsim
