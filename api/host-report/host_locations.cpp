#include "api/host-report/host_locations.hpp"

#include "clsim/error.hpp"
#include "simulator/io/files.hpp"

#include <algorithm>
#include <array>
#include <dlfcn.h>
#include <filesystem>
#include <fmt/core.h>
#include <link.h>

namespace clsim {
namespace {

namespace fs = std::filesystem;

bool isRuntimeLibrary(std::string_view moduleName) {
  constexpr auto kLibraryPrefixes = std::to_array<std::string_view>(
      {"libclsim", "libOpenCL.", "libc.", "libstdc++.", "libgcc_s.", "libasan.", "libtsan.", "ld-linux"});
  return std::ranges::any_of(kLibraryPrefixes,
                             [&](std::string_view name) { return moduleName.starts_with(name); });
}

bool isSystemHeader(std::string_view file) {
  return file.starts_with("/usr/include/") || file.find("/include/c++/") != std::string_view::npos ||
         file.find("/include/CL/") != std::string_view::npos;
}

/// Returns the C++ function `name` without its parameter list, ABI tag and anonymous namespaces.
std::string stripParameters(std::string name) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (std::size_t index = 0; (index = name.find(kAnonymous)) != std::string::npos;)
    name.erase(index, kAnonymous.size());
  return name.substr(0, std::min(name.find('('), name.find("[abi:")));
}

/// Returns `file` relative to the working directory if it is below that directory, as a compiler would print
/// it.
std::string makeDisplayPath(const fs::path& file) {
  std::error_code ignoredError;
  const fs::path relative = file.lexically_normal().lexically_relative(fs::current_path(ignoredError));
  return relative.empty() || *relative.begin() == ".." ? file.lexically_normal() : relative;
}

} // namespace

const HostLocationResolver::SymbolizedAddress&
HostLocationResolver::symbolizeAddress(std::uintptr_t address) {
  const auto [entry, isNew] = addressCache_.try_emplace(address);
  SymbolizedAddress& symbolized = entry->second;
  Dl_info symbol{};
  link_map* module = nullptr;
  if (!isNew || dladdr1(reinterpret_cast<void*>(address), &symbol, reinterpret_cast<void**>(&module),
                        RTLD_DL_LINKMAP) == 0)
    return symbolized;
  std::error_code ignoredError;
  const fs::path path =
      *module->l_name != 0 ? module->l_name : fs::read_symlink("/proc/self/exe", ignoredError);
  symbolized.moduleName = path.filename();
  if (!isRuntimeLibrary(symbolized.moduleName))
    symbolized.frames = symbolizer_.symbolize(path, address - module->l_addr);
  for (StackFrame& frame : symbolized.frames) {
    frame.function = stripParameters(frame.function);
    frame.where.file = makeDisplayPath(frame.where.file);
  }
  std::erase_if(symbolized.frames, [](const StackFrame& frame) { return isSystemHeader(frame.where.file); });
  return symbolized;
}

HostLocation HostLocationResolver::resolveStack(std::span<const std::uintptr_t> stack) {
  constexpr std::size_t kMaxFrameCount = 3;
  CallStack sourceFrames;
  const SymbolizedAddress* innermostSymbolized = nullptr;
  for (const std::uintptr_t address : stack) {
    const SymbolizedAddress& symbolized = symbolizeAddress(address);
    if (innermostSymbolized == nullptr && !symbolized.frames.empty())
      innermostSymbolized = &symbolized;
    std::ranges::copy_if(symbolized.frames, std::back_inserter(sourceFrames),
                         [](const StackFrame& frame) { return frame.where.line != 0; });
    if (sourceFrames.size() >= kMaxFrameCount)
      break;
  }
  HostLocation location;
  if (innermostSymbolized != nullptr && innermostSymbolized->frames[0].where.line == 0 &&
      !innermostSymbolized->frames[0].function.empty())
    location.context = fmt::format("in '{}' of {}", innermostSymbolized->frames[0].function,
                                   innermostSymbolized->moduleName);
  if (sourceFrames.empty())
    return location;
  location.range = sourceFrames[0].where;
  if (location.context.empty() && sourceFrames.size() > 1) {
    location.context = fmt::format("in '{}'", sourceFrames[0].function);
    for (std::size_t i = 1; i < std::min(sourceFrames.size(), kMaxFrameCount); ++i)
      location.context += fmt::format(", {}from {}:{}", i == 1 ? "called " : "", sourceFrames[i].where.file,
                                      sourceFrames[i].where.line);
  }
  try {
    if (!sources_.contains(location.range.file))
      sources_.emplace(location.range.file, readFile(location.range.file));
  } catch (const InputError&) { // NOLINT(bugprone-empty-catch): the source line is then omitted.
  }
  return location;
}

} // namespace clsim
