#include <string>
#include <tuple>
#include <vector>

#include "python/native/bindings.h"
#include "python/native/capsules.h"
#include "python/native/handles.h"
#include "python/native/values.h"

namespace widetable::python {
namespace {

// The number of a RowOperation::Kind, the family, the qualifier, the value, and two times.
using PackedOperation = std::tuple<int, std::string, std::string, std::string,
                                   std::optional<Micros>, std::optional<Micros>>;
using PackedMutation = std::vector<PackedOperation>;

Mutation UnpackMutation(const PackedMutation& operations) {
  Mutation mutation;
  for (const auto& [number, family, qualifier, value, time, end] : operations) {
    using Kind = RowOperation::Kind;
    const auto kind = static_cast<Kind>(number);
    if (kind == Kind::kSet) mutation.Set(family, qualifier, value, TimeOf(time));
    if (kind == Kind::kAddToCell)
      mutation.MergeToCell(family, qualifier, value, TimeOf(time.value()));
    if (kind == Kind::kDeleteColumn)
      mutation.DeleteColumn(family, qualifier, {TimeOf(time), TimeOf(end)});
    if (kind == Kind::kDeleteFamily) mutation.DeleteFamily(family);
    if (kind == Kind::kDeleteRow) mutation.DeleteRow();
  }
  return mutation;
}

// Calls `plain` with the table, or `in_transaction` with its transaction and the table.
template <class Plain, class InTransaction>
auto CallOnRows(const TableState& self, const Plain& plain, const InTransaction& in_transaction) {
  return Call([&]() -> decltype(plain(self.table)) {
    if (self.transaction == nullptr) return plain(self.table);
    const std::scoped_lock lock(self.transaction->mutex);
    if (self.transaction->open == nullptr) return SharedTransaction::Ended();
    return in_transaction(*self.transaction->open, self.table);
  });
}

py::object RowOrNone(Row row, std::shared_ptr<const TableSchema> schema) {
  return row.empty() ? py::none() : py::cast(TypedRow{std::move(row), std::move(schema)});
}

py::list RowList(std::vector<Row> rows, const std::shared_ptr<const TableSchema>& schema) {
  py::list list;
  for (Row& row : rows) list.append(RowOrNone(std::move(row), schema));
  return list;
}

ReadOptions OptionsFor(const py::handle& filter) {
  return {.filter = filter.is_none() ? Filter() : filter.cast<Filter>()};
}

py::object ReadOneRow(const TableHandle& handle, std::string_view key, py::handle filter) {
  TableState& self = handle.get();
  const ReadOptions options = OptionsFor(filter);
  Row row = CallOnRows(
      self, [&](const Table& table) { return table.ReadRow(key, options); },
      [&](Transaction& txn, const Table& table) { return txn.ReadRow(table, key, options); });
  return RowOrNone(std::move(row), self.Schema());
}

py::list ReadManyRows(const TableHandle& handle, const std::vector<std::string>& keys,
                      py::handle filter) {
  TableState& self = handle.get();
  const ReadOptions options = OptionsFor(filter);
  std::vector<Row> rows = CallOnRows(
      self, [&](const Table& table) { return table.ReadMany(keys, options); },
      [&](Transaction& txn, const Table& table) { return txn.ReadMany(table, keys, options); });
  return RowList(std::move(rows), self.Schema());
}

// Returns the index and the exception of each entry that failed.
py::list ApplyEntries(const TableHandle& handle,
                      const std::vector<std::pair<std::string, PackedMutation>>& packed,
                      bool sync) {
  std::vector<RowMutation> entries;
  entries.reserve(packed.size());
  for (const auto& [key, operations] : packed) entries.push_back({key, UnpackMutation(operations)});
  using Statuses = absl::StatusOr<std::vector<absl::Status>>;
  const std::vector<absl::Status> statuses = CallOnRows(
      handle.get(),
      [&](const Table& table) -> Statuses { return table.BulkApply(entries, {sync}); },
      [&](Transaction& txn, const Table& table) { return txn.BulkApply(table, entries); });
  py::list failures;
  for (std::size_t i = 0; i < statuses.size(); ++i) {
    if (!statuses[i].ok()) failures.append(py::make_tuple(i, ExceptionFor(statuses[i])));
  }
  return failures;
}

void ApplyOne(const TableHandle& handle, std::string_view key, const PackedMutation& packed,
              bool sync) {
  const Mutation mutation = UnpackMutation(packed);
  CallOnRows(
      handle.get(), [&](const Table& table) { return table.Apply(key, mutation, {sync}); },
      [&](Transaction& txn, const Table& table) { return txn.Apply(table, key, mutation); });
}

bool CheckAndMutateRow(const TableHandle& handle, std::string_view key, const Filter& predicate,
                       const PackedMutation& if_true, const PackedMutation& if_false, bool sync) {
  const Branches branches = {UnpackMutation(if_true), UnpackMutation(if_false)};
  return CallOnRows(
      handle.get(),
      [&](const Table& table) { return table.CheckAndMutate(key, predicate, branches, {sync}); },
      [&](Transaction& txn, const Table& table) {
        return txn.CheckAndMutate(table, key, predicate, branches);
      });
}

std::int64_t IncrementCell(const TableHandle& handle, std::string_view key, std::string_view family,
                           std::string_view qualifier, std::int64_t amount, bool sync) {
  return CallOnRows(
      handle.get(),
      [&](const Table& table) { return table.Increment(key, family, qualifier, amount, {sync}); },
      [&](Transaction& txn, const Table& table) {
        return txn.Increment(table, key, family, qualifier, amount);
      });
}

void DropRowRange(const TableHandle& handle, const Bounds& bounds, bool sync) {
  const RowRange range = RangeOf(bounds);
  CallOnRows(
      handle.get(), [&](const Table& table) { return table.DropRows(range, {sync}); },
      [&](Transaction& txn, const Table& table) { return txn.DropRows(table, range); });
}

struct Selection {
  RowSet rows;
  ScanOptions options;
};

Selection MakeSelection(const std::vector<std::string>& keys, const std::vector<Bounds>& ranges,
                        py::handle filter, std::optional<std::size_t> limit, bool reversed) {
  Selection selection = {
      RowSet::Keys(keys),
      {.filter = OptionsFor(filter).filter, .limit = limit, .reversed = reversed}};
  for (const Bounds& bounds : ranges) {
    Check(RangeOf(bounds).status());
    selection.rows.AddRange(RangeOf(bounds));
  }
  return selection;
}

// Only a generator calls it, so one thread at a time does.
struct RowCursor {
  RowCursor(RowReader rows, std::stop_source source, std::shared_ptr<SharedTransaction> shared)
      : reader(std::move(rows)), stop(std::move(source)), transaction(std::move(shared)) {}
  RowCursor(RowCursor&&) noexcept = default;
  ~RowCursor() {
    const std::unique_lock lock = Lock();
    reader.reset();
  }

