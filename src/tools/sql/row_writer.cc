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
            Arguments values)
      : shape_(shape), transaction_(transaction), old_key_(std::move(old_key)), values_(values) {}

  absl::Status Write(bool replace) {
    WT_ASSIGN_OR_RETURN(const std::string key, NewKey());
    Row old;
    if (old_key_) {
      WT_ASSIGN_OR_RETURN(
          old, transaction_.ReadRow(shape_.table, *old_key_,
                                    {key == old_key_ ? shape_.newest_without_values : Filter()}));
    }
    if (key != old_key_) WT_RETURN_IF_ERROR(MoveTo(key, old, replace));

    Mutation mutation;
    bool deletes = false;
    for (size_t i = shape_.fields() + 1; i < values_.size(); ++i) {
      const ColumnName& cell = shape_.columns[i].cell;
      WT_ASSIGN_OR_RETURN(const std::optional<Change> change, ChangeOf(i, key != old_key_));
      if (change && change->value) {
        // A version with a timestamp in the future would hide the new one.
        const std::span<const Cell> versions = old.Versions(cell.family, cell.qualifier);
        const bool ahead = !versions.empty() && versions.front().timestamp() > Now();
        mutation.Set(cell.family, cell.qualifier, *change->value,
                     ahead ? std::optional(versions.front().timestamp()) : std::nullopt);
      } else if (change && old.Find(cell.family, cell.qualifier)) {
        mutation.DeleteColumn(cell.family, cell.qualifier);
        deletes = true;
      }
    }
    if (!mutation.empty()) WT_RETURN_IF_ERROR(transaction_.Apply(shape_.table, key, mutation));
    if (old_key_ && !deletes) return absl::OkStatus();
    if (old_key_) {
      WT_ASSIGN_OR_RETURN(const bool remains, Exists(key));
      if (remains) return absl::OkStatus();
    } else if (!mutation.empty()) {
      return absl::OkStatus();
    }
    return InvalidArgument(
        "the row %s would have only NULLs, but a row exists only while it has a cell", Quote(key));
  }

 private:
  // Without a value, the column becomes NULL.
  struct Change {
    std::optional<std::string> value;
  };

  bool IsNull(size_t column) const { return sqlite3_value_type(values_[column]) == SQLITE_NULL; }

  absl::Status Misfit(size_t column) const {
    return InvalidArgument("the column %s has the type %s, which %s is not of",
                           Quote(shape_.columns[column].name), NameOf(shape_.columns[column].type),
                           IsNull(column) ? "NULL" : Quote(BytesOf(values_[column])));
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
  absl::Status MoveTo(const std::string& key, const Row& old, bool replace) const {
    WT_ASSIGN_OR_RETURN(const bool taken, Exists(key));
    if (taken && !replace)
      return AlreadyExists("table %s has a row with the key %s already", Quote(shape_.table.name()),
                           Quote(key));
    Mutation moved;
    if (taken) moved.DeleteRow();
    for (const Cell& cell : old.cells()) {
      const auto family = std::ranges::find(shape_.schema.families, cell.family(), &Family::name);
      if (family != shape_.schema.families.end() && family->aggregation != Aggregation::kNone) {
        moved.MergeToCell(cell.family(), cell.qualifier(), cell.value(), cell.timestamp());
      } else {
        moved.Set(cell.family(), cell.qualifier(), cell.value(), cell.timestamp());
      }
    }
    if (old_key_)
      WT_RETURN_IF_ERROR(transaction_.Apply(shape_.table, *old_key_, Mutation().DeleteRow()));
    return moved.empty() ? absl::OkStatus() : transaction_.Apply(shape_.table, key, moved);
  }

  absl::StatusOr<std::optional<Change>> ChangeOf(size_t column, bool new_key) const {
    const std::optional<size_t> field = shape_.columns[column].copy_of;
    const bool unchanged = sqlite3_value_nochange(values_[column]) != 0;
    const bool follows_key =
        field && new_key && !IsNull(*field) && (unchanged || (!old_key_ && IsNull(column)));
    if (unchanged && !follows_key) return std::nullopt;
    const size_t source = follows_key ? *field : column;
    if (IsNull(source)) return Change();
    std::optional<std::string> bytes = CellOf(shape_.columns[column].type, values_[source]);
    if (!bytes) return Misfit(column);
    return Change{std::move(bytes)};
  }

  const TableShape& shape_;
  Transaction& transaction_;
  const std::optional<std::string> old_key_;
  const Arguments values_;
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
      RowWriter(shape, transaction, std::move(old_key), arguments.subspan(2)).Write(replace);
  if (!status.ok()) transaction.RollbackTo(before).IgnoreError();
  return status;
}

}  // namespace widetable::internal::vtab
