#include "simulator/sequential_fast_path.hpp"

#include "simulator/commuting_atomics.hpp"

#include <algorithm>
#include <cassert>

namespace clsim {
namespace {

bool hasAtomics(const LaunchContext& launch) {
  return std::any_of(launch.kernel.sites.begin(), launch.kernel.sites.end(),
                     std::mem_fn(&Site::is<op::Atomic>));
}

} // namespace

bool isSequentialDevice(const LaunchContext& launch) {
  const DeviceModel& device = launch.device;
  return device.schedule == Schedule::Forward && launch.options.choices.empty() && device.warpSize == 1 &&
         device.memory == MemoryRule::Coherent && device.localInit != LocalInit::Stale;
}

bool canUseSequentialFastPath(const LaunchContext& launch) {
  // The schedule decides which lanes are active, and when an asynchronous copy completes.
  const auto dependsOnSchedule = [](const Site& site) {
    return site.syncScope == SyncScope::ActiveLanes || site.is<op::AsyncCopy>();
  };
  return !isSequentialDevice(launch) && launch.options.choices.empty() &&
         std::none_of(launch.kernel.sites.begin(), launch.kernel.sites.end(), dependsOnSchedule) &&
         areAtomicsCommutative(launch, AddressSpace::Global) &&
         areAtomicsCommutative(launch, AddressSpace::Local);
}

RunOptions makeSequentialOptions(const LaunchContext& launch) {
  RunOptions options = launch.options;
  // A race makes the result depend on the device, even if the user disabled its check.
  options.checks.add(FindingKind::DataRace);
  if (hasAtomics(launch))
    options.checks.add(FindingKind::Misaligned);
  return options;
}

DeviceModel makeSequentialDevice(DeviceModel device) {
  device.schedule = Schedule::Forward;
  device.warpSize = 1;
  device.residentGroups = 1;
  device.barriers = BarrierRule::Strict;
  device.memory = MemoryRule::Coherent;
  if (device.localInit == LocalInit::Stale)
    device.localInit = LocalInit::Poison;
  return device;
}

bool isScheduleIndependent(const ExecutionResult& execution, const LaunchContext& targetContext,
                           CodeVariant variant) {
  using enum FindingKind;
  assert(execution.bailout == BailoutReason::None);
  assert(execution.status != RunStatus::Completed || execution.printed.empty());
  // Atomics commute only on initialized words that do not partly overlap.
  const bool usesAtomics = hasAtomics(targetContext);
  if (usesAtomics && (variant == CodeVariant::TrackDefinedness || targetContext.fillPattern != nullptr))
    return false;
  // These violations involve a single work-item, and their diagnostics mention no other.
  const auto isPerItem = [&](FindingKind kind) {
    return kind == OutOfBounds || (kind == Misaligned && !usesAtomics) || kind == AccessMode ||
           kind == Arithmetic || kind == Assumption || kind == UndefinedBehaviour;
  };
  return execution.status == RunStatus::Interrupted ||
         (execution.status == RunStatus::Completed && execution.violationLog.violations.allOf(isPerItem));
}

} // namespace clsim
