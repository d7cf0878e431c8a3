// The integers and strings that all file formats are made of.
#ifndef WIDETABLE_COMMON_BASE_CODING_H_
#define WIDETABLE_COMMON_BASE_CODING_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace widetable::internal {

static_assert(std::endian::native == std::endian::little, "fixed-width integers are copied as is");

inline constexpr size_t kMaxVarintBytes = 10;

template <class T>
T LoadFixed(const char* bytes) {
  T number;
  std::memcpy(&number, bytes, sizeof(T));
  return number;
}

// Each Store function returns the end of what it wrote.
template <class T>
char* StoreFixed(char* out, T number) {
  std::memcpy(out, &number, sizeof(T));
  return out + sizeof(T);
}

template <class T>
void AppendFixed(std::string& out, T number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof(T));
}

inline char* StoreVarint(char* out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
  *out++ = static_cast<char>(number);
  return out;
}

inline char* StoreBytes(char* out, std::string_view bytes) {
  if (!bytes.empty()) std::memcpy(out, bytes.data(), bytes.size());
  return out + bytes.size();
}

// Like StoreBytes, for a family or a qualifier. Names are too short to be worth a call to memcpy,
// and their lengths, unlike those of values, repeat often enough for these branches to be
// predicted.
inline char* StoreName(char* out, std::string_view name) {
  const size_t size = name.size();
  // Two copies of a fixed width, which may overlap.
  const auto copy_ends = [&](size_t width) {
    std::memcpy(out, name.data(), width);
    std::memcpy(out + size - width, name.data() + size - width, width);
  };
  if (size == 0 || size > 16) return StoreBytes(out, name);
  if (size >= 8) {
    copy_ends(8);
  } else if (size >= 4) {
    copy_ends(4);
  } else {
    copy_ends(1);
    out[size / 2] = name[size / 2];
  }
  return out + size;
}

inline char* StoreSized(char* out, std::string_view bytes) {
  return StoreBytes(StoreVarint(out, bytes.size()), bytes);
}

// Reads a varint that a ByteReader has read before, and moves `next` past it.
inline uint64_t LoadVarint(const char*& next) {
  uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(*next++);
    number |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
}

inline void AppendVarint(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out.push_back(static_cast<char>(number | 0x80));
  out.push_back(static_cast<char>(number));
}

// A varint length, then the bytes.
inline void AppendSized(std::string& out, std::string_view bytes) {
  AppendVarint(out, bytes.size());
  out.append(bytes);
}

// Appends what `store` writes, which is `most` bytes or fewer. It is given where to start, and
// returns where it ended. This is quicker than many small appends.
template <class Store>
void AppendUpTo(std::string& out, size_t most, Store store) {
  const size_t start = out.size();
  out.resize(start + most);
  out.erase(store(out.data() + start) - out.data());
}

// Empties a buffer that is used again and again. It keeps its memory, unless that is much.
inline void ClearBuffer(std::string& buffer) {
  constexpr size_t kKeptBytes = size_t{256} << 10;
  buffer.clear();
  if (buffer.capacity() > kKeptBytes) buffer.shrink_to_fit();
}

// `to - from`, folded so that a small difference of either sign is a small number.
inline uint64_t EncodeDelta(int64_t from, int64_t to) {
  const uint64_t delta = static_cast<uint64_t>(to) - static_cast<uint64_t>(from);
  return (delta << 1) ^ (0 - (delta >> 63));
}

inline int64_t DecodeDelta(int64_t from, uint64_t folded) {
  return static_cast<int64_t>(static_cast<uint64_t>(from) + ((folded >> 1) ^ (0 - (folded & 1))));
}

// Reads bytes that may be malformed. A read past the end fails the reader, which then is empty and
// returns zeros, so a decoder need only check ok() before it trusts what it got.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(std::string_view bytes)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool ok() const { return ok_; }
  bool empty() const { return next_ == end_; }
  // Whether all was read, and no more.
  bool done() const { return ok_ && empty(); }
  std::string_view rest() const { return {next_, static_cast<size_t>(end_ - next_)}; }

  void Fail() {
    ok_ = false;
    next_ = end_;
  }

  uint64_t Varint() {
    if (next_ != end_ && static_cast<uint8_t>(*next_) < 0x80) [[likely]] {
      return static_cast<uint8_t>(*next_++);
    }
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && next_ != end_; shift += 7) {
      const auto byte = static_cast<uint8_t>(*next_++);
      number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return number;
    }
    Fail();
    return 0;
  }

  // A varint that may not exceed `most`.
  uint64_t Varint(uint64_t most) {
    const uint64_t number = Varint();
    if (number <= most) return number;
    Fail();
    return 0;
  }

  std::string_view Bytes(uint64_t size) {
    if (size > static_cast<size_t>(end_ - next_)) [[unlikely]] {
      Fail();
      return rest();
    }
    const std::string_view bytes(next_, size);
    next_ += size;
    return bytes;
  }

  std::string_view Sized() { return Bytes(Varint()); }

  template <class T>
  T Fixed() {
    const std::string_view bytes = Bytes(sizeof(T));
    return bytes.empty() ? T{} : LoadFixed<T>(bytes.data());
  }

 private:
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  bool ok_ = true;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_CODING_H_
