#include "frontend/statement_tree.hpp"

#include "core/text.hpp"
#include "frontend/compile_unit.hpp"
#include "frontend/large_stack.hpp"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <llvm/ADT/TypeSwitch.h>
#include <llvm/IR/Module.h>

namespace clsim {
namespace {

class StatementTreeBuilder : public clang::ASTConsumer {
public:
  explicit StatementTreeBuilder(StatementTree& tree) : tree_(tree) {}

  void HandleTranslationUnit(clang::ASTContext& context) override {
    context_ = &context;
    for (const clang::Decl* declaration : context.getTranslationUnitDecl()->decls())
      if (const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
          function != nullptr && function->doesThisDeclarationHaveABody() &&
          !getSourceManager().isInSystemHeader(function->getLocation())) {
        functionName_ = function->getNameAsString();
        addStatement(function->getBody(), std::nullopt);
      }
  }

private:
  [[nodiscard]] const clang::SourceManager& getSourceManager() const { return context_->getSourceManager(); }

  [[nodiscard]] SourceRange getPresumedLocation(clang::SourceLocation location) const {
    const clang::PresumedLoc presumed = getSourceManager().getPresumedLoc(location);
    return {presumed.getFilename(), presumed.getLine(), presumed.getColumn()};
  }

  /// Returns the range from the first to the last character of `statement`, after macro expansion ranges are
  /// applied.
  [[nodiscard]] clang::CharSourceRange getExtent(const clang::Stmt& statement) const {
    return clang::Lexer::getAsCharRange(getSourceManager().getExpansionRange(statement.getSourceRange()),
                                        getSourceManager(), context_->getLangOpts());
  }

  [[nodiscard]] ByteRange getByteRange(const clang::CharSourceRange& extent) const {
    return {getSourceManager().getFileOffset(extent.getBegin()),
            getSourceManager().getFileOffset(extent.getEnd())};
  }

  /// Extends `bytes` to the semicolon of the statement and the `#pragma` of a loop hint, which Clang's ranges
  /// exclude.
  static ByteRange extendToFullStatement(ByteRange bytes, std::string_view text) {
    const std::size_t next = text.find_first_not_of(kWhiteSpace, bytes.end);
    if (next != std::string_view::npos && text[next] == ';' && text[bytes.end - 1] != ';' &&
        text[bytes.end - 1] != '}')
      bytes.end = next + 1;
    const std::size_t lineStart = text.find_first_not_of(" \t", text.rfind('\n', bytes.begin) + 1);
    if (lineStart < bytes.begin && text[lineStart] == '#')
      bytes.begin = lineStart;
    return bytes;
  }

  void addStatement(const clang::Stmt* statement, std::optional<std::size_t> parent) {
    while (const auto* label = llvm::dyn_cast_or_null<clang::SwitchCase>(statement))
      statement = label->getSubStmt();
    const clang::CharSourceRange extent =
        statement != nullptr ? getExtent(*statement) : clang::CharSourceRange();
    const clang::FileID file =
        extent.isValid() ? getSourceManager().getFileID(extent.getBegin()) : clang::FileID();
    if (file.isInvalid() || file != getSourceManager().getFileID(extent.getEnd()) ||
        getByteRange(extent).size() == 0)
      return;
    const std::size_t index = tree_.size();
    tree_.push_back(
        {.function = functionName_,
         .file = getSourceManager().getFilename(extent.getBegin()).str(),
         .bytes = extendToFullStatement(getByteRange(extent), getSourceManager().getBufferData(file)),
         .startLocation = getPresumedLocation(extent.getBegin()),
         .endLocation = getPresumedLocation(extent.getEnd()),
         .parent = parent});
    if (parent)
      tree_[*parent].children.push_back(index);
    while (const auto* attributed = llvm::dyn_cast<clang::AttributedStmt>(statement))
      statement = attributed->getSubStmt();
    if (llvm::isa<clang::DeclStmt>(statement))
      tree_[index].kind = Statement::Kind::Declaration;
    else if (!statement->getBeginLoc().isMacroID())
      addChildren(*statement, index);
  }

  void addChildren(const clang::Stmt& statement, std::size_t index) {
    if (const auto* block = llvm::dyn_cast<clang::CompoundStmt>(&statement)) {
      tree_[index].kind = Statement::Kind::Block;
      for (const clang::Stmt* child : block->body())
        addStatement(child, index);
    } else if (const auto* branch = llvm::dyn_cast<clang::IfStmt>(&statement)) {
      tree_[index].kind = Statement::Kind::If;
      tree_[index].condition = getByteRange(getExtent(*branch->getCond()));
      addStatement(branch->getThen(), index);
      addStatement(branch->getElse(), index);
    } else if (const auto* switchStatement = llvm::dyn_cast<clang::SwitchStmt>(&statement)) {
      addStatement(switchStatement->getBody(), index);
    } else if (const clang::Stmt* body = getLoopBody(statement)) {
      tree_[index].kind = Statement::Kind::Loop;
      addStatement(body, index);
    }
  }

  static const clang::Stmt* getLoopBody(const clang::Stmt& statement) {
    return llvm::TypeSwitch<const clang::Stmt*, const clang::Stmt*>(&statement)
        .Case<clang::ForStmt, clang::WhileStmt, clang::DoStmt>(
            [](const auto* loop) { return loop->getBody(); })
        .Default([](const clang::Stmt*) { return nullptr; });
  }

  StatementTree& tree_;
  const clang::ASTContext* context_ = nullptr;
  std::string functionName_;
};

} // namespace

StatementTree parseStatementTree(const BuildRequest& unit) {
  StatementTree tree;
  runOnLargeStack([&] {
    llvm::LLVMContext context;
    CompilerOutput output;
    compileUnit(unit, context, output, std::make_unique<StatementTreeBuilder>(tree));
  });
  return tree;
}

} // namespace clsim
