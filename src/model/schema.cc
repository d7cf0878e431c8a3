#include "model/schema.h"

#include <algorithm>
#include <climits>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "base/status.h"
#include "model/access.h"
#include "model/time.h"
#include "widetable/limits.h"

namespace widetable {

SchemaChange& SchemaChange::AddFamily(Family family) & {
  steps_.push_back({Kind::kAdd, std::move(family)});
  return *this;
}

SchemaChange& SchemaChange::DropFamily(std::string_view family) & {
  steps_.push_back({Kind::kDrop, {.name = std::string(family)}});
  return *this;
}

SchemaChange& SchemaChange::SetGcRule(std::string_view family, GcRule gc) & {
  steps_.push_back({Kind::kSetGcRule, {.name = std::string(family), .gc = std::move(gc)}});
  return *this;
}

SchemaChange& SchemaChange::SetStorage(std::string_view family, Storage storage) & {
  steps_.push_back(
      {Kind::kSetStorage, {.name = std::string(family), .storage = std::move(storage)}});
  return *this;
}

}  // namespace widetable

namespace widetable::internal {
namespace {

absl::Status CheckName(std::string_view what, std::string_view name, size_t limit,
                       std::string_view limit_name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  };
  if (!name.empty() && name.size() <= limit && std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "%s is not a %s name: use 1 to %d (%s) of the characters a-z A-Z 0-9 - _ .", Quote(name),
      what, limit, limit_name);
}

absl::Status CheckRule(const GcRule& rule, size_t& parts) {
  if (++parts > kMaxGcRuleParts) {
    return InvalidArgument("a GC rule may have %d parts at most (kMaxGcRuleParts)",
                           kMaxGcRuleParts);
  }
  switch (rule.kind()) {
    case GcRule::Kind::kNever:
      break;
    case GcRule::Kind::kMaxVersions:
      if (rule.max_versions() < 1) {
        return InvalidArgument("MaxVersions must be at least 1, not %d", rule.max_versions());
      }
      break;
    case GcRule::Kind::kMaxAge:
      if (rule.max_age() < std::chrono::milliseconds(1)) {
        return InvalidArgument("MaxAge must be at least 1 ms, not %d us", rule.max_age().count());
      }
      break;
    case GcRule::Kind::kUnion:
    case GcRule::Kind::kIntersection:
      if (rule.rules().empty()) return InvalidArgument("a Union or Intersection needs a rule");
      for (const GcRule& part : rule.rules()) WT_RETURN_IF_ERROR(CheckRule(part, parts));
  }
  return absl::OkStatus();
}

absl::Status CheckFamily(const Family& family) {
  WT_RETURN_IF_ERROR(CheckName("family", family.name, kMaxFamilyNameBytes, "kMaxFamilyNameBytes"));
  size_t parts = 0;
  absl::Status status = CheckRule(family.gc, parts);
  if (const std::string& group = family.storage.locality_group; !group.empty()) {
    status.Update(CheckName("locality group", group, kMaxFamilyNameBytes, "kMaxFamilyNameBytes"));
  }
  if (family.aggregation > Aggregation::kMax || family.storage.compression > Compression::kNone) {
    status.Update(InvalidArgument("its aggregation or compression is not one of those declared"));
  }
  return status.ok() ? status : Explain("family " + Quote(family.name), status);
}

void AppendRule(std::string& out, const GcRule& rule) {
  AppendVarint(out, static_cast<uint64_t>(rule.kind()));
  if (rule.kind() == GcRule::Kind::kMaxVersions) AppendVarint(out, rule.max_versions());
  if (rule.kind() == GcRule::Kind::kMaxAge) AppendVarint(out, rule.max_age().count());
  if (!rule.rules().empty()) AppendVarint(out, rule.rules().size());
  for (const GcRule& part : rule.rules()) AppendRule(out, part);
}

template <class Enum>
Enum ReadEnum(ByteReader& in, Enum last) {
  return static_cast<Enum>(in.Varint(static_cast<uint64_t>(last)));
}

GcRule ReadRule(ByteReader& in, size_t& parts) {
  if (++parts > kMaxGcRuleParts) in.Fail();
  const GcRule::Kind kind = ReadEnum(in, GcRule::Kind::kIntersection);
  if (kind == GcRule::Kind::kNever) return GcRule::Never();
  if (kind == GcRule::Kind::kMaxVersions) {
    return GcRule::MaxVersions(static_cast<int>(in.Varint(INT_MAX)));
  }
  if (kind == GcRule::Kind::kMaxAge) return GcRule::MaxAge(Duration(in.Varint(INT64_MAX)));
  std::vector<GcRule> rules(in.Varint(kMaxGcRuleParts));
  for (GcRule& rule : rules) rule = ReadRule(in, parts);
  return kind == GcRule::Kind::kUnion ? GcRule::Union(std::move(rules))
                                      : GcRule::Intersection(std::move(rules));
}

}  // namespace

