// The bytes of the binary value types. Numbers are as Bigtable stores them: 8 bytes, big-endian.
// Table::Increment, sums, minimums and maximums use the integer form. Neither form sorts negative
// numbers before positive ones.
#ifndef WIDETABLE_ENCODING_H_
#define WIDETABLE_ENCODING_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "widetable/internal/floating_point.h"
#include "widetable/timestamp.h"

namespace widetable {

// The value of a null cell, which says that its column has had no value since the cell's time.
// Every type admits it. These 17 bytes are not UTF-8, and no binary type has their length.
inline constexpr std::string_view kNullValue = "\xffwidetable:null\xfe\xff";

// Two's complement.
std::string EncodeInt64(std::int64_t number);
void EncodeInt64(const internal::FloatingPoint auto& number) = delete;
// IEEE 754 binary64.
std::string EncodeDouble(double number);
// Microseconds since 1970, as an integer.
std::string EncodeTime(Timestamp time);
// IEEE 754 binary32, little-endian, as NumPy and Arrow keep them in memory.
std::string EncodeFloats(std::span<const float> numbers);

// InvalidArgument unless `bytes` is 8 bytes long.
absl::StatusOr<std::int64_t> DecodeInt64(std::string_view bytes);
absl::StatusOr<double> DecodeDouble(std::string_view bytes);
absl::StatusOr<Timestamp> DecodeTime(std::string_view bytes);
// InvalidArgument unless the length of `bytes` is a multiple of 4.
absl::StatusOr<std::vector<float>> DecodeFloats(std::string_view bytes);

}  // namespace widetable

#endif  // WIDETABLE_ENCODING_H_
