#include "tools/cli/serve_grants.h"

#include <string>
#include <utility>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tools/cli/arguments.h"
#include "tools/cli/errors.h"

namespace widetable::cli {
namespace {

using server::Grant;

// A word that does not parse is not repeated in the error: it might be a token in the wrong place.
absl::Status AddGrants(const std::vector<std::string>& words, std::vector<Grant>& grants) {
  if (words.size() < 3) return BadUsage("it needs a token, rights and a table");
  const auto as_right = OneOf<Grant::Right>({{"read", Grant::Right::kRead},
                                             {"write", Grant::Right::kWrite},
                                             {"administer", Grant::Right::kAdminister}});
  std::vector<Grant::Right> rights;
  for (const std::string& word : std::vector<std::string>(absl::StrSplit(words[1], ','))) {
    const absl::StatusOr<Grant::Right> right = as_right(word);
    if (!right.ok())
      return BadUsage("the rights are read, write and administer, with only commas between them");
    rights.push_back(*right);
  }
  Grant grant = {.token = words[0], .table = words[2]};
  for (size_t i = 3; i < words.size(); ++i) {
    // Taking it for a comment could drop a limit, since a prefix may hold this character.
    if (words[i].starts_with('#')) return BadUsage("a comment needs a line of its own");
    const auto [name, text] =
        std::pair<std::string, std::string>(absl::StrSplit(words[i], absl::MaxSplits('=', 1)));
    const absl::StatusOr<std::string> value = AsBytes(text);
    if ((name != "prefix" && name != "family") || text.empty() || !value.ok())
      return BadUsage("word %d is not prefix=BYTES or family=NAME", i + 1);
    auto& limits = name == "prefix" ? grant.key_prefixes : grant.families;
    (limits ? *limits : limits.emplace()).push_back(*value);
  }
  for (const Grant::Right right : rights) {
    grant.right = right;
    // The server checks it too, but cannot name the line.
    WT_CLI_CHECK(server::ServerOptions{.grants = {grant}}.status());
    grants.push_back(grant);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Grant>> ParseGrants(std::string_view text) {
  std::vector<Grant> grants;
  int number = 0;
  const std::string lines =
      absl::StrReplaceAll({text.data(), text.size()}, {{"\r\n", "\n"}, {"\r", "\n"}});
  for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
    ++number;
    const std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    if (words.empty() || words.front().starts_with('#')) continue;
    if (const absl::Status status = AddGrants(words, grants); !status.ok())
      return BadUsage("line %d: %s", number, status.message());
  }
  // Without a token the server would serve its own user, who was not meant to be served.
  if (grants.empty()) return BadUsage("it grants nothing");
  return grants;
}

}  // namespace widetable::cli
