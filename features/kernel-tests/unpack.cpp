#include "features/kernel-tests/unpack.hpp"

#include "core/build_options.hpp"
#include "features/kernel-tests/emit_test.hpp"
#include "frontend/spirv/translator.hpp"
#include "simulator/io/array_file.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <filesystem>
#include <fmt/core.h>

namespace clsim {
namespace {

namespace fs = std::filesystem;

/// Returns the name that `#include` most likely used for `file`. The result never escapes the output
/// directory.
fs::path guessIncludeName(const fs::path& file, std::span<const std::string> directories) {
  for (const std::string& directory : directories)
    if (const fs::path name =
            file.lexically_normal().lexically_relative((fs::path(directory) / ".").lexically_normal());
        !name.empty() && *name.begin() != "..")
      return name;
  return file.filename();
}

class Unpacker {
public:
  Unpacker(const PreparedLaunch& saved, std::string directory)
      : saved_(saved), directory_(std::move(directory)), request_(saved.request) {}

  std::vector<std::string> unpack(const RunControl& control) {
    const bool hasEditableSource = writeSources();
    if (writeArguments() && hasEditableSource) {
      request_.storedArguments.clear();
      request_.buildOptions = std::exchange(request_.units[0].options, {});
      request_.units[0].selfContained = false;
    } else {
      request_.values.clear();
    }
    const PreparedLaunch inputs = prepareRequest(request_);
    const Launch finished = inputs.launch.clone();
    const LaunchReport report = makeReport(inputs, finished, run(finished, request_.options, {control}));
    if (report.result.status == RunStatus::Interrupted)
      throw Error(GapKind::Interrupted, "interrupted before the test was written");
    emitTest(writtenPaths_.emplace_back(joinPath(directory_, inputs.launch.kernel + ".toml")), inputs, report,
             {}, TestPurpose::Regression);
    return writtenPaths_;
  }

private:
  std::string writeOutputFile(const fs::path& name, std::string_view bytes) {
    const fs::path path = fs::path(directory_) / name;
    fs::create_directories(path.parent_path());
    writeFile(path, bytes);
    return writtenPaths_.emplace_back(path.lexically_normal());
  }

  /// Returns whether the test can be built from the files that were written.
  bool writeSources() {
    const std::vector<BuildRequest> units = saved_.request.getBuildRequests();
    BuildRequest unit = units[0];
    auto [directories, otherOptions] = partitionOptions(unit.options);
    directories.push_back(getParentDirectory(unit.fileName));
    const SourceFiles& sources = saved_.launch.program.getSources();
    if (spirv::isModule(unit.text))
      unit.fileName = writeOutputFile(fs::path(unit.fileName).filename(), unit.text);
    for (const auto& [name, text] : sources) {
      const std::string path = writeOutputFile(
          name == units[0].fileName ? fs::path(name).filename() : guessIncludeName(name, directories), text);
      if (name == units[0].fileName)
        unit.fileName = path;
    }
    LaunchRequest unpackedRequest{.units = {{unit.fileName, unit.text, otherOptions}},
                                  .fpContract = request_.fpContract};
    if (sources.size() > 1)
      unpackedRequest.includeDirectories = {directory_};
    SourceFiles compiledSources;
    try {
      compiledSources = compileRequest(unpackedRequest).getSources();
    } catch (const CompileError&) {
      return false; // An include path points outside the output directory.
    }
    if (units.size() > 1 || compiledSources.size() != sources.size())
      return false;
    request_.units = unpackedRequest.units;
    request_.units[0].selfContained = true;
    request_.buildOptions.clear();
    request_.macros.clear();
    request_.includeDirectories = unpackedRequest.includeDirectories;
    compiledSources.erase(unit.fileName);
    request_.units[0].includes = std::move(compiledSources);
    return true;
  }

  /// Returns whether a test file can express every argument.
  bool writeArguments() {
    const std::vector<Parameter>& parameters = saved_.launch.getSignature().parameters;
    const std::vector<BufferView> buffers = makeBufferViews(saved_.launch);
    bool areAllExpressible = true;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const Argument& argument = saved_.launch.arguments[i];
      const Parameter& parameter = parameters[i];
      std::string value;
      if (const auto* byValue = std::get_if<ValueArgument>(&argument))
        value = formatValue(*byValue, parameter.type);
      else if (const auto* local = std::get_if<LocalArgument>(&argument);
               local != nullptr && *local->bytes % parameter.type->size == 0)
        value = fmt::format("local:{}", *local->bytes / parameter.type->size);
      else if (findBuffer(argument) != nullptr)
        value = findAllocation(argument) == nullptr
                    ? "null"
                    : writeBuffer(i, buffers[getBufferIndex(buffers, parameter.name)]);
      areAllExpressible = areAllExpressible && !value.empty();
      request_.values.emplace_back(parameter.name, value);
    }
    return areAllExpressible;
  }

  static std::string formatValue(const ValueArgument& value, const TypeRef& type) {
    const BufferView view = BufferView::fromBytes("", type, value.bytes);
    std::vector<std::string> values;
    for (std::uint64_t i = 0; i < view.size(); ++i)
      values.push_back(formatNumber(view[i]));
    return join(values, ",");
  }

  /// Writes the buffer to a file, and returns the argument value that loads it; empty if that would not be
  /// equivalent.
  std::string writeBuffer(std::size_t index, const BufferView& view) {
    const std::vector<Argument>& arguments = saved_.launch.arguments;
    const BufferArgument& buffer = *findBuffer(arguments[index]);
    const Allocation& memory = *buffer.memory;
    const bool isSimpleBuffer = !view.image && view.bytes.size() == memory.size() &&
                                memory.size() % view.type->size == 0 && view.elements() > 0 &&
                                std::ranges::count(arguments, &memory, findAllocation) == 1;
    if (buffer.access != AccessMode::ReadWrite)
      (buffer.access == AccessMode::ReadOnly ? request_.readOnly : request_.writeOnly).push_back(view.name);
    bool isUninitialized = true;
    for (std::uint64_t offset = 0; isUninitialized && offset < memory.size(); ++offset)
      isUninitialized = !memory.isInitialized(offset, 1);
    if (isUninitialized)
      return isSimpleBuffer ? fmt::format("uninit:{}", view.elements()) : "";
    // Only the raw format preserves padding bytes.
    const std::string name =
        view.name + (std::ranges::count(computePaddingMask(*view.type), true) == 0 ? ".npy" : ".raw");
    const std::string path = writeOutputFile(name, encodeArrayFile(name, view));
    return isSimpleBuffer && memory.isInitialized(0, memory.size()) ? "@" + path : "";
  }

  const PreparedLaunch& saved_;
  std::string directory_;
  LaunchRequest request_;
  std::vector<std::string> writtenPaths_;
};

} // namespace

std::vector<std::string> unpackSavedRun(const PreparedLaunch& saved, const std::string& directory,
                                        const RunControl& control) {
  createDirectories(directory);
  if (!fs::is_empty(directory))
    throw InputError(
        fmt::format("the directory '{}' is not empty, so its files could be overwritten", directory));
  return Unpacker(saved, directory).unpack(control);
}

} // namespace clsim
