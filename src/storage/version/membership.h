#ifndef WIDETABLE_STORAGE_VERSION_MEMBERSHIP_H_
#define WIDETABLE_STORAGE_VERSION_MEMBERSHIP_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "common/base/coding.h"
#include "common/model/time.h"
#include "storage/clock/commit_clock.h"

namespace widetable::internal {

// Random. It names a cluster from one joining to the next, and so the commits that it makes.
enum class Origin : uint64_t {};
// Random. It names the clusters that replicate one database.
enum class GroupId : uint64_t {};
// How many changes of the schema and the roster the leaders have made.
enum class GroupVersion : uint64_t {};

struct Member {
  std::string name = {};
  Origin origin{};
  bool standby = false;

  void AppendTo(std::string& out) const;
  static Member Read(ByteReader& in);
};

// The time during which one cluster leads.
struct Term {
  Origin leader{};
  // How far it had come when it took over: in the commits of the leader before it, and in versions.
  Timestamp cut = kFirstTime;
  GroupVersion version{};
};

// Who is in a group. Only the leader changes it, except that any member may start a term.
struct Roster {
  GroupId group{};  // Zero, and the rest empty, in a cluster that has yet to hear of its group.
  GroupVersion version{};
  // Set when a second primary joins, and cleared only when the leader is alone. Until then the
  // commits of a former primary may still arrive.
  bool several_primaries = false;
  std::vector<Term> terms = {};
  std::vector<Member> members = {};

  Origin leader() const { return terms.empty() ? Origin{} : terms.back().leader; }
  // Of two rosters, the one with the greater epoch prevails, even if both were promoted at once.
  std::pair<size_t, Origin> epoch() const { return {terms.size(), leader()}; }
  // Null if there is none.
  const Member* Find(Origin origin) const;
  std::string LeaderName() const;

  void AppendTo(std::string& out) const;
  static Roster Read(ByteReader& in);
};

inline bool IsLater(const Roster& roster, const Roster& other) {
  return std::pair(roster.epoch(), roster.version) > std::pair(other.epoch(), other.version);
}

// A database's place in its group. It is stored in the definition of the journal, so it changes
// only in a commit of the catalog.
struct Membership {
  // The values are stored.
  enum class State : uint8_t {
    kActive,
    kSeeding,  // Its tables are incomplete.
    kDeposed,  // It has commits that the group lacks. It will save them, and then be seeded.
    kRemoved,
  };

  State state = State::kActive;
  // Its `standby` is what it asks for when it joins. The roster says what it is.
  Member self = {};
  Roster roster = {};
  // The version that created each table and family, unless it is older than the group. A write
  // that was made before then was meant for an earlier one of that name.
  std::map<std::string, GroupVersion, std::less<>> births = {};
  // Set while a cluster that cannot remove a laggard keeps too much. It takes no writes then.
  bool journal_full = false;

  bool is_standby() const {
    const Member* member = roster.Find(self.origin);
    return member == nullptr || member->standby;
  }
  bool active() const { return state == State::kActive; }
  bool leads() const { return active() && roster.leader() == self.origin; }
  Pace pace() const {
    return leads() || (active() && roster.several_primaries) ? Pace::kRising : Pace::kFollowing;
  }

  // A table's own birth has an empty `family`.
  static std::string BirthKey(std::string_view table, std::string_view family);
  GroupVersion BirthOf(std::string_view table, std::string_view family = {}) const;

  // Each is a FailedPrecondition that says where to go instead. `what` is a plural.
  absl::Status CheckActive() const;
  absl::Status CheckPrimary() const;
  absl::Status CheckLeads(std::string_view what) const;

  void AppendTo(std::string& out) const;
  static Membership Read(ByteReader& in);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_VERSION_MEMBERSHIP_H_
