// Runs one workload on one engine, and prints its figures. bench/run.sh calls it for each pair.
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "absl/flags/commandlineflag.h"
#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/reflection.h"
#include "absl/flags/usage.h"
#include "absl/flags/usage_config.h"
#include "absl/strings/match.h"
#include "bench/compare/workloads.h"

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
ABSL_FLAG(std::string, engine, "widetable", "The engine. bench/run.sh --help lists them.");
ABSL_FLAG(std::vector<std::string>, lines, {}, "The lines to measure. By default, all of them.");
ABSL_FLAG(std::string, directory, "build/bench/data", "Where to keep the databases.");
ABSL_FLAG(std::string, flights, "examples/data/flights.csv", "The flights, as plain CSV.");
ABSL_FLAG(double, scale, 1, "Multiplies the sizes of the data and the counts of operations.");
ABSL_FLAG(double, seconds, 0.9, "How long to time each line of reads.");
ABSL_FLAG(double, warmup, 0.3, "Seconds of reading before that; 12 times as long after opening.");
ABSL_FLAG(double, patience, 30, "How many seconds the head of a queue is given to recover.");
ABSL_FLAG(std::size_t, budget_mib, 352, "widetable's memory budget: less than RocksDB's peak.");
ABSL_FLAG(bool, reuse, false, "Keep the databases, and load one again only if its line is chosen.");
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

namespace widetable::bench {
namespace {

struct Workload {
  std::string_view name;
  void (*run)(Trial&);
};

constexpr std::array<Workload, 21> kWorkloads = {{
    {"features", RunFeatures}, {"telemetry", RunTelemetry}, {"versions", RunVersions},
    {"sync", RunSync},         {"flights", RunFlights},     {"ycsb", RunYcsb},
    {"mixed", RunMixed},       {"paper", RunPaper},         {"embeddings", RunEmbeddings},
    {"pages", RunPages},       {"links", RunLinks},         {"updates", RunUpdates},
    {"live", RunLive},         {"writers", RunWriters},     {"batches", RunBatches},
    {"ingest", RunIngest},     {"growth", RunGrowth},       {"flat-out", RunFlatOut},
    {"queue", RunQueue},       {"changes", RunChanges},     {"transfers", RunTransfers},
}};

std::string Usage() {
  std::string usage = "give one workload and any flags (--help). The workloads:";
  for (const Workload& workload : kWorkloads) usage.append(" ").append(workload.name);
  return usage;
}

double Positive(const absl::Flag<double>& flag) {
  const double value = absl::GetFlag(flag);
  if (std::isfinite(value) && value > 0) return value;
  Fail("--" + std::string(absl::GetFlagReflectionHandle(flag).Name()) + " must be above 0");
}

void Run(const Workload& workload) {
  Trial trial({.workload = std::string(workload.name),
               .engine = absl::GetFlag(FLAGS_engine),
               .lines = absl::GetFlag(FLAGS_lines),
               .directory = absl::GetFlag(FLAGS_directory),
               .flights = absl::GetFlag(FLAGS_flights),
               .scale = Positive(FLAGS_scale),
               .read_time = Seconds(Positive(FLAGS_seconds)),
               .warmup = Seconds(Positive(FLAGS_warmup)),
               .patience = Seconds(Positive(FLAGS_patience)),
               .memory_budget = absl::GetFlag(FLAGS_budget_mib) * kMiB,
               .reuse = absl::GetFlag(FLAGS_reuse)});
  // It becomes part of the name of a directory that is removed.
  if (absl::StrContains(trial.settings().engine, '/')) Fail("an engine's name has no slash");
  workload.run(trial);
  trial.CheckLinesExist();
}

}  // namespace
}  // namespace widetable::bench

int main(int argc, char** argv) {
  namespace bench = widetable::bench;
  absl::FlagsUsageConfig config;
  config.contains_help_flags = [](absl::string_view file) {
    return absl::EndsWith(file, "main.cc");
  };
  absl::SetFlagsUsageConfig(config);
  absl::SetProgramUsageMessage(bench::Usage());
  const std::vector<char*> arguments = absl::ParseCommandLine(argc, argv);
  for (const bench::Workload& workload : bench::kWorkloads) {
    if (arguments.size() != 2 || workload.name != arguments[1]) continue;
    bench::Run(workload);
    return 0;
  }
  bench::Fail(bench::Usage());
}
