#include "common/model/schema.h"

#include <algorithm>
#include <climits>
#include <functional>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "common/key_templates/key_template.h"
#include "common/model/key_range.h"
#include "common/model/time.h"
#include "common/model/value_type.h"
#include "widetable/limits.h"

namespace widetable {

SchemaChange& SchemaChange::SetChangeStream(std::optional<ChangeStream> stream) & {
  steps_.push_back({.kind = Step::Kind::kSetChangeStream, .change_stream = stream});
  return *this;
}

SchemaChange& SchemaChange::AddFamily(Family family) & {
  steps_.push_back({Step::Kind::kAddFamily, std::move(family)});
  return *this;
}

SchemaChange& SchemaChange::DropFamily(std::string_view family) & {
  steps_.push_back({Step::Kind::kDropFamily, {.name = std::string(family)}});
  return *this;
}

SchemaChange& SchemaChange::SetGcRule(std::string_view family, GcRule gc) & {
  steps_.push_back({Step::Kind::kSetGcRule, {.name = std::string(family), .gc = std::move(gc)}});
  return *this;
}

SchemaChange& SchemaChange::SetStorage(std::string_view family, Storage storage) & {
  steps_.push_back(
      {Step::Kind::kSetStorage, {.name = std::string(family), .storage = std::move(storage)}});
  return *this;
}

SchemaChange& SchemaChange::SetType(ColumnType type) & {
  steps_.push_back(
      {.kind = Step::Kind::kSetType, .family = {.name = type.family}, .type = std::move(type)});
  return *this;
}

SchemaChange& SchemaChange::ClearType(std::string_view family,
                                      std::optional<std::string> qualifier) & {
  steps_.push_back({.kind = Step::Kind::kClearType,
                    .family = {.name = std::string(family)},
                    .type = {std::string(family), std::move(qualifier)}});
  return *this;
}

SchemaChange& SchemaChange::SetKeyFormat(std::optional<std::string> key_template) & {
  steps_.push_back({.kind = Step::Kind::kSetKeyFormat, .key_format = std::move(key_template)});
  return *this;
}

SchemaChange& SchemaChange::SetDeletionProtection(bool on) & {
  steps_.push_back({.kind = Step::Kind::kSetDeletionProtection, .deletion_protection = on});
  return *this;
}

}  // namespace widetable

