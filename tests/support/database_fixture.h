#ifndef WIDETABLE_TESTS_SUPPORT_DATABASE_FIXTURE_H_
#define WIDETABLE_TESTS_SUPPORT_DATABASE_FIXTURE_H_

#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "gtest/gtest.h"
#include "support/row_text.h"
#include "support/simulated_machine.h"
#include "support/status_matchers.h"
#include "widetable/widetable.h"

namespace widetable::test {

// "row00007": they sort as their numbers do.
inline std::string NumberedKey(int number) { return absl::StrFormat("row%05d", number); }

// An open database on a simulated machine, with one table, "t".
struct TestTable {
  // By default the table has the plain families "f" and "g", and the aggregate family "sum".
  explicit TestTable(const TableSchema& schema = UsualSchema(),
                     SimulatedMachine host = SimulatedMachine())
      : machine(std::move(host)),
        database(Must(machine.Open())),
        table(Must(database.CreateTable("t", schema))) {}

  static TableSchema UsualSchema() {
    return {.families = {{"f"}, {"g"}, {.name = "sum", .aggregation = Aggregation::kSum}}};
  }

  void Reopen() {
    Must(database.Close());
    database = Must(machine.Open());
    table = Must(database.OpenTable("t"));
  }
  void ReopenAfterDeath() {
    machine = machine.AfterProcessDeath();
    Reopen();
  }

  // The whole table, as RowsText gives it.
  std::string Contents() const { return RowsText(table.ReadRows(RowRange::All())); }

  SimulatedMachine machine;
  Database database;
  Table table;
};

class DatabaseFixture : public testing::Test, public TestTable {
 public:
  using TestTable::TestTable;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_DATABASE_FIXTURE_H_
