// Reaches widetable::server with widetable::remote, which both call on gRPC and protobuf.
#include <widetable/remote.h>
#include <widetable/server.h>

#include <cstdlib>
#include <string>

int main(int argc, char** argv) {
  if (argc != 2) return EXIT_FAILURE;
  const auto database = widetable::Database::Open(argv[1]);
  if (!database.ok()) return EXIT_FAILURE;
  const auto server = widetable::server::Server::Start(*database, {.listen = "127.0.0.1:0"});
  if (!server.ok()) return EXIT_FAILURE;
  if (setenv("BIGTABLE_EMULATOR_HOST", std::string(server->address()).c_str(), 1) != 0) {
    return EXIT_FAILURE;
  }
  const auto remote = widetable::remote::Connect("bigtable://project/instance");
  if (!remote.ok() || !remote->CreateTable("t", {}).ok()) return EXIT_FAILURE;
  return database->OpenTable("t").ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
