#include "tools/cli/output.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cwchar>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tools/cli/arguments.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "widetable/encoding.h"
#include "widetable/export.h"
#include "widetable/row.h"
#include "widetable/text.h"

namespace widetable::cli {
namespace {

constexpr std::size_t kPageLines = 1000;
constexpr std::size_t kPageBytes = std::size_t{1} << 20;
// A field wider than this pushes its own line out, and no other.
constexpr std::size_t kMaxAlignedWidth = 100;
// Escaped text never holds two spaces together.
constexpr std::size_t kGap = 2;

// The columns that `text`, which is UTF-8, takes on a terminal.
std::size_t DisplayWidth(std::string_view text) {
  std::size_t width = 0;
  std::mbstate_t state = {};
  while (!text.empty()) {
    wchar_t character = 0;
    const std::size_t size = absl::ascii_isascii(text.front())
                                 ? 0
                                 : std::mbrtowc(&character, text.data(), text.size(), &state);
    const bool decoded = size > 0 && size <= text.size();
    width += decoded ? std::abs(wcwidth(character)) : 1;
    text.remove_prefix(decoded ? size : 1);
  }
  return width;
}

std::vector<std::string> Heading(std::vector<std::string> names) {
  if (names.size() == 1) return {};
  for (std::string& name : names) absl::AsciiStrToUpper(&name);
  return names;
}

std::string FieldText(OutputFormat format, const std::string& name, const Listing::Field& field) {
  const bool json = format == OutputFormat::kJsonLines;
  const std::string member = json ? absl::StrCat("\"", name, "\":") : "";
  if (const auto* number = std::get_if<std::uint64_t>(&field)) return absl::StrCat(member, *number);

  const auto* key = std::get_if<Listing::Key>(&field);
  if (key != nullptr && !key->bytes) return json ? member + "null" : "";
  const std::string_view bytes = key != nullptr ? *key->bytes : std::get<std::string_view>(field);
  if (json) return JsonMember(name, bytes);
  if (format == OutputFormat::kCsv) return CsvField(bytes);
  return key != nullptr ? KeyText(bytes) : EscapeBytes(bytes);
}

// "(42)" for what looks like a counter: eight bytes that begin as no text does.
std::string CounterText(std::string_view value) {
  if (value.size() != sizeof(std::int64_t) || (value.front() != '\0' && value.front() != '\xff'))
    return "";
  return absl::StrCat("(", *DecodeInt64(value), ")");
}

std::vector<std::string> CellsHeading(const TableText& text) {
  if (text.key_format()) return {"KEY", "FIELDS", "COLUMN", "TIMESTAMP", "VALUE"};
  return {"KEY", "COLUMN", "TIMESTAMP", "VALUE"};
}

// The value, and a remark on it or nothing.
void AddValue(const TableText& text, const Cell& cell, std::vector<std::string>& line) {
  const ValueType type = text.schema().TypeOf(cell.family(), cell.qualifier());
  if (std::optional<std::string> typed = text.Typed(cell.family(), cell.qualifier(), cell.value()))
    return line.push_back(*std::move(typed));
  line.push_back(EscapeBytes(cell.value()));
  line.push_back(IsEncoded(type) ? absl::StrFormat("(not of the type %s)", NameOf(type))
                                 : CounterText(cell.value()));
}

// Prints each row with `add`.
template <class Printer, class Add>
absl::Status PrintRows(RowReader& rows, Printer printer, Add add) {
  for (const absl::StatusOr<Row>& row : rows) {
    if (!row.ok()) {
      WT_CLI_CHECK(printer.Finish());
      return row.status();
    }
    WT_CLI_CHECK(add(printer, *row));
  }
  return printer.Finish();
}

}  // namespace

void DeclareFormat(Syntax& syntax, OutputFormat& format) {
  syntax.Option("--format", "FORMAT", "table (the default), csv or jsonl", format,
                OneOf<OutputFormat>({{"table", OutputFormat::kTable},
                                     {"csv", OutputFormat::kCsv},
                                     {"jsonl", OutputFormat::kJsonLines}}));
}

std::string KeyText(std::string_view key) {
  // The parser of arguments would take these for an option, or for the end of the command.
  if (key.starts_with('-') || key == "++")
    return absl::StrFormat("\\x%02x", key.front()) + EscapeBytes(key.substr(1));
  return EscapeBytes(key);
}

std::string_view TypeName(Aggregation aggregation) {
  if (aggregation == Aggregation::kNone) return "bytes";
  if (aggregation == Aggregation::kSum) return "intsum";
  if (aggregation == Aggregation::kDistinctCount) return "inthll";
  return aggregation == Aggregation::kMin ? "intmin" : "intmax";
}

std::string_view CompressionName(Compression compression) {
  return compression == Compression::kZstd ? "zstd" : "none";
}

absl::Status AlignedTable::Add(std::vector<std::string> fields) {
  if (!heading_.empty()) page_.push_back(std::exchange(heading_, {}));
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  for (const std::string& field : fields) page_bytes_ += field.size();
  page_.push_back(std::move(fields));
  return page_.size() < kPageLines && page_bytes_ < kPageBytes ? absl::OkStatus() : Flush();
}

absl::Status AlignedTable::Flush() {
  for (const std::vector<std::string>& line : page_) {
    widths_.resize(std::max(widths_.size(), line.size()));
    for (std::size_t i = 0; i + 1 < line.size(); ++i) {
      if (const std::size_t width = DisplayWidth(line[i]); width <= kMaxAlignedWidth)
        widths_[i] = std::max(widths_[i], width);
    }
  }
  std::string text;
  for (const std::vector<std::string>& line : page_) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      text += line[i];
      if (i + 1 < line.size())
        text.append(widths_[i] - std::min(widths_[i], DisplayWidth(line[i])) + kGap, ' ');
    }
    text += '\n';
  }
  page_.clear();
  page_bytes_ = 0;
  return Print(text);
}

