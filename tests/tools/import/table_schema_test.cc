// Imports into a table that has a key format or types.

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tools/import/loading.h"
#include "widetable/text.h"

namespace widetable::test {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;

// As Outcome, for a table with the key format "k#{id}", which is also the default.
std::string WithStoredKey(const std::string& text, ImportOptions options = {}) {
  options.default_key_format = Must(KeyFormat::Compile("k#{id}"));
  return Outcome(text, std::move(options), {.families = {{"f"}}, .key_format = "k#{id}"});
}

TEST(ImportStoredKey, BuildsTheKeysOfAFileThatHasNone) {
  for (const char* text : {"id\na\n", "Title\nID;x\na;\n", ",id\n0,a\n", R"({"id":"a"})"}) {
    EXPECT_THAT(WithStoredKey(text),
                AllOf(HasSubstr("table's key format"), EndsWith("] k#a/id=a ")))
        << text;
  }
  EXPECT_THAT(WithStoredKey(R"({"id":"a","cells":[]})"), EndsWith("] k#a/cells=[] k#a/id=a "));
  EXPECT_THAT(WithStoredKey("a\n", {.file = {.header = {"id"}}}), EndsWith("] k#a/id=a "));
  EXPECT_THAT(WithStoredKey(",id\nk#b,a\n", {.fields = {"id"}}), EndsWith("] k#a/id=a "));
  EXPECT_THAT(WithStoredKey(",id\nFiat,a\n"), HasSubstr("has no name"));
  EXPECT_THAT(WithStoredKey("name\na\n"), HasSubstr("no header has the field \"id\""));
}

TEST(ImportStoredKey, LeavesAFileItsOwnKeys) {
  for (const char* text :
       {"key,family,qualifier,timestamp,value\nk#b,f,id,,a\n", ",f\n,id\nk#b,a\n", ",id\nk#b,a\n",
        R"({"key":"k#b","cells":[{"family":"f","qualifier":"id","value":"a"}]})"}) {
    EXPECT_EQ(WithStoredKey(text), "k#b/id=a ") << text;
  }
  EXPECT_EQ(WithStoredKey(""), "");
  EXPECT_THAT(WithStoredKey(",n\nk#a,1\nb,2\n"),
              AllOf(HasSubstr("[line 3 has the key \"b\", which does not fit"),
                    EndsWith("] b/n=2 k#a/n=1 ")));
}

TEST(ImportStoredKey, RefusesAnotherKeyFormat) {
  EXPECT_EQ(WithStoredKey("id\na\n", KeyedBy("k#{id}")), "k#a/id=a ");
  EXPECT_THAT(WithStoredKey("id\na\n", KeyedBy("{id}")),
              HasSubstr("FAILED_PRECONDITION: the table's key format is \"k#{id}\""));
}

}  // namespace
}  // namespace widetable::test
