#include "simulator/io/array_file.hpp"

#include "simulator/io/files.hpp"
#include "simulator/io/npy.hpp"
#include "simulator/parsing/image_parser.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/parsing/value_parser.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace clsim {
namespace {

using Row = std::vector<std::string_view>;

constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Whether `cell` is a number, even a malformed or missing one, so that a first row of those is rejected, not
/// skipped as a header.
bool isNumberLike(std::string_view cell) {
  constexpr std::string_view kFullWidthForms = "\xEF\xBC";
  const bool hasLeadingDigit = cell.find_first_of("0123456789") < cell.find_first_of(kLetters);
  const bool isSpreadsheetError = cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?'));
  if (hasLeadingDigit || isSpreadsheetError || cell.starts_with(kFullWidthForms))
    return true;
  try {
    parseReal(cell);
    return true;
  } catch (const InputError&) {
    return std::ranges::count(split("? * - NA N/A n/a #N/A NULL null None", " "), cell) > 0;
  }
}

/// Splits `line` at `separators`. A separator within quotes stays in its cell.
Row splitCells(std::string_view line, std::string_view separators) {
  Row cells;
  bool isInQuotes = false;
  for (std::size_t cellStart = 0, i = 0; i <= line.size(); ++i) {
    if (i < line.size() && line[i] == '"')
      isInQuotes = !isInQuotes;
    if (i < line.size() && (isInQuotes || separators.find(line[i]) == std::string_view::npos))
      continue;
    const std::string_view cell = trim(line.substr(cellStart, i - cellStart));
    const bool isQuoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
    if (!cell.empty() || separators.size() == 1)
      cells.push_back(isQuoted ? trim(cell.substr(1, cell.size() - 2)) : cell);
    cellStart = i + 1;
  }
  while (!cells.empty() && cells.back().empty())
    cells.pop_back();
  return cells;
}

/// Returns the characters that separate the cells of `line`. A comma is the separator only if the line has no
/// other, so that a decimal comma never splits a number.
std::string_view detectSeparators(std::string_view line) {
  if (line.find(';') != std::string_view::npos)
    return ";";
  const std::string_view trimmed = trim(line);
  if (trimmed.find('\t') != std::string_view::npos && trimmed.find(",\t") == std::string_view::npos)
    return "\t";
  return line.find(',') != std::string_view::npos ? "," : " \t";
}

/// Reads a table row by row, and checks that the rows are consistent.
class TableReader {
public:
  explicit TableReader(bool isRectangular) : isRectangular_(isRectangular) {}

  /// Returns the cells of a row of numbers, or none for a blank line, a title or a header.
  Row readRow(std::string_view line) {
    Row row = splitCells(line, isRectangular_ && columnCount_ > 0 ? separators_ : detectSeparators(line));
    // CSV writers use `""` to distinguish an empty cell in a single column from a blank line.
    if (trim(line) == R"("")")
      throw InputError("a cell is empty");
    if (row.empty() || (columnCount_ == 0 && line.starts_with("sep=")))
      return {};
    if (columnCount_ == 0 && row[0].empty())
      throw InputError("the first cell is empty: save the table without an index column or a margin");
    const bool isProse = columnCount_ == 0 && detectSeparators(line).size() > 1;
    if (columnCount_ == 0 && !isNumberLike(row[0]) && (isProse || std::ranges::none_of(row, isNumberLike))) {
      headerColumnCount_ = row.size();
      headerIsProse_ = isProse;
      headerHasNumber_ = std::ranges::any_of(row, isNumberLike);
      return {};
    }
    if (columnCount_ == 0)
      readFirstRow(line, row.size());
    if (isRectangular_ && (row.size() > columnCount_ || wasLastRowShort_))
      throw InputError(fmt::format("the rows differ in length: the first has {} cells", columnCount_));
    wasLastRowShort_ = row.size() < columnCount_;
    for (const std::string_view cell : row) {
      if (cell.empty())
        throw InputError("a cell is empty");
      if (cell.find(',') != std::string_view::npos)
        throw InputError(quote(cell) + " has a comma: write a decimal point, and no thousands separator");
    }
    return row;
  }

private:
  void readFirstRow(std::string_view line, std::size_t columnCount) {
    separators_ = detectSeparators(line);
    columnCount_ = columnCount;
    if (columnCount == 1 && headerHasNumber_)
      throw InputError("the previous line has both text and a number: if it is a title, start it with '# '");
    if (!isRectangular_ || headerColumnCount_ == 0 || headerColumnCount_ == columnCount ||
        (headerIsProse_ && headerColumnCount_ > columnCount))
      return;
    throw InputError(fmt::format("the header has {} cells, but this row has {}: is there {}? If the header "
                                 "is a title, start it with '# '",
                                 headerColumnCount_, columnCount,
                                 headerColumnCount_ < columnCount ? "a decimal comma" : "an empty column"));
  }

