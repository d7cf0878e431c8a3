#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "cloud/wire/data.h"
#include "cloud/wire/ranges.h"
#include "common/base/status.h"
#include "common/model/hll_state.h"
#include "common/model/time.h"
#include "widetable/encoding.h"

namespace widetable::wire {
namespace {

using internal::InvalidArgument;
constexpr int64_t kServerTime = -1;

absl::StatusOr<int64_t> MicrosOf(std::optional<Timestamp> timestamp) {
  if (!timestamp) return kServerTime;
  const int64_t micros = internal::Micros(*timestamp);
  if (micros < 0) {
    return InvalidArgument("the timestamp %d is negative; timestamps count from 1970", micros);
  }
  return micros;
}

absl::Status WriteSet(const RowOperation& operation, v2::Mutation::SetCell& out) {
  WT_ASSIGN_OR_RETURN(const int64_t micros, MicrosOf(operation.timestamp));
  out.mutable_family_name()->assign(operation.family);
  out.mutable_column_qualifier()->assign(operation.qualifier);
  out.set_timestamp_micros(micros);
  out.mutable_value()->assign(operation.value);
  return absl::OkStatus();
}

// For an AddToCell of an integer, or a MergeToCell of a sketch.
template <class Aggregate>
absl::Status WriteAggregate(const RowOperation& operation, Aggregate& out) {
  WT_ASSIGN_OR_RETURN(const int64_t micros, MicrosOf(operation.timestamp));
  out.mutable_family_name()->assign(operation.family);
  out.mutable_column_qualifier()->mutable_raw_value()->assign(operation.qualifier);
  out.mutable_timestamp()->set_raw_timestamp_micros(micros);
  if (operation.value.size() == sizeof(int64_t)) {
    out.mutable_input()->set_int_value(*DecodeInt64(operation.value));
    return absl::OkStatus();
  }
  out.mutable_input()->mutable_bytes_value()->assign(operation.value);
  const absl::Status status = internal::ParseHllState(operation.value).status();
  return status.ok() ? status
                     : internal::Explain("the state for MergeToCell is not 8 bytes", status);
}

absl::Status WriteDeleteColumn(const RowOperation& operation, v2::Mutation::DeleteFromColumn& out) {
  out.mutable_family_name()->assign(operation.family);
  out.mutable_column_qualifier()->assign(operation.qualifier);
  if (!operation.range.start && !operation.range.end) return absl::OkStatus();
  return ToWire(operation.range, *out.mutable_time_range());
}

absl::Status Write(const RowOperation& operation, v2::Mutation& out) {
  switch (operation.kind) {
    case RowOperation::Kind::kSet:
      return WriteSet(operation, *out.mutable_set_cell());
    case RowOperation::Kind::kAddToCell:
      if (operation.value.size() != sizeof(int64_t))
        return WriteAggregate(operation, *out.mutable_merge_to_cell());
      return WriteAggregate(operation, *out.mutable_add_to_cell());
    case RowOperation::Kind::kDeleteColumn:
      return WriteDeleteColumn(operation, *out.mutable_delete_from_column());
    case RowOperation::Kind::kDeleteFamily:
      out.mutable_delete_from_family()->mutable_family_name()->assign(operation.family);
      return absl::OkStatus();
    case RowOperation::Kind::kDeleteRow:
      out.mutable_delete_from_row();
      return absl::OkStatus();
    case RowOperation::Kind::kIncrement:
    case RowOperation::Kind::kAppend:
      break;
  }
  return absl::InternalError("a Mutation holds a rule of a RowUpdate");
}

// A negative time stays one, to be refused.
Timestamp Truncated(int64_t micros, int64_t unit) {
  return internal::FromMicros(micros < 0 ? micros : micros - micros % unit);
}

bool IsClientGenerated(const v2::Mutation& mutation) {
  return mutation.timestamp_origin() == v2::Mutation::CLIENT_AUTO_GENERATED;
}

// For an AddToCell or a MergeToCell. An input and a state are alike, in any of three spellings.
template <class Aggregate>
absl::Status ReadAggregate(const Aggregate& aggregate, int64_t unit, Mutation& out) {
  if (!aggregate.column_qualifier().has_raw_value() ||
      !aggregate.timestamp().has_raw_timestamp_micros()) {
    return InvalidArgument(
        "AddToCell and MergeToCell need the qualifier as a raw_value, and the timestamp as "
        "raw_timestamp_micros");
  }
  const v2::Value& input = aggregate.input();
  if (!input.has_int_value() && !input.has_bytes_value() && !input.has_raw_value()) {
    return InvalidArgument("the input for family %s must be an int_value, or bytes",
                           internal::Quote(aggregate.family_name()));
  }
  const std::string state = input.has_int_value()   ? EncodeInt64(input.int_value())
                            : input.has_raw_value() ? input.raw_value()
                                                    : input.bytes_value();
  out.MergeToCell(aggregate.family_name(), aggregate.column_qualifier().raw_value(), state,
                  Truncated(aggregate.timestamp().raw_timestamp_micros(), unit));
  return absl::OkStatus();
}

// A value of a kind that we do not declare has none set either, but has bytes.
bool IsNull(v2::Value value) {
  value.clear_type();
  return value.ByteSizeLong() == 0;
}

absl::Status Read(const v2::Mutation& mutation, Granularity granularity, Mutation& out) {
  const int64_t unit =
      granularity == Granularity::kMilliseconds && IsClientGenerated(mutation) ? 1000 : 1;
  switch (mutation.mutation_case()) {
    case v2::Mutation::kSetCell: {
      const v2::Mutation::SetCell& set = mutation.set_cell();
      const int64_t micros = set.timestamp_micros();
      out.Set(set.family_name(), set.column_qualifier(), set.value(),
              micros == kServerTime ? std::nullopt : std::optional(Truncated(micros, unit)));
      return absl::OkStatus();
    }
    case v2::Mutation::kAddToCell:
      return ReadAggregate(mutation.add_to_cell(), unit, out);
    case v2::Mutation::kMergeToCell:
      if (IsNull(mutation.merge_to_cell().input())) return absl::OkStatus();
      return ReadAggregate(mutation.merge_to_cell(), unit, out);
    case v2::Mutation::kDeleteFromColumn: {
      const v2::Mutation::DeleteFromColumn& column = mutation.delete_from_column();
      out.DeleteColumn(column.family_name(), column.column_qualifier(),
                       FromWire(column.time_range()));
      return absl::OkStatus();
    }
    case v2::Mutation::kDeleteFromFamily:
      out.DeleteFamily(mutation.delete_from_family().family_name());
      return absl::OkStatus();
    case v2::Mutation::kDeleteFromRow:
      out.DeleteRow();
      return absl::OkStatus();
    case v2::Mutation::MUTATION_NOT_SET:
      break;
  }
  if (mutation.ByteSizeLong() == 0) return InvalidArgument("a mutation has no kind set");
  return absl::UnimplementedError("a mutation is of a kind that widetable does not know");
}

}  // namespace

absl::Status ToWire(const Mutation& mutation, Repeated<v2::Mutation>& out) {
  return ToWire(mutation.operations(), out);
}

absl::Status ToWire(std::span<const RowOperation> operations, Repeated<v2::Mutation>& out) {
  out.Reserve(static_cast<int>(operations.size()));
  for (const RowOperation& operation : operations) WT_RETURN_IF_ERROR(Write(operation, *out.Add()));
  return absl::OkStatus();
}

bool DependOnGranularity(const Repeated<v2::Mutation>& mutations) {
  return std::ranges::any_of(mutations, IsClientGenerated);
}

absl::StatusOr<Mutation> FromWire(const Repeated<v2::Mutation>& mutations,
                                  Granularity granularity) {
  Mutation result;
  for (const v2::Mutation& mutation : mutations)
    WT_RETURN_IF_ERROR(Read(mutation, granularity, result));
  return result;
}

void ToWire(const RowUpdate& update, Repeated<v2::ReadModifyWriteRule>& out) {
  for (const RowOperation& operation : update.operations()) {
    v2::ReadModifyWriteRule& rule = *out.Add();
    rule.mutable_family_name()->assign(operation.family);
    rule.mutable_column_qualifier()->assign(operation.qualifier);
    if (operation.kind == RowOperation::Kind::kIncrement) {
      rule.set_increment_amount(*DecodeInt64(operation.value));
    } else {
      rule.mutable_append_value()->assign(operation.value);
    }
  }
}

absl::StatusOr<RowUpdate> FromWire(const Repeated<v2::ReadModifyWriteRule>& rules) {
  RowUpdate update;
  for (const v2::ReadModifyWriteRule& rule : rules) {
    if (rule.has_increment_amount()) {
      update.Increment(rule.family_name(), rule.column_qualifier(), rule.increment_amount());
    } else if (rule.has_append_value()) {
      update.Append(rule.family_name(), rule.column_qualifier(), rule.append_value());
    } else if (rule.ByteSizeLong() == 0) {
      return InvalidArgument("a rule needs an append_value or an increment_amount");
    } else {
      return absl::UnimplementedError("a rule is of a kind that widetable does not know");
    }
  }
  return update;
}

}  // namespace widetable::wire
