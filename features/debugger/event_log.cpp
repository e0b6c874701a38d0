#include "features/debugger/event_log.hpp"

#include "core/symbols.hpp"
#include "runtime/observer.hpp"
#include "simulator/run.hpp"

#include <unordered_map>
#include <utility>

namespace clsim::debugger {
namespace {

using Kind = Event::Kind;

constexpr std::uint64_t kMaxAverageBytesPerEvent = 16;

/// The most recent execution of one source-level access by a work-item.
struct SiteExecution {
  std::uint64_t tick = 0; ///< A logical timestamp, incremented at each access of the run.
  std::uint64_t previousTick = 0;
  std::vector<EventIndex> reads;
};

struct ItemState {
  const Site* currentLineSite = nullptr;
  SiteId currentAccessSite = 0;
  std::unordered_map<SiteId, SiteExecution> executions;
};

class EventLogger final : public Observer {
public:
  EventLogger(EventLog& log, const ObjectTable& objects, const RecordingFilter& filter)
      : log_(log), objects_(objects), filter_(filter) {}

  [[nodiscard]] const std::atomic<bool>& getStopFlag() const { return stopRequested_; }

  void onGroupStarted(GroupId /*group*/, std::uint32_t /*slot*/) override { checkInterrupt(); }

  void onLaunchStarted(const KernelModel& kernel) override { symbols_ = kernel.symbols.get(); }

  void onItemEnded(ItemId item) override {
    if (isRecorded(item))
      addEvent({.kind = Kind::End, .item = item});
    items_.erase(item);
  }

  void onArrival(ItemId item, const Site& site) override {
    if (isRecorded(item))
      addEvent({.kind = Kind::Arrive, .item = item, .site = site.id});
  }

  void onRelease(GroupId group, std::span<const std::uint32_t> locals, const Site& site,
                 unsigned /*flags*/) override {
    for (const std::uint32_t local : locals)
      if (const ItemId item{group, local}; isRecorded(item)) {
        const EventIndex eventIndex = addEvent({.kind = Kind::Release, .item = item, .site = site.id});
        if (site.is<op::Collective>())
          recordAsRead(item, eventIndex);
      }
  }

  void onSpin(ItemId item, const Site& latch, bool /*sleeps*/) override {
    if (isRecorded(item))
      addEvent({.kind = Kind::Poll, .item = item, .site = latch.id});
  }

  void onViolation(ItemId item, const Site& site, FindingKind kind) override {
    if (stopRequested_)
      return;
    if (kind == FindingKind::DataRace && !log_.events.empty())
      if (Event& last = log_.events.back(); last.item == item && last.site == site.id)
        last.isRacy = true;
    const EventIndex eventIndex =
        addEvent({.kind = Kind::Violation, .findingKind = kind, .item = item, .site = site.id});
    if (kind == FindingKind::OutOfBounds && isRecorded(item))
      recordAsRead(item, eventIndex);
  }

  void onValueTransfer(const Access& access, bool writes, std::span<const Value> lanes) override {
    if (stopRequested_ || lanes.empty() ||
        !(isRecorded(access.item) || (writes && access.space == AddressSpace::Global)))
      return;
    const auto offset =
        static_cast<std::uint32_t>(access.offset - objects_[access.pointerObject].storageOffset);
    addAccess(access.item, *access.site, {access.pointerObject, offset, access.size}, writes, lanes);
  }

  void onTrace(ItemId item, const op::Trace& site, std::span<const Value> operands,
               std::uint64_t /*warpStep*/) override {
    if (!isRecorded(item))
      return;
    const Symbols::TracePoint& point = symbols_->tracePoints.at(site.id);
    ItemState& state = items_[item];
    switch (site.kind) {
    case TraceKind::Line:
      return enterLine(item, state, site);
    case TraceKind::Repeat:
      state.currentLineSite = nullptr;
      return;
    case TraceKind::Declare:
      addEvent({.kind = Kind::Declare, .item = item, .site = site.id, .extent = {getVariableObject(point)}});
      return;
    case TraceKind::Access: {
      state.currentAccessSite = site.id;
      SiteExecution& execution = state.executions[site.id];
      execution.previousTick = std::exchange(execution.tick, ++tickCount_);
      execution.reads.clear();
      return;
    }
    case TraceKind::RegisterRead:
    case TraceKind::RegisterWrite:
      return addAccess(item, site,
                       {getVariableObject(point), point.offset,
                        static_cast<std::uint32_t>(site.laneBytes * operands.size())},
                       site.kind == TraceKind::RegisterWrite, operands);
    }
  }

private:
  void checkInterrupt() {
    if (filter_.control.isInterrupted())
      stopRequested_ = true;
  }

