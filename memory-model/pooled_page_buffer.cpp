#include "memory-model/pooled_page_buffer.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

namespace clsim {
namespace {

constexpr std::size_t kMinPooledBytes = std::size_t{128} << 10U;
constexpr std::size_t kMaxPooledBytes = std::size_t{128} << 20U;

struct PoolEntry {
  PageBuffer buffer;
  std::uint64_t poolKey = 0;
};

struct BufferPool {
  std::mutex mutex;
  std::array<PoolEntry, 32> entries; ///< Newest first.
};

/// The pool is never destroyed, because a host program may release its buffers during exit.
BufferPool& getBufferPool() {
  static auto* const pool = new BufferPool;
  return *pool;
}

} // namespace

PooledPageBuffer::PooledPageBuffer(std::size_t size, std::uint64_t poolKey) : poolKey_(poolKey) {
  if (size >= kMinPooledBytes) {
    const std::scoped_lock lock(getBufferPool().mutex);
    auto& entries = getBufferPool().entries;
    const auto match = std::ranges::find_if(entries, [&](const PoolEntry& entry) {
      return entry.poolKey == poolKey && entry.buffer.size() >= size && entry.buffer.size() <= 2 * size;
    });
    if (match != entries.end()) {
      buffer_ = std::move(match->buffer);
      std::rotate(match, std::next(match), entries.end());
      return;
    }
  }
  buffer_ = PageBuffer(size);
}

PooledPageBuffer& PooledPageBuffer::operator=(PooledPageBuffer&& other) noexcept {
  std::swap(buffer_, other.buffer_);
  std::swap(poolKey_, other.poolKey_);
  return *this;
}

PooledPageBuffer::~PooledPageBuffer() {
  if (buffer_.size() < kMinPooledBytes || buffer_.size() > kMaxPooledBytes)
    return;
  const std::scoped_lock lock(getBufferPool().mutex);
  auto& entries = getBufferPool().entries;
  std::ranges::rotate(entries, std::prev(entries.end()));
  entries.front() = {std::move(buffer_), poolKey_};
  std::size_t totalBytes = 0;
  for (PoolEntry& entry : entries)
    if (totalBytes += entry.buffer.size(); totalBytes > kMaxPooledBytes)
      entry = {};
}

} // namespace clsim
