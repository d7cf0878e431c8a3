#ifndef WIDETABLE_TOOLS_KEYLAB_VERDICTS_H_
#define WIDETABLE_TOOLS_KEYLAB_VERDICTS_H_

#include "tools/keylab/dataset.h"
#include "tools/keylab/experiment.h"
#include "tools/keylab/replay.h"
#include "widetable/keylab.h"

namespace widetable::internal {

// Sets the report's verdicts and faults. What was measured decides each verdict. The template only
// supplies its cause.
void Judge(const Experiment& experiment, const Design& design, const LineKeys& keys,
           const EdgeShares& edges, DesignReport& report);

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_KEYLAB_VERDICTS_H_
