#pragma once

// Caches compiled code on disk between runs. An entry is named by a hash of all its inputs, so it can be
// missing or corrupt, but never stale. A cache failure only costs a recompilation.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace clsim {

/// An incremental BLAKE3 hash of the inputs that determine a cache entry.
class CacheKey {
public:
  /// Initializes the hash with the build id of clsim and `entryKind`.
  explicit CacheKey(std::string_view entryKind);
  CacheKey& add(std::string_view part);
  [[nodiscard]] const std::string& getDigest() const { return digest_; }

private:
  std::string digest_;
};

/// Any number of threads and processes may share one cache directory.
class DiskCache {
public:
  /// A `maxBytes` of 0 disables the cache.
  DiskCache(std::filesystem::path directory, std::uint64_t maxBytes)
      : directory_(std::move(directory)), maxBytes_(maxBytes) {}
  /// Returns the cache in the user's XDG cache directory, limited to CLSIM_CACHE_MB. Throws InputError if
  /// that variable is not a number.
  static DiskCache fromEnvironment();

  [[nodiscard]] bool isEnabled() const { return maxBytes_ != 0; }
  [[nodiscard]] std::optional<std::string> find(const CacheKey& key) const;
  /// Stores `contents` under `key`, and periodically evicts the least recently used entries that exceed the
  /// size limit.
  void store(const CacheKey& key, std::string_view contents) const;

private:
  [[nodiscard]] std::string getEntryPath(const CacheKey& key) const;

  std::filesystem::path directory_;
  std::uint64_t maxBytes_;
};

} // namespace clsim
