#include "features/index/storage.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/strings/ascii.h"
#include "common/api/backend.h"
#include "common/base/coding.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/catalog_key.h"
#include "widetable/gc_rule.h"
#include "widetable/limits.h"
#include "widetable/mutation.h"
#include "widetable/row.h"

namespace widetable::internal {
namespace {

constexpr uint64_t kIndexFormat = 1;

constexpr std::string_view kStateRow = "\xff";
constexpr std::string_view kStateFamily = "state";
constexpr std::string_view kDeclaration = "declaration";
constexpr std::string_view kProgress = "progress";

constexpr size_t kMaxIndexNameBytes = 50;

enum class RangeForm : uint8_t { kAbsent, kUnbounded, kBounded };

void AppendRows(std::string& out, const std::optional<RowRange>& rows) {
  if (!rows) {
    AppendFixed(out, RangeForm::kAbsent);
    return;
  }
  AppendFixed(out, rows->end() ? RangeForm::kBounded : RangeForm::kUnbounded);
  AppendSized(out, rows->start());
  if (rows->end()) AppendSized(out, *rows->end());
}

std::optional<RowRange> ReadRows(ByteReader& in) {
  const auto form = static_cast<RangeForm>(in.Varint(static_cast<uint64_t>(RangeForm::kBounded)));
  if (form == RangeForm::kAbsent) return std::nullopt;
  const std::string_view start = in.Sized();
  if (form == RangeForm::kUnbounded) return RowRange::StartingAt(start);
  RowRange rows = RowRange::RightOpen(start, in.Sized());
  if (!rows.status().ok()) in.Fail();
  return rows;
}

ChangeToken ReadToken(ByteReader& in) {
  const absl::StatusOr<ChangeToken> token = ChangeToken::Parse(in.Sized());
  if (!token.ok()) in.Fail();
  return token.value_or(ChangeToken());
}

absl::StatusOr<Row> ReadState(const Table& store, std::string_view qualifier) {
  return store.ReadRow(kStateRow, {.filter = Filter::Column(kStateFamily, qualifier)});
}

}  // namespace

OpenIndex::OpenIndex(Database home, Table table, Declaration stored)
    : database(std::move(home)),
      store(std::move(table)),
      declaration(std::move(stored)),
      newest(Filter::Chain({Filter::Column(declaration.schema.family, declaration.schema.qualifier),
                            Filter::Latest(1)})) {}

std::string OpenIndex::Title() const {
  return Sprintf("index %s of table %s", Quote(declaration.schema.name),
                 Quote(declaration.schema.table));
}

absl::StatusOr<std::string> StoreName(std::string_view table, std::string_view name) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  if (name.empty() || name.size() > kMaxIndexNameBytes || !std::ranges::all_of(name, allowed)) {
    return InvalidArgument("%s is not an index name: use 1 to %d of the characters a-z A-Z 0-9 - _",
                           Quote(name), kMaxIndexNameBytes);
  }
  return IndexStoreName(table, name);
}

TableSchema StoreSchema() {
  return {
      .families = {{.name = std::string(kEntryFamily), .storage = {.locality_group = "entries"}},
                   {.name = std::string(kPointerFamily)},
                   {.name = std::string(kStateFamily), .gc = GcRule::MaxVersions(1)}}};
}

absl::StatusOr<std::optional<Declaration>> ReadDeclaration(const Table& store) {
  WT_ASSIGN_OR_RETURN(const auto synchronous, Access::BackendOf(store).GetIndex());
  if (synchronous) {
    const IndexedColumn& column = *synchronous->column;
    return Declaration{
        {synchronous->table, column.name, column.family, column.qualifier, column.unique}};
  }
  WT_ASSIGN_OR_RETURN(const Row row, ReadState(store, kDeclaration));
  if (row.empty()) return std::nullopt;
  ByteReader in(row.cells().front().value());
  const uint64_t format = in.Varint();
  if (format > kIndexFormat) {
    return FailedPrecondition(
        "the index in table %s has format %d, and this version of widetable knows only %d; "
        "upgrade, or drop the index",
        Quote(store.name()), format, kIndexFormat);
  }
  Declaration declaration{{.asynchronous = true}};
  IndexSchema& schema = declaration.schema;
  for (std::string* field : {&schema.table, &schema.name, &schema.family, &schema.qualifier}) {
    *field = in.Sized();
  }
  declaration.created = ReadToken(in);
  // Reject a declaration that names a different table than the one it is stored in, since nothing
  // would keep such a copy up to date.
  const bool at_home = StoreName(schema.table, schema.name).value_or("") == store.name();
  if (format != kIndexFormat || !in.done() || !at_home)
    return MalformedIndex(store.name(), kDeclaration);
  return declaration;
}

absl::Status WriteDeclaration(const Table& store, const Declaration& declaration) {
  std::string bytes;
  AppendVarint(bytes, kIndexFormat);
  const IndexSchema& schema = declaration.schema;
  for (const std::string* field :
       {&schema.table, &schema.name, &schema.family, &schema.qualifier}) {
    AppendSized(bytes, *field);
  }
  AppendSized(bytes, declaration.created.ToString());
  return store.Apply(kStateRow, Mutation().Set(kStateFamily, kDeclaration, bytes), {.sync = true});
}

absl::StatusOr<bool> IsFilled(const Table& store) {
  WT_ASSIGN_OR_RETURN(const auto index, Access::BackendOf(store).GetIndex());
  return index && index->column->filled;
}

absl::StatusOr<Progress> ReadProgress(const OpenIndex& index) {
  WT_ASSIGN_OR_RETURN(const Row row, ReadState(index.store, kProgress));
  if (row.empty()) return Progress{.whole_at = index.declaration.created.time()};
  ByteReader in(row.cells().front().value());
  Progress progress = {.position = ReadToken(in),
                       .unread = ReadRows(in),
                       .dropped = ReadRows(in),
                       .filled = in.Varint(1) == 1,
                       .whole_at = Timestamp(std::chrono::microseconds(in.Varint(INT64_MAX))),
                       .lifetime = Lifetime(in.Varint(INT64_MAX))};
  if (!in.done()) return MalformedIndex(index.store.name(), kProgress);
  return progress;
}

absl::Status WriteProgress(const OpenIndex& index, const Progress& progress) {
  std::string bytes;
  AppendSized(bytes, progress.position.ToString());
  AppendRows(bytes, progress.unread);
  AppendRows(bytes, progress.dropped);
  AppendVarint(bytes, progress.filled ? 1 : 0);
  AppendVarint(bytes, progress.whole_at.time_since_epoch().count());
  AppendVarint(bytes, progress.lifetime.count());
  return index.store.Apply(kStateRow, Mutation().Set(kStateFamily, kProgress, bytes));
}

absl::Status SetLifetime(const OpenIndex& index, Lifetime lifetime) {
  const GcRule rule = lifetime == kForever ? GcRule::Never() : GcRule::MaxAge(lifetime);
  return index.store.Alter(
      SchemaChange().SetGcRule(kEntryFamily, rule).SetGcRule(kPointerFamily, rule));
}

}  // namespace widetable::internal
