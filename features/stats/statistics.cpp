#include "features/stats/statistics.hpp"

#include "features/stats/memory_requests.hpp"
#include "features/stats/operation_counter.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace clsim {

Statistics measureStatistics(const Launch& initialLaunch, RunOptions options, const RunControl& control) {
  Statistics statistics;
  if (const DeviceModel device = resolveDeviceModel(initialLaunch, options); device.warpSize > 1) {
    statistics.warpSize = device.warpSize;
  } else {
    options.warp = statistics.warpSize;
    options.choices.clear(); // The schedule prefix refers to single work-items, not warps.
  }
  options.checks = CheckSet::makeNone();

  Launch launch = initialLaunch.clone();
  launch.program = launch.program.withInstrumentation(Instrumentation::Counting);
  SiteStatistics sites;
  MemoryRequestCounter requestCounter(sites);
  OperationCounter operationCounter(sites, statistics.warpSize);
  const RunResult result =
      run(launch, options,
          {.control = control, .observers = std::array<Observer*, 2>{&requestCounter, &operationCounter}});
  requestCounter.flushStep();
  statistics.isComplete = result.status == RunStatus::Completed;
  statistics.isInterrupted = result.status == RunStatus::Interrupted;
  for (const auto& [location, line] : sites.lines)
    statistics.lines.push_back(line);
  return statistics;
}

} // namespace clsim
