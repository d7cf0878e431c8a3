#include "storage/replication/seeding.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "storage/changes/records.h"
#include "storage/replication/applier.h"

namespace widetable::internal {
namespace {

constexpr EntryId kCursorNote = {};

class Seeding {
 public:
  Seeding(const SharedParts& parts, const PeerAnswer& answer) : parts_(parts), answer_(answer) {
    for (const auto& [origin, time] : answer.positions) time_ = std::max(time_, time);
  }

  absl::StatusOr<bool> Accept(const SeedCursor& cursor) {
    const bool restarts = answer_.from == SeedCursor{answer_.from.snapshot} &&
                          answer_.from.snapshot != cursor.snapshot;
    if (!restarts && answer_.from != cursor) return false;
    WT_RETURN_IF_ERROR(ReadCatalog());
    WT_RETURN_IF_ERROR(CheckNotAhead(parts_->clock, time_));
    if (restarts) WT_RETURN_IF_ERROR(Restart());
    // The journal comes after the tables.
    if (answer_.from.table <= tables_.size()) WT_RETURN_IF_ERROR(WriteRows());
    if (answer_.to.table > tables_.size()) WT_RETURN_IF_ERROR(Finish());
    return true;
  }

 private:
  absl::Status ReadCatalog() {
    ByteReader in(answer_.catalog);
    membership_ = Membership::Read(in);
    while (!in.empty()) {
      WT_ASSIGN_OR_RETURN(SharedTable table, SharedTable::Read(in));
      (table.definition.index != nullptr ? indexes_ : tables_).push_back(std::move(table));
    }
    return in.ok() && membership_.roster.Find(answer_.receiver) != nullptr ? absl::OkStatus()
                                                                           : MalformedEntry();
  }

  absl::Status Commit(absl::FunctionRef<absl::Status(BatchBuilder&)> prepare) {
    WT_ASSIGN_OR_RETURN(Committer* const committer, CommitterOf(parts_));
    const auto builder = std::make_unique<BatchBuilder>();
    builder->Replay();
    builder->set_least_time(time_);
    return committer->Commit(*builder, {}, [&] { return prepare(*builder); });
  }

  // The old cursor goes first and the new one comes last, so a crash in between starts this again.
  absl::Status Restart() {
    WT_RETURN_IF_ERROR(Commit(
        [](BatchBuilder& builder) { return builder.DropRows(*builder.view().journal, {}); }));
    WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
    for (const std::shared_ptr<const TableState>& table : journal.view().tables) {
      if (!IsReplicated(table->definition.role)) continue;
      WT_RETURN_IF_ERROR(ChangeCatalogAsReplica(
          parts_, [&table](const View& /*view*/) { return CatalogChange{{table->id()}}; }));
    }
    // Streams and indexes come at the end. Otherwise every row would pass for a change.
    for (SharedTable table : tables_) {
      TableSchema schema = table.definition.rules->schema();
      schema.change_stream.reset();
      table.definition.rules = std::make_shared<const TableRules>(std::move(schema));
      WT_RETURN_IF_ERROR(Create(table));
    }
    return absl::OkStatus();
  }

  absl::Status Create(const SharedTable& table) {
    return ChangeCatalogAsReplica(
        parts_, [&table](const View& view) -> absl::StatusOr<CatalogChange> {
          WT_ASSIGN_OR_RETURN(TableDefinition definition, table.PlaceIn(view));
          return CatalogChange{{definition.id, std::move(definition)}};
        });
  }

  absl::Status WriteRows() {
    return Commit([this](BatchBuilder& builder) -> absl::Status {
      const TableDefinition& table = answer_.from.table < tables_.size()
                                         ? tables_[answer_.from.table].definition
                                         : builder.view().journal->definition;
      ChangeRecord record;
      for (ByteReader in(answer_.data); !in.empty();) {
        if (!ReadRecord(in, kFirstTime, {}, record)) return MalformedEntry();
        WT_RETURN_IF_ERROR(AddChange(builder, table.name, record));
      }
      std::string note;
      answer_.to.AppendTo(note);
      WriteNote(builder, kCursorNote, note);
      return absl::OkStatus();
    });
  }

  absl::Status Finish() {
    for (const SharedTable& table : tables_) {
      const std::optional<ChangeStream>& stream = table.definition.rules->schema().change_stream;
      if (!stream) continue;
      WT_RETURN_IF_ERROR(
          ChangeCatalogAsReplica(parts_, [&](const View& view) -> absl::StatusOr<CatalogChange> {
            const TableState* own = view.Find(table.definition.name);
            if (own == nullptr) return MalformedEntry();
            WT_ASSIGN_OR_RETURN(
                CatalogChange change,
                AlterationOf(view, own->definition, SchemaChange().SetChangeStream(stream)));
            // The stream lacks the snapshot's last commit.
            change.least_time = time_ + kTick;
            return change;
          }));
    }
    WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
    for (const SharedTable& index : indexes_) {
      if (journal.view().Find(index.definition.name) == nullptr) WT_RETURN_IF_ERROR(Create(index));
    }
    membership_.self = journal.membership().self;
    membership_.journal_full = false;
    return ChangeCatalogAsReplica(
        parts_, [this](const View& view) { return MembershipChange(view, membership_); });
  }

  const SharedParts& parts_;
  const PeerAnswer& answer_;
  Timestamp time_ = kFirstTime;  // Of the snapshot's last entry.
  Membership membership_;
  std::vector<SharedTable> tables_;
  std::vector<SharedTable> indexes_;
};

}  // namespace

absl::StatusOr<SeedCursor> ReadSeedCursor(const Journal& journal) {
  WT_ASSIGN_OR_RETURN(const std::string note, journal.ReadNote(kCursorNote));
  ByteReader in(note);
  return SeedCursor::Read(in);
}

absl::StatusOr<bool> AcceptSeed(const SharedParts& parts, const PeerAnswer& answer) {
  SeedCursor cursor;
  {
    WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts));
    WT_ASSIGN_OR_RETURN(cursor, ReadSeedCursor(journal));
  }
  return Seeding(parts, answer).Accept(cursor);
}

}  // namespace widetable::internal
