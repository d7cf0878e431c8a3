#include "tools/sql/rows_table.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "common/key_templates/key_coding.h"
#include "common/model/entry.h"
#include "tools/sql/key_search.h"
#include "tools/sql/merged_rows.h"
#include "tools/sql/plan.h"
#include "tools/sql/row_writer.h"
#include "tools/sql/table_shape.h"
#include "tools/sql/values.h"

namespace widetable::internal::vtab {
namespace {

// Marks the cell that only shows that a row exists.
constexpr std::string_view kPresence = "row";

struct PreparedPlan {
  Plan plan;
  Filter filter;
};

// A row whose used columns are all NULL must still be found.
Filter FilterFor(const TableShape& shape, const Plan& plan) {
  std::vector<ColumnName> used;
  for (size_t i = shape.fields() + 1; i < shape.columns.size(); ++i) {
    if (plan.Uses(i)) used.push_back(shape.columns[i].cell);
  }
  if (shape.has_small_rows) return Filter::Latest(1);
  if (used.empty()) return shape.any_cell;
  const Filter filter =
      Filter::Interleave({Filter::Chain({Filter::Columns(std::move(used)), Filter::Latest(1)}),
                          Filter::Chain({shape.any_cell, Filter::Label(kPresence)})});
  // The names may be too long for a filter.
  return filter.status().ok() ? filter : Filter::Latest(1);
}

class RowsCursor final : public Cursor {
 public:
  RowsCursor(Connection& connection, const TableShape& shape, const std::deque<PreparedPlan>& plans)
      : connection_(connection),
        shape_(shape),
        plans_(plans),
        positions_(shape.columns.size()),
        search_(shape),
        fields_(shape.fields()) {}

  absl::Status Start(int number, Arguments arguments) override {
    const auto& [plan, filter] = plans_[number];
    plan_ = &plan;
    row_ = nullptr;
    reader_.reset();
    merged_.reset();
    WT_RETURN_IF_ERROR(CheckTimes(shape_, plan, arguments));
    arguments = arguments.first(plan.terms.size());
    const size_t on_fields = plan.path == Plan::Path::kFields ? plan.terms.size() : 0;
    WT_RETURN_IF_ERROR(search_.Start(std::span(plan.terms).first(on_fields), arguments));
    WT_RETURN_IF_ERROR(plan.merges ? OpenBuckets(filter) : Open(filter, arguments));
    return Settle();
  }

  absl::Status Next() override {
    WT_RETURN_IF_ERROR(Advance());
    return Settle();
  }

  bool ended() const override { return row_ == nullptr; }

  void Return(sqlite3_context* context, int number) override {
    const SqlColumn& column = shape_.columns[number];
    if (column.kind == SqlColumn::Kind::kKey) return ReturnText(context, row_->key());
    if (column.kind == SqlColumn::Kind::kField) {
      if (HasFields()) ReturnField(context, fields_[number - 1]);
    } else if (sqlite3_vtab_nochange(context) == 0) {
      if (const Cell* cell = FindCell(column.cell, positions_[number]))
        ReturnCell(context, column.type, cell->value());
    }
  }

 private:
  // The functions that open go to the first row.
  absl::Status Open(const Filter& filter, Arguments arguments) {
    switch (plan_->path) {
      case Plan::Path::kScan:
        break;
      case Plan::Path::kKeys:
        return OpenRows(RowsByKey(plan_->terms, arguments), filter);
      case Plan::Path::kFields: {
        const std::optional<std::string> key = search_.WholeKey();
        return key ? OpenRow(*key, filter) : OpenRows(search_.Rows(), filter);
      }
      case Plan::Path::kIndex:
        return OpenIndex(arguments.front(), filter);
    }
    return OpenRows(RowRange::All(), filter);
  }

  absl::Status OpenRow(std::string_view key, const Filter& filter) {
    WT_ASSIGN_OR_RETURN(single_, connection_.ReadRow(shape_.table, key, filter));
    if (!single_.empty()) row_ = &single_;
    return absl::OkStatus();
  }

