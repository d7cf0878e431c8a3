#include "tools/import/csv_sources.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "tools/import/csv_header.h"
#include "tools/import/csv_reader.h"
#include "tools/import/escaping.h"
#include "tools/import/field_picker.h"
#include "tools/import/line_reader.h"
#include "tools/import/record.h"
#include "tools/import/schema_json.h"
#include "tools/import/time_parser.h"
#include "widetable/import.h"

namespace widetable::internal {
namespace {

using Fields = std::span<const std::string_view>;

enum ExportField : std::uint8_t {
  kExportKey,
  kExportFamily,
  kExportQualifier,
  kExportTimestamp,
  kExportValue,
  kExportSchema,
};

std::string NameOfHeader(const CsvHeader& header) {
  return header.line == 0 ? "--header" : absl::StrCat("the header on line ", header.line);
}

// pandas and R number their rows in a first field without a name.
bool IsRowNumber(std::string_view field) {
  return !field.empty() && std::ranges::all_of(field, absl::ascii_isdigit);
}

// What the layouts share: the lines below a header, each as wide as it.
class CsvSource : public RecordSource {
 public:
  CsvSource(LineReader& lines, CsvHeader header, const FileOptions& options)
      : lines_(lines),
        reader_(lines, header.dialect),
        header_(std::move(header)),
        options_(options) {}

  // Finishes reading the header.
  virtual absl::Status Start() { return absl::OkStatus(); }

  absl::StatusOr<bool> Next(Record& record) final {
    while (true) {
      WT_ASSIGN_OR_RETURN(const bool more, reader_.Next());
      if (!more) return false;
      if (!RepeatsHeader(reader_.fields())) break;
      WT_RETURN_IF_ERROR(lines_.PassOver());
    }
    WT_RETURN_IF_ERROR(CheckForReorderedHeader(reader_.fields()));
    WT_RETURN_IF_ERROR(CheckStrayQuotes());
    WT_RETURN_IF_ERROR(CheckWidth(reader_.fields()));
    NoteEncoding();
    WT_RETURN_IF_ERROR(Convert(reader_.fields(), record));
    return true;
  }

  std::uint64_t line() const final { return reader_.line(); }

 protected:
  const CsvHeader& header() const { return header_; }

  // Tells the user something about the current line, unless `noted` says that it has been told.
  void NoteOnce(bool& noted, std::string_view remark) {
    if (!std::exchange(noted, true) && options_.on_note) {
      options_.on_note(Sprintf("line %d %s", line(), remark));
    }
  }

  // For text that goes into a row key, where spaces are hard to see and make look-ups fail.
  void NotePadding(std::string_view text) {
    if (noted_padding_ || options_.trim || TrimSpaces(text).size() == text.size()) return;
    NoteOnce(noted_padding_,
             Sprintf("has spaces around %s, which stay in its key; --trim drops them where they "
                     "are not in quotes",
                     Quoted(text)));
  }

  // The fields of the next record, which stays unread. There are none if it is missing or bad: that
  // is reported in its turn.
  absl::StatusOr<std::vector<std::string>> PeekFields() {
    const LineReader::Position before = lines_.position();
    const absl::StatusOr<bool> more = reader_.Next();
    if (!more.ok() && !absl::IsInvalidArgument(more.status())) return more.status();
    std::vector<std::string> fields;
    if (more.value_or(false)) fields.assign(reader_.fields().begin(), reader_.fields().end());
    lines_.Rewind(before);
    return fields;
  }

  // Makes the next record the header, if its first field is blank. Returns whether it was.
  absl::StatusOr<bool> TakeSecondHeader() {
    const LineReader::Position before = lines_.position();
    const absl::StatusOr<bool> more = reader_.Next();
    if (!more.ok() && !absl::IsInvalidArgument(more.status())) return more.status();
    if (!more.value_or(false) || !TrimSpaces(reader_.fields().front()).empty()) {
      lines_.Rewind(before);
      return false;
    }
    header_.names.assign(reader_.fields().begin(), reader_.fields().end());
    header_.line = reader_.line();
    return true;
  }

