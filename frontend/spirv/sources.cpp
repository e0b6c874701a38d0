// A module names its source files, usually with a checksum. A file whose checksum no longer matches is not
// loaded, because findings would quote the wrong lines.

#include "clsim/error.hpp"
#include "frontend/spirv/import.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/MD5.h>
#include <llvm/Support/MemoryBuffer.h>

#include <filesystem>

namespace clsim::spirv {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kMaxSourceBytes = 1U << 28U;

/// Returns whether `name` has the extension of a source file. Without this test, a module with no checksum
/// could include an arbitrary file in a report or a saved run.
bool hasSourceExtension(const fs::path& name) {
  return llvm::is_contained({".cl", ".clcpp", ".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".h", ".hpp"},
                            name.extension().string());
}

bool matchesChecksum(const llvm::DIFile& file, llvm::StringRef text) {
  const auto checksum = file.getChecksum();
  return !checksum || llvm::MD5::hash(llvm::arrayRefFromStringRef(text)).digest() == checksum->Value;
}

std::optional<std::string> readSourceFile(const llvm::DIFile& file, const BuildRequest& request) {
  const std::string name = file.getFilename().str();
  if (const auto stored = request.includes.find(name); stored != request.includes.end())
    return stored->second;
  if (const std::optional<llvm::StringRef> embedded = file.getSource(); embedded && !embedded->empty())
    return embedded->str();
  if (request.selfContained || (!file.getChecksum() && !hasSourceExtension(name)))
    return std::nullopt;
  const fs::path moduleDirectory = fs::path(request.fileName).parent_path();
  for (const fs::path& path : {fs::path(file.getDirectory().str()) / name, moduleDirectory / name,
                               moduleDirectory / fs::path(name).filename()}) {
    std::error_code error;
    if (!fs::is_regular_file(path, error) || fs::file_size(path, error) > kMaxSourceBytes)
      continue;
    if (const auto buffer = llvm::MemoryBuffer::getFile(path.string());
        buffer && matchesChecksum(file, (*buffer)->getBuffer()))
      return (*buffer)->getBuffer().str();
  }
  return std::nullopt;
}

/// Compiles the source file `name` to index its expressions. The module's macro definitions are unknown, so
/// compilation may fail, but the entries indexed until then are valid.
void indexExpressions(const std::string& name, const BuildRequest& request, SourceLanguage language,
                      CompilerOutput& output) {
  BuildRequest source = request;
  source.fileName = name;
  source.text = output.sources.at(name);
  source.includes.insert(output.sources.begin(), output.sources.end());
  source.includes.erase(name);
  source.options.insert(source.options.begin(), language.isVersion1 ? "-cl-std=CL1.2" : "-cl-std=CL3.0");
  const std::string log = output.log;
  try {
    llvm::LLVMContext temporaryContext;
    compileUnit(source, temporaryContext, output);
  } catch (const Error&) { // NOLINT(bugprone-empty-catch): see above.
  }
  output.log = log;
}

} // namespace

void loadSources(const llvm::Module& module, const BuildRequest& request, SourceLanguage language,
                 CompilerOutput& output) {
  llvm::DebugInfoFinder finder;
  finder.processModule(module);
  llvm::SmallSetVector<const llvm::DIFile*, 4> files;
  for (const llvm::DISubprogram* function : finder.subprograms())
    files.insert(function->getFile());
  for (const llvm::DIScope* scope : finder.scopes())
    files.insert(scope->getFile());
  for (const llvm::DIGlobalVariableExpression* variable : finder.global_variables())
    files.insert(variable->getVariable()->getFile());
  for (const llvm::DIFile* file : files)
    if (std::optional<std::string> text = file != nullptr ? readSourceFile(*file, request) : std::nullopt)
      output.sources.try_emplace(file->getFilename().str(), std::move(*text));

  for (const llvm::DICompileUnit* unit : finder.compile_units())
    if (language.isOpenClC && output.sources.contains(unit->getFilename().str()))
      indexExpressions(unit->getFilename().str(), request, language, output);
}

} // namespace clsim::spirv
