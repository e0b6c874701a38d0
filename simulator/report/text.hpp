#pragma once

// Renders results as text for a terminal.

#include "core/format.hpp"
#include "simulator/report/launch_report.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace clsim {

struct CommandResult;

enum class TextColor : std::uint8_t { Bold, Error, Warning, Note, Help };

struct TextStyle {
  bool useColor = false;

  /// Enables color if `descriptor` is a terminal that supports it, and NO_COLOR is not set.
  static TextStyle detect(int descriptor);
  [[nodiscard]] std::string applyColor(TextColor textColor, std::string_view text) const;
};

// Each of these returns complete lines.

/// Renders the defaults, the output of `printf` and the buffers. With `shouldTruncate`, the middle of a long
/// buffer is omitted.
std::string renderLaunch(const LaunchReport& report, bool shouldTruncate = true, TextStyle style = {});
/// Renders the findings, those that change results first, and then the gaps and the summary.
std::string renderText(const CommandResult& result, TextStyle style = {});
/// Renders the stale entries of the baseline, and the gaps. Each line starts with `prefix`.
std::string renderGaps(const CommandResult& result, TextStyle style = {}, std::string_view prefix = {});
std::string renderFinding(const Finding& finding, const SourceFiles& sources, TextStyle style = {});
std::string renderBuffer(const BufferView& buffer, bool shouldTruncate = true);
std::string renderDefaults(const ChosenDefaults& defaults, TextStyle style = {});
/// Returns "1 error (5 occurrences)", "no findings" or "no verdict", without a newline.
std::string renderSummary(const CommandResult& result);
/// Joins the sections that are not empty, with an empty line between them.
std::string joinSections(std::initializer_list<std::string_view> sections);

/// Returns `text` with control characters and invalid UTF-8 escaped: `<U+001B>`, `<E9>`. Tabs and newlines
/// are kept.
std::string escapeControlCharacters(std::string_view text);

} // namespace clsim
