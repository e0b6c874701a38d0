#include "simulator/io/files.hpp"

#include "clsim/error.hpp"
#include "core/text.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <mutex>
#include <set>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace clsim {
namespace {

namespace fs = std::filesystem;

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

using FileId = std::pair<dev_t, ino_t>;

struct InputFiles {
  std::mutex mutex;
  std::set<FileId> ids;
};

/// Never destroyed, since the ICD writes its report after static destructors have run.
InputFiles& getInputFiles() {
  static auto* const files = new InputFiles;
  return *files;
}

std::optional<FileId> findRegularFile(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return std::nullopt;
  return FileId(status.st_dev, status.st_ino);
}

[[noreturn]] void throwFileError(std::string_view verb, const std::string& path, int error) {
  throw InputError(fmt::format("cannot {} '{}': {}", verb, path, std::generic_category().message(error)));
}

/// Opens `path` with the fopen() `mode`, and writes `bytes`. Returns 0, or the value of `errno`.
int writeAll(const std::string& path, const char* mode, std::string_view bytes) {
  const bool isExclusive = std::string_view(mode).find('x') != std::string_view::npos;
  const std::optional<int> descriptor = isExclusive ? std::nullopt : findDescriptor(path);
  std::FILE* file =
      descriptor ? fdopen(fcntl(*descriptor, F_DUPFD_CLOEXEC, 0), "w") : std::fopen(path.c_str(), mode);
  if (file == nullptr)
    return errno;
  // Unbuffered, so that there is a single write() and appends by several processes do not interleave.
  std::setvbuf(file, nullptr, _IONBF, 0);
  const int error = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() ? 0 : errno;
  return std::fclose(file) != 0 ? errno : error;
}

} // namespace

std::string readFile(const std::string& path, std::uint64_t maxBytes) {
  const std::unique_ptr<std::FILE, FileCloser> file(std::fopen(path.c_str(), "rbe"));
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0)
    throwFileError("read", path, errno);
  registerInputFile(path);
  const auto makeSizeError = [&] {
    return InputError(fmt::format("'{}' is larger than the limit of {} MiB", path, maxBytes >> 20U));
  };
  if (static_cast<std::uint64_t>(status.st_size) > maxBytes)
    throw makeSizeError();

  // A pipe has no size, so read until a short read.
  std::string bytes;
  for (std::size_t chunkSize = static_cast<std::size_t>(status.st_size) + 1;;
       chunkSize = std::size_t{1} << 20U) {
    const std::size_t oldSize = bytes.size();
    bytes.resize(oldSize + chunkSize);
    bytes.resize(oldSize + std::fread(&bytes[oldSize], 1, chunkSize, file.get()));
    if (std::ferror(file.get()) != 0)
      throwFileError("read", path, errno);
    if (bytes.size() > maxBytes)
      throw makeSizeError();
    if (bytes.size() < oldSize + chunkSize)
      return bytes;
  }
}

std::string readTextFile(const std::string& path, std::uint64_t maxBytes) {
  return decodeText(readFile(path, maxBytes), path);
}

std::string decodeText(std::string bytes, const std::string& path) {
  if (bytes.find('\0') != std::string::npos)
    throw InputError(fmt::format("'{}' is binary, or UTF-16 text: save it as UTF-8", path));
  if (bytes.starts_with("\xEF\xBB\xBF"))
    bytes.erase(0, 3);
  return bytes;
}

void writeFile(const std::string& path, std::string_view bytes) {
  checkWritable(path);
  std::error_code error;
  const fs::file_status oldStatus = fs::status(path, error);
  if (fs::is_other(oldStatus) || findDescriptor(path)) {
    // A pipe or a device cannot be replaced.
    if (const int errorCode = writeAll(path, "wbe", bytes))
      throwFileError("write", path, errorCode);
    return;
  }

  static std::atomic<unsigned> serial;
  const fs::path target = fs::exists(oldStatus) ? fs::canonical(path, error) : fs::path(path);
  const fs::path tempPath = target.parent_path() / fmt::format(".clsim-{}-{}.tmp", getpid(), serial++);
  int errorCode = writeAll(tempPath, "wbxe", bytes);
  if (errorCode == 0 && fs::exists(oldStatus))
    fs::permissions(tempPath, oldStatus.permissions(), error);
  if (errorCode == 0 && std::rename(tempPath.c_str(), target.c_str()) != 0)
    errorCode = errno;
  if (errorCode != 0) {
    fs::remove(tempPath, error);
    throwFileError("write", path, errorCode);
  }
}

