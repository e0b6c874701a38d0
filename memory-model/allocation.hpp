#pragma once

// The memory of a buffer or image, as the host side of the simulator uses it.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

namespace clsim {

class Storage;

/// A block of global memory that tracks which of its bytes are initialized. It persists across launches.
///
/// Uninitialized bytes are stored as zero. They are *poison* unless they have a concrete value: a copy of
/// zeroed or stale local memory is uninitialized, but has the value that a device would produce.
class Allocation {
public:
  using Initializer = std::function<void(std::span<std::byte>)>;

  static constexpr std::uint64_t kMaxBytes = std::uint64_t{1} << 32U;
  static constexpr std::uint64_t kMaxAutoSizedBytes = std::uint64_t{1} << 28U;
  /// The exported value of each aligned word of poison: a NaN as a float, and an implausible integer.
  static constexpr std::uint32_t kPoisonPattern = 0x7FBAD1C5;

  // These throw InputError if the size exceeds kMaxBytes, and std::bad_alloc if the host is out of memory.
  static std::shared_ptr<Allocation> createUninitialized(std::uint64_t size);
  static std::shared_ptr<Allocation> createZeroed(std::uint64_t size);
  static std::shared_ptr<Allocation> createFromBytes(std::span<const std::byte> contents);
  /// Uses `hostMemory`, which the caller owns, without copying it. All of it counts as initialized.
  static std::shared_ptr<Allocation> wrapHostMemory(std::span<std::byte> hostMemory);
  /// Creates a buffer that grows on demand, and whose final size is what the launch accessed. Its size is
  /// always a multiple of `elementSize`. `initializer` fills the entire buffer after each resize.
  static std::shared_ptr<Allocation> createAutoSized(std::uint64_t elementSize, Initializer initializer);

  ~Allocation();
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  [[nodiscard]] std::shared_ptr<Allocation> clone() const;

  [[nodiscard]] std::uint64_t size() const;
  /// Returns the contents, which are aligned to 128 bytes except for wrapped host memory. Call
  /// markInitialized() after writing to them.
  [[nodiscard]] std::span<std::byte> getBytes();
  [[nodiscard]] std::span<const std::byte> getBytes() const;

  void markInitialized(std::uint64_t offset, std::uint64_t size);
  void markUninitialized(std::uint64_t offset, std::uint64_t size);
  /// Copies bytes together with their definedness. The ranges may overlap.
  void copyFrom(std::uint64_t offset, const Allocation& source, std::uint64_t sourceOffset,
                std::uint64_t size);
  /// Copies bytes to `destination`, replacing poison with kPoisonPattern.
  void exportTo(std::span<std::byte> destination, std::uint64_t offset) const;

  [[nodiscard]] bool isInitialized(std::uint64_t offset, std::uint64_t size) const;
  [[nodiscard]] bool hasPoison(std::uint64_t offset, std::uint64_t size) const;

  [[nodiscard]] bool isAutoSized() const { return static_cast<bool>(initializer_); }
  /// Reallocates an auto-sized buffer with at least `size` bytes, and reinitializes it.
  void resize(std::uint64_t size);
  /// Fixes the size of an auto-sized buffer at `size`, rounded up to a positive number of elements.
  void finalizeSize(std::uint64_t size);

  [[nodiscard]] Storage& getStorage() { return *storage_; }

private:
  explicit Allocation(std::unique_ptr<Storage> storage);
  [[nodiscard]] std::uint64_t roundUpToElements(std::uint64_t size) const;

  std::unique_ptr<Storage> storage_;
  std::uint64_t elementSize_ = 1;
  Initializer initializer_;
};

} // namespace clsim
