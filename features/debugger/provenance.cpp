// Implements `why`: prints the data dependencies of a value as a tree of writes and reads.

#include "features/debugger/views.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <fmt/core.h>

namespace clsim::debugger {
namespace {

using Kind = Event::Kind;

constexpr unsigned kMaxValueCount = 60;

class ProvenancePrinter {
public:
  ProvenancePrinter(const Recording& recording, unsigned maxDepth)
      : recording_(recording), objects_(recording.getObjects()), maxDepth_(maxDepth) {}

  std::string explain(const FrameContext& context, const Extent& extent) && {
    const MemoryLocation location = objects_.locate(context.item, extent);
    addValue(0, extent, recording_.makeMemoryReader(location, context.eventIndex), "");
    addReachingWrites(0, context.item, extent, context.eventIndex);
    if (isTruncated_)
      text_ += "The chain is truncated: 'why/N' follows N writes back, and 'watch' with 'reverse-continue' "
               "visits each.\n";
    return std::move(text_);
  }

private:
  void addLine(unsigned indent, const std::string& line) { text_ += std::string(indent, ' ') + line + "\n"; }

  void addValue(unsigned level, const Extent& extent, const ScalarReader& value, std::string_view suffix) {
    ++valueCount_;
    addLine(4 * level, fmt::format("{} = {}{}", objects_.formatName(extent),
                                   objects_.formatValue(*objects_.getType(extent), value), suffix));
  }

  /// Returns the index of the memory state that `read` observed. Under weak memory it can precede later
  /// writes.
  [[nodiscard]] EventIndex findObservedEventIndex(EventIndex read) const {
    const MemoryLocation location = recording_.getLocation(read);
    EventIndex eventIndex = read;
    for (std::uint64_t byte = 0; byte < location.size; ++byte)
      while (const std::optional<EventIndex> write = recording_.findLastWrite(location, byte, eventIndex)) {
        if (*write == 0 ||
            recording_.getMemoryByte(location, byte, eventIndex) == recording_.getAccessByte(read, byte))
          break;
        eventIndex = *write - 1;
      }
    return eventIndex;
  }

  /// Clang stores the initializer of an array as an unnamed constant.
  [[nodiscard]] bool isLiteral(ObjectId object) const {
    return objects_[object].space == AddressSpace::Constant &&
           recording_.getKernel().objects[object].declaration.line == 0;
  }

  void addDependency(unsigned level, EventIndex dependency) {
    const Event& event = recording_[dependency];
    const Site& site = recording_.getSite(dependency);
    if (event.kind == Kind::Violation)
      return addLine(4 * level, fmt::format("{} is out of bounds, and reads as 0", quote(site.text)));
    if (event.kind == Kind::Release)
      return addLine(4 * level,
                     fmt::format("the result of {}, which depends on other work-items", quote(site.name)));
    if (isLiteral(event.extent.object))
      return addLine(4 * level, "a constant in the source");
    const EventIndex observedIndex = findObservedEventIndex(dependency);
    if (site.is<op::ImageRead>())
      addLine(4 * level, fmt::format("the pixel at byte {} of {}", event.extent.offset,
                                     quote(objects_[event.extent.object].name)));
    else
      addValue(level, event.extent, recording_.makeAccessReader(dependency),
               observedIndex != dependency ? " (stale: a newer write was not yet visible)"
               : event.isRacy              ? " (this read is in a data race)"
                                           : "");
    addReachingWrites(level, event.item, event.extent, observedIndex);
  }

