#ifndef WIDETABLE_FEATURES_KEYS_SALTED_SCAN_H_
#define WIDETABLE_FEATURES_KEYS_SALTED_SCAN_H_

#include <memory>

#include "absl/status/statusor.h"
#include "common/api/backend.h"
#include "common/key_templates/key_template.h"
#include "widetable/key_format.h"
#include "widetable/table.h"

namespace widetable::internal {

// KeyFormat::ReadRows for a `format` with a salt. `layout` is its template.
absl::StatusOr<std::unique_ptr<RowStream>> ScanSalted(const KeyFormat& format,
                                                      std::shared_ptr<const KeyTemplate> layout,
                                                      const Table& table, const FieldRange& range,
                                                      const ScanOptions& options);

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_KEYS_SALTED_SCAN_H_
