#ifndef WIDETABLE_TOOLS_CLI_TABLE_TEXT_H_
#define WIDETABLE_TOOLS_CLI_TABLE_TEXT_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "widetable/key_format.h"
#include "widetable/row.h"
#include "widetable/schema.h"
#include "widetable/table.h"

namespace widetable::cli {

// In quotes. `text` must be UTF-8.
std::string JsonString(std::string_view text);

absl::StatusOr<KeyValue> ParseKeyValue(KeyFormat::Type type, std::string_view text);

// How one table's keys and values are shown and typed, by its key format and its types.
class TableText {
 public:
  static absl::StatusOr<TableText> Of(const Table& table);

  const TableSchema& schema() const { return schema_; }
  const std::optional<KeyFormat>& key_format() const { return key_format_; }

  // Such as "carrier=HA flight=51", escaped. Empty if the key is not of the table's format.
  std::string FieldsOf(std::string_view key) const;
  // The key that an argument names: by its bytes, or as FieldsOf shows it.
  absl::StatusOr<std::string> KeyFrom(std::string_view argument) const;

  // The text of a value, if its column has a binary type that it fits. That of a sketch is its
  // estimate.
  std::optional<std::string> Typed(std::string_view family, std::string_view qualifier,
                                   std::string_view bytes) const;
  // The bytes for the text of a value, whose escapes have been undone.
  absl::StatusOr<std::string> ValueFrom(std::string_view family, std::string_view qualifier,
                                        std::string_view text) const;

  // As RowToJson, with the member "fields" for the key, and "typed" in the cells that have a type.
  std::string ToJson(const Row& row) const;
  // Each of these is a member with a comma in front, or empty.
  std::string FieldsMember(std::string_view key) const;
  std::string TypedMember(std::string_view family, std::string_view qualifier,
                          std::string_view bytes) const;

 private:
  bool CountsDistinct(std::string_view family) const;
  std::optional<KeyValues> Parse(std::string_view key) const;

  TableSchema schema_;
  std::optional<KeyFormat> key_format_;
};

}  // namespace widetable::cli

#endif  // WIDETABLE_TOOLS_CLI_TABLE_TEXT_H_
