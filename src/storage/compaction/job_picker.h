// Applies the compaction policy to all tablets of a view.

#ifndef WIDETABLE_STORAGE_COMPACTION_JOB_PICKER_H_
#define WIDETABLE_STORAGE_COMPACTION_JOB_PICKER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "storage/clock/commit_clock.h"
#include "storage/compaction/policy.h"
#include "storage/metrics/load.h"
#include "storage/sstable/file_shape.h"
#include "storage/version/version_set.h"
#include "storage/version/view.h"

namespace widetable::internal {

enum class RetryMode : uint8_t {
  kSkipFailing,  // Where a job has failed lately, only newer runs are merged.
  kTryAll,
};

struct PickedJob {
  TabletChoice tablet = {};
  Plan plan = {};
  std::set<FileId> linkable = {};  // See FileOptions.
};

// The most urgent job among the tablets that are not reserved. If that is quick, the next most
// urgent ones come too, so that they share the cost of this search and of saving the manifest. It
// is for VersionSet::Reserve to call.
std::vector<PickedJob> PickJobs(const View& view, const ReadTimes& times, const LoadWindows& load,
                                const FileShape& shape, RetryMode retry);

// How many of the tablet's runs, from the newest, one compaction may merge.
size_t MergeableRuns(const TableDefinition& table, const Tablet& tablet, Timestamp trusted);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMPACTION_JOB_PICKER_H_
