#include "api/host-report/source_finder.hpp"

#include "clsim/error.hpp"
#include "core/code_lines.hpp"
#include "core/text.hpp"
#include "simulator/io/files.hpp"

#include <algorithm>
#include <filesystem>
#include <fmt/core.h>

namespace clsim {
namespace {

namespace fs = std::filesystem;

bool mayBeKernelSource(const fs::directory_entry& entry) {
  constexpr std::uintmax_t kMaxFileSize = 4U << 20U;
  std::error_code ignoredError;
  return std::ranges::count(split(".cl .clh .clcpp .ocl .opencl .h .inc", " "),
                            getExtension(entry.path().string())) > 0 &&
         entry.is_regular_file(ignoredError) && entry.file_size(ignoredError) <= kMaxFileSize;
}

} // namespace

SourceFinder::SourceFinder(std::span<const std::string> directories, const std::string& baseDirectory) {
  for (const std::string& directory : directories)
    for (const fs::directory_entry& entry :
         fs::recursive_directory_iterator(directory, fs::directory_options::skip_permission_denied)) {
      if (!mayBeKernelSource(entry))
        continue;
      try {
        File file{getRelativePath(entry.path(), baseDirectory), readTextFile(entry.path())};
        file.codeLines = normalizeLines(file.text);
        std::erase(file.codeLines, "");
        if (!file.codeLines.empty())
          files_.push_back(std::move(file));
      } catch (const InputError&) { // NOLINT(bugprone-empty-catch): a binary file cannot be kernel source.
      }
    }
  std::ranges::sort(files_, [](const File& a, const File& b) {
    return a.codeLines.size() != b.codeLines.size() ? a.codeLines.size() > b.codeLines.size()
                                                    : a.name < b.name;
  });
}

BuildRequest SourceFinder::restoreFiles(BuildRequest unit) const {
  // Strip comments first, so that a replacement never splits one.
  const std::string strippedText = blankComments(unit.text);
  const std::vector<std::string_view> lines = splitLines(strippedText);
  std::vector<std::string> codeLines;
  std::vector<std::size_t> lineIndices;
  for (std::size_t line = 0; std::string & normalizedLine : normalizeLines(strippedText))
    if (++line; !normalizedLine.empty()) {
      codeLines.push_back(std::move(normalizedLine));
      lineIndices.push_back(line - 1);
    }
  std::vector<const File*> matchedFiles(codeLines.size());
  for (const File& file : files_) {
    const auto start = std::ranges::search(codeLines, file.codeLines).begin() - codeLines.begin();
    const std::span matchedRange = std::span(matchedFiles)
                                       .subspan(start)
                                       .first(std::min(file.codeLines.size(), codeLines.size() - start));
    // A header of one or two lines could match any program.
    const bool isDistinctive = file.codeLines.size() > 2 || file.text.find("kernel") != std::string::npos;
    if (!matchedRange.empty() && isDistinctive &&
        std::ranges::count(matchedRange, nullptr) == std::ssize(matchedRange))
      std::ranges::fill(matchedRange, &file);
  }
  if (std::ranges::count(matchedFiles, nullptr) == std::ssize(matchedFiles))
    return unit;

  const File* firstFile = matchedFiles[0];
  const bool isSingleFile = firstFile != nullptr && std::ranges::all_of(matchedFiles, [&](const File* file) {
                              return file == firstFile || file == nullptr;
                            });
  std::string text;
  for (std::size_t i = 0; i < codeLines.size(); ++i) {
    if (matchedFiles[i] == nullptr) {
      text.append(text.empty() || text.ends_with('\n') ? "" : "\n").append(lines[lineIndices[i]]) += '\n';
    } else if (isSingleFile && i == 0) {
      unit.fileName = firstFile->name;
      unit.options.insert(unit.options.begin(),
                          "-I."); // The string's includes were relative to the working directory.
      text = firstFile->text;
    } else if (i == 0 || matchedFiles[i] != matchedFiles[i - 1]) {
      unit.includes[matchedFiles[i]->name] = matchedFiles[i]->text;
      text += fmt::format("#include \"{}\"\n", matchedFiles[i]->name);
    }
  }
  unit.text = std::move(text);
  return unit;
}

} // namespace clsim
