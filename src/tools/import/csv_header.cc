#include "tools/import/csv_header.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "tools/import/csv_reader.h"
#include "tools/import/escaping.h"
#include "tools/import/field_picker.h"
#include "tools/import/file_limits.h"
#include "tools/import/line_reader.h"
#include "tools/import/schema_json.h"
#include "widetable/export.h"
#include "widetable/import.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

using Layout = CsvHeader::Layout;

constexpr std::string_view kUsualDelimiters = ",\t;|";
constexpr int kMaxRecordsSearched = 30;
// A wrong delimiter can leave a quote open to the end of the file.
constexpr std::size_t kMaxSearchedRecordBytes = std::size_t{1} << 20;
// An export may spend four bytes on each of a value's.
constexpr std::size_t kMaxExportedBytes = 4 * kMaxValueBytes;

// What one delimiter makes of the top of the file.
struct Search {
  std::optional<CsvHeader> header;
  LineReader::Position after_header;
  // Of the records that are not the header, the first with the most fields that are not blank.
  std::vector<std::string> widest;
  std::size_t widest_size = 0;
  std::uint64_t widest_line = 0;
  // The first record that could not be read.
  absl::Status bad_record;
  // What ended the search early. If there is a header, it may be the fault of a wrong delimiter.
  absl::Status failure;
};

std::size_t CountFilled(const auto& fields) {
  return std::ranges::count_if(fields,
                               [](std::string_view field) { return !TrimSpaces(field).empty(); });
}

bool IsExportHeader(std::span<const std::string_view> fields) {
  if (fields.size() > 1 && SpellName(fields.back(), FieldNames::kLower) == kSchemaField) {
    fields = fields.first(fields.size() - 1);
  }
  std::string line;
  for (const std::string_view field : fields) line += SpellName(field, FieldNames::kLower) + ',';
  line.back() = '\n';
  return line == kCsvHeader;
}

std::optional<CsvHeader> AsHeader(std::span<const std::string_view> fields,
                                  const ImportOptions& options) {
  if (options.key_format) {
    const std::optional<FieldNames> spelling =
        ChooseSpelling(fields, WantedFields(options), options.file);
    if (!spelling) return std::nullopt;
    return CsvHeader{.spelling = *spelling};
  }
  if (IsExportHeader(fields)) return CsvHeader{.layout = Layout::kExport};
  if (!TrimSpaces(fields.front()).empty()) return std::nullopt;
  return CsvHeader{.layout = Layout::kCbt,
                   .spelling = options.file.names.value_or(FieldNames::kKeep)};
}

// As in "a, b, c".
bool IsSpacedOut(std::string_view line, char delimiter) {
  std::size_t delimiters = 0;
  for (std::size_t i = 0; i + 1 < line.size(); ++i) {
    if (line[i] != delimiter) continue;
    if (line[i + 1] != ' ') return false;
    ++delimiters;
  }
  return delimiters > 0;
}

Search SearchWith(char delimiter, LineReader& lines, const ImportOptions& options) {
  const FileOptions& file = options.file;
  CsvReader reader(lines, {.delimiter = delimiter,
                           .quotes = file.quotes,
                           .trim = true,
                           .max_record_bytes = kMaxSearchedRecordBytes,
                           .max_line_bytes = kMaxHeaderBytes});
  Search search;
  for (int records = 0; records < (file.skip_lines ? 1 : kMaxRecordsSearched); ++records) {
    const absl::StatusOr<bool> more = reader.Next();
    if (absl::IsInvalidArgument(more.status())) {
      search.bad_record.Update(Explain(absl::StrCat("line ", reader.line()), more.status()));
      continue;
    }
    search.failure = more.status();
    if (!more.value_or(false)) break;

    const std::span<const std::string_view> fields = reader.fields();
    search.header = AsHeader(fields, options);
    if (search.header) {
      CsvDialect& dialect = search.header->dialect;
      dialect = {.delimiter = delimiter,
                 .quotes = file.quotes,
                 .trim = file.trim.value_or(IsSpacedOut(lines.text(), delimiter))};
      if (search.header->layout == Layout::kExport) {
        dialect.max_record_bytes = kMaxExportedBytes;
        dialect.max_line_bytes = kMaxExportLineBytes;
      }
      search.header->names.assign(fields.begin(), fields.end());
      search.header->line = reader.line();
      search.after_header = lines.position();
      break;
    }
    if (const std::size_t size = CountFilled(fields); size > search.widest_size) {
      search.widest.assign(fields.begin(), fields.end());
      search.widest_size = size;
      search.widest_line = reader.line();
    }
  }
  return search;
}

// The earliest header wins, and then the widest.
bool IsBetter(const Search& a, const Search& b) {
  if (a.header.has_value() != b.header.has_value()) return a.header.has_value();
  if (!a.header) return a.widest_size > b.widest_size;
  if (a.header->line != b.header->line) return a.header->line < b.header->line;
  return a.header->names.size() > b.header->names.size();
}

// UTF-16 without a byte-order mark has NULs.
bool IsInAnotherEncoding(std::string_view name) {
  return ClassifyText(name) == TextKind::kBinary || name.find('\0') != std::string_view::npos;
}

