#include "features/arrow/record_load.h"

#include <utility>
#include <vector>

#include "common/base/status.h"
#include "common/model/access.h"
#include "features/arrow/repeat_check.h"

namespace widetable::internal {
namespace {

// Stands in for an Ingest on a backend that has none.
class BulkLoad {
 public:
  explicit BulkLoad(const Table& table) : table_(table) {}

  absl::Status Add(std::string key, const Mutation& mutation) {
    constexpr std::size_t kMostBytes = std::size_t{4} << 20;
    for (const RowOperation& operation : mutation.operations())
      bytes_ += sizeof(operation) + operation.qualifier.size() + operation.value.size();
    bytes_ += key.size();
    entries_.push_back({std::move(key), mutation});
    return bytes_ >= kMostBytes ? Flush() : absl::OkStatus();
  }

  absl::Status Flush() {
    absl::Status first;
    for (const absl::Status& status : table_.BulkApply(entries_)) {
      UpdateWithOutcome(first, status);
      if (first.ok()) ++written_;
    }
    if (!first.ok()) return Explain(Sprintf("row %d", written_), first);
    entries_.clear();
    bytes_ = 0;
    return absl::OkStatus();
  }

 private:
  const Table& table_;
  std::vector<RowMutation> entries_;
  std::size_t bytes_ = 0;
  std::uint64_t written_ = 0;
};

}  // namespace

absl::Status LoadRecords(const Table& table, RecordInput& input, RecordKeys& keys,
                         absl::FunctionRef<absl::Status(RecordWrite&)> fill,
                         absl::FunctionRef<absl::Status()> declare, bool allow_repeats,
                         const std::function<absl::Status(std::uint64_t)>& on_progress) {
  constexpr std::uint64_t kRecordsPerReport = 1024;
  absl::StatusOr<Ingest> ingest = table.BeginIngest();
  if (!ingest.ok() && !absl::IsUnimplemented(ingest.status())) return ingest.status();
  if (!ingest.ok()) WT_RETURN_IF_ERROR(declare());
  BulkLoad bulk(table);
  RepeatCheck repeats;
  RecordWrite write;
  const Mutation& mutation = write.mutation;
  while (true) {
    WT_ASSIGN_OR_RETURN(const bool more, input.Next());
    if (on_progress && (!more || input.records_read() % kRecordsPerReport == 0))
      WT_RETURN_IF_ERROR(on_progress(input.records_read()));
    if (!more) break;
    if (const std::optional<RecordInput::Column> null = keys.FindNull(input))
      return input.Locate(*null, InvalidArgument("a key cannot hold a null"));
    WT_ASSIGN_OR_RETURN(std::string key, keys.Build(input));
    write.mutation.Clear();
    if (!write.place) write.place.emplace();
    write.place->clear();
    WT_RETURN_IF_ERROR(fill(write));
    if (write.place && !allow_repeats) {
      WT_RETURN_IF_ERROR(repeats.Add(input.records_read() - 1, write.place->append(key),
                                     Access::Operations(mutation)));
    }
    if (!ingest.ok()) {
      WT_RETURN_IF_ERROR(bulk.Add(std::move(key), mutation));
    } else if (const absl::Status added = ingest->Add(key, mutation); !added.ok()) {
      return input.Locate(added);
    }
  }
  WT_RETURN_IF_ERROR(repeats.Finish());
  if (!ingest.ok()) return bulk.Flush();
  WT_RETURN_IF_ERROR(declare());
  return ingest->Commit();
}

absl::StatusOr<std::optional<Timestamp>> ReadCellTime(RecordInput& input,
                                                      RecordInput::Column column) {
  const std::optional<ColumnReader::Slot> slot = input.Find(column);
  if (!slot) return std::optional<Timestamp>();
  const absl::StatusOr<Timestamp> time = input.reader(column).Time(*slot);
  if (!time.ok()) return input.Locate(column, time.status());
  if (*time < Timestamp() || *time == Timestamp::max())
    return input.Locate(column, InvalidArgument("a cell's time must be finite, and from 1970 on"));
  return std::optional(*time);
}

}  // namespace widetable::internal
