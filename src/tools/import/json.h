// The little of JSON that import and export need. Only json.cc includes the JSON library.
#ifndef WIDETABLE_TOOLS_IMPORT_JSON_H_
#define WIDETABLE_TOOLS_IMPORT_JSON_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/line_reader.h"

namespace widetable::internal {

// Unlike the library's own values, it keeps a number as it was spelled and members in their order.
struct JsonValue {
  enum class Kind : std::uint8_t { kNull, kBoolean, kNumber, kString, kArray, kObject };

  // The first member of that name, or null.
  const JsonValue* Find(std::string_view member) const;

  Kind kind = Kind::kNull;
  // Its name, if it is a member of an object.
  std::string name = {};
  // The contents of a string, or the spelling of a number or a boolean. In JsonShape::kFields, also
  // that of an array, which then has no children.
  std::string text = {};
  std::vector<JsonValue> children = {};
};

// What a line holds, which decides its limits (file_limits.h).
enum class JsonShape : std::uint8_t { kExport, kFields };

// InvalidArgument if `text` is anything but one object, and OutOfRange if it has too many values.
absl::StatusOr<JsonValue> ParseJsonObject(std::string_view text,
                                          JsonShape shape = JsonShape::kExport);

// Moves to the next line that is not blank, and returns false at the end.
absl::StatusOr<bool> NextJsonLine(LineReader& lines, JsonShape shape);

// The object on the next line that is not blank, or nothing at the end. InvalidArgument if that
// line holds anything else.
absl::StatusOr<std::optional<JsonValue>> ReadJsonLine(LineReader& lines,
                                                      JsonShape shape = JsonShape::kExport);

// The inverse of JsonMember. It decodes in place, so it may be called once for each name.
absl::StatusOr<std::string_view> ReadBytes(JsonValue& object, std::string_view name);

// Appends `value` without spaces.
void AppendJson(const JsonValue& value, std::string& json);

// Appends `text`, which is UTF-8, in quotes.
void AppendJsonString(std::string_view text, std::string& json);

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_JSON_H_
