// Crashes scripts before each file operation that changes the disk and after each call, and checks
// what recovery finds.
//
//   WIDETABLE_CRASH_POINTS=1000000 WIDETABLE_CRASH_SEED=1000 build/release/tests/durability_test
//
// The seed is that of the first script; each further script takes the next.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <future>
#include <mutex>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "durability/history.h"
#include "durability/sample_data.h"
#include "durability/script.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/environments.h"
#include "support/random.h"
#include "support/simulated_machine.h"
#include "support/status_matchers.h"

namespace widetable::test {
namespace {

using Kind = FileOperation::Kind;

// The disks that a crash at one moment leaves. Each counts as a crash point.
struct Crash {
  std::string moment;
  SimulatedMachine process_death;
  SimulatedMachine power_cut;
};

// Names the purposes of syncs, by what is synced and by what came before.
class SyncNamer {
 public:
  // Must see every operation. Empty for all but syncs.
  std::string Name(const FileOperation& operation) {
    if (!operation.Writes()) return "";
    const Kind previous = std::exchange(previous_, operation.kind);
    if (operation.kind == Kind::kSync) {
      return "file " + std::filesystem::path(operation.path).extension().string();
    }
    if (operation.kind != Kind::kSyncDirectory) return "";
    if (operation.path != SimulatedMachine::kDirectory) return "parent directory";
    return previous == Kind::kRename ? "directory after a rename" : "directory";
  }

 private:
  Kind previous_ = Kind::kOpen;
};

class CrashSweep {
 public:
  // Syncs with the name `skipped_sync` do nothing.
  explicit CrashSweep(std::optional<std::string> skipped_sync = std::nullopt)
      : skipped_sync_(std::move(skipped_sync)) {}

  // Runs scripts until `points` crash points have passed. Returns the first failure, or "".
  std::string Run(std::uint64_t first_seed, std::uint64_t points) {
    for (std::uint64_t seed = first_seed; points_ < points; ++seed) {
      if (const std::string failure = RunScript(seed); !failure.empty()) return failure;
    }
    return "";
  }

  std::uint64_t points() const { return points_; }
  const Tally& tally() const { return tally_; }
  const std::set<std::string>& syncs() const { return syncs_; }

 private:
  static constexpr int kSteps = 100;
  static constexpr int kStepsToRebalance = 16;
  // A recovery has as many operations as dozens of steps, so only some are crashed in their turn.
  static constexpr std::size_t kCrashedRecoveryRarity = 60;

  std::string RunScript(std::uint64_t seed) {
    random_ = Random(seed);
    std::vector<Crash> crashes;
    Script script(seed, [&](const FileOperation& operation) {
      return Intercept(operation, script.machine(), crashes);
    });
    try {
      for (int step = 0; step < kSteps; ++step) {
        place_.clear();
        (step + 1) % kStepsToRebalance == 0 ? script.Rebalance() : script.Step();
        for (Crash& crash : std::exchange(crashes, {})) Check(crash, script.promise_during_call());
        Crash after = CrashNow(script.machine(), "the next call");
        Check(after, script.promise());
      }
    } catch (const std::exception& error) {
      return absl::StrFormat("Seed %d:\n%s%s\n%s", seed, script.Transcript(),
                             absl::StrJoin(place_, ", then "), error.what());
    }
    ++tally_["scripts"];
    for (const auto& [name, count] : script.tally()) tally_[name] += count;
    return "";
  }

  Crash CrashNow(const SimulatedMachine& machine, std::string moment) {
    return {std::move(moment), machine.AfterProcessDeath(), machine.AfterPowerCut(random_.Bits())};
  }

  Fault Intercept(const FileOperation& operation, const SimulatedMachine& machine,
                  std::vector<Crash>& crashes) {
    if (operation.Writes()) crashes.push_back(CrashNow(machine, operation.ToString()));
    const std::string sync = namer_.Name(operation);
    if (!sync.empty()) syncs_.insert(sync);
    return sync == skipped_sync_ ? Fault::kSkipped : Fault::kNone;
  }

  void Check(Crash& crash, const Promise& promise) {
    Recover("process death before " + crash.moment, crash.process_death, promise);
    Recover("power cut before " + crash.moment, crash.power_cut,
            {promise.after_power_cut, promise.after_power_cut});
  }

