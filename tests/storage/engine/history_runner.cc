#include "storage/engine/history_runner.h"

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "support/environments.h"
#include "support/model_index.h"
#include "support/random.h"
#include "support/replica.h"
#include "support/row_text.h"

namespace widetable::test {
namespace {

void Require(const char* call, const absl::Status& status) {
  AgreeOnStatus(call, absl::OkStatus(), status);
}

template <class T>
T Require(const char* call, absl::StatusOr<T> result) {
  Require(call, result.status());
  return *std::move(result);
}

// The model has no tablets, but they must cover every key once, and samples must ascend.
void CheckDivisions(const Table& table) {
  std::optional<std::string> next_start = "";
  for (const TabletInfo& tablet : Require("ListTablets", table.ListTablets())) {
    if (tablet.rows.start() != next_start || !tablet.rows.Contains(*next_start)) {
      throw Disagreement{"wrong tablets", "a gap or an overlap at " + Describe(tablet.rows)};
    }
    next_start = tablet.rows.end();
  }
  if (next_start) throw Disagreement{"wrong tablets", "they end at " + Escape(*next_start)};

  const std::vector<KeySample> samples =
      Require("SampleRowKeys", table.SampleRowKeys({.spacing_bytes = 300}));
  const auto out_of_order = [](const KeySample& a, const KeySample& b) {
    return !a.key || (b.key && *b.key <= *a.key) || b.offset_bytes < a.offset_bytes;
  };
  if (samples.empty() || samples.back().key ||
      std::ranges::adjacent_find(samples, out_of_order) != samples.end()) {
    throw Disagreement{"wrong samples", "they do not ascend to the end of the table"};
  }
}

}  // namespace

void HistoryRunner::Run(const Step& step) {
  if (!database_ && !std::holds_alternative<step::Reopen>(step)) return;
  std::visit([this](const auto& each) { Do(each); }, step);
  Require("Background work", background_error_);
}

void HistoryRunner::Do(const step::Write& write) {
  const Outcome expected = model_.Perform(write.operation);
  const Outcome actual = Perform(write.operation, *database_, write.options);
  for (std::size_t i = 0; i < std::min(expected.size(), actual.size()); ++i) {
    AgreeOnStatus("A write", expected[i].status(), actual[i].status());
  }
  if (Describe(expected) != Describe(actual)) {
    throw Disagreement{"wrong answer",
                       absl::StrCat("the outcome\n  should be: ", Describe(expected),
                                    "\n     but is: ", Describe(actual))};
  }
}

HistoryRunner::Target HistoryRunner::Find(const step::Source& source,
                                          const ModelFilter& filter) const {
  const auto snapshot = source.snapshot ? snapshots_.find(*source.snapshot) : snapshots_.end();
  const bool live = snapshot == snapshots_.end();
  const ModelTables& tables = live ? model_.tables() : snapshot->second.model;
  Target target = {
      live ? database_->OpenTable(source.table) : snapshot->second.real.OpenTable(source.table),
      absl::NotFoundError("missing from the model")};
  const auto table = tables.find(source.table);
  if (table != tables.end()) target.model = &table->second;
  if (!AgreeOnStatus("OpenTable", target.model.status(), target.real.status())) return target;

  const absl::Status status = CheckFilter(filter, table->second.schema);
  if (status.ok()) return target;
  target.model = status;
  return target;
}

void HistoryRunner::Do(const step::ReadRow& read) {
  const Target target = Find(read.source, read.filter);
  if (!target.real.ok()) return;
  const absl::StatusOr<Row> row = target.real->ReadRow(read.key, {.filter = read.filter.real});
  if (!AgreeOnStatus("ReadRow", target.model.status(), row.status())) return;
  if (row->key() != (row->empty() ? "" : read.key)) {
    throw Disagreement{"wrong key", Escape(row->key())};
  }
  CompareCells(read.key, Evaluate(read.filter, read.key, CellsOf(**target.model, read.key)),
               CopyCells(*row));
  coverage_->cells_compared += row->cells().size();

  // The same row twice, among its neighbours and a row that is absent.
  const auto& rows = (*target.model)->rows;
  std::vector<std::string> keys = {read.key, read.key + "absent"};
  for (auto next = rows.upper_bound(read.key); next != rows.end() && keys.size() < 4; ++next)
    keys.push_back(next->first);
  keys.push_back(read.key);
  const std::vector<Row> many =
      Require("ReadMany", target.real->ReadMany(keys, {.filter = read.filter.real}));
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (many.at(i).key() != (many[i].empty() ? "" : keys[i]))
      throw Disagreement{"wrong key", Escape(many[i].key())};
    CompareCells(keys[i], Evaluate(read.filter, keys[i], CellsOf(**target.model, keys[i])),
                 CopyCells(many[i]));
  }
}

