// The sketches that a distinct count must hold, worked out in the plainest way and with none of the
// library's code.
#ifndef WIDETABLE_TESTS_SUPPORT_MODEL_SKETCH_H_
#define WIDETABLE_TESTS_SUPPORT_MODEL_SKETCH_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace widetable::test {

struct SketchShape {
  int precision = 15;
  int sparse_precision = 20;
  // Whether it has registers however few its inputs are.
  bool normal = false;
  int value_type = 8;
};

std::string SketchOf(const std::vector<std::int64_t>& inputs, SketchShape shape = {});

// The integers in [first, end).
std::vector<std::int64_t> InputsFrom(std::int64_t first, std::int64_t end);

// For two results of SketchOf with the default shape, which are small enough to stay sparse.
std::string UniteSketches(std::string_view a, std::string_view b);

// Whether `bytes` begins as a result of SketchOf does.
inline bool LooksLikeSketch(std::string_view bytes) { return bytes.starts_with("\x08\x70\x10"); }

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_MODEL_SKETCH_H_
