#include "storage/sstable/bloom.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "common/base/coding.h"

namespace widetable::internal {
namespace {

constexpr size_t kLineBytes = 64;
constexpr size_t kBitsPerKey = 10;

// The high half of the hash picks the line, and the low half the bits.
size_t LineOffset(size_t filter_size, uint64_t hash) {
  return ((hash >> 32) * (filter_size / kLineBytes) >> 32) * kLineBytes;
}

uint64_t BitOfWord(uint64_t hash, size_t word) {
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  return uint64_t{1} << ((hash & UINT32_MAX) * kOdd >> (16 + 6 * word) & 63);
}

}  // namespace

std::string BuildBloomFilter(std::span<const uint64_t> hashes) {
  std::string filter((hashes.size() * kBitsPerKey / 8 / kLineBytes + 1) * kLineBytes, '\0');
  for (const uint64_t hash : hashes) {
    char* next = filter.data() + LineOffset(filter.size(), hash);
    for (size_t word = 0; word < kLineBytes / sizeof(uint64_t); ++word) {
      next = StoreFixed(next, LoadFixed<uint64_t>(next) | BitOfWord(hash, word));
    }
  }
  return filter;
}

void PrefetchBloomFilter(std::string_view filter, uint64_t hash) {
  if (filter.size() < kLineBytes) return;
  const char* line = filter.data() + LineOffset(filter.size(), hash);
  __builtin_prefetch(line);
  __builtin_prefetch(line + kLineBytes - 1);
}

bool BloomFilterMayContain(std::string_view filter, uint64_t hash) {
  if (filter.size() < kLineBytes) return true;
  const char* line = filter.data() + LineOffset(filter.size(), hash);
  uint64_t missing = 0;
  for (size_t word = 0; word < kLineBytes / sizeof(uint64_t); ++word) {
    missing |= BitOfWord(hash, word) & ~LoadFixed<uint64_t>(line + word * sizeof(uint64_t));
  }
  return missing == 0;
}

}  // namespace widetable::internal
