#include "features/html/run_view_tracer.hpp"

#include "simulator/executable.hpp"
#include "simulator/schedule_factory.hpp"

#include <algorithm>

namespace clsim {
namespace {

using Kind = TraceEvent::Kind;

// These limits keep a report under 5 MB.
constexpr std::uint64_t kMaxCellCount = 3072;
constexpr std::uint64_t kMaxCellsPerBuffer = 1024;
constexpr std::size_t kMaxMapCount = 24;
constexpr std::size_t kMaxGroupCount = 6;
constexpr std::size_t kMaxPictureCount = 4;
constexpr std::uint64_t kPictureSide = 128;
constexpr std::uint32_t kSamplesPerGroup = 16;

std::vector<ItemId> getInvolvedItems(const RunViewInput& input) {
  std::vector<ItemId> items;
  for (const Finding& finding : input.findings)
    for (const Participant& participant : finding.participants)
      items.push_back(participant.item);
  // Any work-item of the group may be the one that misses the barrier, so sample the group.
  for (const Finding& finding : input.findings)
    if (finding.kind == FindingKind::BarrierDivergence && finding.participants.size() == 1) {
      const GroupId group = finding.participants[0].item.group;
      const auto size = static_cast<std::uint32_t>(getVolume(input.launch.range.getGroupSize(group)));
      for (std::uint32_t step = 0; step <= kSamplesPerGroup; ++step)
        items.push_back({group, (size - 1) * step / kSamplesPerGroup});
    }
  const Reorderings reorderings = getSchedulePrefix(input.options).reorderings.value_or(Reorderings{});
  for (const AccessReordering& reordering : reorderings.accesses)
    if (static_cast<std::uint64_t>(reordering.access.item.group) < input.launch.range.getGroupCount())
      items.push_back(reordering.access.item);
  return items;
}

std::set<GroupId> selectDisplayedGroups(const RunViewInput& input, const Timeline& timeline) {
  std::vector<ItemId> items = getInvolvedItems(input);
  for (const auto& [item, lane] : timeline.getLanes())
    items.push_back(item);
  std::set<GroupId> groups;
  for (const ItemId item : items)
    if (groups.size() < kMaxGroupCount)
      groups.insert(item.group);
  return groups;
}

void appendBytes(TracedBytes& bytes, const Value& lane, std::uint64_t size) {
  for (unsigned shift = 0; shift < 8 * size; shift += 8) {
    const bool isUninitialized = (lane.undefinedBits >> shift & 0xFFU) != 0;
    bytes.push_back({static_cast<std::byte>(lane.bits >> shift), isUninitialized,
                     isUninitialized && (lane.origin & origin::kPoison) != 0});
  }
}

} // namespace

RunViewTracer::RunViewTracer(const Launch& launch, const RunViewInput& input)
    : launch_(launch), input_(input), model_(launch.program.getExecutable(launch.kernel).getModel()),
      timeline_(launch.range, getInvolvedItems(input)),
      localMemory_(resolveDeviceModel(launch, input.options).localInit,
                   selectDisplayedGroups(input, timeline_)),
      mapsByObject_(model_.objects.size()) {
  for (const MemoryObject& object : model_.objects) {
    const auto displayView = std::ranges::find(input.buffers, object.name, &BufferView::name);
    layouts_.emplace_back(object, launch,
                          object.parameterIndex && displayView != input.buffers.end() ? &*displayView
                                                                                      : nullptr);
  }
  for (const Finding& finding : input.findings)
    highlighters_.emplace_back(finding, findFocus(finding), timeline_);
  selectMaps();

  if (std::ranges::count(input.findings, FindingKind::DataRace, &Finding::kind) == 0)
    return;
  // The race detector is slow on a large launch, so it runs only if barriers alone cannot determine the
  // ordering.
  usesRaceDetector_ = model_.hasFineGrainedSync || input.options.assumeLockstep ||
                      !model_.sites.getSitesOfType<op::Atomic>().empty() ||
                      !model_.sites.getSitesOfType<op::AsyncCopy>().empty();
  isRace_ = [this](const TraceEvent& earlier, const TraceEvent& later) {
    return (detectorReportedRace_ || !usesRaceDetector_) &&
           isReported(FindingKind::DataRace, *earlier.site, *later.site);
  };
}

CheckSet RunViewTracer::getRequiredChecks() const {
  CheckSet checks = CheckSet::makeNone();
  for (const Finding& finding : input_.findings)
    checks.add(finding.kind);
  // An out-of-bounds access is not performed, but must appear in its lane even if the user disabled the
  // check.
  checks.add(FindingKind::OutOfBounds);
  checks.remove(FindingKind::NotANumber); // It is detected in a separate, unobserved run.
  if (!usesRaceDetector_)
    checks.remove(FindingKind::DataRace);
  return checks;
}

const Allocation* RunViewTracer::findAllocation(ObjectId object) const {
  const std::optional<unsigned> parameter = model_.objects[object].parameterIndex;
  return parameter ? clsim::findAllocation(launch_.arguments[*parameter]) : nullptr;
}

ObjectId RunViewTracer::getCanonicalObject(ObjectId object) const {
  for (ObjectId earlier = 1; earlier < object && findAllocation(object) != nullptr; ++earlier)
    if (findAllocation(earlier) == findAllocation(object))
      return earlier;
  return object;
}

ElementFocus RunViewTracer::findFocus(const Finding& finding) const {
  for (std::size_t id = 1; id < layouts_.size(); ++id)
    if (const auto element = layouts_[id].findElement(finding);
        element && model_.objects[id].space != AddressSpace::Private)
      return {getCanonicalObject(static_cast<ObjectId>(id)), layouts_[id].getElementBytes(*element)};
  return {};
}

void RunViewTracer::selectMaps() {
  // If there are too many objects, those that findings name have priority.
  for (const bool isNamedByFinding : {true, false})
    for (std::size_t id = 1; id < layouts_.size(); ++id)
      if (isNamedByFinding ==
          (std::ranges::count(input_.findings, layouts_[id].getName(), &Finding::variable) > 0))
        mapObject(static_cast<ObjectId>(id));

  std::size_t pictureCount = 0;
  for (MemoryMap& map : maps_) {
    mapsByObject_[getCanonicalObject(map.object)].push_back(&map);
    map.selectCells(getWindowCenters(map), std::min(kMaxCellsPerBuffer, kMaxCellCount / maps_.size()));
    if (map.rowLength != 0 && !map.group && map.layout->getLength() > 64 && pictureCount++ < kMaxPictureCount)
      map.selectPixels(kPictureSide);
  }
}

void RunViewTracer::mapObject(ObjectId object) {
  const ObjectLayout& layout = layouts_[object];
  MemoryMap map{object, &layout, layout.getRowLength(), findAllocation(object)};
  if (model_.objects[object].space == AddressSpace::Local) {
    for (const GroupId group : localMemory_.getTrackedGroups())
      if (maps_.size() < kMaxMapCount)
        maps_.emplace_back(map).group = group;
  } else if (map.allocation != nullptr && maps_.size() < kMaxMapCount) {
    const NDRange& range = launch_.range;
    if (map.rowLength == 0 && range.dimensions > 1 && layout.getLength() == getVolume(range.global))
      map.rowLength = range.global[0];
    maps_.push_back(map);
  }
}

std::vector<std::uint64_t> RunViewTracer::getWindowCenters(const MemoryMap& map) const {
  const ObjectLayout& layout = *map.layout;
  std::vector<std::uint64_t> centers;
  for (const Finding& finding : input_.findings) {
    if (const auto element = layout.findElement(finding))
      centers.push_back(*element);
    else if (finding.variable == layout.getName() && finding.index && layout.getLength() > 0)
      centers.push_back(*finding.index < 0 ? 0 : layout.getLength() - 1);
  }
  for (const DeviceBuffer& device : input_.deviceBuffers)
    if (device.values.name == layout.getName() && !map.group && !device.mismatchIndices.empty())
      centers.push_back(std::min(device.mismatchIndices.front() * device.values.type->size /
                                     device.values.parts.size() / layout.getElementType().size,
                                 layout.getLength() - 1));
  return centers;
}

bool RunViewTracer::isReported(FindingKind kind, const Site& first, const Site& other) const {
  return std::ranges::any_of(input_.findings, [&](const Finding& finding) {
    return finding.kind == kind && hasLocationOnLine(finding, first.getLocation()) &&
           hasLocationOnLine(finding, other.getLocation());
  });
}

void RunViewTracer::onValueTransfer(const Access& access, bool writes, std::span<const Value> lanes) {
  // The runtime does not call onAccess() for constant memory, so call it here to record reads of constant
  // buffers.
  const bool isConstantBufferRead =
      access.space == AddressSpace::Constant && findAllocation(access.pointerObject) != nullptr;
  if (!access.isShared() && !isConstantBufferRead)
    return;
  for (const Value& lane : lanes)
    appendBytes(writes ? access_.values.stored : access_.values.loaded, lane, access.size / lanes.size());
  if (isConstantBufferRead)
    onAccess(access);
}

void RunViewTracer::onAccess(const Access& access) {
  const bool isLocal = access.space == AddressSpace::Local;
  access_.kind = access.isAtomic ? Kind::Atomic : access.isWrite ? Kind::Write : Kind::Read;
  access_.time = ++time_;
  access_.item = access.item;
  access_.site = access.site;
  access_.object = access.object;
  access_.pointerObject = access.pointerObject;
  access_.bytes = access_.fullRange = {access.offset, access.offset + access.size};
  access_.epoch = epochs_[access.item.group][access.getFenceSpace()];
  access_.writes = access.isWrite;
  access_.isDelayedWrite = access.writeDelay != 0;
  if (access.isRead && access.readValue != access.oldValue)
    appendBytes(access_.values.current,
                {access.oldValue.bits, access.oldValue.isDefined ? 0 : ~Word{0}, origin::kPoison},
                std::min<std::uint64_t>(access.size, sizeof(Word)));

  if (isLocal && access.isWrite)
    localMemory_.applyWrite(access_, access.writeDelay);
  for (MemoryMap* map : mapsByObject_[access.object])
    if (!isLocal || map->group == access.item.group)
      updateCells(*map);
  if (timeline_.isTracked(access.item))
    addEvent(access_.restrictTo(access_.bytes));

  for (TracedBytes* bytes : {&access_.values.loaded, &access_.values.stored, &access_.values.current})
    bytes->clear();
  cellAccesses_.clear();
  detectorReportedRace_ = false;
}

void RunViewTracer::updateCells(MemoryMap& map) {
  const ObjectLayout& layout = *map.layout;
  for (std::uint64_t element = layout.getElementIndex(access_.bytes.begin);
       element < layout.getLength() && layout.getElementBytes(element).begin < access_.bytes.end; ++element) {
    const auto found = map.cells.find(element);
    if (found == map.cells.end())
      continue;
    MemoryCell& cell = found->second;
    TraceEvent part = access_.restrictTo(layout.getElementBytes(element));
    cell.hasUninitializedRead |= layout.mergeInitState(part.bytes, part.values.loaded).isUninitialized;
    cellAccesses_.push_back({&map, element, cell.addAccess(std::move(part), isRace_)});
  }
}

void RunViewTracer::addEvent(TraceEvent event) {
  const Timeline::EventWindow& window = timeline_.addEvent(std::move(event));
  for (FindingHighlighter& highlighter : highlighters_)
    highlighter.observeEvent(window, cellAccesses_);
}

void RunViewTracer::addSimpleEvent(Kind kind, ItemId item, const Site* site) {
  if (timeline_.isTracked(item))
    addEvent({.kind = kind, .time = ++time_, .item = item, .site = site});
}

void RunViewTracer::onViolation(ItemId item, const Site& site, FindingKind kind) {
  if (kind == FindingKind::DataRace) {
    detectorReportedRace_ = true;
  } else if (kind == FindingKind::BarrierDivergence) {
    for (FindingHighlighter& highlighter : highlighters_)
      highlighter.handleDivergence(item.group);
  } else if (timeline_.isTracked(item) &&
             (kind == FindingKind::OutOfBounds || isReported(kind, site, site))) {
    addEvent({.kind = Kind::Violation, .time = ++time_, .item = item, .site = &site, .violationKind = kind});
  }
}

void RunViewTracer::onGroupStarted(GroupId group, std::uint32_t slot) {
  localMemory_.startGroup(group, slot);
}

void RunViewTracer::onGroupEnded(GroupId group) {
  localMemory_.endGroup(group);
  epochs_.erase(group);
}

void RunViewTracer::onItemEnded(ItemId item) {
  addSimpleEvent(Kind::End, item, nullptr);
}

void RunViewTracer::onFence(ItemId item, const Site& site, unsigned /*flags*/, MemoryOrder /*order*/,
                            MemoryScope /*scope*/) {
  if (site.is<op::Fence>())
    addSimpleEvent(Kind::Fence, item, &site);
}

void RunViewTracer::onArrival(ItemId item, const Site& site) {
  addSimpleEvent(Kind::Wait, item, &site);
}

void RunViewTracer::onRelease(GroupId group, std::span<const std::uint32_t> items, const Site& site,
                              unsigned flags) {
  for (const FenceSpace space : {LocalMemory, GlobalMemory, ImageMemory})
    if (site.syncScope == SyncScope::WorkGroup && hasFenceFlag(flags, space))
      ++epochs_[group][space];
  ++time_;
  for (const std::uint32_t local : items)
    timeline_.setReleaseTime({group, local}, time_);
}

void RunViewTracer::onSpin(ItemId item, const Site& latch, bool sleeps) {
  addSimpleEvent(sleeps ? Kind::Sleep : Kind::Poll, item, &latch);
}

void RunViewTracer::onPrintf(ItemId item, const Site& site) {
  addSimpleEvent(Kind::Print, item, &site);
}

void RunViewTracer::finish() {
  for (FindingHighlighter& highlighter : highlighters_)
    highlighter.finish();
  timeline_.finish();
  for (MemoryMap& map : maps_)
    if (map.group && !localMemory_.hasStarted(*map.group))
      map.cells.clear();
}

TracedBytes RunViewTracer::getContents(const MemoryMap& map, std::uint64_t element) const {
  const ByteRange range = map.layout->getElementBytes(element);
  if (map.group)
    return localMemory_.getContents(*map.group, map.object, range);
  const Allocation& memory = *map.allocation;
  TracedBytes bytes;
  for (std::uint64_t offset = range.begin; offset < range.end; ++offset)
    bytes.push_back(
        {memory.getBytes()[offset], !memory.isInitialized(offset, 1), memory.hasPoison(offset, 1)});
  return bytes;
}

} // namespace clsim
