// A benchmark that meets an error has no figure worth keeping, so it says why and ends.
#ifndef WIDETABLE_BENCH_DATA_FAIL_H_
#define WIDETABLE_BENCH_DATA_FAIL_H_

#include <cstdlib>
#include <iostream>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

namespace widetable::bench {

[[noreturn]] inline void Fail(std::string_view message) {
  std::cout.flush();
  std::cerr << "error: " << message << '\n';
  std::_Exit(1);  // Engines' threads may still be running: skip the static destructors.
}

// For the status types of abseil, RocksDB and LevelDB alike.
template <typename Status>
void Check(const Status& status) {
  if (!status.ok()) [[unlikely]] {
    Fail(status.ToString());
  }
}

template <typename T>
T Checked(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

}  // namespace widetable::bench

#endif  // WIDETABLE_BENCH_DATA_FAIL_H_
