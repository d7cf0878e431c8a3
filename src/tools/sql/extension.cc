// The loadable extension. `SELECT widetable_open('DIRECTORY')` makes a database's tables appear,
// and with a second argument 'write' they can be changed.
#include <memory>
#include <string>
#include <string_view>

#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "tools/sql/connection.h"
#include "tools/sql/sqlite.h"
#include "tools/sql/tables.h"
#include "tools/sql/values.h"
#include "tools/sql/virtual_table.h"

SQLITE_EXTENSION_INIT1

namespace widetable::internal::vtab {
namespace {

absl::Status OpenTables(sqlite3* db, Arguments arguments, bool& opened) {
  const std::string_view mode = arguments.size() == 2 ? BytesOf(arguments[1]) : "read";
  if (arguments.empty() || arguments.size() > 2 || (mode != "read" && mode != "write"))
    return InvalidArgument("widetable_open takes a directory, and 'read' or 'write'");
  if (opened) return FailedPrecondition("this connection has opened a widetable database already");
  WT_ASSIGN_OR_RETURN(const Database database,
                      Database::Open(std::string(BytesOf(arguments[0])),
                                     {.create_if_missing = false, .read_only = mode == "read"}));
  // As in SQLite itself, a commit survives a power cut.
  const auto connection = std::make_shared<Connection>(db, database, WriteOptions{.sync = true});
  opened = true;
  WT_RETURN_IF_ERROR(AddFunctions(connection));
  return AddTables(connection);
}

void CallOpen(sqlite3_context* context, int count, sqlite3_value** values) {
  const absl::Status status = CatchOutOfMemory([&] {
    return OpenTables(sqlite3_context_db_handle(context), Arguments(values, count),
                      *static_cast<bool*>(sqlite3_user_data(context)));
  });
  if (status.ok()) return ReturnText(context, "ok");
  sqlite3_result_error(context, status.message().data(), static_cast<int>(status.message().size()));
}

}  // namespace
}  // namespace widetable::internal::vtab

// NOLINTNEXTLINE(readability-identifier-naming): SQLite looks for this name.
extern "C" __attribute__((visibility("default"))) int sqlite3_extension_init(
    sqlite3* db, char** /*message*/, const sqlite3_api_routines* api) {
  SQLITE_EXTENSION_INIT2(api);
  auto* opened = static_cast<bool*>(sqlite3_malloc(sizeof(bool)));
  if (opened == nullptr) return SQLITE_NOMEM;
  *opened = false;
  const int code = sqlite3_create_function_v2(
      db, "widetable_open", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, opened,
      widetable::internal::vtab::CallOpen, nullptr, nullptr, sqlite3_free);
  // The library has threads and thread-local objects, so it must never be unloaded.
  return code == SQLITE_OK ? SQLITE_OK_LOAD_PERMANENTLY : code;
}
