#include <mutex>
#include <string>

#include "python/native/bindings.h"
#include "python/native/handles.h"
#include "python/native/values.h"

namespace widetable::python {
namespace {

struct ChangeCursor {
  // Absent at the end.
  absl::StatusOr<std::optional<ChangeRecord>> Next() {
    const std::scoped_lock lock(*mutex);
    auto record = reader.begin();
    // A failure is the last element, and stays the current one.
    if (std::exchange(started, true) && record != ChangeReader::end() && (*record).ok()) ++record;
    if (record == ChangeReader::end()) return std::optional<ChangeRecord>();
    if (!(*record).ok()) return (*record).status();
    return std::optional(**record);
  }

  ChangeReader reader;
  std::unique_ptr<std::mutex> mutex = std::make_unique<std::mutex>();
  bool started = false;
};

Handle<ChangeCursor> ReadChanges(const TableHandle& handle, bool oldest, std::optional<Micros> time,
                                 const std::optional<std::string>& token, const Bounds& rows,
                                 bool follow) {
  // Each heartbeat returns to Python, which then handles its signals.
  ChangeOptions options = {.start = oldest ? ChangeStart::kOldest : ChangeStart::kNow,
                           .rows = RangeOf(rows),
                           .follow = follow,
                           .heartbeat_interval = std::chrono::milliseconds(100)};
  if (time) options.start = TimeOf(*time);
  if (token) options.start = Check(ChangeToken::Parse(*token));
  const Table& table = handle.get().table;
  return Handle<ChangeCursor>({WithoutGil([&] { return table.ReadChanges(options); })});
}

py::object DatetimeOrNone(std::optional<Timestamp> time) {
  return time ? DatetimeOf(*time) : py::none();
}

py::list ListOperations(const Mutation& mutation, const TableSchema& schema) {
  py::list operations;
  for (const RowOperation& operation : mutation.operations()) {
    using Kind = RowOperation::Kind;
    py::object column = ColumnStr(operation.family, operation.qualifier);
    if (operation.kind == Kind::kDeleteFamily) column = NameToStr(operation.family);
    if (operation.kind == Kind::kDeleteRow) column = py::none();
    py::object value = py::none();
    if (operation.kind == Kind::kSet || operation.kind == Kind::kAddToCell)
      value = ValueOf(schema, operation.family, operation.qualifier, operation.value);
    operations.append(py::make_tuple(
        static_cast<int>(operation.kind), column, value, DatetimeOrNone(operation.timestamp),
        DatetimeOrNone(operation.range.start), DatetimeOrNone(operation.range.end)));
  }
  return operations;
}

py::object NextChange(const Handle<ChangeCursor>& handle, const TableHandle& table) {
  ChangeCursor& cursor = handle.get();
  const std::optional<ChangeRecord> record = Call([&] { return cursor.Next(); });
  if (!record) return py::none();
  py::object key = py::none();
  py::object end = py::none();
  py::list operations;
  if (record->kind == ChangeRecord::Kind::kMutation) {
    key = BytesOf(record->key);
    operations = ListOperations(record->mutation, *table.get().Schema());
  } else if (record->kind == ChangeRecord::Kind::kDropRows) {
    key = BytesOf(record->rows.start());
    if (record->rows.end()) end = BytesOf(*record->rows.end());
  }
  return py::make_tuple(static_cast<int>(record->kind), DatetimeOf(record->time),
                        record->token.ToString(), key, end, operations, record->commit,
                        record->ends_commit);
}

}  // namespace

void BindChanges(py::module_& module) {
  py::class_<Handle<ChangeCursor>>(module, "ChangeCursor")
      .def(py::init(&ReadChanges))
      .def("next", NextChange);
}

}  // namespace widetable::python
