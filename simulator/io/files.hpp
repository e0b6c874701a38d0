#pragma once

// File and path utilities that report failures as InputError.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/text.hpp"

namespace clsim {

inline constexpr std::uint64_t kMaxDataFileBytes = (std::uint64_t{1} << 32U) + (1U << 20U);

/// Returns the contents of `path`. Throws InputError, naming the file and the cause.
std::string readFile(const std::string& path, std::uint64_t maxBytes = kMaxDataFileBytes);
/// Like readFile(), but removes a byte-order mark. Rejects binary data and UTF-16.
std::string readTextFile(const std::string& path, std::uint64_t maxBytes = kMaxTextFileBytes);
/// Like readTextFile(), for `bytes` that have already been read from `path`.
std::string decodeText(std::string bytes, const std::string& path);

/// Replaces the file atomically. Throws InputError, naming the file and the cause.
void writeFile(const std::string& path, std::string_view bytes);
/// Writes to `path`, or to "STEM-2.EXT" and so on if that has other contents, and returns the path that was
/// used. This is for files that the user did not name.
std::string writeNewFile(const std::string& path, std::string_view bytes);
/// Replaces the file with the result of `render`, under a lock that excludes updates by other processes.
void updateFile(const std::string& path, const std::function<std::string(bool hasContents)>& render);
/// Appends `bytes` to `path`. Returns false, with `errno` set, on failure.
bool appendToFile(const std::string& path, std::string_view bytes);
/// Returns the open descriptor that `path` names, as /dev/stdout does. Such a file is never truncated or
/// replaced.
std::optional<int> findDescriptor(const std::string& path);

/// Marks `path` as an input of this process, which no output may replace. readFile() calls this itself.
void registerInputFile(const std::string& path);
bool isInputFile(const std::string& path);

/// Throws what writeFile() would for a missing directory or permission, so that a command can fail before its
/// work.
void checkWritable(const std::string& path);
/// Creates `path` and any missing parents; it may exist already. Throws InputError, naming the path and the
/// cause.
void createDirectories(const std::string& path);

/// Returns `path` prefixed with `directory`, unless it is absolute.
std::string joinPath(std::string_view directory, std::string_view path);
/// Returns `path` relative to `directory`.
std::string getRelativePath(const std::string& path, const std::string& directory);
std::string getParentDirectory(std::string_view path);
/// Returns the extension in lower case, with its dot.
std::string getExtension(std::string_view path);
bool fileExists(const std::string& path);

} // namespace clsim
