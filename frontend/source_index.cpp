#include "frontend/source_index.hpp"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>

namespace clsim {
namespace {

/// Returns the layout of `type`, without names, which come from debug information.
TypeRef buildLayout(clang::QualType type, const clang::ASTContext& context) {
  DataType layout{.kind = DataType::Kind::Opaque,
                  .size = static_cast<std::uint64_t>(context.getTypeSizeInChars(type).getQuantity())};
  if (const auto* array = context.getAsConstantArrayType(type))
    return makeArrayType(buildLayout(array->getElementType(), context), array->getZExtSize());
  if (const auto* vector = type->getAs<clang::VectorType>()) {
    layout.kind = DataType::Kind::Vector;
    layout.count = layout.size / std::bit_ceil(vector->getNumElements()) * vector->getNumElements();
  } else if (const clang::RecordDecl* record = type->getAsRecordDecl()) {
    layout.kind = record->isUnion() ? DataType::Kind::Union : DataType::Kind::Struct;
    for (const clang::FieldDecl* field : record->fields())
      layout.fields.push_back(
          {"", context.getFieldOffset(field) / 8, buildLayout(field->getType(), context)});
  }
  return std::make_shared<DataType>(std::move(layout));
}

bool hasCLayout(clang::QualType type) {
  if (type.isNull() || !type->isRecordType() || type->isDependentType() || type->isIncompleteType())
    return false;
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  return record == nullptr || record->getNumBases() == 0;
}

/// Returns whether each of `members` starts at a non-padding byte, and together they cover every non-padding
/// byte.
bool matchesMembers(std::vector<bool> padding, std::span<const SourceIndex::Member> members) {
  for (const auto& [offset, size] : members) {
    if (size != 0 && (offset + size > padding.size() || padding[offset]))
      return false;
    std::fill_n(padding.begin() + static_cast<std::ptrdiff_t>(offset), size, true);
  }
  return !llvm::is_contained(padding, false);
}

} // namespace

class SourceIndex::Indexer : public clang::ASTConsumer {
public:
  explicit Indexer(SourceIndex& index) : index_(index) {}

  void HandleTranslationUnit(clang::ASTContext& context) override {
    context_ = &context;
    for (const clang::Decl* declaration : context.getTranslationUnitDecl()->decls())
      if (!declaration->isImplicit() && !getSourceManager().isInSystemHeader(declaration->getLocation()))
        addDeclaration(*declaration);
    // Uses a worklist instead of recursion, because generated kernels nest expressions thousands of operators
    // deep.
    while (!worklist_.empty()) {
      const clang::Stmt* statement = worklist_.back();
      worklist_.pop_back();
      addStatement(*statement);
      for (const clang::Stmt* child : statement->children())
        if (child != nullptr)
          worklist_.push_back(child);
    }
  }

private:
  [[nodiscard]] const clang::SourceManager& getSourceManager() const { return context_->getSourceManager(); }

  [[nodiscard]] SourceRange getPresumedLocation(clang::SourceLocation location) const {
    const clang::PresumedLoc presumed = getSourceManager().getPresumedLoc(location);
    return presumed.isValid() ? SourceRange{presumed.getFilename(), presumed.getLine(), presumed.getColumn()}
                              : SourceRange{};
  }

  void addEntry(Role role, clang::SourceLocation anchor, clang::SourceRange extent,
                const std::string& name = {}) {
    const auto [iterator, isNew] =
        index_.entries_.try_emplace(makeKey(role, getPresumedLocation(anchor), name));
    if (!isNew) // Outer expressions are visited first, so `a[i][j]` wins over `a`.
      return;
    const clang::CharSourceRange expansionRange = getSourceManager().getExpansionRange(extent);
    const llvm::StringRef text =
        clang::Lexer::getSourceText(expansionRange, getSourceManager(), context_->getLangOpts());
    const llvm::StringRef firstLine =
        text.take_front(kMaxTextLength + 1).take_until([](char c) { return c == '\n'; });
    Entry& entry = iterator->second;
    entry.range = getPresumedLocation(expansionRange.getBegin());
    entry.range.length = static_cast<std::uint32_t>(firstLine.rtrim().size());
    const bool isInMacro = anchor.isMacroID() && extent.getBegin().isMacroID() && extent.getEnd().isMacroID();
    if (!isInMacro && text.size() == firstLine.size() && text.size() <= kMaxTextLength)
      entry.text = text.str();
    if (const SourceRange location = getPresumedLocation(anchor);
        role != Role::Declared && location.line != entry.range.line)
      entry.range = location;
  }

  void addDeclaration(const clang::Decl& declaration) {
    if (const auto* named = llvm::dyn_cast<clang::DeclaratorDecl>(&declaration))
      addEntry(Role::Declared, named->getLocation(), named->getLocation(), named->getNameAsString());
    if (const auto* function = llvm::dyn_cast<clang::FunctionDecl>(&declaration);
        function != nullptr && function->doesThisDeclarationHaveABody()) {
      for (const clang::ParmVarDecl* parameter : function->parameters())
        addDeclaration(*parameter);
      worklist_.push_back(function->getBody());
    }
    addCxxDeclarations(declaration);
  }

