#pragma once

// The implementation of `clsim exec --sources`.

#include "core/build_request.hpp"

#include <span>

namespace clsim {

/// Finds the source files that a host program's source strings came from. Builds often strip comments and
/// indentation when they embed a file, so the comparison ignores both.
class SourceFinder {
public:
  /// Scans `directories` recursively. File names are made relative to `baseDirectory`.
  SourceFinder(std::span<const std::string> directories, const std::string& baseDirectory);

  /// Returns `unit` with each run of lines that matches a complete file replaced by that file.
  [[nodiscard]] BuildRequest restoreFiles(BuildRequest unit) const;

private:
  struct File {
    std::string name;
    std::string text;
    std::vector<std::string> codeLines; ///< The non-empty lines, normalized for comparison.
  };

  std::vector<File> files_; ///< Sorted by descending line count.
};

} // namespace clsim
