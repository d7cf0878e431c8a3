#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <semaphore>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/environments.h"
#include "support/random.h"
#include "support/temp_directory.h"

namespace widetable::test {
namespace {

using std::chrono::milliseconds;

// On the real file system, with real threads and the system clock.
class ContentionTest : public testing::Test {
 public:
  static std::string ValueOf(const absl::StatusOr<Row>& row) {
    Must(row.status());
    return std::string(row->Find("f", "").value_or(""));
  }
  static Mutation Put(std::string_view value) { return Mutation().Set("f", "", value); }

  // Each of them calls `work` with its own random numbers until it is destroyed.
  template <class Work>
  static std::vector<std::jthread> Repeat(int threads, Work work) {
    std::vector<std::jthread> started;
    started.reserve(threads);
    for (int seed = 0; seed < threads; ++seed) {
      started.emplace_back([work, seed](const std::stop_token& stop) {
        for (Random random(seed); !stop.stop_requested();) work(random);
      });
    }
    return started;
  }

  // Runs a transaction that reads the row "hot", and calls `locked` once it holds a lock on that.
  absl::Status RunUntilLocked(const std::function<void()>& locked) const {
    bool lost = false;
    return database.RunTransaction([&](Transaction& transaction) {
      Must(transaction.ReadRow(table, "hot"));
      if (std::exchange(lost, true)) {
        locked();
      } else {
        // An attempt that is this long gets a lock after its first abort.
        std::this_thread::sleep_for(milliseconds(20));
        Must(table.Apply("hot", Put("")));
      }
      return transaction.Apply(table, "result", Put(""));
    });
  }

