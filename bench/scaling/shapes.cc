#include "bench/scaling/shapes.h"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/data/datasets.h"
#include "bench/data/fail.h"
#include "widetable/widetable.h"

namespace widetable::bench {
namespace {

using std::filesystem::path;

constexpr std::size_t kMegabyte = 1'000'000;
constexpr std::size_t kMillion = 1'000'000;

std::string Numbered(std::size_t number) { return absl::StrFormat("%010d", number); }

std::string RandomBytes(std::size_t seed, std::size_t size) {
  Random random(seed);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random.Next());
  return bytes;
}

Mutation SmallRow(std::size_t number) { return Mutation().Set("f", "q", RandomBytes(number, 100)); }

TableSchema TwoFamilies() {
  return {.families = {{"f", GcRule::MaxVersions(1)}, {"g", GcRule::MaxVersions(1)}}};
}

// The mean time of `step`, in microseconds. `finish` counts too.
template <class Step, class Finish = void (*)()>
double TimeSteps(std::size_t steps, Step step, Finish finish = [] {}) {
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < steps; ++i) step(i);
  finish();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
             .count() /
         static_cast<double>(steps);
}

double PeakMebibytes() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

std::size_t CountCells(RowReader rows) {
  std::size_t cells = 0;
  for (const absl::StatusOr<Row>& row : rows) {
    Check(row.status());
    cells += row->cells().size();
  }
  return cells;
}

void Expect(bool right) {
  if (!right) Fail("a read gave a wrong answer");
}

struct Fixture {
  explicit Fixture(const path& directory, const TableSchema& schema = TwoFamilies(),
                   const Options& options = {})
      : database(Checked(Database::Open(directory, options))),
        table(Checked(database.CreateTable("t", schema))) {}

  void Settle() const {
    Check(database.Flush());
    Check(database.WaitForCompaction());
  }
  template <class Step>
  double TimeSettled(std::size_t steps, Step step) const {
    return TimeSteps(steps, step, [this] { Settle(); });
  }
  void Fill(std::size_t rows) const {
    for (std::size_t i = 0; i < rows; ++i) Check(table.Apply(Numbered(i), SmallRow(i)));
  }
  double BytesWritten() const {
    const Statistics all = Checked(database.GetStatistics());
    return static_cast<double>(all.log_bytes_written + all.flush_bytes_written +
                               all.compaction_bytes_written);
  }
  double DiskBytes() const {
    return static_cast<double>(Checked(database.GetStatistics()).tables[0].disk_bytes);
  }

  Database database;
  Table table;
};

// A third of a row's columns. A step is one column of the row.
Cost SomeColumns(const path& directory, std::size_t columns) {
  const Fixture db(directory);
  const std::size_t rows = kMillion / columns;
  Mutation row;
  std::vector<Filter> wanted;
  for (std::size_t i = 0; i < columns; ++i) {
    row.Set("f", absl::StrFormat("c%03d", i), RandomBytes(i, 8));
    if (i % 3 == 0) wanted.push_back(Filter::Column("f", absl::StrFormat("c%03d", i)));
  }
  for (std::size_t i = 0; i < rows; ++i) Check(db.table.Apply(Numbered(i), row));
  db.Settle();
  const Strings keys = [&] {
    Strings drawn;
    for (Random random(1); drawn.size() < 10 * rows;) drawn.Add(Numbered(random.Below(rows)));
    return drawn;
  }();
  const auto time = [&](const ReadOptions& options, std::size_t cells) {
    return TimeSteps(keys.size(), [&](std::size_t i) {
      Expect(Checked(db.table.ReadRow(keys[i], options)).cells().size() == cells);
    });
  };
  time({}, columns);
  const double some = time({.filter = Filter::Interleave(wanted)}, wanted.size());
  return {some / static_cast<double>(columns), some / time({}, columns)};
}

// A step is one condition on one row.
Cost Conditions(const path& directory, std::size_t count) {
  constexpr std::size_t kRows = 200;
  const Fixture db(directory);
  Mutation row;
  for (std::size_t i = 0; i < 20; ++i) row.Set("f", Numbered(i), Numbered(i));
  for (std::size_t i = 0; i < kRows; ++i) Check(db.table.Apply(Numbered(i), row));
  std::vector<Filter> conditions;
  conditions.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    conditions.push_back(
        Filter::Condition(Filter::Value(Numbered(i)), Filter::Column("f", Numbered(i))));
  const ScanOptions options{.filter = Filter::Interleave(conditions)};
  return {TimeSteps(5,
                    [&](std::size_t /*scan*/) {
                      Expect(CountCells(db.table.ReadRows(RowRange::All(), options)) ==
                             kRows * std::min<std::size_t>(count, 20));
                    }) /
          static_cast<double>(kRows * count)};
}

void FillWithLargeValues(const Fixture& db, std::size_t rows, std::size_t bytes) {
  const std::string value = RandomBytes(1, bytes);
  for (std::size_t i = 0; i < rows; ++i)
    Check(db.table.Apply(Numbered(i), SmallRow(i).Set("f", "large", value)));
  db.Settle();
}

