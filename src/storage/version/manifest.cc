#include "storage/version/manifest.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/model/key_range.h"
#include "common/model/time.h"
#include "storage/file/directory.h"
#include "storage/file/file_system.h"
#include "storage/file/format.h"
#include "storage/sstable/file_summary.h"
#include "storage/version/format_1.h"
#include "storage/version/slice.h"
#include "storage/version/table_definition.h"
#include "storage/version/tablet.h"
#include "storage/version/view.h"

namespace widetable::internal {
namespace {

// In the order in which they come.
enum class Tag : uint8_t {
  kDatabase = 1,
  kFormat1File = 3,
  kDataFile = 11,
  kSortedFile = 13,
  kTable = 5,
  kHistory = 7,
  kClock = 9
};

// The flags of a run.
constexpr uint64_t kTrimmed = 1;
constexpr uint64_t kLoose = 2;

void AppendRun(std::string& out, const Run& run) {
  AppendVarint(out, Number(run.order));
  AppendVarint(out, Number(run.epoch));
  AppendTime(out, run.oldest_write);
  AppendTime(out, run.written);
  AppendVarint(out, (run.trimmed ? kTrimmed : 0) | (run.loose ? kLoose : 0));
  AppendVarint(out, run.slices.size());
  for (const Slice& slice : run.slices) {
    AppendVarint(out, Number(slice.file->id()));
    AppendSized(out, slice.start);
    AppendSized(out, slice.end);
    AppendVarint(out, slice.bytes);
  }
}

Run ReadRun(ByteReader& in, const KeyRange& tablet, const SortedFileMap& files) {
  Run run{{}, Sequence{in.Varint()}, Sequence{in.Varint()}, ReadTime(in), ReadTime(in)};
  const uint64_t flags = in.Varint(kTrimmed | kLoose);
  run.trimmed = (flags & kTrimmed) != 0;
  run.loose = (flags & kLoose) != 0;
  for (uint64_t count = in.Varint(); count > 0 && in.ok(); --count) {
    const auto file = files.find(FileId{in.Varint()});
    if (file == files.end()) break;
    Slice slice{file->second, std::string(in.Sized()), std::string(in.Sized()),
                in.Varint(file->second->summary().total_bytes())};
    if (slice.range().empty() || !tablet.Covers(slice.range()) ||
        (!run.slices.empty() && slice.start < run.slices.back().end)) {
      break;
    }
    run.slices.push_back(std::move(slice));
    if (count == 1) return run;
  }
  in.Fail();
  return run;
}

// Collects the files that a manifest lists. A fault fails the reader.
class FileDecoder {
 public:
  FileDecoder(const Manifest& manifest, FileMaker make_file)
      : manifest_(manifest), make_file_(make_file) {}

  void ReadDataFile(ByteReader& in) {
    const FileId id{in.Varint()};
    AddDataFile(id, {in.Varint(INT64_MAX), in.Fixed<uint64_t>()}, in);
  }

  void ReadSortedFile(ByteReader& in) {
    const FileId data{in.Varint()};
    AddSortedFile(data, FileSummary::Read(in), in);
  }

  void ReadBoth(ByteReader& in) {
    Format1File file = ReadFormat1File(in);
    const FileId id = file.summary.id;
    AddDataFile(id, file.seal, in);
    AddSortedFile(id, std::move(file.summary), in);
  }

  const SortedFileMap& sorted_files() const { return sorted_; }

 private:
  void AddDataFile(FileId id, DataFile::Seal seal, ByteReader& in) {
    if (id >= manifest_.next_file || data_.contains(id)) in.Fail();
    if (in.ok()) data_[id] = make_file_(manifest_.database, id, seal);
  }

  void AddSortedFile(FileId data_id, FileSummary summary, ByteReader& in) {
    const auto find = [&](FileId id, uint64_t bytes) {
      const auto found = data_.find(id);
      if (found == data_.end() || bytes > found->second->size()) in.Fail();
      return in.ok() ? found->second : nullptr;
    };
    std::shared_ptr<const DataFile> data = find(data_id, summary.size);
    DataFiles linked;
    for (const FileSummary::Link& link : summary.links)
      linked.push_back(find(link.file, link.bytes));
    const FileId id = summary.id;
    if (id >= manifest_.next_file || sorted_.contains(id)) in.Fail();
    if (in.ok())
      sorted_[id] = std::make_shared<const SortedFile>(std::move(data), std::move(summary),
                                                       std::move(linked));
  }

