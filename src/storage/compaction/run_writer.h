#ifndef WIDETABLE_STORAGE_COMPACTION_RUN_WRITER_H_
#define WIDETABLE_STORAGE_COMPACTION_RUN_WRITER_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "common/model/entry.h"
#include "common/model/time.h"
#include "storage/read/row_fold.h"
#include "storage/read/row_merger.h"
#include "storage/sstable/file_writer.h"
#include "storage/version/file_allocator.h"
#include "storage/version/table_definition.h"
#include "storage/version/tablet.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// Where the inputs of a flush or a compaction stand among a key range's sources.
struct MergeScope {
  // The run to be made, without its slices.
  Run output = {};
  // Whether nothing is older than the inputs.
  bool includes_oldest = false;
  // The epoch and the oldest write of the next newer source after the inputs. There always is such
  // a source, even if it is just an empty memtable.
  Sequence next_epoch{};
  Timestamp next_oldest_write = kLastTime;
};

// Writes the output of a flush or a compaction: it folds the rows of some sources into a new run.
//
// The caller adds the inputs, and then calls Write once. The writer is in one of two states:
//
//   Between files  No file is open. The next row that has something to write starts one.
//   In a file      Rows are appended until `ends_file` says so, or until the inputs end. The file
//                  is then synced, and becomes the next slice of the run.
//
// Invariants:
//   - The inputs are adjacent in age, so the output can take their place in the stack of runs.
//   - A row is never divided between files, and a row of which nothing is left is not written.
//   - Tombstones are kept unless the inputs include the oldest source, since they may hide cells
//     that the writer cannot see.
//   - A read gives the same answer with the output as with the inputs, now and at any later time.
//     So a version is collected only if no newer source could have saved it: see GcTime.
//
// For example, a tablet has three runs, and the first two are merged under MaxVersions(2):
//
//   run 9    a: delete the row           b: q@30
//   run 7    a: q@10                     b: q@20, q@10
//   run 2    a: q@5                      b: q@5
//
// The output has the tombstone of "a", which must still hide q@5, but not q@10. Of "b" it has q@30
// and q@20. Had run 2 been an input too, "a" would not have been written at all.
class RunWriter {
 public:
  // `table` must outlast the writer. Unless the inputs include the oldest source, the same retired
  // rules must apply to all of them. GC rules are evaluated at `scope.output.written`, which must
  // be a trusted time.
  RunWriter(FileAllocator& files, const TableDefinition& table, const MergeScope& scope);

  // For adding the inputs.
  RowMerger& inputs() { return inputs_; }

  // Whether a file of this size is to end between these two keys.
  using FileEnd =
      absl::FunctionRef<bool(uint64_t bytes, std::string_view last, std::string_view next)>;

  // It gives up once `stop` is set. The run may be empty.
  absl::StatusOr<Run> Write(FileEnd ends_file, const std::atomic<bool>& stop);

 private:
  FoldRules ChooseRules(const MergeScope& scope);
  absl::Status WriteRow();
  absl::Status StartFile();
  absl::Status EndFile();

  FileAllocator& files_;
  const TableDefinition& table_;
  Run run_;
  const FoldRules rules_;
  ReadContext context_{.fill_cache = false};
  RowMerger inputs_;
  RowFold row_;
  std::unique_ptr<FileWriter> file_;
  std::string first_key_;
  std::string last_key_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMPACTION_RUN_WRITER_H_
