// Drops the rows that a range of whole buckets of time takes in beyond its bounds.
#ifndef WIDETABLE_FEATURES_KEYS_TIME_TRIM_H_
#define WIDETABLE_FEATURES_KEYS_TIME_TRIM_H_

#include <cstddef>
#include <memory>
#include <optional>

#include "common/api/backend.h"
#include "common/key_templates/key_template.h"
#include "widetable/key_format.h"
#include "widetable/row_reader.h"

namespace widetable::internal {

// The first `limit` of `rows` whose time in `field` is within the bounds of `range`, as finely as
// their keys hold it. `layout` is the template of `format`, and the bounds have been checked.
std::unique_ptr<RowStream> TrimToTimes(RowReader rows, const KeyFormat& format,
                                       const KeyTemplate& layout, std::size_t field,
                                       const FieldRange& range, std::optional<std::size_t> limit);

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_KEYS_TIME_TRIM_H_
