import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { EXAMPLE_CLUSTER } from '../../infra/app/example.ts';
import { ROOT } from '../support/cases.ts';
import { cleanUp, run, scratch } from '../support/processes.ts';

afterAll(cleanUp);

test('the app that `npm run deploy` runs looks its cluster up, and says so when it cannot', async () => {
  const eks = createServer(({ url }, response) => {
    const found = url === '/clusters/example';
    response.writeHead(found ? 200 : 404, { 'x-amzn-errortype': 'ResourceNotFoundException' });
    response.end(JSON.stringify(found ? { cluster: EXAMPLE_CLUSTER } : { message: 'No cluster found' }));
  });
  await once(eks.listen(0, '127.0.0.1'), 'listening');
  const outdir = scratch();
  const [program, ...args] = JSON.parse(readFileSync(`${ROOT}cdk.json`, 'utf8')).app.split(' ');
  const deploy = (cluster) =>
    run(join(ROOT, 'node_modules/.bin', program), args, {
      cwd: ROOT,
      env: {
        AWS_ENDPOINT_URL: `http://127.0.0.1:${eks.address().port}`,
        CDK_OUTDIR: outdir,
        CDK_CONTEXT_JSON: JSON.stringify({ cluster, updaterNamespace: 'vpa' }),
      },
    });

  expect(await deploy('example')).toMatchObject({ code: 0 });
  expect(readFileSync(join(outdir, 'VpaWebhook-example.template.json'), 'utf8')).toContain(EXAMPLE_CLUSTER.endpoint);
  expect(await deploy('other')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/cluster: cannot describe other .*No cluster found/),
  });
  eks.close();
});
