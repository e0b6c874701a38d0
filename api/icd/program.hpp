#pragma once

// The object behind a `cl_program`, and its binary and built forms.

#include "api/icd/access_history.hpp"
#include "api/icd/context.hpp"
#include "simulator/program.hpp"

#include <optional>

namespace clsim::icd {

/// The contents of a program binary: each source with its options and headers. Loading a binary recompiles
/// it, so findings keep their source lines, and a cached binary works with later versions of clsim.
struct ProgramBinary {
  cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_NONE;
  std::vector<BuildRequest> units;

  /// Returns the serialized binary, or an empty string if `type` is CL_PROGRAM_BINARY_TYPE_NONE.
  [[nodiscard]] std::string encode() const;
  /// Parses the output of encode(). Throws InputError.
  static ProgramBinary decode(std::string_view bytes);
};

/// A built program. Kernels and commands share it.
struct BuiltProgram {
  Program code;
  std::vector<BuildRequest> units; ///< As compiled, including the options from clsim's command line.

  /// The access history of each program-scope variable, keyed by its index in the program.
  std::shared_ptr<std::map<std::size_t, AccessHistory>> variableHistories =
      std::make_shared<std::map<std::size_t, AccessHistory>>();
};

struct ProgramObject : TypedObject<ProgramObject, cl_program> {
  static constexpr ObjectKind kKind{"program", CLSIM_CODE(INVALID_PROGRAM), "clReleaseProgram"};

  void answerQuery(const Query& query) const;
  [[nodiscard]] std::size_t getLeakKey() const override;
  /// Returns `built`. Throws ApiError if the program has not been built.
  [[nodiscard]] const std::shared_ptr<const BuiltProgram>& requireBuilt() const;

  std::shared_ptr<Context> context;
  std::optional<std::string> source;
  std::optional<std::string> il;                  ///< A SPIR-V module.
  std::map<cl_uint, std::size_t> constantSizes;   ///< The size of each specialization constant, by id.
  std::map<cl_uint, std::string> specializations; ///< The build option that sets each constant, by id.
  ProgramBinary binary;
  std::shared_ptr<const BuiltProgram> built;
  cl_build_status status = CL_BUILD_NONE;
  std::string options;
  std::string log;
};

/// Returns the file name for a program created from `text`: "program-1.cl" or "program-1.spv". Equal texts
/// get the same name.
std::string getSourceName(const std::string& text);

} // namespace clsim::icd