  absl::Status OpenRows(const RowSet& rows, const Filter& filter) {
    if (rows.ranges().empty() && rows.keys().size() <= 1)
      return rows.keys().empty() ? absl::OkStatus() : OpenRow(rows.keys().front(), filter);
    WT_ASSIGN_OR_RETURN(reader_, Read(rows, filter));
    return Load(reader_->begin());
  }

  absl::Status OpenIndex(sqlite3_value* operand, const Filter& filter) {
    const SqlColumn& column = shape_.columns[plan_->terms.front().column];
    const int given = sqlite3_value_type(operand);
    if (given == SQLITE_NULL) return absl::OkStatus();
    // Compared with a number, text may be taken for one, which has many spellings.
    const bool exact =
        given == SQLITE_TEXT || given == SQLITE_BLOB || column.type == ValueType::kInt64;
    const std::optional<std::string> value = exact ? CellOf(column.type, operand) : std::nullopt;
    if (!value || !column.index) return OpenRows(RowRange::All(), filter);
    WT_ASSIGN_OR_RETURN(reader_, connection_.Query(*column.index, *value, filter));
    absl::Status status = Load(reader_->begin());
    if (!absl::IsNotFound(status)) return status;
    // The index has been dropped.
    connection_.set_stale();
    reader_.reset();
    return OpenRows(RowRange::All(), filter);
  }

  absl::Status OpenBuckets(const Filter& filter) {
    WT_ASSIGN_OR_RETURN(const FieldSearch::Buckets buckets, search_.SplitBySalt());
    merged_.emplace(buckets.end_of_salt, plan_->reversed);
    for (const RowRange& range : buckets.ranges) {
      WT_ASSIGN_OR_RETURN(RowReader reader, Read(range, filter));
      merged_->Add(std::move(reader));
    }
    if (plan_->ordered_by_fields) WT_RETURN_IF_ERROR(CheckNothingOutside(buckets.ranges));
    return Advance();
  }

  // A key outside every bucket is of another format, and must not be left out in silence.
  absl::Status CheckNothingOutside(std::span<const RowRange> buckets) {
    RowSet gaps;
    std::string start;
    for (const RowRange& bucket : buckets) {
      if (start < bucket.start()) gaps.AddRange(RowRange::RightOpen(start, bucket.start()));
      start = *bucket.end();
    }
    gaps.AddRange(RowRange::StartingAt(start));
    WT_ASSIGN_OR_RETURN(RowReader strays, Read(gaps, shape_.any_cell));
    const RowReader::Iterator first = strays.begin();
    if (first == RowReader::end()) return absl::OkStatus();
    return first->ok() ? OutOfOrder((*first)->key()) : first->status();
  }

  absl::StatusOr<RowReader> Read(const RowSet& rows, const Filter& filter) {
    return connection_.ReadRows(shape_.table, rows,
                                {.filter = filter, .reversed = plan_->reversed});
  }

  absl::Status Advance() {
    row_ = nullptr;
    if (reader_) return Load(++reader_->begin());
    if (merged_) {
      WT_ASSIGN_OR_RETURN(row_, merged_->Next());
    }
    return absl::OkStatus();
  }

  absl::Status Load(const RowReader::Iterator& current) {
    if (current == RowReader::end()) return absl::OkStatus();
    if (!current->ok()) return current->status();
    row_ = &**current;
    return absl::OkStatus();
  }

  // Moves on from the current row until one is wanted.
  absl::Status Settle() {
    while (row_ != nullptr) {
      has_fields_.reset();
      if (plan_->ordered_by_fields && !HasFields()) return OutOfOrder(row_->key());
      if (!search_.has_checks() || (HasFields() && search_.Accepts(fields_))) break;
      WT_RETURN_IF_ERROR(Advance());
    }
    return absl::OkStatus();
  }

  static absl::Status OutOfOrder(std::string_view key) {
    return FailedPrecondition(
        "the key %s is not of the table's key format, so the keys are not in the order of its "
        "fields; write a + before the first field in ORDER BY or GROUP BY",
        Quote(key));
  }

