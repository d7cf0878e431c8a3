// Reports as pages, and as JSON.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/sprintf.h"
#include "tools/import/json.h"
#include "tools/keylab/cluster.h"
#include "tools/keylab/drawing.h"
#include "tools/keylab/words.h"
#include "widetable/export.h"
#include "widetable/keylab.h"

namespace widetable::internal {
namespace {

double RangesPerRun(const QueryReport& query) { return Ratio(query.ranges, query.runs); }
double SeenPerRow(const QueryReport& query) { return Ratio(query.rows_seen, query.rows_returned); }

double Microseconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

// `length` is from 0 to 1.
std::string BarCell(double length, bool good, std::string_view text) {
  return Sprintf(R"(<td><span class="bar%s" style="width:%.0fpx"></span>%s</td>)",
                 good ? " good" : "", 2 + 70 * length, text);
}

std::string DrawQueryCells(const KeyLabReport& report, const DesignReport& design, std::size_t i) {
  double most_ranges = 1;
  double most_seen = 10;
  for (const DesignReport& other : report.designs) {
    most_ranges = std::max(most_ranges, RangesPerRun(other.queries[i]));
    most_seen = std::max(most_seen, SeenPerRow(other.queries[i]));
  }
  const QueryReport& query = design.queries[i];
  return absl::StrCat(
      BarCell(RangesPerRun(query) / std::max(most_ranges, 8.0), false, Figure(RangesPerRun(query))),
      BarCell(std::log(std::max(SeenPerRow(query), 1.0)) / std::log(most_seen), false,
              Figure(SeenPerRow(query))),
      "<td>", Figure(Microseconds(query.time) * Ratio(1, query.runs)), " µs</td>");
}

// These come before all else, since a key that drops lines also looks small and fast.
std::string DrawFaults(const KeyLabReport& report) {
  std::string items;
  for (const DesignReport& design : report.designs) {
    for (std::size_t i = 0; i < std::min(design.faults, design.verdicts.size()); ++i) {
      AppendSprintf(&items, "<li><code>%s</code>: <strong>%s</strong></li>",
                    HtmlOfBytes(design.key_template), HtmlOfMessage(design.verdicts[i]));
    }
  }
  return items.empty() ? "" : Sprintf("<h2>Lost data and wrong answers</h2>\n<ul>%s</ul>\n", items);
}

// The trade between the spread of writes and the fan-out of reads: a line for each design.
std::string DrawTrade(const KeyLabReport& report) {
  if (report.designs.empty()) return "";
  const std::vector<QueryReport>& queries = report.designs.front().queries;
  std::string html = R"(<div class="wide"><table><tr><th></th><th colspan="2">Faults</th>)"
                     R"(<th colspan="2">Write spread</th>)";
  for (const QueryReport& query : queries) {
    AppendSprintf(&html, R"(<th colspan="3">Read fan-out: <code>%s</code></th>)",
                  HtmlOfBytes(query.query));
  }
  AppendSprintf(&html,
                R"(<th colspan="2">Size</th></tr><tr><th>Key</th>)"
                "<th>Collisions</th><th>Wrong answers</th>"
                "<th>Speed-up on %d nodes (simulated)</th><th>Busiest tablet</th>",
                report.nodes);
  for (std::size_t i = 0; i < queries.size(); ++i) {
    html += "<th>Ranges read</th><th>Rows seen for each returned</th><th>Time</th>";
  }
  html += "<th>Key</th><th>On disk</th></tr>\n";

  for (const DesignReport& design : report.designs) {
    std::uint64_t wrong_answers = 0;
    for (const QueryReport& query : design.queries) wrong_answers += query.wrong_answers;
    AppendSprintf(&html, "<tr><td><code>%s</code></td><td>%s</td><td>%s</td>",
                  HtmlOfBytes(design.key_template), Count(design.repeated_keys),
                  Count(wrong_answers));
    absl::StrAppend(&html,
                    BarCell(design.simulated_speedup / report.nodes, design.faults == 0,
                            Sprintf("%.1f×", design.simulated_speedup)),
                    "<td>", Percent(design.busiest_share), "</td>");
    for (std::size_t i = 0; i < queries.size(); ++i) html += DrawQueryCells(report, design, i);
    AppendSprintf(&html, "<td>%s B</td><td>%s KiB</td></tr>\n", Figure(design.mean_key_bytes),
                  Figure(Ratio(design.disk_bytes, 1024)));
  }
  return html + "</table></div>\n";
}

template <class T, class Write>
std::string JsonArray(const std::vector<T>& items, Write write) {
  const auto append = [&write](std::string* json, const T& item) { *json += write(item); };
  return "[" + absl::StrJoin(items, ",", append) + "]";
}

std::string JsonNumber(double number) { return Sprintf("%.8g", number); }

std::string JsonText(const std::string& text) {
  std::string json;
  AppendJsonString(text, json);
  return json;
}

std::string JsonOfMap(const HeatMap& map) {
  const auto band = [](const std::string& start) { return "{" + JsonMember("start", start) + "}"; };
  const auto window = [](const HeatMap::Window& one) {
    return Sprintf(R"({"time":%s,"load":%s})",
                   one.time ? absl::StrCat(one.time->time_since_epoch().count()) : "null",
                   JsonArray(one.load, JsonNumber));
  };
  return Sprintf(R"({"bands":%s,"windows":%s})", JsonArray(map.bands, band),
                 JsonArray(map.windows, window));
}

std::string JsonOfQuery(const QueryReport& query) {
  return Sprintf(
      R"({%s,"runs":%d,"ranges":%d,"rows_seen":%d,"rows_returned":%d,"time":%.1f,"worst_run":%s,)"
      R"("worst_rows_seen":%d,"wrong_answers":%d})",
      JsonMember("query", query.query), query.runs, query.ranges, query.rows_seen,
      query.rows_returned, Microseconds(query.time), JsonText(query.worst_run),
      query.worst_rows_seen, query.wrong_answers);
}

std::string JsonOfDesign(const DesignReport& design) {
  return Sprintf(
      R"({%s,"repeated_keys":%d,"mean_key_bytes":%.6g,"max_key_bytes":%d,"disk_bytes":%d,)"
      R"("tablets":%d,"busiest_share":%.6g,"simulated_speedup":%.6g,"queries":%s,"verdicts":%s,)"
      R"("faults":%d,"busiest_shares":%s,"writes":%s})",
      JsonMember("key_template", design.key_template), design.repeated_keys, design.mean_key_bytes,
      design.max_key_bytes, design.disk_bytes, design.tablets, design.busiest_share,
      design.simulated_speedup, JsonArray(design.queries, JsonOfQuery),
      JsonArray(design.verdicts, JsonText), design.faults,
      JsonArray(design.busiest_shares, JsonNumber), JsonOfMap(design.writes));
}

}  // namespace
}  // namespace widetable::internal

