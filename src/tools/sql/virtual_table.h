// SQLite's virtual tables, as classes.
#ifndef WIDETABLE_TOOLS_SQL_VIRTUAL_TABLE_H_
#define WIDETABLE_TOOLS_SQL_VIRTUAL_TABLE_H_

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/sql/connection.h"
#include "tools/sql/sqlite.h"

namespace widetable::internal::vtab {

using Arguments = std::span<sqlite3_value* const>;

class Cursor : public sqlite3_vtab_cursor {
 public:
  Cursor() : sqlite3_vtab_cursor{} {}
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  virtual ~Cursor() = default;

  // Goes to the first row. `plan` is the idxNum that the table has chosen.
  virtual absl::Status Start(int plan, Arguments arguments) = 0;
  virtual absl::Status Next() = 0;
  virtual bool ended() const = 0;
  virtual void Return(sqlite3_context* context, int column) = 0;
};

// It must be declared WITHOUT ROWID.
class VirtualTable : public sqlite3_vtab {
 public:
  explicit VirtualTable(std::shared_ptr<Connection> connection)
      : sqlite3_vtab{}, connection_(std::move(connection)) {}
  VirtualTable(const VirtualTable&) = delete;
  VirtualTable& operator=(const VirtualTable&) = delete;
  virtual ~VirtualTable() = default;

  Connection& connection() const { return *connection_; }

  // A CREATE TABLE statement.
  virtual std::string Declaration() const = 0;
  // An error if the declaration has become wrong. It is called before reading or writing.
  virtual absl::Status CheckDeclaration() const { return absl::OkStatus(); }
  // Called before a transaction's first write to the table.
  virtual absl::Status PrepareToWrite() { return absl::OkStatus(); }
  // As xBestIndex. False if the constraints that are usable are not enough.
  virtual bool ChoosePlan(sqlite3_index_info& info) = 0;
  virtual std::unique_ptr<Cursor> Open() = 0;
  // As xUpdate. After an error nothing has changed.
  virtual absl::Status Update(Arguments arguments, bool replace) = 0;

 private:
  const std::shared_ptr<Connection> connection_;
};

// Makes a table of that name appear, without any CREATE. SQLite calls `make` when it first needs
// it.
using TableMaker = std::function<absl::StatusOr<std::unique_ptr<VirtualTable>>()>;
absl::Status AddVirtualTable(sqlite3* db, const std::string& name,
                             std::shared_ptr<Connection> connection, TableMaker make);

// Gives a plan the words that EXPLAIN QUERY PLAN shows.
void Describe(sqlite3_index_info& info, const std::string& words);

}  // namespace widetable::internal::vtab

#endif  // WIDETABLE_TOOLS_SQL_VIRTUAL_TABLE_H_
