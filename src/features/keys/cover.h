// The ranges of rows that a read of a FieldRange must look at.
#ifndef WIDETABLE_FEATURES_KEYS_COVER_H_
#define WIDETABLE_FEATURES_KEYS_COVER_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "common/key_templates/key_template.h"
#include "widetable/key_format.h"
#include "widetable/row_set.h"

namespace widetable::internal {

struct Cover {
  RowSet rows = {};
  // The given field values that served only to choose the salt bucket. `rows` also holds keys with
  // other values in these fields, so the reader must filter by them.
  KeyValues unchecked = {};
  // Set if the bounds apply to a coarse time (such as {t:day}) whose finer form comes later in the
  // key. `rows` then covers whole days or the like, and so includes keys outside the bounds.
  std::optional<std::size_t> coarse_field = std::nullopt;
};

// What to do with a salt that directly follows the leading fields, where there are no bounds.
enum class NextSalt : std::uint8_t {
  kSpan,   // One range holds all its buckets.
  kSplit,  // Each bucket has a range, within which keys are in the order of the next field.
};

// Like KeyFormat::Ranges, but also accepts values for salt fields that are not leading fields.
// Defined in key_format.cc.
absl::StatusOr<Cover> CoverOf(const KeyTemplate& format, const FieldRange& range,
                              NextSalt next_salt);

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_KEYS_COVER_H_
