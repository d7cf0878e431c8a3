#ifndef WIDETABLE_STORAGE_BACKFILL_DATABASE_PARTS_H_
#define WIDETABLE_STORAGE_BACKFILL_DATABASE_PARTS_H_

#include <memory>
#include <utility>

#include "storage/backfill/refused_indexes.h"
#include "storage/clock/commit_clock.h"
#include "storage/commit/committer.h"
#include "storage/metrics/load.h"
#include "storage/read/read_meter.h"
#include "storage/read/reads.h"
#include "storage/version/version_set.h"

namespace widetable::internal {

// The parts of an open database that are needed by work which both reads and commits.
struct DatabaseParts {
  const VersionSet& versions;
  CommitClock& clock;
  ReadMeter& meter;
  LoadSampler& load;
  Committer* committer;  // Null if the database is read-only.
  mutable RefusedIndexes refused_indexes = {};
};

// It keeps the open database alive.
using SharedParts = std::shared_ptr<const DatabaseParts>;

inline absl::StatusOr<std::unique_ptr<RowStream>> ScanRows(const SharedParts& parts,
                                                           TableReading reading, const RowSet& rows,
                                                           const ScanOptions& options) {
  return ScanRows({parts, &parts->versions}, parts->meter, std::move(reading), rows, options);
}

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_BACKFILL_DATABASE_PARTS_H_
