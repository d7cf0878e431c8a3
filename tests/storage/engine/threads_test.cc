// Threads that race, on real files, while tiny memtables keep flushes and compactions running.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <latch>
#include <limits>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "support/database_fixture.h"
#include "support/environments.h"
#include "support/temp_directory.h"

namespace widetable::test {
namespace {

constexpr int kThreads = 4;
constexpr int kRounds = kSanitized ? 400 : 2000;

// Zero if the row lacks the column.
std::int64_t NumberIn(const Row& row, std::string_view family, std::string_view qualifier) {
  const std::optional<std::string_view> value = row.Find(family, qualifier);
  return value ? Must(DecodeInt64(*value)) : 0;
}

// Some writes sync, so that others wait behind commits that are logged but not yet visible.
WriteOptions SometimesSynced(int round) { return {.sync = round % 64 == 0}; }

class ThreadsTest : public testing::Test {
 protected:
  using Work = std::function<void(int thread, int round)>;

  static Database Open(const std::filesystem::path& path) {
    internal::Environment environment = TinyEnvironment();
    environment.memtable_bytes = 8 << 10;
    return Must(internal::OpenDatabase(path, {}, environment));
  }

  // Runs kRounds of `work` on each of kThreads threads, and `watch` over and over on one more.
  void Race(const Work& work, const std::function<void()>& watch = nullptr) const {
    const auto guarded = [](const std::function<void()>& body) {
      try {
        body();
      } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
      }
    };
    const std::jthread watcher([&](const std::stop_token& stop) {
      while (watch && !stop.stop_requested() && !HasFailure()) guarded(watch);
    });
    std::latch ready(kThreads);
    std::vector<std::jthread> threads(kThreads);
    for (int thread = 0; thread < kThreads; ++thread) {
      threads[thread] = std::jthread([&, thread] {
        ready.arrive_and_wait();
        guarded([&] {
          for (int round = 0; round < kRounds; ++round) work(thread, round);
        });
      });
    }
  }

  // A race that met no flush has tested too little.
  void TearDown() override {
    if (const absl::StatusOr<Statistics> statistics = database.GetStatistics(); statistics.ok()) {
      EXPECT_GT(statistics->flushes, 1);
      EXPECT_EQ(statistics->background_errors, 0);
    }
  }

