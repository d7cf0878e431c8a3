#ifndef WIDETABLE_STORAGE_INGEST_STAGED_RECORDS_H_
#define WIDETABLE_STORAGE_INGEST_STAGED_RECORDS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/model/moment.h"
#include "storage/compaction/output_files.h"
#include "storage/ingest/ingest_context.h"
#include "storage/sstable/file_writer.h"
#include "widetable/mutation.h"

namespace widetable::internal {

// The change records of an ingest.
//
// The key of a stream's row has the commit's time and sequence, which are known only under the
// commit lock. So the records are written beforehand, in batches that are large values. What is
// left to write under the lock is a small file with a row for each batch, which refers to that
// value.
class StagedRecords {
 public:
  StagedRecords(const IngestContext& context, TableDefinition stream);

  // `cell_time` is for the cells that have no timestamp.
  absl::Status Add(std::string_view key, const Mutation& mutation, Timestamp cell_time);
  // Writes and syncs the rest. It needs a record.
  absl::Status Finish();

  uint64_t batches() const { return batches_; }
  // After Finish: writes and syncs the stream's run, with one commit for each batch.
  absl::StatusOr<Run> MakeRun(const TableDefinition& stream, Moment first) const;

 private:
  absl::Status WriteBatch();

  const IngestContext& context_;
  const TableDefinition stream_;
  const FileOptions options_;
  OutputFiles output_;
  std::unique_ptr<FileWriter> writer_;
  std::shared_ptr<const SortedFile> file_;
  std::string records_;
  Mutation stamped_;
  uint64_t batches_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_INGEST_STAGED_RECORDS_H_
