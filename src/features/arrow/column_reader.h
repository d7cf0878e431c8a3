// Reads the values of one column of another program's batches, in whichever of Arrow's layouts.
#ifndef WIDETABLE_FEATURES_ARROW_COLUMN_READER_H_
#define WIDETABLE_FEATURES_ARROW_COLUMN_READER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "widetable/arrow_abi.h"
#include "widetable/schema.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// An error says what is wrong with the type or the value. The caller adds the column and the row.
class ColumnReader {
 public:
  // A value that is not null: its index in the buffers of the array, or of its dictionary.
  using Slot = std::int64_t;

  static absl::StatusOr<ColumnReader> For(const ArrowSchema& field);

  // The type that holds its values. Absent for Arrow's null type, which has none.
  std::optional<ValueType> type() const { return type_; }
  // Whether some of its values could be stored as `target` without a change of meaning.
  bool ConvertsTo(ValueType target) const;

  // `array` must last for the calls that follow.
  void Bind(const ArrowArray& array) { array_ = &array; }
  // Absent for a null.
  std::optional<Slot> Find(std::int64_t index) const;

  // Each of these needs ConvertsTo for its type. They fail rather than round.
  absl::StatusOr<std::int64_t> Integer(Slot slot) const;
  absl::StatusOr<Timestamp> Time(Slot slot) const;
  // The exception, which rounds nanoseconds down.
  absl::StatusOr<Timestamp> TimeAtOrBefore(Slot slot) const;
  std::string_view Bytes(Slot slot) const;
  // The bytes to store for `target`. They last until the next call.
  absl::StatusOr<std::string_view> Stored(Slot slot, ValueType target);

 private:
  const ArrowArray& values() const { return index_format_ != 0 ? *array_->dictionary : *array_; }
  absl::StatusOr<double> Real(Slot slot) const;
  absl::StatusOr<std::string_view> Floats(Slot slot);
  absl::StatusOr<std::string_view> NumberText(Slot slot);

  std::optional<ValueType> type_;
  // Arrow's letter for the values, or for the integers under a time. 'v' stands for both kinds of
  // view. For a list it is that of its offsets, or 'w' if it has a fixed size.
  char format_ = 'n';
  char index_format_ = 0;   // Of a dictionary's indexes.
  char item_format_ = 0;    // Of a list's items.
  std::int64_t width_ = 0;  // Of a fixed size, in bytes or items.
  // A time's unit in microseconds, or 0 for nanoseconds.
  std::int64_t unit_micros_ = 1;
  const ArrowArray* array_ = nullptr;
  std::string scratch_;
  char word_[sizeof(std::int64_t)] = {};
};

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_ARROW_COLUMN_READER_H_
