// The serialized form of a program binary. Hosts cache it, so old versions must keep loading.

#include "api/icd/program.hpp"
#include "clsim/error.hpp"
#include "simulator/io/record_file.hpp"
#include "simulator/parsing/parse_utils.hpp"

namespace clsim::icd {
namespace {

constexpr RecordFormat kBinaryFormat{"clsim-program", "program binary", 1};

/// In the order of the CL_PROGRAM_BINARY_TYPE_… bits.
constexpr std::string_view kBinaryTypeNames = "object|library|executable";

} // namespace

std::string ProgramBinary::encode() const {
  if (type == CL_PROGRAM_BINARY_TYPE_NONE)
    return {};
  std::vector<Record> records{{"type", std::string(split(kBinaryTypeNames, "|")[type / 2])}};
  for (const BuildRequest& unit : units) {
    records.push_back({"unit", unit.text});
    for (const std::string& option : unit.options)
      records.push_back({"option", option});
    for (const auto& [path, text] : unit.includes)
      records.push_back({"include", path + '\0' + text});
  }
  return kBinaryFormat.encode(records);
}

ProgramBinary ProgramBinary::decode(std::string_view bytes) {
  ProgramBinary binary;
  for (const auto& [tag, text] : kBinaryFormat.decode(bytes, "binaries[0]")) {
    const std::size_t pathEnd = text.find('\0');
    if (tag == "type")
      binary.type = 1U << parseChoice(text, kBinaryTypeNames);
    else if (tag == "unit")
      binary.units.push_back({.fileName = getSourceName(text), .text = text, .selfContained = true});
    else if (tag == "option" && !binary.units.empty())
      binary.units.back().options.push_back(text);
    else if (tag == "include" && !binary.units.empty() && pathEnd != std::string::npos)
      binary.units.back().includes[text.substr(0, pathEnd)] = text.substr(pathEnd + 1);
    else
      throw InputError("the program binary has a stray record, " + quote(tag));
  }
  if (binary.type == CL_PROGRAM_BINARY_TYPE_NONE || binary.units.empty())
    throw InputError("the program binary holds no program");
  return binary;
}

} // namespace clsim::icd