namespace widetable::internal {
namespace {

using StepKind = SchemaChange::Step::Kind;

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
  if (family.aggregation > Aggregation::kDistinctCount ||
      family.storage.compression > Compression::kNone) {
    status.Update(InvalidArgument("its aggregation or compression is not one of those declared"));
  }
  return status.ok() ? status : Explain("family " + Quote(family.name), status);
}

absl::Status CheckStream(const std::optional<ChangeStream>& stream) {
  if (!stream || stream->retention >= std::chrono::milliseconds(1)) return absl::OkStatus();
  return InvalidArgument("a change stream's retention must be at least 1 ms, not %d us",
                         stream->retention.count());
}

absl::Status CheckKeyFormat(const std::optional<std::string>& key_format) {
  return key_format ? KeyTemplate::Parse(*key_format).status() : absl::OkStatus();
}

// The schema's families must be sorted.
absl::Status SortTypes(TableSchema& schema) {
  std::vector<ColumnType>& types = schema.types;
  if (types.size() > kMaxColumnTypes) {
    return InvalidArgument("the schema has %d types, and the limit is %d (kMaxColumnTypes)",
                           types.size(), kMaxColumnTypes);
  }
  for (const ColumnType& type : types) {
    const auto family = std::ranges::lower_bound(schema.families, type.family, {}, &Family::name);
    if (family == schema.families.end() || family->name != type.family)
      return InvalidArgument("%s has a type, but there is no such family", ColumnTitle(type));
    if (type.type > ValueType::kNumber)
      return InvalidArgument("the type of %s is not one of those declared", ColumnTitle(type));
    if (type.qualifier && type.qualifier->size() > kMaxQualifierBytes)
      return InvalidArgument("the qualifier of %s is longer than kMaxQualifierBytes",
                             ColumnTitle(type));
    if (family->aggregation == Aggregation::kDistinctCount) {
      return InvalidArgument("%s cannot have a type, since the family is a distinct count",
                             ColumnTitle(type));
    }
    if (family->aggregation != Aggregation::kNone && type.type != ValueType::kInt64 &&
        type.type != ValueType::kTime) {
      return InvalidArgument(
          "the type of %s must be int64 or time, since the family is an aggregate",
          ColumnTitle(type));
    }
  }
  std::ranges::sort(types, TypePrecedes);
  const auto twice = std::ranges::adjacent_find(types, std::not_fn(TypePrecedes));
  if (twice == types.end()) return absl::OkStatus();
  return InvalidArgument("the schema gives %s two types", ColumnTitle(*twice));
}

// Replaces the entry for the same column in the sorted `types`, or with `clear` only removes it.
void PutType(const ColumnType& type, bool clear, std::vector<ColumnType>& types) {
  const auto same = std::ranges::equal_range(types, type, TypePrecedes);
  const auto place = types.erase(same.begin(), same.end());
  if (!clear) types.insert(place, type);
}

absl::Status AddMissingTypes(const TableSchema& stored, const TableSchema& wanted,
                             SchemaChange& change) {
  if (wanted.key_format && wanted.key_format != stored.key_format) {
    if (stored.key_format) {
      return FailedPrecondition("its key format is %s; Table::Alter changes it",
                                Quote(*stored.key_format));
    }
    change.SetKeyFormat(wanted.key_format);
  }
  for (const ColumnType& type : wanted.types) {
    const auto same = std::ranges::equal_range(stored.types, type, TypePrecedes);
    if (same.empty() || (same.front().noted && !type.noted)) {
      change.SetType(type);
    } else if (!type.noted && same.front().type != type.type) {
      return FailedPrecondition("%s has the type %s, not %s; Table::Alter changes it",
                                ColumnTitle(type), NameOf(same.front().type), NameOf(type.type));
    }
  }
  return absl::OkStatus();
}

absl::Status SortSplitKeys(std::vector<std::string>& keys) {
  if (keys.size() > kMaxSplitKeys) {
    return InvalidArgument("the schema has %d split keys, and the limit is %d (kMaxSplitKeys)",
                           keys.size(), kMaxSplitKeys);
  }
  for (const std::string& key : keys) {
    if (const absl::Status status = CheckRowKey(key); !status.ok()) {
      return Explain("split_keys", status);
    }
  }
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return absl::OkStatus();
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

bool IsRecorded(const SchemaChange::Step& step) {
  return step.kind != StepKind::kSetChangeStream && step.kind != StepKind::kSetDeletionProtection;
}

void AppendStep(std::string& out, const SchemaChange::Step& step) {
  AppendVarint(out, static_cast<uint64_t>(step.kind));
  if (step.kind == StepKind::kSetChangeStream) {
    AppendVarint(out, step.change_stream ? step.change_stream->retention.count() : 0);
  } else if (step.kind == StepKind::kSetDeletionProtection) {
    AppendVarint(out, step.deletion_protection ? 1 : 0);
  } else if (step.kind == StepKind::kSetKeyFormat) {
    AppendSized(out, step.key_format.value_or(""));
  } else if (step.kind == StepKind::kSetType || step.kind == StepKind::kClearType) {
    AppendColumnType(out, step.type);
  } else {
    AppendFamily(out, step.family);
  }
}

void ReadStep(ByteReader& in, SchemaChange& change) {
  const StepKind kind = ReadEnum(in, StepKind::kSetDeletionProtection);
  if (kind == StepKind::kSetChangeStream) {
    const Duration retention(in.Varint(INT64_MAX));
    change.SetChangeStream(retention == Duration::zero() ? std::nullopt
                                                         : std::optional(ChangeStream{retention}));
  } else if (kind == StepKind::kSetDeletionProtection) {
    change.SetDeletionProtection(in.Varint(1) == 1);
  } else if (kind == StepKind::kSetKeyFormat) {
    const std::string text(in.Sized());
    change.SetKeyFormat(text.empty() ? std::nullopt : std::optional(text));
  } else if (kind == StepKind::kSetType) {
    change.SetType(ReadColumnType(in));
  } else if (kind == StepKind::kClearType) {
    const ColumnType type = ReadColumnType(in);
    change.ClearType(type.family, type.qualifier);
  } else {
    const Family family = ReadFamily(in);
    if (kind == StepKind::kAddFamily) change.AddFamily(family);
    if (kind == StepKind::kDropFamily) change.DropFamily(family.name);
    if (kind == StepKind::kSetGcRule) change.SetGcRule(family.name, family.gc);
    if (kind == StepKind::kSetStorage) change.SetStorage(family.name, family.storage);
  }
}

}  // namespace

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

absl::StatusOr<TableSchema> CheckedSchema(TableSchema schema) {
  if (schema.tablet_bytes == 0U) return InvalidArgument("tablet_bytes must be at least 1");
  if (schema.tablet_rows_per_second == 0U) {
    return InvalidArgument("tablet_rows_per_second must be at least 1");
  }
  WT_RETURN_IF_ERROR(SortSplitKeys(schema.split_keys));
  WT_RETURN_IF_ERROR(CheckStream(schema.change_stream));
  if (schema.granularity > Granularity::kMilliseconds) {
    return InvalidArgument("the granularity is not one of those declared");
  }
  for (const Family& family : schema.families) WT_RETURN_IF_ERROR(CheckFamily(family));
  std::ranges::sort(schema.families, {}, &Family::name);
  const auto twice = std::ranges::adjacent_find(schema.families, {}, &Family::name);
  if (twice != schema.families.end()) {
    return InvalidArgument("the schema names family %s twice", Quote(twice->name));
  }
  WT_RETURN_IF_ERROR(CheckKeyFormat(schema.key_format));
  WT_RETURN_IF_ERROR(SortTypes(schema));
  return schema;
}

absl::Status Protected(std::string_view what) {
  return FailedPrecondition(
      "%s cannot be dropped while the table has deletion protection; turn that off first", what);
}

absl::Status CheckArguments(const SchemaChange& change) {
  for (const SchemaChange::Step& step : change.steps()) {
    WT_RETURN_IF_ERROR(CheckStream(step.change_stream));
    WT_RETURN_IF_ERROR(CheckKeyFormat(step.key_format));
    if (step.kind == StepKind::kAddFamily || step.kind == StepKind::kSetGcRule)
      WT_RETURN_IF_ERROR(CheckFamily(step.family));
  }
  return absl::OkStatus();
}

absl::StatusOr<AlteredSchema> Alter(const TableSchema& schema, const SchemaChange& change) {
  AlteredSchema altered{.after = schema, .survivors = schema};
  std::vector<Family>& families = altered.after.families;
  altered.survivors.types.clear();
  for (const auto& [kind, given, stream, type, key_format, protection] : change.steps()) {
    if (kind == StepKind::kSetDeletionProtection) {
      altered.after.deletion_protection = protection;
      continue;
    }
    if (kind == StepKind::kSetKeyFormat) {
      WT_RETURN_IF_ERROR(CheckKeyFormat(key_format));
      altered.after.key_format = key_format;
      continue;
    }
    if (kind == StepKind::kSetChangeStream) {
      WT_RETURN_IF_ERROR(CheckStream(stream));
      altered.after.change_stream = stream;
      continue;
    }
    const auto place = std::ranges::lower_bound(families, given.name, {}, &Family::name);
    const bool exists = place != families.end() && place->name == given.name;
    if (kind != StepKind::kAddFamily && !exists) {
      return NotFound("there is no family %s", Quote(given.name));
    }
    WT_RETURN_IF_ERROR(CheckFamily(given));
    switch (kind) {
      case StepKind::kAddFamily:
        if (exists) return AlreadyExists("family %s already exists", Quote(given.name));
        families.insert(place, given);
        break;
      case StepKind::kDropFamily:
        if (altered.after.deletion_protection) return Protected("family " + Quote(given.name));
        std::erase_if(altered.survivors.families,
                      [&](const Family& family) { return family.name == place->name; });
        std::erase_if(altered.after.types,
                      [&](const ColumnType& one) { return one.family == place->name; });
        families.erase(place);
        altered.retires_rules = true;
        break;
      case StepKind::kSetGcRule:
        altered.retires_rules |= place->gc != given.gc;
        place->gc = given.gc;
        break;
      case StepKind::kSetStorage:
        place->storage = given.storage;
        break;
      case StepKind::kSetType:
      case StepKind::kClearType:
        PutType(type, kind == StepKind::kClearType, altered.after.types);
        break;
      case StepKind::kSetChangeStream:
      case StepKind::kSetKeyFormat:
      case StepKind::kSetDeletionProtection:
        break;
    }
  }
  WT_RETURN_IF_ERROR(SortTypes(altered.after));
  return altered;
}

absl::StatusOr<SchemaChange> MissingParts(const TableSchema& stored, const TableSchema& wanted) {
  if (stored.granularity != wanted.granularity) {
    return FailedPrecondition("it was created with another granularity, which cannot change");
  }
  SchemaChange change;
  if (wanted.change_stream && wanted.change_stream != stored.change_stream) {
    if (stored.change_stream) {
      return FailedPrecondition("its change stream has another retention; Table::Alter changes it");
    }
    change.SetChangeStream(wanted.change_stream);
  }
  if (wanted.deletion_protection && !stored.deletion_protection) change.SetDeletionProtection(true);
  for (const Family& family : wanted.families) {
    const Family* found = stored.FindFamily(family.name);
    if (found == nullptr) {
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
  WT_RETURN_IF_ERROR(AddMissingTypes(stored, wanted, change));
  return change;
}

SchemaChange StepsLeft(const TableSchema& schema, const SchemaChange& change) {
  std::set<std::string_view> present;
  for (const Family& family : schema.families) present.insert(family.name);
  SchemaChange left;
  for (const SchemaChange::Step& step : change.steps()) {
    const Family& family = step.family;
    const auto drops_it = [&family](const SchemaChange::Step& other) {
      return other.kind == StepKind::kDropFamily && other.family.name == family.name;
    };
    if (step.kind == StepKind::kSetKeyFormat) {
      left.SetKeyFormat(step.key_format);
    } else if (step.kind == StepKind::kDropFamily) {
      if (present.erase(family.name) > 0) left.DropFamily(family.name);
    } else if (step.kind == StepKind::kAddFamily) {
      // A family that differs in what cannot be changed is not this one, so adding must fail.
      const Family* stored = schema.FindFamily(family.name);
      if (present.insert(family.name).second || stored == nullptr ||
          stored->aggregation != family.aggregation) {
        left.AddFamily(family);
      } else {
        left.SetGcRule(family.name, family.gc).SetStorage(family.name, family.storage);
      }
    } else if (present.contains(family.name) || std::ranges::none_of(change.steps(), drops_it)) {
      if (step.kind == StepKind::kSetGcRule) left.SetGcRule(family.name, family.gc);
      if (step.kind == StepKind::kSetStorage) left.SetStorage(family.name, family.storage);
      if (step.kind == StepKind::kSetType) left.SetType(step.type);
      if (step.kind == StepKind::kClearType) left.ClearType(family.name, step.type.qualifier);
    }
  }
  return left;
}

SchemaChange StepsFor(const SchemaChange& change,
                      absl::FunctionRef<bool(std::string_view)> wanted) {
  std::string steps;
  for (const SchemaChange::Step& step : change.steps()) {
    if (step.family.name.empty() || wanted(step.family.name)) AppendStep(steps, step);
  }
  ByteReader in(steps);
  return ReadSteps(in);
}

void AppendFamily(std::string& out, const Family& family) {
  AppendSized(out, family.name);
  AppendRule(out, family.gc);
  AppendVarint(out, static_cast<uint64_t>(family.aggregation));
  AppendSized(out, family.storage.locality_group);
  AppendVarint(out, static_cast<uint64_t>(family.storage.compression));
}

Family ReadFamily(ByteReader& in) {
  Family family;
  size_t parts = 0;
  family.name = in.Sized();
  family.gc = ReadRule(in, parts);
  family.aggregation = ReadEnum(in, Aggregation::kDistinctCount);
  family.storage.locality_group = in.Sized();
  family.storage.compression = ReadEnum(in, Compression::kNone);
  return family;
}

void AppendSteps(std::string& out, const SchemaChange& change) {
  for (const SchemaChange::Step& step : change.steps()) AppendStep(out, step);
}

SchemaChange ReadSteps(ByteReader& in) {
  SchemaChange change;
  while (!in.empty()) ReadStep(in, change);
  return change;
}

void AppendFamilySteps(std::string& out, const SchemaChange& change) {
  for (const SchemaChange::Step& step : change.steps()) {
    if (IsRecorded(step)) AppendStep(out, step);
  }
}

SchemaChange ReadFamilySteps(ByteReader& in) {
  SchemaChange change = ReadSteps(in);
  if (!std::ranges::all_of(change.steps(), IsRecorded)) in.Fail();
  return change;
}

}  // namespace widetable::internal