  /// Indexes the instantiations of a template, because only they have the loads and types of the generated
  /// code.
  void addCxxDeclarations(const clang::Decl& declaration) {
    if (const auto* functions = llvm::dyn_cast<clang::FunctionTemplateDecl>(&declaration))
      for (const clang::FunctionDecl* instance : functions->specializations())
        addDeclaration(*instance);
    else if (const auto* classes = llvm::dyn_cast<clang::ClassTemplateDecl>(&declaration))
      for (const clang::Decl* instance : classes->specializations())
        addDeclaration(*instance);
    else if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl, clang::CXXRecordDecl>(declaration))
      for (const clang::Decl* member : llvm::cast<clang::DeclContext>(declaration).decls())
        if (!member->isImplicit())
          addDeclaration(*member);
  }

  void addStatement(const clang::Stmt& statement) {
    if (const auto* declarations = llvm::dyn_cast<clang::DeclStmt>(&statement))
      for (const clang::Decl* declaration : declarations->decls())
        addDeclaration(*declaration);
    else if (const auto* lambda = llvm::dyn_cast<clang::LambdaExpr>(&statement);
             lambda != nullptr && lambda->isGenericLambda())
      addDeclaration(*lambda->getDependentCallOperator());
    else if (llvm::isa<clang::ReturnStmt>(statement))
      addEntry(Role::Returning, statement.getBeginLoc(), statement.getSourceRange());
    else if (const auto* expression = llvm::dyn_cast<clang::Expr>(&statement))
      addExpression(*expression);
  }

  void addExpression(const clang::Expr& expression) {
    const clang::SourceLocation anchor = expression.getExprLoc();
    const clang::Expr* target = nullptr;
    if (const auto* binary = llvm::dyn_cast<clang::BinaryOperator>(&expression)) {
      addEntry(Role::Computed, anchor, expression.getSourceRange());
      target = binary->isAssignmentOp() ? binary->getLHS() : nullptr;
    } else if (const auto* unary = llvm::dyn_cast<clang::UnaryOperator>(&expression)) {
      addEntry(Role::Computed, anchor, expression.getSourceRange());
      target = unary->isIncrementDecrementOp() ? unary->getSubExpr() : nullptr;
    } else if (const auto* cast = llvm::dyn_cast<clang::CastExpr>(&expression)) {
      if (cast->getCastKind() == clang::CK_LValueToRValue)
        // Clang gives the load the location of the lvalue, which for `p->x` is the member.
        addEntry(Role::Read, cast->getSubExpr()->IgnoreParens()->getExprLoc(), expression.getSourceRange());
      else if (cast->getCastKind() == clang::CK_FloatingToIntegral)
        addEntry(Role::Computed, anchor, expression.getSourceRange());
    } else if (llvm::isa<clang::CallExpr>(expression)) {
      addEntry(Role::Called, anchor, expression.getSourceRange());
    }
    if (target != nullptr)
      addEntry(Role::Written, anchor, target->getSourceRange());
    if (const clang::QualType type = expression.getType(); hasCLayout(type))
      addPadding(type, getPresumedLocation(anchor));
  }

  void addPadding(clang::QualType type, const SourceRange& location) {
    const auto [cached, isNew] = paddingByType_.try_emplace(type->getAsRecordDecl());
    if (isNew)
      if (const TypeRef layout = buildLayout(type, *context_); layout->size <= kMaxStructBytes)
        cached->second = computePaddingMask(*layout);
    const std::vector<bool>& padding = cached->second;
    index_.padding_[{padding.size(), location}].insert(padding);
    index_.addPadding(padding);
  }

  static constexpr std::size_t kMaxTextLength = 80;

  SourceIndex& index_;
  const clang::ASTContext* context_ = nullptr;
  std::vector<const clang::Stmt*> worklist_;
  std::map<const clang::RecordDecl*, std::vector<bool>> paddingByType_;
};

std::unique_ptr<clang::ASTConsumer> SourceIndex::createIndexer() {
  return std::make_unique<Indexer>(*this);
}

SourceIndex::Key SourceIndex::makeKey(Role role, const SourceRange& location, const std::string& name) {
  return {location.line, role == Role::Declared ? 0 : location.column, role,
          name.empty() ? location.file : name + ':' + location.file};
}

const SourceIndex::Entry* SourceIndex::find(Role role, const SourceRange& location,
                                            const std::string& name) const {
  const auto found = entries_.find(makeKey(role, location, name));
  return found == entries_.end() ? nullptr : &found->second;
}

void SourceIndex::addPadding(const std::vector<bool>& padding) {
  padding_[{padding.size(), SourceRange{}}].insert(padding);
}

std::vector<bool> SourceIndex::findPadding(const SourceRange& location, std::uint64_t size,
                                           std::span<const Member> members) const {
  for (const SourceRange& candidateLocation : {location, SourceRange{}}) {
    const auto candidates = padding_.find({size, candidateLocation});
    if (candidates == padding_.end())
      continue;
    // If several structs match, a byte that is padding in any of them is conservatively treated as padding.
    std::vector<bool> merged;
    for (const std::vector<bool>& candidate : candidates->second)
      if (members.empty() || matchesMembers(candidate, members)) {
        merged.resize(size);
        for (std::uint64_t i = 0; i < size; ++i)
          merged[i] = merged[i] || candidate[i];
      }
    if (!merged.empty())
      return merged;
  }
  return {};
}

} // namespace clsim
