// OpenStore for the program that has no peer in it. widetable then runs with the system's
// libraries, as it does for its users.
#include "bench/stores/store.h"

namespace widetable::bench {

std::unique_ptr<Store> OpenStore(std::string_view engine, const StoreOptions& options) {
  if (engine == "widetable") return OpenWidetable(options);
  if (engine == "reference") return OpenReference(options);
  Fail("this program has the engines widetable and reference, but not " + std::string(engine));
}

}  // namespace widetable::bench
