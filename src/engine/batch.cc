#include "engine/batch.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "base/coding.h"
#include "base/hash.h"
#include "base/ids.h"
#include "base/status.h"
#include "changes/records.h"
#include "engine/commit_record.h"
#include "engine/table_reading.h"
#include "model/access.h"
#include "model/entry.h"
#include "model/fragment.h"
#include "model/key_range.h"
#include "model/mutation_packer.h"
#include "model/operation.h"
#include "model/retention.h"
#include "model/time.h"
#include "tablet/row_fold.h"
#include "tablet/view.h"
#include "wal/log_format.h"
#include "wal/timeline.h"
#include "widetable/mutation.h"

namespace widetable::internal {
namespace {

// Whether it could raise older versions in rank, to where the rule would keep them again.
bool CouldUncover(const Operation& operation) {
  return operation.kind == Operation::Kind::kDeleteColumn && operation.times.start > kFirstTime &&
         operation.rules->retention.counted_versions() > 0;
}

}  // namespace

void Batch::Start(std::shared_ptr<const View> view, const TableState* table, Moment commit) {
  reading_ = {std::move(view), table, {kLastSequence, commit.time}};
  commit_ = commit;
  stream_ = table != nullptr ? table->definition.stream : std::nullopt;
}

bool Batch::RecordChanges() {
  if (!stream_ || changes_.empty()) return false;
  const std::string key = StreamKey(commit_);
  Write(stream_->table, HashedKey(key),
        {.fragment = PackRecords(changes_, commit_.time, changes_builder_)});
  changes_builder_.Clear();
  ClearBuffer(changes_);
  return true;
}

void Batch::End() {
  constexpr size_t kKeptOperations = 1024;
  reading_.view.reset();
  ClearBuffer(record_);
  packer_.Clear();
  if (operations_.capacity() > kKeptOperations) operations_ = std::vector<Operation>();
}

bool Batch::IsUnchanged(const TableReading& earlier, const HashedKey& key) const {
  return earlier.view == reading_.view && !rules().depends_on_time() &&
         std::ranges::none_of(reading_.view->memtables, [&](const auto& memtable) {
           return memtable->ChangedAfter(reading_.table->id(), key, earlier.moment.sequence);
         });
}

absl::Status Batch::Mutate(const HashedKey& key, const Mutation& mutation) {
  WT_RETURN_IF_ERROR(CheckRowKey(key.bytes));
  memtable().rows().Prefetch(reading_.table->id(), key);
  if (mutation.empty()) return InvalidArgument("a mutation may not be empty");
  const std::string_view encoded = Access::Operations(mutation);
  const Timestamp cell_time = rules().CellTime(commit_.time);
  if (const std::optional<Fragment> plain = plain_packer_.Pack(encoded, rules(), cell_time)) {
    Write(reading_.table->id(), key, {.fragment = *plain});
  } else {
    WT_RETURN_IF_ERROR(ReadOperations(encoded, rules(), operations_));
    if (std::ranges::any_of(operations_, CouldUncover)) WT_RETURN_IF_ERROR(GuardDeletes(key));
    Write(reading_.table->id(), key, packer_.Pack(operations_, cell_time));
  }
  load_.Count(reading_.table->id(), key.bytes, RowUse::kWrite);
  if (stream_) AppendMutationRecord(changes_, key.bytes, mutation, commit_.time - cell_time);
  return absl::OkStatus();
}

void Batch::DropRows(const KeyRange& range) {
  AppendRowsDropped(record(), reading_.table->id(), range);
  memtable().Drop(reading_.table->id(), range);
  if (stream_) AppendDropRecord(changes_, range);
}

void Batch::NoteSchemaChange(const SchemaChange& change) {
  if (stream_) AppendSchemaRecord(changes_, change);
}

void Batch::Write(TableId table, const HashedKey& key, const PackedMutation& mutation) {
  AppendRowChange(record(), table, key.bytes, mutation);
  memtable().Apply(table, key, mutation);
}

std::string& Batch::record() {
  if (record_.empty()) {
    record_.resize(kRecordHeaderBytes);
    memtable().Begin(commit_);
  }
  return record_;
}

// A version that the rule has collected may still be stored. So a delete that could uncover one is
// preceded by a delete of all that is older than the column's oldest visible version.
absl::Status Batch::GuardDeletes(const HashedKey& key) {
  std::vector<Operation> deletes;
  std::ranges::copy_if(operations_, std::back_inserter(deletes), CouldUncover);
  SortByColumn(deletes);

  ReadContext context;
  RowFold row(reading_.fold_rules(), context);
  LookUp(reading_, key, nullptr, context, row);
  EntryCursor& cells = row.Open();
  std::vector<Operation> guards;
  for (std::span<Operation> rest = deletes; !rest.empty();
       rest = rest.subspan(FirstColumn(rest).size())) {
    Operation guard = rest.front();
    guard.position = 0;
    guard.times = {};
    for (bool more = SeekColumn(cells, guard.family, guard.qualifier); more;
         more = cells.valid() && cells.entry().rank > 0) {
      // From here on only age counts, so the oldest visible version need not be found.
      const Retention& retention = guard.rules->retention;
      if (cells.entry().rank >= retention.counted_versions()) {
        guard.times.end = std::max(kFirstTime, retention.Cutoff(cells.entry().rank, commit_.time));
        break;
      }
      guard.times.end = cells.entry().key.time;
      cells.Next();
    }
    if (guard.times.end != kFirstTime) guards.push_back(guard);
  }
  operations_.insert(operations_.begin(), guards.begin(), guards.end());
  return context.status;
}

}  // namespace widetable::internal
