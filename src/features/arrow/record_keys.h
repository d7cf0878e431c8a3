// Builds the row key of each record of an input.
#ifndef WIDETABLE_FEATURES_ARROW_RECORD_KEYS_H_
#define WIDETABLE_FEATURES_ARROW_RECORD_KEYS_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/key_templates/key_template.h"
#include "features/arrow/record_input.h"

namespace widetable::internal {

// The column that holds whole keys.
inline constexpr std::string_view kWholeKeyColumn = "_key";

// Whether a key gives the field's value back. It does not if it rounds a time down.
bool KeyHoldsExactly(const KeyTemplate& format, std::size_t field);

class RecordKeys {
 public:
  // Takes the fields of `key_format` from `input`, or without one, whole keys.
  static absl::StatusOr<RecordKeys> For(RecordInput& input,
                                        const std::optional<std::string>& key_format);

  // Whether the key gives this column's value back.
  bool Holds(RecordInput::Column column) const;
  // One of the key's columns that is null in the current record, if any.
  std::optional<RecordInput::Column> FindNull(const RecordInput& input) const;
  // The current record's key, none of whose columns is null.
  absl::StatusOr<std::string> Build(RecordInput& input);

 private:
  absl::Status ReadField(RecordInput& input, std::size_t field);

  std::optional<KeyTemplate> format_;
  std::vector<RecordInput::Column> columns_;  // For each field, or just that of the whole key.
  std::vector<KeyValue> values_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_ARROW_RECORD_KEYS_H_
