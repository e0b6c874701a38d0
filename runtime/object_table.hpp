#pragma once

// Maps the object ids in a kernel's pointers to memory and shadow memory.

#include "core/image.hpp"
#include "memory-model/storage.hpp"
#include "runtime/execution.hpp"
#include "runtime/work_item.hpp"

#include <memory>
#include <optional>
#include <vector>

namespace clsim {

/// The memory that an object id refers to in one launch.
struct Binding {
  AddressSpace space = AddressSpace::Private;
  Storage* storage =
      nullptr; ///< Null for object 0, private objects and local objects, which each slot stores separately.
  ObjectId owner = 0;      ///< The lowest object id that is bound to `storage`.
  std::uint64_t start = 0; ///< The offset of the object within `storage`.
  std::uint64_t size = 0;
  AccessMode access = AccessMode::ReadWrite;
  bool isAutoSized = false; ///< If so, `size` is the size used so far.
  bool isWritten = false;
  bool isOnlyImage = false; ///< Whether all objects that share `storage` are images.
  ShadowWord* shadowWords = nullptr;
  const ImageLayout* image = nullptr;
};

/// The local memory of one resident group, and its fast-path regions for all objects.
struct SlotMemory {
  GroupId group{};
  bool logsWrites = false; ///< Whether the WriteLogRequest selects this group.
  std::vector<Region> regions;
  std::vector<std::unique_ptr<Storage>> locals;              ///< Indexed by object id.
  std::map<ObjectId, std::vector<ShadowWord*>> watchedWords; ///< The watched shadow words of `locals`.
};

/// Binds a launch's objects to memory, and keeps the fast path's regions consistent with those bindings.
class ObjectTable {
public:
  ObjectTable(const LaunchContext& launch, const ExecutionRequest& request);
  ~ObjectTable();
  ObjectTable(const ObjectTable&) = delete;
  ObjectTable& operator=(const ObjectTable&) = delete;

  [[nodiscard]] std::size_t size() const { return bindings_.size(); }
  [[nodiscard]] const Binding& operator[](ObjectId object) const { return bindings_[object]; }
  [[nodiscard]] Binding& operator[](ObjectId object) { return bindings_[object]; }
  /// Returns the kernel's inputs, indexed by the constants in namespace input. Only those that are constant
  /// for the launch are set.
  [[nodiscard]] const std::vector<Word>& getInputs() const { return inputs_; }
  [[nodiscard]] std::uint64_t getFirstGroupNumber() const { return groupNumbers_.first; }

  /// Allocates or resets the local memory of `slot` for `group`.
  void startGroup(GroupId group, std::uint32_t slot);
  [[nodiscard]] SlotMemory& getSlotMemory(std::uint32_t slot) { return slots_[slot]; }

  /// Saves `size` bytes at `offset` in the allocation of the global `object` to its undo log.
  void prepareWrite(ObjectId object, std::uint64_t offset, std::uint64_t size);
  /// Returns, for each object id, whether the kernel wrote to its storage.
  [[nodiscard]] std::vector<bool> getWrittenObjects() const;
  [[nodiscard]] TouchedBytes computeTouchedBytes(const TraceRequest& traceRequest) const;
  /// Moves out the footprint of each buffer that the kernel may write. Call at the end of a speculative
  /// execution.
  [[nodiscard]] std::vector<Footprint> takeFootprints();

  /// Returns the shared virtual memory object that contains `address` or ends at it, or 0 if there is none.
  [[nodiscard]] ObjectId findSvmObject(Word address) const;
  /// Forces all later accesses to a byte range of the allocation of `owner` onto the slow path.
  void watchRange(ObjectId owner, std::uint32_t slot, std::uint64_t offset, std::uint64_t size);
  /// Updates the watched shadow words of local memory when `group` enters an epoch. Reads of them use the
  /// fast path in epochs that have no race candidate.
  void updateLocalWatches(const GroupState& group);
  /// Rebuilds the regions of every slot. Call after a buffer gets an init shadow.
  void refreshAllRegions();
  /// Rebuilds the region of `object` in `slot` after the object has grown. Other slots are updated when they
  /// take the slow path.
  void refreshRegion(ObjectId object, std::uint32_t slot) {
    if (object < slots_[slot].regions.size())
      slots_[slot].regions[object] = makeRegion(object, slots_[slot]);
  }

private:
  void bindArguments();
  Word bindArgument(ObjectId object, const Parameter& parameter, const Argument& argument);
  Word bindBuffer(ObjectId object, const BufferArgument& buffer);
  void mergeAliasedObjects();
  void watchRequestedWords(ObjectId owner, std::uint32_t slot);
  [[nodiscard]] Region makeRegion(ObjectId object, SlotMemory& slot);
  void resetLocal(Storage& storage, std::uint64_t size) const;

  const LaunchContext& launch_;
  const ExecutionRequest& request_;
  std::vector<ShadowConfig>& shadowConfigs_;
  Speculation* speculation_;
  std::map<ObjectId, Footprint> footprints_; ///< Keyed by Binding::owner.
  bool hasRaceShadow_;
  std::vector<ShadowWord*> watchedGlobalWords_;
  GroupNumberRange groupNumbers_;
  std::vector<Binding> bindings_;
  std::vector<Word> inputs_;
  std::vector<std::unique_ptr<Storage>> structArguments_;
  std::vector<ObjectId> localObjects_;
  std::vector<SlotMemory> slots_;
};

} // namespace clsim
