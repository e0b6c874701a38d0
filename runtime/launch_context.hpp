#pragma once

// The inputs of a launch, as the runtime sees them.

#include "core/device_model.hpp"
#include "core/kernel_model.hpp"
#include "core/reordering.hpp"
#include "runtime/argument.hpp"
#include "runtime/touched_bytes.hpp"

namespace clsim {

/// The byte that the loads at `locations` read from uninitialized or out-of-bounds memory, instead of zero.
struct FillPattern {
  std::span<const SourceRange> locations;
  std::uint8_t byte = 0;

  [[nodiscard]] Word getBits(const Site& site) const {
    return std::ranges::find(locations, site.getLocation()) != locations.end() ? ~Word{0} / 0xFF * byte : 0;
  }
};

/// Receives the values of a launch's op::Probe sites, which forces the launch onto one thread. Unlike an
/// Observer, it does not disable the fast path.
class ProbeSink {
public:
  virtual ~ProbeSink() = default;
  /// All earlier calls belong to an execution that has been rolled back.
  virtual void onExecutionStarted(const KernelModel& kernel) = 0;
  /// Returning false ends the launch with RunStatus::StepLimit.
  virtual bool onProbe(ItemId item, const op::Probe& site, Word left, Word right) = 0;
};

/// The properties of a launch that are the same in all of its executions.
struct LaunchContext {
  const KernelModel& kernel;
  NDRange range;
  DeviceModel device;
  const RunOptions& options;
  std::span<const Argument> arguments;
  std::span<const std::shared_ptr<Allocation>> programVariables;
  /// The object ids of these allocations follow those of the kernel's objects.
  std::span<const std::shared_ptr<Allocation>> sharedVirtualMemory;
  const std::atomic<bool>* interrupt = nullptr;
  /// Called periodically with the number of ended groups and the total number.
  const std::function<void(std::uint64_t, std::uint64_t)>* progress = nullptr;
  /// The requested device, if `device` is the sequential fast path's substitute for it.
  const DeviceModel* targetDevice = nullptr;
  std::span<const TraceRequest> traceRequests;
  const FillPattern* fillPattern = nullptr;
  ProbeSink* probes = nullptr;
  const Reorderings* reorderings = nullptr;

  /// Returns the number of groups that are resident at once.
  [[nodiscard]] std::uint64_t getSlotCount() const {
    return std::min<std::uint64_t>(device.residentGroups, range.getGroupCount());
  }
};

} // namespace clsim
