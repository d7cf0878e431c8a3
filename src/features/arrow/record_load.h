// Writes the records of an input to a table.
#ifndef WIDETABLE_FEATURES_ARROW_RECORD_LOAD_H_
#define WIDETABLE_FEATURES_ARROW_RECORD_LOAD_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "features/arrow/record_input.h"
#include "features/arrow/record_keys.h"
#include "widetable/arrow.h"

namespace widetable::internal {

// What the current record writes.
struct RecordWrite {
  Mutation mutation;
  // With the key, this says which records would replace each other. Absent if none would.
  std::optional<std::string> place;
};

// `fill` is given an empty mutation and an empty place. `declare` is called once, as late as
// it can be before a record becomes visible, so that bad input leaves no types behind.
absl::Status LoadRecords(const Table& table, RecordInput& input, RecordKeys& keys,
                         absl::FunctionRef<absl::Status(RecordWrite&)> fill,
                         absl::FunctionRef<absl::Status()> declare, bool allow_repeats,
                         const std::function<absl::Status(std::uint64_t)>& on_progress);

// The current record's value in `column`, as the timestamp of a cell. It is absent for a null.
absl::StatusOr<std::optional<Timestamp>> ReadCellTime(RecordInput& input,
                                                      RecordInput::Column column);

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_ARROW_RECORD_LOAD_H_
