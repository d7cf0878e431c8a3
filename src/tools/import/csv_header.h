// Finds the header of a CSV file, and with it the delimiter.

#ifndef WIDETABLE_TOOLS_IMPORT_CSV_HEADER_H_
#define WIDETABLE_TOOLS_IMPORT_CSV_HEADER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/csv_reader.h"
#include "tools/import/line_reader.h"
#include "widetable/import.h"

namespace widetable::internal {

struct CsvHeader {
  enum class Layout : std::uint8_t {
    kFields,  // The names of fields, from which a KeyFormat builds keys.
    kExport,  // kCsvHeader, which the column of the schema may follow.
    kCbt,     // A blank, and then families or qualifiers.
  };

  Layout layout = Layout::kFields;
  CsvDialect dialect = {};
  std::vector<std::string> names = {};
  FieldNames spelling = FieldNames::kKeep;
  // 0 if the names are FileOptions::header.
  std::uint64_t line = 0;
};

// The header is the first line that, with some delimiter, has the fields that the options ask for.
// Leaves `lines` after it. With FileOptions::header, only the delimiter is looked for.
absl::StatusOr<CsvHeader> FindCsvHeader(LineReader& lines, const ImportOptions& options);

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_CSV_HEADER_H_
