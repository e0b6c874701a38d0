#pragma once

// Reuses large memory blocks between launches.

#include "core/page_buffer.hpp"

#include <cstdint>

namespace clsim {

/// A PageBuffer for data that tolerates stale contents. It is recycled through a pool, because zeroing new
/// pages would cost a short kernel more than its checks.
class PooledPageBuffer {
public:
  PooledPageBuffer() = default;
  /// The buffer contains zeros, or the data of an earlier owner with the same `poolKey`.
  PooledPageBuffer(std::size_t size, std::uint64_t poolKey);
  PooledPageBuffer(PooledPageBuffer&&) noexcept = default;
  PooledPageBuffer& operator=(PooledPageBuffer&& other) noexcept;
  ~PooledPageBuffer();

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return buffer_.data<T>();
  }
  [[nodiscard]] bool isUsableFor(std::size_t size, std::uint64_t poolKey) const {
    return buffer_ && buffer_.size() >= size && poolKey_ == poolKey;
  }
  explicit operator bool() const { return static_cast<bool>(buffer_); }

private:
  PageBuffer buffer_;
  std::uint64_t poolKey_ = 0;
};

} // namespace clsim
