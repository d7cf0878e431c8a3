#include "tools/keylab/replay.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "tools/keylab/cluster.h"
#include "tools/keylab/experiment.h"
#include "tools/keylab/heat_map.h"
#include "tools/keylab/words.h"
#include "widetable/schema.h"
#include "widetable/table.h"

namespace widetable::internal {
namespace {

constexpr std::size_t kMaxWindows = 32;
constexpr std::size_t kMinWindowLines = 100;
// A tablet splits at this fraction of a node's part of the whole file. So when the warm-up ends,
// each node has a few.
constexpr std::uint64_t kTabletsPerNode = 6;
// About one block of rows, which is the least that a tablet can hold.
constexpr std::uint64_t kMinTabletBytes = 1024;

HeatMap MapWrites(const Dataset& data, const LineKeys& keys, const Windows& windows) {
  std::vector<std::string_view> sorted;
  sorted.reserve(data.size());
  for (const Line line : keys.sorted) sorted.push_back(keys.of_line[line]);
  HeatMap map = {.bands = ChooseBands(std::move(sorted))};

  for (std::size_t i = 0; i < windows.count(); ++i) {
    HeatMap::Window& window = map.windows.emplace_back();
    if (!data.times.empty()) window.time = data.times[windows.FirstLine(i)];
    window.load.resize(map.bands.size());
    for (std::size_t line = windows.FirstLine(i); line < windows.FirstLine(i + 1); ++line) {
      ++window.load[RangeOf(map.bands, keys.of_line[line])];
    }
  }
  return map;
}

absl::StatusOr<std::vector<std::string>> TabletStarts(const Table& table) {
  WT_ASSIGN_OR_RETURN(const std::vector<TabletInfo> tablets, table.ListTablets());
  std::vector<std::string> starts;
  starts.reserve(tablets.size());
  for (const TabletInfo& tablet : tablets) starts.emplace_back(tablet.rows.start());
  return starts;
}

}  // namespace

Windows::Windows(std::size_t lines)
    : lines_(lines), count_(std::clamp<std::size_t>(lines / kMinWindowLines, 1, kMaxWindows)) {}

absl::StatusOr<EdgeShares> Replay(const Database& database, const Dataset& data, std::size_t design,
                                  int nodes, DesignReport& report) {
  const TableSchema schema = {
      .families = {{.name = kLabFamily}},
      .tablet_bytes = std::max(report.disk_bytes / (kTabletsPerNode * nodes), kMinTabletBytes),
      .tablet_rows_per_second = kNeverBusy};
  WT_ASSIGN_OR_RETURN(const Table table, database.CreateTable("replay", schema));
  const LineKeys& keys = data.keys[design];
  const Windows windows(data.size());

  Cluster cluster(nodes);
  std::uint64_t to_first = 0;
  std::uint64_t to_last = 0;
  std::uint64_t to_busiest = 0;
  std::vector<std::string> starts = {""};
  for (std::size_t window = 0; window < windows.count(); ++window) {
    // A write counts for the tablet that was there to take it. Counted after the splits that it
    // caused, the writes of one ever-splitting last tablet would seem spread over many.
    const std::size_t first = windows.FirstLine(window);
    const std::size_t end = windows.FirstLine(window + 1);
    std::vector<std::size_t> writes;
    std::vector<std::uint64_t> loads(starts.size());
    for (std::size_t line = first; line < end; ++line) {
      ++loads[writes.emplace_back(RangeOf(starts, keys.of_line[line]))];
    }
    report.busiest_shares.push_back(Ratio(std::ranges::max(loads), writes.size()));
    if (window >= windows.warm_up()) {
      cluster.Run(writes, loads);
      to_first += loads.front();
      to_last += loads.back();
      to_busiest += std::ranges::max(loads);
    }

    WT_RETURN_IF_ERROR(data.Write(table, design, first, end));
    WT_RETURN_IF_ERROR(database.Flush());
    WT_RETURN_IF_ERROR(database.WaitForCompaction());
    WT_ASSIGN_OR_RETURN(starts, TabletStarts(table));
  }
  WT_RETURN_IF_ERROR(database.DropTable(table.name()));

  const std::uint64_t counted = data.size() - windows.FirstLine(windows.warm_up());
  report.tablets = starts.size();
  report.busiest_share = Ratio(to_busiest, counted);
  report.simulated_speedup = cluster.Speedup();
  report.writes = MapWrites(data, keys, windows);
  return EdgeShares{.first_tablet = Ratio(to_first, counted),
                    .last_tablet = Ratio(to_last, counted)};
}

}  // namespace widetable::internal
