#ifndef WIDETABLE_COMPACTION_RUN_WRITER_H_
#define WIDETABLE_COMPACTION_RUN_WRITER_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/ids.h"
#include "compaction/core.h"
#include "model/entry.h"
#include "model/time.h"
#include "sstable/file_writer.h"
#include "tablet/row_fold.h"
#include "tablet/row_merger.h"
#include "tablet/table_definition.h"
#include "tablet/tablet.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// Where the inputs of a flush or a compaction stand among a key range's sources.
struct MergeScope {
  // The run to be made, without its slices.
  Run output = {};
  // Whether nothing is older than the inputs.
  bool includes_oldest = false;
  // Of the source that is next newer than the inputs. There is always one, if only an empty
  // memtable.
  Sequence next_epoch{};
  Timestamp next_oldest_write = kLastTime;
};

// Folds the rows of some adjacent sources into a new run.
class RunWriter {
 public:
  // `table` must outlast it. Unless they include the oldest, the same retired rules must bind all
  // the inputs. The scope's output.written is the time of the fold, which must be trusted.
  RunWriter(Core& core, const TableDefinition& table, const MergeScope& scope);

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

  Core& core_;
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

#endif  // WIDETABLE_COMPACTION_RUN_WRITER_H_
