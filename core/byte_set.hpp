#pragma once

// Ranges of bytes, and set operations on them.

#include <cstdint>
#include <span>
#include <vector>

namespace clsim {

/// The half-open range [`begin`, `end`) of offsets or addresses.
struct ByteRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - begin; }
  [[nodiscard]] bool contains(std::uint64_t byte) const { return begin <= byte && byte < end; }
  [[nodiscard]] bool overlaps(const ByteRange& other) const { return begin < other.end && other.begin < end; }
  friend bool operator==(const ByteRange&, const ByteRange&) = default;
};

/// A set of offsets or addresses, stored as sorted, non-adjacent ranges. Only append() modifies the set.
class ByteSet {
public:
  ByteSet() = default;
  explicit ByteSet(ByteRange range) { append(range); }

  /// Adds `range` to the set. It must not begin before any range that is already in the set.
  void append(ByteRange range);

  [[nodiscard]] std::span<const ByteRange> getRanges() const { return ranges_; }
  [[nodiscard]] bool empty() const { return ranges_.empty(); }
  /// Returns the number of bytes, not of ranges.
  [[nodiscard]] std::uint64_t size() const;
  /// Returns the smallest range that contains the set.
  [[nodiscard]] ByteRange getBounds() const;
  [[nodiscard]] bool overlaps(const ByteSet& other) const;
  [[nodiscard]] ByteSet shiftBy(std::uint64_t distance) const;
  /// Return the aligned blocks of `blockSize` bytes that the set overlaps (outward) or fully contains
  /// (inward).
  [[nodiscard]] ByteSet roundOutward(std::uint64_t blockSize) const;
  [[nodiscard]] ByteSet roundInward(std::uint64_t blockSize) const;

  [[nodiscard]] ByteSet unionWith(const ByteSet& other) const;
  [[nodiscard]] ByteSet intersectWith(const ByteSet& other) const;
  [[nodiscard]] ByteSet subtract(const ByteSet& other) const;
  friend bool operator==(const ByteSet&, const ByteSet&) = default;

private:
  std::vector<ByteRange> ranges_;
};

} // namespace clsim