Listing::Listing(OutputFormat format, std::vector<std::string> names)
    : format_(format), names_(std::move(names)), table_(Heading(names_)) {}

absl::Status Listing::Add(const std::vector<Field>& fields) {
  std::vector<std::string> texts;
  texts.reserve(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i)
    texts.push_back(FieldText(format_, names_[i], fields[i]));
  if (format_ == OutputFormat::kTable) return table_.Add(std::move(texts));
  WT_CLI_CHECK(PrintCsvHeader());
  const std::string line = absl::StrJoin(texts, ",");
  return Print(format_ == OutputFormat::kCsv ? line + '\n' : absl::StrCat("{", line, "}\n"));
}

absl::Status Listing::Finish() {
  WT_CLI_CHECK(PrintCsvHeader());
  return table_.Flush();
}

absl::Status Listing::PrintCsvHeader() {
  if (format_ != OutputFormat::kCsv || std::exchange(started_, true)) return absl::OkStatus();
  return Print(absl::StrJoin(names_, ",") + '\n');
}

RowPrinter::RowPrinter(OutputFormat format, const TableText& text)
    : format_(format), text_(text), table_(CellsHeading(text)) {}

absl::Status RowPrinter::Add(const Row& row) {
  if (format_ == OutputFormat::kJsonLines) return Print(text_.ToJson(row));
  if (format_ == OutputFormat::kCsv) {
    WT_CLI_CHECK(PrintCsvHeader());
    return Print(RowToCsv(row));
  }
  const std::string key = KeyText(row.key());
  const std::string fields = text_.FieldsOf(row.key());
  for (const Cell& cell : row.cells()) {
    std::vector<std::string> line = {key};
    if (text_.key_format()) line.push_back(fields.empty() ? "-" : fields);
    // In an argument, "=" and "," would end the qualifier.
    line.push_back(absl::StrFormat("%s:%s", cell.family(), EscapeBytes(cell.qualifier(), "=,")));
    line.push_back(FormatTime(cell.timestamp()));
    AddValue(text_, cell, line);
    WT_CLI_CHECK(table_.Add(std::move(line)));
  }
  return absl::OkStatus();
}

absl::Status RowPrinter::Finish() {
  WT_CLI_CHECK(PrintCsvHeader());
  return table_.Flush();
}

absl::Status RowPrinter::PrintCsvHeader() {
  if (format_ != OutputFormat::kCsv || std::exchange(started_, true)) return absl::OkStatus();
  return Print(kCsvHeader);
}

absl::Status PrintCells(RowReader& rows, OutputFormat format, const TableText& text) {
  return PrintRows(rows, RowPrinter(format, text), std::mem_fn(&RowPrinter::Add));
}

absl::Status PrintKeys(RowReader& rows, OutputFormat format) {
  return PrintRows(rows, Listing(format, {"key"}), [](Listing& keys, const Row& row) {
    return keys.Add({Listing::Key{row.key()}});
  });
}

absl::Status TellCost(const ReadStats& stats) {
  WT_CLI_CHECK(FlushOutput());
  Tell(absl::StrFormat("rows: %s seen, %s returned", WithCommas(stats.rows_seen),
                       WithCommas(stats.rows_returned)));
  Tell(absl::StrFormat("cells: %s seen, %s returned", WithCommas(stats.cells_seen),
                       WithCommas(stats.cells_returned)));
  Tell(absl::StrFormat("blocks: %s seen, %s read from disk", WithCommas(stats.blocks_seen),
                       WithCommas(stats.blocks_read)));
  return absl::OkStatus();
}

}  // namespace widetable::cli