  bool isRectangular_;
  std::string_view separators_;
  std::size_t headerColumnCount_ = 0;
  std::size_t columnCount_ = 0;
  bool headerIsProse_ = false;
  bool headerHasNumber_ = false;
  bool wasLastRowShort_ = false;
};

std::vector<std::byte> readTable(const std::string& path, const TypeRef& elementType) {
  const std::string text = readTextFile(path);
  ElementWriter writer(elementType);
  for (const TableCell& cell : parseTable(text, path)) {
    try {
      writer.append(parseScalar(cell.text, writer.getNextScalar()));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", path, cell.line, error.what()));
    }
  }
  return withErrorContext(path, [&] { return writer.finish(); });
}

/// Whether `bytes` are numbers as text, in a file such as `in.dat` that would otherwise be read as raw bytes.
bool isNumericText(std::string_view bytes, const std::string& path, const DataType& elementType) {
  const std::string extension = getExtension(path);
  return extension != ".raw" && extension != ".bin" && elementType.size > 1 &&
         bytes.find_first_not_of("0123456789+-.eE,; \t\r\n") == std::string_view::npos &&
         bytes.find_first_of(",; \t\n") != std::string_view::npos;
}

std::string encodeTable(const BufferView& buffer, std::string_view separator) {
  const std::uint64_t columnCount = buffer.parts.size() * (buffer.image ? buffer.image->width : 1);
  std::string text;
  for (std::uint64_t i = 0; i < buffer.size(); ++i)
    text.append(formatNumber(buffer[i])).append((i + 1) % columnCount == 0 ? "\n" : separator);
  return text;
}

} // namespace

bool isTextTable(const std::string& path) {
  const std::string extension = getExtension(path);
  return extension == ".csv" || extension == ".tsv" || extension == ".txt";
}

std::vector<TableCell> parseTable(std::string_view text, const std::string& path) {
  TableReader reader(getExtension(path) != ".txt");
  std::vector<TableCell> cells;
  std::uint64_t lineNumber = 0;
  for (const std::string_view line : splitLines(text)) {
    ++lineNumber;
    // A spreadsheet's "#N/A" is a missing number, not a comment.
    if (const std::string_view trimmed = trim(line); trimmed == "#" || trimmed.starts_with("# "))
      continue;
    try {
      for (const std::string_view cell : reader.readRow(line.substr(0, line.find(" # "))))
        cells.push_back({cell, lineNumber});
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", path, lineNumber, error.what()));
    }
  }
  return cells;
}

std::vector<std::byte> readArrayFile(const std::string& path, const TypeRef& elementType) {
  if (isTextTable(path))
    return readTable(path, elementType);
  const std::string bytes = readFile(path);
  return withErrorContext(path, [&] {
    if (getExtension(path) == ".npy" || isNpy(bytes))
      return NpyArray(bytes).convertElements(elementType);
    if (std::ranges::count(split(".png|.npz|.xlsx|.ods|.json|.gz|.zip", "|"), getExtension(path)) > 0)
      throw InputError("a buffer is read from .npy, .csv, .txt or raw bytes");
    if (isNumericText(bytes, path, *elementType))
      throw InputError("it looks like text: name it .txt or .csv, or .raw if it does hold raw bytes");
    if (bytes.empty() || bytes.size() % getBufferSize(1, *elementType) != 0)
      throw InputError(fmt::format("it has {} bytes, and each '{}' takes {}", bytes.size(), elementType->name,
                                   elementType->size));
    const auto raw = std::as_bytes(std::span(bytes));
    return std::vector<std::byte>(raw.begin(), raw.end());
  });
}

std::string encodeArrayFile(const std::string& path, const BufferView& buffer) {
  const std::string extension = getExtension(path);
  if (isTextTable(path))
    return encodeTable(buffer, extension == ".csv" ? "," : extension == ".tsv" ? "\t" : " ");
  if (extension == ".npy")
    return encodeNpy(buffer);
  if (extension == ".png")
    return encodePng(buffer);
  return {reinterpret_cast<const char*>(buffer.bytes.data()), buffer.bytes.size()};
}

} // namespace clsim
