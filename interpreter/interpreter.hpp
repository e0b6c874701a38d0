#pragma once

// The interpreter is the reference engine, and has no compile latency. It decodes checked IR into
// instructions over a frame of registers. Dispatch is direct-threaded: each instruction contains its
// handler's address, and each handler tail-calls the next. Operations call the runtime, as they do from
// compiled code.

#include "core/kernel_model.hpp"
#include "runtime/kernel_code.hpp"

#include <memory>

namespace llvm {
class Function;
} // namespace llvm

namespace clsim {

/// Decodes checked IR into register code, which runs without LLVM. Throws Unsupported.
std::unique_ptr<KernelCode> decodeForInterpreter(const llvm::Function& function, const KernelModel& kernel,
                                                 CodeVariant variant);

} // namespace clsim