 private:
  // There are fewer `fields` than in the header only if the file is ragged.
  virtual absl::Status Convert(Fields fields, Record& record) = 0;

  // As where files were joined end to end.
  bool RepeatsHeader(Fields fields) {
    if (fields.size() < 2 || !std::ranges::equal(fields, header_.names, {}, TrimSpaces))
      return false;
    NoteOnce(noted_header_, "repeats the header; such lines are passed over");
    return true;
  }

  // This ends the import, because every line below such a header would be misread.
  absl::Status CheckForReorderedHeader(Fields fields) const {
    const std::vector<std::string>& names = header_.names;
    if (fields.size() < 2 || fields.size() != names.size() ||
        std::ranges::find(names, TrimSpaces(fields.front())) == names.end()) {
      return absl::OkStatus();
    }
    std::vector<std::string_view> sorted_fields;
    for (const std::string_view field : fields) sorted_fields.push_back(TrimSpaces(field));
    std::vector<std::string_view> sorted_names(names.begin(), names.end());
    std::ranges::sort(sorted_fields);
    std::ranges::sort(sorted_names);
    if (sorted_fields != sorted_names) return absl::OkStatus();
    return FailedPrecondition(
        "line %d has the header's names in another order; import what follows separately, with "
        "--skip-lines %d",
        line(), line() - 1);
  }

  // Text in quotes often has commas and semicolons, so with those delimiters such a record may well
  // be sound, if it is as wide as its lines. Files with other delimiters are often written with no
  // thought for quotes.
  absl::Status CheckStrayQuotes() {
    const std::size_t width = header_.names.size();
    const std::size_t fields = reader_.fields().size();
    if (!(reader_.JoinsLinesOf(width) || reader_.JoinsLinesOf(fields)) || options_.multiline ||
        header_.layout == CsvHeader::Layout::kExport) {
      return absl::OkStatus();
    }
    const std::string doubt = Sprintf(
        "has a quote that closes on line %d, though both lines look whole; pass --no-quotes if "
        "quotes are ordinary characters in this file, or --multiline if this is one record",
        lines_.position().lines_before);
    if ((header_.dialect.delimiter == ',' || header_.dialect.delimiter == ';') &&
        reader_.JoinsLinesOf(fields)) {
      NoteOnce(noted_quotes_, doubt);
      return absl::OkStatus();
    }
    reader_.RewindToSecondLine();
    return InvalidArgument("it %s", doubt);
  }

  absl::Status CheckWidth(Fields fields) const {
    const std::vector<std::string>& names = header_.names;
    if (fields.size() == names.size()) return absl::OkStatus();
    // Only one line of an export needs the last column.
    if (header_.layout == CsvHeader::Layout::kExport && fields.size() == kExportSchema) {
      return absl::OkStatus();
    }
    const auto blank = [](std::string_view field) { return TrimSpaces(field).empty(); };
    const std::size_t common = std::min(fields.size(), names.size());
    const bool loses_nothing = std::ranges::all_of(fields.subspan(common), blank);
    const bool lacks_only_unnamed = fields.size() < names.size() &&
                                    std::ranges::all_of(std::span(names).subspan(common), blank);
    if (lacks_only_unnamed || (loses_nothing && options_.ragged)) return absl::OkStatus();
    const std::uint64_t last_line = lines_.position().lines_before;
    return InvalidArgument(
        "it %shas %d field%s, and %s has %d; %s",
        last_line > line() ? Sprintf("goes on in quotes to line %d and ", last_line) : "",
        fields.size(), fields.size() == 1 ? "" : "s", NameOfHeader(header_), names.size(),
        loses_nothing ? "if the rest are meant to be empty, pass --ragged"
                      : "a field that holds the delimiter must be in quotes");
  }

  void NoteEncoding() {
    if (noted_encoding_ || !options_.on_note) return;
    const auto binary = [](std::string_view text) {
      return ClassifyText(text) == TextKind::kBinary;
    };
    const bool has_one_line = lines_.position().lines_before == line();
    if (has_one_line ? !binary(lines_.text()) : std::ranges::none_of(reader_.fields(), binary))
      return;
    NoteOnce(noted_encoding_,
             "is not UTF-8; its bytes are stored as they are, and --encoding windows-1252 or the "
             "like would convert them");
  }

