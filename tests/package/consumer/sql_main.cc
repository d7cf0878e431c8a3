// Runs a query with widetable::sql, on a new database in the directory that it is given.
#include <widetable/sql.h>

#include <cstdlib>

int main(int argc, char** argv) {
  const auto database = widetable::Database::Open(argv[argc - 1]);
  if (!database.ok()) return EXIT_FAILURE;
  auto session = widetable::sql::Session::Open(*database);
  return session.ok() && session->Execute("SELECT ?", {1}).ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
