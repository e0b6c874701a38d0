#pragma once

#include "core/nd_range.hpp"

#include <map>
#include <vector>

namespace clsim {

/// A compact set of work-items, stored as one bit vector per work-group.
class ItemSet {
public:
  void insert(ItemId item) {
    // Work-groups are usually inserted in ascending order.
    std::vector<bool>& members = !groups_.empty() && groups_.rbegin()->first == item.group
                                     ? groups_.rbegin()->second
                                     : groups_[item.group];
    if (members.size() <= item.local)
      members.resize(item.local / 64 * 64 + 64);
    size_ += members[item.local] ? 0 : 1;
    members[item.local] = true;
  }

  [[nodiscard]] bool contains(ItemId item) const {
    const auto members = groups_.find(item.group);
    return members != groups_.end() && item.local < members->second.size() && members->second[item.local];
  }

  void insertAll(const ItemSet& other) {
    other.forEach([this](ItemId item) { insert(item); });
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::uint64_t getGroupCount() const { return groups_.size(); }

  /// Calls `visitor` for each work-item, in ascending order.
  template <class Visitor>
  void forEach(Visitor visitor) const {
    for (const auto& [group, members] : groups_)
      for (std::uint32_t local = 0; local < members.size(); ++local)
        if (members[local])
          visitor(ItemId{group, local});
  }

private:
  std::map<GroupId, std::vector<bool>> groups_;
  std::uint64_t size_ = 0;
};

} // namespace clsim