absl::Status CheckTableName(std::string_view name) {
  WT_RETURN_IF_ERROR(CheckName("table", name, kMaxTableNameBytes, "kMaxTableNameBytes"));
  if (name.front() == '-' || name.front() == '.') {
    return InvalidArgument("%s is not a table name: it may not begin with - or .", Quote(name));
  }
  return absl::OkStatus();
}

absl::StatusOr<TableSchema> CheckedSchema(TableSchema schema) {
  if (schema.tablet_bytes == 0) return InvalidArgument("tablet_bytes must be at least 1");
  if (schema.granularity > Granularity::kMilliseconds) {
    return InvalidArgument("the granularity is not one of those declared");
  }
  for (const Family& family : schema.families) WT_RETURN_IF_ERROR(CheckFamily(family));
  std::ranges::sort(schema.families, {}, &Family::name);
  const auto twice = std::ranges::adjacent_find(schema.families, {}, &Family::name);
  if (twice != schema.families.end()) {
    return InvalidArgument("the schema names family %s twice", Quote(twice->name));
  }
  return schema;
}

absl::StatusOr<AlteredSchema> Alter(const TableSchema& schema, const SchemaChange& change) {
  using Kind = Access::SchemaStepKind;
  AlteredSchema altered{.after = schema, .survivors = schema};
  std::vector<Family>& families = altered.after.families;
  for (const auto& [kind, given] : Access::Steps(change)) {
    const auto place = std::ranges::lower_bound(families, given.name, {}, &Family::name);
    const bool exists = place != families.end() && place->name == given.name;
    if (kind != Kind::kAdd && !exists) return NotFound("there is no family %s", Quote(given.name));
    WT_RETURN_IF_ERROR(CheckFamily(given));
    switch (kind) {
      case Kind::kAdd:
        if (exists) return AlreadyExists("family %s already exists", Quote(given.name));
        families.insert(place, given);
        break;
      case Kind::kDrop:
        std::erase_if(altered.survivors.families,
                      [&](const Family& family) { return family.name == place->name; });
        families.erase(place);
        altered.retires_rules = true;
        break;
      case Kind::kSetGcRule:
        altered.retires_rules |= place->gc != given.gc;
        place->gc = given.gc;
        break;
      case Kind::kSetStorage:
        place->storage = given.storage;
        break;
    }
  }
  return altered;
}

absl::StatusOr<SchemaChange> MissingFamilies(const TableSchema& stored, const TableSchema& wanted) {
  if (stored.granularity != wanted.granularity) {
    return FailedPrecondition("it was created with another granularity, which cannot change");
  }
  SchemaChange change;
  for (const Family& family : wanted.families) {
    const auto found = std::ranges::find(stored.families, family.name, &Family::name);
    if (found == stored.families.end()) {
      change.AddFamily(family);
    } else if (found->aggregation != family.aggregation) {
      return FailedPrecondition(
          "family %s was created with another aggregation, which cannot change",
          Quote(family.name));
    } else if (found->gc != family.gc) {
      return FailedPrecondition(
          R"(family %s has the GC rule "%s", not "%s"; Table::Alter changes it)",
          Quote(family.name), found->gc.ToString(), family.gc.ToString());
    } else if (found->storage != family.storage) {
      return FailedPrecondition("family %s has another storage; Table::Alter changes it",
                                Quote(family.name));
    }
  }
  return change;
}

void AppendSchema(std::string& out, const TableSchema& schema) {
  AppendVarint(out, static_cast<uint64_t>(schema.granularity));
  AppendVarint(out, schema.tablet_bytes);
  AppendVarint(out, schema.families.size());
  for (const Family& family : schema.families) {
    AppendSized(out, family.name);
    AppendRule(out, family.gc);
    AppendVarint(out, static_cast<uint64_t>(family.aggregation));
    AppendSized(out, family.storage.locality_group);
    AppendVarint(out, static_cast<uint64_t>(family.storage.compression));
  }
}

TableSchema ReadSchema(ByteReader& in) {
  TableSchema schema;
  schema.granularity = ReadEnum(in, Granularity::kMilliseconds);
  schema.tablet_bytes = in.Varint();
  for (uint64_t count = in.Varint(); count > 0 && in.ok(); --count) {
    Family& family = schema.families.emplace_back();
    size_t parts = 0;
    family.name = in.Sized();
    family.gc = ReadRule(in, parts);
    family.aggregation = ReadEnum(in, Aggregation::kMax);
    family.storage.locality_group = in.Sized();
    family.storage.compression = ReadEnum(in, Compression::kNone);
  }
  absl::StatusOr<TableSchema> checked = CheckedSchema(std::move(schema));
  if (checked.ok()) return *std::move(checked);
  in.Fail();
  return {};
}

}  // namespace widetable::internal