  void Recover(std::string place, SimulatedMachine& machine, const Promise& promise) {
    place_.push_back(std::move(place));
    if (place_.size() == 1 && random_.OneIn(kCrashedRecoveryRarity)) {
      RecoverAmidCrashes(machine, promise);
    } else {
      const Recovered found = RequireRecovery(machine, promise.after_process_death);
      if (found.change_records > 0) ++tally_["crash points with change streams"];
      if (found.indexed_rows > 0) ++tally_["crash points with indexes"];
    }
    ++points_;
    if (place_.size() > 1) ++tally_["crash points during recovery"];
    place_.pop_back();
  }

  void RecoverAmidCrashes(SimulatedMachine& machine, const Promise& promise) {
    const ModelTables read_only = ReadWithoutRecovering(machine);
    std::vector<Crash> crashes;
    machine.disk().Intercept(
        [&](const FileOperation& operation) { return Intercept(operation, machine, crashes); });
    const absl::StatusOr<Database> opened = machine.Open();
    machine.disk().Intercept(nullptr);
    const Database database = Must(opened);
    const States recovered = {
        RequireOneOf(promise.after_process_death, Must(ReadTables(database)))};
    RequireOneOf(recovered, read_only);
    for (Crash& crash : crashes) Check(crash, promise);

    // What recovery found is as safe as anything else once a synced commit has followed it.
    Must(database.CreateTable("new", {.families = {{.name = "f"}}}));
    Must(database.DropTable("new"));
    Crash later = CrashNow(machine, "the call after a synced one");
    Check(later, {recovered, recovered});
    RequireNoStrayFiles(database, machine);
  }

  static ModelTables ReadWithoutRecovering(SimulatedMachine& machine) {
    const absl::StatusOr<Database> database = machine.OpenReadOnly();
    return absl::IsNotFound(database.status()) ? ModelTables() : Must(ReadTables(Must(database)));
  }

  static void RequireNoStrayFiles(const Database& database, SimulatedMachine& machine) {
    Must(database.Close());
    std::uint64_t used = 0;
    for (const TableStatistics& table : Must(Must(machine.OpenReadOnly()).GetStatistics()).tables) {
      used += table.disk_bytes + table.change_stream_bytes + table.index_bytes;
    }
    std::uint64_t stored = 0;
    std::size_t others = 0;  // The manifest, the two lock files and the reserve.
    for (const auto& [name, bytes] : machine.Files()) {
      if (name.ends_with(".rows") && !bytes.empty()) {
        stored += bytes.size();
      } else {
        ++others;
      }
    }
    if (stored != used || others != 4) {
      throw std::runtime_error(absl::StrFormat("Not all of these files are in use: %s",
                                               absl::StrJoin(machine.Names(""), " ")));
    }
  }

