// JoinAsOf: a point read for each label.

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "features/arrow/batch_source.h"
#include "features/arrow/record_builder.h"
#include "features/arrow/record_input.h"
#include "features/arrow/record_keys.h"
#include "widetable/arrow.h"

namespace widetable {
namespace internal {
namespace {

class AsOfSource final : public BatchSource {
 public:
  AsOfSource(Table table, RecordInput labels, RecordKeys keys, RecordInput::Column time,
             ColumnChoice features, const JoinAsOfOptions& options)
      : table_(std::move(table)),
        labels_(std::move(labels)),
        keys_(std::move(keys)),
        time_(time),
        features_(std::move(features)),
        needed_(features_.NeededCells()),
        max_age_(options.max_age),
        stop_(options.stop) {}

  std::vector<OwnedSchema> Fields() const override {
    std::vector<OwnedSchema> fields = labels_.CopyFields();
    std::ranges::move(features_.Fields(), std::back_inserter(fields));
    return fields;
  }

  // The labels' columns are shared and not copied, so a batch ends where one of theirs does.
  absl::StatusOr<std::vector<OwnedArray>> Next() override {
    // Each label may wait for the disk, and the consumer can stop only between batches.
    constexpr std::int64_t kMostLabels = 4096;
    std::int64_t count = 0;
    do {
      if (stop_.stop_requested()) return ReaderStopped();
      WT_ASSIGN_OR_RETURN(const bool more, labels_.Next());
      if (!more) return std::vector<OwnedArray>(1);
      WT_ASSIGN_OR_RETURN(const Row row, ReadFeatures());
      WT_RETURN_IF_ERROR(features_.Add(row));
    } while (++count < kMostLabels && !labels_.at_end_of_batch() && !features_.full());
    std::vector<OwnedArray> columns = labels_.ShareLast(count);
    std::ranges::move(features_.Finish(), std::back_inserter(columns));
    return columns;
  }

 private:
  absl::StatusOr<Row> ReadFeatures() {
    const std::optional<ColumnReader::Slot> slot = labels_.Find(time_);
    if (!slot || keys_.FindNull(labels_)) return Row();
    const absl::StatusOr<Timestamp> time = labels_.reader(time_).TimeAtOrBefore(*slot);
    if (!time.ok()) return labels_.Locate(time_, time.status());
    WT_ASSIGN_OR_RETURN(const std::string key, keys_.Build(labels_));
    if (*time < Timestamp()) return Row();  // No cell is that old.

    std::vector<Filter> filters = {needed_};
    if (max_age_ && *time - *max_age_ > Timestamp())
      filters.push_back(Filter::TimestampRange({.start = *time - *max_age_}));
    filters.push_back(Filter::AsOf(*time));
    return table_.ReadRow(key, {.filter = Filter::Chain(std::move(filters))});
  }

  Table table_;
  RecordInput labels_;
  RecordKeys keys_;
  RecordInput::Column time_;
  RecordBuilder features_;
  Filter needed_;
  std::optional<std::chrono::microseconds> max_age_;
  std::stop_token stop_;
};

absl::StatusOr<ArrowStream> StartAsOf(const Table& table, ArrowStream stream,
                                      std::string_view time_column,
                                      const JoinAsOfOptions& options) {
  if (options.max_age && options.max_age->count() < 0)
    return InvalidArgument("max_age is negative");
  WT_ASSIGN_OR_RETURN(const TableSchema schema, table.GetSchema());
  WT_ASSIGN_OR_RETURN(RecordInput labels, RecordInput::Open(std::move(stream)));
  WT_ASSIGN_OR_RETURN(RecordKeys keys, RecordKeys::For(labels, schema.key_format));
  WT_ASSIGN_OR_RETURN(const RecordInput::Column time,
                      labels.Use(time_column, ValueType::kTime, "the label's time"));
  WT_ASSIGN_OR_RETURN(ColumnChoice features, ChooseColumns(table, schema,
                                                           {.names = options.columns,
                                                            .rows = RowRange::All(),
                                                            .scan = {.stop = options.stop},
                                                            .beside = labels.names()}));
  return StreamOf(std::make_unique<AsOfSource>(table, std::move(labels), std::move(keys), time,
                                               std::move(features), options));
}

}  // namespace
}  // namespace internal

absl::StatusOr<ArrowStream> JoinAsOf(const Table& table, ArrowStream labels,
                                     std::string_view time_column, const JoinAsOfOptions& options) {
  return internal::CatchOutOfMemory(
      [&] { return internal::StartAsOf(table, std::move(labels), time_column, options); });
}

}  // namespace widetable
