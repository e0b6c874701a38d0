#pragma once

// The race detector's access history for each word. A launch may race on millions of words, and most have one
// access from each of two sites, so that case needs no separate allocation.

#include "core/item_set.hpp"
#include "core/page_buffer.hpp"
#include "memory-model/happens_before.hpp"

#include <deque>
#include <span>
#include <vector>

namespace clsim {

struct AccessRecord {
  AccessEpoch accessEpoch;
  std::uint32_t value;    ///< The bytes stored or read back, at their offsets within the word.
  std::uint32_t warpStep; ///< Truncated, because it is compared only within one warp.
};

/// The accesses of one kind that one site has made to one word.
struct SiteHistory {
  struct RecordList {
    std::vector<AccessRecord> records;
    std::uint32_t pruneThreshold = 4;
    ItemSet earlierWriters; ///< See `isStillStored`. May be larger than `records`.
  };

  const MemorySite* site;
  std::uint32_t byteMask; ///< The accessed bytes of the word.
  ObjectId pointerObject;
  MemoryScope scope;
  bool isWrite : 1;
  bool isAtomic : 1;
  /// Whether the accesses are non-atomic stores of defined values, or reads of such a store by the same
  /// work-item.
  bool hasValue : 1;
  /// Whether memory still contains the newest record's value. All of `earlierWriters` stored that value too.
  bool isStillStored : 1 = false;
  bool hasSingleValue : 1 = true;
  /// Whether each access would happen before the next if `mem_fence` had device scope.
  bool isFenceChain : 1 = true;
  AccessRecord inlineRecord; ///< Used while `recordList` is null.
  RecordList* recordList = nullptr;
  SiteHistory* next = nullptr; ///< The next history of the same word.

  /// Returns the records, oldest first. There is always at least one.
  [[nodiscard]] std::span<const AccessRecord> getRecords() const {
    return recordList != nullptr ? std::span<const AccessRecord>(recordList->records)
                                 : std::span(&inlineRecord, 1);
  }
  [[nodiscard]] AccessRecord& getNewest() {
    return recordList != nullptr ? recordList->records.back() : inlineRecord;
  }
};

/// The histories of the words of global memory, or of one group's local memory.
class WordHistories {
public:
  /// Returns the head of the list for `word`, which is initially null.
  SiteHistory*& getListHead(ObjectId object, std::uint64_t word) {
    if (object >= pages_.size() || word / kPageWords >= pages_[object].size() ||
        pages_[object][word / kPageWords] == nullptr) [[unlikely]]
      addPage(object, word / kPageWords);
    return pages_[object][word / kPageWords][word % kPageWords];
  }
  SiteHistory* addHistory(const SiteHistory& history) {
    return new (allocate(sizeof history)) SiteHistory(history);
  }
  /// Moves the inline record of `history` to a RecordList, if it has none yet.
  SiteHistory::RecordList& ensureRecordList(SiteHistory& history);

private:
  static constexpr std::uint64_t kPageWords = 256;

  void addPage(ObjectId object, std::uint64_t page);
  /// Returns zero-initialized memory.
  void* allocate(std::size_t bytes);

  std::vector<std::vector<SiteHistory**>> pages_;
  std::vector<PageBuffer> blocks_;
  std::size_t blockOffset_ = 0;
  std::deque<SiteHistory::RecordList> recordLists_;
};

} // namespace clsim
