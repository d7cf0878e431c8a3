#include "storage/read/run_probes.h"

#include <utility>

#include "storage/sstable/row_cursor.h"

namespace widetable::internal {

bool RunProbes::Start(const Tablet& tablet, const FamilyTest& families) {
  for (const Run& run : tablet.runs) {
    const Slice* slice = run.Find(key_);
    if (slice == nullptr) continue;
    const std::span<const Section> sections = slice->file->ResidentSections();
    if (sections.empty()) return false;
    for (const Section& section : sections) {
      if (!Needs(families, section)) continue;
      if (!probes_.emplace_back(run, section, context_).index.SeekResidentPartition(key_))
        return false;
    }
  }
  return true;
}

void RunProbes::Filter(const HashedKey& key) {
  ForEachCandidate([&](Probe& probe) { probe.index.PrefetchFilter(key); });
  ForEachCandidate([&](Probe& probe) {
    probe.possible = probe.index.MayContain(key);
    ++context_.bloom_checks;
    context_.bloom_negatives += probe.possible ? 0 : 1;
  });
}

void RunProbes::Prefetch() {
  size_t candidates = 0;
  ForEachCandidate([](Probe& probe) { probe.index.PrefetchPartition(); });
  ForEachCandidate([&](Probe& probe) {
    probe.possible = probe.index.SeekInPartition(key_);
    probe.index.PrefetchCacheSlot();
    ++candidates;
  });
  ForEachCandidate([](Probe& probe) { probe.index.PrefetchCachedBlock(); });
  if (candidates > 1)
    ForEachCandidate([this](Probe& probe) { probe.index.PrefetchCachedRow(key_); });
}

void RunProbes::AddTo(RowFold& row) {
  const Run* deleting_run = nullptr;
  for (Probe& probe : probes_) {
    if (!context_.ok() || (deleting_run != nullptr && probe.run != deleting_run)) break;
    if (!probe.possible) continue;
    StoredRow stored;
    if (Cached<Page> block = FindRowInBlock(probe.index, key_, context_, stored)) {
      row.Add(stored, probe.run->epoch);
      row.Keep(std::move(block));
    }
    if (row.deletes_row()) deleting_run = probe.run;
  }
}

}  // namespace widetable::internal