  void addReachingWrites(unsigned level, ItemId item, const Extent& extent, EventIndex eventIndex) {
    const MemoryLocation location = objects_.locate(item, extent);
    const std::vector<bool> padding = computePaddingMask(*objects_.getType(extent));
    std::set<std::optional<EventIndex>> writes;
    bool isHostInitialized = true;
    for (std::uint64_t byte = 0; byte < extent.size && writes.size() < kMaxValueCount; ++byte) {
      const std::optional<EventIndex> write = recording_.findLastWrite(location, byte, eventIndex);
      if (!write && byte < padding.size() && padding[byte])
        continue;
      writes.insert(write);
      isHostInitialized =
          isHostInitialized && (write || recording_.getMemoryByte(location, byte, eventIndex).isInitialized);
    }
    isTruncated_ = isTruncated_ || writes.size() >= kMaxValueCount;
    for (const std::optional<EventIndex>& write : writes)
      if (write)
        addWrite(level, *write, writes.size() > 1);
      else
        addLine(4 * level + 2, (writes.size() > 1 ? "in part " : "") +
                                   describeInitialValue(item, extent, isHostInitialized));
  }

  [[nodiscard]] std::string describeInitialValue(ItemId item, const Extent& extent,
                                                 bool isInitialized) const {
    const NDRange& range = recording_.getRange();
    if (isInitialized)
      return "as it was before the launch";
    if (objects_[extent.object].space != AddressSpace::Local)
      return "uninitialized: nothing had written it";
    return fmt::format("uninitialized: nothing had written it in group {}'s copy",
                       formatId(range, range.getGroupCoordinates(item.group)));
  }

  void addWrite(unsigned level, EventIndex write, bool isOneOfSeveral) {
    const Event& event = recording_[write];
    const unsigned indent = 4 * level + 2;
    const std::string part = isOneOfSeveral ? objects_.formatName(event.extent) + " " : "";
    if (!recording_.findLineEvent(event.item, write) &&
        objects_[event.extent.object].space == AddressSpace::Private)
      return addLine(indent, part + "passed to the kernel");
    const bool isNew = printedWrites_.insert(write).second;
    const SourceRange location = getStatementLocation(write);
    addLine(indent,
            fmt::format(
                "{}written by {} on {}{}: {}", part, formatItemName(recording_.getRange(), event.item),
                formatLineReference(recording_, location), event.isRacy ? ", in a data race" : "",
                isNew ? trim(findSourceLine(recording_.getSources(), location).value_or("")) : "see above"));
    if (isNew && !recording_.getFilter().includesGroup(event.item.group))
      addLine(indent + 2, "(what its group read was not recorded)");
    std::set<std::tuple<Kind, ObjectId, std::uint32_t, std::uint32_t>> visitedReads;
    for (const EventIndex dependency :
         isNew ? recording_.getDependencies(write) : std::vector<EventIndex>{}) {
      if (level + 1 >= maxDepth_ || valueCount_ >= kMaxValueCount) {
        isTruncated_ = true;
        return addLine(indent + 2, "...");
      }
      // `x * x` reads one private value twice; print it once.
      const Extent& extent = recording_[dependency].extent;
      if (visitedReads.emplace(recording_[dependency].kind, extent.object, extent.offset, extent.size)
              .second ||
          objects_.find(extent.object) == nullptr || objects_[extent.object].space != AddressSpace::Private)
        addDependency(level + 1, dependency);
    }
  }

  /// Returns the statement that performs `write`. A parameter is written by the call, although its site is in
  /// the callee.
  [[nodiscard]] SourceRange getStatementLocation(EventIndex write) const {
    const Event& event = recording_[write];
    const CallStack& stack = recording_.getSite(write).stack;
    const std::optional<EventIndex> line = recording_.findLineEvent(event.item, write);
    return line && recording_.getSite(*line).stack.size() < stack.size() ? stack[1].where : stack[0].where;
  }

  const Recording& recording_;
  const ObjectTable& objects_;
  unsigned maxDepth_;
  std::set<EventIndex> printedWrites_;
  unsigned valueCount_ = 0;
  bool isTruncated_ = false;
  std::string text_;
};

} // namespace

std::string explainValue(const Recording& recording, const FrameContext& context, const Extent& extent,
                         unsigned maxDepth) {
  return ProvenancePrinter(recording, maxDepth).explain(context, extent);
}

} // namespace clsim::debugger
