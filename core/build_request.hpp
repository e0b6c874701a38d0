#pragma once

// The inputs of a compilation: the source, its build options, and optional instrumentation.

#include "clsim/location.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace clsim {

/// All inputs that determine the result of compiling a program.
struct BuildRequest {
  std::string fileName; ///< The name shown in findings and compile errors.
  std::string text;
  std::vector<std::string> options; ///< OpenCL build options, one argument per element.
  bool fpContract = false;          ///< Whether `a * b + c` fuses where the language allows it.
  SourceFiles includes;             ///< In-memory files that `#include` searches before the disk.
  bool selfContained = false;       ///< If set, `#include` never reads the disk.
  bool useColor = false;            ///< Whether the compiler's log is colored.

  friend bool operator==(const BuildRequest&, const BuildRequest&) = default;
};

/// Optional instrumentation of a kernel's code. No kind changes the schedule, and only NanOrigins changes
/// results.
enum class Instrumentation : std::uint8_t {
  None,
  Tracing,       ///< Source lines and private variables, for the debugger.
  Counting,      ///< Operations and branches, for warp statistics.
  Coverage,      ///< The lines and branches that are executed.
  Probing,       ///< Coverage, plus comparison operands and indices, to guide an input search.
  NanOrigins,    ///< The payload of each generated NaN identifies the site that generated it.
  SharedBuffers, ///< The accesses that could violate `restrict` if two arguments alias.
};

} // namespace clsim
