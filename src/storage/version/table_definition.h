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
#include "common/model/moment.h"
#include "common/model/table_rules.h"

namespace widetable::internal {

inline TableId ReadTableId(ByteReader& in) {
  return static_cast<TableId>(in.Varint(UINT32_MAX - 1));
}

// The rules that a table had until a family was dropped or a GC rule changed. The data of that time
// passes through them first, so what they had collected stays gone.
struct RetiredRules {
  Moment change = {};
  // Without the families that the change dropped.
  std::shared_ptr<const TableRules> rules = nullptr;

  bool Binds(Sequence epoch) const { return epoch < change.sequence; }
  // Whether applying them for good would remove cells on the word of a clock that is not trusted.
  bool RestsOnDoubt(Timestamp trusted) const {
    return change.time > trusted && rules->depends_on_time();
  }
};

// From a table to its change stream, which is a table of its own.
struct StreamLink {
  TableId table{};
  // It has the records from this time on, but for those that its present retention has removed.
  Timestamp complete_since = kFirstTime;
};

struct TableDefinition {
  TableId id{};
  std::string name = {};
  std::shared_ptr<const TableRules> rules = nullptr;
  // Oldest first. Each stays until no run or memtable is subject to it.
  std::vector<RetiredRules> retired = {};
  // Present if the schema has a change stream.
  std::optional<StreamLink> stream = std::nullopt;
  TableRole role = TableRole::kUser;
  TableId owner{};  // If the role has one. It is lower than `id`.
  // How often it has been changed. View::Define counts, so logs and AppendTo leave it out.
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
  std::optional<TableDefinition> definition = std::nullopt;  // Nothing drops it.
};

// What a sorted file says of itself, for a salvage that has no manifest.
struct FileLabel {
  TableDefinition table = {};
  Sequence order{};  // As in Run.
  Sequence epoch{};

  std::string Encode() const;
  static absl::StatusOr<FileLabel> Parse(std::string_view path, std::string_view bytes);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_VERSION_TABLE_DEFINITION_H_
