// Prints a run's results as Markdown tables, and draws its chart.
#include <fstream>
#include <iostream>

#include "bench/data/fail.h"
#include "bench/report/results.h"

int main(int argc, char** argv) {
  namespace bench = widetable::bench;
  if (argc != 2 && argc != 3) bench::Fail("usage: bench_report RESULTS.tsv [CHART.svg]");
  const bench::Results results(argv[1]);
  if (argc == 3 && !(std::ofstream(argv[2]) << bench::SvgChart(results) << std::flush)) {
    bench::Fail("cannot write " + std::string(argv[2]));
  }
  std::cout << bench::MarkdownTables(results);
  return 0;
}
