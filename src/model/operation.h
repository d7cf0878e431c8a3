// The operations inside a Mutation or a RowUpdate.
#ifndef WIDETABLE_MODEL_OPERATION_H_
#define WIDETABLE_MODEL_OPERATION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "model/table_rules.h"
#include "model/time.h"

namespace widetable::internal {

// A view of one operation, as the caller gave it.
struct Operation {
  enum class Kind : uint8_t {
    kSet,
    kAggregate,  // AddToCell and MergeToCell: input and state are alike.
    kDeleteColumn,
    kDeleteFamily,
    kDeleteRow,
    kIncrement,
    kAppend,
  };

  Kind kind = Kind::kSet;
  std::string_view family = {};
  std::string_view qualifier = {};
  std::string_view value = {};
  // A cell's timestamp is in `start`.
  TimeRange times = {};
  // Set by ReadOperations.
  const FamilyRules* rules = nullptr;
  uint32_t position = 0;
};

// Replaces `operations` with those in `encoded`, and checks them against the limits and the table.
absl::Status ReadOperations(std::string_view encoded, const TableRules& table,
                            std::vector<Operation>& operations);

}  // namespace widetable::internal

#endif  // WIDETABLE_MODEL_OPERATION_H_
