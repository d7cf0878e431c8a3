#include "tools/keylab/dataset.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <numeric>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "tools/import/escaping.h"
#include "tools/import/field_picker.h"
#include "tools/import/line_reader.h"
#include "tools/import/open_records.h"
#include "tools/import/record.h"
#include "tools/import/record_writer.h"
#include "tools/import/time_parser.h"
#include "widetable/import.h"

namespace widetable::internal {
namespace {

constexpr std::uint64_t kMaxFileBytes = std::uint64_t{256} << 20;

// Empty if the record has no such cell.
std::string_view ValueOf(const Record& record, std::string_view qualifier) {
  const auto cell = std::ranges::find(record.cells, qualifier, &RecordCell::qualifier);
  return cell == record.cells.end() ? std::string_view() : cell->value;
}

// Builds a design's keys from a record's cells, as an import would from its fields.
class KeyBuilder {
 public:
  KeyBuilder(const Design& design, const Experiment& experiment, TimeParser times)
      : options_{.key_format = design.format},
        picker_(options_, experiment.spelling, std::move(times)) {
    std::set<std::string> distinct;
    for (const auto& field : design.format.fields())
      distinct.insert(experiment.Qualifier(field.name));
    qualifiers_.assign(distinct.begin(), distinct.end());
  }

  absl::Status Start() {
    return picker_.SetNames(std::vector<std::string_view>(qualifiers_.begin(), qualifiers_.end()));
  }

  absl::Status Build(const Record& record) {
    values_.clear();
    for (const std::string& qualifier : qualifiers_) values_.push_back(ValueOf(record, qualifier));
    built_.cells.clear();
    return picker_.Pick(values_, built_);
  }

  const std::string& key() const { return built_.key; }

 private:
  ImportOptions options_;
  FieldPicker picker_;
  std::vector<std::string> qualifiers_;
  std::vector<std::string_view> values_;
  Record built_;
};

// The file is read once, as for an import whose key has the fields of every design as text. So its
// header is found, and its names are spelled, to suit them all.
absl::StatusOr<ImportOptions> OptionsForAll(const KeyLabOptions& options,
                                            const Experiment& experiment) {
  std::set<std::string_view> seen;
  std::string key;
  for (const Design& design : experiment.designs) {
    for (const KeyFormat::Field& field : design.format.fields()) {
      if (seen.insert(field.name).second) key += (key.empty() ? "{" : "#{") + field.name + "}";
    }
  }
  WT_ASSIGN_OR_RETURN(const KeyFormat format, KeyFormat::Compile(key));
  return ImportOptions{.key_format = format,
                       .time_field = options.time_field,
                       .file = options.file,
                       .times = options.times};
}

class Loader {
 public:
  Loader(const Experiment& experiment, const ImportOptions& options)
      : experiment_(experiment),
        options_(options),
        checker_(std::nullopt, {.families = {{.name = kLabFamily}}}, options, unused_) {
    data_.keys.resize(experiment.designs.size());
    data_.groups.resize(experiment.queries.size());
    for (const Query& query : experiment.queries) {
      std::vector<std::string>& qualifiers = query_qualifiers_.emplace_back();
      for (const std::string& field : query.fields)
        qualifiers.push_back(experiment.Qualifier(field));
    }
  }

  absl::Status Start() {
    WT_ASSIGN_OR_RETURN(const TimeParser times, TimeParser::Create(options_.times, options_.file));
    for (const Design& design : experiment_.designs) {
      WT_RETURN_IF_ERROR(builders_.emplace_back(design, experiment_, times).Start());
    }
    return checker_.Start({.default_family = true});
  }

  // An error is the fault of the line, and leaves nothing of it behind.
  absl::Status Add(Record& record) {
    WT_RETURN_IF_ERROR(checker_.Check(record));
    for (KeyBuilder& builder : builders_) WT_RETURN_IF_ERROR(builder.Build(record));

    for (std::size_t i = 0; i < builders_.size(); ++i) {
      data_.keys[i].of_line.push_back(builders_[i].key());
    }
    for (std::size_t i = 0; i < query_qualifiers_.size(); ++i) {
      values_.clear();
      for (const std::string& name : query_qualifiers_[i])
        values_.emplace_back(ValueOf(record, name));
      if (std::ranges::none_of(values_, &std::string::empty)) {
        data_.groups[i][values_].push_back(static_cast<Line>(data_.size()));
      }
    }
    if (const auto time = record.cells.front().timestamp) data_.times.push_back(*time);
    mutation_.Clear();
    for (const RecordCell& cell : record.cells) {
      mutation_.Set(kLabFamily, cell.qualifier, cell.value, cell.timestamp);
    }
    data_.mutations.push_back(mutation_);
    return absl::OkStatus();
  }

