#ifndef WIDETABLE_ROW_H_
#define WIDETABLE_ROW_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/status/statusor.h"
#include "widetable/encoding.h"
#include "widetable/timestamp.h"

namespace widetable {

namespace internal {
class RowBuilder;
}  // namespace internal

// One version of one column. It is a view: it and its bytes last until the Row that it came from is
// destroyed, assigned to or, in a RowReader, advanced.
class Cell {
 public:
  std::string_view family() const { return {family_, family_size_}; }
  std::string_view qualifier() const { return {qualifier_, qualifier_size_}; }
  Timestamp timestamp() const { return timestamp_; }
  std::string_view value() const { return {value_, value_size_}; }
  // See Mutation::SetNull.
  bool is_null() const { return value() == kNullValue; }
  // From Filter::Label; otherwise empty.
  std::string_view label() const { return {value_ + value_size_, label_size_}; }

 private:
  friend class internal::RowBuilder;
  Cell() = default;

  const char* family_ = nullptr;
  const char* qualifier_ = nullptr;
  const char* value_ = nullptr;
  Timestamp timestamp_;
  std::uint32_t value_size_ = 0;
  std::uint16_t qualifier_size_ = 0;
  std::uint8_t family_size_ = 0;
  std::uint8_t label_size_ = 0;
};

// The result of reading a row. It owns its bytes, and may outlive the database. Like a std::string,
// it may be read by many threads while none changes it.
//
// Its functions return views of it, so name the Row first:
// `for (const Cell& cell : table.ReadRow(key)->cells())` reads a Row that was destroyed.
class Row {
 public:
  Row() = default;
  Row(const Row& other);
  Row& operator=(const Row& other);
  Row(Row&& other) noexcept;
  Row& operator=(Row&& other) noexcept;
  ~Row();

  // Empty if the row is.
  std::string_view key() const ABSL_ATTRIBUTE_LIFETIME_BOUND { return {bytes_, key_size_}; }

  // Sorted by family, then by qualifier, then newest first.
  std::span<const Cell> cells() const ABSL_ATTRIBUTE_LIFETIME_BOUND {
    return {cells_, cell_count_};
  }

  // True if there is no such row, or the filter left nothing of it.
  bool empty() const { return cell_count_ == 0; }

  // The value of the column's newest cell in this Row, unless there is none or it is null.
  std::optional<std::string_view> Find(std::string_view family, std::string_view qualifier) const
      ABSL_ATTRIBUTE_LIFETIME_BOUND;

  // That value, decoded as in encoding.h. NotFound if there is none, and InvalidArgument if it has
  // the wrong length.
  absl::StatusOr<std::int64_t> FindInt64(std::string_view family, std::string_view qualifier) const;
  absl::StatusOr<double> FindDouble(std::string_view family, std::string_view qualifier) const;
  absl::StatusOr<Timestamp> FindTime(std::string_view family, std::string_view qualifier) const;
  absl::StatusOr<std::vector<float>> FindFloats(std::string_view family,
                                                std::string_view qualifier) const;

  // The column's cells in this Row, newest first, nulls included.
  std::span<const Cell> Versions(std::string_view family,
                                 std::string_view qualifier) const ABSL_ATTRIBUTE_LIFETIME_BOUND;

  // True if this is a piece of a row, and the next piece follows (ScanOptions::piece_bytes).
  bool continues() const { return continues_; }

 private:
  friend class internal::RowBuilder;

  void Swap(Row& other) noexcept;

  // One allocation: room for cells at `cells_`, then room for the key and their bytes at `bytes_`.
  // A large value may lie elsewhere, and is then shared through a reference count.
  Cell* cells_ = nullptr;
  char* bytes_ = nullptr;
  std::size_t cell_count_ = 0;
  std::size_t cell_capacity_ = 0;
  std::size_t byte_count_ = 0;
  std::size_t byte_capacity_ = 0;
  std::size_t key_size_ = 0;
  bool continues_ = false;
  bool shares_values_ = false;
};

}  // namespace widetable

#endif  // WIDETABLE_ROW_H_
