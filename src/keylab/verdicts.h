#ifndef WIDETABLE_KEYLAB_VERDICTS_H_
#define WIDETABLE_KEYLAB_VERDICTS_H_

#include <string>
#include <vector>

#include "keylab/dataset.h"
#include "keylab/experiment.h"
#include "keylab/replay.h"
#include "widetable/keylab.h"

namespace widetable::internal {

// What was measured decides each verdict. The template only supplies its cause.
std::vector<std::string> Judge(const Experiment& experiment, const Design& design,
                               const LineKeys& keys, const EdgeShares& edges,
                               const DesignReport& report);

}  // namespace widetable::internal

#endif  // WIDETABLE_KEYLAB_VERDICTS_H_
