// Runs the workload in one process after another, on real files, and kills most of them.
//
//   WIDETABLE_STRESS_SECONDS=3600 WIDETABLE_STRESS_SEED=7 build/release/tests/stress_test
//
// The seed fixes the settings and the choices, but not how the threads interleave.
#include <sys/mman.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <thread>

#include "absl/strings/str_format.h"
#include "gtest/gtest.h"
#include "storage/engine/environment.h"
#include "stress/workload.h"
#include "support/child_process.h"
#include "support/environments.h"
#include "support/random.h"
#include "support/status_matchers.h"
#include "support/temp_directory.h"

// ThreadSanitizer would otherwise fail a process only at its exit, which a killed one never
// reaches. NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl*)
extern "C" const char* __tsan_default_options() { return "halt_on_error=1"; }

namespace widetable::test {
namespace {

using Clock = std::chrono::steady_clock;

class StressTest : public testing::Test {
 protected:
  void SetUp() override {
    void* memory =
        mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(memory, MAP_FAILED);
    ledger_ = std::construct_at(static_cast<Ledger*>(memory));
    CreateTables(Must(Database::Open(directory_.path())));
  }

  void TearDown() override { munmap(ledger_, sizeof(Ledger)); }

  void RunWriter(std::uint64_t seed) const {
    Random random(seed);
    internal::Environment environment = RandomTinyEnvironment(random);
    environment.memtable_bytes = random.Pick({16 << 10, 64 << 10, 1 << 20});
    const auto count_compactions = [this](const Event& event) {
      Must(event.status);
      if (event.kind == Event::Kind::kCompaction) ++ledger_->compactions;
    };
    const Database database = Must(
        internal::OpenDatabase(directory_.path(), {.on_event = count_compactions}, environment));
    RunWorkload(database, *ledger_, seed);
    Must(database.Close());
  }

  void RunRound(Random& random) {
    ledger_->stop = false;
    ChildProcess writer([this, seed = random.Bits()] { RunWriter(seed); });
    // The short lives end during recovery.
    const std::chrono::microseconds life(random.Below(random.OneIn(3) ? 10'000 : 600'000));
    const Clock::time_point end = Clock::now() + life;
    // A reader makes the writer put off deleting files, so half of the rounds have none.
    const bool beside_reader = random.OneIn(2);
    for (; beside_reader && Clock::now() < end; ++read_only_opens_) {
      CheckReadOnly(directory_.path(), *ledger_);
    }
    std::this_thread::sleep_until(end);
    if (random.OneIn(5)) {
      ledger_->stop = true;
      ASSERT_EQ(writer.Wait(), ChildProcess::kSucceeded);
    } else {
      ASSERT_EQ(writer.Kill(), ChildProcess::kKilled);
      ++kills_;
    }
    CheckReadOnly(directory_.path(), *ledger_);
  }

  bool DidEverything() const {
    return kills_ > 0 && read_only_opens_ > 0 && ledger_->increments.acknowledged > 0 &&
           ledger_->row_reads > 0 && ledger_->scans > 0 && ledger_->schema_changes > 0 &&
           ledger_->compactions > 0;
  }

  void PrintTotals() const {
    std::int64_t steps = 0;
    for (const Ledger::Progress& progress : ledger_->steps) steps += progress.acknowledged;
    absl::PrintF(
        "%d kills, %d row writes, %d increments, %d row reads, %d scans, %d snapshots, "
        "%d schema changes, %d compactions, %d read-only opens beside the writer\n",
        kills_, steps, ledger_->increments.acknowledged.load(), ledger_->row_reads.load(),
        ledger_->scans.load(), ledger_->snapshots.load(), ledger_->schema_changes.load(),
        ledger_->compactions.load(), read_only_opens_);
  }

 private:
  TempDirectory directory_;
  Ledger* ledger_ = nullptr;
  std::int64_t kills_ = 0;
  std::int64_t read_only_opens_ = 0;
};

TEST_F(StressTest, KilledWritersLoseNothingAndReadersSeeOneMoment) {
  const std::chrono::seconds length(NumberFromEnvironment("WIDETABLE_STRESS_SECONDS").value_or(4));
  Random random(NumberFromEnvironment("WIDETABLE_STRESS_SEED").value_or(1));
  const Clock::time_point end = Clock::now() + length;
  // A slow machine gets longer, so that no run passes for want of work.
  while (Clock::now() < end || !DidEverything()) ASSERT_NO_FATAL_FAILURE(RunRound(random));
  PrintTotals();
}

}  // namespace
}  // namespace widetable::test
