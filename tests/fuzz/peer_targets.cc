// The messages between clusters, and the entries of the journal that they carry.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/targets.h"
#include "storage/maintenance/maintenance.h"
#include "support/model.h"
#include "support/simulated_cluster.h"
#include "widetable/index.h"

namespace widetable::test {
namespace {

internal::ReplicaOptions ClusterCalled(char name, bool standby) {
  return {.name = {name},
          .join = name != 'a',
          .standby = standby,
          .random = [id = std::uint64_t{100} * name]() mutable { return id += 2; }};
}

// The disks of a leader "a", a member "b" that lacks an entry of each kind, and a joiner "c".
struct Group {
  explicit Group(bool standby) : standbys(standby) {
    SimulatedCluster a(ClusterCalled('a', false));
    const Table table =
        Must(a.database().CreateTable("t", {.families = {{"f", GcRule::MaxVersions(2)}, {"g"}},
                                            .change_stream = ChangeStream()}));
    Must(table.Apply("old", Mutation().Set("f", "q", "v")));
    SimulatedCluster b(ClusterCalled('b', standbys));
    Settle({&a, &b});
    Must(Index::Create(a.database(), {"t", "i", "f", "q"}));
    Must(table.Apply("r", Mutation().DeleteFamily("g").Set("f", "q", "w").DeleteColumn("f", "p")));
    Must(table.DropRows(RowRange::Prefix("o")));
    Must(table.Alter(SchemaChange().DropFamily("g").SetType({"f", "q", ValueType::kText})));
    Must(Must(a.database().CreateTable("u", {.families = {{"s", {}, Aggregation::kSum}}}))
             .Apply("r", Mutation().AddToCell("s", "", 1, At(0))));
    Must(a.database().DropTable("u"));
    const SimulatedCluster c(ClusterCalled('c', standbys));
    c.PullOnce(a);
    requests = {Must(b.replica().MakeRequest()), Must(b.replica().MakeProbe()),
                Must(c.replica().MakeRequest())};
    leader = a.machine.AfterProcessDeath();
    member = b.machine.AfterProcessDeath();
    joiner = c.machine.AfterProcessDeath();
    seed = a.Answer(requests[2]);
    entries = a.Answer(requests[0]);
  }

  bool standbys;
  SimulatedMachine leader;
  SimulatedMachine member;
  SimulatedMachine joiner;
  Seeds requests;
  std::string entries;
  std::string seed;
};

template <bool kStandbys>
const Group& TheGroup() {
  static const auto* const group = new Group(kStandbys);
  return *group;
}

// Whatever a peer has said, the cluster's own files stay sound.
void RequireSound(SimulatedCluster& cluster) {
  ReadTables(cluster.database()).IgnoreError();
  Must(cluster.database().Close());
  Require(Must(internal::Verify(SimulatedMachine::kDirectory, cluster.machine.environment()))
              .problems.empty(),
          "A peer cannot damage a database");
}

bool RunRequest(std::string_view input) {
  SimulatedCluster leader(ClusterCalled('a', false), TheGroup<true>().leader.AfterProcessDeath());
  const bool answered = leader.replica().Answer(input, {}, {}).ok();
  leader.replica().IsConsistent(input, {}).IgnoreError();
  RequireSound(leader);
  return answered;
}

bool RunAnswer(char name, bool standby, const SimulatedMachine& disk, std::string_view input) {
  SimulatedCluster cluster(ClusterCalled(name, standby), disk.AfterProcessDeath());
  const bool accepted = cluster.replica().Accept(input).value_or(false);
  RequireSound(cluster);
  return accepted;
}

template <bool kStandbys>
FuzzTarget EntriesTarget(std::string_view name) {
  return {name, [] { return Seeds{TheGroup<kStandbys>().entries}; },
          [](std::string_view input) {
            return RunAnswer('b', kStandbys, TheGroup<kStandbys>().member, input);
          }};
}

}  // namespace

std::vector<FuzzTarget> PeerTargets() {
  return {{"peer_request", [] { return TheGroup<true>().requests; }, RunRequest},
          EntriesTarget<true>("standby_entries"),
          EntriesTarget<false>("primary_entries"),
          {"seed", [] { return Seeds{TheGroup<true>().seed}; },
           [](std::string_view input) {
             return RunAnswer('c', true, TheGroup<true>().joiner, input);
           }}};
}

}  // namespace widetable::test
