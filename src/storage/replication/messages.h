// What clusters say to each other. Every message has its sender's roster, so that any of them can
// bring the news of a promotion or a removal.
#ifndef WIDETABLE_STORAGE_REPLICATION_MESSAGES_H_
#define WIDETABLE_STORAGE_REPLICATION_MESSAGES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/replication/journal.h"

namespace widetable::internal {

// A place in the snapshot from which a cluster is seeded.
struct SeedCursor {
  uint64_t snapshot = 0;  // Random.
  uint64_t table = 0;
  // The row to go on with, and how many of its cells have been sent.
  std::string key = {};
  uint64_t cells = 0;

  void AppendTo(std::string& out) const;
  static SeedCursor Read(ByteReader& in);

  friend bool operator==(const SeedCursor&, const SeedCursor&) = default;
};

struct PeerRequest {
  enum class Kind : uint8_t { kProbe, kPull, kSeed };

  Kind kind = Kind::kProbe;
  Member sender = {};
  Roster roster = {};
  uint64_t answer_bytes = 0;
  // For a pull. They are durable, so they are an acknowledgement too.
  Positions positions = {};
  // For a seed. The snapshot must be later than `time`, since the sender's time cannot go back.
  SeedCursor cursor = {};
  Timestamp time = kFirstTime;
  bool was_member = false;

  std::string Encode() const;
  static absl::StatusOr<PeerRequest> Parse(std::string_view bytes);
};

struct PeerAnswer {
  enum class Kind : uint8_t {
    kRoster,     // Only the fields up to `roster`.
    kPositions,  // `positions` are the sender's.
    kEntries,    // `data` has entries, and `positions` are what every member has.
    kGap,        // The sender has trimmed the entries that follow `positions`.
    kSeed,       // `data` has the rows from `from` to `to`, and `positions` are the snapshot's.
  };

  Kind kind = Kind::kRoster;
  Origin sender{};
  Origin receiver{};
  Roster roster = {};
  Positions positions = {};
  std::string data = {};
  // For a seed: the snapshot's Membership, and then each SharedTable. The indexes come last.
  std::string catalog = {};
  SeedCursor from = {};
  SeedCursor to = {};

  void AddEntry(const JournalEntry& entry);
  absl::StatusOr<std::vector<JournalEntry>> ReadEntries() const;

  std::string Encode() const;
  static absl::StatusOr<PeerAnswer> Parse(std::string_view bytes);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_REPLICATION_MESSAGES_H_
