#include "widetable/row.h"

#include <algorithm>
#include <new>
#include <utility>

#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/row_builder.h"
#include "widetable/encoding.h"

namespace widetable {
namespace {

template <class T>
absl::StatusOr<T> FindDecoded(const Row& row, std::string_view family, std::string_view qualifier,
                              absl::StatusOr<T> (*decode)(std::string_view)) {
  const std::optional<std::string_view> bytes = row.Find(family, qualifier);
  if (!bytes)
    return internal::NotFound("the row has no value in %s:%s", family, internal::Quote(qualifier));
  absl::StatusOr<T> value = decode(*bytes);
  if (value.ok()) return value;
  return internal::Explain(internal::Sprintf("%s:%s", family, internal::Quote(qualifier)),
                           value.status());
}

}  // namespace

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
  if (versions.empty() || versions.front().is_null()) return std::nullopt;
  return versions.front().value();
}

absl::StatusOr<std::int64_t> Row::FindInt64(std::string_view family,
                                            std::string_view qualifier) const {
  return FindDecoded(*this, family, qualifier, DecodeInt64);
}

absl::StatusOr<double> Row::FindDouble(std::string_view family, std::string_view qualifier) const {
  return FindDecoded(*this, family, qualifier, DecodeDouble);
}

absl::StatusOr<Timestamp> Row::FindTime(std::string_view family, std::string_view qualifier) const {
  return FindDecoded(*this, family, qualifier, DecodeTime);
}

absl::StatusOr<std::vector<float>> Row::FindFloats(std::string_view family,
                                                   std::string_view qualifier) const {
  return FindDecoded(*this, family, qualifier, DecodeFloats);
}

std::span<const Cell> Row::Versions(std::string_view family, std::string_view qualifier) const {
  const auto found = std::ranges::equal_range(
      cells(), std::pair(family, qualifier), {},
      [](const Cell& cell) { return std::pair(cell.family(), cell.qualifier()); });
  return {found.begin(), found.end()};
}

}  // namespace widetable
