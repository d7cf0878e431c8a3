#include "features/arrow/record_keys.h"

#include <algorithm>
#include <variant>

#include "common/base/status.h"
#include "common/key_templates/key_coding.h"
#include "common/model/value_type.h"
#include "widetable/limits.h"

namespace widetable::internal {

bool KeyHoldsExactly(const KeyTemplate& format, std::size_t field) {
  const FieldCoding& coding = format.parts[format.finest_part[field]].coding;
  return coding.type() != KeyFormat::Type::kTime || coding.kind == FieldCoding::Kind::kTime;
}

absl::StatusOr<RecordKeys> RecordKeys::For(RecordInput& input,
                                           const std::optional<std::string>& key_format) {
  RecordKeys keys;
  if (!key_format) {
    WT_ASSIGN_OR_RETURN(keys.columns_.emplace_back(), input.Use(kWholeKeyColumn, ValueType::kBytes,
                                                                "a table without a key format"));
    return keys;
  }
  WT_ASSIGN_OR_RETURN(keys.format_, KeyTemplate::Parse(*key_format));
  const std::string purpose = Sprintf("the key %s", QuotePath(*key_format));
  for (const KeyFormat::Field& field : keys.format_->fields) {
    WT_ASSIGN_OR_RETURN(keys.columns_.emplace_back(),
                        input.Use(field.name, ValueTypeOf(field.type), purpose));
  }
  keys.values_.resize(keys.columns_.size());
  return keys;
}

bool RecordKeys::Holds(RecordInput::Column column) const {
  const std::size_t field = std::ranges::find(columns_, column) - columns_.begin();
  return field < columns_.size() && (!format_ || KeyHoldsExactly(*format_, field));
}

std::optional<RecordInput::Column> RecordKeys::FindNull(const RecordInput& input) const {
  for (const RecordInput::Column column : columns_) {
    if (!input.Find(column)) return column;
  }
  return std::nullopt;
}

absl::Status RecordKeys::ReadField(RecordInput& input, std::size_t field) {
  ColumnReader& reader = input.reader(columns_[field]);
  const ColumnReader::Slot slot = *input.Find(columns_[field]);
  const ValueType type = ValueTypeOf(format_->fields[field].type);
  if (type == ValueType::kText) {
    WT_ASSIGN_OR_RETURN(std::get<std::string>(values_[field]), reader.Stored(slot, type));
  } else if (type == ValueType::kInt64) {
    WT_ASSIGN_OR_RETURN(values_[field], reader.Integer(slot));
  } else {
    WT_ASSIGN_OR_RETURN(const Timestamp time, reader.Time(slot));
    if (!FitsInKey(time)) return InvalidArgument("a key takes a time in the years 1 to 9999");
    values_[field] = time;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> RecordKeys::Build(RecordInput& input) {
  std::string key;
  if (format_) {
    BoundValues bound;
    for (std::size_t field = 0; field < columns_.size(); ++field) {
      if (const absl::Status read = ReadField(input, field); !read.ok())
        return input.Locate(columns_[field], read);
      bound.push_back(&values_[field]);
    }
    key = SpellKey(*format_, bound, format_->parts.size(), SaltBucket(*format_, bound).value_or(0));
  } else {
    key = input.reader(columns_[0]).Bytes(*input.Find(columns_[0]));
  }
  if (!key.empty() && key.size() <= kMaxRowKeyBytes) return key;
  const absl::Status error = InvalidArgument(
      "the key would have %d bytes, and a row key has 1 to %d", key.size(), kMaxRowKeyBytes);
  return columns_.size() == 1 ? input.Locate(columns_[0], error) : input.Locate(error);
}

}  // namespace widetable::internal
