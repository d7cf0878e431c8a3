// The C++ side of compare.py's point reads. It prints the seconds that its second pass takes.
//
//   bench_point_reads DATABASE TABLE <KEYS    One key to a line.

#include <chrono>
#include <iostream>
#include <string>
#include <vector>

#include "widetable/database.h"

namespace {

absl::StatusOr<double> TimeReads(const char* directory, const char* name) {
  std::vector<std::string> keys;
  for (std::string key; std::getline(std::cin, key);) keys.push_back(key);
  const auto database = widetable::Database::Open(directory, {.read_only = true});
  if (!database.ok()) return database.status();
  const absl::StatusOr<widetable::Table> table = database->OpenTable(name);
  if (!table.ok()) return table.status();
  std::chrono::duration<double> took{};
  for (int pass = 0; pass < 2; ++pass) {
    const auto started = std::chrono::steady_clock::now();
    for (const std::string& key : keys) {
      const absl::StatusOr<widetable::Row> row = table->ReadRow(key);
      if (!row.ok()) return row.status();
      if (!row->Find("m", "dest")) return absl::NotFoundError(key);
    }
    took = std::chrono::steady_clock::now() - started;
  }
  return took.count();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::StatusOr<double> seconds =
      argc == 3 ? TimeReads(argv[1], argv[2])
                : absl::InvalidArgumentError("usage: bench_point_reads DATABASE TABLE <KEYS");
  if (!seconds.ok()) {
    std::cerr << seconds.status() << '\n';
    return 1;
  }
  std::cout << *seconds << '\n';
}
