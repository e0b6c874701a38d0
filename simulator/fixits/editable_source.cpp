#include "simulator/fixits/editable_source.hpp"

#include "core/text.hpp"

namespace clsim {

EditableSource::EditableSource(std::span<const BuildRequest> units, const SourceFiles& sources)
    : sources_(sources) {
  for (const BuildRequest& unit : units) {
    const std::size_t start = statements_.size();
    for (Statement& statement : parseStatementTree(unit)) {
      if (statement.parent)
        *statement.parent += start;
      for (std::size_t& index : statement.children)
        index += start;
      statements_.push_back(std::move(statement));
    }
  }
}

const Statement* EditableSource::findStatement(const SourceRange& location) const {
  const auto getPosition = [](const SourceRange& range) { return std::pair(range.line, range.column); };
  const Statement* innermost = nullptr;
  for (const Statement& statement : statements_)
    if (statement.startLocation.file == location.file &&
        getPosition(statement.startLocation) <= getPosition(location) &&
        getPosition(location) < getPosition(statement.endLocation) && sources_.contains(statement.file))
      innermost = &statement;
  return innermost;
}

const Statement* EditableSource::findFunctionBody(std::string_view function) const {
  const auto body = std::ranges::find(statements_, function, &Statement::function);
  return body != statements_.end() && sources_.contains(body->file) ? &*body : nullptr;
}

const Statement* EditableSource::getParent(const Statement& statement) const {
  return statement.parent ? &statements_[*statement.parent] : nullptr;
}

const Statement* EditableSource::findNextStatement(const Statement& statement) const {
  if (isInBlock(statement))
    for (const std::size_t index : getParent(statement)->children)
      if (statements_[index].bytes.begin >= statement.bytes.end)
        return &statements_[index];
  return nullptr;
}

bool EditableSource::isInBlock(const Statement& statement) const {
  return statement.parent && getParent(statement)->kind == Statement::Kind::Block;
}

std::string_view EditableSource::getFileText(const Statement& statement) const {
  return sources_.at(statement.file);
}

std::string_view EditableSource::getText(const Statement& statement, ByteRange bytes) const {
  return getFileText(statement).substr(bytes.begin, bytes.size());
}

std::string_view EditableSource::getLinePrefix(const Statement& statement) const {
  const std::string_view before = getFileText(statement).substr(0, statement.bytes.begin);
  return before.substr(before.find_last_of("\r\n") + 1);
}

std::string EditableSource::getLineBreak(const Statement& statement) const {
  const std::string_view line = getLinePrefix(statement);
  return (getFileText(statement).find("\r\n") != std::string_view::npos ? "\r\n" : "\n") +
         std::string(line.substr(0, line.find_first_not_of(" \t")));
}

bool EditableSource::startsLine(const Statement& statement) const {
  return trim(getLinePrefix(statement)).empty();
}

std::optional<std::uint64_t> EditableSource::findLineEnd(const Statement& statement) const {
  const std::string_view after = getFileText(statement).substr(statement.bytes.end);
  const std::string_view lineSuffix = after.substr(0, after.find_first_of("\r\n"));
  if (!trim(lineSuffix).empty() && !trim(lineSuffix).starts_with("//"))
    return std::nullopt;
  return statement.bytes.end + lineSuffix.size();
}

Edits EditableSource::wrapInBraces(const Statement& body, const std::string& before,
                                   const std::string& after) const {
  const auto [begin, end] = body.bytes;
  const std::string_view indent = getLinePrefix(body);
  const std::optional<std::uint64_t> lineEnd = findLineEnd(body);
  const bool hasOwnLines = startsLine(body) && lineEnd;
  const std::string separator = hasOwnLines ? getLineBreak(body) : " ";
  const std::string opening = "{" + separator + (before.empty() ? "" : before + separator);
  const std::string closing = after.empty() ? "" : separator + after;
  if (!hasOwnLines)
    return {{body.file, begin, 0, opening}, {body.file, end, 0, closing + " }"}};
  // The brace gets its own line, since the preceding line may end in a comment.
  const std::string outerLineBreak = getLineBreak(*getParent(body));
  return {{body.file, begin - indent.size(), indent.size(),
           outerLineBreak.substr(outerLineBreak.find('\n') + 1) + opening},
          {body.file, *lineEnd, 0, closing + outerLineBreak + "}"}};
}

Edits EditableSource::insertBefore(const Statement& statement, const std::string& code) const {
  if (!isInBlock(statement))
    return wrapInBraces(statement, code, "");
  return {{statement.file, statement.bytes.begin, 0,
           code + (startsLine(statement) ? getLineBreak(statement) : " ")}};
}

Edits EditableSource::insertAfter(const Statement& statement, const std::string& code) const {
  if (!isInBlock(statement))
    return wrapInBraces(statement, "", code);
  if (const std::optional<std::uint64_t> lineEnd = findLineEnd(statement))
    return {{statement.file, *lineEnd, 0, getLineBreak(statement) + code}};
  return {{statement.file, statement.bytes.end, 0, " " + code}};
}

Edits EditableSource::replace(const Statement& statement, std::string code) {
  return {{statement.file, statement.bytes.begin, statement.bytes.size(), std::move(code)}};
}

std::string applyEdits(std::string_view file, std::string_view text, Edits edits) {
  std::ranges::sort(edits);
  std::string edited;
  std::uint64_t copiedUpTo = 0;
  for (const SourceEdit& edit : edits)
    if (edit.file == file) {
      edited.append(text.substr(copiedUpTo, edit.offset - copiedUpTo)).append(edit.text);
      copiedUpTo = edit.offset + edit.length;
    }
  return edited.append(text.substr(copiedUpTo));
}

bool hasOverlap(const Edits& left, const Edits& right) {
  return std::ranges::any_of(left, [&](const SourceEdit& a) {
    return std::ranges::any_of(right, [&](const SourceEdit& b) {
      return a.file == b.file && a.offset < b.offset + b.length && b.offset < a.offset + a.length;
    });
  });
}

} // namespace clsim
