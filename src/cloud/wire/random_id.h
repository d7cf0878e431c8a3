#ifndef WIDETABLE_CLOUD_WIRE_RANDOM_ID_H_
#define WIDETABLE_CLOUD_WIRE_RANDOM_ID_H_

#include <string>

namespace widetable::wire {

// 32 hex digits that no other call, in any process, returns.
std::string RandomId();

}  // namespace widetable::wire

#endif  // WIDETABLE_CLOUD_WIRE_RANDOM_ID_H_
