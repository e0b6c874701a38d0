#pragma once

// Group loops run all work-items of a work-group in one call, without fibers. group_loops.cpp describes the
// transformation.

#include "core/kernel_model.hpp"
#include "jit/runtime_calls.hpp"

#include <array>

namespace clsim {

/// The IR values and sizes that describe the current work-item inside group loops.
struct GroupLoops {
  llvm::Value* privateData = nullptr;
  std::array<llvm::Value*, 2> raceTags{}; ///< For local and for global memory.
  /// The bytes that each work-item preserves across a barrier, in KernelParameter::Frames and PrivateData.
  std::size_t frameBytes = 0;
  std::size_t privateBytes = 0;
};

/// Transforms the checked IR of one work-item into loops that run an entire work-group. This replaces its
/// barriers, latches and id queries.
GroupLoops buildGroupLoops(RuntimeCalls& calls, const KernelModel& kernel, CodeVariant variant);

} // namespace clsim
