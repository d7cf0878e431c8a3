#include "common/model/row_builder.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <new>
#include <utility>

#include "common/base/coding.h"
#include "widetable/limits.h"

namespace widetable::internal {

void RowBuilder::Start(Row& row, std::string_view key) {
  if (row.shares_values_) ReleaseValues(row);
  row_ = &row;
  key_ = key;
  cell_bytes_ = layout_size_ = 0;
  row.cell_count_ = row.byte_count_ = row.key_size_ = 0;
  row.continues_ = false;
}

void RowBuilder::Add(const EntryKey& cell, std::string_view value, std::string_view label) {
  constexpr size_t kFirstCells = 8;
  constexpr size_t kFirstBytes = 384;
  Row& row = *row_;
  const size_t size = cell.family.size() + cell.qualifier.size() + value.size();
  const size_t needed = row.byte_count_ + size + label.size() + (row.empty() ? key_.size() : 0);
  const bool cells_full = row.cell_count_ == row.cell_capacity_;
  if (cells_full || needed > row.byte_capacity_) {
    Relocate(row, row, std::max(kFirstCells, row.cell_capacity_ * (cells_full ? 2 : 1)),
             std::max({kFirstBytes, row.byte_capacity_, needed, 2 * row.byte_count_}));
  }
  const auto store = [&row](std::string_view bytes) {
    char* start = row.bytes_ + row.byte_count_;
    row.byte_count_ = StoreBytes(start, bytes) - row.bytes_;
    return start;
  };
  const Cell* previous = row.empty() ? nullptr : &row.cells_[row.cell_count_ - 1];
  if (previous == nullptr) {
    store(key_);
    row.key_size_ = key_.size();
  }
  Cell& added = *new (row.cells_ + row.cell_count_++) Cell;
  const bool same_family =
      previous != nullptr && CompareNames(previous->family(), cell.family) == 0;
  const bool same_column = same_family && CompareNames(previous->qualifier(), cell.qualifier) == 0;
  added.family_ = same_family ? previous->family_ : store(cell.family);
  added.qualifier_ = same_column ? previous->qualifier_ : store(cell.qualifier);
  added.value_ = store(value);
  store(label);
  added.timestamp_ = cell.time;
  added.family_size_ = static_cast<uint8_t>(cell.family.size());
  added.qualifier_size_ = static_cast<uint16_t>(cell.qualifier.size());
  added.value_size_ = static_cast<uint32_t>(value.size());
  added.label_size_ = static_cast<uint8_t>(label.size());
  cell_bytes_ += size;
}

void RowBuilder::Share(size_t position, Cached<LargeValue> value) {
  Cell& cell = row_->cells_[position];
  const std::string_view bytes = std::move(value).Leak()->bytes();
  cell.value_ = bytes.data();
  cell.value_size_ = static_cast<uint32_t>(bytes.size());
  row_->shares_values_ = true;
  cell_bytes_ += bytes.size();
}

void RowBuilder::Reserve(size_t cells, size_t bytes) {
  Row& row = *row_;
  cells += row.cell_count_;
  bytes += row.byte_count_ + key_.size() - row.key_size_;
  const auto grown = [](size_t needed, size_t capacity) {
    return needed <= capacity ? capacity : std::max(needed, 2 * capacity);
  };
  if (cells > row.cell_capacity_ || bytes > row.byte_capacity_) {
    Relocate(row, row, grown(cells, row.cell_capacity_), grown(bytes, row.byte_capacity_));
  }
  if (row.key_size_ > 0) return;
  Store(key_);
  row.key_size_ = key_.size();
}

bool RowBuilder::AssignPlain(Row& row, std::string_view key, const Fragment& fragment,
                             const ColumnSet* columns) {
  const std::string_view layout = fragment.layout;
  const size_t bytes = key.size() + fragment.size();
  const bool same_layout = row_ == &row && layout_size_ > 0 && row.key_size_ == key.size() &&
                           bytes <= row.byte_capacity_ &&
                           std::string_view(row.bytes_ + key.size(), layout_size_) == layout;
  if (!same_layout) {
    Start(row, key);
    uint64_t cells = fragment.columns();
    if (cells == 0 || cells > layout.size()) return false;
    if (columns != nullptr) cells = std::min(cells, columns->most_columns());
    if (cells > row.cell_capacity_ || bytes > row.byte_capacity_) {
      Relocate(row, row, std::max<size_t>(cells, row.cell_capacity_),
               std::max(bytes + bytes / 4, row.byte_capacity_));
    }
    row.key_size_ = key.size();
    StoreBytes(row.bytes_ + key.size(), layout);
    if (!ReadLayout(row, {row.bytes_ + key.size(), layout.size()}, columns)) return false;
    layout_size_ = layout.size();
  }
  StoreBytes(row.bytes_, key);
  char* data = row.bytes_ + key.size() + layout.size();
  StoreBytes(data, fragment.data);
  row.byte_count_ = bytes;

  // Parse the original data and not the copy, because loads from memory that was just written stall
  // until the stores complete.
  ByteReader in(fragment.data);
  uint64_t heads = 0;
  const auto read = [&](Cell& cell) {
    const uint64_t head = in.Varint();
    const std::string_view value = in.Bytes(head >> 1);
    heads |= head;
    cell.value_ = data + (value.data() - fragment.data.data());
    cell.value_size_ = static_cast<uint32_t>(value.size());
    cell.timestamp_ = fragment.base;
  };
  if (columns == nullptr) {
    for (Cell& cell : std::span(row.cells_, row.cell_count_)) read(cell);
    return in.done() && (heads & kListedColumn) == 0;
  }
  const uint32_t* gap = gaps_.data();
  for (Cell& cell : std::span(row.cells_, row.cell_count_)) {
    for (uint32_t unwanted = *gap++; unwanted > 0; --unwanted) in.Bytes(in.Varint() >> 1);
    read(cell);
  }
  return in.ok() && (heads & kListedColumn) == 0;
}

bool RowBuilder::ReadLayout(Row& row, std::string_view layout, const ColumnSet* columns) {
  if (const LayoutMatch* match = columns != nullptr ? columns->memo().Find(layout) : nullptr) {
    UseMatch(row, layout.data(), *match);
    return true;
  }
  ByteReader in(layout);
  const uint64_t total = in.Varint();
  ColumnSet::Walker wanted(columns);
  gaps_.clear();
  std::string_view family;
  size_t count = 0;
  uint32_t gap = 0;
  while (!in.empty() && !wanted.ended()) {
    const uint64_t item = in.Varint();
    const std::string_view name = in.Bytes(item >> 1);
    if ((item & kFamilyItem) != 0) {
      family = name;
      in.Bytes(1);
      if (family.size() > kMaxFamilyNameBytes) return false;
      wanted.EnterFamily(family);
      continue;
    }
    if (columns != nullptr) {
      ++gap;
      if (!wanted.Contains(name)) continue;
      gaps_.push_back(std::exchange(gap, 0) - 1);
    }
    if (count == row.cell_capacity_ || name.size() > kMaxQualifierBytes || family.empty())
      return false;
    Cell& cell = *new (row.cells_ + count++) Cell;
    cell.family_ = family.data();
    cell.family_size_ = static_cast<uint8_t>(family.size());
    cell.qualifier_ = name.data();
    cell.qualifier_size_ = static_cast<uint16_t>(name.size());
  }
  row.cell_count_ = count;
  if (!in.ok()) return false;
  if (columns != nullptr && count <= total && columns->memo().Wants())
    columns->memo().Keep(MatchOf(row, layout));
  return columns != nullptr || count == total;
}

void RowBuilder::UseMatch(Row& row, const char* layout, const LayoutMatch& match) {
  row.cell_count_ = 0;
  for (const LayoutMatch::Column& column : match.columns) {
    Cell& cell = *new (row.cells_ + row.cell_count_++) Cell;
    cell.family_ = layout + column.family;
    cell.family_size_ = column.family_size;
    cell.qualifier_ = layout + column.qualifier;
    cell.qualifier_size_ = column.qualifier_size;
  }
  gaps_.assign(match.gaps.begin(), match.gaps.end());
}

std::unique_ptr<LayoutMatch> RowBuilder::MatchOf(const Row& row, std::string_view layout) const {
  auto match = std::make_unique<LayoutMatch>();
  match->layout = layout;
  for (const Cell& cell : row.cells()) {
    match->columns.push_back({static_cast<uint32_t>(cell.family_ - layout.data()),
                              static_cast<uint32_t>(cell.qualifier_ - layout.data()),
                              cell.qualifier_size_, cell.family_size_});
  }
  match->gaps.assign(gaps_.begin(), gaps_.end());
  return match;
}

bool RowBuilder::IsShared(const Row& row, const Cell& cell) {
  return row.shares_values_ &&
         (std::less()(cell.value_, static_cast<const char*>(row.bytes_)) ||
          std::greater()(cell.value_, static_cast<const char*>(row.bytes_ + row.byte_count_)));
}

void RowBuilder::ReleaseValues(Row& row) {
  for (const Cell& cell : row.cells()) {
    if (IsShared(row, cell)) Cached<LargeValue>::Adopt(LargeValue::Holding(cell.value_));
  }
  row.shares_values_ = false;
}

void RowBuilder::Copy(const Row& from, Row& to) {
  if (!from.empty()) Relocate(from, to, from.cell_count_, from.byte_count_);
}

void RowBuilder::Relocate(const Row& from, Row& to, size_t cells, size_t bytes) {
  Row moved;
  moved.cells_ = static_cast<Cell*>(::operator new(cells * sizeof(Cell) + bytes));
  moved.bytes_ = reinterpret_cast<char*>(moved.cells_ + cells);
  moved.cell_capacity_ = cells;
  moved.byte_capacity_ = bytes;
  moved.cell_count_ = from.cell_count_;
  moved.byte_count_ = from.byte_count_;
  moved.key_size_ = from.key_size_;
  moved.continues_ = from.continues_;
  moved.shares_values_ = from.shares_values_;
  StoreBytes(moved.bytes_, {from.bytes_, from.byte_count_});
  for (size_t i = 0; i < from.cell_count_; ++i) {
    Cell& cell = *new (moved.cells_ + i) Cell(from.cells_[i]);
    cell.family_ = moved.bytes_ + (cell.family_ - from.bytes_);
    cell.qualifier_ = moved.bytes_ + (cell.qualifier_ - from.bytes_);
    if (IsShared(from, from.cells_[i])) {
      Cached<LargeValue>::Copy(LargeValue::Holding(cell.value_)).Leak();
    } else {
      cell.value_ = moved.bytes_ + (cell.value_ - from.bytes_);
    }
  }
  to.Swap(moved);
}

}  // namespace widetable::internal
