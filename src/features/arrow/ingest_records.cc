// IngestArrow.

#include <algorithm>
#include <set>
#include <utility>

#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/aggregate.h"
#include "common/model/value_type.h"
#include "features/arrow/column_choice.h"
#include "features/arrow/record_load.h"
#include "widetable/arrow.h"
#include "widetable/limits.h"

namespace widetable {
namespace internal {
namespace {

// Maps the columns of an input to those of a table.
class RecordPlan {
 public:
  // `schema` is the table's, or empty. Everything that can be checked without a record is.
  static absl::StatusOr<RecordPlan> For(RecordInput& input, const RecordKeys& keys,
                                        TableSchema schema, const ArrowIngestOptions& options) {
    RecordPlan plan;
    if (options.time_column) {
      WT_ASSIGN_OR_RETURN(plan.time_,
                          input.Use(*options.time_column, ValueType::kTime, "the cells' time"));
      plan.keeps_versions_ = !keys.Holds(*plan.time_);
    }
    std::optional<std::string> family = options.family;
    if (!family && schema.families.size() == 1) family = schema.families[0].name;
    if (family && schema.FindFamily(*family) == nullptr) {
      plan.new_family_ = family;
      schema.families.push_back({.name = *family});
    }
    std::set<ColumnName> taken;
    for (RecordInput::Column column = 0; column < input.names().size(); ++column) {
      if (keys.Holds(column)) continue;
      const std::string& name = input.names()[column];
      std::optional<ColumnName> target = SplitColumnName(schema, name);
      if (!target && !family) return InvalidArgument("column %s needs a family", Quote(name));
      if (!target) target = ColumnName{*family, name};
      if (!taken.insert(*target).second)
        return InvalidArgument("column %s is in the input under two names", Quote(name));
      WT_RETURN_IF_ERROR(plan.AddColumn(input, name, *std::move(target), schema));
    }
    if (!family && plan.columns_.empty()) return InvalidArgument("the rows need a family");
    // A mutation in this order is the quickest to pack.
    std::ranges::sort(plan.columns_, {}, &Target::name);
    plan.placeholder_ = plan.columns_.empty() ? ColumnName{*family, ""} : plan.columns_[0].name;
    return plan;
  }

  const std::optional<std::string>& new_family() const { return new_family_; }
  const std::vector<ColumnType>& new_types() const { return new_types_; }

  absl::Status Fill(RecordInput& input, RecordWrite& write) const {
    Mutation& mutation = write.mutation;
    std::optional<Timestamp> time;
    if (time_) {
      WT_ASSIGN_OR_RETURN(time, ReadCellTime(input, *time_));
      if (!time) return input.Locate(*time_, InvalidArgument("a record's time cannot be null"));
      *write.place = BigEndian(time->time_since_epoch().count()).bytes();
    }
    bool has_cell = false;
    for (const Target& column : columns_) {
      const std::optional<ColumnReader::Slot> slot = input.Find(column.source);
      const auto& [family, qualifier] = column.name;
      has_cell = has_cell || slot || keeps_versions_;
      if (!slot) {
        keeps_versions_ ? mutation.SetNull(family, qualifier, time)
                        : mutation.DeleteColumn(family, qualifier);
        continue;
      }
      const absl::StatusOr<std::string_view> value =
          input.reader(column.source).Stored(*slot, column.type);
      if (!value.ok()) return input.Locate(column.source, value.status());
      if (value->size() > kMaxValueBytes)
        return input.Locate(column.source, InvalidArgument("it is larger than kMaxValueBytes"));
      if (*value == kNullValue)
        return input.Locate(column.source, InvalidArgument("its bytes are those of kNullValue"));
      mutation.Set(family, qualifier, *value, time);
    }
    // A row without a cell would not exist.
    if (!has_cell) mutation.SetNull(placeholder_.family, placeholder_.qualifier, time);
    return absl::OkStatus();
  }

