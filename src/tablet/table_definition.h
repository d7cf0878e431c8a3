#ifndef WIDETABLE_TABLET_TABLE_DEFINITION_H_
#define WIDETABLE_TABLET_TABLE_DEFINITION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/coding.h"
#include "base/ids.h"
#include "model/table_rules.h"
#include "wal/timeline.h"

namespace widetable::internal {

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

// A change stream is a table of its own, named after its source with this suffix. No name that a
// user can give has it.
inline constexpr std::string_view kStreamSuffix = "/changes";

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
  // How often it has been changed. View::Define counts, so logs and AppendTo leave it out.
  uint64_t revision = 0;

  bool is_stream() const { return name.ends_with(kStreamSuffix); }

  void AppendTo(std::string& out) const;
  static TableDefinition Read(ByteReader& in);
};

// What a sorted file says of itself, for a salvage that has no manifest.
struct FileLabel {
  TableDefinition table = {};
  Sequence order{};  // As in Run.
  Sequence epoch{};

  std::string Encode() const;
  static std::optional<FileLabel> Parse(std::string_view bytes);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TABLET_TABLE_DEFINITION_H_
