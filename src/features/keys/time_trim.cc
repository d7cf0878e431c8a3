#include "features/keys/time_trim.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/key_templates/field_coding.h"
#include "widetable/row.h"

namespace widetable::internal {
namespace {

// `time` as it comes back from a key that holds it in this coding.
KeyValue RoundedAsIn(const FieldCoding& coding, KeyValue time) {
  std::string spelling;
  AppendField(coding, time, spelling);
  std::string_view unread = spelling;
  ConsumeField(coding, unread, time);
  return time;
}

class TimeTrim final : public RowStream {
 public:
  TimeTrim(RowReader rows, KeyFormat format, std::string field, FieldRange bounds,
           std::size_t limit)
      : rows_(std::move(rows)),
        format_(std::move(format)),
        field_(std::move(field)),
        bounds_(std::move(bounds)),
        limit_(limit) {}

  bool Next(Row& row) override {
    while (status_.ok() && rows_returned_ < limit_) {
      // Advance the reader only when the next row is requested, so that a read with a limit reads
      // no more than it needs.
      RowReader::Iterator next = rows_.begin();
      if (std::exchange(taken_, true)) ++next;
      if (next == RowReader::end()) break;
      status_ = next->status();
      if (!status_.ok() || IsOutside((*next)->key())) continue;
      row = **next;
      cells_returned_ += row.cells().size();
      if (!row.continues()) ++rows_returned_;
      return true;
    }
    return false;
  }

  absl::Status status() const override { return status_; }

  ReadStats stats() const override {
    ReadStats stats = rows_.stats();
    stats.rows_returned = rows_returned_;
    stats.cells_returned = cells_returned_;
    return stats;
  }

 private:
  // A key that does not match the format has no time to compare, so it is kept, as in any other
  // range scan.
  bool IsOutside(std::string_view key) const {
    const absl::StatusOr<KeyValues> values = format_.Parse(key);
    if (!values.ok()) return false;
    const KeyValue& time = values->at(field_);
    return (bounds_.start && time < *bounds_.start) || (bounds_.end && time >= *bounds_.end);
  }

  RowReader rows_;
  const KeyFormat format_;
  const std::string field_;
  const FieldRange bounds_;
  const std::size_t limit_;

  bool taken_ = false;  // Whether the reader's current row has been looked at.
  std::uint64_t rows_returned_ = 0;
  std::uint64_t cells_returned_ = 0;
  absl::Status status_;
};

}  // namespace

std::unique_ptr<RowStream> TrimToTimes(RowReader rows, const KeyFormat& format,
                                       const KeyTemplate& layout, std::size_t field,
                                       const FieldRange& range, std::optional<std::size_t> limit) {
  FieldRange bounds = {.end = range.end};
  if (range.start) {
    bounds.start = RoundedAsIn(layout.parts[layout.finest_part[field]].coding, *range.start);
  }
  return std::make_unique<TimeTrim>(std::move(rows), format, layout.fields[field].name,
                                    std::move(bounds), limit.value_or(SIZE_MAX));
}

}  // namespace widetable::internal
