// Summarizes the races of a wide launch, which has too many to list.

#include "features/search/schedule_summary.hpp"

#include "core/format.hpp"
#include "core/kernel_model.hpp"
#include "features/search/run_names.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/core.h>

namespace clsim {
namespace {

constexpr std::size_t kMaxSentencesPerKind = 4;
constexpr std::size_t kMaxListedItems = 3;
/// Only this many writes to a cell are scanned for one that races with a read.
constexpr std::size_t kMaxScannedWrites = 64;

/// A read of local memory by warp `reader` that races with stores by warp `writer`. EarlyReads maps it to the
/// number of those stores that come after it.
struct EarlyRead {
  std::uint32_t reader = 0;
  std::uint32_t writer = 0;
  std::uint32_t line = 0;
  ObjectId object = 0;

  friend auto operator<=>(const EarlyRead&, const EarlyRead&) = default;
};
using EarlyReads = std::map<EarlyRead, std::uint32_t>;

class RaceSummarizer {
public:
  RaceSummarizer(const ScheduleRunner& runner, const AccessLog& log)
      : log_(log), names_(runner), warpSize_(runner.getDevice().warpSize),
        groupCount_(runner.getLaunch().range.getGroupCount()) {
    for (const LoggedCell& cell : log.cells)
      if (cell.lastWrite && cell.accesses.size() > 1)
        analyzeCell(cell);
  }

  std::vector<std::string> summarize() {
    for (const auto& [key, counts] : std::views::take(readCounts_, kMaxSentencesPerKind))
      summary_.push_back(
          fmt::format("of the {} of '{}' on line {} that race with another {}'s store on line {}, {}",
                      formatCount(counts.first, "read"), getObjectName(key), std::get<1>(key),
                      names_.getWarpNoun(), std::get<2>(key),
                      counts.second == 0 ? "all come before it"
                      : counts.second == counts.first
                          ? "all come after it"
                          : fmt::format("{} come after it and the rest before", counts.second)));
    describeGroups();
    for (const auto& [key, cellCount] : std::views::take(overwrittenCounts_, kMaxSentencesPerKind))
      summary_.push_back(fmt::format(
          "several {}s store to {} of '{}' on line {}, and only the last store stays", names_.getWarpNoun(),
          formatCount(cellCount, "element"), getObjectName(key), std::get<1>(key)));
    for (const auto& [line, cell] : std::views::take(counters_, kMaxSentencesPerKind))
      describeCounter(line, *cell);
    return std::move(summary_);
  }

private:
  /// The object, the line of the access, and the line of the store that it races with.
  using RaceKey = std::tuple<ObjectId, std::uint32_t, std::uint32_t>;

  [[nodiscard]] const std::string& getObjectName(const RaceKey& key) const {
    return log_.kernel->objects[std::get<0>(key)].name;
  }
  [[nodiscard]] bool isRace(const LoggedAccess& a, const LoggedAccess& b) const {
    return !a.isOrderedWith(b) && !a.isInSameWarp(b, warpSize_);
  }

  void analyzeCell(const LoggedCell& cell) {
    std::vector<LogIndex> writes;
    for (const LogIndex index : cell.accesses)
      if (log_.accesses[index].writes && writes.size() < kMaxScannedWrites)
        writes.push_back(index);
    const LoggedAccess& last = log_.accesses[cell.lastWrite.value_or(0)];
    if (std::ranges::any_of(writes, [&](LogIndex write) { return isRace(log_.accesses[write], last); })) {
      if (!last.isAtomic)
        ++overwrittenCounts_[{cell.object, last.site->getLocation().line, 0}];
      else if (last.site->as<op::Atomic>().isResultUsed)
        counters_.emplace(last.site->getLocation().line, &cell);
    }
    for (const LogIndex index : cell.accesses)
      if (log_.accesses[index].reads && !log_.accesses[index].isAtomic)
        analyzeRead(cell, index, writes);
  }

