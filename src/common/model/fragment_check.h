#ifndef WIDETABLE_COMMON_MODEL_FRAGMENT_CHECK_H_
#define WIDETABLE_COMMON_MODEL_FRAGMENT_CHECK_H_

#include "absl/functional/function_ref.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"

namespace widetable::internal {

// Checks what the readers of a fragment assume without checking: that its entries are in order,
// that its sketches are sound, and that its column count and `plain` flag are correct. `visit` sees
// each entry up to the first fault. `file` is as for FragmentCursor.
bool IsWellFormed(
    const Fragment& fragment, const EntryFile* file = nullptr,
    absl::FunctionRef<void(const Entry&)> visit = [](const Entry& /*entry*/) {});

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_FRAGMENT_CHECK_H_
