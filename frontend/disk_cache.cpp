#include "frontend/disk_cache.hpp"

#include "clsim/error.hpp"
#include "core/paths.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Support/xxhash.h>
#include <sys/time.h>

#include <cstdlib>

namespace clsim {
namespace {

constexpr std::uint32_t kDefaultMegabytes = 512;
/// Pruning lists the entire directory, so it runs only about this many times per `maxBytes` stored.
constexpr std::uint64_t kPruningsPerFill = 16;

/// Returns the first line of an entry: the format version, the key, and a checksum of `contents`.
std::string formatEntryHeader(const CacheKey& key, std::string_view contents) {
  return fmt::format("clsim cache 1 {} {:016x}\n", key.getDigest(),
                     llvm::xxh3_64bits(llvm::StringRef(contents)));
}

std::filesystem::path getDirectoryFromEnvironment(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value == '/' ? value : "";
}

} // namespace

CacheKey::CacheKey(std::string_view entryKind) {
  add(getBuildId()).add(entryKind);
}

CacheKey& CacheKey::add(std::string_view part) {
  llvm::BLAKE3 hash;
  hash.update(digest_);
  hash.update(llvm::StringRef(part));
  digest_ = llvm::toHex(hash.final<20>(), true);
  return *this;
}

DiskCache DiskCache::fromEnvironment() {
  std::uint32_t megabytes = kDefaultMegabytes;
  if (const llvm::StringRef limitText = std::getenv("CLSIM_CACHE_MB");
      !limitText.empty() && limitText.getAsInteger(10, megabytes))
    throw InputError(fmt::format("CLSIM_CACHE_MB must be a number of megabytes, or 0 for no cache, not '{}'",
                                 limitText.str()));
  const std::filesystem::path xdgCacheHome = getDirectoryFromEnvironment("XDG_CACHE_HOME");
  const std::filesystem::path cacheRoot =
      xdgCacheHome.empty() ? getDirectoryFromEnvironment("HOME") / ".cache" : xdgCacheHome;
  return {cacheRoot / "clsim", cacheRoot.is_absolute() ? std::uint64_t{megabytes} << 20U : 0};
}

// LLVM prunes only files with this prefix.
std::string DiskCache::getEntryPath(const CacheKey& key) const {
  return directory_ / ("llvmcache-" + key.getDigest());
}

std::optional<std::string> DiskCache::find(const CacheKey& key) const {
  if (!isEnabled())
    return std::nullopt;
  const std::string path = getEntryPath(key);
  const auto file = llvm::MemoryBuffer::getFile(path, false, false, /*IsVolatile=*/true);
  if (!file)
    return std::nullopt;
  const llvm::StringRef contents = (*file)->getBuffer().split('\n').second;
  if (!(*file)->getBuffer().starts_with(formatEntryHeader(key, contents)))
    return std::nullopt;
  utimes(path.c_str(), nullptr); // Many file systems do not update the access time on a read.
  return contents.str();
}

void DiskCache::store(const CacheKey& key, std::string_view contents) const {
  if (!isEnabled() || contents.size() > maxBytes_ ||
      llvm::sys::fs::create_directories(directory_.string(), true, llvm::sys::fs::owner_all))
    return;
  // Writing to a temporary file and renaming it makes the update atomic.
  int descriptor = -1;
  llvm::SmallString<128> temporaryPath;
  if (llvm::sys::fs::createUniqueFile(getEntryPath(key) + "-%%%%%%%%", descriptor, temporaryPath))
    return;
  llvm::raw_fd_ostream file(descriptor, true);
  file << formatEntryHeader(key, contents) << contents;
  file.close();
  if (file.has_error() || llvm::sys::fs::rename(temporaryPath, getEntryPath(key)))
    std::ignore = llvm::sys::fs::remove(temporaryPath);
  file.clear_error();

  if (llvm::xxh3_64bits(key.getDigest()) % (maxBytes_ / kPruningsPerFill + 1) <= contents.size())
    llvm::pruneCache(directory_.string(), {.Interval = std::chrono::seconds(0),
                                           .Expiration = std::chrono::seconds(0),
                                           .MaxSizePercentageOfAvailableSpace = 0,
                                           .MaxSizeBytes = maxBytes_});
}

} // namespace clsim
