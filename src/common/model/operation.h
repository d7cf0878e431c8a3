// The operations inside a Mutation or a RowUpdate.
#ifndef WIDETABLE_COMMON_MODEL_OPERATION_H_
#define WIDETABLE_COMMON_MODEL_OPERATION_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "common/base/coding.h"
#include "common/model/table_rules.h"
#include "common/model/time.h"
#include "widetable/mutation.h"
#include "widetable/row.h"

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

// An operation is a byte with its kind and these bits, the times that it has, and three strings.
// Change streams store these bytes: see docs/file-formats.md.
constexpr uint8_t kHasStart = 0x40;
constexpr uint8_t kHasEnd = 0x80;

inline void ReadOperation(ByteReader& in, Operation& operation) {
  const auto head = in.Fixed<uint8_t>();
  operation.kind = static_cast<Operation::Kind>(head & ~(kHasStart | kHasEnd));
  if ((head & kHasStart) != 0) operation.times.start = FromMicros(in.Fixed<int64_t>());
  if ((head & kHasEnd) != 0) operation.times.end = FromMicros(in.Fixed<int64_t>());
  const uint64_t family_size = in.Varint();
  const uint64_t qualifier_size = in.Varint();
  const uint64_t value_size = in.Varint();
  operation.family = in.Bytes(family_size);
  operation.qualifier = in.Bytes(qualifier_size);
  operation.value = in.Bytes(value_size);
}

// Replaces `operations` with those in `encoded`, and checks them against the limits and the table.
// Only a repair, which writes again what is stored, goes without the check of types.
absl::Status ReadOperations(std::string_view encoded, const TableRules& table,
                            std::vector<Operation>& operations, bool check_types = true);

// Whether a Set among the operations in `encoded` has no timestamp.
bool HasSetWithoutTimestamp(std::string_view encoded);

// Replaces `mutation` with the one whose operations were `encoded`, giving `cell_time` to each Set
// that has no timestamp. False if they are malformed.
bool RestoreMutation(std::string_view encoded, Timestamp cell_time, Mutation& mutation);

// The mutation that writes `cells` to a table with these rules, which has none of them yet.
Mutation MutationFor(std::span<const Cell> cells, const TableRules& rules);
// A piece of a row of this size has fewer cells than a mutation may have.
inline constexpr size_t kMutationPieceBytes = 64 << 10;

// InvalidArgument beyond the limits in limits.h. `bytes` are those of families, qualifiers and
// values.
absl::Status CheckCellSize(std::string_view family, std::string_view qualifier,
                           std::string_view value);
absl::Status CheckMutationSize(size_t operations, size_t bytes);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_OPERATION_H_
