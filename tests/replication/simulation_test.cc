// Three clusters with skewed clocks, under partitions, repeated and reordered messages, crashes,
// power cuts, promotions and removals.

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <exception>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "support/environments.h"
#include "support/model.h"
#include "support/operation.h"
#include "support/random.h"
#include "support/simulated_cluster.h"
#include "widetable/encoding.h"
#include "widetable/index.h"

namespace widetable::test {
namespace {

using internal::EntryId;
using std::chrono::milliseconds;

constexpr size_t kClusters = 3;

// Makes up operations on a few rows and columns, so that they meet. Many are refused.
//
// Each table and family gets a mark that no other has, in a setting that changes no answer. By that
// the model knows whether a write was meant for the one that has the name now.
class Workload {
 public:
  explicit Workload(Random& random) : random_(random) {}

  Operation Next() {
    const std::string table = random_.Pick({"plain", "plain", "plain", "counts"});
    const size_t kind = random_.Below(100);
    if (kind < 76) return {table, NextApply(table)};
    if (kind < 82) return {table, Transact{{{table, NextApply(table)}, {table, NextApply(table)}}}};
    if (kind < 88) {
      const std::string start = NextKey();
      return {table, DropRows{random_.OneIn(4) ? RowRange::All()
                                               : RowRange::RightOpen(
                                                     start, random_.OneIn(2) ? start + "z" : "z")}};
    }
    if (kind < 96) {
      using enum FamilyChange::Kind;
      const FamilyChange::Kind step = random_.Pick({kAdd, kAdd, kDrop, kSetGcRule});
      return {table, Alter{{{step, NextFamily(random_.Pick({"f", "g", "sum"}))}}}};
    }
    return kind < 99 ? Creation(table) : Operation{table, DropTable{}};
  }

  Operation Creation(const std::string& table) {
    TableSchema schema = {.families = {NextFamily("f")}, .split_keys = {NextMark()}};
    schema.families.push_back(NextFamily("g"));
    if (table == "counts") schema.families.push_back(NextFamily("sum"));
    if (random_.OneIn(2)) schema.change_stream = ChangeStream();
    if (random_.OneIn(4)) schema.granularity = Granularity::kMilliseconds;
    return {table, CreateTable{schema}};
  }

 private:
  std::string NextMark() { return absl::StrCat("m", ++marks_); }
  std::string NextKey() { return random_.Pick({"a", "b", "c", "d"}); }
  Timestamp NextTime() { return FakeClock::kStart + random_.Between(0, 8) * milliseconds(500); }

  Family NextFamily(const std::string& name) {
    const GcRule age = GcRule::MaxAge(random_.Between(1, 4) * milliseconds(1000));
    const GcRule versions = GcRule::MaxVersions(static_cast<int>(random_.Between(1, 3)));
    const GcRule rule =
        random_.Pick({GcRule::Never(), age, versions, GcRule::Union({age, versions}),
                      GcRule::Intersection({age, versions})});
    return {name, rule, name == "sum" ? Aggregation::kSum : Aggregation::kNone, {NextMark()}};
  }

  Apply NextApply(const std::string& table) {
    using enum Edit::Kind;
    Apply apply{NextKey()};
    for (int64_t left = random_.Between(1, 3); left > 0; --left) {
      Edit& edit = apply.edits.emplace_back();
      edit.kind =
          random_.Pick({kSet, kSet, kSet, kSet, kSet, kDeleteColumn, kDeleteFamily, kDeleteRow});
      if (table == "counts" && random_.OneIn(2)) edit.kind = kAddToCell;
      if (edit.kind == kDeleteRow) continue;
      edit.family = edit.kind == kAddToCell || random_.OneIn(30) ? "sum" : random_.Pick({"f", "g"});
      if (edit.kind == kDeleteFamily) continue;
      edit.qualifier = random_.Pick({"p", "q"});
      if (edit.kind == kDeleteColumn) {
        if (random_.OneIn(3)) edit.range.start = NextTime();
        if (random_.OneIn(2)) edit.range.end = NextTime() + milliseconds(100);
        continue;
      }
      edit.value = edit.kind == kAddToCell ? EncodeInt64(random_.Between(1, 1000)) : NextMark();
      if (edit.kind == kAddToCell || random_.OneIn(2)) edit.timestamp = NextTime();
    }
    return apply;
  }

