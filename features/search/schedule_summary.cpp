#include "features/search/schedule_summary.hpp"

#include "core/format.hpp"
#include "core/kernel_model.hpp"
#include "core/text.hpp"
#include "features/search/reordering_diagnostics.hpp"
#include "features/search/run_names.hpp"
#include "features/search/synthesis/synthesize.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

namespace clsim {
namespace {

constexpr std::size_t kMaxListedSegments = 12;
constexpr std::size_t kMaxListedReads = 6;
/// Scanning back from each read is quadratic, so only the start of a long run is described.
constexpr std::size_t kMaxScannedAccesses = 20'000;

class ScheduleSummarizer {
public:
  ScheduleSummarizer(const ScheduleRunner& runner, const RunOptions& schedule)
      : runner_(runner), schedule_(schedule), names_(runner),
        device_(resolveDeviceModel(runner.getLaunch(), schedule)), range_(runner.getLaunch().range),
        prefix_(getSchedulePrefix(schedule)),
        hasPrefix_(!prefix_.groupOrder.empty() || !prefix_.segments.empty()), log_(trace_.log.emplace()) {
    runner.run(schedule, &trace_);
  }

  std::vector<std::string> summarize(bool fpContract) {
    describeDevice();
    if (fpContract)
      summary_.emplace_back("the compiler fuses 'a * b + c' into one operation, with one rounding");
    const bool isWide =
        getVolume(range_.global) >= kWideLaunchItemCount && device_.localInit != LocalInit::Stale;
    if (trace_.isComplete() && hasPrefix_ && !isWide)
      describeSegments();
    else
      describePolicy();
    if (prefix_.reorderings)
      describeReorderedAccesses();
    if (isWide)
      std::ranges::move(summarizeRaces(runner_, log_), std::back_inserter(summary_));
    else
      describeReads();
    return std::move(summary_);
  }

private:
  void describeDevice() {
    const std::uint64_t size = getVolume(range_.local);
    const std::string items = size == 1 ? "one work-item" : formatCount(size, "work-item");
    summary_.push_back(range_.getGroupCount() == 1
                           ? "one group of " + items
                           : fmt::format("{} groups of {}", range_.getGroupCount(), items));
    if (device_.warpSize > 1 && size > 1)
      summary_.push_back(
          fmt::format("warps of {} run in lock-step: all lanes read before any writes", device_.warpSize));
    if (runner_.hasQueuedGroups())
      summary_.push_back(device_.residentGroups == 1
                             ? "the device holds one group at a time"
                             : fmt::format("the device holds {} groups at a time", device_.residentGroups));
    if (device_.barriers == BarrierRule::Counting)
      summary_.emplace_back(
          "a barrier counts arrivals at whichever barrier, and does not wait for work-items "
          "that have ended");
    if (device_.localInit != LocalInit::Poison)
      summary_.emplace_back(device_.localInit == LocalInit::Zero
                                ? "local memory starts as zeros"
                                : "local memory is not cleared between groups");
    if (device_.memory == MemoryRule::Weak && !prefix_.reorderings)
      summary_.emplace_back("a group keeps reading its cached value, whatever other groups write");
  }

  void describeReorderedAccesses() {
    ReorderingDescription description = describeReorderings(runner_, schedule_, log_);
    std::ranges::transform(description.events, std::back_inserter(summary_), &Label::text);
    if (!description.fixSuggestion.empty())
      summary_.push_back(std::move(description.fixSuggestion));
  }

  void describePolicy() {
    const char* warpNoun = names_.getWarpNoun();
    if (hasPrefix_ || device_.schedule > Schedule::RoundRobin)
      summary_.push_back(fmt::format("the {}s are interleaved as the replay's schedule says", warpNoun));
    else if (device_.schedule == Schedule::RoundRobin)
      summary_.push_back(fmt::format("the {}s take turns, one access each", warpNoun));
    else
      summary_.push_back(fmt::format("the {}s run one after another from the {}, each as far as it can",
                                     warpNoun, device_.schedule == Schedule::Forward ? "lowest" : "highest"));
  }

  [[nodiscard]] std::string formatElement(const AccessEvent& access) const {
    return RunNameFormatter::formatName(trace_.kernel->objects[access.object], access.offset, access.size);
  }

