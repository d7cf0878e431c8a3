#include "tools/import/transcoding.h"

#include <iconv.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "tools/import/escaping.h"

namespace widetable::internal {
namespace {

using Converter = std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)>;

absl::StatusOr<Converter> OpenConverter(const std::string& encoding) {
  // To iconv, no name means the locale's, and a slash begins a request such as //IGNORE.
  if (!encoding.empty() && !absl::StrContains(encoding, '/')) {
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(converter) != -1) return Converter(converter, iconv_close);
  }
  return InvalidArgument(
      "the encoding %s is unknown; give one that `iconv -l` lists, such as windows-1252",
      Quoted(encoding));
}

class Utf8Source final : public ByteSource {
 public:
  Utf8Source(ByteSource& source, std::string encoding, Converter converter)
      : source_(source), encoding_(std::move(encoding)), converter_(std::move(converter)) {}

 private:
  absl::Status Produce(char* block, std::size_t& size) override {
    while (true) {
      char* in = pending_.data();
      std::size_t in_left = pending_.size();
      char* out = block + size;
      std::size_t out_left = kBlockBytes - size;
      // At the end, a null input asks for a letter that was held back in case an accent followed.
      const bool finishing = ended_ && pending_.empty();
      const std::size_t result =
          iconv(converter_.get(), finishing ? nullptr : &in, &in_left, &out, &out_left);
      const int error = result == static_cast<std::size_t>(-1) ? errno : 0;
      pending_.erase(0, pending_.size() - in_left);
      size = kBlockBytes - out_left;
      if (error == E2BIG || finishing) return absl::OkStatus();
      if (error == EILSEQ || ended_) {
        return FailedPrecondition("the bytes at %s are not %s; give the right --encoding",
                                  Quoted(std::string_view(pending_).substr(0, 4)), encoding_);
      }

      WT_ASSIGN_OR_RETURN(const std::string_view input, source_.Peek());
      pending_ += input;
      source_.Consume(input.size());
      ended_ = input.empty();
    }
  }

  ByteSource& source_;
  std::string encoding_;
  Converter converter_;
  // Not yet converted. A character may lie across two blocks.
  std::string pending_;
  bool ended_ = false;
};

}  // namespace

absl::Status CheckEncoding(const std::string& encoding) { return OpenConverter(encoding).status(); }

absl::StatusOr<std::unique_ptr<ByteSource>> Transcode(ByteSource& source,
                                                      const std::string& encoding) {
  WT_ASSIGN_OR_RETURN(Converter converter, OpenConverter(encoding));
  return std::make_unique<Utf8Source>(source, encoding, std::move(converter));
}

}  // namespace widetable::internal
