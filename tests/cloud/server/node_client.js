// Uses Google's Node client against the server at BIGTABLE_EMULATOR_HOST.
//
//   node node_client.js write|read    "read" checks what "write" left.
//   node node_client.js poll          Reads a table of three rows until SIGTERM, printing dots.
//   node node_client.js STEP          Another of the steps at the end, as serve_test.sh prepares it.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { Bigtable, v2 } = require('@google-cloud/bigtable');
const protos = require('@google-cloud/bigtable/build/protos/protos');
const { grpc, googleAuthLibrary: { PassThroughClient } } = require('google-gax');

assert.match(process.env.BIGTABLE_EMULATOR_HOST, /^127\.0\.0\.1:\d+$/);
assert.equal(process.env.METADATA_SERVER_DETECTION, 'none');
const client = new Bigtable({ projectId: 'p', metricsEnabled: false, authClient: new PassThroughClient() });
const instance = client.instance('i');
const table = instance.table('t');

const { FAILED_PRECONDITION, PERMISSION_DENIED, UNAUTHENTICATED, UNAVAILABLE, UNIMPLEMENTED } = grpc.status;
const ROWS = 3000;
const INCREMENTS = 1000; // Sent all at once: more than the server takes at a time.
const key = (i) => `row${String(i).padStart(4, '0')}`;
const large = Buffer.alloc(5 << 20, 'widetable');

async function write() {
  await table.create({ families: [{ name: 'f', rule: { versions: 1 } }] });
  await table.createFamily('g');
  await table.insert(Array.from({ length: ROWS }, (_, i) => ({ key: key(i), data: { f: { q: `v${i}` } } })));
  await table.deleteRows('row29');
  await table.row(key(0)).delete();
  await table.row('large').save({ g: { q: large } });
  await Promise.all(Array.from({ length: INCREMENTS }, () => table.row('counter').increment('f:n', 1)));
  await table.row(key(1)).createRules([{ column: 'f:q', append: '!' }]);
  const [matched] = await table.row(key(2)).filter([{ value: 'v2' }], {
    onMatch: [{ method: 'insert', data: { g: { seen: 'yes' } } }],
  });
  assert.equal(matched, true);
  await assert.rejects(table.row('x').save({ absent: { q: 'v' } }));
}

async function read() {
  assert.deepEqual((await instance.getTables())[0].map((each) => each.id), ['t']);
  assert.deepEqual((await table.getFamilies())[0].map((each) => each.id), ['f', 'g']);
  assert.deepEqual(await instance.table('absent').exists(), [false]);

  const [rows] = await table.getRows({ prefix: 'row' });
  assert.deepEqual(rows.map((row) => row.id), Array.from({ length: 2899 }, (_, i) => key(i + 1)));
  assert.deepEqual(rows[0].data.f.q.map((cell) => cell.value), ['v1!']);
  assert.equal(rows[1].data.g.seen[0].value, 'yes');
  assert.equal((await table.row('counter').get())[0].data.f.n[0].value, INCREMENTS);
  assert.ok(large.equals((await table.row('large').get({ decode: false }))[0].data.g.q[0].value));

  const [found] = await table.getRows({ filter: [{ value: /v12.9/ }], limit: 2 });
  assert.deepEqual(found.map((row) => row.id), [key(1209), key(1219)]);
  assert.equal((await table.sampleRowKeys())[0].at(-1).key.length, 0);
  assert.deepEqual(await table.checkConsistency((await table.generateConsistencyToken())[0]), [true]);
}

// A read may fail while the server is away, but may not succeed with rows missing.
async function poll() {
  process.on('SIGTERM', () => process.exit(0));
  await Promise.all(Array.from({ length: 16 }, async () => {
    for (;;) {
      const result = await table.getRows().catch((error) => assert.equal(error.code, UNAVAILABLE));
      if (result === undefined) continue;
      assert.equal(result[0].length, 3);
      process.stdout.write('.');
    }
  }));
}

