#include "cloud/wire/random_id.h"

#include <random>

#include "common/base/sprintf.h"

namespace widetable::wire {

std::string RandomId() {
  thread_local std::random_device device;
  return internal::Sprintf("%08x%08x%08x%08x", device(), device(), device(), device());
}

}  // namespace widetable::wire