  LineReader& lines_;
  CsvReader reader_;
  CsvHeader header_;
  const FileOptions& options_;
  bool noted_header_ = false;
  bool noted_encoding_ = false;
  bool noted_padding_ = false;
  bool noted_quotes_ = false;
};

class CsvFields final : public CsvSource {
 public:
  CsvFields(LineReader& lines, const CsvHeader& found, const ImportOptions& options,
            TimeParser times)
      : CsvSource(lines, found, options.file),
        picker_(options, found.spelling, std::move(times)),
        may_number_rows_(options.fields.empty() && TrimSpaces(found.names.front()).empty()) {}

  absl::Status Start() override {
    const std::vector<std::string_view> names(header().names.begin(), header().names.end());
    return picker_.SetNames(names);
  }

  FamilyNeeds family_needs() const override { return {.default_family = true}; }

 private:
  absl::Status Convert(Fields fields, Record& record) override {
    if (may_number_rows_ && IsRowNumber(fields.front())) {
      NoteOnce(noted_numbers_,
               "begins with a row number that has no name; such numbers are not stored, unless "
               "--skip-lines and --header replace the header");
      unnumbered_.assign(fields.begin(), fields.end());
      unnumbered_.front() = {};
      fields = unnumbered_;
    }
    WT_RETURN_IF_ERROR(picker_.Pick(fields, record));
    for (const std::size_t field : picker_.text_key_fields()) NotePadding(fields[field]);
    return absl::OkStatus();
  }

  FieldPicker picker_;
  bool may_number_rows_;
  bool noted_numbers_ = false;
  std::vector<std::string_view> unnumbered_;
};

// The lines of an Exporter, or of RowToCsv.
class CsvExport final : public CsvSource {
 public:
  CsvExport(LineReader& lines, const CsvHeader& found, const ImportOptions& options,
            TimeParser times)
      : CsvSource(lines, found, options.file), times_(std::move(times)) {}

  absl::Status Start() override {
    if (header().names.size() <= kExportSchema) return absl::OkStatus();
    WT_ASSIGN_OR_RETURN(const std::vector<std::string> first, PeekFields());
    if (first.size() == header().names.size()) {
      WT_ASSIGN_OR_RETURN(schema_, SchemaInField(first[kExportSchema]));
    }
    return absl::OkStatus();
  }

  FamilyNeeds family_needs() const override { return {}; }
  std::optional<TableSchema> schema() const override { return schema_; }

 private:
  static absl::StatusOr<std::optional<TableSchema>> SchemaInField(std::string_view field) {
    if (TrimSpaces(field).empty()) return std::nullopt;
    WT_ASSIGN_OR_RETURN(TableSchema schema, SchemaFromJson(FromSpreadsheetText(field)));
    return schema;
  }

  absl::Status Convert(Fields fields, Record& record) override {
    if (fields.size() > kExportSchema) {
      WT_ASSIGN_OR_RETURN(record.schema, SchemaInField(fields[kExportSchema]));
    }
    for (std::size_t field = 0; field < bytes_.size(); ++field) {
      bytes_[field] = field < fields.size() ? FromSpreadsheetText(fields[field]) : "";
    }
    record.key = bytes_[kExportKey];
    if (record.schema && std::ranges::all_of(bytes_, &std::string::empty)) return absl::OkStatus();

    RecordCell cell = {.family = bytes_[kExportFamily],
                       .qualifier = bytes_[kExportQualifier],
                       .value = bytes_[kExportValue]};
    if (!bytes_[kExportTimestamp].empty()) {
      WT_ASSIGN_OR_RETURN(cell.timestamp, times_.Parse(bytes_[kExportTimestamp]));
    }
    record.cells.push_back(cell);
    record.continuation = std::exchange(previous_key_, record.key) == record.key;
    return absl::OkStatus();
  }

  TimeParser times_;
  std::optional<TableSchema> schema_;
  // The fields before the schema.
  std::array<std::string, kExportSchema> bytes_;
  std::string previous_key_;
};

// A line of families, in which a blank repeats the one before; a line of qualifiers; and then a key
// and its values on each line. The line of families may be left out.
class CsvCbt final : public CsvSource {
 public:
  using CsvSource::CsvSource;

