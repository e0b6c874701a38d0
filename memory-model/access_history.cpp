#include "memory-model/access_history.hpp"

#include <algorithm>
#include <cassert>

namespace clsim {

static_assert(std::is_trivially_destructible_v<SiteHistory>);

void* WordHistories::allocate(std::size_t bytes) {
  constexpr std::size_t kMinBlockBytes = std::size_t{8} << 10U;
  constexpr std::size_t kMaxBlockBytes = std::size_t{32} << 20U;
  assert(bytes <= kMinBlockBytes && bytes % alignof(SiteHistory) == 0 &&
         "the bump allocator neither splits nor pads");
  if (blocks_.empty() || blockOffset_ + bytes > blocks_.back().size()) {
    blocks_.emplace_back(blocks_.empty() ? kMinBlockBytes
                                         : std::min(4 * blocks_.back().size(), kMaxBlockBytes));
    blockOffset_ = 0;
  }
  return blocks_.back().data() + std::exchange(blockOffset_, blockOffset_ + bytes);
}

void WordHistories::addPage(ObjectId object, std::uint64_t page) {
  pages_.resize(std::max<std::size_t>(pages_.size(), object + 1));
  pages_[object].resize(std::max<std::size_t>(pages_[object].size(), page + 1));
  pages_[object][page] = static_cast<SiteHistory**>(allocate(kPageWords * sizeof(void*)));
}

SiteHistory::RecordList& WordHistories::ensureRecordList(SiteHistory& history) {
  if (history.recordList == nullptr)
    history.recordList = &recordLists_.emplace_back(SiteHistory::RecordList{{history.inlineRecord}});
  return *history.recordList;
}

} // namespace clsim
