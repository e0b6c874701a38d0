// Compiles and links the units of a program, and stores large results in the disk cache.

#include "clsim/error.hpp"
#include "frontend/compile_unit.hpp"
#include "frontend/disk_cache.hpp"
#include "frontend/spirv/import.hpp"
#include "frontend/spirv/translator.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <nlohmann/json.hpp>

namespace clsim {

using nlohmann::json;

// NOLINTBEGIN(readability-identifier-naming): nlohmann::json requires these names.
void to_json(json& json, const SourceIndex& index) {
  json = {json::array(), json::array()};
  for (const auto& [key, entry] : index.entries_) {
    const auto& [line, column, role, name] = key;
    const SourceRange& range = entry.range;
    json[0].push_back(
        {line, column, role, name, range.file, range.line, range.column, range.length, entry.text});
  }
  for (const auto& [key, paddings] : index.padding_)
    json[1].push_back({key.first, key.second.file, key.second.line, key.second.column, paddings});
}

void from_json(const json& json, SourceIndex& index) {
  for (const auto& row : json[0])
    index.entries_.emplace_hint(index.entries_.end(), SourceIndex::Key(row[0], row[1], row[2], row[3]),
                                SourceIndex::Entry{{row[4], row[5], row[6], row[7]}, row[8]});
  for (const auto& row : json[1])
    row[4].get_to(index.padding_[{row[0], {row[1], row[2], row[3]}}]);
}
// NOLINTEND(readability-identifier-naming)

namespace {

bool isSpirv(const BuildRequest& unit) {
  return spirv::isModule(unit.text);
}

std::unique_ptr<llvm::Module> compileUncached(std::span<const BuildRequest> units, llvm::LLVMContext& context,
                                              CompilerOutput& output) {
  std::unique_ptr<llvm::Module> program;
  for (const BuildRequest& request : units) {
    if (!isSpirv(request) && std::ranges::any_of(request.options, [](const std::string& option) {
          return spirv::Specialization::fromOption(option).has_value();
        }))
      throw InputError("only SPIR-V has specialization constants; in OpenCL C, define a macro with -D");
    std::unique_ptr<llvm::Module> unit = isSpirv(request) ? spirv::importModule(request, context, output)
                                                          : compileUnit(request, context, output);
    // In C99, a non-extern `inline` function needs an external definition elsewhere, but drivers inline it
    // regardless.
    for (llvm::Function& function : *unit)
      if (function.hasAvailableExternallyLinkage())
        function.setLinkage(llvm::GlobalValue::WeakAnyLinkage);
    if (!program)
      program = std::move(unit);
    else if (llvm::Linker::linkModules(*program, std::move(unit)))
      throw CompileError(output.log);
  }
  return program;
}

CacheKey computeProgramKey(std::span<const BuildRequest> units) {
  CacheKey key("program");
  for (const auto& [fileName, text, options, fpContract, includes, selfContained, useColor] : units) {
    key.add(fileName).add(text).add(
        fmt::format("{} {} {} {} {}", options.size(), includes.size(), fpContract, selfContained, useColor));
    for (const std::string& option : options)
      key.add(option);
    for (const auto& [name, contents] : includes)
      key.add(name).add(contents);
  }
  return key;
}

/// Returns whether `program` is large enough to cache. Small programs compile quickly.
bool isLargeProgram(const llvm::Module& program, const SourceFiles& sources) {
  constexpr std::size_t kMinSourceBytes = 16384;
  constexpr unsigned kMinInstructionCount = 2000;
  std::size_t bytes = 0;
  for (const auto& [name, text] : sources)
    bytes += text.size();
  return bytes >= kMinSourceBytes || program.getInstructionCount() >= kMinInstructionCount;
}

bool mayUseTimestampMacros(std::span<const BuildRequest> units, const SourceFiles& sources) {
  const auto containsMacro = [](llvm::StringRef text) {
    return text.contains("__DATE__") || text.contains("__TIME");
  };
  return llvm::any_of(llvm::make_second_range(sources), containsMacro) ||
         llvm::any_of(units,
                      [&](const BuildRequest& unit) { return llvm::any_of(unit.options, containsMacro); });
}

std::string serializeProgram(const llvm::Module& program, const CompilerOutput& output) {
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  // Site ids depend on the use-list order.
  llvm::WriteBitcodeToFile(program, stream, /*ShouldPreserveUseListOrder=*/true);
  std::string entry;
  json::to_msgpack({{"probes", output.dependencies},
                    {"aliases", findAliases(output.dependencies)},
                    {"log", output.log},
                    {"sources", output.sources},
                    {"index", output.index},
                    {"bitcode", json::binary({bitcode.begin(), bitcode.end()})}},
                   entry);
  return entry;
}

/// Returns the program in the cache `entry`, and fills `output`. Returns null if a file that the program
/// included has changed.
std::unique_ptr<llvm::Module> deserializeProgram(const std::string& entry, llvm::LLVMContext& context,
                                                 CompilerOutput& output) {
  const json fields = json::from_msgpack(entry);
  if (!areDependenciesUnchanged(fields["probes"]) || fields["aliases"] != findAliases(fields["probes"]))
    return nullptr;
  const std::vector<std::uint8_t>& bitcode = fields["bitcode"].get_binary();
  std::unique_ptr<llvm::Module> program =
      llvm::cantFail(llvm::parseBitcodeFile({llvm::toStringRef(bitcode), "cache"}, context));
  fields["log"].get_to(output.log);
  fields["sources"].get_to(output.sources);
  fields["index"].get_to(output.index);
  return program;
}

} // namespace

std::unique_ptr<llvm::Module> compileAndLink(std::span<const BuildRequest> units, llvm::LLVMContext& context,
                                             CompilerOutput& output) {
  if (llvm::any_of(units, isSpirv)) // The result depends on the translator, which is not in the key.
    return compileUncached(units, context, output);
  const DiskCache cache = DiskCache::fromEnvironment();
  const CacheKey key = computeProgramKey(units);
  if (const std::optional<std::string> entry = cache.find(key))
    if (std::unique_ptr<llvm::Module> program = deserializeProgram(*entry, context, output))
      return program;
  std::unique_ptr<llvm::Module> program = compileUncached(units, context, output);
  if (cache.isEnabled() && isLargeProgram(*program, output.sources) &&
      !mayUseTimestampMacros(units, output.sources) && areDependenciesUnchanged(output.dependencies))
    cache.store(key, serializeProgram(*program, output));
  return program;
}

} // namespace clsim
