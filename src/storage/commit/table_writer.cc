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
#include "common/model/access.h"
#include "common/model/aggregate.h"
#include "common/model/entry.h"
#include "common/model/filter_node.h"
#include "common/model/filtered_row.h"
#include "common/model/key_range.h"
#include "common/model/mutation_packer.h"
#include "common/model/operation.h"
#include "common/model/row_builder.h"
#include "common/model/table_rules.h"
#include "common/model/time.h"
#include "storage/commit/batch_builder.h"
#include "storage/commit/committer.h"
#include "storage/commit/named_columns.h"
#include "storage/read/row_fold.h"
#include "storage/read/table_reading.h"
#include "widetable/byte_range.h"
#include "widetable/encoding.h"
#include "widetable/filter.h"
#include "widetable/limits.h"
#include "widetable/mutation.h"
#include "widetable/row.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"

namespace widetable::internal {
namespace {

// Checks both branches too.
absl::StatusOr<bool> Test(const TableReading& reading, const HashedKey& key,
                          const Filter& predicate, const Branches& branches) {
  const TableRules& rules = reading.table->rules();
  const FilterNode* filter = Access::Node(predicate).get();
  if (filter != nullptr) WT_RETURN_IF_ERROR(filter->CheckAgainst(rules));
  std::vector<Operation> operations;
  for (const Mutation* branch : {&branches.if_true, &branches.if_false}) {
    WT_RETURN_IF_ERROR(ReadOperations(Access::Operations(*branch), rules, operations));
  }

  ReadContext context;
  RowFold row(reading.fold_rules(filter), context);
  LookUp(reading, key, FamiliesOf(filter), context, row);
  FilteredRow cells(filter, context);
  cells.Start(row);
  const bool matched = cells.Next();
  WT_RETURN_IF_ERROR(context.status);
  return matched;
}

// What a RowUpdate makes of one column.
struct NewCell {
  std::string_view family;
  std::string_view qualifier;
  std::optional<std::string> value = std::nullopt;
  Timestamp time_read = kFirstTime;
};

absl::Status ApplyRule(const Operation& rule, NewCell& cell) {
  if (rule.kind == Operation::Kind::kAppend) {
    if (!cell.value) cell.value.emplace();
    if (cell.value->size() + rule.value.size() > kMaxValueBytes) {
      return InvalidArgument("the value for %s:%s would be longer than %d bytes (kMaxValueBytes)",
                             cell.family, Quote(cell.qualifier), kMaxValueBytes);
    }
    cell.value->append(rule.value);
    return absl::OkStatus();
  }
  const absl::StatusOr<int64_t> number = cell.value ? DecodeInt64(*cell.value) : 0;
  if (!number.ok()) {
    return FailedPrecondition("cannot increment %s:%s: %s", cell.family, Quote(cell.qualifier),
                              number.status().message());
  }
  cell.value = BigEndian(WrappingSum(*number, BigEndian(rule.value).number())).bytes();
  return absl::OkStatus();
}

// In the order of their columns.
absl::StatusOr<std::vector<NewCell>> Update(const TableReading& reading, const HashedKey& key,
                                            const RowUpdate& update) {
  std::vector<Operation> rules;
  WT_RETURN_IF_ERROR(ReadOperations(Access::Operations(update), reading.table->rules(), rules));
  SortByColumn(rules);

  NamedColumns stored(reading, key, rules);
  std::vector<NewCell> cells;
  size_t bytes = 0;
  for (std::span<Operation> rest = rules; !rest.empty();) {
    const std::span<Operation> column = FirstColumn(rest);
    rest = rest.subspan(column.size());
    NewCell cell{column[0].family, column[0].qualifier};
    if (stored.Seek(column[0])) {
      Cached<LargeValue> buffer;
      cell.value = stored.cell().Value(stored.context(), buffer);
      cell.time_read = stored.cell().key.time;
    }
    WT_RETURN_IF_ERROR(stored.context().status);
    for (const Operation& rule : column) WT_RETURN_IF_ERROR(ApplyRule(rule, cell));
    bytes += cell.family.size() + cell.qualifier.size() + cell.value->size();
    if (bytes > kMaxMutationBytes) {
      return InvalidArgument("the new cells would hold more than %d bytes (kMaxMutationBytes)",
                             kMaxMutationBytes);
    }
    cells.push_back(std::move(cell));
  }
  return cells;
}

}  // namespace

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
    // An entry that reads its row must see the earlier entries, so those are committed first.
    if (builder_->stamp() && repeats_.HasRow(key) && builder_->ReadsRow(table, mutation)) break;
    if (repeats_.Add(key, mutation) && ticks) batch.AdvanceTick();
    statuses[taken] = builder_->Mutate(table, key, mutation);
  } while (++taken < entries.size() && batch.size() < commit_bytes && !builder_->needs_stamp());
  return taken;
}

