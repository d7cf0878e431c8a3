#include "storage/version/membership.h"

#include <algorithm>

#include "common/base/ids.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::internal {

void Member::AppendTo(std::string& out) const {
  AppendSized(out, name);
  AppendFixed(out, origin);
  AppendVarint(out, standby ? 1 : 0);
}

Member Member::Read(ByteReader& in) {
  return {std::string(in.Sized()), in.Fixed<Origin>(), in.Varint(1) == 1};
}

const Member* Roster::Find(Origin origin) const {
  const auto found = std::ranges::find(members, origin, &Member::origin);
  return found != members.end() ? &*found : nullptr;
}

std::string Roster::LeaderName() const {
  const Member* member = Find(leader());
  return member != nullptr ? member->name : "";
}

void Roster::AppendTo(std::string& out) const {
  AppendFixed(out, group);
  AppendVarint(out, Number(version));
  AppendVarint(out, several_primaries ? 1 : 0);
  AppendVarint(out, terms.size());
  for (const Term& term : terms) {
    AppendFixed(out, term.leader);
    AppendTime(out, term.cut);
    AppendVarint(out, Number(term.version));
  }
  AppendVarint(out, members.size());
  for (const Member& member : members) member.AppendTo(out);
}

Roster Roster::Read(ByteReader& in) {
  Roster roster{in.Fixed<GroupId>(), GroupVersion{in.Varint()}, in.Varint(1) == 1};
  for (uint64_t left = in.Varint(); left > 0 && in.ok(); --left)
    roster.terms.push_back({in.Fixed<Origin>(), ReadTime(in), GroupVersion{in.Varint()}});
  for (uint64_t left = in.Varint(); left > 0 && in.ok(); --left)
    roster.members.push_back(Member::Read(in));
  return roster;
}

// No name of a table holds a space.
std::string Membership::BirthKey(std::string_view table, std::string_view family) {
  return std::string(table).append(" ").append(family);
}

GroupVersion Membership::BirthOf(std::string_view table, std::string_view family) const {
  const auto found = births.find(BirthKey(table, family));
  return found != births.end() ? found->second : GroupVersion{};
}

absl::Status Membership::CheckActive() const {
  if (active()) return absl::OkStatus();
  if (state != State::kRemoved)
    return FailedPrecondition("cluster %s has yet to be seeded by its leader", Quote(self.name));
  return FailedPrecondition(
      "cluster %s has been removed from its group, by hand, because it was too far behind, or "
      "because another has joined in its name. To "
      "join "
      "again, start it with --join; to keep its data as a database of its own, run `widetable "
      "leave`",
      Quote(self.name));
}

absl::Status Membership::CheckPrimary() const {
  WT_RETURN_IF_ERROR(CheckActive());
  if (!is_standby()) {
    if (!journal_full || leads()) return absl::OkStatus();
    return FailedPrecondition(
        "cluster %s takes no writes while it keeps so much for its leader; bring cluster %s back, "
        "or run `widetable promote` here",
        Quote(self.name), Quote(roster.LeaderName()));
  }
  return FailedPrecondition(
      "cluster %s is a standby; write to cluster %s, or run `widetable promote` here",
      Quote(self.name), Quote(roster.LeaderName()));
}

absl::Status Membership::CheckLeads(std::string_view what) const {
  WT_RETURN_IF_ERROR(CheckPrimary());
  if (leads()) return absl::OkStatus();
  return FailedPrecondition("%s go to the leader, which is cluster %s and not %s", what,
                            Quote(roster.LeaderName()), Quote(self.name));
}

void Membership::AppendTo(std::string& out) const {
  AppendVarint(out, Number(state));
  self.AppendTo(out);
  roster.AppendTo(out);
  AppendVarint(out, births.size());
  for (const auto& [key, version] : births) {
    AppendSized(out, key);
    AppendVarint(out, Number(version));
  }
  AppendVarint(out, journal_full ? 1 : 0);
}

Membership Membership::Read(ByteReader& in) {
  Membership membership{static_cast<State>(in.Varint(Number(State::kRemoved))), Member::Read(in),
                        Roster::Read(in)};
  for (uint64_t left = in.Varint(); left > 0 && in.ok(); --left) {
    const std::string key(in.Sized());
    membership.births[key] = GroupVersion{in.Varint()};
  }
  membership.journal_full = in.Varint(1) == 1;
  return membership;
}

}  // namespace widetable::internal