  Random& random_;
  int marks_ = 0;
};

// A commit that some cluster has made, and the schema that it had for the table then.
struct Commit {
  Operation operation;
  TableSchema schema;
};

// Takes out what was meant for a table or a family that has been dropped. False if nothing is left.
bool KeepWhatStillApplies(Commit& commit, const ModelTables& tables) {
  if (std::holds_alternative<CreateTable>(commit.operation.call)) return true;
  const auto table = tables.find(commit.operation.table);
  if (table == tables.end() || table->second.schema.split_keys != commit.schema.split_keys)
    return false;
  const auto mark = [](const TableSchema& schema, const std::string& family) {
    const auto found = std::ranges::find(schema.families, family, &Family::name);
    return found != schema.families.end() ? found->storage.locality_group : "";
  };
  const auto is_void = [&](Apply& apply) {
    std::erase_if(apply.edits, [&](const Edit& edit) {
      return mark(commit.schema, edit.family) != mark(table->second.schema, edit.family);
    });
    return apply.edits.empty();
  };
  if (auto* transact = std::get_if<Transact>(&commit.operation.call)) {
    for (TransactionStep& step : transact->steps) is_void(std::get<Apply>(step.call));
  }
  auto* apply = std::get_if<Apply>(&commit.operation.call);
  return apply == nullptr || !is_void(*apply);
}

class History {
 public:
  explicit History(uint64_t seed) : random_(seed) {
    const auto standbys = random_.Pick<size_t>({0, 0, 1, 2});
    for (size_t i = 0; i < kClusters; ++i) {
      const SimulatedMachine machine;
      machine.clock().Advance(milliseconds(random_.Between(-300, 300)));
      internal::ReplicaOptions options = {
          .name = absl::StrCat("c", i), .join = i > 0, .standby = i > 0 && i <= standbys};
      if (random_.OneIn(8)) options.max_backlog_bytes = 500;
      options.answer_bytes = random_.Pick<uint64_t>({1, 200, 1 << 20, 1 << 20});
      options.random = [this] { return random_.Bits(); };
      all_.push_back(&clusters_.emplace_back(options, machine));
    }
    for (const char* table : {"plain", "counts"}) Write(clusters_[0], workload_.Creation(table));
    if (random_.OneIn(2)) Settle(all_);
  }

  // The first way in which a cluster differs from the model at the end, or nothing.
  std::string Run() {
    constexpr int kSteps = 400;
    for (int step = 0; step < kSteps; ++step) {
      const milliseconds time(random_.Between(0, 20));
      for (const SimulatedCluster& cluster : clusters_) cluster.machine.Pass(time);
      StepWithAccidents(random_.Below(kClusters));
    }
    const Timestamp end = Heal();
    const ModelTables expected = ExpectedAt(end);
    for (const SimulatedCluster& cluster : clusters_) {
      if (!cluster.active()) return cluster.options.name + " is not active\n" + StoryOf(all_);
      std::string difference = FirstDifference(expected, Must(ReadTables(cluster.database())));
      if (difference.empty()) difference = CheckIndex(cluster, expected);
      if (!difference.empty()) return cluster.options.name + ": " + difference;
    }
    return "";
  }

  size_t commits() const { return commits_.size(); }

 private:
  struct Message {
    size_t from = 0;
    size_t to = 0;
    bool is_answer = false;
    std::string bytes;
  };

  // Now and then the machine dies, between two steps or at some call of the disk within one.
  void StepWithAccidents(size_t at) {
    SimulatedCluster& cluster = clusters_[at];
    if (!random_.OneIn(40)) return Step(at);
    std::optional<SimulatedMachine> wreck;
    const auto die = [&, power_cut = random_.OneIn(2), seed = random_.Bits()] {
      wreck = power_cut ? cluster.machine.AfterPowerCut(seed) : cluster.machine.AfterProcessDeath();
    };
    cluster.machine.disk().Intercept(
        [&, left = random_.Below(6)](const FileOperation& operation) mutable {
          if (operation.Writes() && left-- == 0) die();
          return Fault::kNone;
        });
    const std::vector<Message> sent_before = messages_;
    Step(at);
    cluster.machine.disk().Intercept(nullptr);
    if (wreck) messages_ = sent_before;
    if (!wreck) die();
    cluster.Restart(*std::move(wreck));
    if (!cluster.active()) return;
    const internal::PeerAnswer self = cluster.Describe();
    std::erase_if(commits_, [&self](const auto& commit) {
      return commit.first.origin == self.sender &&
             commit.first.time > internal::PositionOf(self.positions, self.sender);
    });
  }

  void Step(size_t at) {
    SimulatedCluster& cluster = clusters_[at];
    const size_t peer = (at + 1 + random_.Below(kClusters - 1)) % kClusters;
    const size_t kind = random_.Below(1000);
    if (kind < 330) {
      Write(cluster, workload_.Next());
    } else if (kind < 500) {
      const std::string request = Must(cluster.replica().MakeRequest());
      if (!request.empty()) messages_.push_back({at, peer, false, request});
    } else if (kind < 850) {
      Deliver(at);
    } else if (kind < 890) {
      Must(cluster.replica().Beat());
    } else if (kind < 950) {
      Must(cluster.replica().Trim());
    } else if (kind < 970) {
      if (random_.OneIn(3)) Must(cluster.database().Flush());
      cluster.machine.executor().RunUntilIdle();
    } else if (kind < 988) {
      cut_off_[at][peer] = random_.OneIn(2);
    } else if (kind < 994) {
      Index::Create(cluster.database(), {"plain", "i", "f", "p"}).IgnoreError();
    } else if (kind < 997) {
      PromoteCluster(cluster.database()).IgnoreError();
    } else {
      RemoveCluster(cluster.database(), clusters_[peer].options.name).IgnoreError();
    }
  }

