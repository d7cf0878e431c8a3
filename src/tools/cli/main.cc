// The widetable program: parses the command line, and runs one command.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <clocale>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "widetable/status.h"

namespace widetable::cli {
namespace {

using Arity = Parameter::Arity;

enum ExitStatus : std::uint8_t { kSucceeded = 0, kFailed = 1, kMisused = 2 };

struct Group {
  std::string heading;
  Commands commands;
};

std::vector<Group> AllCommands() {
  std::vector<Group> groups;
  groups.push_back({"Tables", SchemaCommands()});
  groups.push_back({"Types", TypeCommands()});
  groups.push_back({"Writing", WriteCommands()});
  groups.push_back({"Reading", ReadCommands()});
#ifdef WIDETABLE_HAS_SQL
  groups.push_back({"SQL", SqlCommands()});
#endif
  groups.push_back({"Loading", ImportCommands()});
  groups.push_back({"Designing", KeyLabCommands()});
  groups.push_back({"Copying", CopyCommands()});
  groups.push_back({"Change streams", ChangeCommands()});
  groups.push_back({"Indexes", IndexCommands()});
  groups.push_back({"Maintenance", MaintenanceCommands()});
  groups.push_back({"Replication", ClusterCommands()});
#ifdef WIDETABLE_HAS_SERVE
  groups.push_back({"Cloud Bigtable", ServeCommands()});
#endif
  return groups;
}

// Its values are left as text, for Parameter::accept.
void AddParameter(CLI::App& app, const Parameter& parameter) {
  if (parameter.arity == Arity::kFlag) {
    app.add_flag(parameter.name, parameter.help)->disable_flag_override();
    return;
  }
  CLI::Option* option = app.add_option(parameter.name, CLI::callback_t(), parameter.help);
  option->type_name(parameter.placeholder);
  option->required(parameter.arity == Arity::kOne || parameter.arity == Arity::kOneOrMore);
  if (parameter.arity == Arity::kAny || parameter.arity == Arity::kOneOrMore) {
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    if (option->get_positional())
      option->expected(1, CLI::detail::expected_max_vector_size)->allow_extra_args();
  }
}

void AddDatabaseOption(CLI::App& app) {
  app.add_option(
         "--db", CLI::callback_t(),
         "A directory, widetable://HOST:PORT or bigtable://PROJECT/INSTANCE; or $WIDETABLE_DB")
      ->type_name("DIR");
}

void AddCommand(CLI::App& app, const std::string& group, Command& command, Syntax& syntax) {
  const CommandHelp help = command.help();
  CLI::App* parser = app.add_subcommand(std::string(help.name), std::string(help.summary));
  parser->group(group);
  parser->footer(absl::StrFormat("%s%sExample:\n  widetable %s%s%s%s", help.details,
                                 help.details.empty() ? "" : "\n\n",
                                 command.uses_database() ? "--db demo " : "", help.name,
                                 help.example.empty() ? "" : " ", help.example));
  command.Declare(syntax);
  for (const Parameter& parameter : syntax.parameters()) AddParameter(*parser, parameter);
  if (command.uses_database()) AddDatabaseOption(*parser);
}

absl::Status AcceptArguments(const CLI::App& parser, const Syntax& syntax) {
  for (const Parameter& parameter : syntax.parameters()) {
    for (const std::string& value : parser.get_option(parameter.name)->results()) {
      if (const absl::Status status = parameter.accept(value); !status.ok()) {
        return BadUsage("%s: %s", parameter.name, status.message());
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Target> ChooseTarget(const CLI::App& app, const CLI::App& parser) {
  std::vector<std::string> given = app.get_option("--db")->results();
  if (const CLI::Option* own = parser.get_option_no_throw("--db"))
    std::ranges::copy(own->results(), std::back_inserter(given));
  if (given.size() > 1) return BadUsage("--db is given twice");
  if (!given.empty()) return Target(given.front());
  const char* variable = std::getenv("WIDETABLE_DB");
  return variable == nullptr || *variable == '\0' ? Target(std::nullopt) : Target(variable);
}

absl::Status Execute(const CLI::App& app, const CLI::App& parser, Command& command,
                     const Syntax& syntax) {
  WT_CLI_CHECK(AcceptArguments(parser, syntax));
  WT_CLI_ASSIGN(Target target, ChooseTarget(app, parser));
  absl::Status status = command.Run(target);
  const absl::Status closed = target.Close();
  if (status.ok() && !closed.ok()) {
    Tell("the command ran, but whatever it wrote is not known to be durable");
  }
  status.Update(closed);
  status.Update(FlushOutput());
  return status;
}

ExitStatus Finish(const CLI::App& app, const absl::Status& status) {
  if (status.ok()) return kSucceeded;
  Tell(absl::StrCat("error: ", status.message()));
  if (IsOutcomeUnknown(status)) {
    Tell("The write that failed may have taken effect all the same.");
    return kFailed;
  }
  if (!absl::IsInvalidArgument(status)) return kFailed;
  const std::string command =
      app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
  Tell(absl::StrCat("Try: widetable ", command, "--help"));
  return kMisused;
}

// The parser would only say that a command is required.
absl::Status ExplainParseError(const CLI::App& app, const CLI::ParseError& error) {
  if (!app.get_subcommands().empty()) return BadUsage("%s", error.what());
  const std::vector<std::string> rest = app.remaining();
  if (rest.empty())
    return BadUsage("%s",
                    error.get_name() == "RequiredError" ? "a command is required" : error.what());
#ifndef WIDETABLE_HAS_GRPC
  if (rest.front() == "serve") {
    return BadUsage("%s needs gRPC, and this program was built without it (WIDETABLE_BUILD_GRPC)",
                    rest.front());
  }
#endif
  return BadUsage(
      "%s is not %s", InQuotes(rest.front()),
      rest.front().starts_with('-') ? "an option that comes before the command" : "a command");
}

// The option of `parser` that `word` names, as "--name" or "--name=VALUE", or null.
const CLI::Option* FindOption(const CLI::App& parser, const std::string& word) {
  return word.starts_with("--") ? parser.get_option_no_throw(word.substr(0, word.find('=')))
                                : nullptr;
}

// An unset variable in a script leaves "--name=" or a bare "--name". For both, the parser would
// take the next word as the value, and it would take "--flag=" for the flag. This spells the first
// as
// "--name" and an empty word, and refuses the others.
absl::StatusOr<std::vector<std::string>> SeparateEmptyValues(const CLI::App& app,
                                                             std::vector<std::string> words) {
  const CLI::App* parser = &app;
  for (std::size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    const std::string word = words[i];
    const CLI::Option* option = FindOption(*parser, word);
    if (option == nullptr) {
      const auto named =
          parser->get_subcommands([&](const CLI::App* each) { return each->get_name() == word; });
      if (!named.empty()) parser = named.front();
      continue;
    }
    const std::string name = word.substr(0, word.find('='));
    const bool takes_value = option->get_items_expected_max() > 0;
    if (word == name + '=') {
      if (!takes_value) return BadUsage("%s takes no value", name);
      words[i++] = name;
      words.emplace(words.begin() + static_cast<std::ptrdiff_t>(i));
    } else if (word == name && takes_value && ++i < words.size() &&
               FindOption(*parser, words[i]) != nullptr) {
      return BadUsage("%s has no value; if that is meant to be %s, join the two with =", name,
                      InQuotes(words[i]));
    }
  }
  return words;
}

ExitStatus Main(std::vector<std::string> arguments) {
  CLI::App app("Read, write, load and look after a widetable database.", "widetable");
  app.set_version_flag("--version", "widetable " WIDETABLE_VERSION);
  app.require_subcommand(1);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  AddDatabaseOption(app);

  const std::vector<Group> groups = AllCommands();
  std::map<std::string, std::pair<Command*, Syntax>, std::less<>> commands;
  for (const Group& group : groups) {
    for (const std::unique_ptr<Command>& command : group.commands) {
      auto& entry = commands[std::string(command->help().name)];
      entry.first = command.get();
      AddCommand(app, group.heading, *command, entry.second);
    }
  }
  app.footer(
      "Each command has help with an example: widetable COMMAND --help.\n"
      "In keys, qualifiers and values, \\xHH stands for a byte.\n"
      "Exit status: 0 for success, 1 for a failure or a missing row, 2 for bad usage.");

  // "help COMMAND", as in cbt.
  if (!arguments.empty() && arguments.front() == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  absl::StatusOr<std::vector<std::string>> words = SeparateEmptyValues(app, std::move(arguments));
  if (!words.ok()) return Finish(app, words.status());
  try {
    std::ranges::reverse(*words);  // The parser takes them from the back.
    app.parse(*words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return kSucceeded;
  } catch (const CLI::ParseError& error) {
    return Finish(app, ExplainParseError(app, error));
  }
  const CLI::App& parser = *app.get_subcommands().front();
  const auto& [command, syntax] = commands.at(parser.get_name());
  return Finish(app, Execute(app, parser, *command, syntax));
}

}  // namespace
}  // namespace widetable::cli

int main(int argc, char** argv) {
  // Output is UTF-8 whatever the user's locale, and this gives its characters their widths.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  // Or std::cin would take a failure to read for the end of the file.
  std::ios::sync_with_stdio(false);
  return widetable::cli::Main({argv + 1, argv + argc});
}
