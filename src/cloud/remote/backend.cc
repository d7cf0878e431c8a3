// The backend of remote::Connect.

#include "common/api/backend.h"

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/remote/client.h"
#include "cloud/remote/remote_clusters.h"
#include "cloud/remote/remote_indexes.h"
#include "cloud/remote/remote_table.h"
#include "cloud/remote/sessions.h"
#include "cloud/wire/names.h"
#include "cloud/wire/native.h"
#include "cloud/wire/schema.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/catalog_key.h"
#include "common/model/schema.h"
#include "widetable/remote.h"

namespace widetable::remote {
namespace {

using internal::CatalogKey;
using internal::TableRole;

class RemoteDatabase final : public internal::DatabaseBackend {
 public:
  explicit RemoteDatabase(std::shared_ptr<Client> client)
      : client_(std::move(client)), indexes_(client_), clusters_(client_) {}

  absl::StatusOr<Table> CreateTable(const CatalogKey& key, const TableSchema& schema) override {
    WT_ASSIGN_OR_RETURN(const TableSchema wanted, Wanted(key, schema));
    WT_ASSIGN_OR_RETURN(TableRef table, RefOf(client_, key));
    if (is_native()) {
      auto backend = std::make_shared<NativeTable>(std::move(table), key.name);
      WT_RETURN_IF_ERROR(backend->Create(wanted));
      return internal::Access::MakeHandle<Table>(std::move(backend));
    }
    wire::admin::CreateTableRequest request;
    wire::ToWire(wanted, request);
    request.set_parent(instance());
    request.set_table_id(key.name.data(), key.name.size());
    WT_ASSIGN_OR_RETURN(
        const wire::admin::Table created,
        client_->Ask<wire::admin::Table>(Rpc::Admin("CreateTable", "parent", instance()),
                                         Effect::kSingleWrite, request));
    // Google's emulator takes any table for one in milliseconds.
    if (created.granularity() != wire::admin::Table::MICROS)
      table.granularity = Granularity::kMilliseconds;
    return internal::Access::MakeHandle<Table>(
        std::make_shared<RemoteTable>(std::move(table), key.name));
  }

  absl::StatusOr<Table> EnsureTable(const CatalogKey& key, const TableSchema& schema) override {
    // Processes that start together race to make the same things. The losers look again.
    constexpr int kLooks = 5;
    WT_ASSIGN_OR_RETURN(const TableSchema wanted, Wanted(key, schema));
    for (int look = 1;; ++look) {
      absl::StatusOr<Table> table = OpenTable(key);
      if (absl::IsNotFound(table.status())) {
        table = CreateTable(key, wanted);
      } else if (table.ok()) {
        if (absl::Status status = AddWhatIsMissing(*table, wanted); !status.ok()) table = status;
      }
      if (!absl::IsAlreadyExists(table.status()) || look == kLooks) return table;
    }
  }

  absl::StatusOr<Table> OpenTable(const CatalogKey& key) override {
    WT_ASSIGN_OR_RETURN(TableRef table, RefOf(client_, key));
    return OpenRemoteTable(std::move(table), key.name);
  }

