#include "bench/compare/trial.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iostream>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace widetable::bench {
namespace {

constexpr int kSamples = 3;
constexpr std::size_t kCheckedBatches = 40;
// After opening, caches have to fill, and the first reads may set off compactions.
constexpr int kColdWarmups = 12;

// The number after `label` in a file under /proc.
std::uint64_t ProcessFigure(const char* path, std::string_view label) {
  std::ifstream file(path);
  std::uint64_t figure = 0;
  for (std::string word; file >> word;) {
    if (word == label && file >> figure) return figure;
  }
  Fail(absl::StrFormat("cannot find %s in %s", label, path));
}

std::uint64_t PeakResidentBytes() { return ProcessFigure("/proc/self/status", "VmHWM:") << 10; }
std::uint64_t BytesPassedToWrite() { return ProcessFigure("/proc/self/io", "wchar:"); }

// Neither holes nor space reserved beyond a file's end count.
std::uint64_t DiskBytes(const std::filesystem::path& directory) {
  std::uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    struct stat status = {};
    if (stat(entry.path().c_str(), &status) != 0) Fail("cannot stat " + entry.path().string());
    bytes += std::min<std::uint64_t>(status.st_size, status.st_blocks * S_BLKSIZE);
  }
  return bytes;
}

double Microseconds(std::chrono::nanoseconds time) { return Seconds(time).count() * 1e6; }

}  // namespace

void ReadWholeRow(Session& session, std::string_view key, Digest& digest) {
  session.ReadRow(key, digest);
}

Reader::Reader(Store& store, const Strings& keys, Pattern pattern, std::uint64_t seed,
               ReadCall call)
    : session_(store.NewSession(Durability::kProcessDeath)),
      keys_(keys),
      pattern_(pattern),
      random_(Random(seed).Next()),
      call_(std::move(call)) {
  if (pattern == Pattern::kZipfian) zipfian_.emplace(keys.size());
}

void Reader::ReadBatch(Digest& digest, Timing& timing) {
  batch_.Clear();
  for (std::size_t i = 0; i < kBatch; ++i, ++drawn_) {
    if (pattern_ == Pattern::kInOrder) {
      batch_.Add(keys_[drawn_ % keys_.size()]);
    } else {
      batch_.Add(keys_[zipfian_ ? zipfian_->Item(random_) : random_.Below(keys_.size())]);
    }
  }
  timing.Run(kBatch, Sampling::kOneCallIn16,
             [&](std::size_t i) { call_(*session_, batch_[i], digest); });
}

Trial::Trial(Settings settings) : settings_(std::move(settings)) {}

Trial::~Trial() {
  if (!description_.empty()) {
    std::cout << "about\t" << settings_.engine << "\tsettings\t" << description_ << '\n';
  }
  if (settings_.reuse) return;
  std::error_code ignored;
  for (const auto& directory : directories_) std::filesystem::remove_all(directory, ignored);
}

std::size_t Trial::Scaled(std::size_t count) const {
  return std::max<std::size_t>(1, std::llround(static_cast<double>(count) * settings_.scale));
}

bool Trial::Wants(std::string_view line) {
  lines_offered_.emplace(line);
  return settings_.lines.empty() || std::ranges::count(settings_.lines, line) > 0;
}

void Trial::CheckLinesExist() const {
  for (const std::string& line : settings_.lines) {
    if (lines_offered_.contains(line)) continue;
    Fail(absl::StrFormat("%s has no line \"%s\" to choose. It has: %s", settings_.workload, line,
                         absl::StrJoin(lines_offered_, ", ")));
  }
}

std::filesystem::path Trial::PathOf(const StoreSpec& spec) const {
  return settings_.directory / absl::StrFormat("%s-%s-%s-%g", settings_.engine, settings_.workload,
                                               spec.name, settings_.scale);
}

void Trial::Empty(const StoreSpec& spec) {
  std::error_code error;
  std::filesystem::remove_all(PathOf(spec), error);
  if (!error) std::filesystem::create_directories(PathOf(spec), error);
  if (error) Fail("cannot create " + PathOf(spec).string() + ": " + error.message());
}

