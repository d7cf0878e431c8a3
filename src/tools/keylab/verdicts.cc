#include "tools/keylab/verdicts.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/sprintf.h"
#include "common/key_templates/field_coding.h"
#include "tools/import/escaping.h"
#include "tools/keylab/queries.h"
#include "tools/keylab/words.h"
#include "widetable/text.h"

namespace widetable::internal {
namespace {

// With fewer, a table may not split into enough tablets whatever its key.
constexpr std::size_t kMinLinesPerNode = 500;
// A design spreads its writes if it gets this much of the ideal speed-up.
constexpr double kGoodEfficiency = 0.8;
// With less than this much of what its busiest tablet allows, its load must be coming in bursts.
constexpr double kSteadyEfficiency = 0.6;
// A query scans if it sees this many rows for each that it returns, beyond one for each range.
constexpr double kScanRatio = 3;

// The most lines whose keys have the same `part`, and one of those keys.
struct Commonest {
  double share = 0;
  std::string_view key;
};

template <class Part>
Commonest FindCommonest(const LineKeys& keys, Part part) {
  Commonest best;
  std::string_view previous;
  std::size_t run = 0;
  for (const Line line : keys.sorted) {
    const std::string_view current = part(keys.of_line[line]);
    run = std::exchange(previous, current) == current ? run + 1 : 1;
    if (const double share = Ratio(run, keys.sorted.size()); share > best.share) {
      best = {share, keys.of_line[line]};
    }
  }
  return best;
}

// Of text or an integer.
std::string ValueText(const KeyValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return Quoted(*text);
  return absl::StrCat(std::get<std::int64_t>(value));
}

std::string FieldName(const KeyTemplate& layout, const KeyPart& part) {
  return EscapeBytes(layout.fields[*part.field].name);
}

// Why one tablet is busier than a node should be, if the key's beginning says. It follows a clause.
std::string CauseOfSkew(const Design& design, const LineKeys& keys, double busiest_share,
                        int nodes) {
  const KeyTemplate& layout = design.layout;
  const KeyPart& first = layout.parts.front();
  if (!first.field && static_cast<int>(layout.salt->buckets) < nodes) {
    return ": the salt has fewer buckets than there are nodes";
  }
  if (!first.field) return ": the salt's fields do not fill its buckets evenly";

  if (first.coding.type() == KeyFormat::Type::kTime) return ": the key begins with a time";

  KeyValue field;
  const Commonest value = FindCommonest(keys, [&](std::string_view key) {
    std::string_view rest = key.substr(layout.prefix.size());
    ConsumeField(first.coding, rest, field);
    return key.substr(0, key.size() - rest.size());
  });
  if (value.share < busiest_share / 2) return "";
  std::string_view spelled = value.key.substr(layout.prefix.size());
  ConsumeField(first.coding, spelled, field);
  return Sprintf(": %s %s has %s of the lines", FieldName(layout, first), ValueText(field),
                 Percent(value.share));
}

std::string JudgeEdge(const Experiment& experiment, const KeyTemplate& layout,
                      const EdgeShares& edges) {
  const bool last = edges.last_tablet >= edges.first_tablet;
  const double share = last ? edges.last_tablet : edges.first_tablet;
  const KeyPart& first = layout.parts.front();
  std::string cause = "the salt does not vary among the writes of a moment";
  if (first.field) {
    const KeyFormat::Field& field = layout.fields[*first.field];
    cause = field.type == KeyFormat::Type::kTime || field.name == experiment.time_field
                ? "the key begins with a time"
                : Sprintf("the key begins with %s, and new keys sort %s the old",
                          FieldName(layout, first), last ? "after" : "before");
  }
  return Sprintf("%s to the %s tablet: %s",
                 share >= 0.995 ? "every write goes" : Percent(share) + " of the writes go",
                 last ? "last" : "first", cause);
}

std::string JudgeWrites(const Experiment& experiment, const Design& design, const LineKeys& keys,
                        const EdgeShares& edges, const DesignReport& report) {
  const int nodes = experiment.nodes;
  if (keys.sorted.size() < kMinLinesPerNode * nodes) {
    return Sprintf("there are too few lines to judge the spread of writes: --nodes %d needs %s",
                   nodes, Count(kMinLinesPerNode * nodes));
  }
  const Commonest row = FindCommonest(keys, [](std::string_view key) { return key; });
  if (row.share * nodes > 1) {
    return Sprintf("the row %s takes %s of the writes, and no split will help", Quoted(row.key),
                   Percent(row.share));
  }
  if (std::max(edges.first_tablet, edges.last_tablet) >= 0.9) {
    return JudgeEdge(experiment, design.layout, edges);
  }

  const std::string busiest = "the busiest tablet takes " + Percent(report.busiest_share);
  const double ceiling = std::min<double>(nodes, 1 / report.busiest_share);
  if (report.simulated_speedup >= kGoodEfficiency * nodes) {
    return Sprintf("the writes are spread over the nodes: %s", busiest);
  }
  if (report.simulated_speedup >= kSteadyEfficiency * ceiling && ceiling < nodes) {
    return Sprintf("%s of the writes, which limits the speed-up to %s%s", busiest, Figure(ceiling),
                   CauseOfSkew(design, keys, report.busiest_share, nodes));
  }
  return Sprintf(
      "the hotspot moves: %s of a window's writes, but they come in bursts, to a few tablets at a "
      "time",
      busiest);
}

std::string CauseOfScan(const Experiment& experiment, const Design& design, const Query& query) {
  const QueryPlan plan = QueryPlan::For(experiment, design, query);
  const KeyTemplate& layout = design.layout;
  for (const std::string& field : query.fields) {
    const std::optional<std::size_t> position = layout.FindField(field);
    const auto fixed = [&query](const KeyFormat::Field& other) { return query.Fixes(other.name); };
    if (!position ||
        !std::all_of(layout.fields.begin(), layout.fields.begin() + *position, fixed)) {
      return Sprintf("the key does not begin with %s", EscapeBytes(field));
    }
  }
  if (query.kind == Query::Kind::kAll) return "the key cannot tell those values from others";
  if (!plan.time_parts.empty()) return "many rows share the time that the key holds";
  const std::string time = EscapeBytes(*experiment.time_field);
  const std::optional<std::size_t> position = layout.FindField(*experiment.time_field);
  if (position && layout.fields[*position].type != KeyFormat::Type::kTime) {
    return Sprintf("the key does not hold %s as a time; write {%s:time}", time, time);
  }
  return Sprintf("the key does not %s with %s", query.fields.empty() ? "begin" : "go on", time);
}

std::string JudgeQuery(const Experiment& experiment, const Design& design, const Query& query,
                       const QueryReport& cost) {
  const std::string name = Quoted(query.text);
  if (cost.wrong_answers > 0) {
    return Sprintf("%s gives a wrong answer in %d of %d runs", name, cost.wrong_answers, cost.runs);
  }
  const std::string seen = Figure(Ratio(cost.rows_seen, cost.rows_returned));
  if (Ratio(cost.rows_seen - std::min(cost.rows_seen, cost.ranges), cost.rows_returned) >
      kScanRatio) {
    return Sprintf("%s scans %s rows for each that it returns, and %s in all for %s: %s", name,
                   seen, Count(cost.worst_rows_seen), cost.worst_run,
                   CauseOfScan(experiment, design, query));
  }
  if (cost.ranges == cost.runs) return name + " reads one range";
  return Sprintf("%s reads %s ranges, one for each bucket of the salt", name,
                 Figure(Ratio(cost.ranges, cost.runs)));
}

}  // namespace

void Judge(const Experiment& experiment, const Design& design, const LineKeys& keys,
           const EdgeShares& edges, DesignReport& report) {
  std::vector<std::string>& verdicts = report.verdicts;
  const auto judge_queries = [&](bool wrong) {
    for (std::size_t i = 0; i < experiment.queries.size(); ++i) {
      if ((report.queries[i].wrong_answers > 0) != wrong) continue;
      verdicts.push_back(JudgeQuery(experiment, design, experiment.queries[i], report.queries[i]));
    }
  };
  if (report.repeated_keys > 0) {
    verdicts.push_back(Sprintf(
        "data is lost: %s of %s lines (%s) have the key of an earlier line; add a field that tells "
        "them apart",
        Count(report.repeated_keys), Count(keys.sorted.size()),
        Percent(Ratio(report.repeated_keys, keys.sorted.size()))));
  }
  judge_queries(/*wrong=*/true);
  report.faults = verdicts.size();
  verdicts.push_back(JudgeWrites(experiment, design, keys, edges, report));
  judge_queries(/*wrong=*/false);
}

}  // namespace widetable::internal
