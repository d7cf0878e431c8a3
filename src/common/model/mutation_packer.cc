#include "common/model/mutation_packer.h"

#include <algorithm>
#include <ranges>
#include <tuple>

namespace widetable::internal {
namespace {

Entry CellOf(const Operation& operation, Timestamp cell_time) {
  return {.key = {operation.family, operation.qualifier, EntryKind::kCell,
                  operation.times.start.value_or(cell_time)},
          .value = operation.value,
          .aggregation = operation.rules->aggregation};
}

}  // namespace

void SortByColumn(std::span<Operation> operations) {
  const auto before = [](const Operation& a, const Operation& b) {
    if (a.rules != b.rules) return a.rules < b.rules;  // The table's families are sorted.
    const bool a_first = a.kind == Operation::Kind::kDeleteFamily;
    if (a_first != (b.kind == Operation::Kind::kDeleteFamily)) return a_first;
    const int order = CompareNames(a.qualifier, b.qualifier);
    return order != 0 ? order < 0 : a.position < b.position;
  };
  if (!std::ranges::is_sorted(operations, before)) std::ranges::sort(operations, before);
}

std::span<Operation> FirstColumn(std::span<Operation> operations) {
  size_t count = 1;
  while (count < operations.size() && operations[count].rules == operations[0].rules &&
         CompareNames(operations[count].qualifier, operations[0].qualifier) == 0) {
    ++count;
  }
  return operations.first(count);
}

PackedMutation MutationPacker::Pack(std::span<Operation> operations, Timestamp cell_time) {
  builder_.Clear();
  bool deletes_row = false;
  for (size_t i = operations.size(); i > 0 && !deletes_row; --i) {
    deletes_row = operations[i - 1].kind == Operation::Kind::kDeleteRow;
    if (deletes_row) operations = operations.subspan(i);
  }
  SortByColumn(operations);

  const Operation* family_delete = nullptr;  // The last one seen.
  while (!operations.empty()) {
    const Operation& first = operations.front();
    const bool family_deleted = family_delete != nullptr && family_delete->rules == first.rules;
    if (first.kind == Operation::Kind::kDeleteFamily) {
      if (!family_deleted) {
        builder_.Add(
            {.key = EntryKey::FamilyStart(first.family), .aggregation = first.rules->aggregation});
      }
      family_delete = &first;
      operations = operations.subspan(1);
      continue;
    }
    std::span<Operation> column = FirstColumn(operations);
    operations = operations.subspan(column.size());
    while (family_deleted && !column.empty() && column[0].position < family_delete->position) {
      column = column.subspan(1);
    }
    if (column.size() == 1 && column[0].kind != Operation::Kind::kDeleteColumn &&
        column[0].rules->aggregation != Aggregation::kDistinctCount) {
      builder_.Add(CellOf(column[0], cell_time));
    } else if (!column.empty()) {
      PackColumn(column, cell_time);
    }
  }
  return {deletes_row, builder_.Finish()};
}

void MutationPacker::PackColumn(std::span<Operation> column, Timestamp cell_time) {
  const auto time_of = [&](const Operation* cell) { return cell->times.start.value_or(cell_time); };

  // Go through the operations backwards, so that each cell is checked only against the deletes that
  // come after it in the mutation.
  IntervalSet deleted;
  cells_.clear();
  for (const Operation& operation : std::views::reverse(column)) {
    if (operation.kind == Operation::Kind::kDeleteColumn) {
      deleted.Add(ToInterval(operation.times));
    } else if (!deleted.Contains(time_of(&operation))) {
      cells_.push_back(&operation);
    }
  }
  deleted.ForEach([&](Interval interval) {
    builder_.Add({.key = {column[0].family, column[0].qualifier, EntryKind::kDeleteVersions,
                          interval.newest},
                  .oldest_deleted = interval.oldest,
                  .aggregation = column[0].rules->aggregation});
  });

  std::ranges::sort(cells_, [&](const Operation* a, const Operation* b) {
    return std::tuple(time_of(a), a->position) > std::tuple(time_of(b), b->position);
  });
  for (size_t i = 0; i < cells_.size();) {
    Entry cell = CellOf(*cells_[i], cell_time);
    // Even a lone input or sketch goes through the accumulator. That gives a distinct count the
    // bytes that a merge would, so a read can return a stored value as it is.
    const bool aggregates = cell.aggregation != Aggregation::kNone;
    if (aggregates) accumulator_.Start(cell.aggregation);
    for (; i < cells_.size() && time_of(cells_[i]) == cell.key.time; ++i) {
      if (aggregates) accumulator_.Add(cells_[i]->value);
    }
    if (aggregates) cell.value = accumulator_.Finish();
    builder_.Add(cell);
  }
}

}  // namespace widetable::internal