std::string writeNewFile(const std::string& path, std::string_view bytes) {
  const fs::path extension = fs::path(path).extension();
  const std::string stem = fs::path(path).replace_extension();
  for (unsigned number = 1;; ++number) {
    std::string candidate = number == 1 ? path : fmt::format("{}-{}{}", stem, number, extension.string());
    const int errorCode = writeAll(candidate, "wbxe", bytes);
    std::error_code error;
    if (errorCode == 0 || (errorCode == EEXIST && fs::file_size(candidate, error) == bytes.size() &&
                           readFile(candidate) == bytes))
      return candidate;
    if (errorCode != EEXIST) {
      fs::remove(candidate, error);
      throwFileError("write", candidate, errorCode);
    }
  }
}

void updateFile(const std::string& path, const std::function<std::string(bool hasContents)>& render) {
  // The lock is on the directory, since the file itself is replaced.
  const std::unique_ptr<std::FILE, FileCloser> directory(
      std::fopen(joinPath(getParentDirectory(path), ".").c_str(), "re"));
  while (directory && flock(fileno(directory.get()), LOCK_EX) != 0 && errno == EINTR) {
  }
  std::error_code error;
  writeFile(path, render(!findDescriptor(path) && fs::file_size(path, error) != 0 && !error));
}

bool appendToFile(const std::string& path, std::string_view bytes) {
  return (errno = writeAll(path, "abe", bytes)) == 0;
}

std::optional<int> findDescriptor(const std::string& path) {
  int number = 0;
  if (const std::string name = fs::path(path).filename(), directory = getParentDirectory(path);
      (directory == "/dev/fd" || directory == "/proc/self/fd") &&
      std::from_chars(name.data(), name.data() + name.size(), number).ec == std::errc())
    return number;
  if (const std::optional<FileId> id = findRegularFile(path))
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO})
      if (struct stat status{}; fstat(descriptor, &status) == 0 && id == FileId(status.st_dev, status.st_ino))
        return descriptor;
  return std::nullopt;
}

void registerInputFile(const std::string& path) {
  if (const std::optional<FileId> id = findRegularFile(path)) {
    const std::scoped_lock lock(getInputFiles().mutex);
    getInputFiles().ids.insert(*id);
  }
}

bool isInputFile(const std::string& path) {
  const std::optional<FileId> id = findRegularFile(path);
  const std::scoped_lock lock(getInputFiles().mutex);
  return id && getInputFiles().ids.contains(*id);
}

void checkWritable(const std::string& path) {
  std::error_code error;
  if (fs::is_directory(path, error))
    throwFileError("write", path, EISDIR);
  const std::string directory = getParentDirectory(path);
  const std::string& checkedPath =
      fileExists(path) || path.empty() ? path : directory + (directory.empty() ? "." : "/.");
  if (access(checkedPath.c_str(), W_OK) != 0)
    throwFileError("write", path, errno);
}

void createDirectories(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error)
    throw InputError(fmt::format("cannot create the directory '{}': {}", path, error.message()));
}

std::string joinPath(std::string_view directory, std::string_view path) {
  return fs::path(directory) / path;
}

std::string getRelativePath(const std::string& path, const std::string& directory) {
  return fs::proximate(fs::absolute(path), fs::absolute(directory.empty() ? "." : directory));
}

std::string getParentDirectory(std::string_view path) {
  return fs::path(path).parent_path();
}

std::string getExtension(std::string_view path) {
  return toLowerCase(fs::path(path).extension().native());
}

bool fileExists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0;
}

} // namespace clsim