  Dataset& data() { return data_; }

 private:
  const Experiment& experiment_;
  const ImportOptions& options_;
  ImportReport unused_;
  RecordWriter checker_;
  std::deque<KeyBuilder> builders_;
  std::vector<std::vector<std::string>> query_qualifiers_;
  Dataset data_;

  // Kept from line to line for their memory.
  std::vector<std::string> values_;
  Mutation mutation_;
};

// Whether many lines come long after a later one, as when a file is sorted by something else.
bool IsOutOfOrder(const std::vector<Timestamp>& times) {
  if (times.empty()) return false;
  const auto [first, last] = std::ranges::minmax(times);
  Timestamp latest = first;
  std::size_t late = 0;
  for (const Timestamp time : times) {
    latest = std::max(latest, time);
    if (latest - time > (last - first) / 10) ++late;
  }
  return late > times.size() / 4;
}

}  // namespace

std::optional<Line> LineKeys::Find(std::string_view key) const {
  const auto lines = std::ranges::equal_range(
      sorted, key, {}, [this](Line line) { return std::string_view(of_line[line]); });
  return lines.empty() ? std::nullopt : std::optional(lines.back());
}

absl::StatusOr<Dataset> Dataset::Read(std::istream& input, const KeyLabOptions& options,
                                      const Experiment& experiment) {
  WT_ASSIGN_OR_RETURN(ImportOptions import, OptionsForAll(options, experiment));
  std::vector<std::string> queried;
  for (const Query& query : experiment.queries) {
    queried.insert(queried.end(), query.fields.begin(), query.fields.end());
  }
  LineReader lines(input);
  WT_ASSIGN_OR_RETURN(const std::unique_ptr<RecordSource> source,
                      OpenRecords(lines, import, queried));
  Loader loader(experiment, import);
  WT_RETURN_IF_ERROR(loader.Start());
  Dataset& data = loader.data();

  for (Record record;; record.cells.clear()) {
    const bool full = data.size() >= options.max_lines || lines.position().offset >= kMaxFileBytes;
    lines.Release();
    const absl::StatusOr<bool> more = source->Next(record);
    if (more.ok() && !*more) break;
    if (!more.ok() && !absl::IsInvalidArgument(more.status())) return more.status();
    data.truncated = full;
    if (full) break;

    if (const absl::Status fault = more.ok() ? loader.Add(record) : more.status(); !fault.ok()) {
      absl::Status located = Explain(absl::StrCat("line ", source->line()), fault);
      if (!options.on_bad_line) return located;
      options.on_bad_line(located);
      ++data.lines_rejected;
    }
  }

  if (data.size() == 0) return InvalidArgument("the file has no line of data to replay");
  for (std::size_t i = 0; i < data.groups.size(); ++i) {
    if (!data.groups[i].empty()) continue;
    return InvalidArgument("no line has a value in every field of the query %s; check their names",
                           Quoted(experiment.queries[i].text));
  }
  if (options.file.on_note && IsOutOfOrder(data.times)) {
    options.file.on_note(
        "the lines are not in order of time, and are replayed as they come; sort the file if "
        "writes will arrive in order of time");
  }
  for (LineKeys& keys : data.keys) {
    keys.sorted.resize(data.size());
    std::iota(keys.sorted.begin(), keys.sorted.end(), 0);
    std::ranges::sort(keys.sorted, [&keys](Line a, Line b) {
      const int order = keys.of_line[a].compare(keys.of_line[b]);
      return order != 0 ? order < 0 : a < b;
    });
  }
  return std::move(data);
}

absl::Status Dataset::Write(const Table& table, std::size_t design, std::size_t first,
                            std::size_t end) const {
  constexpr std::size_t kBatchLines = 1024;
  std::vector<RowMutation> batch;
  while (first < end) {
    batch.resize(std::min(kBatchLines, end - first));
    for (RowMutation& entry : batch) {
      entry.key = keys[design].of_line[first];
      entry.mutation = mutations[first++];
    }
    for (const absl::Status& status : table.BulkApply(batch)) WT_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

}  // namespace widetable::internal
