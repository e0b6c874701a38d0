// The HostMapping for CL_MEM_USE_HOST_PTR. The host array and the device's copy are synchronized only by a
// map, an unmap, or a transfer between the two. In between, the host must neither read what the device wrote
// nor modify what the device will read.
#include "api/icd/data_movement.hpp"
#include "api/icd/host/access_monitor.hpp"
#include "api/icd/host/host_mapping.hpp"
#include "api/icd/host/pending_transfers.hpp"
#include "api/icd/reporter.hpp"
#include "core/page_buffer.hpp"

#include <cstring>

namespace clsim::icd {
namespace {

/// Returns the offsets in `bytes` at which `left` and `right` differ.
ByteSet findDifferences(const std::byte* left, const std::byte* right, const ByteSet& bytes) {
  constexpr std::uint64_t kCompareBlockSize = 1024;
  ByteSet differingBytes;
  for (const auto [begin, end] : bytes.getRanges())
    for (std::uint64_t block = begin; block < end; block += kCompareBlockSize) {
      const std::uint64_t blockEnd = std::min(block + kCompareBlockSize, end);
      if (std::memcmp(left + block, right + block, blockEnd - block) != 0)
        for (std::uint64_t offset = block; offset < blockEnd; ++offset)
          if (left[offset] != right[offset])
            differingBytes.append({offset, offset + 1});
    }
  return differingBytes;
}

const char* const kSeparateCopyNote =
    "a device may work on a copy of CL_MEM_USE_HOST_PTR memory, as NVIDIA's do";

class HostArray final : public HostMapping {
public:
  HostArray(DeviceAllocation& deviceMemory, std::span<std::byte> array)
      : HostMapping(deviceMemory), array_(array.data()), snapshot_(array.size()) {
    std::ranges::copy(deviceMemory.allocation->getBytes(), snapshot_.data());
  }

  ~HostArray() override {
    monitor_.reset();
    if (unreadResultKernel_ && !staleBytes_.empty())
      reportUnreadResults();
  }

  std::byte* getHostAddress() override { return array_; }
  bool needsExactWrites() const override { return true; }

  bool isHostArrayRange(const MemoryView& view, const ByteSet& addresses) const override {
    return addresses.getBounds().begin == toAddress(array_) + view.region.offset &&
           addresses == toAddresses(view.region.toByteSet());
  }

  void syncToHost(const MemoryView& view, const CommandStateRef& command) override {
    const ByteSet viewBytes = view.region.toByteSet();
    // Skip the bytes that the device never wrote: the host may be reading them, or they may be read-only.
    const ByteSet bytes = viewBytes.intersectWith(staleBytes_).subtract(deviceMemory_.getMappedBytes());
    beginHostMemoryAccess(*command, toAddresses(bytes), true);
    if (!isHostMemoryMapped(toAddresses(bytes)))
      return;
    ByteSet copiedBytes;
    for (const ByteRange range : bytes.getRanges())
      if (isWritable(range)) {
        copyToHost(array_, Region::fromRange(range), {view.deviceMemory, Region::fromRange(range)});
        copiedBytes.append(range);
      }
    updateSnapshot(copiedBytes);
    staleBytes_ = staleBytes_.subtract(viewBytes);
    unreadResultKernel_.reset();
    registerTransferDestination(command, toAddresses(copiedBytes));
  }

  void readIntoHostArray(const MemoryView& view, const CommandStateRef& command) override {
    staleBytes_ = staleBytes_.unionWith(findModifiedBytes(view.region.toByteSet()));
    syncToHost(view, command);
  }

  void syncToDevice(const MemoryView& view, const CommandStateRef& command, bool mayBeWritten) override {
    const ByteSet bytes = view.region.toByteSet();
    if (!mayBeWritten)
      return;
    beginHostMemoryAccess(*command, toAddresses(bytes), false);
    if (!isHostMemoryMapped(toAddresses(bytes)))
      return;
    copyBackFromHost(view, array_);
    updateSnapshot(bytes);
    staleBytes_ = staleBytes_.subtract(bytes);
  }

