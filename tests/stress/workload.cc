#include "stress/workload.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "support/fake_clock.h"
#include "support/random.h"
#include "support/row_text.h"
#include "support/status_matchers.h"
#include "widetable/widetable.h"

namespace widetable::test {
namespace {

constexpr std::int64_t kRingRows = 101;
constexpr std::int64_t kMaxBatch = 8;

template <class... Arguments>
void Require(bool condition, const absl::FormatSpec<Arguments...>& format,
             const Arguments&... arguments) {
  if (!condition) throw std::runtime_error(absl::StrFormat(format, arguments...));
}

std::string Prefix(std::size_t writer) { return absl::StrFormat("writer%d#", writer); }

std::string Key(std::size_t writer, std::int64_t step) {
  return absl::StrFormat("%s%03d", Prefix(writer), step % kRingRows);
}

// A delete always has something to remove, and is never followed by another.
bool Deletes(std::int64_t step) { return step > kRingRows && step % 7 == 0; }

std::string Payload(std::int64_t step) {
  std::string payload(step * 37 % 300, '\0');
  for (std::size_t i = 0; i < payload.size(); ++i) {
    payload[i] = static_cast<char>(step * (i + 1) % 251);
  }
  return payload;
}

Mutation StepMutation(std::int64_t step) {
  Mutation mutation;
  // The other steps leave the older cells to the families' rule, so reads must merge.
  if (Deletes(step) || step % 3 == 0) mutation.DeleteRow();
  if (Deletes(step)) return mutation;
  mutation.Set("head", "step", EncodeInt64(step), At(step));
  mutation.Set("body", "payload", Payload(step), At(step));
  return mutation;
}

// The last step, up to `step`, that touched the row at `place` in the ring. Not positive if none.
std::int64_t LastStepAt(std::int64_t place, std::int64_t step) {
  return step - ((step - place + kRingRows) % kRingRows);
}

// What a row shows of `step`: 0 if it is empty.
std::int64_t Shown(std::int64_t step) { return step <= 0 || Deletes(step) ? 0 : step; }

std::int64_t NumberIn(const Row& row, std::string_view family, std::string_view qualifier) {
  const std::optional<std::string_view> bytes = row.Find(family, qualifier);
  return bytes ? Must(DecodeInt64(*bytes)) : 0;
}

// The step that wrote all of `row`, or 0 if it is empty.
std::int64_t StepOf(const Row& row, std::size_t writer) {
  if (row.empty()) return 0;
  const std::int64_t step = NumberIn(row, "head", "step");
  if (row.cells().size() != 2 || row.key() != Key(writer, step) ||
      row.Find("body", "payload") != Payload(step)) {
    Require(false, "No step wrote %s{%s}", row.key(), CellsText(row));
  }
  return step;
}

// Returns the step, from `least` to `most`, after which the writer's ring was `rows`.
std::int64_t CheckRing(RowReader rows, std::size_t writer, std::int64_t least, std::int64_t most) {
  std::array<std::int64_t, kRingRows> shown = {};
  for (const absl::StatusOr<Row>& row : rows) {
    Must(row.status());
    const std::int64_t step = StepOf(*row, writer);
    Require(std::exchange(shown.at(step % kRingRows), step) == 0, "%s came twice", row->key());
  }
  std::int64_t step = std::ranges::max(shown);
  if (Deletes(step + 1) && shown.at((step + 1) % kRingRows) == 0) ++step;
  Require(least <= step && step <= most, "Writer %d is at step %d, not from %d to %d", writer, step,
          least, most);
  for (std::int64_t place = 0; place < kRingRows; ++place) {
    Require(shown.at(place) == Shown(LastStepAt(place, step)), "After step %d, %s shows step %d",
            step, Key(writer, place), shown.at(place));
  }
  return step;
}

// How far each writer, and the shared counter, have come.
struct Position {
  std::array<std::int64_t, kWriters> steps = {};
  std::int64_t increments = 0;
};

Position Read(const Ledger& ledger, std::atomic<std::int64_t> Ledger::Progress::* bound) {
  Position position = {.increments = ledger.increments.*bound};
  for (std::size_t writer = 0; writer < kWriters; ++writer) {
    position.steps.at(writer) = ledger.steps.at(writer).*bound;
  }
  return position;
}

// Checks that both tables of the snapshot that `take` returns show one moment of this call.
Position CheckSnapshot(const std::function<Snapshot()>& take, const Ledger& ledger) {
  const Position least = Read(ledger, &Ledger::Progress::acknowledged);
  const Snapshot snapshot = take();
  const Position most = Read(ledger, &Ledger::Progress::started);

  const Table rings = Must(snapshot.OpenTable("rings"));
  const Row counters = Must(Must(snapshot.OpenTable("counters")).ReadRow("counters"));
  Position found = {.increments = NumberIn(counters, "number", "increments")};
  Require(least.increments <= found.increments && found.increments <= most.increments,
          "The counter is %d, not from %d to %d", found.increments, least.increments,
          most.increments);
  for (std::size_t writer = 0; writer < kWriters; ++writer) {
    const RowRange ring = RowRange::Prefix(Prefix(writer));
    const std::int64_t step =
        CheckRing(rings.ReadRows(ring), writer, least.steps.at(writer), most.steps.at(writer));
    const std::int64_t noted = NumberIn(counters, "number", Prefix(writer));
    Require(noted <= step && step <= noted + kMaxBatch,
            "One table has writer %d at step %d, and the other at %d", writer, step, noted);
    std::this_thread::yield();
    CheckRing(rings.ReadRows(ring, {.reversed = true}), writer, step, step);
    found.steps.at(writer) = step;
  }
  return found;
}

class Workload {
 public:
  Workload(Database database, Ledger& ledger) : database_(std::move(database)), ledger_(ledger) {}