// The generated clients have the calls and fields that the handwritten one lacks.
const stub = new v2.BigtableClient(client.options.BigtableClient);
const admin = client.admin.getTableAdminClient();
const path = (id) => instance.table(id).name;
const ids = ([list]) => list.map((each) => each.id);
const days = (count) => new Date((Math.floor(Date.now() / 1000) + count * 86400) * 1000);
const create = async (tableId, settings) => (await admin.createTable({ parent: instance.name, tableId, table: settings }))[0];
const mutate = (id, rowKey, mutations, more) => stub.mutateRow({ tableName: path(id), rowKey: Buffer.from(rowKey), mutations, ...more });
const setCell = (familyName, timestampMicros) => ({ setCell: { familyName, timestampMicros, value: Buffer.from('v') } });
const aggregate = (kind) => ({ valueType: { aggregateType: { inputType: { int64Type: { encoding: { bigEndianBytes: {} } } }, [kind]: {} } } });
const intoCell = (input) => ({ familyName: 'f', columnQualifier: { rawValue: Buffer.from('q') }, timestamp: { rawTimestampMicros: 0 }, input });

async function update(id, field, settings) {
  const [operation] = await admin.updateTable({ table: { name: path(id), ...settings }, updateMask: { paths: [field] } });
  return (await operation.promise())[0];
}

// Gives a stream's responses up to the first for which `isLast` holds, or else all of them.
function responses(stream, isLast = () => false) {
  return new Promise((resolve, reject) => {
    const all = [];
    stream.on('error', reject).on('end', () => resolve(all)).on('data', (response) => {
      all.push(response);
      if (!isLast(response)) return;
      resolve([...all]);
      stream.cancel();
    });
  });
}

async function timesWithin(id, startTimestampMicros, endTimestampMicros) {
  const filter = { timestampRangeFilter: { startTimestampMicros, endTimestampMicros } };
  const all = await responses(stub.readRows({ tableName: path(id), filter }));
  return all.flatMap((each) => each.chunks).map((chunk) => Number(chunk.timestampMicros));
}

async function timestamps() {
  await create('millis', { columnFamilies: { f: {} } });
  const row = instance.table('millis').row('r');
  await row.save({ f: { q: 'v' } });
  const time = Number((await row.get())[0].data.f.q[0].timestamp);
  assert.deepEqual(await timesWithin('millis', time, time + 1), [time]);
  assert.deepEqual(await timesWithin('millis', time + 1, time + 1001), []);
  await assert.rejects(mutate('millis', 'r', [setCell('f', 1001)]), /multiple of 1000/);

  const MICROS = 2; // This version of the client has no name for it.
  await create('micros', { columnFamilies: { f: {} }, granularity: MICROS });
  await mutate('micros', 'r', [1001, 1002, 1003].map((each) => setCell('f', each)));
  assert.deepEqual(await timesWithin('micros', 1002, 1003), [1002]);
}

async function schemas() {
  const [split] = await instance.createTable('split', { splits: [Buffer.from('g'), Buffer.from('p')] });
  assert.deepEqual((await split.sampleRowKeys())[0].map((each) => String(each.key)), ['g', 'p', '']);

  const text = { stringType: { encoding: { utf8Bytes: {} } } };
  const keyOf = (...names) => ({
    fields: names.map((fieldName) => ({ fieldName, type: text })),
    encoding: { delimitedBytes: { delimiter: Buffer.from('#') } },
  });
  const fieldsOf = ({ rowKeySchema }) => rowKeySchema?.fields.map((field) => field.fieldName);
  const columnFamilies = { f: { valueType: text }, zero: { gcRule: { maxNumVersions: 0 } }, empty: { gcRule: { union: {} } } };
  await create('schema', { columnFamilies, rowKeySchema: keyOf('user', 'day') });
  const schema = instance.table('schema');
  const [stored] = await schema.getMetadata();
  assert.deepEqual(fieldsOf(stored), ['user', 'day']);
  assert.equal(stored.columnFamilies.f.valueType.kind, 'stringType');
  assert.deepEqual(Object.values(stored.columnFamilies).map((each) => each.gcRule), [null, null, null]);
  await mutate('schema', 'ada#1', Object.keys(columnFamilies).flatMap((name) => [setCell(name, 0), setCell(name, 1000)]));
  assert.equal((await timesWithin('schema', 0, 0)).length, 6);
  assert.deepEqual(fieldsOf(await update('split', 'row_key_schema', { rowKeySchema: keyOf('a', 'b') })), ['a', 'b']);

  assert.equal((await update('schema', 'deletion_protection', { deletionProtection: true })).deletionProtection, true);
  await assert.rejects(schema.delete(), { code: FAILED_PRECONDITION });
  await update('schema', 'deletion_protection', { deletionProtection: false });
  await schema.delete();
  assert.deepEqual(await schema.exists(), [false]);
}

