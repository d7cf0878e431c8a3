#include "engine/writes.h"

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
#include "base/hash.h"
#include "base/status.h"
#include "engine/batch.h"
#include "engine/committer.h"
#include "engine/table_reading.h"
#include "model/access.h"
#include "model/aggregate.h"
#include "model/entry.h"
#include "model/filter_node.h"
#include "model/filtered_row.h"
#include "model/key_range.h"
#include "model/mutation_packer.h"
#include "model/operation.h"
#include "model/row_builder.h"
#include "model/table_rules.h"
#include "model/time.h"
#include "tablet/row_fold.h"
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
  RowFold row(reading.fold_rules(), context);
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

  ReadContext context;
  RowFold row(reading.fold_rules(), context);
  const auto named = [&rules](std::string_view family) {
    return std::ranges::binary_search(rules, family, {}, &Operation::family);
  };
  LookUp(reading, key, named, context, row);
  EntryCursor& stored = row.Open();
  std::vector<NewCell> cells;
  size_t bytes = 0;
  for (std::span<Operation> rest = rules; !rest.empty();) {
    const std::span<Operation> column = FirstColumn(rest);
    rest = rest.subspan(column.size());
    NewCell cell{column[0].family, column[0].qualifier};
    if (SeekColumn(stored, cell.family, cell.qualifier)) {
      std::string buffer;
      cell.value = stored.entry().Value(context, buffer);
      cell.time_read = stored.entry().key.time;
    }
    WT_RETURN_IF_ERROR(context.status);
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

std::vector<absl::Status> BulkApply(Committer& committer, const TableName& table,
                                    std::span<const RowMutation> entries,
                                    const WriteOptions& options) {
  // Large enough to spread the cost of a write or a sync, and small enough to let others have
  // turns.
  const size_t commit_bytes = options.sync ? 1 << 20 : 96 << 10;
  std::vector<absl::Status> statuses(entries.size());
  for (size_t next = 0; next < entries.size();) {
    const size_t first = next;
    const absl::Status status = committer.Commit(table, options, [&](Batch& batch) {
      do {
        statuses[next] = batch.Mutate(HashedKey(entries[next].key), entries[next].mutation);
      } while (++next < entries.size() && batch.size() < commit_bytes && !batch.memtable().full());
      return absl::OkStatus();
    });
    if (status.ok()) continue;
    // Later entries are not tried, or they could take effect without these.
    for (size_t i = first; i < entries.size(); ++i) statuses[i].Update(status);
    break;
  }
  return statuses;
}

absl::Status DropRows(Committer& committer, const TableName& table, const RowRange& range,
                      const WriteOptions& options) {
  WT_RETURN_IF_ERROR(range.status());
  // A bound may have any length, and a commit may not. No row's key can tell the bytes that are
  // cut.
  KeyRange keys = KeyRange::Of(range);
  keys.start = keys.start.substr(0, kMaxRowKeyBytes + 1);
  if (keys.end) keys.end = keys.end->substr(0, kMaxRowKeyBytes + 1);
  return committer.Commit(table, options, [&](Batch& batch) {
    if (!keys.empty()) batch.DropRows(keys);
    return absl::OkStatus();
  });
}

absl::StatusOr<bool> CheckAndMutate(Committer& committer, const TableName& table,
                                    const TableReading& earlier, std::string_view key,
                                    const Filter& predicate, const Branches& branches,
                                    const WriteOptions& options) {
  WT_RETURN_IF_ERROR(CheckRowKey(key));
  if (branches.if_true.empty() && branches.if_false.empty()) {
    return InvalidArgument("the branches of CheckAndMutate may not both be empty");
  }
  const HashedKey hashed(key);
  WT_ASSIGN_OR_RETURN(bool matched, Test(earlier, hashed, predicate, branches));
  WT_RETURN_IF_ERROR(committer.Commit(table, options, [&](Batch& batch) -> absl::Status {
    if (!batch.IsUnchanged(earlier, hashed)) {
      WT_ASSIGN_OR_RETURN(matched, Test(batch.reading(), hashed, predicate, branches));
    }
    const Mutation& branch = matched ? branches.if_true : branches.if_false;
    return branch.empty() ? absl::OkStatus() : batch.Mutate(hashed, branch);
  }));
  return matched;
}

absl::StatusOr<Row> ReadModifyWrite(Committer& committer, const TableName& table,
                                    const TableReading& earlier, std::string_view key,
                                    const RowUpdate& update, const WriteOptions& options) {
  WT_RETURN_IF_ERROR(CheckRowKey(key));
  if (update.empty()) return InvalidArgument("a RowUpdate may not be empty");
  const HashedKey hashed(key);
  WT_ASSIGN_OR_RETURN(std::vector<NewCell> cells, Update(earlier, hashed, update));
  Row row;
  WT_RETURN_IF_ERROR(committer.Commit(table, options, [&](Batch& batch) -> absl::Status {
    if (!batch.IsUnchanged(earlier, hashed)) {
      WT_ASSIGN_OR_RETURN(cells, Update(batch.reading(), hashed, update));
    }
    Mutation mutation;
    RowBuilder builder;
    builder.Start(row, key);
    for (const NewCell& cell : cells) {
      const Timestamp time =
          std::max(cell.time_read, batch.rules().CellTime(batch.reading().moment.time));
      mutation.Set(cell.family, cell.qualifier, *cell.value, time);
      builder.Add({cell.family, cell.qualifier, EntryKind::kCell, time}, *cell.value);
    }
    return batch.Mutate(hashed, mutation);
  }));
  return row;
}

}  // namespace widetable::internal
