#include "simulator/program.hpp"

#include "clsim/error.hpp"
#include "core/format.hpp"
#include "frontend/language.hpp"
#include "runtime/checks/code_check.hpp"
#include "simulator/diagnosis/suppressions.hpp"
#include "simulator/executable.hpp"
#include "simulator/io/files.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace clsim {

struct Program::Compilation {
  explicit Compilation(std::span<const BuildRequest> units)
      : compiled(units), fileName(units.front().fileName),
        inlineSuppressions(parseInlineSuppressions(compiled.getSources())) {
    for (const auto& [path, text] : compiled.getSources())
      registerInputFile(path);
  }

  CompiledProgram compiled;
  std::string fileName;
  std::vector<Suppression> inlineSuppressions;
  std::mutex mutex;
  std::map<std::pair<std::string, Instrumentation>, std::unique_ptr<Executable>> executables;
  /// `__constant` variables are never written, so all copies of the program share them.
  std::map<const ProgramVariable*, std::shared_ptr<Allocation>> constants;
};

Program::Program(std::shared_ptr<Compilation> compilation)
    : compilation_(std::move(compilation)), variables_(std::make_shared<Variables>()) {
  const std::scoped_lock guard(compilation_->mutex);
  for (const ProgramVariable& variable : compilation_->compiled.getVariables()) {
    std::shared_ptr<Allocation> writableAllocation;
    const bool isWritable = variable.object.space != AddressSpace::Constant;
    std::shared_ptr<Allocation>& allocation =
        isWritable ? writableAllocation : compilation_->constants[&variable];
    if (!allocation)
      allocation = Allocation::createFromBytes(variable.initialBytes);
    variables_->allocations.push_back(allocation);
    variables_->hasWritable = variables_->hasWritable || isWritable;
  }
}

Program Program::compile(const BuildRequest& request) {
  return link({&request, 1});
}

Program Program::link(std::span<const BuildRequest> units) {
  return Program(std::make_shared<Compilation>(units));
}

Program Program::withFreshVariables() const {
  return variables_->hasWritable ? Program(compilation_).withInstrumentation(instrumentation_) : *this;
}

Program Program::withInstrumentation(Instrumentation instrumentation) const {
  Program copy = *this;
  copy.instrumentation_ = instrumentation;
  return copy;
}

std::uint64_t Program::getGlobalVariableSize() const {
  std::uint64_t bytes = 0;
  for (const ProgramVariable& variable : compilation_->compiled.getVariables())
    bytes += variable.object.space == AddressSpace::Global ? variable.object.size : 0;
  return bytes;
}

const std::vector<KernelSignature>& Program::getKernels() const {
  return compilation_->compiled.getKernels();
}

const KernelSignature& Program::getKernel(std::string_view name) const {
  const std::vector<KernelSignature>& signatures = getKernels();
  if (name.empty() && signatures.size() == 1)
    return signatures.front();
  if (const auto found = std::ranges::find(signatures, name, &KernelSignature::name);
      found != signatures.end())
    return *found;
  const std::string& file = compilation_->fileName;
  if (signatures.empty())
    throw InputError(fmt::format("{} has no kernel: no function in it is declared '__kernel'", file));
  std::vector<std::string> names(signatures.size());
  std::ranges::transform(signatures, names.begin(), &KernelSignature::name);
  const std::string choices = formatQuotedList(names);
  if (name.empty())
    throw InputError(
        fmt::format("{} has {} kernels; choose one with --kernel: {}", file, signatures.size(), choices));
  throw InputError(fmt::format("{} has no kernel named '{}'; it has {}", file, name, choices));
}

const std::string& Program::getLog() const {
  return compilation_->compiled.getLog();
}

const std::vector<std::string>& Program::getCaveats() const {
  return compilation_->compiled.getCaveats();
}

const SourceFiles& Program::getSources() const {
  return compilation_->compiled.getSources();
}

std::vector<std::string> Program::getUndefinedFunctions() const {
  return compilation_->compiled.findUndefinedFunctions();
}

std::vector<std::string> Program::getUndefinedVariables() const {
  return compilation_->compiled.findUndefinedVariables();
}

Executable& Program::getExecutable(std::string_view kernel) const {
  const KernelSignature& signature = this->getKernel(kernel);
  const std::scoped_lock guard(compilation_->mutex);
  std::unique_ptr<Executable>& executable = compilation_->executables[{signature.name, instrumentation_}];
  if (!executable)
    executable = std::make_unique<Executable>(
        compilation_->compiled.lower(signature, instrumentation_, getCodeCheckPasses()), getSources(),
        compilation_->inlineSuppressions);
  return *executable;
}

std::span<const std::string_view> getLanguageExtensions() {
  return getSupportedExtensions();
}

std::span<const std::string_view> getLanguageFeatures() {
  return getSupportedFeatures();
}

} // namespace clsim