StoreOptions Trial::OptionsFor(const StoreSpec& spec) {
  StoreOptions options = {.directory = PathOf(spec),
                          .memory_budget = settings_.memory_budget,
                          .keeps_versions = spec.keeps_versions,
                          .has_change_stream = spec.has_change_stream,
                          .indexed_column = spec.indexed_column,
                          .has_unique_index = spec.has_unique_index,
                          .has_many_writers = spec.has_many_writers,
                          .durability = spec.durability};
  if (spec.memory == Memory::kLittle) {
    options.memory_budget = 32 * kMiB;
    options.cache_bytes = 16 * kMiB;
  }
  directories_.insert(options.directory);
  return options;
}

std::unique_ptr<Store> Trial::Create(const StoreSpec& spec) {
  Empty(spec);
  return Open(spec);
}

std::unique_ptr<Ledger> Trial::CreateLedger(const StoreSpec& spec) {
  Empty(spec);
  std::unique_ptr<Ledger> ledger = OpenLedger(settings_.engine, OptionsFor(spec));
  description_ = ledger->Describe();
  return ledger;
}

std::unique_ptr<Store> Trial::Open(const StoreSpec& spec) {
  cache_is_cold_ = true;
  std::unique_ptr<Store> store = OpenStore(settings_.engine, OptionsFor(spec));
  description_ = store->Describe();
  return store;
}

void Trial::Load(std::string_view line, const Rows& rows, const StoreSpec& spec) {
  Load(line, spec, [&](Store& store) {
    return WriteRows(*store.NewSession(Durability::kProcessDeath), rows, 0, rows.size());
  });
}

void Trial::Load(std::string_view line, const StoreSpec& spec,
                 const std::function<Timing(Store&)>& write) {
  const bool wanted = Wants(line);
  if (!wanted && settings_.reuse && std::filesystem::exists(PathOf(spec))) return;

  const std::uint64_t written_before = BytesPassedToWrite();
  std::unique_ptr<Store> store = Create(spec);
  Timing timing = write(*store);
  Settle(*store, timing);
  store.reset();
  const std::uint64_t disk = DiskBytes(PathOf(spec));
  // An engine that writes through a map has written at least its files.
  const std::uint64_t written = std::max(disk, BytesPassedToWrite() - written_before);

  Record(line, timing);
  Record(absl::StrFormat("%s-disk", line), "bytes", static_cast<double>(disk));
  Record(absl::StrFormat("%s-written", line), "bytes", static_cast<double>(written));
}

void Trial::Reads(std::string_view line, Store& store, const Strings& keys, const ReadPlan& plan) {
  if (!Wants(line)) return;
  // Each line and thread has keys of its own, so that none finds them cached by another.
  const std::uint64_t seed = XXH3_64bits(line.data(), line.size());
  std::vector<std::unique_ptr<Reader>> readers(plan.threads);
  std::vector<Digest> checks(plan.threads);
  TimeThreads(plan.threads, [&](std::size_t thread, Timing& timing) {
    readers[thread] = std::make_unique<Reader>(store, keys, plan.pattern, seed + thread, plan.call);
    for (std::size_t i = Scaled(kCheckedBatches); i > 0; --i) {
      readers[thread]->ReadBatch(checks[thread], timing);
    }
  });
  Digest checked;
  for (const Digest& check : checks) checked.Append(check);
  Record(line, checked);

  const auto read_for = [&](Seconds time) {
    return TimeThreads(plan.threads, [&](std::size_t thread, Timing& timing) {
      Digest glance(Digest::Depth::kGlance);
      while (timing.elapsed < time) readers[thread]->ReadBatch(glance, timing);
    });
  };
  read_for(settings_.warmup * (std::exchange(cache_is_cold_, false) ? kColdWarmups : 1));
  for (int i = 0; i < kSamples; ++i) Record(line, read_for(settings_.read_time / kSamples));
}

