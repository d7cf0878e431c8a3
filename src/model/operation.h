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
#include "widetable/mutation.h"

namespace widetable::internal {

// A view of one operation, as the caller gave it.
struct Operation {
  using Kind = RowOperation::Kind;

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

// Replaces `mutation` with the one whose operations were `encoded`, giving `cell_time` to each Set
// that has no timestamp. False if they are malformed.
bool RestoreMutation(std::string_view encoded, Timestamp cell_time, Mutation& mutation);

}  // namespace widetable::internal

#endif  // WIDETABLE_MODEL_OPERATION_H_
