#include "simulator/report/glyphs.hpp"

#include <algorithm>
#include <clocale>
#include <cwchar>

#include <fmt/core.h>

namespace clsim {
namespace {

/// Bidirectional controls would display text in a different order than the compiler reads it.
bool isBidiControl(wchar_t c) {
  return (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

Glyph makeEscapedGlyph(std::size_t offset, std::string escape) {
  const std::size_t width = escape.size();
  return {offset, std::move(escape), width};
}

/// Decodes the glyph at `offset`, and advances past it. The user's locale is ignored, so that output is the
/// same everywhere.
Glyph decodeGlyph(std::string_view text, std::size_t& offset) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previousLocale = uselocale(utf8);
  std::mbstate_t state{};
  wchar_t c = 0;
  const std::size_t length =
      std::max<std::size_t>(std::mbrtowc(&c, &text[offset], text.size() - offset, &state), 1);
  const int width = wcwidth(c);
  uselocale(previousLocale);

  const std::size_t start = offset;
  offset += length > 4 ? 1 : length;
  if (length > 4)
    return makeEscapedGlyph(start, fmt::format("<{:02X}>", static_cast<unsigned char>(text[start])));
  if (c == 0 || width < 0 || isBidiControl(c))
    return makeEscapedGlyph(start, fmt::format("<U+{:04X}>", static_cast<unsigned>(c)));
  return {start, std::string(text.substr(start, length)), static_cast<std::size_t>(width)};
}

} // namespace

std::vector<Glyph> decodeGlyphs(std::string_view text) {
  std::vector<Glyph> glyphs;
  for (std::size_t offset = 0; offset < text.size();) {
    const char c = text[offset];
    if ((c >= ' ' && c <= '~') || c == '\t' || c == '\n')
      glyphs.push_back({offset++, std::string(1, c)});
    else
      glyphs.push_back(decodeGlyph(text, offset));
  }
  return glyphs;
}

} // namespace clsim
