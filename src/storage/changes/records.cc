#include "storage/changes/records.h"

#include <cstddef>
#include <cstdint>

#include "common/model/access.h"
#include "common/model/aggregate.h"
#include "common/model/entry.h"
#include "common/model/operation.h"
#include "common/model/schema.h"

namespace widetable::internal {
namespace {

enum class Stored : uint8_t { kMutation = 1, kDropRows, kSchemaChange };

// Records are split into cells of this size. Even the largest commit then needs few enough cells to
// number them with a one-byte qualifier.
constexpr size_t kCellBytes = size_t{4} << 20;

}  // namespace

std::string StreamKey(Moment commit) {
  return std::string(BigEndian(Micros(commit.time)).bytes())
      .append(BigEndian(static_cast<int64_t>(commit.sequence)).bytes());
}

std::optional<Moment> ParseStreamKey(std::string_view key) {
  if (key.size() != 2 * sizeof(int64_t)) return std::nullopt;
  const int64_t time = BigEndian(key.substr(0, sizeof(int64_t))).number();
  const int64_t sequence = BigEndian(key.substr(sizeof(int64_t))).number();
  if (time < 0 || sequence < 0) return std::nullopt;
  return Moment{static_cast<Sequence>(sequence), FromMicros(time)};
}

void AppendMutationRecord(std::string& out, std::string_view key, const Mutation& mutation,
                          Duration offset) {
  AppendFixed(out, Stored::kMutation);
  AppendSized(out, key);
  AppendVarint(out, offset.count());
  AppendSized(out, Access::Operations(mutation));
}

void AppendDropRecord(std::string& out, const KeyRange& range) {
  AppendFixed(out, Stored::kDropRows);
  AppendRange(out, range);
}

void AppendSchemaRecord(std::string& out, const SchemaChange& change) {
  std::string steps;
  AppendFamilySteps(steps, change);
  if (steps.empty()) return;
  AppendFixed(out, Stored::kSchemaChange);
  AppendSized(out, steps);
}

std::string WithOffsets(std::string_view records, absl::FunctionRef<Duration(Duration)> change) {
  std::string out;
  for (ByteReader in(records); !in.empty();) {
    const auto kind = in.Fixed<Stored>();
    AppendFixed(out, kind);
    if (kind == Stored::kDropRows) {
      AppendRange(out, ReadRange(in));
      continue;
    }
    if (kind == Stored::kMutation) {
      AppendSized(out, in.Sized());
      AppendVarint(out, change(Duration(in.Varint(INT64_MAX))).count());
    }
    AppendSized(out, in.Sized());
  }
  return out;
}

std::optional<std::string> WithTimestamps(std::string_view records, Timestamp commit_time) {
  std::string out;
  ChangeRecord record;
  for (ByteReader in(records); !in.empty();) {
    const std::string_view rest = in.rest();
    const bool read = ReadRecord(in, commit_time, {}, record);
    if (!in.ok()) return std::nullopt;
    if (read && record.kind == ChangeRecord::Kind::kMutation) {
      AppendMutationRecord(out, record.key, record.mutation, Duration::zero());
    } else {
      out.append(rest.substr(0, rest.size() - in.rest().size()));
    }
  }
  return out;
}

Fragment PackRecords(std::string_view records, Timestamp commit_time, FragmentBuilder& builder) {
  for (size_t i = 0; i * kCellBytes < records.size(); ++i) {
    const auto number = static_cast<char>(i);
    builder.Add({.key = {kStreamFamily, {&number, 1}, EntryKind::kCell, commit_time},
                 .value = records.substr(i * kCellBytes, kCellBytes)});
  }
  return builder.Finish();
}

bool ReadRecord(ByteReader& in, Timestamp commit_time, const KeyRange& rows, ChangeRecord& record) {
  const auto kind = in.Fixed<Stored>();
  if (kind == Stored::kMutation) {
    const std::string_view key = in.Sized();
    const Timestamp cell_time = commit_time - Duration(in.Varint(Micros(commit_time)));
    const std::string_view operations = in.Sized();
    if (!rows.Contains(key)) return false;
    ResetRecord(record, ChangeRecord::Kind::kMutation, commit_time);
    record.key = key;
    if (!RestoreMutation(operations, cell_time, record.mutation)) in.Fail();
  } else if (kind == Stored::kDropRows) {
    const KeyRange dropped = ReadRange(in).Intersect(rows);
    if (dropped.empty()) return false;
    ResetRecord(record, ChangeRecord::Kind::kDropRows, commit_time);
    record.rows = dropped.ToOwned();
  } else if (kind == Stored::kSchemaChange) {
    ByteReader steps(in.Sized());
    ResetRecord(record, ChangeRecord::Kind::kSchemaChange, commit_time);
    record.schema_change = ReadFamilySteps(steps);
    if (!steps.ok()) in.Fail();
  } else {
    in.Fail();
  }
  return in.ok();
}

bool HasRecordFor(ByteReader in, const KeyRange& rows) {
  while (!in.empty()) {
    const auto kind = in.Fixed<Stored>();
    if (kind == Stored::kDropRows) {
      if (ReadRange(in).Overlaps(rows)) return true;
    } else if (kind != Stored::kMutation || rows.Contains(in.Sized())) {
      return true;
    } else {
      in.Varint();
      in.Sized();
    }
  }
  return !in.ok();
}

void ResetRecord(ChangeRecord& record, ChangeRecord::Kind kind, Timestamp time) {
  record.kind = kind;
  record.time = time;
  record.key.clear();
  record.mutation.Clear();
  record.rows = RowRange::All();
  record.schema_change = {};
}

}  // namespace widetable::internal
