#include "storage/commit/table_writer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/hash.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/key_range.h"
#include "common/model/table_rules.h"
#include "common/model/time.h"
#include "storage/commit/batch_builder.h"
#include "storage/commit/committer.h"
#include "storage/commit/replication_rules.h"
#include "storage/commit/row_updates.h"
#include "storage/read/table_reading.h"
#include "widetable/byte_range.h"
#include "widetable/filter.h"
#include "widetable/mutation.h"
#include "widetable/row.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

template <class Prepare>
absl::Status TableWriter::Commit(const WriteOptions& options, Prepare prepare) {
  if (builder_ == nullptr) builder_ = committer_.builders().Take();
  return committer_.Commit(*builder_, options, [&]() -> absl::Status {
    WT_ASSIGN_OR_RETURN(const TableState* table, builder_->Find(table_));
    return prepare(*table);
  });
}

absl::Status TableWriter::Apply(std::string_view key, const Mutation& mutation,
                                const WriteOptions& options) {
  const HashedKey hashed(key);
  WT_RETURN_IF_ERROR(Commit(
      options, [&](const TableState& table) { return builder_->Mutate(table, hashed, mutation); }));
  CountWrite(key);
  return absl::OkStatus();
}

std::vector<absl::Status> TableWriter::BulkApply(std::span<const RowMutation> entries,
                                                 const WriteOptions& options) {
  // The size of each commit: large enough to amortize a write or a sync, and small enough not to
  // hold up other writers or overfill a memtable.
  const size_t commit_bytes =
      std::min<size_t>(options.sync ? 1 << 20 : 96 << 10, committer_.memtable_capacity() / 16);
  std::vector<absl::Status> statuses(entries.size());
  for (std::span<absl::Status> rest = statuses; !rest.empty();) {
    size_t taken = 0;
    const absl::Status status = CatchOutOfMemory([&] {
      return Commit(options, [&](const TableState& table) {
        // If this is the second attempt, it may take fewer entries than the first.
        std::ranges::fill(rest.first(taken), absl::OkStatus());
        taken = AddEntries(table, entries, rest, commit_bytes);
        return absl::OkStatus();
      });
    });
    if (!status.ok()) {
      // Later entries are not tried, or they could take effect without these.
      for (absl::Status& untried : rest) untried.Update(status);
      break;
    }
    for (size_t i = 0; i < taken; ++i) {
      if (rest[i].ok()) CountWrite(entries[i].key);
    }
    entries = entries.subspan(taken);
    rest = rest.subspan(taken);
  }
  return statuses;
}

size_t TableWriter::AddEntries(const TableState& table, std::span<const RowMutation> entries,
                               std::span<absl::Status> statuses, size_t commit_bytes) {
  constexpr size_t kLeastEntryBytes = 48;
  entries = entries.first(std::clamp<size_t>(commit_bytes / kLeastEntryBytes, 1, entries.size()));
  repeats_.Reset(entries.size());
  // Ticks give repeated writes to a column distinct timestamps, as separate commits would have.
  // With a custom clock or millisecond granularity, separate commits can share a timestamp too, so
  // ticks are not used.
  const bool ticks = committer_.uses_system_clock() && !table.rules().in_milliseconds();
  WriteBatch& batch = builder_->batch();

  size_t taken = 0;
  do {
    const HashedKey key(entries[taken].key);
    const Mutation& mutation = entries[taken].mutation;
    // The checks of such an entry take the earlier entries for commits, so those are made first.
    if (builder_->stamp() && repeats_.HasRow(key) && builder_->ReadsRow(table, mutation)) break;
    if (repeats_.Add(key, mutation) && ticks) {
      if (builder_->needs_its_time()) break;
      batch.AdvanceTick();
    }
    statuses[taken] = builder_->Mutate(table, key, mutation);
  } while (++taken < entries.size() && batch.size() < commit_bytes &&
           !builder_->basis().needs_stamp());
  return taken;
}

absl::StatusOr<std::vector<DroppedRows>> TableWriter::DropRows(const RowRange& range,
                                                               const WriteOptions& options) {
  WT_RETURN_IF_ERROR(range.status());
  WT_RETURN_IF_ERROR(Commit(options, [&](const TableState& table) {
    return builder_->DropRows(table, KeyRange::Of(range));
  }));
  return builder_->indexes().TakeDropped();
}

absl::StatusOr<bool> TableWriter::CheckAndMutate(const TableReading& earlier, std::string_view key,
                                                 const Filter& predicate, const Branches& branches,
                                                 const WriteOptions& options) {
  const HashedKey hashed(key);
  WT_ASSIGN_OR_RETURN(bool matched, TestPredicate(earlier, hashed, predicate, branches));
  const auto branch = [&]() -> const Mutation& {
    return matched ? branches.if_true : branches.if_false;
  };
  WT_RETURN_IF_ERROR(Commit(options, [&](const TableState& table) -> absl::Status {
    WT_RETURN_IF_ERROR(CheckLeads(builder_->view(), table, "conditional writes"));
    if (!builder_->stamp()) {
      builder_->RequireUnchanged(earlier, hashed);
    } else if (!IsUnchanged(earlier, hashed, builder_->view())) {
      WT_ASSIGN_OR_RETURN(
          matched, TestPredicate(builder_->basis().ReadTable(table), hashed, predicate, branches));
    }
    return branch().empty() ? absl::OkStatus() : builder_->Mutate(table, hashed, branch());
  }));
  if (!branch().empty()) CountWrite(key);
  return matched;
}

absl::StatusOr<Row> TableWriter::ReadModifyWrite(const TableReading& earlier, std::string_view key,
                                                 const RowUpdate& update,
                                                 const WriteOptions& options) {
  const HashedKey hashed(key);
  WT_ASSIGN_OR_RETURN(std::vector<NewCell> cells, ComputeUpdate(earlier, hashed, update));
  Row row;
  WT_RETURN_IF_ERROR(Commit(options, [&](const TableState& table) -> absl::Status {
    WT_RETURN_IF_ERROR(CheckLeads(builder_->view(), table, "increments and appends"));
    // The returned row includes the new cells' timestamps, so the commit's time must be known.
    if (!builder_->stamp()) {
      builder_->basis().RequireStamp();
      return absl::OkStatus();
    }
    if (!IsUnchanged(earlier, hashed, builder_->view())) {
      WT_ASSIGN_OR_RETURN(cells, ComputeUpdate(builder_->basis().ReadTable(table), hashed, update));
    }
    FinishedUpdate finished =
        FinishUpdate(key, cells, table.rules().CellTime(builder_->stamp()->commit.time));
    row = std::move(finished.row);
    return builder_->Mutate(table, hashed, finished.mutation);
  }));
  CountWrite(key);
  return row;
}

}  // namespace widetable::internal
