// What a command is. Commands declare their arguments here, and only main.cc knows the parser.

#ifndef WIDETABLE_TOOLS_CLI_COMMAND_H_
#define WIDETABLE_TOOLS_CLI_COMMAND_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/database.h"
#include "widetable/table.h"

namespace widetable::cli {

// The database that the command line names.
class Target {
 public:
  enum class Mode : std::uint8_t { kRead, kWrite, kCreate };

  // A directory, or the URL of a widetable server or a Cloud Bigtable instance.
  explicit Target(std::optional<std::string> address) : address_(std::move(address)) {}

  // An error if none was named. A directory's is the same from wherever it is named.
  absl::StatusOr<std::string> Address() const;
  bool is_url() const;
  bool is_bigtable() const;
  // For a command that works on files, and so not on a URL.
  absl::StatusOr<std::filesystem::path> Directory() const;

  // kRead works beside a writer. The database stays open, in its first mode, until Close.
  absl::StatusOr<Database> Open(Mode mode, std::size_t memory_budget = Options().memory_budget);
  absl::StatusOr<Table> OpenTable(std::string_view name, Mode mode);

  // Makes what was written durable.
  absl::Status Close();

 private:
  std::optional<std::string> address_;
  std::optional<Database> database_;
};

struct Parameter {
  enum class Arity : std::uint8_t { kFlag, kOptional, kOne, kAny, kOneOrMore };

  // "--name" for an option, and "NAME" for a positional argument.
  std::string name;
  // What the help calls an option's value.
  std::string placeholder;
  std::string help;
  Arity arity = Arity::kOptional;
  // Called with each value, before the command runs.
  std::function<absl::Status(std::string_view)> accept;
};

// A command's parameters, each bound to a variable. A `parse` is a function from the text to a
// StatusOr of the value, such as those in arguments.h.
class Syntax {
 public:
  using Arity = Parameter::Arity;

  void Flag(std::string name, std::string help, bool& target) {
    parameters_.push_back(
        {std::move(name), "", std::move(help), Arity::kFlag, [&target](std::string_view) {
           target = true;
           return absl::OkStatus();
         }});
  }

  template <class T, class Parse>
  void Option(std::string name, std::string placeholder, std::string help, T& target, Parse parse) {
    parameters_.push_back({std::move(name), std::move(placeholder), std::move(help),
                           Arity::kOptional, Assign(target, std::move(parse))});
  }

  template <class T, class Parse>
  void Argument(std::string name, std::string help, T& target, Parse parse,
                Arity arity = Arity::kOne) {
    parameters_.push_back(
        {std::move(name), "", std::move(help), arity, Assign(target, std::move(parse))});
  }

  // An option that may be given many times, or the last positional argument. Its `parse` returns a
  // vector, which is appended to `target`.
  template <class T, class Parse>
  void List(std::string name, std::string placeholder, std::string help, std::vector<T>& target,
            Parse parse, Arity arity = Arity::kAny) {
    parameters_.push_back({std::move(name), std::move(placeholder), std::move(help), arity,
                           [&target, parse = std::move(parse)](std::string_view text) {
                             const absl::StatusOr<std::vector<T>> values = parse(text);
                             if (values.ok())
                               target.insert(target.end(), values->begin(), values->end());
                             return values.status();
                           }});
  }

  std::span<const Parameter> parameters() const { return parameters_; }

 private:
  template <class T, class Parse>
  static std::function<absl::Status(std::string_view)> Assign(T& target, Parse parse) {
    return [&target, parse = std::move(parse)](std::string_view text) {
      const auto value = parse(text);
      if (value.ok()) target = *value;
      return value.status();
    };
  }

  std::vector<Parameter> parameters_;
};

struct CommandHelp {
  std::string_view name;
  std::string_view summary;
  // Its arguments, after "widetable --db demo NAME".
  std::string_view example;
  std::string_view details = {};
};

class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  virtual CommandHelp help() const = 0;
  // If not, it has no --db.
  virtual bool uses_database() const { return true; }
  virtual void Declare(Syntax& syntax) = 0;
  virtual absl::Status Run(Target& target) = 0;
};

using Commands = std::vector<std::unique_ptr<Command>>;

template <class... Each>
Commands MakeCommands() {
  Commands commands;
  (commands.push_back(std::make_unique<Each>()), ...);
  return commands;
}

// Each is in the source of its name.
Commands SchemaCommands();
Commands TypeCommands();
Commands WriteCommands();
Commands ReadCommands();
Commands ImportCommands();
Commands KeyLabCommands();
Commands CopyCommands();
Commands ChangeCommands();
Commands IndexCommands();
Commands MaintenanceCommands();
Commands ClusterCommands();
Commands SqlCommands();    // Only with SQLite.
Commands ServeCommands();  // Only with gRPC.

}  // namespace widetable::cli

#endif  // WIDETABLE_TOOLS_CLI_COMMAND_H_
