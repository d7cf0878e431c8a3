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
      : connection_(connection), shape_(shape), plans_(plans), positions_(shape.columns.size()) {}

  absl::Status Start(int plan, Arguments arguments) override {
    const PreparedPlan& chosen = plans_[plan];
    ordered_by_fields_ = chosen.plan.ordered_by_fields;
    reader_.reset();
    row_ = nullptr;
    WT_RETURN_IF_ERROR(CheckTimes(shape_, chosen.plan, arguments));
    WT_RETURN_IF_ERROR(Open(chosen.plan, chosen.filter, arguments.first(chosen.plan.terms.size())));
    if (reader_) return Load(reader_->begin());
    return Enter(single_.empty() ? nullptr : &single_);
  }

  absl::Status Next() override {
    if (!reader_) return Enter(nullptr);
    RowReader::Iterator next = reader_->begin();
    return Load(++next);
  }

  bool ended() const override { return row_ == nullptr; }

  void Return(sqlite3_context* context, int number) override {
    const SqlColumn& column = shape_.columns[number];
    if (column.kind == SqlColumn::Kind::kKey) return ReturnText(context, row_->key());
    if (column.kind == SqlColumn::Kind::kField) {
      if (Fields().ok()) ReturnField(context, Fields()->find(column.field.name)->second);
    } else if (sqlite3_vtab_nochange(context) == 0) {
      if (const Cell* cell = FindCell(column.cell, positions_[number]))
        ReturnCell(context, column.type, cell->value());
    }
  }

 private:
  // Sets reader_, or else single_.
  absl::Status Open(const Plan& plan, const Filter& filter, Arguments arguments) {
    RowSet rows = RowRange::All();
    if (plan.path == Plan::Path::kKeys) rows = RowsByKey(plan.terms, arguments);
    if (plan.path == Plan::Path::kFields) {
      WT_ASSIGN_OR_RETURN(rows, RowsByFields(shape_, plan.terms, arguments));
    }
    if (plan.path == Plan::Path::kIndex) {
      const SqlColumn& column = shape_.columns[plan.terms.front().column];
      const int given = sqlite3_value_type(arguments.front());
      // Compared with a number, text may be taken for one, which has many spellings.
      const bool exact =
          given == SQLITE_TEXT || given == SQLITE_BLOB || column.type == ValueType::kInt64;
      if (given == SQLITE_NULL) {
        rows = RowSet();
      } else if (const auto value = exact ? CellOf(column.type, arguments.front()) : std::nullopt) {
        WT_ASSIGN_OR_RETURN(reader_, connection_.Query(*column.index, *value, filter));
        return absl::OkStatus();
      }
    }
    if (rows.ranges().empty()) {
      WT_ASSIGN_OR_RETURN(single_,
                          rows.keys().empty()
                              ? Row()
                              : connection_.ReadRow(shape_.table, rows.keys().front(), filter));
      if (rows.keys().size() <= 1) return absl::OkStatus();
    }
    WT_ASSIGN_OR_RETURN(
        reader_,
        connection_.ReadRows(shape_.table, rows, {.filter = filter, .reversed = plan.reversed}));
    return absl::OkStatus();
  }

  absl::Status Load(const RowReader::Iterator& current) {
    if (current == RowReader::end()) return Enter(nullptr);
    WT_RETURN_IF_ERROR(current->status());
    return Enter(&**current);
  }

  absl::Status Enter(const Row* row) {
    row_ = row;
    fields_.reset();
    if (row == nullptr || !ordered_by_fields_ || Fields().ok()) return absl::OkStatus();
    return FailedPrecondition(
        "the key %s is not of the table's key format, so the keys are not in the order of its "
        "fields; "
        "write a + before the first field in ORDER BY or GROUP BY",
        Quote(row->key()));
  }

  const absl::StatusOr<KeyValues>& Fields() {
    if (!fields_) fields_ = shape_.key_format->Parse(row_->key());
    return *fields_;
  }

  // Rows are mostly alike, so `position`, where the column last was, is tried first.
  const Cell* FindCell(const ColumnName& name, size_t& position) const {
    const std::span<const Cell> cells = row_->cells();
    if (position < cells.size() && cells[position].qualifier() == name.qualifier &&
        cells[position].family() == name.family && cells[position].label().empty()) {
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
  bool ordered_by_fields_ = false;
  std::optional<RowReader> reader_;
  Row single_;
  const Row* row_ = nullptr;
  std::optional<absl::StatusOr<KeyValues>> fields_;
};

class RowsTable final : public VirtualTable {
 public:
  RowsTable(std::shared_ptr<Connection> shared, TableShape shape)
      : VirtualTable(std::move(shared)), shape_(std::move(shape)) {}

  std::string Declaration() const override { return shape_.Declaration(); }

  absl::Status CheckDeclaration() const override {
    WT_ASSIGN_OR_RETURN(const TableSchema now, shape_.table.GetSchema());
    const auto retyped = [&now](const SqlColumn& column) {
      return column.kind == SqlColumn::Kind::kCell &&
             column.type != now.TypeOf(column.cell.family, column.cell.qualifier);
    };
    if (now.key_format == shape_.schema.key_format && std::ranges::none_of(shape_.columns, retyped))
      return absl::OkStatus();
    return FailedPrecondition(
        "the types or the key format of table %s have changed; open a new session or connection",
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

  absl::Status Update(Arguments arguments, bool replace) override {
    WT_RETURN_IF_ERROR(connection().Begin());
    return WriteRow(shape_, *connection().transaction(), arguments, replace);
  }

 private:
  const TableShape shape_;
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
