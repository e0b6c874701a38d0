// Fix-it candidates that insert a barrier, widen its flags, or move it out of a branch.
#include "core/code_lines.hpp"
#include "core/text.hpp"
#include "simulator/fixits/candidates.hpp"

#include <fmt/core.h>
#include <map>

namespace clsim {
namespace {

using Kind = Statement::Kind;

/// Returns the statements that make the finding's accesses, or call the functions that do.
std::vector<const Statement*> findAccessStatements(const FixItContext& context) {
  std::vector<SourceRange> locations = context.finding.locations;
  for (const Participant& participant : context.finding.participants)
    for (const StackFrame& frame : participant.stack)
      locations.push_back(frame.where);
  std::vector<const Statement*> statements;
  for (const SourceRange& location : locations)
    if (const Statement* statement = context.source.findStatement(location))
      statements.push_back(statement);
  return statements;
}

/// Collects and ranks the positions at which a barrier could be inserted.
class BarrierCandidates {
public:
  /// Best first: between the accesses; at the end of an enclosing loop, to separate its iterations; anywhere
  /// nearby.
  enum class Priority : std::uint8_t { Between, EndsLoop, Near };

  explicit BarrierCandidates(const FixItContext& context)
      : source_(context.source), code_(getDetails<RaceDetails>(context.finding).barrier + ';') {}

  void addBefore(const Statement& statement, Priority priority) {
    addCandidate(statement, priority, source_.insertBefore(statement, code_), "before",
                 statement.startLocation, source_.startsLine(statement));
  }

  void addAfter(const Statement& statement, Priority priority) {
    if (const Statement* next = source_.findNextStatement(statement))
      return addBefore(*next, priority);
    const SourceRange end{statement.endLocation.file, statement.endLocation.line,
                          statement.endLocation.column - 1};
    addCandidate(statement, priority, source_.insertAfter(statement, code_), "after",
                 statement.startLocation.line == end.line ? statement.startLocation : end,
                 source_.endsLine(statement));
  }

  FixItCandidates takeRanked() {
    std::ranges::sort(candidates_, {},
                      [](const RankedCandidate& entry) { return std::tie(entry.first, entry.second.edits); });
    FixItCandidates uniqueCandidates;
    for (auto& [rank, candidate] : candidates_)
      if (std::ranges::find(uniqueCandidates, candidate.edits, &FixItCandidate::edits) ==
          uniqueCandidates.end())
        uniqueCandidates.push_back(std::move(candidate));
    return uniqueCandidates;
  }

private:
  using RankedCandidate = std::pair<std::tuple<Priority, int, std::uint64_t>, FixItCandidate>;

  void addCandidate(const Statement& statement, Priority priority, Edits edits, std::string_view side,
                    const SourceRange& location, bool isAtLineBoundary) {
    // Without braces, the barrier would follow the loop, or replace its body.
    const char* bracesNote =
        source_.getParent(statement)->kind == Kind::Loop ? " (inside new braces around the loop's body)" : "";
    FixItCandidate candidate{std::move(edits),
                             fmt::format("put '{}' {} this {}{}", code_, side,
                                         isAtLineBoundary ? "line" : "statement", bracesNote),
                             location,
                             isAtLineBoundary ? fmt::format("{} line {}{}", side, location.line, bracesNote)
                                              : fmt::format("{} the statement at {}:{}{}", side,
                                                            location.line, location.column, bracesNote)};
    // A shallow position is least likely to be in a branch that other inputs would make divergent.
    int depth = 0;
    for (const Statement* outer = &statement; outer != nullptr; outer = source_.getParent(*outer))
      ++depth;
    candidates_.emplace_back(std::tuple(priority, depth, statement.bytes.begin), std::move(candidate));
  }

