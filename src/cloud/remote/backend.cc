// The backend of remote::Connect.

#include "common/api/backend.h"

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/remote/client.h"
#include "cloud/remote/reads.h"
#include "cloud/remote/writes.h"
#include "cloud/wire/messages.h"
#include "cloud/wire/names.h"
#include "cloud/wire/schema.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/catalog_key.h"
#include "common/model/schema.h"
#include "widetable/remote.h"

namespace widetable::remote {
namespace {

using internal::CatalogKey;
using internal::Quote;
using internal::TableRole;
namespace admin = wire::admin;

// For the calls of the administration protocol that name a table.
template <class Response, class Request>
absl::StatusOr<Response> Administer(const TableRef& table, std::string_view method, Effect effect,
                                    Request request) {
  request.set_name(table.name);
  Response response;
  WT_RETURN_IF_ERROR(
      table.client->Unary(Rpc::Admin(method, "name", table.name), effect, request, response));
  return response;
}

absl::StatusOr<admin::Table> GetTable(const TableRef& table, admin::Table::View view) {
  admin::GetTableRequest request;
  request.set_view(view);
  return Administer<admin::Table>(table, "GetTable", Effect::kRead, std::move(request));
}

// The service acknowledges a write only once it is durable, so WriteOptions has nothing to add.
class RemoteTable final : public internal::TableBackend {
 public:
  RemoteTable(TableRef table, std::string_view name) : table_(std::move(table)), name_(name) {}

  std::string_view name() const override { return name_; }

  absl::Status Apply(std::string_view key, const Mutation& mutation,
                     const WriteOptions& /*options*/) override {
    return remote::Apply(table_, key, mutation);
  }

  std::vector<absl::Status> BulkApply(std::span<const RowMutation> entries,
                                      const WriteOptions& /*options*/) override {
    return remote::BulkApply(table_, entries);
  }

  absl::StatusOr<std::unique_ptr<internal::IngestBackend>> BeginIngest() override {
    return NotOnBigtable("BeginIngest");
  }

  absl::Status DropRows(const RowRange& range, const WriteOptions& /*options*/) override {
    admin::DropRowRangeRequest request;
    WT_RETURN_IF_ERROR(wire::ToWire(range, request));
    return Administer<admin::Empty>(table_, "DropRowRange", Effect::kSingleWrite,
                                    std::move(request))
        .status();
  }

  absl::StatusOr<bool> CheckAndMutate(std::string_view key, const Filter& predicate,
                                      const Branches& branches,
                                      const WriteOptions& /*options*/) override {
    return remote::CheckAndMutate(table_, key, predicate, branches);
  }

  absl::StatusOr<Row> ReadModifyWrite(std::string_view key, const RowUpdate& update,
                                      const WriteOptions& /*options*/) override {
    return remote::ReadModifyWrite(table_, key, update);
  }

  absl::StatusOr<Row> ReadRow(std::string_view key, const ReadOptions& options) override {
    return remote::ReadRow(table_, key, options.filter);
  }

  absl::StatusOr<std::vector<Row>> ReadMany(std::span<const std::string_view> keys,
                                            const ReadOptions& options) override {
    return remote::ReadMany(table_, keys, options.filter);
  }

  absl::StatusOr<std::unique_ptr<internal::RowStream>> ReadRows(
      const RowSet& rows, const ScanOptions& options) override {
    return remote::ReadRows(table_, rows, options);
  }

  absl::StatusOr<std::vector<KeySample>> SampleRowKeys(const SampleOptions& options) override {
    return remote::SampleRowKeys(table_, options);
  }

  absl::StatusOr<TableSchema> GetSchema() override {
    WT_ASSIGN_OR_RETURN(const admin::Table table, GetTable(table_, admin::Table::SCHEMA_VIEW));
    return wire::FromWire(table);
  }

