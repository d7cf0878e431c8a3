#include "tools/import/open_records.h"

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "tools/import/csv_sources.h"
#include "tools/import/escaping.h"
#include "tools/import/file_limits.h"
#include "tools/import/json_sources.h"
#include "tools/import/time_parser.h"

namespace widetable::internal {
namespace {

// Leaves `lines` where it was.
absl::StatusOr<FileFormat> DetectFormat(LineReader& lines, const ImportOptions& options) {
  if (options.file.format) return *options.file.format;
  if (options.file.delimiter || !options.file.header.empty()) return FileFormat::kCsv;
  const LineReader::Position top = lines.position();
  std::string_view first;
  for (bool more = true; more && first.empty();) {
    WT_ASSIGN_OR_RETURN(more, lines.Next(options.key_format ? kMaxLineBytes : kMaxExportLineBytes));
    if (more) lines.DropByteOrderMark();
    if (more) first = TrimSpaces(lines.text());
    if (first.empty()) WT_RETURN_IF_ERROR(lines.PassOver());
  }
  lines.Rewind(top);
  if (first == "[" || (first.starts_with('[') && TrimSpaces(first.substr(1)).starts_with('{'))) {
    return InvalidArgument(
        "the file is a JSON array, and not an object a line; pipe it through `jq -c '.[]'` and "
        "import -");
  }
  // An empty file is the export of an empty table.
  return first.starts_with('{') || (first.empty() && !options.key_format) ? FileFormat::kJsonLines
                                                                          : FileFormat::kCsv;
}

// Leaves `lines` where it was. What cannot be read is reported in its turn.
bool HoldsKeys(LineReader& lines, FileFormat format, const ImportOptions& options) {
  if (options.time_field || !options.fields.empty() || !options.file.header.empty()) return false;
  const LineReader::Position top = lines.position();
  const bool holds =
      format == FileFormat::kCsv ? CsvHoldsKeys(lines, options) : JsonHoldsKeys(lines);
  lines.Rewind(top);
  return holds;
}

}  // namespace

absl::StatusOr<std::unique_ptr<RecordSource>> OpenRecords(LineReader& lines, ImportOptions& options,
                                                          std::span<const std::string> more_paths) {
  WT_RETURN_IF_ERROR(options.status());
  WT_ASSIGN_OR_RETURN(TimeParser times, TimeParser::Create(options.times, options.file));
  WT_RETURN_IF_ERROR(lines.Start(options.file.encoding));
  for (std::uint64_t i = 0; i < options.file.skip_lines.value_or(0); ++i) {
    WT_ASSIGN_OR_RETURN(const bool more, lines.Next());
    if (!more) return InvalidArgument("the file has %d lines, fewer than --skip-lines", i);
    lines.Release();
  }
  WT_ASSIGN_OR_RETURN(const FileFormat format, DetectFormat(lines, options));
  if (!options.key_format && options.default_key_format && !HoldsKeys(lines, format, options)) {
    options.key_format = options.default_key_format;
    if (options.file.on_note) {
      options.file.on_note(Sprintf("its keys are built with the table's key format, %s",
                                   Quoted(options.key_format->text())));
    }
  }
  absl::StatusOr<std::unique_ptr<RecordSource>> source =
      format == FileFormat::kCsv ? OpenCsv(lines, options, std::move(times))
                                 : OpenJsonLines(lines, options, std::move(times), more_paths);
  lines.StartRecords();
  return source;
}

}  // namespace widetable::internal