Cost UpdatesBesideLargeValues(const path& directory, std::size_t bytes) {
  constexpr std::size_t kRows = 2'000;
  constexpr std::size_t kSteps = 20 * kRows;
  const Fixture db(directory);
  FillWithLargeValues(db, kRows, bytes);
  const double before = db.BytesWritten();
  const double step = db.TimeSettled(kSteps, [&](std::size_t i) {
    Check(db.table.Apply(Numbered(i % kRows), Mutation().DeleteFamily("g").Set("g", "q", "four")));
    if (i % kRows == 0) db.Settle();
  });
  return {step, (db.BytesWritten() - before) / kSteps};
}

Cost DeletesOfLargeValues(const path& directory, std::size_t bytes) {
  constexpr std::size_t kRows = 3'000;
  const Fixture db(directory);
  FillWithLargeValues(db, kRows, bytes);
  const double step = db.TimeSettled(kRows, [&](std::size_t i) {
    Check(db.table.Apply(Numbered(i), Mutation().DeleteColumn("f", "large")));
  });
  return {step, db.DiskBytes() / kRows};
}

// A step is a page of 10 rows in each direction.
Cost SnapshotPages(const path& directory, std::size_t later_rows) {
  const Fixture db(directory);
  for (std::size_t i = 0; i < 10; ++i)
    Check(db.table.Apply(Numbered(i * later_rows / 10) + "old", SmallRow(i)));
  const Table frozen = Checked(Checked(db.database.TakeSnapshot()).OpenTable("t"));
  db.Fill(later_rows);
  return {TimeSteps(20'000, [&](std::size_t /*page*/) {
    for (const bool reversed : {false, true})
      Expect(CountCells(frozen.ReadRows(RowRange::All(), {.limit = 10, .reversed = reversed})) ==
             10);
  })};
}

Cost Drops(const path& directory, std::size_t drops) {
  const Fixture db(directory);
  db.Fill(10 * drops);
  db.Settle();
  const double step = db.TimeSettled(drops, [&](std::size_t i) {
    const std::size_t first = 10 * (i * 7919 % drops);
    Check(db.table.DropRows(RowRange::RightOpen(Numbered(first), Numbered(first + 2))));
  });
  Expect(CountCells(db.table.ReadRows(RowRange::All())) == 8 * drops);
  return {step};
}

// A step pushes a job, reads the head and deletes it.
Cost Queue(const path& directory, std::size_t waiting) {
  constexpr std::size_t kSteps = 100'000;
  const Fixture db(directory);
  db.Fill(waiting);
  db.Settle();
  const double before = db.BytesWritten();
  const double step = db.TimeSettled(kSteps, [&](std::size_t i) {
    Check(db.table.Apply(Numbered(waiting + i), SmallRow(i)));
    for (const absl::StatusOr<Row>& head : db.table.ReadRows(RowRange::All(), {.limit = 1}))
      Expect(head.ok() && head->key() == Numbered(i));
    Check(db.table.Apply(Numbered(i), Mutation().DeleteRow()));
  });
  return {step, (db.BytesWritten() - before) / kSteps};
}

// A row keeps its last events as columns. A step adds one, deletes the oldest and reads the
// newest 10.
Cost SlidingColumns(const path& directory, std::size_t kept) {
  const Fixture db(directory);
  for (std::size_t i = 0; i < kept; ++i)
    Check(db.table.Apply("row", Mutation().Set("f", Numbered(i), "event")));
  db.Settle();
  return {db.TimeSettled(100'000, [&](std::size_t i) {
    Check(db.table.Apply(
        "row", Mutation().Set("f", Numbered(kept + i), "event").DeleteColumn("f", Numbered(i))));
    const Filter newest = Filter::ColumnRange("f", ByteRange::After(Numbered(kept + i - 10)));
    Expect(Checked(db.table.ReadRow("row", {.filter = newest})).cells().size() == 10);
  })};
}

Cost LongKeys(const path& directory, std::size_t bytes) {
  constexpr std::size_t kRows = 100'000;
  const Fixture db(directory);
  Strings prefixes;
  while (prefixes.size() < 20) prefixes.Add(RandomBytes(prefixes.size(), bytes - 10));
  std::string key;
  const auto key_of = [&](std::size_t row) -> std::string& {
    return key.assign(prefixes[row % prefixes.size()]).append(Numbered(row));
  };
  for (std::size_t i = 0; i < kRows; ++i)
    Check(db.table.Apply(key_of(i), Mutation().Set("f", "q", RandomBytes(i, 16))));
  Check(db.table.Compact());
  Random random(1);
  return {TimeSteps(3 * kRows,
                    [&](std::size_t /*read*/) {
                      Expect(!Checked(db.table.ReadRow(key_of(random.Below(kRows)))).empty());
                    }),
          db.DiskBytes() / kRows};
}

