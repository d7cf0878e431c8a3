#include "cloud/server/metrics.h"

#include <algorithm>
#include <chrono>

#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "widetable/index.h"

namespace widetable::server {

void CallMetrics::Count(const Method* method, absl::StatusCode code, Clock::duration time) {
  Counts& counts = method != nullptr ? counts_[method - AllMethods().data()] : counts_.back();
  const auto* bound =
      std::ranges::lower_bound(kBoundsInSeconds, std::chrono::duration<double>(time).count());
  counts.by_code[std::min(static_cast<size_t>(code), kCodes - 1)].fetch_add(
      1, std::memory_order_relaxed);
  counts.by_time[bound - kBoundsInSeconds.data()].fetch_add(1, std::memory_order_relaxed);
  counts.nanoseconds.fetch_add(std::chrono::nanoseconds(time).count(), std::memory_order_relaxed);
}

std::string CallMetrics::ToText() const {
  using internal::AppendSprintf;
  std::string calls =
      "# HELP widetable_server_calls_total Calls that have ended, by their result.\n# TYPE "
      "widetable_server_calls_total counter\n";
  std::string times =
      "# HELP widetable_server_call_seconds From a call's headers to its status.\n# TYPE "
      "widetable_server_call_seconds histogram\n";
  for (size_t i = 0; i < counts_.size(); ++i) {
    const Counts& counts = counts_[i];
    if (std::ranges::all_of(counts.by_code, [](const auto& count) { return count == 0; })) continue;
    const std::string_view name = i < AllMethods().size() ? AllMethods()[i].name : "other";
    for (size_t code = 0; code < kCodes; ++code) {
      if (counts.by_code[code] == 0) continue;
      AppendSprintf(&calls, "widetable_server_calls_total{method=\"%s\",code=\"%s\"} %d\n", name,
                    absl::StatusCodeToString(static_cast<absl::StatusCode>(code)),
                    counts.by_code[code].load());
    }
    std::uint64_t total = 0;
    for (size_t bucket = 0; bucket < counts.by_time.size(); ++bucket) {
      total += counts.by_time[bucket];
      AppendSprintf(
          &times, "widetable_server_call_seconds_bucket{method=\"%s\",le=\"%s\"} %d\n", name,
          bucket < kBoundsInSeconds.size() ? internal::Sprintf("%g", kBoundsInSeconds[bucket])
                                           : "+Inf",
          total);
    }
    AppendSprintf(&times, "widetable_server_call_seconds_sum{method=\"%s\"} %.6f\n", name,
                  static_cast<double>(counts.nanoseconds) / 1e9);
    AppendSprintf(&times, "widetable_server_call_seconds_count{method=\"%s\"} %d\n", name, total);
  }
  return calls + times;
}

std::string ReplicationMetrics(const ReplicationStatus& status) {
  std::string text;
  const auto declare = [&text](std::string_view name, std::string_view help) {
    internal::AppendSprintf(
        &text, "# HELP widetable_replication_%s %s\n# TYPE widetable_replication_%s gauge\n", name,
        help, name);
  };
  const auto add = [&](std::string_view name, std::string_view help, std::uint64_t value) {
    declare(name, help);
    internal::AppendSprintf(&text, "widetable_replication_%s %d\n", name, value);
  };
  const bool active = status.state == ReplicationStatus::State::kActive;
  add("active", "Whether this cluster is a member, and is not being seeded.", active ? 1 : 0);
  add("leader", "Whether it is the leader.",
      active && status.leader == status.this_cluster ? 1 : 0);
  add("backlog_bytes", "The disk that it uses to keep commits for the others.",
      status.backlog_bytes);
  declare("lag_seconds",
          "The age of the oldest commit here that the other cluster is not known to have.");
  for (const ClusterStatus& cluster : status.clusters) {
    if (!active || cluster.name == status.this_cluster) continue;
    internal::AppendSprintf(&text, "widetable_replication_lag_seconds{cluster=\"%s\"} %.6f\n",
                            cluster.name, std::chrono::duration<double>(cluster.lag).count());
  }
  return text;
}

absl::StatusOr<std::string> IndexMetrics(const Database& database) {
  WT_ASSIGN_OR_RETURN(const std::vector<Index> indexes, Index::List(database));
  std::string lags =
      "# HELP widetable_index_lag_seconds How far the index is behind its table.\n# TYPE "
      "widetable_index_lag_seconds gauge\n";
  std::string states =
      "# HELP widetable_index_ready Whether the index can be queried.\n# TYPE "
      "widetable_index_ready gauge\n";
  for (const Index& index : indexes) {
    // Neither name can hold a character that needs an escape.
    const std::string labels =
        internal::Sprintf(R"({table="%s",index="%s"})", index.schema().table, index.schema().name);
    const absl::StatusOr<IndexProgress> progress = index.GetProgress();
    const bool ready = progress.ok() && progress->state != IndexProgress::State::kFilling;
    internal::AppendSprintf(&states, "widetable_index_ready%s %d\n", labels, ready ? 1 : 0);
    if (progress.ok())
      internal::AppendSprintf(&lags, "widetable_index_lag_seconds%s %.6f\n", labels,
                              std::chrono::duration<double>(progress->lag).count());
  }
  return lags + states;
}

}  // namespace widetable::server
