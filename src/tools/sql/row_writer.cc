#include "tools/sql/row_writer.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "common/base/status.h"
#include "tools/sql/values.h"
#include "widetable/encoding.h"

namespace widetable::internal::vtab {
namespace {

class RowWriter {
 public:
  // `values` has one for each column. `old_key` is absent in an INSERT.
  RowWriter(const TableShape& shape, Transaction& transaction, std::optional<std::string> old_key,
            Arguments values, bool replace)
      : shape_(shape),
        transaction_(transaction),
        old_key_(std::move(old_key)),
        values_(values),
        replace_(replace) {}

  absl::Status Write() {
    WT_ASSIGN_OR_RETURN(key_, NewKey());
    // An UPDATE with a FROM does not say which columns it sets.
    sets_all_ = std::ranges::none_of(
        values_, [](sqlite3_value* value) { return sqlite3_value_nochange(value) != 0; });
    if (old_key_) {
      const bool needs_values = sets_all_ || key_ != old_key_;
      WT_ASSIGN_OR_RETURN(
          old_, transaction_.ReadRow(shape_.table, *old_key_,
                                     {needs_values ? Filter() : shape_.newest_without_values}));
      // An earlier row of this statement has replaced it.
      if (old_.empty()) return absl::OkStatus();
    }
    Mutation mutation;
    for (size_t i = shape_.fields() + 1; i < values_.size(); ++i)
      WT_RETURN_IF_ERROR(AddChange(i, mutation));
    if (key_ != old_key_) WT_RETURN_IF_ERROR(Move());
    if (!mutation.empty()) WT_RETURN_IF_ERROR(transaction_.Apply(shape_.table, key_, mutation));

    WT_ASSIGN_OR_RETURN(const bool has_cells,
                        deletes_ ? Exists(key_) : old_key_ || !mutation.empty());
    if (has_cells) return absl::OkStatus();
    return InvalidArgument(
        "the row %s would have only NULLs, but a row exists only while it has a cell", Quote(key_));
  }

 private:
  // Without a value, the column becomes NULL.
  struct Change {
    std::optional<std::string> value;
  };

  bool IsNull(size_t column) const { return sqlite3_value_type(values_[column]) == SQLITE_NULL; }

  absl::Status Misfit(size_t column) const {
    return InvalidArgument("%s does not fit the column %s, which has the type %s",
                           IsNull(column) ? "NULL" : Quote(BytesOf(values_[column])),
                           Quote(shape_.columns[column].name), NameOf(shape_.columns[column].type));
  }

  absl::StatusOr<std::string> KeyFromFields() const {
    KeyValues fields;
    for (size_t i = 1; i <= shape_.fields(); ++i) {
      const KeyFormat::Field& field = shape_.columns[i].field;
      const bool any_value = field.type == KeyFormat::Type::kText && !IsNull(i);
      std::optional<KeyValue> value =
          any_value ? KeyValue(std::string(BytesOf(values_[i]))) : FieldOf(field.type, values_[i]);
      if (!value) return Misfit(i);
      fields.emplace(field.name, *std::move(value));
    }
    return shape_.key_format->Build(fields);
  }

  // A statement may give the key, or its fields, or both if they agree.
  absl::StatusOr<std::string> NewKey() const {
    const std::optional<std::string> given =
        IsNull(0) ? std::nullopt : std::optional<std::string>(BytesOf(values_[0]));
    bool has_fields = false;
    for (size_t i = 1; i <= shape_.fields(); ++i) has_fields = has_fields || !IsNull(i);
    if (!has_fields) {
      if (given &&
          (given != old_key_ || !shape_.key_format || !shape_.key_format->Parse(*given).ok()))
        return *given;
      return InvalidArgument("a row needs a _key%s",
                             shape_.key_format ? ", or the fields of one" : "");
    }
    WT_ASSIGN_OR_RETURN(std::string built, KeyFromFields());
    if (!given || given == old_key_ || given == built) return built;
    if (built == old_key_) return *given;
    return InvalidArgument("the _key %s is not the one that the fields make, %s", Quote(*given),
                           Quote(built));
  }

  absl::StatusOr<bool> Exists(std::string_view key) const {
    WT_ASSIGN_OR_RETURN(const Row row, transaction_.ReadRow(shape_.table, key, {shape_.any_cell}));
    return !row.empty();
  }