 private:
  struct Target {
    RecordInput::Column source = 0;
    ColumnName name;
    ValueType type = ValueType::kBytes;
  };

  absl::Status AddColumn(RecordInput& input, std::string_view name, ColumnName target,
                         const TableSchema& schema) {
    const Family& family = *schema.FindFamily(target.family);
    if (family.aggregation != Aggregation::kNone) {
      return InvalidArgument("column %s: family %s is an aggregate, so ingest it as cells",
                             Quote(name), Quote(family.name));
    }
    // A column that has been all null so far is noted as bytes, which commits it to nothing.
    const ColumnType* stored = FindType(schema.types, target.family, target.qualifier);
    if (stored != nullptr && stored->noted && stored->type == ValueType::kBytes) stored = nullptr;
    WT_ASSIGN_OR_RETURN(
        const RecordInput::Column source,
        input.Use(name, stored != nullptr ? std::optional(stored->type) : std::nullopt,
                  "the table's column"));
    const std::optional<ValueType> given = input.reader(source).type();
    const ValueType type = stored != nullptr ? stored->type : given.value_or(ValueType::kBytes);
    if (stored == nullptr || !stored->qualifier) {
      new_types_.push_back(
          {target.family, target.qualifier, type, stored != nullptr ? stored->noted : !given});
    }
    columns_.push_back({source, std::move(target), type});
    return absl::OkStatus();
  }

  std::vector<Target> columns_;
  std::optional<RecordInput::Column> time_;
  // Whether a row holds records of several times, so that a null must not delete the others.
  bool keeps_versions_ = false;
  ColumnName placeholder_;  // Gets a null if the record would leave no other cell.
  std::optional<std::string> new_family_;
  std::vector<ColumnType> new_types_;
};

absl::StatusOr<Table> LoadTypedRecords(const Database& database, std::string_view name,
                                       ArrowStream records, const ArrowIngestOptions& options) {
  absl::StatusOr<Table> table = database.OpenTable(name);
  if (!table.ok() && !absl::IsNotFound(table.status())) return table;
  TableSchema schema;
  if (table.ok()) {
    WT_ASSIGN_OR_RETURN(schema, table->GetSchema());
  }
  if (options.key_format && schema.key_format && options.key_format != schema.key_format) {
    return FailedPrecondition("table %s has the key format %s, not %s", Quote(name),
                              QuotePath(*schema.key_format), QuotePath(*options.key_format));
  }
  const std::optional<std::string>& key_format =
      options.key_format ? options.key_format : schema.key_format;
  WT_ASSIGN_OR_RETURN(RecordInput input, RecordInput::Open(std::move(records)));
  WT_ASSIGN_OR_RETURN(RecordKeys keys, RecordKeys::For(input, key_format));
  WT_ASSIGN_OR_RETURN(const RecordPlan plan, RecordPlan::For(input, keys, schema, options));

  // EnsureTable refuses a type or a key format that another writer has stored meanwhile.
  TableSchema wanted = {.families = schema.families, .granularity = schema.granularity};
  if (plan.new_family()) {
    wanted.families.push_back({.name = *plan.new_family()});
    table = database.EnsureTable(name, wanted);
  }
  if (!table.ok()) return table;
  wanted.key_format = key_format;
  wanted.types = plan.new_types();
  WT_RETURN_IF_ERROR(LoadRecords(
      *table, input, keys, [&](RecordWrite& write) { return plan.Fill(input, write); },
      [&] { return database.EnsureTable(name, wanted).status(); }, options.allow_repeats,
      options.on_progress));
  return table;
}

}  // namespace
}  // namespace internal

absl::StatusOr<Table> IngestArrow(const Database& database, std::string_view table,
                                  ArrowStream records, const ArrowIngestOptions& options) {
  return internal::CatchOutOfMemory(
      [&] { return internal::LoadTypedRecords(database, table, std::move(records), options); });
}

}  // namespace widetable
