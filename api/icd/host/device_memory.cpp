// The HostMapping implementations for memory that clsim allocates.
#include "api/icd/data_movement.hpp"
#include "api/icd/host/host_mapping.hpp"
#include "api/icd/host/mapping_monitor.hpp"
#include "api/icd/host/pending_transfers.hpp"
#include "api/icd/reporter.hpp"
#include "memory-model/storage.hpp"

namespace clsim::icd {
namespace {

/// Host and device share the same bytes, and nothing is monitored.
class UnifiedMemory : public HostMapping {
public:
  using HostMapping::HostMapping;

  std::byte* getHostAddress() final { return deviceMemory_.allocation->getBytes().data(); }
  void syncToHost(const MemoryView& view, const CommandStateRef& /*command*/) override { exposeToHost(view); }
  void syncToDevice(const MemoryView& view, const CommandStateRef& /*command*/, bool mayBeWritten) override {
    reclaimFromHost(view, mayBeWritten);
  }

  /// A command that accesses mapped memory is reported, but with unified memory it still observes the host's
  /// writes.
  void onCommandStart(const MemoryView& view) override {
    for (const auto& mapping : deviceMemory_.mappings)
      if (mapping->mapCommand && mapping->isWritable && mapping->region.overlaps(view.region))
        reclaimFromHost({view.deviceMemory, mapping->region}, true);
  }
};

/// Shared virtual memory: host and device share the same bytes, which are protected while unmapped.
class MonitoredMemory final : public UnifiedMemory {
public:
  explicit MonitoredMemory(DeviceAllocation& deviceMemory) : UnifiedMemory(deviceMemory) {
    monitor_.updateProtection(getHostAddress());
  }
  ~MonitoredMemory() override { monitor_.quarantinePages(getHostAddress(), deviceMemory_.allocation); }

  void syncToDevice(const MemoryView& view, const CommandStateRef& command, bool mayBeWritten) override {
    monitor_.recordUnmap();
    beginHostMemoryAccess(
        *command,
        view.region.toByteSet().subtract(deviceMemory_.getMappedBytes()).shiftBy(toAddress(getHostAddress())),
        true);
    UnifiedMemory::syncToDevice(view, command, mayBeWritten);
  }

  void onCommandStart(const MemoryView& view) override {
    isCommandRunning_ = true;
    monitor_.disarm();
    UnifiedMemory::onCommandStart(view);
  }
  void onCommandEnd() override {
    isCommandRunning_ = false;
    monitor_.updateProtection(getHostAddress());
  }
  void onMapSynchronized() override {
    if (!isCommandRunning_)
      monitor_.updateProtection(getHostAddress());
  }

private:
  MappingMonitor monitor_{deviceMemory_};
  bool isCommandRunning_ =
      false; ///< Whether a command is accessing the pages, which must then be unprotected.
};

/// Mappings point into a host-side copy, which is protected wherever it is unmapped.
class StagingBuffer final : public HostMapping {
public:
  using HostMapping::HostMapping;
  ~StagingBuffer() override {
    if (pages_)
      monitor_.quarantinePages(getHostAddress(), pages_);
  }

  std::byte* getHostAddress() override {
    if (!pages_)
      pages_ = std::make_shared<PageBuffer>(
          std::max(deviceMemory_.allocation->size(), PageBuffer::kMinMappedSize));
    return pages_->data();
  }

  void syncToHost(const MemoryView& view, const CommandStateRef& /*command*/) override {
    monitor_.disarm();
    // Bytes that are already mapped may contain the host's writes, so they are not overwritten.
    const ByteSet bytes = view.region.toByteSet().subtract(deviceMemory_.getMappedBytes());
    for (const ByteRange range : bytes.getRanges())
      copyToHost(getHostAddress(), Region::fromRange(range), {view.deviceMemory, Region::fromRange(range)});
    needsProtectionUpdate_ = true;
  }

  void syncToDevice(const MemoryView& view, const CommandStateRef& command, bool mayBeWritten) override {
    monitor_.disarm();
    monitor_.recordUnmap();
    const ByteSet bytes = view.region.toByteSet();
    // The host may keep reading the bytes that another mapping includes.
    beginHostMemoryAccess(
        *command, bytes.subtract(deviceMemory_.getMappedBytes()).shiftBy(toAddress(getHostAddress())), true);
    if (mayBeWritten) {
      beginHostMemoryAccess(*command, bytes.shiftBy(toAddress(getHostAddress())), false);
      copyBackFromHost(view, getHostAddress());
    }
    needsProtectionUpdate_ = true;
  }

  void onCommandEnd() override {
    if (std::exchange(needsProtectionUpdate_, false))
      monitor_.updateProtection(getHostAddress());
  }
  void onMapSynchronized() override { monitor_.updateProtection(getHostAddress()); }

private:
  std::shared_ptr<PageBuffer> pages_;
  MappingMonitor monitor_{deviceMemory_};
  bool needsProtectionUpdate_ = false;
};

} // namespace

std::unique_ptr<HostMapping> createHostMapping(DeviceAllocation& deviceMemory, std::uint64_t size,
                                               std::byte* hostMemory) {
  if (!getHostOptions().defersCompletion()) {
    deviceMemory.allocation = hostMemory != nullptr ? Allocation::wrapHostMemory({hostMemory, size})
                                                    : Allocation::createUninitialized(size);
    return std::make_unique<UnifiedMemory>(deviceMemory);
  }
  if (hostMemory != nullptr)
    return createHostArrayMapping(deviceMemory, {hostMemory, size});
  if (deviceMemory.isSvm) {
    deviceMemory.allocation = Allocation::createUninitialized(std::max(size, PageBuffer::kMinMappedSize));
    deviceMemory.allocation->getStorage().truncate(size);
    return std::make_unique<MonitoredMemory>(deviceMemory);
  }
  deviceMemory.allocation = Allocation::createUninitialized(size);
  return std::make_unique<StagingBuffer>(deviceMemory);
}

} // namespace clsim::icd
