// The command that serves a database over Cloud Bigtable's protocol.

#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "tools/cli/arguments.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/gc_policy.h"
#include "tools/cli/permissions.h"
#include "tools/cli/serve_grants.h"
#include "tools/cli/serve_indexes.h"
#include "tools/cli/serve_metrics.h"
#include "widetable/database.h"
#include "widetable/server.h"

namespace widetable::cli {
namespace {

absl::StatusOr<std::string> ContentsOf(std::string_view path) {
  constexpr std::streamsize kMaxBytes = 1 << 20;
  std::ifstream file{std::string(path), std::ios::binary};
  std::string text(kMaxBytes, '\0');
  if (file) file.read(text.data(), kMaxBytes);
  if (file) return BadUsage("%s is too large: the limit is 1 MiB", InQuotes(path));
  if (!file.eof()) return BadUsage("cannot read %s: %s", InQuotes(path), std::strerror(errno));
  text.resize(file.gcount());
  // Some editors begin a file with a byte order mark.
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

// Secrets come from files, because any user can see a command line. An empty one is refused: it
// would turn off what it was meant to turn on.
absl::StatusOr<std::string> AsFileContents(std::string_view path) {
  WT_CLI_ASSIGN(std::string text, ContentsOf(path));
  absl::StripAsciiWhitespace(&text);
  if (text.empty()) return BadUsage("%s is empty", InQuotes(path));
  return text;
}

absl::StatusOr<int> AsSmallCount(std::string_view text) {
  WT_CLI_ASSIGN(const std::int64_t count, AsCount(text));
  if (count > std::numeric_limits<int>::max()) return BadUsage("%d is too large", count);
  return static_cast<int>(count);
}

// Bytes, or a whole number of KiB, MiB or GiB.
absl::StatusOr<std::size_t> AsMemorySize(std::string_view text) {
  constexpr std::pair<std::string_view, int> kUnits[] = {
      {"KiB", 10}, {"MiB", 20}, {"GiB", 30}, {"", 0}};
  const auto& [unit, shift] =
      *std::ranges::find_if(kUnits, [&](const auto& each) { return text.ends_with(each.first); });
  const absl::StatusOr<std::int64_t> count = AsCount(text.substr(0, text.size() - unit.size()));
  if (!count.ok() || *count > std::numeric_limits<std::int64_t>::max() >> shift) {
    return BadUsage("%s is not a size: write it as 268435456, 256MiB or 1GiB", InQuotes(text));
  }
  return static_cast<std::size_t>(*count) << shift;
}

// An empty one would mean that none was given.
absl::StatusOr<std::string> AsInstance(std::string_view text) {
  if (text.empty()) return BadUsage("it is empty; write it as PROJECT/INSTANCE");
  return std::string(text);
}

// Once glibc has freed a large block, it keeps later ones in the heap of the thread that asked, and
// the memory of large values would add up over all threads. This gives each back when it is freed.
void ReturnLargeBlocksToSystem() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 256 << 10);
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
#endif
}

absl::StatusOr<std::chrono::milliseconds> AsServerTime(std::string_view text) {
  if (text == "0" || text == "0s") return std::chrono::milliseconds(0);
  WT_CLI_ASSIGN(const std::chrono::microseconds time, ParseAge(text));
  return std::chrono::floor<std::chrono::milliseconds>(time);
}

absl::StatusOr<std::vector<server::Grant>> AsGrantsFile(std::string_view path) {
  WT_CLI_ASSIGN(const std::string text, ContentsOf(path));
  return ParseGrants(text);
}

absl::StatusOr<std::vector<server::Peer>> AsPeer(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos)
    return BadUsage("write a peer as NAME=HOST:PORT, not as %s", InQuotes(text));
  return std::vector<server::Peer>{
      {std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))}};
}

