// The cells that say that a column became null at their time. Without them, a record's null would
// let the value of an older record show through.
#ifndef WIDETABLE_FEATURES_ARROW_NULL_MARKS_H_
#define WIDETABLE_FEATURES_ARROW_NULL_MARKS_H_

#include <string_view>

#include "widetable/row.h"

namespace widetable::internal {

// A mark's values. They are stored, so they never change. Eight digits fit every ValueType, and so
// a family's declared type cannot refuse them.
//
// The writer of a null deletes the cell that has the same time. Such a cell is therefore the later
// write, and wins.
inline constexpr std::string_view kMarkNull = "10000000";
// An ingest cannot make that delete in a family that counts versions. There every value gets a
// mark, and the mark settles a tie.
inline constexpr std::string_view kMarkNullOverTie = "20000000";
inline constexpr std::string_view kMarkNotNull = "30000000";

// Both are the newest of their columns.
inline bool MarkHides(const Cell& mark, const Cell& cell) {
  if (mark.value() == kMarkNull) return mark.timestamp() > cell.timestamp();
  return mark.value() == kMarkNullOverTie && mark.timestamp() >= cell.timestamp();
}

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_ARROW_NULL_MARKS_H_
