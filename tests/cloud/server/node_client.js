// Uses Google's Node client against the server at BIGTABLE_EMULATOR_HOST.
//
//   node node_client.js write|read    "read" checks what "write" left.
//   node node_client.js poll          Reads a table of three rows until SIGTERM, printing dots.
'use strict';
const assert = require('node:assert/strict');
const { Bigtable } = require('@google-cloud/bigtable');
const { PassThroughClient } = require('google-gax').googleAuthLibrary;

assert.match(process.env.BIGTABLE_EMULATOR_HOST, /^127\.0\.0\.1:\d+$/);
assert.equal(process.env.METADATA_SERVER_DETECTION, 'none');
const client = new Bigtable({ projectId: 'p', metricsEnabled: false, authClient: new PassThroughClient() });
const instance = client.instance('i');
const table = instance.table('t');

const UNAVAILABLE = 14;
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

({ write, read, poll })[process.argv[2]]().then(() => client.close()).catch((error) => {
  console.error(error);
  process.exit(1);
});
