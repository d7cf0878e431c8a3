#ifndef WIDETABLE_BENCH_SCALING_SHAPES_H_
#define WIDETABLE_BENCH_SCALING_SHAPES_H_

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

namespace widetable::bench {

// What one run of a shape cost.
struct Cost {
  double step_us = 0;
  // A second figure, for the shapes that have one.
  double other = 0;
};

// A use of the database in which a step could come to cost more as some size grows.
struct Shape {
  std::string_view name;
  std::string_view size_is;
  std::string_view other_is;
  // The largest size to try. The others are a tenth and a hundredth of it.
  std::size_t size;
  Cost (*run)(const std::filesystem::path& empty_directory, std::size_t size);
};

std::span<const Shape> Shapes();

}  // namespace widetable::bench

#endif  // WIDETABLE_BENCH_SCALING_SHAPES_H_
