#include "runtime/object_table.hpp"

#include "core/pointer.hpp"
#include "runtime/fast_path.hpp"

#include <algorithm>
#include <cassert>
#include <cstring>

namespace clsim {

static_assert(fast::kUndoPageShift == Storage::kPageShift);

/// The alignment of `long16`.
constexpr std::uint64_t kLargestAlignment = 128;

ObjectTable::ObjectTable(const LaunchContext& launch, const ExecutionRequest& request)
    : launch_(launch), request_(request), shadowConfigs_(request.shadowConfigs),
      speculation_(request.speculation),
      hasRaceShadow_(request.watched != nullptr ||
                     (request.usesRaceFilter() && launch.options.checks.contains(FindingKind::DataRace))),
      groupNumbers_(hasRaceShadow_ ? GroupNumberRange::reserveRange(launch.range.getGroupCount())
                                   : GroupNumberRange{0, 1}),
      bindings_(launch.kernel.objects.size() + launch.sharedVirtualMemory.size()), inputs_(input::kArguments),
      slots_(launch.getSlotCount()) {
  assert(groupNumbers_.first != 0 && "group number 0 marks an unused shadow word");
  const std::vector<MemoryObject>& objects = launch.kernel.objects;
  for (std::size_t id = 1; id < objects.size(); ++id) {
    bindings_[id] = {
        .space = objects[id].space, .owner = static_cast<ObjectId>(id), .size = objects[id].size};
    if (objects[id].space == AddressSpace::Local)
      localObjects_.push_back(static_cast<ObjectId>(id));
  }
  for (std::size_t i = 0; i < launch.programVariables.size(); ++i)
    bindings_[i + 1].storage = &launch.programVariables[i]->getStorage();
  for (std::size_t i = 0; i < launch.sharedVirtualMemory.size(); ++i)
    bindings_[objects.size() + i] = {.space = AddressSpace::Global,
                                     .storage = &launch.sharedVirtualMemory[i]->getStorage(),
                                     .size = launch.sharedVirtualMemory[i]->size()};

  const NDRange& range = launch.range;
  for (const auto& [first, sizes] : {std::pair(input::kGlobalSize, range.global),
                                     {input::kEnqueuedLocalSize, range.local},
                                     {input::kGroupCount, range.getGroupCounts()},
                                     {input::kGlobalOffset, range.offset}})
    std::ranges::copy(sizes, inputs_.begin() + first);
  inputs_[input::kDimensions] = range.dimensions;
  inputs_[input::kSubGroupSize] = launch.device.subGroupSize;
  bindArguments();
  mergeAliasedObjects();
  for (std::size_t id = 1; id < bindings_.size(); ++id)
    if (bindings_[id].shadowWords != nullptr && bindings_[id].owner == id)
      watchRequestedWords(static_cast<ObjectId>(id), 0);
}

// Shadow words outlive the execution and a watched word never expires, so the watches must be cleared.
ObjectTable::~ObjectTable() {
  for (ShadowWord* shadowWord : watchedGlobalWords_)
    *shadowWord = 0;
  for (const SlotMemory& slot : slots_)
    for (const auto& [object, shadowWords] : slot.watchedWords)
      for (ShadowWord* shadowWord : shadowWords)
        *shadowWord = 0;
}

void ObjectTable::watchRange(ObjectId owner, std::uint32_t slot, std::uint64_t offset, std::uint64_t size) {
  const Binding& binding = bindings_[owner];
  const bool isLocal = binding.space == AddressSpace::Local;
  ShadowWord* shadowWords = isLocal ? slots_[slot].regions[owner].shadowWords : binding.shadowWords;
  const std::uint64_t end =
      std::min(offset + size, (isLocal ? slots_[slot].locals[owner].get() : binding.storage)->size());
  const unsigned shift = shadowConfigs_[owner].granuleShift;
  for (std::uint64_t granule = offset >> shift; shadowWords != nullptr && granule << shift < end; ++granule)
    if (!shadow_word::isWatched(std::exchange(shadowWords[granule], shadow_word::kWatched)))
      (isLocal ? slots_[slot].watchedWords[owner] : watchedGlobalWords_).push_back(&shadowWords[granule]);
}

void ObjectTable::updateLocalWatches(const GroupState& group) {
  for (const auto& [object, shadowWords] : slots_[group.slot].watchedWords) {
    const ShadowWord watchValue = request_.watched->containsEpoch(object, group.epochs[LocalMemory])
                                      ? shadow_word::kWatched
                                      : shadow_word::makeWriteWatch(group.phases[LocalMemory]);
    for (ShadowWord* shadowWord : shadowWords)
      *shadowWord = watchValue;
  }
}

void ObjectTable::watchRequestedWords(ObjectId owner, std::uint32_t slot) {
  if (request_.watched == nullptr)
    return;
  request_.watched->forEachWord(
      owner, [&](std::uint64_t offset) { watchRange(owner, slot, offset, RaceCandidateSet::kWordBytes); });
  for (const auto& [object, offset] : request_.writeLogRequest->offsets)
    if (object == owner)
      watchRange(owner, slot, offset, 1);
}

void ObjectTable::refreshAllRegions() {
  for (SlotMemory& slot : slots_)
    for (std::size_t object = 0; object < slot.regions.size(); ++object)
      slot.regions[object] = makeRegion(static_cast<ObjectId>(object), slot);
}

void ObjectTable::bindArguments() {
  for (std::size_t i = 0; i < launch_.arguments.size(); ++i) {
    const Parameter& parameter = launch_.kernel.signature.parameters[i];
    const ObjectId object = launch_.kernel.parameterObjects[i];
    const auto* value = std::get_if<ValueArgument>(&launch_.arguments[i]);
    if (value == nullptr || object != 0) {
      inputs_.push_back(bindArgument(object, parameter, launch_.arguments[i]));
      continue;
    }
    const unsigned bytes = getScalarInfo(parameter.type->scalar).bytes;
    for (std::uint64_t lane = 0; lane < parameter.type->count; ++lane)
      inputs_.push_back(fast::loadBits(&value->bytes[lane * bytes], bytes));
  }
}

Word ObjectTable::bindArgument(ObjectId object, const Parameter& parameter, const Argument& argument) {
  Binding& binding = bindings_[object];
  if (const auto* sampler = std::get_if<Sampler>(&argument))
    return sampler->toBits();
  if (const auto* svmArgument = std::get_if<SvmArgument>(&argument))
    return reinterpret_cast<std::uintptr_t>(svmArgument->address);
  if (const auto* buffer = std::get_if<BufferArgument>(&argument))
    return bindBuffer(object, *buffer);
  if (const auto* image = std::get_if<ImageArgument>(&argument)) {
    bindBuffer(object, image->pixels);
    binding.image = &image->layout;
    if (binding.access == AccessMode::ReadWrite)
      binding.access = parameter.imageAccess;
    shadowConfigs_[object].mayBeWritten = parameter.imageAccess != AccessMode::ReadOnly;
  } else if (const auto* local = std::get_if<LocalArgument>(&argument)) {
    binding.size = local->bytes.value_or(0);
    binding.isAutoSized = !local->bytes;
  } else {
    const std::vector<std::byte>& bytes = std::get<ValueArgument>(argument).bytes;
    binding.storage =
        structArguments_
            .emplace_back(std::make_unique<Storage>(bytes.size(), Storage::InitialState::Initialized))
            .get();
    binding.size = bytes.size();
    std::ranges::copy(bytes, binding.storage->data());
  }
  return makePointer(object);
}

Word ObjectTable::bindBuffer(ObjectId object, const BufferArgument& buffer) {
  if (!buffer.memory)
    return 0;
  Binding& binding = bindings_[object];
  binding.storage = &buffer.memory->getStorage();
  binding.start = buffer.offset;
  binding.isAutoSized = buffer.memory->isAutoSized();
  binding.size = binding.isAutoSized ? 0 : buffer.getByteCount();
  binding.access = buffer.access;
  if (binding.isAutoSized)
    shadowConfigs_[object].capacity = buffer.memory->size();
  // A buffer that is passed to two parameters must give equal pointers.
  for (ObjectId earlier = 1; earlier < object; ++earlier) {
    const Binding& other = bindings_[earlier];
    if (other.storage == binding.storage && other.image == nullptr &&
        std::tie(other.space, other.start, other.size, other.access) ==
            std::tie(binding.space, binding.start, binding.size, binding.access))
      return makePointer(earlier);
  }
  return makePointer(object);
}

/// Gives all objects that share an allocation one owner, ShadowConfig and race shadow.
void ObjectTable::mergeAliasedObjects() {
  std::map<const Storage*, ObjectId> owners;
  for (std::size_t id = 1; id < bindings_.size(); ++id) {
    Binding& binding = bindings_[id];
    if (binding.storage == nullptr)
      continue;
    binding.owner = owners.try_emplace(binding.storage, static_cast<ObjectId>(id)).first->second;
    ShadowConfig& ownerConfig = shadowConfigs_[binding.owner];
    const auto needsRaceShadow = [&](const TraceRequest& traceRequest) {
      return traceRequest.storage == binding.storage && traceRequest.depth == TraceRequest::Depth::AllReads;
    };
    ownerConfig.mayBeWritten = ownerConfig.mayBeWritten || shadowConfigs_[id].mayBeWritten ||
                               std::ranges::any_of(launch_.traceRequests, needsRaceShadow);
    ownerConfig.granuleShift = std::min(ownerConfig.granuleShift, shadowConfigs_[id].granuleShift);
    bool& isOnlyImage = bindings_[binding.owner].isOnlyImage;
    isOnlyImage = binding.image != nullptr && (binding.owner == id || isOnlyImage);
  }
  const auto lock =
      speculation_ != nullptr ? std::unique_lock(speculation_->storageLock) : std::unique_lock<std::mutex>();
  for (Binding& binding : bindings_) {
    if (binding.storage == nullptr || !hasRaceShadow_ || !shadowConfigs_[binding.owner].mayBeWritten)
      continue;
    const unsigned shift = shadowConfigs_[binding.owner].granuleShift;
    assert(std::uint64_t{1} << shift <= kLargestAlignment &&
           "a fast-path region must start at a granule boundary");
    binding.shadowWords = binding.storage->getShadowWords(
        shift, groupNumbers_.generation, speculation_ != nullptr ? speculation_->workerIndex : 0);
    if (speculation_ != nullptr)
      footprints_.try_emplace(
          binding.owner,
          Footprint{binding.storage, binding.shadowWords, shadow_word::makePhase(groupNumbers_.first, 0),
                    shift, std::vector<std::uint8_t>((binding.storage->size() >> Storage::kPageShift) + 1)});
  }
}

void ObjectTable::prepareWrite(ObjectId object, std::uint64_t offset, std::uint64_t size) {
  Binding& binding = bindings_[object];
  binding.isWritten = true;
  if (speculation_ == nullptr)
    return binding.storage->savePages(offset, size);
  const std::scoped_lock lock(speculation_->storageLock);
  binding.storage->savePages(offset, size);
  for (std::uint64_t page = offset >> Storage::kPageShift; page << Storage::kPageShift < offset + size;
       ++page)
    footprints_.at(binding.owner).writtenPages[page] = 1;
}

std::vector<bool> ObjectTable::getWrittenObjects() const {
  std::vector<bool> result(size());
  for (const Binding& binding : bindings_)
    if (binding.isWritten)
      result[binding.owner] = true;
  for (std::size_t id = 0; id < size(); ++id)
    result[id] = result[bindings_[id].owner];
  return result;
}

TouchedBytes ObjectTable::computeTouchedBytes(const TraceRequest& traceRequest) const {
  assert(request_.raceChecking == RaceChecking::Filter && "watched shadow words do not record access modes");
  const auto binding = std::ranges::find(bindings_, traceRequest.storage, &Binding::storage);
  if (binding == bindings_.end() || binding->shadowWords == nullptr)
    return {};
  TouchedBytes bytes{.includesReads = traceRequest.depth != TraceRequest::Depth::Writes};
  const std::uint8_t* writtenPages = speculation_ != nullptr
                                         ? footprints_.at(binding->owner).writtenPages.data()
                                         : binding->storage->getSavedPageFlags();
  constexpr std::uint64_t kPageBytes = std::uint64_t{1} << Storage::kPageShift;
  const std::uint64_t size = binding->storage->size();
  for (std::uint64_t pageOffset = 0; pageOffset < size; pageOffset += kPageBytes)
    if (bytes.includesReads || writtenPages[pageOffset / kPageBytes] != 0)
      bytes.addFromShadow(binding->shadowWords, shadowConfigs_[binding->owner].granuleShift,
                          shadow_word::makePhase(groupNumbers_.first, 0),
                          {pageOffset, std::min(pageOffset + kPageBytes, size)});
  return bytes;
}

std::vector<Footprint> ObjectTable::takeFootprints() {
  std::vector<Footprint> footprints;
  footprints.reserve(footprints_.size());
  for (auto& [owner, footprint] : footprints_)
    footprints.push_back(std::move(footprint));
  return footprints;
}

Region ObjectTable::makeRegion(ObjectId object, SlotMemory& slot) {
  const Binding& binding = bindings_[object];
  const ShadowConfig& config = shadowConfigs_[binding.owner];
  const bool isLocal = binding.space == AddressSpace::Local;
  Storage* storage = isLocal ? slot.locals[object].get() : binding.storage;
  if (storage == nullptr)
    return {.isShared = object == 0};
  const bool isShared = binding.space != AddressSpace::Constant;
  // The fast path checks alignment relative to the start of the object, and cannot return stale values.
  if (binding.start % kLargestAlignment != 0 ||
      (launch_.device.memory == MemoryRule::Weak && !isLocal && isShared && config.mayBeWritten))
    return {.isShared = isShared};

  const bool isWriteLogged = request_.writeLogRequest != nullptr &&
                             request_.writeLogRequest->groups.contains({binding.owner, slot.group});
  const bool mayWrite =
      (isLocal || (config.mayBeWritten && isShared && binding.access != AccessMode::ReadOnly)) &&
      !isWriteLogged;
  const std::uint64_t readLimit = binding.access == AccessMode::WriteOnly ? 0 : binding.size;
  ShadowWord* shadowWords = isLocal && hasRaceShadow_
                                ? storage->getShadowWords(config.granuleShift, groupNumbers_.generation)
                                : binding.shadowWords;
  return {
      .data = storage->data() + binding.start,
      .initShadow = storage->getInitShadow() != nullptr ? storage->getInitShadow() + binding.start : nullptr,
      .shadowWords = shadowWords != nullptr ? shadowWords + (binding.start >> config.granuleShift) : nullptr,
      .savedPages = isLocal || !mayWrite      ? nullptr
                    : speculation_ != nullptr ? footprints_.at(binding.owner).writtenPages.data()
                                              : storage->getSavedPageFlags(),
      .minLiveWord = shadow_word::makePhase(groupNumbers_.first, 0),
      .readLimit = readLimit,
      .writeLimit = mayWrite ? binding.size : 0,
      // Race diagnostics mention the atomics that the kernel used, which only the slow path records.
      .atomicLimit = mayWrite && request_.raceChecking == RaceChecking::Filter ? readLimit : 0,
      .readOnlyLimit = shadowWords == nullptr ? readLimit : 0,
      .start = static_cast<std::uint32_t>(binding.start),
      .kind = {config.granuleShift, !isLocal},
      .isShared = isShared};
}

void ObjectTable::resetLocal(Storage& storage, std::uint64_t size) const {
  if (launch_.device.localInit == LocalInit::Stale) {
    std::uint8_t* hasConcreteValue = storage.ensureConcreteShadow();
    for (std::uint64_t i = 0; i < size; ++i)
      hasConcreteValue[i] |= storage.getInitShadow()[i];
  } else {
    std::memset(storage.data(), 0, size);
    if (storage.getConcreteShadow() != nullptr)
      std::memset(storage.getConcreteShadow(), launch_.device.localInit == LocalInit::Zero ? 1 : 0, size);
  }
  std::memset(storage.getInitShadow(), 0, size);
}

void ObjectTable::startGroup(GroupId group, std::uint32_t slot) {
  SlotMemory& memory = slots_[slot];
  memory.group = group;
  const bool wasLoggingWrites = memory.logsWrites;
  memory.logsWrites =
      request_.writeLogRequest != nullptr && std::ranges::any_of(localObjects_, [&](ObjectId object) {
        return request_.writeLogRequest->groups.contains({object, group});
      });
  if (!memory.regions.empty()) {
    assert(memory.regions.size() == launch_.kernel.objects.size() &&
           "the fast path indexes regions by object id");
    for (const ObjectId object : localObjects_)
      resetLocal(*memory.locals[object], bindings_[object].size);
    if (memory.logsWrites || wasLoggingWrites)
      for (std::size_t object = 0; object < memory.regions.size(); ++object)
        refreshRegion(static_cast<ObjectId>(object), slot);
    return;
  }
  memory.locals.resize(localObjects_.empty() ? 0 : localObjects_.back() + 1);
  for (const ObjectId object : localObjects_) {
    const std::uint64_t size =
        bindings_[object].isAutoSized ? shadowConfigs_[object].capacity : bindings_[object].size;
    memory.locals[object] = std::make_unique<Storage>(size, Storage::InitialState::Uninitialized);
    assert((size == 0 || memory.locals[object]->getInitShadow() != nullptr) &&
           "the fast path assumes that local memory has an init shadow");
    if (launch_.device.localInit == LocalInit::Zero)
      std::memset(memory.locals[object]->ensureConcreteShadow(), 1, size);
  }
  memory.regions.reserve(launch_.kernel.objects.size());
  for (std::size_t object = 0; object < launch_.kernel.objects.size(); ++object)
    memory.regions.push_back(makeRegion(static_cast<ObjectId>(object), memory));
  for (const ObjectId object : localObjects_)
    watchRequestedWords(object, slot);
}

ObjectId ObjectTable::findSvmObject(Word address) const {
  ObjectId onePastEndObject = 0;
  for (std::size_t id = launch_.kernel.objects.size(); id < bindings_.size(); ++id) {
    const Word offset = address - reinterpret_cast<std::uintptr_t>(bindings_[id].storage->data());
    if (offset < bindings_[id].size)
      return static_cast<ObjectId>(id);
    if (offset == bindings_[id].size)
      onePastEndObject = static_cast<ObjectId>(id);
  }
  return onePastEndObject;
}

} // namespace clsim
