#include "widetable/keylab.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "common/base/executor.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "storage/engine/environment.h"
#include "tools/keylab/dataset.h"
#include "tools/keylab/experiment.h"
#include "tools/keylab/queries.h"
#include "tools/keylab/replay.h"
#include "tools/keylab/verdicts.h"
#include "tools/keylab/words.h"
#include "widetable/database.h"

namespace widetable::internal {
namespace {

// For each query.
using Questions = std::vector<std::vector<Question>>;

// Leaves all background work to the calls that wait for it.
class NoExecutor final : public Executor {
 public:
  void Start(std::vector<Worker> /*workers*/) override {}
  void Wake() override {}
  void Stop() override {}
  void Pause(std::chrono::microseconds /*duration*/) override {}
};

void MeasureKeys(const LineKeys& keys, DesignReport& report) {
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < keys.sorted.size(); ++i) {
    const std::string& key = keys.of_line[keys.sorted[i]];
    bytes += key.size();
    report.max_key_bytes = std::max(report.max_key_bytes, key.size());
    if (i > 0 && key == keys.of_line[keys.sorted[i - 1]]) ++report.repeated_keys;
  }
  report.mean_key_bytes = Ratio(bytes, keys.sorted.size());
}

// Tiny tablets compress badly and slow a scan, so sizes and queries are measured on a usual table.
absl::Status MeasureReads(const Database& database, const Experiment& experiment,
                          const Dataset& data, std::size_t design, const Questions& questions,
                          DesignReport& report) {
  WT_ASSIGN_OR_RETURN(const Table table,
                      database.CreateTable("whole", {.families = {{.name = kLabFamily}},
                                                     .tablet_rows_per_second = kNeverBusy}));
  WT_RETURN_IF_ERROR(data.Write(table, design, 0, data.size()));
  WT_RETURN_IF_ERROR(table.Compact());
  WT_RETURN_IF_ERROR(database.WaitForCompaction());
  WT_ASSIGN_OR_RETURN(const Statistics statistics, database.GetStatistics());
  report.disk_bytes = statistics.tables.front().disk_bytes;

  for (std::size_t i = 0; i < questions.size(); ++i) {
    WT_ASSIGN_OR_RETURN(report.queries.emplace_back(),
                        Ask(table, experiment, data, design, experiment.queries[i], questions[i]));
  }
  return database.DropTable(table.name());
}

absl::StatusOr<KeyLabReport> Run(const std::filesystem::path& directory,
                                 const Experiment& experiment, const Dataset& data) {
  // With no background threads and a clock that stands still, the same file always makes the same
  // tablets.
  WT_ASSIGN_OR_RETURN(const Database database,
                      OpenDatabase(directory, {.clock = [] { return Timestamp(); }},
                                   {.executor = std::make_shared<NoExecutor>()}));
  Questions questions;
  for (std::size_t i = 0; i < experiment.queries.size(); ++i) {
    questions.push_back(ChooseQuestions(experiment, data, i));
  }

  KeyLabReport report = {.lines = data.size(),
                         .lines_rejected = data.lines_rejected,
                         .truncated = data.truncated,
                         .nodes = experiment.nodes,
                         .warm_up_windows = Windows(data.size()).warm_up()};
  for (std::size_t i = 0; i < experiment.designs.size(); ++i) {
    DesignReport& design = report.designs.emplace_back();
    design.key_template = experiment.designs[i].text;
    MeasureKeys(data.keys[i], design);
    WT_RETURN_IF_ERROR(MeasureReads(database, experiment, data, i, questions, design));
    WT_ASSIGN_OR_RETURN(const EdgeShares edges,
                        Replay(database, data, i, experiment.nodes, design));
    Judge(experiment, experiment.designs[i], data.keys[i], edges, design);
  }
  WT_RETURN_IF_ERROR(database.Close());
  return report;
}

}  // namespace
}  // namespace widetable::internal

namespace widetable {

absl::Status KeyLabOptions::status() const { return internal::Experiment::From(*this).status(); }

absl::StatusOr<KeyLabReport> RunKeyLab(std::istream& input, const KeyLabOptions& options) {
  WT_ASSIGN_OR_RETURN(const auto experiment, internal::Experiment::From(options));
  WT_ASSIGN_OR_RETURN(const auto data, internal::CatchOutOfMemory([&] {
                        return internal::Dataset::Read(input, options, experiment);
                      }));

  std::error_code error;
  std::string directory = std::filesystem::temp_directory_path(error) / "widetable-keylab-XXXXXX";
  if (error || mkdtemp(directory.data()) == nullptr) {
    return internal::FailedPrecondition(
        "no temporary directory could be made: %s; set TMPDIR to a place for one",
        error ? error.message() : std::generic_category().message(errno));
  }
  const absl::Cleanup remove = [&] { std::filesystem::remove_all(directory, error); };
  return internal::CatchOutOfMemory([&] { return internal::Run(directory, experiment, data); });
}

}  // namespace widetable
