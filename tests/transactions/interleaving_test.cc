// Several transactions take random turns on one thread, among plain writes, drops, ingests, schema
// changes and expiry. Each that commits is replayed on the model at that point, and every one of
// its reads must match.
//
//   WIDETABLE_SEED=1000 WIDETABLE_SEEDS=5000 transactions_test --gtest_filter='Interleaving*'
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "gtest/gtest.h"
#include "support/environments.h"
#include "support/model.h"
#include "support/model_index.h"
#include "support/operation_generator.h"
#include "support/row_text.h"
#include "support/simulated_machine.h"
#include "support/status_matchers.h"

namespace widetable::test {
namespace {

using Keys = std::vector<std::string>;

void Require(bool holds, const std::string& complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

void RequireSame(const std::string& call, const std::string& expected, const std::string& actual) {
  Require(expected == actual,
          absl::StrCat(call, "\n  should give: ", expected, "\n     but gave: ", actual));
}

// A row as text, or nothing if the filter has several right answers for it.
std::optional<std::string> ExpectedRow(const ModelTable& table, const std::string& key,
                                       const ModelFilter& filter) {
  const FilterRun run = Evaluate(filter, key, CellsOf(table, key));
  return run.ambiguous ? std::nullopt : std::optional(CellsText(run.output));
}

std::string NormalText(const Row& row) {
  ModelCells cells = CopyCells(row);
  Normalize(cells);
  return CellsText(cells);
}

// A transaction that is open, with all that it has done and seen.
class Session {
 public:
  Session(const Database& database, const Model& model, OperationGenerator& generator)
      : database_(database),
        generator_(generator),
        transaction_(Must(database.BeginTransaction())),
        start_(model),
        own_view_(model) {}

  // False if a table has come or gone in a way that ends the transaction.
  bool Step() {
    if (random().OneIn(2)) return Write();
    const auto& [name, contents] = random().PickFrom(own_view_.tables());
    const std::optional<Table> table = Open(name);
    if (!table) return false;
    ModelFilter filter;
    if (random().OneIn(2))
      filter = generator_.arguments().AnyFilter(contents.schema, own_view_.now());
    if (!CheckFilter(filter, contents.schema).ok()) return true;
    if (random().OneIn(3)) {
      Query(name, contents);
    } else if (random().OneIn(2)) {
      ReadRow(*table, filter);
    } else {
      Scan(*table, filter);
    }
    return true;
  }

  // Returns whether it has committed a write, and if so brings `model` up to date. `disturbed` says
  // whether anything has changed since it began.
  bool Commit(Model& model, bool disturbed, const Table& marks, const std::string& mark) {
    // Whatever its end, a transaction must have seen one state of the database. If time has passed,
    // only a commit shows which time its own cells had.
    Model at_start = start_;
    if (!wrote_ || start_.now() == model.now()) Replay(at_start, std::nullopt);
    if (!wrote_) {
      Must(transaction_.Commit());
      return false;
    }
    Must(transaction_.Apply(marks, mark, Mutation().Set("f", "", "")));
    const absl::Status status = transaction_.Commit();
    if (absl::IsAborted(status)) {
      Require(disturbed, "it was aborted for no reason: " + status.ToString());
      return false;
    }
    Must(status);
    const Row row = Must(marks.ReadRow(mark));
    const Timestamp time = row.cells().front().timestamp();
    Require(start_.now() <= time && time <= model.now(), "its time lies outside its life");
    Replay(model, time);
    return true;
  }

 private:
  // Does to the model what was done, and throws unless it sees what was seen.
  using Action = std::function<void(Model&, std::optional<Timestamp> cell_time)>;

  Random& random() { return generator_.arguments().random(); }

  std::optional<Table> Open(const std::string& name) {
    absl::StatusOr<Table> table = database_.OpenTable(name);
    if (!table.ok() || absl::IsAborted(transaction_.ReadMany(*table, Keys()).status()))
      return std::nullopt;
    return *std::move(table);
  }

  void Replay(Model& model, std::optional<Timestamp> cell_time) const {
    for (const Action& action : actions_) action(model, cell_time);
  }

  bool Write() {
    const TransactionStep step = generator_.NextStep(own_view_);
    const std::optional<Table> table = Open(step.table);
    if (!table) return false;
    wrote_ = true;
    own_view_.Perform(Alone(step));
    actions_.emplace_back([step, seen = Describe(Perform(step, *table, transaction_))](
                              Model& model, std::optional<Timestamp> cell_time) {
      RequireSame(Describe(Alone(step)), Describe(model.Perform(Alone(step), cell_time)), seen);
    });
    return true;
  }

  void ReadRow(const Table& table, const ModelFilter& filter) {
    const std::string key = generator_.arguments().Key();
    const std::string seen = NormalText(Must(transaction_.ReadRow(table, key, {filter.real})));
    actions_.emplace_back([=, name = std::string(table.name())](Model& model, auto /*cell_time*/) {
      const auto expected = ExpectedRow(model.tables().at(name), key, filter);
      RequireSame(name + ": ReadRow " + Escape(key) + " " + filter.text, expected.value_or(seen),
                  seen);
    });
  }

  void Scan(const Table& table, const ModelFilter& filter) {
    const RowRange range = generator_.arguments().KeyRange();
    const bool reversed = random().OneIn(3);
    const auto most = random().Pick<std::size_t>({1, 2, 1000, 1000});
    const bool breaks = random().OneIn(2);
    Keys seen;
    for (const absl::StatusOr<Row>& row : transaction_.ReadRows(
             table, range,
             {.filter = filter.real, .limit = breaks ? SIZE_MAX : most, .reversed = reversed})) {
      seen.push_back(Escape(Must(row).key()) + " " + NormalText(*row));
      if (breaks && seen.size() == most) break;
    }
    actions_.emplace_back([=, name = std::string(table.name())](Model& model, auto /*cell_time*/) {
      const ModelTable& contents = model.tables().at(name);
      Keys expected;
      for (const auto& [key, row] : contents.rows) {
        if (!range.Contains(key)) continue;
        const std::optional<std::string> cells = ExpectedRow(contents, key, filter);
        if (!cells) return;
        if (!cells->empty()) expected.push_back(Escape(key) + " " + *cells);
      }
      if (reversed) std::ranges::reverse(expected);
      expected.resize(std::min(most, expected.size()));
      RequireSame(name + ": ReadRows " + Describe(range) + " " + filter.text,
                  absl::StrJoin(expected, "; "), absl::StrJoin(seen, "; "));
    });
  }

  void Query(const std::string& name, const ModelTable& contents) {
    const std::vector<Index> indexes = Must(Index::List(database_, name));
    if (indexes.empty()) return;
    const Index& index = random().PickFrom(indexes);
    const IndexSchema& schema = index.schema();
    if (std::ranges::count(contents.schema.families, schema.family, &Family::name) == 0) return;
    const std::string value =
        random().OneIn(2) ? generator_.arguments().Value() : generator_.arguments().Number();
    const ByteRange values = random().Pick(
        {ByteRange::Closed(value, value), ByteRange::After(value), ByteRange::Before(value)});
    Keys seen;
    for (const absl::StatusOr<Row>& row : transaction_.Query(index, values)) {
      if (absl::IsAborted(row.status())) return;  // The index is newer than the transaction.
      seen.emplace_back(Must(row).key());
    }
    std::ranges::sort(seen);
    actions_.emplace_back([=](Model& model, auto /*cell_time*/) {
      Keys expected = ExpectedKeys(model.tables().at(name), schema, values);
      std::ranges::sort(expected);
      RequireSame(name + ": Query " + Describe(values), Escape(absl::StrJoin(expected, " ")),
                  Escape(absl::StrJoin(seen, " ")));
    });
  }

  const Database& database_;
  OperationGenerator& generator_;
  Transaction transaction_;
  const Model start_;
  Model own_view_;  // Only for choosing arguments.
  std::vector<Action> actions_;
  bool wrote_ = false;
};

struct Totals {
  std::uint64_t ended = 0;
  std::uint64_t committed = 0;
  std::uint64_t committed_after_others = 0;
};

class Interleaving {
 public:
  Interleaving(std::uint64_t seed, Totals& totals)
      : generator_(seed),
        totals_(totals),
        machine_(RandomTinyEnvironment(random())),
        model_(machine_.clock()()),
        database_(Must(machine_.Open())),
        marks_(Must(database_.CreateTable("marks", {.families = {{"f"}}}))),
        sessions_(random().Pick({1, 2, 4})),
        write_rarity_(random().Pick({3, 10})),
        clock_rarity_(random().Pick({8, 40})) {}

  void Step() {
    if (model_.tables().empty() || random().OneIn(write_rarity_)) return WriteOutside();
    if (random().OneIn(clock_rarity_)) return MoveClock();
    if (random().OneIn(30)) return Maintain();

    Slot& slot = random().PickFrom(sessions_);
    if (!slot.session) {
      slot.session.emplace(database_, model_, generator_);
      slot.began_after = changes_;
    } else if (random().OneIn(4)) {
      End(slot);
    } else if (!slot.session->Step()) {
      slot.session.reset();
    }
  }

  void CheckEverything() const {
    ModelTables tables = Must(ReadTables(database_));
    tables.erase("marks");
    RequireSame("The tables", "", FirstDifference(model_.tables(), tables));
    RequireSame("The indexes", "", CheckIndexes(database_, tables).difference);
  }

 private:
  struct Slot {
    std::optional<Session> session;
    std::uint64_t began_after = 0;
  };

  Random& random() { return generator_.arguments().random(); }

  void WriteOutside() {
    const Operation operation = generator_.Next(model_);
    RequireSame(Describe(operation), Describe(model_.Perform(operation)),
                Describe(Perform(operation, database_)));
    ++changes_;
  }

  void MoveClock() {
    machine_.clock().Advance(std::chrono::microseconds(random().Pick({1, 499, 1000, 2000, 7000})));
    model_.AdvanceTo(machine_.clock()());
    ++changes_;
  }

  // None of this is a reason for an abort.
  void Maintain() {
    const std::optional<IndexSchema> index = AnyIndex(model_.tables(), random());
    if (index && random().OneIn(3) && Must(Index::List(database_)).size() < 4) {
      Must(Index::Ensure(database_, *index));
    } else if (random().OneIn(2)) {
      Must(database_.Flush());
    } else {
      machine_.executor().Step(random().Below(2));
    }
  }

  void End(Slot& slot) {
    const bool disturbed = changes_ != slot.began_after;
    ++totals_.ended;
    if (slot.session->Commit(model_, disturbed, marks_, absl::StrCat(totals_.ended))) {
      ++changes_;
      ++totals_.committed;
      totals_.committed_after_others += disturbed ? 1 : 0;
    }
    slot.session.reset();
  }

  OperationGenerator generator_;
  Totals& totals_;
  SimulatedMachine machine_;
  Model model_;
  Database database_;
  Table marks_;  // Each transaction writes a row here, which shows the time that it took.
  std::vector<Slot> sessions_;
  std::size_t write_rarity_;
  std::size_t clock_rarity_;
  std::uint64_t changes_ = 0;
};

TEST(InterleavingTest, EveryReadMatchesTheModelInTheOrderOfCommits) {
  const std::uint64_t first = NumberFromEnvironment("WIDETABLE_SEED").value_or(1);
  const std::uint64_t seeds =
      NumberFromEnvironment("WIDETABLE_SEEDS").value_or(kSanitized ? 20 : 200);
  Totals totals;
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    Interleaving history(seed, totals);
    int step = 0;
    try {
      while (++step <= 800) history.Step();
      history.CheckEverything();
    } catch (const std::exception& error) {
      FAIL() << "WIDETABLE_SEED=" << seed << ", step " << step << ": " << error.what();
    }
  }
  absl::PrintF("%d transactions ended; %d committed writes, %d of them after other changes\n",
               totals.ended, totals.committed, totals.committed_after_others);
  EXPECT_GT(totals.committed_after_others, totals.ended / 10);
}

}  // namespace

}  // namespace widetable::test
