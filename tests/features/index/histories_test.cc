// An index against a filtered full scan, after random histories and after crashes.
//
// WIDETABLE_INDEX_SEEDS sets how many histories are run.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "features/index/index_checks.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/environments.h"
#include "support/model.h"
#include "support/operation_generator.h"

namespace widetable::test {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

class IndexedHistory {
 public:
  explicit IndexedHistory(std::uint64_t seed)
      : generator_(seed), model_(machine_.clock()()), database_(Must(machine_.Open())) {}

  void Advance() {
    const bool transacts = !model_.tables().empty() && random().OneIn(8);
    const Operation operation =
        transacts ? generator_.NextTransaction(model_) : generator_.Next(model_);
    ASSERT_EQ(Describe(Perform(operation, database_)), Describe(model_.Perform(operation)));
    std::erase_if(schemas_, [&](const IndexSchema& schema) {
      return !model_.tables().contains(schema.table);
    });
    ASSERT_EQ(Must(Index::List(database_)).size(), schemas_.size());
    if (random().OneIn(3)) {
      machine_.clock().Advance(microseconds(random().Below(1500)));
      model_.AdvanceTo(machine_.clock()());
    }
    if (random().OneIn(10)) machine_.executor().Step(random().Below(2));
    if (random().OneIn(40)) AddIndex();
    if (random().OneIn(150)) ChangeStreamOfATable();
    if (random().OneIn(150)) Crash();
    if (random().OneIn(8)) VisitIndex();
  }

  // The rows that queries of a caught-up index found.
  std::size_t rows_found() const { return rows_found_; }

 private:
  Random& random() { return generator_.arguments().random(); }

  void AddIndex() {
    const auto& [name, table] = random().PickFrom(model_.tables());
    if (table.rows.empty() || schemas_.size() == 4) return;
    const auto& [family, qualifier] = random().PickFrom(random().PickFrom(table.rows).second).first;
    if (family == kUnindexedFamily) return;
    schemas_.push_back({name, "i" + std::to_string(indexes_made_++), family, qualifier});
    schemas_.back().asynchronous = random().OneIn(2);
    Must(Index::Create(database_, schemas_.back()));
  }

  void ChangeStreamOfATable() {
    std::optional<ChangeStream> stream;
    if (!random().OneIn(3)) stream = ChangeStream{milliseconds(random().Pick({1, 5, 1000}))};
    Must(Must(database_.OpenTable(random().PickFrom(model_.tables()).first))
             .Alter(SchemaChange().SetChangeStream(stream)));
  }

  // The process dies at one of the writes of catching up, or after them.
  void Crash() {
    std::optional<SimulatedMachine> after;
    machine_.disk().Intercept([&](const FileOperation& operation) {
      if (operation.Writes() && !after && random().OneIn(3)) after = machine_.AfterProcessDeath();
      return Fault::kNone;
    });
    for (const Index& index : Must(Index::List(database_))) index.CatchUp().IgnoreError();
    machine_.disk().Intercept(nullptr);
    machine_ = after ? *after : machine_.AfterProcessDeath();
    database_ = Must(machine_.Open());
  }

  bool HasColumn(const IndexSchema& schema) const {
    const auto table = model_.tables().find(schema.table);
    return table != model_.tables().end() &&
           std::ranges::count(table->second.schema.families, schema.family, &Family::name) > 0;
  }

  ByteRange AnyValues(const IndexSchema& schema) {
    std::string value = generator_.arguments().Value();
    for (const auto& [key, row] : model_.tables().at(schema.table).rows) {
      const auto column = row.find({schema.family, schema.qualifier});
      if (column != row.end() && random().OneIn(2)) value = column->second.begin()->second;
    }
    const std::string prefix = value.substr(0, random().Below(value.size() + 1));
    return random().Pick({ByteRange::Closed(value, value), ByteRange::Prefix(prefix),
                          ByteRange::After(value), ByteRange::Closed(prefix, value)});
  }

