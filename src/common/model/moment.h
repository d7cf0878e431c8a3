#ifndef WIDETABLE_COMMON_MODEL_MOMENT_H_
#define WIDETABLE_COMMON_MODEL_MOMENT_H_

#include "common/base/ids.h"
#include "common/model/time.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// A point in a database's history: the commits through `sequence`, and a time.
struct Moment {
  Sequence sequence{};
  Timestamp time = kFirstTime;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_MOMENT_H_