  absl::Status Alter(const SchemaChange& change) override {
    if (change.steps().empty()) return GetTable(table_, admin::Table::NAME_ONLY).status();
    for (const SchemaChange::Step& step : change.steps()) {
      using Kind = SchemaChange::Step::Kind;
      // To the service, MaxVersions(0) and an empty Union are no mistakes, but other rules.
      if (step.kind == Kind::kAddFamily || step.kind == Kind::kSetGcRule) {
        WT_RETURN_IF_ERROR(internal::CheckedSchema({.families = {step.family}}).status());
      }
    }
    admin::ModifyColumnFamiliesRequest request;
    WT_RETURN_IF_ERROR(wire::ToWire(change, *request.mutable_modifications()));
    return Administer<admin::Table>(table_, "ModifyColumnFamilies", Effect::kSingleWrite,
                                    std::move(request))
        .status();
  }

  absl::StatusOr<std::unique_ptr<internal::RecordStream>> ReadChanges(
      const ChangeOptions& /*options*/) override {
    return NotOnBigtable("ReadChanges");
  }
  absl::StatusOr<ChangeToken> CurrentChangeToken() override {
    return NotOnBigtable("CurrentChangeToken");
  }
  absl::StatusOr<std::vector<TabletInfo>> ListTablets() override {
    return NotOnBigtable("ListTablets");
  }
  absl::StatusOr<std::vector<HotRow>> ListHotRows(const HotRowOptions& /*options*/) override {
    return NotOnBigtable("ListHotRows");
  }
  absl::Status Compact() override { return NotOnBigtable("Compact"); }

 private:
  const TableRef table_;
  const std::string name_;
};

// `schema` as the service would keep it: in milliseconds, and without what only the engine knows.
absl::StatusOr<TableSchema> ServiceSchema(const TableSchema& schema) {
  if (schema.change_stream) return NotOnBigtable("TableSchema::change_stream");
  WT_ASSIGN_OR_RETURN(TableSchema checked, internal::CheckedSchema(schema));
  checked.granularity = Granularity::kMilliseconds;
  for (Family& family : checked.families) family.storage = {};
  checked.key_format.reset();
  checked.types.clear();
  return checked;
}

class RemoteDatabase final : public internal::DatabaseBackend {
 public:
  explicit RemoteDatabase(std::shared_ptr<Client> client) : client_(std::move(client)) {}

  absl::StatusOr<Table> CreateTable(const CatalogKey& key, const TableSchema& schema) override {
    WT_ASSIGN_OR_RETURN(const std::string_view name, NameToCreate(key));
    WT_ASSIGN_OR_RETURN(const TableSchema wanted, ServiceSchema(schema));
    admin::CreateTableRequest request;
    wire::ToWire(wanted, request);
    request.set_parent(client_->instance());
    request.set_table_id(name.data(), name.size());
    admin::Table response;
    WT_RETURN_IF_ERROR(client_->Unary(Rpc::Admin("CreateTable", "parent", client_->instance()),
                                      Effect::kSingleWrite, request, response));
    return Handle(name);
  }

  absl::StatusOr<Table> EnsureTable(const CatalogKey& key, const TableSchema& schema) override {
    // Processes that start together race to make the same things. The losers look again.
    constexpr int kLooks = 5;
    WT_ASSIGN_OR_RETURN(const std::string_view name, NameToCreate(key));
    WT_ASSIGN_OR_RETURN(const TableSchema wanted, ServiceSchema(schema));
    for (int look = 1;; ++look) {
      absl::Status status = AddWhatIsMissing(name, wanted);
      if (status.ok()) return Handle(name);
      if (!absl::IsAlreadyExists(status) || look == kLooks) return status;
    }
  }

  absl::StatusOr<Table> OpenTable(const CatalogKey& key) override {
    WT_ASSIGN_OR_RETURN(const std::string_view name, NameToFind(key));
    WT_RETURN_IF_ERROR(GetTable(Ref(name), admin::Table::NAME_ONLY).status());
    return Handle(name);
  }

