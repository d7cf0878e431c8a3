// The resident memory of `widetable serve` stays within twice its budget. Each test prints its
// figure. WIDETABLE_BUDGET_MIB changes the budget, and the sizes of the data with it.
// WIDETABLE_CLIENTS changes the number of calls at once.

#include <cstddef>
#include <iostream>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "cloud/remote/servers.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/environments.h"
#include "support/random.h"
#include "support/temp_directory.h"

namespace widetable::test {
namespace {

class ServerMemoryTest : public testing::Test {
 protected:
  void SetUp() override {
    if (kSanitized) GTEST_SKIP() << "a sanitizer takes memory of its own";
    server = ServerProcess::Ours(directory.path(), 0,
                                 {"--no-sync", "--memory-budget", std::to_string(budget)});
    table = Must(Must(ConnectTo(server->port())).CreateTable("t", {.families = {{"f"}}}));
  }

  void TearDown() override {
    if (server == nullptr) return;
    std::cout << "Peak: " << (server->PeakResidentBytes() >> 20) << " MiB\n";
    EXPECT_LE(server->PeakResidentBytes(), 2 * budget);
  }

  void Write(size_t total_bytes, size_t value_bytes) {
    const Mutation mutation = Mutation().Set("f", "q", Random(1).Bytes(value_bytes), Timestamp());
    std::vector<RowMutation> entries;
    entries.reserve(total_bytes / value_bytes);
    for (size_t i = 0; i < total_bytes / value_bytes; ++i) {
      entries.push_back({NumberedKey(rows++), mutation});
    }
    for (const absl::Status& status : table->BulkApply(entries)) Must(status);
  }

  const size_t budget = NumberFromEnvironment("WIDETABLE_BUDGET_MIB").value_or(256) << 20;
  const int client_count =
      static_cast<int>(NumberFromEnvironment("WIDETABLE_CLIENTS").value_or(40));
  TempDirectory directory;
  std::unique_ptr<ServerProcess> server;
  std::optional<Table> table;
  int rows = 0;
};

// Each scan would keep other memtables.
TEST_F(ServerMemoryTest, WithStalledScansBesideAWriter) {
  Write(budget, 10'000);
  for (const absl::StatusOr<Row>& row : table->ReadRows(RowRange::All())) Must(row.status());
  std::list<RowReader> scans;
  for (int i = 0; i < client_count; ++i) {
    Must(scans.emplace_back(table->ReadRows(RowRange::All())).begin()->status());
    Write(4 * budget / client_count, 10'000);
  }
}

TEST_F(ServerMemoryTest, WithManyScansOfLargeValues) {
  Write(budget / 8, budget / 16);
  std::list<std::jthread> clients;
  for (int i = 0; i < client_count; ++i) {
    clients.emplace_back([this] {
      int seen = 0;
      for (const absl::StatusOr<Row>& row : table->ReadRows(RowRange::All())) {
        seen += row.ok() ? 1 : 0;
      }
      EXPECT_EQ(seen, rows);
    });
  }
}

TEST_F(ServerMemoryTest, WithManyLargeWrites) {
  const Mutation mutation = Mutation().Set("f", "q", Random(1).Bytes(budget / 16));
  std::list<std::jthread> clients;
  for (int i = 0; i < client_count; ++i) {
    clients.emplace_back([&, i] { EXPECT_OK(table->Apply(NumberedKey(i), mutation)); });
  }
}

}  // namespace
}  // namespace widetable::test
