#include "core/build_options.hpp"

namespace clsim {

PartitionedOptions partitionOptions(const std::vector<std::string>& options) {
  PartitionedOptions result;
  for (auto option = options.begin(); option != options.end(); ++option) {
    if (*option == "-I" && option + 1 != options.end())
      result.includeDirectories.push_back(*++option);
    else if (option->starts_with("-I"))
      result.includeDirectories.push_back(option->substr(2));
    else
      result.otherOptions.push_back(*option);
  }
  return result;
}

} // namespace clsim
