#include "support/environments.h"

#include <cstddef>
#include <cstdlib>
#include <string>

namespace widetable::test {

std::optional<std::uint64_t> NumberFromEnvironment(const char* name) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): no test sets a variable.
  if (text == nullptr) return std::nullopt;
  return std::stoull(text);
}

internal::Environment TinyEnvironment() {
  return {.file_shape = {.block_bytes = 128, .partition_blocks = 4, .large_value_bytes = 64},
          .memtable_bytes = 16 << 10,
          .cache_bytes = 64 << 10};
}

internal::Environment RandomTinyEnvironment(Random& random) {
  return {.file_shape = {.block_bytes = random.Pick<std::size_t>({1, 24, 64, 200, 600, 2048}),
                         .partition_blocks = random.Pick<std::size_t>({1, 2, 3, 8, 128}),
                         .large_value_bytes = random.Pick<std::size_t>({1, 7, 8, 40, 200, 2048}),
                         .training_bytes = random.Pick<std::size_t>({1, 4096, 1 << 17, 1 << 17}),
                         .least_linked_bytes = random.Pick<std::size_t>({1, 1, 300, 1 << 20}),
                         .least_packed_files = random.Pick<std::size_t>({1, 2, 8}),
                         .part_bytes = random.Pick<std::size_t>({100, 2000, 1 << 22}),
                         .least_cut_rows = random.Pick<std::size_t>({1, 2, 16})},
          .memtable_bytes = random.Pick<std::size_t>({512, 2048, 8192, 32768, 1 << 20}),
          .cache_bytes = random.Pick<std::size_t>({1, 4096, 65536, 1 << 22})};
}

}  // namespace widetable::test