Cost IdleConsumers(const path& directory, std::size_t count) {
  TableSchema schema = TwoFamilies();
  schema.change_stream = ChangeStream();
  const Fixture db(directory, schema);
  const Table idle = Checked(db.database.CreateTable("idle", schema));
  std::vector<std::jthread> consumers;
  while (consumers.size() < count) {
    consumers.emplace_back([&](std::stop_token stop) {
      for (const absl::StatusOr<ChangeRecord>& record :
           idle.ReadChanges({.stop = std::move(stop)})) {
        if (!absl::IsCancelled(record.status())) Check(record.status());
      }
    });
  }
  return {
      TimeSteps(100'000, [&](std::size_t i) { Check(db.table.Apply(Numbered(i), SmallRow(i))); })};
}

template <std::size_t kBudget, std::size_t kRows>
Cost Tables(const path& directory, std::size_t count) {
  const Fixture db(directory, TwoFamilies(), {.memory_budget = kBudget});
  std::vector<Table> tables;
  while (tables.size() < count)
    tables.push_back(Checked(db.database.CreateTable(Numbered(tables.size()), TwoFamilies())));
  return {db.TimeSettled(kRows, [&](std::size_t i) {
    Check(tables[i % count].Apply(UserKey(i).view(), SmallRow(i)));
  })};
}

Cost Tablets(const path& directory, std::size_t count) {
  constexpr std::size_t kRows = kMillion;
  constexpr std::size_t kRowBytes = 190;  // On disk, and over how full a tablet is on average.
  TableSchema schema = TwoFamilies();
  schema.tablet_bytes = kRows * kRowBytes / count;
  const Fixture db(directory, schema);
  const double step = db.TimeSettled(
      kRows, [&](std::size_t i) { Check(db.table.Apply(UserKey(i).view(), SmallRow(i))); });
  return {step, static_cast<double>(Checked(db.table.ListTablets()).size())};
}

// A step is one cell.
Cost LocalityGroups(const path& directory, std::size_t count) {
  const double before = PeakMebibytes();
  TableSchema schema;
  for (std::size_t i = 0; i < count; ++i)
    schema.families.push_back({.name = Numbered(i), .storage = {.locality_group = Numbered(i)}});
  const Fixture db(directory, schema, {.memory_budget = kMinMemoryBudget});
  const std::size_t rows = kMillion / count;
  const double step = db.TimeSettled(rows, [&](std::size_t row) {
    Mutation mutation;
    for (const Family& family : schema.families)
      mutation.Set(family.name, "q", absl::StrFormat("%040d", Random(row).Next()));
    Check(db.table.Apply(UserKey(row).view(), mutation));
  });
  Check(db.table.Compact());
  Expect(CountCells(db.table.ReadRows(RowRange::All())) == rows * count);
  return {step / static_cast<double>(count), PeakMebibytes() - before};
}

// A step is a megabyte that is written, compacted and read. The caller's own copy does not count.
Cost HugeValues(const path& directory, std::size_t bytes) {
  constexpr std::size_t kRows = 8;
  std::string value = RandomBytes(1, bytes);
  for (char& byte : value) byte = static_cast<char>('a' + (byte & 15));
  const Mutation mutation = Mutation().Set("f", "q", value);
  const double before = PeakMebibytes();
  const Fixture db(directory, TwoFamilies(), {.memory_budget = kMinMemoryBudget});
  const double step = TimeSteps(
      kRows,
      [&](std::size_t i) { Check(db.table.Apply(Numbered(i % 2 == 0 ? i : 100 - i), mutation)); },
      [&] {
        Check(db.table.Compact());
        for (const absl::StatusOr<Row>& row : db.table.ReadRows(RowRange::All()))
          Expect(row.ok() && row->Find("f", "q") == value);
      });
  return {step * kMegabyte / static_cast<double>(bytes), PeakMebibytes() - before};
}

constexpr Shape kShapes[] = {
    {"some-columns", "columns", "times a whole row", 600, SomeColumns},
    {"conditions", "conditions", "", 200, Conditions},
    {"updates-beside-large", "bytes a value", "bytes written a step", 300'000,
     UpdatesBesideLargeValues},
    {"deletes-of-large", "bytes a value", "bytes left a row", 300'000, DeletesOfLargeValues},
    {"snapshot-pages", "later rows", "", 100'000, SnapshotPages},
    {"drops", "drops", "", 200'000, Drops},
    {"queue", "jobs waiting", "bytes written a step", 500'000, Queue},
    {"sliding-columns", "columns", "", 200'000, SlidingColumns},
    {"long-keys", "bytes a key", "bytes on disk a row", 4'000, LongKeys},
    {"idle-consumers", "consumers", "", 100, IdleConsumers},
    {"tables", "tables", "", 1'000, Tables<256 << 20, kMillion>},
    {"tables-in-8-mib", "tables", "", 1'000, Tables<kMinMemoryBudget, 200'000>},
    {"tablets", "tablets", "tablets in the end", 4'000, Tablets},
    {"locality-groups", "groups", "MiB at the peak", 100, LocalityGroups},
    {"huge-values", "bytes a value", "MiB at the peak", 50 * kMegabyte, HugeValues},
};

}  // namespace

std::span<const Shape> Shapes() { return kShapes; }

}  // namespace widetable::bench
