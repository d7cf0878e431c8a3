#ifndef WIDETABLE_MUTATION_H_
#define WIDETABLE_MUTATION_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/attributes.h"
#include "widetable/encoding.h"
#include "widetable/internal/floating_point.h"
#include "widetable/timestamp.h"

namespace widetable {

namespace internal {
struct Access;
}  // namespace internal

// A view of one operation in a Mutation or a RowUpdate, valid until that is changed or destroyed.
struct RowOperation {
  // Named after the functions that add them.
  enum class Kind : std::uint8_t {
    kSet,
    kAddToCell,  // AddToCell or MergeToCell, which do the same.
    kDeleteColumn,
    kDeleteFamily,
    kDeleteRow,
    kIncrement,
    kAppend,
  };

  Kind kind = Kind::kSet;
  std::string_view family = {};
  std::string_view qualifier = {};
  // The value, state or suffix. An input or an amount is an 8-byte integer (encoding.h).
  std::string_view value = {};
  // For kSet and kAddToCell.
  std::optional<Timestamp> timestamp = std::nullopt;
  // For kDeleteColumn.
  TimeRange range = {};
};

// Operations on one row. They apply in order, and all or none. A Mutation owns its bytes, and is
// checked against the table when it is applied.
//
//   table.Apply("dev-42", Mutation().DeleteFamily("state").Set("state", "firmware", "1.5"));
//
// A delete removes what was written before it. It never hides a later write, whatever the
// timestamps.
class Mutation {
 public:
  // Writes a cell, replacing one that has the same timestamp. Without a timestamp the cell takes
  // its commit's time. Not for aggregate families.
  Mutation& Set(std::string_view family, std::string_view qualifier, std::string_view value,
                std::optional<Timestamp> timestamp = std::nullopt) &;
  Mutation Set(std::string_view family, std::string_view qualifier, std::string_view value,
               std::optional<Timestamp> timestamp = std::nullopt) && {
    return std::move(Set(family, qualifier, value, timestamp));
  }

  // As Set, for a value in the bytes of encoding.h.
  Mutation& SetInt64(std::string_view family, std::string_view qualifier, std::int64_t number,
                     std::optional<Timestamp> timestamp = std::nullopt) & {
    return Set(family, qualifier, EncodeInt64(number), timestamp);
  }
  Mutation SetInt64(std::string_view family, std::string_view qualifier, std::int64_t number,
                    std::optional<Timestamp> timestamp = std::nullopt) && {
    return std::move(SetInt64(family, qualifier, number, timestamp));
  }
  void SetInt64(std::string_view family, std::string_view qualifier,
                const internal::FloatingPoint auto& number,
                std::optional<Timestamp> timestamp = std::nullopt) = delete;
  Mutation& SetDouble(std::string_view family, std::string_view qualifier, double number,
                      std::optional<Timestamp> timestamp = std::nullopt) & {
    return Set(family, qualifier, EncodeDouble(number), timestamp);
  }
  Mutation SetDouble(std::string_view family, std::string_view qualifier, double number,
                     std::optional<Timestamp> timestamp = std::nullopt) && {
    return std::move(SetDouble(family, qualifier, number, timestamp));
  }
  Mutation& SetTime(std::string_view family, std::string_view qualifier, Timestamp time,
                    std::optional<Timestamp> timestamp = std::nullopt) & {
    return Set(family, qualifier, EncodeTime(time), timestamp);
  }
  Mutation SetTime(std::string_view family, std::string_view qualifier, Timestamp time,
                   std::optional<Timestamp> timestamp = std::nullopt) && {
    return std::move(SetTime(family, qualifier, time, timestamp));
  }
  Mutation& SetFloats(std::string_view family, std::string_view qualifier,
                      std::span<const float> numbers,
                      std::optional<Timestamp> timestamp = std::nullopt) & {
    return Set(family, qualifier, EncodeFloats(numbers), timestamp);
  }
  Mutation SetFloats(std::string_view family, std::string_view qualifier,
                     std::span<const float> numbers,
                     std::optional<Timestamp> timestamp = std::nullopt) && {
    return std::move(SetFloats(family, qualifier, numbers, timestamp));
  }

