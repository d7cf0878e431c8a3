#include "storage/replication/unshipped.h"

#include <algorithm>
#include <map>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "common/base/hash.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/operation.h"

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

class UnshippedFiles {
 public:
  UnshippedFiles(const Directory& directory, std::string prefix)
      : directory_(directory), prefix_(std::move(prefix)) {}

  absl::Status Add(std::string_view table, const ChangeRecord& record) {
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
        continue;
      }
      AppendSprintf(&cells, R"(%s{%s,"timestamp":%d,%s})", cells.empty() ? "" : ",",
                    ColumnText(operation), Micros(*operation.timestamp),
                    MemberText("value", operation.value));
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
  WT_RETURN_IF_ERROR(
      journal.ForEachEntry(starts, [&](const JournalEntry& entry) -> absl::StatusOr<bool> {
        WT_RETURN_IF_ERROR(
            entry.ForEachChange([&](std::string_view name, const ChangeRecord& record) {
              const TableState* table = journal.view().Find(name);
              return table == nullptr || IsPublic(table->definition.role) ? files.Add(name, record)
                                                                          : absl::OkStatus();
            }));
        return true;
      }));
  return files.Finish();
}

}  // namespace widetable::internal
