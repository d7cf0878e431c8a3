#include "storage/replication/consistency.h"

#include <algorithm>
#include <map>
#include <optional>

#include "absl/strings/escaping.h"
#include "common/base/status.h"
#include "storage/replication/messages.h"

namespace widetable::internal {
namespace {

struct GroupSurvey {
  // For each origin, the furthest that any member has come, and that all have.
  Positions furthest;
  Positions common;
};

// Nothing unless every member has answered, and they agree on who the members are.
absl::StatusOr<std::optional<GroupSurvey>> SurveyGroup(const Journal& journal,
                                                       std::span<const std::string> answers) {
  const Membership& membership = journal.membership();
  const Roster& roster = membership.roster;
  if (!membership.active()) return std::nullopt;
  std::map<Origin, Positions> members;
  WT_ASSIGN_OR_RETURN(members[membership.self.origin], journal.ReadPositions());
  for (const std::string& bytes : answers) {
    WT_ASSIGN_OR_RETURN(const PeerAnswer answer, PeerAnswer::Parse(bytes));
    if (answer.kind != PeerAnswer::Kind::kPositions || roster.Find(answer.sender) == nullptr)
      continue;
    const auto is_known = [&roster](const Member& member) {
      return roster.Find(member.origin) != nullptr;
    };
    if (answer.roster.epoch() != roster.epoch() ||
        !std::ranges::all_of(answer.roster.members, is_known))
      return std::nullopt;
    members[answer.sender] = answer.positions;
  }
  if (members.size() != roster.members.size()) return std::nullopt;
  GroupSurvey survey;
  for (const auto& [member, positions] : members) Advance(survey.furthest, positions);
  survey.common = survey.furthest;
  for (const auto& [member, positions] : members) {
    for (auto& [origin, time] : survey.common) time = std::min(time, PositionOf(positions, origin));
  }
  return survey;
}

}  // namespace

absl::StatusOr<std::string> MakeConsistencyToken(const Journal& journal,
                                                 std::span<const std::string> answers) {
  WT_ASSIGN_OR_RETURN(const std::optional<GroupSurvey> survey, SurveyGroup(journal, answers));
  std::string bytes;
  if (survey) AppendPositions(bytes, survey->furthest);
  return absl::WebSafeBase64Escape(bytes);
}

absl::StatusOr<bool> IsConsistent(const Journal& journal, std::string_view token,
                                  std::span<const std::string> answers) {
  std::string bytes;
  absl::WebSafeBase64Unescape({token.data(), token.size()}, &bytes);
  ByteReader in(bytes);
  const Positions wanted = ReadPositions(in);
  if (!in.done()) return InvalidArgument("%s is not a consistency token", Quote(token));
  WT_ASSIGN_OR_RETURN(const std::optional<GroupSurvey> survey, SurveyGroup(journal, answers));
  if (!survey) return false;
  bool consistent = true;
  for (const auto& [origin, time] : wanted) {
    consistent &= time <= PositionOf(survey->common, origin);
    if (time > PositionOf(survey->furthest, origin) &&
        journal.membership().roster.Find(origin) == nullptr)
      return FailedPrecondition(
          "a cluster has left the group with commits that the token stands for, so they will never "
          "arrive");
  }
  return consistent;
}

}  // namespace widetable::internal
