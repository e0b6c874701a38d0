#include "runtime/speculation.hpp"

#include "memory-model/storage.hpp"

#include <algorithm>
#include <cassert>

namespace clsim {
bool interferes(const Footprint& writer, const Footprint& other) {
  assert(writer.storage == other.storage && writer.granuleShift == other.granuleShift &&
         "footprints are compared word by word");
  assert(writer.shadowWords != other.shadowWords && "each thread needs its own race shadow");
  constexpr ShadowWord kReadOnlyModes = static_cast<ShadowWord>(RaceMode::Read) << 4U;
  constexpr ShadowWord kAtomicOnlyModes = static_cast<ShadowWord>(RaceMode::Atomic) << 4U;
  const std::uint64_t wordsPerPage = std::uint64_t{1} << (Storage::kPageShift - writer.granuleShift);
  const std::uint64_t wordCount = (writer.storage->size() >> writer.granuleShift) + 1;
  for (std::uint64_t page = 0; page < writer.writtenPages.size(); ++page)
    for (std::uint64_t i = page * wordsPerPage;
         writer.writtenPages[page] != 0 && i < std::min((page + 1) * wordsPerPage, wordCount); ++i)
      if (other.shadowWords[i] >= other.minLiveWord && writer.shadowWords[i] >= writer.minLiveWord) {
        const ShadowWord modes = (writer.shadowWords[i] | other.shadowWords[i]) & shadow_word::kLaunchModes;
        if (modes != kReadOnlyModes && modes != kAtomicOnlyModes)
          return true;
      }
  return false;
}

} // namespace clsim