  TempDirectory directory;
  Database database = Open(directory.path());
  Table table = Must(database.CreateTable(
      "t", {.families = {{"f", GcRule::MaxVersions(1)},
                         {.name = "g", .gc = GcRule::MaxVersions(1), .storage = {"apart"}},
                         {.name = "sum", .aggregation = Aggregation::kSum}},
            .tablet_bytes = 2000}));
};

TEST_F(ThreadsTest, EachIncrementGetsANumberOfItsOwn) {
  std::mutex mutex;
  std::set<std::int64_t> numbers;
  std::int64_t last_read = 0;
  Race(
      [&](int /*thread*/, int round) {
        const std::int64_t number = Must(table.Increment("r", "f", "n", 1, SometimesSynced(round)));
        EXPECT_GE(NumberIn(Must(table.ReadRow("r")), "f", "n"), number);
        const std::scoped_lock lock(mutex);
        numbers.insert(number);
      },
      [&] {
        const std::int64_t number = NumberIn(Must(table.ReadRow("r")), "f", "n");
        EXPECT_GE(number, last_read);
        last_read = number;
      });
  EXPECT_EQ(numbers.size(), kThreads * kRounds);
  EXPECT_EQ(NumberIn(Must(table.ReadRow("r")), "f", "n"), kThreads * kRounds);
}

TEST_F(ThreadsTest, NoBlindAdditionIsLostOrCountedTwice) {
  const Mutation add = Mutation().AddToCell("sum", "n", 1, At(0));
  // Batches name the rows in both orders, which would deadlock locks taken in a batch's order.
  const std::vector<RowMutation> forward = {{"a", add}, {"b", add}};
  const std::vector<RowMutation> backward = {{"b", add}, {"a", add}};
  Race([&](int thread, int round) {
    if (thread == 0) {
      for (const RowMutation& entry : forward) Must(table.Apply(entry.key, add));
      return;
    }
    for (const absl::Status& status :
         table.BulkApply(thread % 2 == 0 ? forward : backward, SometimesSynced(round))) {
      Must(status);
    }
  });
  EXPECT_EQ(NumberIn(Must(table.ReadRow("a")), "sum", "n"), kThreads * kRounds);
  EXPECT_EQ(NumberIn(Must(table.ReadRow("b")), "sum", "n"), kThreads * kRounds);
}

// One thread sets the cell by plain writes. The others replace its value by that same value, which
// is harmless only if no plain write can come between their check and their write.
TEST_F(ThreadsTest, CheckAndMutateIsAtomicAgainstPlainWrites) {
  std::atomic<int> published = 0;
  Race([&](int thread, int round) {
    if (thread == 0) {
      EXPECT_EQ(NumberIn(Must(table.ReadRow("r")), "f", "n"), round);
      published = round + 1;
      Must(table.Apply("r", Mutation().Set("f", "n", EncodeInt64(round + 1)),
                       SometimesSynced(round)));
      return;
    }
    const std::string guess = EncodeInt64(published - thread % 2);
    Must(table.CheckAndMutate("r", Filter::Value(guess), {Mutation().Set("f", "n", guess)}));
  });
}

TEST_F(ThreadsTest, NoReaderSeesHalfOfAMutation) {
  const auto write = [&](int thread, int round) {
    const std::string value = absl::StrCat(thread, "/", round, std::string(round % 100, '.'));
    Mutation mutation = Mutation().DeleteRow();
    for (const char* qualifier : {"a", "b", "c"}) {
      mutation.Set("f", qualifier, value).Set("g", qualifier, value);
    }
    Must(table.Apply("r", mutation, SometimesSynced(round)));
  };
  const auto expect_whole = [](const Row& row) {
    ASSERT_EQ(row.cells().size(), 6) << CellsText(row);
    for (const Cell& cell : row.cells()) ASSERT_EQ(cell.value(), row.cells().front().value());
  };
  write(0, 0);
  Race(write, [&] {
    expect_whole(Must(table.ReadRow("r")));
    expect_whole(Must(*table.ReadRows(RowRange::All()).begin()));
  });
}

// An append that read the value before a DropRows and wrote it after would bring back old marks.
TEST_F(ThreadsTest, NoValueIsCarriedAcrossADropOfRows) {
  std::atomic<int> drops_begun = 0;
  std::atomic<int> drops_done = 0;
  std::atomic<int> appends_since_drop = 0;
  // An append leaves its number as a mark. By number: the last drop that may have spared the mark,
  // having begun before the append returned.
  std::vector<std::atomic<int>> last_spared_by(kThreads * kRounds);
  for (std::atomic<int>& drop : last_spared_by) drop = std::numeric_limits<int>::max();
  Race(
      [&](int thread, int round) {
        const int number = thread * kRounds + round;
        const int drops_before = drops_done;
        const Row row = Must(table.ReadModifyWrite(
            "r", RowUpdate().Append("f", "marks", EncodeInt64(number)), SometimesSynced(round)));
        last_spared_by[number] = drops_begun.load();
        const std::int64_t oldest = Must(DecodeInt64(row.Find("f", "marks")->substr(0, 8)));
        EXPECT_LE(drops_before, last_spared_by[oldest]);
        if (++appends_since_drop > 2 * kThreads) std::this_thread::yield();
      },
      [&] {
        if (appends_since_drop <= kThreads) return std::this_thread::yield();
        ++drops_begun;
        Must(table.DropRows(RowRange::Prefix("r")));
        ++drops_done;
        appends_since_drop = 0;
      });
  EXPECT_GT(drops_done, 2);
}

// Each writer sweeps its rows in order, stamping each with the sweep's number. At any one moment
// its stamps fall by at most one, at one place.
TEST_F(ThreadsTest, AScanAndASnapshotSeeOnePointInTime) {
  constexpr int kRowsOfThread = 40;
  const auto stamp = [&](int thread, int round) {
    Must(table.Apply(absl::StrCat(thread, NumberedKey(round % kRowsOfThread)),
                     Mutation().Set("f", "n", EncodeInt64(round / kRowsOfThread))));
  };
  for (int i = 0; i < kThreads * kRowsOfThread; ++i) stamp(i / kRowsOfThread, i % kRowsOfThread);
  const auto expect_one_moment = [&](const Table& source, bool reversed) {
    std::vector<std::int64_t> stamps;
    for (const absl::StatusOr<Row>& row :
         source.ReadRows(RowRange::All(), {.reversed = reversed})) {
      stamps.insert(reversed ? stamps.begin() : stamps.end(), NumberIn(Must(row), "f", "n"));
    }
    ASSERT_EQ(stamps.size(), kThreads * kRowsOfThread);
    for (auto first = stamps.begin(); first != stamps.end(); first += kRowsOfThread) {
      EXPECT_TRUE(std::is_sorted(first, first + kRowsOfThread, std::greater<>()) &&
                  first[0] - first[kRowsOfThread - 1] <= 1)
          << testing::PrintToString(stamps);
    }
  };
  Race(stamp, [&] {
    const Table frozen = Must(Must(database.TakeSnapshot()).OpenTable("t"));
    const std::string before = RowsText(frozen.ReadRows(RowRange::All()));
    expect_one_moment(table, /*reversed=*/false);
    expect_one_moment(table, /*reversed=*/true);
    expect_one_moment(frozen, /*reversed=*/false);
    EXPECT_EQ(RowsText(frozen.ReadRows(RowRange::All())), before);
  });
}

TEST_F(ThreadsTest, SchemaChangesAndCompactionsLoseNoWrite) {
  int changes = 0;
  Race(
      [&](int /*thread*/, int round) {
        Must(table.Increment(NumberedKey(round % 50), "f", "n", 1));
        const absl::Status status = table.Apply("other", Mutation().Set("fickle", "q", "v"));
        EXPECT_TRUE(status.ok() || absl::IsNotFound(status)) << status;
      },
      [&] {
        Must(table.Alter(SchemaChange()
                             .AddFamily({"fickle"})
                             .SetGcRule("f", GcRule::MaxVersions(1 + ++changes % 3))));
        Must(table.Compact());
        Must(table.Alter(SchemaChange().DropFamily("fickle")));
        EXPECT_EQ(CellsText(table.ReadRow("other")), "");
      });
  std::int64_t total = 0;
  for (const absl::StatusOr<Row>& row : table.ReadRows(RowRange::All())) {
    total += NumberIn(Must(row), "f", "n");
  }
  EXPECT_EQ(total, kThreads * kRounds);
}

TEST_F(ThreadsTest, ClosingAmidCallsKeepsExactlyTheWritesThatSucceeded) {
  std::atomic<int> succeeded = 0;
  const auto expect_done_or_closed = [](const absl::Status& status) {
    EXPECT_TRUE(status.ok() || absl::IsFailedPrecondition(status)) << status;
  };
  Race(
      [&](int thread, int round) {
        if (thread < 2 && round == kRounds / 2) Must(database.Close());
        const absl::Status status =
            table.Apply("r", Mutation().AddToCell("sum", "n", 1, At(0)), SometimesSynced(round));
        expect_done_or_closed(status);
        if (status.ok()) ++succeeded;
      },
      [&] {
        for (const auto& row : table.ReadRows(RowRange::All())) expect_done_or_closed(row.status());
        expect_done_or_closed(table.Compact());
      });
  const Table reopened = Must(Open(directory.path()).OpenTable("t"));
  EXPECT_EQ(NumberIn(Must(reopened.ReadRow("r")), "sum", "n"), succeeded);
  EXPECT_LT(succeeded, kThreads * kRounds);
}

}  // namespace
}  // namespace widetable::test
