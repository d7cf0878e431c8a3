#ifndef WIDETABLE_COMMON_MODEL_AGGREGATE_H_
#define WIDETABLE_COMMON_MODEL_AGGREGATE_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "common/base/coding.h"
#include "widetable/schema.h"

namespace widetable::internal {

// An integer as a cell holds it.
class BigEndian {
 public:
  BigEndian() = default;
  explicit BigEndian(int64_t number) { StoreFixed(bytes_.data(), __builtin_bswap64(number)); }
  // Takes the first 8 bytes, padded with zeros.
  explicit BigEndian(std::string_view bytes) { bytes.copy(bytes_.data(), bytes_.size()); }

  int64_t number() const {
    return static_cast<int64_t>(__builtin_bswap64(LoadFixed<uint64_t>(bytes_.data())));
  }
  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::array<char, sizeof(int64_t)> bytes_ = {};
};

inline int64_t WrappingSum(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

// Folds two states of a sum, a minimum or a maximum. An Accumulator takes distinct counts too.
inline BigEndian Combine(Aggregation aggregation, std::string_view first, std::string_view second) {
  const int64_t a = BigEndian(first).number();
  const int64_t b = BigEndian(second).number();
  if (aggregation == Aggregation::kMin) return BigEndian(std::min(a, b));
  if (aggregation == Aggregation::kMax) return BigEndian(std::max(a, b));
  return BigEndian(WrappingSum(a, b));
}

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_AGGREGATE_H_
