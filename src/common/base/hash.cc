#include "common/base/hash.h"

// The hash is compiled in, so the release of libxxhash on a user's machine cannot change it.
#define XXH_INLINE_ALL
#include <xxhash.h>

static_assert(XXH_VERSION_NUMBER >= 800,
              "widetable needs xxHash 0.8.0 or later; earlier releases have another XXH3");

namespace widetable::internal {

uint64_t Hash(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace widetable::internal
