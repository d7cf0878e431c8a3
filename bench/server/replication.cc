// What one peer costs a primary, and how far behind it is at 20,000 rows a second. Both clusters
// are in this process, and talk over 127.0.0.1.
//
//   bench_replication DIRECTORY ROWS    The directory must not exist yet.

#include "widetable/replication.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "bench/data/fail.h"
#include "bench/server/entries.h"
#include "widetable/database.h"
#include "widetable/server.h"

namespace widetable::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

enum class PeerKind : std::uint8_t { kNone, kStandby, kPrimary };

// A primary with one table, and perhaps a peer that has been seeded.
class Pair {
 public:
  Pair(const std::filesystem::path& directory, PeerKind kind, bool with_stream)
      : directory_(directory), primary_(Checked(Database::Open(directory / "a"))) {
    TableSchema schema = {.families = {{std::string(kFamily)}}};
    if (with_stream) schema.change_stream = ChangeStream();
    Check(primary_.CreateTable("t", schema).status());
    if (kind == PeerKind::kNone) return;
    // Each needs the other's port, so the primary starts once just to get one.
    server::ServerOptions first = {
        .listen = "127.0.0.1:0", .drain_time = {}, .cluster = {{.name = "a"}}};
    servers_.push_back(Checked(server::Server::Start(primary_, first)));
    first.listen = servers_[0].address();
    peer_ = Checked(Database::Open(directory / "b"));
    const server::ClusterOptions joiner = {.name = "b",
                                           .peers = {{"a", first.listen}},
                                           .join = true,
                                           .standby = kind == PeerKind::kStandby};
    servers_.push_back(Checked(server::Server::Start(
        *peer_, {.listen = "127.0.0.1:0", .drain_time = {}, .cluster = joiner})));
    first.cluster = {.name = "a", .peers = {{"b", std::string(servers_[1].address())}}};
    servers_[0].Stop();
    servers_[0] = Checked(server::Server::Start(primary_, first));
    while (!peer_->OpenTable("t").ok()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  Pair(const Pair&) = delete;
  Pair& operator=(const Pair&) = delete;
  ~Pair() {
    servers_.clear();
    Check(primary_.Close());
    if (peer_) Check(peer_->Close());
    std::filesystem::remove_all(directory_);
  }

  Table table() const { return Checked(primary_.OpenTable("t")); }
  Table copy() const { return Checked(peer_.value_or(primary_).OpenTable("t")); }

 private:
  const std::filesystem::path directory_;
  Database primary_;
  std::optional<Database> peer_;
  std::vector<server::Server> servers_;
};

struct LoadTimes {
  double written = 0;  // Until the primary has taken the last row.
  double copied = 0;   // Until its peer has that too.
};

LoadTimes Load(const Pair& pair, std::span<const RowMutation> entries) {
  constexpr std::size_t kBatchRows = 1000;
  const Table table = pair.table();
  const Clock::time_point start = Clock::now();
  for (std::size_t i = 0; i < entries.size(); i += kBatchRows) {
    for (const absl::Status& status :
         table.BulkApply(entries.subspan(i, std::min(kBatchRows, entries.size() - i))))
      Check(status);
  }
  const Seconds written = Clock::now() - start;
  while (Checked(pair.copy().ReadRow(entries.back().key)).empty())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return {written.count(), Seconds(Clock::now() - start).count()};
}

// For each row, the milliseconds from when it was due until the peer's change stream has it.
// Sorted.
std::vector<double> Lags(const Pair& pair, std::span<const RowMutation> entries) {
  constexpr std::chrono::microseconds kInterval(50);
  ChangeReader changes = pair.copy().ReadChanges();
  const Clock::time_point start = Clock::now();
  const std::jthread writer([&, table = pair.table()] {
    for (std::size_t i = 0; i < entries.size(); ++i) {
      std::this_thread::sleep_until(start + i * kInterval);
      Check(table.Apply(entries[i].key, entries[i].mutation));
    }
  });
  std::vector<double> lags;
  for (const absl::StatusOr<ChangeRecord>& record : changes) {
    Check(record.status());
    if (record->kind != ChangeRecord::Kind::kMutation) continue;
    if (record->key != entries[lags.size()].key) Fail("the peer has another row than was written");
    lags.push_back(1000 * Seconds(Clock::now() - (start + lags.size() * kInterval)).count());
    if (lags.size() == entries.size()) break;
  }
  std::ranges::sort(lags);
  return lags;
}

double Median(std::vector<double> figures) {
  std::ranges::sort(figures);
  return figures[figures.size() / 2];
}

void Run(const std::filesystem::path& directory, std::size_t rows) {
  constexpr int kTurns = 3;
  constexpr std::size_t kPacedRows = 200'000;
  const std::vector<RowMutation> entries = MakeEntries(rows);
  std::cout << "| Peer | Rows a second | Of the speed without a peer | Counting until the peer has "
               "every row | "
               "Median lag | p99 lag |\n|---|--:|--:|--:|--:|--:|\n";
  for (const PeerKind kind : {PeerKind::kStandby, PeerKind::kPrimary}) {
    std::vector<double> rates;
    std::vector<double> written;
    std::vector<double> copied;
    for (int turn = 0; turn < kTurns; ++turn) {
      const LoadTimes alone =
          Load(Pair(directory, PeerKind::kNone, /*with_stream=*/false), entries);
      const LoadTimes paired = Load(Pair(directory, kind, /*with_stream=*/false), entries);
      rates.push_back(static_cast<double>(rows) / paired.written);
      written.push_back(alone.written / paired.written);
      copied.push_back(alone.written / paired.copied);
    }
    const std::vector<double> lags = Lags(Pair(directory, kind, /*with_stream=*/true),
                                          std::span(entries).first(std::min(rows, kPacedRows)));
    std::cout << absl::StrFormat("| %s | %.0f | %.2f | %.2f | %.0f ms | %.0f ms |\n",
                                 kind == PeerKind::kStandby ? "Standby" : "Primary", Median(rates),
                                 Median(written), Median(copied), Median(lags),
                                 lags[lags.size() * 99 / 100]);
  }
}

}  // namespace

}  // namespace widetable::bench

int main(int argc, char** argv) {
  std::size_t rows = 0;
  if (argc != 3 || !absl::SimpleAtoi(argv[2], &rows) || rows == 0 ||
      std::filesystem::exists(argv[1]))
    widetable::bench::Fail("usage: bench_replication NEW_DIRECTORY ROWS");
  // As `widetable serve` does.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  widetable::bench::Run(argv[1], rows);
}
