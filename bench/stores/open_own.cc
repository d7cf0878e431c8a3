// OpenStore and OpenLedger for the program that has no peer in it. widetable then runs with the
// system's libraries, as it does for its users.
#include "bench/stores/ledger.h"
#include "bench/stores/store.h"

namespace widetable::bench {

std::unique_ptr<Store> OpenStore(std::string_view engine, const StoreOptions& options) {
  if (engine == "widetable") return OpenWidetable(options);
  if (engine == "reference") return OpenReference(options);
  Fail("this program has the engines widetable and reference, but not " + std::string(engine));
}

std::unique_ptr<Ledger> OpenLedger(std::string_view engine, const StoreOptions& options) {
  if (engine == "widetable") return OpenWidetableLedger(options);
  Fail("this program has transactions only in widetable, and not in " + std::string(engine));
}

}  // namespace widetable::bench