  void describeSegments() {
    std::vector<std::string> segments;
    std::uint64_t accessCount = 0;
    for (StepIndex step = 0; step < trace_.steps.size(); ++step) {
      const ScheduleStep& scheduleStep = trace_.steps[step];
      const std::span<const AccessEvent> accesses = trace_.getAccesses(step);
      accessCount += accesses.empty() ? 0 : 1;
      if (step + 1 < trace_.steps.size() && trace_.steps[step + 1].warp == scheduleStep.warp)
        continue;
      segments.push_back(names_.formatName(scheduleStep.warp));
      if (scheduleStep.staysReady && !accesses.empty())
        segments.back() += fmt::format(" (for {} access{}, up to line {})", accessCount,
                                       accessCount == 1 ? "" : "es", accesses[0].site->getLocation().line);
      accessCount = 0;
    }
    summary_.push_back("they run in this order: " + (segments.size() > kMaxListedSegments
                                                         ? formatList(segments, kMaxListedSegments)
                                                         : join(segments, ", ")));
  }

  [[nodiscard]] bool hasBarrierBetween(const AccessEvent& first, const AccessEvent& second) const {
    return first.item.group == second.item.group &&
           std::ranges::any_of(trace_.barrierReleases, [&](const BarrierRelease& release) {
             return release.group == first.item.group && release.nextStep > first.step &&
                    release.nextStep <= second.step;
           });
  }

  /// Describes `read` if it returned local memory written by an earlier group in the same slot. Otherwise
  /// returns an empty string.
  [[nodiscard]] std::string describeStaleLocalRead(const AccessEvent& read, std::size_t index) const {
    if (!read.isLocal || device_.localInit != LocalInit::Stale ||
        trace_.findLastWrite(read, index) != nullptr)
      return {};
    const auto readerStart = std::ranges::find(trace_.starts, read.item.group, &GroupStart::group);
    for (auto start = readerStart; start-- != trace_.starts.begin();) {
      AccessEvent probe = read;
      probe.item.group = start->group;
      if (const AccessEvent* write =
              start->slot == readerStart->slot ? trace_.findLastWrite(probe, index) : nullptr)
        return fmt::format("{} ran after {} and read its stale local memory in '{}'",
                           RunNameFormatter::formatName(read.item.group),
                           RunNameFormatter::formatName(write->item.group), formatElement(read));
    }
    return {};
  }

  /// Describes `read` if it is uninitialized or races with the write that precedes it. Otherwise returns an
  /// empty string.
  [[nodiscard]] std::string describeRead(const AccessEvent& read, std::size_t index) const {
    const AccessEvent* write = trace_.findLastWrite(read, index);
    if (write == nullptr && read.isLocal)
      return fmt::format("{} read '{}' on line {}, which was uninitialized", names_.formatName(read.item),
                         formatElement(read), read.site->getLocation().line);
    if (write == nullptr || write->item == read.item || (write->isAtomic && read.isAtomic) ||
        hasBarrierBetween(*write, read))
      return {};
    const bool isStale =
        write->offset == read.offset && write->size == read.size && write->value != read.value;
    return fmt::format("{} read {}'{}' on line {} after {} had written it on line {}",
                       names_.formatName(read.item), isStale ? "an old value of " : "", formatElement(read),
                       read.site->getLocation().line, names_.formatName(write->item),
                       write->site->getLocation().line);
  }

  /// Describes the notable reads. Reads of stale local memory come first, since they are the least expected.
  void describeReads() {
    std::vector<std::string> events;
    std::set<std::string> described;
    std::ptrdiff_t staleReadCount = 0;
    for (std::size_t index = 0; index < std::min(trace_.accesses.size(), kMaxScannedAccesses); ++index)
      if (const AccessEvent& access = trace_.accesses[index];
          access.reads && !(index < log_.accesses.size() && log_.accesses[index].isReordered())) {
        const std::string staleRead = describeStaleLocalRead(access, index);
        const std::string event = staleRead.empty() ? describeRead(access, index) : staleRead;
        if (!event.empty() && described.insert(event).second)
          events.insert(staleRead.empty() ? events.end() : events.begin() + staleReadCount++, event);
      }
    std::copy_n(events.begin(), std::min(events.size(), kMaxListedReads), std::back_inserter(summary_));
    if (events.size() > kMaxListedReads)
      summary_.push_back("and " + formatCount(events.size() - kMaxListedReads, "more such read"));
  }

  const ScheduleRunner& runner_;
  const RunOptions& schedule_;
  RunNameFormatter names_;
  DeviceModel device_;
  const NDRange& range_;
  SchedulePrefix prefix_;
  bool hasPrefix_;
  Trace trace_;
  const AccessLog& log_;
  std::vector<std::string> summary_;
};

} // namespace

std::vector<std::string> summarizeSchedule(const ScheduleRunner& runner, const RunOptions& schedule,
                                           bool fpContract) {
  return ScheduleSummarizer(runner, schedule).summarize(fpContract);
}

} // namespace clsim
