#include "features/debugger/recording.hpp"

#include "clsim/error.hpp"
#include "simulator/executable.hpp"

#include <algorithm>
#include <ranges>

namespace clsim::debugger {
namespace {

using Kind = Event::Kind;

constexpr std::uint64_t kGranuleBytes = 8;
/// A pseudo-granule for a declaration, which resets every byte of its variable.
constexpr std::uint64_t kEveryGranule = 0xFFFFFFFF;

std::pair<std::uint64_t, std::uint64_t> makeWriteKey(const MemoryLocation& location, std::uint64_t granule,
                                                     EventIndex eventIndex) {
  return {static_cast<std::uint64_t>(location.owner.group) << 32U | location.owner.local << 16U |
              location.storage,
          granule << 32U | eventIndex};
}

Launch withTracing(Launch launch) {
  launch.program = launch.program.withInstrumentation(Instrumentation::Tracing);
  return launch;
}

ScalarReader makeScalarReader(std::function<LoggedByte(std::uint64_t)> readByte) {
  return [readByte = std::move(readByte)](std::uint64_t offset, Scalar scalar) {
    ScalarValue number{scalar};
    for (std::uint64_t i = 0; i < getScalarInfo(scalar).bytes; ++i) {
      const LoggedByte byte = readByte(offset + i);
      number.bits |= Word{byte.value} << 8 * i;
      number.poison = number.poison || !byte.isInitialized;
    }
    return number;
  };
}

} // namespace

Recording::Recording(const Launch& launch, const RunOptions& options, RecordingFilter filter)
    : launch_(withTracing(launch.clone())), kernel_(launch_.program.getExecutable(launch_.kernel).getModel()),
      objects_(launch_, kernel_), filter_(std::move(filter)),
      log_(recordEvents(launch_, objects_, options, filter_)) {
  if (std::ranges::none_of(log_.events, [](const Event& event) { return event.kind == Kind::Line; }))
    throw InputError("no line of the kernel ran in the work-groups that were recorded");
  for (EventIndex eventIndex = 0; eventIndex <= getLastIndex(); ++eventIndex) {
    const Event& event = log_.events[eventIndex];
    if (filter_.includesGroup(event.item.group))
      eventsByItem_[event.item].push_back(eventIndex);
    if (event.kind == Kind::Declare)
      writeKeys_.push_back(makeWriteKey(getLocation(eventIndex), kEveryGranule, eventIndex));
    if (event.kind != Kind::Write)
      continue;
    const MemoryLocation location = getLocation(eventIndex);
    for (std::uint64_t granule = location.offset / kGranuleBytes;
         granule * kGranuleBytes < location.offset + location.size; ++granule)
      writeKeys_.push_back(makeWriteKey(location, granule, eventIndex));
  }
  std::ranges::sort(writeKeys_);
}

MemoryLocation Recording::getLocation(EventIndex access) const {
  return objects_.locate(log_.events[access].item, log_.events[access].extent);
}

const std::vector<Symbols::Frame>& Recording::getFrames(EventIndex lineEvent) const {
  return getSymbols().tracePoints.at(log_.events[lineEvent].site).frames;
}

std::vector<EventIndex> Recording::getDependencies(EventIndex write) const {
  std::vector<EventIndex> dependencies(
      log_.dependencies.begin() + log_.events[write].firstDependencyIndex,
      write == getLastIndex() ? log_.dependencies.end()
                              : log_.dependencies.begin() + log_.events[write + 1].firstDependencyIndex);
  std::ranges::sort(dependencies);
  return dependencies;
}

std::span<const EventIndex> Recording::getItemEvents(ItemId item, EventIndex lastIndex) const {
  const auto found = eventsByItem_.find(item);
  if (found == eventsByItem_.end())
    return {};
  return {found->second.begin(), std::ranges::upper_bound(found->second, lastIndex)};
}

std::optional<EventIndex> Recording::findLineEvent(ItemId item, EventIndex eventIndex) const {
  for (const EventIndex earlier : std::views::reverse(getItemEvents(item, eventIndex)))
    if (log_.events[earlier].kind == Kind::Line)
      return earlier;
  return std::nullopt;
}

std::optional<EventIndex> Recording::findLastWrite(const MemoryLocation& location, std::uint64_t byte,
                                                   EventIndex eventIndex) const {
  const MemoryLocation target{location.owner, location.storage, location.offset + byte, 1};
  const auto findLatestWrite = [&](std::uint64_t granule) -> std::optional<EventIndex> {
    const WriteKey first = makeWriteKey(target, granule, 0);
    for (auto after = std::ranges::upper_bound(writeKeys_, makeWriteKey(target, granule, eventIndex));
         after != writeKeys_.begin() && after[-1] >= first; --after)
      if (const auto found = static_cast<EventIndex>(after[-1].second);
          granule == kEveryGranule || getLocation(found).overlaps(target))
        return found;
    return std::nullopt;
  };
  const std::optional<EventIndex> write = findLatestWrite(target.offset / kGranuleBytes);
  return findLatestWrite(kEveryGranule) > write ? std::nullopt : write;
}

LoggedByte Recording::getMemoryByte(const MemoryLocation& location, std::uint64_t byte,
                                    EventIndex eventIndex) const {
  const std::uint64_t offset = location.offset + byte;
  if (const std::optional<EventIndex> write = findLastWrite(location, byte, eventIndex))
    return getAccessByte(*write, offset - getLocation(*write).offset);
  const DebugObject& object = objects_[location.storage];
  if (offset >= object.initialBytes.size())
    return {};
  return {std::to_integer<std::uint8_t>(object.initialBytes[offset]),
          object.allocation == nullptr || object.allocation->isInitialized(offset, 1)};
}

LoggedByte Recording::getAccessByte(EventIndex access, std::uint64_t byte) const {
  const Event& event = log_.events[access];
  return byte < event.extent.size ? log_.bytes[event.firstByteIndex + byte] : LoggedByte{};
}

ScalarReader Recording::makeMemoryReader(const MemoryLocation& location, EventIndex eventIndex) const {
  return makeScalarReader(
      [this, location, eventIndex](std::uint64_t byte) { return getMemoryByte(location, byte, eventIndex); });
}

ScalarReader Recording::makeAccessReader(EventIndex access) const {
  return makeScalarReader([this, access](std::uint64_t byte) { return getAccessByte(access, byte); });
}

} // namespace clsim::debugger
