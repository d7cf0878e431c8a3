// Compression, encodings, files of other kinds, and the limits on a file.

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "support/random.h"
#include "tools/import/file_limits.h"
#include "tools/import/loading.h"

namespace widetable::test {
namespace {

using ::testing::HasSubstr;

std::string Gzipped(const std::string& text) {
  z_stream stream = {};
  EXPECT_EQ(deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY), Z_OK);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string InZstd(const std::string& text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  return packed;
}

std::string Utf16(std::u16string_view text, bool big_endian = false) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

// It takes several blocks, even when it is compressed.
std::string LongFile() {
  Random random(4);
  std::string text = "id,v\n";
  for (int i = 0; i < 20'000; ++i) {
    absl::StrAppend(&text, NumberedKey(i), ",", random.Below(1'000'000'000), "\n");
  }
  return text;
}

TEST(ImportText, ReadsCompressedFilesAndTheirConcatenations) {
  const std::string text = LongFile();
  const std::string expected = Outcome(text);
  for (const auto pack : {Gzipped, InZstd}) {
    EXPECT_EQ(Outcome(pack("id,v\na,1")), "a/id=a a/v=1 ");
    EXPECT_TRUE(Outcome(pack(text.substr(0, 1001)) + pack("") + pack(text.substr(1001))) ==
                expected);
  }
}

TEST(ImportText, IngestsNothingOfADamagedFile) {
  ImportOptions options = KeyedBy("{id}");
  options.ingest = true;
  options.on_bad_line = [](const absl::Status&) {};
  for (const auto pack : {Gzipped, InZstd}) {
    const std::string packed = pack(LongFile());
    for (const std::string& damaged : {packed.substr(0, 6), packed.substr(0, packed.size() / 2),
                                       packed.substr(0, packed.size() - 1), packed + "more text"}) {
      const TestTable test;
      const ImportReport report = Load(test.table, damaged, options);
      EXPECT_STATUS(report.status, kDataLoss, "cannot be decompressed");
      EXPECT_EQ(report.lines_imported, 0);
      EXPECT_TRUE(test.Contents().empty());
    }
  }
}

TEST(ImportText, IngestsNothingOfADamagedFileThatFirstShowsABadLine) {
  ImportOptions options = KeyedBy("{id}");
  options.ingest = true;
  for (const auto pack : {Gzipped, InZstd}) {
    const std::string packed = pack("id,v\na,1\nb,2,3\n" + LongFile());
    const TestTable test;
    EXPECT_STATUS(Load(test.table, packed.substr(0, packed.size() - 1), options).status, kDataLoss,
                  "cannot be decompressed");
    EXPECT_EQ(ValuesIn(test.table), "");
    EXPECT_STATUS(Load(test.table, packed, options).status, kInvalidArgument, "line 3");
    EXPECT_EQ(ValuesIn(test.table), "a/id=a a/v=1 ");
  }
}

TEST(ImportText, ConvertsEncodings) {
  const std::string expected = "a/Cost£=€1 a/id=a ";
  const std::string cp1252 = "id,Cost\xa3\na,\2001\n";
  EXPECT_EQ(Outcome(cp1252, KeyedBy("{id}", {.encoding = "windows-1252"})), expected);
  EXPECT_THAT(Outcome(cp1252), HasSubstr("is not UTF-8; give the file's --encoding"));
  EXPECT_THAT(Outcome("id,v\na,\xa3\n"), HasSubstr("[line 2 is not UTF-8"));

  const std::u16string_view wide = u"\ufeffid\tCost£\r\na\t€1\r\n";
  EXPECT_EQ(Outcome(Utf16(wide)), expected);
  EXPECT_EQ(Outcome(Gzipped(Utf16(wide, /*big_endian=*/true))), expected);
  EXPECT_EQ(Outcome(Utf16(wide), KeyedBy("{id}", {.encoding = "windows-1252"})), expected);
  EXPECT_THAT(Outcome(Utf16(wide.substr(1))), HasSubstr("--encoding"));
  EXPECT_EQ(Outcome(Utf16(wide.substr(1)), KeyedBy("{id}", {.encoding = "UTF-16LE"})), expected);
}

TEST(ImportText, ConvertsCharactersThatLieAcrossBlocks) {
  std::u16string wide = u"\ufeffid,v\na,x";
  std::string expected = "a/id=a a/v=x";
  for (int i = 0; i < 50'000; ++i) {
    wide += u"😀";
    expected += "😀";
  }
  EXPECT_TRUE(Outcome(Utf16(wide)) == expected + " ");
}

TEST(ImportText, NamesTheLineThatIsNotInTheEncoding) {
  EXPECT_THAT(Outcome("id\na\n\x81\n", KeyedBy("{id}", {.encoding = "windows-1252"})),
              HasSubstr("line 3: the bytes at"));
  EXPECT_THAT(Outcome(Utf16(u"\ufeffid\na") + "b"), HasSubstr("line 2: the bytes at"));
  for (const char* name : {"", "klingon", "latin1//IGNORE"}) {
    EXPECT_STATUS(KeyedBy("{id}", {.encoding = name}).status(), kInvalidArgument, "is unknown");
  }
}

TEST(ImportText, RefusesOtherFilesByName) {
  EXPECT_THAT(Outcome(std::string("PAR1\x15\0\x15", 7)), HasSubstr("is Parquet; turn it into CSV"));
  EXPECT_THAT(Outcome("\3757zXZ"), HasSubstr("xzcat"));
  EXPECT_THAT(Outcome("BZh91AY&SY"), HasSubstr("bzcat"));
  EXPECT_THAT(Outcome(Gzipped(std::string(257, '\0') + "ustar" + '\0')), HasSubstr("tar archive"));
  EXPECT_EQ(Outcome("PAR1,id\n1,a\n"), "a/PAR1=1 a/id=a ");
}

TEST(ImportText, HasLimitsOnAHeaderAndOnFields) {
  const std::string long_text(internal::kMaxHeaderBytes, 'x');
  EXPECT_THAT(Outcome("id," + long_text), HasSubstr("line 1 is longer than the limit of 4 MiB"));
  EXPECT_TRUE(Outcome("id,v\na," + long_text) == "a/id=a a/v=" + long_text + " ");

  const std::string commas(internal::kMaxLineFields, ',');
  EXPECT_THAT(Outcome("id" + commas), HasSubstr("line 1 has more than the limit of 100000 fields"));
  EXPECT_THAT(Outcome("id,v\n\"a\"" + commas), HasSubstr("line 2 has more than the limit"));
  EXPECT_EQ(Outcome("id" + commas.substr(1) + "\na" + commas.substr(1)), "a/id=a ");

  std::string members;
  std::string array = "[0";
  for (std::size_t i = 0; i < internal::kMaxLineFields; ++i) {
    absl::StrAppend(&members, ",\"", i, "\":1");
    array += ",1";
  }
  EXPECT_THAT(Outcome(R"({"id":1)" + members + "}"),
              HasSubstr("line 1: it has more than the limit of 100000 fields"));
  EXPECT_TRUE(Outcome(R"({"id":1,"v":)" + array + "]}") == "1/id=1 1/v=" + array + "] ");
}

TEST(ImportText, HoldsNoRunOfLinesWithoutData) {
  const auto many = [](const std::string& line) {
    std::string text;
    while (text.size() <= internal::kMaxLeadingBytes) text += line + std::string(4000, ' ') + "\n";
    return text;
  };
  EXPECT_THAT(Outcome(many("") + "id\na\n"), HasSubstr("past the limit of 16 MiB"));
  EXPECT_THAT(Outcome(many("") + "id\na\n", KeyedBy("{id}", {.delimiter = ','})),
              HasSubstr("past the limit of 16 MiB"));
  // The limit is on what is held, so these would meet it too if their lines were kept.
  EXPECT_EQ(Outcome("id,v\n" + many(",") + "a,\n"), "a/id=a ");
  EXPECT_THAT(Outcome("id,v\n" + many("id,v") + "a,\n"), HasSubstr("] a/id=a "));
  EXPECT_EQ(Outcome("{\"id\":1}\n" + many("") + "{\"id\":2}\n"), "1/id=1 2/id=2 ");
}

}  // namespace
}  // namespace widetable::test
