// Costs that should not grow with a row's width, or with a counter's history.
#include <benchmark/benchmark.h>

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/data/datasets.h"
#include "bench/micro/scratch_directory.h"
#include "widetable/widetable.h"

namespace widetable::bench {
namespace {

constexpr std::string_view kKey = "row";
constexpr std::string_view kValue = "sixteen-byte-val";
constexpr benchmark::IterationCount kIterations = 200'000;

// A new table with a plain family and a summing one. The benchmark's first argument is a size, and
// its second says whether to flush before the timing starts.
class ModelSubject {
 public:
  ModelSubject()
      : database_(Checked(Database::Open(directory_.path()))),
        table_(Checked(database_.CreateTable(
            "bench", {.families = {{.name = "plain", .gc = GcRule::MaxVersions(1)},
                                   {.name = "sum", .aggregation = Aggregation::kSum}}}))) {}

  const Table& table() const { return table_; }

  void FlushIfAsked(const benchmark::State& state) const {
    if (state.range(1) == 0) return;
    Check(database_.Flush());
    Check(database_.WaitForCompaction());
  }

 private:
  ScratchDirectory directory_;
  Database database_;
  Table table_;
};

// Writes the row, in mutations of up to 1,000 columns, and returns a spread of its qualifiers.
std::vector<std::string> WriteWideRow(const ModelSubject& subject, const benchmark::State& state) {
  const std::int64_t columns = state.range(0);
  const auto qualifier = [](std::size_t column) { return absl::StrFormat("column%06d", column); };
  Mutation mutation;
  for (std::int64_t column = 1; column <= columns; ++column) {
    mutation.Set("plain", qualifier(column), kValue);
    if (column % 1'000 != 0 && column != columns) continue;
    Check(subject.table().Apply(kKey, mutation));
    mutation.Clear();
  }
  subject.FlushIfAsked(state);

  Random random(1);
  std::vector<std::string> spread(1'024);
  for (std::string& name : spread) name = qualifier(1 + random.Below(columns));
  return spread;
}

void ReadOneColumn(benchmark::State& state) {
  const ModelSubject subject;
  std::vector<ReadOptions> reads;
  for (const std::string& qualifier : WriteWideRow(subject, state)) {
    reads.push_back({.filter = Filter::Column("plain", qualifier)});
  }
  std::size_t next = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const Row row = Checked(subject.table().ReadRow(kKey, reads[next++ % reads.size()]));
    if (row.cells().size() != 1) Fail("a read of one column returned another number of cells");
  }
}

void SetOneColumn(benchmark::State& state) {
  const ModelSubject subject;
  std::vector<Mutation> writes;
  for (const std::string& qualifier : WriteWideRow(subject, state)) {
    writes.push_back(Mutation().Set("plain", qualifier, kValue));
  }
  std::size_t next = 0;
  for ([[maybe_unused]] auto iteration : state) {
    Check(subject.table().Apply(kKey, writes[next++ % writes.size()]));
  }
}

void TimeCounterReads(const ModelSubject& subject, benchmark::State& state) {
  subject.FlushIfAsked(state);
  const std::string expected = EncodeInt64(state.range(0));
  for ([[maybe_unused]] auto iteration : state) {
    const Row row = Checked(subject.table().ReadRow(kKey));
    if (row.cells().size() != 1 || row.cells()[0].value() != expected) Fail("the count is wrong");
  }
}

void ReadCounterAfterIncrement(benchmark::State& state) {
  const ModelSubject subject;
  for (std::int64_t i = 0; i < state.range(0); ++i) {
    Checked(subject.table().Increment(kKey, "plain", "count", 1));
  }
  TimeCounterReads(subject, state);
}

void ReadCounterAfterAddToCell(benchmark::State& state) {
  const ModelSubject subject;
  const Mutation add = Mutation().AddToCell("sum", "count", 1, Timestamp());
  for (std::int64_t i = 0; i < state.range(0); ++i) Check(subject.table().Apply(kKey, add));
  TimeCounterReads(subject, state);
}

void RowWidths(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"columns", "flushed"})->ArgsProduct({{10, 100'000}, {0, 1}});
  benchmark->Iterations(kIterations)->UseRealTime();
}

void CounterHistories(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"increments", "flushed"})->ArgsProduct({{1'000, 1'000'000}, {0, 1}});
  benchmark->Iterations(kIterations)->UseRealTime();
}

BENCHMARK(ReadOneColumn)->Apply(RowWidths);
BENCHMARK(SetOneColumn)->Apply(RowWidths);
BENCHMARK(ReadCounterAfterIncrement)->Apply(CounterHistories);
BENCHMARK(ReadCounterAfterAddToCell)->Apply(CounterHistories);

}  // namespace
}  // namespace widetable::bench