  const EditableSource& source_;
  std::string code_;
  std::vector<RankedCandidate> candidates_;
};

/// Returns the statements of `branch` if it is a block, or else `branch` itself.
std::vector<const Statement*> getBranchStatements(const Statement& branch, const EditableSource& source) {
  if (branch.kind != Kind::Block)
    return {&branch};
  std::vector<const Statement*> statements;
  for (std::size_t i = 0; i < branch.children.size(); ++i)
    statements.push_back(&source.getChild(branch, i));
  return statements;
}

bool isBarrierCall(std::string_view code) {
  return getLeadingIdentifier(code).find("barrier") != std::string_view::npos;
}

/// Whether `condition` might have a different value when it is evaluated again after `code`.
bool mayChange(std::string_view condition, std::string_view code) {
  if (condition.find('[') != condition.npos || condition.find("++") != condition.npos ||
      condition.find("--") != condition.npos || condition.find("atom") != condition.npos)
    return true;
  for (std::size_t position = 0; position < condition.size(); ++position) {
    const std::string_view name = getLeadingIdentifier(condition.substr(position));
    for (std::size_t usePosition = 0;
         !name.empty() && (usePosition = findIdentifier(code, name, usePosition)) != code.npos;
         ++usePosition) {
      const std::string_view next = trim(code.substr(usePosition + name.size())).substr(0, 3);
      const std::string_view previous = trim(code.substr(0, usePosition));
      const std::size_t equalsIndex = next.find_first_not_of("+-*/%&|^<>");
      const bool isAssignment = equalsIndex < next.size() && next[equalsIndex] == '=' &&
                                !next.starts_with("==") && !next.starts_with("<=") && !next.starts_with(">=");
      if (isAssignment || next.starts_with("++") || next.starts_with("--") || previous.ends_with("++") ||
          previous.ends_with("--"))
        return true;
    }
    position += name.size();
  }
  return false;
}

/// An `if` statement with each branch split at its first barrier.
class SplitIfStatement {
public:
  SplitIfStatement(const Statement& ifStatement, const EditableSource& source)
      : ifStatement_(ifStatement), source_(source) {
    for (std::size_t branch = 0; branch < ifStatement.children.size(); ++branch) {
      const std::vector<const Statement*> statements =
          getBranchStatements(source.getChild(ifStatement, branch), source);
      const auto barrier = std::ranges::find_if(
          statements, [&](const Statement* statement) { return isBarrierCall(source.getText(*statement)); });
      halves_[0][branch] = getText({statements.begin(), barrier});
      if (barrier != statements.end())
        halves_[1][branch] = getText({barrier + 1, statements.end()});
    }
  }

  /// Returns the two halves with `barrier` between them. Empty if the condition cannot safely be evaluated
  /// twice.
  [[nodiscard]] std::string formatAround(std::string_view barrier) const {
    const std::string first = formatIf(halves_[0]);
    const std::string second = formatIf(halves_[1]);
    if (!second.empty() && mayChange(getCondition(), halves_[0][0] + halves_[0][1]))
      return {};
    const std::string lineBreak = source_.getLineBreak(ifStatement_);
    return fmt::format("{}{}{}", first.empty() ? "" : first + lineBreak, barrier,
                       second.empty() ? "" : lineBreak + second);
  }

private:
  [[nodiscard]] std::string_view getCondition() const {
    return source_.getText(ifStatement_, ifStatement_.condition);
  }

  [[nodiscard]] std::string getText(std::span<const Statement* const> statements) const {
    if (statements.empty())
      return {};
    return source_.getLineBreak(*statements.front()) +
           std::string(source_.getText(ifStatement_,
                                       {statements.front()->bytes.begin, statements.back()->bytes.end}));
  }

  [[nodiscard]] std::string formatIf(const std::array<std::string, 2>& branches) const {
    const auto formatBlock = [&](const std::string& body) {
      return fmt::format("{{{}{}}}", body, source_.getLineBreak(ifStatement_));
    };
    if (branches[0].empty())
      return branches[1].empty() ? ""
                                 : fmt::format("if (!({})) {}", getCondition(), formatBlock(branches[1]));
    return fmt::format("if ({}) {}{}", getCondition(), formatBlock(branches[0]),
                       branches[1].empty() ? "" : " else " + formatBlock(branches[1]));
  }

