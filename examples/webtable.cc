// The table of web pages from "Bigtable: A Distributed Storage System for Structured Data" (Chang
// and others, 2006).
//
// A row is a page, keyed by its address with the host reversed, so that a domain's pages lie
// together. `contents` keeps the last three crawls. `anchor` has a column for each site that links
// to the page: the qualifier is data, and the value is the text of the link.

#include <chrono>
#include <iostream>
#include <string>

#include "example.h"
#include "widetable/widetable.h"

namespace wt = widetable;
using example::Must;

int main() {
  const wt::Database db = Must(wt::Database::Open(example::ScratchDirectory()));
  // Contents are large and seldom read with the anchors, so they are stored apart.
  const wt::Table pages = Must(db.CreateTable(
      "webtable", {.families = {{.name = "contents",
                                 .gc = wt::GcRule::MaxVersions(3),
                                 .storage = {.locality_group = "bodies"}},
                                {.name = "anchor", .gc = wt::GcRule::MaxVersions(1)}}}));
  const wt::KeyFormat format = Must(wt::KeyFormat::Compile("{host:domain}/{path}"));
  const auto key = [&format](const std::string& host, const std::string& path) {
    return Must(format.Build({{"host", host}, {"path", path}}));
  };

  for (int crawl = 1; crawl <= 5; ++crawl) {
    const wt::Mutation contents = wt::Mutation().Set(
        "contents", "", "<html>" + std::to_string(crawl), wt::Timestamp(std::chrono::days(crawl)));
    for (const char* host :
         {"www.example.com", "www.example.org", "maps.example.com", "example.com"}) {
      Must(pages.Apply(key(host, "index.html"), contents));
    }
  }
  const std::string home = key("www.example.com", "index.html");
  Must(pages.Apply(home, wt::Mutation()
                             .Set("anchor", "news.example.net", "Example")
                             .Set("anchor", "blog.example.org", "an example")
                             .Set("anchor", "gone.example.net", "old link")));
  // One site changes its link and another drops it, atomically.
  Must(pages.Apply(home, wt::Mutation()
                             .Set("anchor", "news.example.net", "Example.com")
                             .DeleteColumn("anchor", "gone.example.net")));

  const wt::Row page = Must(pages.ReadRow(home));
  std::cout << page.key() << ", crawled five times:\n";
  for (const wt::Cell& cell : page.cells()) {
    std::cout << "  " << cell.family() << ':' << cell.qualifier() << " = " << cell.value() << '\n';
  }

  // A host's own pages go on with "/", and its subdomains' with ".".
  const wt::RowSet domain = wt::RowSet(Must(format.Prefix({{"host", "example.com"}})))
                                .AddRange(wt::RowRange::Prefix("com.example."));
  std::cout << "The pages of example.com and its subdomains:\n";
  for (const absl::StatusOr<wt::Row>& row :
       pages.ReadRows(domain, {.filter = wt::Filter::StripValue()})) {
    Must(row.status());
    std::cout << "  " << row->key() << '\n';
  }
  Must(db.Close());
}
