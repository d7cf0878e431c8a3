// A Bloom filter in which a key touches one 64-byte line, with a bit in each of its eight words. At
// ten bits a key, it is wrong about one absent key in a hundred.

#ifndef WIDETABLE_STORAGE_SSTABLE_BLOOM_H_
#define WIDETABLE_STORAGE_SSTABLE_BLOOM_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace widetable::internal {

// Takes each key's Hash.
std::string BuildBloomFilter(std::span<const uint64_t> hashes);

void PrefetchBloomFilter(std::string_view filter, uint64_t hash);
bool BloomFilterMayContain(std::string_view filter, uint64_t hash);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_BLOOM_H_
