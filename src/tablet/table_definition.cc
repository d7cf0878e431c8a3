#include "tablet/table_definition.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/coding.h"
#include "base/ids.h"
#include "model/schema.h"
#include "model/table_rules.h"
#include "model/time.h"
#include "wal/timeline.h"

namespace widetable::internal {

void TableDefinition::AppendTo(std::string& out) const {
  AppendVarint(out, Number(id));
  AppendSized(out, name);
  AppendSchema(out, rules->schema());
  AppendVarint(out, retired.size());
  for (const RetiredRules& former : retired) {
    AppendVarint(out, Number(former.change.sequence));
    AppendTime(out, former.change.time);
    AppendSchema(out, former.rules->schema());
  }
  if (stream) {
    AppendVarint(out, Number(stream->table));
    AppendTime(out, stream->complete_since);
  }
}

TableDefinition TableDefinition::Read(ByteReader& in) {
  TableDefinition table;
  table.id = static_cast<TableId>(in.Varint(UINT32_MAX - 1));
  table.name = in.Sized();
  table.rules = std::make_shared<const TableRules>(ReadSchema(in));
  for (uint64_t count = in.Varint(); count > 0 && in.ok(); --count) {
    const Moment change{Sequence{in.Varint()}, ReadTime(in)};
    if (!table.retired.empty() && change.sequence <= table.retired.back().change.sequence) {
      in.Fail();
    }
    table.retired.push_back({change, std::make_shared<const TableRules>(ReadSchema(in))});
  }
  if (table.rules->schema().change_stream) {
    table.stream = StreamLink{static_cast<TableId>(in.Varint(UINT32_MAX - 1)), ReadTime(in)};
    if (table.stream->table <= table.id) in.Fail();
  }
  std::string_view source = table.name;
  if (table.is_stream()) source.remove_suffix(kStreamSuffix.size());
  if (!CheckStoredTableName(source).ok()) in.Fail();
  return table;
}

std::string FileLabel::Encode() const {
  std::string out;
  table.AppendTo(out);
  AppendVarint(out, Number(order));
  AppendVarint(out, Number(epoch));
  AppendVarint(out, table.revision);
  return out;
}

std::optional<FileLabel> FileLabel::Parse(std::string_view bytes) {
  ByteReader in(bytes);
  FileLabel label{TableDefinition::Read(in), Sequence{in.Varint()}, Sequence{in.Varint()}};
  label.table.revision = in.Varint();
  return in.done() ? std::optional(std::move(label)) : std::nullopt;
}

}  // namespace widetable::internal
