#ifndef WIDETABLE_STORAGE_COMPACTION_HIDDEN_BYTES_H_
#define WIDETABLE_STORAGE_COMPACTION_HIDDEN_BYTES_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "storage/sstable/tombstone_sample.h"
#include "storage/version/tablet.h"

namespace widetable::internal {

// Estimates how many bytes on disk a file's tombstones hide, by looking up each one of the sample
// in the runs that `older_runs` gives for its row. Counting tombstones would not do: one may hide a
// 4-byte cell, and another 100 MiB. Returns nothing if a run cannot be read.
std::optional<uint64_t> MeasureHiddenBytes(
    const TombstoneSample& tombstones,
    absl::FunctionRef<std::span<const Run>(std::string_view row)> older_runs);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMPACTION_HIDDEN_BYTES_H_