absl::Status ExplainNoHeader(const Search& search, const ImportOptions& options) {
  if (search.widest.empty()) {
    return search.bad_record.ok() ? InvalidArgument("the file has no header, and no data")
                                  : search.bad_record;
  }
  const std::vector<std::string_view> names(search.widest.begin(), search.widest.end());
  const std::string found = Sprintf("line %d has %s", search.widest_line, ListNames(names));
  if (!options.key_format) {
    return InvalidArgument(
        "the file is neither an export nor in cbt's layout, so --key must say which fields make "
        "the row key, as in --key '{id}'; %s",
        found);
  }

  const std::vector<std::string> wanted = WantedFields(options);
  const auto missing = std::ranges::find_if(wanted, [&](const std::string& field) {
    return !ChooseSpelling(names, {&field, 1}, options.file);
  });
  std::string_view remedy =
      "check the name, or give --delimiter or --skip-lines, or --header if the file has none";
  if (std::ranges::any_of(names, IsInAnotherEncoding)) {
    remedy = "that is not UTF-8, so give the file's --encoding, such as windows-1252 or UTF-16LE";
  } else if (ChooseSpelling(names, wanted, {.names = FieldNames::kLower})) {
    remedy = "spell it as the file does, or pass --names lower";
  } else if (!search.bad_record.ok() && names.size() > 1) {
    remedy =
        "check the name and the header's quotes, or give --delimiter, --skip-lines or --no-quotes";
  }
  return InvalidArgument("no header has the field %s: %s; %s",
                         Quoted(missing == wanted.end() ? wanted.front() : *missing), found,
                         remedy);
}

void NoteSurprises(const Search& search, const FileOptions& options) {
  if (!options.on_note) return;
  const CsvHeader& header = *search.header;
  if (!search.widest.empty() || !search.bad_record.ok()) {
    options.on_note(
        Sprintf("the header is on line %d, and what is above it was passed over", header.line));
  }
  if (header.spelling == FieldNames::kLower && !options.names) {
    options.on_note("the header's names were put in lower case, with _ for a space (--names)");
  }
  const auto spaced = std::ranges::find_if(
      header.names, [](const std::string& name) { return absl::StrContains(name, ' '); });
  if (header.spelling == FieldNames::kKeep && !options.names && spaced != header.names.end()) {
    options.on_note(Sprintf("the name %s is kept as it is; --names lower would make it %s",
                            Quoted(*spaced), Quoted(SpellName(*spaced, FieldNames::kLower))));
  }
  if (header.dialect.trim && !options.trim) {
    options.on_note(
        "the header has a space after each delimiter, so spaces around fields are dropped "
        "(--no-trim)");
  }
}

std::string_view DelimitersToTry(const FileOptions& file) {
  return file.delimiter ? std::string_view(&*file.delimiter, 1) : kUsualDelimiters;
}

// The delimiter that gives the first record of a file without a header as many fields as it should
// have. Leaves `lines` where it was.
absl::StatusOr<char> FindDelimiter(LineReader& lines, const FileOptions& file) {
  const std::string_view delimiters = DelimitersToTry(file);
  if (delimiters.size() == 1 || file.header.size() == 1) return delimiters.front();
  const LineReader::Position top = lines.position();
  std::string fitting;
  char widest = delimiters.front();
  std::size_t most_fields = 0;
  for (const char delimiter : delimiters) {
    CsvReader reader(lines, {.delimiter = delimiter, .quotes = file.quotes, .trim = true});
    // A record that cannot be read is reported in its turn.
    const std::size_t fields = reader.Next().value_or(false) ? reader.fields().size() : 0;
    lines.Rewind(top);
    if (fields == file.header.size()) fitting += delimiter;
    if (fields > most_fields) widest = delimiter;
    most_fields = std::max(most_fields, fields);
  }
  if (fitting.size() > 1) {
    return InvalidArgument(
        "the first line has the fields of --header with any of the delimiters %s; choose one with "
        "--delimiter",
        Quoted(fitting));
  }
  return fitting.empty() ? widest : fitting.front();
}

absl::StatusOr<CsvHeader> GivenHeader(LineReader& lines, const ImportOptions& options) {
  const FileOptions& file = options.file;
  const std::vector<std::string_view> names(file.header.begin(), file.header.end());
  std::optional<CsvHeader> header = AsHeader(names, options);
  if (!header) {
    return InvalidArgument("--header must have every field that the other options name, but has %s",
                           ListNames(names));
  }
  WT_ASSIGN_OR_RETURN(const char delimiter, FindDelimiter(lines, file));
  header->dialect = {
      .delimiter = delimiter, .quotes = file.quotes, .trim = file.trim.value_or(false)};
  header->names = file.header;
  return *std::move(header);
}

}  // namespace

absl::StatusOr<CsvHeader> FindCsvHeader(LineReader& lines, const ImportOptions& options) {
  if (!options.file.header.empty()) return GivenHeader(lines, options);
  const LineReader::Position top = lines.position();
  std::optional<Search> best;
  absl::Status failure;
  for (const char delimiter : DelimitersToTry(options.file)) {
    lines.Rewind(top);
    Search search = SearchWith(delimiter, lines, options);
    failure.Update(search.failure);
    if (!best || IsBetter(search, *best)) best = std::move(search);
  }
  if (!best->header && !failure.ok()) {
    // A line of several fields may be the header, with a name that the options misspell.
    return Explain(best->widest_size > 1
                       ? absl::StrCat(ExplainNoHeader(*best, options).message(), "; further down")
                       : "no header was found",
                   failure);
  }
  if (!best->header) return ExplainNoHeader(*best, options);

  // A title is narrower than its table. Anything else may be data, above a line that only looks
  // like a header.
  if (best->widest_size >= CountFilled(best->header->names)) {
    return InvalidArgument("%s; if the header is line %d, pass --skip-lines %d",
                           std::string(ExplainNoHeader(*best, options).message()),
                           best->header->line, best->header->line - 1);
  }
  NoteSurprises(*best, options.file);
  lines.Rewind(best->after_header);
  return *std::move(best->header);
}

}  // namespace widetable::internal