  const TempDirectory directory;
  const Database database = Must(internal::OpenDatabase(directory.path(), {}, TinyEnvironment()));
  const Table table = Must(database.CreateTable(
      "t", {.families = {{"f", GcRule::MaxVersions(1)}}, .change_stream = ChangeStream()}));
};

// Each transaction writes what it has read into a row of its own. The stream gives the order of
// commits, in which a map must then have held exactly that.
TEST_F(ContentionTest, EveryReadMatchesAReplayOfTheStream) {
  constexpr int kTransactions = kSanitized ? 1000 : 6000;
  const auto key = [](Random& random) {
    return absl::StrCat("k", random.Below(10), random.Below(3));
  };
  std::atomic<int> done = 0;
  std::atomic<int> numbers = 0;
  std::vector<std::jthread> threads = Repeat(4, [&](Random& random) {
    const std::string number = absl::StrCat(++numbers);
    const std::string first = key(random);
    if (random.OneIn(40)) return Must(table.DropRows(RowRange::Prefix(first.substr(0, 2))));
    if (random.OneIn(4)) return Must(table.Apply(first, Put(number), {.sync = random.OneIn(50)}));
    const std::string prefix = random.OneIn(2) ? first : first.substr(0, 2);
    Must(database.RunTransaction([&](Transaction& transaction) {
      std::string seen = prefix + ":";
      if (prefix == first) {
        seen += ValueOf(transaction.ReadRow(table, first));
      } else {
        for (const absl::StatusOr<Row>& row : transaction.ReadRows(table, RowRange::Prefix(prefix)))
          seen += ValueOf(row);
      }
      if (random.OneIn(8)) std::this_thread::yield();
      Must(transaction.Apply(table, "seen" + number, Put(seen)));
      return transaction.Apply(table, key(random), Put(number));
    }));
    ++done;
  });
  while (done < kTransactions) std::this_thread::sleep_for(milliseconds(1));
  threads.clear();

  std::map<std::string, std::string> rows;
  int checked = 0;
  for (const absl::StatusOr<ChangeRecord>& record :
       table.ReadChanges({.start = ChangeStart::kOldest, .follow = false})) {
    if (Must(record).kind == ChangeRecord::Kind::kDropRows)
      std::erase_if(rows, [&](const auto& row) { return record->rows.Contains(row.first); });
    if (record->kind != ChangeRecord::Kind::kMutation) continue;
    const std::string value(record->mutation.operations().front().value);
    if (!record->key.starts_with("seen")) {
      rows[record->key] = value;
      continue;
    }
    const std::string prefix = value.substr(0, value.find(':'));
    std::string expected = prefix + ":";
    for (const auto& [name, held] : rows) expected += name.starts_with(prefix) ? held : "";
    ASSERT_EQ(value, expected);
    ++checked;
  }
  EXPECT_EQ(checked, done);
}

TEST_F(ContentionTest, ALongTransactionGetsThroughBesideShortOnes) {
  constexpr int kRows = 200;
  std::atomic<int> short_ones = 0;
  const std::vector<std::jthread> threads = Repeat(3, [&](Random& random) {
    const std::string key = NumberedKey(static_cast<int>(random.Below(kRows)));
    Must(random.OneIn(2) ? table.Increment(key, "f", "", 1).status()
                         : database.RunTransaction([&](Transaction& transaction) {
                             return transaction.Increment(table, key, "f", "", 1).status();
                           }));
    ++short_ones;
  });
  // In the second round, each attempt reads other rows than those before it.
  for (const bool wanders : {false, true}) {
    int attempts = 0;
    ASSERT_OK(database.RunTransaction([&](Transaction& transaction) {
      const int first = wanders ? 10 * attempts % kRows : 0;
      ++attempts;
      const auto rows =
          RowRange::RightOpen(NumberedKey(first), NumberedKey(wanders ? first + 10 : kRows));
      KeysText(transaction.ReadRows(table, rows));
      std::this_thread::sleep_for(milliseconds(30));
      return transaction.Apply(table, "sum", Put(""));
    }));
    // A busy machine may make a lock lapse, but not again and again.
    EXPECT_LT(attempts, 15);
  }
  for (const int before = short_ones; short_ones < before + 100;) std::this_thread::yield();
}

TEST_F(ContentionTest, AStuckTransactionHoldsUpAWriterOnlyBriefly) {
  bool was_stuck = false;
  ASSERT_OK(RunUntilLocked([&] {
    if (std::exchange(was_stuck, true)) return;
    // The write cannot end before the lock lapses, and the transaction waits for the write.
    std::async(std::launch::async, [&] { Must(table.Apply("hot", Put("late"))); }).get();
  }));
  EXPECT_EQ(ValueOf(table.ReadRow("hot")), "late");
}

// Each attempt spoils its own read, so no lock can help it.
TEST_F(ContentionTest, ATransactionThatCanNeverCommitLetsOthersWrite) {
  std::atomic<int> written = 0;
  std::stop_source stop;
  std::vector<std::jthread> writer;
  int attempts = 0;
  const absl::Status status = database.RunTransaction(
      [&](Transaction& transaction) {
        Must(transaction.ReadRow(table, "hot"));
        Must(transaction.ReadRow(table, "own"));
        Must(transaction.Apply(table, "result", Put("")));
        std::this_thread::sleep_for(milliseconds(10));
        if (++attempts == 10) {
          writer = Repeat(1, [&](Random& /*random*/) {
            Must(table.Apply("hot", Put("")));
            ++written;
          });
        }
        if (written > 2000 || attempts > 500) stop.request_stop();
        return table.Apply("own", Put(""));
      },
      {.stop = stop.get_token()});
  EXPECT_STATUS(status, kCancelled, "Its own function");
  EXPECT_GT(written, 2000);
}

TEST_F(ContentionTest, AnOlderTransactionBreaksALockAndAYoungerOneCanStopWaiting) {
  std::binary_semaphore began(0);
  std::binary_semaphore may_commit(0);
  auto older = std::async(std::launch::async, [&] {
    return database.RunTransaction(
        [&](Transaction& transaction) {
          began.release();
          may_commit.acquire();
          return transaction.Apply(table, "hot", Put("older"));
        },
        {.timeout = milliseconds(0)});
  });
  began.acquire();
  int locked_attempts = 0;
  ASSERT_OK(RunUntilLocked([&] {
    if (++locked_attempts > 1) return;
    auto younger = std::async(std::launch::async, [&] {
      return database.RunTransaction(
          [&](Transaction& transaction) { return transaction.Apply(table, "hot", Put("younger")); },
          {.timeout = milliseconds(0)});
    });
    // On a busy machine the lock may have lapsed first.
    if (const absl::Status status = younger.get(); !status.ok()) {
      EXPECT_STATUS(status, kDeadlineExceeded, "waiting");
    }
    may_commit.release();
    EXPECT_OK(older.get());
  }));
  EXPECT_EQ(locked_attempts, 2);
  EXPECT_EQ(ValueOf(table.ReadRow("hot")), "older");
}

}  // namespace

}  // namespace widetable::test
