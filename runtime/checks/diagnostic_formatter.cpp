#include "runtime/checks/diagnostic_formatter.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace clsim {
namespace {

constexpr std::size_t kMaxListedRanges = 8;

bool isPointerParameter(const LaunchContext& launch, const MemoryObject& object) {
  return object.parameterIndex &&
         launch.kernel.signature.parameters[*object.parameterIndex].kind == Parameter::Kind::Pointer;
}

} // namespace

std::string DiagnosticFormatter::formatId(const Size3& id) const {
  return formatCoordinates(id, launch.range.dimensions);
}

std::string DiagnosticFormatter::formatItem(ItemId id) const {
  return id.local == kAsyncCopyItem ? "the asynchronous copy"
                                    : "work-item " + formatId(launch.range.getGlobalId(id));
}

std::string DiagnosticFormatter::formatGroup(GroupId id) const {
  return "group " + formatId(launch.range.getGroupCoordinates(id));
}

std::string DiagnosticFormatter::formatItemInGroup(ItemId id) const {
  return launch.range.getGroupCount() == 1 ? formatItem(id)
                                           : fmt::format("{} in {}", formatItem(id), formatGroup(id.group));
}

std::string DiagnosticFormatter::formatIdList(const ItemSet& set) const {
  std::vector<std::pair<Size3, Size3>> ranges;
  bool hasMore = false;
  set.forEach([&](ItemId member) {
    if (hasMore)
      return;
    const Size3 id = launch.range.getGlobalId(member);
    if (launch.range.dimensions == 1 && !ranges.empty() && ranges.back().second[0] + 1 == id[0])
      ranges.back().second = id;
    else if (ranges.size() < (launch.range.dimensions == 1 ? kMaxListedRanges : kMaxListedRanges / 2))
      ranges.emplace_back(id, id);
    else
      hasMore = true;
  });
  std::string text;
  for (const auto& [first, last] : ranges) {
    text += (text.empty() ? "" : ", ") + formatId(first);
    if (first != last)
      text += (first[0] + 1 == last[0] ? ", " : "-") + formatId(last);
  }
  return hasMore ? text + ", ..." : text;
}

std::string DiagnosticFormatter::formatItems(const ItemSet& set) const {
  return (set.size() == 1 ? "work-item " : "work-items ") + formatIdList(set);
}

std::string DiagnosticFormatter::describeIdPattern(const ItemSet& set) const {
  const std::uint64_t groupCount = launch.range.getGroupCount();
  const std::uint64_t groupSize = getVolume(launch.range.local);
  if (groupCount == 1 || groupSize == 1)
    return "";
  bool onlyFirst = true;
  bool onlyLast = true;
  bool inLastGroup = true;
  set.forEach([&](ItemId member) {
    onlyFirst = onlyFirst && member.local == 0;
    onlyLast = onlyLast && member.local + 1 == groupSize;
    inLastGroup = inLastGroup && static_cast<std::uint64_t>(member.group) + 1 == groupCount;
  });
  if (set.getGroupCount() == groupCount && (onlyFirst || onlyLast))
    return fmt::format(", the {} of each work-group", onlyFirst ? "first" : "last");
  return inLastGroup ? fmt::format(", {}in the last work-group", set.size() == 1 ? "" : "all ") : "";
}

std::string DiagnosticFormatter::describeAffectedItems(const ItemSet& set) const {
  const std::uint64_t itemCount = getVolume(launch.range.global);
  if (set.size() == itemCount)
    return itemCount == 1 ? "this happens in the only work-item"
                          : fmt::format("this happens in all {} work-items", itemCount);
  return fmt::format("this happens in {} of {} work-items{}: global id{} {}", set.size(), itemCount,
                     describeIdPattern(set), set.size() == 1 ? "" : "s", formatIdList(set));
}

const MemoryObject& DiagnosticFormatter::getObject(ObjectId id) const {
  static const MemoryObject kSvmObject{.name = "shared virtual memory",
                                       .space = AddressSpace::Global,
                                       .type = makeArrayType(makeScalarType(Scalar::UChar), 0)};
  return id < launch.kernel.objects.size() ? launch.kernel.objects[id] : kSvmObject;
}

std::string DiagnosticFormatter::getVariableKey(ObjectId id) const {
  return getObject(id).name + ':' + std::to_string(getObject(id).declaration.line);
}

std::uint64_t DiagnosticFormatter::getElementBytes(ObjectId id) const {
  const DataType& type = *getObject(id).type;
  const bool isArray = type.kind == DataType::Kind::Array && !isPointerParameter(launch, getObject(id));
  return std::max<std::uint64_t>(isArray ? type.element->size : type.size, 1);
}

