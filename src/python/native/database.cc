#include <exception>
#include <string>
#include <variant>
#include <vector>

#include "python/native/bindings.h"
#include "python/native/capsules.h"
#include "python/native/handles.h"
#include "widetable/remote.h"
#include "widetable/sql.h"

namespace widetable::python {
namespace {

struct DatabaseState {
  Database database;
  bool remote = false;
};
struct SnapshotState {
  Snapshot snapshot;
  bool remote = false;
};
using DatabaseHandle = Handle<DatabaseState>;
using TransactionHandle = Handle<std::shared_ptr<SharedTransaction>>;

// Calls `work` with the database, as Call does.
template <class Work>
auto CallOnDatabase(const DatabaseHandle& handle, const Work& work) {
  const Database& database = handle.get().database;
  return Call([&] { return work(database); });
}

// The same for work that returns a table. Even if it fails, it may have changed a schema.
template <class Work>
TableHandle MakeTableWith(const DatabaseHandle& handle, const Work& work) {
  const DatabaseState& self = handle.get();
  const SchemaCache::Change changing;
  Signals signals;
  absl::StatusOr<Table> table = WithoutGil([&] { return work(self.database, signals); });
  signals.RaiseIfAny();
  return TableHandle({Check(std::move(table)), SchemaCache(self.remote)});
}

DatabaseHandle OpenEmbedded(const std::string& directory, bool read_only, bool create,
                            std::optional<std::size_t> memory_budget) {
  Options options = {.create_if_missing = create, .read_only = read_only};
  if (memory_budget) options.memory_budget = *memory_budget;
  return DatabaseHandle({Call([&] { return Database::Open(directory, options); })});
}

DatabaseHandle OpenRemote([[maybe_unused]] const std::string& url, std::int64_t timeout_millis,
                          const std::string& token, const std::string& ca_certificates) {
  const remote::ConnectOptions options = {.timeout = std::chrono::milliseconds(timeout_millis),
                                          .token = token,
                                          .ca_certificates = ca_certificates};
#ifdef WIDETABLE_HAS_GRPC
  return DatabaseHandle({Call([&] { return remote::Connect(url, options); }), true});
#else
  Raise(absl::UnimplementedError("this module was built without gRPC, which connect needs"));
#endif
}

TableHandle CreateNewTable(const DatabaseHandle& handle, std::string_view name,
                           const std::vector<Family>& families,
                           const std::optional<std::string>& key_format,
                           const std::vector<ColumnType>& types, std::optional<Micros> retention,
                           bool exist_ok) {
  TableSchema schema = {.families = families, .key_format = key_format, .types = types};
  if (retention) schema.change_stream = ChangeStream{std::chrono::microseconds(*retention)};
  return MakeTableWith(handle, [&](const Database& database, Signals& /*signals*/) {
    return exist_ok ? database.EnsureTable(name, schema) : database.CreateTable(name, schema);
  });
}

TableHandle IngestStream(const DatabaseHandle& handle, std::string_view name,
                         const py::capsule& capsule, const std::optional<std::string>& key_format,
                         const std::optional<std::string>& family,
                         const std::optional<std::string>& time, bool allow_repeats) {
  ArrowStream records = TakeStream(capsule);
  return MakeTableWith(handle, [&](const Database& database, Signals& signals) {
    return IngestArrow(database, name, std::move(records),
                       {key_format, family, time, allow_repeats,
                        [&signals](std::uint64_t /*records*/) { return CheckSignals(signals); }});
  });
}

TransactionHandle BeginShared(const DatabaseHandle& handle) {
  auto shared = std::make_shared<SharedTransaction>();
  shared->open = &shared->owned.emplace(
      CallOnDatabase(handle, [](const Database& database) { return database.BeginTransaction(); }));
  return TransactionHandle(std::move(shared));
}

void EndShared(const TransactionHandle& handle, bool commit, bool sync) {
  SharedTransaction& shared = *handle.get();
  Call([&] {
    const std::scoped_lock lock(shared.mutex);
    Transaction* const transaction = std::exchange(shared.open, nullptr);
    if (commit)
      return transaction != nullptr ? transaction->Commit({sync}) : SharedTransaction::Ended();
    if (transaction != nullptr) transaction->Rollback();
    return absl::OkStatus();
  });
}

// `attempt` raises nothing, and returns the status code that it ends with.
void RunShared(const DatabaseHandle& handle, const py::function& attempt, bool sync,
               std::optional<std::int64_t> timeout_millis) {
  const Database& database = handle.get().database;
  TransactionOptions options = {.sync = sync, .timeout = std::nullopt};
  if (timeout_millis) options.timeout.emplace(*timeout_millis);
  std::exception_ptr failure;
  const absl::Status status = WithoutGil([&] {
    // The lock is held from the end of an attempt through its commit, because another thread may be
    // destroying one of its readers.
    std::shared_ptr<SharedTransaction> shared;
    std::unique_lock<std::mutex> lock;
    const auto run = [&](Transaction& transaction) {
      lock = {};
      shared = std::make_shared<SharedTransaction>();
      shared->open = &transaction;
      auto code = absl::StatusCode::kCancelled;
      try {
        const GilHeld gil;
        code = static_cast<absl::StatusCode>(attempt(TransactionHandle(shared)).cast<int>());
      } catch (const std::exception&) {
        failure = std::current_exception();
      }
      lock = std::unique_lock(shared->mutex);
      shared->open = nullptr;
      return absl::Status(code, "the transaction's function failed");
    };
    return database.RunTransaction(run, options);
  });
  if (failure) std::rethrow_exception(failure);
  Check(status);
}

#ifdef WIDETABLE_HAS_SQL
sql::Value ToSqlValue(py::handle value) {
  if (value.is_none()) return {};
  if (py::isinstance<py::bytes>(value)) return sql::Blob{value.cast<std::string>()};
  if (py::isinstance<py::str>(value)) return value.cast<std::string>();
  if (py::isinstance<py::float_>(value)) return value.cast<double>();
  return value.cast<std::int64_t>();
}

py::object FromSqlValue(const sql::Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return py::int_(*integer);
  if (const auto* real = std::get_if<double>(&value)) return py::float_(*real);
  if (const auto* text = std::get_if<std::string>(&value)) return NameToStr(*text);
  if (const auto* blob = std::get_if<sql::Blob>(&value)) return BytesOf(blob->bytes);
  return py::none();
}

py::tuple RunSql(const DatabaseHandle& handle, std::string_view text, const py::list& arguments) {
  const Database& database = handle.get().database;
  std::vector<sql::Value> parameters;
  for (const py::handle value : arguments) parameters.push_back(ToSqlValue(value));
  Signals signals;
  absl::StatusOr<sql::Result> executed = WithoutGil([&]() -> absl::StatusOr<sql::Result> {
    absl::StatusOr<sql::Session> session = sql::Session::Open(database);
    if (!session.ok()) return session.status();
    absl::StatusOr<sql::Result> result = session->Execute(
        text, parameters, {.on_progress = [&signals] { return CheckSignals(signals); }});
    if (!result.ok() || !session->in_transaction()) return result;
    return absl::InvalidArgumentError("a BEGIN needs its COMMIT in the same call; it was undone");
  });
  signals.RaiseIfAny();
  const sql::Result result = Check(std::move(executed));
  py::list rows;
  for (const std::vector<sql::Value>& values : result.rows) {
    const py::tuple row(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) row[i] = FromSqlValue(values[i]);
    rows.append(row);
  }
  return py::make_tuple(result.columns, rows, result.rows_changed);
}
#else
py::tuple RunSql(const DatabaseHandle& /*handle*/, std::string_view /*text*/,
                 const py::list& /*arguments*/) {
  Raise(absl::UnimplementedError("this module was built without SQLite, which sql needs"));
}
#endif

}  // namespace

void BindDatabase(py::module_& module) {
  py::class_<Handle<SnapshotState>>(module, "Snapshot")
      .def("table", [](const Handle<SnapshotState>& handle, std::string_view name) {
        const SnapshotState& self = handle.get();
        return TableHandle(
            {Call([&] { return self.snapshot.OpenTable(name); }), SchemaCache(self.remote)});
      });

  py::class_<TransactionHandle>(module, "Transaction")
      .def("table",
           [](const TransactionHandle& self, const TableHandle& table) {
             return TableHandle({table.get().table, table.get().schema, self.get()});
           })
      .def("end", EndShared);

  py::class_<DatabaseHandle>(module, "Database")
      .def_static("open", OpenEmbedded)
      .def_static("connect", OpenRemote)
      .def("close",
           [](const DatabaseHandle& self) { CallOnDatabase(self, std::mem_fn(&Database::Close)); })
      .def("flush",
           [](const DatabaseHandle& self) { CallOnDatabase(self, std::mem_fn(&Database::Flush)); })
      .def("tables",
           [](const DatabaseHandle& self) {
             return CallOnDatabase(self, std::mem_fn(&Database::ListTables));
           })
      .def("table",
           [](const DatabaseHandle& self, std::string_view name) {
             return TableHandle(
                 {CallOnDatabase(self, [&](const Database& db) { return db.OpenTable(name); }),
                  SchemaCache(self.get().remote)});
           })
      .def("drop_table",
           [](const DatabaseHandle& self, std::string_view name) {
             CallOnDatabase(self, [&](const Database& db) { return db.DropTable(name); });
           })
      .def("snapshot",
           [](const DatabaseHandle& self) {
             return Handle<SnapshotState>(
                 {CallOnDatabase(self, std::mem_fn(&Database::TakeSnapshot)), self.get().remote});
           })
      .def("create_table", CreateNewTable)
      .def("ingest", IngestStream)
      .def("begin", BeginShared)
      .def("run_transaction", RunShared)
      .def("sql", RunSql);
}

}  // namespace widetable::python
