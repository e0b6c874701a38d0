#include "api/icd/data_movement.hpp"

#include "api/icd/api_lock.hpp"
#include "api/icd/host/pending_transfers.hpp"

#include <cstring>
#include <deque>

namespace clsim::icd {
namespace {

constexpr std::uint64_t kPoisonWordSize = sizeof Allocation::kPoisonPattern;

/// The host ranges that recent reads filled with poison. Elsewhere, the pattern is an ordinary value.
class PoisonedHostMemory {
public:
  void addRange(ByteRange range) {
    if (ranges_.size() == kMaxRangeCount)
      ranges_.pop_front();
    ranges_.push_back(range);
  }

  [[nodiscard]] bool overlaps(ByteRange range) const {
    return std::ranges::any_of(ranges_, [&](ByteRange knownRange) { return knownRange.overlaps(range); });
  }

private:
  static constexpr std::size_t kMaxRangeCount = 64;
  std::deque<ByteRange> ranges_;
};

/// Marks `size` bytes at `start` as initialized, except for aligned words that contain the poison pattern and
/// satisfy `isPoison`.
template <class Predicate>
void markInitializedExceptPoison(Allocation& memory, std::uint64_t start, std::uint64_t size,
                                 const Predicate& isPoison) {
  const std::uint64_t end = start + size;
  const std::byte* bytes = memory.getBytes().data();
  const auto containsPoison = [&](std::uint64_t offset) {
    return offset + kPoisonWordSize <= end &&
           std::memcmp(bytes + offset, &Allocation::kPoisonPattern, kPoisonWordSize) == 0 && isPoison(offset);
  };
  for (std::uint64_t offset = (start + kPoisonWordSize - 1) / kPoisonWordSize * kPoisonWordSize; offset < end;
       offset += kPoisonWordSize) {
    if (!containsPoison(offset))
      continue;
    const std::uint64_t first = offset;
    while (containsPoison(offset))
      offset += kPoisonWordSize;
    memory.markInitialized(start, first - start);
    memory.markUninitialized(first, offset - first);
    start = offset;
  }
  memory.markInitialized(start, end - start);
}

ByteRange getHostRange(const void* host, const Region& region) {
  return {toAddress(host) + region.offset, toAddress(host) + region.getEndOffset()};
}

} // namespace

void copyToHost(void* host, const Region& hostRegion, const MemoryView& source) {
  auto* bytes = static_cast<std::byte*>(host);
  const Region& region = source.region;
  bool hasPoison = false;
  for (std::uint64_t row = 0; row < region.getRowCount(); ++row) {
    std::byte* destination = bytes + hostRegion.getRowOffset(row);
    // Reading a CL_MEM_USE_HOST_PTR buffer into its own memory is valid, and needs no copy.
    if (destination == source.getAllocation().getBytes().data() + region.getRowOffset(row))
      continue;
    source.getAllocation().exportTo({destination, region.getRowSize()}, region.getRowOffset(row));
    hasPoison = hasPoison || source.getAllocation().hasPoison(region.getRowOffset(row), region.getRowSize());
  }
  if (hasPoison)
    getSingleton<PoisonedHostMemory>().addRange(getHostRange(host, hostRegion));
}

void copyFromHost(const MemoryView& target, const void* host, const Region& hostRegion) {
  const auto* bytes = static_cast<const std::byte*>(host);
  const bool mayHavePoison = getSingleton<PoisonedHostMemory>().overlaps(getHostRange(host, hostRegion));
  const Region& region = target.region;
  Allocation& memory = target.getAllocation();
  for (std::uint64_t row = 0; row < region.getRowCount(); ++row) {
    std::memmove(memory.getBytes().data() + region.getRowOffset(row), bytes + hostRegion.getRowOffset(row),
                 region.getRowSize());
    if (mayHavePoison)
      markInitializedExceptPoison(memory, region.getRowOffset(row), region.getRowSize(),
                                  [](std::uint64_t) { return true; });
    else
      memory.markInitialized(region.getRowOffset(row), region.getRowSize());
  }
}

void copyOnDevice(const MemoryView& target, const MemoryView& source) {
  target.deviceMemory->isTainted |= source.deviceMemory->isTainted;
  for (std::uint64_t row = 0; row < target.region.getRowCount(); ++row)
    target.getAllocation().copyFrom(target.region.getRowOffset(row), source.getAllocation(),
                                    source.region.getRowOffset(row), target.region.getRowSize());
}

void fillView(const MemoryView& target, std::span<const std::byte> pattern) {
  const std::uint64_t size = target.region.getRowSize();
  for (std::uint64_t row = 0; row < target.region.getRowCount(); ++row) {
    std::byte* start = target.getAllocation().getBytes().data() + target.region.getRowOffset(row);
    std::memcpy(start, pattern.data(), std::min(pattern.size(), size));
    for (std::uint64_t filledSize = pattern.size(); filledSize < size; filledSize *= 2)
      std::memcpy(start + filledSize, start, std::min(filledSize, size - filledSize));
    target.getAllocation().markInitialized(target.region.getRowOffset(row), size);
  }
}

void markViewUninitialized(const MemoryView& view) {
  view.deviceMemory->isTainted = false;
  for (std::uint64_t row = 0; row < view.region.getRowCount(); ++row)
    view.getAllocation().markUninitialized(view.region.getRowOffset(row), view.region.getRowSize());
}

void exposeToHost(const MemoryView& view) {
  constexpr std::uint64_t kChunkSize = std::uint64_t{1} << 14U;
  std::vector<std::byte> chunk(kChunkSize);
  Allocation& memory = view.getAllocation();
  for (std::uint64_t row = 0; row < view.region.getRowCount(); ++row) {
    const std::uint64_t end = view.region.getRowOffset(row) + view.region.getRowSize();
    for (std::uint64_t offset = view.region.getRowOffset(row); offset < end; offset += kChunkSize) {
      const std::span chunkBytes(chunk.data(), std::min(kChunkSize, end - offset));
      if (!memory.hasPoison(offset, chunkBytes.size()))
        continue;
      memory.exportTo(chunkBytes, offset);
      std::ranges::copy(chunkBytes, memory.getBytes().data() + offset);
    }
  }
}

void reclaimFromHost(const MemoryView& view, bool mayBeWritten) {
  Allocation& memory = view.getAllocation();
  const std::uint64_t size = view.region.getRowSize();
  for (std::uint64_t row = 0; row < view.region.getRowCount(); ++row) {
    const std::uint64_t start = view.region.getRowOffset(row);
    if (memory.isInitialized(start, size))
      continue;
    if (mayBeWritten)
      markInitializedExceptPoison(memory, start, size, [&](std::uint64_t offset) {
        return memory.hasPoison(offset, kPoisonWordSize);
      });
    else
      for (std::uint64_t offset = start; offset < start + size; ++offset)
        if (memory.hasPoison(offset, 1))
          memory.markUninitialized(offset, 1);
  }
}

void copyBackFromHost(const MemoryView& view, const std::byte* hostCopy) {
  const ByteSet bytes = view.region.toByteSet();
  for (const auto [begin, end] : bytes.getRanges())
    std::copy(hostCopy + begin, hostCopy + end, view.getAllocation().getBytes().data() + begin);
  reclaimFromHost(view, true);
}

} // namespace clsim::icd