async function instances() {
  assert.deepEqual(ids(await client.getInstances()), ['i']);
  assert.equal((await instance.getMetadata())[0].state, 'READY');
  assert.deepEqual(ids(await instance.getClusters()), ['local']);
  assert.deepEqual(await instance.cluster('other').exists(), [true]);
  assert.deepEqual(ids(await instance.getAppProfiles()), ['default']);
  assert.equal((await instance.appProfile('batch').getMetadata())[0].singleClusterRouting.allowTransactionalWrites, true);
}

async function backups() {
  const [saved] = await instance.createTable('saved', { families: ['f'] });
  await saved.row('before').save({ f: { q: 'v' } });
  const [backup, operation] = await saved.createBackup('b', { expireTime: days(1) });
  assert.equal((await operation.promise())[0].sourceTable, saved.name);
  const progress = await admin.checkCreateBackupProgress(operation.name);
  assert.deepEqual([progress.done, progress.metadata?.name], [true, backup.name]);
  await saved.row('after').save({ f: { q: 'v' } });
  const later = days(2);
  await backup.setMetadata({ expireTime: later });
  await backup.getMetadata();
  assert.equal(backup.expireDate.getTime(), later.getTime());
  const [, copying] = await backup.copy({ cluster: backup.cluster, id: 'copy', expireTime: later });
  assert.equal((await copying.promise())[0].sourceBackup, backup.name);
  assert.deepEqual(ids(await instance.getBackups()).sort(), ['b', 'copy']);
  await backup.delete();
  assert.deepEqual(await backup.exists(), [false]);
}

async function changeStream() {
  await create('stream', { columnFamilies: { f: {} }, changeStreamConfig: { retentionPeriod: { seconds: 86400 } } });
  const tableName = path('stream');
  const partitions = await responses(stub.generateInitialChangeStreamPartitions({ tableName }));
  assert.equal(partitions.length, 1);
  const request = { tableName, partition: partitions[0].partition, heartbeatDuration: { nanos: 1e7 } };
  const [{ heartbeat }] = await responses(stub.readChangeStream(request), () => true);
  await mutate('stream', 'r', [setCell('f', 1000), { deleteFromRow: {} }]);
  const continuationTokens = { tokens: [heartbeat.continuationToken] };
  const { dataChange } = (await responses(stub.readChangeStream({ ...request, continuationTokens }), (each) => each.dataChange)).at(-1);
  assert.equal(String(dataChange.rowKey), 'r');
  assert.deepEqual(dataChange.chunks.map((chunk) => chunk.mutation.mutation), ['setCell', 'deleteFromFamily']);
}

// serve_test.sh checks the estimate.
async function distinctCounts() {
  await create('distinct', { columnFamilies: { f: aggregate('hllppUniqueCount') } });
  await mutate('distinct', 'added', [1, 2, 2, 3].map((intValue) => ({ addToCell: intoCell({ intValue }) })));
  const [{ data }] = await instance.table('distinct').row('added').get({ decode: false });
  await mutate('distinct', 'r', [{ addToCell: intoCell({ intValue: 3 }) }, { mergeToCell: intoCell({ bytesValue: data.f.q[0].value }) }]);
}

