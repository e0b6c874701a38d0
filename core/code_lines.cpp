#include "core/code_lines.hpp"

#include "core/text.hpp"

#include <algorithm>

namespace clsim {

std::string blankComments(std::string_view text) {
  std::string code(text);
  for (std::size_t offset = 0; (offset = text.find_first_of("/\"'", offset)) != std::string_view::npos;) {
    if (text[offset] != '/') {
      const char quote = text[offset];
      for (++offset; offset < text.size() && text[offset] != quote && text[offset] != '\n';)
        offset += text[offset] == '\\' ? 2 : 1;
      ++offset;
      continue;
    }
    const std::string_view prefix = text.substr(offset, 2);
    std::size_t end = offset + 1;
    if (prefix == "//")
      end = std::min(text.find_first_of("\r\n", offset), text.size());
    else if (prefix == "/*")
      end = std::min(text.find("*/", offset + 2), text.size() - 2) + 2;
    for (const bool isComment = end > offset + 1; offset < end; ++offset)
      if (isComment && code[offset] != '\n' && code[offset] != '\r')
        code[offset] = ' ';
  }
  return code;
}

std::vector<std::string> normalizeLines(std::string_view text) {
  const std::string code = blankComments(text);
  std::vector<std::string> lines;
  for (const std::string_view line : splitLines(code))
    std::erase_if(lines.emplace_back(line), [](unsigned char c) { return c <= ' '; });
  return lines;
}

bool isIdentifierChar(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

std::string_view getLeadingIdentifier(std::string_view text) {
  const bool isNumber = !text.empty() && text[0] >= '0' && text[0] <= '9';
  return text.substr(0, isNumber ? 0 : std::ranges::find_if_not(text, isIdentifierChar) - text.begin());
}

std::size_t findIdentifier(std::string_view text, std::string_view name, std::size_t startOffset) {
  for (std::size_t offset = text.find(name, startOffset); offset != std::string_view::npos;
       offset = text.find(name, offset + 1))
    if ((offset == 0 || !isIdentifierChar(text[offset - 1])) &&
        getLeadingIdentifier(text.substr(offset)) == name)
      return offset;
  return std::string_view::npos;
}

} // namespace clsim