  // Moves all versions of all columns, including those that SQL does not know.
  absl::Status Move() const {
    WT_ASSIGN_OR_RETURN(const bool taken, Exists(key_));
    if (taken && !replace_)
      return AlreadyExists("table %s has a row with the key %s already", Quote(shape_.table.name()),
                           Quote(key_));
    Mutation moved;
    if (taken) moved.DeleteRow();
    for (const Cell& cell : old_.cells()) {
      if (shape_.IsAggregate(cell.family())) {
        moved.MergeToCell(cell.family(), cell.qualifier(), cell.value(), cell.timestamp());
      } else {
        moved.Set(cell.family(), cell.qualifier(), cell.value(), cell.timestamp());
      }
    }
    if (old_key_)
      WT_RETURN_IF_ERROR(transaction_.Apply(shape_.table, *old_key_, Mutation().DeleteRow()));
    return moved.empty() ? absl::OkStatus() : transaction_.Apply(shape_.table, key_, moved);
  }

  // A transaction is checked only at its commit, which is too late for OR IGNORE and OR REPLACE.
  absl::Status Claim(const SqlColumn& column, std::string_view value) const {
    for (const absl::StatusOr<Row>& holder :
         transaction_.Query(*column.index, value, {.filter = shape_.any_cell})) {
      WT_RETURN_IF_ERROR(holder.status());
      if (holder->key() == key_ || holder->key() == old_key_) continue;
      if (!replace_)
        return AlreadyExists("%s is unique, and the row %s has %s there", Quote(column.name),
                             Quote(holder->key()), Quote(value));
      WT_RETURN_IF_ERROR(transaction_.Apply(shape_.table, holder->key(), Mutation().DeleteRow()));
    }
    return absl::OkStatus();
  }

  absl::Status AddChange(size_t number, Mutation& mutation) {
    const SqlColumn& column = shape_.columns[number];
    const auto& [family, qualifier] = column.cell;
    const std::span<const Cell> versions = old_.Versions(family, qualifier);
    WT_ASSIGN_OR_RETURN(const std::optional<Change> change, ChangeOf(number));
    if (!change || (!change->value && versions.empty())) return absl::OkStatus();
    if (shape_.IsAggregate(family))
      return InvalidArgument("%s is an aggregate, which SQL can only read", Quote(column.name));
    if (!change->value) {
      mutation.DeleteColumn(family, qualifier);
      deletes_ = true;
      return absl::OkStatus();
    }
    if (column.index && column.index->schema().unique)
      WT_RETURN_IF_ERROR(Claim(column, *change->value));
    // A version with a timestamp in the future would hide the new one.
    const bool ahead = !versions.empty() && versions.front().timestamp() > Now();
    mutation.Set(family, qualifier, *change->value,
                 ahead ? std::optional(versions.front().timestamp()) : std::nullopt);
    return absl::OkStatus();
  }

  // The new value of the key's field, if it has changed.
  std::optional<KeyValue> ChangedField(size_t column) const {
    const std::string& name = shape_.columns[column].field.name;
    const absl::StatusOr<KeyValues> now = shape_.key_format->Parse(key_);
    const absl::StatusOr<KeyValues> before = shape_.key_format->Parse(old_key_.value_or(""));
    if (!now.ok() || (before.ok() && before->at(name) == now->at(name))) return std::nullopt;
    return now->at(name);
  }

  absl::StatusOr<std::optional<Change>> ChangeOf(size_t number) const {
    const SqlColumn& column = shape_.columns[number];
    const std::optional<std::string_view> stored =
        old_.Find(column.cell.family, column.cell.qualifier);
    const bool unchanged =
        sqlite3_value_nochange(values_[number]) != 0 ||
        (sets_all_ && (stored ? IsShownAs(column.type, *stored, values_[number]) : IsNull(number)));
    if (unchanged) {
      const std::optional<KeyValue> field =
          column.copy_of && key_ != old_key_ ? ChangedField(*column.copy_of) : std::nullopt;
      return field ? std::optional(Change{CellOf(column.type, *field)}) : std::nullopt;
    }
    if (IsNull(number)) return Change();
    std::optional<std::string> bytes = CellOf(column.type, values_[number]);
    if (!bytes) return Misfit(number);
    return Change{std::move(bytes)};
  }

  const TableShape& shape_;
  Transaction& transaction_;
  const std::optional<std::string> old_key_;
  const Arguments values_;
  const bool replace_;

  std::string key_;
  Row old_;
  bool sets_all_ = false;
  bool deletes_ = false;
};

}  // namespace

absl::Status WriteRow(const TableShape& shape, Transaction& transaction, Arguments arguments,
                      bool replace) {
  std::optional<std::string> old_key;
  if (sqlite3_value_type(arguments[0]) != SQLITE_NULL) old_key = BytesOf(arguments[0]);
  if (arguments.size() == 1)
    return transaction.Apply(shape.table, old_key.value_or(""), Mutation().DeleteRow());
  const Savepoint before = transaction.SetSavepoint();
  absl::Status status =
      RowWriter(shape, transaction, std::move(old_key), arguments.subspan(2), replace).Write();
  if (!status.ok()) transaction.RollbackTo(before).IgnoreError();
  return status;
}

}  // namespace widetable::internal::vtab
