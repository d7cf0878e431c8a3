#include "features/copy/cell_scan.h"

#include <cstddef>

#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/time.h"

namespace widetable::internal {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;

}  // namespace

CellScan::CellScan(const Table& table, const RowRange& range, const TableRules& destination,
                   bool merge_versions, const Filter& filter)
    : destination_(destination),
      merge_versions_(merge_versions),
      reader_(table.ReadRows(range, {.filter = filter, .piece_bytes = kPieceBytes})) {}

bool CellScan::Next() {
  while (TakeTwin() != nullptr) {
  }
  if (!Fill()) return false;

  const Cell& cell = unread_.front();
  rank_ = ColumnGoesOn() ? rank_ + 1 : 0;
  starts_row_ = std::exchange(unread_starts_row_, false);
  unread_ = unread_.subspan(1);
  if (starts_row_) key_ = (*piece_)->value().key();
  if (family_ == nullptr || family_->name != cell.family()) {
    family_ = destination_.Find(cell.family());
    if (family_ == nullptr) {
      status_ = FailedPrecondition("family %s was added during the copy", Quote(cell.family()));
      return false;
    }
  }
  if (rank_ == 0) qualifier_ = cell.qualifier();
  timestamp_ = destination_.CellTime(cell.timestamp());
  was_rounded_ = timestamp_ != cell.timestamp();
  value_ = cell.value();

  // Looking ahead may replace the piece that value_ points into. So in a family without
  // aggregation, twins are skipped only at the start of the next call.
  if (family_->aggregation != Aggregation::kNone) {
    total_.Start(family_->aggregation);
    total_.Add(value_);
    while (const Cell* twin = TakeTwin()) total_.Add(twin->value());
    value_ = total_.Finish();
    if (!total_.ok()) {
      status_.Update(
          FailedPrecondition("the value at %s is not a sketch of 64-bit integers", Describe()));
    }
  }
  return status_.ok();
}

std::string CellScan::Describe() const {
  return Sprintf("row %s, column %s:%s, timestamp %d", Quote(key_), family_->name,
                 Quote(qualifier_), Micros(timestamp_));
}

bool CellScan::Fill() {
  while (status_.ok() && unread_.empty()) {
    if (!piece_) {
      piece_ = reader_.begin();
    } else if (*piece_ != RowReader::end()) {
      unread_starts_row_ = !(*piece_)->value().continues();
      ++*piece_;
    }
    if (*piece_ == RowReader::end()) return false;
    status_ = (*piece_)->status();
    if (status_.ok()) unread_ = (*piece_)->value().cells();
  }
  return status_.ok();
}

bool CellScan::ColumnGoesOn() const {
  const Cell& cell = unread_.front();
  return !unread_starts_row_ && cell.qualifier() == qualifier_ && cell.family() == family_->name;
}

const Cell* CellScan::TakeTwin() {
  if (!Fill() || destination_.CellTime(unread_.front().timestamp()) != timestamp_ ||
      !ColumnGoesOn()) {
    return nullptr;
  }
  if (!merge_versions_) {
    status_ = FailedPrecondition(
        "the destination keeps whole milliseconds, so two versions would become one at %s; allow "
        "that with merge_versions (--merge-versions), which keeps the newest, or folds aggregates",
        Describe());
    return nullptr;
  }
  ++merged_;
  const Cell* twin = &unread_.front();
  unread_ = unread_.subspan(1);
  return twin;
}

}  // namespace widetable::internal
