#include "cloud/server/served_table.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <type_traits>

#include "absl/strings/str_replace.h"
#include "cloud/server/granted_changes.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/filter_node.h"
#include "common/model/filtered_row.h"
#include "common/model/key_range.h"

namespace widetable::server {
namespace {

absl::Status NotGranted(std::string_view what) {
  return absl::PermissionDeniedError(internal::Sprintf("the token does not allow %s", what));
}

// A transaction aborts if any cell of a row that it has read is written, even a hidden one.
absl::Status ConflictsWouldTell() {
  return NotGranted("reading in a transaction, since it is limited to some families");
}

absl::Status CheckGranted(const Grant& grant, std::string_view key,
                          std::span<const RowOperation> operations) {
  const char* const verb = grant.right == Grant::Right::kRead ? "reading" : "writing";
  if (!AllowsKey(grant, key))
    return NotGranted(internal::Sprintf("%s row %s", verb, internal::Quote(key)));
  for (const RowOperation& operation : operations) {
    if (AllowsFamily(grant, operation.family)) continue;
    if (operation.kind == RowOperation::Kind::kDeleteRow)
      return NotGranted("deleting a whole row; delete its families one by one");
    return NotGranted(internal::Sprintf("%s family %s", verb, internal::Quote(operation.family)));
  }
  return absl::OkStatus();
}

// A reader of a transaction shares it with the session's other calls, so it takes the lock for each
// step, and not while the rows are sent.
class ReaderRows final : public internal::RowStream {
 public:
  // `session` may be null.
  template <class Open>
  ReaderRows(std::shared_ptr<Session> session, Open open)
      : session_(session != nullptr ? std::move(session) : std::make_shared<Session>()) {
    const internal::MutexLock lock(session_->mutex);
    reader_ = open();
  }
  ~ReaderRows() override {
    const internal::MutexLock lock(session_->mutex);
    reader_.reset();
  }

  bool Next(Row& row) override {
    const internal::MutexLock lock(session_->mutex);
    RowReader::Iterator current = reader_->begin();
    if (std::exchange(started_, true)) ++current;
    if (current == RowReader::end()) return false;
    status_ = current->status();
    if (status_.ok()) row = **current;
    return status_.ok();
  }
  absl::Status status() const override { return status_; }
  ReadStats stats() const override {
    const internal::MutexLock lock(session_->mutex);
    return reader_->stats();
  }
  void LimitValues(internal::ValueMemory& memory) override {
    if (internal::RowStream* rows = internal::Access::StreamOf(*reader_)) rows->LimitValues(memory);
  }
  void ReportSkips(const SkipReport& report) override {
    if (internal::RowStream* rows = internal::Access::StreamOf(*reader_)) rows->ReportSkips(report);
  }

