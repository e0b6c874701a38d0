#include "frontend/file_dependencies.hpp"

#include "core/text.hpp"
#include "frontend/disk_cache.hpp"

#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/VirtualFileSystem.h>

namespace clsim {
namespace {

bool exceedsSizeLimit(const std::string& path) {
  llvm::sys::fs::file_status status;
  return !llvm::sys::fs::status(path, status) && status.getSize() > kMaxTextFileBytes;
}

/// Returns "missing", "directory" or a hash of the contents. Returns an empty string if the state is unknown,
/// as for a pipe, which can be read only once.
std::string computeFileState(const std::string& path) {
  llvm::sys::fs::file_status status;
  if (llvm::sys::fs::status(path, status))
    return "missing";
  if (llvm::sys::fs::is_directory(status))
    return "directory";
  if (!llvm::sys::fs::is_regular_file(status) || exceedsSizeLimit(path))
    return "";
  const auto file = llvm::MemoryBuffer::getFile(path);
  return file ? CacheKey("header").add((*file)->getBuffer()).getDigest() : "";
}

/// LLVM initializes the real file system lazily, in code that ThreadSanitizer does not instrument. The static
/// here makes the synchronization visible to it.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> getHostFileSystem() {
  static llvm::vfs::FileSystem* const fileSystem = llvm::vfs::getRealFileSystem().get();
  return fileSystem;
}

class RecordingFileSystem final : public llvm::vfs::ProxyFileSystem {
public:
  explicit RecordingFileSystem(FileDependencies& dependencies)
      : ProxyFileSystem(getHostFileSystem()), dependencies_(dependencies) {}

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine& path) override {
    return ProxyFileSystem::status(recordDependency(path));
  }
  bool exists(const llvm::Twine& path) override { return ProxyFileSystem::exists(recordDependency(path)); }
  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine& path) override {
    if (exceedsSizeLimit(path.str()))
      return std::make_error_code(std::errc::file_too_large);
    return ProxyFileSystem::openFileForRead(recordDependency(path));
  }

private:
  const std::string& recordDependency(const llvm::Twine& path) {
    const auto [dependency, isNew] = dependencies_.try_emplace(path.str());
    if (isNew)
      dependency->second = computeFileState(dependency->first);
    return dependency->first;
  }

  FileDependencies& dependencies_;
};

} // namespace

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> createRecordingFileSystem(FileDependencies& dependencies) {
  return llvm::makeIntrusiveRefCnt<RecordingFileSystem>(dependencies);
}

std::vector<std::size_t> findAliases(const FileDependencies& dependencies) {
  std::map<llvm::sys::fs::UniqueID, std::size_t> firstIndices;
  std::vector<std::size_t> aliases;
  for (const auto& [path, state] : dependencies) {
    llvm::sys::fs::UniqueID id(0, 0);
    std::ignore = llvm::sys::fs::getUniqueID(path, id);
    aliases.push_back(firstIndices.try_emplace(id, aliases.size()).first->second);
  }
  return aliases;
}

bool areDependenciesUnchanged(const FileDependencies& dependencies) {
  return llvm::all_of(dependencies, [](const auto& dependency) {
    return !dependency.second.empty() && computeFileState(dependency.first) == dependency.second;
  });
}

} // namespace clsim
