#pragma once

// Compiles and links OpenCL C, and gives access to the resulting kernels.

#include "core/build_request.hpp"
#include "core/signature.hpp"

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

class Executable;

/// A compiled OpenCL C program. Copies share one compilation and one set of program-scope variables.
/// Thread-safe.
class Program {
public:
  /// Compiles a single unit. Throws CompileError, InputError for a bad build option, and Unsupported.
  static Program compile(const BuildRequest& request);
  /// Compiles each unit, and links them into one program.
  static Program link(std::span<const BuildRequest> units);

  [[nodiscard]] const std::vector<KernelSignature>& getKernels() const;
  /// Returns the kernel called `name`, or the only kernel if `name` is empty. Throws InputError, listing the
  /// kernels.
  [[nodiscard]] const KernelSignature& getKernel(std::string_view name = {}) const;
  /// Returns the compiler's warnings.
  [[nodiscard]] const std::string& getLog() const;
  /// Returns the limitations on checking, such as an optimized SPIR-V module. The log contains these too.
  [[nodiscard]] const std::vector<std::string>& getCaveats() const;
  /// Returns the main file and all that it included. As the `includes` of a self-contained request, they give
  /// the same program.
  [[nodiscard]] const SourceFiles& getSources() const;
  /// Returns the functions that are called but not defined. A kernel that calls one cannot be launched.
  [[nodiscard]] std::vector<std::string> getUndefinedFunctions() const;
  /// Returns the variables that are used, but only declared `extern`.
  [[nodiscard]] std::vector<std::string> getUndefinedVariables() const;

  /// Returns the total bytes of the `__global` variables.
  [[nodiscard]] std::uint64_t getGlobalVariableSize() const;
  /// Returns the same compilation with new program-scope variables, at their initial values.
  [[nodiscard]] Program withFreshVariables() const;
  /// Returns the same program, whose kernels are lowered separately with `instrumentation`.
  [[nodiscard]] Program withInstrumentation(Instrumentation instrumentation) const;

  /// Returns the code of `kernel`, lowered on first use. Throws Unsupported, and InputError for invalid
  /// OpenCL.
  [[nodiscard]] Executable& getExecutable(std::string_view kernel) const;

  struct Variables;
  [[nodiscard]] Variables& getVariables() const { return *variables_; }

private:
  struct Compilation;
  explicit Program(std::shared_ptr<Compilation> compilation);

  std::shared_ptr<Compilation> compilation_;
  std::shared_ptr<Variables> variables_;
  Instrumentation instrumentation_ = Instrumentation::None;
};

/// The extensions that kernels may use, and the optional features of OpenCL C 3.0.
std::span<const std::string_view> getLanguageExtensions();
std::span<const std::string_view> getLanguageFeatures();

} // namespace clsim