  // Messages overtake each other, and some stay to arrive again.
  void Deliver(size_t at) {
    std::vector<size_t> waiting;
    for (size_t i = 0; i < messages_.size(); ++i) {
      if (messages_[i].to == at) waiting.push_back(i);
    }
    if (waiting.empty()) return;
    const size_t chosen = random_.OneIn(2) ? waiting.back() : random_.PickFrom(waiting);
    const Message message = messages_[chosen];
    if (!random_.OneIn(6)) messages_.erase(messages_.begin() + static_cast<ptrdiff_t>(chosen));
    if (cut_off_[at][message.from]) return;
    if (message.is_answer) {
      Must(clusters_[at].replica().Accept(message.bytes));
    } else {
      messages_.push_back({at, message.from, true, clusters_[at].Answer(message.bytes)});
    }
  }

  void Write(const SimulatedCluster& cluster, const Operation& operation) {
    const absl::StatusOr<Table> table = cluster.database().OpenTable(operation.table);
    if (!table.ok() && !std::holds_alternative<CreateTable>(operation.call)) return;
    const TableSchema schema = table.ok() ? Must(table->GetSchema()) : TableSchema();
    const internal::PeerAnswer before = cluster.Describe();
    Perform(operation, cluster.database());
    const internal::PeerAnswer after = cluster.Describe();
    if (after.positions != before.positions)
      commits_[{after.positions.at(after.sender), after.sender}] = {operation, schema};
  }

  // Ends all partitions, brings back those that were removed, and sets all clocks to one time.
  Timestamp Heal() {
    for (int round = 0; round < 6; ++round) {
      Settle(all_);
      for (SimulatedCluster& cluster : clusters_) {
        cluster.options.join = !cluster.active();
        cluster.options.max_backlog_bytes = UINT64_MAX;
        Must(cluster.replica().Start(cluster.options));
        Must(cluster.replica().Beat());
      }
    }
    Timestamp end;
    for (const SimulatedCluster& cluster : clusters_)
      end = std::max(end, cluster.machine.clock()());
    end += std::chrono::microseconds(1500);  // No cell expires within the next few commits.
    for (const SimulatedCluster& cluster : clusters_) {
      cluster.machine.clock().Set(end);
      Must(cluster.replica().Beat());
    }
    Settle(all_);
    return end;
  }

  // The commits that are beyond the group's positions were lost in a failover or a removal.
  ModelTables ExpectedAt(Timestamp end) {
    const internal::Positions kept = clusters_[0].Describe().positions;
    Model model({});
    for (auto& [id, commit] : commits_) {
      if (id.time > internal::PositionOf(kept, id.origin)) continue;
      model.AdvanceTo(id.time);
      if (KeepWhatStillApplies(commit, model.tables())) model.Perform(commit.operation);
    }
    model.AdvanceTo(end);
    return model.tables();
  }

  std::string CheckIndex(const SimulatedCluster& cluster, const ModelTables& tables) const {
    const absl::StatusOr<Index> index = Index::Open(cluster.database(), "plain", "i");
    if (index.ok() != Index::Open(clusters_[0].database(), "plain", "i").ok())
      return "only some clusters have the index";
    if (!index.ok() ||
        std::ranges::count(tables.at("plain").schema.families, "f", &Family::name) == 0)
      return "";
    Must(index->CatchUp());
    std::multiset<std::string> keys;
    for (const absl::StatusOr<Row>& row : index->Query(ByteRange::All()))
      keys.emplace(Must(row).key());
    std::multiset<std::string> expected;
    for (const auto& [key, row] : tables.at("plain").rows) {
      if (row.contains({"f", "p"})) expected.insert(key);
    }
    return keys == expected ? "" : "the index does not have the rows that it should";
  }

  Random random_;
  Workload workload_{random_};
  std::deque<SimulatedCluster> clusters_;
  std::vector<SimulatedCluster*> all_;
  std::vector<Message> messages_;
  std::array<std::array<bool, kClusters>, kClusters> cut_off_ = {};
  std::map<EntryId, Commit> commits_;
};

TEST(ReplicationSimulation, EveryClusterEndsAsTheModelInStampOrder) {
  const uint64_t first = NumberFromEnvironment("WIDETABLE_SEED").value_or(1);
  const uint64_t histories =
      NumberFromEnvironment("WIDETABLE_HISTORIES").value_or(kSanitized ? 15 : 200);
  uint64_t commits = 0;
  for (uint64_t seed = first; seed < first + histories; ++seed) {
    SCOPED_TRACE(absl::StrCat("WIDETABLE_SEED=", seed));
    try {
      History history(seed);
      EXPECT_EQ(history.Run(), "");
      commits += history.commits();
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
  }
  EXPECT_GT(commits, 10 * histories);
}

}  // namespace

}  // namespace widetable::test
