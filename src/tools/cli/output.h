// Rows and listings on standard output, in each format.

#ifndef WIDETABLE_TOOLS_CLI_OUTPUT_H_
#define WIDETABLE_TOOLS_CLI_OUTPUT_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "tools/cli/command.h"
#include "tools/cli/table_text.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/schema.h"

namespace widetable::cli {

enum class OutputFormat : std::uint8_t { kTable, kCsv, kJsonLines };

// Declares --format.
void DeclareFormat(Syntax& syntax, OutputFormat& format);

// A key as it is shown, which is also how an argument spells it.
std::string KeyText(std::string_view key);

// Both as an argument spells them. A family that does not aggregate is of the type "bytes".
std::string_view TypeName(Aggregation aggregation);
std::string_view CompressionName(Compression compression);

// Lines of text in columns. It prints them a page at a time, so that output of any length streams;
// a later page may widen a column.
class AlignedTable {
 public:
  // The heading is printed only if a line follows.
  explicit AlignedTable(std::vector<std::string> heading) : heading_(std::move(heading)) {}

  // The fields are already escaped.
  absl::Status Add(std::vector<std::string> fields);
  absl::Status Flush();

 private:
  std::vector<std::string> heading_;
  std::vector<std::vector<std::string>> page_;
  std::size_t page_bytes_ = 0;
  std::vector<std::size_t> widths_;
};

// Records with named fields, such as a table's families.
class Listing {
 public:
  // A row key: bytes that must be spelled with more care.
  struct Key {
    std::optional<std::string_view> bytes;
  };
  using Field = std::variant<std::string_view, std::uint64_t, Key>;

  // In a table, a single field has no heading.
  Listing(OutputFormat format, std::vector<std::string> names);

  absl::Status Add(const std::vector<Field>& fields);
  absl::Status Finish();

 private:
  absl::Status PrintCsvHeader();

  OutputFormat format_;
  std::vector<std::string> names_;
  AlignedTable table_;
  bool started_ = false;
};

// The cells of rows.
class RowPrinter {
 public:
  // `text` must outlast it.
  RowPrinter(OutputFormat format, const TableText& text);

  absl::Status Add(const Row& row);
  absl::Status Finish();

 private:
  absl::Status PrintCsvHeader();

  OutputFormat format_;
  const TableText& text_;
  AlignedTable table_;
  bool started_ = false;
};

// For a reader whose rows are printed: only a row too large to hold comes in pieces.
inline constexpr std::size_t kPrintedPieceBytes = std::size_t{64} << 20;

// Both still print what came before a failure.
absl::Status PrintCells(RowReader& rows, OutputFormat format, const TableText& text);
absl::Status PrintKeys(RowReader& rows, OutputFormat format);

// What --stats says, after the output so far.
absl::Status TellCost(const ReadStats& stats);

}  // namespace widetable::cli

#endif  // WIDETABLE_TOOLS_CLI_OUTPUT_H_
