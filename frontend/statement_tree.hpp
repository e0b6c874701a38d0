#pragma once

// Parses a translation unit into a tree of statements with their byte ranges in the source text.

#include "core/build_request.hpp"
#include "core/byte_set.hpp"

#include <optional>

namespace clsim {

/// A statement in a function body, with its position in the source. A macro expansion has no children.
struct Statement {
  enum class Kind : std::uint8_t { Block, If, Loop, Declaration, Other };

  Kind kind = Kind::Other;
  std::string function;
  std::string file;          ///< The file that contains the statement's text.
  ByteRange bytes;           ///< Includes the semicolon.
  ByteRange condition;       ///< The condition, if `kind` is If.
  SourceRange startLocation; ///< The presumed locations, as in findings, which `#line` may change.
  SourceRange endLocation;
  std::optional<std::size_t> parent;
  std::vector<std::size_t> children;
};

/// The statements in preorder: each follows its parent.
using StatementTree = std::vector<Statement>;

/// Recompiles `unit` to collect its statements. Throws the same exceptions as compileUnit.
StatementTree parseStatementTree(const BuildRequest& unit);

} // namespace clsim
