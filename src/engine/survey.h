// Where a table's bytes and its load lie.
#ifndef WIDETABLE_ENGINE_SURVEY_H_
#define WIDETABLE_ENGINE_SURVEY_H_

#include <vector>

#include "absl/status/statusor.h"
#include "tablet/load.h"
#include "tablet/view.h"
#include "widetable/table.h"

namespace widetable::internal {

absl::StatusOr<std::vector<KeySample>> SampleRowKeys(const TableState& table,
                                                     const SampleOptions& options);

std::vector<TabletInfo> ListTablets(const TableState& table, const LoadWindows& recent);

std::vector<HotRow> ListHotRows(const TableState& table, const LoadWindows& recent,
                                const HotRowOptions& options);

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_SURVEY_H_
