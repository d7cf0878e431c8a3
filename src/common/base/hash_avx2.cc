// On x86-64, this source alone is compiled for AVX2. So it must use no inline function of C++: the
// linker might choose its copy for the whole program.

#include "common/base/hash_avx2.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace widetable::internal {

uint64_t HashWithAvx2(const char* bytes, size_t size, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, size, seed);
}

}  // namespace widetable::internal