  absl::StatusOr<std::vector<std::string>> ListTables(
      TableRole role, std::optional<std::string_view> /*owner*/) override {
    if (role != TableRole::kUser) return std::vector<std::string>();
    wire::admin::ListTablesRequest request;
    request.set_parent(instance());
    request.set_view(wire::admin::Table::NAME_ONLY);
    std::vector<std::string> names;
    do {
      WT_ASSIGN_OR_RETURN(const auto page, client_->Ask<wire::admin::ListTablesResponse>(
                                               Rpc::Admin("ListTables", "parent", instance()),
                                               Effect::kRead, request));
      for (const wire::admin::Table& table : page.tables()) {
        WT_ASSIGN_OR_RETURN(names.emplace_back(), wire::TableId(table.name()));
      }
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    std::ranges::sort(names);
    return names;
  }

  absl::Status DropTable(const CatalogKey& key) override {
    WT_ASSIGN_OR_RETURN(const TableRef table, RefOf(client_, key));
    wire::admin::DeleteTableRequest request;
    request.set_name(table.name);
    return client_
        ->Ask<wire::admin::Empty>(Rpc::Admin("DeleteTable", "name", table.name),
                                  Effect::kSingleWrite, request)
        .status();
  }

  absl::StatusOr<Snapshot> TakeSnapshot() override {
    return is_native() ? remote::TakeSnapshot(client_) : NotOnBigtable("TakeSnapshot");
  }
  absl::StatusOr<Transaction> BeginTransaction() override {
    return is_native() ? remote::BeginTransaction(client_) : NotOnBigtable("BeginTransaction");
  }
  absl::Status RunTransaction(const std::function<absl::Status(Transaction&)>& function,
                              const TransactionOptions& options) override {
    return is_native() ? remote::RunTransaction(client_, function, options)
                       : NotOnBigtable("RunTransaction");
  }

  absl::StatusOr<Table> CreateIndex(const CatalogKey& /*key*/,
                                    const internal::IndexedColumn& /*column*/) override {
    return NotOnBigtable("Index::Create");
  }
  internal::IndexService* index_service() override { return is_native() ? &indexes_ : nullptr; }
  internal::ClusterControl* cluster_control() override {
    return is_native() ? &clusters_ : nullptr;
  }

  absl::StatusOr<Statistics> GetStatistics() override {
    if (!is_native()) return NotOnBigtable("GetStatistics");
    WT_ASSIGN_OR_RETURN(const native::Statistics statistics,
                        client_->Ask<native::Statistics>(Rpc::Native("GetStatistics"),
                                                         Effect::kRead, native::Nothing()));
    return wire::FromWire(statistics);
  }
  absl::Status Flush() override { return Maintain("Flush"); }
  absl::Status WaitForCompaction() override { return Maintain("WaitForCompaction"); }

  absl::Status Close() override {
    client_->Close();
    return absl::OkStatus();
  }

 private:
  bool is_native() const { return client_->address().is_native(); }
  const std::string& instance() const { return client_->address().instance; }

  absl::Status Maintain(std::string_view method) {
    if (!is_native()) return NotOnBigtable(method);
    return client_
        ->Ask<native::Nothing>(Rpc::Native(method).Until({}, kForever), Effect::kRead,
                               native::Nothing())
        .status();
  }

  // `schema` as the service would keep it.
  absl::StatusOr<TableSchema> Wanted(const CatalogKey& key, const TableSchema& schema) const {
    if (key.role == TableRole::kIndex) return NotOnBigtable("Index::Create");
    if (key.role != TableRole::kUser)
      return absl::UnimplementedError("a table of the library's own needs an embedded database");
    WT_RETURN_IF_ERROR(internal::CheckTableName(key.name, key.role));
    WT_ASSIGN_OR_RETURN(TableSchema checked, internal::CheckedSchema(schema));
    if (is_native()) return checked;
    for (Family& family : checked.families) family.storage = {};
    checked.types.clear();
    return checked;
  }

  absl::Status AddWhatIsMissing(const Table& table, TableSchema wanted) const {
    WT_ASSIGN_OR_RETURN(const TableSchema stored, table.GetSchema());
    if (!is_native()) {
      // A program that leaves the granularity alone must be able to use the service's default.
      if (stored.granularity == Granularity::kMilliseconds) wanted.granularity = stored.granularity;
      wanted.key_format.reset();
    }
    const absl::StatusOr<SchemaChange> additions = internal::MissingParts(stored, wanted);
    if (!additions.ok())
      return internal::Explain("table " + internal::Quote(table.name()), additions.status());
    if (is_native()) return additions->steps().empty() ? absl::OkStatus() : table.Alter(*additions);
    // The service changes families in one call, and the table's own settings in another.
    SchemaChange families;
    for (const SchemaChange::Step& step : additions->steps()) {
      if (step.kind == SchemaChange::Step::Kind::kAddFamily) families.AddFamily(step.family);
    }
    if (!families.steps().empty()) WT_RETURN_IF_ERROR(table.Alter(families));
    const SchemaChange settings =
        internal::StepsFor(*additions, [](std::string_view /*family*/) { return false; });
    return settings.steps().empty() ? absl::OkStatus() : table.Alter(settings);
  }

  const std::shared_ptr<Client> client_;
  RemoteIndexes indexes_;
  RemoteClusters clusters_;
};

}  // namespace

absl::StatusOr<Database> Connect(std::string_view url, const ConnectOptions& options) {
  WT_ASSIGN_OR_RETURN(std::shared_ptr<Client> client, Client::Connect(url, options));
  return internal::Access::MakeHandle<Database>(
      std::make_shared<RemoteDatabase>(std::move(client)));
}

}  // namespace widetable::remote
