// Starts and stops widetable::server, which calls on gRPC and protobuf.
#include <widetable/server.h>

#include <cstdlib>

int main(int argc, char** argv) {
  if (argc != 2) return EXIT_FAILURE;
  const auto database = widetable::Database::Open(argv[1]);
  if (!database.ok()) return EXIT_FAILURE;
  const auto server = widetable::server::Server::Start(*database, {.listen = "127.0.0.1:0"});
  return server.ok() && server->port() > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
