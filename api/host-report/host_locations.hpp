#pragma once

// Maps call stacks of the host program to source locations, for use in findings.

#include "clsim/location.hpp"
#include "frontend/symbolizer.hpp"

#include <cstdint>
#include <map>
#include <span>
#include <string>

namespace clsim {

/// A source location in the host program.
struct HostLocation {
  SourceRange range; ///< The line is 0 if there is no debug information.
  /// Further context, such as "in 'fetch', called from app.c:20" or "in 'blur' of libimage.so". May be empty.
  std::string context;
};

/// Resolves code addresses of this process to source locations.
class HostLocationResolver {
public:
  /// Returns the location of the innermost frame of `stack` that has a source line. Frames in clsim, the ICD
  /// loader, system libraries and system headers are skipped.
  HostLocation resolveStack(std::span<const std::uintptr_t> stack);
  /// Returns the text of each readable file that resolveStack() has returned so far.
  [[nodiscard]] const SourceFiles& getSources() const { return sources_; }

private:
  struct SymbolizedAddress {
    std::string moduleName;
    CallStack frames;
  };

  const SymbolizedAddress& symbolizeAddress(std::uintptr_t address);

  Symbolizer symbolizer_;
  std::map<std::uintptr_t, SymbolizedAddress> addressCache_;
  SourceFiles sources_;
};

} // namespace clsim
