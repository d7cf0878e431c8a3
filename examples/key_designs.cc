// The three classic row keys, on real flights.
//
//   key_designs [FLIGHTS.csv [CARRIER]]
//
// The laboratory says how each key spreads writes. Then each gets a table, and answers the same
// question in its own way: what were a carrier's latest flights?

#include <cstddef>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <string>

#include "example.h"
#include "widetable/import.h"
#include "widetable/keylab.h"
#include "widetable/text.h"
#include "widetable/widetable.h"

namespace {

namespace wt = widetable;
using example::Must;

constexpr char kTimeFirst[] = "{time:time}#{carrier}#{flight:int}";
constexpr char kCarrierFirst[] = "{carrier}#{time:time:desc}#{flight:int}";
constexpr char kSalted[] = "{salt(8,flight)}#{carrier}#{time:time:desc}#{flight:int}";
constexpr std::size_t kLatest = 3;

std::ifstream OpenFile(const std::string& path) {
  std::ifstream file(path);
  if (!file) Must(absl::NotFoundError("cannot open " + path));
  return file;
}

wt::Table Load(const wt::Database& db, const std::string& name, const wt::KeyFormat& key,
               const std::string& path) {
  wt::Table table = Must(db.CreateTable(name, {.families = {{.name = "info"}}}));
  std::ifstream file = OpenFile(path);
  Must(Must(wt::Importer::Open(file, {.key_format = key, .time_field = "time"})).Run(table).status);
  return table;
}

void Show(const wt::DesignReport& design, wt::RowReader rows) {
  std::cout << design.key_template << "\n  writes: " << std::fixed << std::setprecision(1)
            << design.simulated_speedup << " times as fast on 8 simulated nodes\n  latest:";
  for (const absl::StatusOr<wt::Row>& row : rows) {
    Must(row.status());
    std::cout << ' ' << wt::FormatTime(row->cells().front().timestamp());
  }
  std::cout << "\n  seen: " << rows.stats().rows_seen << " rows\n";
}

}  // namespace

int main(int argc, char** argv) {
  const std::string path = argc > 1 ? argv[1] : SAMPLE_CSV;
  const std::string carrier = argc > 2 ? argv[2] : "HA";
  std::ifstream file = OpenFile(path);
  const wt::KeyLabReport lab = Must(wt::RunKeyLab(
      file, {.key_templates = {kTimeFirst, kCarrierFirst, kSalted}, .time_field = "time"}));
  const wt::Database db = Must(wt::Database::Open(example::ScratchDirectory()));

  // The key cannot find a carrier, so a filter searches backwards from the end of the table.
  const wt::KeyFormat time_first = Must(wt::KeyFormat::Compile(kTimeFirst));
  const wt::Filter of_carrier =
      wt::Filter::Chain({wt::Filter::Column("info", "carrier"), wt::Filter::Value(carrier)});
  Show(lab.designs[0], Load(db, "time_first", time_first, path)
                           .ReadRows(wt::RowRange::All(),
                                     {.filter = of_carrier, .limit = kLatest, .reversed = true}));

  // The answer is the first rows of one range.
  const wt::KeyFormat carrier_first = Must(wt::KeyFormat::Compile(kCarrierFirst));
  Show(lab.designs[1],
       Load(db, "carrier_first", carrier_first, path)
           .ReadRows(Must(carrier_first.Prefix({{"carrier", carrier}})), {.limit = kLatest}));

  // The carrier has a range in each bucket, and the format merges them.
  const wt::KeyFormat salted = Must(wt::KeyFormat::Compile(kSalted));
  Show(lab.designs[2], salted.ReadRows(Load(db, "salted", salted, path),
                                       {.leading = {{"carrier", carrier}}}, {.limit = kLatest}));
  Must(db.Close());
}
