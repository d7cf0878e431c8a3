// The parsers of widetable::tools and of the command line.

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/targets.h"
#include "support/database_fixture.h"
#include "tools/cli/gc_policy.h"
#include "tools/import/loading.h"
#include "widetable/export.h"
#include "widetable/text.h"

namespace widetable::test {
namespace {

bool RunImport(std::string_view input, const ImportOptions& options) {
  const TestTable test;
  const ImportReport report = Load(test.table, std::string(input), options);
  Require(report.status.code() != absl::StatusCode::kInternal, "No file shows a bug");
  return report.status.ok();
}

Seeds RecordSeeds() {
  return {"id,at,n\r\na,2013-01-02T03:04:05Z,\"1,\"\"5\"\r\nb,2013/1/2 5:15 PM,\r\n",
          "\xef\xbb\xbfid\tat\tn\na\t2013-01-02\tx\n",
          R"({"id":"a\u00e9","at":"2013-01-02","user":{"n":[1.5e3,null]}})"
          "\n"};
}

Seeds ExportSeeds() {
  const TestTable test(
      {.families = {{"f", GcRule::Union({GcRule::MaxVersions(2), GcRule::Never()})},
                    {"sum", {}, Aggregation::kSum}},
       .types = {{"f", "q", ValueType::kBytes}}});
  Must(test.table.Apply("k\xff", Mutation().Set("f", "q", "=\"\n").AddToCell("sum", "", 1, At(0))));
  Seeds seeds = {",f,,g\n,a,b,c\nk,1,2,3\n"};
  for (const FileFormat format : {FileFormat::kCsv, FileFormat::kJsonLines}) {
    Exporter exporter(Must(test.table.GetSchema()), format);
    seeds.push_back(exporter.Add(Must(test.table.ReadRow("k\xff"))));
    seeds.back() += exporter.Finish();
  }
  return seeds;
}

// The input is a pattern, which may be empty, a newline and a time.
bool RunTime(std::string_view input) {
  const std::size_t end = input.find('\n');
  if (end == std::string_view::npos) return false;
  TimeOptions options = {.date_order = DateOrder::kDayFirst};
  if (end > 0) options.format = input.substr(0, end);
  const absl::StatusOr<Timestamp> time = ParseTime(input.substr(end + 1), options);
  if (!time.ok()) return false;
  const absl::StatusOr<Timestamp> again = ParseTime(FormatTime(*time));
  Require(!again.ok() || *again == *time, "The text of a time is no other time");
  return true;
}

bool RunValue(std::string_view input) {
  Require(UnescapeBytes(EscapeBytes(input)) == input, "Escapes can be undone");
  UnescapeBytes(input);
  bool parsed = false;
  for (const ValueType type : {ValueType::kInt64, ValueType::kDouble, ValueType::kFloats}) {
    const absl::StatusOr<std::string> bytes = ParseValue(type, input);
    if (!bytes.ok()) continue;
    parsed = true;
    const std::optional<std::string> text = FormatValue(type, *bytes);
    Require(text && FormatValue(type, Must(ParseValue(type, *text))) == text,
            "A value survives its text");
  }
  return parsed;
}

bool RunGcPolicy(std::string_view input) {
  const absl::StatusOr<GcRule> rule = cli::ParseGcPolicy(input);
  if (!rule.ok()) return false;
  Require(Must(cli::ParseGcPolicy(rule->ToString())).ToString() == rule->ToString(),
          "A policy survives its text");
  return true;
}

}  // namespace

std::vector<FuzzTarget> ToolTargets() {
  return {
      {"records", RecordSeeds, [](std::string_view input) { return RunImport(input, ById()); }},
      {"export", ExportSeeds, [](std::string_view input) { return RunImport(input, {}); }},
      {"time",
       [] {
         return Seeds{"\nWed, 02 Jan 2013 17:15:00 GMT", "\n2.1.2013 5:15:01.25 PM +05:30",
                      "%Y%m%d %H%M%S.%f %z\n20130102 171500.5 +0100", "%j/%y %I %p\n032/13 5 PM",
                      "unix-ms\n1357146900000"};
       },
       RunTime},
      {"value", [] { return Seeds{"-7", "1.5e300", "[0.25, -1]"}; }, RunValue},
      {"gc_policy", [] { return Seeds{"(maxage=30d and maxversions=2) or maxage=90m", "never"}; },
       RunGcPolicy}};
}

}  // namespace widetable::test
