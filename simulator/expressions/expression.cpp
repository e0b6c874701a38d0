#include "simulator/expressions/expression.hpp"

#include "core/code_lines.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/parsing/value_parser.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace clsim {
namespace {

using Kind = Expression::Kind;

/// Bounds the depth of recursion, here and in the evaluator.
constexpr std::size_t kMaxExpressionLength = 1000;

/// The binary operators by level, from lowest precedence to highest.
const std::vector<std::vector<std::string_view>> kPrecedence = {
    {"||"},       {"&&"}, {"|"},      {"^"},          {"&"}, {"==", "!="}, {"<", ">", "<=", ">="},
    {"<<", ">>"}, {"@"},  {"+", "-"}, {"*", "/", "%"}};

constexpr std::array<std::string_view, 9> kTwoCharacterOperators = {
    "||", "&&", "==", "!=", "<=", ">=", "<<", ">>", "->"};

bool isDigit(char c) {
  return c >= '0' && c <= '9';
}

bool isTokenCharacter(char c) {
  return isIdentifierChar(c) || static_cast<unsigned char>(c) >= 0x80;
}

bool startsNumber(std::string_view text) {
  return !text.empty() && (isDigit(text[0]) || (text[0] == '.' && text.size() > 1 && isDigit(text[1])));
}

bool isHexadecimal(std::string_view number) {
  return number.starts_with("0x") || number.starts_with("0X");
}

std::size_t getTokenLength(std::string_view text) {
  const bool isNumber = startsNumber(text);
  const auto continuesNumber = [&](std::size_t position) {
    const bool isSign = text[position] == '+' || text[position] == '-';
    return text[position] == '.' ||
           (isSign && !isHexadecimal(text) && (text[position - 1] == 'e' || text[position - 1] == 'E'));
  };
  std::size_t length = 0;
  while (length < text.size() && (isTokenCharacter(text[length]) || (isNumber && continuesNumber(length))))
    ++length;
  return length != 0 ? length
         : std::ranges::find(kTwoCharacterOperators, text.substr(0, 2)) != kTwoCharacterOperators.end() ? 2
                                                                                                        : 1;
}

ScalarValue parseNumericLiteral(std::string_view text) {
  if (!isHexadecimal(text) && text.find_first_of(".eE") != std::string_view::npos) {
    const bool isFloat = text.ends_with('f') || text.ends_with('F');
    const Scalar scalar = isFloat ? Scalar::Float : Scalar::Double;
    return {scalar, parseScalar(text.substr(0, text.size() - (isFloat ? 1 : 0)), scalar)};
  }
  const std::string_view digits = text.substr(0, text.find_last_not_of("uUlL") + 1);
  const std::string_view suffix = text.substr(digits.size());
  const Word bits = parseScalar(digits, Scalar::ULong);
  const bool isUnsigned = suffix.find_first_of("uU") != std::string_view::npos || bits > INT64_MAX ||
                          (isHexadecimal(text) && bits > INT32_MAX && bits <= UINT32_MAX);
  const bool isLong =
      suffix.find_first_of("lL") != std::string_view::npos || bits > (isUnsigned ? UINT32_MAX : INT32_MAX);
  return {getIntegerScalar(isLong ? 8 : 4, !isUnsigned), bits};
}

template <class... Operands>
Expression makeNode(Kind kind, std::string_view text, Operands... operands) {
  Expression expression{kind, std::string(text)};
  (expression.operands.push_back(std::move(operands)), ...);
  return expression;
}

class ExpressionParser {
public:
  explicit ExpressionParser(std::string_view text) {
    for (text = trim(text); !text.empty(); text = trim(text.substr(tokens_.back().size())))
      tokens_.push_back(text.substr(0, getTokenLength(text)));
  }

  Expression parseAll() {
    Expression expression = parseConditional();
    if (peekToken() == "=")
      throw InputError("assignment is not supported in an expression; to compare, write '=='");
    if (!peekToken().empty())
      throwExpected("an operator");
    return expression;
  }

private:
  [[nodiscard]] std::string_view peekToken(std::size_t lookahead = 0) const {
    return position_ + lookahead < tokens_.size() ? tokens_[position_ + lookahead] : "";
  }

