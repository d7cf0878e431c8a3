#include "tools/import/record_writer.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/out_of_memory.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/hll_state.h"
#include "common/model/retention.h"
#include "common/model/schema.h"
#include "common/model/value_type.h"
#include "tools/import/escaping.h"
#include "tools/import/field_picker.h"
#include "tools/import/record.h"
#include "widetable/encoding.h"
#include "widetable/import.h"
#include "widetable/limits.h"
#include "widetable/mutation.h"
#include "widetable/schema.h"
#include "widetable/table.h"
#include "widetable/text.h"
#include "widetable/timestamp.h"

namespace widetable::internal {
namespace {

using std::chrono::microseconds;

constexpr std::size_t kBatchEntries = 2048;
constexpr std::size_t kBatchBytes = std::size_t{1} << 20;
// A record with more than this takes several mutations, each within the limits. A cell may take
// two operations.
constexpr std::size_t kEntryCells = kMaxOperations / 2;
constexpr std::size_t kEntryBytes = kMaxMutationBytes / 2;

}  // namespace

RecordWriter::RecordWriter(std::optional<Table> table, const TableSchema& schema,
                           const ImportOptions& options, ImportReport& report)
    : table_(std::move(table)),
      options_(options),
      report_(report),
      tick_(schema.granularity == Granularity::kMilliseconds ? std::chrono::milliseconds(1)
                                                             : microseconds(1)),
      stored_template_(schema.key_format),
      types_(schema.types) {
  for (const Family& family : schema.families) {
    destinations_[family.name] = Destination::For(family, Destination::State::kFound);
  }
}

RecordWriter::Destination RecordWriter::Destination::For(const Family& family, State state) {
  return {.family = family, .state = state, .horizon = Now() - Retention(family.gc).max_age()};
}

absl::Status RecordWriter::Start(const FamilyNeeds& needs) {
  WT_ASSIGN_OR_RETURN(times_, TimeParser::Create(options_.times, options_.file));
  if (stored_template_ && !options_.key_format) {
    WT_ASSIGN_OR_RETURN(expected_keys_, KeyFormat::Compile(*stored_template_));
  } else if (stored_template_ && options_.key_format->text() != *stored_template_) {
    return FailedPrecondition(
        "the table's key format is %s, and --key is %s; leave out --key, or first change the "
        "table's with setkeyformat",
        Quoted(*stored_template_), Quoted(options_.key_format->text()));
  }
  if (needs.default_family) {
    if (!options_.family && destinations_.size() != 1) {
      return InvalidArgument(
          "the file names no family, and the table has %d; choose one with --family",
          destinations_.size());
    }
    WT_ASSIGN_OR_RETURN(default_destination_,
                        Resolve(options_.family ? *options_.family : destinations_.begin()->first));
  } else if (options_.family) {
    return InvalidArgument("the file names its own families, so --family has no use");
  }
  for (const std::string& family : needs.named) WT_RETURN_IF_ERROR(Resolve(family).status());
  if (table_ && options_.ingest) {
    absl::StatusOr<Ingest> ingest = table_->BeginIngest();
    if (absl::IsUnimplemented(ingest.status())) return absl::OkStatus();
    WT_ASSIGN_OR_RETURN(ingest_, std::move(ingest));
  }
  return absl::OkStatus();
}

absl::Status RecordWriter::Declare(const TableSchema& schema) {
  if (schema.key_format == stored_template_) expected_keys_.reset();
  exported_types_ = schema.types;
  std::ranges::sort(exported_types_, TypePrecedes);
  for (const Family& family : schema.families) {
    const auto found = destinations_.find(family.name);
    if (found == destinations_.end() || found->second.state == Destination::State::kMissing) {
      if (!options_.create_families) continue;
      const Destination missing = Destination::For(family, Destination::State::kMissing);
      WT_RETURN_IF_ERROR(Create(destinations_.insert_or_assign(family.name, missing).first));
      continue;
    }
    const Destination& known = found->second;
    if (known.family.gc == family.gc && known.family.aggregation == family.aggregation) continue;
    if (known.state == Destination::State::kCreated) {
      return FailedPrecondition(
          "its schema gives the family %s another GC policy or type than an earlier line created "
          "it with; delete the family, and import the file with this line first",
          Quoted(family.name));
    }
    Note(Sprintf("the table's family %s keeps its own GC policy and type, which are not the file's",
                 Quoted(family.name)));
  }
  return absl::OkStatus();
}

absl::Status RecordWriter::Check(Record& record) {
  if (record.key.empty() || record.key.size() > kMaxRowKeyBytes) {
    return InvalidArgument("its key has %d bytes, and a row key has 1 to %d", record.key.size(),
                           kMaxRowKeyBytes);
  }
  cell_destinations_.clear();
  encoded_.clear();
  for (RecordCell& cell : record.cells) {
    if (cell.family) {
      WT_ASSIGN_OR_RETURN(cell_destinations_.emplace_back(), Resolve(*cell.family));
    } else {
      cell_destinations_.push_back(*default_destination_);
    }
    WT_RETURN_IF_ERROR(CheckCell(cell, cell_destinations_.back()));
    if (!types_.empty()) WT_RETURN_IF_ERROR(FitToType(cell, cell_destinations_.back()->first));
  }
  return absl::OkStatus();
}

absl::Status RecordWriter::Write(const Record& record, std::uint64_t line) {
  if (expected_keys_ && !expected_keys_->Parse(record.key).ok()) {
    expected_keys_.reset();
    Note(
        Sprintf("line %d has the key %s, which does not fit the table's key format %s; such rows "
                "are stored, but have no key fields",
                line, Quoted(record.key), Quoted(*stored_template_)));
  }
  for (const auto destination : cell_destinations_) {
    if (destination->second.state == Destination::State::kMissing) {
      WT_RETURN_IF_ERROR(Create(destination));
    }
    // An aggregate's cell needs a delete that an ingest may refuse, so the rest goes without one.
    if (ingest_ && destination->second.aggregate()) WT_RETURN_IF_ERROR(Flush());
  }

  absl::Status added = CatchOutOfMemory([&] {
    AddToBatch(record, line);
    return absl::OkStatus();
  });
  if (!added.ok()) {
    // It may hold a part of the line.
    filling_ = {};
    return added;
  }
  return filling_.progress.size() >= kBatchEntries || filling_.bytes >= kBatchBytes
             ? Send()
             : absl::OkStatus();
}

void RecordWriter::AddToBatch(const Record& record, std::uint64_t line) {
  // In a table that counts microseconds, the database itself gives each line of a row its own time.
  std::optional<Timestamp> line_time;
  if (table_ && tick_.count() > 1 &&
      std::ranges::any_of(record.cells, [](const RecordCell& cell) { return !cell.timestamp; })) {
    line_time = versions_.Next(record.key);
  }

  StartEntry(record.key);
  std::size_t entry_bytes = 0;
  for (std::size_t i = 0; i < record.cells.size(); ++i) {
    if (filling_.progress.back().cells == kEntryCells || entry_bytes > kEntryBytes) {
      StartEntry(record.key);
      entry_bytes = 0;
    }
    const RecordCell& cell = record.cells[i];
    const auto& [family, destination] = *cell_destinations_[i];
    Mutation& mutation = filling_.entries[filling_.progress.size() - 1].mutation;
    if (destination.aggregate()) {
      // The delete makes a second import replace the cell, as in any other family.
      TimeRange version = {.start = cell.timestamp};
      if (*cell.timestamp <= Timestamp::max() - tick_) version.end = *cell.timestamp + tick_;
      if (!cell.is_input) mutation.DeleteColumn(family, cell.qualifier, version);
      mutation.MergeToCell(family, cell.qualifier, cell.value, *cell.timestamp);
    } else {
      mutation.Set(family, cell.qualifier, cell.value,
                   line_time && !cell.timestamp ? line_time : cell.timestamp);
    }
    const std::size_t bytes = 2 * (family.size() + cell.qualifier.size()) + cell.value.size();
    entry_bytes += bytes;
    filling_.bytes += bytes;
    ++filling_.progress.back().cells;
    if (cell.timestamp && *cell.timestamp < destination.horizon)
      ++filling_.progress.back().cells_expired;
  }
  filling_.progress.back().line = line;
}

absl::Status RecordWriter::Flush() {
  WT_RETURN_IF_ERROR(Send());
  WT_RETURN_IF_ERROR(Collect());
  versions_.AwaitLatest();
  absl::Status status = ingest_ ? ingest_->Commit() : absl::OkStatus();
  if (!status.ok()) Discard();
  ingest_.reset();
  return status;
}

absl::Status RecordWriter::Abandon() {
  absl::Status status = Collect();
  if (ingest_) Discard();
  return status;
}

void RecordWriter::Discard() {
  ingest_.reset();
  report_.lines_imported = report_.cells = report_.cells_expired = report_.last_line = 0;
}

absl::Status RecordWriter::Send() {
  if (absl::Status status = Collect(); !status.ok()) {
    filling_ = {};
    return status;
  }
  if (filling_.progress.empty()) return absl::OkStatus();
  std::swap(filling_, sent_);
  // If no thread can be started, the batch is written when it is collected.
  results_ = std::async(std::launch::async | std::launch::deferred, [this] { return WriteSent(); });
  return absl::OkStatus();
}

std::vector<absl::Status> RecordWriter::WriteSent() {
  const std::span<const RowMutation> entries(sent_.entries.data(), sent_.progress.size());
  if (table_ && !ingest_) return table_->BulkApply(entries);
  std::vector<absl::Status> results(entries.size());
  for (std::size_t i = 0; ingest_ && i < entries.size(); ++i)
    results[i] = ingest_->Add(entries[i].key, entries[i].mutation);
  return results;
}

absl::Status RecordWriter::Collect() {
  if (!results_.valid()) return absl::OkStatus();
  const std::vector<absl::Status> results = results_.get();
  absl::Status status;
  for (std::size_t i = 0; i < results.size(); ++i) {
    UpdateWithOutcome(status, results[i]);
    if (!results[i].ok()) continue;
    const Progress& progress = sent_.progress[i];
    report_.cells += progress.cells;
    report_.cells_expired += progress.cells_expired;
    if (!progress.line) continue;
    ++report_.lines_imported;
    if (status.ok()) report_.last_line = *progress.line;
  }
  if (ingest_ && !status.ok()) Discard();
  sent_.progress.clear();
  // Or each entry would in time keep the memory of the largest line.
  if (std::exchange(sent_.bytes, 0) >= kBatchBytes) sent_.entries.clear();
  return status;
}

absl::StatusOr<RecordWriter::Destinations::iterator> RecordWriter::Resolve(
    std::string_view family) {
  if (const auto found = destinations_.find(family); found != destinations_.end()) return found;
  WT_RETURN_IF_ERROR(CheckedSchema({.families = {{.name = std::string(family)}}}).status());
  if (!options_.create_families) {
    return InvalidArgument("the table has no family %s; --create adds it", Quoted(family));
  }
  return destinations_.emplace(family, Destination{.family = {.name = std::string(family)}}).first;
}

absl::Status RecordWriter::CheckCell(const RecordCell& cell,
                                     Destinations::const_iterator destination) const {
  if (cell.qualifier.size() > kMaxQualifierBytes) {
    return InvalidArgument("the qualifier %s has %d bytes, and the limit is %d",
                           Quoted(cell.qualifier), cell.qualifier.size(), kMaxQualifierBytes);
  }
  if (cell.value.size() > kMaxValueBytes) {
    return InvalidArgument("the value of %s has %d bytes, and the limit is %d",
                           Quoted(cell.qualifier), cell.value.size(), kMaxValueBytes);
  }
  if (cell.timestamp && *cell.timestamp < Timestamp()) {
    return InvalidArgument("%s is before 1970, and so cannot be a timestamp",
                           FormatTime(*cell.timestamp));
  }
  if (cell.timestamp && tick_.count() > 1 &&
      (cell.timestamp->time_since_epoch() % tick_).count() != 0) {
    return InvalidArgument("%s is finer than the table's milliseconds",
                           FormatTime(*cell.timestamp));
  }
  if (cell.is_input && !destination->second.aggregate())
    return InvalidArgument("the cell is an input, but %s is not an aggregate family",
                           Quoted(destination->first));
  if (destination->second.family.aggregation == Aggregation::kDistinctCount &&
      !(cell.is_input && cell.value.size() == sizeof(std::int64_t))) {
    const absl::Status status = options_.key_format || !cell.timestamp
                                    ? InvalidArgument("this is not a cell of an export")
                                    : ParseHllState(cell.value).status();
    if (status.ok()) return absl::OkStatus();
    return InvalidArgument("%s is a distinct count, which takes only the sketches of an export: %s",
                           Quoted(destination->first), status.message());
  }
  // Eight characters of text would pass for a number, so only an export is trusted to hold one.
  if (destination->second.aggregate() &&
      (options_.key_format || !cell.timestamp || cell.value.size() != sizeof(std::int64_t))) {
    return InvalidArgument(
        "%s is an aggregate family, which takes only the 8-byte cells of an export",
        Quoted(destination->first));
  }
  return absl::OkStatus();
}

absl::Status RecordWriter::FitToType(RecordCell& cell, std::string_view family) {
  const ColumnType* type = FindType(types_, family, cell.qualifier);
  if (type == nullptr || (type->noted && type->type == ValueType::kText)) return absl::OkStatus();
  // Only an export holds stored bytes.
  const bool exported = !options_.key_format && cell.timestamp;
  if (exported && cell.value == kNullValue) return absl::OkStatus();
  absl::Status fault;
  if (IsEncoded(type->type)) {
    fault = exported ? CheckExportedType(cell, *type) : Encode(cell, type->type);
    if (!fault.ok()) {
      fault =
          Explain(Sprintf("%s has the type %s", Quoted(cell.qualifier), NameOf(type->type)), fault);
    }
  }
  if (fault.ok() && !Fits(type->type, cell.value))
    fault = Misfit(*type, cell.qualifier, cell.value);
  if (fault.ok() || !type->noted) return fault;
  if (noted_misfits_.insert(type).second) {
    Note(Sprintf("%s; the type is only noted, so such values are stored as they are",
                 std::string(fault.message())));
  }
  return absl::OkStatus();
}

absl::Status RecordWriter::Encode(RecordCell& cell, ValueType type) {
  if (type == ValueType::kTime) {
    // ParseValue would guess at a time that the options refuse, or settle otherwise.
    WT_ASSIGN_OR_RETURN(const Timestamp time, times_->Parse(cell.value));
    cell.value = encoded_.emplace_back(EncodeTime(time));
    return absl::OkStatus();
  }
  WT_ASSIGN_OR_RETURN(
      std::string bytes,
      ParseValue(type, type == ValueType::kInt64 ? WithoutPointZero(cell.value) : cell.value));
  cell.value = encoded_.emplace_back(std::move(bytes));
  return absl::OkStatus();
}

// Any eight bytes fit a binary number, so their length does not show that they are one.
absl::Status RecordWriter::CheckExportedType(const RecordCell& cell, const ColumnType& type) const {
  const ColumnType* theirs = FindType(exported_types_, type.family, cell.qualifier);
  if (theirs != nullptr && theirs->type != ValueType::kBytes) {
    if (theirs->type == type.type) return absl::OkStatus();
    return InvalidArgument("the export gives it the type %s, and its bytes are not converted",
                           NameOf(theirs->type));
  }
  // Four bytes of a float are too often digits by chance.
  if (type.type == ValueType::kFloats || !Fits(ValueType::kNumber, cell.value)) {
    return absl::OkStatus();
  }
  return InvalidArgument("%s is a number in text, and an export's bytes are not converted",
                         Quoted(cell.value));
}

void RecordWriter::Note(std::string_view remark) const {
  if (options_.file.on_note) options_.file.on_note(remark);
}

absl::Status RecordWriter::Create(Destinations::iterator destination) {
  if (table_)
    WT_RETURN_IF_ERROR(table_->Alter(SchemaChange().AddFamily(destination->second.family)));
  destination->second.state = Destination::State::kCreated;
  return absl::OkStatus();
}

void RecordWriter::StartEntry(std::string_view key) {
  if (filling_.entries.size() == filling_.progress.size()) filling_.entries.emplace_back();
  RowMutation& entry = filling_.entries[filling_.progress.size()];
  entry.key = key;
  entry.mutation.Clear();
  filling_.progress.emplace_back();
}

}  // namespace widetable::internal
