#ifndef WIDETABLE_FEATURES_COPY_CELL_SCAN_H_
#define WIDETABLE_FEATURES_COPY_CELL_SCAN_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/status/status.h"
#include "common/model/aggregate.h"
#include "common/model/table_rules.h"
#include "widetable/byte_range.h"
#include "widetable/filter.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// The cells of a key range, one at a time, as a copy's destination would hold them: with their
// timestamps in its granularity, and versions that then fall together made one. It holds a piece of
// one row at a time.
class CellScan {
 public:
  // Unless `merge_versions`, versions that fall together are a failure. `destination` must outlive
  // the scan.
  CellScan(const Table& table, const RowRange& range, const TableRules& destination,
           bool merge_versions, const Filter& filter = {});
  CellScan(const CellScan&) = delete;
  CellScan& operator=(const CellScan&) = delete;

  // False at the end and on a failure.
  bool Next();
  const absl::Status& status() const { return status_; }

  // The current cell. Views last until Next.
  const std::string& key() const { return key_; }
  const FamilyRules& family() const { return *family_; }
  const std::string& qualifier() const { return qualifier_; }
  Timestamp timestamp() const { return timestamp_; }
  std::string_view value() const { return value_; }
  bool starts_row() const { return starts_row_; }
  bool was_rounded() const { return was_rounded_; }
  // The number of newer versions in its column.
  int64_t rank() const { return rank_; }
  // Sorts as the cells come.
  auto position() const {
    return std::tuple<std::string_view, std::string_view, std::string_view, int64_t>(
        key_, family_->name, qualifier_, -Micros(timestamp_));
  }
  // For a message.
  std::string Describe() const;

  // The versions merged since this was last called.
  uint64_t TakeMerged() { return std::exchange(merged_, 0); }

 private:
  // Makes unread_ not empty, if the table has more.
  bool Fill();
  // Whether the first of unread_ is in the current cell's column.
  bool ColumnGoesOn() const;
  // Takes the first of unread_ if it falls together with the current cell.
  const Cell* TakeTwin();

  const TableRules& destination_;
  const bool merge_versions_;
  RowReader reader_;
  std::optional<RowReader::Iterator> piece_;
  std::span<const Cell> unread_;  // Of piece_.
  bool unread_starts_row_ = true;
  absl::Status status_;
  uint64_t merged_ = 0;

  std::string key_;
  const FamilyRules* family_ = nullptr;
  std::string qualifier_;
  Timestamp timestamp_;
  std::string_view value_;
  BigEndian total_;  // Holds value_, in an aggregate family.
  bool starts_row_ = false;
  bool was_rounded_ = false;
  int64_t rank_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_COPY_CELL_SCAN_H_
