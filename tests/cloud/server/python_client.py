"""Uses Google's Python client against the server at BIGTABLE_EMULATOR_HOST.

    python_client.py STEP

STEP is one of the functions in STEPS. serve_test.sh prepares the server for each.
"""

import asyncio
import base64
import datetime
import os
import pathlib
import re
import sys
import unittest
import warnings

import grpc
from google.api_core import exceptions
from google.cloud import bigtable, bigtable_admin_v2, bigtable_v2
from google.cloud.bigtable import data, row_filters
from google.cloud.bigtable_v2.services.bigtable.transports import BigtableGrpcTransport

ADDRESS = os.environ["BIGTABLE_EMULATOR_HOST"]
if not re.fullmatch(r"127\.0\.0\.1:\d+", ADDRESS) or os.environ["NO_GCE_CHECK"] != "true":
    sys.exit("The client must be kept from looking for Google's cloud.")

INSTANCE = "projects/p/instances/i"
CLUSTER = f"{INSTANCE}/clusters/local"
INT64 = {"int64_type": {"encoding": {"big_endian_bytes": {}}}}
MICROS = 2  # This version of the client has no name for it.
SLOW_PATTERN = b"(.*a.{200})?c"

check = unittest.TestCase()
# The client has three layers: the classic one, the data client, and the generated stubs.
client = bigtable.Client(project="p", admin=True)
instance = client.instance("i")
admin = client.table_admin_client
stub = client.table_data_client


def path(table):
    return f"{INSTANCE}/tables/{table}"


def now():
    return datetime.datetime.now(datetime.timezone.utc)


def create(table, families, splits=(), **settings):
    return admin.create_table(
        {
            "parent": INSTANCE,
            "table_id": table,
            "table": {"column_families": families, **settings},
            "initial_splits": [{"key": key} for key in splits],
        }
    )


def update(table, **settings):
    operation = admin.update_table(
        table={"name": path(table), **settings}, update_mask={"paths": list(settings)}
    )
    check.assertEqual(operation.metadata.name, path(table))
    return operation.result()


class DataTable:
    """Makes each call of the asynchronous data client with a client of its own, and awaits it."""

    def __init__(self, table):
        self.table = table

    def __getattr__(self, method):
        async def call(*arguments):
            async with data.BigtableDataClientAsync(project="p") as data_client:
                return await getattr(data_client.get_table("i", self.table), method)(*arguments)

        return lambda *arguments: asyncio.run(call(*arguments))


def keys(table, **options):
    return [row.row_key for row in instance.table(table).read_rows(**options)]


def put(table, key):
    row = instance.table(table).direct_row(key)
    row.set_cell("f", b"q", b"v")
    check.assertEqual(row.commit().code, 0)


def times_within(table, start, end):
    bounds = {"start_timestamp_micros": start, "end_timestamp_micros": end}
    responses = stub.read_rows(
        {"table_name": path(table), "filter": {"timestamp_range_filter": bounds}}
    )
    return [chunk.timestamp_micros for response in responses for chunk in response.chunks]


def timestamps():
    create("millis", {"f": {}})
    table = DataTable("millis")
    table.mutate_row("r", data.SetCell("f", "q", "v"))
    time = table.read_row("r")[0].timestamp_micros
    with check.assertRaisesRegex(exceptions.InvalidArgument, "multiple of 1000"):
        table.mutate_row("r", data.SetCell("f", "q", "v", timestamp_micros=1001))
    check.assertEqual(times_within("millis", time, time + 1), [time])
    check.assertEqual(times_within("millis", time + 1, time + 1001), [])

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Unrecognized TimestampGranularity")
        check.assertEqual(create("micros", {"f": {}}, granularity=MICROS).granularity, MICROS)
    table = DataTable("micros")
    table.mutate_row("r", [data.SetCell("f", "q", "v", time) for time in (1001, 1002, 1003)])
    check.assertEqual(times_within("micros", 1002, 1003), [1002])


