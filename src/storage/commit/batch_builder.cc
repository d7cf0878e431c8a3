#include "storage/commit/batch_builder.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/key_range.h"
#include "common/model/time.h"
#include "storage/commit/replication_rules.h"
#include "storage/commit/write_checks.h"
#include "storage/memtable/row_index.h"

namespace widetable::internal {
namespace {

bool SetsCell(const Operation& operation) {
  return operation.kind == Operation::Kind::kSet || operation.kind == Operation::Kind::kAddToCell;
}

bool TakesCommitTime(const Operation& operation) {
  return SetsCell(operation) && !operation.times.start;
}
bool HasTimestamp(const Operation& operation) {
  return SetsCell(operation) && operation.times.start;
}
bool NamesTime(const Operation& operation) { return operation.times.start || operation.times.end; }

}  // namespace

BatchBuilder::~BatchBuilder() = default;

void BatchBuilder::Start(std::shared_ptr<const View> view, Sequence visible,
                         const std::optional<Stamp>& stamp) {
  batch_.Clear();
  basis_.Start(std::move(view), visible, stamp);
  indexes_.Clear();
  row_read_.reset();
  has_timestamps_ = needs_its_time_ = false;
  if (replays_) {
    indexes_.set_unique_checks(UniqueChecks::kNever);
  } else if (const TableState* journal = basis_.view().journal) {
    batch_.UseJournal(journal->definition);
  }
}

absl::StatusOr<const TableState*> BatchBuilder::Find(const TableName& table) const {
  const TableState* found = view().Find(table.id);
  if (found == nullptr) return TableDropped(table.name);
  return found;
}

absl::Status BatchBuilder::Mutate(const TableState& table, const HashedKey& key,
                                  const Mutation& mutation) {
  WT_RETURN_IF_ERROR(CheckRowKey(key.bytes));
  const RowIndex& rows = view().memtables.front()->rows();
  rows.Prefetch(table.id(), key);
  if (mutation.empty()) return InvalidArgument("a mutation may not be empty");
  if (view().journal != nullptr && !replays_)
    WT_RETURN_IF_ERROR(CheckReplicable(view(), table, mutation));
  if (stamp() && checks_clock(*stamp())) [[unlikely]]
    return MutateInGeneral(table, key, mutation);

  const std::optional<PackedMutation> plain =
      plain_packer_.Pack(Access::Operations(mutation), table.rules());
  if (!plain) return MutateInGeneral(table, key, mutation);
  has_timestamps_ |= !plain->takes_commit_time;
  WT_RETURN_IF_ERROR(Add(table, key, mutation, *plain));
  rows.PrefetchNode(table.id(), key);
  return absl::OkStatus();
}

absl::Status BatchBuilder::Decode(const TableState& table, const Mutation& mutation) {
  const std::string_view encoded = Access::Operations(mutation);
  largest_mutation_ = std::max(largest_mutation_, encoded.size());
  return ReadOperations(encoded, table.rules(), operations_, checks_types_);
}

absl::Status BatchBuilder::MutateInGeneral(const TableState& table, const HashedKey& key,
                                           const Mutation& mutation) {
  WT_RETURN_IF_ERROR(Decode(table, mutation));
  const bool takes_commit_time = std::ranges::any_of(operations_, TakesCommitTime);
  // If some cells take the commit's time and other operations name explicit times, the commit's
  // time decides the order of the cells and which ones the deletes remove. Such a mutation can be
  // packed only once the stamp is known.
  const bool mixes_times = takes_commit_time && std::ranges::any_of(operations_, NamesTime);
  const bool could_uncover = std::ranges::any_of(operations_, CouldUncover);
  has_timestamps_ |= std::ranges::any_of(operations_, HasTimestamp);

  Timestamp cell_time = kFirstTime;
  if (stamp()) {
    if (checks_clock(*stamp()) || could_uncover) {
      const TableReading row = *basis_.ReadRow(table, key, stamp()->now);
      if (checks_clock(*stamp()))
        WT_RETURN_IF_ERROR(CheckNotLostToClock(row, *stamp(), key, operations_));
      if (could_uncover) {
        Stamp judged = *stamp();
        // A standby knows only the commit's time, and must guard the same versions.
        if (view().journal != nullptr) {
          judged.now = judged.commit.time + batch_.span();
          needs_its_time_ = true;
        }
        WT_RETURN_IF_ERROR(GuardDeletes(row, judged, key, operations_));
      }
    }
    cell_time = table.rules().CellTime(stamp()->commit.time + batch_.span());
  } else if (mixes_times || could_uncover) {
    basis_.RequireStamp();
    return absl::OkStatus();
  }
  PackedMutation packed = packer_.Pack(operations_, cell_time);
  packed.takes_commit_time = takes_commit_time && !mixes_times;
  absl::Status status = Add(table, key, mutation, packed);
  packer_.Clear();
  return status;
}

absl::Status BatchBuilder::DropRows(const TableState& table, const KeyRange& range) {
  if (view().journal != nullptr && !replays_)
    WT_RETURN_IF_ERROR(CheckReplicable(view(), table, Mutation().DeleteRow()));
  const KeyRange keys = range.Shortened();
  if (keys.empty()) return absl::OkStatus();
  indexes_.OnDrop(table, keys);
  batch_.DropRows(table.definition, keys);
  return absl::OkStatus();
}

void BatchBuilder::RequireUnchanged(const TableReading& earlier, const HashedKey& key) {
  row_read_ = {&earlier, key};
}

bool BatchBuilder::IsValidFor(const View& current, const Stamp& stamp) const {
  return basis_.Holds(current, stamp) && !(has_timestamps_ && checks_clock(stamp)) &&
         (!row_read_ || IsUnchanged(*row_read_->reading, row_read_->key, current));
}

bool BatchBuilder::ReadsRow(const TableState& table, const Mutation& mutation) {
  if (!Decode(table, mutation).ok()) return false;
  return std::ranges::any_of(operations_, CouldUncover) ||
         (stamp()->clock_behind && std::ranges::any_of(operations_, HasTimestamp));
}

bool IsUnchanged(const TableReading& earlier, const HashedKey& key, const View& current) {
  return earlier.view.get() == &current && !earlier.table->rules().depends_on_time() &&
         std::ranges::none_of(current.memtables, [&](const auto& memtable) {
           return memtable->ChangedAfter(earlier.table->id(), key, earlier.moment.sequence);
         });
}

}  // namespace widetable::internal
