#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace widetable::internal {

uint64_t Hash(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace widetable::internal
