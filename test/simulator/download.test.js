import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import t from 'tap';
import { downloadProgram } from '../../src/sandbox/conda.ts';
import { scratchFolder } from '../support/scratch.js';

const SHA256_OF_ABC = 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad';

t.test('a downloaded program is saved only if its checksum is the pinned one', async (t) => {
  const server = createServer((request, response) => response.end(request.url.slice(1)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  const dir = scratchFolder();
  const download = (content) =>
    downloadProgram(`http://127.0.0.1:${server.address().port}/${content}`, SHA256_OF_ABC, join(dir, 'program'));

  await t.rejects(download('abd'), /the SHA-256 of .* is a52d159f\w+, not ba7816bf/);
  t.same(readdirSync(dir), []);
  await download('abc');
  t.equal(readFileSync(join(dir, 'program'), 'utf8'), 'abc');
});