  void analyzeRead(const LoggedCell& cell, LogIndex index, const std::vector<LogIndex>& writes) {
    const LoggedAccess& read = log_.accesses[index];
    // A reordered read takes effect right after the write whose value it returned.
    LogIndex effectiveIndex = read.readsOutOfOrder ? 0 : index;
    for (const LogIndex write : writes)
      if (read.readsOutOfOrder && write < index && log_.accesses[write].writtenValue == read.readValue)
        effectiveIndex = write + 1;
    const LoggedAccess* conflictingWrite = nullptr;
    bool isAfter = false;
    EarlyReads missedStores;
    for (const LogIndex write : writes)
      if (const LoggedAccess& other = log_.accesses[write]; isRace(read, other)) {
        conflictingWrite = &other;
        isAfter = isAfter || write < effectiveIndex;
        if (cell.space == LocalMemory && writes.size() < kMaxScannedWrites / 4)
          missedStores[{read.id.item.local / warpSize_, other.id.item.local / warpSize_,
                        read.site->getLocation().line, cell.object}] += write < effectiveIndex ? 0 : 1;
      }
    if (conflictingWrite == nullptr)
      return;
    auto& [totalCount, afterCount] =
        readCounts_[{cell.object, read.site->getLocation().line, conflictingWrite->site->getLocation().line}];
    ++totalCount;
    afterCount += isAfter ? 1 : 0;
    for (const auto& [earlyRead, storeCount] : missedStores) {
      std::uint32_t& maxStoreCount = earlyReads_[read.id.item.group][earlyRead];
      maxStoreCount = std::max(maxStoreCount, storeCount);
    }
  }

  [[nodiscard]] std::string describeEarlyRead(const EarlyRead& earlyRead, std::uint32_t storeCount) const {
    return fmt::format("{0} {1} reads '{2}' on line {3} {4} {0} {5}'s {6}", names_.getWarpNoun(),
                       earlyRead.reader, log_.kernel->objects[earlyRead.object].name, earlyRead.line,
                       storeCount == 0 ? "after" : "before", earlyRead.writer,
                       storeCount > 1 ? fmt::format("last {} stores", storeCount) : "last store");
  }

  /// Describes the most common access order within a group, and how the next most common differ from it.
  void describeGroups() {
    std::map<EarlyReads, std::vector<std::string>> groupsByPattern;
    for (const auto& [group, earlyReads] : earlyReads_)
      groupsByPattern[earlyReads].push_back(std::to_string(static_cast<std::uint32_t>(group)));
    std::multimap<std::size_t, const EarlyReads*, std::greater<>> byCount;
    for (const auto& [earlyReads, groups] : groupsByPattern)
      if (groups.size() > 1 || groupCount_ == 1)
        byCount.emplace(groups.size(), &earlyReads);
    for (const auto& [count, earlyReads] : std::views::take(byCount, kMaxSentencesPerKind)) {
      const EarlyReads& mostCommon = *byCount.begin()->second;
      std::vector<std::string> descriptions;
      for (const auto& [earlyRead, storeCount] : *earlyReads)
        if (earlyReads == &mostCommon || !mostCommon.contains(earlyRead) ||
            mostCommon.at(earlyRead) != storeCount)
          descriptions.push_back(describeEarlyRead(earlyRead, storeCount));
      const std::string groups =
          count == groupCount_ ? "every group"
                               : fmt::format("{} ({})", formatCount(count, "group"),
                                             formatList(groupsByPattern[*earlyReads], kMaxListedItems + 1));
      if (!descriptions.empty())
        summary_.push_back(fmt::format("in {}, {}{}", groups,
                                       earlyReads == &mostCommon ? "" : "unlike the most common order, ",
                                       formatList(descriptions, kMaxListedItems)));
    }
    if (const std::size_t describedCount = std::min(byCount.size(), kMaxSentencesPerKind);
        describedCount < groupsByPattern.size())
      summary_.push_back(
          fmt::format("the {}groups have {}", describedCount > 0 ? "other " : "",
                      formatCount(groupsByPattern.size() - describedCount, "distinct access order")));
  }

  void describeCounter(std::uint32_t line, const LoggedCell& cell) {
    std::vector<std::string> warps;
    std::set<WarpId> listedWarps;
    for (const LogIndex index : cell.accesses)
      if (const ItemId item = log_.accesses[index].id.item;
          log_.accesses[index].isAtomic && listedWarps.insert({item.group, item.local / warpSize_}).second)
        warps.push_back(names_.formatName(WarpId{item.group, item.local / warpSize_}));
    summary_.push_back(
        fmt::format("the {}s reach the atomic on line {} in an order that is the device's choice: {}",
                    names_.getWarpNoun(), line, formatList(warps, kMaxListedItems)));
  }

  const AccessLog& log_;
  RunNameFormatter names_;
  std::uint32_t warpSize_;
  std::uint64_t groupCount_;
  std::map<RaceKey, std::pair<std::uint64_t, std::uint64_t>>
      readCounts_; ///< All reads, and those after the store.
  std::map<RaceKey, std::uint64_t> overwrittenCounts_;
  std::map<std::uint32_t, const LoggedCell*> counters_; ///< Keyed by source line.
  std::map<GroupId, EarlyReads> earlyReads_;
  std::vector<std::string> summary_;
};

} // namespace

std::vector<std::string> summarizeRaces(const ScheduleRunner& runner, const AccessLog& log) {
  return RaceSummarizer(runner, log).summarize();
}

} // namespace clsim
