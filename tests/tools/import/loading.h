// Imports from text, for the tests of this folder.
#ifndef WIDETABLE_TESTS_TOOLS_IMPORT_LOADING_H_
#define WIDETABLE_TESTS_TOOLS_IMPORT_LOADING_H_

#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "support/database_fixture.h"
#include "support/status_matchers.h"
#include "widetable/import.h"
#include "widetable/key_format.h"
#include "widetable/table.h"

namespace widetable::test {

inline ImportReport Load(const Table& table, const std::string& text, ImportOptions options = {}) {
  std::istringstream input(text);
  absl::StatusOr<Importer> importer = Importer::Open(input, std::move(options));
  if (!importer.ok()) return {.status = importer.status()};
  return (*std::move(importer)).Run(table);
}

inline ImportOptions KeyedBy(std::string_view key_template, FileOptions file = {}) {
  return {
      .key_format = Must(KeyFormat::Compile(key_template)), .family = "f", .file = std::move(file)};
}

inline ImportOptions ById() {
  ImportOptions options = KeyedBy("{id}");
  options.time_field = "at";
  return options;
}

// "a/n=1 b/n=2 ", with the newest version first.
inline std::string ValuesIn(const Table& table) {
  std::string values;
  for (const absl::StatusOr<Row>& row : table.ReadRows(RowRange::All())) {
    for (const Cell& cell : row->cells()) {
      values += absl::StrFormat("%s/%s=%s ", row->key(), cell.qualifier(), cell.value());
    }
  }
  return values;
}

// The notes that a file gets, each in brackets, and then its values or its error.
inline std::string Outcome(const std::string& text, ImportOptions options = KeyedBy("{id}"),
                           const TableSchema& schema = TestTable::UsualSchema()) {
  std::string notes;
  options.file.on_note = [&notes](std::string_view note) {
    notes += absl::StrFormat("[%s] ", note);
  };
  const TestTable fresh(schema);
  const ImportReport report = Load(fresh.table, text, std::move(options));
  return notes + (report.status.ok() ? ValuesIn(fresh.table) : report.status.ToString());
}

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_TOOLS_IMPORT_LOADING_H_
