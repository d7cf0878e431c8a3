#include "storage/replication/unshipped.h"

#include <algorithm>
#include <map>
#include <memory>
#include <ranges>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "common/base/hash.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/operation.h"
#include "storage/replication/repair.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

// As in an export: `"name":"bytes"`, or in base 64 if they would need an escape.
std::string MemberText(std::string_view name, std::string_view bytes) {
  const auto plain = [](char c) { return absl::ascii_isprint(c) && c != '"' && c != '\\'; };
  if (std::ranges::all_of(bytes, plain)) return Sprintf(R"("%s":"%s")", name, bytes);
  return Sprintf(R"("%s_base64":"%s")", name, absl::Base64Escape({bytes.data(), bytes.size()}));
}

std::string ColumnText(const RowOperation& operation) {
  return MemberText("family", operation.family) + "," +
         MemberText("qualifier", operation.qualifier);
}

std::string DeleteText(const RowOperation& operation) {
  if (operation.kind == RowOperation::Kind::kDeleteRow) return "";
  if (operation.kind == RowOperation::Kind::kDeleteFamily)
    return "," + MemberText("family", operation.family);
  std::string text = "," + ColumnText(operation);
  if (operation.range.start) AppendSprintf(&text, R"(,"from":%d)", Micros(*operation.range.start));
  if (operation.range.end) AppendSprintf(&text, R"(,"until":%d)", Micros(*operation.range.end));
  return text;
}

// The stored name of another instance's table may be long, and holds a slash.
std::string FileNameOf(std::string_view table) {
  if (CheckTableName(table).ok()) return std::string(table);
  return Sprintf("%s.%016x", table.substr(table.rfind(':') + 1), Hash(table));
}

// The unshipped deletes, so that a cell which one of them has removed is not saved.
class LaterDeletes {
 public:
  // Places rise with the order of operations. `place` is that of the record's first.
  void Note(std::string_view table, const ChangeRecord& record, uint64_t place) {
    if (record.kind == ChangeRecord::Kind::kDropRows)
      drops_[std::string(table)].push_back({place, record.rows});
    for (const RowOperation& one : record.mutation.operations()) {
      if (!one.timestamp)
        rows_[{std::string(table), record.key}].push_back(
            {place, one.kind, std::string(one.family), std::string(one.qualifier), one.range});
      ++place;
    }
  }

  bool Remove(std::string_view table, const std::string& key, const RowOperation& cell,
              uint64_t place) const {
    const auto removes = [&](const Delete& later) {
      if (later.place < place) return false;
      if (later.kind == RowOperation::Kind::kDeleteRow) return true;
      return later.family == cell.family && (later.kind == RowOperation::Kind::kDeleteFamily ||
                                             (later.qualifier == cell.qualifier &&
                                              ToInterval(later.range).Contains(*cell.timestamp)));
    };
    const auto drops_it = [&](const Drop& later) {
      return later.place > place && KeyRange::Of(later.rows).Contains(key);
    };
    const auto row = rows_.find({std::string(table), key});
    const auto drops = drops_.find(table);
    return (row != rows_.end() && std::ranges::any_of(std::views::reverse(row->second), removes)) ||
           (drops != drops_.end() && std::ranges::any_of(drops->second, drops_it));
  }

 private:
  struct Delete {
    uint64_t place;
    RowOperation::Kind kind;
    std::string family;
    std::string qualifier;
    TimeRange range;
  };
  struct Drop {
    uint64_t place;
    RowRange rows;
  };

  std::map<std::pair<std::string, std::string>, std::vector<Delete>> rows_;
  std::map<std::string, std::vector<Drop>, std::less<>> drops_;
};

class UnshippedFiles {
 public:
  UnshippedFiles(const Directory& directory, std::string prefix)
      : directory_(directory), prefix_(std::move(prefix)) {}

