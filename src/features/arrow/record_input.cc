#include "features/arrow/record_input.h"

#include <algorithm>
#include <set>
#include <utility>

#include "common/base/status.h"
#include "features/arrow/batch_source.h"

namespace widetable::internal {

absl::StatusOr<RecordInput> RecordInput::Open(ArrowStream stream) {
  RecordInput input;
  input.stream_ = std::move(stream);
  ArrowArrayStream* raw = input.stream_.get();
  if (raw->release == nullptr) return InvalidArgument("the Arrow stream has been released");
  if (const int error = raw->get_schema(raw, &*input.schema_)) return input.Failure(error);
  if (std::string_view(input.schema_->format) != "+s")
    return InvalidArgument("the Arrow stream has single values, and not records with columns");
  std::set<std::string_view> seen;
  for (const ArrowSchema* field : std::span(input.schema_->children, input.schema_->n_children)) {
    const std::string_view name = field->name != nullptr ? field->name : "";
    if (!seen.insert(name).second)
      return InvalidArgument("the input has two columns named %s", Quote(name));
    input.names_.emplace_back(name);
  }
  input.readers_.resize(input.names_.size());
  return input;
}

absl::StatusOr<RecordInput::Column> RecordInput::Use(std::string_view name,
                                                     std::optional<ValueType> type,
                                                     std::string_view purpose) {
  const Column column = std::ranges::find(names_, name) - names_.begin();
  if (column == names_.size())
    return InvalidArgument("the input has no column %s, which %s needs", Quote(name), purpose);
  absl::StatusOr<ColumnReader> reader = ColumnReader::For(*schema_->children[column]);
  if (!reader.ok()) return Explain(Sprintf("column %s", Quote(name)), reader.status());
  if (type && !reader->ConvertsTo(*type)) {
    return InvalidArgument("column %s has the type %s, but %s needs %s", Quote(name),
                           NameOf(*reader->type()), purpose, NameOf(*type));
  }
  readers_[column] = *std::move(reader);
  return column;
}

absl::StatusOr<bool> RecordInput::Next() {
  while (at_end_of_batch()) {
    if (ended_) return false;
    batch_.reset();
    auto batch = std::make_shared<OwnedArray>();
    if (const int error = stream_.get()->get_next(stream_.get(), &**batch)) return Failure(error);
    ended_ = !*batch;
    if (ended_) return false;
    if ((*batch)->n_children != std::ssize(names_))
      return InvalidArgument("a batch of the Arrow stream does not have the stream's columns");
    for (Column column = 0; column < names_.size(); ++column) {
      if (readers_[column]) readers_[column]->Bind(*(*batch)->children[column]);
    }
    batch_ = std::move(batch);
    index_ = -1;
  }
  ++index_;
  ++records_read_;
  const ArrowArray& batch = **batch_;
  if (batch.null_count != 0 && batch.buffers[0] != nullptr &&
      !BitIsSet(batch.buffers[0], batch.offset + index_))
    return Locate(InvalidArgument("the whole record is null"));
  return true;
}

absl::Status RecordInput::Locate(const absl::Status& cause) const {
  return Explain(Sprintf("row %d", records_read_ - 1), cause);
}

absl::Status RecordInput::Locate(Column column, const absl::Status& cause) const {
  return Explain(Sprintf("column %s, row %d", Quote(names_[column]), records_read_ - 1), cause);
}

std::vector<OwnedSchema> RecordInput::CopyFields() const {
  std::vector<OwnedSchema> fields;
  for (const ArrowSchema* field : std::span(schema_->children, schema_->n_children))
    fields.push_back(CopySchemaNode(*field));
  return fields;
}

std::vector<OwnedArray> RecordInput::ShareLast(std::int64_t count) const {
  std::vector<OwnedArray> columns;
  const ArrowArray& batch = **batch_;
  for (const ArrowArray* column : std::span(batch.children, batch.n_children))
    columns.push_back(SliceArrayNode(*column, batch.offset + index_ + 1 - count, count, batch_));
  return columns;
}

absl::Status RecordInput::Failure(int number) {
  const char* message = stream_.get()->get_last_error(stream_.get());
  return {CodeOfArrowError(number),
          Sprintf("the input stream failed: %s", message != nullptr ? message : "no message")};
}

}  // namespace widetable::internal
