#include "widetable/encoding.h"

#include <algorithm>
#include <bit>
#include <chrono>

#include "common/base/status.h"
#include "common/model/aggregate.h"

namespace widetable {

std::string EncodeInt64(std::int64_t number) {
  return std::string(internal::BigEndian(number).bytes());
}

std::string EncodeDouble(double number) { return EncodeInt64(std::bit_cast<std::int64_t>(number)); }

std::string EncodeTime(Timestamp time) { return EncodeInt64(time.time_since_epoch().count()); }

std::string EncodeFloats(std::span<const float> numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
}

absl::StatusOr<std::int64_t> DecodeInt64(std::string_view bytes) {
  if (bytes.size() != sizeof(std::int64_t)) {
    return internal::InvalidArgument("a number is 8 bytes, big-endian, and %s is %d bytes long",
                                     internal::Quote(bytes), bytes.size());
  }
  return internal::BigEndian(bytes).number();
}

absl::StatusOr<double> DecodeDouble(std::string_view bytes) {
  WT_ASSIGN_OR_RETURN(const std::int64_t bits, DecodeInt64(bytes));
  return std::bit_cast<double>(bits);
}

absl::StatusOr<Timestamp> DecodeTime(std::string_view bytes) {
  WT_ASSIGN_OR_RETURN(const std::int64_t micros, DecodeInt64(bytes));
  return Timestamp(std::chrono::microseconds(micros));
}

absl::StatusOr<std::vector<float>> DecodeFloats(std::string_view bytes) {
  if (bytes.size() % sizeof(float) != 0) {
    return internal::InvalidArgument("a float is 4 bytes, and %s is %d bytes long",
                                     internal::Quote(bytes), bytes.size());
  }
  std::vector<float> numbers(bytes.size() / sizeof(float));
  std::ranges::copy(bytes, reinterpret_cast<char*>(numbers.data()));
  return numbers;
}

}  // namespace widetable
