#ifndef WIDETABLE_STORAGE_INGEST_INGESTER_H_
#define WIDETABLE_STORAGE_INGEST_INGESTER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "common/api/backend.h"
#include "storage/ingest/ingest_context.h"
#include "storage/read/table_reading.h"

namespace widetable::internal {

// Table::BeginIngest. `context` keeps the open database alive.
//
// An ingest does not write the log or the table's memtable. A RowSorter makes a run of its rows,
// and Committer::CommitUnlogged puts that on top of the table's runs by saving one manifest. Until
// then no manifest lists its files, so a crash leaves nothing of it.
absl::StatusOr<std::unique_ptr<IngestBackend>> BeginIngest(
    std::shared_ptr<const IngestContext> context, const TableName& table);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_INGEST_INGESTER_H_
