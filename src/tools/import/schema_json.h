// A table's schema as an export holds it. Later versions must go on reading it, and
// docs/command-line.md describes it.
#ifndef WIDETABLE_TOOLS_IMPORT_SCHEMA_JSON_H_
#define WIDETABLE_TOOLS_IMPORT_SCHEMA_JSON_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tools/import/json.h"
#include "widetable/schema.h"

namespace widetable::internal {

// The name of the member, or of the last column, that holds it.
inline constexpr std::string_view kSchemaField = "schema";

// One object, on one line.
std::string SchemaToJson(const TableSchema& schema);

// InvalidArgument unless a table could be created with it. A member that it does not know is
// ignored, but a type or a rule that it does not know is an error, since either changes the data.
absl::StatusOr<TableSchema> SchemaFromJson(const JsonValue& json);
absl::StatusOr<TableSchema> SchemaFromJson(std::string_view text);

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_SCHEMA_JSON_H_