def schemas():
    families = {
        "f": {"value_type": {"string_type": {}}},
        "zero": {"gc_rule": {"max_num_versions": 0}},
        "empty": {"gc_rule": {"union": {}}},
    }
    create("schema", families, splits=[b"g", b"p"])
    table = instance.table("schema")
    check.assertEqual([sample.row_key for sample in table.sample_row_keys()], [b"g", b"p", b""])
    rules = {name: family.gc_rule for name, family in table.list_column_families().items()}
    check.assertEqual(rules, dict.fromkeys(families))
    check.assertIn("string_type", admin.get_table(name=table.name).column_families["f"].value_type)
    rows = DataTable("schema")
    check.assertEqual([key for key, _ in rows.sample_row_keys()], [b"g", b"p", b""])
    rows.mutate_row("r", [data.SetCell(f, "q", "v", t) for f in families for t in (0, 1000)])
    check.assertEqual(len(rows.read_row("r")), 6)

    check.assertTrue(update("schema", deletion_protection=True).deletion_protection)
    check.assertRaises(exceptions.FailedPrecondition, table.delete)
    check.assertRaises(exceptions.FailedPrecondition, table.column_family("f").delete)
    update("schema", deletion_protection=False)
    table.delete()
    check.assertFalse(table.exists())


def instances():
    instance.reload()
    check.assertEqual(instance.display_name, "i")
    check.assertEqual([each.instance_id for each in client.list_instances()[0]], ["i"])
    for clusters, failed in (instance.list_clusters(), client.list_clusters()):
        check.assertEqual(([each.name for each in clusters], failed), ([CLUSTER], []))
    check.assertTrue(instance.cluster("other").exists())
    check.assertEqual([each.app_profile_id for each in instance.list_app_profiles()], ["default"])
    profile = instance.app_profile("batch")
    profile.reload()
    check.assertTrue(profile.allow_transactional_writes)


def backups():
    create("saved", {"f": {}})
    put("saved", b"before")
    table = instance.table("saved")
    backup = table.backup("b", "local", expire_time=now() + datetime.timedelta(days=1))
    operation = backup.create()
    check.assertEqual(operation.result().source_table, table.name)
    check.assertEqual(operation.metadata.name, backup.name)
    check.assertTrue(admin.transport.operations_client.get_operation(operation.operation.name).done)
    put("saved", b"after")
    later = now().replace(microsecond=0) + datetime.timedelta(days=2)
    backup.update_expire_time(later)
    check.assertEqual(backup.get().expire_time, later)
    copy = admin.copy_backup(
        parent=CLUSTER, backup_id="copy", source_backup=backup.name, expire_time=later
    )
    check.assertEqual(copy.metadata.name, f"{CLUSTER}/backups/copy")
    check.assertEqual(copy.result().source_backup, backup.name)
    check.assertCountEqual([each.backup_id for each in table.list_backups()], ["b", "copy"])
    backup.delete()
    check.assertFalse(backup.exists())


def change_stream():
    create("stream", {"f": {}})
    update("stream", change_stream_config={"retention_period": datetime.timedelta(days=1)})
    name = {"table_name": path("stream")}
    (first,) = stub.generate_initial_change_stream_partitions(name)
    request = {**name, "partition": first.partition}
    responses = stub.read_change_stream(
        {**request, "heartbeat_duration": datetime.timedelta(milliseconds=10)}
    )
    token = next(responses).heartbeat.continuation_token
    put("stream", b"r")
    change = next(each.data_change for each in responses if "data_change" in each)
    responses.cancel()
    check.assertEqual((change.row_key, change.chunks[0].mutation.set_cell.value), (b"r", b"v"))

    request.update(continuation_tokens={"tokens": [token]}, end_time=change.commit_timestamp)
    request.update(heartbeat_duration=datetime.timedelta(milliseconds=10))
    again = [each for each in stub.read_change_stream(request) if "heartbeat" not in each]
    check.assertEqual([each.data_change.row_key for each in again[:-1]], [b"r"])
    check.assertIn("close_stream", again[-1])


