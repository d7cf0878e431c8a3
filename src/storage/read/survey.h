// Where a table's bytes and its load lie.
#ifndef WIDETABLE_STORAGE_READ_SURVEY_H_
#define WIDETABLE_STORAGE_READ_SURVEY_H_

#include <vector>

#include "absl/status/statusor.h"
#include "storage/metrics/load.h"
#include "storage/version/view.h"
#include "widetable/table.h"

namespace widetable::internal {

absl::StatusOr<std::vector<KeySample>> SampleRowKeys(const TableState& table,
                                                     const SampleOptions& options);

std::vector<TabletInfo> ListTablets(const TableState& table, const LoadWindows& recent);

std::vector<HotRow> ListHotRows(const TableState& table, const LoadWindows& recent,
                                const HotRowOptions& options);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_READ_SURVEY_H_
