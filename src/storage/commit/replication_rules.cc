#include "storage/commit/replication_rules.h"

#include <algorithm>
#include <string>
#include <utility>

#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/operation.h"
#include "common/model/schema.h"
#include "storage/commit/write_checks.h"

namespace widetable::internal {
namespace {

absl::Status CannotConverge(std::string_view what, std::string_view remedy) {
  return FailedPrecondition("with several primaries, %s would not end the same in all of them; %s",
                            what, remedy);
}

bool HasAggregates(const TableRules& rules) {
  return std::ranges::any_of(rules.families(), [](const FamilyRules& family) {
    return family.aggregation != Aggregation::kNone;
  });
}

// A late delete is made good by repeating the later writes, which an input cannot bear. And which
// versions a rule has collected must not depend on whether a delete came first.
absl::Status CheckDelete(const TableRules& rules, const Operation& operation) {
  const bool of_row = operation.kind == Operation::Kind::kDeleteRow;
  if (!of_row && operation.rules == nullptr) return absl::OkStatus();  // Refused later.
  if (of_row ? HasAggregates(rules) : operation.rules->aggregation != Aggregation::kNone) {
    return CannotConverge(of_row ? "deleting whole rows of a table with an aggregate family"
                                 : "deleting the cells of an aggregate family",
                          "let its GC rule retire those cells, and delete only other families");
  }
  if (!CouldUncover(operation)) return absl::OkStatus();
  return CannotConverge("deleting a time range with a start, where the GC rule counts versions,",
                        "leave the start out");
}

// Another primary may still be writing under the old rules.
absl::Status CheckAlteration(const TableRules& before, const TableRules& after,
                             const SchemaChange& change) {
  for (const FamilyRules& family : after.families()) {
    const auto adds_it = [&family](const SchemaChange::Step& step) {
      return step.kind == SchemaChange::Step::Kind::kAddFamily && step.family.name == family.name;
    };
    if (std::ranges::any_of(change.steps(), adds_it)) {
      if (family.aggregation == Aggregation::kNone || HasAggregates(before)) continue;
      return CannotConverge("adding a table's first aggregate family",
                            "create a table that has it from the start");
    }
    const Retention& old = before.Find(family.name)->retention;
    if (family.retention.KeepsMoreThan(old))
      return CannotConverge("a GC rule that keeps more than the old one",
                            "add a new family with that rule");
    if (family.retention.counted_versions() > 0 && old.counted_versions() == 0)
      return CannotConverge("a GC rule that begins to count versions",
                            "add a new family with that rule");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckReplicable(const View& view, const TableState& table, const Mutation& mutation) {
  if (!IsReplicated(table.definition.role)) return absl::OkStatus();
  const Membership& membership = *view.membership();
  if (!membership.leads()) WT_RETURN_IF_ERROR(membership.CheckPrimary());
  if (!membership.roster.several_primaries) return absl::OkStatus();
  for (ByteReader in(Access::Operations(mutation)); !in.empty();) {
    Operation operation;
    ReadOperation(in, operation);
    if (operation.kind == Operation::Kind::kSet || operation.kind == Operation::Kind::kAddToCell)
      continue;
    operation.rules = table.rules().Find(operation.family);
    WT_RETURN_IF_ERROR(CheckDelete(table.rules(), operation));
  }
  return absl::OkStatus();
}

absl::Status CheckMayIngest(const View& view, TableId table) {
  const TableState* state = view.Find(table);
  if (view.journal == nullptr || state == nullptr || !IsReplicated(state->definition.role))
    return absl::OkStatus();
  return absl::UnimplementedError("an ingest cannot be replicated; use BulkApply");
}

absl::Status Replicate(const View& view, CatalogChange& change) {
  if (view.journal == nullptr || change.by_replication) return absl::OkStatus();
  const TableState* old = view.Find(change.edit.table);
  const std::optional<TableDefinition>& defined = change.edit.definition;
  const TableDefinition& table = defined ? *defined : old->definition;
  // Each cluster notes for itself that it has filled an index.
  const bool adds_or_drops_index = table.index != nullptr && (old == nullptr || !defined);
  if (!IsReplicated(table.role) && !adds_or_drops_index) return absl::OkStatus();

  WT_RETURN_IF_ERROR(view.membership()->CheckLeads("changes of schema"));
  if (defined && view.membership()->roster.several_primaries) {
    if (old != nullptr)
      WT_RETURN_IF_ERROR(CheckAlteration(old->rules(), *table.rules, change.steps));
    if (table.index != nullptr && table.index->unique)
      return CannotConverge("a unique index", "use one primary and standbys");
  }
  change.journal = JournalAfter(view, change);
  change.entry = EntryHead{defined ? EntryHead::Kind::kDefine : EntryHead::Kind::kDrop,
                           change.journal->membership->roster.version}
                     .Encode();
  if (defined) {
    SharedTable::Of(table, view).AppendTo(change.entry);
    AppendSteps(change.entry, change.steps);
  } else {
    AppendSized(change.entry, table.name);
  }
  return absl::OkStatus();
}

TableDefinition JournalAfter(const View& view, const CatalogChange& change) {
  Membership membership = *view.membership();
  const GroupVersion version = membership.roster.version = After(membership.roster.version);
  const TableState* old = view.Find(change.edit.table);
  const std::string& table =
      change.edit.definition ? change.edit.definition->name : old->definition.name;
  const std::string own_key = Membership::BirthKey(table, {});
  if (old == nullptr) membership.births[own_key] = version;
  if (!change.edit.definition)
    std::erase_if(membership.births,
                  [&own_key](const auto& birth) { return birth.first.starts_with(own_key); });
  for (const SchemaChange::Step& step : change.steps.steps()) {
    const std::string key = Membership::BirthKey(table, step.family.name);
    if (step.kind == SchemaChange::Step::Kind::kAddFamily) membership.births[key] = version;
    if (step.kind == SchemaChange::Step::Kind::kDropFamily) membership.births.erase(key);
  }
  return JournalWith(view, std::move(membership));
}

}  // namespace widetable::internal