class Serve final : public Command {
  CommandHelp help() const override {
    return {"serve", "Serve the database to Cloud Bigtable's clients", "--listen 127.0.0.1:8086",
            "It creates the database if need be, and runs until SIGTERM or Ctrl-C. Point Google's\n"
            "clients at it with BIGTABLE_EMULATOR_HOST, and ours with widetable://HOST:PORT. An "
            "address\n"
            "that is not loopback needs TLS and a token, or --insecure. Without a token it serves "
            "only\n"
            "its own user and root. It keeps the database's indexes up to date."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Option("--listen", "HOST:PORT", "By default 127.0.0.1:8086; port 0 takes a free one",
                  options_.listen, AsText);
    syntax.Option("--tls-certificate", "FILE", "The certificate chain, in PEM",
                  options_.tls_certificate, AsFileContents);
    syntax.Option("--tls-key", "FILE", "Its private key, in PEM", options_.tls_key, AsFileContents);
    syntax.Option("--token-file", "FILE", "Holds a bearer token that allows everything",
                  options_.token, AsFileContents);
    syntax.Option("--grants-file", "FILE", "Lists tokens, and what each allows", options_.grants,
                  AsGrantsFile);
    syntax.Option("--metrics", "HOST:PORT",
                  "Offer Prometheus metrics there, over HTTP and to anyone", metrics_, AsText);
    syntax.Flag("--insecure", "Serve any address and user, even without TLS or a token",
                options_.insecure);
    syntax.Option("--instance", "PROJECT/INSTANCE",
                  "Has the database's own tables; by default the first that is named",
                  options_.instance, AsInstance);
    syntax.Flag("--sync", "Make each write survive a power cut before answering: the default",
                sync_);
    syntax.Flag("--no-sync", "Answer sooner, and lose the last writes in a power cut", no_sync_);
    syntax.Option("--memory-budget", "SIZE",
                  "For the database, and as much again for calls; by default 256MiB",
                  options_.memory_budget, AsMemorySize);
    syntax.Option("--max-request-bytes", "SIZE", "Refuse larger requests; by default 256 MiB",
                  options_.max_request_bytes, AsMemorySize);
    syntax.Option("--max-calls", "N", "Refuse calls beyond this many at once; by default 256",
                  options_.max_calls, AsSmallCount);
    syntax.Option("--drain-time", "AGE", "How long calls may go on after SIGTERM; by default 10s",
                  options_.drain_time, AsServerTime);
    syntax.Option("--stall-timeout", "AGE",
                  "End a scan whose client takes nothing for this long; by default 30s",
                  options_.stall_timeout, AsServerTime);
    syntax.Option("--cluster", "NAME", "Replicate the database, as the cluster of this name",
                  cluster_name_, AsText);
    syntax.List("--peer", "NAME=HOST:PORT", "Another cluster; name each of them", cluster_.peers,
                AsPeer);
    syntax.Flag("--join", "Have the leader seed this database, which must be empty", cluster_.join);
    syntax.Flag("--standby", "Join as a cluster that refuses writes", cluster_.standby);
    syntax.Option("--max-backlog", "SIZE",
                  "Remove a cluster for which more is kept; by default 8GiB",
                  cluster_.max_backlog_bytes, AsMemorySize);
  }

  absl::Status Run(Target& target) override {
    if (sync_ && no_sync_) return BadUsage("--sync and --no-sync contradict each other");
    options_.write.sync = !no_sync_;
    if (cluster_name_) {
      cluster_.name = *cluster_name_;
      cluster_.on_note = Tell;
      options_.cluster = cluster_;
    } else if (cluster_.join || cluster_.standby || !cluster_.peers.empty()) {
      return BadUsage("--peer, --join and --standby need --cluster");
    }
    WT_CLI_CHECK(options_.status());
    if (metrics_ && !server::ServerOptions{.listen = *metrics_, .insecure = true}.status().ok())
      return BadUsage("--metrics needs an address such as 127.0.0.1:9090 or 0.0.0.0:9090");
    ReturnLargeBlocksToSystem();
    // Debian's abseil has this debugging aid on, and gRPC takes many locks for each call.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    // Before there is another thread, so that all of them leave these signals to this one.
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    // The users whom the server turns away must not be able to read a new database's files either.
    if (!target.is_url()) {
      WT_CLI_ASSIGN(const std::filesystem::path directory, target.Directory());
      WT_CLI_CHECK(PrepareDirectory(directory, Readers()));
    }
    WT_CLI_ASSIGN(const Database database,
                  target.Open(Target::Mode::kCreate, options_.memory_budget));
    const std::jthread indexes = target.is_url() ? std::jthread() : KeepIndexesUp(database);
    WT_CLI_ASSIGN(server::Server server, server::Server::Start(database, options_));
    std::unique_ptr<MetricsEndpoint> metrics;
    if (metrics_) {
      WT_CLI_ASSIGN(metrics, MetricsEndpoint::Start(*metrics_, server));
    }
    WT_CLI_CHECK(Print(absl::StrFormat("Listening on %s\n", server.address())));
    if (metrics != nullptr) WT_CLI_CHECK(Print(absl::StrFormat("Metrics at %s\n", metrics->url())));
    WT_CLI_CHECK(FlushOutput());

    int received = 0;
    sigwait(&signals, &received);
    // A second signal ends the process at once, which loses no write that was answered.
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    Tell("Stopping");
    server.Stop();
    return absl::OkStatus();
  }

  server::ServerOptions options_;
  std::optional<std::string> cluster_name_;
  server::ClusterOptions cluster_;
  std::optional<std::string> metrics_;
  bool sync_ = false;
  bool no_sync_ = false;
};

}  // namespace

Commands ServeCommands() { return MakeCommands<Serve>(); }

}  // namespace widetable::cli