  void Write(std::size_t writer, Random& random) const {
    Ledger::Progress& progress = ledger_.steps.at(writer);
    const std::int64_t done = progress.acknowledged;
    Must(counters_.Apply("counters", Mutation().Set("number", Prefix(writer), EncodeInt64(done))));

    const WriteOptions options = {.sync = random.OneIn(50)};
    const std::int64_t last = done + (random.OneIn(4) ? random.Between(2, kMaxBatch) : 1);
    progress.started = last;
    if (last > done + 1) {
      std::vector<RowMutation> batch;
      for (std::int64_t step = done + 1; step <= last; ++step) {
        batch.push_back({.key = Key(writer, step), .mutation = StepMutation(step)});
      }
      for (const absl::Status& status : rings_.BulkApply(batch, options)) Must(status);
    } else if (Deletes(last) && random.OneIn(8)) {
      Must(rings_.DropRows(RowRange::Prefix(Key(writer, last)), options));
    } else {
      Must(rings_.Apply(Key(writer, last), StepMutation(last), options));
    }
    progress.acknowledged = last;

    const std::int64_t before = ledger_.increments.acknowledged;
    ++ledger_.increments.started;
    const std::int64_t after = Must(counters_.Increment("counters", "number", "increments", 1));
    Require(after > before, "An increment gave %d, after %d were acknowledged", after, before);
    ++ledger_.increments.acknowledged;
  }

  void ReadOneRow(Random& random) const {
    const std::size_t writer = random.Below(kWriters);
    const std::int64_t place = random.Between(0, kRingRows - 1);
    std::int64_t step = LastStepAt(place, ledger_.steps.at(writer).acknowledged);
    const std::int64_t found = StepOf(Must(rings_.ReadRow(Key(writer, place))), writer);
    const std::int64_t most = ledger_.steps.at(writer).started;
    while (step <= most && Shown(step) != found) step += kRingRows;
    Require(step <= most, "%s shows step %d, out of turn by %d", Key(writer, place), found, most);
    ++ledger_.row_reads;
  }

  void Scan(Random& random) const {
    const std::size_t writer = random.Below(kWriters);
    const std::int64_t least = ledger_.steps.at(writer).acknowledged;
    RowReader rows =
        rings_.ReadRows(RowRange::Prefix(Prefix(writer)), {.reversed = random.OneIn(2)});
    CheckRing(std::move(rows), writer, least, ledger_.steps.at(writer).started);
    ++ledger_.scans;
  }