  void onCommandStart(const MemoryView& /*view*/) override { monitor_.reset(); }

  bool hasUnmappedHostWrites(const MemoryView& view) override {
    isComparisonSampled_ = getHostOptions().monitorsHost() && comparisonSampler_.shouldSampleNext();
    return isComparisonSampled_ && !findModifiedBytes(view.region.toByteSet()).empty();
  }

  void onAccess(const MemoryAccess& access, bool isExact) override {
    if (access.type != AccessType::Write) {
      unreadResultKernel_.reset();
      if (isExact && getHostOptions().monitorsHost())
        checkUnmodified(access);
      if (std::exchange(isComparisonSampled_, false))
        sampledRead_ = access;
    }
    if (access.type != AccessType::Read) {
      beginHostMemoryAccess(*access.command, toAddresses(access.bytes), true);
      staleBytes_ = staleBytes_.unionWith(access.bytes);
      lastWriter_ = access.command;
      unreadResultKernel_ = access.argumentSuffix.empty() ? nullptr : access.command;
    }
  }

  void onCommandEnd() override {
    isComparisonSampled_ = false;
    if (const std::optional<MemoryAccess> read = std::exchange(sampledRead_, {}))
      registerTransferSource(read->command,
                             toAddresses(selectDeviceOwnedBytes(read->bytes).subtract(staleBytes_)));
    if (staleBytes_.empty() || !getHostOptions().monitorsHost() || !monitorSampler_.shouldSampleNext())
      return;
    monitor_.emplace([this](const AccessViolation& violation) {
      // A write may come from the allocator after the host has freed the array. It is reported only if a
      // command reads it.
      if (!violation.writes)
        reportStaleRead(violation);
    });
    if (const ByteSet bytes = selectDeviceOwnedBytes(staleBytes_); !bytes.empty())
      monitor_->monitorHostMemory(toAddresses(bytes), MonitoredAccess::AnyAccess);
  }

private:
  [[nodiscard]] ByteSet toAddresses(const ByteSet& offsets) const {
    return offsets.shiftBy(toAddress(array_));
  }

  /// Returns whether the offsets in `range` are writable in the host array. Caches the last writable page, to
  /// avoid a system call for each of many small ranges.
  bool isWritable(ByteRange range) {
    const std::uint64_t page = (toAddress(array_) + range.end - 1) >> 12U;
    if (page != writablePage_ && isWritablePage(array_ + range.begin) &&
        isWritablePage(array_ + range.end - 1))
      writablePage_ = page;
    return page == writablePage_;
  }

  void updateSnapshot(const ByteSet& bytes) {
    for (const auto [begin, end] : bytes.getRanges())
      std::copy(array_ + begin, array_ + end, snapshot_.data() + begin);
  }

  /// Returns the subset of `bytes` that is neither mapped nor the destination of a pending transfer.
  [[nodiscard]] ByteSet selectDeviceOwnedBytes(const ByteSet& bytes) const {
    const ByteSet pendingBytes = findPendingDestinations(toAddresses(bytes)).shiftBy(-toAddress(array_));
    return bytes.subtract(deviceMemory_.getMappedBytes()).subtract(pendingBytes);
  }

  [[nodiscard]] ByteSet findModifiedBytes(const ByteSet& bytes) const {
    const ByteSet deviceOwnedBytes = selectDeviceOwnedBytes(bytes);
    return isHostMemoryMapped(toAddresses(deviceOwnedBytes))
               ? findDifferences(array_, snapshot_.data(), deviceOwnedBytes)
               : deviceOwnedBytes;
  }

