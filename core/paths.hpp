#pragma once

// Locates the clsim library and its installed files, and creates temporary directories.

#include <string>
#include <string_view>

namespace clsim {

/// Returns the path of the file `name` that is distributed with the library, in a build tree or an
/// installation.
std::string getInstalledFilePath(std::string_view name);

/// Returns the path from which the clsim library was loaded.
const char* getLibraryPath();

/// Returns bytes that uniquely identify this build of the library.
std::string_view getBuildId();

/// Creates a temporary directory, and removes it recursively on destruction.
class TempDirectory {
public:
  /// Throws InputError.
  TempDirectory();
  ~TempDirectory();
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;

  /// Returns an absolute path.
  [[nodiscard]] const std::string& getPath() const { return path_; }

private:
  std::string path_;
};

} // namespace clsim