  bool acceptToken(std::string_view token) {
    const bool isMatch = peekToken() == token;
    position_ += isMatch ? 1 : 0;
    return isMatch;
  }

  [[noreturn]] void throwExpected(std::string_view expected) const {
    throw InputError(peekToken().empty()
                         ? fmt::format("expected {} at the end", expected)
                         : fmt::format("expected {}, but found {}", expected, quote(peekToken())));
  }

  void expectToken(std::string_view token) {
    if (!acceptToken(token))
      throwExpected(quote(token));
  }

  std::string_view parseName(std::string_view expected) {
    if (peekToken().empty() || !isTokenCharacter(peekToken()[0]) || startsNumber(peekToken()))
      throwExpected(expected);
    return tokens_[position_++];
  }

  Expression parseConditional() {
    Expression condition = parseBinary(0);
    if (!acceptToken("?"))
      return condition;
    Expression ifTrue = parseConditional();
    expectToken(":");
    return makeNode(Kind::Conditional, "?", std::move(condition), std::move(ifTrue), parseConditional());
  }

  /// Parses the operators whose level in kPrecedence is at least `minLevel`.
  Expression parseBinary(std::size_t minLevel) {
    Expression left = parseUnary();
    for (;;) {
      const std::string_view token = peekToken();
      const auto level = static_cast<std::size_t>(
          std::ranges::find_if(kPrecedence,
                               [&](const auto& row) { return std::ranges::count(row, token) != 0; }) -
          kPrecedence.begin());
      if (level < minLevel || level == kPrecedence.size())
        return left;
      ++position_;
      left = makeNode(Kind::Binary, token, std::move(left), parseBinary(level + 1));
    }
  }

  Expression parseUnary() {
    for (const std::string_view token : {"-", "+", "!", "~", "*", "&"})
      if (acceptToken(token))
        return makeNode(Kind::Unary, token, parseUnary());
    TypeRef type = peekToken() == "(" ? findType(peekToken(1)) : nullptr;
    if (!type)
      return parsePostfix();
    position_ += 2;
    const bool isPointerCast = acceptToken("*");
    expectToken(")");
    Expression cast = makeNode(Kind::Cast, "", parseUnary());
    cast.type = std::move(type);
    cast.isPointerCast = isPointerCast;
    return cast;
  }

  Expression parsePostfix() {
    for (Expression value = parsePrimary();;) {
      if (acceptToken("[")) {
        value = makeNode(Kind::Binary, "[", std::move(value), parseConditional());
        expectToken("]");
      } else if (acceptToken(".")) {
        value = makeNode(Kind::Member, parseName("a member's name"), std::move(value));
      } else if (acceptToken("->")) {
        value = makeNode(Kind::Member, parseName("a member's name"),
                         makeNode(Kind::Unary, "*", std::move(value)));
      } else {
        return value;
      }
    }
  }

  Expression parsePrimary() {
    if (startsNumber(peekToken()))
      return {.kind = Kind::Number, .number = parseNumericLiteral(tokens_[position_++])};
    if (acceptToken("(")) {
      Expression inner = parseConditional();
      expectToken(")");
      return inner;
    }
    const std::string_view identifier = parseName("a name or a number");
    if (!acceptToken("("))
      return makeNode(Kind::Name, identifier);
    Expression call = makeNode(Kind::Call, identifier, parseConditional());
    expectToken(")");
    return call;
  }

  std::vector<std::string_view> tokens_;
  std::size_t position_ = 0;
};

} // namespace

Expression parseExpression(std::string_view text) {
  if (text.size() > kMaxExpressionLength)
    throw InputError(fmt::format("an expression may have at most {} characters", kMaxExpressionLength));
  return ExpressionParser(text).parseAll();
}

} // namespace clsim
