#include "widetable/keylab.h"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "gtest/gtest.h"
#include "support/random.h"
#include "support/status_matchers.h"
#include "support/temp_directory.h"
#include "tools/keylab/cluster.h"
#include "widetable/database.h"

namespace widetable::test {
namespace {

// A header, and a line for each number below `count`.
std::string File(std::string header, int count, const std::function<std::string(int)>& line) {
  for (int i = 0; i < count; ++i) absl::StrAppend(&header, "\n", line(i));
  return header;
}

absl::StatusOr<KeyLabReport> Lab(const std::string& file, KeyLabOptions options) {
  std::istringstream input(file);
  options.times.format = "unix";
  return RunKeyLab(input, options);
}

testing::AssertionResult Holds(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << part << " is not in " << text.substr(0, 1000);
}

testing::AssertionResult Says(const DesignReport& design, std::string_view part) {
  return Holds(absl::StrJoin(design.verdicts, "\n"), part);
}

double SpeedupOf(int nodes, std::size_t tablets, const std::function<std::size_t(int)>& tablet_of) {
  std::vector<std::size_t> writes;
  std::vector<std::uint64_t> loads(tablets);
  for (int i = 0; i < 8000; ++i) ++loads[writes.emplace_back(tablet_of(i))];
  internal::Cluster cluster(nodes);
  cluster.Run(writes, loads);
  return cluster.Speedup();
}

TEST(Cluster, IsAsFastAsItsBusiestNodeAllows) {
  EXPECT_EQ(SpeedupOf(8, 8, [](int i) { return i % 8; }), 8);
  EXPECT_EQ(SpeedupOf(1, 8, [](int i) { return i % 8; }), 1);
  EXPECT_EQ(SpeedupOf(8, 8, [](int /*i*/) { return 7; }), 1);
  // One tablet has a quarter of the writes, and the others can be fitted around it.
  EXPECT_NEAR(SpeedupOf(8, 41, [](int i) { return i % 4 == 0 ? 40 : i % 40; }), 4, 0.01);
  // The totals are even, but the tablets take turns.
  EXPECT_LT(SpeedupOf(8, 8, [](int i) { return i / 1000; }), 1.1);
  Random random(1);
  EXPECT_NEAR(SpeedupOf(8, 64, [&random](int /*i*/) { return random.Below(64); }), 7.2, 0.4);
}

// `lap` visits its ten values again and again, a hundred lines at each. `skew` is "big" in three
// lines of five.
std::string Events(int count) {
  Random random(2);
  return File("time,id,hash,lap,skew", count, [&random](int i) {
    const std::string hash = absl::StrCat(absl::Hex(random.Bits()));
    return absl::StrFormat("%d,%d,%s,%d,%s", 60 * i, i, hash, i / 100 % 10,
                           i % 5 < 3 ? "big" : hash);
  });
}

TEST(KeyLab, TellsHotspotsApart) {
  const KeyLabReport report = Must(
      Lab(Events(4000),
          {.key_templates = {"{id:int}", "{time:time:desc}", "{hash}", "{skew}#{id:int}", "{skew}"},
           .time_field = "time",
           .nodes = 4}));
  const DesignReport& rising = report.designs[0];
  EXPECT_GT(rising.tablets, 16);  // The last tablet split again and again.
  EXPECT_EQ(rising.busiest_shares, std::vector(32, 1.0));
  EXPECT_EQ(rising.simulated_speedup, 1);
  EXPECT_TRUE(Says(rising, "every write goes to the last tablet: the key begins with id"));
  EXPECT_TRUE(
      Says(report.designs[1], "every write goes to the first tablet: the key begins with a time"));
  EXPECT_GT(report.designs[2].simulated_speedup, 3);
  EXPECT_TRUE(Says(report.designs[2], "the writes are spread"));
  EXPECT_NEAR(report.designs[3].simulated_speedup, 1 / 0.6, 0.15);
  EXPECT_TRUE(Says(report.designs[3], R"(skew "big" has 60.0% of the lines)"));
  EXPECT_EQ(report.designs[4].repeated_keys, 2399);
  EXPECT_TRUE(Says(report.designs[4], R"(the row "big" takes 60.0% of the writes)"));

  // A rising key draws a diagonal, and the map holds every write.
  const HeatMap& map = rising.writes;
  ASSERT_EQ(map.bands.size(), 64);
  ASSERT_EQ(map.windows.size(), 32);
  for (std::size_t i = 0; i < map.windows.size(); ++i) {
    EXPECT_EQ(map.windows[i].time, Timestamp(std::chrono::minutes(125 * i)));
    EXPECT_EQ(map.windows[i].load[2 * i] + map.windows[i].load[2 * i + 1], 125);
  }
}

TEST(KeyLab, SeesAHotspotThatMovesWithinAWindow) {
  const DesignReport design =
      Must(Lab(Events(32'000), {.key_templates = {"{lap}#{id:int}"}, .nodes = 4})).designs.front();
  EXPECT_LT(design.busiest_share, 0.25);
  EXPECT_LT(design.simulated_speedup, 1.6);
  EXPECT_TRUE(Says(design, "the hotspot moves"));
}

TEST(KeyLab, GivesTheSameReportEachTime) {
  const KeyLabOptions options = {.key_templates = {"{hash}"}, .nodes = 4};
  EXPECT_EQ(ToJson(Must(Lab(Events(3000), options))), ToJson(Must(Lab(Events(3000), options))));
}

// Ten devices report each hour for twenty hours, from three sensors at the same moment.
std::string Readings() {
  return File("time,device,sensor", 600, [](int i) {
    return absl::StrFormat("%d,d%d,%d", 3600 * (i / 30), i / 3 % 10, 11 - i % 3);
  });
}

TEST(KeyLab, CountsTheWorkOfQueries) {
  const KeyLabReport report = Must(Lab(
      Readings(),
      {.key_templates = {"{device}#{time:time:desc}#{sensor:int}",
                         "{device}#{time:time}#{sensor:int}", "{time:time}#{device}#{sensor:int}",
                         "{salt(4,sensor)}#{device}#{time:time:desc}#{sensor:int}"},
       .queries = {"latest 4 by device", "window 2h", "window 5h by device",
                   "all by device, sensor"},
       .time_field = "time"}));
  // The runs, and for each: ranges, rows seen, rows returned.
  const auto cost = [&report](int design, int query) {
    const QueryReport& total = report.designs[design].queries[query];
    return absl::StrFormat("%d: %d %d %d", total.runs, total.ranges / total.runs,
                           total.rows_seen / total.runs, total.rows_returned / total.runs);
  };
  EXPECT_EQ(cost(0, 0), "10: 1 4 4");
  // Backwards, ties come in the wrong order: it reads all of them, and the row after.
  EXPECT_EQ(cost(1, 0), "10: 1 7 4");
  EXPECT_EQ(cost(2, 0), "10: 1 61 4");
  EXPECT_EQ(cost(0, 1), "10: 1 600 60");
  EXPECT_EQ(cost(2, 1), "10: 1 60 60");
  EXPECT_EQ(cost(0, 2), "30: 1 15 15");
  EXPECT_EQ(cost(2, 2), "30: 1 150 15");
  EXPECT_EQ(cost(3, 2), "30: 4 15 15");
  EXPECT_EQ(cost(0, 3), "30: 1 60 20");
  EXPECT_EQ(report.designs[3].queries[3].ranges, 30);

  EXPECT_TRUE(Says(report.designs[0], R"("latest 4 by device" reads one range)"));
  EXPECT_TRUE(Says(report.designs[0], "the key does not begin with time"));
  EXPECT_TRUE(Says(report.designs[2], "the key does not begin with device"));
  EXPECT_TRUE(Says(report.designs[3], "reads 4 ranges"));
  EXPECT_TRUE(Says(report.designs[3], "too few lines"));
}

TEST(KeyLab, EveryKeyWithoutCollisionsGivesTheFilesAnswers) {
  Random random(3);
  const std::string file = File("time,city,n", 300, [&random](int i) {
    const std::size_t time = 5000 * random.Below(60);
    return absl::StrFormat("%d,%s,%d", time, random.Pick({"a", "a b", "a#", "b", ".c"}),
                           i * 7 % 300 - 20);
  });
  const KeyLabReport report = Must(
      Lab(file,
          {.key_templates = {"{time:time:desc}#{city}#{n:int}",
                             "{time:time}#{n:int:desc}#{city:desc}", "{city}#{time:time:desc}#{n}",
                             "{city}#{time:day}#{time:time:desc}#{n:int}",
                             "{time:day}#{salt(3,n)}#{city}#{time:time}#{n:int}",
                             "{city}#{salt(3,n)}#{time:hour}#{n:int}",
                             "{salt(3,city)}#{time:time}#{city}#{n}", "{time}#{n:int}", "{n:int}"},
           .queries = {"latest 7", "latest 3 by city", "latest 1 by n", "latest 1000 by city",
                       "window 3h", "window 1000000d by city", "all by time", "all by n,city"},
           .time_field = "time"}));
  for (const DesignReport& design : report.designs) {
    EXPECT_EQ(design.repeated_keys, 0);
    for (const QueryReport& query : design.queries) {
      EXPECT_EQ(query.wrong_answers, 0) << design.key_template << ": " << query.query;
      EXPECT_GE(query.rows_returned, query.runs);
    }
  }
  EXPECT_TRUE(Says(report.designs[7], "write {time:time}"));
}

TEST(KeyLab, CollisionsLoseDataAndSpoilAnswers) {
  const DesignReport design = Must(Lab(Readings(), {.key_templates = {"{device}#{time:time}"},
                                                    .queries = {"latest 4 by device"},
                                                    .time_field = "time"}))
                                  .designs.front();
  EXPECT_EQ(design.repeated_keys, 400);
  EXPECT_EQ(design.max_key_bytes, 30);
  EXPECT_EQ(design.queries[0].wrong_answers, 10);
  EXPECT_TRUE(Says(design, "400 of 600 lines"));
  ASSERT_EQ(design.faults, 2);
  EXPECT_TRUE(Holds(design.verdicts[0], "data is lost"));
  EXPECT_TRUE(Holds(design.verdicts[1], "wrong answer in 10 of 10 runs"));
}

TEST(KeyLab, QueriesNestedJsonFields) {
  const KeyLabReport report =
      Must(Lab(R"({"user":{"id":7,"name":"x"}})",
               {.key_templates = {"{user.id:int}"}, .queries = {"all by user.name"}}));
  EXPECT_EQ(report.designs[0].queries[0].rows_returned, 1);
  EXPECT_EQ(report.designs[0].faults, 0);
}

TEST(KeyLab, ReadsFilesAsImportDoes) {
  std::vector<std::string> told;
  const KeyLabOptions options = {
      .key_templates = {"{user_id}", "{n:int}"},
      .queries = {"all by tag"},
      .on_bad_line = [&told](const absl::Status& fault) { told.emplace_back(fault.message()); }};
  const KeyLabReport csv =
      Must(Lab("A title\n\nUser Id;N;Tag\na;1;x\nb;two;x\n;3;x\nd;4;\n", options));
  EXPECT_EQ(csv.lines, 2);
  EXPECT_EQ(csv.lines_rejected, 2);
  EXPECT_EQ(csv.designs[0].queries[0].rows_returned, 1);
  ASSERT_EQ(told.size(), 2);
  EXPECT_TRUE(Holds(told[0], R"(line 5: the key field "n")"));
  EXPECT_TRUE(Holds(told[1], R"(line 6: the key field "user_id")"));

  EXPECT_EQ(Must(Lab(R"({"user_id":"a","n":1,"tag":"x"})", options)).lines, 1);
  EXPECT_TRUE(Must(Lab("a\n1\n2\n3", {.key_templates = {"{a}"}, .max_lines = 2})).truncated);
  EXPECT_FALSE(Must(Lab("a\n1\n2\n", {.key_templates = {"{a}"}, .max_lines = 2})).truncated);
}

TEST(KeyLab, NotesAFileThatIsNotInOrderOfTime) {
  std::string notes;
  const KeyLabOptions options = {
      .key_templates = {"{id}"},
      .time_field = "time",
      .file = {.on_note = [&notes](std::string_view note) { notes += note; }}};
  Must(Lab(Events(50), options));
  EXPECT_EQ(notes, "");
  Must(Lab(File("time,id", 50, [](int i) { return absl::StrCat(i % 10, ",", i); }), options));
  EXPECT_TRUE(Holds(notes, "not in order of time"));
}

TEST(KeyLab, RefusesWhatItCannotRun) {
  for (const char* query : {"", "all", "all by", "latest", "latest 0", "latest 3 of a", "window 5",
                            "window 1y", "all by a,", "all by a,a", "latest 99999999999"}) {
    EXPECT_STATUS(
        KeyLabOptions({.key_templates = {"{a}"}, .queries = {query}, .time_field = "t"}).status(),
        kInvalidArgument, "is not a query");
  }
  EXPECT_STATUS(KeyLabOptions({.key_templates = {"{a}"}, .queries = {"latest 1"}}).status(),
                kInvalidArgument, "--time");
  EXPECT_STATUS(KeyLabOptions({.key_templates = {"{a}"}, .nodes = 0}).status(), kInvalidArgument,
                "--nodes");
  EXPECT_STATUS(Lab("a,b\n", {.key_templates = {"{a}"}}), kInvalidArgument, "no line of data");
  EXPECT_STATUS(Lab("a,b\n1,2", {.key_templates = {"{a}"}, .queries = {"all by c"}}),
                kInvalidArgument, "check their names");
  EXPECT_STATUS(Lab("a,t\n1,-5", {.key_templates = {"{a}"}, .time_field = "t"}), kInvalidArgument,
                "before 1970");
}

TEST(KeyLab, KeysStayTextInItsReports) {
  const std::string file = File("<u>,n", 500, [](int i) {
    return absl::StrCat(i % 2 == 0 ? "</title><script>&'" : "\xff\x1b[2J<img src=x>", ",", i);
  });
  const KeyLabReport report = Must(
      Lab(file, {.key_templates = {"<b>{<u>}", "{n}"}, .queries = {"all by <u>"}, .nodes = 1}));
  const std::string page = ToHtml(report);
  EXPECT_TRUE(Holds(page, "&lt;b&gt;&lt;/title&gt;&lt;script&gt;&amp;&#39;"));
  EXPECT_TRUE(Holds(page, R"(\xff\x1b[2J&lt;img)"));
  for (const char* raw : {"<script", "<img", "<b>", "<u>", "\xff", "\x1b", "http:", "href"}) {
    EXPECT_EQ(page.find(raw), std::string::npos) << raw;
  }
  const std::string json = ToJson(report);
  EXPECT_TRUE(Holds(json, R"({"start_base64":)"));
  EXPECT_EQ(json.find_first_of("\xff\x1b"), std::string::npos);
}

TEST(LoadRecorder, MapsTheLoadOfALiveTable) {
  const TempDirectory directory;
  const Database database =
      Must(Database::Open(directory.path(), {.clock = [] { return Timestamp(); }}));
  const Table table = Must(database.CreateTable("t", {.families = {{.name = "f"}}}));
  LoadRecorder recorder(table, {.max_samples = 2});
  Must(recorder.Sample());
  EXPECT_TRUE(Holds(ToHtml(recorder), "No load has been seen"));

  for (int i = 0; i < 20'000; ++i) Must(table.Apply("<written>", Mutation().Set("f", "q", "v")));
  Must(recorder.Sample(Timestamp(std::chrono::seconds(1))));
  for (int i = 0; i < 20'000; ++i) Must(table.ReadRow("read").status());
  Must(recorder.Sample(Timestamp(std::chrono::seconds(2))));

  const HeatMap writes = recorder.writes();
  const HeatMap reads = recorder.reads();
  ASSERT_EQ(writes.bands, (std::vector<std::string>{"<written>", "read"}));
  ASSERT_EQ(writes.windows.size(), 2);
  EXPECT_EQ(writes.windows[0].time, Timestamp(std::chrono::seconds(1)));
  EXPECT_GT(writes.windows[0].load[0], 0);
  EXPECT_EQ(writes.windows[1].load[1], 0);
  EXPECT_EQ(reads.windows[0].load, (std::vector<double>{0, 0}));
  EXPECT_GT(reads.windows[1].load[1], 0);
  EXPECT_TRUE(Holds(ToHtml(recorder), "from &lt;written&gt;\nto read"));

  Must(database.Close());
  EXPECT_STATUS(recorder.Sample(), kFailedPrecondition);
}

}  // namespace
}  // namespace widetable::test
