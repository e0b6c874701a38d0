#pragma once

// The variables and lexical scopes of a kernel, for the debugger.

#include "core/data_type.hpp"
#include "core/site.hpp"

#include <map>
#include <string>
#include <vector>

namespace clsim {

/// Identifies a lexical scope after inlining: each call of a helper function has its own scopes.
using ScopeId = std::uint32_t;
inline constexpr ScopeId kNoScope = ~ScopeId{0};

/// A kernel's debug information, beyond its sites.
struct Symbols {
  struct Variable {
    std::string name; ///< Empty for a temporary.
    TypeRef type;
    SourceRange declaration;
    ScopeId scope = kNoScope;
    /// A register-promoted variable has an id above those of the kernel's objects, so that pointers can refer
    /// to it.
    ObjectId object = 0;
    bool isParameter = false;
  };

  struct Frame {
    ScopeId scope;
    ScopeId functionScope; ///< The outermost scope of the function that contains `scope`.
  };

  /// Describes an op::Trace site.
  struct TracePoint {
    std::vector<Frame> frames;       ///< For a line: one entry per frame of the site's stack.
    std::vector<SiteId> sourceSites; ///< For an access: the reads that its written value depends on.
    std::uint32_t variable = 0;
    std::uint32_t offset = 0;
  };

  std::vector<Variable> variables;
  std::vector<ScopeId> parentScopes; ///< Indexed by scope; kNoScope for a function's outermost scope.
  std::map<SiteId, TracePoint> tracePoints;
  /// The pointee type of each pointer that is reachable from the variables' types.
  std::map<const DataType*, TypeRef> pointeeTypes;
};

} // namespace clsim