  void checkUnmodified(const MemoryAccess& access) {
    // A transfer correctly reads the bytes that the device wrote, regardless of changes to the host's copy of
    // them.
    const ByteSet modifiedBytes =
        findModifiedBytes(access.argumentSuffix.empty() ? access.bytes.subtract(staleBytes_) : access.bytes);
    if (modifiedBytes.empty())
      return;
    Finding finding{.kind = FindingKind::HostRace,
                    .message =
                        fmt::format("{} reads {}{}, whose CL_MEM_USE_HOST_PTR memory the host has changed "
                                    "without mapping it for writing",
                                    access.command->name, deviceMemory_.name, access.argumentSuffix)};
    setPrimaryLocation(finding, access.command->call->stack);
    finding.notes.push_back(
        {.text = fmt::format("the changes are within bytes {} to {}", modifiedBytes.getBounds().begin,
                             modifiedBytes.getBounds().end - 1)});
    addCommonNotes(
        finding,
        "map it with CL_MAP_WRITE before the change and unmap it after, or use clEnqueueWriteBuffer");
    reportHostFinding(finding, "changed array " + access.command->name + access.argumentSuffix);
  }

  void reportStaleRead(const AccessViolation& violation) {
    Finding finding{.kind = FindingKind::HostRace,
                    .message =
                        fmt::format("the host reads the CL_MEM_USE_HOST_PTR memory of {} without mapping it, "
                                    "after {} has written the buffer",
                                    deviceMemory_.name, lastWriter_->name)};
    setPrimaryLocation(finding, violation.stack,
                       fmt::format("at or near byte {}", violation.address - toAddress(array_)));
    addHostNote(finding, lastWriter_->call->stack,
                fmt::format("{} enqueues that write", lastWriter_->call->function));
    addCommonNotes(finding, "map the buffer with CL_MAP_READ before the access; clFinish is not enough");
    reportHostFinding(finding, "stale array " + lastWriter_->name);
    unreadResultKernel_.reset();
  }

  void reportUnreadResults() const {
    Finding finding{.kind = FindingKind::HostRace,
                    .severity = Severity::Warning,
                    .message = fmt::format(
                        "{} is released, and what {} wrote never reached its CL_MEM_USE_HOST_PTR memory",
                        deviceMemory_.name, unreadResultKernel_->name)};
    setPrimaryLocation(finding, unreadResultKernel_->call->stack);
    addCommonNotes(finding,
                   "if the host needs those results, map the buffer with CL_MAP_READ before releasing it");
    reportHostFinding(finding, "unfetched array " + unreadResultKernel_->name);
  }

  void addCommonNotes(Finding& finding, const char* help) const {
    addHostNote(finding, deviceMemory_.creationCall->stack,
                fmt::format("{} passes the memory to the device", deviceMemory_.creationCall->function));
    finding.notes.push_back({.text = kSeparateCopyNote});
    finding.notes.push_back({Note::Kind::Help, help});
  }

  std::byte* array_;

  PageBuffer snapshot_;        ///< The array's contents when each byte was last synchronized.
  ByteSet staleBytes_;         ///< The bytes that the device has written since then.
  CommandStateRef lastWriter_; ///< The last command that added to `staleBytes_`.
  CommandStateRef
      unreadResultKernel_; ///< `lastWriter_`, if it is a kernel and the buffer has not been read since.
  CheckSampler
      comparisonSampler_; ///< Selects the launches before which the array is compared with `snapshot_`.
  bool isComparisonSampled_ = false;
  std::optional<MemoryAccess> sampledRead_; ///< The running kernel's reads, if its launch was sampled.
  CheckSampler monitorSampler_;
  std::uint64_t writablePage_ = 0;
  std::optional<AccessMonitor> monitor_;
};

} // namespace

std::unique_ptr<HostMapping> createHostArrayMapping(DeviceAllocation& deviceMemory,
                                                    std::span<std::byte> array) {
  deviceMemory.allocation = Allocation::createFromBytes(array);
  return std::make_unique<HostArray>(deviceMemory, array);
}

} // namespace clsim::icd