absl::Status TableWriter::DropRows(const RowRange& range, const WriteOptions& options) {
  WT_RETURN_IF_ERROR(range.status());
  // A bound may have any length, and a commit may not. Keys are at most kMaxRowKeyBytes long, so
  // cutting a bound to one byte more selects the same rows.
  KeyRange keys = KeyRange::Of(range);
  keys.start = keys.start.substr(0, kMaxRowKeyBytes + 1);
  if (keys.end) keys.end = keys.end->substr(0, kMaxRowKeyBytes + 1);
  return Commit(options, [&](const TableState& table) {
    if (!keys.empty()) builder_->batch().DropRows(table.definition, keys);
    return absl::OkStatus();
  });
}

absl::StatusOr<bool> TableWriter::CheckAndMutate(const TableReading& earlier, std::string_view key,
                                                 const Filter& predicate, const Branches& branches,
                                                 const WriteOptions& options) {
  WT_RETURN_IF_ERROR(CheckRowKey(key));
  if (branches.if_true.empty() && branches.if_false.empty()) {
    return InvalidArgument("the branches of CheckAndMutate may not both be empty");
  }
  const HashedKey hashed(key);
  WT_ASSIGN_OR_RETURN(bool matched, Test(earlier, hashed, predicate, branches));
  const auto branch = [&]() -> const Mutation& {
    return matched ? branches.if_true : branches.if_false;
  };
  WT_RETURN_IF_ERROR(Commit(options, [&](const TableState& table) -> absl::Status {
    if (!builder_->stamp()) {
      builder_->RequireUnchanged(earlier, hashed);
    } else if (!IsUnchanged(earlier, hashed, builder_->view())) {
      WT_ASSIGN_OR_RETURN(matched, Test(builder_->Read(table), hashed, predicate, branches));
    }
    return branch().empty() ? absl::OkStatus() : builder_->Mutate(table, hashed, branch());
  }));
  if (!branch().empty()) CountWrite(key);
  return matched;
}

absl::StatusOr<Row> TableWriter::ReadModifyWrite(const TableReading& earlier, std::string_view key,
                                                 const RowUpdate& update,
                                                 const WriteOptions& options) {
  WT_RETURN_IF_ERROR(CheckRowKey(key));
  if (update.empty()) return InvalidArgument("a RowUpdate may not be empty");
  const HashedKey hashed(key);
  WT_ASSIGN_OR_RETURN(std::vector<NewCell> cells, Update(earlier, hashed, update));
  Row row;
  WT_RETURN_IF_ERROR(Commit(options, [&](const TableState& table) -> absl::Status {
    // The returned row includes the new cells' timestamps, so the commit's time must be known.
    if (!builder_->stamp()) {
      builder_->RequireStamp();
      return absl::OkStatus();
    }
    if (!IsUnchanged(earlier, hashed, builder_->view())) {
      WT_ASSIGN_OR_RETURN(cells, Update(builder_->Read(table), hashed, update));
    }
    Mutation mutation;
    RowBuilder result;
    result.Start(row, key);
    for (const NewCell& cell : cells) {
      const Timestamp time =
          std::max(cell.time_read, table.rules().CellTime(builder_->stamp()->commit.time));
      mutation.Set(cell.family, cell.qualifier, *cell.value, time);
      result.Add({cell.family, cell.qualifier, EntryKind::kCell, time}, *cell.value);
    }
    return builder_->Mutate(table, hashed, mutation);
  }));
  CountWrite(key);
  return row;
}

}  // namespace widetable::internal
