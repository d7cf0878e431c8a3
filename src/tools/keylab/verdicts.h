#ifndef WIDETABLE_TOOLS_KEYLAB_VERDICTS_H_
#define WIDETABLE_TOOLS_KEYLAB_VERDICTS_H_

#include <string>
#include <vector>

#include "tools/keylab/dataset.h"
#include "tools/keylab/experiment.h"
#include "tools/keylab/replay.h"
#include "widetable/keylab.h"

namespace widetable::internal {

// What was measured decides each verdict. The template only supplies its cause.
std::vector<std::string> Judge(const Experiment& experiment, const Design& design,
                               const LineKeys& keys, const EdgeShares& edges,
                               const DesignReport& report);

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_KEYLAB_VERDICTS_H_
