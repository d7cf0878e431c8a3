#ifndef WIDETABLE_BENCH_COMPARE_TIMING_H_
#define WIDETABLE_BENCH_COMPARE_TIMING_H_

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

namespace widetable::bench {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// A histogram of fixed size, whose buckets are at most 1/64 of their value wide.
class Latencies {
 public:
  void Add(std::chrono::nanoseconds latency) {
    const auto value = static_cast<std::uint64_t>(latency.count());
    const int shift = std::max(static_cast<int>(std::bit_width(value)), kBits + 1) - (kBits + 1);
    ++buckets_[(static_cast<std::size_t>(shift) << kBits) + (value >> shift)];
    ++count_;
    longest_ = std::max(longest_, latency);
  }

  void Merge(const Latencies& other) {
    for (std::size_t i = 0; i < buckets_.size(); ++i) buckets_[i] += other.buckets_[i];
    count_ += other.count_;
    longest_ = std::max(longest_, other.longest_);
  }

  // The start of the bucket in which this share of the calls had ended.
  std::chrono::nanoseconds Quantile(double share) const {
    const auto wanted = static_cast<std::uint64_t>(share * static_cast<double>(count_));
    std::uint64_t seen = 0;
    for (std::size_t i = 0; i < buckets_.size(); ++i) {
      seen += buckets_[i];
      if (seen <= wanted) continue;
      const std::size_t shift = std::max<std::size_t>(i >> kBits, 1) - 1;
      return std::chrono::nanoseconds((i - (shift << kBits)) << shift);
    }
    return longest_;
  }

  std::chrono::nanoseconds longest() const { return longest_; }

 private:
  static constexpr int kBits = 6;

  std::array<std::uint32_t, 64 << kBits> buckets_ = {};
  std::uint64_t count_ = 0;
  std::chrono::nanoseconds longest_{0};
};

// Reading the clock twice would add some hundredths to a fast call, so most calls go untimed.
enum class Sampling : std::uint8_t { kEveryCall = 1, kOneCallIn16 = 16 };

// What one thread has done, or several side by side.
struct Timing {
  // Adds `calls` calls of `call(index)`.
  template <typename Call>
  void Run(std::size_t calls, Sampling sampling, Call call) {
    const std::size_t mask = static_cast<std::size_t>(sampling) - 1;
    const Clock::time_point start = Clock::now();
    for (std::size_t i = 0; i < calls; ++i) {
      // Not the first call, which finds the processor's caches colder than the others do.
      if ((i & mask) != mask) {
        call(i);
        continue;
      }
      const Clock::time_point before = Clock::now();
      call(i);
      latencies.Add(Clock::now() - before);
    }
    elapsed += Clock::now() - start;
    operations += calls;
  }

  double rate() const { return static_cast<double>(operations) / elapsed.count(); }

  std::size_t operations = 0;
  Seconds elapsed{0};
  Latencies latencies = {};
};

// Runs `work(thread, timing)` on `threads` threads at once. The time is that of the slowest.
template <typename Work>
Timing TimeThreads(std::size_t threads, Work work) {
  std::vector<Timing> timings(threads);
  {
    std::vector<std::jthread> others;
    for (std::size_t i = 1; i < threads; ++i) others.emplace_back([&, i] { work(i, timings[i]); });
    work(0, timings[0]);
  }
  Timing total;
  for (const Timing& timing : timings) {
    total.operations += timing.operations;
    total.elapsed = std::max(total.elapsed, timing.elapsed);
    total.latencies.Merge(timing.latencies);
  }
  return total;
}

}  // namespace widetable::bench

#endif  // WIDETABLE_BENCH_COMPARE_TIMING_H_
