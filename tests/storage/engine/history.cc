#include "storage/engine/history.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "support/environments.h"
#include "support/random.h"
#include "support/row_text.h"

namespace widetable::test {
namespace {

std::string SourceText(const step::Source& source) {
  if (!source.snapshot) return source.table + ": ";
  return absl::StrFormat("%s in snapshot %d: ", source.table, *source.snapshot);
}

struct StepDescriber {
  std::string operator()(const step::Write& write) const {
    return Describe(write.operation) + (write.options.sync ? ", synced" : "");
  }
  std::string operator()(const step::ReadRow& read) const {
    return SourceText(read.source) + "ReadRow " + Escape(read.key) + " " + read.filter.text;
  }
  std::string operator()(const step::ReadRows& read) const {
    std::string text = SourceText(read.source) + "ReadRows {";
    for (const std::string& key : read.rows.keys()) text += " " + Escape(key);
    for (const RowRange& range : read.rows.ranges()) text += " " + Describe(range);
    text += " } " + read.filter.text;
    const ScanOptions& options = read.options;
    if (options.reversed) text += ", reversed";
    if (options.limit) absl::StrAppend(&text, ", limit ", *options.limit);
    if (options.resume_after) text += ", after " + Escape(*options.resume_after);
    if (options.piece_bytes) absl::StrAppend(&text, ", in pieces of ", *options.piece_bytes);
    if (read.pause_after) absl::StrAppend(&text, ", pausing after ", *read.pause_after);
    return text;
  }
  std::string operator()(step::FinishReads /*finish*/) const { return "Finish the paused reads"; }
  std::string operator()(step::TakeSnapshot take) const {
    return absl::StrCat("Take snapshot ", take.number);
  }
  std::string operator()(step::ReleaseSnapshots /*release*/) const { return "Release snapshots"; }
  std::string operator()(step::ReadEverything read) const {
    return read.read_only ? "Read everything through a read-only open" : "Read everything";
  }
  std::string operator()(step::MoveClock move) const {
    return absl::StrFormat("Move the clock by %+d us", move.by.count());
  }
  std::string operator()(const step::EnsureIndex& index) const {
    return index.schema.table + ": Index " + index.schema.family + ":" +
           Escape(index.schema.qualifier);
  }
  std::string operator()(step::Flush /*flush*/) const { return "Flush"; }
  std::string operator()(const step::Compact& compact) const { return compact.table + ": Compact"; }
  std::string operator()(step::Work work) const {
    return absl::StrFormat("Do up to %d background jobs, from worker %d", work.jobs,
                           work.first_worker);
  }
  std::string operator()(step::Reopen reopen) const {
    Random random(reopen.sizes_seed);
    const internal::Environment sizes = RandomTinyEnvironment(random);
    const internal::FileShape& shape = sizes.file_shape;
    return absl::StrFormat(
        "Open%s: block_bytes %d, partition_blocks %d, large_value_bytes %d, training_bytes %d, "
        "least_linked_bytes %d, least_packed_files %d, part_bytes %d, least_cut_rows %d, "
        "memtable_bytes %d, cache_bytes %d",
        reopen.after_death ? " after the process died" : "", shape.block_bytes,
        shape.partition_blocks, shape.large_value_bytes, shape.training_bytes,
        shape.least_linked_bytes, shape.least_packed_files, shape.part_bytes, shape.least_cut_rows,
        *sizes.memtable_bytes, *sizes.cache_bytes);
  }
};

class Shrinker {
 public:
  Shrinker(History history, std::function<bool(const History&)> fails)
      : history_(std::move(history)), fails_(std::move(fails)) {}

  History Run() {
    do {
      progressed_ = false;
      Thin(history_, 1);
      if (progressed_) continue;
      for (Step& step : history_) {
        if (auto* write = std::get_if<step::Write>(&step)) ThinCall(write->operation.call);
      }
    } while (progressed_);
    return history_;
  }

 private:
  // Takes ever smaller stretches out of `items`, which is the history or a part of it.
  template <class T>
  void Thin(std::vector<T>& items, std::ptrdiff_t least_size) {
    for (std::ptrdiff_t stretch = (std::ssize(items) + 1) / 2; stretch > 0; stretch /= 2) {
      for (std::ptrdiff_t start = std::ssize(items) - stretch; start >= 0; start -= stretch) {
        if (steps_left_ <= 0 || std::ssize(items) - stretch < least_size) break;
        std::vector<T> before = items;
        items.erase(items.begin() + start, items.begin() + start + stretch);
        steps_left_ -= std::ssize(history_);
        if (fails_(history_)) {
          progressed_ = true;
        } else {
          items = std::move(before);
        }
      }
    }
  }

  void ThinCall(Operation::Call& call) {
    if (auto* apply = std::get_if<Apply>(&call)) {
      Thin(apply->edits, 1);
    } else if (auto* bulk = std::get_if<BulkApply>(&call)) {
      Thin(bulk->entries, 1);
      for (Apply& entry : bulk->entries) Thin(entry.edits, 1);
    } else if (auto* ingest = std::get_if<IngestRows>(&call)) {
      Thin(ingest->entries, 1);
      for (Apply& entry : ingest->entries) Thin(entry.edits, 1);
    } else if (auto* check = std::get_if<CheckAndMutate>(&call)) {
      Thin(check->if_true, 0);
      Thin(check->if_false, 0);
    } else if (auto* update = std::get_if<ReadModifyWrite>(&call)) {
      Thin(update->edits, 1);
    } else if (auto* alter = std::get_if<Alter>(&call)) {
      Thin(alter->changes, 1);
    } else if (auto* create = std::get_if<CreateTable>(&call)) {
      Thin(create->schema.families, 1);
    }
  }

  History history_;
  std::function<bool(const History&)> fails_;
  std::int64_t steps_left_ = 400'000;
  bool progressed_ = false;
};

}  // namespace

std::string Describe(const History& history) {
  std::string text;
  int number = 0;
  for (const Step& step : history) {
    absl::StrAppendFormat(&text, "%4d  %s\n", ++number, std::visit(StepDescriber(), step));
  }
  return text;
}

History Shrink(History history, const std::function<bool(const History&)>& fails) {
  return Shrinker(std::move(history), fails).Run();
}

}  // namespace widetable::test