void HistoryRunner::Do(const step::ReadRows& read) {
  const Target target = Find(read.source, read.filter);
  if (!target.real.ok()) return;
  ScanOptions options = read.options;
  options.filter = read.filter.real;
  RowReader reader = target.real->ReadRows(read.rows, options);
  if (!target.model.ok()) {
    const RowReader::Iterator first = reader.begin();
    AgreeOnStatus("ReadRows", target.model.status(),
                  first == RowReader::end() ? absl::OkStatus() : first->status());
    return;
  }
  CheckedScan scan(read, **target.model, std::move(reader));
  if (read.pause_after) {
    scan.Read(*read.pause_after);
    paused_scans_.push_back(std::move(scan));
  } else {
    coverage_->cells_compared += scan.Finish();
  }
}

void HistoryRunner::Do(step::FinishReads /*finish*/) {
  for (CheckedScan& scan : paused_scans_) coverage_->cells_compared += scan.Finish();
  paused_scans_.clear();
}

void HistoryRunner::Do(step::TakeSnapshot take) {
  snapshots_.insert_or_assign(
      take.number,
      SnapshotPair{Require("TakeSnapshot", database_->TakeSnapshot()), model_.tables()});
}

void HistoryRunner::Do(step::ReleaseSnapshots /*release*/) { snapshots_.clear(); }

void HistoryRunner::Do(step::ReadEverything read) {
  const Database database =
      read.read_only ? Open(/*read_only=*/true, std::make_shared<ManualExecutor>()) : *database_;
  std::string difference =
      FirstDifference(model_.tables(), Require("A scan", ReadTables(database)));
  if (!difference.empty()) throw Disagreement{"wrong answer", std::move(difference)};
  const ReplayResult replay = ReplayStreams(database, model_.tables());
  if (!replay.difference.empty()) throw Disagreement{"wrong replica", replay.difference};
  coverage_->records_replayed += replay.records;
  const IndexCheck indexes = CheckIndexes(database, model_.tables());
  if (!indexes.difference.empty()) throw Disagreement{"wrong index", indexes.difference};
  coverage_->rows_found_by_index += indexes.rows_found;
  for (const auto& [name, table] : model_.tables()) {
    CheckDivisions(Require("OpenTable", database.OpenTable(name)));
  }
}

void HistoryRunner::Do(const step::EnsureIndex& index) {
  const absl::Status status = Index::Ensure(*database_, index.schema).status();
  // In a history that has been cut down, the table or the family may be missing.
  if (!absl::IsNotFound(status)) Require("Index::Ensure", status);
}

void HistoryRunner::Do(step::MoveClock move) {
  if (move.by.count() < 0) {
    // A database owes nothing to a time that it never saw. A commit shows it the time, for good.
    if (model_.tables().empty()) return;
    Do(step::Write{{model_.tables().begin()->first, Apply{"clock", {{Edit::Kind::kDeleteRow}}}}});
  }
  clock_.Advance(move.by);
  model_.AdvanceTo(clock_());
}

void HistoryRunner::Do(step::Flush /*flush*/) { Require("Flush", database_->Flush()); }

void HistoryRunner::Do(const step::Compact& compact) {
  const Target target = Find({compact.table}, {});
  if (target.real.ok()) Require("Compact", target.real->Compact());
}

void HistoryRunner::Do(step::Work work) {
  for (int job = 0; job < work.jobs && executor_->Step(work.first_worker); ++job) {
    ++coverage_->background_jobs;
  }
}

void HistoryRunner::Do(step::Reopen reopen) {
  if (database_) {
    Do(step::FinishReads());
    snapshots_.clear();
    const std::shared_ptr<SimulatedFileSystem> old_file_system = file_system_;
    if (reopen.after_death) file_system_ = file_system_->AfterProcessDeath();
    Require("Close", database_->Close());
    database_.reset();
    if (old_file_system->OpenDescriptors() != 0) throw Disagreement{"a file was left open"};
  }
  sizes_seed_ = reopen.sizes_seed;
  executor_ = std::make_shared<ManualExecutor>();
  database_ = Open(/*read_only=*/false, executor_);
}

Database HistoryRunner::Open(bool read_only, std::shared_ptr<ManualExecutor> executor) {
  Random random(sizes_seed_);
  internal::Environment environment = RandomTinyEnvironment(random);
  environment.file_system = file_system_;
  environment.executor = std::move(executor);
  Options options = {.clock = clock_, .read_only = read_only};
  if (!read_only) options.on_event = [this](const Event& event) { Count(event); };
  return Require("Open", internal::OpenDatabase("/db", options, environment));
}

void HistoryRunner::Count(const Event& event) {
  coverage_->flushes += event.kind == Event::Kind::kFlush ? 1 : 0;
  coverage_->compactions += event.kind == Event::Kind::kCompaction ? 1 : 0;
  coverage_->splits += event.kind == Event::Kind::kSplit ? 1 : 0;
  coverage_->busy_splits += event.message.starts_with("split a busy") ? 1 : 0;
  coverage_->merges += event.kind == Event::Kind::kMerge ? 1 : 0;
  coverage_->recoveries += event.kind == Event::Kind::kRecovery ? 1 : 0;
  background_error_.Update(event.status);
}

std::optional<Disagreement> Replay(const History& history) {
  Coverage coverage;
  HistoryRunner runner(&coverage);
  try {
    for (const Step& step : history) runner.Run(step);
  } catch (const Disagreement& disagreement) {
    return disagreement;
  }
  return std::nullopt;
}

}  // namespace widetable::test
