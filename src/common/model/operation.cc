#include "common/model/operation.h"

#include <algorithm>

#include "common/base/coding.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/aggregate.h"
#include "common/model/entry.h"
#include "common/model/hll_state.h"
#include "widetable/limits.h"
#include "widetable/mutation.h"

namespace widetable {
namespace internal {
namespace {

void AppendOperation(std::string& out, const Operation& operation) {
  // Large enough that a typical mutation seldom reallocates.
  constexpr size_t kFirstCapacity = 240;
  constexpr size_t kMostHeadBytes = 1 + 2 * sizeof(int64_t) + 3 * kMaxVarintBytes;
  const auto& [start, end] = operation.times;
  const auto head = static_cast<uint8_t>(static_cast<uint8_t>(operation.kind) |
                                         (start ? kHasStart : 0) | (end ? kHasEnd : 0));
  const size_t bytes =
      operation.family.size() + operation.qualifier.size() + operation.value.size();
  // The operation's strings may point into `out`. So if `out` has to grow, its old buffer is kept
  // alive until they have been copied.
  std::string old;
  if (const size_t needed = out.size() + kMostHeadBytes + bytes; needed > out.capacity())
      [[unlikely]] {
    old.reserve(std::max({kFirstCapacity, needed, 2 * out.capacity()}));
    old.assign(out);
    old.swap(out);
  }
  AppendUpTo(out, kMostHeadBytes + bytes, [&](char* next) {
    next = StoreFixed(next, head);
    if (operation.times.start) next = StoreFixed(next, Micros(*operation.times.start));
    if (operation.times.end) next = StoreFixed(next, Micros(*operation.times.end));
    next = StoreVarint(next, operation.family.size());
    next = StoreVarint(next, operation.qualifier.size());
    next = StoreVarint(next, operation.value.size());
    next = StoreName(next, operation.family);
    next = StoreName(next, operation.qualifier);
    return StoreBytes(next, operation.value);
  });
}

std::vector<RowOperation> ListOperations(std::string_view encoded) {
  std::vector<RowOperation> operations;
  for (ByteReader in(encoded); !in.empty();) {
    Operation read;
    ReadOperation(in, read);
    const bool has_range = read.kind == Operation::Kind::kDeleteColumn;
    operations.push_back({read.kind, read.family, read.qualifier, read.value,
                          has_range ? std::nullopt : read.times.start,
                          has_range ? read.times : TimeRange()});
  }
  return operations;
}

absl::Status CheckTimes(const Operation& operation, const TableRules& table) {
  if (operation.kind == Operation::Kind::kDeleteColumn) {
    WT_RETURN_IF_ERROR(CheckTimeRange(operation.times));
  } else if (*operation.times.start < kFirstTime) {
    return InvalidArgument("the timestamp %d is negative; timestamps count from 1970",
                           Micros(*operation.times.start));
  }
  if (table.in_milliseconds() && !IsWholeMilliseconds(operation.times)) {
    return NotWholeMilliseconds();
  }
  return absl::OkStatus();
}

absl::Status CheckAgainstFamily(const Operation& operation) {
  if (operation.kind == Operation::Kind::kDeleteColumn ||
      operation.kind == Operation::Kind::kDeleteFamily) {
    return absl::OkStatus();
  }
  if (operation.rules->aggregation == Aggregation::kNone) {
    return InvalidArgument("AddToCell and MergeToCell need an aggregate family, and %s is not one",
                           Quote(operation.family));
  }
  if (operation.kind != Operation::Kind::kAddToCell) {
    return InvalidArgument("%s is an aggregate family: write to it with AddToCell or MergeToCell",
                           Quote(operation.family));
  }
  if (operation.value.size() == sizeof(int64_t)) return absl::OkStatus();
  if (operation.rules->aggregation != Aggregation::kDistinctCount) {
    return InvalidArgument(
        "the state for MergeToCell is 8 bytes, big-endian, and %s is %d bytes long",
        Quote(operation.value), operation.value.size());
  }
  const absl::Status status = ParseHllState(operation.value).status();
  return status.ok() ? status
                     : Explain("the state for MergeToCell in " + Quote(operation.family), status);
}

// The result of an append is checked when it is set.
absl::Status CheckType(const Operation& operation, const ColumnType& type) {
  if (operation.kind == Operation::Kind::kSet && !Admits(type.type, operation.value))
    return Misfit(type, operation.qualifier, operation.value);
  const bool counts = type.type == ValueType::kInt64 || type.type == ValueType::kTime ||
                      type.type == ValueType::kBytes;
  if (operation.kind != Operation::Kind::kIncrement || counts) return absl::OkStatus();
  return InvalidArgument("cannot increment %s:%s, which has the type %s", type.family,
                         Quote(operation.qualifier), NameOf(type.type));
}

absl::Status Check(const Operation& operation, const TableRules& table) {
  if (operation.rules == nullptr) return table.NoSuchFamily(operation.family);
  WT_RETURN_IF_ERROR(CheckCellSize(operation.family, operation.qualifier, operation.value));
  if (operation.times.start || operation.times.end)
    WT_RETURN_IF_ERROR(CheckTimes(operation, table));
  if (operation.kind == Operation::Kind::kAddToCell ||
      operation.rules->aggregation != Aggregation::kNone) {
    return CheckAgainstFamily(operation);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckCellSize(std::string_view family, std::string_view qualifier,
                           std::string_view value) {
  if (qualifier.size() > kMaxQualifierBytes) {
    return InvalidArgument(
        "the qualifier %s is %d bytes long, and the limit is %d (kMaxQualifierBytes)",
        Quote(qualifier), qualifier.size(), kMaxQualifierBytes);
  }
  if (value.size() <= kMaxValueBytes) return absl::OkStatus();
  return InvalidArgument(
      "the value for %s:%s is %d bytes long, and the limit is %d (kMaxValueBytes)", family,
      Quote(qualifier), value.size(), kMaxValueBytes);
}

absl::Status CheckMutationSize(size_t operations, size_t bytes) {
  if (operations > kMaxOperations) {
    return InvalidArgument("a mutation may have %d operations at most (kMaxOperations)",
                           kMaxOperations);
  }
  if (bytes <= kMaxMutationBytes) return absl::OkStatus();
  return InvalidArgument("the mutation holds %d bytes, and the limit is %d (kMaxMutationBytes)",
                         bytes, kMaxMutationBytes);
}

absl::Status ReadOperations(std::string_view encoded, const TableRules& table,
                            std::vector<Operation>& operations, bool check_types) {
  operations.clear();
  const FamilyRules* rules = nullptr;
  size_t bytes = 0;
  for (ByteReader in(encoded); !in.empty();) {
    if (operations.size() == kMaxOperations) return CheckMutationSize(kMaxOperations + 1, bytes);
    Operation& operation = operations.emplace_back();
    ReadOperation(in, operation);
    operation.position = static_cast<uint32_t>(operations.size());
    if (operation.kind == Operation::Kind::kDeleteRow) continue;
    if (rules == nullptr || CompareNames(rules->name, operation.family) != 0)
      rules = table.Find(operation.family);
    operation.rules = rules;
    WT_RETURN_IF_ERROR(Check(operation, table));
    if (const ColumnType* type = table.DeclaredType(*rules, operation.qualifier);
        type != nullptr && check_types)
      WT_RETURN_IF_ERROR(CheckType(operation, *type));
    bytes += operation.family.size() + operation.qualifier.size() + operation.value.size();
  }
  return CheckMutationSize(operations.size(), bytes);
}

bool HasSetWithoutTimestamp(std::string_view encoded) {
  for (ByteReader in(encoded); !in.empty();) {
    Operation operation;
    ReadOperation(in, operation);
    if (operation.kind == Operation::Kind::kSet && !operation.times.start) return true;
  }
  return false;
}

bool RestoreMutation(std::string_view encoded, Timestamp cell_time, Mutation& mutation) {
  mutation.Clear();
  for (ByteReader in(encoded); !in.empty();) {
    Operation operation;
    ReadOperation(in, operation);
    if (operation.kind == Operation::Kind::kSet && !operation.times.start)
      operation.times.start = cell_time;
    const bool has_timestamp =
        operation.kind == Operation::Kind::kSet || operation.kind == Operation::Kind::kAddToCell;
    if (!in.ok() || operation.kind > Operation::Kind::kDeleteRow) return false;
    if (has_timestamp && (!operation.times.start || operation.times.end)) return false;
    AppendOperation(Access::Buffer(mutation), operation);
  }
  return true;
}

Mutation MutationFor(std::span<const Cell> cells, const TableRules& rules) {
  Mutation mutation;
  for (const Cell& cell : cells) {
    if (rules.Find(cell.family())->aggregation == Aggregation::kNone) {
      mutation.Set(cell.family(), cell.qualifier(), cell.value(), cell.timestamp());
    } else {
      mutation.MergeToCell(cell.family(), cell.qualifier(), cell.value(), cell.timestamp());
    }
  }
  return mutation;
}

}  // namespace internal

using internal::AppendOperation;
using internal::BigEndian;
using internal::Operation;

Mutation& Mutation::Set(std::string_view family, std::string_view qualifier, std::string_view value,
                        std::optional<Timestamp> timestamp) & {
  AppendOperation(operations_, {Operation::Kind::kSet, family, qualifier, value, {timestamp}});
  return *this;
}

Mutation& Mutation::AddToCell(std::string_view family, std::string_view qualifier,
                              std::int64_t input, Timestamp timestamp) & {
  return MergeToCell(family, qualifier, BigEndian(input).bytes(), timestamp);
}

Mutation& Mutation::MergeToCell(std::string_view family, std::string_view qualifier,
                                std::string_view state, Timestamp timestamp) & {
  AppendOperation(operations_,
                  {Operation::Kind::kAddToCell, family, qualifier, state, {timestamp}});
  return *this;
}

Mutation& Mutation::DeleteColumn(std::string_view family, std::string_view qualifier,
                                 const TimeRange& range) & {
  AppendOperation(operations_, {Operation::Kind::kDeleteColumn, family, qualifier, {}, range});
  return *this;
}

Mutation& Mutation::DeleteFamily(std::string_view family) & {
  AppendOperation(operations_, {Operation::Kind::kDeleteFamily, family});
  return *this;
}

Mutation& Mutation::DeleteRow() & {
  AppendOperation(operations_, {Operation::Kind::kDeleteRow});
  return *this;
}

std::vector<RowOperation> Mutation::operations() const {
  return internal::ListOperations(operations_);
}

RowUpdate& RowUpdate::Increment(std::string_view family, std::string_view qualifier,
                                std::int64_t amount) & {
  AppendOperation(operations_,
                  {Operation::Kind::kIncrement, family, qualifier, BigEndian(amount).bytes()});
  return *this;
}

RowUpdate& RowUpdate::Append(std::string_view family, std::string_view qualifier,
                             std::string_view suffix) & {
  AppendOperation(operations_, {Operation::Kind::kAppend, family, qualifier, suffix});
  return *this;
}

std::vector<RowOperation> RowUpdate::operations() const {
  return internal::ListOperations(operations_);
}

}  // namespace widetable