  Position TakeSnapshot() const {
    const Position found = CheckSnapshot([&] { return Must(database_.TakeSnapshot()); }, ledger_);
    ++ledger_.snapshots;
    return found;
  }

  // Nothing here alters what the rings hold.
  void Administer(Random& random) const {
    std::this_thread::sleep_for(std::chrono::milliseconds(random.Below(20)));
    switch (random.Below(6)) {
      case 0:
        return Must(database_.Flush());
      case 1:
        return Must(rings_.Compact());
      case 2: {
        const GcRule one = GcRule::MaxVersions(1);
        const GcRule same = random.Pick({one, GcRule::Union({one, GcRule::MaxVersions(2)})});
        Must(rings_.Alter(SchemaChange().SetGcRule("body", same)));
        break;
      }
      case 3: {
        const Storage storage = {
            .locality_group = random.Pick({"", "apart"}),
            .compression = random.Pick({Compression::kZstd, Compression::kNone})};
        Must(rings_.Alter(SchemaChange().SetStorage("body", storage)));
        break;
      }
      case 4:
        Must(rings_.Alter(SchemaChange().DropFamily("scratch").AddFamily({.name = "scratch"})));
        CheckEmptyAndFill(rings_);
        break;
      default:
        if (database_.OpenTable("scratch").ok()) Must(database_.DropTable("scratch"));
        CheckEmptyAndFill(Must(database_.CreateTable("scratch", {{{.name = "scratch"}}})));
    }
    ++ledger_.schema_changes;
  }

 private:
  static void CheckEmptyAndFill(const Table& table) {
    const std::string cells = CellsText(table.ReadRow("scratch"));
    Require(cells.empty(), "A drop left %s", cells);
    Must(table.Apply("scratch", Mutation().Set("scratch", "q", "to be dropped")));
  }

  Database database_;
  Table rings_ = Must(database_.OpenTable("rings"));
  Table counters_ = Must(database_.OpenTable("counters"));
  Ledger& ledger_;
};

}  // namespace

void CreateTables(const Database& database) {
  const GcRule newest = GcRule::MaxVersions(1);
  Must(database.CreateTable("counters", {.families = {{.name = "number", .gc = newest}}}));
  Must(database.CreateTable("rings", {.families = {{.name = "head", .gc = newest},
                                                   {.name = "body", .gc = newest},
                                                   {.name = "scratch"}},
                                      .tablet_bytes = 16 << 10}));
}

void RunWorkload(const Database& database, Ledger& ledger, std::uint64_t seed) {
  const Workload workload(database, ledger);

  // Settle the writes that were under way when the last process was killed.
  const Position recovered = workload.TakeSnapshot();
  ledger.increments.started = ledger.increments.acknowledged = recovered.increments;
  for (std::size_t writer = 0; writer < kWriters; ++writer) {
    Ledger::Progress& progress = ledger.steps.at(writer);
    progress.started = progress.acknowledged = recovered.steps.at(writer);
  }

  // An exception on one of these threads ends the process, with its message.
  std::vector<std::jthread> threads;
  const auto repeat = [&](const std::function<void(Random&)>& action) {
    threads.emplace_back([&ledger, action, random = Random(++seed)]() mutable {
      while (!ledger.stop) action(random);
    });
  };
  for (std::size_t writer = 0; writer < kWriters; ++writer) {
    repeat([&workload, writer](Random& random) { workload.Write(writer, random); });
  }
  repeat([&](Random& random) { workload.ReadOneRow(random); });
  repeat([&](Random& random) { workload.Scan(random); });
  repeat([&](Random& /*random*/) { workload.TakeSnapshot(); });
  repeat([&](Random& random) { workload.Administer(random); });
}

void CheckReadOnly(const std::filesystem::path& directory, const Ledger& ledger) {
  CheckSnapshot(
      [&] { return Must(Must(Database::Open(directory, {.read_only = true})).TakeSnapshot()); },
      ledger);
}

}  // namespace widetable::test
