#include "features/stats/memory_requests.hpp"

#include <algorithm>
#include <array>
#include <tuple>

namespace clsim {
namespace {

constexpr std::uint64_t divideRoundingUp(std::uint64_t amount, std::uint64_t unit) {
  return (amount + unit - 1) / unit;
}

/// Calls `visit(first, end)` with the ranges of aligned blocks that `lanes` access, each block once. `lanes`
/// must be sorted by address.
template <class Visit>
void forEachBlockRange(std::span<const Access> lanes, std::uint64_t blockBytes, Visit visit) {
  std::uint64_t endBlock = 0;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    const Access& access = lanes[lane];
    if (lane > 0 && access.object != lanes[lane - 1].object)
      endBlock = 0;
    const std::uint64_t first = std::max(endBlock, access.offset / blockBytes);
    endBlock = std::max(first, divideRoundingUp(access.offset + access.size, blockBytes));
    visit(first, endBlock);
  }
}

std::uint64_t countBlocks(std::span<const Access> lanes, std::uint64_t blockBytes) {
  std::uint64_t blockCount = 0;
  forEachBlockRange(lanes, blockBytes,
                    [&](std::uint64_t first, std::uint64_t end) { blockCount += end - first; });
  return blockCount;
}

void countLocalRequest(std::span<const Access> lanes, LineStatistics& line) {
  std::array<std::uint64_t, kBankCount> wordsPerBank{};
  forEachBlockRange(lanes, kBankBytes, [&](std::uint64_t first, std::uint64_t end) {
    for (std::uint64_t word = first; word < end; ++word)
      ++wordsPerBank[word % kBankCount];
  });
  const std::uint64_t passCount = std::ranges::max(wordsPerBank);
  const std::uint64_t minPassCount = divideRoundingUp(countBlocks(lanes, kBankBytes), kBankCount);
  ++line.localRequestCount;
  line.bankConflictCount += passCount - minPassCount;
  line.maxConflictWays = std::max(line.maxConflictWays, divideRoundingUp(passCount, minPassCount));
}

void countGlobalRequest(std::span<const Access> lanes, LineStatistics& line) {
  ++line.globalRequestCount;
  line.transactionCount += countBlocks(lanes, kTransactionBytes);
  line.minTransactionCount += divideRoundingUp(countBlocks(lanes, 1), kTransactionBytes);
}

/// Accesses with equal keys form one request. A struct copy is a read and a write at one site, and a generic
/// pointer can point into either address space.
auto getRequestKey(const Access& access) {
  return std::tuple(access.site->id, access.isWrite && !access.isAtomic, access.space);
}

} // namespace

void MemoryRequestCounter::onAccess(const Access& access) {
  if (access.item.local == kAsyncCopyItem || access.space == AddressSpace::Constant || access.size == 0)
    return;
  if (!stepAccesses_.empty() && (stepAccesses_.back().warpStep != access.warpStep ||
                                 stepAccesses_.back().item.group != access.item.group))
    flushStep();
  stepAccesses_.push_back(access);
}

void MemoryRequestCounter::flushStep() {
  std::ranges::sort(stepAccesses_, {},
                    [](const Access& a) { return std::tuple(getRequestKey(a), a.object, a.offset); });
  for (auto first = stepAccesses_.begin(); first != stepAccesses_.end();) {
    const auto end = std::find_if(first, stepAccesses_.end(),
                                  [&](const Access& a) { return getRequestKey(a) != getRequestKey(*first); });
    (first->space == AddressSpace::Local ? countLocalRequest : countGlobalRequest)({first, end},
                                                                                   statistics_[first->site]);
    first = end;
  }
  stepAccesses_.clear();
}

} // namespace clsim
