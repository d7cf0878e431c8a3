#include "bench/data/datasets.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <fstream>
#include <map>
#include <numbers>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "bench/data/fail.h"

namespace widetable::bench {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr double kZipfianExponent = 0.99;
constexpr Timestamp kStart{seconds(1'750'000'000)};

constexpr std::array kCountries = {
    "united-states", "united-kingdom", "indonesia",   "australia",   "netherlands", "south-korea",
    "argentina",     "philippines",    "switzerland", "new-zealand", "singapore",   "south-africa",
    "colombia",      "portugal",       "thailand",    "malaysia",    "bangladesh",  "saudi-arabia"};
constexpr std::array kDevices = {"android/phone/", "ios/phone/",      "windows/desktop/",
                                 "macos/laptop/",  "android/tablet/", "linux/desktop/"};
constexpr std::array kPlans = {"free-with-ads",  "standard-monthly", "premium-monthly",
                               "premium-annual", "family-annual",    "student-discount"};
constexpr std::array kChannels = {"search/organic/", "social/campaign/", "email/newsletter/",
                                  "partner/affiliate/", "display/retargeting/"};
constexpr std::array kSegments = {"casual-browser-", "frequent-buyer-", "lapsed-customer-",
                                  "bargain-hunter-", "new-visitor-"};

// Below `bound`, and more often small than large.
std::size_t Skewed(Random& random, std::size_t bound) {
  const double fraction = random.Fraction();
  return static_cast<std::size_t>(fraction * fraction * static_cast<double>(bound));
}

const char* Category(Random& random, std::span<const char* const> names) {
  return names[Skewed(random, names.size())];
}

// A category, and a number below `variants`.
std::string NumberedCategory(Random& random, std::span<const char* const> names,
                             std::size_t variants) {
  const char* name = Category(random, names);
  return absl::StrCat(name, Skewed(random, variants));
}

std::string BigEndian(std::uint64_t number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(number)>>(htobe64(number));
  return {bytes.begin(), bytes.end()};
}

std::string Counter(Random& random) { return BigEndian(Skewed(random, 5000)); }

std::string Score(Random& random) {
  return absl::StrCat("0.", absl::Dec(random.Below(100'000'000), absl::kZeroPad8));
}

// `size` bytes, each one of the `alphabet` values from `first`.
std::string Noise(Random& random, std::size_t size, unsigned first = 0, unsigned alphabet = 256) {
  std::string bytes(size, '\0');
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < size; ++i, bits >>= 8) {
    if (i % 8 == 0) bits = random.Next();
    bytes[i] = static_cast<char>(first + (((bits & 0xff) * alphabet) >> 8));
  }
  return bytes;
}

std::string DevicePrefix(std::size_t device) {
  return absl::StrCat("device#", absl::Dec(device, absl::kZeroPad6), "#");
}

// 13 digits that sort the latest first.
std::string ReversedTime(Timestamp time) {
  return absl::StrCat(9'999'999'999'999 - time.time_since_epoch() / milliseconds(1));
}

// Words of 2 to 10 letters.
Strings Vocabulary(Random& random, std::size_t size) {
  Strings words;
  while (words.size() < size) {
    std::string word(2 + random.Below(9), ' ');
    for (char& letter : word) letter = "etaoinshrdlcumwfgypbvkjxqz"[Skewed(random, 26)];
    words.Add(word);
  }
  return words;
}

// Adds the next row's key, and a timestamp a little later than that of the row before.
void StartRow(Rows& rows, std::string_view key, Random& random) {
  const Timestamp before = rows.timestamps.empty() ? kStart : rows.timestamps.back();
  rows.timestamps.push_back(before + microseconds(5 + random.Below(20)));
  rows.keys.Add(key);
}

}  // namespace

std::uint64_t Random::Next() {
  std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// The method of Gray et al., "Quickly generating billion-record synthetic databases".
Zipfian::Zipfian(std::size_t items) : items_(items) {
  for (std::size_t i = 1; i <= items; ++i) {
    zeta_ += std::pow(static_cast<double>(i), -kZipfianExponent);
  }
  eta_ = (1 - std::pow(2 / static_cast<double>(items), 1 - kZipfianExponent)) /
         (1 - (1 + std::pow(2, -kZipfianExponent)) / zeta_);
}

std::size_t Zipfian::Rank(Random& random) const {
  const double fraction = random.Fraction();
  if (fraction * zeta_ < 1) return 0;
  if (fraction * zeta_ < 1 + std::pow(2, -kZipfianExponent)) return 1;
  const double share = std::pow((eta_ * fraction) - eta_ + 1, 1 / (1 - kZipfianExponent));
  return std::min(items_ - 1, static_cast<std::size_t>(share * static_cast<double>(items_)));
}

std::span<const CellInput> Rows::Cells(std::size_t row, std::vector<CellInput>& buffer) const {
  buffer.resize(slots.size());
  std::size_t count = 0;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const std::string_view value = values[(row * slots.size()) + i];
    if (value.empty()) continue;
    buffer[count++] = {qualifiers.size() > 0 ? qualifiers[row] : slots[i].qualifier, value,
                       timestamps[row] - slots[i].age};
  }
  return {buffer.data(), count};
}

UserKey::UserKey(std::uint64_t user) {
  std::uint64_t bits = Random(user).Next();
  for (char& digit : std::span(bytes_).last(16)) {
    digit = "0123456789abcdef"[bits % 16];
    bits /= 16;
  }
}

Rows Features(std::size_t users) {
  Rows rows;
  for (const char* name : {"channel", "clicks", "country", "device", "last_seen", "plan", "score",
                           "segment", "spend", "token"}) {
    rows.slots.push_back({name});
  }
  Random random(1);
  for (std::size_t user = 0; user < users; ++user) {
    StartRow(rows, UserKey(user).view(), random);
    rows.values.Add(NumberedCategory(random, kChannels, 500));
    rows.values.Add(Counter(random));
    rows.values.Add(Category(random, kCountries));
    rows.values.Add(NumberedCategory(random, kDevices, 20));
    rows.values.Add(absl::StrCat(1'750'000'000'000 - Skewed(random, 2'500'000'000)));
    rows.values.Add(Category(random, kPlans));
    rows.values.Add(Score(random));
    rows.values.Add(NumberedCategory(random, kSegments, 40));
    const std::size_t cents = Skewed(random, 500'000);
    rows.values.Add(
        absl::StrCat(cents / 100, ".", absl::Dec(cents % 100, absl::kZeroPad2), " USD"));
    rows.values.Add(Noise(random, 16));
  }
  return rows;
}

Rows Telemetry(std::size_t devices) {
  constexpr int kEvents = 500;
  Rows rows{.slots = {{"humidity"}, {"packets"}, {"pressure"}, {"temp"}}};
  Random random(2);
  // Readings wander, in hundredths of their unit.
  const auto wander = [&](std::int64_t& hundredths) {
    hundredths += static_cast<std::int64_t>(random.Below(21)) - 10;
    return BigEndian(std::bit_cast<std::uint64_t>(static_cast<double>(hundredths) / 100));
  };
  struct Device {
    std::int64_t humidity = 0, packets = 0, pressure = 0, temp = 0;
  };
  std::vector<Device> fleet(devices);
  for (Device& device : fleet) {
    const auto site = static_cast<std::int64_t>(random.Below(3000));
    device = {.humidity = 7000 - site, .pressure = 100'000 + site, .temp = 500 + site};
  }
  for (int event = 0; event < kEvents; ++event) {
    for (std::size_t id = 0; id < devices; ++id) {
      // The devices report in turn, each about once in 10 seconds.
      const auto offset = milliseconds(((id * 10'000) + random.Below(10'000)) / devices);
      const Timestamp time = kStart + seconds(10 * event) + offset;
      rows.keys.Add(DevicePrefix(id) + ReversedTime(time));
      rows.timestamps.push_back(time);
      Device& device = fleet[id];
      device.packets += static_cast<std::int64_t>(random.Below(100));
      rows.values.Add(wander(device.humidity));
      rows.values.Add(BigEndian(device.packets));
      rows.values.Add(wander(device.pressure));
      rows.values.Add(wander(device.temp));
    }
  }
  return rows;
}

Rows Versions(std::size_t users) {
  constexpr int kPasses = 10;
  constexpr int kVersionsInPass = 5;
  constexpr std::chrono::hours kInterval(1);
  Rows rows;
  for (const char* name : {"clicks", "score"}) {
    for (int i = 0; i < kVersionsInPass; ++i) rows.slots.push_back({name, i * kInterval});
  }
  Random random(3);
  for (int pass = 0; pass < kPasses; ++pass) {
    for (std::size_t user = 0; user < users; ++user) {
      StartRow(rows, UserKey(user).view(), random);
      if (user == 0) rows.timestamps.back() += kVersionsInPass * kInterval;
      for (int i = 0; i < kVersionsInPass; ++i) rows.values.Add(Counter(random));
      for (int i = 0; i < kVersionsInPass; ++i) rows.values.Add(Score(random));
    }
  }
  return rows;
}

Rows YcsbRecords(std::size_t records) {
  constexpr int kFields = 10;
  Rows rows{.keys = UserKeys(0, records), .timestamps = std::vector(records, kStart)};
  for (int i = 0; i < kFields; ++i) rows.slots.push_back({absl::StrCat("field", i)});
  Random random(4);
  for (std::size_t i = 0; i < records * kFields; ++i) rows.values.Add(Noise(random, 100, '@', 64));
  return rows;
}

Rows KilobyteRows(std::size_t count, KeyOrder order) {
  Random random(5);
  std::vector<std::size_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  if (order == KeyOrder::kRandom) {
    for (std::size_t i = count; i > 1; --i) std::swap(numbers[i - 1], numbers[random.Below(i)]);
  }
  Rows rows{.slots = {{"value"}}};
  for (const std::size_t number : numbers) {
    StartRow(rows, absl::StrCat(absl::Dec(number, absl::kZeroPad10)), random);
    rows.values.Add(Noise(random, 1000));
  }
  return rows;
}

Rows Embeddings(std::size_t users) {
  constexpr std::size_t kDimensions = 768;
  Random random(6);
  // Drawing from a large sample is much quicker than computing each number.
  std::vector<float> sample(1 << 20);
  for (float& number : sample) {
    const double radius = std::sqrt(-2 * std::log(1 - random.Fraction()) / kDimensions);
    number = static_cast<float>(radius * std::cos(2 * std::numbers::pi * random.Fraction()));
  }
  Rows rows{.slots = {{"model"}, {"vector"}}};
  std::array<float, kDimensions> vector = {};
  for (std::size_t user = 0; user < users; ++user) {
    StartRow(rows, UserKey(user).view(), random);
    rows.values.Add(absl::StrCat("encoder-v", Skewed(random, 4)));
    for (float& number : vector) number = sample[random.Next() & (sample.size() - 1)];
    rows.values.Add({reinterpret_cast<const char*>(vector.data()), sizeof(vector)});
  }
  return rows;
}

Rows Pages(std::size_t users) {
  constexpr std::size_t kPageBytes = 40'000;
  Random random(7);
  const Strings words = Vocabulary(random, 2'000);
  const Zipfian zipfian(words.size());
  std::vector<std::size_t> sample(1 << 16);
  for (std::size_t& word : sample) word = zipfian.Rank(random);
  Rows rows{.slots = {{"contents"}}};
  std::string page;
  for (std::size_t user = 0; user < users; ++user) {
    StartRow(rows, UserKey(user).view(), random);
    for (page.clear(); page.size() < kPageBytes; page.push_back(' ')) {
      page.append(words[sample[random.Next() & (sample.size() - 1)]]);
    }
    rows.values.Add(std::string_view(page).substr(0, kPageBytes));
  }
  return rows;
}

Rows Links(std::size_t users) {
  constexpr int kPasses = 20;
  Random random(8);
  const Strings words = Vocabulary(random, 2'000);
  const auto word = [&] { return std::string(words[Skewed(random, words.size())]); };
  Rows rows{.slots = {{}}};
  for (int pass = 0; pass < kPasses; ++pass) {
    for (std::size_t user = 0; user < users; ++user) {
      StartRow(rows, UserKey(user).view(), random);
      const std::string site = word();
      rows.qualifiers.Add(absl::StrCat("com.", site, "/", rows.size()));
      const std::string first = word();
      rows.values.Add(absl::StrCat(first, " ", word()));
    }
  }
  return rows;
}

Rows Flights(const std::filesystem::path& csv) {
  constexpr std::size_t kKeyFields = 3;
  std::ifstream file(csv);
  std::string line;
  if (!std::getline(file, line)) Fail("cannot read " + csv.string());
  if (!line.starts_with("time,carrier,flight,")) {
    Fail(csv.string() + " is not plain CSV that begins with the columns time, carrier and flight");
  }
  const std::vector<std::string> header = absl::StrSplit(line, ',');
  std::map<std::string, std::size_t> positions;
  for (std::size_t i = kKeyFields; i < header.size(); ++i) positions[header[i]] = i;

  Rows rows;
  for (const auto& [name, position] : positions) rows.slots.push_back({name});
  while (std::getline(file, line)) {
    const std::vector<std::string> fields = absl::StrSplit(line, ',');
    absl::Time time;
    if (fields.size() != header.size() ||
        !absl::ParseTime(absl::RFC3339_sec, fields[0], &time, nullptr)) {
      Fail(absl::StrCat(csv.string(), ", line ", rows.size() + 2, ": expected ", header.size(),
                        " fields, the first a time like 2013-01-01T10:15:00Z"));
    }
    const Timestamp timestamp{microseconds(absl::ToUnixMicros(time))};
    rows.keys.Add(absl::StrCat(fields[1], "#", ReversedTime(timestamp), "#", fields[2]));
    rows.timestamps.push_back(timestamp);
    for (const auto& [name, position] : positions) rows.values.Add(fields[position]);
  }
  if (rows.size() == 0) Fail(csv.string() + " holds no flights");
  return rows;
}

Strings UserKeys(std::size_t first, std::size_t count) {
  Strings keys;
  for (std::size_t i = 0; i < count; ++i) keys.Add(UserKey(first + i).view());
  return keys;
}

Strings DevicePrefixes(std::size_t devices) {
  Strings prefixes;
  for (std::size_t id = 0; id < devices; ++id) prefixes.Add(DevicePrefix(id));
  return prefixes;
}

}  // namespace widetable::bench
