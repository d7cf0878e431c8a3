// Slows writers a little at a time as flushes and compactions fall behind, so that they never have
// to stop for long.

#ifndef WIDETABLE_ENGINE_THROTTLE_H_
#define WIDETABLE_ENGINE_THROTTLE_H_

#include <cstddef>

#include "model/time.h"
#include "tablet/view.h"

namespace widetable::internal {

// Writers compact for themselves from here on, if nobody else is doing it.
inline constexpr size_t kTooManyRuns = 32;

// How long a writer should pause after it has filled the view's memtable from `before` to `after`.
Duration PauseFor(const View& view, size_t memtable_capacity, size_t before, size_t after);

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_THROTTLE_H_
