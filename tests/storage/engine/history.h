// A history is a list of steps, as plain data, so that it can be printed, cut down and run again.
// Any step makes sense after any other: one that is aimed at nothing does nothing.
#ifndef WIDETABLE_TESTS_STORAGE_ENGINE_HISTORY_H_
#define WIDETABLE_TESTS_STORAGE_ENGINE_HISTORY_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "support/model_filter.h"
#include "support/operation.h"
#include "widetable/index.h"

namespace widetable::test {
namespace step {

struct Write {
  Operation operation = {};
  WriteOptions options = {};
};

// Where a read goes: to the live table, or to its state in a numbered snapshot.
struct Source {
  std::string table = {};
  std::optional<std::size_t> snapshot = std::nullopt;
};
struct ReadRow {
  Source source = {};
  std::string key = {};
  ModelFilter filter = {};
};
struct ReadRows {
  Source source = {};
  RowSet rows = {};
  ModelFilter filter = {};
  // Its filter is ignored.
  ScanOptions options = {};
  // Leaves the reader open after this many rows or pieces, until FinishReads.
  std::optional<std::size_t> pause_after = std::nullopt;
};
struct FinishReads {};
struct TakeSnapshot {
  std::size_t number = 0;
};
struct ReleaseSnapshots {};
// Compares all tables with the model, through the writer or through a read-only open beside it.
struct ReadEverything {
  bool read_only = false;
};

struct EnsureIndex {
  IndexSchema schema = {};
};

struct MoveClock {
  std::chrono::microseconds by{0};
};
struct Flush {};
struct Compact {
  std::string table = {};
};
// Lets the background workers do at most this many jobs.
struct Work {
  int jobs = 1;
  std::size_t first_worker = 0;
};
struct Reopen {
  bool after_death = false;
  // Picks the sizes of blocks, memtables and the cache from here on.
  std::uint64_t sizes_seed = 0;
};

}  // namespace step

using Step =
    std::variant<step::Write, step::ReadRow, step::ReadRows, step::FinishReads, step::TakeSnapshot,
                 step::ReleaseSnapshots, step::ReadEverything, step::MoveClock, step::Flush,
                 step::Compact, step::Work, step::Reopen, step::EnsureIndex>;
using History = std::vector<Step>;

// A numbered line for each step.
std::string Describe(const History& history);

// Removes steps, entries of batches and parts of mutations from `history` for as long as `fails`
// stays true of it. The effort is bounded, so the result may not be the least.
History Shrink(History history, const std::function<bool(const History&)>& fails);

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_STORAGE_ENGINE_HISTORY_H_
