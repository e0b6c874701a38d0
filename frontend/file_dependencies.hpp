#pragma once

// Records the files that a compilation reads, so that a cached result can be validated against them.

#include <llvm/ADT/IntrusiveRefCntPtr.h>

#include <map>
#include <string>
#include <vector>

namespace llvm::vfs {
class FileSystem;
} // namespace llvm::vfs

namespace clsim {

/// The state of each path that a compilation accessed. Missing headers are included, because creating one may
/// shadow a header in a later include directory.
using FileDependencies = std::map<std::string, std::string>;

/// Returns the real file system, wrapped to record every accessed path in `dependencies`.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> createRecordingFileSystem(FileDependencies& dependencies);

/// Returns, for each path, the index of the first path that refers to the same file. `#pragma once` depends
/// on this.
std::vector<std::size_t> findAliases(const FileDependencies& dependencies);

/// Returns whether every path still has its recorded state.
bool areDependenciesUnchanged(const FileDependencies& dependencies);

} // namespace clsim
