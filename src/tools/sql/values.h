// Between cells and SQLite's values.
#ifndef WIDETABLE_TOOLS_SQL_VALUES_H_
#define WIDETABLE_TOOLS_SQL_VALUES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tools/sql/sqlite.h"
#include "widetable/key_format.h"
#include "widetable/schema.h"
#include "widetable/timestamp.h"

namespace widetable::internal::vtab {

// A time is text, as SQLite's own functions spell it: "2013-12-31 14:30:00", with six decimals if
// it has a fraction. Its column has this collation, which compares all spellings as times.
inline constexpr char kTimeCollation[] = "widetable_time";
int AddTimeCollation(sqlite3* db);

// What follows a column's name in its declaration.
std::string_view DeclarationOf(ValueType type);

// The bytes of a value that is text or a blob, or the spelling of a number.
std::string_view BytesOf(sqlite3_value* value);
void ReturnText(sqlite3_context* context, std::string_view text);
void ReturnTime(sqlite3_context* context, Timestamp time);
void ReturnField(sqlite3_context* context, const KeyValue& field);
// Bytes that do not fit the type come as text if they are UTF-8 and the type is not binary, and
// otherwise as a blob.
void ReturnCell(sqlite3_context* context, ValueType type, std::string_view bytes);

// The value as such, if SQLite would take it for one without losing anything.
std::optional<std::int64_t> IntegerOf(sqlite3_value* value);
std::optional<double> RealOf(sqlite3_value* value);
std::optional<Timestamp> TimeOf(sqlite3_value* value);
std::optional<KeyValue> FieldOf(KeyFormat::Type type, sqlite3_value* value);

// The inverse of ReturnCell, for a value that is not NULL. Nullopt if it is not of the type.
std::optional<std::string> CellOf(ValueType type, sqlite3_value* value);
// The same for a field of a key.
std::string CellOf(ValueType type, const KeyValue& field);
// Whether ReturnCell gives `value` for these bytes.
bool IsShownAs(ValueType type, std::string_view bytes, sqlite3_value* value);
bool IsShownAs(Timestamp time, sqlite3_value* value);

}  // namespace widetable::internal::vtab

#endif  // WIDETABLE_TOOLS_SQL_VALUES_H_
