#include "features/index/reconciler.h"

#include <map>
#include <string_view>
#include <utility>

#include "common/base/status.h"
#include "common/model/index_keys.h"
#include "widetable/filter.h"
#include "widetable/mutation.h"
#include "widetable/row.h"
#include "widetable/row_set.h"
#include "widetable/timestamp.h"

namespace widetable::internal {
namespace {

// A row's place in the index.
struct Mark {
  std::string code;
  Timestamp time;
};

struct Comparison {
  std::optional<Mark> wanted;  // What the table's row calls for.
  std::optional<Mark> stored;  // What the index's pointer has.
};
using Comparisons = std::map<std::string, Comparison>;

// A scan that stopped at its limit gives its last key.
using LastKey = std::optional<std::string>;

// Fills in Comparison::wanted from the table. Labelled cells are skipped: ReconcileSome uses them
// only to count rows that lack the indexed column.
absl::StatusOr<LastKey> ReadWanted(const Table& table, const RowSet& rows, Filter filter,
                                   Comparisons& found) {
  size_t count = 0;
  for (const absl::StatusOr<Row>& row : table.ReadRows(rows, {.filter = std::move(filter)})) {
    WT_RETURN_IF_ERROR(row.status());
    for (const Cell& cell : row->cells()) {
      if (!cell.label().empty() || cell.is_null()) continue;
      found[std::string(row->key())].wanted = Mark{ValueCode(cell.value()), cell.timestamp()};
    }
    if (++count == kRowsPerStep) return LastKey(row->key());
  }
  return LastKey();
}

absl::StatusOr<LastKey> ReadStored(const Table& store, const RowSet& rows, Comparisons& found) {
  size_t count = 0;
  for (const absl::StatusOr<Row>& row :
       store.ReadRows(rows, {.filter = Filter::Family(kPointerFamily)})) {
    WT_RETURN_IF_ERROR(row.status());
    const Cell& pointer = row->cells().front();
    found[std::string(row->key())].stored = Mark{std::string(pointer.value()), pointer.timestamp()};
    if (++count == kRowsPerStep) return LastKey(row->key());
  }
  return LastKey();
}

// The order of the writes keeps the invariant.
void AddWrites(const std::string& key, const Comparison& row, std::vector<RowMutation>& writes) {
  const auto& [wanted, stored] = row;
  const bool same_value = wanted && stored && wanted->code == stored->code;
  if (stored && !same_value) {
    EntryPlace stale = PlaceOfEntry(stored->code, key);
    writes.push_back(
        {std::move(stale.row), Mutation().DeleteColumn(kEntryFamily, stale.qualifier)});
  }

  RowMutation pointer = {key};
  if (stored) pointer.mutation.DeleteColumn(kPointerFamily, "");
  if (!wanted) {
    writes.push_back(std::move(pointer));
    return;
  }
  pointer.mutation.Set(kPointerFamily, "", wanted->code, wanted->time);

  // Write the entry even if the pointer is already right, because a crash may have come between the
  // two writes.
  EntryPlace place = PlaceOfEntry(wanted->code, key);
  RowMutation entry = {std::move(place.row)};
  if (same_value) entry.mutation.DeleteColumn(kEntryFamily, place.qualifier);
  entry.mutation.Set(kEntryFamily, place.qualifier, "", wanted->time);

  const bool expires_sooner = same_value && wanted->time < stored->time;
  writes.push_back(std::move(expires_sooner ? entry : pointer));
  writes.push_back(std::move(expires_sooner ? pointer : entry));
}

absl::Status Write(const Table& store, const Comparisons& rows) {
  std::vector<RowMutation> writes;
  for (const auto& [key, row] : rows) AddWrites(key, row, writes);
  for (const absl::Status& status : store.BulkApply(writes)) WT_RETURN_IF_ERROR(status);
  return absl::OkStatus();
}

}  // namespace

absl::Status Reconciler::ReconcileKeys(std::vector<std::string> keys) const {
  const RowSet rows = RowSet::Keys(std::move(keys));
  Comparisons found;
  if (table_ != nullptr) {
    WT_RETURN_IF_ERROR(ReadWanted(*table_, rows, index_.newest, found).status());
  }
  WT_RETURN_IF_ERROR(ReadStored(index_.store, rows, found).status());
  return Write(index_.store, found);
}

absl::StatusOr<std::optional<RowRange>> Reconciler::ReconcileSome(const RowRange& rows) const {
  Comparisons found;
  LastKey last;
  if (table_ != nullptr) {
    // Rows without the column must count too, or one step could be a scan of the whole table.
    const Filter any_cell =
        Filter::Chain({Filter::CellsPerRowLimit(1), Filter::StripValue(), Filter::Label("row")});
    WT_ASSIGN_OR_RETURN(
        last, ReadWanted(*table_, rows, Filter::Interleave({index_.newest, any_cell}), found));
  }
  WT_ASSIGN_OR_RETURN(
      const LastKey last_stored,
      ReadStored(index_.store, last ? RowRange::Closed(rows.start(), *last) : rows, found));
  if (last_stored) {
    last = last_stored;
    found.erase(found.upper_bound(*last), found.end());
  }
  WT_RETURN_IF_ERROR(Write(index_.store, found));

  if (!last) return std::nullopt;
  const RowRange after = RowRange::After(*last);
  if (!rows.Contains(after.start())) return std::nullopt;
  return rows.end() ? RowRange::RightOpen(after.start(), *rows.end()) : after;
}

}  // namespace widetable::internal
