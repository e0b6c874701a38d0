#pragma once

#include "core/symbols.hpp"
#include "features/debugger/event_log.hpp"

#include <optional>

namespace clsim::debugger {

/// The event log of one run, recorded before the first command, with indices for queries. Commands only read
/// it, so they cannot change the schedule and can move in either direction.
class Recording {
public:
  /// Runs a copy of `launch`, which must have no auto-sized buffer. Throws the same exceptions as run().
  Recording(const Launch& launch, const RunOptions& options, RecordingFilter filter = {});
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  [[nodiscard]] const NDRange& getRange() const { return launch_.range; }
  [[nodiscard]] const SourceFiles& getSources() const { return launch_.program.getSources(); }
  [[nodiscard]] const KernelModel& getKernel() const { return kernel_; }
  [[nodiscard]] const Symbols& getSymbols() const { return *kernel_.symbols; }
  [[nodiscard]] const ObjectTable& getObjects() const { return objects_; }
  [[nodiscard]] const RecordingFilter& getFilter() const { return filter_; }
  [[nodiscard]] const RunResult& getResult() const { return log_.result; }
  [[nodiscard]] bool isTruncated() const { return log_.isTruncated; }

  [[nodiscard]] EventIndex getLastIndex() const { return log_.events.size() - 1; }
  [[nodiscard]] const Event& operator[](EventIndex eventIndex) const { return log_.events[eventIndex]; }
  [[nodiscard]] const Site& getSite(EventIndex eventIndex) const {
    return kernel_.sites[log_.events[eventIndex].site];
  }
  /// Returns the memory that the read or write event `access` touches.
  [[nodiscard]] MemoryLocation getLocation(EventIndex access) const;
  /// Returns the stack frames at `lineEvent`, innermost first.
  [[nodiscard]] const std::vector<Symbols::Frame>& getFrames(EventIndex lineEvent) const;
  /// Returns the reads that the value of `write` was computed from, in execution order.
  [[nodiscard]] std::vector<EventIndex> getDependencies(EventIndex write) const;

  /// Returns the events of `item` up to and including `lastIndex`.
  [[nodiscard]] std::span<const EventIndex> getItemEvents(ItemId item, EventIndex lastIndex) const;
  /// Returns the last Line event of `item` at or before `eventIndex`; nullopt if it has not started.
  [[nodiscard]] std::optional<EventIndex> findLineEvent(ItemId item, EventIndex eventIndex) const;

  /// Returns the write that defines `byte` of `location` at `eventIndex`; nullopt if it has its initial value
  /// or is uninitialized.
  [[nodiscard]] std::optional<EventIndex> findLastWrite(const MemoryLocation& location, std::uint64_t byte,
                                                        EventIndex eventIndex) const;
  [[nodiscard]] LoggedByte getMemoryByte(const MemoryLocation& location, std::uint64_t byte,
                                         EventIndex eventIndex) const;
  /// Returns one byte of the value that `access` read or wrote.
  [[nodiscard]] LoggedByte getAccessByte(EventIndex access, std::uint64_t byte) const;
  [[nodiscard]] ScalarReader makeMemoryReader(const MemoryLocation& location, EventIndex eventIndex) const;
  [[nodiscard]] ScalarReader makeAccessReader(EventIndex access) const;

private:
  /// Bit-packed: the owner and storage id in `first`, and the granule and event index in `second`.
  using WriteKey = std::pair<std::uint64_t, std::uint64_t>;

  Launch launch_;
  const KernelModel& kernel_;
  ObjectTable objects_;
  RecordingFilter filter_;
  EventLog log_;
  std::map<ItemId, std::vector<EventIndex>> eventsByItem_;
  std::vector<WriteKey> writeKeys_; ///< One key for each granule of each write, sorted for binary search.
};

} // namespace clsim::debugger
