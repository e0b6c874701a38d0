#include "frontend/spirv/framing.hpp"

#include <llvm/Support/Endian.h>

#include <algorithm>
#include <set>

namespace clsim::spirv {
namespace {

constexpr std::size_t kWordBytes = 4;
constexpr std::size_t kHeaderWords = 5;

constexpr std::uint32_t kOpEntryPoint = 15;
constexpr std::uint32_t kOpFunction = 54;
constexpr std::uint32_t kOpFunctionEnd = 56;
/// The index of the function id in both OpEntryPoint and OpFunction.
constexpr std::size_t kIdWordIndex = 2;

} // namespace

bool isComplete(std::string_view module) {
  const std::size_t wordCount = module.size() / kWordBytes;
  if (module.size() % kWordBytes != 0 || wordCount <= kHeaderWords)
    return false;
  const llvm::endianness byteOrder =
      module.front() == '\x07' ? llvm::endianness::big : llvm::endianness::little;
  const auto readWord = [&](std::size_t index) {
    return llvm::support::endian::read32(&module[index * kWordBytes], byteOrder);
  };

  std::set<std::uint32_t> entryPoints;
  std::set<std::uint32_t> definedFunctions;
  bool isInFunction = false;
  // A module that was extracted from an executable may be padded with zeros.
  const std::size_t end = module.find_last_not_of('\0') + 1;
  for (std::size_t index = kHeaderWords; index * kWordBytes < end;) {
    const std::uint32_t length = readWord(index) >> 16U;
    const std::uint32_t opcode = readWord(index) & 0xFFFFU;
    if (length == 0 || length > wordCount - index)
      return false;
    if ((opcode == kOpEntryPoint || opcode == kOpFunction) && length > kIdWordIndex)
      (opcode == kOpEntryPoint ? entryPoints : definedFunctions).insert(readWord(index + kIdWordIndex));
    if (opcode == kOpFunction || opcode == kOpFunctionEnd)
      isInFunction = opcode == kOpFunction;
    index += length;
  }
  return !isInFunction && std::ranges::includes(definedFunctions, entryPoints);
}

} // namespace clsim::spirv
