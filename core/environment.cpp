#include "core/environment.hpp"

#include <cstring>
#include <string_view>

#include <fmt/core.h>
#include <unistd.h>

namespace clsim {

std::vector<std::string> buildEnvironment(const EnvironmentChanges& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry)
    if (!changes.contains(std::string_view(*entry, std::strcspn(*entry, "="))))
      entries.emplace_back(*entry);
  for (const auto& [name, value] : changes)
    if (!value.empty())
      entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> toCStringArray(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings)
    pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

} // namespace clsim
