// IngestArrowCells.

#include <algorithm>
#include <array>
#include <utility>

#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/aggregate.h"
#include "features/arrow/record_load.h"
#include "widetable/arrow.h"

namespace widetable {
namespace internal {
namespace {

absl::Status LoadCells(const Table& table, ArrowStream cells,
                       const ArrowCellIngestOptions& options) {
  constexpr std::string_view kPurpose = "a stream of cells";
  constexpr std::array<std::string_view, 3> kPartNames = {"family", "qualifier", "value"};
  WT_ASSIGN_OR_RETURN(const TableSchema schema, table.GetSchema());
  WT_ASSIGN_OR_RETURN(RecordInput input, RecordInput::Open(std::move(cells)));
  WT_RETURN_IF_ERROR(input.Use(kWholeKeyColumn, ValueType::kBytes, kPurpose).status());
  WT_ASSIGN_OR_RETURN(RecordKeys keys, RecordKeys::For(input, std::nullopt));
  WT_ASSIGN_OR_RETURN(const RecordInput::Column time_column,
                      input.Use("timestamp", ValueType::kTime, kPurpose));
  std::array<RecordInput::Column, kPartNames.size()> columns = {};
  for (std::size_t i = 0; i < columns.size(); ++i) {
    WT_ASSIGN_OR_RETURN(columns[i], input.Use(kPartNames[i], ValueType::kBytes, kPurpose));
  }

  const auto fill = [&](RecordWrite& write) -> absl::Status {
    std::array<std::string_view, kPartNames.size()> parts;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const std::optional<ColumnReader::Slot> slot = input.Find(columns[i]);
      if (!slot && kPartNames[i] != "value")
        return input.Locate(columns[i], InvalidArgument("it is null"));
      parts[i] = slot ? input.reader(columns[i]).Bytes(*slot) : kNullValue;
    }
    WT_ASSIGN_OR_RETURN(const std::optional<Timestamp> time, ReadCellTime(input, time_column));
    const Family* family = schema.FindFamily(parts[0]);
    if (family == nullptr || family->aggregation == Aggregation::kNone) {
      write.mutation.Set(parts[0], parts[1], parts[2], time);
      write.place->append(BigEndian(time ? time->time_since_epoch().count() : -1).bytes())
          .append(BigEndian(std::ssize(parts[1])).bytes())
          .append(parts[1])
          .append(parts[0])
          .push_back(':');
    } else if (time) {
      write.mutation.MergeToCell(parts[0], parts[1], parts[2], *time);
      write.place.reset();
    } else {
      return input.Locate(time_column, InvalidArgument("an aggregate's cell needs a timestamp"));
    }
    return absl::OkStatus();
  };
  return LoadRecords(
      table, input, keys, fill, [] { return absl::OkStatus(); }, options.allow_repeats,
      options.on_progress);
}

}  // namespace
}  // namespace internal

absl::Status IngestArrowCells(const Table& table, ArrowStream cells,
                              const ArrowCellIngestOptions& options) {
  return internal::CatchOutOfMemory(
      [&] { return internal::LoadCells(table, std::move(cells), options); });
}

}  // namespace widetable