std::uint64_t DiagnosticFormatter::getBufferOffset(ObjectId id) const {
  const std::optional<unsigned> parameter = getObject(id).parameterIndex;
  const auto* buffer = parameter ? std::get_if<BufferArgument>(&launch.arguments[*parameter]) : nullptr;
  return buffer != nullptr ? buffer->offset : 0;
}

std::string DiagnosticFormatter::formatElement(ObjectId id, std::int64_t offset, std::uint64_t size) const {
  const MemoryObject& description = getObject(id);
  const Argument* argument =
      description.parameterIndex ? &launch.arguments[*description.parameterIndex] : nullptr;
  if (const auto* image = std::get_if<ImageArgument>(argument); image != nullptr && offset >= 0) {
    const ImageLayout& layout = image->layout;
    const std::uint64_t slice = layout.depth > 1 ? offset / layout.slicePitch : 0;
    const std::uint64_t sliceOffset = offset - slice * layout.slicePitch;
    const std::uint64_t row = layout.height > 1 ? sliceOffset / layout.rowPitch : 0;
    return fmt::format("{}({}{}{})", description.name,
                       (sliceOffset - row * layout.rowPitch) / std::max<std::uint64_t>(size, 1),
                       layout.height > 1 ? fmt::format(", {}", row) : "",
                       layout.depth > 1 ? fmt::format(", {}", slice) : "");
  }
  const bool isOutside = offset < 0 || static_cast<std::uint64_t>(offset) >= description.type->size;
  if (isPointerParameter(launch, description))
    return description.name + getMemberPath(*makeArrayType(description.type, 0), offset, size);
  if (isOutside && description.type->kind != DataType::Kind::Array)
    return fmt::format("(&{}){}", description.name,
                       getMemberPath(*makeArrayType(description.type, 0), offset, size));
  return description.name + getMemberPath(*description.type, offset, size);
}

void DiagnosticFormatter::setElement(Finding& finding, ObjectId id, std::int64_t offset,
                                     std::uint64_t size) const {
  const auto stride = static_cast<std::int64_t>(getElementBytes(id));
  finding.variable = getObject(id).name;
  finding.element = formatElement(id, offset, size);
  finding.accessed = {id, offset, size};
  if (finding.element.find('[') != std::string::npos)
    finding.index = offset / stride - (offset % stride < 0 ? 1 : 0);
}

Participant DiagnosticFormatter::makeParticipant(ItemId id, std::string action, const Site& site) const {
  const ItemId member{id.group, id.local == kAsyncCopyItem ? 0 : id.local};
  return {member,
          launch.range.getGlobalId(member),
          launch.range.getLocalId(member),
          launch.range.getGroupCoordinates(id.group),
          std::move(action),
          site.stack};
}

const Site* DiagnosticFormatter::findNearestBarrier(const Site& site) const {
  const Site* best = nullptr;
  const auto getRank = [&](const Site& barrier) {
    return barrier.position < site.position ? std::pair(0, site.position - barrier.position)
                                            : std::pair(1, barrier.position);
  };
  for (const Site& other : launch.kernel.sites)
    if (other.is<op::Barrier>() && other.syncScope == SyncScope::WorkGroup &&
        (best == nullptr || getRank(other) < getRank(*best)))
      best = &other;
  return best;
}

std::string quoteExpression(const Site& site, std::string_view fallback) {
  return site.text.empty() ? std::string(fallback) : fmt::format("'{}'", site.text);
}

std::string getSyncPointName(const Site& site) {
  if (!site.is<op::Barrier>())
    return fmt::format("call of '{}'", site.name);
  return site.syncScope == SyncScope::WorkGroup ? "barrier" : "sub-group barrier";
}

void addLocation(Finding& finding, const SourceRange& range) {
  if (std::ranges::find(finding.locations, range) == finding.locations.end())
    finding.locations.push_back(range);
}

void addNote(Finding& finding, std::string text) {
  finding.notes.push_back({Note::Kind::Note, std::move(text)});
}

void addNoteAt(Finding& finding, std::string text, const SourceRange& range, std::string label) {
  addNote(finding, std::move(text));
  if (range.line != 0)
    finding.notes.back().source = Label{range, std::move(label)};
}

void addHelp(Finding& finding, std::string text) {
  finding.notes.push_back({Note::Kind::Help, std::move(text)});
}

Finding makeFindingAt(FindingKind kind, const Site& site, std::uint64_t count, std::string message,
                      std::string label) {
  return {.kind = kind,
          .severity = getKindInfo(kind).severity,
          .count = count,
          .message = std::move(message),
          .locations = {site.getLocation()},
          .labels = {{site.getLocation(), std::move(label)}}};
}

} // namespace clsim
