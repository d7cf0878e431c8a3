// Tables and rows as JSON Lines and as CSV. Importer restores every byte, version and timestamp
// from either. Part of widetable::tools.
#ifndef WIDETABLE_EXPORT_H_
#define WIDETABLE_EXPORT_H_

#include <string>
#include <string_view>

#include "widetable/import.h"
#include "widetable/row.h"
#include "widetable/schema.h"

namespace widetable {

// The text of one export: a table's schema and its rows. For one thread at a time.
//
//   Exporter exporter(schema, FileFormat::kJsonLines);
//   for (const Row& row : rows) file << exporter.Add(row);
//   file << exporter.Finish();
//
// The lines are those of RowToJson or RowToCsv, with a member or column "schema" that only the
// first record fills. Without rows, that record has no key. docs/command-line.md describes the
// schema.
class Exporter {
 public:
  Exporter(const TableSchema& schema, FileFormat format);

  // The text that comes next, for a row or a piece of one.
  [[nodiscard]] std::string Add(const Row& row);
  // The text that ends the file.
  [[nodiscard]] std::string Finish();

 private:
  FileFormat format_;
  // As JSON. Empty once it has been written.
  std::string schema_;
};

// One line, with its newline:
//
//   {"key":"k","cells":[{"family":"f","qualifier":"q","timestamp":MICROSECONDS,"value":"v"}]}
//
// Its members are written by JsonMember. A piece of a row that continues has "continues":true.
std::string RowToJson(const Row& row);

// `"name":"bytes"`, or `"name_base64":"..."` if `bytes` is not UTF-8. `name` is written as it is.
std::string JsonMember(std::string_view name, std::string_view bytes);

// The first line of a file of RowToCsv's lines.
inline constexpr std::string_view kCsvHeader = "key,family,qualifier,timestamp,value\n";

// A line for each cell, its fields written by CsvField and its timestamp by FormatTime.
std::string RowToCsv(const Row& row);

// `bytes` as a field that a spreadsheet shows and does not run. It is escaped as by EscapeBytes,
// except that spaces, tabs and newlines stay; what would be a formula gets an apostrophe in front;
// and it is quoted if need be.
std::string CsvField(std::string_view bytes);

}  // namespace widetable

#endif  // WIDETABLE_EXPORT_H_