def distinct_counts():
    kind = {"aggregate_type": {"input_type": INT64, "hllpp_unique_count": {}}}
    made = create("distinct", {"f": {"value_type": kind}})
    check.assertIn("hllpp_unique_count", made.column_families["f"].value_type.aggregate_type)
    cell = {
        "family_name": "f",
        "column_qualifier": {"raw_value": b"q"},
        "timestamp": {"raw_timestamp_micros": 0},
    }

    def apply(key, kind, value):
        mutations = [{kind: {**cell, "input": value}}]
        stub.mutate_row(table_name=path("distinct"), row_key=key, mutations=mutations)

    for number in (1, 2, 2, 3):
        apply(b"added", "add_to_cell", {"int_value": number})
    sketch = instance.table("distinct").read_row(b"added").cell_value("f", b"q")
    apply(b"r", "add_to_cell", {"int_value": 3})
    apply(b"r", "merge_to_cell", {"bytes_value": sketch})  # serve_test.sh checks the estimate.


def unimplemented():
    with check.assertRaisesRegex(exceptions.MethodNotImplemented, "GetIamPolicy.*has no IAM"):
        instance.table("saved").get_iam_policy()
    with check.assertRaisesRegex(exceptions.MethodNotImplemented, "not GoogleSQL"):
        list(stub.execute_query(instance_name=INSTANCE, query="SELECT 1"))
    policy = bigtable_admin_v2.Table.AutomatedBackupPolicy(frequency=datetime.timedelta(days=1))
    with check.assertRaisesRegex(exceptions.MethodNotImplemented, "no automated backups"):
        update("saved", automated_backup_policy=policy)


def before_kill():
    timestamps()
    schemas()
    instances()
    backups()
    change_stream()
    distinct_counts()
    unimplemented()


def after_kill():
    operation = instance.table("saved").restore("restored", cluster_id="local", backup_id="copy")
    check.assertEqual(operation.result().name, path("restored"))
    check.assertEqual(operation.metadata.name, path("restored"))
    check.assertEqual(keys("restored"), [b"before"])


def selective():
    flags = bigtable_v2.FeatureFlags(last_scanned_row_responses=True)
    header = base64.urlsafe_b64encode(bigtable_v2.FeatureFlags.serialize(flags)).decode()
    responses = stub.read_rows(
        {"table_name": path("t"), "filter": {"value_regex_filter": SLOW_PATTERN}},
        metadata=[("bigtable-features", header)],
    )
    mark = next(each.last_scanned_row_key for each in responses if each.last_scanned_row_key)
    responses.cancel()
    check.assertRegex(mark, rb"^\d{3}$")

    # These two ask for no marks, and get empty responses in their place.
    slow = row_filters.ValueRegexFilter(SLOW_PATTERN)
    check.assertEqual(keys("t", start_key=b"485", filter_=slow), [b"match"])
    table = DataTable("t")
    query = data.ReadRowsQuery(
        row_ranges=data.RowRange(b"485"),
        row_filter=data.row_filters.ValueRegexFilter(SLOW_PATTERN),
    )
    check.assertEqual([row.row_key for row in table.read_rows(query)], [b"match"])


def overloaded():
    table = DataTable("t")
    table.mutate_row("retried", data.SetCell("f", "q", "v"))


def with_token():
    def connect(token):
        credentials = grpc.composite_channel_credentials(
            grpc.ssl_channel_credentials(pathlib.Path("certificate").read_bytes()),
            grpc.access_token_call_credentials(token),
        )
        channel = grpc.secure_channel(ADDRESS, credentials)
        return bigtable_v2.BigtableClient(transport=BigtableGrpcTransport(channel=channel))

    def write(limited, key):
        cell = {"family_name": "f", "column_qualifier": b"q", "value": b"v"}
        limited.mutate_row(table_name=path("t"), row_key=key, mutations=[{"set_cell": cell}])

    limited = connect("limited")
    write(limited, b"a2")
    check.assertRaises(exceptions.PermissionDenied, write, limited, b"b2")
    check.assertRaises(exceptions.Unauthenticated, write, connect("wrong"), b"a2")
    responses = limited.read_rows(table_name=path("t"))
    cells = [(chunk.row_key, chunk.family_name) for each in responses for chunk in each.chunks]
    check.assertEqual(cells, [(b"a1", "f"), (b"a2", "f")])


STEPS = (before_kill, after_kill, selective, overloaded, with_token)

if __name__ == "__main__":
    {step.__name__: step for step in STEPS}[sys.argv[1]]()
