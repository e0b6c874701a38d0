#include "frontend/compile_unit.hpp"

#include "clsim/error.hpp"
#include "frontend/language.hpp"
#include "frontend/llvm_versions.hpp"
#include "frontend/unsupported_features.hpp"

#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <fmt/core.h>

// NOLINTBEGIN(*-avoid-c-arrays): embedded by the build.
extern "C" const char kOpenClBaseHeader[];
extern "C" const char kOpenClBaseHeaderEnd[];
// NOLINTEND(*-avoid-c-arrays)

namespace clsim {
namespace {

/// Generates IR and indexes the source. Avoids Clang's CodeGenAction, which would link in the back end.
class GenerateIrAction : public clang::ASTFrontendAction {
public:
  GenerateIrAction(llvm::LLVMContext& context, CompilerOutput& output,
                   std::unique_ptr<clang::ASTConsumer> extraConsumer)
      : context_(context), output_(output), extraConsumer_(std::move(extraConsumer)) {}

  std::unique_ptr<llvm::Module> takeModule() { return std::move(module_); }

private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    addExtensionPragmaHandler(compiler.getPreprocessor());
    std::unique_ptr<clang::CodeGenerator> generator = makeCodeGenerator(compiler, file, context_);
    generator_ = generator.get();
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(std::move(generator));
    consumers.push_back(output_.index.createIndexer());
    if (extraConsumer_)
      consumers.push_back(std::move(extraConsumer_));
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }

  void EndSourceFileAction() override {
    module_ = finishModule(*generator_);
    const clang::SourceManager& sources = getCompilerInstance().getSourceManager();
    for (auto file = sources.fileinfo_begin(); file != sources.fileinfo_end(); ++file)
      if (const auto text = file->second->getBufferDataIfLoaded();
          text && !file->first.getName().starts_with(kBuiltinHeaderDirectory))
        output_.sources.try_emplace(file->first.getName().str(), *text);
  }

  llvm::LLVMContext& context_;
  CompilerOutput& output_;
  std::unique_ptr<clang::ASTConsumer> extraConsumer_;
  clang::CodeGenerator* generator_ = nullptr;
  std::unique_ptr<llvm::Module> module_;
};

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> createFileSystem(const BuildRequest& request,
                                                                 FileDependencies& dependencies) {
  const auto memoryFileSystem = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files = memoryFileSystem;
  if (request.selfContained) {
    // The working directory is deep so that `../` never reaches the root, where two different paths would
    // alias.
    std::ignore = memoryFileSystem->setCurrentWorkingDirectory("/a/b/c/d/e/f/g/h"); // Cannot fail in memory.
    // Clang crashes if the working directory does not exist, which happens when every file name is absolute.
    memoryFileSystem->addFile("/a/b/c/d/e/f/g/h", 0, llvm::MemoryBuffer::getMemBuffer(""), {}, {},
                              llvm::sys::fs::file_type::directory_file);
  } else {
    const auto overlay =
        llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(createRecordingFileSystem(dependencies));
    overlay->pushOverlay(memoryFileSystem);
    files = overlay;
  }
  const auto addFile = [&](const std::string& name, llvm::StringRef text) {
    memoryFileSystem->addFile(name, 0, llvm::MemoryBuffer::getMemBufferCopy(text, name));
  };
  addFile(fmt::format("{}/opencl-c-base.h", kBuiltinHeaderDirectory),
          {kOpenClBaseHeader, static_cast<std::size_t>(kOpenClBaseHeaderEnd - kOpenClBaseHeader)});
  addFile(fmt::format("{}/{}", kBuiltinHeaderDirectory, kPreludeName), generatePrelude(request));
  addFile(request.fileName, request.text);
  for (const auto& [name, text] : request.includes)
    addFile(name, text);
  return files;
}

} // namespace

std::unique_ptr<llvm::Module> compileUnit(const BuildRequest& request, llvm::LLVMContext& context,
                                          CompilerOutput& output,
                                          std::unique_ptr<clang::ASTConsumer> extraConsumer) {
  llvm::raw_string_ostream log(output.log);
  log.enable_colors(request.useColor);
  clang::CompilerInstance compiler;
  if (!parseClangArguments(compiler, buildClangArguments(request), log))
    throw InputError(output.log);
  compiler.getFrontendOpts().Inputs = {
      {request.fileName,
       clang::InputKind(isCxx(request) ? clang::Language::OpenCLCXX : clang::Language::OpenCL)}};
  compiler.getDiagnosticOpts().ShowColors = request.useColor ? 1 : 0;
  setFileSystem(compiler, createFileSystem(request, output.dependencies));
  auto* const printer =
      new UnsupportedFeatureDetector(log, DiagnosticOptionsRef{compiler.getDiagnosticOpts()});
  compiler.createDiagnostics(printer);
  compiler.setVerboseOutputStream(log);

  GenerateIrAction action(context, output, std::move(extraConsumer));
  const bool succeeded = compiler.ExecuteAction(action);
  std::unique_ptr<llvm::Module> module = action.takeModule();
  if (!succeeded || !module) {
    printer->throwIfUnsupported(output.log);
    throw CompileError(output.log);
  }
  evaluateStaticConstructors(*module);
  return module;
}

} // namespace clsim
