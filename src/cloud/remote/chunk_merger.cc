#include "cloud/remote/chunk_merger.h"

#include <algorithm>

#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "common/model/time.h"
#include "widetable/limits.h"

namespace widetable::remote {
namespace {

constexpr size_t kMaxLabelBytes = 15;

absl::Status Malformed(std::string_view fault) {
  return absl::InternalError(internal::Sprintf("the server sent malformed rows: %s", fault));
}

// Whether it has anything that only a cell's first chunk may have.
bool BeginsCell(const ChunkMerger::Chunk& chunk) {
  return !chunk.row_key().empty() || chunk.has_family_name() || chunk.has_qualifier() ||
         chunk.timestamp_micros() != 0 || chunk.labels_size() > 0;
}

}  // namespace

absl::Status ChunkMerger::Add(const Chunk& chunk) {
  if (chunk.reset_row()) return Reset(chunk);
  if (state_ == State::kBetweenRows) WT_RETURN_IF_ERROR(StartRow(chunk));
  if (state_ == State::kBetweenCells) {
    WT_RETURN_IF_ERROR(StartCell(chunk));
  } else if (BeginsCell(chunk)) {
    return Malformed("a cell begins inside a value");
  }
  WT_RETURN_IF_ERROR(AddToValue(chunk));
  state_ = chunk.value_size() > 0 ? State::kInsideValue : State::kBetweenCells;
  if (!chunk.commit_row()) return absl::OkStatus();
  if (state_ == State::kInsideValue) return Malformed("a row ends inside a value");
  Commit();
  return absl::OkStatus();
}

absl::Status ChunkMerger::Reset(const Chunk& chunk) {
  if (state_ == State::kBetweenRows) return Malformed("a row is reset before it begins");
  if (BeginsCell(chunk) || !chunk.value().empty() || chunk.value_size() != 0) {
    return Malformed("the reset of a row carries data");
  }
  DropRow();
  return absl::OkStatus();
}

absl::Status ChunkMerger::StartRow(const Chunk& chunk) {
  if (chunk.row_key().empty()) return Malformed("a row has no key");
  if (!chunk.has_family_name()) return Malformed("a row begins without a family");
  if (!IsAhead(chunk.row_key())) {
    return Malformed("row " + internal::Quote(chunk.row_key()) + " is repeated or out of order");
  }
  key_ = chunk.row_key();
  bytes_.clear();
  cells_.clear();
  row_bytes_ = cells_taken_ = 0;
  state_ = State::kBetweenCells;
  return absl::OkStatus();
}

absl::Status ChunkMerger::StartCell(const Chunk& chunk) {
  if (!chunk.row_key().empty() && chunk.row_key() != key_) {
    return Malformed("a row begins inside another");
  }
  if (chunk.has_family_name() && !chunk.has_qualifier()) {
    return Malformed("a family begins without a qualifier");
  }
  if (chunk.labels_size() > 1) return Malformed("a cell has several labels");
  HeldCell cell = cells_.empty() ? HeldCell() : cells_.back();
  if (chunk.has_family_name()) cell.family = Hold(chunk.family_name().value());
  if (chunk.has_qualifier()) cell.qualifier = Hold(chunk.qualifier().value());
  cell.label = chunk.labels_size() > 0 ? Hold(chunk.labels(0)) : Text();
  cell.value = {.offset = bytes_.size()};
  cell.timestamp = internal::FromMicros(chunk.timestamp_micros());
  if (cell.family.size > kMaxFamilyNameBytes || cell.qualifier.size > kMaxQualifierBytes ||
      cell.label.size > kMaxLabelBytes || cell.timestamp < internal::kFirstTime) {
    return Malformed("a cell's family, qualifier, label or timestamp is past the limits");
  }
  cells_.push_back(cell);
  row_bytes_ += cell.family.size + cell.qualifier.size;
  return absl::OkStatus();
}

absl::Status ChunkMerger::AddToValue(const Chunk& chunk) {
  Text& value = cells_.back().value;
  value.size += chunk.value().size();
  row_bytes_ += chunk.value().size();
  if (chunk.value_size() < 0 || value.size > kMaxValueBytes) {
    return Malformed("a value's size is past the limits");
  }
  if (row_bytes_ > kMaxRowBytes && !piece_bytes_) {
    return internal::FailedPrecondition(
        "row %s has more than %d bytes to return (kMaxRowBytes); read it with a filter",
        internal::Quote(key_), kMaxRowBytes);
  }
  bytes_ += chunk.value();
  return absl::OkStatus();
}

void ChunkMerger::Commit() {
  const auto before = [this](const HeldCell& a, const HeldCell& b) {
    if (const int order = View(a.family).compare(View(b.family))) return order < 0;
    if (const int order = View(a.qualifier).compare(View(b.qualifier))) return order < 0;
    return a.timestamp > b.timestamp;
  };
  if (!std::ranges::is_sorted(cells_, before)) std::ranges::sort(cells_, before);
  position_ = key_;
  state_ = State::kCommitted;
}

void ChunkMerger::TakeRow(Row& row) {
  builder_.Start(row, key_);
  while (cells_taken_ < cells_.size() && builder_.cell_bytes() < piece_bytes_.value_or(SIZE_MAX)) {
    const HeldCell& cell = cells_[cells_taken_++];
    builder_.Add(
        {.family = View(cell.family), .qualifier = View(cell.qualifier), .time = cell.timestamp},
        View(cell.value), View(cell.label));
  }
  if (cells_taken_ < cells_.size()) {
    builder_.SetContinues();
  } else {
    state_ = State::kBetweenRows;
  }
}

absl::Status ChunkMerger::CheckEnd() const {
  return state_ == State::kBetweenRows ? absl::OkStatus() : Malformed("they end inside a row");
}

bool ChunkMerger::SkipTo(std::string_view key) {
  if (key.empty() || state_ != State::kBetweenRows || !IsAhead(key)) return false;
  position_ = key;
  return true;
}

ChunkMerger::Text ChunkMerger::Hold(std::string_view bytes) {
  const Text text = {bytes_.size(), bytes.size()};
  bytes_ += bytes;
  return text;
}

}  // namespace widetable::remote