  // Whether the current key is of the table's format. If so, fields_ are its own.
  bool HasFields() {
    if (!has_fields_) has_fields_ = ReadKey(*shape_.key, row_->key(), fields_);
    return *has_fields_;
  }

  // Rows are mostly alike, so `position`, where the column last was, is tried first.
  const Cell* FindCell(const ColumnName& name, size_t& position) const {
    const std::span<const Cell> cells = row_->cells();
    if (position < cells.size() && CompareNames(cells[position].qualifier(), name.qualifier) == 0 &&
        CompareNames(cells[position].family(), name.family) == 0 &&
        cells[position].label().empty()) {
      return &cells[position];
    }
    for (const Cell& cell : row_->Versions(name.family, name.qualifier)) {
      if (!cell.label().empty()) continue;
      position = &cell - cells.data();
      return &cell;
    }
    return nullptr;
  }

  Connection& connection_;
  const TableShape& shape_;
  const std::deque<PreparedPlan>& plans_;
  std::vector<size_t> positions_;
  const Plan* plan_ = nullptr;
  FieldSearch search_;
  // The current row is in one of the three.
  std::optional<RowReader> reader_;
  std::optional<MergedRows> merged_;
  Row single_;
  const Row* row_ = nullptr;
  std::optional<bool> has_fields_;
  std::vector<KeyValue> fields_;
};

class RowsTable final : public VirtualTable {
 public:
  RowsTable(std::shared_ptr<Connection> shared, TableShape shape)
      : VirtualTable(std::move(shared)), shape_(std::move(shape)) {}

  std::string Declaration() const override { return shape_.Declaration(); }

  absl::Status CheckDeclaration() const override {
    absl::StatusOr<TableSchema> schema = shape_.table.GetSchema();
    // Another table may have taken its name.
    if (absl::IsNotFound(schema.status())) connection().set_stale();
    WT_ASSIGN_OR_RETURN(const TableSchema now, std::move(schema));
    const auto retyped = [&now](const SqlColumn& column) {
      return column.kind == SqlColumn::Kind::kCell &&
             column.type != now.TypeOf(column.cell.family, column.cell.qualifier);
    };
    if (now.key_format == shape_.schema.key_format && std::ranges::none_of(shape_.columns, retyped))
      return absl::OkStatus();
    connection().set_stale();
    return FailedPrecondition(
        "the types or the key format of table %s have changed; start the transaction, or open the "
        "connection, again",
        Quote(shape_.table.name()));
  }

  bool ChoosePlan(sqlite3_index_info& info) override {
    const Plan plan = MakePlan(shape_, info);
    auto known = numbers_.find(plan);
    if (known == numbers_.end()) {
      plans_.push_back({plan, FilterFor(shape_, plan)});
      known = numbers_.emplace(plan, static_cast<int>(plans_.size() - 1)).first;
    }
    info.idxNum = known->second;
    return true;
  }

  std::unique_ptr<Cursor> Open() override {
    return std::make_unique<RowsCursor>(connection(), shape_, plans_);
  }

  absl::Status PrepareToWrite() override { return shape_.RefreshIndexes(connection().database()); }

  absl::Status Update(Arguments arguments, bool replace) override {
    WT_RETURN_IF_ERROR(connection().Begin());
    return WriteRow(shape_, *connection().transaction(), arguments, replace);
  }

 private:
  TableShape shape_;
  std::deque<PreparedPlan> plans_;
  std::map<Plan, int> numbers_;  // Positions in plans_.
};

}  // namespace

absl::StatusOr<std::unique_ptr<VirtualTable>> MakeRowsTable(std::shared_ptr<Connection> connection,
                                                            std::string_view name) {
  WT_ASSIGN_OR_RETURN(TableShape shape, TableShape::Of(connection->database(), name));
  return std::make_unique<RowsTable>(std::move(connection), std::move(shape));
}

}  // namespace widetable::internal::vtab
