#include "widetable/encoding.h"

#include <bit>

#include "common/base/status.h"
#include "common/model/aggregate.h"

namespace widetable {

std::string EncodeInt64(std::int64_t number) {
  return std::string(internal::BigEndian(number).bytes());
}

std::string EncodeDouble(double number) { return EncodeInt64(std::bit_cast<std::int64_t>(number)); }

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

}  // namespace widetable
