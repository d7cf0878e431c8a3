// Row sets, rows, key samples and statistics.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cloud/wire/data.h"
#include "cloud/wire/ranges.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "common/model/key_range.h"
#include "common/model/row_builder.h"
#include "common/model/time.h"
#include "widetable/limits.h"

namespace widetable::wire {
namespace {

void Write(const RowRange& range, v2::RowRange& out) {
  const auto [start, end] = BoundsOf(range);
  if (start) {
    (start->closed ? out.mutable_start_key_closed() : out.mutable_start_key_open())
        ->assign(start->bytes);
  }
  if (end) {
    (end->closed ? out.mutable_end_key_closed() : out.mutable_end_key_open())->assign(end->bytes);
  }
}

// No row has the empty key, so as a bound it means none.
RowRange Read(const v2::RowRange& range) {
  Bounds bounds;
  if (!range.start_key_closed().empty()) bounds.start = Bound{range.start_key_closed(), true};
  if (!range.start_key_open().empty()) bounds.start = Bound{range.start_key_open(), false};
  if (!range.end_key_closed().empty()) bounds.end = Bound{range.end_key_closed(), true};
  if (!range.end_key_open().empty()) bounds.end = Bound{range.end_key_open(), false};
  return RangeOf(bounds);
}

uint64_t Unsigned(int64_t count) { return static_cast<uint64_t>(std::max<int64_t>(count, 0)); }

}  // namespace

absl::StatusOr<std::optional<v2::RowSet>> ToWire(const RowSet& rows) {
  v2::RowSet out;
  for (const std::string& key : rows.keys()) {
    WT_RETURN_IF_ERROR(internal::CheckRowKey(key));
    out.add_row_keys(key);
  }
  for (const RowRange& range : rows.ranges()) {
    WT_RETURN_IF_ERROR(range.status());
    const auto keys = internal::KeyRange::Of(range);
    if (keys.empty() || (keys.IsSingleKey() && !internal::CheckRowKey(keys.start).ok())) continue;
    if (keys.IsSingleKey()) {
      out.add_row_keys()->assign(keys.start);
    } else {
      Write(range, *out.add_row_ranges());
    }
  }
  if (out.row_keys().empty() && out.row_ranges().empty()) return std::nullopt;
  return out;
}

absl::StatusOr<RowSet> FromWire(const v2::RowSet& rows) {
  if (rows.row_keys().empty() && rows.row_ranges().empty()) return RowSet(RowRange::All());
  RowSet result = RowSet::Keys({rows.row_keys().begin(), rows.row_keys().end()});
  for (const v2::RowRange& range : rows.row_ranges()) {
    result.AddRange(Read(range));
    WT_RETURN_IF_ERROR(result.ranges().back().status());
  }
  return result;
}

void ToWire(const RowRange& range, v2::RowRange& out) {
  out.mutable_start_key_closed()->assign(range.start());
  out.mutable_end_key_open()->assign(range.end().value_or(""));
}

absl::StatusOr<RowRange> FromWire(const v2::RowRange& range) {
  RowRange rows = Read(range);
  WT_RETURN_IF_ERROR(rows.status());
  return rows;
}

void ToWire(const Row& row, v2::Row& out) {
  out.mutable_key()->assign(row.key());
  v2::Family* family = nullptr;
  v2::Column* column = nullptr;
  for (const Cell& cell : row.cells()) {
    if (family == nullptr || family->name() != cell.family()) {
      family = out.add_families();
      family->mutable_name()->assign(cell.family());
      column = nullptr;
    }
    if (column == nullptr || column->qualifier() != cell.qualifier()) {
      column = family->add_columns();
      column->mutable_qualifier()->assign(cell.qualifier());
    }
    v2::Cell& added = *column->add_cells();
    added.set_timestamp_micros(internal::Micros(cell.timestamp()));
    added.mutable_value()->assign(cell.value());
  }
}

absl::StatusOr<Row> FromWire(const v2::Row& row) {
  struct Entry {
    internal::EntryKey key;
    std::string_view value;
  };
  std::vector<Entry> entries;
  for (const v2::Family& family : row.families()) {
    for (const v2::Column& column : family.columns()) {
      for (const v2::Cell& cell : column.cells()) {
        if (family.name().size() > kMaxFamilyNameBytes ||
            column.qualifier().size() > kMaxQualifierBytes ||
            cell.value().size() > kMaxValueBytes || cell.timestamp_micros() < 0) {
          return absl::InternalError("the server returned a cell that is past the limits");
        }
        entries.push_back({{.family = family.name(),
                            .qualifier = column.qualifier(),
                            .time = internal::FromMicros(cell.timestamp_micros())},
                           cell.value()});
      }
    }
  }
  std::ranges::sort(
      entries, [](const Entry& a, const Entry& b) { return internal::Compare(a.key, b.key) < 0; });
  Row result;
  internal::RowBuilder builder;
  builder.Start(result, row.key());
  for (const Entry& entry : entries) builder.Add(entry.key, entry.value);
  return result;
}

void ToWire(const KeySample& sample, v2::SampleRowKeysResponse& out) {
  if (sample.key) out.set_row_key(*sample.key);
  out.set_offset_bytes(static_cast<int64_t>(sample.offset_bytes));
}

KeySample FromWire(const v2::SampleRowKeysResponse& sample) {
  return {sample.row_key().empty() ? std::nullopt : std::optional(sample.row_key()),
          Unsigned(sample.offset_bytes())};
}

void ToWire(const ReadStats& stats, v2::ReadIterationStats& out) {
  out.set_rows_seen_count(static_cast<int64_t>(stats.rows_seen));
  out.set_rows_returned_count(static_cast<int64_t>(stats.rows_returned));
  out.set_cells_seen_count(static_cast<int64_t>(stats.cells_seen));
  out.set_cells_returned_count(static_cast<int64_t>(stats.cells_returned));
}

ReadStats FromWire(const v2::ReadIterationStats& stats) {
  return {.rows_seen = Unsigned(stats.rows_seen_count()),
          .rows_returned = Unsigned(stats.rows_returned_count()),
          .cells_seen = Unsigned(stats.cells_seen_count()),
          .cells_returned = Unsigned(stats.cells_returned_count())};
}

}  // namespace widetable::wire
