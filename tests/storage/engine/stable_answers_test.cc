// Cases in which HBase, RocksDB or Bigtable give an answer that depends on whether a flush or a
// compaction has run. Here each has one answer.
#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "support/database_fixture.h"

namespace widetable::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

using Action = std::function<void(TestTable&)>;

struct Upkeep {
  const char* name;
  void (*run)(TestTable&);
};

constexpr std::array<Upkeep, 4> kUpkeeps = {{
    {"recovery", [](TestTable& t) { t.ReopenAfterDeath(); }},
    {"a flush", [](TestTable& t) { Must(t.database.Flush()); }},
    {"a compaction", [](TestTable& t) { Must(t.table.Compact()); }},
    {"reopening", [](TestTable& t) { t.Reopen(); }},
}};

// Runs `steps` on a new table whose family "f" has `rule`, with each kind of upkeep in each subset
// of the gaps between them. Then runs `check`, and again after each kind of upkeep.
void Always(const GcRule& rule, const std::vector<Action>& steps, const Action& check) {
  for (const Upkeep& between : kUpkeeps) {
    for (unsigned gaps = 0; gaps < 1U << (steps.size() - 1); ++gaps) {
      SCOPED_TRACE(absl::StrFormat("%s in the gaps of mask %d", between.name, gaps));
      TestTable t({.families = {{"f", rule}}});
      for (std::size_t i = 0; i < steps.size(); ++i) {
        steps[i](t);
        if ((gaps >> i & 1) != 0) between.run(t);
      }
      check(t);
      for (const Upkeep& after : kUpkeeps) {
        SCOPED_TRACE("after "s + after.name);
        after.run(t);
        check(t);
      }
      if (testing::Test::HasFailure()) return;
    }
  }
}

Action Write(const Mutation& mutation) {
  return [=](TestTable& t) { Must(t.table.Apply("r", mutation)); };
}
Mutation Version(int time) { return Mutation().Set("f", "q", "v", At(time)); }
Mutation WithoutVersion(int time) {
  return Mutation().DeleteColumn("f", "q", {At(time), At(time + 1)});
}
Action Set(int time) { return Write(Version(time)); }
Action Wait(std::chrono::microseconds time) {
  return [=](TestTable& t) { t.machine.clock().Advance(time); };
}
Action ChangeRule(const GcRule& rule) {
  return [=](TestTable& t) { Must(t.table.Alter(SchemaChange().SetGcRule("f", rule))); };
}

// The row "r" has these cells, by a point read and by a scan.
Action Holds(const std::string& cells) {
  return [=](TestTable& t) {
    EXPECT_EQ(CellsText(t.table.ReadRow("r")), cells);
    EXPECT_EQ(t.Contents(), cells.empty() ? "" : "r{" + cells + "}");
  };
}

// The analyzer misses the destructors of std::functions in a braced list.
// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks)

TEST(StableAnswersTest, ADeleteDoesNotHideALaterWriteWithAnOlderTimestamp) {
  for (const Mutation& erase :
       {Mutation().DeleteRow(), Mutation().DeleteFamily("f"), Mutation().DeleteColumn("f", "q")}) {
    Always({}, {Set(100), Write(erase), Set(50)}, Holds("f:q@50=v"));
  }
}

TEST(StableAnswersTest, DeletingTheNewestVersionDoesNotBringBackACollectedOne) {
  Always(GcRule::MaxVersions(2), {Set(1), Set(2), Set(3), Write(WithoutVersion(3))},
         Holds("f:q@2=v"));
}

TEST(StableAnswersTest, ARuleHoldsBetweenTheEntriesOfABatch) {
  const Action set_then_delete = [](TestTable& t) {
    const std::vector<RowMutation> batch = {{"r", Version(3)}, {"r", WithoutVersion(3)}};
    for (const absl::Status& status : t.table.BulkApply(batch)) Must(status);
  };
  Always(GcRule::MaxVersions(2), {Set(1), Set(2), set_then_delete}, Holds("f:q@2=v"));
}

TEST(StableAnswersTest, ARuleDoesNotHoldInsideAMutation) {
  Always(GcRule::MaxVersions(2),
         {Set(1), Set(2), Write(Version(3).DeleteColumn("f", "q", {.start = At(3)}))},
         Holds("f:q@2=v f:q@1=v"));
}

TEST(StableAnswersTest, LooseningARuleBringsNothingBack) {
  Always(GcRule::MaxVersions(1), {Set(1), Set(2), ChangeRule(GcRule::MaxVersions(5))},
         Holds("f:q@2=v"));
  Always(GcRule::MaxAge(10s), {Write(Mutation().Set("f", "q", "v")), Wait(11s), ChangeRule({})},
         Holds(""));
}

TEST(StableAnswersTest, ARuleThatHeldForAMomentHasCollectedForGood) {
  Always({}, {Set(1), Set(2), ChangeRule(GcRule::MaxVersions(1)), ChangeRule({}), Set(0)},
         Holds("f:q@2=v f:q@0=v"));
}