  // For commits, `deletes` is set, and `place` is as for LaterDeletes::Note. Otherwise the record
  // holds stored cells.
  absl::Status Add(std::string_view table, const ChangeRecord& record,
                   const LaterDeletes* deletes = nullptr, uint64_t place = 0) {
    const auto note_delete = [&](const std::string& what) {
      return Append(table, ".deletes.jsonl",
                    Sprintf("{\"time\":%d,%s}\n", Micros(record.time), what));
    };
    if (record.kind == ChangeRecord::Kind::kDropRows) {
      const auto end = record.rows.end();
      return note_delete(MemberText("start", record.rows.start()) +
                         (end ? "," + MemberText("end", *end) : ""));
    }
    const std::string key = MemberText("key", record.key);
    std::string cells;
    for (const RowOperation& operation : record.mutation.operations()) {
      if (!operation.timestamp) {
        WT_RETURN_IF_ERROR(note_delete(key + DeleteText(operation)));
      } else if (deletes == nullptr || !deletes->Remove(table, record.key, operation, place)) {
        const bool input = deletes != nullptr && operation.kind == RowOperation::Kind::kAddToCell;
        AppendSprintf(&cells, R"(%s{%s,"timestamp":%d,%s%s})", cells.empty() ? "" : ",",
                      ColumnText(operation), Micros(*operation.timestamp),
                      MemberText("value", operation.value), input ? R"(,"input":true)" : "");
      }
      ++place;
    }
    return cells.empty() ? absl::OkStatus()
                         : Append(table, ".jsonl", Sprintf("{%s,\"cells\":[%s]}\n", key, cells));
  }

  absl::StatusOr<std::vector<std::string>> Finish() {
    std::vector<std::string> paths;
    for (const auto& [path, file] : files_) {
      WT_RETURN_IF_ERROR(file->Sync());
      paths.push_back(path);
    }
    WT_RETURN_IF_ERROR(directory_.file_system->SyncDirectory(directory_.path));
    return paths;
  }

 private:
  absl::Status Append(std::string_view table, std::string_view suffix, std::string_view line) {
    const std::string path =
        directory_.PathOf(Sprintf("%s%s%s", prefix_, FileNameOf(table), suffix));
    std::unique_ptr<WritableFile>& file = files_[path];
    if (file == nullptr) {
      directory_.file_system->Remove(path).IgnoreError();  // If that fails, so does Create.
      WT_ASSIGN_OR_RETURN(file, directory_.file_system->Create(path));
    }
    return file->Append(line);
  }

  const Directory& directory_;
  const std::string prefix_;
  std::map<std::string, std::unique_ptr<WritableFile>> files_;
};

absl::Status SaveWholeTable(const Journal& journal, const TableState& table,
                            UnshippedFiles& files) {
  WT_ASSIGN_OR_RETURN(const auto rows,
                      journal.Scan(table, RowRange::All(), {.piece_bytes = kMutationPieceBytes}));
  for (Row row; rows->Next(row);) {
    WT_RETURN_IF_ERROR(
        files.Add(table.definition.name, {.kind = ChangeRecord::Kind::kMutation,
                                          .key = std::string(row.key()),
                                          .mutation = MutationFor(row.cells(), table.rules())}));
  }
  return rows->status();
}

}  // namespace

absl::StatusOr<std::vector<std::string>> SaveUnshipped(const Journal& journal,
                                                       const Positions& leaders,
                                                       const Directory& directory) {
  WT_ASSIGN_OR_RETURN(const Positions starts, journal.StartsFor(leaders));
  bool trimmed = false;
  for (const auto& [origin, start] : starts) {
    WT_ASSIGN_OR_RETURN(const Timestamp kept, journal.FirstKept(origin));
    trimmed |= start < kept;
  }
  UnshippedFiles files(directory, Sprintf("%s-%016x-", trimmed ? "replaced" : "unshipped",
                                          Number(journal.membership().self.origin)));
  if (trimmed) {
    for (const std::shared_ptr<const TableState>& table : journal.view().tables) {
      if (IsPublic(table->definition.role))
        WT_RETURN_IF_ERROR(SaveWholeTable(journal, *table, files));
    }
    return files.Finish();
  }
  LaterDeletes deletes;
  for (const bool saving : {false, true}) {
    uint64_t place = 0;
    GroupVersion version{};
    const auto visit = [&](std::string_view name, ChangeRecord& record) {
      // What was written to a table or a family that has been dropped since is gone with it.
      const TableState* table = journal.view().Find(name);
      if (table == nullptr || !IsPublic(table->definition.role) ||
          version < journal.membership().BirthOf(name))
        return absl::OkStatus();
      record.mutation = Only(record.mutation, [&](const RowOperation& operation) {
        return StillApplies(operation, version, table->definition, journal.membership());
      });
      place += kMaxOperations;
      if (saving) return files.Add(name, record, &deletes, place);
      deletes.Note(name, record, place);
      return absl::OkStatus();
    };
    WT_RETURN_IF_ERROR(
        journal.ForEachEntry(starts, [&](const JournalEntry& entry) -> absl::StatusOr<bool> {
          version = entry.head().version;
          WT_RETURN_IF_ERROR(entry.ForEachChange(visit));
          return true;
        }));
  }
  return files.Finish();
}

}  // namespace widetable::internal