void Trial::FreshReads(std::string_view line, const Strings& keys, std::size_t reads,
                       const ReadPlan& plan, const StoreSpec& spec) {
  if (!Wants(line)) return;
  // Reads can set off compactions, which must not help the next line.
  const std::filesystem::path original = PathOf(spec);
  const std::filesystem::path kept = original.string() + ".kept";
  std::filesystem::remove_all(kept);
  std::filesystem::copy(original, kept);
  sync();
  {
    const std::unique_ptr<Store> store = Open(spec);
    const std::uint64_t seed = XXH3_64bits(line.data(), line.size());
    const std::size_t batches = 1 + (reads / plan.threads / Reader::kBatch);
    std::vector<Digest> glances(plan.threads, Digest(Digest::Depth::kGlance));
    Record(line, TimeThreads(plan.threads, [&](std::size_t thread, Timing& timing) {
             Reader reader(*store, keys, plan.pattern, seed + thread, plan.call);
             Digest glance(Digest::Depth::kGlance);
             Timing untimed;
             for (std::size_t i = 0; i < 2 * batches; ++i)
               reader.ReadBatch(glance, i < batches ? untimed : timing);
             glances[thread] = glance;
           }));
    Record(line, glances.front());
  }
  std::filesystem::remove_all(original);
  std::filesystem::rename(kept, original);
}

void Trial::EmptySystemCache(const StoreSpec& spec) const {
  for (const auto& entry : std::filesystem::directory_iterator(PathOf(spec))) {
    const int file = open(entry.path().c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0 || fdatasync(file) != 0 || posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) != 0) {
      Fail("cannot empty the system's cache of " + entry.path().string());
    }
    close(file);
  }
}

Digest Trial::CheckContents(std::string_view line, Store& store) {
  Digest digest;
  store.NewSession(Durability::kProcessDeath)->ScanFrom("", kAllRows, digest);
  Record(line, digest);
  return digest;
}

void Trial::Scans(std::string_view line, Store& store) {
  if (!Wants(line)) return;
  const std::uint64_t cells = CheckContents(line, store).cells();
  const std::unique_ptr<Session> session = store.NewSession(Durability::kProcessDeath);
  for (int i = 0; i < kSamples; ++i) {
    Digest glance(Digest::Depth::kGlance);
    Timing timing;
    while (timing.elapsed < settings_.read_time / kSamples) {
      timing.Run(1, Sampling::kEveryCall,
                 [&](std::size_t /*index*/) { session->ScanFrom("", kAllRows, glance); });
    }
    if (glance.cells() != cells * timing.operations) Fail("two scans returned different cells");
    Record(line, "per_second", timing.rate() * static_cast<double>(cells));
  }
}

void Trial::StartMemoryWatch() {
  malloc_trim(0);
  // 5 resets the peak to the present size.
  if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush)) {
    Fail("cannot reset the peak of memory through /proc/self/clear_refs");
  }
  input_bytes_ = PeakResidentBytes();
}

void Trial::RecordPeakMemory(std::string_view line) const {
  Record(line, "bytes",
         static_cast<double>(PeakResidentBytes()) - static_cast<double>(input_bytes_));
}

void Trial::Record(std::string_view line, std::string_view metric, double value) const {
  Print(line, metric, absl::StrFormat("%.*f", value < 1000 ? 3 : 0, value));
}

void Trial::Record(std::string_view line, const Timing& timing) const {
  Record(line, "per_second", timing.rate());
  Record(line, "p50_us", Microseconds(timing.latencies.Quantile(0.5)));
  Record(line, "p99_us", Microseconds(timing.latencies.Quantile(0.99)));
}

void Trial::Record(std::string_view line, const Digest& digest) const {
  Print(line, "checksum", absl::StrFormat("%016x of %d cells", digest.checksum(), digest.cells()));
}

void Trial::Print(std::string_view line, std::string_view metric, std::string_view value) const {
  std::cout << absl::StrFormat("%s/%s\t%s\t%s\t%s\n", settings_.workload, line, settings_.engine,
                               metric, value)
            << std::flush;
}

Timing WriteRows(Session& session, const Rows& rows, std::size_t first, std::size_t count) {
  std::vector<CellInput> cells;
  Timing timing;
  timing.Run(count, Sampling::kOneCallIn16, [&](std::size_t i) {
    session.Write(rows.keys[first + i], rows.Cells(first + i, cells));
  });
  return timing;
}

void Settle(Store& store, Timing& timing) {
  const Clock::time_point start = Clock::now();
  store.Settle();
  timing.elapsed += Clock::now() - start;
}

}  // namespace widetable::bench
