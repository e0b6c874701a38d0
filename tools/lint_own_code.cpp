// A Clang plugin that excludes system headers from clang-tidy's AST traversal. clang-tidy discards the
// diagnostics there, but spends most of its time computing them.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

class TraversalScopeLimiter : public clang::ASTConsumer {
public:
  void HandleTranslationUnit(clang::ASTContext& context) override {
    std::vector<clang::Decl*> projectDecls;
    for (clang::Decl* declaration : context.getTranslationUnitDecl()->noload_decls())
      if (!context.getSourceManager().isInSystemHeader(declaration->getLocation()))
        projectDecls.push_back(declaration);
    context.setTraversalScope(projectDecls);
  }
};

class SkipSystemHeadersAction : public clang::PluginASTAction {
public:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                        llvm::StringRef /*file*/) override {
    return std::make_unique<TraversalScopeLimiter>();
  }
  bool ParseArgs(const clang::CompilerInstance& /*compiler*/,
                 const std::vector<std::string>& /*arguments*/) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<SkipSystemHeadersAction> kPlugin("skip-system-headers",
                                                                          "Skips system headers");

} // namespace
