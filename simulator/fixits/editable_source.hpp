#pragma once

// Locates statements in kernel source, and builds and applies text edits for fix-its.

#include "core/finding.hpp"
#include "frontend/statement_tree.hpp"

#include <span>

namespace clsim {

using Edits = std::vector<SourceEdit>;

/// The statements of a program, and edits of them that match the surrounding indentation and line endings.
class EditableSource {
public:
  EditableSource(std::span<const BuildRequest> units, const SourceFiles& sources);

  /// Returns the innermost statement that contains `location`, or null.
  [[nodiscard]] const Statement* findStatement(const SourceRange& location) const;
  [[nodiscard]] const Statement* findFunctionBody(std::string_view function) const;
  [[nodiscard]] const Statement* getParent(const Statement& statement) const;
  [[nodiscard]] const Statement& getChild(const Statement& parent, std::size_t index) const {
    return statements_[parent.children[index]];
  }
  /// Returns the next statement in the same block, or null.
  [[nodiscard]] const Statement* findNextStatement(const Statement& statement) const;

  [[nodiscard]] std::string_view getText(const Statement& statement) const {
    return getText(statement, statement.bytes);
  }
  /// Returns the text of `bytes` in the file of `statement`.
  [[nodiscard]] std::string_view getText(const Statement& statement, ByteRange bytes) const;
  /// Returns a line ending followed by the indentation of `statement`.
  [[nodiscard]] std::string getLineBreak(const Statement& statement) const;
  /// Whether no other code precedes `statement` on its line. endsLine() is the same for following code.
  [[nodiscard]] bool startsLine(const Statement& statement) const;
  [[nodiscard]] bool endsLine(const Statement& statement) const { return findLineEnd(statement).has_value(); }

  // These add braces around a loop body or branch that has none.
  [[nodiscard]] Edits insertBefore(const Statement& statement, const std::string& code) const;
  [[nodiscard]] Edits insertAfter(const Statement& statement, const std::string& code) const;
  [[nodiscard]] static Edits replace(const Statement& statement, std::string code);

private:
  [[nodiscard]] std::string_view getFileText(const Statement& statement) const;
  [[nodiscard]] std::string_view getLinePrefix(const Statement& statement) const;
  [[nodiscard]] bool isInBlock(const Statement& statement) const;
  /// Returns the offset of the end of the statement's last line, or nullopt if more code follows on that
  /// line.
  [[nodiscard]] std::optional<std::uint64_t> findLineEnd(const Statement& statement) const;
  /// Wraps `body` in braces, with the code `before` and `after` inside them.
  [[nodiscard]] Edits wrapInBraces(const Statement& body, const std::string& before,
                                   const std::string& after) const;

  const SourceFiles& sources_;
  StatementTree statements_;
};

/// Returns `text` with the edits of `file` applied, and ignores the others. The edits must not overlap.
std::string applyEdits(std::string_view file, std::string_view text, Edits edits);
/// Whether an edit in `left` overlaps an edit in `right`.
bool hasOverlap(const Edits& left, const Edits& right);

} // namespace clsim
