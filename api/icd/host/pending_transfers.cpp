#include "api/icd/host/pending_transfers.hpp"

#include "api/icd/api_lock.hpp"
#include "api/icd/host/access_monitor.hpp"
#include "api/icd/range_index.hpp"
#include "api/icd/reporter.hpp"
#include "core/page_buffer.hpp"

#include <cstring>
#include <optional>
#include <xxhash.h>

namespace clsim::icd {
namespace {

/// A NaN and an unlikely integer, like the poison of uninitialized memory, but distinguishable from it.
constexpr std::uint32_t kPendingPoisonPattern = 0x7FBA1A7E;
constexpr std::uint64_t kPoisonBlockSize = 4096;

/// Returns kPoisonBlockSize bytes of poison, aligned with the pattern at `address`.
const std::byte* getPoisonBlock(std::uint64_t address) {
  static const auto poisonWords = [] {
    std::array<std::uint32_t, kPoisonBlockSize / sizeof kPendingPoisonPattern + 1> pattern{};
    pattern.fill(kPendingPoisonPattern);
    return pattern;
  }();
  return reinterpret_cast<const std::byte*>(poisonWords.data()) + address % sizeof kPendingPoisonPattern;
}

template <class Visit>
void forEachBlock(const ByteSet& addresses, const Visit& visit) {
  for (const auto [begin, end] : addresses.getRanges())
    for (std::uint64_t address = begin; address < end; address += kPoisonBlockSize)
      visit(address, std::min(kPoisonBlockSize, end - address));
}

std::uint64_t hashHostMemory(const ByteSet& addresses) {
  std::uint64_t hash = 0;
  for (const ByteRange range : addresses.getRanges())
    hash = XXH3_64bits_withSeed(toPointer(range.begin), range.size(), hash);
  return hash;
}

class PendingTransfer {
public:
  explicit PendingTransfer(TransferRange transferRange) : range_(std::move(transferRange)) {
    if (range_.isDestination)
      withholdResults();
    else
      sourceHash_ = hashHostMemory(getAddresses());
    if (!getHostOptions().monitorsHost() ||
        !getSingleton<std::map<HostStack, CheckSampler>>()[range_.command->call->stack].shouldSampleNext())
      return;
    monitor_.emplace([this](const AccessViolation& violation) {
      isReported_ = true;
      reportTransferAccess(range_, violation);
    });
    monitor_->monitorHostMemory(getAddresses(), range_.isDestination ? MonitoredAccess::AnyAccess
                                                                     : MonitoredAccess::WritesOnly);
  }

  [[nodiscard]] const TransferRange& getRange() const { return range_; }
  [[nodiscard]] const ByteSet& getAddresses() const { return range_.addresses; }
  [[nodiscard]] bool hasFinished() const { return hasFinished_; }

  void finishTransfer() {
    if (std::exchange(hasFinished_, true))
      return;
    monitor_.reset();
    const bool isFreed = !isHostMemoryMapped(getAddresses());
    const bool isIntact =
        !isFreed && (range_.isDestination ? restoreResults() : hashHostMemory(getAddresses()) == sourceHash_);
    if (!isIntact && !isReported_)
      reportModifiedTransfer(range_, isFreed);
    results_ = {};
  }

private:
  /// Moves the results from the destination to `results_`, and fills the destination with poison.
  void withholdResults() {
    results_ = PageBuffer(getAddresses().size());
    std::byte* cursor = results_.data();
    forEachBlock(getAddresses(), [&](std::uint64_t address, std::uint64_t size) {
      cursor = std::copy_n(toPointer(address), size, cursor);
      std::copy_n(getPoisonBlock(address), size, toPointer(address));
    });
  }

  /// Copies the results back, and returns whether all the poison was intact. Words that the host overwrote
  /// are left unchanged, because the memory may now belong to another variable or to the allocator.
  bool restoreResults() {
    bool isIntact = true;
    const std::byte* cursor = results_.data();
    const auto restoreBlock = [&](std::uint64_t address, std::uint64_t size, const std::byte* results) {
      const bool containsPoison = std::memcmp(toPointer(address), getPoisonBlock(address), size) == 0;
      if (containsPoison)
        std::copy_n(results, size, toPointer(address));
      return containsPoison;
    };
    forEachBlock(getAddresses(), [&](std::uint64_t address, std::uint64_t size) {
      if (!restoreBlock(address, size, cursor)) {
        isIntact = false;
        for (std::uint64_t offset = 0; offset < size; offset += sizeof kPendingPoisonPattern)
          restoreBlock(address + offset, std::min(sizeof kPendingPoisonPattern, size - offset),
                       cursor + offset);
      }
      cursor += size;
    });
    return isIntact;
  }

  TransferRange range_;
  PageBuffer results_;
  std::uint64_t sourceHash_ = 0;
  bool isReported_ = false;
  bool hasFinished_ = false;
  std::optional<AccessMonitor> monitor_;
};

struct TransferEntry {
  std::shared_ptr<PendingTransfer> transfer;

  [[nodiscard]] bool isExpired() const { return transfer->hasFinished(); }
};

struct PendingTransfers {
  RangeIndex<TransferEntry> sources;
  RangeIndex<TransferEntry> destinations;
};

void registerTransfer(RangeIndex<TransferEntry>& index, TransferRange transferRange) {
  if (transferRange.addresses.empty() || transferRange.command->isBlocking)
    return;
  const auto transfer = std::make_shared<PendingTransfer>(std::move(transferRange));
  index.addEntry(transfer->getAddresses().getBounds(), {transfer});
  transfer->getRange().command->syncActions.emplace_back([transfer] { transfer->finishTransfer(); });
}

} // namespace

void beginHostMemoryAccess(const CommandState& command, const ByteSet& addresses, bool writes) {
  const auto finishIfOverlapping = [&](const TransferEntry& entry) {
    PendingTransfer& transfer = *entry.transfer;
    if (!transfer.getAddresses().overlaps(addresses))
      return true;
    if (!transfer.getRange().command->precedes(command))
      reportConflictingCommand(transfer.getRange(), command, writes);
    transfer.finishTransfer();
    return false;
  };
  getSingleton<PendingTransfers>().destinations.filterOverlapping(addresses.getBounds(), finishIfOverlapping);
  if (writes)
    getSingleton<PendingTransfers>().sources.filterOverlapping(addresses.getBounds(), finishIfOverlapping);
}

void registerTransferSource(const CommandStateRef& command, ByteSet addresses) {
  if (getHostOptions().monitorsHost())
    registerTransfer(getSingleton<PendingTransfers>().sources, {command, std::move(addresses), false});
}

void registerTransferDestination(const CommandStateRef& command, ByteSet addresses) {
  if (getHostOptions().defersCompletion())
    registerTransfer(getSingleton<PendingTransfers>().destinations, {command, std::move(addresses), true});
}

ByteSet findPendingDestinations(const ByteSet& addresses) {
  ByteSet pendingBytes;
  getSingleton<PendingTransfers>().destinations.filterOverlapping(
      addresses.getBounds(), [&](const TransferEntry& entry) {
        pendingBytes = pendingBytes.unionWith(entry.transfer->getAddresses());
        return true;
      });
  return pendingBytes.intersectWith(addresses);
}

bool isHostMemoryMapped(const ByteSet& addresses) {
  const auto [begin, end] = addresses.getBounds();
  return addresses.empty() || (isReadablePage(toPointer(begin)) && isReadablePage(toPointer(end - 1)));
}

} // namespace clsim::icd
