#include "frontend/compiled_program.hpp"

#include "clsim/error.hpp"
#include "frontend/compile_unit.hpp"
#include "frontend/large_stack.hpp"
#include "frontend/lowering.hpp"
#include "frontend/module_contents.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>
#include <mutex>

namespace clsim {
namespace {

bool isOpenCl1(const llvm::Module& module) {
  const llvm::NamedMDNode* versions = module.getNamedMetadata("opencl.ocl.version");
  return versions != nullptr && llvm::all_of(versions->operands(), [](const llvm::MDNode* version) {
           return llvm::mdconst::extract<llvm::ConstantInt>(version->getOperand(0))->isOne();
         });
}

void appendToLog(const llvm::DiagnosticInfo* diagnostic, void* log) {
  llvm::raw_string_ostream stream(*static_cast<std::string*>(log));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  stream << llvm::LLVMContext::getDiagnosticMessagePrefix(diagnostic->getSeverity()) << ": ";
  diagnostic->print(printer);
  stream << '\n';
}

} // namespace

struct LoweredKernel::State {
  std::mutex& contextMutex;
  KernelModel model;
  std::unique_ptr<llvm::Module> module;
  /// The lowered kernel, from which each of `variants` is cloned on first use.
  llvm::Function* baseFunction = nullptr;
  std::map<CodeVariant, llvm::Function*> variants;
};

LoweredKernel::LoweredKernel(std::unique_ptr<State> state) : state_(std::move(state)) {}

LoweredKernel::~LoweredKernel() {
  const std::scoped_lock lock(state_->contextMutex);
  state_->module.reset();
}

const KernelModel& LoweredKernel::getModel() const {
  return state_->model;
}

void LoweredKernel::withCode(CodeVariant variant,
                             const std::function<void(const llvm::Function&)>& callback) const {
  const std::scoped_lock lock(state_->contextMutex);
  runOnLargeStack([&] {
    llvm::Function*& code = state_->variants[variant];
    if (code == nullptr) {
      llvm::ValueToValueMapTy valueMap;
      code = llvm::CloneFunction(state_->baseFunction, valueMap);
      trackDefinedness(*code, state_->model, variant);
      optimizeVariant(*code, state_->model, variant);
    }
    callback(*code);
  });
}

struct CompiledProgram::State {
  std::mutex contextMutex;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  CompilerOutput output;
  std::vector<KernelSignature> kernels;
  std::vector<ProgramVariable> variables;
  bool fpContract = false;
};

CompiledProgram::CompiledProgram(std::span<const BuildRequest> units) : state_(std::make_unique<State>()) {
  if (units.empty())
    throw InputError("a program needs at least one source");
  State& state = *state_;
  state.fpContract = llvm::any_of(units, [](const BuildRequest& unit) { return unit.fpContract; });
  state.context.setDiscardValueNames(true);
  state.context.setDiagnosticHandlerCallBack(appendToLog, &state.output.log);
  runOnLargeStack([&] {
    state.module = compileAndLink(units, state.context, state.output);
    for (const llvm::Function& function : *state.module)
      if (function.getCallingConv() == llvm::CallingConv::SPIR_KERNEL && !function.isDeclaration())
        state.kernels.push_back(buildKernelSignature(function, state.output.index));
    state.variables = buildProgramVariables(*state.module, state.output.index);
  });
}

CompiledProgram::~CompiledProgram() = default;

const std::vector<KernelSignature>& CompiledProgram::getKernels() const {
  return state_->kernels;
}

const std::vector<ProgramVariable>& CompiledProgram::getVariables() const {
  return state_->variables;
}

const std::string& CompiledProgram::getLog() const {
  return state_->output.log;
}

const std::vector<std::string>& CompiledProgram::getCaveats() const {
  return state_->output.caveats;
}

const SourceFiles& CompiledProgram::getSources() const {
  return state_->output.sources;
}

std::vector<std::string> CompiledProgram::findUndefinedFunctions() const {
  const std::scoped_lock lock(state_->contextMutex);
  std::vector<std::string> names;
  for (const llvm::Function& function : *state_->module)
    if (function.isDeclaration() && !function.use_empty() && !isProvidedByOpenCl(function))
      names.push_back(function.getName().str());
  return names;
}

std::vector<std::string> CompiledProgram::findUndefinedVariables() const {
  const std::scoped_lock lock(state_->contextMutex);
  std::vector<std::string> names;
  for (const llvm::GlobalVariable& variable : state_->module->globals())
    if (variable.isDeclaration() && findFirstUseInCode(variable) != nullptr)
      names.push_back(variable.getName().str());
  return names;
}

std::unique_ptr<LoweredKernel> CompiledProgram::lower(const KernelSignature& kernel,
                                                      Instrumentation instrumentation,
                                                      std::span<const CheckPass> checks) const {
  const std::scoped_lock lock(state_->contextMutex);
  auto lowered = std::make_unique<LoweredKernel::State>(
      state_->contextMutex,
      KernelModel{.signature = kernel, .globalFenceOrdersImages = isOpenCl1(*state_->module)});
  lowered->model.objects.push_back({.name = "null", .type = std::make_shared<DataType>()});
  for (const ProgramVariable& variable : state_->variables)
    lowered->model.objects.push_back(variable.object);
  runOnLargeStack([&] {
    const auto reachableFunctions = collectReachableFunctions(*state_->module->getFunction(kernel.name));
    llvm::ValueToValueMapTy valueMap;
    lowered->module = llvm::CloneModule(*state_->module, valueMap, [&](const llvm::GlobalValue* global) {
      return !llvm::isa<llvm::Function>(global) ||
             reachableFunctions.contains(llvm::cast<llvm::Function>(global));
    });
    requireVariablesDefined(*lowered->module);
    Lowering lowering{.function = lowered->module->getFunction(kernel.name),
                      .model = lowered->model,
                      .index = state_->output.index,
                      .fpContract = state_->fpContract,
                      .instrumentation = instrumentation,
                      .checks = checks};
    lowerKernel(lowering);
    lowered->baseFunction = lowering.function;
  });
  return std::make_unique<LoweredKernel>(std::move(lowered));
}

} // namespace clsim
