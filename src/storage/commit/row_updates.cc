#include "storage/commit/row_updates.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/aggregate.h"
#include "common/model/filter_node.h"
#include "common/model/filtered_row.h"
#include "common/model/key_range.h"
#include "common/model/mutation_packer.h"
#include "common/model/operation.h"
#include "common/model/row_builder.h"
#include "storage/commit/named_columns.h"
#include "storage/read/row_fold.h"
#include "widetable/encoding.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

absl::Status ApplyRule(const Operation& rule, NewCell& cell) {
  const bool has_value = cell.value && *cell.value != kNullValue;
  if (rule.kind == Operation::Kind::kAppend) {
    if (!has_value) cell.value.emplace();
    if (cell.value->size() + rule.value.size() > kMaxValueBytes) {
      return InvalidArgument("the value for %s:%s would be longer than %d bytes (kMaxValueBytes)",
                             cell.family, Quote(cell.qualifier), kMaxValueBytes);
    }
    cell.value->append(rule.value);
    return absl::OkStatus();
  }
  const absl::StatusOr<int64_t> number = has_value ? DecodeInt64(*cell.value) : 0;
  if (!number.ok()) {
    return FailedPrecondition("cannot increment %s:%s: %s", cell.family, Quote(cell.qualifier),
                              number.status().message());
  }
  cell.value = BigEndian(WrappingSum(*number, BigEndian(rule.value).number())).bytes();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<bool> TestPredicate(const TableReading& reading, const HashedKey& key,
                                   const Filter& predicate, const Branches& branches) {
  WT_RETURN_IF_ERROR(CheckRowKey(key.bytes));
  if (branches.if_true.empty() && branches.if_false.empty()) {
    return InvalidArgument("the branches of CheckAndMutate may not both be empty");
  }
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

absl::StatusOr<std::vector<NewCell>> ComputeUpdate(const TableReading& reading,
                                                   const HashedKey& key, const RowUpdate& update) {
  WT_RETURN_IF_ERROR(CheckRowKey(key.bytes));
  if (update.empty()) return InvalidArgument("a RowUpdate may not be empty");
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

FinishedUpdate FinishUpdate(std::string_view key, std::span<const NewCell> cells,
                            Timestamp cell_time) {
  FinishedUpdate update;
  RowBuilder result;
  result.Start(update.row, key);
  for (const NewCell& cell : cells) {
    const Timestamp time = std::max(cell.time_read, cell_time);
    update.mutation.Set(cell.family, cell.qualifier, *cell.value, time);
    result.Add({cell.family, cell.qualifier, EntryKind::kCell, time}, *cell.value);
  }
  return update;
}

}  // namespace widetable::internal
