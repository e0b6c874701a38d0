#pragma once

// Defines a kernel launch, and validates it against the kernel's signature and the device's limits.

#include "core/device_model.hpp"
#include "core/nd_range.hpp"
#include "runtime/argument.hpp"
#include "simulator/program.hpp"

#include <memory>
#include <string>
#include <vector>

namespace clsim {

/// A kernel with its sizes and arguments. Copies share their buffers.
struct Launch {
  Program program;
  std::string kernel;
  NDRange range;
  std::vector<Argument> arguments; ///< One for each parameter.
  /// Allocations that the kernel may reach through their host addresses.
  std::vector<std::shared_ptr<Allocation>> sharedVirtualMemory;

  [[nodiscard]] const KernelSignature& getSignature() const { return program.getKernel(kernel); }
  /// Returns the bytes of local memory per group: the kernel's variables, plus its arguments of known size.
  [[nodiscard]] std::uint64_t getLocalMemorySize() const;
  /// Returns the same launch with copies of its buffers, and with fresh program-scope variables.
  [[nodiscard]] Launch clone() const;
};

/// A program-scope variable that kernels may write.
struct GlobalVariable {
  std::string_view name;
  Allocation* allocation = nullptr;
};

/// Returns the writable program-scope variables of `launch`, in the same order for each kernel of a program.
std::vector<GlobalVariable> getGlobalVariables(const Launch& launch);

/// Returns the kernel's `reqd_work_group_size`, or else the largest powers of two that divide `global` and
/// give at most 256 work-items, within `limits`.
Size3 chooseDefaultLocalSize(const KernelSignature& kernel, const Size3& global, const DeviceLimits& limits);

DeviceModel resolveDeviceModel(const Launch& launch, const RunOptions& options);

/// Throws InputError if `launch` is invalid on the device of `options`.
void validateLaunch(const Launch& launch, const RunOptions& options);

/// Resizes each auto-sized argument to its entry in `inferredSizes`, which comes from a run of a clone of
/// `launch`.
void setInferredSizes(Launch& launch, std::span<const std::uint64_t> inferredSizes);

} // namespace clsim