TEST(StableAnswersTest, TheVersionKeptIsTheNewestAndNotTheLastWritten) {
  Always(GcRule::MaxVersions(1), {Set(3), Set(2), Set(1)}, Holds("f:q@3=v"));
}

TEST(StableAnswersTest, ReadsPredicatesAndIncrementsDoNotSeeAnExpiredCell) {
  const Action check = [](TestTable& t) {
    Holds("")(t);
    EXPECT_FALSE(Must(t.table.CheckAndMutate("r", {}, {.if_true = Mutation().DeleteRow()})));
    // On a copy, so that the expired cell is still there for the next check.
    SimulatedMachine copy = t.machine.AfterProcessDeath();
    EXPECT_EQ(Must(Must(Must(copy.Open()).OpenTable("t")).Increment("r", "f", "q", 1)), 1);
  };
  const std::vector<Action> steps = {Write(Mutation().Set("f", "q", EncodeInt64(41))), Wait(11s)};
  Always(GcRule::MaxAge(10s), steps, check);

  const Action increment = [](TestTable& t) {
    EXPECT_EQ(Must(t.table.Increment("r", "f", "q", 1)), 1);
  };
  Always(GcRule::MaxAge(10s), {steps[0], steps[1], increment},
         Holds(CellText("f", "q", FakeClock::kStart + 11s, EncodeInt64(1))));
}

TEST(StableAnswersTest, ACellOfExactlyTheMaximumAgeIsKept) {
  const Action write = Write(Mutation().Set("f", "q", "v"));
  Always(GcRule::MaxAge(10s), {write, Wait(10s)},
         Holds(CellText("f", "q", FakeClock::kStart, "v")));
  Always(GcRule::MaxAge(10s), {write, Wait(10s + 1us)}, Holds(""));
}

TEST(StableAnswersTest, AnIntersectionKeepsTheNewestOfOldCells) {
  Always(GcRule::Intersection({GcRule::MaxAge(1h), GcRule::MaxVersions(1)}), {Set(1), Set(2)},
         Holds("f:q@2=v"));
}

TEST(StableAnswersTest, AMutationWithAnUnknownFamilyLeavesNoRow) {
  const Action half_good = [](TestTable& t) {
    EXPECT_STATUS(t.table.Apply("r", Version(1).Set("stranger", "q", "v")), kNotFound, "stranger");
  };
  Always({}, {half_good}, Holds(""));
}

TEST(StableAnswersTest, ADroppedFamilyStaysEmptyWhenItsNameComesBack) {
  const auto alter = [](const SchemaChange& change) -> Action {
    return [=](TestTable& t) { Must(t.table.Alter(change)); };
  };
  Always({},
         {Set(2), alter(SchemaChange().DropFamily("f")), alter(SchemaChange().AddFamily({"f"})),
          Set(1)},
         Holds("f:q@1=v"));
}

Action SetRows(const std::vector<std::string>& keys, int time) {
  return [=](TestTable& t) {
    for (const std::string& key : keys) Must(t.table.Apply(key, Version(time)));
  };
}

TEST(StableAnswersTest, RowsWrittenAtTimeZeroAfterDroppingAllAreThere) {
  const Action drop = [](TestTable& t) { Must(t.table.DropRows(RowRange::All())); };
  Always({}, {SetRows({"a", "b", "c"}, 100), drop, SetRows({"a", "b", "c"}, 0)},
         [](TestTable& t) { EXPECT_EQ(t.Contents(), "a{f:q@0=v} b{f:q@0=v} c{f:q@0=v}"); });
}

TEST(StableAnswersTest, APrefixThatEndsInTheHighestByteFindsItsRows) {
  Always({}, {SetRows({"a", "a\x80", "a\xff\xff"}, 1), SetRows({"a\0"s, "a\xff", "b"}, 1)},
         [](TestTable& t) {
           const RowRange prefix = RowRange::Prefix("a\xff");
           EXPECT_EQ(KeysText(t.table.ReadRows(prefix)), R"(a\xff a\xff\xff)");
           EXPECT_EQ(KeysText(t.table.ReadRows(prefix, {.reversed = true})), R"(a\xff\xff a\xff)");
           EXPECT_EQ(KeysText(t.table.ReadRows(RowRange::All())),
                     R"(a a\x00 a\x80 a\xff a\xff\xff b)");
         });
}

TEST(StableAnswersTest, AnEmptyListOfKeysSelectsNoRow) {
  Always({}, {Set(1)}, [](TestTable& t) {
    EXPECT_EQ(KeysText(t.table.ReadRows(RowSet::Keys({}))), "");
    EXPECT_EQ(KeysText(t.table.ReadRows(RowSet(), {.reversed = true})), "");
    EXPECT_EQ(KeysText(t.table.ReadRows(RowSet::Keys({"r"}))), "r");
  });
}

// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

}  // namespace
}  // namespace widetable::test
