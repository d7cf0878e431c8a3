#include "widetable/export.h"

#include <csv.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/base/sprintf.h"
#include "tools/import/escaping.h"
#include "tools/import/json.h"
#include "tools/import/schema_json.h"
#include "widetable/text.h"

namespace widetable {
namespace {

void AppendMember(std::string_view name, std::string_view bytes, std::string& json) {
  json.append(1, '"').append(name);
  if (internal::ClassifyText(bytes) == internal::TextKind::kBinary) {
    absl::StrAppend(&json, "_base64\":\"", absl::Base64Escape({bytes.data(), bytes.size()}), "\"");
  } else {
    json += "\":";
    internal::AppendJsonString(bytes, json);
  }
}

// A line for each cell. What follows the value is `first_end` in the first, and `end` in the rest.
std::string CsvLines(const Row& row, std::string_view first_end, std::string_view end) {
  const std::string key = CsvField(row.key());
  std::string csv;
  std::optional<Timestamp> time;
  std::string time_text;
  for (const Cell& cell : row.cells()) {
    if (time != cell.timestamp()) {
      time = cell.timestamp();
      time_text = FormatTime(*time);
    }
    absl::StrAppend(&csv, key, ",", CsvField(cell.family()), ",", CsvField(cell.qualifier()), ",",
                    time_text, ",", CsvField(cell.value()));
    csv += &cell == row.cells().data() ? first_end : end;
  }
  return csv;
}

std::string CsvHeaderWithSchema() {
  return internal::Sprintf("%s,%s\n", kCsvHeader.substr(0, kCsvHeader.size() - 1),
                           internal::kSchemaField);
}

}  // namespace

// The schema has no line of its own, so that a program which reads an export as rows, a line each,
// meets nothing else.
Exporter::Exporter(const TableSchema& schema, FileFormat format)
    : format_(format), schema_(internal::SchemaToJson(schema)) {}

std::string Exporter::Add(const Row& row) {
  if (row.cells().empty()) return "";
  const std::string schema = std::exchange(schema_, {});
  if (format_ == FileFormat::kCsv) {
    if (schema.empty()) return CsvLines(row, ",\n", ",\n");
    return CsvHeaderWithSchema() + CsvLines(row, absl::StrCat(",", CsvField(schema), "\n"), ",\n");
  }
  std::string json = RowToJson(row);
  if (!schema.empty()) {
    json.insert(json.rfind('}'), internal::Sprintf(R"(,"%s":%s)", internal::kSchemaField, schema));
  }
  return json;
}

std::string Exporter::Finish() {
  const std::string schema = std::exchange(schema_, {});
  if (schema.empty()) return "";
  if (format_ == FileFormat::kCsv) {
    return absl::StrCat(CsvHeaderWithSchema(), ",,,,,", CsvField(schema), "\n");
  }
  return internal::Sprintf("{\"cells\":[],\"%s\":%s}\n", internal::kSchemaField, schema);
}

std::string RowToJson(const Row& row) {
  std::string json = "{";
  AppendMember("key", row.key(), json);
  json += ",\"cells\":[";
  for (const Cell& cell : row.cells()) {
    json += &cell == row.cells().data() ? "{" : ",{";
    AppendMember("family", cell.family(), json);
    json += ',';
    AppendMember("qualifier", cell.qualifier(), json);
    absl::StrAppend(&json, ",\"timestamp\":", cell.timestamp().time_since_epoch().count(), ",");
    AppendMember("value", cell.value(), json);
    json += '}';
  }
  json += row.continues() ? "],\"continues\":true}\n" : "]}\n";
  return json;
}

std::string JsonMember(std::string_view name, std::string_view bytes) {
  std::string json;
  AppendMember(name, bytes, json);
  return json;
}

std::string RowToCsv(const Row& row) { return CsvLines(row, "\n", "\n"); }

std::string CsvField(std::string_view bytes) {
  std::string text = internal::ToSpreadsheetText(bytes);
  // Some spreadsheets also split at semicolons and tabs, and some readers trim spaces.
  const auto special = [](char c) {
    return c == ',' || c == '"' || c == '\n' || c == ';' || c == '\t';
  };
  if (std::ranges::none_of(text, special) && internal::TrimSpaces(text) == text) return text;
  std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '\0');
  csv_write(quoted.data(), quoted.size(), text.data(), text.size());
  return quoted;
}

}  // namespace widetable