 private:
  const std::shared_ptr<Session> session_;
  std::optional<RowReader> reader_;
  bool started_ = false;
  absl::Status status_;
};

}  // namespace

ServedTable::ServedTable(const Served& served, Table table, std::shared_ptr<Session> session)
    : served_(served),
      table_(std::move(table)),
      session_(std::move(session)),
      read_(served.principal.Find(Grant::Right::kRead, table_.name())),
      write_(served.principal.Find(Grant::Right::kWrite, table_.name())) {}

absl::StatusOr<ServedTable> ServedTable::Open(const Served& served, std::string_view name) {
  WT_ASSIGN_OR_RETURN(const std::string stored, served.instances().StoredName(name));
  if (!served.principal.Knows(stored))
    return NotGranted("any use of table " + internal::Quote(stored));
  std::shared_ptr<Session> session;
  if (!served.session_id.empty()) {
    WT_ASSIGN_OR_RETURN(session,
                        served.services.sessions.Find(served.principal, served.session_id));
    if (session->transaction)
      WT_RETURN_IF_ERROR(served.services.sessions.Charge(served.session_id, served.request_bytes));
  }
  if (served.services.backups.IsRestoring(stored) ||
      (session != nullptr && session->incomplete_tables.contains(stored)))
    return internal::NotFound("table %s is still being restored", internal::Quote(stored));
  const bool frozen = session != nullptr && session->snapshot;
  WT_ASSIGN_OR_RETURN(Table table, frozen ? session->snapshot->OpenTable(stored)
                                          : served.services.database.OpenTable(stored));
  return ServedTable(served, std::move(table), std::move(session));
}

absl::Status ServedTable::Redacted(absl::Status status) const {
  return reads_all() ? status : WithoutSecrets(std::move(status));
}

absl::StatusOr<TableSchema> ServedTable::GetSchema() const {
  WT_ASSIGN_OR_RETURN(TableSchema schema, table_.GetSchema());
  const auto hidden = [this](std::string_view family) {
    return std::ranges::none_of(std::array{read_, write_}, [family](const Grant* grant) {
      return grant != nullptr && AllowsFamily(*grant, family);
    });
  };
  std::erase_if(schema.families, [&](const Family& family) { return hidden(family.name); });
  std::erase_if(schema.types, [&](const ColumnType& type) { return hidden(type.family); });
  if (!reads_all()) schema.split_keys.clear();
  return schema;
}

absl::StatusOr<Filter> ServedTable::Confined(const Filter& filter) const {
  WT_RETURN_IF_ERROR(Require(Grant::Right::kRead));
  if (!read_->families) return filter;
  if (in_transaction()) return ConflictsWouldTell();
  // Otherwise NotFound would tell which families there are.
  if (const auto& node = internal::Access::Node(filter)) {
    for (const std::string& family : node->families) {
      if (!AllowsFamily(*read_, family))
        return NotGranted("reading family " + internal::Quote(family));
    }
  }
  // A pattern, unlike Filter::Family, does not need the family to exist.
  std::vector<Filter> families;
  for (const std::string& family : *read_->families)
    families.push_back(Filter::FamilyRegex(absl::StrReplaceAll(family, {{".", "\\."}})));
  return Filter::Chain({Filter::Interleave(std::move(families)), filter});
}

absl::StatusOr<std::unique_ptr<internal::RowStream>> ServedTable::ReadRows(
    const RowSet& rows, ScanOptions options) const {
  WT_ASSIGN_OR_RETURN(options.filter, Confined(options.filter));
  RowSet allowed;
  if (read_->key_prefixes) {
    for (const std::string& key : rows.keys()) {
      if (AllowsKey(*read_, key)) allowed.AddKey(key);
    }
    for (const RowRange& range : rows.ranges()) {
      for (RowRange& part : AllowedParts(*read_, range)) allowed.AddRange(std::move(part));
    }
  }
  const RowSet& wanted = read_->key_prefixes ? allowed : rows;
  if (in_transaction())
    return std::make_unique<ReaderRows>(
        session_, [&] { return session_->transaction->ReadRows(table_, wanted, options); });
  absl::StatusOr<std::unique_ptr<internal::RowStream>> scan =
      internal::Access::BackendOf(table_).ReadRows(wanted, options);
  if (!scan.ok()) return Redacted(scan.status());
  return scan;
}

absl::StatusOr<std::unique_ptr<internal::RowStream>> ServedTable::Query(
    std::string_view index, const ByteRange& values, IndexQueryOptions options) const {
  if (!reads_all()) return NotGranted("reading the whole table, which a query of an index needs");
  WT_ASSIGN_OR_RETURN(const Index opened,
                      Index::Open(served_.services.database, table_.name(), index));
  if (in_transaction())
    return std::make_unique<ReaderRows>(
        session_, [&] { return session_->transaction->Query(opened, values, options); });
  if (session_ != nullptr) options.snapshot = session_->snapshot;
  return std::make_unique<ReaderRows>(nullptr, [&] { return opened.Query(values, options); });
}

absl::StatusOr<std::vector<KeySample>> ServedTable::SampleRowKeys() const {
  WT_RETURN_IF_ERROR(Require(Grant::Right::kRead));
  // Any key or size could tell of hidden cells, so there is only the mark of the table's end.
  if (!reads_all()) return std::vector<KeySample>(1);
  WT_ASSIGN_OR_RETURN(const std::vector<KeySample> samples, table_.SampleRowKeys());
  WT_ASSIGN_OR_RETURN(const TableSchema schema, table_.GetSchema());
  std::vector<KeySample> all;
  auto split = schema.split_keys.begin();
  for (const KeySample& sample : samples) {
    for (; split != schema.split_keys.end() && (!sample.key || *split <= *sample.key); ++split) {
      if (*split != sample.key) all.push_back({*split, all.empty() ? 0 : all.back().offset_bytes});
    }
    all.push_back(sample);
  }
  return all;
}

absl::StatusOr<std::unique_ptr<internal::RecordStream>> ServedTable::ReadChanges(
    const ChangeOptions& options) const {
  WT_RETURN_IF_ERROR(Require(Grant::Right::kRead));
  WT_ASSIGN_OR_RETURN(std::unique_ptr<internal::RecordStream> records,
                      internal::Access::BackendOf(table_).ReadChanges(options));
  if (reads_all()) return records;
  return GrantedChanges(std::move(records), *read_, options);
}

absl::StatusOr<ChangeToken> ServedTable::CurrentChangeToken() const {
  WT_RETURN_IF_ERROR(Require(Grant::Right::kRead));
  return table_.CurrentChangeToken();
}

template <class Operations>
absl::Status ServedTable::CheckWrite(std::string_view key, const Operations& operations) const {
  if (write_ == nullptr) return Require(Grant::Right::kWrite);
  return IsNarrow(*write_) ? CheckGranted(*write_, key, operations.operations()) : absl::OkStatus();
}

template <class Work>
auto ServedTable::Writing(Work write) const -> decltype(write(nullptr)) {
  std::optional<decltype(write(nullptr))> result;
  if (in_transaction()) {
    const internal::MutexLock lock(session_->mutex);
    session_->savepoints.push_back(session_->transaction->SetSavepoint());
    result = write(&*session_->transaction);
    if (!result->ok()) session_->savepoints.pop_back();
  } else {
    result = write(nullptr);
  }
  if (result->ok()) return *std::move(result);
  if constexpr (std::is_same_v<decltype(write(nullptr)), absl::Status>) {
    return Redacted(*result);
  } else {
    return Redacted(result->status());
  }
}

absl::Status ServedTable::Apply(std::string_view key, const Mutation& mutation,
                                const wire::v2::Idempotency& idempotency) const {
  WT_RETURN_IF_ERROR(CheckWrite(key, mutation));
  const WriteOptions& options = served_.write;
  return Writing([&](Transaction* transaction) {
    if (transaction != nullptr) return transaction->Apply(table_, key, mutation);
    if (idempotency.token().empty()) return table_.Apply(key, mutation, options);
    return served_.services.idempotent.Apply(table_, key, mutation, idempotency,
                                             {.sync = options.sync, .stop = served_.stop});
  });
}

absl::StatusOr<std::vector<absl::Status>> ServedTable::BulkApply(std::vector<Write> writes) const {
  WT_RETURN_IF_ERROR(Require(Grant::Right::kWrite));
  if (in_transaction())
    return absl::UnimplementedError("a transaction takes MutateRow, and not MutateRows");
  // A write with a token is a commit of its own. If there are any, one sync at the end serves all.
  const bool has_tokens = std::ranges::any_of(
      writes, [](const Write& write) { return !write.idempotency.token().empty(); });
  const bool sync = served_.write.sync;
  std::vector<absl::Status> statuses(writes.size());
  std::vector<RowMutation> run;
  std::vector<size_t> places;  // Of the entries of `run`.
  const auto apply_run = [&] {
    for (size_t i = 0; absl::Status& status : table_.BulkApply(run, {.sync = sync && !has_tokens}))
      statuses[places[i++]] = std::move(status);
    run.clear();
    places.clear();
  };
  for (size_t i = 0; i < writes.size(); ++i) {
    auto& [row, idempotency] = writes[i];
    statuses[i] = CheckWrite(row.key, row.mutation);
    if (!statuses[i].ok()) continue;
    if (idempotency.token().empty()) {
      run.push_back(std::move(row));
      places.push_back(i);
    } else {
      apply_run();
      statuses[i] = served_.services.idempotent.Apply(table_, row.key, row.mutation, idempotency,
                                                      {.stop = served_.stop});
    }
  }
  apply_run();
  const absl::Status synced = internal::OutcomeUnknown(
      sync && has_tokens ? served_.services.idempotent.Sync() : absl::OkStatus());
  for (absl::Status& status : statuses) {
    status.Update(synced);
    if (!status.ok()) status = Redacted(status);
  }
  return statuses;
}

absl::StatusOr<bool> ServedTable::CheckAndMutate(std::string_view key, const Filter& predicate,
                                                 const Branches& branches) const {
  WT_ASSIGN_OR_RETURN(const Filter confined, Confined(predicate));
  WT_RETURN_IF_ERROR(CheckGranted(*read_, key, {}));
  WT_RETURN_IF_ERROR(CheckWrite(key, branches.if_true));
  WT_RETURN_IF_ERROR(CheckWrite(key, branches.if_false));
  const Filter stoppable = internal::StoppableFilter(confined, served_.stop);
  return Writing([&](Transaction* transaction) {
    return transaction != nullptr ? transaction->CheckAndMutate(table_, key, stoppable, branches)
                                  : table_.CheckAndMutate(key, stoppable, branches, served_.write);
  });
}

absl::StatusOr<Row> ServedTable::ReadModifyWrite(std::string_view key,
                                                 const RowUpdate& update) const {
  WT_RETURN_IF_ERROR(Require(Grant::Right::kRead));
  if (read_->families && in_transaction()) return ConflictsWouldTell();
  WT_RETURN_IF_ERROR(CheckGranted(*read_, key, update.operations()));
  WT_RETURN_IF_ERROR(CheckWrite(key, update));
  return Writing([&](Transaction* transaction) {
    return transaction != nullptr ? transaction->ReadModifyWrite(table_, key, update)
                                  : table_.ReadModifyWrite(key, update, served_.write);
  });
}

absl::Status ServedTable::DropRows(const RowRange& range) const {
  WT_RETURN_IF_ERROR(Require(Grant::Right::kAdminister));
  return Writing([&](Transaction* transaction) {
    return transaction != nullptr ? transaction->DropRows(table_, range)
                                  : table_.DropRows(range, served_.write);
  });
}

}  // namespace widetable::server
