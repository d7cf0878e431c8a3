#include "storage/version/table_definition.h"

#include <utility>

#include "common/base/status.h"
#include "common/model/index_keys.h"
#include "common/model/schema.h"
#include "common/model/time.h"
#include "common/model/value_type.h"
#include "storage/file/format.h"
#include "storage/version/format_1.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

// A definition begins with this byte, and then has tagged fields. docs/file-formats.md gives the
// bytes.
constexpr uint8_t kDefinitionMark = 0;

enum class DefinitionTag : uint8_t {
  kId = 1,
  kName = 3,
  kRole = 5,
  kSchema = 7,
  kRetired = 9,
  kStream = 11,
  kIndex = 13,
  kMembership = 15
};
enum class SchemaTag : uint8_t {
  kGranularity = 1,
  kTabletBytes = 2,
  kRetention = 3,
  kTabletRowsPerSecond = 4,
  kSplitKey = 5,
  kKeyFormat = 6,
  kFamily = 7,
  kType = 9,
  kDeletionProtection = 11
};

template <class Tag, class Fill>
void AppendFilledField(std::string& out, Tag tag, Fill fill) {
  std::string body;
  fill(body);
  AppendField(out, tag, body);
}

template <class Tag>
void AppendNumberField(std::string& out, Tag tag, uint64_t number) {
  AppendFilledField(out, tag, [number](std::string& body) { AppendVarint(body, number); });
}

void AppendSchema(std::string& out, const TableSchema& schema) {
  AppendNumberField(out, SchemaTag::kGranularity, Number(schema.granularity));
  if (schema.tablet_bytes) AppendNumberField(out, SchemaTag::kTabletBytes, *schema.tablet_bytes);
  if (schema.change_stream)
    AppendNumberField(out, SchemaTag::kRetention, schema.change_stream->retention.count());
  if (schema.tablet_rows_per_second)
    AppendNumberField(out, SchemaTag::kTabletRowsPerSecond, *schema.tablet_rows_per_second);
  for (const std::string& key : schema.split_keys) AppendField(out, SchemaTag::kSplitKey, key);
  for (const Family& family : schema.families) {
    AppendFilledField(out, SchemaTag::kFamily,
                      [&](std::string& body) { AppendFamily(body, family); });
  }
  if (schema.deletion_protection) AppendField(out, SchemaTag::kDeletionProtection, "");
  if (schema.key_format) AppendField(out, SchemaTag::kKeyFormat, *schema.key_format);
  for (const ColumnType& type : schema.types) {
    AppendFilledField(out, SchemaTag::kType,
                      [&](std::string& body) { AppendColumnType(body, type); });
  }
}

bool ReadSchemaField(uint64_t tag, ByteReader& in, TableSchema& schema) {
  if (tag == Number(SchemaTag::kGranularity)) {
    schema.granularity = static_cast<Granularity>(in.Varint(Number(Granularity::kMilliseconds)));
  } else if (tag == Number(SchemaTag::kTabletBytes)) {
    schema.tablet_bytes = in.Varint();
  } else if (tag == Number(SchemaTag::kRetention)) {
    schema.change_stream = ChangeStream{Duration(in.Varint(INT64_MAX))};
  } else if (tag == Number(SchemaTag::kTabletRowsPerSecond)) {
    schema.tablet_rows_per_second = in.Varint();
  } else if (tag == Number(SchemaTag::kSplitKey)) {
    schema.split_keys.emplace_back(in.Bytes(in.rest().size()));
  } else if (tag == Number(SchemaTag::kFamily)) {
    schema.families.push_back(ReadFamily(in));
  } else if (tag == Number(SchemaTag::kKeyFormat)) {
    schema.key_format = in.Bytes(in.rest().size());
  } else if (tag == Number(SchemaTag::kType)) {
    schema.types.push_back(ReadColumnType(in));
  } else if (tag == Number(SchemaTag::kDeletionProtection)) {
    schema.deletion_protection = true;
  } else {
    return false;
  }
  return true;
}

class DefinitionReader {
 public:
  explicit DefinitionReader(std::string_view path) : path_(path) {}

  absl::StatusOr<TableDefinition> Read(std::string_view fields) && {
    const absl::Status status = ReadFields(
        path_, fields, [this](uint64_t tag, ByteReader& in) { return ReadField(tag, in); });
    WT_RETURN_IF_ERROR(too_new_);
    WT_RETURN_IF_ERROR(status);

    return std::move(table_);
  }

 private:
  bool ReadField(uint64_t tag, ByteReader& in) {
    if (tag == Number(DefinitionTag::kId)) {
      table_.id = ReadTableId(in);
    } else if (tag == Number(DefinitionTag::kName)) {
      table_.name = in.Bytes(in.rest().size());
    } else if (tag == Number(DefinitionTag::kRole)) {
      const uint64_t role = in.Varint(UINT8_MAX);
      if (role > Number(kLastTableRole)) return false;
      table_.role = static_cast<TableRole>(role);
      table_.owner = ReadTableId(in);
    } else if (tag == Number(DefinitionTag::kSchema)) {
      table_.rules = ReadRules(in);
    } else if (tag == Number(DefinitionTag::kRetired)) {
      table_.retired.push_back({{Sequence{in.Varint()}, ReadTime(in)}, ReadRules(in)});
    } else if (tag == Number(DefinitionTag::kStream)) {
      table_.stream = StreamLink{ReadTableId(in), ReadTime(in)};
    } else if (tag == Number(DefinitionTag::kIndex)) {
      IndexedColumn column{std::string(in.Sized()), std::string(in.Sized()),
                           std::string(in.Sized()), in.Varint(1) == 1};
      column.filled = in.Varint(1) == 1;
      column.emptied = in.Varint(1) == 1;
      table_.index = std::make_shared<const IndexedColumn>(std::move(column));
    } else if (tag == Number(DefinitionTag::kMembership)) {
      table_.membership = std::make_shared<const Membership>(Membership::Read(in));
    } else {
      return false;
    }
    return true;
  }

