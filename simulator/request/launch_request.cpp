#include "simulator/request/launch_request.hpp"

#include "clsim/error.hpp"
#include "frontend/language.hpp"
#include "frontend/spirv/translator.hpp"
#include "simulator/io/files.hpp"
#include "simulator/request/saved_run.hpp"
#include "simulator/request/sim_file.hpp"

#include <filesystem>

namespace clsim {
namespace {

/// Returns OpenCL C source text, or the bytes of a SPIR-V module.
std::string decodeProgram(std::string bytes, const std::string& path) {
  if (spirv::isModule(bytes))
    return bytes;
  if (bytes.starts_with("; SPIR-V"))
    throw InputError("'" + path + "' is SPIR-V as text: assemble it first, with spirv-as");
  if (getExtension(path) == ".spv")
    throw InputError("'" + path + "' is not SPIR-V: " +
                     (bytes.starts_with("BC\xC0\xDE") ? "it is LLVM bitcode, which llvm-spirv can translate"
                                                      : "it does not begin with the magic number"));
  return decodeText(std::move(bytes), path);
}

} // namespace

const std::string* LaunchRequest::findValue(std::string_view parameter) const {
  for (const auto& [name, value] : values)
    if (name == parameter)
      return &value;
  return nullptr;
}

std::vector<BuildRequest> LaunchRequest::getBuildRequests() const {
  std::vector<BuildRequest> requests = units;
  for (BuildRequest& unit : requests) {
    // A stored program keeps the extensions that it was built with.
    if (!unit.selfContained)
      enableVendorExtensions(compiledPreset.value_or(options.like), unit);
    unit.options.insert(unit.options.end(), buildOptions.begin(), buildOptions.end());
    for (const std::string& macro : macros)
      unit.options.push_back("-D" + macro);
    for (const std::string& path : includeDirectories)
      unit.options.push_back("-I" + path);
    unit.fpContract = fpContract;
  }
  return requests;
}

LaunchRequest openRequest(const std::string& path) {
  const std::string extension = getExtension(path);
  if (extension == ".sim")
    return parseSimFile(readTextFile(path), path);
  std::string bytes = readFile(path, extension == kSavedRunExtension ? kMaxDataFileBytes : kMaxTextFileBytes);
  if (extension == kSavedRunExtension || isSavedRun(bytes))
    return decodeSavedRun(bytes, path);
  BuildRequest unit{.fileName = path, .text = decodeProgram(std::move(bytes), path)};
  if (extension == ".clcpp")
    unit.options = {"-cl-std=CLC++"};
  return {.units = {std::move(unit)}, .file = path};
}

void replaceSource(LaunchRequest& request, const std::string& path) {
  const auto hasSameFileName = [&](const BuildRequest& unit) {
    return std::filesystem::path(unit.fileName).filename() == std::filesystem::path(path).filename();
  };
  const auto unit = request.units.size() == 1 ? request.units.begin()
                                              : std::ranges::find_if(request.units, hasSameFileName);
  if (unit == request.units.end())
    throw InputError("the program was linked from several files, and none has the name of '" + path + "'");
  // Includes are searched in the new file's directory first, and then in the original file's.
  if (!unit->includes.empty())
    unit->options.push_back("-I" + joinPath(getParentDirectory(unit->fileName), "."));
  unit->text = decodeProgram(readFile(path, kMaxTextFileBytes), path);
  unit->fileName = path;
  unit->selfContained = false;
  std::erase_if(unit->includes,
                [&](const auto& header) { return spirv::isModule(unit->text) || fileExists(header.first); });
}

std::vector<BuildRequest> makeSelfContained(std::span<const BuildRequest> units, const SourceFiles& sources) {
  SourceFiles headers = sources;
  for (const BuildRequest& unit : units)
    headers.erase(unit.fileName);
  std::vector<BuildRequest> copies(units.begin(), units.end());
  for (BuildRequest& unit : copies) {
    unit.includes = headers;
    unit.selfContained = true;
  }
  return copies;
}

} // namespace clsim
