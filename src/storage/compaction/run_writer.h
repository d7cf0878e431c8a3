#ifndef WIDETABLE_STORAGE_COMPACTION_RUN_WRITER_H_
#define WIDETABLE_STORAGE_COMPACTION_RUN_WRITER_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/executor.h"
#include "common/base/task_pool.h"
#include "storage/compaction/output_files.h"
#include "storage/memtable/memtable.h"
#include "storage/read/row_fold.h"
#include "storage/read/row_merger.h"
#include "storage/sstable/file_writer.h"
#include "storage/version/table_definition.h"
#include "storage/version/tablet.h"
#include "storage/version/view.h"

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

// What a new run is made of, and how. All that it points to must outlast the writing.
struct RunPlan {
  // Unless the inputs include the oldest source, the same retired rules must apply to all of them.
  // GC rules are evaluated at `scope.output.written`, which must be a trusted time.
  const TableDefinition* table = nullptr;
  MergeScope scope = {};

  // The inputs, newest first: the commits of a memtable through `visible`, and some runs.
  const Memtable* memtable = nullptr;
  Sequence visible{};
  std::span<const Run> runs = {};
  std::span<const KeyRange> left_out = {};  // Sorted.

  // What lies below the output. That is either all the runs of a table's tablets, or some of one's.
  const TableState* onto = nullptr;
  std::span<const Run> older = {};

  uint64_t file_bytes = UINT64_MAX;
  FileOptions files = {};
  // The writing gives up once this is set.
  const std::atomic<bool>* stop = nullptr;
  // If it is set, its idle threads are asked to help. Otherwise only threads that wait anyway do.
  Executor* wakes = nullptr;
};

// Writes a run, which may be empty. The parts between `cuts` are offered to `helpers`. The caller
// must finish `output` before it uses the run.
absl::StatusOr<Run> WriteRun(const RunPlan& plan, std::span<const std::string> cuts,
                             OutputFiles& output, TaskPool& helpers);

// Writes the output of a flush or a compaction: it folds the rows of some sources into a new run.
//
// The caller calls Write for each of some key ranges in order, and then Finish. The writer is in
// one of two states:
//
//   Between files  No file is open. The next row that has something to write starts one.
//   In a file      Rows are appended until the file is large enough, or until the inputs end. The
//                  file then becomes the next slice of the run, or one for each of its tablets.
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
  RunWriter(const RunPlan& plan, OutputFiles& output);

  absl::Status Write(const KeyRange& range);
  absl::StatusOr<Run> Finish();

 private:
  // A slice of the open file, and how much the file had taken when the slice ended.
  struct OpenSlice {
    std::string start;
    std::string end = {};
    uint64_t cell_bytes = 0;
    uint64_t large_value_bytes = 0;
  };

  FoldRules ChooseRules();
  absl::Status WriteRows(const KeyRange& range);
  absl::Status WriteRow();
  absl::Status MakeRoomFor(std::string_view key);
  void EndSlice();
  absl::Status EndFile();

  const RunPlan& plan_;
  OutputFiles& output_;
  Run run_;
  const FoldRules rules_;
  ReadContext context_{.fill_cache = false, .scans = true};
  RowMerger inputs_;
  RowFold row_;
  std::unique_ptr<FileWriter> file_;
  std::vector<OpenSlice> slices_;
  KeyRange tablet_;  // Of the last row.
  std::string last_key_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMPACTION_RUN_WRITER_H_
