// The ranges of rows that a read of a FieldRange must look at.
#ifndef WIDETABLE_FEATURES_KEYS_COVER_H_
#define WIDETABLE_FEATURES_KEYS_COVER_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "features/keys/key_template.h"
#include "widetable/key_format.h"
#include "widetable/row_set.h"

namespace widetable::internal {

struct Cover {
  RowSet rows = {};
  // The given values that only chose the salt's bucket. `rows` holds keys with other values too.
  KeyValues unchecked = {};
  // The field of the bounds, if it is a time that the key holds more finely further on. `rows` then
  // holds whole buckets of it, and so keys beyond the bounds.
  std::optional<std::size_t> coarse_field = std::nullopt;
};

// What to do with a salt that directly follows the leading fields, where there are no bounds.
enum class NextSalt : std::uint8_t {
  kSpan,   // One range holds all its buckets.
  kSplit,  // Each bucket has a range, within which keys are in the order of the next field.
};

// As KeyFormat::Ranges, beside which it is defined, but it takes any field of the salt.
absl::StatusOr<Cover> CoverOf(const KeyTemplate& format, const FieldRange& range,
                              NextSalt next_salt);

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_KEYS_COVER_H_
