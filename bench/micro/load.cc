// What sampling the load adds to each row that is read or written.
#include "storage/metrics/load.h"

#include <benchmark/benchmark.h>

#include <chrono>
#include <cstdint>

namespace widetable::bench {
namespace {

// The argument is the rows a second. The dear part, keeping a sample and sorting a window, is
// spread over more rows the faster they come.
void SampleLoad(benchmark::State& state) {
  const std::int64_t rows_in_window =
      state.range(0) * internal::LoadSampler::kWindow / std::chrono::seconds(1);
  Timestamp now;
  internal::LoadSampler sampler(now);
  std::int64_t rows = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    sampler.Count(internal::TableId{1}, "user#0123456789abcdef", internal::RowUse::kRead);
    if (++rows < rows_in_window) continue;
    rows = 0;
    benchmark::DoNotOptimize(sampler.Ended(now += internal::LoadSampler::kWindow));
  }
}

BENCHMARK(SampleLoad)->ArgName("rows_per_second")->Arg(300'000)->Arg(10'000'000);

}  // namespace
}  // namespace widetable::bench
