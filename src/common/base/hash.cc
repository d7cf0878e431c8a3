#include "common/base/hash.h"

#include "common/base/hash_avx2.h"

// The hash is compiled in, so the release of libxxhash on a user's machine cannot change it.
#define XXH_INLINE_ALL
#include <xxhash.h>

static_assert(XXH_VERSION_NUMBER >= 800,
              "widetable needs xxHash 0.8.0 or later; earlier releases have another XXH3");

namespace widetable::internal {

uint64_t Hash(std::string_view bytes, uint64_t seed) {
#ifdef WIDETABLE_HAS_AVX2_HASH
  // Up to this size, XXH3 uses no vectors.
  constexpr size_t kShortBytes = 240;
  if (bytes.size() > kShortBytes && __builtin_cpu_supports("avx2")) {
    return HashWithAvx2(bytes.data(), bytes.size(), seed);
  }
#endif
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

uint64_t Hash(std::string_view head, std::string_view rest, uint64_t seed) {
  XXH3_state_t state = {};
  XXH3_64bits_reset_withSeed(&state, seed);
  XXH3_64bits_update(&state, head.data(), head.size());
  XXH3_64bits_update(&state, rest.data(), rest.size());
  return XXH3_64bits_digest(&state);
}

}  // namespace widetable::internal
