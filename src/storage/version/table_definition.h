#ifndef WIDETABLE_STORAGE_VERSION_TABLE_DEFINITION_H_
#define WIDETABLE_STORAGE_VERSION_TABLE_DEFINITION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/coding.h"
#include "common/base/ids.h"
#include "common/model/catalog_key.h"
#include "common/model/indexed_column.h"
#include "common/model/moment.h"
#include "common/model/table_rules.h"
#include "storage/version/membership.h"

namespace widetable::internal {

inline TableId ReadTableId(ByteReader& in) {
  return static_cast<TableId>(in.Varint(UINT32_MAX - 1));
}

// The rules that a table had until a family was dropped or a GC rule changed. Data written before
// the change is filtered by these rules first, so cells that they had collected do not reappear
// under more lenient rules.
struct RetiredRules {
  Moment change = {};
  // Without the families that the change dropped.
  std::shared_ptr<const TableRules> rules = nullptr;

  bool Binds(Sequence epoch) const { return epoch < change.sequence; }
  // Whether these rules expire cells by age and were retired at a time that is not trusted yet. If
  // so, a compaction must not apply them, because a wrong clock would make it delete live cells.
  bool RestsOnDoubt(Timestamp trusted) const {
    return change.time > trusted && rules->depends_on_time();
  }
};

// From a table to its change stream, which is a table of its own.
struct StreamLink {
  TableId table{};
  // The stream has every record from this time on, except those that its current retention has
  // removed.
  Timestamp complete_since = kFirstTime;
};

struct TableDefinition {
  TableId id{};
  std::string name = {};
  std::shared_ptr<const TableRules> rules = nullptr;
  // Oldest first. An entry is removed once every run and memtable is newer than its change.
  std::vector<RetiredRules> retired = {};
  // Present if the schema has a change stream.
  std::optional<StreamLink> stream = std::nullopt;
  TableRole role = TableRole::kUser;
  TableId owner{};  // If the role has one. It is lower than `id`.
  // Set if the table holds a synchronous index of its owner.
  std::shared_ptr<const IndexedColumn> index = nullptr;
  // Set if the table is the journal.
  std::shared_ptr<const Membership> membership = nullptr;
  // The number of times the definition has changed. View::Define maintains it, so neither log
  // records nor AppendTo include it.
  uint64_t revision = 0;

  bool is_stream() const { return role == TableRole::kStream; }

  void AppendTo(std::string& out) const;
  // DataLoss if it is malformed, and FailedPrecondition if it needs a newer version. `path` names
  // the file in those errors.
  static absl::StatusOr<TableDefinition> Read(std::string_view path, ByteReader& in);
};

// The creation, change or removal of one table.
struct TableEdit {
  TableId table{};
  // nullopt means that the table is dropped.
  std::optional<TableDefinition> definition = std::nullopt;
};

// What a sorted file says of itself, for a salvage that has no manifest.
struct FileLabel {
  TableDefinition table = {};
  Sequence order{};  // As in Run.
  Sequence epoch{};
  // If a compaction may have linked: the order of the run below its inputs, or 0 for none.
  std::optional<Sequence> below = std::nullopt;

  std::string Encode() const;
  static absl::StatusOr<FileLabel> Parse(std::string_view path, std::string_view bytes);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_VERSION_TABLE_DEFINITION_H_
