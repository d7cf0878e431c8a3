#ifndef WIDETABLE_BENCH_COMPARE_WORKLOADS_H_
#define WIDETABLE_BENCH_COMPARE_WORKLOADS_H_

#include "bench/compare/trial.h"

namespace widetable::bench {

// For every engine (workloads.cc).
void RunFeatures(Trial& trial);
void RunTelemetry(Trial& trial);
void RunVersions(Trial& trial);
void RunSync(Trial& trial);
void RunFlights(Trial& trial);
void RunYcsb(Trial& trial);
void RunMixed(Trial& trial);
void RunPaper(Trial& trial);

// Other shapes of data and of access, for every engine (shapes.cc).
void RunEmbeddings(Trial& trial);
void RunPages(Trial& trial);
void RunLinks(Trial& trial);
void RunUpdates(Trial& trial);
void RunLive(Trial& trial);
void RunWriters(Trial& trial);
void RunBatches(Trial& trial);
void RunIngest(Trial& trial);

// For the engines that have transactions (transfers.cc).
void RunTransfers(Trial& trial);

// Whether widetable holds up (endurance.cc).
void RunGrowth(Trial& trial);
void RunFlatOut(Trial& trial);
void RunQueue(Trial& trial);
void RunChanges(Trial& trial);

}  // namespace widetable::bench

#endif  // WIDETABLE_BENCH_COMPARE_WORKLOADS_H_
