// The keylab command: the options, and the tables, around the library's RunKeyLab.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <istream>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/cli/arguments.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/input_file.h"
#include "tools/cli/output.h"
#include "tools/cli/permissions.h"
#include "widetable/keylab.h"
#include "widetable/text.h"

namespace widetable::cli {
namespace {

// "1.0", "8.0", "1,234"
std::string Quotient(double total, std::uint64_t count) {
  const double each = total / static_cast<double>(std::max<std::uint64_t>(count, 1));
  return each < 99.95 ? absl::StrFormat("%.1f", each) : WithCommas(std::llround(each));
}

// These come before all else, since a key that drops lines also looks small and fast.
absl::Status PrintFaults(const KeyLabReport& report) {
  std::string text;
  std::size_t number = 0;
  for (const DesignReport& design : report.designs) {
    ++number;
    for (std::size_t i = 0; i < design.faults; ++i) {
      absl::StrAppend(&text, "Key ", number, ": ", design.verdicts[i], "\n");
    }
  }
  return text.empty() ? absl::OkStatus() : Print(text + "\n");
}

absl::Status PrintWrites(const KeyLabReport& report) {
  AlignedTable table(
      {"#", "COLLISIONS", "KEY", "BUSIEST TABLET", "SIMULATED SPEED-UP", "KEY BYTES", "ON DISK"});
  std::size_t number = 0;
  for (const DesignReport& design : report.designs) {
    WT_CLI_CHECK(table.Add({absl::StrCat(++number), WithCommas(design.repeated_keys),
                            EscapeBytes(design.key_template),
                            absl::StrFormat("%.1f%%", 100 * design.busiest_share),
                            absl::StrFormat("%.1f of %d", design.simulated_speedup, report.nodes),
                            Quotient(design.mean_key_bytes, 1), SizeText(design.disk_bytes)}));
  }
  return table.Flush();
}

absl::Status PrintQueries(const KeyLabReport& report) {
  const std::size_t queries = report.designs.front().queries.size();
  if (queries == 0) return absl::OkStatus();
  WT_CLI_CHECK(Print("\n"));
  AlignedTable table({"#", "WRONG ANSWERS", "QUERY", "RUNS", "RANGES", "SEEN/RETURNED", "MOST SEEN",
                      "MICROSECONDS"});
  for (std::size_t i = 0; i < queries; ++i) {
    std::size_t number = 0;
    for (const DesignReport& design : report.designs) {
      const QueryReport& query = design.queries[i];
      WT_CLI_CHECK(table.Add(
          {absl::StrCat(++number), WithCommas(query.wrong_answers), EscapeBytes(query.query),
           WithCommas(query.runs), Quotient(static_cast<double>(query.ranges), query.runs),
           Quotient(static_cast<double>(query.rows_seen), query.rows_returned),
           WithCommas(query.worst_rows_seen),
           Quotient(std::chrono::duration<double, std::micro>(query.time).count(), query.runs)}));
    }
  }
  return table.Flush();
}

absl::Status PrintVerdicts(const KeyLabReport& report) {
  std::string text;
  std::size_t number = 0;
  for (const DesignReport& design : report.designs) {
    absl::StrAppend(&text, "\n", ++number, "  ", EscapeBytes(design.key_template), "\n");
    for (const std::string& verdict : design.verdicts)
      absl::StrAppend(&text, "   - ", verdict, "\n");
  }
  return Print(text);
}

class KeyLab final : public Command {
  CommandHelp help() const override {
    return {
        "keylab", "Compare row keys on a file, before choosing one",
        "nycflights13.csv --time time --query 'latest 10 by carrier' \\\n"
        "      --key '{time:time}#{carrier}#{flight:int}' \\\n"
        "      --key '{carrier}#{time:time:desc}#{flight:int}' --report keys.html",
        "It replays the file into a temporary table for each key, and uses no database. Keys and\n"
        "the file are as for import. A query is 'latest N [by FIELD,...]', 'all by FIELD,...' or\n"
        "'window SPAN [by FIELD,...]', with a span such as 30s, 15m, 1h or 7d."};
  }

  bool uses_database() const override { return false; }

  void Declare(Syntax& syntax) override {
    input_.DeclarePath(syntax);
    syntax.List("--key", "TEMPLATE", "A design to try; give one for each", options_.key_templates,
                AsWord);
    syntax.List("--query", "QUERY", "A read to measure; give one for each", options_.queries,
                AsWord);
    syntax.Option("--time", "FIELD", "The field that says when a line happened",
                  options_.time_field, AsBytes);
    syntax.Option("--nodes", "N", "The size of the simulated cluster; by default, 8", nodes_,
                  AsPositive);
    syntax.Option("--max-lines", "N", "Read no more than this; by default, 1000000",
                  options_.max_lines, AsPositive);
    syntax.Option("--report", "FILE", "Also write a page of HTML with heat maps", report_path_,
                  AsText);
    syntax.Option("--format", "FORMAT", "table (the default) or json", json_,
                  OneOf<bool>({{"table", false}, {"json", true}}));
    input_.DeclareOptions(syntax);
  }

  absl::Status Run(Target& /*target*/) override {
    options_.nodes = static_cast<int>(std::min<std::int64_t>(nodes_, INT32_MAX));
    WT_CLI_ASSIGN(options_.file, input_.file_options());
    options_.times = input_.time_options();
    options_.on_bad_line = input_.on_bad_line();
    WT_CLI_CHECK(options_.status());
    if (report_path_ && input_.IsAt(*report_path_)) {
      return BadUsage("--report would overwrite the file that is to be read");
    }

    WT_CLI_ASSIGN(std::istream* const input, input_.Open());
    const absl::StatusOr<KeyLabReport> report = RunKeyLab(*input, options_);
    if (!report.ok()) return Failure("%s", input_.About(report.status().message()));
    Tell(absl::StrFormat("%s replayed, %s rejected%s", Counted(report->lines, "line"),
                         WithCommas(report->lines_rejected),
                         report->truncated ? "; the rest is past --max-lines, or 256 MiB" : ""));
    if (json_) {
      WT_CLI_CHECK(Print(ToJson(*report)));
    } else {
      WT_CLI_CHECK(PrintFaults(*report));
      WT_CLI_CHECK(PrintWrites(*report));
      WT_CLI_CHECK(PrintQueries(*report));
      WT_CLI_CHECK(PrintVerdicts(*report));
    }
    // The page shows keys.
    return report_path_ ? WriteFile(*report_path_, ToHtml(*report), input_.readers())
                        : absl::OkStatus();
  }

  InputFile input_;
  KeyLabOptions options_;
  std::int64_t nodes_ = options_.nodes;
  std::optional<std::string> report_path_;
  bool json_ = false;
};

}  // namespace

Commands KeyLabCommands() { return MakeCommands<KeyLab>(); }

}  // namespace widetable::cli