namespace widetable {

using internal::HeatScale;
using internal::HtmlOfBytes;

std::string ToJson(const KeyLabReport& report) {
  return internal::Sprintf(
      R"({"lines":%d,"lines_rejected":%d,"truncated":%s,"nodes":%d,"warm_up_windows":%d,"designs":%s})"
      "\n",
      report.lines, report.lines_rejected, report.truncated ? "true" : "false", report.nodes,
      report.warm_up_windows, internal::JsonArray(report.designs, internal::JsonOfDesign));
}

std::string ToHtml(const KeyLabReport& report) {
  HeatScale scale("writes");
  for (const DesignReport& design : report.designs) scale.Include(design.writes);

  std::string body = internal::Sprintf(
      "<p>%s%s lines, replayed in order of arrival into a table for each key.</p>\n%s%s%s<main>\n",
      report.truncated ? "The first " : "", internal::Count(report.lines),
      internal::DrawFaults(report), internal::DrawTrade(report), scale.DrawLegend());
  for (const DesignReport& design : report.designs) {
    internal::AppendSprintf(
        &body, "<section><h2><code>%s</code></h2>\n%s\n<ul>", HtmlOfBytes(design.key_template),
        scale.DrawMap(design.writes, design.busiest_shares, report.warm_up_windows));
    for (const std::string& verdict : design.verdicts) {
      absl::StrAppend(&body, "<li>", internal::HtmlOfMessage(verdict), "</li>");
    }
    body += "</ul></section>\n";
  }
  internal::AppendSprintf(
      &body,
      "</main>\n<p>Each column of a map has the same number of writes, and each band the same "
      "number of keys. The speed-up is a simulation: a tablet is served by one node, tablets are "
      "balanced for each column, and %d writes for each node are under way at once. It leaves out "
      "the warm-up, whose bars are pale. The bars for rows seen are logarithmic.</p>\n",
      internal::Cluster::kWritesInFlightPerNode);
  return internal::DrawPage("Row keys compared", body);
}

std::string ToHtml(const LoadRecorder& recorder) {
  const HeatMap writes = recorder.writes();
  const HeatMap reads = recorder.reads();
  HeatScale scale("operations a second");
  scale.Include(writes);
  scale.Include(reads);
  return internal::DrawPage(
      "The load on " + HtmlOfBytes(recorder.table().name()),
      internal::Sprintf(
          "<p>Estimated from a sample of operations. Each band has the same number of "
          "the keys that were sampled.</p>\n%s<main>\n"
          "<section><h2>Writes</h2>\n%s</section>\n"
          "<section><h2>Reads</h2>\n%s</section>\n</main>\n",
          scale.DrawLegend(), scale.DrawMap(writes), scale.DrawMap(reads)));
}

}  // namespace widetable
