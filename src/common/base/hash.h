// XXH3. Its results are stored in files, so they may never change.
#ifndef WIDETABLE_COMMON_BASE_HASH_H_
#define WIDETABLE_COMMON_BASE_HASH_H_

#include <cstdint>
#include <string_view>

#include "common/base/ids.h"

namespace widetable::internal {

uint64_t Hash(std::string_view bytes, uint64_t seed = 0);
// The hash of `head` followed by `rest`.
uint64_t Hash(std::string_view head, std::string_view rest, uint64_t seed);

// Which file of which database.
struct FileIdentity {
  DatabaseId database{};
  FileId file{};

  // A checksum that holds only at `offset` of this file, so that misplaced bytes fail it too.
  uint64_t Checksum(uint64_t offset, std::string_view bytes) const {
    return Hash(bytes, Seed(offset));
  }
  uint64_t Seed(uint64_t offset) const {
    constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
    return Number(database) + Number(file) * kOdd + offset;
  }

  friend bool operator==(const FileIdentity&, const FileIdentity&) = default;
};

// A row key with its hash, which is computed once and serves every memtable and Bloom filter.
struct HashedKey {
  explicit HashedKey(std::string_view key) : bytes(key), hash(Hash(key)) {}

  std::string_view bytes;
  uint64_t hash;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_HASH_H_
