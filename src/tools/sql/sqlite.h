// SQLite's API. In the loadable extension its functions are those of the program that loads it.
#ifndef WIDETABLE_TOOLS_SQL_SQLITE_H_
#define WIDETABLE_TOOLS_SQL_SQLITE_H_

#ifdef WIDETABLE_SQL_EXTENSION
#include <sqlite3ext.h>
SQLITE_EXTENSION_INIT3
#else
#include <sqlite3.h>
#endif

#endif  // WIDETABLE_TOOLS_SQL_SQLITE_H_
