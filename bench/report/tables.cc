#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bench/report/results.h"

namespace widetable::bench {
namespace {

using Cells = std::vector<std::string>;

constexpr double kMebibyte = 1 << 20;

// Nothing if there are no rows. The first column is aligned left, and the others right.
std::string Table(std::string_view title, const Cells& header, const std::vector<Cells>& rows) {
  if (rows.empty()) return "";
  std::string text =
      absl::StrFormat("### %s\n\n| %s |\n|---|", title, absl::StrJoin(header, " | "));
  for (std::size_t i = 1; i < header.size(); ++i) text += "--:|";
  for (const Cells& row : rows) text += "\n| " + absl::StrJoin(row, " | ") + " |";
  return text + "\n\n";
}

std::string Amount(const Line& line, double figure) {
  return Abbreviate(figure) + (line.unit == Unit::kBytes ? "B" : "/s");
}

// The best rival's figure, its name, and the ratio, which is bold where widetable loses.
void AppendRival(const Line& line, const std::optional<Comparison>& rival, Cells& row) {
  if (!rival) {
    row.resize(row.size() + 2);
    return;
  }
  row.push_back(absl::StrFormat("%s (%s)", Amount(line, rival->theirs), rival->best->title));
  const std::string ratio = FormatRatio(rival->ratio);
  row.push_back(rival->ratio < 1 ? "**" + ratio + ", a loss**" : ratio);
}

std::string RatioTable(const Results& results, const Section& section) {
  const Cells header = {"Line",  "widetable",          "Best RocksDB, a key a cell",
                        "Ratio", "Best of the others", "Ratio"};
  std::vector<Cells> rows;
  for (const Line& line : section.lines) {
    const std::optional<double> ours = results.Figure(line, "widetable");
    if (!ours) continue;
    Cells& row = rows.emplace_back(Cells{std::string(line.title), Amount(line, *ours)});
    AppendRival(line, results.Compare(line, Role::kBar), row);
    AppendRival(line, results.Compare(line, Role::kOther), row);
  }
  return Table(section.title, header, rows);
}

// A row for each line and a column for each engine, less those for which `cell` has nothing.
template <typename CellMaker>
std::string EngineTable(std::string_view title, CellMaker cell) {
  std::vector<Line> lines;
  for (const Section& section : Sections()) {
    for (const Line& line : section.lines) {
      const auto has_figure = [&](const Engine& engine) { return !cell(line, engine).empty(); };
      if (std::ranges::any_of(kEngines, has_figure)) lines.push_back(line);
    }
  }
  Cells header = {"Line"};
  std::vector<Cells> rows(lines.size());
  for (std::size_t i = 0; i < lines.size(); ++i) rows[i].emplace_back(lines[i].title);
  for (const Engine& engine : kEngines) {
    const auto has_figure = [&](const Line& line) { return !cell(line, engine).empty(); };
    if (std::ranges::none_of(lines, has_figure)) continue;
    header.emplace_back(engine.title);
    for (std::size_t i = 0; i < lines.size(); ++i) rows[i].push_back(cell(lines[i], engine));
  }
  return Table(title, header, rows);
}

// Where a check was repeated, the worst of its figures counts.
std::string EnduranceTable(const Results& results) {
  const auto median = [&](std::string_view line, std::string_view metric) {
    return results.Median(line, "widetable", metric).value_or(0);
  };
  const auto worst = [&](std::string_view line, std::string_view metric) {
    return results.Largest(line, "widetable", metric).value_or(0);
  };
  std::vector<Cells> rows;
  const auto add = [&](const std::string& check, double figure, const char* unit) {
    if (figure > 0) rows.push_back({check, Abbreviate(figure) + unit});
  };

  if (const double tenfold = median("growth/tenfold", "per_second"); tenfold > 0) {
    const std::string size = Abbreviate(median("growth/tenfold", "rows")) + " rows";
    add(absl::StrFormat("Peak memory with %s, under a budget of %.0f MiB", size,
                        median("growth/budget", "bytes") / kMebibyte),
        worst("growth/memory", "bytes") / kMebibyte, " MiB");
    add("Time to load a row, with " + size + " over a tenth of them",
        median("growth/once", "per_second") / tenfold, " times");
    add("Opening " + size + " and reading one", worst("growth/open", "ms"), " ms");
  }
  add(absl::StrFormat("Longest call in %.0f s of writing flat out, at %s rows/s",
                      median("flat-out/writes", "seconds"),
                      Abbreviate(median("flat-out/writes", "per_second"))),
      worst("flat-out/writes", "longest_ms"), " ms");
  for (const std::string state : {"unflushed", "flushed"}) {
    const std::string line = "queue/" + state;
    add(absl::StrFormat("Head of a drained queue of %s rows over a fresh one, after %.1f s", state,
                        worst(line, "seconds")),
        worst(line, "slowdown"), " times");
  }
  if (const double with = median("changes/with", "per_second"); with > 0) {
    add("Time of the features load with a change stream over without",
        median("changes/without", "per_second") / with, " times");
  }
  for (const auto& [line, kind] :
       {std::pair("changes/indexed", "synchronous"), std::pair("changes/unique", "unique")}) {
    const double indexed = median(line, "per_second");
    if (indexed <= 0) continue;
    add(absl::StrFormat("Speed of the features load with a %s index, of that without", kind),
        100 * indexed / median("changes/without", "per_second"), "%");
  }
  return Table("Holding up", {"Check", "Measured"}, rows);
}

std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (std::string_view("\\`*_[]<>&").find(character) != std::string_view::npos) escaped += '\\';
    escaped += character;
  }
  return escaped;
}

std::string Facts(const Results& results) {
  std::string text = "### The run\n\n";
  for (const auto& [subject, fact] : results.facts()) {
    text += absl::StrFormat("- %s: %s\n", Escaped(subject), Escaped(fact));
  }
  if (const auto flights = results.Median("flights/input", "widetable", "rows")) {
    text += absl::StrFormat("- flights: %.0f rows\n", *flights);
  }
  return text + absl::StrFormat("- checksums: %d compared with other engines', and none differs\n",
                                results.lines_in_agreement());
}

}  // namespace

std::string MarkdownTables(const Results& results) {
  std::string text;
  for (const Section& section : Sections()) text += RatioTable(results, section);
  text += EnduranceTable(results);
  text += EngineTable("Every engine's medians", [&](const Line& line, const Engine& engine) {
    const std::optional<double> figure = results.Figure(line, engine.id);
    return figure ? Amount(line, *figure) : "";
  });
  text +=
      EngineTable("Microseconds a call: median / p99", [&](const Line& line, const Engine& engine) {
        const std::optional<double> p50 = results.Median(line.id, engine.id, "p50_us");
        const std::optional<double> p99 = results.Median(line.id, engine.id, "p99_us");
        return p50 && p99 ? Abbreviate(*p50) + " / " + Abbreviate(*p99) : "";
      });
  return text + Facts(results);
}

}  // namespace widetable::bench