  // The rest of `in` is a schema. Null, and `in` has failed, unless it is a valid one.
  std::shared_ptr<const TableRules> ReadRules(ByteReader& in) {
    TableSchema schema;
    const absl::Status status = ReadFields(
        path_, in.Bytes(in.rest().size()),
        [&](uint64_t tag, ByteReader& body) { return ReadSchemaField(tag, body, schema); });
    if (absl::IsFailedPrecondition(status)) too_new_ = status;
    absl::StatusOr<TableSchema> checked = status.ok() ? CheckedSchema(std::move(schema)) : status;
    if (checked.ok()) return std::make_shared<const TableRules>(*std::move(checked));
    in.Fail();
    return nullptr;
  }

  const std::string_view path_;
  TableDefinition table_;
  absl::Status too_new_;
};

bool IsConsistent(const TableDefinition& table) {
  for (size_t i = 1; i < table.retired.size(); ++i) {
    if (table.retired[i].change.sequence <= table.retired[i - 1].change.sequence) return false;
  }
  return table.rules != nullptr && table.owner < table.id &&
         (HasOwner(table.role) || table.owner == TableId{}) &&
         CheckTableName(table.name, table.role).ok() &&
         (table.membership != nullptr) == (table.role == TableRole::kJournal) &&
         table.stream.has_value() == table.rules->schema().change_stream.has_value() &&
         (!table.stream || table.stream->table > table.id) &&
         (table.index == nullptr ||
          (table.role == TableRole::kIndex && table.rules->Find(kEntryFamily) != nullptr));
}

}  // namespace

void TableDefinition::AppendTo(std::string& out) const {
  std::string fields;
  AppendNumberField(fields, DefinitionTag::kId, Number(id));
  AppendField(fields, DefinitionTag::kName, name);
  if (role != TableRole::kUser) {
    AppendFilledField(fields, DefinitionTag::kRole, [this](std::string& body) {
      AppendVarint(body, Number(role));
      AppendVarint(body, Number(owner));
    });
  }
  AppendFilledField(fields, DefinitionTag::kSchema,
                    [this](std::string& body) { AppendSchema(body, rules->schema()); });
  for (const RetiredRules& former : retired) {
    AppendFilledField(fields, DefinitionTag::kRetired, [&](std::string& body) {
      AppendVarint(body, Number(former.change.sequence));
      AppendTime(body, former.change.time);
      AppendSchema(body, former.rules->schema());
    });
  }
  if (stream) {
    AppendFilledField(fields, DefinitionTag::kStream, [this](std::string& body) {
      AppendVarint(body, Number(stream->table));
      AppendTime(body, stream->complete_since);
    });
  }
  if (index != nullptr) {
    AppendFilledField(fields, DefinitionTag::kIndex, [this](std::string& body) {
      for (const std::string* text : {&index->name, &index->family, &index->qualifier})
        AppendSized(body, *text);
      for (const bool flag : {index->unique, index->filled, index->emptied})
        AppendVarint(body, flag ? 1 : 0);
    });
  }
  if (membership != nullptr) {
    AppendFilledField(fields, DefinitionTag::kMembership,
                      [this](std::string& body) { membership->AppendTo(body); });
  }
  AppendFixed(out, kDefinitionMark);
  AppendSized(out, fields);
}

absl::StatusOr<TableDefinition> TableDefinition::Read(std::string_view path, ByteReader& in) {
  TableDefinition table;
  if (in.rest().starts_with(kDefinitionMark)) {
    in.Fixed<uint8_t>();
    WT_ASSIGN_OR_RETURN(table, DefinitionReader(path).Read(in.Sized()));
  } else {
    table = ReadFormat1Definition(in);
  }
  if (!in.ok() || !IsConsistent(table)) return Damaged(path, "a table's definition is malformed");
  return table;
}

std::string FileLabel::Encode() const {
  std::string out;
  table.AppendTo(out);
  AppendVarint(out, Number(order));
  AppendVarint(out, Number(epoch));
  AppendVarint(out, table.revision);
  if (below) AppendVarint(out, Number(*below));
  return out;
}

absl::StatusOr<FileLabel> FileLabel::Parse(std::string_view path, std::string_view bytes) {
  ByteReader in(bytes);
  absl::StatusOr<TableDefinition> table = TableDefinition::Read(path, in);
  if (absl::IsFailedPrecondition(table.status())) return table.status();
  const Sequence order{in.Varint()};
  const Sequence epoch{in.Varint()};
  const uint64_t revision = in.Varint();
  const auto below = in.empty() ? std::nullopt : std::optional(Sequence{in.Varint()});
  if (!table.ok() || !in.done()) return Damaged(path, "its label is malformed");
  table->revision = revision;
  return FileLabel{*std::move(table), order, epoch, below};
}

}  // namespace widetable::internal
