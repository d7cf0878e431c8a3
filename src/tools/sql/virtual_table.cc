#include "tools/sql/virtual_table.h"

#include <new>

#include "common/base/out_of_memory.h"
#include "common/base/status.h"

namespace widetable::internal::vtab {
namespace {

struct Registration {
  std::shared_ptr<Connection> connection;
  TableMaker make;
};

// NOLINTBEGIN(cppcoreguidelines-pro-type-static-cast-downcast): SQLite hands back our own objects.
VirtualTable& Own(sqlite3_vtab* table) { return *static_cast<VirtualTable*>(table); }
Cursor& Own(sqlite3_vtab_cursor* cursor) { return *static_cast<Cursor*>(cursor); }
// NOLINTEND(cppcoreguidelines-pro-type-static-cast-downcast)

int Report(const absl::Status& status, Connection& connection, char*& message) {
  if (status.ok()) return SQLITE_OK;
  connection.set_failure(status);
  sqlite3_free(message);
  message =
      sqlite3_mprintf("%.*s", static_cast<int>(status.message().size()), status.message().data());
  if (absl::IsAlreadyExists(status)) return SQLITE_CONSTRAINT;
  // With SQLITE_BUSY, SQLite would leave the transaction open.
  return absl::IsAborted(status) ? SQLITE_ABORT : SQLITE_ERROR;
}

template <class Work>
int Attempt(sqlite3_vtab* table, Work work) {
  return Report(CatchOutOfMemory(work), Own(table).connection(), table->zErrMsg);
}

int Connect(sqlite3* db, void* registered, int /*argc*/, const char* const* /*argv*/,
            sqlite3_vtab** out, char** message) {
  const auto& [connection, make] = *static_cast<Registration*>(registered);
  const absl::Status status = CatchOutOfMemory([&, &make = make]() -> absl::Status {
    WT_ASSIGN_OR_RETURN(std::unique_ptr<VirtualTable> table, make());
    if (sqlite3_declare_vtab(db, table->Declaration().c_str()) != SQLITE_OK)
      return absl::InternalError(sqlite3_errmsg(db));
    sqlite3_vtab_config(db, SQLITE_VTAB_CONSTRAINT_SUPPORT, 1);
    *out = table.release();
    return absl::OkStatus();
  });
  return Report(status, *connection, *message);
}

int BestIndex(sqlite3_vtab* table, sqlite3_index_info* info) {
  bool possible = true;
  const int code = Attempt(table, [&] {
    possible = Own(table).ChoosePlan(*info);
    return absl::OkStatus();
  });
  return possible ? code : SQLITE_CONSTRAINT;
}

int OpenCursor(sqlite3_vtab* table, sqlite3_vtab_cursor** out) {
  return Attempt(table, [&]() -> absl::Status {
    WT_RETURN_IF_ERROR(Own(table).CheckDeclaration());
    std::unique_ptr<Cursor> cursor = Own(table).Open();
    WT_RETURN_IF_ERROR(Own(table).connection().StartReading());
    *out = cursor.release();
    return absl::OkStatus();
  });
}

int CloseCursor(sqlite3_vtab_cursor* cursor) {
  Connection& connection = Own(cursor->pVtab).connection();
  delete &Own(cursor);
  connection.EndReading();
  return SQLITE_OK;
}

void SetReading(sqlite3_module& module) {
  module.xOpen = OpenCursor;
  module.xClose = CloseCursor;
  module.xFilter = [](sqlite3_vtab_cursor* cursor, int plan, const char* /*words*/, int count,
                      sqlite3_value** values) {
    return Attempt(cursor->pVtab,
                   [&] { return Own(cursor).Start(plan, Arguments(values, count)); });
  };
  module.xNext = [](sqlite3_vtab_cursor* cursor) {
    return Attempt(cursor->pVtab, [&] { return Own(cursor).Next(); });
  };
  module.xEof = [](sqlite3_vtab_cursor* cursor) { return Own(cursor).ended() ? 1 : 0; };
  module.xColumn = [](sqlite3_vtab_cursor* cursor, sqlite3_context* context, int column) {
    try {
      Own(cursor).Return(context, column);
      return SQLITE_OK;
    } catch (const std::bad_alloc&) {
      return SQLITE_NOMEM;
    }
  };
}

void SetWriting(sqlite3_module& module) {
  module.xUpdate = [](sqlite3_vtab* table, int count, sqlite3_value** values,
                      sqlite3_int64* /*rowid*/) {
    const bool replace = sqlite3_vtab_on_conflict(Own(table).connection().db()) == SQLITE_REPLACE;
    return Attempt(table, [&] { return Own(table).Update(Arguments(values, count), replace); });
  };
  module.xBegin = [](sqlite3_vtab* table) {
    return Attempt(table, [&]() -> absl::Status {
      WT_RETURN_IF_ERROR(Own(table).CheckDeclaration());
      WT_RETURN_IF_ERROR(Own(table).PrepareToWrite());
      return Own(table).connection().Begin();
    });
  };
  // SQLite ignores an error from xCommit, so the commit is made here.
  module.xSync = [](sqlite3_vtab* table) {
    return Attempt(table, [&] { return Own(table).connection().Commit(); });
  };
  module.xCommit = module.xRollback = [](sqlite3_vtab* table) {
    Own(table).connection().End();
    return SQLITE_OK;
  };
  module.xSavepoint = [](sqlite3_vtab* table, int level) {
    return Attempt(table, [&] {
      Own(table).connection().SetSavepoint(level);
      return absl::OkStatus();
    });
  };
  module.xRelease = [](sqlite3_vtab* table, int level) {
    Own(table).connection().Release(level);
    return SQLITE_OK;
  };
  module.xRollbackTo = [](sqlite3_vtab* table, int level) {
    return Attempt(table, [&] { return Own(table).connection().RollbackTo(level); });
  };
}

sqlite3_module MakeModule() {
  sqlite3_module module = {};
  module.iVersion = 2;
  module.xConnect = Connect;
  module.xBestIndex = BestIndex;
  module.xDisconnect = [](sqlite3_vtab* table) {
    delete &Own(table);
    return SQLITE_OK;
  };
  SetReading(module);
  SetWriting(module);
  return module;
}

}  // namespace

absl::Status AddVirtualTable(sqlite3* db, const std::string& name,
                             std::shared_ptr<Connection> connection, TableMaker make) {
  static const sqlite3_module module = MakeModule();
  const int code = sqlite3_create_module_v2(
      db, name.c_str(), &module, new Registration{std::move(connection), std::move(make)},
      [](void* registered) { delete static_cast<Registration*>(registered); });
  return code == SQLITE_OK ? absl::OkStatus() : OutOfMemory();
}

void Describe(sqlite3_index_info& info, const std::string& words) {
  info.idxStr = sqlite3_mprintf("%s", words.c_str());
  info.needToFreeIdxStr = 1;
}

}  // namespace widetable::internal::vtab