  absl::Status Start() override {
    std::vector<std::string> families = header().names;
    WT_ASSIGN_OR_RETURN(const bool has_families, TakeSecondHeader());
    if (!has_families) families.clear();
    families.resize(header().names.size());

    std::optional<std::string> family;
    std::set<Column> seen;
    for (std::size_t field = 0; field < families.size(); ++field) {
      if (!families[field].empty()) family = families[field];
      const Column& column =
          columns_.emplace_back(family, SpellName(header().names[field], header().spelling));
      if (column.qualifier.empty()) continue;
      WT_RETURN_IF_ERROR(CheckNameIsText(column.qualifier));
      if (!seen.insert(column).second) {
        return InvalidArgument("it has two fields named %s; rename one", Quoted(column.qualifier));
      }
      if (!family) {
        needs_.default_family = true;
      } else if (needs_.named.empty() || needs_.named.back() != *family) {
        needs_.named.push_back(*family);
      }
    }
    return absl::OkStatus();
  }

  FamilyNeeds family_needs() const override { return needs_; }

 private:
  struct Column {
    std::optional<std::string> family;
    std::string qualifier;

    friend auto operator<=>(const Column&, const Column&) = default;
  };

  absl::Status Convert(Fields fields, Record& record) override {
    record.key = fields.front();
    NotePadding(record.key);
    for (std::size_t field = 1; field < std::min(fields.size(), columns_.size()); ++field) {
      if (fields[field].empty()) continue;
      const Column& column = columns_[field];
      if (column.qualifier.empty()) {
        return InvalidArgument("field %d holds %s but has no name", field + 1,
                               Quoted(fields[field]));
      }
      record.cells.push_back(
          {.family = column.family, .qualifier = column.qualifier, .value = fields[field]});
    }
    return absl::OkStatus();
  }

  std::vector<Column> columns_;
  FamilyNeeds needs_;
};

}  // namespace

bool CsvHoldsKeys(LineReader& lines, const ImportOptions& options) {
  ImportOptions quiet = {.file = options.file};
  quiet.file.on_note = nullptr;
  const absl::StatusOr<CsvHeader> header = FindCsvHeader(lines, quiet);
  if (!header.ok()) return false;
  if (header->layout == CsvHeader::Layout::kExport) return true;

  // A header that begins with a blank may also be that of pandas or R, above the rows' numbers.
  const KeyFormat& format = *options.default_key_format;
  const std::vector<std::string_view> names(header->names.begin(), header->names.end());
  if (!ChooseSpelling(names, WantedFields({.key_format = format}), options.file)) return true;
  CsvReader reader(lines, header->dialect);
  if (!reader.Next().value_or(false)) return false;
  const std::string_view first = reader.fields().front();
  return TrimSpaces(first).empty() || (!IsRowNumber(first) && format.Parse(first).ok());
}

absl::StatusOr<std::unique_ptr<RecordSource>> OpenCsv(LineReader& lines,
                                                      const ImportOptions& options,
                                                      TimeParser times) {
  WT_ASSIGN_OR_RETURN(const CsvHeader header, FindCsvHeader(lines, options));
  std::unique_ptr<CsvSource> source;
  switch (header.layout) {
    case CsvHeader::Layout::kFields:
      source = std::make_unique<CsvFields>(lines, header, options, std::move(times));
      break;
    case CsvHeader::Layout::kExport:
      source = std::make_unique<CsvExport>(lines, header, options, std::move(times));
      break;
    case CsvHeader::Layout::kCbt:
      source = std::make_unique<CsvCbt>(lines, header, options.file);
      break;
  }
  if (const absl::Status status = source->Start(); !status.ok()) {
    // An export's header is fixed, so only its first record can be at fault.
    return Explain(header.layout == CsvHeader::Layout::kExport
                       ? absl::StrCat("line ", source->line())
                       : NameOfHeader(header),
                   status);
  }
  return source;
}

}  // namespace widetable::internal
