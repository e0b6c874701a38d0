#pragma once

// Page-backed memory blocks, and tests of whether a host page is accessible.

#include <cstddef>
#include <cstdint>
#include <memory>

namespace clsim {

/// A zero-initialized block, aligned to 128 bytes. A large block uses physical memory only for the pages that
/// are accessed.
class PageBuffer {
public:
  /// Whether most pages will be accessed. A large Dense block requests huge pages.
  enum class Density : std::uint8_t { Dense, Sparse };
  /// A block of at least this size has its own mapping, and shares no page with other data.
  static constexpr std::size_t kMinMappedSize = std::size_t{128} << 10U;

  PageBuffer() = default;
  /// Throws std::bad_alloc.
  explicit PageBuffer(std::size_t size, Density density = Density::Dense);

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(data_.get());
  }
  [[nodiscard]] std::size_t size() const { return data_ ? data_.get_deleter().size : 0; }
  explicit operator bool() const { return data_ != nullptr; }

private:
  struct Deleter {
    std::size_t size;
    void operator()(void* block) const;
  };

  std::unique_ptr<void, Deleter> data_;
};

// Return whether the page at `address` can be read or written. They use a system call, which fails where a
// direct access would crash.
bool isReadablePage(const void* address);
bool isWritablePage(const void* address);

} // namespace clsim
