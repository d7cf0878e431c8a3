#ifndef WIDETABLE_COMMON_BASE_HASH_AVX2_H_
#define WIDETABLE_COMMON_BASE_HASH_AVX2_H_

#include <cstddef>
#include <cstdint>

namespace widetable::internal {

// The same result as Hash, in half the time. Call it only on a processor that has AVX2.
uint64_t HashWithAvx2(const char* bytes, size_t size, uint64_t seed);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_HASH_AVX2_H_