  const Manifest& manifest_;
  const FileMaker make_file_;
  FileMap data_;
  SortedFileMap sorted_;
};

template <class Part>
void AppendPart(std::string& out, Tag tag, const Part& part) {
  std::string body;
  part.AppendTo(body);
  AppendField(out, tag, body);
}

std::string EncodeTable(const TableState& table) {
  std::string out;
  table.definition.AppendTo(out);
  AppendVarint(out, table.definition.revision);
  for (const std::shared_ptr<const Tablet>& tablet : table.tablets) {
    AppendSized(out, tablet->rows.end().value_or(""));
    AppendVarint(out, tablet->runs.size());
    for (const Run& run : tablet->runs) AppendRun(out, run);
  }
  return out;
}

TableState ReadTable(TableDefinition definition, ByteReader& in, const SortedFileMap& files) {
  TableState table{std::move(definition), {}};
  table.definition.revision = in.Varint();
  for (std::optional<std::string_view> start = ""; start && in.ok();) {
    KeyRange range{*start};
    if (const std::string_view end = in.Sized(); !end.empty()) range.end = end;
    if (range.empty()) in.Fail();
    Tablet tablet{range.ToOwned()};
    for (uint64_t count = in.Varint(); count > 0 && in.ok(); --count) {
      Run run = ReadRun(in, range, files);
      if (!tablet.runs.empty() &&
          (run.order >= tablet.runs.back().order || run.epoch > tablet.runs.back().epoch)) {
        in.Fail();
      }
      tablet.runs.push_back(std::move(run));
    }
    table.tablets.push_back(std::make_shared<const Tablet>(std::move(tablet)));
    start = range.end;
  }
  return table;
}

// Whether the next flush would make a run that is newer than all of the table's.
bool PrecedesNextFlush(const TableState& table, Sequence flushed) {
  return std::ranges::all_of(table.tablets, [flushed](const std::shared_ptr<const Tablet>& tablet) {
    const std::vector<Run>& runs = tablet->runs;
    return runs.empty() || (runs.front().order <= flushed && runs.front().epoch <= After(flushed));
  });
}

std::string EncodeDatabase(const Manifest& manifest) {
  const View& view = manifest.view;
  std::string out;
  AppendFixed(out, manifest.database);
  AppendVarint(out, Number(manifest.next_file));
  AppendTime(out, manifest.time_floor);
  AppendVarint(out, Number(view.flushed));
  AppendVarint(out, Number(view.catalog_changed));
  AppendVarint(out, Number(view.next_table));
  for (const FileId log : view.logs) AppendVarint(out, Number(log));
  return out;
}

void ReadDatabase(ByteReader& in, Manifest& manifest) {
  View& view = manifest.view;
  manifest.database = in.Fixed<DatabaseId>();
  manifest.next_file = FileId{in.Varint(INT64_MAX)};
  manifest.time_floor = ReadTime(in);
  view.flushed = Sequence{in.Varint(INT64_MAX)};
  view.catalog_changed = Sequence{in.Varint(INT64_MAX)};
  view.next_table = static_cast<TableId>(in.Varint(UINT32_MAX));
  while (!in.empty()) {
    const FileId log{in.Varint()};
    if (log >= manifest.next_file || (!view.logs.empty() && log <= view.logs.back())) in.Fail();
    view.logs.push_back(log);
  }
}

}  // namespace

std::string EncodeManifest(const Manifest& manifest) {
  std::string out(kManifestMagic);
  AppendFixed(out, kFormatVersion);
  AppendField(out, Tag::kDatabase, EncodeDatabase(manifest));
  for (const auto& [id, file] : manifest.view.Files()) {
    std::string body;
    AppendVarint(body, Number(id));
    AppendVarint(body, file->size());
    AppendFixed(body, file->seal().fingerprint);
    AppendField(out, Tag::kDataFile, body);
  }
  for (const auto& [id, file] : manifest.view.SortedFiles()) {
    std::string body;
    AppendVarint(body, Number(file->data()->id()));
    file->summary().AppendTo(body);
    AppendField(out, Tag::kSortedFile, body);
  }
  for (const auto& table : manifest.view.tables) AppendField(out, Tag::kTable, EncodeTable(*table));
  AppendPart(out, Tag::kHistory, *manifest.view.history);
  if (manifest.clock) AppendPart(out, Tag::kClock, *manifest.clock);
  AppendFixed(out, Hash(out));
  return out;
}

absl::StatusOr<Manifest> DecodeManifest(std::string_view path, std::string_view bytes,
                                        FileMaker make_file) {
  const std::string_view checked =
      bytes.substr(0, bytes.size() - std::min(bytes.size(), sizeof(uint64_t)));
  ByteReader in(checked);
  const std::string_view magic = in.Bytes(kManifestMagic.size());
  const auto version = in.Fixed<uint32_t>();
  if (!in.ok() || magic != kManifestMagic ||
      LoadFixed<uint64_t>(bytes.data() + checked.size()) != Hash(checked)) {
    return Damaged(path, "it fails its checksum");
  }
  WT_RETURN_IF_ERROR(CheckFormatVersion(path, version));

  Manifest manifest{.stored_bytes = bytes.size(), .format_version = version};
  View& view = manifest.view;
  FileDecoder files(manifest, make_file);
  int databases = 0;
  absl::Status too_new;
  const absl::Status status = ReadFields(path, in.rest(), [&](uint64_t tag, ByteReader& body) {
    if (tag == Number(Tag::kDatabase)) {
      if (++databases > 1) body.Fail();
      ReadDatabase(body, manifest);
    } else if (tag == Number(Tag::kFormat1File) || tag == Number(Tag::kDataFile)) {
      if (databases == 0) body.Fail();
      tag == Number(Tag::kDataFile) ? files.ReadDataFile(body) : files.ReadBoth(body);
    } else if (tag == Number(Tag::kSortedFile)) {
      files.ReadSortedFile(body);
    } else if (tag == Number(Tag::kTable)) {
      absl::StatusOr<TableDefinition> definition = TableDefinition::Read(path, body);
      if (!definition.ok()) {
        if (absl::IsFailedPrecondition(definition.status())) too_new = definition.status();
        body.Fail();
        return true;
      }
      TableState table = ReadTable(*std::move(definition), body, files.sorted_files());
      if (table.id() >= view.next_table || !PrecedesNextFlush(table, view.flushed) ||
          (!view.tables.empty() && table.id() <= view.tables.back()->id())) {
        body.Fail();
      }
      view.tables.push_back(std::make_shared<const TableState>(std::move(table)));
    } else if (tag == Number(Tag::kHistory)) {
      view.history = std::make_shared<const History>(History::Read(body));
    } else if (tag == Number(Tag::kClock)) {
      manifest.clock = ClockRecord::Read(body);
    } else {
      return false;
    }
    return true;
  });
  WT_RETURN_IF_ERROR(too_new);
  WT_RETURN_IF_ERROR(status);
  if (databases == 0 || (view.logs.empty() && view.catalog_changed > view.flushed)) {
    return Damaged(path, "it is incomplete");
  }
  return manifest;
}

absl::Status DraftManifest(const Directory& directory, std::string_view bytes) {
  FileSystem& file_system = *directory.file_system;
  const std::string path = directory.PathOf(kDraftManifestName);
  absl::StatusOr<std::unique_ptr<WritableFile>> file = file_system.Create(path);
  if (absl::IsAlreadyExists(file.status())) {
    WT_RETURN_IF_ERROR(file_system.Remove(path));
    file = file_system.Create(path);
  }
  WT_RETURN_IF_ERROR(file.status());
  WT_RETURN_IF_ERROR((*file)->Append(bytes));
  WT_RETURN_IF_ERROR((*file)->Sync());
  file->reset();
  return file_system.SyncDirectory(directory.path);
}

absl::Status InstallDraftManifest(const Directory& directory) {
  FileSystem& file_system = *directory.file_system;
  WT_RETURN_IF_ERROR(
      file_system.Rename(directory.PathOf(kDraftManifestName), directory.PathOf(kManifestName)));
  return file_system.SyncDirectory(directory.path);
}

}  // namespace widetable::internal
