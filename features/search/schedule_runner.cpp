#include "features/search/schedule_runner.hpp"

#include "core/kernel_model.hpp"
#include "scheduler/policies.hpp"
#include "simulator/reordering/validation.hpp"
#include "simulator/request/prepared_launch.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

namespace clsim {
namespace {

// Bytes per unit of ScheduleRunner::computeCost().
constexpr std::uint64_t kBytesComparedPerUnit = 16;
/// Cheaper than kBytesComparedPerUnit: a run of a group subset copies all buffers, but compares only its own
/// results.
constexpr std::uint64_t kBytesCopiedPerUnit = 256;

/// Runs only `groups`, and delegates warp selection to `policy`.
class GroupSubsetPolicy final : public SchedulePolicy {
public:
  GroupSubsetPolicy(std::span<const GroupId> groups, SchedulePolicy& policy)
      : groups_(groups), policy_(policy) {}

  [[nodiscard]] bool isPreemptive() const override { return policy_.isPreemptive(); }
  [[nodiscard]] std::uint32_t getGroupsToRun(std::uint32_t /*count*/) const override {
    return static_cast<std::uint32_t>(groups_.size());
  }
  GroupId selectNextGroup(std::uint32_t started, std::uint32_t /*count*/) override {
    return groups_[started];
  }
  WarpId selectNextWarp(const RunQueue& ready) override { return policy_.selectNextWarp(ready); }

private:
  std::span<const GroupId> groups_;
  SchedulePolicy& policy_;
};

RunOptions withOneResidentGroup(RunOptions options) {
  options.residentGroups = 1;
  return options;
}

std::uint64_t computeSetupCost(const Launch& launch, std::uint64_t itemCount, std::uint64_t bytesPerUnit) {
  constexpr std::uint64_t kCostPerRun = 200;
  std::uint64_t cost = kCostPerRun + itemCount;
  for (const Argument& argument : launch.arguments)
    if (const BufferArgument* buffer = findBuffer(argument); buffer != nullptr && buffer->memory)
      cost += buffer->memory->size() / bytesPerUnit;
  return cost;
}

/// Estimates the cost of loops without shared accesses, which leave no trace, by running with increasing step
/// limits.
std::uint64_t estimateLoopCost(const Launch& launch, RunOptions options, const RunControl& control) {
  constexpr std::uint64_t kGrowth = 16;
  constexpr std::uint64_t kMaxLoopingItems = 256;
  const std::uint64_t stepLimit = std::min(options.maxSteps, kDefaultMaxSteps);
  options.checks = CheckSet::makeNone();
  std::uint64_t stepCount = 0;
  for (options.maxSteps = kGrowth * kGrowth;
       options.maxSteps < stepLimit && run(launch.clone(), options, {control}).status == RunStatus::StepLimit;
       options.maxSteps *= kGrowth)
    stepCount = options.maxSteps;
  return stepCount * std::min(getVolume(launch.range.global), kMaxLoopingItems);
}

RunOptions makeScheduleOptions(RunOptions options, Schedule schedule,
                               std::optional<std::uint64_t> seed = {}) {
  options.schedule = schedule;
  options.seed = seed.value_or(options.seed);
  // Replay options follow the user's, so they can override `--choices` but not unset it.
  if (!options.choices.empty())
    options.choices = formatSchedulePrefix({});
  return options;
}

} // namespace

std::vector<BufferView> SearchRun::getBuffers() const {
  return makeBufferViews(launch, result);
}

Fingerprint SearchRun::computeFingerprint() const {
  Hasher hasher;
  hasher.add(static_cast<std::uint64_t>(result.status));
  for (const BufferView& buffer : getBuffers())
    for (std::uint64_t index = 0, size = buffer.size(); index < size; ++index)
      if (const ScalarValue number = buffer[index]; number.poison)
        hasher.add("poison");
      else
        hasher.add(number.bits);
  hasher.add(result.printfOutput);
  return hasher.getHash();
}

AccessEvent SearchRun::getAccessRange(const Trace& trace, const BufferView& buffer,
                                      std::uint64_t index) const {
  const BufferArgument* argumentBuffer =
      findBuffer(launch.arguments[getParameterIndex(launch.getSignature(), buffer.name)]);
  // Accesses are attributed to the first parameter that shares the allocation.
  const auto first = std::ranges::find_if(launch.arguments, [&](const Argument& argument) {
    return findBuffer(argument) != nullptr && findBuffer(argument)->memory == argumentBuffer->memory;
  });
  const Component& part = buffer.parts[index % buffer.parts.size()];
  return {.offset = argumentBuffer->offset + index / buffer.parts.size() * buffer.type->size + part.offset,
          .size = getScalarInfo(part.scalar).bytes,
          .object = trace.kernel->parameterObjects[first - launch.arguments.begin()]};
}

RunOptions withScheduleFrom(RunOptions options, const RunOptions& source) {
  std::tie(options.schedule, options.seed, options.pctDepth, options.choices) =
      std::tie(source.schedule, source.seed, source.pctDepth, source.choices);
  return options;
}

RunOptions getSampledSchedule(const RunOptions& base, std::uint64_t index) {
  constexpr std::array kUnseeded = {Schedule::Forward, Schedule::Reverse, Schedule::RoundRobin,
                                    Schedule::Adversarial};
  constexpr std::array kSeeded = {Schedule::Random, Schedule::Pct, Schedule::Adversarial, Schedule::Pct};
  if (index < kUnseeded.size())
    return makeScheduleOptions(base, kUnseeded[index]);
  RunOptions options = makeScheduleOptions(base, kSeeded[index % kSeeded.size()], (base.seed << 32U) + index);
  // Replay options cannot reset a user-specified depth to the default.
  const auto depth =
      static_cast<std::uint32_t>(index / kSeeded.size() % (options.pctDepth + std::uint64_t{1}));
  if (options.schedule == Schedule::Pct && depth != RunOptions{}.pctDepth)
    options.pctDepth = depth;
  return options;
}

ScheduleRunner::ScheduleRunner(Launch launch, RunOptions options, const std::atomic<bool>* interrupt)
    : launch_(std::move(launch)), options_(std::move(options)),
      device_(resolveDeviceModel(launch_, options_)), control_{.interrupt = interrupt} {}

ScheduleRunner::ScheduleRunner(const ScheduleRunner& launchRunner, std::vector<GroupId> groups,
                               std::vector<Hoist> hoists)
    : launch_(launchRunner.launch_), options_(withOneResidentGroup(launchRunner.options_)),
      device_(resolveDeviceModel(launch_, options_)), control_(launchRunner.control_),
      groupSubset_(std::move(groups)), hoists_(Reorderings{std::move(hoists)}) {}

RunOptions ScheduleRunner::withSampledSchedule(std::uint64_t index) const {
  const RunOptions options = getSampledSchedule(options_, index);
  // The other policies need a profiling run of the whole launch.
  return groupSubset_.empty() || options.schedule <= Schedule::Random ? options
                                                                      : withSchedule(Schedule::Random, index);
}

RunOptions ScheduleRunner::withSchedule(Schedule schedule, std::optional<std::uint64_t> seed) const {
  return makeScheduleOptions(options_, schedule, seed);
}

RunOptions ScheduleRunner::withSchedule(const SchedulePrefix& prefix) const {
  RunOptions options = options_;
  if (device_.schedule != Schedule::Forward)
    options.schedule = Schedule::Forward;
  options.choices = formatSchedulePrefix(prefix);
  return options;
}

std::uint64_t ScheduleRunner::computeCost(const Trace& trace) const {
  std::call_once(baseCostOnce_, [&] {
    baseCost_ = !groupSubset_.empty()
                    ? computeSetupCost(launch_, groupSubset_.size() * getVolume(launch_.range.local),
                                       kBytesCopiedPerUnit)
                    : computeSetupCost(launch_, getVolume(launch_.range.global), kBytesComparedPerUnit) +
                          estimateLoopCost(launch_, withSchedule(Schedule::Forward), control_);
  });
  return baseCost_ + trace.length;
}

SearchRun ScheduleRunner::runTimed(const std::function<RunResult(const Launch&)>& run) const {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  SearchRun searchRun{launch_.clone()};
  searchRun.result = run(searchRun.launch);
  searchRun.wasSlow = std::chrono::steady_clock::now() - start > 5ms;
  return searchRun;
}

SearchRun ScheduleRunner::run(SchedulePolicy& policy, Trace* trace,
                              const std::optional<Reorderings>& reorderings) const {
  GroupSubsetPolicy subsetPolicy(groupSubset_, policy);
  const RunRequest request{.control = control_,
                           .policy = groupSubset_.empty() ? &policy : &subsetPolicy,
                           .reorderings = reorderings ? &reorderings : &hoists_};
  return runTimed([&](const Launch& launch) {
    return trace != nullptr ? runTraced(launch, options_, request, device_.warpSize, *trace)
                            : clsim::run(launch, options_, request);
  });
}

SearchRun ScheduleRunner::runPrefix(const SchedulePrefix& prefix, Trace* trace,
                                    const std::optional<Reorderings>& reorderings) const {
  return run(*makeReplayPolicy({prefix.groupOrder, prefix.segments}, makeForwardPolicy()), trace,
             reorderings);
}

SearchRun ScheduleRunner::run(const RunOptions& schedule, Trace* trace) const {
  RunOptions options = withScheduleFrom(options_, schedule);
  if (trace != nullptr || !isLarge())
    return run(*scheduleFactory_.makePolicyFactory(schedule)(), trace,
               hoists_ ? hoists_ : validateReorderings(launch_, options, control_));
  options.threads = 1;
  return runTimed([&](const Launch& launch) { return clsim::run(launch, options, {control_}); });
}

} // namespace clsim
