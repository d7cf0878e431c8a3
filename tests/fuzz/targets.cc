#include "fuzz/targets.h"

#include <vector>

namespace widetable::test {

const std::vector<FuzzTarget>& FuzzTargets() {
  static const auto* const all = [] {
    auto* targets = new std::vector<FuzzTarget>(StorageTargets());
    const auto add = [targets](const std::vector<FuzzTarget>& more) {
      targets->insert(targets->end(), more.begin(), more.end());
    };
    add(PeerTargets());
    add(TextTargets());
#ifdef WIDETABLE_FUZZ_TOOLS
    add(ToolTargets());
#endif
#ifdef WIDETABLE_FUZZ_CLOUD
    add(CloudTargets());
#endif
    return targets;
  }();
  return *all;
}

}  // namespace widetable::test
