#pragma once

// Splits UTF-8 text into characters that are safe to print, with their display widths.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// One character of user text, or one byte that is not valid UTF-8.
struct Glyph {
  std::size_t offset = 0;  ///< In bytes.
  std::string displayText; ///< The character, or an escape such as `<U+001B>`. Tabs and newlines are kept.
  std::size_t width = 1;   ///< In terminal columns.
};

std::vector<Glyph> decodeGlyphs(std::string_view text);

} // namespace clsim
