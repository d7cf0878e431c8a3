#include "durability/script.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <stdexcept>
#include <utility>
#include <variant>

#include "absl/strings/str_format.h"
#include "storage/compaction/balance.h"
#include "storage/metrics/load.h"
#include "support/environments.h"
#include "support/model_index.h"
#include "support/replica.h"
#include "support/status_matchers.h"

namespace widetable::test {
namespace {

using std::chrono::microseconds;

// In the order of Operation::Call.
constexpr std::array kCallNames = {"Apply",           "BulkApply",  "DropRows",    "CheckAndMutate",
                                   "ReadModifyWrite", "Alter",      "CreateTable", "DropTable",
                                   "Ingest",          "Transaction"};

bool IsAlwaysSynced(const Operation::Call& call) {
  return std::holds_alternative<Alter>(call) || std::holds_alternative<CreateTable>(call) ||
         std::holds_alternative<DropTable>(call) || std::holds_alternative<IngestRows>(call);
}

// Spares a database that is no longer wanted the work of closing.
void Unplug(const SimulatedMachine& machine) {
  machine.disk().Intercept([](const FileOperation& /*operation*/) { return Fault::kIoError; });
}

}  // namespace

Script::Script(std::uint64_t seed, SimulatedFileSystem::Interceptor interceptor)
    : random_(seed),
      generator_(random_.Bits()),
      interceptor_(std::move(interceptor)),
      machine_(RandomTinyEnvironment(random_)),
      history_(machine_.clock()()) {
  MoveTo(machine_.AfterProcessDeath());
}

Script::~Script() { Unplug(machine_); }

void Script::Step() {
  if (!database_) {
    EnsureOpen();
  } else if (random_.OneIn(25)) {
    Restart();
  } else if (random_.OneIn(3)) {
    Maintain();
  } else {
    Operation operation = NextOperation();
    if (auto* create = std::get_if<CreateTable>(&operation.call)) {
      create->schema.tablet_rows_per_second = 1;  // So that a surge splits it.
    }
    Write(operation, {.sync = random_.OneIn(5)});
  }
}

void Script::Rebalance() {
  if (!database_) return Step();
  surged_ ? Idle() : Surge();
  surged_ = !surged_;
}

void Script::Read() {
  if (!EnsureOpen()) return;
  Begin("Read");
  const absl::StatusOr<ModelTables> tables = ReadTables(*database_);
  call_met_fault_ = call_met_read_fault_;  // A disk that refuses writes is no excuse.
  if (Succeeded(tables.status())) RequireOneOf(history_.current(), *tables);
}

void Script::WriteSynced() {
  if (!EnsureOpen()) return;
  Write({absl::StrFormat("table%d", calls_.size()), CreateTable{{.families = {{.name = "f"}}}}},
        {.sync = true});
}

void Script::Close() {
  if (!EnsureOpen()) return;
  Begin("Close");
  snapshot_.reset();
  if (Succeeded(database_->Close())) history_.MarkDurable();
  database_.reset();
}

std::string Script::Transcript() const {
  std::string text;
  for (const auto& call : calls_) text += call().substr(0, 300) + "\n";
  return text;
}

void Script::Begin(std::string call) {
  ++tally_[call];
  calls_.emplace_back([call = std::move(call)] { return call; });
  promise_during_call_ = history_.promise();
  call_met_fault_ = call_met_read_fault_ = false;
}

bool Script::Succeeded(const absl::Status& status) const {
  if (status.ok() || (call_met_fault_ && IsDiskError(status))) return status.ok();
  throw std::runtime_error("No fault explains " + status.ToString());
}

bool Script::EnsureOpen() {
  if (database_) return true;
  Begin("Open");
  absl::StatusOr<Database> opened = machine_.Open({.on_event = [this](const Event& event) {
    if (event.kind == Event::Kind::kFlush) ++tally_["flushes"];
    if (event.kind == Event::Kind::kCompaction) ++tally_["compactions"];
    if (event.kind == Event::Kind::kSplit) ++tally_["splits"];
    if (event.kind == Event::Kind::kMerge) ++tally_["merges"];
  }});
  if (!Succeeded(opened.status())) return false;
  database_ = *std::move(opened);
  ResolveDoubt();
  return true;
}

void Script::MoveTo(SimulatedMachine machine) {
  Unplug(machine_);
  snapshot_.reset();
  database_.reset();
  machine_ = std::move(machine);
  machine_.disk().Intercept([this](const FileOperation& operation) {
    const Fault fault = intercepting_ ? interceptor_(operation) : Fault::kNone;
    if (fault != Fault::kNone && fault != Fault::kSkipped) {
      call_met_fault_ = true;
      call_met_read_fault_ |= !operation.Writes();
    }
    return fault;
  });
}

void Script::ResolveDoubt() {
  intercepting_ = false;
  history_.ResolveDoubt(Must(ReadTables(*database_)));
  intercepting_ = true;
}

Operation Script::NextOperation() {
  const Model& model = *history_.current().back();
  if (model.tables().empty() || random_.OneIn(30)) return generator_.Next(Model(model.now()));
  // The generator alone makes these too seldom for a short script.
  const std::string& table = random_.PickFrom(model.tables()).first;
  if (random_.OneIn(60)) return {table, DropTable()};
  if (random_.OneIn(20)) return {table, DropRows{generator_.arguments().KeyRange()}};
  if (history_.current().size() == 1 && random_.OneIn(6)) return generator_.NextTransaction(model);
  const bool alter = random_.OneIn(20);
  while (true) {
    Operation operation = generator_.Next(model);
    if (alter && !std::holds_alternative<Alter>(operation.call)) continue;
    // A predicate suits only the state that it was made for.
    if (history_.current().size() == 1 || !std::holds_alternative<CheckAndMutate>(operation.call)) {
      return operation;
    }
  }
}

void Script::Write(const Operation& operation, const WriteOptions& options) {
  Begin(kCallNames.at(operation.call.index()));
  promise_during_call_ = history_.PromiseDuring(operation);
  const Outcome outcome = Perform(operation, *database_, options);
  calls_.back() = [=] {
    return absl::StrFormat("%s%s <- %s", Describe(outcome), options.sync ? " synced" : "",
                           Describe(operation));
  };
  bool failed = false;
  for (const auto& result : outcome) {
    if (IsDiskError(result.status())) failed = !Succeeded(result.status());
  }
  history_.Record(operation, outcome);
  if (failed || std::ranges::none_of(outcome, [](const auto& result) { return result.ok(); })) {
    return;
  }
  // A write in doubt may not take effect behind a later one that was acknowledged.
  if (history_.current().size() > 1) ResolveDoubt();
  if (options.sync || IsAlwaysSynced(operation.call)) history_.MarkDurable();
}

void Script::Maintain() {
  const std::size_t choice = random_.Below(22);
  if (choice < 8) {
    Begin("background work");
    for (int jobs = random_.Pick({1, 1, 4}); jobs > 0; --jobs) {
      machine_.executor().Step(random_.Below(2));
    }
  } else if (choice < 12) {
    Begin("Flush");
    if (Succeeded(database_->Flush())) history_.MarkDurable();
  } else if (choice < 14) {
    Begin("Compact");
    const std::vector<std::string> names = Must(database_->ListTables());
    if (!names.empty()) Succeeded(Must(database_->OpenTable(random_.PickFrom(names))).Compact());
  } else if (choice < 15) {
    Begin(snapshot_ ? "release the snapshot" : "TakeSnapshot");
    snapshot_ = snapshot_ ? std::nullopt : std::optional(Must(database_->TakeSnapshot()));
  } else if (choice < 16) {
    Read();
  } else if (choice < 18) {
    AddIndex();
  } else {
    AdvanceClock(random_.OneIn(10) ? std::chrono::hours(25)
                                   : microseconds(random_.Between(1, 3000)));
  }
}

void Script::AddIndex() {
  if (history_.current().size() > 1) return;
  const std::optional<IndexSchema> index = AnyIndex(history_.current().back()->tables(), random_);
  if (!index) return;
  Begin("Index::Ensure");
  Succeeded(Index::Ensure(*database_, *index).status());
}

// Splits tablets for their load. It takes two busy windows, and the first one here may have begun
// long ago.
void Script::Surge() {
  for (int window = 0; window < 3; ++window) {
    Begin("a surge of reads");
    for (const std::string& name : Must(database_->ListTables())) {
      const Table table = Must(database_->OpenTable(name));
      for (std::size_t read = 0; read < 2 * internal::kTellingSamples; ++read) {
        Succeeded(table.ReadRow(generator_.arguments().Key()).status());
      }
    }
    CatchUpAfter(internal::LoadSampler::kWindow);
  }
}

// Merges them again. It takes a look that finds them cold, and another a while later.
void Script::Idle() {
  for (int look = 0; look < 2; ++look) CatchUpAfter(2 * internal::kColdBeforeMerge);
}

void Script::CatchUpAfter(microseconds pause) {
  AdvanceClock(pause);
  Begin("WaitForCompaction");
  Succeeded(database_->WaitForCompaction());
}

void Script::AdvanceClock(microseconds step) {
  machine_.clock().Advance(step);
  history_.AdvanceTo(machine_.clock()());
  Begin("advance the clock");
}

void Script::Restart() {
  switch (random_.Below(3)) {
    case 0:
      return Close();
    case 1:
      Begin("process death");
      return MoveTo(machine_.AfterProcessDeath());
    default:
      history_.CutPower();
      Begin("power cut");
      return MoveTo(machine_.AfterPowerCut(random_.Bits()));
  }
}

Recovered RequireRecovery(SimulatedMachine machine, const States& states) {
  const Database database = Must(machine.Open());
  const ModelTables tables = Must(ReadTables(database));
  RequireOneOf(states, tables);
  const ReplayResult replay = ReplayStreams(database, tables);
  if (!replay.difference.empty()) throw std::runtime_error("In a replica: " + replay.difference);
  const IndexCheck indexes = CheckIndexes(database, tables);
  if (!indexes.difference.empty()) throw std::runtime_error("Wrong: " + indexes.difference);
  Unplug(machine);
  return {replay.records, indexes.rows_found};
}

}  // namespace widetable::test
