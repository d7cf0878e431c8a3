// The commands that look after the clusters of a replicated database.

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_format.h"
#include "tools/cli/arguments.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/output.h"
#include "widetable/replication.h"

namespace widetable::cli {
namespace {

class Clusters final : public Command {
  CommandHelp help() const override {
    return {"clusters", "List the clusters that replicate the database", "",
            "The lag is the age of the oldest commit here that the other cluster is not known to "
            "have.\n"
            "Only a running server knows that, so give its widetable:// address."};
  }

  void Declare(Syntax& syntax) override { DeclareFormat(syntax, format_); }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const Database database, target.Open(Target::Mode::kRead));
    WT_CLI_ASSIGN(const ReplicationStatus status, GetReplicationStatus(database));
    Listing listing(format_, {"cluster", "role", "lag_ms"});
    for (const ClusterStatus& cluster : status.clusters) {
      const std::string_view role = cluster.standby ? "standby" : "primary";
      const auto lag = static_cast<std::uint64_t>(
          std::chrono::ceil<std::chrono::milliseconds>(cluster.lag).count());
      WT_CLI_CHECK(
          listing.Add({cluster.name, cluster.name == status.leader ? "leader" : role, lag}));
    }
    WT_CLI_CHECK(listing.Finish());
    WT_CLI_CHECK(FlushOutput());
    constexpr const char* kStates[] = {"is active", "is joining", "has been removed"};
    Tell(absl::StrFormat("this is cluster %s, which %s and keeps %s for the others",
                         status.this_cluster, kStates[static_cast<int>(status.state)],
                         SizeText(status.backlog_bytes)));
    return absl::OkStatus();
  }

  OutputFormat format_ = OutputFormat::kTable;
};

class PromoteCommand final : public Command {
  CommandHelp help() const override {
    return {"promote", "Make this cluster the leader, and a primary", "",
            "It does not wait for the old leader. When that one hears of it, it stops taking "
            "writes, saves\n"
            "those that it never shipped to files that `import` reads, and joins again.\nIf a "
            "server has the directory open, give its widetable:// address."};
  }

  void Declare(Syntax& /*syntax*/) override {}

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const Database database, target.Open(Target::Mode::kWrite));
    WT_CLI_CHECK(PromoteCluster(database));
    WT_CLI_ASSIGN(const ReplicationStatus status, GetReplicationStatus(database));
    Tell(absl::StrFormat("cluster %s is the leader", status.leader));
    return absl::OkStatus();
  }
};

class RemoveClusterCommand final : public Command {
  CommandHelp help() const override {
    return {"removecluster", "Take another cluster out of the group", "b",
            "Run it at the leader, which then keeps no more commits for that cluster."};
  }

  void Declare(Syntax& syntax) override { syntax.Argument("CLUSTER", "Its name", name_, AsText); }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const Database database, target.Open(Target::Mode::kWrite));
    return RemoveCluster(database, name_);
  }

  std::string name_;
};

class LeaveCommand final : public Command {
  CommandHelp help() const override {
    return {"leave", "Make this cluster a database of its own", "",
            "It keeps its data, and takes writes that no other cluster gets. It cannot come back "
            "without\n"
            "starting from an empty directory. The others are not told: see removecluster."};
  }

  void Declare(Syntax& syntax) override { syntax.Flag("--yes", "Do not ask", yes_); }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const Database database, target.Open(Target::Mode::kWrite));
    WT_CLI_ASSIGN(const ReplicationStatus status, GetReplicationStatus(database));
    if (!yes_) WT_CLI_CHECK(Confirm("stop replicating cluster " + status.this_cluster));
    return LeaveReplication(database);
  }

  bool yes_ = false;
};

}  // namespace

Commands ClusterCommands() {
  return MakeCommands<Clusters, PromoteCommand, RemoveClusterCommand, LeaveCommand>();
}

}  // namespace widetable::cli
