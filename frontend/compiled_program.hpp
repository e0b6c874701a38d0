#pragma once

// The frontend's entry point: compiles a program, and lowers its kernels to checked IR on demand.

#include "core/build_request.hpp"
#include "core/kernel_model.hpp"
#include "core/value.hpp"

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace llvm {
class Function;
} // namespace llvm

namespace clsim {

struct Lowering;

/// One kernel in checked IR (see checked_ir.hpp). It must not outlive its program.
class LoweredKernel {
public:
  struct State;
  explicit LoweredKernel(std::unique_ptr<State> state);
  ~LoweredKernel();
  LoweredKernel(const LoweredKernel&) = delete;
  LoweredKernel& operator=(const LoweredKernel&) = delete;

  [[nodiscard]] const KernelModel& getModel() const;
  /// Calls `callback` with the optimized IR of `variant`. The LLVM context is locked until `callback`
  /// returns.
  void withCode(CodeVariant variant, const std::function<void(const llvm::Function&)>& callback) const;

private:
  std::unique_ptr<State> state_;
};

/// A compiled and linked program in Clang's IR. All member functions are thread-safe.
class CompiledProgram {
public:
  /// Throws CompileError, InputError and Unsupported.
  explicit CompiledProgram(std::span<const BuildRequest> units);
  ~CompiledProgram();
  CompiledProgram(const CompiledProgram&) = delete;
  CompiledProgram& operator=(const CompiledProgram&) = delete;

  [[nodiscard]] const std::vector<KernelSignature>& getKernels() const;
  [[nodiscard]] const std::vector<ProgramVariable>& getVariables() const;
  [[nodiscard]] const std::string& getLog() const;
  [[nodiscard]] const std::vector<std::string>& getCaveats() const;
  [[nodiscard]] const SourceFiles& getSources() const;
  [[nodiscard]] std::vector<std::string> findUndefinedFunctions() const;
  [[nodiscard]] std::vector<std::string> findUndefinedVariables() const;

  /// Lowers `kernel` to checked IR. Each of `checks` inserts its tests into the code. Throws Unsupported, and
  /// InputError for constructs that OpenCL forbids.
  [[nodiscard]] std::unique_ptr<LoweredKernel>
  lower(const KernelSignature& kernel, Instrumentation instrumentation,
        std::span<const std::function<void(Lowering&)>> checks) const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace clsim