  void VisitIndex() {
    if (schemas_.empty()) return;
    const IndexSchema& schema = random().PickFrom(schemas_);
    if (!HasColumn(schema)) return;
    const Index index = Must(Index::Open(database_, schema.table, schema.name));
    const ByteRange values = AnyValues(schema);
    const RowRange rows = random().OneIn(3) ? generator_.arguments().KeyRange() : RowRange::All();
    const std::vector<std::string> expected = Scanned(database_, schema, values, rows);

    const IndexProgress::State state = Must(index.GetProgress()).state;
    if (state == IndexProgress::State::kCurrent) ExpectExact(database_, index);
    if (state != IndexProgress::State::kFilling) {
      EXPECT_EQ(SortedRows(index.Query(values, {.rows = rows})), expected);
    }
    if (random().OneIn(4)) {
      TakeStep(index);
      return;
    }
    Must(index.CatchUp());
    EXPECT_EQ(SortedRows(index.Query(values, {.rows = rows})), expected);
    ExpectExact(database_, index);
    rows_found_ += expected.size();
  }

  OperationGenerator generator_;
  SimulatedMachine machine_;
  Model model_;
  Database database_;
  std::vector<IndexSchema> schemas_;
  int indexes_made_ = 0;
  std::size_t rows_found_ = 0;
};

TEST(IndexHistories, AgreeWithAFilteredScan) {
  const std::uint64_t seeds =
      NumberFromEnvironment("WIDETABLE_INDEX_SEEDS").value_or(kSanitized ? 12 : 60);
  std::size_t rows_found = 0;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    IndexedHistory history(seed);
    for (int step = 0; step < 600; ++step) {
      history.Advance();
      ASSERT_FALSE(HasFailure()) << "seed " << seed << ", step " << step;
    }
    rows_found += history.rows_found();
  }
  EXPECT_GT(rows_found, 5 * seeds);
}

// With memtables of one byte, each row that is written is a commit of its own.
TEST(IndexHistories, SurviveACrashBetweenAnyTwoWrites) {
  const IndexSchema schema = Asynchronous({"t", "i", "f", "q"});
  const Timestamp now = FakeClock::kStart;
  internal::Environment sizes = TinyEnvironment();
  sizes.memtable_bytes = 1;
  TestTable live({.families = {{"f", GcRule::MaxAge(milliseconds(10))}}}, SimulatedMachine(sizes));
  const auto set = [](const Table& table, const char* key, const char* value, Timestamp time) {
    Must(table.Apply(key, Mutation().DeleteRow().Set("f", "q", value, time)));
  };
  const std::vector<const char*> keys = {"changed", "deleted", "dropped", "earlier", "later"};
  for (const char* key : keys) set(live.table, key, "a", now);

  std::vector<SimulatedMachine> crashed;
  const auto crash_during = [&](auto work) {
    live.machine.disk().Intercept([&](const FileOperation& operation) {
      if (operation.kind == FileOperation::Kind::kAppend && operation.path.ends_with(".wal")) {
        crashed.push_back(live.machine.AfterProcessDeath());
        crashed.push_back(live.machine.AfterPowerCut(crashed.size()));
      }
      return Fault::kNone;
    });
    work();
    live.machine.disk().Intercept(nullptr);
  };
  const auto catch_up = [&] { Must(Must(Index::Ensure(live.database, schema)).CatchUp()); };
  crash_during(catch_up);
  set(live.table, "changed", "b", now);
  Must(live.table.Apply("deleted", Mutation().DeleteRow()));
  set(live.table, "earlier", "a", now - milliseconds(5));
  set(live.table, "later", "a", now + milliseconds(5));
  Must(live.table.DropRows(RowRange::Prefix("dropped")));
  crash_during(catch_up);
  Must(live.table.Alter(SchemaChange().SetGcRule("f", GcRule::MaxAge(milliseconds(11)))));
  crash_during(catch_up);
  ASSERT_GE(crashed.size(), 2 * 30);

  // A half-made change must be finished if the row stays, and undone if it changes again, even
  // after some of the index's cells have expired.
  for (const int later_ms : {0, 7, 12}) {
    for (const bool rewrite : {false, true}) {
      for (size_t i = 0; i < crashed.size(); ++i) {
        SimulatedMachine machine = crashed[i].AfterProcessDeath();
        machine.clock().Set(now + milliseconds(later_ms));
        const Database database = Must(machine.Open());
        const Table table = Must(database.OpenTable("t"));
        for (const char* key : keys) {
          if (rewrite) set(table, key, "c", machine.clock()());
        }
        const Index index = Must(Index::Ensure(database, schema));
        Must(index.CatchUp());
        ExpectExact(database, index);
        ASSERT_FALSE(HasFailure()) << "crash " << i << ", " << later_ms << " ms, " << rewrite;
      }
    }
  }
}

}  // namespace
}  // namespace widetable::test