async function unimplemented() {
  await assert.rejects(instance.table('saved').getIamPolicy(), { code: UNIMPLEMENTED, message: /GetIamPolicy.*has no IAM/ });
  await assert.rejects(stub.prepareQuery({ instanceName: instance.name, query: 'SELECT 1' }), { code: UNIMPLEMENTED, message: /not GoogleSQL/ });
}

// Adds 1 under the token, and gives the sum.
async function addOnce(token) {
  await mutate('sums', 'r', [{ addToCell: intoCell({ intValue: 1 }) }], { idempotency: { token: Buffer.from(token) } });
  return (await instance.table('sums').row('r').get())[0].data.f.q[0].value;
}

async function beforeKill() {
  for (const part of [timestamps, schemas, instances, backups, changeStream, distinctCounts, unimplemented]) await part();
  await create('sums', { columnFamilies: { f: aggregate('sum') } });
  assert.equal(await addOnce('the first token'), 1);
  assert.equal(await addOnce('the first token'), 1);
}

async function afterKill() {
  assert.equal(await addOnce('the first token'), 1);
  assert.equal(await addOnce('the second token'), 2);
  const [restored, operation] = await instance.cluster('local').backup('copy').restore('restored');
  const [result, metadata] = await operation.promise();
  assert.deepEqual([result.name, metadata?.name], [path('restored'), path('restored')]);
  assert.deepEqual(ids(await restored.getRows()), ['before']);
}

async function selective() {
  const SLOW_PATTERN = '(.*a.{200})?c';
  const flags = protos.google.bigtable.v2.FeatureFlags.encode({ lastScannedRowResponses: true }).finish();
  const stream = stub.readRows({ tableName: table.name, filter: { valueRegexFilter: Buffer.from(SLOW_PATTERN) } },
    { otherArgs: { headers: { 'bigtable-features': Buffer.from(flags).toString('base64url') } } });
  const marked = await responses(stream, (each) => each.lastScannedRowKey.length > 0);
  assert.match(String(marked.at(-1).lastScannedRowKey), /^\d{3}$/);
  // This asks for no marks, and gets empty responses in their place.
  assert.deepEqual(ids(await table.getRows({ start: '485', filter: [{ value: new RegExp(SLOW_PATTERN) }] })), ['match']);
}

const overloaded = () => table.insert([{ key: 'retried', data: { f: { q: 'v' } } }]);

async function withToken() {
  const connect = (token) => new Bigtable({
    projectId: 'p',
    metricsEnabled: false,
    authClient: new PassThroughClient(),
    apiEndpoint: process.env.BIGTABLE_EMULATOR_HOST,
    'grpc.ssl_target_name_override': 'localhost',
    sslCreds: grpc.credentials.combineChannelCredentials(
      grpc.credentials.createSsl(fs.readFileSync('certificate')),
      grpc.credentials.createFromMetadataGenerator((_, done) => {
        const headers = new grpc.Metadata();
        headers.set('authorization', `Bearer ${token}`);
        done(null, headers);
      })),
  });
  const [limited, wrong] = [connect('limited'), connect('wrong')];
  const rows = limited.instance('i').table('t');
  await rows.row('a2').save({ f: { q: 'v' } });
  await assert.rejects(rows.row('b2').save({ f: { q: 'v' } }), ({ errors }) => errors[0].code === PERMISSION_DENIED);
  await assert.rejects(rows.delete(), { code: PERMISSION_DENIED });
  await assert.rejects(wrong.instance('i').getTables(), { code: UNAUTHENTICATED });
  assert.deepEqual((await rows.getRows())[0].map((row) => [row.id, ...Object.keys(row.data)]), [['a1', 'f'], ['a2', 'f']]);
  await Promise.all([limited.close(), wrong.close()]);
}

const steps = {
  write, read, poll, selective, overloaded, before_kill: beforeKill, after_kill: afterKill, with_token: withToken,
};
steps[process.argv[2]]().then(() => Promise.all([client, stub, admin].map((each) => each.close()))).catch((error) => {
  console.error(error);
  process.exit(1);
});
