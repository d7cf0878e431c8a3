// Bringing an index up to date with its table.
#ifndef WIDETABLE_FEATURES_INDEX_UPKEEP_H_
#define WIDETABLE_FEATURES_INDEX_UPKEEP_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "features/index/storage.h"
#include "widetable/changes.h"
#include "widetable/index.h"
#include "widetable/table.h"

namespace widetable::internal {

// Turns the table's change stream on, with the default retention, if it is off.
absl::Status EnsureStream(const Table& table);

// As Index::CatchUp. Returns the position that an asynchronous index has reached.
absl::StatusOr<ChangeToken> CatchUp(const OpenIndex& index, const CatchUpOptions& options);

// As Index::GetProgress.
absl::StatusOr<IndexProgress> MeasureProgress(const OpenIndex& index);

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_INDEX_UPKEEP_H_
