#include "core/paths.hpp"

#include "clsim/error.hpp"

#include <cstdlib>
#include <filesystem>
#include <span>

#include <dlfcn.h>
#include <link.h>

namespace clsim {

namespace fs = std::filesystem;

namespace {

Dl_info getLibraryInfo() {
  static const char kLibrarySymbol = 0;
  Dl_info library{};
  dladdr(&kLibrarySymbol, &library);
  return library;
}

} // namespace

const char* getLibraryPath() {
  return getLibraryInfo().dli_fname;
}

// Returns the library's ELF notes, which include the linker's build id.
std::string_view getBuildId() {
  static const std::string notes = [] {
    const auto* base = static_cast<const char*>(getLibraryInfo().dli_fbase);
    const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(base);
    std::string bytes;
    for (const auto& segment :
         std::span(reinterpret_cast<const ElfW(Phdr)*>(base + header.e_phoff), header.e_phnum))
      if (segment.p_type == PT_NOTE)
        bytes.append(base + segment.p_vaddr, segment.p_memsz);
    return bytes;
  }();
  return notes;
}

std::string getInstalledFilePath(std::string_view name) {
  return fs::weakly_canonical(getLibraryPath()).parent_path() / "clsim" / name;
}

TempDirectory::TempDirectory() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  if (!error)
    path_ = fs::absolute(parent / "clsim-XXXXXX");
  if (!error && mkdtemp(path_.data()) == nullptr)
    error.assign(errno, std::generic_category());
  if (error)
    throw InputError("cannot create a temporary directory (see TMPDIR): " + error.message());
}

TempDirectory::~TempDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

} // namespace clsim
