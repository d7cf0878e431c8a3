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
#include "common/model/accumulator.h"
#include "common/model/table_rules.h"
#include "widetable/byte_range.h"
#include "widetable/filter.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// Reads the cells of a key range one at a time, as the destination of a copy would store them.
// Timestamps are rounded to the destination's granularity, and versions that then have the same
// timestamp are merged. Only one piece of one row is in memory at a time.
class CellScan {
 public:
  // If two versions round to the same timestamp, the scan fails unless `merge_versions` is set.
  // `destination` must outlive the scan.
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
  // Consumes and returns the next cell if it is a twin of the current one: in the same column, with
  // the same rounded timestamp. Otherwise returns null.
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
  Accumulator total_;  // Holds value_, in an aggregate family.
  bool starts_row_ = false;
  bool was_rounded_ = false;
  int64_t rank_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_COPY_CELL_SCAN_H_
