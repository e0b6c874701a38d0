#pragma once

// Shadow memory for the origins of undefined values, which core/value.hpp defines.

#include "core/value.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace clsim {

/// Maps the host address of each undefined byte that the kernel stored to its origin. Other bytes map to 0.
class OriginMap {
public:
  [[nodiscard]] Word at(const std::byte* byte) const {
    const Page* page = findPage(toAddress(byte) / kPageSize);
    return page == nullptr ? 0 : (*page)[toAddress(byte) % kPageSize];
  }

  void setRange(const std::byte* first, std::size_t size, Word origin) {
    forEachPage(first, size, [&](std::uintptr_t pageNumber, std::size_t start, std::size_t count) {
      Page* page = findPage(pageNumber);
      if (page == nullptr)
        page = (cache_[pageNumber % kCacheSize] = {pageNumber, &pages_[pageNumber]}).second;
      std::fill_n(page->begin() + start, count, origin);
    });
  }

  /// Resets the origins of memory that is reused for a new object.
  void clearRange(const std::byte* first, std::size_t size) {
    if (!pages_.empty())
      forEachPage(first, size, [&](std::uintptr_t pageNumber, std::size_t start, std::size_t count) {
        if (Page* page = findPage(pageNumber))
          std::fill_n(page->begin() + start, count, 0);
      });
  }

private:
  static constexpr std::uintptr_t kPageSize = 128;
  static constexpr std::size_t kCacheSize = 64;
  using Page = std::array<Word, kPageSize>;

  static std::uintptr_t toAddress(const std::byte* byte) { return reinterpret_cast<std::uintptr_t>(byte); }

  template <class Visitor>
  static void forEachPage(const std::byte* first, std::size_t size, Visitor visitor) {
    const std::uintptr_t end = toAddress(first) + size;
    for (std::uintptr_t address = toAddress(first); address < end;
         address = (address / kPageSize + 1) * kPageSize)
      visitor(address / kPageSize, address % kPageSize,
              std::min(end - address, kPageSize - address % kPageSize));
  }

  Page* findPage(std::uintptr_t pageNumber) const {
    auto& [cachedNumber, page] = cache_[pageNumber % kCacheSize];
    if (cachedNumber != pageNumber) {
      const auto entry = pages_.find(pageNumber);
      cachedNumber = pageNumber;
      page = entry == pages_.end() ? nullptr : &entry->second;
    }
    return page;
  }

  mutable std::unordered_map<std::uintptr_t, Page> pages_;
  mutable std::array<std::pair<std::uintptr_t, Page*>, kCacheSize> cache_{}; ///< Avoids most hash lookups.
};

} // namespace clsim
