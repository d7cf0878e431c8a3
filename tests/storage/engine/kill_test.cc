// A process with several writing threads is killed, again and again, in one directory.
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_format.h"
#include "support/child_process.h"
#include "support/database_fixture.h"
#include "support/environments.h"
#include "support/random.h"
#include "support/temp_directory.h"

namespace widetable::test {
namespace {

constexpr int kWriters = 4;
constexpr int kKills = kSanitized ? 5 : 20;
// The last writer uses BulkApply.
constexpr int kBatchRows = 5;

// How many of each writer's rows are known to be written. It is in memory that both processes
// share, so a count is never lost.
using Progress = std::array<std::atomic<int>, kWriters>;

std::shared_ptr<Progress> NewSharedProgress() {
  void* memory =
      mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return {new (memory) Progress(), [](Progress* progress) { munmap(progress, sizeof(Progress)); }};
}

int TotalOf(const Progress& progress) {
  int total = 0;
  for (const std::atomic<int>& rows : progress) total += rows;
  return total;
}

Table OpenTable(const std::filesystem::path& path) {
  const Database database = Must(internal::OpenDatabase(path, {}, TinyEnvironment()));
  return Must(
      database.EnsureTable("t", {.families = {{"f"},
                                              {.name = "g", .storage = {"apart"}},
                                              {.name = "sum", .aggregation = Aggregation::kSum}},
                                 .tablet_bytes = 32 << 10}));
}

std::string KeyOf(int writer, int number) { return absl::StrFormat("%d#%09d", writer, number); }
std::string ValueOf(int number) { return Random(number).Bytes(number % 150); }

// The sum would show a commit that was replayed twice.
RowMutation RowOf(int writer, int number) {
  const std::string value = ValueOf(number);
  return {KeyOf(writer, number), Mutation()
                                     .Set("f", "q", value, At(1))
                                     .Set("g", "q", value, At(1))
                                     .AddToCell("sum", "q", 1, At(1))};
}

std::string CellsOfRow(int number) {
  const std::string value = ValueOf(number);
  return CellText("f", "q", At(1), value) + " " + CellText("g", "q", At(1), value) + " " +
         CellText("sum", "q", At(1), EncodeInt64(1));
}

[[noreturn]] void WriteForever(const Table& table, int writer, std::atomic<int>& written) {
  while (true) {
    if (writer == kWriters - 1) {
      std::vector<RowMutation> batch(kBatchRows);
      for (int i = 0; i < kBatchRows; ++i) batch[i] = RowOf(writer, written + i);
      for (const absl::Status& status : table.BulkApply(batch)) Must(status);
      written += kBatchRows;
    } else {
      const RowMutation row = RowOf(writer, written);
      Must(table.Apply(row.key, row.mutation, {.sync = writer == 0 && written % 16 == 0}));
      ++written;
    }
  }
}

// Checks that the writer's rows are whole and have no gap, and counts them.
int CountWholeRows(const Table& table, int writer) {
  int rows = 0;
  for (const absl::StatusOr<Row>& row : table.ReadRows(RowRange::Prefix(std::to_string(writer)))) {
    if (Must(row).key() != KeyOf(writer, rows) || CellsText(row) != CellsOfRow(rows)) {
      ADD_FAILURE() << "in place of " << KeyOf(writer, rows) << " came " << row->key() << " "
                    << CellsText(row);
      break;
    }
    ++rows;
  }
  return rows;
}

TEST(KillTest, NoWriteThatReturnedIsLostAndNoRowIsHalfWritten) {
  const TempDirectory directory;
  const std::shared_ptr<Progress> progress = NewSharedProgress();
  Random random(NumberFromEnvironment("WIDETABLE_SEED").value_or(1));
  for (int kill = 0; kill < kKills; ++kill) {
    const int goal = TotalOf(*progress) + random.Pick({1, 50, 300, 1500});
    ChildProcess child([&] {
      const Table table = OpenTable(directory.path());
      std::array<std::jthread, kWriters> writers;
      for (int writer = 0; writer < kWriters; ++writer) {
        writers[writer] = std::jthread(WriteForever, table, writer, std::ref((*progress)[writer]));
      }
    });
    // The deadline is only for a child that has died or hung.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
    while (TotalOf(*progress) < goal && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    ASSERT_EQ(child.Kill(), ChildProcess::kKilled);
    ASSERT_GE(TotalOf(*progress), goal);

    const Table table = OpenTable(directory.path());
    for (int writer = 0; writer < kWriters; ++writer) {
      const int rows = CountWholeRows(table, writer);
      const int returned = (*progress)[writer].exchange(rows);
      ASSERT_GE(rows, returned) << "writer " << writer << ", kill " << kill;
      ASSERT_LE(rows, returned + (writer == kWriters - 1 ? kBatchRows : 1));
    }
  }
}

}  // namespace
}  // namespace widetable::test
