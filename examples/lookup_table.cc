// A look-up table kept beside its base table.
//
// `users` is keyed by id, so finding a city's users means a scan. `users_by_city` has the key
// CITY#ID, and makes that one range. An Index would do that for us, and a transaction could cover
// both tables, but this way also works on Cloud Bigtable, which has neither. A writer adds the
// new entry first and removes the old one last, and a reader checks each entry against its user.
// Wherever a writer stops, an entry may be left over, but none is missing. One user has one writer
// at a time.

#include <iostream>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "example.h"
#include "widetable/widetable.h"

namespace {

namespace wt = widetable;
using example::Must;

struct Directory {
  std::string EntryKey(std::string_view city, const std::string& id) const {
    return Must(entry_format.Build({{"city", std::string(city)}, {"id", id}}));
  }

  // With fewer than three `steps` it stops short, as a writer that crashed would.
  void SetCity(const std::string& id, std::string_view city, int steps = 3) const {
    const wt::Row before = Must(users.ReadRow(id));
    const std::optional<std::string_view> old_city = before.Find("profile", "city");
    Must(by_city.Apply(EntryKey(city, id), wt::Mutation().Set("entry", "", "")));
    if (steps < 2) return;
    Must(users.Apply(id, wt::Mutation().Set("profile", "city", city)));
    if (steps < 3 || !old_city || old_city == city) return;
    Must(by_city.Apply(EntryKey(*old_city, id), wt::Mutation().DeleteRow()));
  }

  void ShowByLookUp(const std::string& city) const {
    wt::RowSet candidates;
    for (const absl::StatusOr<wt::Row>& entry :
         by_city.ReadRows(Must(entry_format.Prefix({{"city", city}})))) {
      Must(entry.status());
      candidates.AddKey(std::get<std::string>(Must(entry_format.Parse(entry->key())).at("id")));
    }
    Show(city, "by look-up", candidates);
  }

  // Those of `candidates` who live in the city.
  void Show(const std::string& city, std::string_view how, const wt::RowSet& candidates) const {
    wt::RowReader rows = users.ReadRows(
        candidates, {.filter = wt::Filter::Chain(
                         {wt::Filter::Column("profile", "city"), wt::Filter::Value(city)})});
    std::cout << city << ' ' << how << ':';
    for (const absl::StatusOr<wt::Row>& row : rows) {
      Must(row.status());
      std::cout << ' ' << row->key();
    }
    std::cout << " (" << rows.stats().rows_seen << " users seen)\n";
  }

  wt::Table users;
  wt::Table by_city;
  wt::KeyFormat entry_format = Must(wt::KeyFormat::Compile("{city}#{id}"));
};

}  // namespace

int main() {
  const wt::Database db = Must(wt::Database::Open(example::ScratchDirectory()));
  const wt::GcRule newest = wt::GcRule::MaxVersions(1);
  const Directory directory = {
      .users = Must(db.CreateTable("users", {.families = {{.name = "profile", .gc = newest}}})),
      .by_city =
          Must(db.CreateTable("users_by_city", {.families = {{.name = "entry", .gc = newest}}}))};

  for (int id = 1000; id < 2000; ++id) {
    directory.SetCity("u" + std::to_string(id), id % 250 == 0 ? "Oslo" : "Lima");
  }
  directory.Show("Oslo", "by scan", wt::RowRange::All());
  directory.ShowByLookUp("Oslo");

  directory.SetCity("u1000", "Lima");
  directory.SetCity("u1250", "Lima", /*steps=*/2);
  directory.SetCity("u1001", "Oslo", /*steps=*/2);
  directory.SetCity("u1002", "Oslo", /*steps=*/1);
  std::cout << "After one move, and three that stopped short:\n";
  directory.Show("Oslo", "by scan", wt::RowRange::All());
  directory.ShowByLookUp("Oslo");
  Must(db.Close());
}