  // As Set, for a null: a version which says that the column has no value. Unlike a delete, it
  // keeps the older versions for reads of the past.
  Mutation& SetNull(std::string_view family, std::string_view qualifier,
                    std::optional<Timestamp> timestamp = std::nullopt) & {
    return Set(family, qualifier, kNullValue, timestamp);
  }
  Mutation SetNull(std::string_view family, std::string_view qualifier,
                   std::optional<Timestamp> timestamp = std::nullopt) && {
    return std::move(SetNull(family, qualifier, timestamp));
  }

  // Folds `input` into a cell of an aggregate family, without reading it. Each timestamp is an
  // accumulator of its own, and a delete resets it.
  Mutation& AddToCell(std::string_view family, std::string_view qualifier, std::int64_t input,
                      Timestamp timestamp) &;
  Mutation AddToCell(std::string_view family, std::string_view qualifier, std::int64_t input,
                     Timestamp timestamp) && {
    return std::move(AddToCell(family, qualifier, input, timestamp));
  }
  void AddToCell(std::string_view family, std::string_view qualifier,
                 const internal::FloatingPoint auto& input, Timestamp timestamp) = delete;

  // As AddToCell, for `state`: the value of another cell with the same aggregation. In every
  // aggregate family, 8 bytes are the same as AddToCell of that integer. So MergeToCell repeats any
  // RowOperation of the kind kAddToCell.
  Mutation& MergeToCell(std::string_view family, std::string_view qualifier, std::string_view state,
                        Timestamp timestamp) &;
  Mutation MergeToCell(std::string_view family, std::string_view qualifier, std::string_view state,
                       Timestamp timestamp) && {
    return std::move(MergeToCell(family, qualifier, state, timestamp));
  }

  // Deletes the column's versions in `range`: by default, all of them.
  Mutation& DeleteColumn(std::string_view family, std::string_view qualifier,
                         const TimeRange& range = {}) &;
  Mutation DeleteColumn(std::string_view family, std::string_view qualifier,
                        const TimeRange& range = {}) && {
    return std::move(DeleteColumn(family, qualifier, range));
  }

  // Deletes the row's cells in `family`.
  Mutation& DeleteFamily(std::string_view family) &;
  Mutation DeleteFamily(std::string_view family) && { return std::move(DeleteFamily(family)); }

  // Deletes all of the row's cells.
  Mutation& DeleteRow() &;
  Mutation DeleteRow() && { return std::move(DeleteRow()); }

  // In the order that they were added.
  std::vector<RowOperation> operations() const ABSL_ATTRIBUTE_LIFETIME_BOUND;
  bool empty() const { return operations_.empty(); }
  // Removes the operations and keeps their memory, for use in a loop.
  void Clear() { operations_.clear(); }

 private:
  friend struct internal::Access;

  std::string operations_;
};

// An entry of Table::BulkApply.
struct RowMutation {
  std::string key = {};
  Mutation mutation = {};
};

// The mutations that Table::CheckAndMutate chooses between. One of them may be empty.
struct Branches {
  Mutation if_true = {};
  Mutation if_false = {};
};

// The rules of Table::ReadModifyWrite. They apply in order, each to the newest cell of its column,
// and all or none. Not for aggregate families. A RowUpdate owns its bytes.
class RowUpdate {
 public:
  // Adds `amount` to an 8-byte integer (encoding.h), wrapping around. No cell, or a null, counts as
  // 0; a value of another length is FailedPrecondition.
  RowUpdate& Increment(std::string_view family, std::string_view qualifier, std::int64_t amount) &;
  RowUpdate Increment(std::string_view family, std::string_view qualifier, std::int64_t amount) && {
    return std::move(Increment(family, qualifier, amount));
  }
  void Increment(std::string_view family, std::string_view qualifier,
                 const internal::FloatingPoint auto& amount) = delete;

  // Adds `suffix` to the end of the value. No cell, or a null, counts as an empty value.
  RowUpdate& Append(std::string_view family, std::string_view qualifier, std::string_view suffix) &;
  RowUpdate Append(std::string_view family, std::string_view qualifier,
                   std::string_view suffix) && {
    return std::move(Append(family, qualifier, suffix));
  }

  // In the order that they were added.
  std::vector<RowOperation> operations() const ABSL_ATTRIBUTE_LIFETIME_BOUND;
  bool empty() const { return operations_.empty(); }

 private:
  friend struct internal::Access;

  std::string operations_;
};

}  // namespace widetable

#endif  // WIDETABLE_MUTATION_H_
