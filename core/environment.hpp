#pragma once

// Builds the environment and argument arrays of a child process.

#include <map>
#include <string>
#include <vector>

namespace clsim {

/// Maps a variable's name to its new value. An empty value removes the variable.
using EnvironmentChanges = std::map<std::string, std::string, std::less<>>;

/// Returns this process's environment with `changes` applied, as "NAME=VALUE" strings.
std::vector<std::string> buildEnvironment(const EnvironmentChanges& changes);

/// Returns a null-terminated array of pointers into `strings`, as `posix_spawn` requires.
std::vector<char*> toCStringArray(std::vector<std::string>& strings);

} // namespace clsim
