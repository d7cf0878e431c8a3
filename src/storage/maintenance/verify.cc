#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <map>
#include <memory>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "common/model/key_range.h"
#include "common/model/schema.h"
#include "storage/engine/environment.h"
#include "storage/engine/recovery.h"
#include "storage/file/directory.h"
#include "storage/maintenance/file_check.h"
#include "storage/maintenance/maintenance.h"
#include "storage/maintenance/source.h"
#include "storage/sstable/row_cursor.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/slice.h"
#include "storage/version/tablet.h"
#include "storage/version/view.h"
#include "widetable/maintenance.h"

namespace widetable::internal {
namespace {

bool HasRow(const SortedFile& file, std::string_view key, ReadContext& context) {
  const SortedFile::Sections sections = file.Open(context);
  return std::ranges::any_of(sections.get(), [&](const Section& section) {
    StoredRow row;
    return static_cast<bool>(FindRow(section, HashedKey(key), context, row));
  });
}

absl::Status CheckBounds(const Slice& slice) {
  ReadContext context{.fill_cache = false};
  const std::string_view last = std::string_view(slice.end).substr(0, slice.end.size() - 1);
  if (slice.end != Successor(last) || !HasRow(*slice.file, slice.start, context) ||
      !HasRow(*slice.file, last, context)) {
    context.Fail(slice.file->Damage("it lacks a row at which the manifest begins or ends a slice"));
  }
  return context.status;
}

struct FileUse {
  const SortedFile* file = nullptr;
  std::vector<const Slice*> tight_slices = {};  // Those that must have a row at each bound.
};

std::map<FileId, FileUse> UsesOfFiles(const TableState& table) {
  std::map<FileId, FileUse> uses;
  for (const std::shared_ptr<const Tablet>& tablet : table.tablets) {
    for (const Run& run : tablet->runs) {
      for (const Slice& slice : run.slices) {
        FileUse& use = uses[slice.file->id()];
        use.file = slice.file.get();
        if (!run.loose) use.tight_slices.push_back(&slice);
      }
    }
  }
  return uses;
}

class Verifier {
 public:
  explicit Verifier(StoredDatabase& source) : source_(source) {}

  absl::StatusOr<VerifyReport> Run() && {
    WT_RETURN_IF_ERROR(Note(LoadManifest(source_)));
    if (!report_.problems.empty()) return std::move(report_);
    WT_RETURN_IF_ERROR(Note(Replay(source_)));
    WT_RETURN_IF_ERROR(Note(CheckManifestIsCurrent(source_)));
    WT_RETURN_IF_ERROR(Note(CheckControlFiles(source_.directory)));
    report_.tables = std::ranges::count_if(
        source_.view.tables, [](const auto& table) { return IsPublic(table->definition.role); });
    WT_RETURN_IF_ERROR(Count(kManifestName));
    for (const FileId log : source_.view.logs) {
      WT_RETURN_IF_ERROR(Count(FileName{FileKind::kLog, log}.ToString()));
    }

    report_.dropped_log_bytes = source_.dropped_tail.bytes;
    WT_RETURN_IF_ERROR(UnpinUnusedFiles(source_));
    WT_RETURN_IF_ERROR(Note(CheckTableNames(source_)));
    for (const std::shared_ptr<const TableState>& table : source_.view.tables) {
      WT_RETURN_IF_ERROR(CheckTable(*table));
    }
    for (const auto& [id, file] : source_.view.Files()) {
      ++report_.files;
      report_.bytes += file->size();
      if (!ends_checked_.contains(id)) WT_RETURN_IF_ERROR(Note(CheckEnds(*file)));
    }
    return std::move(report_);
  }

 private:
  absl::Status CheckTable(const TableState& table) {
    for (const auto& [id, use] : UsesOfFiles(table)) {
      const SortedFile& file = *use.file;
      WT_ASSIGN_OR_RETURN(const FileCheck check, CheckFile(file, table.id()));
      ends_checked_.insert(file.data()->id());
      for (const absl::Status& problem : check.problems) WT_RETURN_IF_ERROR(Note(problem));
      if (!check.problems.empty()) continue;
      for (const Slice* slice : use.tight_slices) WT_RETURN_IF_ERROR(Note(CheckBounds(*slice)));
    }
    return absl::OkStatus();
  }

  absl::Status Count(std::string_view name) {
    const absl::StatusOr<uint64_t> size = source_.directory.SizeOf(name);
    if (!size.ok()) return absl::IsNotFound(size.status()) ? absl::OkStatus() : size.status();
    ++report_.files;
    report_.bytes += *size;
    return absl::OkStatus();
  }

  // Passes on any error but a DataLoss, which goes in the report.
  absl::Status Note(const absl::Status& status) {
    if (!absl::IsDataLoss(status)) return status;
    // Sorted files that share a data file may meet the same fault.
    if (noted_.emplace(status.message()).second) report_.problems.push_back(status);
    return absl::OkStatus();
  }

  StoredDatabase& source_;
  VerifyReport report_;
  std::set<FileId> ends_checked_;
  std::set<std::string> noted_;
};

}  // namespace

absl::StatusOr<VerifyReport> Verify(const std::filesystem::path& directory,
                                    const Environment& environment) {
  WT_ASSIGN_OR_RETURN(StoredDatabase source, LockSource(directory, environment));
  return Verifier(source).Run();
}

}  // namespace widetable::internal

namespace widetable {

absl::StatusOr<VerifyReport> Verify(const std::filesystem::path& directory) {
  return internal::CatchOutOfMemory([&] { return internal::Verify(directory, {}); });
}

}  // namespace widetable
