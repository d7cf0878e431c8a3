#include "widetable/row.h"

#include <algorithm>
#include <new>
#include <utility>

#include "common/model/row_builder.h"

namespace widetable {

Row::Row(const Row& other) { internal::RowBuilder::Copy(other, *this); }

Row& Row::operator=(const Row& other) {
  Row copy(other);
  Swap(copy);
  return *this;
}

Row::Row(Row&& other) noexcept { Swap(other); }

Row& Row::operator=(Row&& other) noexcept {
  Row taken(std::move(other));
  Swap(taken);
  return *this;
}

Row::~Row() {
  if (cells_ == nullptr) return;
  if (shares_values_) internal::RowBuilder::ReleaseValues(*this);
  ::operator delete(cells_);
}

void Row::Swap(Row& other) noexcept {
  std::swap(cells_, other.cells_);
  std::swap(bytes_, other.bytes_);
  std::swap(cell_count_, other.cell_count_);
  std::swap(cell_capacity_, other.cell_capacity_);
  std::swap(byte_count_, other.byte_count_);
  std::swap(byte_capacity_, other.byte_capacity_);
  std::swap(key_size_, other.key_size_);
  std::swap(continues_, other.continues_);
  std::swap(shares_values_, other.shares_values_);
}

std::optional<std::string_view> Row::Find(std::string_view family,
                                          std::string_view qualifier) const {
  const std::span<const Cell> versions = Versions(family, qualifier);
  if (versions.empty()) return std::nullopt;
  return versions.front().value();
}

std::span<const Cell> Row::Versions(std::string_view family, std::string_view qualifier) const {
  const auto found = std::ranges::equal_range(
      cells(), std::pair(family, qualifier), {},
      [](const Cell& cell) { return std::pair(cell.family(), cell.qualifier()); });
  return {found.begin(), found.end()};
}

}  // namespace widetable
