#include "simulator/fixits/patch.hpp"

#include "core/format.hpp"
#include "simulator/fixits/editable_source.hpp"
#include "simulator/io/files.hpp"

#include <filesystem>
#include <fmt/core.h>
#include <map>

namespace clsim {
namespace {

constexpr std::size_t kContextLineCount = 3;

/// Splits `text` into lines that keep their endings. As for `patch`, only LF ends a line.
std::vector<std::string_view> splitKeepingNewlines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size()))
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

std::string prefixLines(char prefix, std::span<const std::string_view> lines) {
  std::string text;
  for (const std::string_view line : lines)
    text +=
        fmt::format("{}{}{}", prefix, line, line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
  return text;
}

/// Replaces the lines from `first` up to `end` with `text`.
struct LineChange {
  std::size_t first = 0;
  std::size_t end = 0;
  std::string text;
};

std::vector<LineChange> computeLineChanges(const std::string& file, std::string_view text,
                                           const Edits& edits) {
  const std::vector<std::string_view> lines = splitKeepingNewlines(text);
  const auto getLineOffset = [&](std::size_t line) {
    return static_cast<std::uint64_t>(line < lines.size() ? lines[line].data() - text.data()
                                                          : std::ssize(text));
  };
  const auto getLineIndex = [&](std::uint64_t offset) {
    return std::min<std::size_t>(std::ranges::count(text.substr(0, offset), '\n'), lines.size() - 1);
  };
  std::vector<LineChange> changes;
  for (auto edit = edits.begin(); edit != edits.end();) {
    LineChange change{getLineIndex(edit->offset), getLineIndex(edit->offset) + 1};
    Edits relativeEdits;
    for (; edit != edits.end() && getLineIndex(edit->offset) < change.end; ++edit) {
      change.end = std::max(change.end, getLineIndex(edit->offset + edit->length) + 1);
      relativeEdits.push_back({file, edit->offset - getLineOffset(change.first), edit->length, edit->text});
    }
    change.text = applyEdits(
        file,
        text.substr(getLineOffset(change.first), getLineOffset(change.end) - getLineOffset(change.first)),
        relativeEdits);
    for (; change.first < change.end && lines[change.first].ends_with('\n') &&
           change.text.starts_with(lines[change.first]);
         ++change.first)
      change.text.erase(0, lines[change.first].size());
    for (; change.first < change.end && !change.text.empty() &&
           splitKeepingNewlines(change.text).back() == lines[change.end - 1];
         --change.end)
      change.text.resize(change.text.size() - lines[change.end - 1].size());
    changes.push_back(std::move(change));
  }
  return changes;
}

std::string formatHunks(std::string_view text, std::span<const LineChange> changes) {
  const std::vector<std::string_view> allLines = splitKeepingNewlines(text);
  const auto getLines = [&](std::size_t first, std::size_t end) {
    return std::span(allLines).subspan(first, end - first);
  };
  std::string hunks;
  std::size_t lineDelta = 0; // It wraps around if lines are removed, which leaves the sums correct.
  for (auto change = changes.begin(); change != changes.end();) {
    const std::size_t first = change->first - std::min(change->first, kContextLineCount);
    const std::size_t previousDelta = lineDelta;
    std::size_t nextLine = first;
    std::string body;
    for (; change != changes.end() && change->first <= nextLine + 2 * kContextLineCount;
         nextLine = change++->end) {
      const std::vector<std::string_view> addedLines = splitKeepingNewlines(change->text);
      body += prefixLines(' ', getLines(nextLine, change->first)) +
              prefixLines('-', getLines(change->first, change->end)) + prefixLines('+', addedLines);
      lineDelta += addedLines.size() - (change->end - change->first);
    }
    const std::size_t end = std::min(nextLine + kContextLineCount, allLines.size());
    hunks +=
        fmt::format("@@ -{},{} +{},{} @@\n{}{}", first + 1, end - first, first + 1 + previousDelta,
                    end - first + lineDelta - previousDelta, body, prefixLines(' ', getLines(nextLine, end)));
  }
  return hunks;
}

/// Returns `file` as a path for a diff header. `patch` rejects absolute paths, and ends a path at a space
/// unless a tab follows. The prefix "./" is the component that `git apply` and `patch -p1` strip, and `patch
/// -p0` accepts it too.
std::string formatHeaderPath(const std::string& file) {
  const std::string name = file.starts_with('/') ? getRelativePath(file, "")
                                                 : std::filesystem::path(file).lexically_normal().string();
  return "./" + name + (name.find(' ') == std::string::npos ? "" : "\t");
}

} // namespace

std::string renderPatch(std::span<const Finding> findings, const SourceFiles& sources) {
  Edits selectedEdits;
  for (const Finding& finding : findings) {
    Edits newEdits = finding.fixIt.edits;
    std::erase_if(newEdits,
                  [&](const SourceEdit& edit) { return std::ranges::count(selectedEdits, edit) > 0; });
    if (finding.fixIt.isVerified && !hasOverlap(newEdits, selectedEdits))
      selectedEdits.insert(selectedEdits.end(), newEdits.begin(), newEdits.end());
  }
  std::ranges::sort(selectedEdits);
  std::map<std::string, Edits> editsByFile;
  for (const SourceEdit& edit : selectedEdits)
    editsByFile[edit.file].push_back(edit);
  std::string patch;
  for (auto& [file, edits] : editsByFile) {
    std::string text = sources.at(file);
    // The file on disk may have a byte-order mark, or lack text that a host program appended.
    const std::string diskText = fileExists(file) ? readFile(file) : "";
    const std::size_t bomSize =
        diskText.starts_with("\xEF\xBB\xBF") && !text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    if (text.starts_with(diskText.substr(bomSize)) &&
        edits.back().offset + edits.back().length + bomSize < diskText.size()) {
      text = diskText;
      for (SourceEdit& edit : edits)
        edit.offset += bomSize;
    }
    patch += fmt::format("--- {0}\n+++ {0}\n{1}", formatHeaderPath(file),
                         formatHunks(text, computeLineChanges(file, text, edits)));
  }
  return patch;
}

std::string describePatch(std::span<const Finding> findings, const std::string& path) {
  const auto fixedCount = std::ranges::count_if(findings, [](const Finding& finding) {
    return finding.fixIt.isVerified && finding.severity == Severity::Error;
  });
  const auto errorCount = std::ranges::count(findings, Severity::Error, &Finding::severity);
  return fixedCount == 0 ? fmt::format("no fix made a launch clean, so '{}' is empty", path)
                         : fmt::format("wrote the fixes for {} of {} to '{}'", fixedCount,
                                       formatCount(errorCount, "error"), path);
}

} // namespace clsim
