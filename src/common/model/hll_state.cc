#include "common/model/hll_state.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "common/base/coding.h"
#include "common/base/status.h"

namespace widetable::internal {
namespace {

// A protobuf tag is a field's number and then three bits with one of these.
constexpr uint64_t kWireVarint = 0;
constexpr uint64_t kWireFixed64 = 1;
constexpr uint64_t kWireSized = 2;
constexpr uint64_t kWireFixed32 = 5;

constexpr uint64_t kAggregatorTag = 1 << 3 | kWireVarint;
constexpr uint64_t kInputsTag = 2 << 3 | kWireVarint;
constexpr uint64_t kEncodingTag = 3 << 3 | kWireVarint;
constexpr uint64_t kInputTypeTag = 4 << 3 | kWireVarint;
constexpr uint64_t kSketchTag = 112 << 3 | kWireSized;
// The fields inside that one.
constexpr uint64_t kEntryCountTag = 2 << 3 | kWireVarint;
constexpr uint64_t kPrecisionTag = 3 << 3 | kWireVarint;
constexpr uint64_t kSparsePrecisionTag = 4 << 3 | kWireVarint;
constexpr uint64_t kRegistersTag = 5 << 3 | kWireSized;
constexpr uint64_t kEntriesTag = 6 << 3 | kWireSized;

constexpr uint64_t kHllAggregator = 112;
constexpr uint64_t kHllEncoding = 2;

// Both kinds of integer have the same hashes. BigQuery and ZetaSketch call theirs unsigned.
constexpr uint64_t kUnstatedInputs = 0;
constexpr uint64_t kSignedInputs = 4;
constexpr uint64_t kUnsignedInputs = 8;

constexpr uint64_t kLeastPrecision = 4;
constexpr uint64_t kMostPrecision = 24;
constexpr uint64_t kMostSparsePrecision = 25;

// The fields as they were read. The defaults are those of the protocol.
struct HllFields {
  uint64_t aggregator = 0;
  uint64_t encoding = 1;
  uint64_t input_type = kUnstatedInputs;
  uint64_t entry_count = 0;
  uint64_t precision = 0;
  uint64_t sparse_precision = 0;
  std::string_view registers;
  std::string_view entries;
};

void SkipUnknownField(uint64_t tag, ByteReader& in) {
  if (tag >> 3 == 0) return in.Fail();
  switch (tag & 7) {
    case kWireVarint:
      in.Varint();
      return;
    case kWireFixed64:
      in.Bytes(sizeof(uint64_t));
      return;
    case kWireSized:
      in.Sized();
      return;
    case kWireFixed32:
      in.Bytes(sizeof(uint32_t));
      return;
    default:
      return in.Fail();
  }
}

bool ReadSketchFields(ByteReader in, HllFields& fields) {
  while (!in.empty()) {
    const uint64_t tag = in.Varint();
    if (tag == kEntryCountTag) {
      fields.entry_count = in.Varint();
    } else if (tag == kPrecisionTag) {
      fields.precision = in.Varint();
    } else if (tag == kSparsePrecisionTag) {
      fields.sparse_precision = in.Varint();
    } else if (tag == kRegistersTag) {
      fields.registers = in.Sized();
    } else if (tag == kEntriesTag) {
      fields.entries = in.Sized();
    } else {
      SkipUnknownField(tag, in);
    }
  }
  return in.ok();
}

bool ReadAggregatorFields(ByteReader in, HllFields& fields) {
  while (!in.empty()) {
    const uint64_t tag = in.Varint();
    if (tag == kAggregatorTag) {
      fields.aggregator = in.Varint();
    } else if (tag == kEncodingTag) {
      fields.encoding = in.Varint();
    } else if (tag == kInputTypeTag) {
      fields.input_type = in.Varint();
    } else if (tag == kSketchTag) {
      if (!ReadSketchFields(ByteReader(in.Sized()), fields)) return false;
    } else {
      SkipUnknownField(tag, in);
    }
  }
  return in.ok();
}

bool HasSoundRegisters(const HllState& state) {
  uint8_t highest = 0;
  for (const char rank : state.registers) highest = std::max(highest, static_cast<uint8_t>(rank));
  return state.registers.size() == size_t{1} << state.precision.normal &&
         highest <= HighestRank(state.precision.normal);
}

// Whether some hash has this entry.
bool IsPossibleEntry(uint64_t entry, HllPrecision precision) {
  if (entry < precision.flag()) {
    const uint64_t after_index = entry % (uint64_t{1} << (precision.sparse - precision.normal));
    return entry >> precision.sparse == 0 && after_index != 0;
  }
  const auto rank = static_cast<int>(entry % (1U << HllPrecision::kRankBits));
  return (entry - precision.flag()) >> HllPrecision::kRankBits >> precision.normal == 0 &&
         rank >= 1 && rank <= HighestRank(precision.sparse);
}

bool HasSoundEntries(const HllState& state) {
  if (!state.sparse()) return state.entries.empty() && state.entry_count == 0;
  uint64_t entry = 0;
  uint64_t count = 0;
  ByteReader in(state.entries);
  for (; !in.empty(); ++count) {
    entry += in.Varint(UINT32_MAX);
    if (!IsPossibleEntry(entry, state.precision)) return false;
  }
  return in.ok() && count == state.entry_count;
}

absl::Status CheckKindOfSketch(const HllFields& fields) {
  if (fields.encoding != kHllEncoding) {
    return InvalidArgument("the sketch has the encoding version %d, and only %d is supported",
                           fields.encoding, kHllEncoding);
  }
  if (fields.input_type != kUnsignedInputs && fields.input_type != kSignedInputs &&
      fields.input_type != kUnstatedInputs) {
    return InvalidArgument(
        "the sketch counts values of ZetaSketch's type %d, and only 64-bit integers are supported",
        fields.input_type);
  }
  if (fields.precision < kLeastPrecision || fields.precision > kMostPrecision) {
    return InvalidArgument("the sketch has the precision %d, which is not from %d to %d",
                           fields.precision, kLeastPrecision, kMostPrecision);
  }
  if (fields.sparse_precision != 0 && (fields.sparse_precision < fields.precision ||
                                       fields.sparse_precision > kMostSparsePrecision)) {
    return InvalidArgument("the sketch has the sparse precision %d, which is not from %d to %d",
                           fields.sparse_precision, fields.precision, kMostSparsePrecision);
  }
  return absl::OkStatus();
}

char* StoreNumberField(char* out, uint64_t tag, uint64_t number) {
  return StoreVarint(StoreVarint(out, tag), number);
}

}  // namespace

absl::StatusOr<HllState> ParseHllState(std::string_view bytes) {
  HllFields fields;
  if (!ReadAggregatorFields(ByteReader(bytes), fields) || fields.aggregator != kHllAggregator)
    return InvalidArgument("%s is not an HLL++ sketch in ZetaSketch's format", Quote(bytes));
  WT_RETURN_IF_ERROR(CheckKindOfSketch(fields));

  HllState state = {
      {static_cast<int>(fields.precision), static_cast<int>(fields.sparse_precision)}};
  // As in ZetaSketch, registers make the sparse fields void.
  if (!fields.registers.empty()) {
    state.registers = fields.registers;
    if (!HasSoundRegisters(state)) return InvalidArgument("the sketch's registers are malformed");
    return state;
  }
  state.entries = fields.entries;
  state.entry_count = fields.entry_count;
  if (!HasSoundEntries(state)) return InvalidArgument("the sketch's sparse entries are malformed");
  return state;
}

// It writes the fields that ZetaSketch does, in the same order.
void AppendHllState(std::string& out, const HllState& state, uint64_t inputs) {
  constexpr size_t kMostHeadBytes = 5 * (2 + kMaxVarintBytes);
  const std::string_view data = state.sparse() ? state.entries : state.registers;

  char inner[kMostHeadBytes];
  char* next = inner;
  if (state.entry_count != 0) next = StoreNumberField(next, kEntryCountTag, state.entry_count);
  next = StoreNumberField(next, kPrecisionTag, state.precision.normal);
  if (state.precision.sparse != 0)
    next = StoreNumberField(next, kSparsePrecisionTag, state.precision.sparse);
  if (state.sparse() || !data.empty())
    next = StoreNumberField(next, state.sparse() ? kEntriesTag : kRegistersTag, data.size());
  const std::string_view inner_head(inner, next);

  char outer[kMostHeadBytes];
  next = StoreNumberField(outer, kAggregatorTag, kHllAggregator);
  next = StoreNumberField(next, kInputsTag, inputs);
  next = StoreNumberField(next, kEncodingTag, kHllEncoding);
  next = StoreNumberField(next, kInputTypeTag, kUnsignedInputs);
  next = StoreNumberField(next, kSketchTag, inner_head.size() + data.size());
  out.append(std::string_view(outer, next)).append(inner_head).append(data);
}

}  // namespace widetable::internal
