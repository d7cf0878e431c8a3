// What a database stores. Each target repairs the checksums of its input, to get past them.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "common/base/cache.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "common/model/fragment_check.h"
#include "common/model/moment.h"
#include "common/model/row_builder.h"
#include "common/model/table_rules.h"
#include "common/model/time.h"
#include "fuzz/targets.h"
#include "storage/changes/records.h"
#include "storage/file/directory.h"
#include "storage/maintenance/maintenance.h"
#include "storage/sstable/bloom.h"
#include "storage/sstable/compression.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/file_shape.h"
#include "storage/sstable/file_store.h"
#include "storage/sstable/frame_reader.h"
#include "storage/sstable/page.h"
#include "storage/sstable/row_cursor.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/table_definition.h"
#include "storage/wal/log_format.h"
#include "support/fake_clock.h"
#include "support/model_sketch.h"
#include "support/random.h"
#include "support/resealing.h"
#include "support/row_text.h"
#include "support/simulated_machine.h"
#include "support/small_database.h"
#include "support/status_matchers.h"
#include "widetable/byte_range.h"
#include "widetable/database.h"
#include "widetable/distinct_count.h"
#include "widetable/filter.h"
#include "widetable/gc_rule.h"
#include "widetable/maintenance.h"
#include "widetable/row.h"
#include "widetable/schema.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"

