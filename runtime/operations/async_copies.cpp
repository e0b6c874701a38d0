#include "runtime/operations/async_copies.hpp"

#include "runtime/checks/copy_violations.hpp"
#include "runtime/checks/uninitialized.hpp"

#include <algorithm>

namespace clsim {
namespace {

/// Bounds the work for a huge count: a copy stops after this many invalid elements, and a wait reads at most
/// this many events.
constexpr std::uint64_t kMaxInvalidElementCount = 1024;

constexpr op::AsyncCopy::Operands<std::string_view> kArgumentNames = {"destination", "source", "count",
                                                                      "stride", "event"};

} // namespace

void AsyncCopies::reportArgumentMismatch(const Site& site, ItemId item, std::string_view argument) {
  const AsyncCopyViolation violation{
      {FindingKind::AsyncCopy, &site}, AsyncCopyViolation::Error::DifferentArguments, argument};
  reporter_.report(item, violation, violation.getKey());
}

void AsyncCopies::copyElements(WorkItem& item, const op::AsyncCopy::Operands<Value>& operands,
                               CopyInFlight& copy) {
  const op::AsyncCopy& site = *copy.site;
  const auto resolveElement = [&](CopyInFlight::Endpoint& endpoint, const Value& base, std::uint64_t element,
                                  AccessIntent intent) {
    std::optional<ResolvedAccess> target =
        memory_.resolveAccess(item, site, {base, {element * endpoint.stride}}, site.getByteCount(), intent);
    if (target)
      target->access.item.local = kAsyncCopyItem;
    if (target && element == 0)
      endpoint = {target->access.object, target->access.offset, endpoint.stride};
    return target;
  };
  std::array<Value, 16> storage;
  const std::span element = std::span(storage).first(site.laneCount);
  for (std::uint64_t i = 0, invalidCount = 0; i < copy.count && invalidCount < kMaxInvalidElementCount; ++i) {
    std::ranges::fill(element, Value{});
    std::optional<ResolvedAccess> source =
        resolveElement(copy.source, operands.source, i, AccessIntent::Read);
    if (source)
      memory_.read(item, *source, getScalarInfo(site.type).bytes, element);
    std::optional<ResolvedAccess> destination =
        resolveElement(copy.destination, operands.destination, i, AccessIntent::Write);
    if (destination)
      memory_.write(item, *destination, getScalarInfo(site.type).bytes, element);
    invalidCount += source && destination ? 0 : 1;
  }
}

void AsyncCopies::startCopy(const op::AsyncCopy& site, std::span<Lane* const> lanes) {
  WorkItem& item = getWorkItem(*lanes.front());
  const auto operands = unpackOperands<op::AsyncCopy>(item.syncOperands);
  const Word event = operands.event.bits != 0 ? operands.event.bits : ++item.group->lastEvent;
  static const auto kNames = packOperands<op::AsyncCopy, std::string_view>(kArgumentNames);
  for (const Lane* lane : lanes) {
    const WorkItem& other = getWorkItem(*lane);
    *other.syncResults = {.bits = event};
    const std::span arguments(other.syncOperands, kNames.size());
    const auto differing = std::ranges::mismatch(arguments, std::span(item.syncOperands, kNames.size()), {},
                                                 &Value::bits, &Value::bits)
                               .in1;
    if (differing != arguments.end())
      reportArgumentMismatch(site, other.id, kNames[differing - arguments.begin()]);
  }

  if (!requireDefined(reporter_, item.id, site, operands.count, ValueUse::Address) ||
      !requireDefined(reporter_, item.id, site, operands.stride, ValueUse::Address) ||
      operands.count.bits == 0)
    return;
  if (operands.stride.bits == 0) {
    const AsyncCopyViolation violation{{FindingKind::AsyncCopy, &site},
                                       AsyncCopyViolation::Error::ZeroStride};
    reporter_.report(item.id, violation, violation.getKey());
  }
  const std::uint64_t bytes = site.getByteCount();
  const std::uint64_t globalStride = std::max<Word>(operands.stride.bits * bytes, bytes);
  const bool isToLocal = site.space == AddressSpace::Local;
  CopyInFlight copy{.site = &site,
                    .event = event,
                    .count = operands.count.bits,
                    .startTime = ordering_.onCopyStarted(item.id.group),
                    .source = {.stride = isToLocal ? globalStride : bytes},
                    .destination = {.stride = isToLocal ? bytes : globalStride}};
  copyElements(item, operands, copy);
  inFlight_.add(item.id.group, copy);
}

/// Reads the event list of `item` into `events_`.
void AsyncCopies::readEvents(WorkItem& item, const op::WaitEvents& site) {
  const auto [count, list] = unpackOperands<op::WaitEvents>(item.syncOperands);
  events_.clear();
  for (std::int64_t i = 0; i < std::min<std::int64_t>(signExtend(count.bits, 4), kMaxInvalidElementCount);
       ++i) {
    Value event;
    memory_.read(item, site, {list, {i * sizeof(Word)}}, sizeof(Word), {&event, 1});
    if (event.undefinedBits != 0 && variant_ == CodeVariant::AssumeDefined)
      control_.bailOut(BailoutReason::NeedsDefinednessTracking);
    requireDefined(reporter_, item.id, site, event, ValueUse::Branch);
    events_.insert(event.bits);
  }
}

void AsyncCopies::waitForEvents(const op::WaitEvents& site, std::span<Lane* const> lanes) {
  const auto getEventCount = [](const Lane& lane) {
    return unpackOperands<op::WaitEvents>(getWorkItem(lane).syncOperands).count.bits;
  };
  allEvents_.clear();
  for (const Lane* lane : lanes) {
    WorkItem& item = getWorkItem(*lane);
    readEvents(item, site);
    if (lane == lanes.front())
      firstEvents_ = events_;
    if (getEventCount(*lane) != getEventCount(*lanes.front()))
      reportArgumentMismatch(site, item.id, "number of events");
    else if (events_ != firstEvents_)
      reportArgumentMismatch(site, item.id, "event");
    allEvents_.merge(events_);
  }
  // Complete every event that any work-item waited for, so that a mismatch gives only one finding.
  const GroupId group = lanes.front()->group->id;
  for (const Word event : allEvents_)
    for (const CopyInFlight& copy : inFlight_.completeEvent(group, event))
      ordering_.onCopyEnded(group, copy.startTime);
}

} // namespace clsim
