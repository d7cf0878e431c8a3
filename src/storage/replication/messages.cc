#include "storage/replication/messages.h"

#include "common/base/status.h"
#include "common/model/schema.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

constexpr uint64_t kProtocol = 1;

absl::Status CheckProtocol(ByteReader& in) {
  const uint64_t protocol = in.Varint();
  if (protocol == kProtocol) return absl::OkStatus();
  return FailedPrecondition(
      "the peer speaks version %d of the replication protocol, and this cluster version %d",
      protocol, kProtocol);
}

}  // namespace

void SeedCursor::AppendTo(std::string& out) const {
  AppendFixed(out, snapshot);
  AppendVarint(out, table);
  AppendSized(out, key);
  AppendVarint(out, cells);
}

SeedCursor SeedCursor::Read(ByteReader& in) {
  return {in.Fixed<uint64_t>(), in.Varint(), std::string(in.Sized()), in.Varint()};
}

std::string PeerRequest::Encode() const {
  std::string out;
  AppendVarint(out, kProtocol);
  AppendVarint(out, Number(kind));
  sender.AppendTo(out);
  roster.AppendTo(out);
  AppendVarint(out, answer_bytes);
  AppendPositions(out, positions);
  cursor.AppendTo(out);
  AppendTime(out, time);
  AppendVarint(out, was_member ? 1 : 0);
  return out;
}

absl::StatusOr<PeerRequest> PeerRequest::Parse(std::string_view bytes) {
  constexpr uint64_t kLargestAnswer = 64 << 20;
  ByteReader in(bytes);
  WT_RETURN_IF_ERROR(CheckProtocol(in));
  PeerRequest request{static_cast<Kind>(in.Varint(Number(Kind::kSeed))),
                      Member::Read(in),
                      Roster::Read(in),
                      in.Varint(kLargestAnswer),
                      ReadPositions(in),
                      SeedCursor::Read(in),
                      ReadTime(in),
                      in.Varint(1) == 1};
  if (!in.done() || request.sender.origin == Origin{} ||
      !CheckName("cluster", request.sender.name, kMaxTableNameBytes, "").ok())
    return MalformedEntry();
  return request;
}

void PeerAnswer::AddEntry(const JournalEntry& entry) {
  AppendTime(data, entry.id.time);
  AppendFixed(data, entry.id.origin);
  AppendSized(data, entry.bytes);
}

absl::StatusOr<std::vector<JournalEntry>> PeerAnswer::ReadEntries() const {
  std::vector<JournalEntry> entries;
  for (ByteReader in(data); !in.empty();) {
    const JournalEntry& entry = entries.emplace_back(
        JournalEntry{{ReadTime(in), in.Fixed<Origin>()}, std::string(in.Sized())});
    if (!in.ok() || entry.id.origin == Origin{} || entry.bytes.empty()) return MalformedEntry();
  }
  return entries;
}

std::string PeerAnswer::Encode() const {
  std::string out;
  AppendVarint(out, kProtocol);
  AppendVarint(out, Number(kind));
  AppendFixed(out, sender);
  AppendFixed(out, receiver);
  roster.AppendTo(out);
  AppendPositions(out, positions);
  AppendSized(out, data);
  AppendSized(out, catalog);
  from.AppendTo(out);
  to.AppendTo(out);
  return out;
}

absl::StatusOr<PeerAnswer> PeerAnswer::Parse(std::string_view bytes) {
  ByteReader in(bytes);
  WT_RETURN_IF_ERROR(CheckProtocol(in));
  PeerAnswer answer{static_cast<Kind>(in.Varint(Number(Kind::kSeed))),
                    in.Fixed<Origin>(),
                    in.Fixed<Origin>(),
                    Roster::Read(in),
                    ReadPositions(in),
                    std::string(in.Sized()),
                    std::string(in.Sized()),
                    SeedCursor::Read(in),
                    SeedCursor::Read(in)};
  if (!in.done()) return MalformedEntry();
  return answer;
}

}  // namespace widetable::internal
