#pragma once

// The JIT compiles checked IR to machine code with LLVM. It implements no checks itself: it inlines the
// runtime's fast paths from bitcode, and calls the runtime for everything else. So its results are identical
// to the interpreter's.

#include "core/kernel_model.hpp"
#include "runtime/kernel_code.hpp"

#include <chrono>
#include <memory>

namespace llvm {
class Function;
} // namespace llvm

namespace clsim {

/// Selects the kind of machine code to generate for a kernel.
struct CodegenMode {
  CodeVariant variant = CodeVariant::AssumeDefined;
  bool usesGroupLoops = false; ///< See KernelCode::usesGroupLoops.

  auto operator<=>(const CodegenMode&) const = default;
};

/// Returns whether all sync points of `kernel` are work-group barriers.
bool canUseGroupLoops(const KernelModel& kernel);

/// Compiles `function`, the checked IR for `mode.variant`, or loads its code from the disk cache. Throws
/// Unsupported.
std::unique_ptr<KernelCode> compileForHost(const llvm::Function& function, const KernelModel& kernel,
                                           CodegenMode mode);
/// Like compileForHost(), but returns null unless the disk cache contains the code.
std::unique_ptr<KernelCode> findCachedCode(const llvm::Function& function, const KernelModel& kernel,
                                           CodegenMode mode);

/// The estimated durations of compileForHost() and findCachedCode().
struct CompileTimes {
  std::chrono::nanoseconds compileTime;
  std::chrono::nanoseconds lookupTime;
};
CompileTimes estimateCompileTimes(const llvm::Function& function, const KernelModel& kernel,
                                  CodegenMode mode);

} // namespace clsim
