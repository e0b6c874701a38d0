#include "features/gpu-diff/devices/include_mirror.hpp"

#include "core/build_options.hpp"
#include "features/gpu-diff/devices/device.hpp"
#include "simulator/io/files.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace clsim {
namespace {

namespace fs = std::filesystem;

/// Returns the path of the copy of `original`. It is normalized first, so that `..` cannot escape
/// `directory`.
fs::path getMirrorPath(const fs::path& directory, const fs::path& original) {
  return directory / "tree" / (fs::current_path() / original).lexically_normal().relative_path();
}

/// Writes the included files below `directory`, and returns the `-I` options for them.
std::string writeMirror(const fs::path& directory, const DeviceJob& job,
                        std::vector<std::string> includeDirectories) {
  for (const auto& [name, text] : job.includes) {
    const fs::path copy = getMirrorPath(directory, name);
    fs::create_directories(copy.parent_path());
    writeFile(copy, text);
  }
  // A driver receives text, not a file, so the source's directory must be added explicitly.
  includeDirectories.insert(includeDirectories.begin(), fs::path(job.fileName).parent_path());
  std::string options;
  for (std::size_t i = 0; i < includeDirectories.size(); ++i) {
    // Use a symbolic link, because drivers differ in how to quote a path with spaces.
    const fs::path link = directory / std::to_string(i);
    fs::create_directories(getMirrorPath(directory, includeDirectories[i]));
    fs::create_directory_symlink(getMirrorPath(directory, includeDirectories[i]), link);
    options += fmt::format(" -I {}", link.string());
  }
  return options;
}

/// Drivers recognize an option by its prefix, so the quotes must start after `-D`.
std::string quoteForDriver(const std::string& option) {
  if (option.find(' ') == std::string::npos)
    return option;
  return option.starts_with("-D") ? fmt::format("-D \"{}\"", option.substr(2))
                                  : fmt::format("\"{}\"", option);
}

} // namespace

IncludeMirror::IncludeMirror(const DeviceJob& job) {
  const PartitionedOptions partitioned = partitionOptions(job.options);
  for (const std::string& option : partitioned.otherOptions)
    options_ += " " + quoteForDriver(option);
  if (job.includes.empty())
    return;
  try {
    options_ += writeMirror(directory_.emplace().getPath(), job, partitioned.includeDirectories);
  } catch (const std::runtime_error& error) {
    throw DeviceError(fmt::format("cannot copy the included files for the driver: {}", error.what()));
  }
}

} // namespace clsim
