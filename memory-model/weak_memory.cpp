#include "memory-model/weak_memory.hpp"

namespace clsim {

bool WeakMemory::applyRead(const Access& access, std::byte* data, std::uint8_t* initShadow) {
  auto& cache = caches_[access.item.group];
  bool isStale = false;
  CacheLine* line = nullptr;
  for (std::uint64_t i = 0; i < access.size; ++i) {
    const std::uint64_t key = makeLineKey(access, access.offset + i);
    const std::uint64_t lineOffset = (access.offset + i) % kLineBytes;
    if (line == nullptr || lineOffset == 0)
      line = &cache[key];
    if (line->isValid[lineOffset] &&
        (line->data[lineOffset] != data[i] || line->initShadow[lineOffset] != initShadow[i]) &&
        !order_.happensBefore(lastWrites_[key][lineOffset], access.item, access.getFenceSpace())) {
      data[i] = line->data[lineOffset];
      initShadow[i] = line->initShadow[lineOffset];
      isStale = true;
    }
    line->data[lineOffset] = data[i];
    line->initShadow[lineOffset] = initShadow[i];
    line->isValid[lineOffset] = true;
  }
  return isStale;
}

void WeakMemory::applyWrite(const Access& access, const std::uint8_t* initShadow) {
  auto& cache = caches_[access.item.group];
  const AccessEpoch accessEpoch = order_.recordEpoch(access.item, access.getFenceSpace());
  for (std::uint64_t i = 0; i < access.size;) {
    const std::uint64_t key = makeLineKey(access, access.offset + i);
    std::array<AccessEpoch, kLineBytes>& writers = lastWrites_[key];
    const auto line = cache.find(key);
    for (std::uint64_t lineOffset = (access.offset + i) % kLineBytes;
         lineOffset < kLineBytes && i < access.size; ++lineOffset, ++i) {
      writers[lineOffset] = accessEpoch;
      if (line != cache.end()) {
        line->second.data[lineOffset] = access.data[i];
        line->second.initShadow[lineOffset] = initShadow[i];
      }
    }
  }
}

} // namespace clsim
