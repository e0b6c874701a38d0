#include "simulator/schedule_factory.hpp"

#include "clsim/error.hpp"
#include "scheduler/pct_policy.hpp"
#include "scheduler/policies.hpp"
#include "simulator/profiling_run.hpp"

#include <string>

#include <fmt/core.h>

namespace clsim {
namespace {

void validateSchedulePrefix(const SchedulePrefix& prefix, const NDRange& range, std::uint32_t warpSize) {
  const auto checkId = [](const char* noun, std::uint64_t id, std::uint64_t count, const char* owner) {
    if (id >= count)
      throw InputError(fmt::format("the choices are for another launch: they name {} {}, and {} has only {}",
                                   noun, id, owner, count));
  };
  for (const GroupId group : prefix.groupOrder)
    checkId("group", static_cast<std::uint64_t>(group), range.getGroupCount(), "this launch");
  for (const ScheduleSegment& segment : prefix.segments) {
    checkId("group", static_cast<std::uint64_t>(segment.warp.group), range.getGroupCount(), "this launch");
    checkId(warpSize == 1 ? "work-item" : "warp", segment.warp.index,
            (getVolume(range.local) + warpSize - 1) / warpSize, "a group");
  }
  for (const AccessReordering& reordering : prefix.reorderings.value_or(Reorderings{}).accesses) {
    checkId("group", static_cast<std::uint64_t>(reordering.access.item.group), range.getGroupCount(),
            "this launch");
    checkId("work-item", reordering.access.item.local, getVolume(range.local), "a group");
  }
}

} // namespace

SchedulePrefix getSchedulePrefix(const RunOptions& options) {
  return options.choices.empty() ? SchedulePrefix{} : parseSchedulePrefix(options.choices);
}

const std::shared_ptr<const ProfilingRun>& ScheduleFactory::getProfilingRun(const RunOptions& options) const {
  const std::scoped_lock lock(mutex_);
  if (!profilingRun_)
    profilingRun_ = std::make_shared<ProfilingRun>(makeProfilingRun(launch_, options));
  return profilingRun_;
}

PolicyFactory ScheduleFactory::makeBasePolicyFactory(const RunOptions& options) const {
  const std::uint64_t seed = options.seed;
  switch (resolveDeviceModel(options).schedule) {
  case Schedule::Forward:
    break;
  case Schedule::Reverse:
    return makeReversePolicy;
  case Schedule::RoundRobin:
    return makeRoundRobinPolicy;
  case Schedule::Random:
    return [seed] { return makeRandomPolicy(seed); };
  case Schedule::Pct:
    return [seed, depth = options.pctDepth, stepCount = getProfilingRun(options)->stepCount] {
      return makePctPolicy(seed, depth, stepCount);
    };
  case Schedule::Adversarial:
    return [seed, profile = getProfilingRun(options)] {
      return makeAdversarialPolicy({profile, &profile->delayPoints}, seed);
    };
  }
  return makeForwardPolicy;
}

PolicyFactory ScheduleFactory::makePolicyFactory(const RunOptions& options) const {
  SchedulePrefix prefix = getSchedulePrefix(options);
  if (prefix.empty())
    return makeBasePolicyFactory(options);
  validateSchedulePrefix(prefix, launch_.range, resolveDeviceModel(launch_, options).warpSize);
  return [prefix = std::move(prefix), makeFallback = makeBasePolicyFactory(options)] {
    return makeReplayPolicy(prefix, makeFallback());
  };
}

PolicyFactory resolveSchedule(const Launch& launch, const RunOptions& options) {
  return ScheduleFactory(launch).makePolicyFactory(options);
}

} // namespace clsim
