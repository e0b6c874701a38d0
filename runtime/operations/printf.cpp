// The `printf` operation. builtins/printf_format.hpp does the formatting.

#include "builtins/printf_format.hpp"
#include "runtime/checks/uninitialized.hpp"
#include "runtime/operations/memory.hpp"

namespace clsim {

/// Reads the null-terminated string at `pointer`. A string that extends past its object is reported, and is
/// truncated there.
std::string Memory::readString(WorkItem& item, const op::Printf& site, Word pointer) {
  std::string text;
  while (true) {
    Value character;
    if (std::optional<ResolvedAccess> target =
            resolveAccess(item, site, {{pointer}, {text.size()}}, 1, AccessIntent::Read))
      read(item, *target, 1, {&character, 1});
    if (!requireDefined(components_.reporter, item.id, site, character, ValueUse::Printed) ||
        character.bits == 0)
      return text;
    text += static_cast<char>(character.bits);
  }
}

Value Memory::performPrintf(WorkItem& item, const op::Printf& site, std::span<const Value> operands,
                            std::string& printed) {
  constexpr Value kFailure{toWord(-1)};
  // Report one finding for each call, even if several arguments are undefined.
  const auto undefined = std::ranges::find_if(operands, &Value::undefinedBits);
  if (undefined != operands.end())
    requireDefined(components_.reporter, item.id, site, *undefined, ValueUse::Printed);

  if (printed.size() > kMaxPrintedBytes)
    return kFailure;
  std::vector<Word> lanes;
  for (const Value& operand : getTrailingLanes<op::Printf>(operands))
    lanes.push_back(operand.bits);
  const auto readAt = [&](Word pointer) { return readString(item, site, pointer); };
  const bool valid = formatPrintf(printed, readAt(unpackOperands<op::Printf>(operands).format.bits),
                                  {site.arguments, lanes, readAt});
  truncatePrintfOutput(printed);
  return valid && printed.size() <= kMaxPrintedBytes ? Value{} : kFailure;
}

} // namespace clsim
