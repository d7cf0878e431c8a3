// The consumer's side of an Arrow stream: another program's records, one at a time.
#ifndef WIDETABLE_FEATURES_ARROW_RECORD_INPUT_H_
#define WIDETABLE_FEATURES_ARROW_RECORD_INPUT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "features/arrow/column_reader.h"
#include "features/arrow/nodes.h"
#include "widetable/arrow.h"

namespace widetable::internal {

class RecordInput {
 public:
  // An index into names().
  using Column = std::size_t;

  static absl::StatusOr<RecordInput> Open(ArrowStream stream);

  std::span<const std::string> names() const { return names_; }
  // Makes a column readable, before the first Next. Only such columns need a type that we know.
  // The error for one that is missing, or cannot be a `type`, says that it is needed for `purpose`.
  absl::StatusOr<Column> Use(std::string_view name, std::optional<ValueType> type,
                             std::string_view purpose);
  ColumnReader& reader(Column column) { return *readers_[column]; }

  // Moves to the next record. False at the end.
  absl::StatusOr<bool> Next();
  // The current record's value. Absent for a null.
  std::optional<ColumnReader::Slot> Find(Column column) const {
    return readers_[column]->Find((*batch_)->offset + index_);
  }
  std::uint64_t records_read() const { return records_read_; }
  bool at_end_of_batch() const { return batch_ == nullptr || index_ + 1 >= (*batch_)->length; }

  // `cause`, with the current record's number and the column ahead of its message.
  absl::Status Locate(const absl::Status& cause) const;
  absl::Status Locate(Column column, const absl::Status& cause) const;

  std::vector<OwnedSchema> CopyFields() const;
  // The columns of the last `count` records up to the current one, which are of one batch.
  std::vector<OwnedArray> ShareLast(std::int64_t count) const;

 private:
  absl::Status Failure(int number);

  ArrowStream stream_;
  OwnedSchema schema_;
  std::vector<std::string> names_;
  std::vector<std::optional<ColumnReader>> readers_;
  std::shared_ptr<OwnedArray> batch_;
  std::int64_t index_ = 0;
  std::uint64_t records_read_ = 0;
  bool ended_ = false;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_ARROW_RECORD_INPUT_H_