  const Statement& ifStatement_;
  const EditableSource& source_;
  std::array<std::array<std::string, 2>, 2> halves_; ///< Indexed by side of the barrier, then by branch.
};

} // namespace

FixItCandidates widenBarrierFlags(const FixItContext& context) {
  const Finding& finding = context.finding;
  const std::string& missingFlag = getDetails<RaceDetails>(finding).missingFlag;
  const Statement* barrier = missingFlag.empty() ? nullptr : context.source.findStatement(*finding.anchor);
  if (barrier == nullptr || barrier->kind != Kind::Other)
    return {};
  const std::string_view code = context.source.getText(*barrier);
  const std::size_t openIndex = code.find('(') + 1;
  const std::size_t closeIndex = std::min(code.find(',', openIndex), code.rfind(')'));
  const std::string_view flags =
      openIndex != 0 && closeIndex != code.npos ? trim(code.substr(openIndex, closeIndex - openIndex)) : "";
  if (flags.empty()) { // The flags are inside a macro.
    const std::string fullBarrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";
    return {{EditableSource::replace(*barrier, fullBarrier), fmt::format("write '{}' here", fullBarrier),
             barrier->startLocation}};
  }
  const std::string widenedFlags = flags == "0" ? missingFlag : fmt::format("{} | {}", flags, missingFlag);
  return {{{{barrier->file, barrier->bytes.begin + (flags.data() - code.data()), flags.size(), widenedFlags}},
           fmt::format("add {} to this barrier's flags", missingFlag),
           barrier->startLocation}};
}

FixItCandidates addBarriers(const FixItContext& context) {
  using enum BarrierCandidates::Priority;
  if (getDetails<RaceDetails>(context.finding).barrier.empty())
    return {};
  const EditableSource& source = context.source;
  const std::vector<const Statement*> accesses = findAccessStatements(context);
  std::map<std::string, std::uint64_t> firstOffsetByFunction;
  for (const Statement* access : accesses) {
    std::uint64_t& first =
        firstOffsetByFunction.try_emplace(access->function, access->bytes.begin).first->second;
    first = std::min(first, access->bytes.begin);
  }
  BarrierCandidates candidates(context);
  for (const Statement* access : accesses)
    for (const Statement* outer = access; outer->parent; outer = source.getParent(*outer)) {
      const Statement& parent = *source.getParent(*outer);
      if (parent.kind == Kind::Loop && !getBranchStatements(*outer, source).empty())
        candidates.addAfter(*getBranchStatements(*outer, source).back(), EndsLoop);
      // A barrier inside a branch is reached by only some work-items.
      if (outer->kind == Kind::Block || parent.kind == Kind::If)
        continue;
      candidates.addBefore(*outer,
                           outer->bytes.begin > firstOffsetByFunction[outer->function] ? Between : Near);
      candidates.addAfter(*outer, Near);
    }
  return candidates.takeRanked();
}

FixItCandidates moveBarrierOutOfBranch(const FixItContext& context) {
  const EditableSource& source = context.source;
  const Statement* barrier = source.findStatement(context.finding.locations.at(0));
  if (context.finding.kind != FindingKind::BarrierDivergence || barrier == nullptr ||
      !isBarrierCall(source.getText(*barrier)))
    return {};
  const Statement* ifStatement = source.getParent(*barrier);
  if (ifStatement != nullptr && ifStatement->kind == Kind::Block)
    ifStatement = source.getParent(*ifStatement);
  if (ifStatement == nullptr || ifStatement->kind != Kind::If)
    return {};
  std::string code = SplitIfStatement(*ifStatement, source).formatAround(source.getText(*barrier));
  if (code.empty())
    return {};
  if (source.getParent(*ifStatement)->kind != Kind::Block)
    code = fmt::format("{{ {} }}", code);
  return {{EditableSource::replace(*ifStatement, std::move(code)),
           "move the barrier out of this 'if', and keep the work on each side of it under the condition",
           ifStatement->startLocation}};
}

} // namespace clsim