  std::optional<std::string> skipped_sync_;
  SyncNamer namer_;
  Random random_{0};
  // The crashes that led to the disk that is being checked.
  std::vector<std::string> place_;
  std::uint64_t points_ = 0;
  Tally tally_;
  std::set<std::string> syncs_;
};

constexpr std::array kSyncs = {"file .wal", "file .rows",       "file .tmp",
                               "directory", "parent directory", "directory after a rename"};

TEST(CrashTest, RecoveryFindsAPrefixWithEverySyncedCommit) {
  const std::uint64_t points =
      NumberFromEnvironment("WIDETABLE_CRASH_POINTS").value_or(kSanitized ? 4000 : 20'000);
  CrashSweep sweep;
  const std::string failure =
      sweep.Run(NumberFromEnvironment("WIDETABLE_CRASH_SEED").value_or(1), points);
  ASSERT_TRUE(failure.empty()) << failure;
  absl::PrintF("%d crash points: %s\n", sweep.points(),
               absl::StrJoin(sweep.tally(), ", ", absl::PairFormatter(" ")));

  EXPECT_GE(sweep.points(), points);
  EXPECT_THAT(sweep.syncs(), testing::UnorderedElementsAreArray(kSyncs));
  if (points < 10'000) return;  // Too few scripts to be sure of everything.
  for (const char* name :
       {"Apply", "BulkApply", "DropRows", "Alter", "DropTable", "Ingest", "Transaction",
        "crash points with indexes", "Close", "flushes", "compactions", "splits", "merges",
        "crash points during recovery", "crash points with change streams"}) {
    EXPECT_TRUE(sweep.tally().contains(name)) << name;
  }
}

class MissingSyncTest : public testing::TestWithParam<const char*> {};

TEST_P(MissingSyncTest, FailsTheSweep) {
  CrashSweep sweep(GetParam());
  EXPECT_THAT(sweep.Run(1, 20'000), testing::HasSubstr("power cut"));
  absl::PrintF("Without \"%s\", caught after %d crash points\n", GetParam(), sweep.points());
}

INSTANTIATE_TEST_SUITE_P(Each, MissingSyncTest, testing::ValuesIn(kSyncs));

// A flush or a compaction that has applied retired rules forgets them before it saves a manifest.
// A definition that is logged meanwhile lacks them, yet the data of the old manifest needs them.
TEST(CrashTest, SchemaChangeDuringASaveBringsNoCellBack) {
  for (const bool compacts : {false, true}) {
    SCOPED_TRACE(compacts ? "in a compaction" : "in a flush");
    TestTable t({.families = {{"f", GcRule::MaxVersions(1)}, {"g"}}});
    Must(t.table.Apply("r", Mutation().Set("f", "q", "collected", At(1)).Set("g", "q", "dropped")));
    if (compacts) Must(t.database.Flush());
    Must(t.table.Apply("r", Mutation().Set("f", "q", "kept", At(2))));
    Must(t.table.Alter(SchemaChange().SetGcRule("f", GcRule::Never()).DropFamily("g")));
    if (compacts) Must(t.database.Flush());

    std::vector<SimulatedMachine> crashes;
    t.machine.disk().Intercept([&](const FileOperation& operation) {
      if (crashes.empty() && operation.path.ends_with(".tmp")) {
        // On a thread of its own, for this one holds locks that come after the commit lock.
        const auto alter = [&] { return t.table.Alter(SchemaChange().AddFamily({"g"})); };
        Must(std::async(std::launch::async, alter).get());
        crashes = {t.machine.AfterProcessDeath(), t.machine.AfterPowerCut(1)};
      }
      return Fault::kNone;
    });
    Must(compacts ? t.table.Compact() : t.database.Flush());
    t.machine.disk().Intercept(nullptr);

    ASSERT_EQ(crashes.size(), 2);
    for (SimulatedMachine& crashed : crashes) {
      for (const bool read_only : {true, false}) {
        const Table table = Must(Must(crashed.Open({.read_only = read_only})).OpenTable("t"));
        EXPECT_EQ(CellsText(table.ReadRow("r")), "f:q@2=kept");
      }
    }
  }
}

// The scripts have one thread, so they never share a sync or switch logs under another writer.
TEST(CrashTest, WritersThatShareSyncsLoseNoSyncedWrite) {
  constexpr int kWriters = 4;
  constexpr int kRows = kSanitized ? 150 : 600;
  const auto table_name = [](int writer) { return absl::StrFormat("t%d", writer); };
  SimulatedMachine machine;
  const Database database = Must(machine.Open());
  std::array<std::atomic<int>, kWriters> synced = {};
  std::vector<std::pair<std::array<int, kWriters>, SimulatedMachine>> cuts(kWriters * kRows / 10);
  std::atomic<std::size_t> next_cut = 0;
  std::mutex background;  // An executor never runs a worker on two threads at once.

  const auto write = [&](const Table& table, int writer) {
    Random random(writer);
    for (int row = 0; row < kRows; ++row) {
      const bool sync = !random.OneIn(3);
      EXPECT_OK(WriteSampleRow(table, row, {.sync = sync}));
      if (sync) synced.at(writer) = row + 1;
      if (row % 10 != 0) continue;
      auto& [least, disk] = cuts.at(next_cut++);
      std::ranges::copy(synced, least.begin());
      disk = machine.AfterPowerCut(random.Bits());
      const std::unique_lock turn(background, std::try_to_lock);
      if (turn) machine.executor().Step(writer);
    }
  };
  std::vector<Table> tables;
  tables.reserve(kWriters);
  for (int writer = 0; writer < kWriters; ++writer) {
    tables.push_back(Must(database.CreateTable(table_name(writer), {{{.name = "f"}}})));
  }
  machine.disk().Intercept([](const FileOperation& operation) {
    if (operation.Syncs()) std::this_thread::yield();  // So that others queue behind it.
    return Fault::kNone;
  });
  std::array<std::jthread, kWriters> threads;
  for (int writer = 0; writer < kWriters; ++writer) {
    threads.at(writer) = std::jthread(write, tables[writer], writer);
  }
  for (std::jthread& thread : threads) thread.join();

  for (auto& [least, disk] : cuts) {
    const Database recovered = Must(disk.Open());
    for (int writer = 0; writer < kWriters; ++writer) {
      const std::string rows = SampleRows(Must(recovered.OpenTable(table_name(writer))));
      ASSERT_GE(CountOfFirstRows(rows), least.at(writer)) << rows;
    }
  }
}

}  // namespace
}  // namespace widetable::test