  [[nodiscard]] bool isRecorded(ItemId item) const {
    return !stopRequested_ && filter_.includesGroup(item.group);
  }
  [[nodiscard]] ObjectId getVariableObject(const Symbols::TracePoint& point) const {
    return symbols_->variables[point.variable].object;
  }

  EventIndex addEvent(Event event) {
    event.firstByteIndex = log_.bytes.size();
    event.firstDependencyIndex = log_.dependencies.size();
    log_.events.push_back(event);
    if (log_.events.size() >= filter_.maxEventCount ||
        log_.bytes.size() >= kMaxAverageBytesPerEvent * filter_.maxEventCount)
      stopRequested_ = true;
    checkInterrupt();
    return log_.events.size() - 1;
  }

  /// Logs a Line event, unless `site` continues the current line of the same call.
  void enterLine(ItemId item, ItemState& state, const Site& site) {
    Event event{.kind = Kind::Line, .item = item, .site = site.id};
    if (const Site* previousSite = std::exchange(state.currentLineSite, &site)) {
      const ScopeId call = symbols_->tracePoints.at(site.id).frames.front().functionScope;
      const std::vector<Symbols::Frame>& frames = symbols_->tracePoints.at(previousSite->id).frames;
      for (std::size_t depth = 0; depth < frames.size(); ++depth)
        if (frames[depth].functionScope == call &&
            previousSite->stack[depth].where.line == site.getLocation().line) {
          if (depth == 0)
            return;
          event.isReturnFromCall = true;
        }
    }
    addEvent(event);
  }

  void recordAsRead(ItemId item, EventIndex eventIndex) {
    ItemState& state = items_[item];
    state.executions[state.currentAccessSite].reads.push_back(eventIndex);
  }

  void addAccess(ItemId item, const Site& site, const Extent& extent, bool writes,
                 std::span<const Value> lanes) {
    const EventIndex eventIndex = addEvent(
        {.kind = writes ? Kind::Write : Kind::Read, .item = item, .site = site.id, .extent = extent});
    const std::size_t laneBytes = extent.size / lanes.size();
    for (const Value& lane : lanes)
      for (unsigned shift = 0; shift < 8 * laneBytes; shift += 8)
        log_.bytes.push_back(
            {static_cast<std::uint8_t>(lane.bits >> shift), (lane.undefinedBits >> shift & 0xFFU) == 0});
    if (!filter_.includesGroup(item.group))
      return;
    if (item.local == kAsyncCopyItem)
      addCopyDependency(eventIndex);
    else if (writes)
      addDependencies(items_[item]);
    else
      recordAsRead(item, eventIndex);
  }

  /// An asynchronous copy writes each element immediately after reading it, so the write depends on the last
  /// read.
  void addCopyDependency(EventIndex eventIndex) {
    if (log_.events[eventIndex].kind == Kind::Read)
      lastCopyRead_ = eventIndex;
    else if (lastCopyRead_)
      log_.dependencies.push_back(*std::exchange(lastCopyRead_, std::nullopt));
  }

  void addDependencies(ItemState& state) {
    const auto point = symbols_->tracePoints.find(state.currentAccessSite);
    if (point == symbols_->tracePoints.end())
      return;
    const std::uint64_t previousTick = state.executions[state.currentAccessSite].previousTick;
    // Skip reads older than this write's previous execution: they are in an arm of `?:` that was not taken
    // this time.
    for (const SiteId dependency : point->second.sourceSites)
      if (const SiteExecution& execution = state.executions[dependency]; execution.tick > previousTick)
        log_.dependencies.insert(log_.dependencies.end(), execution.reads.begin(), execution.reads.end());
  }

  EventLog& log_;
  const ObjectTable& objects_;
  const RecordingFilter& filter_;
  const Symbols* symbols_ = nullptr;
  std::map<ItemId, ItemState> items_;
  std::uint64_t tickCount_ = 0;
  std::optional<EventIndex> lastCopyRead_;
  std::atomic<bool> stopRequested_ = false;
};

} // namespace

EventLog recordEvents(const Launch& launch, const ObjectTable& objects, const RunOptions& options,
                      const RecordingFilter& filter) {
  EventLog log;
  EventLogger logger(log, objects, filter);
  const std::array<Observer*, 1> observers = {&logger};
  const Launch copy = launch.clone();
  log.result = run(copy, options,
                   {.control = {&logger.getStopFlag(), filter.control.onProgress}, .observers = observers});
  log.isTruncated = logger.getStopFlag();
  return log;
}

} // namespace clsim::debugger
