#ifndef WIDETABLE_TESTS_STORAGE_ENGINE_HISTORY_RUNNER_H_
#define WIDETABLE_TESTS_STORAGE_ENGINE_HISTORY_RUNNER_H_

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "storage/engine/checked_scan.h"
#include "storage/engine/history.h"
#include "support/fake_clock.h"
#include "support/manual_executor.h"
#include "support/model.h"
#include "support/simulated_file_system.h"

namespace widetable::test {

// What some histories came to, which shows whether they tested anything.
struct Coverage {
  std::uint64_t flushes = 0;
  std::uint64_t compactions = 0;
  std::uint64_t background_jobs = 0;
  std::uint64_t splits = 0;
  std::uint64_t busy_splits = 0;
  std::uint64_t merges = 0;
  std::uint64_t records_replayed = 0;
  std::uint64_t recoveries = 0;
  std::uint64_t cells_compared = 0;
  std::uint64_t rows_found_by_index = 0;
};

// Gives each step to a new database and to a model. One thread does everything, on a simulated
// disk and by a fake clock, so that a history always runs the same way.
class HistoryRunner {
 public:
  // Adds to `coverage` until it is destroyed.
  explicit HistoryRunner(Coverage* coverage) : coverage_(coverage) {}

  // Throws Disagreement if the two differ. Until a step opens the database, the others do nothing.
  void Run(const Step& step);

  const Model& model() const { return model_; }

 private:
  struct SnapshotPair {
    Snapshot real;
    ModelTables model;
  };
  // The table that a read goes to, or the error that it must meet.
  struct Target {
    absl::StatusOr<Table> real;
    absl::StatusOr<const ModelTable*> model;
  };

  void Do(const step::Write& write);
  void Do(const step::ReadRow& read);
  void Do(const step::ReadRows& read);
  void Do(step::FinishReads finish);
  void Do(step::TakeSnapshot take);
  void Do(step::ReleaseSnapshots release);
  void Do(step::ReadEverything read);
  void Do(const step::EnsureIndex& index);
  void Do(step::MoveClock move);
  void Do(step::Flush flush);
  void Do(const step::Compact& compact);
  void Do(step::Work work);
  void Do(step::Reopen reopen);

  Target Find(const step::Source& source, const ModelFilter& filter) const;
  Database Open(bool read_only, std::shared_ptr<ManualExecutor> executor);
  void Count(const Event& event);

  Coverage* coverage_;
  FakeClock clock_;
  Model model_{FakeClock::kStart};
  std::shared_ptr<SimulatedFileSystem> file_system_ = SimulatedFileSystem::New();
  std::shared_ptr<ManualExecutor> executor_;
  std::uint64_t sizes_seed_ = 0;
  absl::Status background_error_;
  std::optional<Database> database_;
  std::map<std::size_t, SnapshotPair> snapshots_;
  std::list<CheckedScan> paused_scans_;
};

// Runs a whole history. Nullopt if the database and the model agree throughout.
std::optional<Disagreement> Replay(const History& history);

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_STORAGE_ENGINE_HISTORY_RUNNER_H_