  std::unique_lock<std::mutex> Lock() const {
    return transaction != nullptr ? std::unique_lock(transaction->mutex)
                                  : std::unique_lock<std::mutex>();
  }

  // The rows before a failure are returned first. The reader stays at the failure.
  absl::StatusOr<std::vector<Row>> NextRows() {
    constexpr std::size_t kMostRows = 1024;
    constexpr std::size_t kMostBytes = std::size_t{4} << 20;
    const std::unique_lock lock = Lock();
    if (transaction != nullptr && transaction->open == nullptr) return SharedTransaction::Ended();
    std::vector<Row> rows;
    std::size_t bytes = 0;
    for (auto row = reader->begin();
         row != RowReader::end() && rows.size() < batch_rows && bytes < kMostBytes; ++row) {
      if (!(*row).ok() && rows.empty()) return (*row).status();
      if (!(*row).ok()) break;
      for (const Cell& cell : rows.emplace_back(**row).cells())
        bytes += sizeof(cell) + cell.qualifier().size() + cell.value().size();
    }
    batch_rows = std::min(4 * batch_rows, kMostRows);
    return rows;
  }

  std::optional<RowReader> reader;
  std::stop_source stop;
  std::shared_ptr<SharedTransaction> transaction;
  std::size_t batch_rows = 16;  // It starts small, for a loop that ends early.
};

Handle<RowCursor> OpenRowCursor(const TableHandle& handle, const Selection& selection) {
  const std::stop_source stop;
  ScanOptions options = selection.options;
  options.stop = stop.get_token();
  RowReader reader = CallOnRows(
      handle.get(),
      [&](const Table& table) -> absl::StatusOr<RowReader> {
        return table.ReadRows(selection.rows, options);
      },
      [&](Transaction& txn, const Table& table) {
        return txn.ReadRows(table, selection.rows, options);
      });
  return Handle<RowCursor>({std::move(reader), stop, handle.get().transaction});
}

py::list NextRowsOf(const Handle<RowCursor>& handle, const TableHandle& table) {
  RowCursor& cursor = handle.get();
  auto found = CallStoppable<std::vector<Row>>(cursor.stop, [&] { return cursor.NextRows(); });
  return RowList(std::move(found), table.get().Schema());
}

using ColumnList = std::optional<std::vector<std::string>>;

py::capsule ScanAsStream(const TableHandle& handle, const Selection& selection,
                         const ColumnList& columns, bool cells) {
  const Table& table = handle.get().table;
  std::stop_source stop;
  ArrowScanOptions options = {columns, selection.options};
  options.scan.stop = stop.get_token();
  const auto start = [&] {  // Finding the columns may take a scan.
    return cells ? ScanCellsToArrow(table, selection.rows, options.scan)
                 : ScanToArrow(table, selection.rows, options);
  };
  return ExportStream(CallStoppable<ArrowStream>(stop, start), stop);
}

py::capsule JoinAsStream(const TableHandle& handle, const py::capsule& capsule,
                         const std::string& time, const ColumnList& columns,
                         std::optional<Micros> max_age) {
  const Table& table = handle.get().table;
  std::stop_source stop;
  JoinAsOfOptions options = {.columns = columns, .stop = stop.get_token()};
  if (max_age) options.max_age.emplace(*max_age);
  ArrowStream labels = TakeStream(capsule);
  return ExportStream(CallStoppable<ArrowStream>(
                          stop, [&] { return JoinAsOf(table, std::move(labels), time, options); }),
                      std::nullopt);
}

void IngestCellStream(const TableHandle& handle, const py::capsule& capsule, bool allow_repeats) {
  const Table& table = handle.get().table;
  ArrowStream cells = TakeStream(capsule);
  Signals signals;
  const absl::Status status = WithoutGil([&] {
    return IngestArrowCells(
        table, std::move(cells),
        {allow_repeats, [&signals](std::uint64_t /*records*/) { return CheckSignals(signals); }});
  });
  signals.RaiseIfAny();
  Check(status);
}

py::tuple DescribeTable(const TableHandle& handle) {
  const std::shared_ptr<const TableSchema> schema = handle.get().Schema();
  py::dict families;
  for (const Family& family : schema->families)
    families[NameToStr(family.name)] = family.gc.ToString();
  py::dict types;
  for (const ColumnType& type : schema->types) {
    types[type.qualifier ? ColumnStr(type.family, *type.qualifier) : NameToStr(type.family)] =
        NameOf(type.type);
  }
  return py::make_tuple(families, types);
}

void AlterTable(const TableHandle& handle, const SchemaChange& change) {
  const Table& table = handle.get().table;
  const SchemaCache::Change changing;
  Call([&] { return table.Alter(change); });
}

}  // namespace

void BindTable(py::module_& module) {
  py::class_<Selection>(module, "Selection").def(py::init(&MakeSelection));
  py::class_<Handle<RowCursor>>(module, "RowCursor")
      .def(py::init(&OpenRowCursor))
      .def("next", NextRowsOf);
  py::class_<TableHandle>(module, "Table")
      .def("name", [](const TableHandle& self) { return NameToStr(self.get().table.name()); })
      .def("describe", DescribeTable)
      .def("key_format", [](const TableHandle& self) { return self.get().Schema()->key_format; })
      .def("type_of",
           [](const TableHandle& self, std::string_view family, std::string_view qualifier) {
             return NameOf(self.get().Schema()->TypeOf(family, qualifier));
           })
      .def("alter", AlterTable)
      .def("read_row", ReadOneRow)
      .def("read_many", ReadManyRows)
      .def("apply", ApplyOne)
      .def("bulk_apply", ApplyEntries)
      .def("check_and_mutate", CheckAndMutateRow)
      .def("increment", IncrementCell)
      .def("drop_rows", DropRowRange)
      .def("scan", ScanAsStream)
      .def("as_of", JoinAsStream)
      .def("ingest_cells", IngestCellStream)
      .def("change_token", [](const TableHandle& self) {
        const Table& table = self.get().table;
        return Call([&] { return table.CurrentChangeToken(); }).ToString();
      });
}

}  // namespace widetable::python