  absl::StatusOr<std::vector<std::string>> ListTables(
      TableRole role, std::optional<std::string_view> /*owner*/) override {
    if (role != TableRole::kUser) return std::vector<std::string>();
    admin::ListTablesRequest request;
    request.set_parent(client_->instance());
    request.set_view(admin::Table::NAME_ONLY);
    std::vector<std::string> names;
    do {
      admin::ListTablesResponse page;
      WT_RETURN_IF_ERROR(client_->Unary(Rpc::Admin("ListTables", "parent", client_->instance()),
                                        Effect::kRead, request, page));
      for (const admin::Table& table : page.tables()) {
        WT_ASSIGN_OR_RETURN(names.emplace_back(), wire::TableId(table.name()));
      }
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    std::ranges::sort(names);
    return names;
  }

  absl::Status DropTable(const CatalogKey& key) override {
    WT_ASSIGN_OR_RETURN(const std::string_view name, NameToFind(key));
    return Administer<admin::Empty>(Ref(name), "DeleteTable", Effect::kSingleWrite,
                                    admin::DeleteTableRequest())
        .status();
  }

  absl::StatusOr<Snapshot> TakeSnapshot() override { return NotOnBigtable("TakeSnapshot"); }
  absl::StatusOr<Transaction> BeginTransaction() override {
    return NotOnBigtable("BeginTransaction");
  }
  absl::Status RunTransaction(const std::function<absl::Status(Transaction&)>& /*function*/,
                              const TransactionOptions& /*options*/) override {
    return NotOnBigtable("RunTransaction");
  }
  absl::StatusOr<Table> CreateIndex(const CatalogKey& /*key*/,
                                    const internal::IndexedColumn& /*column*/) override {
    return NotOnBigtable("Index::Create");
  }
  absl::StatusOr<Statistics> GetStatistics() override { return NotOnBigtable("GetStatistics"); }
  absl::Status Flush() override { return NotOnBigtable("Flush"); }
  absl::Status WaitForCompaction() override { return NotOnBigtable("WaitForCompaction"); }

  absl::Status Close() override {
    client_->Close();
    return absl::OkStatus();
  }

 private:
  static absl::StatusOr<std::string_view> NameToCreate(const CatalogKey& key) {
    if (key.role != TableRole::kUser) return NotOnBigtable("A table of the library's own");
    WT_RETURN_IF_ERROR(internal::CheckTableName(key.name, key.role));
    return key.name;
  }

  // A name that no table can have must not reach a header, or pass for the path of something else.
  static absl::StatusOr<std::string_view> NameToFind(const CatalogKey& key) {
    if (NameToCreate(key).ok()) return key.name;
    return internal::NoSuchTable(key.name);
  }

  absl::Status AddWhatIsMissing(std::string_view name, const TableSchema& wanted) {
    const Table table = Handle(name);
    const absl::StatusOr<TableSchema> stored = table.GetSchema();
    if (absl::IsNotFound(stored.status())) return CreateTable({name}, wanted).status();
    WT_RETURN_IF_ERROR(stored.status());
    const absl::StatusOr<SchemaChange> additions = internal::MissingParts(*stored, wanted);
    if (!additions.ok()) return internal::Explain("table " + Quote(name), additions.status());
    return additions->steps().empty() ? absl::OkStatus() : table.Alter(*additions);
  }

  TableRef Ref(std::string_view name) const {
    return {client_, wire::TableName(client_->instance(), name)};
  }
  Table Handle(std::string_view name) const {
    return internal::Access::MakeHandle<Table>(std::make_shared<RemoteTable>(Ref(name), name));
  }

  const std::shared_ptr<Client> client_;
};

}  // namespace

absl::StatusOr<Database> Connect(std::string_view url, const ConnectOptions& options) {
  WT_ASSIGN_OR_RETURN(std::shared_ptr<Client> client, Client::Connect(url, options));
  return internal::Access::MakeHandle<Database>(
      std::make_shared<RemoteDatabase>(std::move(client)));
}

}  // namespace widetable::remote
