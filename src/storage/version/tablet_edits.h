// How a flush, a compaction and a split change a tablet. Each makes a copy, which the VersionSet
// installs.

#ifndef WIDETABLE_STORAGE_VERSION_TABLET_EDITS_H_
#define WIDETABLE_STORAGE_VERSION_TABLET_EDITS_H_

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "common/model/key_range.h"
#include "storage/version/slice.h"
#include "storage/version/tablet.h"

namespace widetable::internal {

using Tablets = std::vector<std::shared_ptr<const Tablet>>;

// What the flush of one memtable does to a table.
struct TableFlush {
  TableId table{};
  Run run = {};                      // For all of its tablets.
  std::vector<KeyRange> drops = {};  // Sorted, and without overlap.
};

// The tablet with its part of the new run on top, and the dropped ranges cut out of its older runs.
absl::StatusOr<std::shared_ptr<const Tablet>> WithFlush(std::shared_ptr<const Tablet> before,
                                                        const TableFlush& flush);

// The tablet with `output` in the place of `inputs`, which are adjacent runs, newest first.
std::shared_ptr<const Tablet> WithCompaction(Tablet tablet, std::span<const Run> inputs,
                                             Run output);

// The parts into which `cuts` divide the tablet. They share its files.
absl::StatusOr<Tablets> SplitAt(const Tablet& tablet, std::span<const Mark> cuts);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_VERSION_TABLET_EDITS_H_
