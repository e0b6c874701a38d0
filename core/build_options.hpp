#pragma once

// Separates the include directories from a program's other OpenCL build options.

#include <string>
#include <vector>

namespace clsim {

/// Build options, partitioned into the `-I` directories and all other options.
struct PartitionedOptions {
  std::vector<std::string> includeDirectories;
  std::vector<std::string> otherOptions;
};

PartitionedOptions partitionOptions(const std::vector<std::string>& options);

} // namespace clsim
