#pragma once

// Lexical helpers that scan OpenCL C source text without parsing it.

#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// Returns `text` with each comment replaced by spaces, so that line and column numbers are preserved.
std::string blankComments(std::string_view text);

/// Returns the lines of `text` without comments or white space, so that formatting does not affect
/// comparisons.
std::vector<std::string> normalizeLines(std::string_view text);

bool isIdentifierChar(char c);
/// Returns the identifier at the start of `text`, or an empty string if there is none.
std::string_view getLeadingIdentifier(std::string_view text);
/// Returns the offset of the next occurrence of `name` as a complete identifier, or npos.
std::size_t findIdentifier(std::string_view text, std::string_view name, std::size_t startOffset = 0);

} // namespace clsim