namespace widetable::test {
namespace {

using internal::ByteReader;
using internal::Fragment;
using internal::Page;

constexpr const char* kDirectory = SimulatedMachine::kDirectory;

// A file of the small database, which inputs take the place of.
struct Original {
  std::string name;
  std::string contents;
};

const SimulatedMachine& SmallDatabase() {
  static const auto* const machine = new SimulatedMachine(MakeSmallDatabase());
  return *machine;
}

std::vector<Original> Originals(std::string_view suffix) {
  std::vector<Original> files;
  for (const auto& [name, contents] : SmallDatabase().Files()) {
    if (name.ends_with(suffix) && !contents.empty()) files.push_back({name, contents});
  }
  return files;
}

// Opens the small database with one file replaced, and reads, compacts, verifies and salvages it.
bool UseDatabaseWith(const std::string& name, std::string contents) {
  SimulatedMachine machine = SmallDatabase().AfterProcessDeath();
  machine.disk().Replace(SimulatedMachine::PathOf(name), std::move(contents));
  const auto report = internal::Verify(kDirectory, machine.environment());
  if (absl::IsFailedPrecondition(report.status())) return false;  // It passes for a newer format.
  const bool sound = Must(report).problems.empty();

  const auto salvaged = internal::Salvage(kDirectory, "/copy", machine.environment());
  if (!absl::IsFailedPrecondition(salvaged.status())) {
    Require(Must(salvaged).damage.empty() || !sound,
            "Salvage finds no damage where Verify finds none");
    for (const absl::Status& problem :
         Must(internal::Verify("/copy", machine.environment())).problems)
      Must(problem);
  }

  const auto allow_damage = [sound](const absl::Status& status) {
    if (sound || !absl::IsDataLoss(status)) Must(status);
    return status.ok();
  };
  const absl::StatusOr<Database> database = machine.Open();
  if (!allow_damage(database.status())) return false;
  if (sound) RequireConsistentAnswers(*database);
  for (const std::string& table_name : Must(database->ListTables())) {
    const Table table = Must(database->OpenTable(table_name));
    std::vector<ScanOptions> scans = {{}, {.reversed = true}};
    for (const Family& family : Must(table.GetSchema()).families) {
      scans.push_back(
          {.filter = Filter::Chain({Filter::Column(family.name, "row09"), Filter::Latest(1)})});
    }
    for (const ScanOptions& options : scans) {
      for (const absl::StatusOr<Row>& row : table.ReadRows(RowRange::All(), options)) {
        if (allow_damage(row.status())) allow_damage(table.ReadRow(row->key()).status());
      }
    }
    allow_damage(table.SampleRowKeys().status());
    allow_damage(table.Compact());
  }
  allow_damage(database->WaitForCompaction());
  return sound;
}

Seeds ManifestSeeds() { return {Originals(SimulatedMachine::kManifest).at(0).contents}; }

bool RunManifest(std::string_view input) {
  return UseDatabaseWith(SimulatedMachine::kManifest, ResealManifest(std::string(input)));
}

const Original& Log() {
  static const auto* const log = new Original(Originals(".wal").at(0));
  return *log;
}

Seeds LogSeeds() { return {Log().contents}; }

bool RunLog(std::string_view input) {
  return UseDatabaseWith(Log().name, Reseal(Log().name, Log().contents, std::string(input)));
}

// The sound log's records.
struct Records {
  internal::FileIdentity log;
  std::vector<std::string> payloads = {};
  internal::Moment last = {};
};

Records ReadRecords() {
  const std::string& log = Log().contents;
  Records records{{kSmallDatabaseId, internal::FileName::Parse(Log().name)->id}};
  size_t offset = internal::kLogHeaderBytes;
  while (const auto header = internal::RecordHeader::Load(records.log, log, offset)) {
    records.payloads.push_back(
        log.substr(offset + internal::kRecordHeaderBytes, header->payload_size));
    records.last = header->commit;
    offset += internal::kRecordHeaderBytes + header->payload_size;
  }
  return records;
}

Seeds CommitSeeds() { return ReadRecords().payloads; }

// The input is the payload of one more record.
bool RunCommit(std::string_view input) {
  const auto [identity, payloads, last] = ReadRecords();
  std::string header(internal::kRecordHeaderBytes, '\0');
  internal::RecordHeader{.commit = {After(last.sequence), last.time},
                         .payload_size = static_cast<uint32_t>(input.size()),
                         .payload_hash = internal::Hash(input)}
      .Store(identity, Log().contents.size(), header.data());
  return UseDatabaseWith(Log().name, Log().contents + header.append(input));
}

// The first byte chooses the file.
Seeds RowsSeeds() {
  Seeds seeds;
  for (const Original& file : Originals(".rows"))
    seeds.push_back(static_cast<char>(seeds.size()) + file.contents);
  return seeds;
}

bool RunRows(std::string_view input) {
  static const auto* const files = [] {
    auto* all = new std::vector<std::pair<std::string, RowsResealer>>;
    for (const Original& file : Originals(".rows"))
      all->emplace_back(file.name, RowsResealer(file.contents));
    return all;
  }();
  ByteReader in(input);
  const auto& [name, reseal] = files->at(in.Fixed<uint8_t>() % files->size());
  return UseDatabaseWith(name, reseal(std::string(in.rest())));
}

// The input is a frame without its checksum.
Seeds PageSeeds() {
  internal::PageBuilder builder;
  for (const char* key : {"row", "row", "row1", "row1234a", "row1234b", "row2"})
    builder.Add(key, "value");
  const auto count = static_cast<uint32_t>(builder.count());
  std::string page;
  builder.Finish(std::string(64, 'x'), page);
  const auto size = static_cast<uint32_t>(page.size());
  internal::Compressor compressor;
  internal::CompressionStream stream(16);
  const std::string floats = Random(1).Floats(63) + std::string(12, '\0');
  const std::string packed(compressor.CompressFloats(floats).value());
  Seeds seeds;
  for (const internal::Frame& frame :
       {internal::Frame{internal::Codec::kNone, count, size, page},
        internal::Frame{internal::Codec::kZstd, count, size,
                        compressor.Compress(page, stream).value()},
        internal::Frame{internal::Codec::kPackedFloats, 0, static_cast<uint32_t>(floats.size()),
                        packed}}) {
    std::string& bytes = seeds.emplace_back();
    frame.AppendTo(bytes, {}, 0);
    bytes.resize(bytes.size() - internal::Frame::kChecksumBytes);
  }
  return seeds;
}

bool RunPage(std::string_view input) {
  std::string bytes(input);
  internal::AppendFixed(bytes, internal::FileIdentity().Checksum(0, input));
  const auto disk = SimulatedFileSystem::New();
  const internal::Directory directory{disk, "/"};
  const internal::DataFile file(std::make_shared<internal::FileStore>(
                                    directory, internal::DatabaseId{}, internal::FileShape(), 1),
                                internal::FileId{}, {.size = bytes.size()}, nullptr);
  disk->Replace(file.path(), bytes);
  const auto read = internal::FrameReader(file).ReadBlock({0, bytes.size()}, {});
  if (absl::IsDataLoss(read.status()))
    return internal::FrameReader(file).ReadLargeValue({0, bytes.size()}).ok();
  const internal::Cached<Page> page = Must(read);
  for (size_t position = 0; position < page->count(); ++position) {
    const std::string key = page->KeyAt(position);
    const size_t found = page->LowerBound(key);
    Require(found <= position && page->KeyIs(found, key) &&
                (found == 0 || page->KeyAt(found - 1) < key),
            "A search finds a key's first record");
    internal::StoredRow().Parse(*page, page->at(position).value);
    internal::IndexValue::Parse(page->at(position).value).EndsBefore({"f", "q"});
    internal::BloomFilterMayContain(page->extra(), internal::Hash(key));
  }
  return true;
}

std::string EncodeFragment(const Fragment& fragment) {
  std::string bytes(1, fragment.plain ? 1 : 0);
  internal::AppendTime(bytes, fragment.base);
  internal::AppendSized(bytes, fragment.layout);
  return bytes.append(fragment.data);
}

Seeds FragmentSeeds() {
  using internal::EntryKind;
  const std::vector<internal::Entry> entries = {
      {.key = {"f", "a", EntryKind::kCell, At(9)}, .value = "one"},
      {.key = {"f", "b", EntryKind::kCell, At(9)}, .value = "two"},
      {.key = {"f", "b", EntryKind::kCell, At(3)}, .value = "three"},
      {.key = internal::EntryKey::FamilyStart("g")},
      {.key = {"g", "", EntryKind::kDeleteVersions, At(8)}, .oldest_deleted = At(5)},
      {.key = {"g", "", EntryKind::kDeleteVersions, At(2)}},
      {.key = {"sum", "n", EntryKind::kCell, At(0)},
       .value = "12345678",
       .aggregation = Aggregation::kSum}};
  Seeds seeds;
  for (size_t count = 1; count <= entries.size(); ++count) {
    internal::FragmentBuilder builder;
    for (const internal::Entry& entry : std::span(entries).first(count)) builder.Add(entry);
    seeds.push_back(EncodeFragment(builder.Finish()));
  }
  return seeds;
}

std::string EntryText(const internal::Entry& entry) {
  const internal::EntryKey& key = entry.key;
  const bool deletes = key.kind == internal::EntryKind::kDeleteVersions;
  return absl::StrFormat("%d %d %s;", key.kind,
                         deletes ? internal::Micros(entry.oldest_deleted) : 0,
                         CellText(key.family, key.qualifier, key.time, entry.value));
}

bool RunFragment(std::string_view input) {
  ByteReader in(input);
  const bool plain = in.Fixed<uint8_t>() != 0;
  const Timestamp base = internal::ReadTime(in);
  const Fragment fragment{in.Sized(), in.rest(), base, plain};

  // Reads of sorted files use a fragment unchecked.
  Row row;
  const bool copied = internal::RowBuilder().AssignPlain(row, "key", fragment);
  internal::ReadContext context;
  internal::FragmentCursor(fragment, nullptr, context).Seek(internal::EntryKey::FamilyEnd("g"));

  internal::FragmentBuilder builder;
  std::string entries;
  const bool sound = internal::IsWellFormed(fragment, nullptr, [&](const internal::Entry& entry) {
    builder.Add(entry);
    entries += EntryText(entry);
  });
  if (!sound) return false;
  Require(!plain || (copied && row.cells().size() == fragment.columns()),
          "A plain fragment can be copied");
  std::string rebuilt;
  Require(
      internal::IsWellFormed(builder.Finish(), nullptr,
                             [&](const internal::Entry& entry) { rebuilt += EntryText(entry); }) &&
          rebuilt == entries,
      "A fragment's entries survive packing");
  return true;
}

// The input is a file's label, which holds a table's schema and those that it has retired.
Seeds SchemaSeeds() {
  const GcRule rule = GcRule::Intersection(
      {GcRule::MaxVersions(3), GcRule::Union({GcRule::MaxAge(std::chrono::hours(1)),
                                              GcRule::MaxVersions(9), GcRule::Never()})});
  const auto rules = std::make_shared<const internal::TableRules>(TableSchema{
      .families = {{"a", rule}, {"b", {}, Aggregation::kMin, {"apart", Compression::kNone}}},
      .granularity = Granularity::kMilliseconds,
      .split_keys = {"k", "m"},
      .change_stream = ChangeStream(),
      .tablet_bytes = 1000,
      .tablet_rows_per_second = 10});
  return {internal::FileLabel{{internal::TableId{1},
                               "t",
                               rules,
                               {{{internal::Sequence{5}, At(7)}, rules}},
                               internal::StreamLink{internal::TableId{2}, At(3)}}}
              .Encode()};
}

bool RunSchema(std::string_view input) {
  const absl::StatusOr<internal::FileLabel> label = internal::FileLabel::Parse("", input);
  if (!label.ok()) return false;
  const absl::StatusOr<internal::FileLabel> again = internal::FileLabel::Parse("", label->Encode());
  Require(again.ok() && again->table.rules->schema() == label->table.rules->schema() &&
              again->Encode() == label->Encode(),
          "A schema survives encoding");
  return true;
}

// The input is the change records of a commit.
Seeds ChangesSeeds() {
  std::string records;
  internal::AppendMutationRecord(records, "row",
                                 Mutation()
                                     .DeleteRow()
                                     .Set("f", "q", "v")
                                     .AddToCell("s", "", 1, At(2))
                                     .DeleteColumn("f", "", {At(1), At(3)}),
                                 std::chrono::microseconds(5));
  internal::AppendDropRecord(records, {"a", "b"});
  internal::AppendSchemaRecord(
      records, SchemaChange().AddFamily({"f", GcRule::MaxVersions(2)}).DropFamily("g"));
  return {records};
}

bool RunChanges(std::string_view input) {
  internal::ByteReader in(input);
  for (ChangeRecord record; !in.empty();) {
    if (!internal::ReadRecord(in, At(100), {}, record)) continue;
    Require(record.rows.status().ok(), "A dropped range is in order");
    for (const RowOperation& operation : record.mutation.operations()) {
      Require(operation.kind != RowOperation::Kind::kSet || operation.timestamp,
              "Each Set has a timestamp");
    }
  }
  return in.ok();
}

// The input is a state for MergeToCell in a distinct count.
Seeds SketchSeeds() {
  return {SketchOf({}),
          SketchOf(InputsFrom(0, 40)),
          SketchOf(InputsFrom(0, 20), {10, 10}),
          SketchOf(InputsFrom(0, 20), {17, 25}),
          SketchOf(InputsFrom(0, 50), {4, 0}),
          SketchOf(InputsFrom(0, 100), {6, 11})};
}

bool RunSketch(std::string_view input) {
  const auto merge = [](const std::vector<std::string_view>& all) { return MergeSketches(all); };
  const absl::StatusOr<std::string> own = merge({input});
  const absl::StatusOr<std::int64_t> estimate = EstimateDistinctCount(input);
  Require(own.ok() == estimate.ok(), "What can be merged has an estimate");
  if (!own.ok()) return false;
  Require(input.size() != sizeof(std::int64_t), "A sketch is never taken for an input");
  Require(*estimate >= 0 && EstimateDistinctCount(*own) == estimate, "The estimate is kept");
  Require(merge({*own, input}) == own, "Merging a sketch twice changes nothing");
  static const auto* const other = new std::string(SketchOf(InputsFrom(30, 60), {12, 14}));
  Require(merge({input, *other}) == merge({*other, *own}), "The order of merging does not matter");
  return true;
}

constexpr FuzzTarget kTargets[] = {
    {"manifest", ManifestSeeds, RunManifest},
    {"log", LogSeeds, RunLog},
    {"commit", CommitSeeds, RunCommit},
    {"rows", RowsSeeds, RunRows},
    {"page", PageSeeds, RunPage},
    {"fragment", FragmentSeeds, RunFragment},
    {"schema", SchemaSeeds, RunSchema},
    {"changes", ChangesSeeds, RunChanges},
    {"sketch", SketchSeeds, RunSketch},
};

}  // namespace

std::vector<FuzzTarget> StorageTargets() { return {std::begin(kTargets), std::end(kTargets)}; }

}  // namespace widetable::test
